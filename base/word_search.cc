#include "base/word_search.h"

#include "base/status.h"
#include "base/strings.h"

namespace tocsin {

absl::Status CheckSearch(std::string_view search) {
  constexpr size_t kMaxSearchBytes = 500;
  if (search.size() <= kMaxSearchBytes) return absl::OkStatus();
  return InvalidArgument("search has {} bytes; the limit is {}", search.size(), kMaxSearchBytes);
}

std::string WordsNotIn(std::string_view text, std::string_view search) {
  std::string missing;
  if (search.empty()) return missing;
  const std::string lower = ToLower(text);
  for (const std::string_view word : Split(search, ' ')) {
    if (lower.find(ToLower(word)) == std::string::npos) missing.append(word) += ' ';
  }
  return missing;
}

}  // namespace tocsin

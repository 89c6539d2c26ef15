// What a search box means: each of its words, anywhere in a text, in either case.
#pragma once

#include <absl/status/status.h>

#include <string>
#include <string_view>

namespace tocsin {

// InvalidArgument if it is too long.
absl::Status CheckSearch(std::string_view search);

// The words of `search` that `text` lacks, as a search.
std::string WordsNotIn(std::string_view text, std::string_view search);

inline bool HasWords(std::string_view text, std::string_view search) {
  return WordsNotIn(text, search).empty();
}

// Labels as they are searched: "name=value name=value ".
template <typename Pairs>
std::string PairsText(const Pairs& pairs) {
  std::string text;
  for (const auto [name, value] : pairs) text.append(name).append("=").append(value) += ' ';
  return text;
}

}  // namespace tocsin

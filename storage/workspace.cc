#include "storage/workspace.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/status.h"
#include "base/strings.h"

namespace tocsin {

absl::Status CheckWorkspaceName(std::string_view name) {
  constexpr size_t kMaxLength = 150;
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
  };
  if (name.size() <= kMaxLength && name.find_first_not_of('.') != std::string_view::npos &&
      std::ranges::all_of(name, allowed)) {
    return absl::OkStatus();
  }
  return InvalidArgument(
      "{} cannot name a workspace; use 1 to {} letters, digits, '-', '_' and '.', not dots alone",
      Quote(TruncateUtf8(name, kMaxLength)), kMaxLength);
}

}  // namespace tocsin

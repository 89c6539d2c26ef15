#include "base/status.h"

#include <cstdio>
#include <cstdlib>

namespace tocsin {

absl::Status FormatError(absl::StatusCode code, fmt::string_view format, fmt::format_args args) {
  return {code, fmt::vformat(format, args)};
}

absl::Status WithContext(const absl::Status& status, std::string_view context) {
  if (status.ok()) return status;
  return ErrorMaker{status.code()}("{}: {}", context, Message(status));
}

void CheckFailed(const char* condition, const char* file, int line) {
  fmt::print(stderr, "{}:{}: invariant broken: {}\n", file, line, condition);
  std::abort();
}

}  // namespace tocsin

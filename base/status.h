// Building and passing on absl::Status, and the check for broken invariants.
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <fmt/core.h>

#include <string_view>
#include <utility>

namespace tocsin {

absl::Status FormatError(absl::StatusCode code, fmt::string_view format, fmt::format_args args);

// A status constructor that takes an fmt format: `InvalidArgument("step is {}ms", step)`.
struct ErrorMaker {
  absl::StatusCode code;

  template <typename... Args>
  absl::Status operator()(fmt::format_string<Args...> format, Args&&... args) const {
    return FormatError(code, format, fmt::make_format_args(args...));
  }
};

inline constexpr ErrorMaker Aborted{absl::StatusCode::kAborted};
inline constexpr ErrorMaker AlreadyExists{absl::StatusCode::kAlreadyExists};
inline constexpr ErrorMaker Cancelled{absl::StatusCode::kCancelled};
inline constexpr ErrorMaker DataLoss{absl::StatusCode::kDataLoss};
inline constexpr ErrorMaker DeadlineExceeded{absl::StatusCode::kDeadlineExceeded};
inline constexpr ErrorMaker FailedPrecondition{absl::StatusCode::kFailedPrecondition};
inline constexpr ErrorMaker Internal{absl::StatusCode::kInternal};
inline constexpr ErrorMaker InvalidArgument{absl::StatusCode::kInvalidArgument};
inline constexpr ErrorMaker NotFound{absl::StatusCode::kNotFound};
inline constexpr ErrorMaker PermissionDenied{absl::StatusCode::kPermissionDenied};
inline constexpr ErrorMaker ResourceExhausted{absl::StatusCode::kResourceExhausted};
inline constexpr ErrorMaker Unavailable{absl::StatusCode::kUnavailable};
inline constexpr ErrorMaker Unimplemented{absl::StatusCode::kUnimplemented};

// The status's message as a standard view; valid as long as `status` is.
inline std::string_view Message(const absl::Status& status) {
  return {status.message().data(), status.message().size()};
}

// The same code with the message "<context>: <message>". An OK status stays OK.
absl::Status WithContext(const absl::Status& status, std::string_view context);

[[noreturn]] void CheckFailed(const char* condition, const char* file, int line);

}  // namespace tocsin

// Aborts on a broken invariant, in every build. Never for bad input or a bad disk.
#define TOCSIN_CHECK(condition) \
  ((condition) ? static_cast<void>(0) : ::tocsin::CheckFailed(#condition, __FILE__, __LINE__))

#define RETURN_IF_ERROR(expression)                                                             \
  do {                                                                                          \
    if (::absl::Status tocsin_status = (expression); !tocsin_status.ok()) return tocsin_status; \
  } while (false)

#define TOCSIN_CONCAT_INNER(a, b) a##b
#define TOCSIN_CONCAT(a, b) TOCSIN_CONCAT_INNER(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define TOCSIN_ASSIGN_OR_RETURN(result, target, ...)   \
  auto result = (__VA_ARGS__);                         \
  if (!result.ok()) return std::move(result).status(); \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

// ASSIGN_OR_RETURN(const int n, Parse(text));
#define ASSIGN_OR_RETURN(target, ...) \
  TOCSIN_ASSIGN_OR_RETURN(TOCSIN_CONCAT(result_, __COUNTER__), target, __VA_ARGS__)

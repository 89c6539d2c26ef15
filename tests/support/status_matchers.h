// Assertions on absl::Status and absl::StatusOr, which this Abseil version lacks.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/status.h"

namespace tocsin {

inline absl::Status StatusOf(const absl::Status& status) { return status; }

template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// EXPECT_THAT(Parse("x"), FailsWith("is not a number"));
MATCHER_P(FailsWith, text, "fails with a message containing " + testing::PrintToString(text)) {
  const absl::Status status = StatusOf(arg);
  *result_listener << "whose status is " << status;
  return !status.ok() && Message(status).find(text) != std::string_view::npos;
}

}  // namespace tocsin

#define ASSERT_OK(...) ASSERT_EQ(::tocsin::StatusOf(__VA_ARGS__), ::absl::OkStatus())
#define EXPECT_OK(...) EXPECT_EQ(::tocsin::StatusOf(__VA_ARGS__), ::absl::OkStatus())

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define TOCSIN_ASSERT_OK_AND_ASSIGN(result, target, ...) \
  auto result = (__VA_ARGS__);                           \
  ASSERT_OK(result);                                     \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define ASSERT_OK_AND_ASSIGN(target, ...) \
  TOCSIN_ASSERT_OK_AND_ASSIGN(TOCSIN_CONCAT(result_, __COUNTER__), target, __VA_ARGS__)

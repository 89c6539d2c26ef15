// Label matchers: the conditions of a selector, a route or a silence.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "storage/labels.h"

namespace re2 {
class RE2;
}

namespace tocsin {

enum class MatchOp { kEqual, kNotEqual, kRegex, kNotRegex };

// "=", "!=", "=~" or "!~".
std::string_view Symbol(MatchOp op);

// Immutable, thread-safe and cheap to copy. A missing label counts as the empty string. A regular
// expression is RE2's, must match the whole value, and its `.` also matches a newline.
class Matcher {
 public:
  // InvalidArgument if a regular expression does not compile.
  static absl::StatusOr<Matcher> Create(std::string name, MatchOp op, std::string value);
  static Matcher Equal(std::string_view name, std::string_view value);

  const std::string& name() const { return name_; }
  MatchOp op() const { return op_; }
  const std::string& value() const { return value_; }

  bool Matches(std::string_view value) const;
  bool Matches(const Labels& labels) const { return Matches(labels.Get(name_)); }

  // As in PromQL: `job=~"a|b"`.
  std::string ToString() const;

  bool operator==(const Matcher& other) const {
    return name_ == other.name_ && op_ == other.op_ && value_ == other.value_;
  }

 private:
  Matcher(std::string name, MatchOp op, std::string value);

  std::string name_;
  MatchOp op_;
  std::string value_;
  std::shared_ptr<const re2::RE2> regex_;
};

bool MatchesAll(std::span<const Matcher> matchers, const Labels& labels);

}  // namespace tocsin

#include "storage/matcher.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "base/regex_syntax.h"
#include "base/status.h"
#include "base/strings.h"

namespace tocsin {

std::string_view Symbol(MatchOp op) {
  constexpr std::array<std::string_view, 4> kSymbols = {"=", "!=", "=~", "!~"};
  return kSymbols[static_cast<size_t>(op)];
}

Matcher::Matcher(std::string name, MatchOp op, std::string value)
    : name_(std::move(name)), op_(op), value_(std::move(value)) {}

absl::StatusOr<Matcher> Matcher::Create(std::string name, MatchOp op, std::string value) {
  Matcher matcher(std::move(name), op, std::move(value));
  if (op == MatchOp::kRegex || op == MatchOp::kNotRegex) {
    RE2::Options options;
    options.set_dot_nl(true);
    options.set_log_errors(false);
    options.set_never_capture(true);
    matcher.regex_ = std::make_shared<const RE2>(ToRe2Syntax(matcher.value_), options);
    if (!matcher.regex_->ok()) {
      return InvalidArgument("invalid regular expression {} for the label {}: {}",
                             Quote(TruncateUtf8(matcher.value_, 200)), Quote(matcher.name_),
                             TruncateUtf8(matcher.regex_->error(), 200));
    }
  }
  return matcher;
}

Matcher Matcher::Equal(std::string_view name, std::string_view value) {
  return {std::string(name), MatchOp::kEqual, std::string(value)};
}

bool Matcher::Matches(std::string_view value) const {
  const bool found =
      regex_ ? RE2::FullMatch({value.data(), value.size()}, *regex_) : value == value_;
  return found == (op_ == MatchOp::kEqual || op_ == MatchOp::kRegex);
}

std::string Matcher::ToString() const {
  return fmt::format("{}{}{}", IsPlainLabelName(name_) ? name_ : Quote(name_), Symbol(op_),
                     Quote(value_));
}

bool MatchesAll(std::span<const Matcher> matchers, const Labels& labels) {
  return std::ranges::all_of(matchers, [&](const Matcher& one) { return one.Matches(labels); });
}

}  // namespace tocsin

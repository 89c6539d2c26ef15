#include "rules/unittest/series_text.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/numbers.h"
#include "base/status.h"
#include "base/strings.h"
#include "query/parser.h"

namespace tocsin::rules {
namespace {

constexpr Millis kEndOfYear9999 = 253'402'300'800 * kSecond;

struct ValueTerm {
  std::optional<double> first;  // nothing for a gap
  double increase = 0;
  uint64_t steps = 1;
};

// "a", "a+b" or "a-b". Either number may have an exponent with a sign of its own.
std::optional<ValueTerm> ParseFirstAndIncrease(std::string_view text) {
  if (const std::optional<double> only = ParseDouble(text)) return ValueTerm{only};
  for (size_t sign = 0; (sign = text.find_first_of("+-", sign + 1)) != std::string_view::npos;) {
    const std::optional<double> first = ParseDouble(text.substr(0, sign));
    const std::optional<double> increase = ParseDouble(text.substr(sign));
    if (first && increase) return ValueTerm{first, *increase};
  }
  return std::nullopt;
}

std::optional<ValueTerm> ParseValueTerm(std::string_view text) {
  if (text == "_") return ValueTerm();
  if (text == "stale") return ValueTerm{StaleMarker()};
  const size_t x = text.find('x');
  if (x == std::string_view::npos) {
    const std::optional<double> value = ParseDouble(text);
    return value ? std::optional(ValueTerm{value}) : std::nullopt;
  }
  const int64_t repeats = ParseInt(text.substr(x + 1)).value_or(-1);
  if (repeats < 0) return std::nullopt;
  // `_x3` is three gaps, but `1x3` is a value and three more.
  if (text.starts_with("_x")) return ValueTerm{.steps = static_cast<uint64_t>(repeats)};
  std::optional<ValueTerm> term = ParseFirstAndIncrease(text.substr(0, x));
  if (term) term->steps += repeats;
  return term;
}

}  // namespace

absl::StatusOr<Labels> ParseSeriesLabels(std::string_view text) {
  if (text.find_first_not_of("{} ") == std::string_view::npos) return Labels();
  ASSIGN_OR_RETURN(const std::vector<Matcher> matchers, query::ParseSelector(text));
  std::vector<Label> labels;
  for (const Matcher& matcher : matchers) {
    if (matcher.op() != MatchOp::kEqual) {
      return InvalidArgument("a series' labels are written with =, unlike {}", matcher.ToString());
    }
    if (std::ranges::find(labels, matcher.name(), &Label::name) != labels.end()) {
      return InvalidArgument("the label {} is given twice", Quote(matcher.name()));
    }
    labels.push_back({matcher.name(), matcher.value()});
  }
  return Labels(std::move(labels));
}

absl::StatusOr<std::vector<Sample>> ExpandSeriesValues(std::string_view text, Millis start,
                                                       Millis interval, size_t max_steps) {
  std::vector<Sample> samples;
  uint64_t step = 0;
  for (const absl::string_view word :
       absl::StrSplit(ToAbsl(text), absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty())) {
    const std::optional<ValueTerm> term = ParseValueTerm(FromAbsl(word));
    if (!term) {
      return InvalidArgument(
          "{} is not a value; write terms such as 1, 1x5, 0+10x5, _, _x5 or stale, with spaces "
          "between them",
          Quote(TruncateUtf8(FromAbsl(word), 100)));
    }
    if (term->steps > max_steps - step) {
      return InvalidArgument("there are too many values; this test has room for {} more",
                             max_steps);
    }
    if (std::cmp_greater(step + term->steps, (kEndOfYear9999 - start) / interval)) {
      return InvalidArgument("the values reach beyond the year 9999");
    }
    // Adding step by step gives the same last digits as promtool.
    double value = term->first.value_or(0);
    for (uint64_t i = 0; term->first && i < term->steps; ++i, value += term->increase) {
      samples.push_back({start + static_cast<Millis>(step + i) * interval, value});
    }
    step += term->steps;
  }
  return samples;
}

}  // namespace tocsin::rules

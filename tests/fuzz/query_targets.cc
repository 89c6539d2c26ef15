// PromQL: reading it, writing it, and running it.

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <vector>

#include "base/status.h"
#include "base/strings.h"
#include "query/engine.h"
#include "query/eval/histogram_total.h"
#include "query/eval/rows.h"
#include "query/parser.h"
#include "storage/histogram_math.h"
#include "storage/memory_source.h"
#include "storage/series_notation.h"
#include "tests/fuzz/target.h"

namespace tocsin::fuzz {
namespace {

// Every field of a node but its children and its position, without the help of query::Format.
struct NodeFields {
  std::string operator()(const query::NumberLiteral& node) const {
    return std::isnan(node.value) ? "NaN" : fmt::format("{:a}", node.value);
  }
  std::string operator()(std::optional<double> number) const {
    return number ? (*this)(query::NumberLiteral{*number}) : "none";
  }
  std::string operator()(const query::StringLiteral& node) const { return node.value; }
  std::string operator()(const query::TimeShift& shift) const {
    return fmt::format("{} {} {}", shift.offset, static_cast<int>(shift.at), shift.at_time);
  }
  std::string operator()(const query::Grouping& grouping) const {
    return fmt::format("{} {}", grouping.only, Join(grouping.names, "|"));
  }
  std::string operator()(const query::VectorSelector& node) const {
    std::vector<std::string> matchers;
    matchers.reserve(node.matchers.size());
    for (const Matcher& matcher : node.matchers) {
      matchers.push_back(matcher.name() + std::string(Symbol(matcher.op())) + matcher.value());
    }
    std::ranges::sort(matchers);
    return fmt::format("{} {} {}", Join(matchers, "|"), (*this)(node.shift), Name(node.edges));
  }
  std::string operator()(const query::MatrixSelector& node) const {
    return fmt::format("{} {}", (*this)(node.selector), node.range);
  }
  std::string operator()(const query::Subquery& node) const {
    return fmt::format("{} {} {}", node.range, node.step, (*this)(node.shift));
  }
  std::string operator()(const query::Paren&) const { return ""; }
  std::string operator()(const query::Unary& node) const { return node.negate ? "-" : "+"; }
  std::string operator()(const query::Binary& node) const {
    return fmt::format("{} {} {} {} {} {} {}", Symbol(node.op), node.return_bool,
                       (*this)(node.matching.labels), static_cast<int>(node.matching.group),
                       Join(node.matching.include, "|"), (*this)(node.fill.left),
                       (*this)(node.fill.right));
  }
  std::string operator()(const query::Aggregation& node) const {
    return fmt::format("{} {}", Name(node.op), (*this)(node.grouping));
  }
  std::string operator()(const query::Call& node) const { return node.function; }
};

std::string Tree(const query::Expr& expr) {
  // As in Prometheus, `Inf ^ 2` is written `+Inf ^ 2`, whose sign is a node that changes nothing.
  if (const auto* sign = expr.As<query::Unary>(); sign && !sign->negate) return Tree(*sign->inner);
  std::string text = fmt::format("({} {}", expr.node.index(), std::visit(NodeFields(), expr.node));
  query::ForEachChild(expr, [&](const query::Expr& child) { text += Tree(child); });
  return text + ")";
}

// A few short series, with the values at which arithmetic goes wrong.
const MemorySource& OddSeries() {
  static MemorySource source;
  [[maybe_unused]] static const bool filled = [] {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    const auto add = [](const Labels& labels, std::initializer_list<double> values) {
      Millis time = kNow - 4 * kMinute;
      for (const double value : values) source.Add("default", labels, {time += kMinute, value});
    };
    add({{"__name__", "a"}, {"job", "x"}, {"i", "1"}}, {1, 5, 2, 9});
    add({{"__name__", "a"}, {"job", "x"}, {"i", "2"}}, {NAN, kInfinity, -kInfinity, NAN});
    add({{"__name__", "a"}, {"job", "y"}}, {-0.0, StaleMarker(), 5e-324, 1e308});
    add({{"__name__", "b"}, {"job", "x"}}, {3, 3, -1e19});
    add({{"__name__", "h"}, {"le", "1"}}, {0, 1, 4, 4});
    add({{"__name__", "h"}, {"le", "NaN"}}, {0, 2, 3, 3});
    add({{"__name__", "h"}, {"le", "+Inf"}}, {0, 2, 5, 9});
    const auto add_mixed = [](const Labels& labels, std::string_view values) {
      const MixedColumns columns =
          ExpandSeriesValues(values, kNow - 3 * kMinute, kMinute, 999).value();
      const SampleSpan samples = columns.span();
      for (size_t i = 0; i < samples.size(); ++i) {
        source.Add("default",
                   {labels, {samples.times[i], samples.values[i]}, columns.histogram(i)});
      }
    };
    add_mixed({{"__name__", "n"}, {"job", "x"}, {"i", "1"}},
              "{{schema:2 count:3 buckets:[1 0 2]}} {{count:9 sum:NaN z_bucket:1 z_bucket_w:0.7 "
              "n_buckets:[2 3]}} {{count:1e308 offset:1024 buckets:[1 Inf]}} {{}}");
    add_mixed({{"__name__", "n"}, {"job", "x"}, {"i", "2"}},
              "{{schema:-53 count:2 custom_values:[-1 2] buckets:[1 0 1]}} 5 stale "
              "{{schema:-53 count:1 counter_reset_hint:gauge buckets:[1]}}");
    add_mixed({{"__name__", "n"}, {"job", "y"}},
              "{{count:1 buckets:[1]}}+{{count:2 buckets:[1 1]}}x3");
    return true;
  }();
  return source;
}

}  // namespace

void PromqlSyntax(std::string_view input) {
  query::ParseSelector(input).IgnoreError();
  const absl::StatusOr<query::ExprPtr> expr = query::ParseExpr(input);
  if (!expr.ok()) return;
  const std::string tree = Tree(**expr);
  for (const std::string& text : {query::Format(**expr), query::FormatPretty(**expr)}) {
    const absl::StatusOr<query::ExprPtr> again = query::ParseExpr(text);
    Require(again.ok(), "a formatted query parses",
            fmt::format("{}\n{}", text, Message(again.status())));
    const std::string other = Tree(**again);
    Require(other == tree, "a formatted query gives the same tree",
            fmt::format("{}\n{}\n{}", text, tree, other));
  }
}

void PromqlEvaluation(std::string_view input) {
  const absl::StatusOr<query::ExprPtr> expr = query::ParseExpr(input);
  if (!expr.ok()) return;
  // It stands still, so that the machine's speed decides nothing.
  const ManualClock clock(kNow);
  const query::Engine engine({.max_memory = 1 << 20, .max_steps = 200, .clock = &clock});
  for (const query::Timing& timing :
       {query::Timing::Instant(kNow), query::Timing::Range(kNow - 3 * kMinute, kNow, kMinute)}) {
    const absl::Status status = engine.Query(OddSeries(), **expr, {.timing = timing}).status();
    Require(status.ok() || absl::IsInvalidArgument(status) || absl::IsFailedPrecondition(status) ||
                absl::IsResourceExhausted(status),
            "a query fails only through its own fault", Message(status));
  }
}

// What one node sends another of a pushed-down sum.
void HistogramTotals(std::string_view input) {
  const ManualClock clock(kNow);
  const query::Engine engine({.clock = &clock});
  const auto ticket = engine.Admit({}).value();
  query::Context context(*ticket, nullptr);
  std::vector<double> sums(4, query::Absent());
  query::HistogramCells cells(context);
  query::HistogramCells again(context);
  if (!cells.Reset(sums.size()).ok() || !again.Reset(sums.size()).ok()) return;
  if (!cells.AddEncoded(input).ok()) return;
  Require(again.AddEncoded(cells.Encode(0, sums.size())).ok(),
          "totals that were added up can be sent on");
  query::HistogramNotes notes(context, {});
  if (!again.Finish(0, 0, true, notes, sums).ok()) return;
  for (const double sum : sums) {
    if (!query::IsHistogram(sum)) continue;
    Histogram histogram = query::Unbox(sum);
    TrimAbove(histogram, EstimateQuantile(histogram, 0.9));
    FormatHistogram(histogram);
  }
}

}  // namespace tocsin::fuzz

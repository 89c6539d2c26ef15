#include "query/push_down.h"

#include <gmock/gmock.h>

#include <array>
#include <functional>
#include <memory>

#include "base/numbers.h"
#include "storage/histogram_math.h"
#include "storage/memory_source.h"
#include "storage/series_notation.h"
#include "tests/support/status_matchers.h"

namespace tocsin::query {
namespace {

// Holds every series twice: all together, and in one of three parts.
class ThreeParts final : public SeriesSource, public PushDown {
 public:
  void Add(const Labels& labels, size_t part, Sample sample,
           std::shared_ptr<const Histogram> histogram = nullptr) {
    const LabelledSample labelled = {labels, sample, std::move(histogram)};
    whole.Add(kDefaultWorkspace, labelled);
    parts_[part % parts_.size()].Add(kDefaultWorkspace, labelled);
  }

  // Has a value each minute.
  void AddNotated(const Labels& labels, size_t part, std::string_view values) {
    const MixedColumns columns = ExpandSeriesValues(values, 0, kMinute, 1000).value();
    for (size_t i = 0; i < columns.size(); ++i) {
      Add(labels, part, {columns.span().times[i], columns.span().values[i]}, columns.histogram(i));
    }
  }

  absl::StatusOr<std::vector<PartialAggregate>> AggregateParts(
      const PartRequest& request, ReadBudget& /*budget*/) const override {
    ++pushed_down;
    std::vector<PartialAggregate> all;
    for (const MemorySource& part : parts_) {
      ASSIGN_OR_RETURN(all.emplace_back(), Engine().AggregatePart(part, request));
    }
    if (damage) damage(all[0].groups[0]);
    return all;
  }
  std::optional<absl::StatusOr<Result>> Delegate(const Expr&, const Request&) const override {
    return std::nullopt;
  }

  absl::StatusOr<std::unique_ptr<SeriesSet>> Select(const Selection& s,
                                                    ReadBudget& b) const override {
    return whole.Select(s, b);
  }
  absl::StatusOr<std::vector<Labels>> Series(const Selection& s, ReadBudget& b) const override {
    return whole.Series(s, b);
  }
  absl::StatusOr<std::vector<std::string>> LabelNames(const Selection& s,
                                                      ReadBudget& b) const override {
    return whole.LabelNames(s, b);
  }
  absl::StatusOr<std::vector<std::string>> LabelValues(std::string_view name, const Selection& s,
                                                       ReadBudget& b) const override {
    return whole.LabelValues(name, s, b);
  }
  const PushDown* push_down() const override { return this; }

  MemorySource whole;
  mutable int pushed_down = 0;
  std::function<void(PartialGroup&)> damage;

 private:
  std::array<MemorySource, 3> parts_;
};

std::string AnswerAsText(const SeriesSource& source, std::string_view expression) {
  const absl::StatusOr<Result> result =
      Engine().Query(source, expression, {.timing = Timing::Range(0, 20 * kMinute, kMinute)});
  if (!result.ok()) return result.status().ToString();
  std::string text;
  for (const auto& [labels, samples] : result->series) {
    text += labels.ToString();
    for (size_t i = 0; i < samples.size(); ++i) {
      text += fmt::format(" {}:{}", samples.times[i], FormatDouble(samples.values[i]));
      if (const Histogram* one = samples.histogram(i)) text += FormatHistogramNotation(*one);
    }
  }
  for (const std::string& info : result->infos) text += info;
  for (const std::string& warning : result->warnings) text += warning;
  return text;
}

TEST(PushDownTest, AggregatesInPartsWhereThatGivesTheSameAnswer) {
  ThreeParts source;
  const double huge[] = {2, 1e100, 8, 5, -1e100, 1};
  for (size_t i = 0; i < std::size(huge); ++i) {
    const Labels labels = {{"i", std::to_string(i)}, {"odd", i % 2 == 0 ? "" : "yes"}};
    source.Add(labels.With("__name__", "huge"), i, {0, huge[i]});
    for (Millis minute = static_cast<Millis>(i); minute < 12; ++minute) {
      const Sample sample = {minute * kMinute, static_cast<double>(minute * (i + 1))};
      for (const char* name : {"m", "n"}) source.Add(labels.With("__name__", name), i, sample);
    }
  }
  const std::pair<const char*, int> cases[] = {
      {"sum(huge)", 1},
      {"avg(huge)", 1},
      {"count by (odd) (m > 10)", 1},
      {"min without (i) (-m offset 3m)", 1},
      {"1 +\n  max(   rate(m[5m]))", 1},
      {"sum(clamp_max(m @ 600, 20) * 2)", 1},
      {"max_over_time(sum(m)[5m:2m])", 1},
      {"sum(max_over_time(m[5m:2m]))", 1},
      {"sum(m) / count(n)", 2},
      {"sum(abs({__name__=~'m|n'}))", 1},
      {"sum(increase(m[step() * 2] anchored offset (range() / 10)) + end())", 1},
      {"max(m smoothed offset -30s * (start() - 2) ^ 2)", 1},
      {"sum(m offset (1m) + end())", 1},
      {"sum(ts_of_max_over_time(m[5m]))", 1},
      {"sum(m / n)", 0},
      {"sum(m + fill(1) n)", 0},
      {"count(limitk(2, m))", 0},
      {"sum(info(m))", 0},
      {"sum(m * time())", 0},
      {"sum(m - scalar(count(n)))", 1},
      {"count(absent(nothing))", 0},
      {"sum(vector(1))", 0},
      {"sum(hour())", 0},
      {"stddev(m)", 0},
  };
  for (const auto& [expression, pushed_down] : cases) {
    SCOPED_TRACE(expression);
    source.pushed_down = 0;
    const std::string answer = AnswerAsText(source, expression);
    EXPECT_NE(answer, "");
    if (answer.starts_with("FAILED_PRECONDITION")) {
      EXPECT_THAT(AnswerAsText(source.whole, expression),
                  testing::StartsWith("FAILED_PRECONDITION"));
    } else {
      EXPECT_EQ(answer, AnswerAsText(source.whole, expression));
    }
    EXPECT_EQ(source.pushed_down, pushed_down);
  }
}

TEST(PushDownTest, AddsUpNativeHistogramsInParts) {
  ThreeParts source;
  const std::pair<const char*, const char*> series[] = {
      {"h", "{{count:4 sum:1e100 buckets:[1 3]}}+{{count:2 buckets:[0 2]}}x8"},
      {"h", "_x3 {{schema:2 count:8 sum:3 offset:-9 buckets:[8]}}x4 stale"},
      {"h", "{{count:2 sum:-1e100 z_bucket:1 z_bucket_w:1 n_offset:3 n_buckets:[1]}}x9"},
      {"huge", "{{count:1.5e308 sum:1}}"},
      {"huge", "{{count:1.5e308 sum:2}}"},
      {"huge", "{{count:1 sum:3}}"},
      {"custom", "{{schema:-53 count:3 custom_values:[1 2] buckets:[1 1 1]}}x3 {{count:1}}"},
      {"custom", "{{schema:-53 count:3 custom_values:[2 4] buckets:[1 1 1]}}x4"},
      {"mixed", "1 2 3 {{count:1}}"},
      {"mixed", "4 {{count:2}}x3"},
      {"reset", "{{count:5}} {{count:1}}"},
      {"reset", "{{count:5}} {{count:6}}"},
  };
  for (size_t i = 0; i < std::size(series); ++i) {
    source.AddNotated({{"__name__", series[i].first}, {"i", std::to_string(i)}}, i,
                      series[i].second);
  }
  const std::pair<const char*, const char*> cases[] = {
      {"sum(h)", "sum:3 "},
      {"avg(huge)", "count:1e+308 sum:2"},
      {"sum by (i) (-h)", "gauge"},
      {"sum(idelta(h[2m]))", "not a gauge"},
      {"sum(histogram_count(h))", " 0:6"},
      {"count(h)", " 0:2"},
      {"sum(custom)", "reconciled"},
      {"avg(custom)", "exponential and custom buckets schemas for metric name \"custom\""},
      {"sum(mixed)", "mix of histograms and floats"},
      {"max(mixed)", "ignored histogram"},
      {"histogram_count(sum(reset))", "conflicting counter resets"},
  };
  for (const auto& [expression, part_of_answer] : cases) {
    SCOPED_TRACE(expression);
    source.pushed_down = 0;
    const std::string answer = AnswerAsText(source, expression);
    EXPECT_THAT(answer, testing::HasSubstr(part_of_answer));
    EXPECT_EQ(answer, AnswerAsText(source.whole, expression));
    EXPECT_EQ(source.pushed_down, 1);
  }
}

TEST(PushDownTest, TotalsThatAreCutShortAreAnError) {
  ThreeParts source;
  source.AddNotated({{"__name__", "h"}}, 0, "{{count:4 sum:2 buckets:[1 3]}}");
  source.AddNotated({{"__name__", "f"}}, 0, "1 2");
  source.damage = [](PartialGroup& group) { group.histograms.resize(group.histograms.size() / 2); };
  EXPECT_THAT(AnswerAsText(source, "sum(h)"), testing::HasSubstr("cannot be read"));
  source.damage = [](PartialGroup& group) { group.counts.pop_back(); };
  EXPECT_THAT(AnswerAsText(source, "avg(f)"), testing::HasSubstr("cannot be read"));
}

}  // namespace
}  // namespace tocsin::query

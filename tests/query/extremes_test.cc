// Request::extremes: each step's lowest and highest sample.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "base/numbers.h"
#include "query/accumulators.h"
#include "query/engine.h"
#include "storage/memory_source.h"
#include "tests/support/status_matchers.h"

namespace tocsin::query {
namespace {

// "TIME_IN_SECONDS:VALUE" for each sample of the only series.
std::string ExtremesOf(const MemorySource& source, const char* text, Millis end, Millis step) {
  const Result result =
      Engine()
          .Query(source, text, {.timing = Timing::Range(step, end, step), .extremes = 15 * kSecond})
          .value();
  std::string shown;
  for (const auto& [labels, samples] : result.series) {
    for (size_t i = 0; i < samples.size(); ++i) {
      shown +=
          std::to_string(samples.times[i] / kSecond) + ":" + FormatDouble(samples.values[i]) + " ";
    }
  }
  return shown;
}

TEST(ExtremesTest, ASelectorGivesItsStoredSamplesAndCarriesTheLastOne) {
  MemorySource source;
  const Labels labels{{kMetricNameLabel, "x"}};
  const std::pair<int, double> samples[] = {{1, 5},
                                            {2, 97},
                                            {3, 1},
                                            {60, 5},
                                            {61, 7},
                                            {70, 7},
                                            {100, kNaN},
                                            {110, 7},
                                            {190, kNaN},
                                            {250, 3},
                                            {310, StaleMarker()}};
  for (const auto& [second, value] : samples) {
    source.Add(kDefaultWorkspace, labels, {second * kSecond, value});
  }
  EXPECT_EQ(ExtremesOf(source, "x", 10 * kMinute, kMinute), "2:97 3:1 110:7 180:7 190:NaN 250:3 ");
  EXPECT_EQ(ExtremesOf(source, "time()", 2 * kMinute, kMinute), "15:15 60:60 75:75 120:120 ");
  EXPECT_EQ(ExtremesOf(source, "x @ end()", 2 * kMinute, kMinute), "60:7 120:7 ");
}

TEST(ExtremesTest, AnyQueryAgreesWithItsFineStepsAcrossSlices) {
  MemorySource source;
  for (int i = 1; i <= 1500; ++i) {
    source.Add(kDefaultWorkspace, {{kMetricNameLabel, "x"}, {"id", i < 900 ? "a" : "b"}},
               {i * kMinute, static_cast<double>(i * 7919 % 101)});
  }
  using Bounds = std::map<std::pair<std::string, Millis>, std::pair<double, double>>;
  const auto bounds_of = [&](const char* text, const Request& request) {
    Bounds bounds;
    const Result result = Engine().Query(source, text, request).value();
    for (const auto& [labels, samples] : result.series) {
      for (size_t i = 0; i < samples.size(); ++i) {
        const double value = samples.values[i];
        auto& [low, high] =
            bounds.try_emplace({labels.ToString(), (samples.times[i] - 1) / kHour}, value, value)
                .first->second;
        low = std::min(low, value);
        high = std::max(high, value);
      }
    }
    return bounds;
  };
  constexpr Millis kFine = 15 * kSecond;
  for (const char* text : {"x > 50", "sum(delta(x[3m]))", "topk(1, x)"}) {
    SCOPED_TRACE(text);
    const Bounds fine = bounds_of(text, {.timing = Timing::Range(kFine, 25 * kHour, kFine)});
    EXPECT_GE(fine.size(), 25U);
    EXPECT_EQ(
        bounds_of(text, {.timing = Timing::Range(kHour, 25 * kHour, kHour), .extremes = kFine}),
        fine);
  }
}

TEST(ExtremesTest, RefusesWhatItCannotDo) {
  const MemorySource source;
  const auto refusal = [&](const Timing& timing, Millis extremes) {
    return std::string(
        Engine().Query(source, "x", {.timing = timing, .extremes = extremes}).status().message());
  };
  EXPECT_THAT(refusal(Timing::Range(0, kHour, kMinute), 7 * kSecond), testing::HasSubstr("divide"));
  EXPECT_THAT(refusal(Timing::Instant(0), kSecond), testing::HasSubstr("range query"));
  EXPECT_THAT(refusal(Timing::Range(0, kDay, kHour), 1), testing::HasSubstr("--query.max-steps"));
}

}  // namespace
}  // namespace tocsin::query

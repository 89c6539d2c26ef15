// What exporters say about a metric.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace tocsin {

// The numbers are those of remote write, and are stored.
enum class MetricType : uint8_t {
  kUnknown = 0,
  kCounter = 1,
  kGauge = 2,
  kHistogram = 3,
  kGaugeHistogram = 4,
  kSummary = 5,
  kInfo = 6,
  kStateSet = 7,
};

// Indexed by MetricType; spelt as in Prometheus's API.
inline constexpr std::array<std::string_view, 8> kMetricTypeNames = {
    "unknown", "counter", "gauge", "histogram", "gaugehistogram", "summary", "info", "stateset"};

struct MetricMetadata {
  std::string
      family;  // the metric's name; for a histogram or summary, without `_bucket` and the like
  MetricType type = MetricType::kUnknown;
  std::string help;
  std::string unit;

  bool operator==(const MetricMetadata&) const = default;
};

}  // namespace tocsin

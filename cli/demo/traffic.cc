// The requests that reach the demo's gateway, for its anomaly rule.

#include <cmath>
#include <numbers>
#include <string_view>
#include <utility>

#include "cli/demo/fleet.h"

namespace tocsin::cli {

void AddTrafficSignals(const DemoFleet& fleet, Signals& signals) {
  // It has not happened before, or it would be expected.
  const Signal outage = [start = fleet.start](Millis time) {
    return time > start - 4 * kMinute && time < start + 20 * kMinute ? 1.0 : 0.0;
  };
  // With the hours from the start to the region's busiest time.
  constexpr std::pair<std::string_view, int> kRegions[] = {{"east", 1}, {"north", 9}, {"west", 17}};
  for (const auto& [region, hours] : kRegions) {
    const Signal usual = [busiest = fleet.start + hours * kHour,
                          noise = Wandering(1, 0.05, hours)](Millis time) {
      const double days = static_cast<double>(time - busiest) / kDay;
      return (100 + 70 * std::cos(2 * std::numbers::pi * days)) * noise(time);
    };
    // A fixed threshold would miss this: the region has less traffic every night.
    signals.AddCounter("gateway_requests_total",
                       DemoFleet::Target("gateway", "sim-gateway:9090").With("region", region),
                       region == "east" ? Blend(usual, Wandering(60, 3, 1), outage) : usual);
  }
}

}  // namespace tocsin::cli

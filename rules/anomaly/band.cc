#include "rules/anomaly/band.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "rules/anomaly/detector.h"

namespace tocsin::rules {
namespace {

// Rounded to `digits`, and without an exponent where that is easier to read.
std::string RoundedNumber(double value, int digits) {
  const double size = std::abs(value);
  if (size >= std::pow(10, digits) - 1 && size < 1e12) return fmt::format("{:.0f}", value);
  return fmt::format("{:.{}g}", value + 0.0, digits);
}

}  // namespace

std::string DescribePlace(double value, const Band& band) {
  // A narrow band needs more digits, for its ends to differ.
  const double size = std::max(std::abs(band.lower), std::abs(band.upper));
  int digits = 3;
  while (digits < 6 && band.upper - band.lower < size / std::pow(10, digits - 2)) ++digits;
  const std::string expected =
      fmt::format("the expected {} to {}", RoundedNumber(band.lower, digits),
                  RoundedNumber(band.upper, digits));
  if (value > band.upper) {
    return fmt::format("{} above {}", RoundedNumber(value - band.upper, 3), expected);
  }
  if (value < band.lower) {
    return fmt::format("{} below {}", RoundedNumber(band.lower - value, 3), expected);
  }
  return "within " + expected;
}

std::string LearningText(std::string_view subject) {
  return fmt::format("{} is still learning: a series is judged once it has about {} hours of data.",
                     subject, kLearningHours + kSettlingHours);
}

}  // namespace tocsin::rules

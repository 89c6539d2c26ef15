// The range in which an anomaly rule expects a series to be.
#pragma once

#include <limits>
#include <string>
#include <string_view>

namespace tocsin::rules {

// Both ends are inside. They are NaN while the series has too short a past.
struct Band {
  double lower = std::numeric_limits<double>::quiet_NaN();
  double upper = std::numeric_limits<double>::quiet_NaN();
  // Whether the series has had no value below zero.
  bool never_negative = false;

  bool known() const { return lower <= upper; }
  // Nobody expects -20 requests. The value is on the same side of the result.
  Band ShownFor(double value) const {
    return never_negative && lower < 0 && upper >= 0 && !(value < 0) ? Band{0, upper} : *this;
  }
};

// "40 above the expected 12 to 55", or "within the expected 12 to 55". The band must be known.
std::string DescribePlace(double value, const Band& band);

// A sentence that says that `subject`, which has no band, is not judged yet.
std::string LearningText(std::string_view subject);

}  // namespace tocsin::rules

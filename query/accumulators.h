// Running statistics. Each takes values one at a time, and can absorb another of its kind, so work
// can be split over threads and windows can slide without ever subtracting.
#pragma once

#include <cmath>
#include <limits>

#include "query/statistics.h"

namespace tocsin::query {

inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct RunningCount {
  void Add(double /*value*/) { count += 1; }
  void Add(const RunningCount& other) { count += other.count; }
  double value() const { return count; }

  double count = 0;
};

class RunningMean {
 public:
  // Huge values are summed apart, scaled down by a power of two, so that neither sum overflows.
  static constexpr double kHuge = 0x1p960;

  RunningMean() = default;
  // From what count(), ordinary() and huge() gave.
  RunningMean(double count, const SumWithError& ordinary, const SumWithError& huge)
      : count_(count) {
    ordinary_.Add(ordinary);
    huge_.Add(huge);
  }

  void Add(double value) {
    count_ += 1;
    if (std::abs(value) < kHuge) {
      ordinary_.Add(value);
    } else {
      huge_.Add(value / kScale);
    }
  }
  // The sum of `count` values, which must be less than kHuge in size.
  void Add(const SumWithError& sum, size_t count) {
    count_ += static_cast<double>(count);
    ordinary_.Add(sum);
  }
  void Add(const RunningMean& other) {
    count_ += other.count_;
    ordinary_.Add(other.ordinary_);
    huge_.Add(other.huge_);
  }
  double value() const {
    const double mean = ordinary_.value() / count_;
    return huge_.value() == 0 ? mean : mean + huge_.value() / count_ * kScale;
  }
  double count() const { return count_; }
  const SumWithError& ordinary() const { return ordinary_.total(); }
  const SumWithError& huge() const { return huge_.total(); }

 private:
  static constexpr double kScale = 0x1p64;

  double count_ = 0;
  CompensatedSum ordinary_;
  CompensatedSum huge_;
};

// Welford's update and Chan's merge, on distances from the first value so that a large common part
// costs no precision.
class RunningVariance {
 public:
  void Add(double value) {
    if (count_ == 0) origin_ = value;
    count_ += 1;
    const double distance = value - origin_;
    const double from_mean = distance - mean_;
    mean_ += from_mean / count_;
    squares_ += from_mean * (distance - mean_);
  }
  void Add(const RunningVariance& other) {
    if (count_ == 0) {
      *this = other;
    } else if (other.count_ > 0) {
      const double between = (other.origin_ - origin_) + (other.mean_ - mean_);
      const double share = other.count_ / (count_ + other.count_);
      squares_ += other.squares_ + between * between * count_ * share;
      mean_ += between * share;
      count_ += other.count_;
    }
  }
  double value() const { return squares_ / count_; }

 private:
  double count_ = 0;
  double origin_ = 0;
  double mean_ = 0;
  double squares_ = 0;
};

struct RunningDeviation : RunningVariance {
  double value() const { return std::sqrt(RunningVariance::value()); }
};

// NaN is the result only if there is nothing else.
template <bool kLargest>
class RunningExtreme {
 public:
  void Add(double value) {
    // Two selections rather than one condition: the first is a single instruction.
    const double better = (kLargest ? value > best_ : value < best_) ? value : best_;
    best_ = std::isnan(best_) ? value : better;
  }
  void Add(const RunningExtreme& other) { Add(other.best_); }
  double value() const { return best_; }

 private:
  double best_ = kNaN;
};

using RunningMin = RunningExtreme<false>;
using RunningMax = RunningExtreme<true>;

}  // namespace tocsin::query

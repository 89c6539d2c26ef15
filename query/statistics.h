// Statistics over plain arrays, with the results that PromQL's functions give.
#pragma once

#include <cmath>
#include <span>

#include "storage/scans.h"

namespace tocsin::query {

// A sum that carries its rounding errors along, so that 1e100 + 1 - 1e100 is 1.
class CompensatedSum {
 public:
  void Add(double value) { AddWithError(value, total_.sum, total_.error); }
  void Add(const SumWithError& other) {
    Add(other.sum);
    total_.error += other.error;
  }
  void Add(const CompensatedSum& other) { Add(other.total_); }

  // Once the sum is infinite the error is NaN, and means nothing.
  double value() const {
    return std::isfinite(total_.sum) ? total_.sum + total_.error : total_.sum;
  }
  const SumWithError& total() const { return total_; }

 private:
  SumWithError total_;
};

// The order of quantiles: NaN comes before every number.
inline bool QuantileLess(double a, double b) { return a < b || (std::isnan(a) && !std::isnan(b)); }

// Interpolates between the two nearest ranks, and reorders `values`. A `q` below 0 gives -Inf, and
// one above 1 gives +Inf.
double Quantile(double q, std::span<double> values);
// The same for values that are in QuantileLess order.
double QuantileOfSorted(double q, std::span<const double> sorted);

}  // namespace tocsin::query

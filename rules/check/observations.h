// What one check of a rule sees: a row of numbers for each series.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "storage/labels.h"
#include "storage/sample.h"

namespace tocsin::rules {

// Reuse one from check to check to avoid allocation.
class Observations {
 public:
  // Empties it for rows of `measures` numbers. `owner` keeps the labels of the rows alive.
  void Reset(size_t measures, std::shared_ptr<const void> owner = nullptr) {
    measures_ = measures;
    owner_ = std::move(owner);
    series_.clear();
    values_.clear();
  }

  // Adds a series, which is not copied, and returns its row, valid until the next call. A measure
  // that is not filled in stays a stale marker, which stands for no data.
  std::span<double> Add(const Labels& series) {
    series_.push_back(&series);
    for (size_t i = 0; i < measures_; ++i) values_.push_back(StaleMarker());
    return std::span(values_).last(measures_);
  }

  size_t size() const { return series_.size(); }
  const Labels& series(size_t row) const { return *series_[row]; }
  std::span<const double> values(size_t row) const {
    return std::span(values_).subspan(row * measures_, measures_);
  }

 private:
  size_t measures_ = 1;
  std::shared_ptr<const void> owner_;
  std::vector<const Labels*> series_;
  std::vector<double> values_;
};

}  // namespace tocsin::rules

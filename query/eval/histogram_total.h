// Running sums and means of native histograms.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "query/eval/histogram_notes.h"
#include "query/eval/histogram_pool.h"
#include "query/eval/memory.h"
#include "storage/histogram.h"
#include "storage/scans.h"

namespace tocsin {
class HistogramRowWriter;
}

namespace tocsin::query {

// As those of accumulators.h. The count and the sum carry their rounding errors along. Buckets do
// not, since their counts seldom differ in sign.
class HistogramTotal {
 public:
  bool empty() const { return added_ == 0; }
  // Keeps the memory.
  void Clear();
  size_t bytes() const;

  // `hint` takes the place of the histogram's own.
  void Add(const Histogram& histogram, ResetHint hint);
  void Add(const HistogramTotal& other);

  // The handle of the sum or the mean, or Absent() if custom and exponential buckets met. It must
  // not be empty.
  absl::StatusOr<double> Finish(bool mean, HistogramPool& pool, HistogramNotes& notes) const;

  // As its difference from `previous`, which may be empty. See PartialGroup::histograms.
  void Encode(const HistogramTotal& previous, HistogramRowWriter& rows, std::string& out) const;
  [[nodiscard]] bool Decode(const HistogramTotal& previous, ByteReader& in);

 private:
  // The lowest four bits are for the values of ResetHint.
  enum Flag : uint8_t { kIncompatible = 16, kReconciled = 32, kScaledDown = 64 };

  bool Saw(ResetHint hint) const { return (flags_ >> static_cast<int>(hint) & 1) != 0; }
  void ScaleDown();
  void AddScaled(const Histogram& buckets, SumWithError count, SumWithError sum, double factor);

  Histogram buckets_;  // Its count, sum and hint mean nothing.
  SumWithError count_;
  SumWithError sum_;
  uint64_t added_ = 0;
  uint8_t flags_ = 0;
};

// Stands beside the float totals of a sum or an avg, with a cell for each of theirs. Not
// thread-safe, apart from Add and Finish on different cells.
class HistogramCells {
 public:
  explicit HistogramCells(Context& context)
      : context_(context), reservation_(context), cells_(context) {}

  // Makes `count` empty cells.
  absl::Status Reset(size_t count);

  // Adds the histograms among `values` to the cells from `first` on, and leaves only the floats.
  absl::Status Take(size_t first, size_t worker, std::span<double> values);
  // Adds the cells of `other` to those of the same numbers.
  absl::Status Add(size_t first, size_t count, const HistogramCells& other);

  // Puts the results among those of the floats. A step that has both kinds gets no value.
  absl::Status Finish(size_t first, size_t worker, bool mean, HistogramNotes& notes,
                      std::span<double> out) const;

  // For another node, numbered from 0. Empty if the cells are.
  std::string Encode(size_t first, size_t count) const;
  absl::Status AddEncoded(std::string_view bytes);

 private:
  struct Cell {
    HistogramTotal total;
    size_t charged = 0;
  };

  absl::Status Charge(Cell& cell);

  Context& context_;
  MemoryReservation reservation_;
  Buffer<Cell> cells_;
};

}  // namespace tocsin::query

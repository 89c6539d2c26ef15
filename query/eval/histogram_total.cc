#include "query/eval/histogram_total.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "query/accumulators.h"
#include "query/eval/rows.h"
#include "storage/codec/histogram_rows.h"
#include "storage/histogram_math.h"

namespace tocsin::query {
namespace {

// As in RunningMean: once a huge number comes, all are added up scaled down, so that a mean does
// not overflow.
constexpr double kHugeScale = 0x1p-64;

bool IsHuge(double value) { return std::abs(value) >= RunningMean::kHuge; }

void AddTimes(SumWithError more, double factor, SumWithError& total) {
  AddWithError(more.sum * factor, total.sum, total.error);
  total.error += more.error * factor;
}

double ValueOf(SumWithError total) {
  CompensatedSum sum;
  sum.Add(total);
  return sum.value();
}

}  // namespace

void HistogramTotal::Clear() {
  count_ = sum_ = {};
  added_ = 0;
  flags_ = 0;
}

size_t HistogramTotal::bytes() const { return MemoryBytes(buckets_) - sizeof(Histogram); }

void HistogramTotal::ScaleDown() {
  if ((flags_ & kScaledDown) != 0) return;
  flags_ |= kScaledDown;
  MultiplyHistogram(buckets_, kHugeScale);
  for (SumWithError* total : {&count_, &sum_}) {
    *total = {total->sum * kHugeScale, total->error * kHugeScale};
  }
}

void HistogramTotal::AddScaled(const Histogram& buckets, SumWithError count, SumWithError sum,
                               double factor) {
  if (empty()) {
    buckets_ = buckets;
    if (factor != 1) MultiplyHistogram(buckets_, factor);
  } else {
    const CombineOutcome outcome = AddHistogram(buckets_, buckets, factor);
    if (outcome.incompatible) flags_ |= kIncompatible;
    if (outcome.bounds_reconciled) flags_ |= kReconciled;
  }
  AddTimes(count, factor, count_);
  AddTimes(sum, factor, sum_);
}

void HistogramTotal::Add(const Histogram& histogram, ResetHint hint) {
  if (IsHuge(histogram.count) || IsHuge(histogram.sum)) ScaleDown();
  AddScaled(histogram, {histogram.count}, {histogram.sum},
            (flags_ & kScaledDown) != 0 ? kHugeScale : 1);
  flags_ |= 1 << static_cast<int>(hint);
  ++added_;
}

void HistogramTotal::Add(const HistogramTotal& other) {
  if (other.empty()) return;
  if ((other.flags_ & kScaledDown) != 0) ScaleDown();
  AddScaled(other.buckets_, other.count_, other.sum_,
            ((flags_ ^ other.flags_) & kScaledDown) != 0 ? kHugeScale : 1);
  flags_ |= other.flags_;
  added_ += other.added_;
}

absl::StatusOr<double> HistogramTotal::Finish(bool mean, HistogramPool& pool,
                                              HistogramNotes& notes) const {
  if ((flags_ & kIncompatible) != 0) {
    notes.Add(HistogramNote::kMixedSchemas);
    return Absent();
  }
  if ((flags_ & kReconciled) != 0) notes.Add(HistogramNote::kBoundsInAggregation);
  // A hint is unknown where the sample before was not read, and resets are rare.
  const bool continues = Saw(ResetHint::kNoReset) || Saw(ResetHint::kUnknown);
  if (Saw(ResetHint::kReset) && continues) notes.Add(HistogramNote::kResetsInAggregation);

  Histogram& result = pool.Draft(buckets_);
  result.count = ValueOf(count_);
  result.sum = ValueOf(sum_);
  const double divisor =
      (mean ? static_cast<double>(added_) : 1) * ((flags_ & kScaledDown) != 0 ? kHugeScale : 1);
  if (divisor != 1) DivideHistogram(result, divisor);
  const unsigned hints = flags_ & 15U;
  result.reset_hint = Saw(ResetHint::kGauge) ? ResetHint::kGauge : ResetHint::kUnknown;
  if (std::has_single_bit(hints)) {
    result.reset_hint = static_cast<ResetHint>(std::countr_zero(hints));
  }
  result.integer_counts = false;
  return pool.Keep();
}

void HistogramTotal::Encode(const HistogramTotal& previous, HistogramRowWriter& rows,
                            std::string& out) const {
  PutVarint(out, added_);
  out += static_cast<char>(flags_);
  for (const double number : {count_.sum, count_.error, sum_.sum, sum_.error}) {
    PutFixed64(out, std::bit_cast<uint64_t>(number));
  }
  rows.Append(previous.empty() ? NoHistogram() : previous.buckets_, buckets_, out);
}

bool HistogramTotal::Decode(const HistogramTotal& previous, ByteReader& in) {
  added_ = in.Varint();
  flags_ = in.Byte();
  for (double* number : {&count_.sum, &count_.error, &sum_.sum, &sum_.error}) {
    *number = std::bit_cast<double>(in.Fixed64());
  }
  return in.ok() && !empty() &&
         ReadHistogramRow(in, previous.empty() ? NoHistogram() : previous.buckets_, buckets_);
}

absl::Status HistogramCells::Reset(size_t count) {
  RETURN_IF_ERROR(cells_.Resize(count));
  for (Cell& cell : cells_.span()) cell.total.Clear();
  return absl::OkStatus();
}

absl::Status HistogramCells::Charge(Cell& cell) {
  const size_t bytes = cell.total.bytes();
  if (bytes <= cell.charged) return absl::OkStatus();
  return reservation_.Take(bytes - std::exchange(cell.charged, bytes));
}

absl::Status HistogramCells::Take(size_t first, size_t worker, std::span<double> values) {
  size_t work = 0;
  for (size_t step = 0; step < values.size(); ++step) {
    if (!IsHistogram(values[step])) continue;
    const Histogram& histogram = Unbox(std::exchange(values[step], Absent()));
    Cell& cell = cells_[first + step];
    cell.total.Add(histogram, histogram.reset_hint);
    RETURN_IF_ERROR(Charge(cell));
    work += histogram.bucket_count();
  }
  return context_.Spend(worker, work);
}

absl::Status HistogramCells::Add(size_t first, size_t count, const HistogramCells& other) {
  for (size_t i = first; i < first + count; ++i) {
    cells_[i].total.Add(other.cells_[i].total);
    RETURN_IF_ERROR(Charge(cells_[i]));
  }
  return absl::OkStatus();
}

absl::Status HistogramCells::Finish(size_t first, size_t worker, bool mean, HistogramNotes& notes,
                                    std::span<double> out) const {
  for (size_t step = 0; step < out.size(); ++step) {
    const HistogramTotal& total = cells_[first + step].total;
    if (total.empty()) continue;
    if (IsPresent(out[step])) {
      notes.Add(HistogramNote::kMixedGroup);
      out[step] = Absent();
    } else {
      ASSIGN_OR_RETURN(out[step], total.Finish(mean, context_.histograms(worker), notes));
    }
  }
  return absl::OkStatus();
}

std::string HistogramCells::Encode(size_t first, size_t count) const {
  std::string bytes;
  HistogramRowWriter rows;
  const HistogramTotal none;
  const HistogramTotal* previous = &none;
  for (size_t step = 0; step < count; ++step) {
    const HistogramTotal& total = cells_[first + step].total;
    if (total.empty()) continue;
    PutVarint(bytes, step);
    total.Encode(*previous, rows, bytes);
    previous = &total;
  }
  return bytes;
}

absl::Status HistogramCells::AddEncoded(std::string_view bytes) {
  HistogramTotal previous;
  HistogramTotal next;
  for (ByteReader in(bytes); !in.empty(); std::swap(previous, next)) {
    const uint64_t step = in.Varint();
    if (step >= cells_.size() || !next.Decode(previous, in)) {
      return Internal("a node's totals of histograms cannot be read");
    }
    cells_[step].total.Add(next);
    RETURN_IF_ERROR(Charge(cells_[step]));
  }
  return absl::OkStatus();
}

}  // namespace tocsin::query

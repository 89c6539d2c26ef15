#include "query/eval/extremes.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "base/status.h"
#include "query/eval/histogram_pool.h"
#include "query/eval/memory.h"
#include "query/eval/rows.h"
#include "query/eval/vector.h"
#include "query/eval/windows.h"

namespace tocsin::query {
namespace {

// Operators that store their rows need memory for each evaluation, so a long range goes in slices.
constexpr size_t kEvaluationsInSlice = 2880;

// Appends, for each step, its lowest and highest sample in their order, or just one if they are
// equal. A step without a sample repeats the one before, if that is within `lookback`.
void AppendExtremes(SampleSpan samples, const Steps& steps, Millis length, Millis lookback,
                    SampleColumns& out) {
  const std::span<const Millis> times = samples.times;
  const std::span<const double> values = samples.values;
  size_t next = std::ranges::upper_bound(times, steps.start - length) - times.begin();
  for (size_t step = 0; step < steps.count; ++step) {
    const Millis end = steps.at(step);
    const size_t none = times.size();
    size_t low = none;
    size_t high = none;
    for (; next < times.size() && times[next] <= end; ++next) {
      const double value = values[next];
      if (IsStale(value)) continue;
      // NaN counts only where there is nothing else.
      if (low == none || std::isnan(values[low])) low = high = next;
      if (value <= values[low]) low = next;
      if (value >= values[high]) high = next;
    }
    if (low != none) {
      const size_t first = std::min(low, high);
      const size_t second = std::max(low, high);
      if (first != second) out.Append(Sample{times[first], values[first]});
      out.Append(Sample{times[second], values[second]});
    } else if (next > 0 && times[next - 1] > end - lookback && !IsStale(values[next - 1])) {
      out.Append(Sample{end, values[next - 1]});
    }
  }
}

struct ExtremesStorage {
  explicit ExtremesStorage(Context& context) : reservation(context) {}

  MemoryReservation reservation;
  std::map<Labels, SampleColumns> series;
};

class ExtremesCollector {
 public:
  ExtremesCollector(Context& context, const Environment& environment, const Expr& expr,
                    Millis length, Millis resolution)
      : context_(context),
        environment_(environment),
        expr_(expr),
        length_(length),
        resolution_(resolution),
        storage_(std::make_shared<ExtremesStorage>(context)) {}

  // Slices must come in the order of time.
  absl::Status AddSlice(const Steps& steps) {
    const auto* selector = SkipParens(expr_).As<VectorSelector>();
    const bool is_plain =
        selector != nullptr && selector->shift.empty() && selector->edges == Edges::kPlain;
    return is_plain ? AddStored(*selector, steps) : AddEvaluated(steps);
  }

  bool met_histogram() const { return met_histogram_; }

  Result Finish() const {
    Result result{.type = ValueType::kMatrix};
    for (const auto& [labels, samples] : storage_->series) {
      if (!samples.empty()) result.series.push_back({labels, samples.span()});
    }
    result.storage = storage_;
    return result;
  }

 private:
  // Reading the samples themselves is faster than evaluating, and misses none.
  absl::Status AddStored(const VectorSelector& selector, const Steps& steps) {
    const Expr matrix{.node = MatrixSelector{selector, std::max(length_, environment_.lookback)},
                      .type = ValueType::kMatrix,
                      .position = expr_.position};
    Evaluator evaluator(context_, environment_);
    ASSIGN_OR_RETURN(const RangeVector range, evaluator.EvaluateRange(matrix, steps));
    std::vector<std::unique_ptr<SeriesReader>> readers(context_.workers());
    const auto read = [&](size_t row, size_t worker) -> absl::StatusOr<SampleSpan> {
      if (!readers[worker]) readers[worker] = range.new_reader(worker);
      ASSIGN_OR_RETURN(const SampleSpan samples, readers[worker]->Read(row));
      if (!samples.histograms.empty()) met_histogram_ = true;
      return samples;
    };
    return AddRows(range.labels, steps, environment_.lookback, read);
  }

  absl::Status AddEvaluated(const Steps& steps) {
    const size_t count = steps.count * static_cast<size_t>(length_ / resolution_);
    const Steps fine = {steps.start - length_ + resolution_, count == 1 ? 0 : resolution_, count};
    Buffer<Millis> times(context_);
    RETURN_IF_ERROR(times.Resize(count));
    for (size_t i = 0; i < count; ++i) times[i] = fine.at(i);

    Evaluator evaluator(context_, environment_);
    Vector vector;
    if (expr_.type == ValueType::kScalar) {
      ASSIGN_OR_RETURN(Scalar scalar, evaluator.EvaluateScalar(expr_, fine));
      ASSIGN_OR_RETURN(vector, SingleRow(context_, fine, {}, std::move(scalar)));
    } else {
      ASSIGN_OR_RETURN(vector, evaluator.EvaluateVector(expr_, fine));
    }
    Scratch scratch(context_);
    const auto read = [&](size_t row, size_t worker) -> absl::StatusOr<SampleSpan> {
      ASSIGN_OR_RETURN(const std::span<double> values,
                       scratch.Read(*vector.rows, row, worker, count));
      if (vector.may_have_histograms && std::ranges::any_of(values, IsHistogram)) {
        met_histogram_ = true;
      }
      return SampleSpan{times.span(), values};
    };
    return AddRows(vector.labels, steps, /*lookback=*/0, read);
  }

  absl::Status AddRows(
      const RowLabels& labels, const Steps& steps, Millis lookback,
      absl::FunctionRef<absl::StatusOr<SampleSpan>(size_t row, size_t worker)> read) {
    constexpr size_t kSeriesOverhead = 160;
    std::vector<SampleColumns*> targets(labels.size());
    for (size_t row = 0; row < targets.size(); ++row) {
      const auto [entry, added] = storage_->series.try_emplace(labels[row].Copy());
      targets[row] = &entry->second;
      if (!added) continue;
      RETURN_IF_ERROR(storage_->reservation.Take(kSeriesOverhead + 2 * labels[row].packed.size()));
    }
    return context_.ForEach(targets.size(), [&](size_t row, size_t worker) -> absl::Status {
      if (met_histogram_) return absl::OkStatus();
      const HistogramPool::Scope scope(context_.histograms(worker));
      ASSIGN_OR_RETURN(const SampleSpan samples, read(row, worker));
      SampleColumns& out = *targets[row];
      const size_t room = out.times.capacity();
      AppendExtremes(samples, steps, length_, lookback, out);
      RETURN_IF_ERROR(storage_->reservation.Take((out.times.capacity() - room) * sizeof(Sample)));
      return context_.Spend(worker, samples.size() + steps.count);
    });
  }

  Context& context_;
  const Environment& environment_;
  const Expr& expr_;
  const Millis length_;
  const Millis resolution_;
  const std::shared_ptr<ExtremesStorage> storage_;
  std::atomic<bool> met_histogram_ = false;
};

}  // namespace

absl::StatusOr<std::optional<Result>> EvaluateExtremes(Context& context,
                                                       const Environment& environment,
                                                       const Expr& expr, const Steps& steps,
                                                       Millis length, Millis resolution) {
  ExtremesCollector collector(context, environment, expr, length, resolution);
  const size_t in_slice =
      std::max<size_t>(kEvaluationsInSlice / static_cast<size_t>(length / resolution), 1);
  for (size_t first = 0; first < steps.count; first += in_slice) {
    const size_t count = std::min(in_slice, steps.count - first);
    RETURN_IF_ERROR(context.ticket().Check());
    RETURN_IF_ERROR(collector.AddSlice({steps.at(first), count == 1 ? 0 : length, count}));
    if (collector.met_histogram()) return std::optional<Result>();
  }
  return std::optional(collector.Finish());
}

}  // namespace tocsin::query

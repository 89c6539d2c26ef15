// Adding up the rows of each group, step by step.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "query/eval/aggregate.h"
#include "query/eval/histogram_total.h"

namespace tocsin::query {

template <typename Accumulator>
struct StepTotal {
  Accumulator total;
  bool used = false;
};

// How many stripes to cut the rows into, or 0 to add up group by group instead. That needs only one
// row of totals a thread, but few groups would leave threads idle, and scattered ones would part
// the series of a scrape, which share their decoded times and windows. The choice depends on the
// data alone, so the result does not depend on the threads.
size_t CountStripes(const Partition& groups, size_t steps, bool of_histograms);

// Call Prepare, and then Of once for each group, on any worker.
template <typename Accumulator>
class GroupTotals {
 public:
  using Cell = StepTotal<Accumulator>;

  // Valid until the worker's next call.
  struct Totals {
    std::span<const Cell> floats;
    const HistogramCells* histograms = nullptr;  // if they are added
    size_t first_histogram = 0;
  };

  // Unless it `adds_histograms`, it takes a native histogram's handle for a NaN.
  GroupTotals(Context& context, const Vector& input, const Partition& groups, bool adds_histograms)
      : context_(context),
        input_(input),
        groups_(groups),
        steps_(input.steps.count),
        adds_histograms_(adds_histograms),
        stripes_(CountStripes(groups, steps_, adds_histograms)),
        by_worker_(context) {}

  // Each stripe of neighbouring rows fills its own matrix of groups by steps.
  absl::Status Prepare() {
    if (stripes_.empty()) return absl::OkStatus();
    const size_t rows = input_.size();
    const size_t count = stripes_.size();
    const std::vector<RowIndex> group_of = groups_.GroupOfEachRow(rows);
    Scratch scratch(context_);
    const auto fill = [&](size_t stripe, size_t worker) -> absl::Status {
      Matrix& matrix = stripes_[stripe].emplace(context_);
      RETURN_IF_ERROR(Resize(matrix, groups_.size()));
      ASSIGN_OR_RETURN(const std::span<double> values, scratch.Get(worker, steps_));
      for (size_t row = rows * stripe / count; row < rows * (stripe + 1) / count; ++row) {
        if (group_of[row] == groups_.size()) continue;
        RETURN_IF_ERROR(AddRow(row, worker, values, matrix, group_of[row]));
      }
      return absl::OkStatus();
    };
    return context_.ForEach(count, fill, (adds_histograms_ ? 100 : 3) * rows * steps_);
  }

  // Whether Prepare has read the rows.
  bool is_striped() const { return !stripes_.empty(); }

  // `buffer` has a place for each step.
  absl::StatusOr<Totals> Of(size_t group, size_t worker, std::span<double> buffer) {
    if (is_striped()) return AddStripes(group, worker);
    Matrix& matrix = by_worker_[worker];
    RETURN_IF_ERROR(Resize(matrix, 1));
    std::ranges::fill(matrix.cells.span(), Cell());
    for (const RowIndex row : groups_[group])
      RETURN_IF_ERROR(AddRow(row, worker, buffer, matrix, 0));
    return TotalsAt(matrix, 0);
  }

 private:
  // Rows of cells, each with one for every step.
  struct Matrix {
    explicit Matrix(Context& context) : cells(context) {}

    Buffer<Cell> cells;
    std::optional<HistogramCells> histograms;
  };

  std::span<Cell> CellsOf(Matrix& matrix, size_t place) const {
    return matrix.cells.span().subspan(place * steps_, steps_);
  }

  Totals TotalsAt(Matrix& matrix, size_t place) const {
    return {CellsOf(matrix, place), matrix.histograms ? &*matrix.histograms : nullptr,
            place * steps_};
  }

  // Float cells that were there before keep their totals.
  absl::Status Resize(Matrix& matrix, size_t rows) {
    RETURN_IF_ERROR(matrix.cells.Resize(rows * steps_));
    if (!adds_histograms_) return absl::OkStatus();
    if (!matrix.histograms) matrix.histograms.emplace(context_);
    return matrix.histograms->Reset(rows * steps_);
  }

  // To the matrix's row `place`. `values` is only a buffer.
  absl::Status AddRow(size_t row, size_t worker, std::span<double> values, Matrix& matrix,
                      size_t place) {
    const HistogramPool::Scope scope(context_.histograms(worker));
    RETURN_IF_ERROR(input_.rows->Read(row, worker, values));
    if (adds_histograms_) RETURN_IF_ERROR(matrix.histograms->Take(place * steps_, worker, values));
    const std::span<Cell> cells = CellsOf(matrix, place);
    for (size_t step = 0; step < cells.size(); ++step) {
      if (!IsPresent(values[step])) continue;
      cells[step].total.Add(values[step]);
      cells[step].used = true;
    }
    return context_.Spend(worker, cells.size());
  }

  absl::StatusOr<Totals> AddStripes(size_t group, size_t worker) {
    Matrix& total = *stripes_[0];
    const std::span<Cell> cells = CellsOf(total, group);
    for (size_t i = 1; i < stripes_.size(); ++i) {
      const std::span<const Cell> more = CellsOf(*stripes_[i], group);
      for (size_t step = 0; step < cells.size(); ++step) {
        if (!more[step].used) continue;
        cells[step].total.Add(more[step].total);
        cells[step].used = true;
      }
      if (!adds_histograms_) continue;
      RETURN_IF_ERROR(total.histograms->Add(group * steps_, steps_, *stripes_[i]->histograms));
    }
    RETURN_IF_ERROR(context_.Spend(worker, stripes_.size() * steps_));
    return TotalsAt(total, group);
  }

  Context& context_;
  const Vector& input_;
  const Partition& groups_;
  const size_t steps_;
  const bool adds_histograms_;
  std::vector<std::optional<Matrix>> stripes_;
  PerWorker<Matrix> by_worker_;  // without stripes
};

}  // namespace tocsin::query

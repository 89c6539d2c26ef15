// quantile_over_time: exact, on a window that is kept sorted while it slides.
#include <algorithm>
#include <cmath>

#include "query/eval/window_functions.h"
#include "query/statistics.h"

namespace tocsin::query {
namespace {

// std::lower_bound without branches, which noisy samples would mispredict.
size_t CountBelow(std::span<const double> sorted, double value) {
  if (sorted.empty()) return 0;
  size_t low = 0;
  for (size_t size = sorted.size(); size > 1; size -= size / 2) {
    low += sorted[low + size / 2 - 1] < value ? size / 2 : 0;
  }
  return low + (sorted[low] < value ? 1 : 0);
}

// Replaces the element at `hole` by `value`, and keeps the order.
void ReplaceSorted(std::span<double> sorted, size_t hole, size_t below, double value) {
  double* const data = sorted.data();
  if (below > hole) {
    *std::copy(data + hole + 1, data + below, data + hole) = value;
  } else {
    std::copy_backward(data + below, data + hole, data + hole + 1);
    data[below] = value;
  }
}

// Whether updating a sorted window is cheaper than selecting from the next one anew. The numbers
// are rough nanoseconds: a search and a move for each change, against a few for each sample.
bool IsWorthSliding(Window from, Window to) {
  const size_t changes = (to.begin - from.begin) + (to.end - from.end);
  return to.begin < from.end && changes * (10 + to.size() / 50) < 6 * to.size();
}

class QuantileKernel final : public WindowKernel {
 public:
  explicit QuantileKernel(const KernelSetup& setup) : setup_(setup), held_(setup.context) {}

  absl::Status Run(const WindowedSeries& series, std::span<double> out) override {
    // NaN has no place in the order that sliding searches by.
    const bool can_slide =
        std::ranges::none_of(series.values, [](double v) { return std::isnan(v); });
    bool sorted = false;
    for (size_t step = 0; step < out.size(); ++step) {
      const Window window = series.windows[step];
      const bool slides_on =
          can_slide && step + 1 < out.size() && IsWorthSliding(window, series.windows[step + 1]);
      if (sorted) {
        RETURN_IF_ERROR(Slide(series.values, series.windows[step - 1], window));
      } else {
        RETURN_IF_ERROR(Load(series.values.subspan(window.begin, window.size())));
        if (slides_on) std::ranges::sort(held_.span());
      }
      const double q = setup_.parameter[step];
      out[step] = window.empty()        ? Absent()
                  : sorted || slides_on ? QuantileOfSorted(q, held_.span())
                                        : Quantile(q, held_.span());
      sorted = slides_on;
    }
    return absl::OkStatus();
  }

 private:
  absl::Status Load(std::span<const double> values) {
    RETURN_IF_ERROR(held_.Resize(values.size()));
    std::ranges::copy(values, held_.span().begin());
    return setup_.context.Spend(setup_.worker, 4 * values.size());
  }

  absl::Status Slide(std::span<const double> values, Window from, Window to) {
    const size_t work = (to.end - from.end + to.begin - from.begin) * (4 + to.size() / 128);
    for (; from.begin < to.begin && from.end < to.end; ++from.begin, ++from.end) {
      const double leaving = values[from.begin];
      const double entering = values[from.end];
      if (leaving == entering) continue;
      const std::span<double> sorted = held_.span();
      ReplaceSorted(sorted, CountBelow(sorted, leaving), CountBelow(sorted, entering), entering);
    }
    for (; from.begin < to.begin; ++from.begin) {
      const std::span<double> sorted = held_.span();
      ReplaceSorted(sorted, CountBelow(sorted, values[from.begin]), sorted.size(), 0);
      RETURN_IF_ERROR(held_.Resize(sorted.size() - 1));
    }
    for (; from.end < to.end; ++from.end) {
      const size_t below = CountBelow(held_.span(), values[from.end]);
      RETURN_IF_ERROR(held_.Resize(held_.size() + 1));
      ReplaceSorted(held_.span(), held_.size() - 1, below, values[from.end]);
    }
    return setup_.context.Spend(setup_.worker, work);
  }

  const KernelSetup setup_;
  Buffer<double> held_;
};

}  // namespace

std::unique_ptr<WindowKernel> NewQuantileKernel(const KernelSetup& setup) {
  return std::make_unique<QuantileKernel>(setup);
}

}  // namespace tocsin::query

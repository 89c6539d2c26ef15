// The functions that turn a range vector into an instant vector.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "query/eval/windows.h"

namespace tocsin::query {

// Any function with a range vector among its arguments, except absent_over_time.
std::optional<WindowFunction> FindWindowFunction(std::string_view name);

// An instant selector is a window function too: the last sample of the lookback, unless it is a
// stale marker. The second gives that sample's time in seconds.
WindowFunction LatestValue();
WindowFunction LatestTime();

// The kernels that have files of their own.
std::unique_ptr<WindowKernel> NewRateKernel(const KernelSetup& setup);
std::unique_ptr<WindowKernel> NewIncreaseKernel(const KernelSetup& setup);
std::unique_ptr<WindowKernel> NewDeltaKernel(const KernelSetup& setup);
std::unique_ptr<WindowKernel> NewQuantileKernel(const KernelSetup& setup);

}  // namespace tocsin::query

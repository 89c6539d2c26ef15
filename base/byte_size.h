// Amounts of memory or disk as people and Prometheus write them.
#pragma once

#include <absl/status/statusor.h>

#include <cstddef>
#include <string>
#include <string_view>

namespace tocsin {

// A positive number with an optional unit in any case: B, or KB, MB, GB and TB, which are powers of
// 1024 and may also be written KiB or K.
absl::StatusOr<size_t> ParseByteSize(std::string_view text);

// In the largest unit that divides it: "256KB", "1000B".
std::string FormatByteSize(size_t bytes);

}  // namespace tocsin

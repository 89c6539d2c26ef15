// Values that codecs tend to spoil, and bit-exact comparison.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <random>
#include <span>
#include <vector>

#include "storage/sample.h"

namespace tocsin {

inline std::vector<double> AwkwardValues() {
  using Limits = std::numeric_limits<double>;
  return {StaleMarker(),
          std::bit_cast<double>(0x7FF8000000000001),
          std::bit_cast<double>(0xFFF8000000000000),
          -0.0,
          Limits::infinity(),
          -Limits::infinity(),
          Limits::max(),
          Limits::denorm_min(),
          1.8446744073709552e19,
          -0x1p63,
          0x1p53 + 2,
          0.1 + 0.2,
          1e-22};
}

inline double AwkwardValue(std::mt19937_64& random) {
  const std::vector<double> values = AwkwardValues();
  return values[random() % values.size()];
}

inline std::vector<uint64_t> BitsOf(std::span<const double> values) {
  std::vector<uint64_t> bits;
  bits.reserve(values.size());
  for (const double value : values) bits.push_back(std::bit_cast<uint64_t>(value));
  return bits;
}

}  // namespace tocsin

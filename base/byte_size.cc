#include "base/byte_size.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/numbers.h"
#include "base/status.h"
#include "base/strings.h"

namespace tocsin {
namespace {

constexpr std::array<std::string_view, 5> kSizePrefixes = {"", "K", "M", "G", "T"};

}  // namespace

absl::StatusOr<size_t> ParseByteSize(std::string_view text) {
  const size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const double number = ParseDouble(text.substr(0, digits)).value_or(0);
  const std::string unit = ToLower(Trim(text.substr(digits)));
  for (int power = 0; power < std::ssize(kSizePrefixes); ++power) {
    const std::string prefix = ToLower(kSizePrefixes[power]);
    if (unit != prefix && unit != prefix + "b" && (power == 0 || unit != prefix + "ib")) continue;
    const double bytes = std::ldexp(number, 10 * power);
    if (bytes >= 1 && bytes < 0x1p62) return static_cast<size_t>(bytes);
  }
  return InvalidArgument("{} is not a size such as 4096, 512MB or 1.5GB", Quote(text));
}

std::string FormatByteSize(size_t bytes) {
  size_t power = 0;
  for (; bytes != 0 && bytes % 1024 == 0 && power + 1 < kSizePrefixes.size(); bytes /= 1024)
    ++power;
  return fmt::format("{}{}B", bytes, kSizePrefixes[power]);
}

}  // namespace tocsin

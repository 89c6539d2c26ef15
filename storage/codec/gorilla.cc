#include "storage/codec/gorilla.h"

#include <algorithm>
#include <array>
#include <bit>

namespace tocsin {
namespace {

constexpr int kWindowHeaderBits = 12;

// After n one-bits and a zero (none after the last), a delta-of-delta takes this many bits.
constexpr std::array<int, 5> kDeltaWidths = {0, 7, 12, 24, 64};
constexpr int kLastDeltaClass = kDeltaWidths.size() - 1;

}  // namespace

void AppendXor(uint64_t difference, XorWindow& window, BitWriter& out) {
  if (difference == 0) return out.Write(0, 1);
  const int shift = std::countr_zero(difference);
  const int top = static_cast<int>(std::bit_width(difference));
  // Unlike in the paper, a window that has become too wide is replaced: one outlier would
  // otherwise make every later value expensive.
  if (shift >= window.shift && top <= window.shift + window.width &&
      window.width <= top - shift + kWindowHeaderBits) {
    out.Write(0b01, 2);
  } else {
    window = {static_cast<uint8_t>(shift), static_cast<uint8_t>(top - shift)};
    out.Write(0b11 | window.shift << 2 | (window.width - 1) << 8, 2 + kWindowHeaderBits);
  }
  out.Write(difference >> window.shift, window.width);
}

bool DecodeXor(std::string_view stream, std::span<double> values) {
  BitReader in(stream);
  uint64_t bits = 0;
  int shift = 0;
  int width = 0;
  for (double& value : values) {
    const uint64_t header = in.Peek();
    if ((header & 1) == 0) {
      in.Skip(1);
    } else {
      if ((header & 2) != 0) {
        shift = static_cast<int>(header >> 2 & 63);
        width = static_cast<int>(header >> 8 & 63) + 1;
        in.Skip(kWindowHeaderBits);
      }
      in.Skip(2);
      bits ^= in.Read(width) << shift;
    }
    value = std::bit_cast<double>(bits);
  }
  return !in.overran();
}

void AppendDeltaOfDelta(Millis time, bool first, TimePredictor& predictor, BitWriter& out) {
  const Millis step = time - predictor.last;
  const uint64_t coded = ZigZag(step - predictor.step);
  predictor = {time, first ? 0 : step};
  int ones = 0;
  while (static_cast<int>(std::bit_width(coded)) > kDeltaWidths[ones]) ++ones;
  out.Write(LowBits(~uint64_t{0}, ones), std::min(ones + 1, kLastDeltaClass));
  out.Write(coded, kDeltaWidths[ones]);
}

bool DecodeDeltaOfDelta(std::string_view stream, std::span<Millis> times) {
  BitReader in(stream);
  uint64_t last = 0;  // unsigned, so that damaged input wraps
  uint64_t step = 0;
  for (size_t i = 0; i < times.size(); ++i) {
    const int ones = std::min(std::countr_one(in.Peek()), kLastDeltaClass);
    in.Skip(std::min(ones + 1, kLastDeltaClass));
    if (ones != 0) step += UnZigZag(in.Read(kDeltaWidths[ones]));
    last += step;
    times[i] = static_cast<Millis>(last);
    if (i == 0) step = 0;
  }
  return !in.overran();
}

}  // namespace tocsin

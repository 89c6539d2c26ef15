// The two appendable encodings of the Gorilla paper (Pelkonen et al., VLDB 2015): XOR for values,
// delta-of-delta for times. docs/storage-format.md has the bits.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "base/clock.h"
#include "storage/codec/bit_stream.h"

namespace tocsin {

// The bits in which recent values have differed. A new stream starts with a default one.
struct XorWindow {
  uint8_t shift = 0;
  uint8_t width = 0;
};

// Appends a value, given as its bits XOR those of the one before (0 before the first).
void AppendXor(uint64_t difference, XorWindow& window, BitWriter& out);

// Fills `values` from the start of a stream. False if the stream is damaged or too short.
[[nodiscard]] bool DecodeXor(std::string_view stream, std::span<double> values);

// What the next time is predicted from. A new stream starts with a default one.
struct TimePredictor {
  Millis last = 0;
  Millis step = 0;
};

void AppendDeltaOfDelta(Millis time, bool first, TimePredictor& predictor, BitWriter& out);

[[nodiscard]] bool DecodeDeltaOfDelta(std::string_view stream, std::span<Millis> times);

}  // namespace tocsin

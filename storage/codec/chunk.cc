#include "storage/codec/chunk.h"

#include <algorithm>
#include <bit>
#include <functional>

#include "base/bytes.h"
#include "storage/codec/decimal.h"
#include "storage/codec/gorilla.h"

namespace tocsin {
namespace {

// Appends the XOR chunk, unless it would pass `max_bytes`.
bool TryEncodeXor(std::span<const double> values, size_t max_bytes, std::string& out) {
  const size_t start = out.size();
  out += static_cast<char>(ValueEncoding::kXor);
  BitWriter writer(out);
  XorWindow window;
  uint64_t previous = 0;
  for (const double value : values) {
    if (out.size() - start > max_bytes) break;
    AppendXor(std::bit_cast<uint64_t>(value) ^ previous, window, writer);
    previous = std::bit_cast<uint64_t>(value);
  }
  writer.Finish();
  if (out.size() - start <= max_bytes) return true;
  out.resize(start);
  return false;
}

}  // namespace

void EncodeTimes(std::span<const Millis> times, std::string& out) {
  out += static_cast<char>(TimeEncoding::kIntegers);
  PutVarint(out, times.size());
  EncodeIntegers(times, out);
}

void WrapDeltaOfDelta(std::string_view stream, size_t count, std::string& out) {
  out += static_cast<char>(TimeEncoding::kDeltaOfDelta);
  PutVarint(out, count);
  out += stream;
}

bool DecodeTimes(std::string_view chunk, std::vector<Millis>& times) {
  ByteReader in(chunk);
  const auto encoding = static_cast<TimeEncoding>(in.Byte());
  const uint64_t count = in.Varint();
  if (!in.ok() || count == 0 || count > kMaxChunkSamples) return false;
  times.resize(count);
  const bool decoded =
      encoding == TimeEncoding::kIntegers
          ? DecodeIntegers(in.rest(), times)
          : encoding == TimeEncoding::kDeltaOfDelta && DecodeDeltaOfDelta(in.rest(), times);
  return decoded && std::ranges::adjacent_find(times, std::greater_equal()) == times.end();
}

void EncodeConstant(double value, std::string& out) {
  if (const std::optional<int64_t> whole = ScaleExactly(value, 0)) {
    out += static_cast<char>(ValueEncoding::kConstantInteger);
    PutSignedVarint(out, *whole);
  } else {
    out += static_cast<char>(ValueEncoding::kConstant);
    PutFixed64(out, std::bit_cast<uint64_t>(value));
  }
}

void WrapXor(std::string_view stream, std::string& out) {
  out += static_cast<char>(ValueEncoding::kXor);
  out += stream;
}

void EncodeValues(std::span<const double> values, std::string& out) {
  const auto is_first = [first = std::bit_cast<uint64_t>(values.front())](double value) {
    return std::bit_cast<uint64_t>(value) == first;
  };
  if (std::ranges::all_of(values, is_first)) return EncodeConstant(values.front(), out);

  const size_t start = out.size();
  out += static_cast<char>(ValueEncoding::kDecimal);
  if (!TryEncodeDecimal(values, out)) {
    out.resize(start);
    TryEncodeXor(values, out.max_size(), out);
  } else if (const size_t decimal_bytes = out.size() - start;
             TryEncodeXor(values, decimal_bytes, out)) {
    out.erase(start, decimal_bytes);
  }
}

bool DecodeValues(std::string_view chunk, std::span<double> values) {
  ByteReader in(chunk);
  switch (static_cast<ValueEncoding>(in.Byte())) {
    case ValueEncoding::kXor:
      return DecodeXor(in.rest(), values);
    case ValueEncoding::kConstant:
      std::ranges::fill(values, std::bit_cast<double>(in.Fixed64()));
      return in.ok();
    case ValueEncoding::kConstantInteger:
      std::ranges::fill(values, static_cast<double>(in.SignedVarint()));
      return in.ok();
    case ValueEncoding::kDecimal:
      return DecodeDecimal(in.rest(), values);
  }
  return false;
}

}  // namespace tocsin

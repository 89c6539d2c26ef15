#include "storage/codec/integers.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <numeric>

#include "base/bytes.h"
#include "base/status.h"
#include "storage/codec/residuals.h"

namespace tocsin {
namespace {

constexpr size_t kMaxOrder = 2;

// The median of a few evenly spaced members.
int64_t TypicalValue(std::span<const int64_t> numbers) {
  std::array<int64_t, 31> picked;
  const size_t count = std::min(picked.size(), numbers.size());
  for (size_t i = 0; i < count; ++i) picked[i] = numbers[i * numbers.size() / count];
  std::nth_element(picked.begin(), picked.begin() + count / 2, picked.begin() + count);
  return picked[count / 2];
}

// 0 if all equal the centre.
int64_t CommonFactor(std::span<const int64_t> numbers, int64_t centre) {
  int64_t factor = 0;
  for (const int64_t number : numbers) {
    if (number == centre || (factor != 0 && (number - centre) % factor == 0)) continue;
    factor = std::gcd(factor, number - centre);
    if (factor == 1) break;
  }
  return factor;
}

// Roughly the coded size: a number that is not the centre also pays for saying so.
size_t EstimateBits(std::span<const int64_t> numbers, int64_t centre) {
  size_t bits = 0;
  for (const int64_t number : numbers) bits += std::bit_width(ZigZag(number - centre) << 1);
  return bits;
}

// Turns differences of order - 1 into those of `order`, or back. The first `order` numbers are
// then the seeds from which the rest are summed up.
void Differentiate(std::span<int64_t> numbers, size_t order) {
  for (size_t i = numbers.size() - 1; i >= order; --i) numbers[i] -= numbers[i - 1];
}

template <typename Number>
void Integrate(std::span<Number> numbers, size_t order) {
  Number sum = numbers[order - 1];
  for (Number& number : numbers.subspan(order)) number = sum += number;
}

}  // namespace

void EncodeIntegers(std::span<const int64_t> numbers, std::string& out) {
  TOCSIN_CHECK(!numbers.empty() && numbers.size() <= kMaxChunkSamples);
  std::array<int64_t, kMaxChunkSamples> scratch;
  const std::span<int64_t> column(scratch.data(), numbers.size());
  std::ranges::copy(numbers, column.begin());

  size_t order = 0;
  int64_t centre = TypicalValue(column);
  size_t bits = EstimateBits(column, centre);
  // Once differencing stops helping, more of it will not.
  while (bits > 0 && order < kMaxOrder && order + 1 < column.size()) {
    Differentiate(column, order + 1);
    const int64_t next_centre = TypicalValue(column.subspan(order + 1));
    const size_t next_bits = EstimateBits(column.subspan(order + 1), next_centre);
    if (next_bits >= bits) {
      Integrate(column, order + 1);
      break;
    }
    ++order;
    centre = next_centre;
    bits = next_bits;
  }

  const std::span<int64_t> rest = column.subspan(order);
  const int64_t factor = CommonFactor(rest, centre);
  out += static_cast<char>(order);
  for (const int64_t seed : column.first(order)) PutSignedVarint(out, seed);
  PutSignedVarint(out, centre);
  PutVarint(out, factor);
  if (factor == 0) return;

  const std::span<uint64_t> residuals(reinterpret_cast<uint64_t*>(rest.data()), rest.size());
  for (size_t i = 0; i < rest.size(); ++i) {
    const int64_t offset = rest[i] - centre;
    residuals[i] = ZigZag(factor == 1 || offset == 0 ? offset : offset / factor);
  }
  EncodeResiduals(residuals, out);
}

bool DecodeIntegers(std::string_view bytes, std::span<int64_t> numbers) {
  // Unsigned, so that damaged input wraps.
  const std::span<uint64_t> column(reinterpret_cast<uint64_t*>(numbers.data()), numbers.size());
  ByteReader in(bytes);
  size_t order = in.Byte();
  if (order > kMaxOrder || order >= column.size()) return false;
  for (uint64_t& seed : column.first(order)) seed = in.SignedVarint();
  const uint64_t centre = in.SignedVarint();
  const uint64_t factor = in.Varint();
  if (!in.ok()) return false;

  const std::span<uint64_t> rest = column.subspan(order);
  if (factor == 0) {
    std::ranges::fill(rest, centre);
  } else {
    if (!DecodeResiduals(in.rest(), rest)) return false;
    for (uint64_t& number : rest)
      number = centre + factor * static_cast<uint64_t>(UnZigZag(number));
  }
  for (; order > 0; --order) Integrate(column, order);
  return true;
}

}  // namespace tocsin

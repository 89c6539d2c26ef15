#include "storage/codec/residuals.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "storage/codec/bit_stream.h"

namespace tocsin {
namespace {

// The stream's first two bits. Stored.
enum ResidualCoding : uint8_t { kPackedGroups = 0, kRiceCoded = 1, kSparseList = 2 };

constexpr size_t kGroupSize = 32;
constexpr int kGroupWidthBits = 7;
constexpr int kRiceParameterBits = 6;
// A quotient this large is not written in unary: its zeros announce a length and a plain number.
constexpr int kRiceEscape = 20;

int WidthOf(uint64_t number) { return static_cast<int>(std::bit_width(number)); }

struct RicePlan {
  int parameter = 0;
  size_t bits = 0;
};

size_t RiceBits(std::span<const uint64_t> numbers, int parameter) {
  size_t bits = kRiceParameterBits;
  for (const uint64_t number : numbers) {
    const uint64_t quotient = number >> parameter;
    bits += quotient < kRiceEscape ? quotient + 1 + parameter : kRiceEscape + 6 + WidthOf(number);
  }
  return bits;
}

// Starts from the mean width, which outliers barely move, and walks while the size falls.
RicePlan PlanRice(std::span<const uint64_t> numbers) {
  size_t widths = 0;
  for (const uint64_t number : numbers) widths += WidthOf(number);
  const int guess = std::min(63, static_cast<int>(widths / std::max<size_t>(numbers.size(), 1)));
  RicePlan best = {guess, RiceBits(numbers, guess)};
  for (const int direction : {-1, 1}) {
    for (int next = guess + direction; next >= 0 && next < 64; next += direction) {
      const size_t bits = RiceBits(numbers, next);
      if (bits >= best.bits) break;
      best = {next, bits};
    }
    if (best.parameter != guess) break;
  }
  return best;
}

void WriteRice(uint64_t number, int parameter, BitWriter& out) {
  if (const uint64_t quotient = number >> parameter; quotient < kRiceEscape) {
    out.Write(uint64_t{1} << quotient, static_cast<int>(quotient) + 1);
    out.Write(LowBits(number, parameter), parameter);
  } else {
    out.Write(static_cast<uint64_t>(WidthOf(number) - 1) << kRiceEscape, kRiceEscape + 6);
    out.Write(number, WidthOf(number));
  }
}

[[gnu::always_inline]] inline uint64_t ReadRice(int parameter, BitReader& in) {
  const uint64_t ahead = in.Peek();
  const int quotient = std::countr_zero(ahead | uint64_t{1} << kRiceEscape);
  if (quotient == kRiceEscape) [[unlikely]] {
    in.Skip(kRiceEscape + 6);
    return in.Read(static_cast<int>(ahead >> kRiceEscape & 63) + 1);
  }
  const uint64_t high = static_cast<uint64_t>(quotient) << parameter;
  in.Skip(quotient + 1);
  if (parameter > BitReader::kPeekBits - kRiceEscape) [[unlikely]]
    return high | in.Read(parameter);
  in.Skip(parameter);
  return high | LowBits(ahead >> (quotient + 1), parameter);
}

template <typename Number, typename Visit>
void ForEachGroup(std::span<Number> numbers, const Visit& visit) {
  for (size_t at = 0; at < numbers.size(); at += kGroupSize) {
    visit(numbers.subspan(at, std::min(kGroupSize, numbers.size() - at)));
  }
}

int GroupWidth(std::span<const uint64_t> group) {
  uint64_t all = 0;
  for (const uint64_t number : group) all |= number;
  return WidthOf(all);
}

// The numbers that are not zero, less one, and the count of zeros before each.
struct SparseList {
  explicit SparseList(std::span<const uint64_t> residuals) {
    uint64_t zeros = 0;
    for (const uint64_t residual : residuals) {
      if (residual == 0) {
        ++zeros;
        continue;
      }
      gaps.push_back(zeros);
      numbers.push_back(residual - 1);
      zeros = 0;
    }
    gap_plan = PlanRice(gaps);
    number_plan = PlanRice(numbers);
  }

  std::vector<uint64_t> gaps;
  std::vector<uint64_t> numbers;
  RicePlan gap_plan;
  RicePlan number_plan;
};

// Writes the sparse form if it takes fewer than `bits_to_beat`.
bool TryWriteSparse(std::span<const uint64_t> residuals, size_t bits_to_beat, BitWriter& out) {
  if (static_cast<size_t>(std::ranges::count(residuals, 0)) * 3 < residuals.size()) return false;
  const SparseList list(residuals);
  const int count_width = WidthOf(residuals.size());
  if (count_width + list.gap_plan.bits + list.number_plan.bits >= bits_to_beat) return false;
  out.Write(kSparseList, 2);
  out.Write(list.numbers.size(), count_width);
  out.Write(list.gap_plan.parameter, kRiceParameterBits);
  out.Write(list.number_plan.parameter, kRiceParameterBits);
  for (size_t i = 0; i < list.numbers.size(); ++i) {
    WriteRice(list.gaps[i], list.gap_plan.parameter, out);
    WriteRice(list.numbers[i], list.number_plan.parameter, out);
  }
  return true;
}

bool ReadSparse(BitReader& in, std::span<uint64_t> residuals) {
  std::ranges::fill(residuals, 0);
  uint64_t count = in.Read(WidthOf(residuals.size()));
  const auto gap_parameter = static_cast<int>(in.Read(kRiceParameterBits));
  const auto number_parameter = static_cast<int>(in.Read(kRiceParameterBits));
  for (size_t at = 0; count > 0; --count) {
    const uint64_t gap = ReadRice(gap_parameter, in);
    if (gap >= residuals.size() - at) return false;
    at += gap;
    residuals[at++] = ReadRice(number_parameter, in) + 1;
  }
  return true;
}

}  // namespace

void EncodeResiduals(std::span<const uint64_t> residuals, std::string& out) {
  size_t packed_bits = 0;
  ForEachGroup(residuals, [&](std::span<const uint64_t> group) {
    packed_bits += kGroupWidthBits + group.size() * GroupWidth(group);
  });
  const RicePlan rice = PlanRice(residuals);

  BitWriter writer(out);
  if (TryWriteSparse(residuals, std::min(packed_bits, rice.bits), writer)) {
    // Written.
  } else if (rice.bits < packed_bits) {
    writer.Write(kRiceCoded, 2);
    writer.Write(rice.parameter, kRiceParameterBits);
    for (const uint64_t residual : residuals) WriteRice(residual, rice.parameter, writer);
  } else {
    writer.Write(kPackedGroups, 2);
    ForEachGroup(residuals, [&](std::span<const uint64_t> group) {
      const int width = GroupWidth(group);
      writer.Write(width, kGroupWidthBits);
      for (const uint64_t residual : group) writer.Write(residual, width);
    });
  }
  writer.Finish();
}

bool DecodeResiduals(std::string_view bytes, std::span<uint64_t> residuals) {
  BitReader in(bytes);
  bool intact = true;
  switch (in.Read(2)) {
    case kPackedGroups:
      ForEachGroup(residuals, [&](std::span<uint64_t> group) {
        const auto width = static_cast<int>(in.Read(kGroupWidthBits));
        intact = intact && width <= 64;
        if (!intact) return;
        for (uint64_t& residual : group) residual = in.Read(width);
      });
      break;
    case kRiceCoded: {
      const auto parameter = static_cast<int>(in.Read(kRiceParameterBits));
      for (uint64_t& residual : residuals) residual = ReadRice(parameter, in);
      break;
    }
    case kSparseList:
      intact = ReadSparse(in, residuals);
      break;
    default:
      return false;
  }
  return intact && !in.overran();
}

}  // namespace tocsin

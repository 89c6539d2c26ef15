// The integers and strings that stored keys and values are made of.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace tocsin {

static_assert(std::endian::native == std::endian::little, "words are copied as they are in memory");

// Maps 0, -1, 1, -2, ... to 0, 1, 2, 3, ...
constexpr uint64_t ZigZag(int64_t value) {
  return (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63);
}
constexpr int64_t UnZigZag(uint64_t value) {
  return static_cast<int64_t>((value >> 1) ^ (0 - (value & 1)));
}

constexpr size_t VarintSize(uint64_t value) { return (std::bit_width(value | 1) + 6) / 7; }

// Seven bits a byte, lowest first; the top bit says that another byte follows.
inline void PutVarint(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

inline void PutSignedVarint(std::string& out, int64_t value) { PutVarint(out, ZigZag(value)); }

// Eight bytes, lowest first.
inline void PutFixed64(std::string& out, uint64_t value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

// The low `size` bytes, highest first, so that keys sort as their numbers do.
inline void PutBigEndian(std::string& out, uint64_t value, int size = 8) {
  while (size-- > 0) out += static_cast<char>(value >> (8 * size));
}

// A varint length, then the bytes.
inline void PutString(std::string& out, std::string_view text) {
  PutVarint(out, text.size());
  out += text;
}

// Reads what the functions above wrote. A read past the end gives zero or an empty string and
// clears ok() for good, so a caller may check once after several reads.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }
  bool empty() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  uint8_t Byte() {
    const std::string_view bytes = Bytes(1);
    return bytes.empty() ? 0 : static_cast<uint8_t>(bytes[0]);
  }

  uint64_t Varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const uint8_t byte = Byte();
      value |= static_cast<uint64_t>(byte & 0x7F) << shift;
      if (byte < 0x80) return value;
    }
    Fail();
    return 0;
  }

  int64_t SignedVarint() { return UnZigZag(Varint()); }

  uint64_t Fixed64() {
    uint64_t value = 0;
    if (const std::string_view bytes = Bytes(8); ok_) std::memcpy(&value, bytes.data(), 8);
    return value;
  }

  uint64_t BigEndian(int size = 8) {
    uint64_t value = 0;
    for (const char byte : Bytes(size)) value = value << 8 | static_cast<uint8_t>(byte);
    return value;
  }

  std::string_view Bytes(size_t size) {
    if (size > rest_.size()) {
      Fail();
      return {};
    }
    const std::string_view bytes(rest_.data(), size);
    rest_.remove_prefix(size);
    return bytes;
  }

  std::string_view String() { return Bytes(Varint()); }

  // For a caller that finds the contents impossible.
  void Fail() {
    ok_ = false;
    rest_ = {};
  }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace tocsin

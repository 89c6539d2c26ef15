// Streams of bits. Bytes fill from their lowest bit, and a number's lowest bit comes first.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "base/bytes.h"

namespace tocsin {

// `count` is 0 to 64.
constexpr uint64_t LowBits(uint64_t value, int count) {
  return count >= 64 ? value : value & ((uint64_t{1} << count) - 1);
}

// Appends to a string, which must be left alone until Finish.
class BitWriter {
 public:
  // To continue a stream, pass what its last Finish returned.
  explicit BitWriter(std::string& out, int bits_in_last_byte = 0)
      : out_(out), pending_count_(bits_in_last_byte) {
    if (bits_in_last_byte == 0) return;
    pending_ = static_cast<uint8_t>(out.back());
    out.pop_back();
  }

  // `value` must fit in `count` bits, 0 to 64.
  void Write(uint64_t value, int count) {
    pending_ |= value << pending_count_;
    if (pending_count_ + count < 64) {
      pending_count_ += count;
      return;
    }
    PutFixed64(out_, pending_);
    pending_ = pending_count_ == 0 ? 0 : value >> (64 - pending_count_);
    pending_count_ += count - 64;
  }

  // Pads with zeros to a whole byte. Returns the bits used of a partly filled last byte, else 0.
  uint8_t Finish() {
    for (int done = 0; done < pending_count_; done += 8)
      out_ += static_cast<char>(pending_ >> done);
    return pending_count_ % 8;
  }

 private:
  std::string& out_;
  uint64_t pending_ = 0;
  int pending_count_;
};

// Reads zeros past the end, so a decoder checks overran() once, when it is done.
class BitReader {
 public:
  static constexpr int kPeekBits = 57;

  explicit BitReader(std::string_view bytes) : bytes_(bytes) {}

  // At least the next kPeekBits bits.
  uint64_t Peek() const {
    const size_t at = position_ / 8;
    uint64_t word = 0;
    if (at + 8 <= bytes_.size()) [[likely]] {
      std::memcpy(&word, bytes_.data() + at, 8);
    } else {
      for (size_t i = bytes_.size(); i > at; --i)
        word = word << 8 | static_cast<uint8_t>(bytes_[i - 1]);
    }
    return word >> (position_ % 8);
  }

  void Skip(int count) { position_ += count; }

  // `count` is 0 to 64.
  uint64_t Read(int count) {
    if (count <= kPeekBits) [[likely]]
      return ReadShort(count);
    const uint64_t low = ReadShort(32);
    return low | ReadShort(count - 32) << 32;
  }

  bool overran() const { return position_ > bytes_.size() * 8; }

 private:
  uint64_t ReadShort(int count) {
    const uint64_t value = Peek() & ((uint64_t{1} << count) - 1);
    Skip(count);
    return value;
  }

  std::string_view bytes_;
  size_t position_ = 0;
};

}  // namespace tocsin

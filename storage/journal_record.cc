#include "storage/journal_record.h"

#include <bit>
#include <cmath>

#include "base/bytes.h"

namespace tocsin {
namespace {

// The record's first byte; other kinds of sample will have records of their own.
constexpr char kFloatRecord = 1;

// Whether a varint holds the value exactly, in fewer than its eight bytes.
bool IsShortInteger(double value) {
  return std::abs(value) < 0x1p48 &&
         std::bit_cast<uint64_t>(static_cast<double>(static_cast<int64_t>(value))) ==
             std::bit_cast<uint64_t>(value);
}

}  // namespace

void JournalRecord::Encode(std::string& out) const {
  out.assign(1, kFloatRecord);
  PutString(out, workspace);
  PutVarint(out, defined_slots.size());
  for (size_t i = 0; i < defined_slots.size(); ++i) {
    PutVarint(out, defined_slots[i]);
    PutString(out, defined_labels[i].packed());
  }
  SlotSample previous;
  for (const SlotSample& next : samples) {
    const bool integer = IsShortInteger(next.sample.value);
    PutSignedVarint(out, int64_t{next.slot} - previous.slot);
    PutVarint(out, ZigZag(next.sample.time - previous.sample.time) << 1 | (integer ? 1 : 0));
    if (integer) {
      PutSignedVarint(out, static_cast<int64_t>(next.sample.value));
    } else {
      PutFixed64(out, std::bit_cast<uint64_t>(next.sample.value));
    }
    previous = next;
  }
}

bool JournalRecord::Decode(std::string_view bytes) {
  defined_slots.clear();
  defined_labels.clear();
  samples.clear();
  ByteReader in(bytes);
  if (in.Byte() != kFloatRecord) return false;
  workspace = in.String();
  for (uint64_t count = in.Varint(); count > 0; --count) {
    defined_slots.push_back(static_cast<Slot>(in.Varint()));
    std::optional<Labels> labels = Labels::FromPacked(in.String());
    if (!labels || labels->MetricName().empty()) return false;
    defined_labels.push_back(*std::move(labels));
  }
  uint64_t slot = 0;  // unsigned, so that damaged input wraps
  uint64_t time = 0;
  while (!in.empty()) {
    slot += in.SignedVarint();
    const uint64_t time_and_form = in.Varint();
    time += UnZigZag(time_and_form >> 1);
    const double value = (time_and_form & 1) != 0 ? static_cast<double>(in.SignedVarint())
                                                  : std::bit_cast<double>(in.Fixed64());
    samples.push_back({static_cast<Slot>(slot), {static_cast<Millis>(time), value}});
  }
  return in.ok();
}

}  // namespace tocsin

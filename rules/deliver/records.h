// The outbox's keys and values in the state store.
//
//   o/next                             the next sequence number, a varint
//   o/n/ <destination> <sequence: 8>   a notice
//   o/l/ <destination>                 a LaneState
//   o/f/ <alert> the fallback's id     a FallbackMark
//
// <destination> is an id and <alert> is "workspace/fingerprint", each after its varint length.
// <sequence> is big-endian. A notice, state or mark is the version byte 1 and then its fields, in
// the order in which records.cc lists them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "rules/deliver/notice.h"

namespace tocsin::rules {

inline constexpr std::string_view kOutboxSequenceKey = "o/next";
inline constexpr std::string_view kOutboxNoticePrefix = "o/n/";
inline constexpr std::string_view kOutboxLanePrefix = "o/l/";
inline constexpr std::string_view kOutboxMarkPrefix = "o/f/";

struct OutboxKey {
  std::string_view subject;  // a destination or an alert
  std::string_view rest;
};

std::string MakeOutboxKey(std::string_view prefix, OutboxKey key);
std::string MakeNoticeKey(std::string_view destination_id, uint64_t sequence);
// Nothing if the key has another prefix.
std::optional<OutboxKey> SplitOutboxKey(std::string_view prefix, std::string_view key);

// How the delivery to one destination stands. Counts are of notices from the front of its queue.
struct LaneState {
  int failures = 0;  // in a row
  Millis failing_since = 0;
  Millis failed_at = 0;
  Millis wait = 0;  // from `failed_at`
  std::string last_answer;
  size_t attempted = 0;  // what the latest attempt held
  size_t unmerged = 0;   // were in a rejected digest, and so go one by one
  size_t copied = 0;     // have been offered to the fallback

  bool operator==(const LaneState&) const = default;
};

// A fallback was told of a firing alert, and so is owed its end.
struct FallbackMark {
  Millis time = 0;   // when the last notice that it got a copy of was made
  std::string from;  // the destination that this notice was for
};

std::string EncodeRecord(const Notice& notice);
std::string EncodeRecord(const LaneState& state);
std::string EncodeRecord(const FallbackMark& mark);

// Nothing if the bytes are damaged or of another version.
std::optional<Notice> DecodeNotice(std::string_view bytes);
std::optional<LaneState> DecodeLaneState(std::string_view bytes);
std::optional<FallbackMark> DecodeFallbackMark(std::string_view bytes);

// 32 hex digits that depend on `bytes` alone, in every run.
std::string StableKey(std::string_view bytes);
uint64_t StableHash(std::string_view bytes);

}  // namespace tocsin::rules

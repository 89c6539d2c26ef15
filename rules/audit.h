// The record of who changed what. Owns the keys that start with "audit/":
//
//   audit/<workspace>/<position>  a state::AuditEntry
//
// A position is the time and a number that keeps entries of one millisecond apart and in order,
// each as 8 bytes, highest first.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include <string>
#include <string_view>

#include "base/clock.h"
#include "storage/key_value_store.h"

namespace tocsin::rules {

inline constexpr Millis kAuditRetention = 400 * kDay;
inline constexpr size_t kMaxAuditBodyBytes = size_t{64} << 10;

struct AuditEntry {
  Millis time = 0;
  std::string who;     // a token's name; empty without sign-in
  std::string action;  // such as "create"
  std::string kind;    // such as "rule_group"
  std::string name;
  std::string body;     // YAML without secrets
  std::string before;   // the same; empty if the thing is new or deleted
  std::string subject;  // what `name` does not say, such as the rules of a group that changed
};

// Into the batch that makes the change, so that neither is stored without the other. Cuts each
// text at kMaxAuditBodyBytes.
void RecordChange(std::string_view workspace, const AuditEntry& entry, KeyValueBatch& batch);

// Sorts before the position of every entry at or after `time`, and after all others.
std::string AuditPosition(Millis time);

// Visits the entries from position `begin` up to, but not including, `end`, newest first, while
// `visit` returns true. DataLoss for one that cannot be read.
absl::Status ScanAudit(const KeyValueStore& store, std::string_view workspace,
                       std::string_view begin, std::string_view end,
                       absl::FunctionRef<bool(std::string_view position, AuditEntry)> visit);

// Deletes what is older than kAuditRetention. Commits nothing if there is none.
absl::Status DropOldAudit(KeyValueStore& store, Millis now);

}  // namespace tocsin::rules

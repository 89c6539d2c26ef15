#include "rules/audit.h"

#include <algorithm>
#include <atomic>
#include <optional>
#include <random>
#include <utility>

#include "base/bytes.h"
#include "base/log.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/time_text.h"
#include "storage/record.h"
#include "tocsin/state/records.pb.h"

namespace tocsin::rules {
namespace {

constexpr std::string_view kAuditPrefix = "audit/";

std::string AuditKey(std::string_view workspace, std::string_view position) {
  return fmt::format("{}{}/{}", kAuditPrefix, workspace, position);
}

// Starts at random, so that a process whose clock was set back overwrites no earlier one's entry.
uint64_t NextAuditNumber() {
  static std::atomic<uint64_t> next = uint64_t{std::random_device()()} << 31;
  return next++;
}

}  // namespace

void RecordChange(std::string_view workspace, const AuditEntry& entry, KeyValueBatch& batch) {
  std::string position = AuditPosition(entry.time);
  PutBigEndian(position, NextAuditNumber());
  state::AuditEntry out;
  out.set_who(entry.who);
  out.set_action(entry.action);
  out.set_kind(entry.kind);
  out.set_name(entry.name);
  out.set_body(std::string(TruncateUtf8(entry.body, kMaxAuditBodyBytes)));
  out.set_before(std::string(TruncateUtf8(entry.before, kMaxAuditBodyBytes)));
  out.set_subject(std::string(TruncateUtf8(entry.subject, kMaxAuditBodyBytes)));
  batch.Put(AuditKey(workspace, position), out.SerializeAsString());
}

std::string AuditPosition(Millis time) {
  std::string position;
  PutBigEndian(position, std::max<Millis>(time, 0));
  return position;
}

absl::Status ScanAudit(const KeyValueStore& store, std::string_view workspace,
                       std::string_view begin, std::string_view end,
                       absl::FunctionRef<bool(std::string_view position, AuditEntry)> visit) {
  if (begin >= end) return absl::OkStatus();
  const size_t prefix_bytes = AuditKey(workspace, "").size();
  absl::Status damage;
  const auto read = [&](std::string_view key, std::string_view record) {
    const std::string_view position = key.substr(prefix_bytes);
    const auto time = static_cast<Millis>(ByteReader(position).BigEndian());
    const Record<state::AuditEntry> in(record);
    damage = in.status(key);
    return in.ok() && visit(position, {time, in->who(), in->action(), in->kind(), in->name(),
                                       in->body(), in->before(), in->subject()});
  };
  RETURN_IF_ERROR(store.Scan({AuditKey(workspace, begin), AuditKey(workspace, end)},
                             KeyValueStore::Order::kDescending, read));
  return damage;
}

absl::Status DropOldAudit(KeyValueStore& store, Millis now) {
  KeyValueBatch batch;
  // Looks only at the oldest entry of each workspace.
  for (KeyRange rest = KeyRange::WithPrefix(kAuditPrefix);;) {
    ASSIGN_OR_RETURN(const std::optional<std::string> oldest, FirstKey(store, rest));
    if (!oldest) break;
    const std::string_view tail = std::string_view(*oldest).substr(kAuditPrefix.size());
    const std::string_view workspace = tail.substr(0, tail.find('/'));
    std::string kept_from = AuditKey(workspace, AuditPosition(now - kAuditRetention));
    if (*oldest < kept_from) {
      LogInfo("dropping the records of changes in the workspace {} from before {}", workspace,
              FormatRfc3339(now - kAuditRetention));
      batch.DeleteRange(*oldest, std::move(kept_from));
    }
    rest.begin = KeyRange::WithPrefix(AuditKey(workspace, "")).end;
  }
  return batch.empty() ? absl::OkStatus() : store.Commit(batch);
}

}  // namespace tocsin::rules

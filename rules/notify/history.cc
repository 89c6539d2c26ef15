// Keys:
//   h/run                                        how often the history was opened
//   h/w/<workspace>\0 e <time> <run> <sequence>  an event
//   h/w/<workspace>\0 l <day> <hash>             a long list of alerts, shared by that day's events
// Numbers are eight bytes, highest first; times and days have their sign bit flipped.
#include "rules/notify/history.h"

#include <absl/strings/escaping.h>

#include <algorithm>
#include <array>

#include "base/bytes.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/word_search.h"
#include "rules/notify/outbox/records.h"
#include "storage/record.h"
#include "tocsin/state/records.pb.h"

namespace tocsin::rules {
namespace {

constexpr std::string_view kRunKey = "h/run";
constexpr std::string_view kHistoryPrefix = History::kEventPrefix;
constexpr size_t kPositionBytes = 24;

// A storm's notice is queued and attempted on several channels, each time with the same alerts.
constexpr size_t kMaxInlineAlertBytes = 2048;

// The work for one page, and its size.
constexpr size_t kMaxScannedBytes = size_t{64} << 20;
constexpr size_t kMaxAlertsPerPage = 50'000;

constexpr auto kEventKindNames = std::to_array<std::string_view>(
    {"pending",        "cleared",   "rule_failed", "rule_healthy", "firing",
     "level_changed",  "suspended", "resumed",     "resolved",     "acknowledged",
     "unacknowledged", "escalated", "withheld",    "queued",       "delivered",
     "attempt_failed", "gave_up",   "fell_back",   "would_send",   "note_changed",
     "silenced"});
constexpr auto kHoldReasonNames = std::to_array<std::string_view>(
    {"", "muted", "group_wait", "silenced", "inhibited", "acknowledged", "off_hours",
     "mute_interval", "outside_active_interval", "reaches_no_one", "ended_first", "damped",
     "suspended", "recovery_off", "refused", "shadow"});
constexpr auto kLastEventKind = static_cast<EventKind>(kEventKindNames.size() - 1);
constexpr auto kLastHoldReason = static_cast<HoldReason>(kHoldReasonNames.size() - 1);

std::string TimedKey(std::string_view workspace, char table, int64_t time) {
  std::string key = WorkspacePrefix(kHistoryPrefix, workspace) + table;
  PutBigEndian(key, static_cast<uint64_t>(time) ^ (uint64_t{1} << 63));
  return key;
}

std::string AlertListKey(std::string_view workspace, Millis time, uint64_t hash) {
  std::string key = TimedKey(workspace, 'l', FloorDiv(time, kDay));
  PutBigEndian(key, hash);
  return key;
}

std::string EncodeAlertRefs(const std::vector<AlertRef>& alerts) {
  state::HistoryAlerts out;
  for (const AlertRef& alert : alerts) {
    state::HistoryAlerts::Alert& stored = *out.add_alerts();
    stored.set_id(alert.id);
    stored.set_rule(alert.rule);
    stored.set_labels(alert.labels.packed());
    if (alert.value) stored.set_value(*alert.value);
    stored.set_phase(static_cast<uint32_t>(alert.phase));
  }
  return out.SerializeAsString();
}

void PutOpenings(uint64_t count, KeyValueBatch& batch) {
  state::HistoryOpenings out;
  out.set_count(count);
  batch.Put(std::string(kRunKey), out.SerializeAsString());
}

// Reads the events of a scan and keeps those that pass.
class PageBuilder {
 public:
  PageBuilder(const KeyValueStore& store, const HistoryQuery& query,
              std::vector<HistoryEvent>& events)
      : store_(store), query_(query), events_(events) {}

  bool full() const {
    return events_.size() >= query_.limit || alerts_ >= kMaxAlertsPerPage ||
           scanned_bytes_ >= kMaxScannedBytes;
  }

  absl::Status Add(std::string_view key, std::string_view record) {
    scanned_bytes_ += key.size() + record.size();
    Record<state::HistoryEvent> in(record);
    HistoryEvent event{.time = in->time(),
                       .workspace = query_.workspace,
                       .kind = in.ToEnum(in->kind(), kLastEventKind),
                       .reason = in.ToEnum(in->reason(), kLastHoldReason),
                       .detail = in->detail(),
                       .until = IfSet(in->has_until(), in->until()),
                       .contact = in->contact(),
                       .channel = in->channel(),
                       .address = in->address(),
                       .notice_id = in->notice_id()};
    RETURN_IF_ERROR(in.status(key));
    if ((!query_.kinds.empty() && std::ranges::count(query_.kinds, event.kind) == 0) ||
        (!query_.contact.empty() && query_.contact != event.contact)) {
      return absl::OkStatus();
    }

    std::string list = in->alerts();
    if (in->alerts_hash() != 0) {
      ASSIGN_OR_RETURN(auto shared,
                       store_.Get(AlertListKey(query_.workspace, event.time, in->alerts_hash())));
      if (!shared) return absl::OkStatus();  // retention has just removed it
      list = *std::move(shared);
      scanned_bytes_ += list.size();
    }
    const std::string words = WordsNotIn(
        fmt::format("{} {} {}", event.contact, event.channel, event.detail), query_.search);
    ASSIGN_OR_RETURN(event.alerts, PassingAlerts(key, list, words));
    const bool asks_for_alerts =
        !query_.rule.empty() || query_.alert || !query_.matchers.empty() || !words.empty();
    if (asks_for_alerts && event.alerts.empty()) return absl::OkStatus();
    alerts_ += event.alerts.size();
    events_.push_back(std::move(event));
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<std::vector<AlertRef>> PassingAlerts(std::string_view key, std::string_view list,
                                                      std::string_view words) const {
    Record<state::HistoryAlerts> in(list);
    std::vector<AlertRef> alerts;
    for (const state::HistoryAlerts::Alert& stored : in->alerts()) {
      AlertRef alert{stored.id(), stored.rule(), in.ToLabels(stored.labels()),
                     IfSet(stored.has_value(), stored.value()),
                     in.ToEnum(stored.phase(), AlertPhase::kResolved)};
      if ((query_.rule.empty() || query_.rule == alert.rule) &&
          query_.alert.value_or(alert.id) == alert.id &&
          MatchesAll(query_.matchers, alert.labels) &&
          (words.empty() || HasWords(PairsText(alert.labels) + alert.rule, words))) {
        alerts.push_back(std::move(alert));
      }
    }
    RETURN_IF_ERROR(in.status(key));
    return alerts;
  }

  const KeyValueStore& store_;
  const HistoryQuery& query_;
  std::vector<HistoryEvent>& events_;
  size_t alerts_ = 0;
  size_t scanned_bytes_ = 0;
};

// A page token is the end of the key of the next event, in hex.
absl::StatusOr<KeyRange> EventRange(const HistoryQuery& query) {
  KeyRange range{TimedKey(query.workspace, 'e', query.start),
                 TimedKey(query.workspace, 'e', query.end) + std::string(kPositionBytes, '\xFF')};
  const std::string& token = query.page_token;
  if (token.empty()) return range;
  if (token.size() != 2 * kPositionBytes ||
      token.find_first_not_of("0123456789abcdef") != std::string::npos) {
    return InvalidArgument("the page token {} is not one that history gave out",
                           Quote(TruncateUtf8(token, 60)));
  }
  const std::string next =
      WorkspacePrefix(kHistoryPrefix, query.workspace) + 'e' + absl::HexStringToBytes(token);
  if (query.newest_first) {
    range.end = std::min(range.end, next + '\0');
  } else {
    range.begin = std::max(range.begin, next);
  }
  return range;
}

}  // namespace

std::string_view Name(EventKind kind) { return kEventKindNames.at(static_cast<size_t>(kind)); }

std::string_view Name(HoldReason reason) {
  return kHoldReasonNames.at(static_cast<size_t>(reason));
}

std::optional<EventKind> ParseEventKind(std::string_view name) {
  const auto* found = std::find(kEventKindNames.begin(), kEventKindNames.end(), name);
  if (found == kEventKindNames.end()) return std::nullopt;
  return static_cast<EventKind>(found - kEventKindNames.begin());
}

absl::StatusOr<std::unique_ptr<History>> History::Open(KeyValueStore& store) {
  ASSIGN_OR_RETURN(const std::optional<std::string> stored, store.Get(kRunKey));
  const uint64_t run = stored ? Record<state::HistoryOpenings>(*stored)->count() + 1 : 1;
  std::unique_ptr<History> history(new History(store, run));
  KeyValueBatch batch;
  PutOpenings(run, batch);
  // A full disk must not keep the server from starting: the number then goes with the events.
  history->run_is_stored_ = store.Commit(batch).ok();
  return history;
}

void History::Append(const HistoryEvent& event, KeyValueBatch& batch) {
  if (!run_is_stored_) PutOpenings(run_, batch);
  state::HistoryEvent out;
  out.set_time(event.time);
  out.set_kind(static_cast<uint32_t>(event.kind));
  out.set_reason(static_cast<uint32_t>(event.reason));
  if (event.until) out.set_until(*event.until);
  out.set_detail(event.detail);
  out.set_contact(event.contact);
  out.set_channel(event.channel);
  out.set_address(event.address);
  out.set_notice_id(event.notice_id);
  std::string list = EncodeAlertRefs(event.alerts);
  if (list.size() <= kMaxInlineAlertBytes) {
    out.set_alerts(std::move(list));
  } else {
    const uint64_t hash = StableHash(list);
    out.set_alerts_hash(hash);
    batch.Put(AlertListKey(event.workspace, event.time, hash), std::move(list));
  }
  std::string key = TimedKey(event.workspace, 'e', event.time);
  PutBigEndian(key, run_);
  PutBigEndian(key, sequence_++);
  batch.Put(std::move(key), out.SerializeAsString());
}

absl::StatusOr<HistoryPage> History::Query(const HistoryQuery& query) const {
  if (query.limit < 1 || query.limit > kMaxPageSize) {
    return InvalidArgument("the limit is {}; it must be from 1 to {}", query.limit, kMaxPageSize);
  }
  ASSIGN_OR_RETURN(const KeyRange range, EventRange(query));
  HistoryPage page;
  if (range.begin >= range.end) return page;
  PageBuilder builder(store_, query, page.events);
  absl::Status status;
  const auto order =
      query.newest_first ? KeyValueStore::Order::kDescending : KeyValueStore::Order::kAscending;
  RETURN_IF_ERROR(store_.Scan(range, order, [&](std::string_view key, std::string_view record) {
    if (builder.full()) {
      page.next_page_token =
          absl::BytesToHexString(ToAbsl(key.substr(key.size() - kPositionBytes)));
      return false;
    }
    status = builder.Add(key, record);
    return status.ok();
  }));
  RETURN_IF_ERROR(status);
  return page;
}

absl::StatusOr<std::vector<std::string>> History::DropBefore(Millis time) {
  std::vector<std::string> workspaces;
  KeyValueBatch batch;
  KeyRange rest = KeyRange::WithPrefix(kHistoryPrefix);
  while (true) {
    ASSIGN_OR_RETURN(const std::optional<std::string> key, FirstKey(store_, rest));
    if (!key) break;
    const std::string workspace =
        key->substr(kHistoryPrefix.size(), key->find('\0') - kHistoryPrefix.size());
    const std::string prefix = WorkspacePrefix(kHistoryPrefix, workspace);
    for (const auto& [table, end] : {std::pair('e', time), std::pair('l', FloorDiv(time, kDay))}) {
      const KeyRange old{prefix + table, TimedKey(workspace, table, end)};
      // Ranges that delete nothing would only slow later scans.
      ASSIGN_OR_RETURN(const std::optional<std::string> first, FirstKey(store_, old));
      if (!first) continue;
      batch.DeleteRange(*first, old.end);
      if (table == 'e') workspaces.push_back(workspace);
    }
    rest.begin = KeyRange::WithPrefix(prefix).end;
  }
  if (!batch.empty()) RETURN_IF_ERROR(store_.Commit(batch));
  return workspaces;
}

}  // namespace tocsin::rules

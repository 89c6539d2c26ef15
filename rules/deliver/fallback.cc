#include "rules/deliver/fallback.h"

#include <algorithm>
#include <utility>

namespace tocsin::rules {
namespace {

constexpr Millis kMarkLifetime = 90 * kDay;

bool Lists(std::span<const std::string> ids, const std::string& id) {
  return std::ranges::find(ids, id) != ids.end();
}

Notice EmptyCopy(const Destination& from, const Notice& notice) {
  return {
      .workspace = notice.workspace,
      .receiver = notice.receiver,
      .group_key = notice.group_key,
      .group_labels = notice.group_labels,
      .external_url = notice.external_url,
      .reason = notice.reason,
      .created_at = notice.created_at,
      .fallback_for = from.id,
  };
}

}  // namespace

absl::Status FallbackLedger::Load(const KeyValueStore& store) {
  return store.Scan(KeyRange::WithPrefix(kOutboxMarkPrefix), KeyValueStore::Order::kAscending,
                    [&](std::string_view key, std::string_view value) {
                      if (auto mark = DecodeFallbackMark(value)) marks_.emplace(key, *mark);
                      return true;
                    });
}

FallbackLedger::Copies FallbackLedger::Pass(const Destination& from, const Notice& notice,
                                            std::span<const std::string> stand_ins, Millis now,
                                            KeyValueBatch& batch) {
  Copies copies;
  // A copy is never copied again, so two destinations may be each other's fallback.
  if (!notice.fallback_for.empty() || (stand_ins.empty() && marks_.empty())) return copies;
  std::vector<std::string> untold;
  for (const std::string& id : stand_ins) {
    if (id != from.id && !Lists(notice.also_told, id)) untold.push_back(id);
  }
  const auto copy = [&](const NoticeAlert& alert, const std::string& id) {
    if (!copies.contains(id)) copies.emplace(id, EmptyCopy(from, notice));
    copies[id].alerts.push_back(alert);
  };

  for (const NoticeAlert& alert : notice.alerts) {
    const std::string key = MakeOutboxKey(kOutboxMarkPrefix, {from.id, alert.fingerprint});
    if (alert.firing()) {
      for (const std::string& id : untold) copy(alert, id);
      if (from.send_resolved && !untold.empty()) Mark(key, untold, now, batch);
    } else if (const auto mark = marks_.find(key); mark != marks_.end()) {
      for (const std::string& id : mark->second.told) {
        if (!Lists(notice.also_told, id)) copy(alert, id);
      }
      marks_.erase(mark);
      batch.Delete(key);
    }
  }
  return copies;
}

void FallbackLedger::Mark(const std::string& key, std::span<const std::string> told, Millis now,
                          KeyValueBatch& batch) {
  FallbackMark& mark = marks_[key];
  mark.time = now;
  for (const std::string& id : told) {
    if (!Lists(mark.told, id)) mark.told.push_back(id);
  }
  batch.Put(key, EncodeRecord(mark));
}

void FallbackLedger::Prune(Millis now, KeyValueBatch& batch) {
  absl::erase_if(marks_, [&](const auto& entry) {
    const bool old = now - entry.second.time > kMarkLifetime;
    if (old) batch.Delete(entry.first);
    return old;
  });
}

}  // namespace tocsin::rules

#include "rules/notify/rota/rota_history.h"

#include <algorithm>
#include <memory>

#include "base/bytes.h"
#include "base/log.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/time_text.h"
#include "rules/notify/config.h"
#include "rules/notify/rota/rotas.h"
#include "rules/window/zone.h"
#include "storage/record.h"
#include "tocsin/state/definitions.pb.h"

namespace tocsin::rules {
namespace {

constexpr std::string_view kRotaVersionPrefix = "rota/v/";

std::string RotaVersionKey(const std::pair<std::string, std::string>& rota, Millis since) {
  std::string key = WorkspacePrefix(kRotaVersionPrefix, rota.first) + rota.second + '\0';
  PutBigEndian(key, since);
  return key;
}

std::string EncodeSchedule(const RotaSchedule& schedule) {
  state::RotaSchedule out;
  out.set_zone(schedule.zone.name());
  out.set_allow_gaps(schedule.allow_gaps);
  for (const RotaSchedule::Layer& layer : schedule.layers) {
    state::RotaSchedule::Layer& stored = *out.add_layers();
    stored.set_name(layer.name);
    stored.mutable_contacts()->Add(layer.contacts.begin(), layer.contacts.end());
    stored.set_turn_days(layer.turn_days);
    stored.set_start_seconds(layer.start - absl::CivilSecond());
    stored.set_end(layer.end);
    stored.set_hours(layer.hours.ToJson());
  }
  for (const RotaSchedule::Override& each : schedule.overrides) {
    state::RotaSchedule::Override& stored = *out.add_overrides();
    stored.set_name(each.name);
    stored.set_contact(each.contact);
    stored.set_replaces(each.replaces);
    stored.set_start(each.start);
    stored.set_end(each.end);
  }
  for (const std::string& name : schedule.unreachable) out.add_unreachable(name);
  return out.SerializeAsString();
}

absl::StatusOr<RotaSchedule> DecodeSchedule(std::string_view record) {
  state::RotaSchedule in;
  if (!in.ParseFromString(std::string(record))) return DataLoss("it is damaged");
  RotaSchedule schedule = {.allow_gaps = in.allow_gaps()};
  ASSIGN_OR_RETURN(schedule.zone, LoadZone(in.zone()));
  for (const state::RotaSchedule::Layer& layer : in.layers()) {
    if (layer.contacts().empty() || layer.turn_days() == 0) return DataLoss("it is damaged");
    ASSIGN_OR_RETURN(WeeklyWindows hours, WeeklyWindows::FromText(layer.hours()));
    schedule.layers.push_back({layer.name(),
                               {layer.contacts().begin(), layer.contacts().end()},
                               layer.turn_days(),
                               absl::CivilSecond() + layer.start_seconds(),
                               layer.end(),
                               std::move(hours)});
  }
  for (const state::RotaSchedule::Override& each : in.overrides()) {
    schedule.overrides.push_back(
        {each.name(), each.contact(), each.replaces(), each.start(), each.end()});
  }
  schedule.unreachable.insert(in.unreachable().begin(), in.unreachable().end());
  return schedule;
}

}  // namespace

absl::Status RotaHistory::Load(const KeyValueStore& store) {
  std::map<RotaId, std::vector<RotaVersion>> loaded;
  const auto load = [&](std::string_view key, std::string_view record) {
    const std::vector<std::string_view> names = Split(key.substr(kRotaVersionPrefix.size()), '\0');
    absl::StatusOr<RotaSchedule> schedule = DecodeSchedule(record);
    if (names.size() < 3) schedule = DataLoss("its key is damaged");
    if (!schedule.ok()) {
      LogWarning("the stored version {} of a rota is left out: {}", Quote(key),
                 Message(schedule.status()));
      return absl::OkStatus();
    }
    const uint64_t since = ByteReader(key.substr(key.size() - sizeof(Millis))).BigEndian();
    loaded[{std::string(names[0]), std::string(names[1])}].push_back(
        {static_cast<Millis>(since), std::make_shared<const RotaSchedule>(*std::move(schedule))});
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(ForEachRecord(store, kRotaVersionPrefix, load));
  const absl::MutexLock lock(&mutex_);
  versions_ = std::move(loaded);
  return absl::OkStatus();
}

void RotaHistory::Record(const NotifyConfig& config, Millis now, KeyValueBatch& batch) {
  std::map<RotaId, RotaSchedule> current = SchedulesInEffect(config);
  const absl::MutexLock lock(&mutex_);
  for (const auto& entry : versions_) current.try_emplace(entry.first);
  for (auto& [rota, schedule] : current) {
    std::vector<RotaVersion>& versions = versions_[rota];
    if (!versions.empty() && *versions.back().schedule == schedule) continue;
    // Versions from the future are left by a clock that was ahead. The present replaces them.
    for (; !versions.empty() && versions.back().since >= now; versions.pop_back()) {
      batch.Delete(RotaVersionKey(rota, versions.back().since));
    }
    batch.Put(RotaVersionKey(rota, now), EncodeSchedule(schedule));
    versions.push_back({now, std::make_shared<const RotaSchedule>(std::move(schedule))});
  }
}

void RotaHistory::DropBefore(Millis time, KeyValueBatch& batch) {
  const absl::MutexLock lock(&mutex_);
  for (auto& [rota, versions] : versions_) {
    auto kept = std::ranges::upper_bound(versions, time, {}, &RotaVersion::since);
    if (kept == versions.begin()) continue;
    const bool deleted = kept == versions.end() && *versions.back().schedule == RotaSchedule();
    if (!deleted && --kept == versions.begin()) continue;
    LogInfo("dropping the versions of the rota {} in the workspace {} from before {}",
            Quote(rota.second), Quote(rota.first), FormatRfc3339(time));
    for (auto old = versions.begin(); old != kept; ++old) {
      batch.Delete(RotaVersionKey(rota, old->since));
    }
    versions.erase(versions.begin(), kept);
  }
  std::erase_if(versions_, [](const auto& entry) { return entry.second.empty(); });
}

std::vector<RotaVersion> RotaHistory::Versions(std::string_view workspace,
                                               std::string_view rota) const {
  const absl::MutexLock lock(&mutex_);
  const auto found = versions_.find(RotaId(workspace, rota));
  return found == versions_.end() ? std::vector<RotaVersion>() : found->second;
}

void RotaHistory::AddPast(NotifyConfig& config) const {
  for (const auto& [rota, schedule] : SchedulesInEffect(config)) {
    std::vector<RotaVersion> versions = Versions(rota.first, rota.second);
    if (versions.empty() || *versions.back().schedule != schedule) continue;
    // Whoever has been deleted since was told all the same, on channels that are not known.
    for (const RotaVersion& version : versions) {
      for (const std::string& name : version.schedule->ReachableContacts()) {
        if (config.FindContact(rota.first, name) != nullptr) continue;
        const Destination unknown = {.id = fmt::format("contact/{}/{}/unknown", rota.first, name),
                                     .owner = name,
                                     .channel = "unknown"};
        config.contacts.push_back(
            {.workspace = rota.first, .name = name, .destinations = {unknown}});
      }
    }
    config.past_rotas[rota] = std::move(versions);
  }
}

}  // namespace tocsin::rules

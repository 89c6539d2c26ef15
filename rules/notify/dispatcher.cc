#include "rules/notify/dispatcher.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <utility>

#include "base/status.h"
#include "base/strings.h"
#include "rules/notify/alert_updater.h"
#include "rules/notify/link_plan.h"
#include "rules/notify/workspace_alerts.h"
#include "storage/record.h"

namespace tocsin::rules {
namespace {

// While alerts from outside could expire, a tick is due this often, so that a stall shows.
constexpr Millis kStallWatchInterval = 10 * kSecond;
constexpr Millis kStallLateness = 3 * kSecond;
constexpr Millis kCollectionRetry = kMinute;

// A workspace's dispatcher is made anew after it was empty, and must not repeat a number.
uint64_t NextRevision() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

}  // namespace

Dispatcher::Dispatcher(const std::string& workspace, std::shared_ptr<const Router> router,
                       History& history, Outbox& outbox, const DispatcherOptions& options)
    : history_(history),
      outbox_(outbox),
      options_(options),
      state_(std::make_unique<WorkspaceAlerts>(workspace, std::move(router), options)) {}

Dispatcher::~Dispatcher() = default;

absl::Status Dispatcher::LoadAll(const KeyValueStore& store,
                                 absl::FunctionRef<Dispatcher&(std::string_view)> dispatcher_of) {
  for (const std::string_view prefix :
       {AlertTable::kGroupPrefix, AlertTable::kAlertPrefix, Silencer::kKeyPrefix}) {
    const std::string context = "cannot load the state under " + Quote(prefix);
    // Each key is the prefix, a workspace, a zero byte and a name.
    const auto load = [&](std::string_view key, std::string_view record) {
      key.remove_prefix(prefix.size());
      const size_t end = key.find('\0');
      WorkspaceAlerts& state = *dispatcher_of(key.substr(0, end)).state_;
      const std::string_view name = key.substr(end + 1);
      const absl::Status status =
          prefix == AlertTable::kGroupPrefix   ? state.alerts().LoadGroup(name, record)
          : prefix == AlertTable::kAlertPrefix ? state.alerts().LoadAlert(name, record)
                                               : state.silences().Load(name, record);
      return WithContext(status, context);
    };
    RETURN_IF_ERROR(ForEachRecord(store, prefix, load));
  }
  return absl::OkStatus();
}

void Dispatcher::Resume(Millis now) {
  last_tick_ = now;
  state_->Resume(now, options_.grace);
}

bool Dispatcher::empty() const { return state_->empty(); }

void Dispatcher::Configure(std::shared_ptr<const Router> router) {
  state_->Configure(std::move(router));
}

void Dispatcher::ListOwedAnEnd(std::set<std::string>& destination_ids) const {
  for (const auto& [name, group_state] : state_->alerts().group_states()) {
    if (group_state.last_sent) destination_ids.insert(group_state.destination_id);
  }
}

absl::Status Dispatcher::Update(Millis now, KeyValueBatch& batch,
                                absl::FunctionRef<absl::Status(AlertUpdater&)> change) {
  const size_t changes = batch.changes().size();
  AlertUpdater updater(now, *state_, history_, batch);
  absl::Status status = change(updater);
  state_->alerts().SaveAlerts(batch);
  if (batch.changes().size() != changes) revision_ = NextRevision();
  return status;
}

void Dispatcher::Apply(Millis now, const Check& check, KeyValueBatch& batch) {
  const auto apply = [&](AlertUpdater& updater) {
    for (const Alert& alert : check.alerts) updater.Apply(check.source, alert);
    return absl::OkStatus();
  };
  Update(now, batch, apply).IgnoreError();
}

absl::Status Dispatcher::Post(Millis now, std::span<const PostedAlert> alerts,
                              KeyValueBatch& batch) {
  return Update(now, batch, [&](AlertUpdater& updater) {
    absl::Status first_error;
    for (const PostedAlert& posted : alerts) {
      const absl::Status status = updater.Post(posted, options_);
      if (status.ok() || !first_error.ok()) continue;
      first_error = WithContext(status, fmt::format("the alert {} is refused",
                                                    TruncateUtf8(posted.labels.ToString(), 200)));
    }
    return first_error;
  });
}

void Dispatcher::Tick(Millis now, KeyValueBatch& batch) {
  AlertTable& alerts = state_->alerts();
  if (now < std::exchange(last_tick_, now)) alerts.Rewind(now);
  // No sender could post during a stall, which must not end their alerts.
  if (watch_due_ && now - *watch_due_ > kStallLateness)
    state_->PostponeExpiry(now + options_.grace);
  if (const std::optional<Millis> due = alerts.NextDue(); due && *due <= now)
    PlanNotices(now, batch);
  if (NextCollection().value_or(now + 1) <= now) {
    // A clock that is far ahead would make every silence look long expired.
    if (options_.may_expire()) {
      state_->silences().Collect(now, batch);
    } else {
      collection_put_off_at_ = now;
    }
  }
  watch_due_.reset();
  if (state_->posted_count() > 0) watch_due_ = Sooner(alerts.NextDue(), now + kStallWatchInterval);
}

std::optional<Millis> Dispatcher::NextCollection() const {
  const std::optional<Millis> next = state_->silences().next_collection();
  if (!next || collection_put_off_at_ > last_tick_) return next;
  return std::max(*next, collection_put_off_at_ + kCollectionRetry);
}

std::optional<Millis> Dispatcher::NextDue() const {
  const std::optional<Millis> next =
      Sooner(Sooner(state_->alerts().NextDue(), NextCollection()), watch_due_);
  if (next == kAtOnce) return last_tick_;
  return next;
}

absl::Status Dispatcher::Acknowledge(Millis now, AlertId id, std::string_view by,
                                     std::string_view comment, KeyValueBatch& batch) {
  return Update(now, batch,
                [&](AlertUpdater& updater) { return updater.Acknowledge(id, by, comment); });
}

absl::Status Dispatcher::Unacknowledge(Millis now, AlertId id, std::string_view by,
                                       KeyValueBatch& batch) {
  return Update(now, batch, [&](AlertUpdater& updater) { return updater.Unacknowledge(id, by); });
}

absl::StatusOr<Silence> Dispatcher::PutSilence(Millis now, Silence silence, KeyValueBatch& batch) {
  const absl::StatusOr<Silence> before = state_->silences().Get(silence.id);
  if (before.ok()) state_->WakeMatching(before->matchers);
  return state_->silences().Put(now, std::move(silence), batch);
}

absl::StatusOr<Silence> Dispatcher::ExpireSilence(Millis now, std::string_view id, uint64_t version,
                                                  KeyValueBatch& batch) {
  ASSIGN_OR_RETURN(Silence silence, state_->silences().Expire(now, id, version, batch));
  state_->WakeMatching(silence.matchers);
  return silence;
}

absl::StatusOr<Silence> Dispatcher::GetSilence(std::string_view id) const {
  return state_->silences().Get(id);
}

std::vector<Silence> Dispatcher::Silences() const { return state_->silences().All(); }

std::optional<AlertStatus> Dispatcher::Status(Millis now, AlertId id) const {
  const TrackedAlert* tracked = state_->alerts().FindCurrent(id);
  if (tracked == nullptr || tracked->resolved()) return std::nullopt;
  return state_->Describe(now, *tracked);
}

AlertHandling Dispatcher::HandlingOf(Millis now, const ShownAlert& shown) const {
  const TrackedAlert* tracked = state_->alerts().FindCurrent(shown.id);
  // An outside sender may give a later episode the same start.
  if (tracked == nullptr || tracked->resolved() || tracked->alert.starts_at != shown.starts_at ||
      tracked->received_at > shown.shown_at) {
    return {};
  }
  AlertHandling handling{&tracked->alert, LevelOf(tracked->alert.labels) > shown.level};
  if (tracked->acknowledgement) handling.acknowledgement = &*tracked->acknowledgement;
  const auto holding = state_->silences().Holding(now, tracked->alert.labels);
  if (!holding.empty()) handling.silence = std::ranges::max(holding, {}, &Silence::ends_at);
  return handling;
}

std::vector<AlertStatus> Dispatcher::Alerts(Millis now, std::span<const Matcher> matchers) const {
  std::vector<AlertStatus> statuses;
  for (const auto& [key, tracked] : state_->alerts().all()) {
    if (tracked.resolved() || !MatchesAll(matchers, tracked.alert.labels)) continue;
    statuses.push_back(state_->Describe(now, tracked));
  }
  return statuses;
}

std::vector<Labels> Dispatcher::ReachingNoOne(Millis now) const {
  std::vector<Labels> unreached;
  for (const auto& [key, tracked] : state_->alerts().all()) {
    const auto has_hours = [](const AlertLink& link) {
      return std::ranges::any_of(link.assignments, [](const Assignment& assignment) {
        return assignment.hours != nullptr || assignment.rota != nullptr;
      });
    };
    // Describing an alert is slow, so only those are looked at for which it could be true.
    if (!tracked.firing() || tracked.discarded || tracked.acknowledgement ||
        (tracked.unreached.empty() && std::ranges::none_of(tracked.links, has_hours))) {
      continue;
    }
    if (!state_->CommonHold(now, tracked) && state_->Describe(now, tracked).reaches_no_one) {
      unreached.push_back(tracked.alert.labels);
    }
  }
  return unreached;
}

std::map<std::string, DestinationHealth> Dispatcher::Refusals(Millis now) const {
  std::map<std::string, DestinationHealth> by_id;
  for (const auto& [name, group_state] : state_->alerts().group_states()) {
    const std::optional<DestinationHealth> refused = state_->Refused(now, group_state);
    if (!refused) continue;
    DestinationHealth& health = by_id[refused->id];
    const auto waiting = health.waiting + refused->waiting;
    if (health.id.empty() || refused->failing_since < health.failing_since) health = *refused;
    health.waiting = waiting;
  }
  return by_id;
}

std::vector<PostedAlert> Dispatcher::AlertsOfRules() const {
  std::vector<PostedAlert> alerts;
  for (const auto& [key, tracked] : state_->alerts().all()) {
    if (tracked.resolved() || tracked.source.rule.empty()) continue;
    alerts.push_back({tracked.alert.labels, tracked.alert.annotations, tracked.source.generator_url,
                      tracked.alert.starts_at, std::nullopt});
  }
  return alerts;
}

void Dispatcher::AddStats(DispatcherStats& stats) const {
  stats.silences += state_->silences().size();
  for (const auto& [key, tracked] : state_->alerts().all()) {
    if (tracked.resolved()) continue;
    ++(tracked.firing() ? stats.firing : stats.suspended);
    if (!tracked.unreached.empty() && !tracked.discarded) ++stats.reaching_no_one;
  }
}

}  // namespace tocsin::rules

// Decides who is told what, and when.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "rules/notify/alert.h"
#include "rules/notify/alert_status.h"
#include "rules/notify/outbox/outbox.h"
#include "rules/notify/silence.h"
#include "storage/key_value_store.h"

namespace tocsin::rules {

class WorkspaceAlerts;
class Router;
class AlertUpdater;

struct DispatcherOptions {
  std::string external_url;  // the base of every link, without a final slash
  // After a start, an alert from outside has at least this long to be posted again.
  Millis grace = 5 * kMinute;
  Millis expired_silence_retention = 5 * kDay;
  // In one workspace.
  size_t max_silences = 10'000;
  size_t max_posted_alerts = 100'000;  // unresolved ones; more are refused
  // While this is false, no history is dropped for its age.
  std::function<bool()> may_expire = [] { return true; };
  bool shadow = false;  // see shadow.h
};

struct DispatcherStats {
  size_t firing = 0;
  size_t suspended = 0;
  size_t reaching_no_one = 0;  // have no recipient at any hour
  size_t silences = 0;         // expired ones too
};

// Serves one workspace. It has no thread and reads no clock, so the server, backtests and
// simulations run the same code. Not thread-safe: WorkspaceNotifier adds the lock and the commits.
// The dispatchers own the keys that start with "n/".
//
// Each change takes effect in memory at once and adds its state, history and notices to `batch`.
// The caller commits batches in the order in which they were filled, and passes each one to
// Outbox::Committed. After a crash the store holds an earlier, consistent moment, and the next
// checks bring the news again. A call that returns an error has changed nothing, unless it says
// otherwise.
class Dispatcher {
 public:
  // The references must outlive the dispatcher.
  Dispatcher(const std::string& workspace, std::shared_ptr<const Router> router, History& history,
             Outbox& outbox, const DispatcherOptions& options);
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;
  ~Dispatcher();

  // Gives each workspace's stored state to its dispatcher. Call Resume on each, and then Tick.
  static absl::Status LoadAll(const KeyValueStore& store,
                              absl::FunctionRef<Dispatcher&(std::string_view)> dispatcher_of);
  void Resume(Millis now);
  bool empty() const;

  // Routes every alert anew. Nobody is told anything twice.
  void Configure(std::shared_ptr<const Router> router);
  // Adds the destinations that were sent an alert whose end they may still be owed.
  void ListOwedAnEnd(std::set<std::string>& destination_ids) const;

  // Records a check; only Tick makes notices. Repeating a call changes nothing, and a check that
  // finds only new values and annotations adds nothing to `batch`. A firing alert with a new
  // `starts_at` continues the one that is known. One that is unknown and not firing is ignored.
  void Apply(Millis now, const Check& check, KeyValueBatch& batch);
  // Records what became of a notice. What was accepted counts as told, and starts the mute period;
  // what was not stays owed. The next Tick must use the same batch.
  void Apply(const Receipt& receipt, KeyValueBatch& batch);

  // Keeps the good alerts even when it returns an error, which names the first bad one.
  absl::Status Post(Millis now, std::span<const PostedAlert> alerts, KeyValueBatch& batch);

  // Does all that is due. Call it after any change, and at NextDue; a call that is seconds late
  // counts as a stall. `now` may go backwards.
  void Tick(Millis now, KeyValueBatch& batch);
  // Possibly in the past. Nothing if only a change can bring work.
  std::optional<Millis> NextDue() const;

  // NotFound unless the alert is firing or suspended.
  absl::Status Acknowledge(Millis now, AlertId id, std::string_view by, std::string_view comment,
                           KeyValueBatch& batch);
  absl::Status Unacknowledge(Millis now, AlertId id, std::string_view by, KeyValueBatch& batch);

  // Creates a silence if its id is empty, and otherwise changes that one. Returns it as stored.
  // A `version` that is not 0 must be the stored one, or the error is Aborted. A new silence that
  // starts in the past starts now. FailedPrecondition for a change to one that has expired.
  absl::StatusOr<Silence> PutSilence(Millis now, Silence silence, KeyValueBatch& batch);
  // Ends it now; it stays listed for a while. `version` is as above.
  absl::StatusOr<Silence> ExpireSilence(Millis now, std::string_view id, uint64_t version,
                                        KeyValueBatch& batch);
  absl::StatusOr<Silence> GetSilence(std::string_view id) const;
  std::vector<Silence> Silences() const;

  // Nothing unless the alert is firing or suspended.
  std::optional<AlertStatus> Status(Millis now, AlertId id) const;
  AlertHandling HandlingOf(Millis now, const ShownAlert& shown) const;
  // Those that are firing or suspended and pass `matchers`, by id.
  std::vector<AlertStatus> Alerts(Millis now, std::span<const Matcher> matchers = {}) const;
  // The firing alerts that reach no one, unless someone has chosen that.
  std::vector<Labels> ReachingNoOne(Millis now) const;
  // The destinations that have refused what they are still owed, by id. `waiting` counts the
  // notices that are not in the outbox now.
  std::map<std::string, DestinationHealth> Refusals(Millis now) const;
  void AddStats(DispatcherStats& stats) const;

  // For forwarding: the unresolved alerts that came from rules, each without an end, and a number
  // that changes whenever that set does.
  std::vector<PostedAlert> AlertsOfRules() const;
  uint64_t revision() const { return revision_; }

 private:
  // Runs `change`, and saves the alerts that it touched.
  absl::Status Update(Millis now, KeyValueBatch& batch,
                      absl::FunctionRef<absl::Status(AlertUpdater&)> change);
  void PlanNotices(Millis now, KeyValueBatch& batch);
  // Of expired silences.
  std::optional<Millis> NextCollection() const;

  History& history_;
  Outbox& outbox_;
  const DispatcherOptions& options_;
  const std::unique_ptr<WorkspaceAlerts> state_;
  Millis last_tick_ = 0;
  Millis collection_put_off_at_ = 0;
  std::optional<Millis> watch_due_;  // set while alerts from outside could expire
  uint64_t revision_ = 0;
};

}  // namespace tocsin::rules

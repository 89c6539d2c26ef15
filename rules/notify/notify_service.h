// The notification half of alerting as one thread-safe object: dispatchers, history and outbox.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/problem.h"
#include "rules/notify/dispatcher.h"
#include "rules/notify/history.h"
#include "rules/notify/outbox/buffered_store.h"
#include "rules/notify/outbox/outbox.h"
#include "rules/notify/outbox/sender.h"
#include "rules/notify/rota/rota_history.h"
#include "storage/key_value_store.h"

namespace tocsin::rules {

class ActionSender;
class SentNotices;
class WorkspaceNotifier;
struct NotifyConfig;

struct TestNoticeResult {
  std::string channel;
  std::string address;
  SendResult result;
};

// Has no thread: Alerting drives it live. With a ManualClock, call Tick and
// `outbox().DeliverDue` instead, until NextDue lies ahead.
//
// Changes that cannot be committed stay in effect, and are written before any later ones once the
// store works again. Their notices do not wait for that.
class NotifyService {
 public:
  // `store` and `clock` must outlive the service.
  static absl::StatusOr<std::unique_ptr<NotifyService>> Open(KeyValueStore& store,
                                                             const Clock& clock,
                                                             NotifyConfig config,
                                                             DispatcherOptions options);

  ~NotifyService();

  // Takes effect at once; the next Tick tells whoever is new.
  void Configure(NotifyConfig config);
  std::shared_ptr<const NotifyConfig> config() const;

  // Applies one workspace's checks, and commits what follows from them together with `batch`, which
  // holds the caller's own state and history. If there is nothing to write, the store is not
  // touched. An error only says that this is not on disk yet: the caller must neither undo nor
  // repeat it.
  absl::Status Submit(std::string_view workspace, std::span<const Check> checks,
                      KeyValueBatch batch = {});
  // As Dispatcher::Post. While the store fails the alerts are told, but the error is Unavailable.
  absl::Status Post(std::string_view workspace, std::span<const PostedAlert> alerts);
  // Commits whatever waits. Cheap if nothing does.
  absl::Status Flush();

  // Runs any changing call of the workspace's Dispatcher under its lock, ticks, and commits. While
  // earlier changes cannot be written it refuses with Unavailable, and does not run `change`.
  //   service.Change(workspace, [&](Dispatcher& dispatcher, Millis now, KeyValueBatch& batch) {
  //     return dispatcher.Acknowledge(now, id, by, comment, batch);
  //   });
  absl::Status Change(
      std::string_view workspace,
      absl::FunctionRef<absl::Status(Dispatcher&, Millis now, KeyValueBatch&)> change);
  // The same for the calls that only read.
  void Read(std::string_view workspace,
            absl::FunctionRef<void(const Dispatcher&, Millis now)> read) const;

  // Does what is due and commits it: Maintain, and TickWorkspace for each of DueWorkspaces.
  absl::Status Tick();
  // Writes what the store refused before. Now and then it also drops old history.
  absl::Status Maintain();
  std::vector<std::string> DueWorkspaces() const;
  absl::Status TickWorkspace(std::string_view workspace) { return Submit(workspace, {}); }
  // Never in the past. Nothing if only a change can bring work.
  std::optional<Millis> NextDue() const;

  // Sends a test notice on each channel of a contact, on this thread and past the outbox, and
  // records the answers in history. NotFound if there is no such contact, and
  // FailedPrecondition in shadow mode.
  absl::StatusOr<std::vector<TestNoticeResult>> SendTestNotice(std::string_view workspace,
                                                               std::string_view contact);

  // The destinations that are owed a notice of the workspace, queued or refused, by id.
  std::map<std::string, DestinationHealth> Health(std::string_view workspace) const;
  // What keeps the workspace's notices from arriving.
  std::vector<Problem> Problems(std::string_view workspace) const;
  // How the last post to an Alertmanager went, for Problems.
  void NoteForwarding(const std::string& workspace, const std::string& url,
                      const absl::Status& status);
  // Records that shadow mode kept back something that goes past the outbox.
  void NoteWouldSend(std::string_view workspace, std::string_view whom, std::string_view channel,
                     std::string_view what);
  // Those that hold an alert or a silence.
  std::vector<std::string> Workspaces() const;
  DispatcherStats Stats() const;

  History& history() { return *history_; }
  const RotaHistory& rotas() const { return rotas_; }
  SentNotices& sent_notices() { return *sent_notices_; }
  ActionSender& action_sender() { return *action_sender_; }
  Outbox& outbox() { return *outbox_; }
  const Clock& clock() const { return clock_; }
  bool shadow() const { return options_.shadow; }

 private:
  using Notifiers = std::map<std::string, std::shared_ptr<WorkspaceNotifier>, std::less<>>;

  NotifyService(KeyValueStore& store, const Clock& clock, DispatcherOptions options);

  std::shared_ptr<WorkspaceNotifier> NotifierOf(std::string_view workspace);
  std::shared_ptr<const Router> router() const;
  Notifiers notifiers() const;
  void DistributeReceipts(std::vector<Receipt> receipts);
  absl::Status DropOldHistory(Millis now);

  BufferedStore store_;
  const Clock& clock_;
  const DispatcherOptions options_;
  std::unique_ptr<History> history_;
  std::unique_ptr<Outbox> outbox_;
  RotaHistory rotas_;
  std::unique_ptr<SentNotices> sent_notices_;
  std::unique_ptr<ActionSender> action_sender_;

  absl::Mutex configure_mutex_ ABSL_ACQUIRED_BEFORE(mutex_);
  // Never held while waiting for a workspace or the store.
  mutable absl::Mutex mutex_;
  std::shared_ptr<const Router> router_ ABSL_GUARDED_BY(mutex_);
  Notifiers notifiers_ ABSL_GUARDED_BY(mutex_);
  std::optional<Millis> history_dropped_at_ ABSL_GUARDED_BY(mutex_);
  // By workspace and URL.
  std::map<std::pair<std::string, std::string>, Problem> forwarding_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tocsin::rules

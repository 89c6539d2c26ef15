#include "rules/notify/notify_service.h"

#include <cstdlib>
#include <functional>
#include <set>
#include <utility>

#include "base/log.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/time_text.h"
#include "rules/notify/actions/action_sender.h"
#include "rules/notify/actions/sent_notices.h"
#include "rules/notify/config.h"
#include "rules/notify/link_plan.h"
#include "rules/notify/notice_draft.h"
#include "rules/notify/outbox/records.h"
#include "rules/notify/router.h"
#include "rules/notify/shadow.h"
#include "rules/notify/workspace_notifier.h"

namespace tocsin::rules {
namespace {

constexpr Millis kHistoryDropInterval = kHour;

}  // namespace

NotifyService::NotifyService(KeyValueStore& store, const Clock& clock, DispatcherOptions options)
    : store_(store, std::string(History::kEventPrefix)),
      clock_(clock),
      options_(std::move(options)) {}

NotifyService::~NotifyService() = default;

absl::StatusOr<std::unique_ptr<NotifyService>> NotifyService::Open(KeyValueStore& store,
                                                                   const Clock& clock,
                                                                   NotifyConfig config,
                                                                   DispatcherOptions options) {
  std::unique_ptr<NotifyService> opened(new NotifyService(store, clock, std::move(options)));
  NotifyService& service = *opened;
  if (service.shadow()) {
    MarkAsShadow(service.store_);
  } else {
    RETURN_IF_ERROR(WithContext(ForgetShadowDeliveries(store), "cannot end shadow mode"));
  }
  ASSIGN_OR_RETURN(service.history_, History::Open(store));
  RETURN_IF_ERROR(service.rotas_.Load(store));
  ASSIGN_OR_RETURN(service.sent_notices_, SentNotices::Open(service.store_));
  ASSIGN_OR_RETURN(service.action_sender_, ActionSender::Open(service, service.store_));
  OutboxOptions outbox_options;
  outbox_options.on_report = [&service](const DeliveryReport& report, KeyValueBatch& batch) {
    HistoryEvent event = DeliveryEvent(report);
    if (service.shadow() && event.kind == EventKind::kDelivered) event.kind = EventKind::kWouldSend;
    service.history_->Append(event, batch);
  };
  outbox_options.on_receipts = std::bind_front(&NotifyService::DistributeReceipts, &service);
  ASSIGN_OR_RETURN(service.outbox_, Outbox::Open(service.store_, std::move(outbox_options)));

  const auto router = std::make_shared<const Router>(std::move(config));
  {
    const absl::MutexLock lock(&service.mutex_);
    service.router_ = router;
  }
  RETURN_IF_ERROR(Dispatcher::LoadAll(store, [&](std::string_view workspace) -> Dispatcher& {
    return service.NotifierOf(workspace)->unshared();
  }));
  for (const auto& [workspace, notifier] : service.notifiers()) {
    notifier->unshared().Resume(clock.Now());
  }
  service.outbox_->SetDestinations(router->Destinations());
  service.outbox_->ResendReceipts();
  return opened;
}

std::shared_ptr<WorkspaceNotifier> NotifyService::NotifierOf(std::string_view workspace) {
  const absl::MutexLock lock(&mutex_);
  if (const auto found = notifiers_.find(workspace); found != notifiers_.end()) {
    return found->second;
  }
  const std::string name(workspace);
  return notifiers_[name] = std::make_shared<WorkspaceNotifier>(name, router_, *history_, *outbox_,
                                                                options_, store_, clock_);
}

std::shared_ptr<const Router> NotifyService::router() const {
  const absl::MutexLock lock(&mutex_);
  return router_;
}

NotifyService::Notifiers NotifyService::notifiers() const {
  const absl::MutexLock lock(&mutex_);
  return notifiers_;
}

std::vector<std::string> NotifyService::Workspaces() const {
  std::vector<std::string> names;
  for (const auto& [workspace, notifier] : notifiers()) {
    if (!notifier->idle()) names.push_back(workspace);
  }
  return names;
}

void NotifyService::DistributeReceipts(std::vector<Receipt> receipts) {
  for (Receipt& receipt : receipts) {
    if (receipt.workspace.empty()) {
      for (const auto& [workspace, notifier] : notifiers()) notifier->AddReceipt(receipt);
    } else {
      const std::shared_ptr<WorkspaceNotifier> notifier = NotifierOf(receipt.workspace);
      notifier->AddReceipt(std::move(receipt));
    }
  }
}

void NotifyService::Configure(NotifyConfig config) {
  const absl::MutexLock configure_lock(&configure_mutex_);
  std::set<std::string> owed_ids;
  for (const auto& [workspace, notifier] : notifiers()) {
    notifier->Read([&](const Dispatcher& each, Millis) { each.ListOwedAnEnd(owed_ids); });
  }
  const std::shared_ptr<const Router> before = router();
  std::set<const Destination*> owed;
  for (const std::string& id : owed_ids) owed.insert(before->Find(id));
  owed.erase(nullptr);
  KeyValueBatch versions;
  rotas_.Record(config, clock_.Now(), versions);
  // It is buffered, and Problems reports the trouble.
  if (!versions.empty()) store_.Commit(versions).IgnoreError();
  const auto after = std::make_shared<const Router>(std::move(config), owed);
  {
    const absl::MutexLock lock(&mutex_);
    router_ = after;
  }
  outbox_->SetDestinations(after->Destinations());
  for (const auto& [workspace, notifier] : notifiers()) notifier->Configure(after);
}

std::shared_ptr<const NotifyConfig> NotifyService::config() const {
  const std::shared_ptr<const Router> current = router();
  return {current, &current->config()};
}

absl::Status NotifyService::Submit(std::string_view workspace, std::span<const Check> checks,
                                   KeyValueBatch batch) {
  return NotifierOf(workspace)->Change(
      std::move(batch), [&](Dispatcher& dispatcher, Millis now, KeyValueBatch& whole) {
        for (const Check& check : checks) dispatcher.Apply(now, check, whole);
      });
}

absl::Status NotifyService::Post(std::string_view workspace, std::span<const PostedAlert> alerts) {
  absl::Status status;
  const absl::Status written = NotifierOf(workspace)->Change(
      {}, [&](Dispatcher& dispatcher, Millis now, KeyValueBatch& batch) {
        status = dispatcher.Post(now, alerts, batch);
      });
  RETURN_IF_ERROR(WithContext(written, "the alerts are in effect, but not on disk yet"));
  return status;
}

absl::Status NotifyService::Flush() {
  return WithContext(store_.Flush(), "cannot write alert state");
}

absl::Status NotifyService::Change(
    std::string_view workspace,
    absl::FunctionRef<absl::Status(Dispatcher&, Millis now, KeyValueBatch&)> change) {
  RETURN_IF_ERROR(Flush());
  absl::Status status;
  const absl::Status written = NotifierOf(workspace)->Change(
      {}, [&](Dispatcher& dispatcher, Millis now, KeyValueBatch& batch) {
        status = change(dispatcher, now, batch);
      });
  RETURN_IF_ERROR(WithContext(written, "the change is in effect, but not on disk yet"));
  return status;
}

void NotifyService::Read(std::string_view workspace,
                         absl::FunctionRef<void(const Dispatcher&, Millis now)> read) const {
  absl::ReleasableMutexLock lock(&mutex_);
  const auto found = notifiers_.find(workspace);
  const std::shared_ptr<WorkspaceNotifier> notifier =
      found == notifiers_.end() ? nullptr : found->second;
  lock.Release();
  if (notifier != nullptr) return notifier->Read(read);
  read(Dispatcher(std::string(workspace), router(), *history_, *outbox_, options_), clock_.Now());
}

absl::Status NotifyService::Tick() {
  absl::Status status = Maintain();
  for (const std::string& workspace : DueWorkspaces()) status.Update(TickWorkspace(workspace));
  return status;
}

absl::Status NotifyService::Maintain() {
  {
    // A notifier is only ever handed out under this lock, so one that nobody has stays unused.
    const absl::MutexLock lock(&mutex_);
    std::erase_if(notifiers_, [](const auto& entry) {
      return entry.second.use_count() == 1 && entry.second->idle();
    });
  }
  RETURN_IF_ERROR(Flush());
  const Millis now = clock_.Now();  // first, so that a jump in between is noticed
  return options_.may_expire() ? DropOldHistory(now) : absl::OkStatus();
}

std::vector<std::string> NotifyService::DueWorkspaces() const {
  const absl::MutexLock lock(&mutex_);
  const Millis now = clock_.Now();
  std::vector<std::string> due;
  for (const auto& [workspace, notifier] : notifiers_) {
    if (notifier->NextDue(now) == now) due.push_back(workspace);
  }
  return due;
}

std::optional<Millis> NotifyService::NextDue() const {
  const absl::MutexLock lock(&mutex_);
  const Millis now = clock_.Now();
  std::optional<Millis> next;
  for (const auto& [workspace, notifier] : notifiers_) next = Sooner(next, notifier->NextDue(now));
  return next;
}

DispatcherStats NotifyService::Stats() const {
  DispatcherStats stats;
  for (const auto& [workspace, notifier] : notifiers()) {
    notifier->Read([&](const Dispatcher& dispatcher, Millis) { dispatcher.AddStats(stats); });
  }
  return stats;
}

absl::Status NotifyService::DropOldHistory(Millis now) {
  Millis retention = 0;
  {
    const absl::MutexLock lock(&mutex_);
    if (history_dropped_at_ && std::abs(now - *history_dropped_at_) < kHistoryDropInterval) {
      return absl::OkStatus();
    }
    history_dropped_at_ = now;
    retention = router_->config().history_retention;
  }
  RETURN_IF_ERROR(sent_notices_->DropOld(now));
  KeyValueBatch versions;
  rotas_.DropBefore(now - retention, versions);
  if (!versions.empty()) RETURN_IF_ERROR(store_.Commit(versions));
  const absl::StatusOr<std::vector<std::string>> dropped = history_->DropBefore(now - retention);
  if (!dropped.ok()) return WithContext(dropped.status(), "cannot drop old history");
  for (const std::string& workspace : *dropped) {
    LogInfo("dropped the alert history of the workspace {} from before {}", Quote(workspace),
            FormatRfc3339(now - retention));
  }
  return absl::OkStatus();
}

void NotifyService::NoteWouldSend(std::string_view workspace, std::string_view whom,
                                  std::string_view channel, std::string_view what) {
  KeyValueBatch batch;
  history_->Append({.time = clock_.Now(),
                    .workspace = std::string(workspace),
                    .kind = EventKind::kWouldSend,
                    .detail = std::string(what),
                    .contact = std::string(whom),
                    .channel = std::string(channel)},
                   batch);
  store_.Commit(batch).IgnoreError();  // It is buffered, and Problems reports the trouble.
}

absl::StatusOr<std::vector<TestNoticeResult>> NotifyService::SendTestNotice(
    std::string_view workspace, std::string_view contact) {
  const std::shared_ptr<const NotifyConfig> current = config();
  const Contact* found = current->FindContact(workspace, contact);
  if (found == nullptr) return NotFound("there is no contact named {}", Quote(contact));
  if (shadow()) return FailedPrecondition("the server runs with --shadow, so it sends nothing");
  const Millis now = clock_.Now();

  std::vector<TestNoticeResult> results;
  KeyValueBatch batch;
  for (const Destination& destination : found->destinations) {
    Notice notice = TestNotice(found->workspace, found->name, options_.external_url, now);
    notice.idempotency_key = StableKey(fmt::format("test/{}/{}", now, destination.id));
    const SendResult result = destination.sender->Send(notice, {now});
    const bool delivered = result.verdict == SendResult::Verdict::kDelivered;
    const auto outcome =
        delivered ? DeliveryReport::Outcome::kDelivered : DeliveryReport::Outcome::kRejected;
    history_->Append(DeliveryEvent({now, outcome, destination, notice, result.answer}), batch);
    results.push_back({destination.channel, destination.address, result});
  }
  // The answers matter more to the caller than their record, which a later commit retries.
  store_.Commit(batch).IgnoreError();
  return results;
}

}  // namespace tocsin::rules

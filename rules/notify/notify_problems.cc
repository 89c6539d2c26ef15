// The part of NotifyService that says what keeps notices from arriving.
#include <algorithm>
#include <utility>

#include "base/status.h"
#include "rules/notify/config.h"
#include "rules/notify/notify_service.h"
#include "rules/notify/rota/rotas.h"
#include "rules/notify/router.h"

namespace tocsin::rules {
namespace {

// A notice that has waited longer has missed what is promised, even if nothing fails.
constexpr Millis kLateNotice = kMinute;
constexpr size_t kMaxListedAlerts = 20;

}  // namespace

std::map<std::string, DestinationHealth> NotifyService::Health(std::string_view workspace) const {
  std::map<std::string, DestinationHealth> by_id;
  Read(workspace, [&](const Dispatcher& each, Millis now) { by_id = each.Refusals(now); });
  for (DestinationHealth queued : outbox_->Health(workspace)) {
    DestinationHealth& health = by_id[queued.id];
    queued.waiting += health.waiting;
    if (health.failures > 0 && queued.failures == 0) {
      health.waiting = queued.waiting;
    } else {
      health = std::move(queued);
    }
  }
  return by_id;
}

void NotifyService::NoteForwarding(const std::string& workspace, const std::string& url,
                                   const absl::Status& status) {
  const absl::MutexLock lock(&mutex_);
  if (status.ok()) {
    forwarding_.erase({workspace, url});
    return;
  }
  const Problem fresh{Problem::Area::kDelivery, "forwarding_fails", "", clock_.Now()};
  forwarding_.try_emplace({workspace, url}, fresh).first->second.text =
      fmt::format("Alerts cannot be forwarded to an Alertmanager: {}", Message(status));
}

std::vector<Problem> NotifyService::Problems(std::string_view workspace) const {
  std::vector<Problem> problems;
  if (shadow()) {
    problems.push_back({Problem::Area::kDelivery, "shadow",
                        "No one is told of any alert, because the server runs with --shadow. "
                        "History has what it would have sent."});
  }
  if (const absl::Status status = store_.status(); !status.ok()) {
    problems.push_back(
        {Problem::Area::kStorage, "alert_state_unwritten",
         fmt::format("The state of alerts cannot be written. Notices are still sent, "
                     "but a restart would forget them: {}",
                     Message(status))});
  }
  const std::shared_ptr<const Router> current = router();
  for (const auto& [id, health] : Health(workspace)) {
    const Destination* destination = current->Find(id);
    if (destination == nullptr) continue;
    const std::string whom = fmt::format("{} by {}", destination->owner, destination->channel);
    if (health.failures > 0) {
      problems.push_back({Problem::Area::kDelivery, "channel_failing",
                          fmt::format("{} fails: {}", whom, health.last_answer),
                          health.failing_since});
    } else if (clock_.Now() - health.waiting_since > kLateNotice) {
      problems.push_back({Problem::Area::kDelivery, "notices_late",
                          fmt::format("{} is late: {} wait for a slow receiver or a rate limit.",
                                      whom, health.waiting == 1 ? "a notice has to" : "notices"),
                          health.waiting_since});
    }
  }

  for (const ContactGroup& rota : current->config().contact_groups) {
    if (rota.workspace != workspace || rota.schedule == nullptr) continue;
    const std::vector<RotaVersion> versions = rotas_.Versions(workspace, rota.name);
    if (versions.empty()) continue;
    if (auto gap = GapProblem(rota.name, versions, clock_.Now(), 0)) problems.push_back(*gap);
  }

  std::vector<Labels> unreached;
  Read(workspace, [&](const Dispatcher& each, Millis now) { unreached = each.ReachingNoOne(now); });
  for (size_t i = 0; i < std::min(unreached.size(), kMaxListedAlerts); ++i) {
    const size_t more = i + 1 == kMaxListedAlerts ? unreached.size() - kMaxListedAlerts : 0;
    problems.push_back({Problem::Area::kAlerts, "reaches_no_one",
                        fmt::format("No one is told of {}{}", unreached[i].ToString(),
                                    more > 0 ? fmt::format(", nor of {} more", more) : "")});
  }

  const absl::MutexLock lock(&mutex_);
  for (const ForwardTarget& target : current->config().forward) {
    const auto failing = forwarding_.find({target.workspace, target.url});
    if (target.workspace == workspace && failing != forwarding_.end()) {
      problems.push_back(failing->second);
    }
  }
  return problems;
}

}  // namespace tocsin::rules

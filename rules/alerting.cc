#include "rules/alerting.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <utility>

#include "base/status.h"
#include "base/time_text.h"
#include "rules/check/checker.h"
#include "rules/notify/heartbeat.h"
#include "rules/notify/link_plan.h"
#include "rules/replay/estimate.h"
#include "storage/workspace.h"

namespace tocsin::rules {

NotifyConfig WithIncidents(NotifyConfig notify, std::span<const RuleGroup> groups) {
  for (const RuleGroup& group : groups) {
    for (const RulePtr& rule : group.rules) {
      if (rule->incident.by.empty() && !rule->incident.caused_by) continue;
      notify.incidents[{group.workspace, rule->id}] = rule->incident;
    }
  }
  return notify;
}

absl::StatusOr<std::unique_ptr<Alerting>> Alerting::Open(AlertingEnvironment environment,
                                                         AlertingOptions options,
                                                         AlertingConfig config) {
  std::unique_ptr<Alerting> alerting(new Alerting(std::move(environment), std::move(options)));
  const AlertingEnvironment& outside = alerting->environment_;
  const DispatcherOptions dispatch = {.external_url = alerting->options_.external_url,
                                      .grace = alerting->options_.grace,
                                      .may_expire = outside.may_expire,
                                      .shadow = alerting->options_.shadow};
  ASSIGN_OR_RETURN(alerting->notify_,
                   NotifyService::Open(outside.state, outside.clock, config.notify, dispatch));
  ASSIGN_OR_RETURN(alerting->checker_,
                   Checker::Open(outside, alerting->options_, *alerting->notify_,
                                 std::bind_front(&ObserveWithGapsFilled, std::cref(outside),
                                                 std::cref(alerting->options_))));
  alerting->heartbeat_ = std::make_unique<Heartbeat>(
      [&self = *alerting] {
        return self.environment_.may_act() && self.RulesWork() && self.notify_->Flush().ok();
      },
      dispatch.external_url);
  RETURN_IF_ERROR(alerting->Apply(std::move(config)));
  return alerting;
}

absl::Status Alerting::Apply(AlertingConfig config) {
  RETURN_IF_ERROR(CheckAlertingConfig(config));
  std::vector<std::string> shown_on_loading;
  ASSIGN_OR_RETURN(std::vector<RuleGroup> groups, ResolveGroups(config, shown_on_loading));

  const absl::MutexLock apply_lock(&apply_mutex_);
  notify_->Configure(WithIncidents(config.notify, groups));
  checker_->Apply(std::move(groups), config.external_labels, config.trace_url);
  const std::optional<HeartbeatConfig> beat = config.notify.channels.heartbeat();
  if (!options_.shadow) {
    heartbeat_->Configure(beat);
  } else if (beat && !std::exchange(noted_heartbeat_, true)) {
    notify_->NoteWouldSend(kDefaultWorkspace, "heartbeat", "webhook",
                           "every " + FormatDuration(beat->interval));
  }
  const absl::MutexLock lock(&mutex_);
  config_ = std::make_shared<const AlertingConfig>(std::move(config));
  return absl::OkStatus();
}

std::shared_ptr<const AlertingConfig> Alerting::config() const {
  const absl::MutexLock lock(&mutex_);
  return config_;
}

absl::Status Alerting::RunDue() {
  absl::Status status = checker_->RunDue();
  status.Update(notify_->Tick());
  return status;
}

std::optional<Millis> Alerting::NextDue() const {
  const Millis now = environment_.clock.Now();
  const std::optional<Millis> due = Sooner(checker_->NextDue(now), notify_->NextDue());
  return due ? std::max(now, *due) : due;
}

void Alerting::NoteRefusedWrites(std::string_view workspace) {
  checker_->interruptions().NoteRefusedWrite(workspace, environment_.clock.Now());
}

void Alerting::NoteStall() {
  const Millis now = environment_.clock.Now();
  checker_->interruptions().NoteStall(now, now);
}

std::optional<Interruption> Alerting::InterruptionAt(std::string_view workspace,
                                                     Millis time) const {
  return checker_->interruptions().At(workspace, time);
}

bool Alerting::RulesWork() const { return checker_->Alive(); }

std::vector<GroupSnapshot> Alerting::Groups(std::string_view workspace, bool with_alerts) const {
  return checker_->Groups(workspace, with_alerts);
}

AlertingStats Alerting::Stats() const {
  return {checker_->Stats(), notify_->Stats(), notify_->outbox().Stats(), options_.shadow};
}

std::vector<Problem> Alerting::Problems(std::string_view workspace) const {
  std::vector<Problem> all;
  for (const GroupSnapshot& group : Groups(workspace, /*with_alerts=*/false)) {
    for (const auto& [rule, status, alerts] : group.rules) {
      if (rule->disabled || status.error.empty()) continue;
      all.push_back({Problem::Area::kRules, "rule_failing",
                     fmt::format("{}/{}: {}", group.group->name, rule->name, status.error)});
    }
  }
  std::ranges::move(checker_->Problems(workspace), std::back_inserter(all));
  std::ranges::move(notify_->Problems(workspace), std::back_inserter(all));
  return all;
}

std::set<std::string> Alerting::Workspaces() const {
  std::set<std::string> names;
  const auto add = [&names](const auto& items) {
    for (const auto& item : items) names.insert(item.workspace);
  };
  const std::shared_ptr<const AlertingConfig> current = config();
  add(current->groups);
  add(current->template_uses);
  add(current->notify.contacts);
  add(current->notify.contact_groups);
  add(current->notify.workspace_routing);
  for (std::string& name : notify_->Workspaces()) names.insert(std::move(name));
  return names;
}

std::vector<MetricMetadata> Alerting::WithRecordedMetadata(
    std::string_view workspace, std::vector<MetricMetadata> stored) const {
  std::vector<MetricMetadata> all;
  for (const GroupSnapshot& group : Groups(workspace, /*with_alerts=*/false)) {
    for (const RulePtr& rule : group.group->rules) {
      if (rule->unit.empty() && rule->help.empty()) continue;
      all.push_back({rule->name, MetricType::kGauge, rule->help, rule->unit});
    }
  }
  if (all.empty()) return stored;
  std::ranges::move(stored, std::back_inserter(all));
  std::stable_sort(all.begin(), all.end(), [](const MetricMetadata& a, const MetricMetadata& b) {
    return a.family < b.family;
  });
  all.erase(std::ranges::unique(all, {}, &MetricMetadata::family).begin(), all.end());
  return all;
}

}  // namespace tocsin::rules

// Who was on call, for Why: AddRotaFindings.
#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "base/strings.h"
#include "rules/insight/alert_story.h"
#include "rules/insight/why_parts.h"
#include "rules/notify/rota/rotas.h"

namespace tocsin::rules {
namespace {

// The groups and rotas that an alert goes to, with those that they escalate to or contain.
std::vector<std::string> GroupsOfAlert(const NotifyConfig& config, std::string_view workspace,
                                       std::span<const FoundRule> rules,
                                       const AlertExplanation& alert) {
  std::vector<std::string> names;
  const auto add = [&names](const std::string& name) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  };
  for (const FoundRule& found : rules) {
    if (found.rule().id == alert.rule) std::ranges::for_each(found.rule().notify, add);
  }
  if (const Routing& routing = config.RoutingFor(workspace); names.empty()) {
    for (const AlertRoute* route : routing.route.Match(alert.labels)) {
      if (routing.FindReceiver(route->receiver) == nullptr) add(route->receiver);
    }
  }
  for (size_t done = 0; done < names.size();) {
    const ContactGroup* group = config.FindContactGroup(workspace, names[done++]);
    if (group == nullptr) continue;
    std::ranges::for_each(group->rotas, add);
    if (group->escalate) add(group->escalate->to);
  }
  return names;
}

Finding OnCallFinding(std::string_view rota, const RotaSchedule& schedule, const Shift& shift,
                      bool present) {
  const bool gap = shift.contact.empty();
  std::string text = fmt::format("{} {} {} on call in the rota {}",
                                 present ? "Now" : fmt::format("At {},", ShortTime(shift.start)),
                                 gap ? "no one" : shift.contact, present ? "is" : "was", rota);
  if (!shift.override_name.empty()) text += ", by the override " + Quote(shift.override_name);
  if (!shift.passed_over.empty()) {
    text += fmt::format(", because {} {} disabled or without a channel", shift.passed_over,
                        present ? "is" : "was");
  }
  if (IsUnwantedGap(schedule, shift) && !schedule.ReachableContacts().empty()) {
    text += fmt::format(", so alerts {} to all of its contacts", present ? "go" : "went");
  }
  return {gap ? "no_one_on_call" : "on_call", text + "."};
}

}  // namespace

void AddRotaFindings(const WhyQuestion& question, std::span<const FoundRule> rules,
                     AlertExplanation& alert) {
  if (alert.findings.empty()) return;
  const Finding state = alert.findings.front();
  const bool ended = state.code == "resolved";
  if (!ended && state.code != "firing") return;
  // For one that has ended, the last moment at which it fired.
  const Millis time = ended ? state.since.value_or(question.at) - 1 : question.at;
  const std::shared_ptr<const AlertingConfig> config = question.alerting.config();
  auto place = alert.findings.begin() + 1;
  for (const std::string& name : GroupsOfAlert(config->notify, question.workspace, rules, alert)) {
    const std::vector<RotaVersion> versions =
        question.alerting.notify().rotas().Versions(question.workspace, name);
    // It was no rota at that time.
    const auto later = std::ranges::upper_bound(versions, time, {}, &RotaVersion::since);
    if (later == versions.begin() || (later - 1)->schedule->layers.empty()) continue;
    const Shift shift = ShiftsOf(versions, time, time + 1).front();
    const Finding finding =
        OnCallFinding(name, *(later - 1)->schedule, shift, question.present && !ended);
    place = alert.findings.insert(place, finding) + 1;
  }
}

}  // namespace tocsin::rules

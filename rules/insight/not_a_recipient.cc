// Why an alert's notices leave out one contact.
#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/strings.h"
#include "rules/insight/why_parts.h"
#include "rules/notify/rota/roster.h"
#include "rules/notify/router.h"

namespace tocsin::rules {
namespace {

std::string QuotedList(std::span<const std::string> names) {
  std::vector<std::string> quoted;
  quoted.reserve(names.size());
  for (const std::string& name : names) quoted.push_back(Quote(name));
  return Join(quoted, ", ");
}

}  // namespace

std::string WhyLeftOut(const WhyQuestion& question, const Router& router, const AlertSource& source,
                       const Labels& labels, Millis time) {
  const NotifyConfig& config = router.config();
  const Contact* contact = config.FindContact(question.workspace, question.contact);
  if (contact != nullptr && contact->disabled) return "the contact is disabled";

  std::vector<std::string> reached = source.notify;  // contact groups and receivers
  std::string_view escalation;
  bool off_call = false;
  for (const Placement& placement : router.Place(question.workspace, source, labels)) {
    if (source.notify.empty() && !placement.receiver.empty()) reached.push_back(placement.receiver);
    for (const Escalation& next : placement.escalations) reached.emplace_back(next.group);
    for (const Assignment& assignment : placement.assignments) {
      if (assignment.destination->owner != question.contact) continue;
      if (assignment.rota != nullptr &&
          !assignment.rota->DutyOf(question.contact, LevelOf(labels), time).on_call) {
        off_call = true;
        continue;
      }
      if (!assignment.by_escalation) return "its group_wait had not run out";
      escalation = assignment.group;
    }
  }
  if (!escalation.empty()) {
    return fmt::format("they are told only once it is escalated to {}", Quote(escalation));
  }
  if (off_call) return "they were not on call";
  for (const std::string& name : reached) {
    const ContactGroup* group = config.FindContactGroup(question.workspace, name);
    const bool is_member =
        group != nullptr &&
        std::ranges::count(group->members, question.contact, &ContactGroup::Member::contact) > 0;
    if (is_member && group->disabled) {
      return fmt::format("their contact group {} is disabled", Quote(name));
    }
    if (is_member || (contact == nullptr && name == question.contact)) {
      return fmt::format("they have no channel for the level {}", Name(LevelOf(labels)));
    }
  }
  if (!source.notify.empty()) {
    return fmt::format("they are in none of its rule's contact groups ({})", QuotedList(reached));
  }
  if (std::ranges::count(config.disabled_routing, question.workspace) > 0) {
    return "the workspace's routes are disabled";
  }
  return reached.empty() ? "its route leads to no one"
                         : fmt::format("its route leads only to {}", QuotedList(reached));
}

}  // namespace tocsin::rules

#include "rules/notify/router.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/unicode.h"
#include "rules/notify/outbox/records.h"
#include "rules/notify/rota/roster.h"
#include "rules/notify/rota/rotas.h"
#include "storage/workspace.h"

namespace tocsin::rules {
namespace {

// Alertmanager's form. Providers take it as an incident's name, so it tells workspaces apart too.
std::string GroupKeyOf(std::string_view workspace, std::string_view path, const Labels& labels) {
  std::vector<std::string> pairs;
  for (const auto [name, value] : labels) {
    pairs.push_back(fmt::format("{}={}", name, QuoteAsGo(value)));
  }
  const std::string key = fmt::format("{}:{{{}}}", path, Join(pairs, ", "));
  return workspace == kDefaultWorkspace ? key : fmt::format("{}/{}", workspace, key);
}

}  // namespace

Router::Router(NotifyConfig config, const std::set<const Destination*>& kept)
    : config_(std::move(config)) {
  for (const Contact& contact : config_.contacts) {
    contacts_.emplace(ItemName(contact.workspace, contact.name), &contact);
    for (const Destination& each : contact.destinations) destinations_.emplace(each.id, each);
  }
  for (const ContactGroup& group : config_.contact_groups) {
    groups_.emplace(ItemName(group.workspace, group.name), &group);
  }
  AddRosters();
  for (const ContactGroup& group : config_.contact_groups) AddGroupFallback(group);
  for (const auto& [rule, policy] : config_.incidents) incidents_.emplace(rule, &policy);
  AddReceivers(config_.routing);
  for (const Routing& routing : config_.workspace_routing) AddReceivers(routing);
  for (const Destination* destination : kept) {
    const auto [entry, added] = destinations_.emplace(destination->id, *destination);
    if (added) entry->second.fallback.clear();
  }
}

std::vector<Placement> Router::Place(std::string_view workspace, const AlertSource& source,
                                     const Labels& labels) const {
  const AlertRoute& root = config_.RoutingFor(workspace).route;
  const Level level = LevelOf(labels);
  std::vector<Placement> placements;
  if (!source.notify.empty()) {
    Placement& placement = placements.emplace_back();
    placement.route = &root;
    std::string path = "{}/{incident}";
    if (const auto keys = IncidentOf(workspace, source).KeysOf(labels); !keys.empty()) {
      placement.labels = keys.front();
    } else {
      placement.labels = {{"alertname", labels.Get("alertname")}};
      path = fmt::format("{{}}/{{rule=\"{:016x}\"}}", StableHash(source.rule));
    }
    placement.key = GroupKeyOf(workspace, path, placement.labels);
    placement.receiver = Join(source.notify, ",");
    for (const std::string& name : source.notify)
      PlaceWithGroups(workspace, name, level, placement);
    return placements;
  }
  for (const AlertRoute* route : root.Match(labels)) {
    Placement& placement = placements.emplace_back();
    placement.route = route;
    placement.labels = route->GroupLabels(labels);
    placement.key = GroupKeyOf(workspace, route->path, placement.labels);
    placement.receiver = route->receiver;
    PlaceWithReceiver(workspace, level, placement);
  }
  return placements;
}

const IncidentPolicy& Router::IncidentOf(std::string_view workspace,
                                         const AlertSource& source) const {
  static const IncidentPolicy kNone;
  const auto found = incidents_.find({workspace, source.rule});
  return found == incidents_.end() ? kNone : *found->second;
}

bool Router::Forwards(std::string_view workspace) const {
  return std::ranges::count(config_.forward, workspace, &ForwardTarget::workspace) > 0;
}

const Destination* Router::Find(std::string_view id) const {
  const auto found = destinations_.find(id);
  return found == destinations_.end() ? nullptr : &found->second;
}

std::vector<Destination> Router::Destinations() const {
  std::vector<Destination> all;
  all.reserve(destinations_.size());
  for (const auto& entry : destinations_) all.push_back(entry.second);
  return all;
}

void Router::AddRosters() {
  for (auto& [name, schedule] : SchedulesInEffect(config_)) {
    const auto past = config_.past_rotas.find(name);
    std::vector<RotaVersion> versions = {
        {0, std::make_shared<const RotaSchedule>(std::move(schedule))}};
    if (past != config_.past_rotas.end()) versions = past->second;
    Roster::Members members;
    for (const RotaVersion& version : versions) {
      for (const std::string& member : version.schedule->ReachableContacts()) {
        const auto contact = contacts_.find({name.first, member});
        if (contact == contacts_.end()) continue;
        for (const Destination& destination : contact->second->destinations) {
          Level& lowest = members.try_emplace(member, destination.min_level).first->second;
          lowest = std::min(lowest, destination.min_level);
        }
      }
    }
    rosters_.emplace(groups_.find(name)->first,
                     std::make_shared<const Roster>(std::move(versions), std::move(members)));
  }
}

const ContactGroup* Router::FindGroup(std::string_view workspace, std::string_view name) const {
  const auto found = groups_.find({workspace, name});
  return found == groups_.end() ? nullptr : found->second;
}

const Contact* Router::FindEnabledContact(std::string_view workspace, std::string_view name) const {
  const auto found = contacts_.find({workspace, name});
  return found == contacts_.end() || found->second->disabled ? nullptr : found->second;
}

std::vector<Router::Recipient> Router::RecipientsOf(const ContactGroup& group) const {
  std::vector<Recipient> all;
  const auto add_rota = [&](std::string_view name) {
    const auto roster = rosters_.find({group.workspace, name});
    if (roster == rosters_.end()) return;
    for (const auto& member : roster->second->members()) {
      all.push_back({contacts_.at({group.workspace, member.first}), nullptr, roster->second.get()});
    }
  };
  if (group.schedule != nullptr) {
    add_rota(group.name);
  } else if (!group.disabled) {
    for (const ContactGroup::Member& member : group.members) {
      const Contact* contact = FindEnabledContact(group.workspace, member.contact);
      if (contact == nullptr) continue;
      all.push_back({contact, member.hours.empty() ? nullptr : &member.hours, nullptr});
    }
    std::ranges::for_each(group.rotas, add_rota);
  }
  return all;
}

std::vector<const Destination*> Router::DestinationsOf(const ContactGroup& group) const {
  std::vector<const Destination*> all;
  for (const Recipient& recipient : RecipientsOf(group)) {
    for (const Destination& destination : recipient.contact->destinations)
      all.push_back(&destination);
  }
  return all;
}

void Router::AddFallback(const Destination& failing, const Destination& backup, Millis after) {
  Destination& own = destinations_.at(failing.id);
  if (backup.id == own.id) return;
  own.fallback_after = own.fallback.empty() ? after : std::min(after, own.fallback_after);
  if (std::ranges::count(own.fallback, backup.id) == 0) own.fallback.push_back(backup.id);
}

void Router::AddReceivers(const Routing& routing) {
  for (const Receiver& receiver : routing.receivers) {
    const Receiver* backup =
        receiver.fallback ? routing.FindReceiver(receiver.fallback->to) : nullptr;
    for (const Destination& destination : receiver.destinations) {
      destinations_.emplace(destination.id, destination);
      if (backup == nullptr) continue;
      for (const Destination& other : backup->destinations) {
        AddFallback(destination, other, receiver.fallback->after);
      }
    }
  }
}

void Router::AddGroupFallback(const ContactGroup& group) {
  const ContactGroup* backup =
      group.fallback ? FindGroup(group.workspace, group.fallback->to) : nullptr;
  if (backup == nullptr) return;
  const std::vector<const Destination*> others = DestinationsOf(*backup);
  for (const Destination* destination : DestinationsOf(group)) {
    for (const Destination* other : others)
      AddFallback(*destination, *other, group.fallback->after);
  }
}

// Follows the chain of escalations that starts at `first`.
void Router::PlaceWithGroups(std::string_view workspace, std::string_view first, Level level,
                             Placement& placement) const {
  std::vector<const ContactGroup*> seen;
  Millis after = 0;
  for (std::string_view name = first;;) {
    const ContactGroup* group = FindGroup(workspace, name);
    if (group == nullptr) {
      placement.gaps.push_back("there is no contact group " + Quote(name));
      return;
    }
    if (std::find(seen.begin(), seen.end(), group) != seen.end()) return;
    const bool by_escalation = !seen.empty();
    if (by_escalation) placement.escalations.push_back({group->name, after});
    PlaceWithMembers(*group, level, by_escalation, placement);
    if (!group->escalate) return;
    seen.push_back(group);
    after += group->escalate->after;
    name = group->escalate->to;
  }
}

void Router::PlaceWithMembers(const ContactGroup& group, Level level, bool by_escalation,
                              Placement& placement) const {
  const size_t before = placement.assignments.size();
  for (const auto& [contact, hours, rota] : RecipientsOf(group)) {
    for (const Destination& destination : contact->destinations) {
      if (level < destination.min_level) continue;
      placement.assignments.push_back(
          {Find(destination.id), placement.route, group.name, hours, by_escalation, rota});
    }
  }
  if (placement.assignments.size() > before) return;
  const std::string whom =
      fmt::format("the {} {}", group.schedule ? "rota" : "contact group", Quote(group.name));
  if (group.disabled) {
    placement.gaps.push_back(whom + " is disabled");
    return;
  }
  size_t disabled = 0;
  for (const ContactGroup::Member& member : group.members) {
    const auto contact = contacts_.find({group.workspace, member.contact});
    if (contact == contacts_.end() || !contact->second->disabled) continue;
    ++disabled;
    placement.gaps.push_back(
        fmt::format("the contact {} of {} is disabled", Quote(member.contact), whom));
  }
  if (disabled > 0 && disabled == group.members.size() && group.rotas.empty()) return;
  placement.gaps.push_back(fmt::format("no one{} in {} has a channel for the level {}",
                                       disabled > 0 ? " else" : "", whom, Name(level)));
}

void Router::PlaceWithReceiver(std::string_view workspace, Level level,
                               Placement& placement) const {
  const std::string& name = placement.receiver;
  if (name.empty()) {
    placement.gaps.emplace_back(
        std::ranges::count(config_.disabled_routing, workspace) > 0
            ? "it names no contact group, and the workspace's routes are disabled"
            : "it names no contact group, and its route has no receiver");
    return;
  }
  const Receiver* receiver = config_.RoutingFor(workspace).FindReceiver(name);
  if (receiver == nullptr) {
    PlaceWithGroups(workspace, name, level, placement);
    return;
  }
  placement.discards = receiver->discards;
  for (const Destination& destination : receiver->destinations) {
    if (level < destination.min_level) continue;
    placement.assignments.push_back({Find(destination.id), placement.route, "", nullptr, false});
  }
  if (placement.assignments.empty()) {
    placement.gaps.push_back(fmt::format("the receiver {} has no channel for it", Quote(name)));
  }
}

}  // namespace tocsin::rules

// Looks up the items of a configuration, and checks that they fit together.
#include "rules/notify/config.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/status.h"
#include "base/strings.h"
#include "storage/workspace.h"

namespace tocsin::rules {
namespace {

template <typename Item>
const Item* FindItem(const std::vector<Item>& items, std::string_view workspace,
                     std::string_view name) {
  for (const Item& item : items) {
    if (item.name == name && item.workspace == workspace) return &item;
  }
  return nullptr;
}

// The names of one kind of item, each with where it is defined.
class NameScope {
 public:
  explicit NameScope(std::string kind) : kind_(std::move(kind)) {}

  absl::Status Define(std::string_view name, std::string_view location) {
    const auto [first, added] = locations_.emplace(name, location);
    if (added) return absl::OkStatus();
    return InvalidArgument("{}: there is already a {} named {}, at {}", location, kind_,
                           Quote(name), first->second);
  }
  // For a name that several items may share.
  void Allow(std::string_view name) { locations_.emplace(name, ""); }

  absl::Status Require(std::string_view name, std::string_view location,
                       std::string_view workspace = "") const {
    if (locations_.contains(name)) return absl::OkStatus();
    std::vector<std::string_view> names;
    names.reserve(locations_.size());
    for (const auto& entry : locations_) names.push_back(entry.first);
    return InvalidArgument("{}: there is no {} named {}{}{}", location, kind_, Quote(name),
                           workspace.empty() ? "" : " in the workspace " + Quote(workspace),
                           Suggestion(name, names));
  }

 private:
  std::string kind_;
  std::map<std::string_view, std::string_view> locations_;
};

struct WorkspaceScopes {
  NameScope contacts{"contact"};
  NameScope groups{"contact group"};  // rotas too
  NameScope rotas{"rota"};
  NameScope overrides{"rota override"};
  std::map<std::string_view, size_t> override_counts;  // by rota
};

absl::Status CheckOverride(const NotifyConfig& config, const RotaOverride& item,
                           WorkspaceScopes& scope) {
  const std::string& location = item.origin.location;
  RETURN_IF_ERROR(scope.overrides.Define(item.name, location));
  RETURN_IF_ERROR(scope.rotas.Require(item.rota, location, item.workspace));
  RETURN_IF_ERROR(scope.contacts.Require(item.contact, location, item.workspace));
  if (!item.replaces.empty()) {
    RETURN_IF_ERROR(scope.contacts.Require(item.replaces, location, item.workspace));
  }
  const absl::TimeZone zone = config.FindContactGroup(item.workspace, item.rota)->schedule->zone;
  if (item.end.InstantIn(zone) <= item.start.InstantIn(zone)) {
    return InvalidArgument("{}: an override's end must come after its start", location);
  }
  if (++scope.override_counts[item.rota] <= RotaSchedule::kMaxOverrides) return absl::OkStatus();
  return InvalidArgument("{}: the rota {} has {} overrides, the most allowed", location,
                         Quote(item.rota), RotaSchedule::kMaxOverrides);
}

// A fallback's copies go to all of its members, at any hour.
absl::Status CheckFallbackIsNoRota(const NotifyConfig& config, const ContactGroup& group) {
  const ContactGroup* backup =
      group.fallback ? config.FindContactGroup(group.workspace, group.fallback->to) : nullptr;
  if (backup == nullptr || (backup->schedule == nullptr && backup->rotas.empty())) return {};
  return InvalidArgument(
      "{}: the fallback {} must be a group without rotas; escalate to it instead",
      group.origin.location, Quote(backup->name));
}

absl::Status CheckEscalationEnds(const NotifyConfig& config, const ContactGroup& first) {
  std::vector<std::string_view> path = {first.name};
  const ContactGroup* group = &first;
  // A circle that `first` only leads into is reported for one of its own members.
  while (group != nullptr && group->escalate && path.size() <= config.contact_groups.size()) {
    path.push_back(group->escalate->to);
    group = config.FindContactGroup(first.workspace, group->escalate->to);
    if (group == &first) {
      return InvalidArgument("{}: the escalation goes round in a circle: {}", first.origin.location,
                             Join(path, " -> "));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckContactGroups(const NotifyConfig& config) {
  std::map<std::string_view, WorkspaceScopes> scopes;
  for (const Contact& contact : config.contacts) {
    RETURN_IF_ERROR(
        scopes[contact.workspace].contacts.Define(contact.name, contact.origin.location));
  }
  for (const ContactGroup& group : config.contact_groups) {
    RETURN_IF_ERROR(scopes[group.workspace].groups.Define(group.name, group.origin.location));
    if (group.schedule != nullptr) scopes[group.workspace].rotas.Allow(group.name);
  }
  for (const ContactGroup& group : config.contact_groups) {
    const WorkspaceScopes& scope = scopes[group.workspace];
    const std::string& location = group.origin.location;
    for (const ContactGroup::Member& member : group.members) {
      RETURN_IF_ERROR(scope.contacts.Require(member.contact, location, group.workspace));
    }
    for (const std::optional<Handover>& handover : {group.escalate, group.fallback}) {
      if (handover) RETURN_IF_ERROR(scope.groups.Require(handover->to, location, group.workspace));
    }
    for (const std::string& rota : group.rotas) {
      RETURN_IF_ERROR(scope.rotas.Require(rota, location, group.workspace));
    }
    RETURN_IF_ERROR(CheckEscalationEnds(config, group));
    RETURN_IF_ERROR(CheckFallbackIsNoRota(config, group));
  }
  for (const RotaOverride& item : config.rota_overrides) {
    RETURN_IF_ERROR(CheckOverride(config, item, scopes[item.workspace]));
  }
  return absl::OkStatus();
}

absl::Status CheckRouteNames(const AlertRoute& route, const NameScope& receivers,
                             const NameScope& intervals) {
  if (!route.receiver.empty()) RETURN_IF_ERROR(receivers.Require(route.receiver, route.location));
  for (const auto* names : {&route.mute_time_intervals, &route.active_time_intervals}) {
    for (const std::string& name : *names) RETURN_IF_ERROR(intervals.Require(name, route.location));
  }
  for (const AlertRoute& child : route.routes) {
    RETURN_IF_ERROR(CheckRouteNames(child, receivers, intervals));
  }
  return absl::OkStatus();
}

bool CannotSend(const Receiver* receiver) {
  return receiver != nullptr && receiver->destinations.empty() && !receiver->discards;
}

std::string DescribeCannotSend(const Receiver& receiver) {
  return fmt::format(
      "{}: the receiver {} can send nothing, because each of its channels is of a kind that is not "
      "supported or lacks its provider's settings. Give it a channel that works, or none at all if "
      "its alerts should be dropped",
      receiver.location, Quote(receiver.name));
}

// Whether neither its members nor those that it escalates to have a channel that works.
bool CannotSend(const NotifyConfig& config, const ContactGroup& group) {
  const auto can_be_told = [&](const Contact& contact) {
    return contact.workspace == group.workspace && !contact.destinations.empty() &&
           std::ranges::count(group.members, contact.name, &ContactGroup::Member::contact) > 0;
  };
  // A rota that can tell no one is reported as a gap.
  if (!group.rotas.empty() || std::ranges::any_of(config.contacts, can_be_told)) return false;
  const ContactGroup* next =
      group.escalate ? config.FindContactGroup(group.workspace, group.escalate->to) : nullptr;
  return next == nullptr || CannotSend(config, *next);
}

// The contact group that a route's receiver stands for, if it has members and can tell none.
const ContactGroup* FindGroupThatCannotSend(const NotifyConfig& config, const Routing& routing,
                                            std::string_view workspace, std::string_view receiver) {
  if (routing.FindReceiver(receiver) != nullptr) return nullptr;
  const ContactGroup* group = config.FindContactGroup(workspace, receiver);
  return group != nullptr && !group->members.empty() && CannotSend(config, *group) ? group
                                                                                   : nullptr;
}

std::string DescribeCannotSend(const ContactGroup& group) {
  return fmt::format(
      "{}: the contact group {} can send nothing, because none of its contacts has a channel whose "
      "provider is set up under `notifiers`",
      group.origin.location, Quote(group.name));
}

void AddRoutedReceivers(const AlertRoute& route, std::set<std::string_view>& names) {
  names.insert(route.receiver);
  for (const AlertRoute& child : route.routes) AddRoutedReceivers(child, names);
}

absl::Status CheckRouting(const NotifyConfig& config, const Routing& routing) {
  NameScope receivers("receiver");
  NameScope targets("receiver or contact group");
  NameScope intervals("time interval");
  for (const Receiver& receiver : routing.receivers) {
    RETURN_IF_ERROR(receivers.Define(receiver.name, receiver.location));
    targets.Allow(receiver.name);
  }
  for (const Receiver& receiver : routing.receivers) {
    if (!receiver.fallback) continue;
    RETURN_IF_ERROR(receivers.Require(receiver.fallback->to, receiver.location));
  }
  for (const ContactGroup& group : config.contact_groups) {
    if (routing.workspace.empty() || routing.workspace == group.workspace)
      targets.Allow(group.name);
  }
  for (const auto& entry : routing.time_intervals) intervals.Allow(entry.first);
  // A stored routing must stay in effect, with all its other routes, if a provider is taken away.
  const Receiver* root = routing.FindReceiver(routing.route.receiver);
  if (routing.origin.trust == Trust::kFile && CannotSend(root)) {
    return InvalidArgument("{}", DescribeCannotSend(*root));
  }
  const ContactGroup* root_group = FindGroupThatCannotSend(
      config, routing, routing.workspace.empty() ? kDefaultWorkspace : routing.workspace,
      routing.route.receiver);
  if (routing.origin.trust == Trust::kFile && root_group != nullptr &&
      root_group->origin.trust == Trust::kFile) {
    return InvalidArgument("{}", DescribeCannotSend(*root_group));
  }
  return CheckRouteNames(routing.route, targets, intervals);
}

}  // namespace

const Receiver* Routing::FindReceiver(std::string_view name) const {
  const auto found = std::ranges::find(receivers, name, &Receiver::name);
  return found == receivers.end() ? nullptr : &*found;
}

const Contact* NotifyConfig::FindContact(std::string_view workspace, std::string_view name) const {
  return FindItem(contacts, workspace, name);
}

const ContactGroup* NotifyConfig::FindContactGroup(std::string_view workspace,
                                                   std::string_view name) const {
  return FindItem(contact_groups, workspace, name);
}

const Routing& NotifyConfig::RoutingFor(std::string_view workspace) const {
  for (const Routing& own : workspace_routing) {
    if (own.workspace == workspace) return own;
  }
  return routing;
}

absl::Status CheckNotifyConfig(const NotifyConfig& config) {
  RETURN_IF_ERROR(CheckContactGroups(config));
  RETURN_IF_ERROR(CheckRouting(config, config.routing));
  NameScope routed("routing for the workspace");
  for (const Routing& routing : config.workspace_routing) {
    RETURN_IF_ERROR(routed.Define(routing.workspace, routing.origin.location));
    RETURN_IF_ERROR(CheckRouting(config, routing));
  }
  return absl::OkStatus();
}

std::vector<Problem> ReceiverProblems(const NotifyConfig& config, std::string_view workspace) {
  const Routing& routing = config.RoutingFor(workspace);
  std::set<std::string_view> used;
  AddRoutedReceivers(routing.route, used);
  std::vector<Problem> problems;
  const auto add = [&](const std::string& text) {
    problems.push_back({Problem::Area::kDelivery, "receiver_cannot_send", text + "."});
  };
  for (const std::string_view name : used) {
    const ContactGroup* group = FindGroupThatCannotSend(config, routing, workspace, name);
    if (group != nullptr) add(DescribeCannotSend(*group));
  }
  if (routing.workspace != workspace && workspace != kDefaultWorkspace) return problems;
  for (const Receiver& receiver : routing.receivers) {
    if (receiver.fallback) used.insert(receiver.fallback->to);
  }
  for (const Receiver& receiver : routing.receivers) {
    if (used.contains(receiver.name) && CannotSend(&receiver)) add(DescribeCannotSend(receiver));
  }
  return problems;
}

}  // namespace tocsin::rules

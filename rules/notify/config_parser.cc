// Reads the keys of a configuration that say who is notified, and how alerts find them.
#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "base/status.h"
#include "base/strings.h"
#include "base/yaml_fields.h"
#include "rules/notify/config.h"
#include "rules/notify/matcher_text.h"
#include "rules/window/zone.h"
#include "storage/workspace.h"

namespace tocsin::rules {
namespace {

constexpr size_t kMaxItemNameBytes = 250;
constexpr Millis kDefaultFallbackAfter = 5 * kMinute;

absl::StatusOr<Millis> PositiveDurationOr(const YamlNode& node, Millis fallback) {
  ASSIGN_OR_RETURN(const Millis duration, node.DurationOr(fallback));
  if (duration == 0) return node.Error("{} cannot be 0", node.key());
  return duration;
}

absl::StatusOr<std::string> ParseItemName(const YamlNode& item) {
  ASSIGN_OR_RETURN(std::string name, item["name"].String());
  const bool has_control =
      std::any_of(name.begin(), name.end(), [](unsigned char c) { return c < ' '; });
  if (name.empty() || name.size() > kMaxItemNameBytes || has_control) {
    return item["name"].Error("the name {} must be one line of 1 to {} bytes",
                              Quote(TruncateUtf8(name, 40)), kMaxItemNameBytes);
  }
  return name;
}

absl::StatusOr<std::string> ParseItemWorkspace(const YamlNode& item, const ItemContext& context) {
  const YamlNode node = item["workspace"];
  ASSIGN_OR_RETURN(std::string workspace, node.StringOr(context.workspace));
  RETURN_IF_ERROR(node.Locate(CheckWorkspaceName(workspace)));
  if (context.trust == Trust::kApi && workspace != context.workspace) {
    return node.Error("the workspace {} is not the request's, {}", Quote(workspace),
                      Quote(context.workspace));
  }
  return workspace;
}

// `{after: 15m, to: name}`; nothing for an absent node. Without a default, `after` is required.
absl::StatusOr<std::optional<Handover>> ParseHandover(const YamlNode& node,
                                                      std::optional<Millis> default_after) {
  if (!node.present()) return std::nullopt;
  RETURN_IF_ERROR(node.CheckKeys({"after", "to"}));
  Handover handover;
  ASSIGN_OR_RETURN(handover.to, node["to"].String());
  ASSIGN_OR_RETURN(handover.after, default_after ? node["after"].DurationOr(*default_after)
                                                 : node["after"].Duration());
  return handover;
}

absl::StatusOr<ContactGroup::Member> ParseMember(const YamlNode& node) {
  ContactGroup::Member member;
  if (!node.is_map()) {
    ASSIGN_OR_RETURN(member.contact, node.String());
    return member;
  }
  RETURN_IF_ERROR(node.CheckKeys({"name", "hours"}));
  ASSIGN_OR_RETURN(member.contact, node["name"].String());
  ASSIGN_OR_RETURN(member.hours, WeeklyWindows::FromYaml(node["hours"]));
  return member;
}

// The keys that a contact and a group have in common.
template <typename Item>
absl::Status ParseItemHead(const YamlNode& node, const ItemContext& context, Item& item) {
  item.origin = {context.trust, LocationOf(node), node};
  ASSIGN_OR_RETURN(item.name, ParseItemName(node));
  ASSIGN_OR_RETURN(item.workspace, ParseItemWorkspace(node, context));
  ASSIGN_OR_RETURN(item.disabled, node["disabled"].BoolOr(false));
  return absl::OkStatus();
}

absl::Status ParseGroupHandovers(const YamlNode& node, ContactGroup& group) {
  ASSIGN_OR_RETURN(group.escalate, ParseHandover(node["escalate"], std::nullopt));
  if (group.escalate && group.escalate->after == 0) {
    return node["escalate"].Error(
        "an escalation's `after` cannot be 0; notify both groups instead");
  }
  ASSIGN_OR_RETURN(group.fallback, ParseHandover(node["fallback"], kDefaultFallbackAfter));
  return absl::OkStatus();
}

absl::StatusOr<Receiver> ParseReceiverItem(const YamlNode& node, const ItemContext& context) {
  constexpr std::array<std::string_view, 2> kOwnKeys = {"fallback", "labels"};
  Receiver receiver;
  receiver.location = LocationOf(node);
  ASSIGN_OR_RETURN(receiver.destinations,
                   context.channels.ParseReceiver(node, context.trust, context.warnings, kOwnKeys));
  ASSIGN_OR_RETURN(receiver.name, ParseItemName(node));
  ASSIGN_OR_RETURN(receiver.fallback, ParseHandover(node["fallback"], kDefaultFallbackAfter));
  ASSIGN_OR_RETURN(const auto labels, node["labels"].StringPairs());
  for (const auto& [name, value] : labels) receiver.labels = receiver.labels.With(name, value);
  ASSIGN_OR_RETURN(const std::vector<YamlNode> keys, node.Entries());
  receiver.discards = std::ranges::none_of(keys, [](const YamlNode& key) {
    return key.key().ends_with("_configs") && key.present() &&
           !(key.is_list() && key.Items()->empty());
  });
  return receiver;
}

absl::StatusOr<InhibitRule> ParseInhibitRule(const YamlNode& node) {
  RETURN_IF_ERROR(node.CheckKeys({"name", "source_matchers", "source_match", "source_match_re",
                                  "target_matchers", "target_match", "target_match_re", "equal"}));
  InhibitRule rule;
  ASSIGN_OR_RETURN(rule.source, ParseMatcherKeys(node, "source_"));
  ASSIGN_OR_RETURN(rule.target, ParseMatcherKeys(node, "target_"));
  ASSIGN_OR_RETURN(rule.equal, node["equal"].Strings());
  return rule;
}

absl::Status AddTimeIntervals(const YamlNode& list, Routing& routing) {
  ASSIGN_OR_RETURN(const std::vector<YamlNode> items, list.Items());
  for (const YamlNode& item : items) {
    RETURN_IF_ERROR(item.CheckKeys({"name", "time_intervals"}));
    ASSIGN_OR_RETURN(const std::string name, ParseItemName(item));
    ASSIGN_OR_RETURN(auto intervals, CalendarIntervals::FromYaml(item["time_intervals"]));
    if (!routing.time_intervals.emplace(name, std::move(intervals)).second) {
      return item.Error("there are two time intervals named {}", Quote(name));
    }
  }
  return absl::OkStatus();
}

// Reads `route`, `receivers`, `inhibit_rules` and the time intervals, and no other key.
absl::StatusOr<Routing> ParseRoutingKeys(const YamlNode& node, const ItemContext& context) {
  Routing routing;
  routing.origin = {context.trust, LocationOf(node), node};
  ASSIGN_OR_RETURN(routing.route, ParseRouteTree(node["route"], context.channels.templates()));
  RETURN_IF_ERROR(ReadList(node["receivers"], routing.receivers, ParseReceiverItem, context));
  RETURN_IF_ERROR(ReadList(node["inhibit_rules"], routing.inhibit_rules, ParseInhibitRule));
  RETURN_IF_ERROR(AddTimeIntervals(node["time_intervals"], routing));
  RETURN_IF_ERROR(AddTimeIntervals(node["mute_time_intervals"], routing));
  return routing;
}

}  // namespace

std::string LocationOf(const YamlNode& node) {
  return fmt::format("{}:{}", node.file(), node.line());
}

absl::StatusOr<Contact> ParseContact(const YamlNode& node, const ItemContext& context) {
  RETURN_IF_ERROR(node.CheckKeys(WithKeys(
      Channels::ContactKeys(), {"name", "workspace", "disabled", "zone", "weekly_report"})));
  Contact contact;
  RETURN_IF_ERROR(ParseItemHead(node, context, contact));
  if (node["zone"].present()) {
    ASSIGN_OR_RETURN(const std::string name, node["zone"].String());
    const absl::StatusOr<absl::TimeZone> zone = LoadZone(name);
    RETURN_IF_ERROR(node["zone"].Locate(zone.status()));
    contact.zone = *zone;
  }
  ASSIGN_OR_RETURN(contact.destinations,
                   context.channels.ParseContact(node, contact.workspace, contact.name,
                                                 context.trust, context.warnings));
  ASSIGN_OR_RETURN(contact.weekly_report, node["weekly_report"].BoolOr(false));
  if (contact.weekly_report && !node["email"].present()) {
    return node["weekly_report"].Error(
        "the weekly report goes by mail, so the contact needs an email");
  }
  return contact;
}

absl::StatusOr<ContactGroup> ParseContactGroup(const YamlNode& node, const ItemContext& context) {
  RETURN_IF_ERROR(node.CheckKeys(
      {"name", "workspace", "disabled", "contacts", "rotas", "escalate", "fallback"}));
  ContactGroup group;
  RETURN_IF_ERROR(ParseItemHead(node, context, group));
  if (const YamlNode members = node["contacts"]; members.is_scalar()) {
    ASSIGN_OR_RETURN(group.members.emplace_back(), ParseMember(members));
  } else {
    RETURN_IF_ERROR(ReadList(members, group.members, ParseMember));
  }
  ASSIGN_OR_RETURN(group.rotas, node["rotas"].Strings());
  RETURN_IF_ERROR(ParseGroupHandovers(node, group));
  return group;
}

absl::StatusOr<ContactGroup> ParseRota(const YamlNode& node, const ItemContext& context) {
  RETURN_IF_ERROR(node.CheckKeys(
      {"name", "workspace", "disabled", "zone", "layers", "allow_gaps", "escalate", "fallback"}));
  ContactGroup rota;
  RETURN_IF_ERROR(ParseItemHead(node, context, rota));
  ASSIGN_OR_RETURN(RotaSchedule schedule, RotaSchedule::FromYaml(node));
  for (const std::string& name : schedule.ReachableContacts()) rota.members.push_back({name, {}});
  rota.schedule = std::make_shared<const RotaSchedule>(std::move(schedule));
  RETURN_IF_ERROR(ParseGroupHandovers(node, rota));
  return rota;
}

std::string RotaOverride::DefaultName(std::string_view rota_name, std::string_view contact_name,
                                      std::string_view start_text) {
  return fmt::format("{}: {} from {}", TruncateUtf8(rota_name, 100),
                     TruncateUtf8(contact_name, 100), TruncateUtf8(start_text, 40));
}

absl::StatusOr<RotaOverride> ParseRotaOverride(const YamlNode& node, const ItemContext& context) {
  RETURN_IF_ERROR(node.CheckKeys(
      {"name", "workspace", "disabled", "rota", "contact", "replaces", "start", "end"}));
  RotaOverride item;
  item.origin = {context.trust, LocationOf(node), node};
  ASSIGN_OR_RETURN(item.workspace, ParseItemWorkspace(node, context));
  ASSIGN_OR_RETURN(item.disabled, node["disabled"].BoolOr(false));
  ASSIGN_OR_RETURN(item.rota, ReadName(node["rota"]));
  ASSIGN_OR_RETURN(item.contact, ReadName(node["contact"]));
  ASSIGN_OR_RETURN(item.replaces, node["replaces"].StringOr(""));
  if (item.replaces == item.contact) {
    return node["replaces"].Error("the contact {} cannot replace itself", Quote(item.contact));
  }
  ASSIGN_OR_RETURN(item.start, RotaTime::FromYaml(node["start"]));
  ASSIGN_OR_RETURN(item.end, RotaTime::FromYaml(node["end"]));
  item.name = RotaOverride::DefaultName(item.rota, item.contact, *node["start"].String());
  if (node["name"].present()) {
    ASSIGN_OR_RETURN(item.name, ParseItemName(node));
  }
  return item;
}

absl::StatusOr<Routing> ParseWorkspaceRouting(const YamlNode& node, const ItemContext& context) {
  RETURN_IF_ERROR(node.CheckKeys({"workspace", "route", "receivers", "inhibit_rules",
                                  "time_intervals", "mute_time_intervals"}));
  ASSIGN_OR_RETURN(Routing routing, ParseRoutingKeys(node, context));
  ASSIGN_OR_RETURN(routing.workspace, ParseItemWorkspace(node, context));
  // Two workspaces may use one name for different receivers.
  for (Receiver& receiver : routing.receivers) {
    for (Destination& destination : receiver.destinations) {
      destination.id = fmt::format("workspace/{}/{}", routing.workspace, destination.id);
    }
  }
  return routing;
}

std::span<const std::string_view> NotifyConfigKeys() {
  static constexpr auto kKeys = std::to_array<std::string_view>(
      {"global", "notifiers", "templates", "heartbeat", "contacts", "contact_groups", "rotas",
       "rota_overrides", "route", "receivers", "inhibit_rules", "time_intervals",
       "mute_time_intervals", "workspace_routing", "history"});
  return kKeys;
}

absl::StatusOr<NotifyConfig> ParseNotifyConfig(const YamlNode& root,
                                               const std::filesystem::path& folder) {
  NotifyConfig config;
  ASSIGN_OR_RETURN(config.channels, Channels::Parse(root, folder, config.warnings));
  const ItemContext context{config.channels, Trust::kFile, kDefaultWorkspace, config.warnings};
  RETURN_IF_ERROR(ReadList(root["contacts"], config.contacts, ParseContact, context));
  RETURN_IF_ERROR(
      ReadList(root["contact_groups"], config.contact_groups, ParseContactGroup, context));
  RETURN_IF_ERROR(ReadList(root["rotas"], config.contact_groups, ParseRota, context));
  RETURN_IF_ERROR(
      ReadList(root["rota_overrides"], config.rota_overrides, ParseRotaOverride, context));
  ASSIGN_OR_RETURN(config.routing, ParseRoutingKeys(root, context));
  RETURN_IF_ERROR(ReadList(root["workspace_routing"], config.workspace_routing,
                           ParseWorkspaceRouting, context));
  const YamlNode timeout_node = root["global"]["resolve_timeout"];
  ASSIGN_OR_RETURN(const Millis timeout, timeout_node.DurationOr(config.resolve_timeout));
  if (timeout > 0) {
    config.resolve_timeout = timeout;
  } else {
    AddWarning(timeout_node,
               "a resolve_timeout of 0 has no effect, since an alert that is posted without an end "
               "would be told to no one; it stays 5m",
               config.warnings);
  }
  RETURN_IF_ERROR(root["history"].CheckKeys({"retention"}));
  ASSIGN_OR_RETURN(config.history_retention,
                   PositiveDurationOr(root["history"]["retention"], config.history_retention));
  RETURN_IF_ERROR(CheckNotifyConfig(config));
  return config;
}

}  // namespace tocsin::rules

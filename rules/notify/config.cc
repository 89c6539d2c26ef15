#include "rules/notify/config.h"

#include <algorithm>
#include <array>

#include "base/status.h"
#include "rules/notify/config_parts.h"
#include "storage/workspace.h"

namespace tocsin::rules {
namespace {

template <typename Item>
const Item* FindItem(const std::vector<Item>& items, std::string_view workspace,
                     std::string_view name) {
  const auto found = std::find_if(items.begin(), items.end(), [&](const Item& item) {
    return item.name == name && item.workspace == workspace;
  });
  return found == items.end() ? nullptr : &*found;
}

template <typename Item>
absl::StatusOr<std::vector<Item>> ParseItemList(const YamlNode& list, const ItemContext& context,
                                                absl::StatusOr<Item> (*parse)(const YamlNode&,
                                                                              const ItemContext&)) {
  ASSIGN_OR_RETURN(const std::vector<YamlNode> nodes, list.Items());
  std::vector<Item> items;
  for (const YamlNode& node : nodes) {
    ASSIGN_OR_RETURN(items.emplace_back(), parse(node, context));
  }
  return items;
}

absl::StatusOr<Millis> PositiveDurationOr(const YamlNode& node, Millis fallback) {
  ASSIGN_OR_RETURN(const Millis duration, node.DurationOr(fallback));
  if (duration == 0) return node.Error("{} cannot be 0", node.key());
  return duration;
}

}  // namespace

const Receiver* Routing::FindReceiver(std::string_view name) const {
  const auto found = std::find_if(receivers.begin(), receivers.end(),
                                  [&](const Receiver& receiver) { return receiver.name == name; });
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

std::span<const std::string_view> NotifyConfigKeys() {
  static constexpr auto kKeys = std::to_array<std::string_view>(
      {"global", "notifiers", "templates", "heartbeat", "contacts", "contact_groups", "route",
       "receivers", "inhibit_rules", "time_intervals", "mute_time_intervals", "workspace_routing",
       "alerting", "history", "tracing"});
  return kKeys;
}

absl::StatusOr<NotifyConfig> ParseNotifyConfig(const YamlNode& root,
                                               const std::filesystem::path& folder) {
  NotifyConfig config;
  ASSIGN_OR_RETURN(config.channels, Channels::Parse(root, folder, config.warnings));
  const ItemContext context{config.channels, Trust::kFile, kDefaultWorkspace, config.warnings};
  ASSIGN_OR_RETURN(config.contacts, ParseItemList(root["contacts"], context, ParseContact));
  ASSIGN_OR_RETURN(config.contact_groups,
                   ParseItemList(root["contact_groups"], context, ParseContactGroup));
  ASSIGN_OR_RETURN(config.routing, ParseRoutingKeys(root, context));
  ASSIGN_OR_RETURN(config.workspace_routing,
                   ParseItemList(root["workspace_routing"], context, ParseWorkspaceRouting));
  ASSIGN_OR_RETURN(config.forward, ParseForwardTargets(root["alerting"], folder));
  ASSIGN_OR_RETURN(config.resolve_timeout,
                   PositiveDurationOr(root["global"]["resolve_timeout"], config.resolve_timeout));
  RETURN_IF_ERROR(root["history"].CheckKeys({"retention"}));
  ASSIGN_OR_RETURN(config.history_retention,
                   PositiveDurationOr(root["history"]["retention"], config.history_retention));
  if (root["tracing"].present()) {
    config.warnings.push_back(LocationOf(root["tracing"]) +
                              ": \"tracing\" is not supported and has no effect");
  }
  RETURN_IF_ERROR(CheckNotifyConfig(config));
  return config;
}

}  // namespace tocsin::rules

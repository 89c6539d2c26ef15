// Parses contacts and contact groups.
#include <algorithm>

#include "base/status.h"
#include "base/strings.h"
#include "rules/notify/config.h"
#include "rules/notify/config_parts.h"
#include "storage/workspace.h"

namespace tocsin::rules {
namespace {

constexpr size_t kMaxItemNameBytes = 250;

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

}  // namespace

std::string LocationOf(const YamlNode& node) {
  return fmt::format("{}:{}", node.file(), node.line());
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

absl::StatusOr<Contact> ParseContact(const YamlNode& node, const ItemContext& context) {
  std::vector<std::string_view> keys = {"name", "workspace", "disabled"};
  keys.insert(keys.end(), Channels::ContactKeys().begin(), Channels::ContactKeys().end());
  RETURN_IF_ERROR(node.CheckKeys(keys));
  Contact contact;
  RETURN_IF_ERROR(ParseItemHead(node, context, contact));
  ASSIGN_OR_RETURN(contact.destinations,
                   context.channels.ParseContact(node, contact.workspace, contact.name,
                                                 context.trust, context.warnings));
  return contact;
}

absl::StatusOr<ContactGroup> ParseContactGroup(const YamlNode& node, const ItemContext& context) {
  RETURN_IF_ERROR(
      node.CheckKeys({"name", "workspace", "disabled", "contacts", "escalate", "fallback"}));
  ContactGroup group;
  RETURN_IF_ERROR(ParseItemHead(node, context, group));
  std::vector<YamlNode> members = {node["contacts"]};
  if (!members[0].is_scalar()) {
    ASSIGN_OR_RETURN(members, node["contacts"].Items());
  }
  for (const YamlNode& member : members) {
    ASSIGN_OR_RETURN(group.members.emplace_back(), ParseMember(member));
  }
  ASSIGN_OR_RETURN(group.escalate, ParseHandover(node["escalate"], std::nullopt));
  if (group.escalate && group.escalate->after == 0) {
    return node["escalate"].Error(
        "an escalation's `after` cannot be 0; notify both groups instead");
  }
  ASSIGN_OR_RETURN(group.fallback, ParseHandover(node["fallback"], kDefaultFallbackAfter));
  return group;
}

}  // namespace tocsin::rules

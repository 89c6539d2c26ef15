#include "rules/definitions/file_definitions.h"

#include <algorithm>

#include "rules/definitions/secret_table.h"
#include "rules/notify/config.h"

namespace tocsin::rules {
namespace {

// The shared routing's source is the whole of tocsin.yml.
YamlValue RoutingKeysOf(const YamlNode& source) {
  YamlValue body = YamlValue::Map();
  for (const std::string_view key :
       {"route", "receivers", "inhibit_rules", "time_intervals", "mute_time_intervals"}) {
    if (source[key].present()) body.Set(key, *YamlValue::From(source[key]));
  }
  return body;
}

// `slack_file` is shown as a `slack` that is secret, which is all that it means to a reader.
void RenameFileChannels(YamlValue& contact) {
  constexpr std::string_view kSuffix = "_file";
  for (YamlValue& entry : contact.children) {
    if (!entry.key.ends_with(kSuffix)) continue;
    const std::string plain = entry.key.substr(0, entry.key.size() - kSuffix.size());
    if (contact.Find(plain) == nullptr) entry.key = plain;
  }
}

}  // namespace

std::string FileDefinition::Location() const {
  return of_object ? std::string(source.file()) : LocationOf(source);
}

Definition FileDefinition::Show() const {
  YamlValue body =
      id.kind == DefinitionKind::kRouting ? RoutingKeysOf(source) : *YamlValue::From(source);
  if (!pack.empty()) {
    if (source.is_scalar()) body = YamlValue::Map();
    body.Set("name", YamlValue::Scalar(id.name));
    body.Set("template", YamlValue::Scalar(pack));
  }
  body.Erase("workspace");
  if (id.kind == DefinitionKind::kContact) RenameFileChannels(body);
  HideSecrets(id.kind, body);
  return {.id = id, .body = std::move(body), .file = Location()};
}

void AddItems(const AlertingConfig& from, AlertingConfig& to,
              std::optional<std::string_view> workspace) {
  const auto copy = [&](const auto& items, auto& list) {
    for (const auto& item : items) {
      if (!workspace || item.workspace == *workspace || item.workspace.empty())
        list.push_back(item);
    }
  };
  copy(from.notify.contacts, to.notify.contacts);
  copy(from.notify.contact_groups, to.notify.contact_groups);
  copy(from.notify.rota_overrides, to.notify.rota_overrides);
  copy(from.notify.workspace_routing, to.notify.workspace_routing);
  for (const std::string& name : from.notify.disabled_routing) {
    if (!workspace || name == *workspace) to.notify.disabled_routing.push_back(name);
  }
  copy(from.rule_templates, to.rule_templates);
  copy(from.groups, to.groups);
  copy(from.template_uses, to.template_uses);
}

AlertingConfig ItemsOfWorkspace(const AlertingConfig& config, std::string_view workspace) {
  AlertingConfig items;
  AddItems(config, items, workspace);
  return items;
}

std::vector<FileDefinition> ListFileDefinitions(const AlertingConfig& files,
                                                std::string_view workspace) {
  using enum DefinitionKind;
  const AlertingConfig items = ItemsOfWorkspace(files, workspace);
  std::vector<FileDefinition> list;
  const auto add = [&](DefinitionKind kind, std::string_view name, const YamlNode& source) {
    list.push_back({{kind, std::string(name)}, source});
  };
  for (const Contact& each : items.notify.contacts) add(kContact, each.name, each.origin.source);
  for (const ContactGroup& each : items.notify.contact_groups) {
    add(each.schedule != nullptr ? kRota : kContactGroup, each.name, each.origin.source);
  }
  for (const RotaOverride& each : items.notify.rota_overrides) {
    add(kRotaOverride, each.name, each.origin.source);
  }
  for (const RuleTemplate& each : items.rule_templates) add(kRuleTemplate, each.name, each.source);
  for (const RuleGroup& each : items.groups) {
    add(kRuleGroup, each.name, each.source);
    list.back().of_object = each.origin == RuleOrigin::kObject;
  }
  for (const TemplateUse& each : items.template_uses) {
    list.push_back(
        {{kTemplateUse, each.name}, each.source, each.is_pack ? each.template_name : ""});
  }
  for (const Routing& each : items.notify.workspace_routing) {
    add(kRouting, workspace, each.origin.source);
  }
  const YamlNode& shared = files.notify.routing.origin.source;
  if (workspace == kDefaultWorkspace && !RoutingKeysOf(shared).children.empty()) {
    add(kRouting, kSharedRoutingName, shared);
  }
  std::ranges::stable_sort(list, {}, &FileDefinition::id);
  return list;
}

}  // namespace tocsin::rules

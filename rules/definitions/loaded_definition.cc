#include "rules/definitions/loaded_definition.h"

#include <utility>

#include "base/status.h"
#include "base/yaml_paths.h"
#include "rules/model/rule_loader.h"

namespace tocsin::rules {
namespace {

template <typename Item>
absl::Status KeepItem(absl::StatusOr<Item> item, LoadedDefinition& loaded) {
  if (!item.ok()) return item.status();
  if constexpr (std::is_same_v<decltype(item->origin), RuleOrigin>) item->origin = RuleOrigin::kApi;
  loaded.item = *std::move(item);
  return absl::OkStatus();
}

// So that the loss of one provider from the configuration does not silence the other channels.
Contact SalvageContact(const YamlValue& body, const std::string& name, const ItemContext& context) {
  Contact contact{.workspace = std::string(context.workspace), .name = name};
  contact.origin.trust = context.trust;
  std::vector<std::string> ignored;
  for (const YamlValue& entry : body.children) {
    YamlValue alone = YamlValue::Map();
    alone.Set(entry.key, entry);
    const YamlNode node = ParseYaml(alone.ToYaml(), "").value_or(YamlNode());
    contact.disabled |= node["disabled"].Bool().value_or(false);
    const auto found =
        context.channels.ParseContact(node, context.workspace, name, context.trust, ignored);
    if (!found.ok()) continue;
    contact.destinations.insert(contact.destinations.end(), found->begin(), found->end());
  }
  return contact;
}

// `disabled` is no key of a routing in a file, where one can simply be left out.
absl::Status ParseOwnRouting(YamlValue body, const ItemContext& context, LoadedDefinition& loaded) {
  ASSIGN_OR_RETURN(const bool disabled, loaded.source["disabled"].BoolOr(false));
  body.Erase("disabled");
  ASSIGN_OR_RETURN(loaded.source, ParseYaml(body.ToYaml(), loaded.id.ToString()));
  RETURN_IF_ERROR(KeepItem(ParseWorkspaceRouting(loaded.source, context), loaded));
  if (disabled) loaded.item = {};
  return absl::OkStatus();
}

absl::Status ParseStored(const ItemContext& context, LoadedDefinition& loaded) {
  RETURN_IF_ERROR(WithContext(loaded.stored.damage, loaded.id.ToString()));
  YamlValue body = loaded.stored.body;
  PutBackSecrets(loaded.id.kind, body, loaded.stored.secrets);
  body.Set("workspace", YamlValue::Scalar(context.workspace));
  ASSIGN_OR_RETURN(loaded.source, ParseYaml(body.ToYaml(), loaded.id.ToString()));
  const YamlNode& node = loaded.source;
  switch (loaded.id.kind) {
    case DefinitionKind::kContact: {
      absl::Status status = KeepItem(ParseContact(node, context), loaded);
      if (!status.ok()) loaded.item = SalvageContact(body, loaded.id.name, context);
      return status;
    }
    case DefinitionKind::kContactGroup:
      return KeepItem(ParseContactGroup(node, context), loaded);
    case DefinitionKind::kRota:
      return KeepItem(ParseRota(node, context), loaded);
    case DefinitionKind::kRotaOverride:
      return KeepItem(ParseRotaOverride(node, context), loaded);
    case DefinitionKind::kRuleTemplate:
      return KeepItem(ParseRuleTemplate(node), loaded);
    case DefinitionKind::kRuleGroup:
      return KeepItem(ParseRuleGroup(node, context.warnings), loaded);
    case DefinitionKind::kTemplateUse:
      return KeepItem(ParseTemplateUse(node), loaded);
    case DefinitionKind::kRouting:
      break;
  }
  return ParseOwnRouting(std::move(body), context, loaded);
}

}  // namespace

std::string LoadedDefinition::WithPaths(std::string_view message) const {
  return WithYamlPaths(message, source, id.ToString());
}

LoadedPtr LoadDefinition(std::string_view workspace, DefinitionId id, StoredDefinition stored,
                         const Channels& channels) {
  auto loaded = std::make_shared<LoadedDefinition>();
  loaded->id = std::move(id);
  loaded->stored = std::move(stored);
  loaded->status = ParseStored({channels, Trust::kApi, workspace, loaded->warnings}, *loaded);
  return loaded;
}

}  // namespace tocsin::rules

// The things that alerting is made of, as the API names and shows them.
#pragma once

#include <absl/status/statusor.h>

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/yaml_value.h"
#include "rules/notify/config.h"

namespace tocsin::rules {

// A kind refers only to itself and to kinds above it, except that a group may name a rota.
enum class DefinitionKind : uint8_t {
  kContact,
  kContactGroup,
  kRota,
  kRotaOverride,
  kRuleTemplate,
  kRuleGroup,
  kTemplateUse,
  kRouting,
};

struct DefinitionKindInfo {
  DefinitionKind kind;
  std::string_view name;      // in the API and in stored keys
  std::string_view words;     // in messages
  std::string_view list_key;  // of the list that holds this kind in a file
};

inline constexpr auto kDefinitionKinds = std::to_array<DefinitionKindInfo>({
    {DefinitionKind::kContact, "contact", "contact", "contacts"},
    {DefinitionKind::kContactGroup, "contact_group", "contact group", "contact_groups"},
    {DefinitionKind::kRota, "rota", "rota", "rotas"},
    {DefinitionKind::kRotaOverride, "rota_override", "rota override", "rota_overrides"},
    {DefinitionKind::kRuleTemplate, "rule_template", "rule template", "rule_templates"},
    {DefinitionKind::kRuleGroup, "rule_group", "rule group", "groups"},
    {DefinitionKind::kTemplateUse, "template_use", "template use", "apply_templates"},
    {DefinitionKind::kRouting, "routing", "routing", "workspace_routing"},
});

constexpr const DefinitionKindInfo& InfoOf(DefinitionKind kind) {
  return kDefinitionKinds[static_cast<size_t>(kind)];
}

inline absl::StatusOr<DefinitionKind> ParseDefinitionKind(std::string_view name) {
  std::vector<std::string_view> names;
  for (const DefinitionKindInfo& info : kDefinitionKinds) {
    if (info.name == name) return info.kind;
    names.push_back(info.name);
  }
  return InvalidArgument("the kind is {}; it must be one of {}",
                         name.empty() ? "missing" : Quote(TruncateUtf8(name, 60)),
                         Join(names, ", "));
}

// The name of the routing at the top level of tocsin.yml. A workspace's own has its name.
inline constexpr std::string_view kSharedRoutingName = "*";

// Within a workspace.
struct DefinitionId {
  DefinitionKind kind = DefinitionKind::kContact;
  std::string name;

  // The id that `body` gives itself. The name is empty if it has none.
  static DefinitionId Of(DefinitionKind kind, const YamlValue& body, std::string_view workspace) {
    std::string_view name = kind == DefinitionKind::kRouting ? workspace : body.TextOf("name");
    if (name.empty() && kind == DefinitionKind::kTemplateUse) name = body.TextOf("template");
    if (name.empty() && kind == DefinitionKind::kRotaOverride) {
      return {kind, RotaOverride::DefaultName(body.TextOf("rota"), body.TextOf("contact"),
                                              body.TextOf("start"))};
    }
    return {kind, std::string(name)};
  }

  // Such as `contact group "gpu-team"`.
  std::string ToString() const {
    return fmt::format("{} {}", InfoOf(kind).words, Quote(TruncateUtf8(name, 250)));
  }

  auto operator<=>(const DefinitionId&) const = default;
};

struct Definition {
  DefinitionId id;
  // As an item of a file, but without `workspace`, and with a placeholder for each secret.
  YamlValue body;
  // "file:line"; empty if it was made through the API.
  std::string file;

  // The rest is only for those made through the API.
  uint64_t version = 0;
  Millis updated_at = 0;
  // Why it is not in effect, or only in part.
  std::string problem;
  std::vector<std::string> warnings;
};

struct DefinitionFilter {
  std::optional<DefinitionKind> kind;
  std::string name;  // empty for any
  bool with_files = true;

  bool Passes(const DefinitionId& id) const {
    return kind.value_or(id.kind) == id.kind && (name.empty() || name == id.name);
  }
};

// Where an imported rule group came from; empty if that is not known.
struct GroupSource {
  std::string object;  // "NAMESPACE/NAME" of a PrometheusRule
  std::string file;    // otherwise, the path of a rule file
  std::string group;   // the name that it has there

  bool empty() const { return object.empty() && file.empty(); }
  bool operator==(const GroupSource&) const = default;
};

struct DefinitionWrite {
  enum class Mode { kCreate, kUpdate, kCreateOrReplace };

  DefinitionKind kind = DefinitionKind::kContact;
  // A placeholder of the definition that it replaces keeps that secret.
  YamlValue body;
  Mode mode = Mode::kCreate;
  uint64_t version = 0;  // for kUpdate: the one that was read
  // With this, a rule group may be stored under another name: see group_names.h.
  GroupSource source{};
};

struct DefinitionOptions {
  // The workspaces whose rules may have other workspaces in their `scope`.
  std::vector<std::string> cross_workspace;

  Millis min_interval = kSecond;
  size_t max_bytes = size_t{1} << 20;  // of one definition
  // In one workspace.
  size_t max_definitions = 10'000;
  size_t max_rules = 20'000;
  size_t max_workspace_bytes = size_t{16} << 20;
  // In all.
  size_t max_workspaces = 10'000;
  size_t max_total_bytes = size_t{256} << 20;
};

}  // namespace tocsin::rules

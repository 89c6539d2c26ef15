// Rule templates: a named set of rules with parameters, which is applied to a workspace.
#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <string>
#include <vector>

#include "base/yaml.h"
#include "rules/model/rule.h"

namespace tocsin::rules {

// Rules refer to it as `<<name>>`. Whatever its value, it stays one number, name, text or vector.
struct TemplateParameter {
  enum class Type { kNumber, kDuration, kName, kText, kLookup };

  std::string name;
  Type type = Type::kText;
  std::string description;
  std::optional<std::string> default_value;  // without one, a value must be given
  // For kLookup: the series that get a number, and the label that chooses it.
  std::string metric;
  std::string label;
};

struct RuleTemplate {
  std::string name;
  std::string description;
  // If not empty, only this workspace may apply it.
  std::string workspace;
  RuleOrigin origin = RuleOrigin::kFile;
  YamlNode source;
  std::vector<TemplateParameter> parameters;
  bool is_pack = false;
};

// One application of a template. It becomes one rule group.
struct TemplateUse {
  std::string template_name;
  // The name of the group; by default, the template's.
  std::string name;
  std::string workspace{kDefaultWorkspace};
  RuleOrigin origin = RuleOrigin::kFile;
  YamlNode source;
  // From `packs`: it means the built-in template, even where the user has one of that name.
  bool is_pack = false;
};

// An item of `rule_templates`. Its rules are checked in full only if every parameter has a default;
// otherwise when it is applied.
absl::StatusOr<RuleTemplate> ParseRuleTemplate(const YamlNode& node);

// The same without a look at its rules.
absl::StatusOr<RuleTemplate> ReadTemplateHeading(const YamlNode& node);

// An item of `apply_templates`.
absl::StatusOr<TemplateUse> ParseTemplateUse(const YamlNode& node);

absl::StatusOr<RuleGroup> ApplyTemplate(const RuleTemplate& rule_template, const TemplateUse& use,
                                        std::vector<std::string>& warnings);

}  // namespace tocsin::rules

#include "rules/model/rule_template.h"

#include <algorithm>
#include <cmath>

#include "base/numbers.h"
#include "base/strings.h"
#include "base/time_text.h"
#include "rules/model/fields.h"
#include "rules/model/lookup_parameter.h"
#include "rules/model/substitution.h"

namespace tocsin::rules {
namespace {

using ParameterType = TemplateParameter::Type;

// The value in its one spelling.
absl::StatusOr<std::string> ReadParameterValue(const YamlNode& node,
                                               const TemplateParameter& parameter) {
  const ParameterType type = parameter.type;
  if (type == ParameterType::kLookup) return ReadLookup(node, parameter.metric, parameter.label);
  if (type == ParameterType::kNumber) {
    ASSIGN_OR_RETURN(const double number, node.Double());
    if (!std::isfinite(number)) return node.Error("{} must be a finite number", Quote(node.key()));
    return FormatDouble(number);
  }
  if (type == ParameterType::kDuration) {
    ASSIGN_OR_RETURN(const Millis duration, node.Duration());
    return FormatDuration(duration);
  }
  ASSIGN_OR_RETURN(std::string text, node.String());
  if (type == ParameterType::kName && !IsPlainMetricName(text)) {
    return node.Error("{} must be the name of a metric or a label, not {}", Quote(node.key()),
                      Quote(text));
  }
  return text;
}

ParameterType TypeOfDefault(const YamlNode& node) {
  if (node.Double().ok()) return ParameterType::kNumber;
  return node.Duration().ok() ? ParameterType::kDuration : ParameterType::kText;
}

// `name: default`, or `name: {type, default, description}`.
absl::StatusOr<TemplateParameter> ReadParameter(const YamlNode& node) {
  TemplateParameter parameter;
  parameter.name = node.key();
  if (!IsPlainLabelName(parameter.name)) {
    return node.Error("{} cannot name a parameter; use letters, digits and _", Quote(node.key()));
  }
  if (node.is_map())
    RETURN_IF_ERROR(node.CheckKeys({"type", "default", "description", "metric", "label"}));
  ASSIGN_OR_RETURN(parameter.description, node["description"].StringOr(""));
  const YamlNode fallback = node.is_map() ? node["default"] : node;
  parameter.type = TypeOfDefault(fallback);
  if (node["type"].present()) {
    ASSIGN_OR_RETURN(parameter.type, ReadChoice<ParameterType>(
                                         node["type"], {{"number", ParameterType::kNumber},
                                                        {"duration", ParameterType::kDuration},
                                                        {"name", ParameterType::kName},
                                                        {"text", ParameterType::kText},
                                                        {"lookup", ParameterType::kLookup}}));
  }
  ASSIGN_OR_RETURN(parameter.metric, node["metric"].StringOr(""));
  ASSIGN_OR_RETURN(parameter.label, node["label"].StringOr(""));
  if (parameter.type == ParameterType::kLookup
          ? !IsPlainMetricName(parameter.metric) || !IsPlainLabelName(parameter.label)
          : !parameter.metric.empty() || !parameter.label.empty()) {
    return node.Error(R"(a lookup, and no other type, has the names of a "metric" and a "label")");
  }
  if (fallback.present()) {
    ASSIGN_OR_RETURN(parameter.default_value, ReadParameterValue(fallback, parameter));
  }
  return parameter;
}

absl::StatusOr<ParameterValues> ReadParameterValues(const RuleTemplate& rule_template,
                                                    const YamlNode& given) {
  KeyList names;
  for (const TemplateParameter& parameter : rule_template.parameters) {
    names.push_back(parameter.name);
  }
  RETURN_IF_ERROR(given.CheckKeys(names));
  ParameterValues values;
  for (const TemplateParameter& parameter : rule_template.parameters) {
    ParameterValue& value = values[parameter.name];
    value.is_free_text = parameter.type == ParameterType::kText;
    if (given[parameter.name].present()) {
      ASSIGN_OR_RETURN(value.text, ReadParameterValue(given[parameter.name], parameter));
    } else if (parameter.default_value) {
      value.text = *parameter.default_value;
    } else {
      return given.Error(R"(the template {} needs a value for {} in "params")",
                         Quote(rule_template.name), Quote(parameter.name));
    }
  }
  return values;
}

// As far as that can be done before the template is applied.
absl::Status CheckTemplateRules(const RuleTemplate& rule_template) {
  const YamlNode rules = rule_template.source["rules"];
  ASSIGN_OR_RETURN(const std::vector<YamlNode> items, rules.Items());
  if (items.empty()) return rules.Error("a template needs at least one rule");
  ParameterValues blanks;
  for (const TemplateParameter& parameter : rule_template.parameters) blanks[parameter.name];
  RETURN_IF_ERROR(Substitute(rules, blanks).status());
  const auto has_default = [](const TemplateParameter& p) { return p.default_value.has_value(); };
  if (!std::ranges::all_of(rule_template.parameters, has_default)) return absl::OkStatus();
  std::vector<std::string> repeated_on_use;
  return ApplyTemplate(rule_template, {}, repeated_on_use).status();
}

absl::Status DisableRules(const YamlNode& node, RuleGroup& group) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, node.Strings());
  for (const std::string& name : names) {
    KeyList others;
    for (RulePtr& rule : group.rules) {
      if (rule->name != name) {
        others.push_back(rule->name);
        continue;
      }
      auto copy = std::make_shared<Rule>(*rule);
      copy->disabled = true;
      rule = std::move(copy);
    }
    if (others.size() < group.rules.size()) continue;
    return node.Error("the template {} has no rule {}{}", Quote(group.from_template), Quote(name),
                      Suggestion(name, others));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<RuleTemplate> ReadTemplateHeading(const YamlNode& node) {
  RETURN_IF_ERROR(
      node.CheckKeys(GroupSettingKeys({"name", "description", "workspace", "params", "rules"})));
  RuleTemplate rule_template{.source = node};
  ASSIGN_OR_RETURN(rule_template.name, ReadName(node["name"]));
  ASSIGN_OR_RETURN(rule_template.description, node["description"].StringOr(""));
  ASSIGN_OR_RETURN(rule_template.workspace, ReadWorkspace(node["workspace"], ""));
  ASSIGN_OR_RETURN(const std::vector<YamlNode> parameters, node["params"].Entries());
  for (const YamlNode& parameter : parameters) {
    ASSIGN_OR_RETURN(rule_template.parameters.emplace_back(), ReadParameter(parameter));
  }
  return rule_template;
}

absl::StatusOr<RuleTemplate> ParseRuleTemplate(const YamlNode& node) {
  ASSIGN_OR_RETURN(RuleTemplate rule_template, ReadTemplateHeading(node));
  RETURN_IF_ERROR(CheckTemplateRules(rule_template));
  return rule_template;
}

absl::StatusOr<TemplateUse> ParseTemplateUse(const YamlNode& node) {
  RETURN_IF_ERROR(node.CheckKeys(
      GroupSettingKeys({"template", "name", "workspace", "params", "disabled_rules"})));
  TemplateUse use{.source = node};
  ASSIGN_OR_RETURN(use.template_name, ReadName(node["template"]));
  ASSIGN_OR_RETURN(use.name, ReadName(node[node["name"].present() ? "name" : "template"]));
  ASSIGN_OR_RETURN(use.workspace, ReadWorkspace(node["workspace"], kDefaultWorkspace));
  return use;
}

absl::StatusOr<RuleGroup> ApplyTemplate(const RuleTemplate& rule_template, const TemplateUse& use,
                                        std::vector<std::string>& warnings) {
  RuleGroup group;
  group.name = use.name;
  group.workspace = use.workspace;
  group.origin = use.origin;
  group.source = use.source;
  group.from_template = rule_template.name;
  RuleDefaults defaults{.group = group.name, .labels_only_alerts = rule_template.is_pack};
  RETURN_IF_ERROR(ReadGroupSettings(rule_template.source, group, defaults));
  RETURN_IF_ERROR(ReadGroupSettings(use.source, group, defaults));
  ASSIGN_OR_RETURN(const ParameterValues values,
                   ReadParameterValues(rule_template, use.source["params"]));
  const absl::StatusOr<YamlNode> rules = Substitute(rule_template.source["rules"], values);
  // A value can be at fault as well as the template, so the error names both places.
  RETURN_IF_ERROR(use.source.Locate(rules.ok() ? ReadRules(*rules, defaults, group, warnings)
                                               : rules.status()));
  RETURN_IF_ERROR(DisableRules(use.source["disabled_rules"], group));
  return group;
}

}  // namespace tocsin::rules

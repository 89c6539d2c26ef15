// One rule: see ParseRule in rule_loader.h.

#include <xxhash.h>

#include <algorithm>

#include "base/bytes.h"
#include "base/strings.h"
#include "rules/model/fields.h"
#include "rules/model/rule_kinds.h"
#include "rules/model/rule_loader.h"

namespace tocsin::rules {
namespace {

constexpr std::string_view kRecordingKeys[] = {"record",   "expr", "labels",
                                               "disabled", "unit", "help"};

KeyList AllRuleKeys() {
  KeyList keys =
      WithKeys(kInheritedKeys, {"alert", "expr", "for", "keep_firing_for", "annotations", "times",
                                "recovery_threshold", "on_no_data", "forget_after", "scope"});
  for (const std::string_view key : ThresholdKeys()) keys.push_back(key);
  return WithKeys(keys, {"record", "unit", "help", "objective"});
}

absl::Status CheckRuleKeys(const YamlNode& node) {
  static const KeyList kAllKeys = AllRuleKeys();
  RETURN_IF_ERROR(node.CheckKeys(kAllKeys));
  const bool records = node["record"].present();
  if (records == node["alert"].present()) {
    return node.Error(R"(a rule needs a name in either "alert" or "record"{})",
                      records ? ", not in both" : "");
  }
  if (!records) {
    for (const std::string_view key : {"unit", "help"}) {
      if (node[key].present()) return node[key].Error("{} is for recording rules", Quote(key));
    }
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const std::vector<YamlNode> entries, node.Entries());
  for (const YamlNode& entry : entries) {
    if (!entry.present() || std::ranges::count(kRecordingKeys, entry.key()) != 0) continue;
    // Tools that write rule files spell out these empty values, and Prometheus lets them pass.
    if (entry.is_map() ? entry.Entries()->empty() : entry.Duration().value_or(1) == 0) continue;
    return entry.Error("a recording rule cannot have {}", Quote(entry.key()));
  }
  return absl::OkStatus();
}

absl::Status ReadNoDataPolicy(Rule& rule, std::vector<std::string>& warnings) {
  if (const YamlNode policy = rule.source["on_no_data"]; policy.present()) {
    ASSIGN_OR_RETURN(rule.on_no_data,
                     ReadChoice<NoDataPolicy>(policy, {{"resolve", NoDataPolicy::kResolve},
                                                       {"keep", NoDataPolicy::kKeep},
                                                       {"alert", NoDataPolicy::kAlert}}));
  }
  const YamlNode forget_after = rule.source["forget_after"];
  if (!forget_after.present()) return absl::OkStatus();
  ASSIGN_OR_RETURN(rule.forget_after, ReadPositiveDuration(forget_after));
  if (rule.on_no_data == NoDataPolicy::kResolve) {
    AddWarning(forget_after, R"("forget_after" does nothing unless "on_no_data" is keep or alert)",
               warnings);
  }
  return absl::OkStatus();
}

// `all`, or a list of workspaces.
absl::Status ReadScope(const YamlNode& node, Scope& scope) {
  if (!node.present()) return absl::OkStatus();
  scope.all = node.is_scalar() && NormalWord(*node.String()) == "all";
  if (scope.all) return absl::OkStatus();
  ASSIGN_OR_RETURN(scope.workspaces, node.Strings());
  if (scope.workspaces.empty()) return node.Error(R"("scope" is all, or at least one workspace)");
  for (const std::string& name : scope.workspaces) {
    RETURN_IF_ERROR(node.Locate(CheckWorkspaceName(name)));
  }
  std::ranges::sort(scope.workspaces);
  scope.workspaces.erase(std::ranges::unique(scope.workspaces).begin(), scope.workspaces.end());
  return absl::OkStatus();
}

absl::Status CompileAlertingRule(Rule& rule, std::vector<std::string>& warnings) {
  const YamlNode& node = rule.source;
  const KeyList keys = ThresholdKeys();
  if (node["expr"].present()) {
    rule.kind = RuleKind::kPromql;
    RETURN_IF_ERROR(CompilePromqlRule(rule, warnings));
  } else if (std::ranges::any_of(keys, [&](std::string_view key) { return node[key].present(); })) {
    rule.kind = RuleKind::kThreshold;
    RETURN_IF_ERROR(CompileThresholdRule(rule, warnings));
  } else {
    return node.Error(R"(the rule {} needs either "expr", or "metric" and "levels")",
                      Quote(rule.name));
  }
  RETURN_IF_ERROR(ReadLabels(node["annotations"], LabelText::kTemplate, rule.annotations));
  ASSIGN_OR_RETURN(rule.hold_for, node["for"].DurationOr(0));
  // A series in trouble often crosses the edge of its band again and again.
  constexpr int kCalmPeriods = 6;
  const Millis calm = rule.anomaly ? std::min(rule.anomaly->period, kHour / kCalmPeriods) : 0;
  ASSIGN_OR_RETURN(rule.keep_firing_for, node["keep_firing_for"].DurationOr(calm * kCalmPeriods));
  RETURN_IF_ERROR(ReadNoDataPolicy(rule, warnings));
  return ReadScope(node["scope"], rule.scope);
}

// Stored, so it must never change. Rules of one name often differ only in their `severity`, and
// the hash keeps each with its own state when the other is added, moved or removed.
std::string MakeRuleId(std::string_view group, const Rule& rule) {
  std::string bytes;
  PutString(bytes, group);
  for (const TemplatedLabel& label : rule.labels) {
    PutString(bytes, label.name);
    PutString(bytes, label.value.text());
  }
  const auto hash = static_cast<uint32_t>(XXH3_64bits(bytes.data(), bytes.size()));
  return fmt::format("{}/{}/{:08x}", group, rule.name, hash);
}

}  // namespace

absl::StatusOr<Rule> ParseRule(const YamlNode& node, const RuleDefaults& defaults,
                               std::vector<std::string>& warnings) {
  RETURN_IF_ERROR(CheckRuleKeys(node));
  const bool records = node["record"].present();
  Rule rule = defaults.rule;
  rule.source = node;
  ASSIGN_OR_RETURN(rule.name, ReadName(node[records ? "record" : "alert"]));
  if (records && defaults.labels_only_alerts) rule.labels.clear();
  RETURN_IF_ERROR(ReadInherited(node, rule));
  // A recording rule inherits nothing that concerns notifications.
  if (records) {
    rule = {.name = rule.name, .source = node, .disabled = rule.disabled, .labels = rule.labels};
  }
  RETURN_IF_ERROR(records ? CompileRecordingRule(rule) : CompileAlertingRule(rule, warnings));
  rule.id = MakeRuleId(defaults.group, rule);
  return rule;
}

}  // namespace tocsin::rules

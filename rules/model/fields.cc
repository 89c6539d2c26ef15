#include "rules/model/fields.h"

#include <algorithm>

#include "base/strings.h"
#include "rules/model/objective.h"

namespace tocsin::rules {
namespace {

absl::Status ReadWindows(const YamlNode& node, WeeklyWindows& windows) {
  if (!node.present()) return absl::OkStatus();
  ASSIGN_OR_RETURN(windows, WeeklyWindows::FromYaml(node));
  return absl::OkStatus();
}

absl::StatusOr<PossibleCause> ReadPossibleCause(const YamlNode& node) {
  RETURN_IF_ERROR(node.CheckKeys({"alerts", "equal", "equal_if_set", "only_if", "within"}));
  PossibleCause cause;
  ASSIGN_OR_RETURN(cause.alerts, node["alerts"].Strings());
  ASSIGN_OR_RETURN(cause.equal, node["equal"].Strings());
  if (cause.alerts.empty() || cause.equal.empty()) {
    return node.Error(
        R"(each item of "caused_by" needs a name in "alerts" and a label in "equal")");
  }
  ASSIGN_OR_RETURN(cause.equal_if_set, node["equal_if_set"].Strings());
  ASSIGN_OR_RETURN(const auto only_if, node["only_if"].StringPairs());
  for (const auto& [name, value] : only_if) cause.only_if = cause.only_if.With(name, value);
  if (node["within"].present()) {
    ASSIGN_OR_RETURN(cause.within, ReadPositiveDuration(node["within"]));
  }
  return cause;
}

// Lays what `node` has over `policy`. A plain list of names in `by` is one list.
absl::Status ReadIncident(const YamlNode& node, IncidentPolicy& policy) {
  constexpr int kHighestRank = 1000;
  RETURN_IF_ERROR(node.CheckKeys({"by", "rank", "caused_by"}));
  if (node["caused_by"].present()) {
    RETURN_IF_ERROR(ReadList(node["caused_by"], policy.caused_by.emplace(), ReadPossibleCause));
  }
  if (node["rank"].present()) {
    ASSIGN_OR_RETURN(const int64_t rank, node["rank"].Int());
    if (rank < 0 || rank > kHighestRank) {
      return node["rank"].Error(R"("rank" is {}; it must be from 0 to {})", rank, kHighestRank);
    }
    policy.rank = static_cast<int>(rank);
  }
  if (!node["by"].present()) return absl::OkStatus();
  ASSIGN_OR_RETURN(std::vector<YamlNode> lists, node["by"].Items());
  if (!lists.empty() && lists.front().is_scalar()) lists = {node["by"]};
  policy.by.clear();
  for (const YamlNode& list : lists) {
    ASSIGN_OR_RETURN(policy.by.emplace_back(), list.Strings());
    if (policy.by.back().empty()) return list.Error(R"(each list in "by" needs a label name)");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> ReadWorkspace(const YamlNode& node, std::string_view fallback) {
  if (!node.present()) return std::string(fallback);
  ASSIGN_OR_RETURN(std::string name, node.String());
  RETURN_IF_ERROR(node.Locate(CheckWorkspaceName(name)));
  return name;
}

std::string LiteralTemplate(std::string_view text) {
  if (text.find_first_of("{}") == std::string_view::npos) return std::string(text);
  return "{{ " + Quote(text) + " }}";
}

absl::Status ReadLabels(const YamlNode& node, LabelText text, std::vector<TemplatedLabel>& labels) {
  ASSIGN_OR_RETURN(const std::vector<YamlNode> entries, node.Entries());
  for (const YamlNode& entry : entries) {
    const std::string name(entry.key());
    if (name.empty() || name == kMetricNameLabel) {
      return entry.Error("{} cannot be a name in {}", Quote(name), Quote(node.key()));
    }
    ASSIGN_OR_RETURN(const std::string value, entry.StringOr(""));
    auto parsed =
        AnnotationTemplate::Parse(text == LabelText::kLiteral ? LiteralTemplate(value) : value);
    if (!parsed.ok()) return entry.Locate(WithContext(parsed.status(), name));
    auto place = std::ranges::lower_bound(labels, name, {}, &TemplatedLabel::name);
    if (place == labels.end() || place->name != name) place = labels.insert(place, {name, {}});
    place->value = *std::move(parsed);
  }
  return absl::OkStatus();
}

absl::Status ReadInherited(const YamlNode& node, Rule& rule) {
  RETURN_IF_ERROR(ReadLabels(node["tags"], LabelText::kLiteral, rule.labels));
  const LabelText text = node["record"].present() ? LabelText::kLiteral : LabelText::kTemplate;
  RETURN_IF_ERROR(ReadLabels(node["labels"], text, rule.labels));
  if (node["notify"].present()) {
    ASSIGN_OR_RETURN(rule.notify, node["notify"].Strings());
  }
  if (node["mute_period"].present()) {
    ASSIGN_OR_RETURN(rule.mute_period, ReadPositiveDuration(node["mute_period"]));
  }
  RETURN_IF_ERROR(ReadIncident(node["incident"], rule.incident));
  RETURN_IF_ERROR(ReadWindows(node["effective"], rule.effective));
  RETURN_IF_ERROR(ReadWindows(node["not_effective"], rule.not_effective));
  ASSIGN_OR_RETURN(const bool disabled, node["disabled"].BoolOr(false));
  rule.disabled |= disabled;
  return absl::OkStatus();
}

KeyList GroupSettingKeys(std::initializer_list<std::string_view> more) {
  return WithKeys(WithKeys(kInheritedKeys, {"interval", "query_offset", "limit"}), more);
}

absl::Status ReadGroupSettings(const YamlNode& node, RuleGroup& group, RuleDefaults& defaults) {
  // In Prometheus an interval of 0 stands for the default.
  ASSIGN_OR_RETURN(const Millis interval, node["interval"].DurationOr(0));
  if (interval > 0) group.interval = interval;
  if (node["query_offset"].present()) {
    ASSIGN_OR_RETURN(group.query_offset, node["query_offset"].Duration());
  }
  if (node["limit"].present()) {
    ASSIGN_OR_RETURN(const int64_t limit, node["limit"].Int());
    group.limit = std::max<int64_t>(limit, 0);
  }
  return ReadInherited(node, defaults.rule);
}

absl::Status ReadRules(const YamlNode& list, const RuleDefaults& defaults, RuleGroup& group,
                       std::vector<std::string>& warnings) {
  ASSIGN_OR_RETURN(const std::vector<YamlNode> items, list.Items());
  std::vector<Rule> rules;
  std::vector<Objective> objectives;
  ptrdiff_t after_objectives = 0;
  for (size_t item = 0; item < items.size(); ++item) {
    if (IsObjective(items[item])) {
      ASSIGN_OR_RETURN(objectives.emplace_back(), ParseObjective(items[item]));
      objectives.back().item = item;
      after_objectives = std::ssize(rules);
    } else {
      ASSIGN_OR_RETURN(rules.emplace_back(), ParseRule(items[item], defaults, warnings));
      rules.back().item = item;
    }
  }
  // The rules of all objectives take the place of the last.
  ASSIGN_OR_RETURN(const std::vector<Rule> made, CompileObjectives(objectives, defaults, warnings));
  rules.insert(rules.begin() + after_objectives, made.begin(), made.end());
  for (Rule& rule : rules) group.rules.push_back(std::make_shared<const Rule>(std::move(rule)));
  return absl::OkStatus();
}

}  // namespace tocsin::rules

// Writes the rules of an objective as a user would, and compiles them: see objective.h.
#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "base/numbers.h"
#include "base/strings.h"
#include "base/time_text.h"
#include "base/yaml_value.h"
#include "rules/model/fields.h"
#include "rules/model/objective.h"

namespace tocsin::rules {
namespace {

constexpr std::string_view kPresentBurn = "objective:burn";

// An alert that fires when the burn is too high over a long and a short window.
struct BurnAlert {
  std::string_view key;
  std::string_view metric;
  std::string_view name;
  std::string_view severity;
  std::string_view rank;
  std::string_view long_window;
  std::string_view short_window;  // empty for the burn of the moment
  std::string_view advice;
};

constexpr BurnAlert kFastBurn = {"fast_burn",
                                 "objective:fast_burn",
                                 "ObjectiveBurnsFast",
                                 "critical",
                                 "80",
                                 "1h",
                                 "",
                                 "Find what changed, and roll it back or add capacity now."};
constexpr BurnAlert kSlowBurn = {
    "slow_burn", "objective:slow_burn",  "ObjectiveBurnsSlowly", "warning", "81", "6h",
    "30m",       "Find the cause today."};

YamlValue MapOfTexts(std::initializer_list<std::pair<std::string_view, std::string_view>> entries) {
  YamlValue map = YamlValue::Map();
  for (const auto& [key, text] : entries) map.Set(key, YamlValue::Scalar(text));
  return map;
}

// `base` with the entries of `over` in place of its own, in nested maps too. It takes the place of
// `over` in the file.
YamlNode OverlayMaps(const YamlNode& base, const YamlNode& over) {
  if (!over.present()) return base;
  if (!base.is_map() || !over.is_map()) return over;
  std::vector<YamlNode> entries = *base.Entries();
  for (YamlNode& entry : entries) entry = OverlayMaps(entry, over[entry.key()]);
  const std::vector<YamlNode> others = *over.Entries();
  std::ranges::copy_if(others, std::back_inserter(entries),
                       [&](const YamlNode& other) { return !base[other.key()].present(); });
  return over.WithEntries(std::move(entries));
}

// `written` and those of `keys` that the objective has, at the objective's place in its file.
absl::StatusOr<YamlNode> WithObjectiveKeys(const YamlValue& written, const YamlNode& objective,
                                           std::span<const std::string_view> keys) {
  ASSIGN_OR_RETURN(const YamlNode parsed, ParseYaml(written.ToYaml(), "objective"));
  std::vector<YamlNode> given;
  for (const std::string_view key : keys) {
    if (objective[key].present()) given.push_back(objective[key]);
  }
  return OverlayMaps(parsed, objective.WithEntries(std::move(given)));
}

class ObjectiveWriter {
 public:
  ObjectiveWriter(const Objective& objective, const RuleDefaults& defaults)
      : objective_(objective), defaults_(defaults) {
    std::vector<std::string> names;
    names.reserve(objective.by.size());
    for (const std::string& name : objective.by) {
      names.push_back(IsPlainLabelName(name) ? name : Quote(name));
    }
    by_ = Join(names, ", ");
  }

  absl::StatusOr<std::vector<Rule>> Compile(std::vector<std::string>& warnings) const {
    std::vector<Rule> rules;
    // Without the group's labels, whose change would cut the series off from their past.
    RuleDefaults unlabelled = defaults_;
    unlabelled.labels_only_alerts = true;
    for (const YamlValue& recording : Recordings()) {
      ASSIGN_OR_RETURN(const YamlNode node, WithObjectiveKeys(recording, objective_.source, {}));
      ASSIGN_OR_RETURN(rules.emplace_back(), ParseRule(node, unlabelled, warnings));
    }
    rules.back().reuse_for = 5 * kMinute;  // the budget, which reads the whole window

    // With a low target, even the failure of everything would not reach the usual factors.
    const double fast = std::min(14.4, (1 + 1 / Allowed()) / 2);
    const double slow = std::min(6.0, (1 + fast) / 2);
    ASSIGN_OR_RETURN(rules.emplace_back(), CompileAlert(kFastBurn, fast, "", warnings));
    const std::string cause = rules.back().name;
    ASSIGN_OR_RETURN(rules.emplace_back(), CompileAlert(kSlowBurn, slow, cause, warnings));

    ASSIGN_OR_RETURN(const bool disabled, objective_.source["disabled"].BoolOr(false));
    for (Rule& rule : rules) {
      rule.item = objective_.item;
      rule.disabled |= disabled;
    }
    return rules;
  }

 private:
  // The share of events that may be bad.
  double Allowed() const { return (100 - objective_.target_percent) / 100; }
  std::string AllowedText() const { return fmt::format("{:.10g}", Allowed()); }

  std::string Own(std::string_view metric) const {
    return fmt::format("{}{{{}={}, {}={}}}", metric, kObjectiveLabel, Quote(objective_.name),
                       kObjectiveGroupLabel, Quote(defaults_.group));
  }

  // One NaN or infinity would spoil the budget for the whole window.
  std::string Summed(std::string_view rate) const {
    return fmt::format("sum by ({}) (({}) >= 0 < Inf)", by_, rate);
  }

  // A counter that has counted nothing often has no series, so a missing one is 0.
  std::string BadEvents() const {
    const std::string total = Own(kObjectiveTotal);
    const std::string counted = Summed(objective_.counted);
    if (objective_.counts_good) {
      return fmt::format("clamp_min({0} - on ({1}) {2}, 0) or on ({1}) {0}", total, by_, counted);
    }
    return fmt::format("min by ({1}) ({0} or ({2} and on ({1}) {0} or sum by ({1}) (0 * {0})))",
                       total, by_, counted);
  }

  std::string BurnOver(std::string_view window) const {
    return fmt::format("sum_over_time({0}[{2}]) / (sum_over_time({1}[{2}]) > 0) / {3}",
                       Own(kObjectiveBad), Own(kObjectiveTotal), window, AllowedText());
  }

  // So that both windows must agree.
  std::string LesserBurn(const BurnAlert& alert) const {
    const std::string recent =
        alert.short_window.empty() ? Own(kPresentBurn) : BurnOver(alert.short_window);
    const std::string lesser = fmt::format("{0} < {1} or {1}", BurnOver(alert.long_window), recent);
    return objective_.min_rate == 0 ? lesser
                                    : fmt::format("({}) * (avg_over_time({}[{}]) >= bool {})",
                                                  lesser, Own(kObjectiveTotal), alert.long_window,
                                                  FormatDouble(objective_.min_rate));
  }

  // Without any event, 0 / 1e-12 leaves the whole budget.
  std::string BudgetOver(std::string_view range) const {
    return fmt::format(
        "100 * (1 - sum_over_time({0}[{2}]) / clamp_min(sum_over_time({1}[{2}]), 1e-12) / {3})",
        Own(kObjectiveBad), Own(kObjectiveTotal), range, AllowedText());
  }

  // Even steps give each time the same weight, however often the group was checked then. The
  // second part is for a series that is younger than a step.
  std::string Budget() const {
    const std::string_view step = objective_.window > 31 * kDay ? "5m" : "1m";
    return BudgetOver(fmt::format("{}:{}", FormatDuration(objective_.window), step)) + " or " +
           BudgetOver(step);
  }

  YamlValue Recording(std::string_view metric, std::string_view expr, std::string_view unit,
                      std::string_view help) const {
    YamlValue rule =
        MapOfTexts({{"record", metric}, {"expr", expr}, {"unit", unit}, {"help", help}});
    rule.Set("labels", MapOfTexts({{kObjectiveLabel, objective_.name},
                                   {kObjectiveGroupLabel, defaults_.group}}));
    return rule;
  }

  std::vector<YamlValue> Recordings() const {
    YamlValue target = Recording(kObjectiveTarget,
                                 fmt::format("vector({})", FormatDouble(objective_.target_percent)),
                                 "percent", "The share of events that should be good.");
    target.Find("labels")->Set(kObjectiveWindowLabel,
                               YamlValue::Scalar(FormatDuration(objective_.window)));
    return {
        std::move(target),
        Recording(kObjectiveTotal, Summed(objective_.total), "",
                  "The events a second that an objective judges."),
        Recording(kObjectiveBad, BadEvents(), "", "The bad events a second of an objective."),
        Recording(kPresentBurn,
                  fmt::format("{} / ({} > 0) / {}", Own(kObjectiveBad), Own(kObjectiveTotal),
                              AllowedText()),
                  "ratio",
                  "How fast an objective spends its budget now. At 1 the budget just lasts."),
        Recording(kFastBurn.metric, LesserBurn(kFastBurn), "ratio",
                  "The lesser of an objective's burn over an hour and its burn now."),
        Recording(kSlowBurn.metric, LesserBurn(kSlowBurn), "ratio",
                  "The lesser of an objective's burn over 6 hours and over 30 minutes."),
        Recording("objective:budget_remaining_percent", Budget(), "percent",
                  "What is left of the bad events that an objective allows in its window."),
    };
  }

  std::string AlertQuery(const BurnAlert& alert, double factor) const {
    const std::string burn =
        fmt::format("max without ({}) ({})", kObjectiveGroupLabel, Own(alert.metric));
    if (objective_.reporting.empty()) return fmt::format("{} > {:.3g}", burn, factor);
    return fmt::format("({0} > {1:.3g} or {0} and on ({2}) ({3})) > {1:.3g}", burn, factor, by_,
                       objective_.reporting);
  }

  std::string Summary() const {
    std::string text = "The objective " + LiteralTemplate(objective_.name);
    for (const std::string& name : objective_.by) {
      text += "{{ with index $labels " + Quote(name) + " }} for " + LiteralTemplate(name) +
              " {{ . }}{{ end }}";
    }
    return text + R"( spends its budget at {{ printf "%.1f" $value }} times the pace that lasts )" +
           FormatDuration(objective_.window);
  }

  // Both alerts of one series are one incident, in which the fast one stands for the slow one.
  YamlValue Incident(const BurnAlert& alert, std::string_view cause) const {
    YamlValue labels = YamlValue::List();
    labels.Append(YamlValue::Scalar(kObjectiveLabel));
    for (const std::string& name : objective_.by) labels.Append(YamlValue::Scalar(name));
    YamlValue incident = MapOfTexts({{"rank", alert.rank}});
    if (defaults_.rule.incident.by.empty()) incident.Set("by", labels);
    YamlValue& causes = incident.Set("caused_by", YamlValue::List());
    if (!cause.empty()) causes.Append(MapOfTexts({{"alerts", cause}})).Set("equal", labels);
    return incident;
  }

  absl::StatusOr<Rule> CompileAlert(const BurnAlert& alert, double factor, std::string_view cause,
                                    std::vector<std::string>& warnings) const {
    YamlValue rule =
        MapOfTexts({{"alert", alert.name}, {"expr", AlertQuery(alert, factor)}, {"for", "2m"}});
    rule.Set("labels", MapOfTexts({{kSeverityLabel, alert.severity},
                                   {kObjectiveLabel, LiteralTemplate(objective_.name)}}));
    rule.Set("annotations", MapOfTexts({{"summary", Summary()}, {"action", alert.advice}}));
    rule.Set("incident", Incident(alert, cause));
    ASSIGN_OR_RETURN(const YamlNode shared,
                     WithObjectiveKeys(rule, objective_.source, kObjectiveAlertKeys));
    return ParseRule(OverlayMaps(shared, objective_.source[alert.key]), defaults_, warnings);
  }

  const Objective& objective_;
  const RuleDefaults& defaults_;
  std::string by_;  // as in PromQL
};

}  // namespace

absl::StatusOr<std::vector<Rule>> CompileObjectives(std::span<const Objective> objectives,
                                                    const RuleDefaults& defaults,
                                                    std::vector<std::string>& warnings) {
  std::set<std::string_view> names;
  std::vector<std::vector<Rule>> compiled;
  for (const Objective& objective : objectives) {
    if (!names.insert(objective.name).second) {
      return objective.source.Error("the objective {} appears twice in this group",
                                    Quote(objective.name));
    }
    ASSIGN_OR_RETURN(compiled.emplace_back(),
                     ObjectiveWriter(objective, defaults).Compile(warnings));
  }
  std::vector<Rule> rules;
  for (size_t step = 0; !compiled.empty() && step < compiled.front().size(); ++step) {
    for (std::vector<Rule>& of_one : compiled) rules.push_back(std::move(of_one[step]));
  }
  return rules;
}

}  // namespace tocsin::rules

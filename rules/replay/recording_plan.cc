#include "rules/replay/recording_plan.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "base/status.h"
#include "base/strings.h"
#include "base/time_text.h"
#include "rules/anomaly/detector.h"
#include "rules/check/rule_inputs.h"

namespace tocsin::rules {
namespace {

// Ordering them takes the square of their number in bits.
constexpr size_t kMaxPlannedRules = 5'000;
// Counting those that fill the readers' windows before the start.
constexpr int64_t kMaxChecksPerRule = 2'000'000;

bool MakesSeriesOfNothing(const query::Expr& expr) {
  const auto* call = expr.As<query::Call>();
  bool makes =
      call != nullptr && (call->function == "vector" || call->function.starts_with("absent"));
  query::ForEachChild(
      expr, [&](const query::Expr& child) { makes = makes || MakesSeriesOfNothing(child); });
  return makes;
}

class RecordingPlanner {
 public:
  RecordingPlanner(const ReplayRequest& request, const ReplayLimits& limits)
      : request_(request), limits_(limits) {
    for (const RuleGroup& group : request.groups) {
      for (const RulePtr& rule : group.rules) {
        if (!rule->alerting() && !rule->disabled)
          by_metric_[group.workspace][rule->name].push_back({&group, &rule});
      }
    }
  }

  absl::StatusOr<std::vector<RecordingStage>> Plan() {
    RETURN_IF_ERROR(Gather());
    const std::vector<std::vector<size_t>> components = Components();
    for (auto& component : std::views::reverse(components)) WarmUp(component);
    RETURN_IF_ERROR(FindFed(components));

    std::vector<RecordingStage> stages;
    for (const std::vector<size_t>& component : components) {
      RecordingStage stage{.stepwise = needs_[component.front()][component.front()]};
      for (const size_t node : component) {
        ASSIGN_OR_RETURN(const bool imported, IsImported(nodes_[node]));
        if (imported) continue;
        RETURN_IF_ERROR(CheckLength(stage.rules.emplace_back(nodes_[node].planned)));
      }
      if (!stage.rules.empty()) stages.push_back(std::move(stage));
    }
    return stages;
  }

 private:
  // Places compare in the order of the configuration.
  using Place = std::pair<const RuleGroup*, const RulePtr*>;
  struct Input {
    size_t node = 0;
    Millis reach = 0;
  };
  struct Node {
    Place place;
    PlannedRecording planned;
    std::vector<Input> inputs;
    bool fed = false;  // whether anything from which it is made is stored
  };

  size_t NodeAt(const Place& place) {
    const auto [found, is_new] = numbers_.try_emplace(place, nodes_.size());
    if (is_new) {
      const RuleGroup& group = *place.first;
      Cadence cadence = CadenceOf(group, request_.spread);
      cadence.phase -= *group.query_offset;
      nodes_.push_back(
          {place, {group.workspace, *place.second, group.limit, cadence, request_.start}});
    }
    return found->second;
  }

  std::vector<Input> InputsOf(const std::string& workspace, const Rule& rule) {
    std::vector<Input> inputs;
    for (const SelectorUse& use :
         SelectorsOf(rule, request_.engine.options().lookback, request_.end)) {
      for (const auto& [metric, places] : by_metric_[workspace]) {
        if (!MaySelect(*use.selector, metric)) continue;
        for (const Place& place : places) inputs.push_back({NodeAt(place), use.reach});
      }
    }
    return inputs;
  }

  void Cover(const Input& input, Millis reader_start) {
    PlannedRecording& planned = nodes_[input.node].planned;
    planned.start = std::min(
        planned.start,
        std::max({reader_start - input.reach, request_.end - kLongestReach, request_.not_before}));
    planned.reach = std::max(planned.reach, input.reach);
  }

  absl::Status Gather() {
    for (const auto& [workspace, rule] : request_.readers) {
      if (rule->alerting()) {
        // An anomaly rule reads its last hours again. For earlier ones it has what is stored.
        const Millis further = rule->anomaly ? (kSettlingHours + 2) * kHour : 0;
        for (const Input& input : InputsOf(workspace, *rule)) {
          Cover({input.node, input.reach + further}, request_.start);
        }
      } else {
        for (const Place& place : by_metric_[workspace][rule->name]) NodeAt(place);
      }
    }
    // The list grows as it is walked.
    for (size_t next = 0; next != nodes_.size();) {
      if (nodes_.size() > kMaxPlannedRules) {
        return ResourceExhausted("more than {} recording rules would have to be computed",
                                 kMaxPlannedRules);
      }
      const Place place = nodes_[next].place;
      std::vector<Input> inputs = InputsOf(place.first->workspace, **place.second);
      nodes_[next++].inputs = std::move(inputs);
    }
    return absl::OkStatus();
  }

  void FindNeeds() {
    std::vector<std::vector<size_t>> direct(nodes_.size());
    for (size_t node = 0; node < nodes_.size(); ++node) {
      for (const Input& input : nodes_[node].inputs) {
        direct[node].push_back(input.node);
        // It sees only the previous check of a later rule, so that rule has to wait for it.
        const Place& own = nodes_[node].place;
        const Place& other = nodes_[input.node].place;
        if (own.first == other.first && own < other) direct[input.node].push_back(node);
      }
    }
    needs_.assign(nodes_.size(), std::vector<bool>(nodes_.size()));
    for (size_t node = 0; node < nodes_.size(); ++node) {
      for (std::vector<size_t> open = {node}; !open.empty();) {
        const size_t from = open.back();
        open.pop_back();
        for (const size_t to : direct[from]) {
          if (!needs_[node][to]) open.push_back(to);
          needs_[node][to] = true;
        }
      }
    }
  }

  // The sets of rules that need each other, each after all that it needs.
  std::vector<std::vector<size_t>> Components() {
    FindNeeds();
    // Counting itself, a set needs more rules than any set that it needs.
    std::multimap<size_t, std::vector<size_t>> by_needs;
    std::vector<bool> taken(nodes_.size());
    for (const auto& [place, node] : numbers_) {
      if (taken[node]) continue;
      std::vector<size_t> component;
      size_t needed = 0;
      for (const auto& [other_place, other] : numbers_) {
        if (other != node && !needs_[node][other]) continue;
        ++needed;
        if (other != node && !needs_[other][node]) continue;
        component.push_back(other);
        taken[other] = true;
      }
      by_needs.emplace(needed, std::move(component));
    }
    std::vector<std::vector<size_t>> components;
    components.reserve(by_needs.size());
    for (auto& [needed, component] : by_needs) components.push_back(std::move(component));
    return components;
  }

  // The readers of `component` are done. Rules that feed themselves have no beginning, so they
  // start together, one window early, from whatever is stored before that.
  void WarmUp(const std::vector<size_t>& component) {
    const auto earliest = [&] {
      Millis start = request_.start;
      for (const size_t node : component) start = std::min(start, nodes_[node].planned.start);
      return start;
    };
    for (int pass = 0; pass < 2; ++pass) {
      const Millis start = earliest();
      for (const size_t node : component) {
        nodes_[node].planned.start = start;
        for (const Input& input : nodes_[node].inputs) {
          const bool inside = needs_[input.node][node];
          if (inside == (pass == 0)) Cover(input, start);
        }
      }
    }
  }

  absl::Status CheckLength(const PlannedRecording& planned) const {
    const int64_t checks = (request_.end - planned.start) / planned.cadence.interval;
    if (checks <= kMaxChecksPerRule) return absl::OkStatus();
    return InvalidArgument(
        "the recording rule {} would need {} checks, from {} on; the limit is {}, so choose a "
        "shorter time",
        Quote(planned.rule->id), checks, FormatRfc3339(planned.start), kMaxChecksPerRule);
  }

  absl::StatusOr<bool> IsStored(const Selection& selection) const {
    RETURN_IF_ERROR(limits_.Check());
    ASSIGN_OR_RETURN(const auto ticket, request_.engine.Admit(limits_.Read()));
    ASSIGN_OR_RETURN(const std::vector<std::string> names,
                     request_.source.LabelValues(kMetricNameLabel, selection, *ticket));
    return !names.empty();
  }

  absl::StatusOr<bool> ReadsStoredSeries(const PlannedRecording& planned) {
    const std::vector<SelectorUse> uses =
        SelectorsOf(*planned.rule, request_.engine.options().lookback, request_.end);
    if (uses.empty() || MakesSeriesOfNothing(*planned.rule->measures.front().expr)) return true;
    for (const SelectorUse& use : uses) {
      ASSIGN_OR_RETURN(const bool stored, IsStored({planned.workspace, use.selector->matchers,
                                                    planned.start - use.reach, request_.end}));
      if (stored) return true;
    }
    return false;
  }

  absl::Status FindFed(const std::vector<std::vector<size_t>>& components) {
    for (const std::vector<size_t>& component : components) {
      bool fed = false;
      for (const size_t node : component) {
        for (const Input& input : nodes_[node].inputs) fed = fed || nodes_[input.node].fed;
        if (fed) break;
        ASSIGN_OR_RETURN(fed, ReadsStoredSeries(nodes_[node].planned));
      }
      for (const size_t node : component) nodes_[node].fed = fed;
    }
    return absl::OkStatus();
  }

  absl::StatusOr<bool> IsImported(const Node& node) {
    const PlannedRecording& planned = node.planned;
    for (const Place& place : by_metric_[planned.workspace][planned.rule->name]) {
      if (nodes_[numbers_.at(place)].fed) return false;
    }
    return IsStored({planned.workspace,
                     {Matcher::Equal(kMetricNameLabel, planned.rule->name)},
                     planned.start,
                     request_.end});
  }

  const ReplayRequest& request_;
  const ReplayLimits& limits_;
  // By workspace, then metric.
  std::map<std::string, std::map<std::string, std::vector<Place>>> by_metric_;
  std::map<Place, size_t> numbers_;
  std::vector<Node> nodes_;
  // Whether the first needs the second, through any others.
  std::vector<std::vector<bool>> needs_;
};

}  // namespace

absl::StatusOr<std::vector<RecordingStage>> PlanRecordings(const ReplayRequest& request,
                                                           const ReplayLimits& limits) {
  return RecordingPlanner(request, limits).Plan();
}

}  // namespace tocsin::rules

#include "rules/check/verdict.h"

#include <cmath>

#include "storage/sample.h"

namespace tocsin::rules {
namespace {

using Truth = Verdict::Truth;

Truth JudgeCondition(const Condition& condition, std::span<const double> values, bool firing) {
  const double value = values[condition.measure];
  if (IsStale(value)) return Truth::kUnknown;
  if (!condition.op) return Truth::kYes;
  double threshold =
      firing ? condition.recovery_threshold.value_or(condition.threshold) : condition.threshold;
  // A series that is still learning has NaN there, and so is healthy.
  if (condition.threshold_column) threshold = values[*condition.threshold_column];
  if (query::Compare(*condition.op, value, threshold)) return Truth::kYes;
  return std::isnan(value) ? Truth::kUnknown : Truth::kNo;
}

Truth JudgeAll(const Trigger& trigger, std::span<const double> values, bool firing) {
  Truth result = Truth::kYes;
  for (const Condition& condition : trigger.conditions) {
    const Truth truth = JudgeCondition(condition, values, firing);
    if (truth == Truth::kNo) return truth;
    if (truth == Truth::kUnknown) result = truth;
  }
  return result;
}

// A series need not have every measure, so one healthy measure is enough for a no, unless the
// measure that raised the alert is missing.
Truth JudgeAny(const Trigger& trigger, std::span<const double> values, bool firing,
               const std::optional<Standing>& standing, uint8_t& holding) {
  bool healthy = false;
  bool cause_missing = false;
  for (size_t i = 0; i < trigger.conditions.size(); ++i) {
    const Condition& condition = trigger.conditions[i];
    const Truth truth = JudgeCondition(condition, values, firing);
    if (truth == Truth::kYes) {
      holding = static_cast<uint8_t>(i);
      return truth;
    }
    healthy |= truth == Truth::kNo;
    cause_missing |= truth == Truth::kUnknown && standing && standing->measure == condition.measure;
  }
  return healthy && !cause_missing ? Truth::kNo : Truth::kUnknown;
}

}  // namespace

Verdict Judge(const Rule& rule, std::span<const double> values,
              const std::optional<Standing>& standing) {
  Verdict verdict;
  bool any_known = false;
  for (const Trigger& trigger : rule.triggers) {
    const Level level = trigger.level;
    const bool firing = standing && standing->firing && level <= standing->level;
    const Truth truth = trigger.any
                            ? JudgeAny(trigger, values, firing, standing, verdict.condition[level])
                            : JudgeAll(trigger, values, firing);
    verdict.truth[level] = truth;
    if (truth == Truth::kYes && !verdict.highest) verdict.highest = level;
    if (truth != Truth::kUnknown) {
      any_known = true;
    } else if (standing && standing->level == level) {
      verdict.no_data = true;
    }
  }
  verdict.no_data |= !any_known;
  return verdict;
}

}  // namespace tocsin::rules

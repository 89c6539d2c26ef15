#include "rules/insight/rule_lookup.h"

#include <utility>

#include "base/status.h"
#include "base/strings.h"

namespace tocsin::rules {

absl::StatusOr<std::vector<FoundRule>> FindRules(const Alerting& alerting,
                                                 std::string_view workspace,
                                                 std::string_view name) {
  std::vector<GroupSnapshot> groups = alerting.Groups(workspace, /*with_alerts=*/false);
  std::vector<FoundRule> found;
  std::vector<std::string_view> others;
  for (GroupSnapshot& group : groups) {
    for (RuleSnapshot& snapshot : group.rules) {
      const Rule& rule = *snapshot.rule;
      if (name.empty() || name == rule.id || name == rule.name ||
          name == group.group->name + "/" + rule.name) {
        found.push_back({group.group, group.status, std::move(snapshot)});
      } else {
        others.push_back(rule.name);
      }
    }
  }
  if (name.empty() || !found.empty()) return found;
  const std::optional<std::string_view> nearest = Nearest(name, others);
  return NotFound("the workspace {} has no rule {}{}", Quote(workspace),
                  Quote(TruncateUtf8(name, 200)),
                  nearest ? fmt::format("; did you mean {}?", Quote(*nearest)) : "");
}

}  // namespace tocsin::rules

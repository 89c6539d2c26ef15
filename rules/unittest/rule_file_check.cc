#include "rules/unittest/rule_file_check.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "base/strings.h"
#include "rules/model/fields.h"
#include "rules/model/rule_loader.h"

namespace tocsin::rules {
namespace {

void AddErrorOnce(const absl::Status& status, std::vector<std::string>& errors) {
  if (!status.ok() && std::ranges::count(errors, Message(status)) == 0) {
    errors.emplace_back(Message(status));
  }
}

std::vector<YamlNode> ItemsOrNone(const YamlNode& node) {
  return node.Items().value_or(std::vector<YamlNode>());
}

// The loader stops at its first error, so this hands it each group and each rule alone.
void AddFurtherErrors(const YamlNode& node, std::vector<std::string>& errors) {
  std::vector<std::string> ignored;
  for (const YamlNode& group : ItemsOrNone(node["groups"])) {
    AddErrorOnce(ParseRuleGroup(group, ignored).status(), errors);
    for (const YamlNode& rule : ItemsOrNone(group["rules"])) {
      RuleGroup alone;
      AddErrorOnce(ReadRules(group["rules"].WithItems({rule}), {}, alone, ignored), errors);
    }
  }
  // Where Kubernetes keeps them.
  if (node["spec"].present()) AddFurtherErrors(node["spec"], errors);
  for (const YamlNode& item : ItemsOrNone(node["items"])) AddFurtherErrors(item, errors);
}

}  // namespace

RuleFileReport CheckRuleFile(std::string_view text, std::string_view file) {
  RuleFileReport report;
  const absl::StatusOr<std::vector<RuleGroup>> groups = ParseRuleFile(text, file, report.warnings);
  if (groups.ok()) {
    for (const RuleGroup& group : *groups) report.rules += group.rules.size();
    WarnOfDuplicateRules(*groups, report.warnings);
    return report;
  }
  AddErrorOnce(groups.status(), report.errors);
  if (const absl::StatusOr<std::vector<YamlNode>> documents = ParseYamlDocuments(text, file);
      documents.ok()) {
    for (const YamlNode& document : *documents) AddFurtherErrors(document, report.errors);
  }
  return report;
}

void WarnOfDuplicateRules(std::span<const RuleGroup> groups, std::vector<std::string>& warnings) {
  std::map<std::tuple<std::string_view, std::string_view, Labels>, const Rule*> earliest;
  for (const RuleGroup& group : groups) {
    for (const RulePtr& rule : group.rules) {
      Labels labels;
      for (const auto& [name, value] : rule->labels) labels = labels.With(name, value.text());
      const auto [known, is_new] =
          earliest.try_emplace({group.workspace, rule->name, std::move(labels)}, rule.get());
      if (is_new) continue;
      const YamlNode& first = known->second->source;
      AddWarning(rule->source,
                 fmt::format("the rule {} has the name and labels of the one at {}:{}, so their "
                             "results may collide",
                             Quote(rule->name), first.file(), first.line()),
                 warnings);
    }
  }
}

}  // namespace tocsin::rules

// Checks a rule file for its author, who wants all of its mistakes at once.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rules/model/rule.h"

namespace tocsin::rules {

struct RuleFileReport {
  size_t rules = 0;
  // Each as "file:line: cause". The server would load the file if and only if there is no error.
  std::vector<std::string> errors;
  std::vector<std::string> warnings;
};

// Gives the first error of each group and of each rule. `file` names the text.
RuleFileReport CheckRuleFile(std::string_view text, std::string_view file);

// Warns of each rule with the workspace, name and labels of an earlier one.
void WarnOfDuplicateRules(std::span<const RuleGroup> groups, std::vector<std::string>& warnings);

}  // namespace tocsin::rules

// Who may run rules that are not saved.
#pragma once

#include <absl/status/status.h>

#include <algorithm>
#include <string_view>

#include "base/status.h"
#include "base/strings.h"
#include "rules/model/rule.h"
#include "server/net/rpc/registry.h"

namespace tocsin::server {

// If rules may read other workspaces, running one needs the same role as saving it.
inline absl::Status CheckMayTry(const Call& call, const rules::RuleGroup& unsaved) {
  const Caller& caller = *call.caller;
  if (caller.May(Role::kAlerting, call.workspace)) return absl::OkStatus();
  const auto may_read = [&](std::string_view name) { return caller.May(Role::kRead, name); };
  for (const rules::RulePtr& rule : unsaved.rules) {
    const rules::Scope& scope = rule->scope;
    if (scope.all ? may_read(kEveryWorkspace) : std::ranges::all_of(scope.workspaces, may_read)) {
      continue;
    }
    return PermissionDenied(
        "the scope of the rule {} has workspaces that the token {} may not read", Quote(rule->name),
        Quote(caller.name));
  }
  return absl::OkStatus();
}

}  // namespace tocsin::server

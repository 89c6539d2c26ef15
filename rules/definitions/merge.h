// Fits one workspace's stored definitions in beside the files' configuration.
#pragma once

#include <absl/status/status.h>

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "rules/alerting_config.h"
#include "rules/definitions/loaded_definition.h"

namespace tocsin::rules {

struct MergeReport {
  absl::Status problem;
  std::vector<std::string> warnings;
  // The stored definitions that would miss this one.
  std::set<DefinitionId> users;
};

struct MergedWorkspace {
  // Only items. With them added, the files' configuration still passes CheckAlertingConfig.
  AlertingConfig additions;
  // One for each stored definition.
  std::map<DefinitionId, MergeReport> reports;
};

// Never fails, and keeps as much as it can at work, for the files may have changed since the
// definitions were accepted:
//   - A file wins a clash of names.
//   - One that does not load is left out, but a contact keeps the channels that do.
//   - A missing contact or contact group stands for no one: the rest of a group is still told, and
//     a rule is still checked.
//   - An override that has ended by `now` is left out, and needs nothing.
MergedWorkspace MergeWorkspace(const AlertingConfig& files, std::string_view workspace,
                               const LoadedMap& stored, const DefinitionOptions& options,
                               Millis now);

}  // namespace tocsin::rules

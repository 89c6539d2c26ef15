// The state of alert machines on disk. Owns the keys that start with "r/".
//
//   "r/" string(workspace) string(rule) 'a' big-endian id   an AlertState: see state_store.cc
//   "r/" string(workspace) string(rule) 'w' packed labels   a watched series; the value is empty
#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "rules/check/alert_machine.h"
#include "storage/key_value_store.h"

namespace tocsin::rules {

// By workspace and rule.
using StoredMachines = std::map<std::pair<std::string, std::string>, MachineState>;

// DataLoss if a record is damaged, or was written by a newer version.
absl::StatusOr<StoredMachines> LoadMachines(const KeyValueStore& store);

void SaveOutcome(std::string_view workspace, std::string_view rule, const StepOutcome& outcome,
                 KeyValueBatch& batch);

}  // namespace tocsin::rules

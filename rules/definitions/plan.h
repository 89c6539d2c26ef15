// The changes that make a workspace's definitions equal to a set of files.
#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rules/alerting_config.h"
#include "rules/definitions/definition.h"

namespace tocsin::rules {

class DefinitionDraft;

struct PlanRequest {
  // As ParseDefinitions gives them.
  std::vector<DefinitionWrite> wanted;
  // By NAME, the values of "<secret:NAME>". One that is left out keeps its stored value.
  std::map<std::string, std::string> secrets;
  // Deletes what `wanted` lacks. Rota overrides are made from day to day, outside the files, so one
  // goes only with its rota or its contacts.
  bool prune = false;
  // If not empty, it must be the plan's id, or the error is Aborted.
  std::string expect;
  // Nothing is stored, so a new secret needs no value yet.
  bool dry_run = false;
  // If false, each secret that is given counts as changed, so that none can be found by guessing.
  bool compare_secrets = true;
};

struct Plan {
  struct Change {
    DefinitionId id;
    // With placeholders for secrets. `before` is absent for a new one, `after` for a deleted one.
    std::optional<YamlValue> before;
    std::optional<YamlValue> after;
  };

  // A hash of the request's definitions, without their secrets, and of the stored versions.
  std::string id;
  std::vector<Change> changes;  // by id
  std::vector<DefinitionId> unchanged;
  std::vector<DefinitionId> kept;  // stored, and not wanted
  size_t from_server_files = 0;
  std::vector<std::string> warnings;
  // The whole configuration without and with the changes.
  AlertingConfig before;
  AlertingConfig after;
};

// Makes the changes in `draft`, which must have none yet. Leaves the plan's two configurations and
// `from_server_files` to the caller.
absl::StatusOr<Plan> DraftPlan(const PlanRequest& request, DefinitionDraft& draft);

}  // namespace tocsin::rules

// The configuration of alerting as the sum of its files and of what was made through the API.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "base/problem.h"
#include "rules/alerting_config.h"
#include "rules/definitions/definition.h"
#include "storage/key_value_store.h"

namespace tocsin::rules {

class DefinitionDraft;
struct Plan;
struct PlanRequest;

enum class Commit { kYes, kDryRun };

// Thread-safe. A change is checked with all else in its workspace, then stored, then put into
// effect; if it is refused, nothing changes. A `version` that is not 0 must be the stored one, or
// the error is Aborted. What a file defines cannot be changed: FailedPrecondition. Each
// change is stored together with an entry in the audit record, under the name `who`.
//
// A stored definition that no longer fits the files never fails Open or Reload: it gets a
// `problem`, which is logged too, and merge.h says what stays in effect.
class Definitions {
 public:
  using Applier = std::function<absl::Status(AlertingConfig)>;

  // `files` has passed CheckAlertingConfig. `store` and `clock` must outlive the result.
  static absl::StatusOr<std::unique_ptr<Definitions>> Open(KeyValueStore& store, const Clock& clock,
                                                           AlertingConfig files,
                                                           DefinitionOptions options);

  // The whole configuration. It passes CheckAlertingConfig.
  AlertingConfig Config() const;
  // From now on `apply` gets Config() after each change, one call at a time.
  void ApplyChangesWith(Applier apply);

  // Replaces the files' part.
  absl::Status Reload(AlertingConfig files);

  // By id. Where a stored one clashes with a file's, it comes first. A filter for rule templates
  // gives the built-in packs too, each after any namesake.
  std::vector<Definition> List(std::string_view workspace, const DefinitionFilter& filter) const;
  // The first that List would give.
  absl::StatusOr<Definition> Get(std::string_view workspace, const DefinitionId& id) const;

  // All or none; they may refer to each other. Returns them as stored, in the same order.
  absl::StatusOr<std::vector<Definition>> Write(std::string_view workspace,
                                                std::span<const DefinitionWrite> writes,
                                                Commit commit = Commit::kYes,
                                                std::string_view who = "");
  // Makes the workspace's stored definitions the wanted ones, all or none. One that is as wanted
  // already keeps its version.
  absl::StatusOr<Plan> Apply(std::string_view workspace, const PlanRequest& request,
                             std::string_view who = "");
  // If `rule` is not empty, it applies to the definition's rules of that name.
  absl::StatusOr<Definition> SetDisabled(std::string_view workspace, const DefinitionId& id,
                                         uint64_t version, std::string_view rule, bool disabled,
                                         std::string_view who = "");
  // FailedPrecondition, with their names, while others use it. Returns it as it was.
  absl::StatusOr<Definition> Delete(std::string_view workspace, const DefinitionId& id,
                                    uint64_t version, std::string_view who = "");

  // What a rule group or a template use would be checked as, after the checks that Write makes of
  // it. It needs no name, and may have that of a saved one.
  absl::StatusOr<RuleGroup> Rehearse(std::string_view workspace, DefinitionKind kind,
                                     YamlValue body) const;

  // How many stored definitions, in all workspaces, have a problem.
  size_t CountProblems() const;
  std::vector<Problem> Problems(std::string_view workspace) const;
  // Those with stored definitions.
  std::vector<std::string> Workspaces() const;

  const DefinitionOptions& options() const { return options_; }

 private:
  struct State;
  using StatePtr = std::shared_ptr<const State>;

  Definitions(KeyValueStore& store, const Clock& clock, DefinitionOptions options)
      : store_(store), clock_(clock), options_(std::move(options)) {}

  StatePtr state() const;
  // Returns the state with the change.
  absl::StatusOr<StatePtr> Change(std::string_view workspace, Commit commit, std::string_view who,
                                  absl::FunctionRef<absl::Status(DefinitionDraft&)> change);
  absl::Status Publish(StatePtr next) ABSL_EXCLUSIVE_LOCKS_REQUIRED(change_mutex_);

  KeyValueStore& store_;
  const Clock& clock_;
  const DefinitionOptions options_;

  // Held throughout a change, so that readers need `mutex_` only for a moment.
  absl::Mutex change_mutex_ ABSL_ACQUIRED_BEFORE(mutex_);
  Applier apply_ ABSL_GUARDED_BY(change_mutex_);
  mutable absl::Mutex mutex_;
  StatePtr state_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tocsin::rules

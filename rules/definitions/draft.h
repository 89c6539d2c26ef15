// One workspace's definitions, and a change to them that is not made yet.
#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "rules/definitions/file_definitions.h"
#include "rules/definitions/merge.h"
#include "storage/key_value_store.h"

namespace tocsin::rules {

struct WorkspaceDefinitions {
  uint64_t version = 0;  // the latest that was given out
  LoadedMap stored;
  size_t bytes = 0;        // of `stored`
  MergedWorkspace merged;  // from `stored`
  // What whoever made the latest change should know of it.
  std::map<DefinitionId, std::string> change_notes;

  // `id` must be in `stored`.
  Definition Show(const DefinitionId& id) const;
};

// See Definitions for the meaning of the changes. After an error, drop the draft.
class DefinitionDraft {
 public:
  // The references must outlive the draft.
  DefinitionDraft(const AlertingConfig& files, const DefinitionOptions& options,
                  std::string_view workspace, const WorkspaceDefinitions& before, Millis now,
                  std::string_view who);

  // `secrets` go before those of the definition that it replaces.
  absl::StatusOr<DefinitionId> Write(const DefinitionWrite& write, const SecretTable& secrets = {});
  // Leaves a stored one as it is, but checks it as one that was written.
  absl::Status Keep(const DefinitionId& id);
  absl::Status SetDisabled(const DefinitionId& id, uint64_t version, std::string_view rule,
                           bool disabled);
  // Returns it as it was.
  absl::StatusOr<Definition> Delete(const DefinitionId& id, uint64_t version);
  // Deletes a stored one, and leaves it to Finish to find whether others still need it.
  void Erase(const DefinitionId& id);

  // Checks the changes together: what was written must work, and nothing that worked may stop.
  absl::StatusOr<WorkspaceDefinitions> Finish();

  // What stores the changes, and their entries in the audit record.
  const KeyValueBatch& batch() const { return batch_; }
  const std::string& workspace() const { return workspace_; }
  // With the changes so far.
  const LoadedMap& stored() const { return after_.stored; }
  const std::set<DefinitionId>& written() const { return written_; }

 private:
  // Null if no file defines it.
  const FileDefinition* FindInFiles(const DefinitionId& id) const;
  absl::StatusOr<LoadedPtr> FindForChange(const DefinitionId& id, uint64_t version) const;
  absl::Status CheckNew(const DefinitionId& id) const;
  // The rotas' own history keeps what they did.
  void DropEndedOverrides();
  // Names an override whose default name another one has. A repeat gets the name of the first.
  void NumberOverride(DefinitionId& id, YamlValue& body) const;
  // Without a `source`, it keeps the one that it has.
  absl::Status Put(const DefinitionId& id, YamlValue body, std::string_view action,
                   const GroupSource& source = {}, SecretTable secrets = {});
  // `before` is null if the definition is new or deleted.
  void Audit(std::string_view action, const DefinitionId& id, YamlValue body,
             const YamlValue* before);
  absl::Status CheckProblems() const;

  const AlertingConfig& files_;
  const DefinitionOptions& options_;
  const std::string workspace_;
  const WorkspaceDefinitions& before_;
  const Millis now_;
  const std::string who_;
  const std::vector<FileDefinition> in_files_;

  WorkspaceDefinitions after_;
  std::set<DefinitionId> written_;
  // A line for each definition that has placeholders of secrets which it does not hold.
  std::vector<std::string> missing_secrets_;
  KeyValueBatch batch_;
};

}  // namespace tocsin::rules

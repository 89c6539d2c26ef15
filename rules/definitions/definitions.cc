#include "rules/definitions/definitions.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/log.h"
#include "base/status.h"
#include "base/strings.h"
#include "rules/definitions/draft.h"
#include "rules/definitions/plan.h"
#include "rules/model/packs.h"

namespace tocsin::rules {

// Immutable once it is published.
struct Definitions::State {
  std::shared_ptr<const AlertingConfig> files;
  std::map<std::string, std::shared_ptr<const WorkspaceDefinitions>, std::less<>> workspaces;

  const WorkspaceDefinitions& Of(std::string_view workspace) const {
    static const WorkspaceDefinitions kNone;
    const auto found = workspaces.find(workspace);
    return found == workspaces.end() ? kNone : *found->second;
  }

  // Reads a workspace's records in the light of `files`, and logs what does not fit.
  void Load(const std::string& name, StoredWorkspace records, const DefinitionOptions& options,
            Millis now) {
    auto workspace = std::make_shared<WorkspaceDefinitions>();
    workspace->version = records.version;
    for (auto& [id, record] : records.definitions) {
      workspace->bytes += record.bytes();
      workspace->stored[id] = LoadDefinition(name, id, std::move(record), files->notify.channels);
    }
    workspace->merged = MergeWorkspace(*files, name, workspace->stored, options, now);
    for (const auto& [id, report] : workspace->merged.reports) {
      if (report.problem.ok()) continue;
      LogWarning("a definition that was made through the API in workspace {} has a problem: {}",
                 Quote(name), Message(report.problem));
    }
    workspaces[name] = std::move(workspace);
  }

  size_t bytes() const {
    size_t total = 0;
    for (const auto& [name, workspace] : workspaces) total += workspace->bytes;
    return total;
  }

  AlertingConfig Config() const {
    AlertingConfig config = *files;
    for (const auto& [name, workspace] : workspaces) AddItems(workspace->merged.additions, config);
    return config;
  }
};

absl::StatusOr<std::unique_ptr<Definitions>> Definitions::Open(KeyValueStore& store,
                                                               const Clock& clock,
                                                               AlertingConfig files,
                                                               DefinitionOptions options) {
  std::unique_ptr<Definitions> definitions(new Definitions(store, clock, std::move(options)));
  RETURN_IF_ERROR(definitions->Reload(std::move(files)));
  return definitions;
}

AlertingConfig Definitions::Config() const { return state()->Config(); }

void Definitions::ApplyChangesWith(Applier apply) {
  const absl::MutexLock lock(&change_mutex_);
  apply_ = std::move(apply);
}

absl::Status Definitions::Reload(AlertingConfig files) {
  const absl::MutexLock lock(&change_mutex_);
  ASSIGN_OR_RETURN(auto workspaces, ReadDefinitions(store_));
  auto next = std::make_shared<State>();
  next->files = std::make_shared<const AlertingConfig>(std::move(files));
  for (auto& [name, records] : workspaces)
    next->Load(name, std::move(records), options_, clock_.Now());
  return Publish(std::move(next));
}

std::vector<Definition> Definitions::List(std::string_view workspace,
                                          const DefinitionFilter& filter) const {
  const StatePtr current = state();
  const WorkspaceDefinitions& own = current->Of(workspace);
  std::vector<Definition> list;
  for (const auto& [id, loaded] : own.stored) {
    if (filter.Passes(id)) list.push_back(own.Show(id));
  }
  if (!filter.with_files) return list;
  std::vector<FileDefinition> in_files = ListFileDefinitions(*current->files, workspace);
  if (filter.kind == DefinitionKind::kRuleTemplate) {
    for (const RuleTemplate& pack : BuiltInPacks())
      in_files.push_back({{*filter.kind, pack.name}, pack.source});
  }
  for (const FileDefinition& each : in_files) {
    if (filter.Passes(each.id)) list.push_back(each.Show());
  }
  std::ranges::stable_sort(list, {}, &Definition::id);
  return list;
}

absl::StatusOr<Definition> Definitions::Get(std::string_view workspace,
                                            const DefinitionId& id) const {
  std::vector<Definition> list = List(workspace, {.kind = id.kind, .name = id.name});
  if (list.empty() || list.front().id != id) return NotFound("there is no {}", id.ToString());
  return std::move(list.front());
}

absl::StatusOr<std::vector<Definition>> Definitions::Write(std::string_view workspace,
                                                           std::span<const DefinitionWrite> writes,
                                                           Commit commit, std::string_view who) {
  std::vector<DefinitionId> ids;
  ASSIGN_OR_RETURN(const StatePtr next,
                   Change(workspace, commit, who, [&](DefinitionDraft& draft) -> absl::Status {
                     for (const DefinitionWrite& write : writes) {
                       ASSIGN_OR_RETURN(ids.emplace_back(), draft.Write(write));
                     }
                     return absl::OkStatus();
                   }));
  std::vector<Definition> written;
  written.reserve(ids.size());
  const WorkspaceDefinitions& changed = next->Of(workspace);
  for (const DefinitionId& id : ids) {
    Definition& shown = written.emplace_back(changed.Show(id));
    if (const auto note = changed.change_notes.find(id); note != changed.change_notes.end()) {
      shown.warnings.push_back(note->second);
    }
  }
  return written;
}

absl::StatusOr<Plan> Definitions::Apply(std::string_view workspace, const PlanRequest& request,
                                        std::string_view who) {
  Plan plan;
  const auto draft_plan = [&](DefinitionDraft& draft) -> absl::Status {
    ASSIGN_OR_RETURN(plan, DraftPlan(request, draft));
    const StatePtr before = state();
    plan.before = before->Config();
    plan.from_server_files = ListFileDefinitions(*before->files, workspace).size();
    if (!plan.changes.empty()) return absl::OkStatus();
    // Without a change nothing is checked, but success must mean that the files are in effect.
    for (const DefinitionId& id : plan.unchanged) {
      RETURN_IF_ERROR(before->Of(workspace).merged.reports.at(id).problem);
    }
    return absl::OkStatus();
  };
  ASSIGN_OR_RETURN(
      const StatePtr next,
      Change(workspace, request.dry_run ? Commit::kDryRun : Commit::kYes, who, draft_plan));
  plan.after = next->Config();
  const WorkspaceDefinitions& changed = next->Of(workspace);
  for (const Plan::Change& change : plan.changes) {
    if (!change.after) continue;
    std::vector<std::string> notes = changed.merged.reports.at(change.id).warnings;
    if (const auto note = changed.change_notes.find(change.id);
        note != changed.change_notes.end()) {
      notes.push_back(note->second);
    }
    const std::string name = change.id.ToString();
    for (const std::string& note : notes) {
      plan.warnings.push_back(note.starts_with(name) ? note : fmt::format("{}: {}", name, note));
    }
  }
  return plan;
}

absl::StatusOr<Definition> Definitions::SetDisabled(std::string_view workspace,
                                                    const DefinitionId& id, uint64_t version,
                                                    std::string_view rule, bool disabled,
                                                    std::string_view who) {
  ASSIGN_OR_RETURN(const StatePtr next,
                   Change(workspace, Commit::kYes, who, [&](DefinitionDraft& draft) {
                     return draft.SetDisabled(id, version, rule, disabled);
                   }));
  return next->Of(workspace).Show(id);
}

absl::StatusOr<Definition> Definitions::Delete(std::string_view workspace, const DefinitionId& id,
                                               uint64_t version, std::string_view who) {
  absl::StatusOr<Definition> deleted;
  RETURN_IF_ERROR(Change(workspace, Commit::kYes, who, [&](DefinitionDraft& draft) {
                    deleted = draft.Delete(id, version);
                    return deleted.status();
                  }).status());
  return deleted;
}

absl::StatusOr<RuleGroup> Definitions::Rehearse(std::string_view workspace, DefinitionKind kind,
                                                YamlValue body) const {
  // It is written into a copy of the workspace that has no other rules.
  const StatePtr current = state();
  AlertingConfig files = ItemsOfWorkspace(*current->files, workspace);
  files.groups.clear();
  files.template_uses.clear();
  files.evaluation_interval = current->files->evaluation_interval;
  files.query_offset = current->files->query_offset;
  WorkspaceDefinitions others = {.stored = current->Of(workspace).stored};
  std::erase_if(others.stored,
                [](const auto& entry) { return entry.first.kind >= DefinitionKind::kRuleGroup; });
  others.merged = MergeWorkspace(files, workspace, others.stored, options_, clock_.Now());

  if (DefinitionId::Of(kind, body, workspace).name.empty() && kind == DefinitionKind::kRuleGroup) {
    body.Set("name", YamlValue::Scalar("unsaved"));
  }
  DefinitionDraft draft(files, options_, workspace, others, clock_.Now(), /*who=*/"");
  RETURN_IF_ERROR(draft.Write({kind, std::move(body)}).status());
  ASSIGN_OR_RETURN(const WorkspaceDefinitions changed, draft.Finish());
  AddItems(changed.merged.additions, files);
  std::vector<std::string> warnings;
  ASSIGN_OR_RETURN(std::vector<RuleGroup> groups, ResolveGroups(files, warnings));
  return std::move(groups.at(0));
}

size_t Definitions::CountProblems() const {
  const StatePtr current = state();
  size_t count = 0;
  for (const auto& [name, workspace] : current->workspaces) {
    for (const auto& [id, report] : workspace->merged.reports) count += report.problem.ok() ? 0 : 1;
  }
  return count;
}

std::vector<Problem> Definitions::Problems(std::string_view workspace) const {
  const StatePtr current = state();
  std::vector<Problem> problems;
  for (const auto& [id, report] : current->Of(workspace).merged.reports) {
    if (report.problem.ok()) continue;
    problems.push_back({Problem::Area::kRules, "definition_not_in_effect",
                        fmt::format("{}: {}", id.ToString(), Message(report.problem))});
  }
  return problems;
}

std::vector<std::string> Definitions::Workspaces() const {
  const StatePtr current = state();
  std::vector<std::string> names;
  for (const auto& [name, workspace] : current->workspaces) names.push_back(name);
  return names;
}

Definitions::StatePtr Definitions::state() const {
  const absl::MutexLock lock(&mutex_);
  return state_;
}

absl::StatusOr<Definitions::StatePtr> Definitions::Change(
    std::string_view workspace, Commit commit, std::string_view who,
    absl::FunctionRef<absl::Status(DefinitionDraft&)> change) {
  const absl::MutexLock lock(&change_mutex_);
  StatePtr before = state();
  DefinitionDraft draft(*before->files, options_, workspace, before->Of(workspace), clock_.Now(),
                        who);
  RETURN_IF_ERROR(change(draft));
  if (draft.batch().empty()) return before;
  ASSIGN_OR_RETURN(WorkspaceDefinitions changed, draft.Finish());

  auto next = std::make_shared<State>(*before);
  next->workspaces[std::string(workspace)] =
      std::make_shared<const WorkspaceDefinitions>(std::move(changed));
  if (next->workspaces.size() > std::max(options_.max_workspaces, before->workspaces.size()) ||
      next->bytes() > std::max(options_.max_total_bytes, before->bytes())) {
    return ResourceExhausted("the server keeps definitions of at most {} workspaces and {} bytes",
                             options_.max_workspaces, options_.max_total_bytes);
  }
  if (commit == Commit::kDryRun) return next;
  RETURN_IF_ERROR(store_.Commit(draft.batch()));
  RETURN_IF_ERROR(Publish(next));
  return next;
}

absl::Status Definitions::Publish(StatePtr next) {
  if (apply_) RETURN_IF_ERROR(apply_(next->Config()));
  const absl::MutexLock lock(&mutex_);
  state_.swap(next);
  return absl::OkStatus();
}

}  // namespace tocsin::rules

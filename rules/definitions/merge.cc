#include "rules/definitions/merge.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/status.h"
#include "base/strings.h"
#include "base/time_text.h"
#include "rules/definitions/file_definitions.h"
#include "rules/model/packs.h"

namespace tocsin::rules {
namespace {

// Definitions that CheckAlertingConfig refused, with its errors.
using Refusals = std::map<DefinitionId, absl::Status>;

// A template use becomes a rule group, so the two share their names. So do rotas and contact
// groups.
DefinitionId NameSlot(DefinitionId id) {
  if (id.kind == DefinitionKind::kTemplateUse) id.kind = DefinitionKind::kRuleGroup;
  if (id.kind == DefinitionKind::kRota) id.kind = DefinitionKind::kContactGroup;
  return id;
}

// One pass over the stored definitions.
class WorkspaceMerger {
 public:
  WorkspaceMerger(const AlertingConfig& files, const AlertingConfig& own_files,
                  std::string_view workspace, const LoadedMap& stored,
                  const DefinitionOptions& options, Millis now)
      : workspace_(workspace), stored_(stored), options_(options), now_(now) {
    for (const FileDefinition& each : ListFileDefinitions(files, workspace)) {
      if (!each.of_object) taken_.emplace(NameSlot(each.id), "at " + each.Location());
    }
    for (const RuleTemplate& each : own_files.rule_templates) {
      if (!each.workspace.empty() || !templates_.contains(each.name)) templates_[each.name] = &each;
    }
  }

  MergedWorkspace Run(const Refusals& refusals) && {
    // All names first, since a contact group may hand over to a later one.
    std::vector<const LoadedDefinition*> admitted;
    for (const auto& [id, loaded] : stored_) {
      const auto refusal = refusals.find(id);
      merged_.reports[id].warnings = loaded->warnings;
      if (refusal != refusals.end()) {
        Report(id, refusal->second);
      } else if (Admit(*loaded)) {
        admitted.push_back(loaded.get());
      }
    }
    for (const LoadedDefinition* loaded : admitted) {
      std::visit([&](const auto& item) { Report(loaded->id, Add(loaded->id, item)); },
                 loaded->item);
    }
    for (auto& [id, report] : merged_.reports) Reword(*stored_.at(id), report);
    return std::move(merged_);
  }

 private:
  void Report(const DefinitionId& id, const absl::Status& problem) {
    merged_.reports[id].problem.Update(problem);
  }

  // Returns whether it holds its name now.
  bool Admit(const LoadedDefinition& loaded) {
    const DefinitionId slot = NameSlot(loaded.id);
    if (const auto other = taken_.find(slot); other != taken_.end()) {
      Report(loaded.id, AlreadyExists("{}: its name is taken by the {} {}", loaded.id.ToString(),
                                      InfoOf(slot.kind).words, other->second));
      return false;
    }
    Report(loaded.id, loaded.status);
    if (std::holds_alternative<std::monostate>(loaded.item)) {
      if (loaded.id.kind == DefinitionKind::kRouting && loaded.status.ok()) {
        merged_.additions.notify.disabled_routing.emplace_back(workspace_);
      }
      return false;
    }
    taken_.emplace(slot, "that was made through the API");
    in_effect_.emplace(slot, loaded.id);
    return true;
  }

  absl::Status Require(const DefinitionId& user, const DefinitionId& needed) {
    const auto holder = in_effect_.find(NameSlot(needed));
    if (holder != in_effect_.end() && holder->second != user) {
      merged_.reports[holder->second].users.insert(user);
    }
    if (taken_.contains(NameSlot(needed))) return absl::OkStatus();
    if (stored_.contains(needed)) {
      return FailedPrecondition("{}: the {} does not load", user.ToString(), needed.ToString());
    }
    std::vector<std::string_view> names;
    for (const auto& [id, where] : taken_) {
      if (id.kind == NameSlot(needed).kind) names.push_back(id.name);
    }
    return InvalidArgument("{}: there is no {}{}", user.ToString(), needed.ToString(),
                           Suggestion(needed.name, names));
  }

  // The user's own template hides a pack, even while it does not load.
  absl::StatusOr<const RuleTemplate*> RequireTemplate(const DefinitionId& user,
                                                      const std::string& name) {
    const DefinitionId needed = {DefinitionKind::kRuleTemplate, name};
    const RuleTemplate* pack = FindPack(name);
    if (pack != nullptr && !taken_.contains(needed) && !stored_.contains(needed)) return pack;
    RETURN_IF_ERROR(Require(user, needed));
    return templates_.at(name);
  }

  // For a contact, a contact group or a rota. One that is missing gets an empty stand-in.
  void Refer(const DefinitionId& user, DefinitionKind kind, const std::string& name) {
    const absl::Status status = Require(user, {kind, name});
    Report(user, status);
    if (status.ok() || !stand_ins_.insert(NameSlot({kind, name})).second) return;
    NotifyConfig& notify = merged_.additions.notify;
    if (kind == DefinitionKind::kContact) {
      notify.contacts.push_back({.workspace = workspace_, .name = name});
    } else {
      notify.contact_groups.push_back({.workspace = workspace_, .name = name});
      if (kind == DefinitionKind::kRota) {
        notify.contact_groups.back().schedule = std::make_shared<const RotaSchedule>();
      }
    }
  }

  void ReferFromRoute(const DefinitionId& id, const Routing& routing, const AlertRoute& route) {
    if (!route.receiver.empty() && routing.FindReceiver(route.receiver) == nullptr) {
      Refer(id, DefinitionKind::kContactGroup, route.receiver);
    }
    for (const AlertRoute& child : route.routes) ReferFromRoute(id, routing, child);
  }

  bool MaySee(const Scope& scope) const {
    return std::ranges::count(options_.cross_workspace, workspace_) != 0 ||
           (!scope.all && std::ranges::all_of(scope.workspaces, [&](const std::string& name) {
             return name == workspace_;
           }));
  }

  // What only a file may ask for, and the references of the rules.
  absl::Status AdmitRules(const DefinitionId& id, const RuleGroup& group) {
    if (group.interval.value_or(options_.min_interval) < options_.min_interval) {
      return InvalidArgument(R"({}: "interval" must be at least {})", id.ToString(),
                             FormatDuration(options_.min_interval));
    }
    for (const RulePtr& rule : group.rules) {
      if (MaySee(rule->scope)) continue;
      return PermissionDenied(
          "{}: the scope of the rule {} has other workspaces, and the server's "
          "--rules.cross-workspace does not name {}",
          id.ToString(), Quote(rule->name), Quote(workspace_));
    }
    rule_count_ += group.rules.size();
    RETURN_IF_ERROR(CheckRuleCount());
    for (const RulePtr& rule : group.rules) {
      for (const std::string& name : rule->notify) Refer(id, DefinitionKind::kContactGroup, name);
    }
    return absl::OkStatus();
  }

  absl::Status CheckRuleCount() const {
    if (rule_count_ <= options_.max_rules) return absl::OkStatus();
    return ResourceExhausted("a workspace may have at most {} rules made through the API",
                             options_.max_rules);
  }

  // Each of these leaves the item out if it returns an error.
  static absl::Status Add(const DefinitionId& /*id*/, std::monostate /*nothing*/) { return {}; }

  absl::Status Add(const DefinitionId& /*id*/, const Contact& contact) {
    merged_.additions.notify.contacts.push_back(contact);
    return absl::OkStatus();
  }

  absl::Status Add(const DefinitionId& id, const ContactGroup& group) {
    for (const ContactGroup::Member& member : group.members) {
      Refer(id, DefinitionKind::kContact, member.contact);
    }
    for (const std::optional<Handover>& handover : {group.escalate, group.fallback}) {
      if (handover) Refer(id, DefinitionKind::kContactGroup, handover->to);
    }
    for (const std::string& rota : group.rotas) Refer(id, DefinitionKind::kRota, rota);
    merged_.additions.notify.contact_groups.push_back(group);
    return absl::OkStatus();
  }

  absl::Status Add(const DefinitionId& id, const RotaOverride& item) {
    if (item.HasEnded(now_)) {
      merged_.reports[id].warnings.emplace_back("it has ended, and so has no effect");
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(Require(id, {DefinitionKind::kRota, item.rota}));
    Refer(id, DefinitionKind::kContact, item.contact);
    if (!item.replaces.empty()) Refer(id, DefinitionKind::kContact, item.replaces);
    merged_.additions.notify.rota_overrides.push_back(item);
    return absl::OkStatus();
  }

  absl::Status Add(const DefinitionId& /*id*/, const RuleTemplate& rule_template) {
    templates_[rule_template.name] = &rule_template;
    merged_.additions.rule_templates.push_back(rule_template);
    return absl::OkStatus();
  }

  absl::Status Add(const DefinitionId& id, const RuleGroup& group) {
    RETURN_IF_ERROR(AdmitRules(id, group));
    merged_.additions.groups.push_back(group);
    return absl::OkStatus();
  }

  absl::Status Add(const DefinitionId& id, const TemplateUse& use) {
    ASSIGN_OR_RETURN(const RuleTemplate* rule_template, RequireTemplate(id, use.template_name));
    RETURN_IF_ERROR(CheckRuleCount());
    ASSIGN_OR_RETURN(const RuleGroup group,
                     ApplyTemplate(*rule_template, use, merged_.reports[id].warnings));
    RETURN_IF_ERROR(AdmitRules(id, group));
    merged_.additions.template_uses.push_back(use);
    return absl::OkStatus();
  }

  absl::Status Add(const DefinitionId& id, const Routing& routing) {
    ReferFromRoute(id, routing, routing.route);
    if (const auto shared = taken_.find({id.kind, std::string(kSharedRoutingName)});
        shared != taken_.end()) {
      merged_.reports[id].warnings.push_back(
          "in this workspace it takes the place of the whole routing " + shared->second);
    }
    merged_.additions.notify.workspace_routing.push_back(routing);
    return absl::OkStatus();
  }

  // A use's messages may point into its template too.
  void Reword(const LoadedDefinition& loaded, MergeReport& report) const {
    const auto* use = std::get_if<TemplateUse>(&loaded.item);
    const auto its_template =
        use == nullptr ? stored_.end()
                       : stored_.find({DefinitionKind::kRuleTemplate, use->template_name});
    const auto reword = [&](std::string_view message) {
      const std::string text = loaded.WithPaths(message);
      return its_template == stored_.end() ? text : its_template->second->WithPaths(text);
    };
    for (std::string& warning : report.warnings) warning = reword(warning);
    if (report.problem.ok()) return;
    report.problem = absl::Status(report.problem.code(), reword(Message(report.problem)));
  }

  const std::string workspace_;
  const LoadedMap& stored_;
  const DefinitionOptions& options_;
  const Millis now_;
  std::map<DefinitionId, std::string> taken_;       // with words for where it is defined
  std::map<DefinitionId, DefinitionId> in_effect_;  // of the stored ones, by their name slots
  std::set<DefinitionId> stand_ins_;
  std::map<std::string, const RuleTemplate*> templates_;
  size_t rule_count_ = 0;
  MergedWorkspace merged_;
};

}  // namespace

MergedWorkspace MergeWorkspace(const AlertingConfig& files, std::string_view workspace,
                               const LoadedMap& stored, const DefinitionOptions& options,
                               Millis now) {
  const AlertingConfig own_files = ItemsOfWorkspace(files, workspace);
  Refusals refusals;
  // The check that files get has the last word. Each round leaves out what it blames.
  while (true) {
    MergedWorkspace merged =
        WorkspaceMerger(files, own_files, workspace, stored, options, now).Run(refusals);
    AlertingConfig together = own_files;
    AddItems(merged.additions, together);
    const absl::Status status = CheckAlertingConfig(together);
    if (status.ok() || refusals.size() == stored.size()) return merged;
    const auto blamed = std::ranges::find_if(stored, [&](const auto& entry) {
      return !refusals.contains(entry.first) &&
             Message(status).starts_with(entry.first.ToString() + ":");
    });
    for (const auto& [id, loaded] : stored) {
      if (blamed == stored.end() || blamed->first == id) refusals.emplace(id, status);
    }
  }
}

}  // namespace tocsin::rules

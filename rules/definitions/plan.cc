#include "rules/definitions/plan.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/status.h"
#include "base/strings.h"
#include "rules/definitions/draft.h"
#include "rules/definitions/group_names.h"
#include "rules/notify/outbox/records.h"

namespace tocsin::rules {
namespace {

// For a dry run, in which nothing is sent. It passes as a URL and as a token.
constexpr std::string_view kStandInSecret = "https://secret.invalid/";

std::string PlanId(const PlanRequest& request, const LoadedMap& stored) {
  std::string text = request.prune ? "prune\n" : "keep\n";
  for (const auto& [id, loaded] : stored) {
    if (id.kind == DefinitionKind::kRotaOverride) continue;
    text += fmt::format("{} {}\n", id.ToString(), loaded->stored.version);
  }
  for (const DefinitionWrite& write : request.wanted) {
    YamlValue body = write.body;
    HideSecrets(write.kind, body);
    text += fmt::format("{}\n{}", InfoOf(write.kind).name, body.ToYaml());
  }
  return fmt::format("{:016x}", StableHash(text));
}

class Planner {
 public:
  Planner(const PlanRequest& request, DefinitionDraft& draft)
      : request_(request), draft_(draft), before_(draft.stored()) {
    for (const DefinitionWrite& write : request.wanted) {
      if (write.kind == DefinitionKind::kRuleGroup) ++group_names_[write.source.group];
    }
  }

  absl::StatusOr<Plan> Run() && {
    if (request_.wanted.empty()) return InvalidArgument("the files define nothing");
    plan_.id = PlanId(request_, before_);
    for (const DefinitionWrite& write : request_.wanted) RETURN_IF_ERROR(Want(write));
    RETURN_IF_ERROR(HandleTheRest());
    if (!request_.expect.empty() && request_.expect != plan_.id && !plan_.changes.empty()) {
      return Aborted(
          "this is not the plan {} that was reviewed: the workspace's definitions, the files or "
          "the choice to prune have changed since; review the diff again",
          Quote(TruncateUtf8(request_.expect, 60)));
    }
    std::ranges::sort(plan_.changes, {}, &Plan::Change::id);
    return std::move(plan_);
  }

 private:
  // A rule group is known by its name, so that it may move between files. Its source counts only
  // where the name is, or was, that of several.
  DefinitionId Place(DefinitionWrite& write) const {
    DefinitionId id = DefinitionId::Of(write.kind, write.body, draft_.workspace());
    if (write.source.empty()) return id;
    DefinitionId placed = {
        id.kind, PlaceGroup(write.body, write.source, draft_.stored(), draft_.written()).name};
    const auto old = before_.find(placed);
    const bool same_source = old != before_.end() && old->second->stored.source == write.source;
    if (same_source || group_names_.at(write.source.group) > 1 || !before_.contains(id)) {
      return placed;
    }
    write.source = {};
    return id;
  }

  // Those values of the body's named secrets that are not stored already.
  absl::StatusOr<SecretTable> NewSecrets(const DefinitionId& id, YamlValue& body,
                                         const SecretTable& stored) {
    const SecretUse use =
        ReuseSecrets(id.kind, body, request_.compare_secrets ? stored : SecretTable());
    if (use.misplaced) {
      return InvalidArgument(
          "{}: <secret:NAME> must be the whole value of a secret setting, such as a channel's URL, "
          "token or password",
          id.ToString());
    }
    if (use.written_out) {
      plan_.warnings.push_back(id.ToString() +
                               ": its file holds a secret; write <secret:NAME> in its place");
    }
    SecretTable fresh;
    for (const std::string& name : use.names) {
      const std::string placeholder = fmt::format("<secret:{}>", name);
      const auto old = stored.find(placeholder);
      if (const auto given = request_.secrets.find(name); given != request_.secrets.end()) {
        if (request_.compare_secrets && old != stored.end() && old->second == given->second)
          continue;
        fresh[placeholder] = given->second;
        if (old == stored.end()) continue;
        plan_.warnings.push_back(
            fmt::format("{}: the secret {} gets a new value", id.ToString(), name));
      } else if (old == stored.end()) {
        absl::Status missing = InvalidArgument(
            "{}: the secret {} is new, and applying needs its value (TOCSIN_SECRET_{})",
            id.ToString(), name, name);
        if (!request_.dry_run) return missing;
        plan_.warnings.emplace_back(Message(missing));
        fresh[placeholder] = kStandInSecret;
      }
    }
    return fresh;
  }

  absl::Status Want(DefinitionWrite write) {
    const DefinitionId id = Place(write);
    const auto found = before_.find(id);
    const StoredDefinition* old = found == before_.end() ? nullptr : &found->second->stored;
    ASSIGN_OR_RETURN(const SecretTable secrets,
                     NewSecrets(id, write.body, old != nullptr ? old->secrets : SecretTable()));
    YamlValue as_stored = write.body;
    if (as_stored.TextOf("workspace") == draft_.workspace()) as_stored.Erase("workspace");
    if (!write.source.empty()) as_stored.Set("name", YamlValue::Scalar(id.name));
    if (old != nullptr && secrets.empty() &&
        WithSortedKeys(as_stored).children == WithSortedKeys(old->body).children) {
      plan_.unchanged.push_back(id);
      return draft_.Keep(id);
    }
    RETURN_IF_ERROR(draft_.Write(write, secrets).status());
    Note(id);
    return absl::OkStatus();
  }

  bool OutlivesPruning(const LoadedDefinition& loaded) const {
    const auto* item = std::get_if<RotaOverride>(&loaded.item);
    if (item == nullptr) return false;
    const auto goes = [&](DefinitionKind kind, const std::string& name) {
      return before_.contains({kind, name}) && !draft_.written().contains({kind, name});
    };
    return !goes(DefinitionKind::kRota, item->rota) &&
           !goes(DefinitionKind::kContact, item->contact) &&
           !goes(DefinitionKind::kContact, item->replaces);
  }

  absl::Status HandleTheRest() {
    size_t shared = 0;
    size_t deleted = 0;
    for (const auto& [id, loaded] : before_) {
      if (draft_.written().contains(id)) {
        ++shared;
      } else if (!request_.prune || OutlivesPruning(*loaded)) {
        plan_.kept.push_back(id);
      } else {
        ++deleted;
        draft_.Erase(id);
        Note(id);
      }
    }
    if (shared > 0 || deleted == 0 || !request_.expect.empty()) return absl::OkStatus();
    absl::Status strangers = FailedPrecondition(
        "the files have none of the definitions of the workspace {}, so pruning would delete {} of "
        "them; if the folder and the workspace are right, apply with --expect and the plan that "
        "--diff prints",
        Quote(draft_.workspace()), deleted);
    if (!request_.dry_run) return strangers;
    plan_.warnings.emplace_back(Message(strangers));
    return absl::OkStatus();
  }

  void Note(const DefinitionId& id) {
    const auto shown = [&id](const LoadedMap& stored) -> std::optional<YamlValue> {
      const auto found = stored.find(id);
      if (found == stored.end()) return std::nullopt;
      YamlValue body = found->second->stored.body;
      HideSecrets(id.kind, body);
      return body;
    };
    plan_.changes.push_back({id, shown(before_), shown(draft_.stored())});
  }

  const PlanRequest& request_;
  DefinitionDraft& draft_;
  const LoadedMap before_;
  std::map<std::string, int> group_names_;  // how many of the wanted groups have each
  Plan plan_;
};

}  // namespace

absl::StatusOr<Plan> DraftPlan(const PlanRequest& request, DefinitionDraft& draft) {
  return Planner(request, draft).Run();
}

}  // namespace tocsin::rules

#include "rules/definitions/draft.h"

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "base/strings.h"
#include "rules/audit.h"
#include "rules/definitions/group_names.h"
#include "rules/model/packs.h"

namespace tocsin::rules {
namespace {

constexpr size_t kMaxDefinitionName = 250;
// Deeper, and it would pass the nesting that readers of Protocol Buffers accept.
constexpr size_t kMaxDefinitionDepth = 24;

absl::Status CheckDefinitionName(const DefinitionId& id) {
  const bool has_control = std::ranges::any_of(id.name, [](unsigned char c) { return c < ' '; });
  if (!id.name.empty() && id.name.size() <= kMaxDefinitionName && !has_control) return {};
  return InvalidArgument(R"(a {} needs a "{}": one line of 1 to {} bytes)", InfoOf(id.kind).words,
                         id.kind == DefinitionKind::kTemplateUse ? "template" : "name",
                         kMaxDefinitionName);
}

absl::Status ReadOnlyError(const FileDefinition& definition) {
  return FailedPrecondition("the {} is defined at {}, so it is read-only here",
                            definition.id.ToString(), definition.Location());
}

void MarkDisabled(YamlValue& map, bool disabled) {
  if (disabled) {
    map.Set("disabled", YamlValue::Scalar("true"));
  } else {
    map.Erase("disabled");
  }
}

// Returns whether the group has a rule of that name.
bool MarkRulesDisabled(YamlValue& group, std::string_view name, bool disabled) {
  YamlValue* rules = group.Find("rules");
  if (rules == nullptr) return false;
  bool found = false;
  for (YamlValue& rule : rules->children) {
    if (rule.TextOf("alert") != name && rule.TextOf("record") != name &&
        rule.TextOf("objective") != name) {
      continue;
    }
    MarkDisabled(rule, disabled);
    found = true;
  }
  return found;
}

// Whether the template has such a rule is checked when it is applied.
void ListRuleAsDisabled(YamlValue& use, std::string_view name, bool disabled) {
  YamlValue list = YamlValue::List();
  if (const YamlValue* before = use.Find("disabled_rules")) {
    if (before->type == YamlValue::Type::kScalar) list.Append(YamlValue::Scalar(before->text));
    for (const YamlValue& item : before->children) list.Append(item);
  }
  std::erase_if(list.children, [&](const YamlValue& item) { return item.text == name; });
  if (disabled) list.Append(YamlValue::Scalar(name));
  use.Erase("disabled_rules");
  if (!list.children.empty()) use.Set("disabled_rules", std::move(list));
}

bool HasChannel(const YamlValue& contact) {
  return std::ranges::any_of(contact.children, [](const YamlValue& entry) {
    return entry.key != "name" && entry.key != "disabled" && entry.key != "zone" &&
           (!entry.text.empty() || !entry.children.empty());
  });
}

std::string ListUsers(const std::set<DefinitionId>& users) {
  constexpr size_t kMostNamed = 20;
  std::vector<std::string> names;
  for (const DefinitionId& user : users) {
    if (names.size() == kMostNamed) break;
    names.push_back(user.ToString());
  }
  const size_t more = users.size() - names.size();
  return Join(names, ", ") + (more > 0 ? fmt::format(" and {} more", more) : "");
}

}  // namespace

Definition WorkspaceDefinitions::Show(const DefinitionId& id) const {
  const StoredDefinition& record = stored.at(id)->stored;
  const MergeReport& report = merged.reports.at(id);
  Definition shown{.id = id,
                   .body = record.body,
                   .version = record.version,
                   .updated_at = record.updated_at,
                   .problem = std::string(Message(report.problem)),
                   .warnings = report.warnings};
  // A later version may know more keys to be secret than the one that stored this.
  HideSecrets(id.kind, shown.body);
  return shown;
}

DefinitionDraft::DefinitionDraft(const AlertingConfig& files, const DefinitionOptions& options,
                                 std::string_view workspace, const WorkspaceDefinitions& before,
                                 Millis now, std::string_view who)
    : files_(files),
      options_(options),
      workspace_(workspace),
      before_(before),
      now_(now),
      who_(who),
      in_files_(ListFileDefinitions(files, workspace)),
      after_{.version = before.version, .stored = before.stored, .bytes = before.bytes} {}

absl::StatusOr<DefinitionId> DefinitionDraft::Write(const DefinitionWrite& write,
                                                    const SecretTable& secrets) {
  if (write.body.type != YamlValue::Type::kMap) {
    return InvalidArgument("a {} is a map of keys and values", InfoOf(write.kind).words);
  }
  DefinitionId id = DefinitionId::Of(write.kind, write.body, workspace_);
  YamlValue body = write.body;
  if (id.kind == DefinitionKind::kRotaOverride && write.mode == DefinitionWrite::Mode::kCreate) {
    DropEndedOverrides();
    if (body.TextOf("name").empty()) NumberOverride(id, body);
  }
  RETURN_IF_ERROR(CheckDefinitionName(id));
  GroupPlace place = {id.name, {}};
  if (!write.source.empty()) place = PlaceGroup(body, write.source, after_.stored, written_);
  if (place.name != id.name) {
    const std::string own_name = std::exchange(id.name, place.name);
    RETURN_IF_ERROR(CheckDefinitionName(id));
    body.Set("name", YamlValue::Scalar(id.name));
    if (!after_.stored.contains(id)) {
      after_.change_notes[id] = fmt::format(
          "the rule group {} came from elsewhere, and stays; delete it if this one replaces it",
          Quote(own_name));
    }
  }
  RETURN_IF_ERROR(Keep(id));
  if (const std::string_view named = write.body.TextOf("workspace");
      !named.empty() && named != workspace_) {
    return PermissionDenied("{}: its workspace, {}, is not the request's, {}", id.ToString(),
                            Quote(TruncateUtf8(named, 150)), Quote(workspace_));
  }
  if (write.mode == DefinitionWrite::Mode::kUpdate) {
    RETURN_IF_ERROR(FindForChange(id, write.version).status());
    if (write.version == 0) {
      return InvalidArgument(R"(an update of the {} needs the "version" that was read)",
                             id.ToString());
    }
  } else if (!after_.stored.contains(id)) {
    RETURN_IF_ERROR(CheckNew(id));
  } else if (write.mode == DefinitionWrite::Mode::kCreate) {
    return AlreadyExists("there is already a {}", id.ToString());
  }
  body.Erase("workspace");
  const auto old = after_.stored.find(id);
  const bool replaces = old != after_.stored.end();
  if (replaces && id.kind == DefinitionKind::kRuleGroup) {
    const std::set<std::string> removed = RemovedRules(old->second->stored.body, body);
    if (!removed.empty()) {
      const std::vector<std::string> names(removed.begin(), removed.end());
      after_.change_notes[id] = fmt::format("this removes its rules {}", Join(names, ", "));
    }
  }
  if (id.kind == DefinitionKind::kContact && !HasChannel(body)) {
    after_.change_notes[id] = "it has no channel, such as email or webhook, so it is told nothing";
  }
  RETURN_IF_ERROR(Put(id, std::move(body), replaces ? "update" : "create", place.source, secrets));
  return id;
}

absl::Status DefinitionDraft::Keep(const DefinitionId& id) {
  if (written_.insert(id).second) return absl::OkStatus();
  return InvalidArgument("the {} appears twice", id.ToString());
}

absl::Status DefinitionDraft::SetDisabled(const DefinitionId& id, uint64_t version,
                                          std::string_view rule, bool disabled) {
  ASSIGN_OR_RETURN(const LoadedPtr loaded, FindForChange(id, version));
  RETURN_IF_ERROR(WithContext(loaded->stored.damage, id.ToString()));
  YamlValue body = loaded->stored.body;
  if (rule.empty()) {
    MarkDisabled(body, disabled);
  } else if (id.kind == DefinitionKind::kTemplateUse) {
    ListRuleAsDisabled(body, rule, disabled);
  } else if (!MarkRulesDisabled(body, rule, disabled)) {
    return NotFound("the {} has no rule {}", id.ToString(), Quote(TruncateUtf8(rule, 250)));
  }
  return Put(id, std::move(body), disabled ? "disable" : "enable");
}

absl::StatusOr<Definition> DefinitionDraft::Delete(const DefinitionId& id, uint64_t version) {
  RETURN_IF_ERROR(FindForChange(id, version).status());
  std::set<DefinitionId> users = before_.merged.reports.at(id).users;
  std::erase_if(users, [&](const DefinitionId& user) {
    const auto* item = std::get_if<RotaOverride>(&before_.stored.at(user)->item);
    return item != nullptr && item->HasEnded(now_);
  });
  if (!users.empty()) {
    return FailedPrecondition("the {} is still used by: {}", id.ToString(), ListUsers(users));
  }
  Erase(id);
  return before_.Show(id);
}

void DefinitionDraft::Erase(const DefinitionId& id) {
  const LoadedPtr loaded = after_.stored.at(id);
  after_.bytes -= loaded->stored.bytes();
  after_.stored.erase(id);
  EraseDefinition(workspace_, id, batch_);
  Audit("delete", id, loaded->stored.body, nullptr);
}

absl::StatusOr<WorkspaceDefinitions> DefinitionDraft::Finish() {
  if (!missing_secrets_.empty()) {
    return InvalidArgument(
        "an export leaves secrets out, and this workspace does not hold these; write the secret "
        "itself in the place of each placeholder:\n{}",
        Join(missing_secrets_, "\n"));
  }
  after_.merged = MergeWorkspace(files_, workspace_, after_.stored, options_, now_);
  RETURN_IF_ERROR(CheckProblems());
  return std::move(after_);
}

void DefinitionDraft::Audit(std::string_view action, const DefinitionId& id, YamlValue body,
                            const YamlValue* before) {
  YamlValue old = before != nullptr ? *before : YamlValue::Map();
  HideSecrets(id.kind, body);
  HideSecrets(id.kind, old);
  RecordChange(
      workspace_,
      {now_, who_, std::string(action), std::string(InfoOf(id.kind).name), id.name, body.ToYaml(),
       before != nullptr ? old.ToYaml() : "", Join(ChangedRules(old, body), ", ")},
      batch_);
}

const FileDefinition* DefinitionDraft::FindInFiles(const DefinitionId& id) const {
  const auto found = std::ranges::lower_bound(in_files_, id, {}, &FileDefinition::id);
  return found != in_files_.end() && found->id == id ? &*found : nullptr;
}

absl::StatusOr<LoadedPtr> DefinitionDraft::FindForChange(const DefinitionId& id,
                                                         uint64_t version) const {
  const auto found = after_.stored.find(id);
  if (found == after_.stored.end()) {
    const FileDefinition* in_file = FindInFiles(id);
    if (in_file != nullptr) return ReadOnlyError(*in_file);
    if (id.kind == DefinitionKind::kRuleTemplate && FindPack(id.name) != nullptr) {
      return FailedPrecondition("the {} is a built-in pack, so it is read-only", id.ToString());
    }
    return NotFound("there is no {}", id.ToString());
  }
  if (const uint64_t stored = found->second->stored.version; version != 0 && version != stored) {
    return Aborted("the {} is at version {}, not {}: it was changed meanwhile", id.ToString(),
                   stored, version);
  }
  return found->second;
}

absl::Status DefinitionDraft::CheckNew(const DefinitionId& id) const {
  if (const FileDefinition* in_file = FindInFiles(id)) {
    return AlreadyExists("{}", Message(ReadOnlyError(*in_file)));
  }
  if (after_.stored.size() < options_.max_definitions) return absl::OkStatus();
  return ResourceExhausted("a workspace may have at most {} definitions made through the API",
                           options_.max_definitions);
}

void DefinitionDraft::DropEndedOverrides() {
  for (const auto& [id, loaded] : before_.stored) {
    const auto* item = std::get_if<RotaOverride>(&loaded->item);
    const bool untouched = after_.stored.contains(id) && !written_.contains(id);
    if (item != nullptr && item->HasEnded(now_) && untouched) Erase(id);
  }
}

void DefinitionDraft::NumberOverride(DefinitionId& id, YamlValue& body) const {
  const std::string first = id.name;
  for (int number = 2;; ++number) {
    const auto other = after_.stored.find(id);
    if (other == after_.stored.end() || other->second->stored.body == body) return;
    id.name = fmt::format("{} ({})", first, number);
    body.Set("name", YamlValue::Scalar(id.name));
  }
}

absl::Status DefinitionDraft::Put(const DefinitionId& id, YamlValue body, std::string_view action,
                                  const GroupSource& source, SecretTable secrets) {
  if (body.bytes() > options_.max_bytes || body.depth() > kMaxDefinitionDepth) {
    return ResourceExhausted("the {} passes the limit of {} bytes or {} levels of nesting",
                             id.ToString(), options_.max_bytes, kMaxDefinitionDepth);
  }
  LoadedPtr& place = after_.stored[id];
  StoredDefinition record{.version = ++after_.version, .updated_at = now_};
  std::vector<std::string> missing;
  if (place) secrets.insert(place->stored.secrets.begin(), place->stored.secrets.end());
  record.secrets = TakeSecrets(id.kind, body, secrets, record.version, missing);
  if (!missing.empty()) {
    missing_secrets_.push_back(fmt::format("{}: {}", id.ToString(), Join(missing, ", ")));
  }
  record.body = std::move(body);
  record.source = source.empty() && place ? place->stored.source : source;

  after_.bytes = after_.bytes + record.bytes() - (place ? place->stored.bytes() : 0);
  if (after_.bytes > std::max(options_.max_workspace_bytes, before_.bytes)) {
    return ResourceExhausted("a workspace's definitions may take at most {} bytes",
                             options_.max_workspace_bytes);
  }
  PutDefinition(workspace_, id, record, batch_);
  // Applying the same files again and again would bury the real changes.
  if (!place || place->stored.body != record.body || place->stored.secrets != record.secrets) {
    Audit(action, id, record.body, place ? &place->stored.body : nullptr);
  }
  place = LoadDefinition(workspace_, id, std::move(record), files_.notify.channels);
  return absl::OkStatus();
}

absl::Status DefinitionDraft::CheckProblems() const {
  absl::Status of_others;
  for (const auto& [id, report] : after_.merged.reports) {
    if (report.problem.ok()) continue;
    // Not "does not load": the cause of that is the problem of another that was written.
    if (written_.contains(id) && !absl::IsFailedPrecondition(report.problem)) return report.problem;
    if (written_.contains(id)) {
      of_others.Update(report.problem);
    } else if (before_.merged.reports.at(id).problem.ok()) {
      of_others.Update(
          FailedPrecondition("this would break another definition: {}", Message(report.problem)));
    }
  }
  return of_others;
}

}  // namespace tocsin::rules

// DefinitionService.

#include "base/status.h"
#include "base/strings.h"
#include "rules/definitions/definition_text.h"
#include "rules/definitions/definitions.h"
#include "server/api/alerting_api.h"
#include "server/api/v1/alerting/fields.h"
#include "server/api/v1/alerting/proto_yaml.h"
#include "server/api/v1/pager.h"
#include "tocsin/v1/definition_service.pb.h"

namespace tocsin::server {
namespace {

using rules::DefinitionKind;
using WriteMode = rules::DefinitionWrite::Mode;

enum class BodyForm { kNone, kTyped, kYaml };

BodyForm FormOf(bool as_yaml) { return as_yaml ? BodyForm::kYaml : BodyForm::kTyped; }

rules::Commit CommitUnless(bool dry_run) {
  return dry_run ? rules::Commit::kDryRun : rules::Commit::kYes;
}

v1::Definition ShowDefinition(const rules::Definition& definition, BodyForm form) {
  v1::Definition out;
  out.set_kind(std::string(InfoOf(definition.id.kind).name));
  out.set_name(definition.id.name);
  out.set_version(definition.version);
  out.set_file(definition.file);
  out.set_updated_at_ms(definition.updated_at);
  out.set_problem(definition.problem);
  out.mutable_warnings()->Assign(definition.warnings.begin(), definition.warnings.end());
  if (form == BodyForm::kYaml) out.set_yaml(definition.body.ToYaml());
  if (form == BodyForm::kTyped) {
    const auto* field = v1::Definition::descriptor()->FindFieldByName(out.kind());
    MessageFromYaml(definition.body, *v1::Definition::GetReflection()->MutableMessage(&out, field));
  }
  return out;
}

absl::StatusOr<v1::Definition> ShowTyped(const absl::StatusOr<rules::Definition>& definition) {
  if (!definition.ok()) return definition.status();
  return ShowDefinition(*definition, BodyForm::kTyped);
}

absl::StatusOr<rules::DefinitionId> ReadDefinitionId(const Call& call, std::string_view kind_name,
                                                     const std::string& name) {
  ASSIGN_OR_RETURN(const DefinitionKind kind, rules::ParseDefinitionKind(kind_name));
  if (!name.empty()) return rules::DefinitionId{kind, name};
  if (kind == DefinitionKind::kRouting) return rules::DefinitionId{kind, call.workspace};
  return InvalidArgument(R"(the "name" of the {} is missing)", InfoOf(kind).words);
}

absl::StatusOr<rules::DefinitionFilter> ReadKindFilter(std::string_view kind_name) {
  if (kind_name.empty()) return rules::DefinitionFilter();
  ASSIGN_OR_RETURN(const DefinitionKind kind, rules::ParseDefinitionKind(kind_name));
  return rules::DefinitionFilter{.kind = kind};
}

absl::StatusOr<rules::DefinitionWrite> ReadBody(const v1::Definition& request,
                                                const rules::DefinitionOptions& options) {
  rules::DefinitionWrite write;
  if (request.has_yaml()) {
    ASSIGN_OR_RETURN(write.kind, rules::ParseDefinitionKind(request.kind()));
    ASSIGN_OR_RETURN(write.body, rules::ParseDefinitionBody(request.yaml(), options));
    return write;
  }
  const auto* field = v1::Definition::descriptor()->FindFieldByNumber(request.body_case());
  if (field == nullptr) {
    return InvalidArgument(
        "the definition is missing; give one of rule_group, rule_template, template_use, contact, "
        "contact_group, rota, rota_override, routing or yaml");
  }
  if (!request.kind().empty() && request.kind() != field->name()) {
    return InvalidArgument("the kind is {}, but the request has a {}",
                           Quote(TruncateUtf8(request.kind(), 60)), field->name());
  }
  ASSIGN_OR_RETURN(write.kind, rules::ParseDefinitionKind(field->name()));
  write.body = MessageToYaml(v1::Definition::GetReflection()->GetMessage(request, field));
  return write;
}

template <WriteMode kMode>
absl::StatusOr<v1::Definition> WriteDefinition(const AlertingContext& context, const Call& call,
                                               const v1::Definition& request) {
  ASSIGN_OR_RETURN(rules::DefinitionWrite write, ReadBody(request, context.definitions.options()));
  write.mode = kMode;
  write.version = request.version();
  const auto id = rules::DefinitionId::Of(write.kind, write.body, call.workspace);
  if (!request.name().empty() && request.name() != id.name) {
    return InvalidArgument("the name is {}, but the body is that of the {}; nothing can be renamed",
                           Quote(TruncateUtf8(request.name(), 250)), id.ToString());
  }
  if (kMode == WriteMode::kUpdate && !request.has_yaml()) {
    // If it changes after this, the version check refuses the write.
    const absl::StatusOr<rules::Definition> before = context.definitions.Get(call.workspace, id);
    if (before.ok()) KeepEmptyLists(before->body, write.body);
  }
  ASSIGN_OR_RETURN(const std::vector<rules::Definition> written,
                   context.definitions.Write(call.workspace, {&write, 1},
                                             CommitUnless(request.dry_run()), call.caller->name));
  return ShowDefinition(written.front(), FormOf(request.has_yaml()));
}

absl::StatusOr<v1::Definition> GetDefinition(const AlertingContext& context, const Call& call,
                                             const v1::GetDefinitionRequest& request) {
  ASSIGN_OR_RETURN(const auto id, ReadDefinitionId(call, request.kind(), request.name()));
  ASSIGN_OR_RETURN(const rules::Definition found, context.definitions.Get(call.workspace, id));
  return ShowDefinition(found, FormOf(request.as_yaml()));
}

absl::StatusOr<v1::ListDefinitionsResponse> ListDefinitions(
    const AlertingContext& context, const Call& call, const v1::ListDefinitionsRequest& request) {
  ASSIGN_OR_RETURN(const rules::DefinitionFilter filter, ReadKindFilter(request.kind()));
  ASSIGN_OR_RETURN(Pager pager, Pager::Open(call, request, {}, kDefaultListSize));
  const std::vector<rules::Definition> all = context.definitions.List(call.workspace, filter);
  v1::ListDefinitionsResponse response;
  size_t namesakes = 0;
  for (size_t i = 0; i < all.size(); ++i) {
    const rules::DefinitionId& id = all[i].id;
    namesakes = i > 0 && all[i - 1].id == id ? namesakes + 1 : 0;
    const std::string key =
        fmt::format("{}{}\x01{:08}", static_cast<int>(id.kind), id.name, namesakes);
    if (key < pager.first_key() || (request.with_problem() && all[i].problem.empty())) continue;
    if (!pager.Add(key, ShowDefinition(all[i], FormOf(request.as_yaml())),
                   *response.mutable_definitions()))
      break;
  }
  response.set_next_page_token(pager.next_token());
  return response;
}

absl::StatusOr<v1::Definition> DisableDefinition(const AlertingContext& context, const Call& call,
                                                 const v1::SetDefinitionDisabledRequest& request) {
  ASSIGN_OR_RETURN(const auto id, ReadDefinitionId(call, request.kind(), request.name()));
  return ShowTyped(context.definitions.SetDisabled(call.workspace, id, request.version(),
                                                   request.rule(), request.disabled(),
                                                   call.caller->name));
}

absl::StatusOr<v1::Definition> DeleteDefinition(const AlertingContext& context, const Call& call,
                                                const v1::DeleteDefinitionRequest& request) {
  ASSIGN_OR_RETURN(const auto id, ReadDefinitionId(call, request.kind(), request.name()));
  return ShowTyped(
      context.definitions.Delete(call.workspace, id, request.version(), call.caller->name));
}

absl::StatusOr<v1::ImportDefinitionsResponse> ImportDefinitions(
    const AlertingContext& context, const Call& call, const v1::ImportDefinitionsRequest& request) {
  const rules::FilesByLine files(request.files().begin(), request.files().end());
  ASSIGN_OR_RETURN(const std::vector<rules::DefinitionWrite> writes,
                   rules::ParseDefinitions(request.yaml(), context.definitions.options(), files));
  ASSIGN_OR_RETURN(const std::vector<rules::Definition> written,
                   context.definitions.Write(call.workspace, writes,
                                             CommitUnless(request.dry_run()), call.caller->name));
  v1::ImportDefinitionsResponse response;
  for (const rules::Definition& definition : written) {
    *response.add_definitions() = ShowDefinition(definition, BodyForm::kNone);
  }
  return response;
}

absl::Status ExportDefinitions(const AlertingContext& context, const Call& call,
                               const v1::ExportDefinitionsRequest& request,
                               const Sink<v1::ExportDefinitionsResponse>& send) {
  constexpr size_t kPieceBytes = size_t{1} << 20;
  ASSIGN_OR_RETURN(rules::DefinitionFilter filter, ReadKindFilter(request.kind()));
  filter.name = request.name();
  filter.with_files = request.with_files() || !filter.name.empty();
  const std::vector<rules::Definition> found = context.definitions.List(call.workspace, filter);
  if (found.empty() && !filter.name.empty()) {
    return NotFound("there is no {} {}", filter.kind ? InfoOf(*filter.kind).words : "definition",
                    Quote(TruncateUtf8(filter.name, 250)));
  }
  const std::string text = rules::FormatDefinitions(found);
  for (std::string_view rest = text; !rest.empty();) {
    v1::ExportDefinitionsResponse piece;
    piece.set_yaml(std::string(TruncateUtf8(rest, kPieceBytes)));
    rest.remove_prefix(piece.yaml().size());
    RETURN_IF_ERROR(send(piece));
  }
  return absl::OkStatus();
}

}  // namespace

void AddDefinitionService(const AlertingContext& context, RpcRegistry& rpcs) {
  rpcs.Add("tocsin.v1.DefinitionService/Create", context, WriteDefinition<WriteMode::kCreate>);
  rpcs.Add("tocsin.v1.DefinitionService/Get", context, GetDefinition);
  rpcs.Add("tocsin.v1.DefinitionService/List", context, ListDefinitions);
  rpcs.Add("tocsin.v1.DefinitionService/Update", context, WriteDefinition<WriteMode::kUpdate>);
  rpcs.Add("tocsin.v1.DefinitionService/SetDisabled", context, DisableDefinition);
  rpcs.Add("tocsin.v1.DefinitionService/Delete", context, DeleteDefinition);
  rpcs.Add("tocsin.v1.DefinitionService/Import", context, ImportDefinitions);
  rpcs.Add("tocsin.v1.DefinitionService/Export", context, ExportDefinitions);
}

}  // namespace tocsin::server

#include "server/api/v1/access_api.h"

#include <map>
#include <memory>
#include <utility>

#include "base/status.h"
#include "base/word_search.h"
#include "rules/audit.h"
#include "server/api/v1/pager.h"
#include "server/auth/token_store.h"
#include "server/net/rpc/registry.h"

namespace tocsin::server {
namespace {

// By position, newest first.
using FoundChanges = std::map<std::string, rules::AuditEntry, std::greater<>>;

bool IsWantedChange(const v1::ListChangesRequest& request, const rules::AuditEntry& entry) {
  const auto passes = [](const std::string& wanted, const std::string& given) {
    return wanted.empty() || wanted == given;
  };
  return passes(request.kind(), entry.kind) && passes(request.name(), entry.name) &&
         passes(request.who(), entry.who) &&
         HasWords(entry.name + ' ' + entry.subject, request.search());
}

// Adds what a page could hold of one workspace's record, and one entry more.
absl::Status FindChanges(const KeyValueStore& state, std::string_view workspace, bool with_tokens,
                         const v1::ListChangesRequest& request, const Pager& pager,
                         FoundChanges& found) {
  constexpr size_t kMoreThanAPageBytes = size_t{8} << 20;
  const std::string end = pager.first_key().empty() ? rules::AuditPosition(pager.range().end + 1)
                                                    : pager.first_key() + '\0';
  size_t count = 0;
  size_t bytes = 0;
  const auto take = [&](std::string_view position, rules::AuditEntry entry) {
    if (!IsWantedChange(request, entry) || (entry.kind == kTokenAuditKind && !with_tokens)) {
      return true;
    }
    bytes += entry.body.size() + entry.before.size();
    found.emplace(position, std::move(entry));
    return ++count <= pager.room() && bytes <= kMoreThanAPageBytes;
  };
  return rules::ScanAudit(state, workspace, rules::AuditPosition(pager.range().start), end, take);
}

v1::Change ShowChange(const rules::AuditEntry& entry) {
  v1::Change out;
  out.set_time_ms(entry.time);
  out.set_who(entry.who);
  out.set_action(entry.action);
  out.set_kind(entry.kind);
  out.set_name(entry.name);
  out.set_body(entry.body);
  out.set_before(entry.before);
  out.set_subject(entry.subject);
  return out;
}

absl::StatusOr<v1::ListChangesResponse> ListChanges(const AccessContext& context, const Call& call,
                                                    const v1::ListChangesRequest& request) {
  constexpr size_t kUsualPageSize = 100;
  RETURN_IF_ERROR(CheckSearch(request.search()));
  ASSIGN_OR_RETURN(const TimeRange range,
                   OpenRange(request.start(), request.end(), context.clock.Now()));
  ASSIGN_OR_RETURN(Pager pager, Pager::Open(call, request, range, kUsualPageSize));
  FoundChanges found;
  RETURN_IF_ERROR(FindChanges(context.state, call.workspace,
                              call.caller->May(Role::kAdmin, call.workspace), request, pager,
                              found));
  if (call.caller->May(Role::kAdmin, kEveryWorkspace)) {
    RETURN_IF_ERROR(FindChanges(context.state, kEveryWorkspace, true, request, pager, found));
  }
  v1::ListChangesResponse response;
  for (const auto& [position, entry] : found) {
    if (!pager.Add(position, ShowChange(entry), *response.mutable_changes())) break;
  }
  response.set_next_page_token(pager.next_token());
  return response;
}

template <typename Response>
absl::StatusOr<Response> PutIntoEffect(const AccessContext& context,
                                       absl::StatusOr<Response> response) {
  RETURN_IF_ERROR(response.status());
  RETURN_IF_ERROR(
      WithContext(context.on_tokens_changed(), "the change is stored, but not in effect yet"));
  return response;
}

absl::StatusOr<v1::WhoAmIResponse> WhoAmI(const Call& call, const v1::WhoAmIRequest& /*request*/) {
  v1::WhoAmIResponse response;
  response.set_name(call.caller->name);
  CopyGrants(call.caller->grants, *response.mutable_grants());
  response.set_sign_in_required(!call.caller->name.empty());
  return response;
}

}  // namespace

void AddAccessService(const AccessContext& context, RpcRegistry& rpcs) {
  const auto store = std::make_shared<TokenStore>(context.state, context.clock);
  rpcs.Add("tocsin.v1.AccessService/CreateToken",
           [context, store](const Call& call, const v1::CreateTokenRequest& request) {
             return PutIntoEffect(context, store->Create(call, request));
           });
  rpcs.Add("tocsin.v1.AccessService/ListTokens",
           [store](const Call& call, const v1::ListTokensRequest& request) {
             return store->List(call, request);
           });
  rpcs.Add("tocsin.v1.AccessService/RevokeToken",
           [context, store](const Call& call, const v1::RevokeTokenRequest& request) {
             return PutIntoEffect(context, store->Revoke(call, request));
           });
  rpcs.Add("tocsin.v1.AccessService/ListChanges", context, ListChanges);
}

void AddWhoAmI(RpcRegistry& rpcs) { rpcs.Add("tocsin.v1.AccessService/WhoAmI", &WhoAmI); }

}  // namespace tocsin::server

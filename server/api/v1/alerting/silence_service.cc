// SilenceService.
#include <algorithm>
#include <utility>

#include "base/encoding.h"
#include "base/status.h"
#include "base/time_params.h"
#include "base/time_text.h"
#include "rules/alerting.h"
#include "server/api/alerting_api.h"
#include "server/api/silence_audit.h"
#include "server/api/v1/alerting/fields.h"
#include "server/api/v1/idempotency.h"
#include "server/api/v1/pager.h"
#include "tocsin/v1/alert_service.pb.h"

namespace tocsin::server {
namespace {

using rules::Dispatcher;
using rules::Silence;

// Not Matcher::ToString, which has escapes that ParseMatchers would not undo.
std::string MatcherText(const Matcher& matcher) {
  const auto quoted = [](std::string_view text) {
    return '"' + ReplaceAll(text, {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}}) + '"';
  };
  const std::string& name = matcher.name();
  return fmt::format("{}{}{}", IsPlainLabelName(name) ? name : quoted(name), Symbol(matcher.op()),
                     quoted(matcher.value()));
}

v1::Silence ShowSilence(const Silence& silence, Millis now) {
  v1::Silence out;
  out.set_id(silence.id);
  out.set_version(silence.version);
  for (const Matcher& matcher : silence.matchers) out.add_matchers(MatcherText(matcher));
  out.set_starts_at(FormatRfc3339(silence.starts_at));
  if (silence.ends_at != Silence::kNever) out.set_ends_at(FormatRfc3339(silence.ends_at));
  CopyWindows(silence.windows, *out.mutable_windows());
  out.set_disabled(silence.disabled);
  out.set_created_by(silence.created_by);
  out.set_comment(silence.comment);
  out.set_state(std::string(Name(silence.StateAt(now))));
  out.set_updated_at_ms(silence.updated_at);
  return out;
}

absl::StatusOr<Millis> ReadSilenceEnd(const v1::Silence& request, Millis start, Millis now) {
  if (!request.duration().empty()) {
    if (!request.ends_at().empty()) {
      return InvalidArgument(R"(give "ends_at" or "duration", not both)");
    }
    ASSIGN_OR_RETURN(const Millis duration, DurationField("duration", request.duration(), 0));
    return std::max(start, now) + duration;
  }
  if (request.ends_at().empty() && request.windows().empty()) {
    return InvalidArgument(R"(a silence needs "ends_at" or "duration", unless it has "windows")");
  }
  return TimeField("ends_at", request.ends_at(), now, Silence::kNever);
}

absl::StatusOr<Silence> ReadSilence(const Call& call, const v1::Silence& request, Millis now) {
  Silence silence{.workspace = call.workspace,
                  .id = request.id(),
                  .version = request.version(),
                  .disabled = request.disabled(),
                  .created_by = call.caller->NameOr(request.created_by()),
                  .comment = request.comment()};
  ASSIGN_OR_RETURN(silence.matchers, ReadMatcherField(request.matchers()));
  ASSIGN_OR_RETURN(silence.starts_at, TimeField("starts_at", request.starts_at(), now, now));
  ASSIGN_OR_RETURN(silence.ends_at, ReadSilenceEnd(request, silence.starts_at, now));
  std::vector<rules::WindowSpec> specs;
  for (const v1::Window& window : request.windows()) {
    specs.push_back({{window.days().begin(), window.days().end()}, window.hours(), window.zone()});
  }
  const auto windows = rules::WeeklyWindows::FromSpecs(specs);
  RETURN_IF_ERROR(WithContext(windows.status(), "windows"));
  silence.windows = *windows;
  return silence;
}

// `change` returns the silence as it leaves it. `id` is empty for a new one.
absl::StatusOr<v1::Silence> ChangeSilence(
    const AlertingContext& context, const Call& call, std::string_view action, std::string_view id,
    absl::FunctionRef<absl::StatusOr<Silence>(Dispatcher&, Millis now, KeyValueBatch&)> change) {
  v1::Silence out;
  RETURN_IF_ERROR(context.alerting.notify().Change(
      call.workspace,
      [&](Dispatcher& dispatcher, Millis now, KeyValueBatch& batch) -> absl::Status {
        const absl::StatusOr<Silence> before = dispatcher.GetSilence(id);
        ASSIGN_OR_RETURN(const Silence silence, change(dispatcher, now, batch));
        RecordSilenceChange(*call.caller, action, before.ok() ? &*before : nullptr, silence, now,
                            batch);
        out = ShowSilence(silence, now);
        return absl::OkStatus();
      }));
  return out;
}

template <bool kCreate>
absl::StatusOr<v1::Silence> StoreSilence(const AlertingContext& context, const Call& call,
                                         const v1::Silence& request) {
  if (kCreate && !request.id().empty()) {
    return InvalidArgument(R"(a new silence is given its "id"; to change one, use Update)");
  }
  if (!kCreate && (request.id().empty() || request.version() == 0)) {
    return InvalidArgument(R"(an update of a silence needs the "id" and "version" that were read)");
  }
  ASSIGN_OR_RETURN(Silence silence, ReadSilence(call, request, context.clock.Now()));
  if (kCreate) silence.creation_key = CallDigest(call, request);
  return ChangeSilence(context, call, kCreate ? "create" : "update", request.id(),
                       [&](Dispatcher& dispatcher, Millis now, KeyValueBatch& batch) {
                         // This API cannot express them, so an edit leaves them alone.
                         if (const auto stored = dispatcher.GetSilence(silence.id); stored.ok()) {
                           silence.annotations = stored->annotations;
                         }
                         return dispatcher.PutSilence(now, std::move(silence), batch);
                       });
}

absl::StatusOr<v1::Silence> DisableSilence(const AlertingContext& context, const Call& call,
                                           const v1::SetSilenceDisabledRequest& request) {
  return ChangeSilence(
      context, call, request.disabled() ? "disable" : "enable", request.id(),
      [&](Dispatcher& dispatcher, Millis now, KeyValueBatch& batch) -> absl::StatusOr<Silence> {
        ASSIGN_OR_RETURN(Silence silence, dispatcher.GetSilence(request.id()));
        silence.version = request.version();
        silence.disabled = request.disabled();
        return dispatcher.PutSilence(now, std::move(silence), batch);
      });
}

absl::StatusOr<v1::Silence> ExpireSilence(const AlertingContext& context, const Call& call,
                                          const v1::DeleteSilenceRequest& request) {
  return ChangeSilence(context, call, "expire", request.id(),
                       [&](Dispatcher& dispatcher, Millis now, KeyValueBatch& batch) {
                         return dispatcher.ExpireSilence(now, request.id(), request.version(),
                                                         batch);
                       });
}

absl::StatusOr<v1::Silence> FindSilence(const AlertingContext& context, const Call& call,
                                        const v1::GetSilenceRequest& request) {
  absl::StatusOr<Silence> silence;
  context.alerting.notify().Read(call.workspace, [&](const Dispatcher& dispatcher, Millis /*now*/) {
    silence = dispatcher.GetSilence(request.id());
  });
  RETURN_IF_ERROR(silence.status());
  return ShowSilence(*silence, context.clock.Now());
}

absl::StatusOr<v1::ListSilencesResponse> ListSilences(const AlertingContext& context,
                                                      const Call& call,
                                                      const v1::ListSilencesRequest& request) {
  RETURN_IF_ERROR(CheckChoices("states", request.states(), {"active", "pending", "expired"}));
  ASSIGN_OR_RETURN(Pager pager, Pager::Open(call, request, {}, kDefaultListSize));
  std::vector<Silence> silences;
  context.alerting.notify().Read(call.workspace, [&](const Dispatcher& dispatcher, Millis /*now*/) {
    silences = dispatcher.Silences();
  });
  const Millis now = context.clock.Now();
  v1::ListSilencesResponse response;
  for (const Silence& silence : silences) {
    const rules::SilenceState state = silence.StateAt(now);
    const bool wanted = request.states().empty()
                            ? state != rules::SilenceState::kExpired
                            : std::ranges::count(request.states(), Name(state)) != 0;
    if (!wanted || silence.id < pager.first_key()) continue;
    if (!pager.Add(silence.id, ShowSilence(silence, now), *response.mutable_silences())) break;
  }
  response.set_next_page_token(pager.next_token());
  return response;
}

}  // namespace

void AddSilenceService(const AlertingContext& context, RpcRegistry& rpcs) {
  rpcs.Add("tocsin.v1.SilenceService/Create", context, StoreSilence<true>);
  rpcs.Add("tocsin.v1.SilenceService/Get", context, FindSilence);
  rpcs.Add("tocsin.v1.SilenceService/List", context, ListSilences);
  rpcs.Add("tocsin.v1.SilenceService/Update", context, StoreSilence<false>);
  rpcs.Add("tocsin.v1.SilenceService/SetDisabled", context, DisableSilence);
  rpcs.Add("tocsin.v1.SilenceService/Delete", context, ExpireSilence);
}

}  // namespace tocsin::server

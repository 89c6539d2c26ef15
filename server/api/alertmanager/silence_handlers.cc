// The silences of Alertmanager's API.
#include <algorithm>
#include <optional>
#include <utility>

#include "base/status.h"
#include "base/time_text.h"
#include "server/api/alertmanager/handlers.h"
#include "server/api/alertmanager/posted_json.h"
#include "server/api/silence_audit.h"

namespace tocsin::server {
namespace {

absl::StatusOr<Matcher> ReadPostedMatcher(simdjson::dom::element element) {
  ASSIGN_OR_RETURN(const PostedObject fields, PostedObject::From(element));
  ASSIGN_OR_RETURN(const std::string_view name, fields.Text("name"));
  ASSIGN_OR_RETURN(const std::string_view value, fields.Text("value"));
  ASSIGN_OR_RETURN(const bool regex, fields.Flag("isRegex", false));
  ASSIGN_OR_RETURN(const bool equal, fields.Flag("isEqual", true));
  const MatchOp op = regex ? (equal ? MatchOp::kRegex : MatchOp::kNotRegex)
                           : (equal ? MatchOp::kEqual : MatchOp::kNotEqual);
  return Matcher::Create(std::string(name), op, std::string(value));
}

absl::StatusOr<rules::Silence> ReadPostedSilence(simdjson::dom::element element) {
  ASSIGN_OR_RETURN(const PostedObject fields, PostedObject::From(element));
  rules::Silence silence;
  ASSIGN_OR_RETURN(silence.id, fields.Text("id", ""));
  ASSIGN_OR_RETURN(silence.created_by, fields.Text("createdBy"));
  ASSIGN_OR_RETURN(silence.comment, fields.Text("comment"));
  ASSIGN_OR_RETURN(silence.annotations, fields.LabelSet("annotations"));
  ASSIGN_OR_RETURN(const std::optional<Millis> starts_at, fields.Time("startsAt"));
  ASSIGN_OR_RETURN(const std::optional<Millis> ends_at, fields.Time("endsAt"));
  if (!ends_at) return InvalidArgument("\"endsAt\" is missing");
  silence.starts_at = starts_at.value_or(0);
  silence.ends_at = *ends_at;
  ASSIGN_OR_RETURN(const auto items, fields.Get<simdjson::dom::array>("matchers", "an array", {}));
  if (items.size() > rules::Silence::kMaxMatchers) {
    return InvalidArgument("it has more than {} matchers", rules::Silence::kMaxMatchers);
  }
  for (const simdjson::dom::element item : items) {
    absl::StatusOr<Matcher> matcher = ReadPostedMatcher(item);
    RETURN_IF_ERROR(
        WithContext(matcher.status(), fmt::format("matcher {}", silence.matchers.size() + 1)));
    silence.matchers.push_back(*std::move(matcher));
  }
  return silence;
}

void WriteGettableSilence(const rules::Silence& silence, Millis now, JsonWriter& json) {
  json.BeginObject().Key("id").String(silence.id).Key("matchers").BeginArray();
  for (const Matcher& matcher : silence.matchers) {
    const MatchOp op = matcher.op();
    json.BeginObject().Key("name").String(matcher.name()).Key("value").String(matcher.value());
    json.Key("isRegex").Bool(op == MatchOp::kRegex || op == MatchOp::kNotRegex);
    json.Key("isEqual").Bool(op == MatchOp::kEqual || op == MatchOp::kRegex).EndObject();
  }
  json.EndArray().Key("startsAt").String(FormatRfc3339(silence.starts_at));
  json.Key("endsAt").String(FormatRfc3339(silence.ends_at));
  json.Key("updatedAt").String(FormatRfc3339(silence.updated_at));
  json.Key("createdBy").String(silence.created_by).Key("comment").String(silence.comment);
  json.Key("annotations").StringObject(silence.annotations);
  json.Key("status").BeginObject().Key("state").String(Name(silence.StateAt(now))).EndObject();
  json.EndObject();
}

// A silence keeps its id only if what it has done so far stays true of it.
bool CanEditInPlace(Millis now, const rules::Silence& stored, const rules::Silence& wanted) {
  if (stored.matchers != wanted.matchers || stored.ends_at <= now) return false;
  // Clients send the start back in whole seconds.
  return stored.starts_at > now ||
         FloorDiv(stored.starts_at, kSecond) == FloorDiv(wanted.starts_at, kSecond);
}

absl::Status ExpireAndRecord(rules::Dispatcher& dispatcher, Millis now, const Caller& by,
                             std::string_view id, KeyValueBatch& batch) {
  ASSIGN_OR_RETURN(const rules::Silence before, dispatcher.GetSilence(id));
  ASSIGN_OR_RETURN(const rules::Silence ended, dispatcher.ExpireSilence(now, id, 0, batch));
  RecordSilenceChange(by, "expire", &before, ended, now, batch);
  return absl::OkStatus();
}

absl::StatusOr<rules::Silence> StoreOrReplace(rules::Dispatcher& dispatcher, Millis now,
                                              const Caller& by, rules::Silence wanted,
                                              KeyValueBatch& batch) {
  const auto put = [&](std::string_view action, const rules::Silence* before = nullptr) {
    absl::StatusOr<rules::Silence> result = dispatcher.PutSilence(now, std::move(wanted), batch);
    if (result.ok()) RecordSilenceChange(by, action, before, *result, now, batch);
    return result;
  };
  if (wanted.id.empty()) return put("create");
  ASSIGN_OR_RETURN(const rules::Silence stored, dispatcher.GetSilence(wanted.id));
  // This API cannot express these two, so an edit through it leaves them alone.
  wanted.windows = stored.windows;
  wanted.disabled = stored.disabled;
  if (CanEditInPlace(now, stored, wanted)) return put("update", &stored);
  wanted.id.clear();
  ASSIGN_OR_RETURN(rules::Silence created, put("create"));
  if (stored.ends_at > now) {
    RETURN_IF_ERROR(ExpireAndRecord(dispatcher, now, by, stored.id, batch));
  }
  return created;
}

// The active ones that end soonest, then those that start soonest, then the latest to have expired.
std::pair<int, Millis> ListingOrder(Millis now, const rules::Silence& silence) {
  const rules::SilenceState state = silence.StateAt(now);
  if (state == rules::SilenceState::kActive) return {0, silence.ends_at};
  if (state == rules::SilenceState::kPending) return {1, silence.starts_at};
  return {2, -silence.ends_at};
}

}  // namespace

absl::StatusOr<HttpResponse> PostV2Silence(rules::NotifyService& service,
                                           const HttpRequest& request) {
  simdjson::dom::parser parser;
  ASSIGN_OR_RETURN(const simdjson::dom::element root, ParsePostedJson(parser, request.body));
  absl::StatusOr<rules::Silence> posted = ReadPostedSilence(root);
  RETURN_IF_ERROR(WithContext(posted.status(), "the silence is refused"));
  rules::Silence silence = *std::move(posted);
  silence.workspace = request.workspace;
  if (silence.created_by.empty()) silence.created_by = request.caller->name;
  RETURN_IF_ERROR(service.Change(
      request.workspace,
      [&](rules::Dispatcher& dispatcher, Millis now, KeyValueBatch& batch) -> absl::Status {
        ASSIGN_OR_RETURN(silence, StoreOrReplace(dispatcher, now, *request.caller, silence, batch));
        return absl::OkStatus();
      }));
  return JsonReply([&](JsonWriter& json) {
    json.BeginObject().Key("silenceID").String(silence.id).EndObject();
  });
}

absl::StatusOr<HttpResponse> GetV2Silences(rules::NotifyService& service,
                                           const HttpRequest& request) {
  ASSIGN_OR_RETURN(const HttpParams params, HttpParams::FromQuery(request.query));
  ASSIGN_OR_RETURN(const std::vector<Matcher> filter, FilterParams(params));
  std::vector<rules::Silence> silences;
  service.Read(request.workspace, [&](const rules::Dispatcher& dispatcher, Millis) {
    silences = dispatcher.Silences();
  });
  const Millis now = service.clock().Now();
  for (const rules::SilenceState state :
       {rules::SilenceState::kActive, rules::SilenceState::kPending,
        rules::SilenceState::kExpired}) {
    ASSIGN_OR_RETURN(const bool include, IncludeParam(params, Name(state)));
    if (!include) std::erase_if(silences, [&](auto& one) { return one.StateAt(now) == state; });
  }
  for (const Matcher& wanted : filter) {
    std::erase_if(silences,
                  [&](auto& one) { return std::ranges::count(one.matchers, wanted) == 0; });
  }
  std::ranges::stable_sort(silences, {}, [now](auto& one) { return ListingOrder(now, one); });

  return JsonReply([&](JsonWriter& json) {
    json.BeginArray();
    for (const rules::Silence& silence : silences) WriteGettableSilence(silence, now, json);
    json.EndArray();
  });
}

absl::StatusOr<HttpResponse> GetV2Silence(rules::NotifyService& service,
                                          const HttpRequest& request) {
  absl::StatusOr<rules::Silence> silence;
  service.Read(request.workspace, [&](const rules::Dispatcher& dispatcher, Millis) {
    silence = dispatcher.GetSilence(request.PathParam("id"));
  });
  RETURN_IF_ERROR(silence.status());
  return JsonReply(
      [&](JsonWriter& json) { WriteGettableSilence(*silence, service.clock().Now(), json); });
}

absl::StatusOr<HttpResponse> DeleteV2Silence(rules::NotifyService& service,
                                             const HttpRequest& request) {
  RETURN_IF_ERROR(service.Change(
      request.workspace, [&](rules::Dispatcher& dispatcher, Millis now, KeyValueBatch& batch) {
        return ExpireAndRecord(dispatcher, now, *request.caller, request.PathParam("id"), batch);
      }));
  return HttpResponse();
}

}  // namespace tocsin::server

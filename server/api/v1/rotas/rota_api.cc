#include "server/api/v1/rotas/rota_api.h"

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "base/encoding.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/unicode.h"
#include "rules/alerting.h"
#include "rules/notify/rota/rotas.h"
#include "server/api/v1/alerting/fields.h"
#include "server/api/v1/rotas/calendar_secrets.h"
#include "server/api/v1/rotas/calendar_text.h"
#include "tocsin/v1/rota_service.pb.h"

namespace tocsin::server {
namespace {

using rules::Shift;

constexpr Millis kDefaultShiftSpan = 14 * kDay;
constexpr Millis kLongestShiftSpan = 400 * kDay;
constexpr Millis kLatestShiftTime = 253'402'300'800 * kSecond;  // the year 10000
constexpr Millis kCalendarPast = 35 * kDay;
constexpr Millis kCalendarFuture = 180 * kDay;

struct KnownRota {
  std::string name;
  bool disabled = false;
  std::vector<rules::RotaVersion> versions;  // at least one

  const rules::RotaSchedule& schedule() const { return *versions.back().schedule; }
};

// By name; all of the workspace if `name` is empty.
absl::StatusOr<std::vector<KnownRota>> FindRotas(rules::Alerting& alerting,
                                                 std::string_view workspace,
                                                 std::string_view name) {
  const std::shared_ptr<const rules::AlertingConfig> config = alerting.config();
  std::vector<KnownRota> found;
  std::vector<std::string_view> names;
  for (const rules::ContactGroup& group : config->notify.contact_groups) {
    // One without layers only stands in for a rota that is missing.
    if (group.workspace != workspace || !group.schedule || group.schedule->layers.empty()) continue;
    names.push_back(group.name);
    if (!name.empty() && name != group.name) continue;
    found.push_back(
        {group.name, group.disabled, alerting.notify().rotas().Versions(workspace, group.name)});
    if (found.back().versions.empty()) found.pop_back();
  }
  if (found.empty() && !name.empty()) {
    return NotFound("there is no rota {}{}", Quote(TruncateUtf8(name, 250)),
                    Suggestion(name, names));
  }
  std::ranges::sort(found, {}, &KnownRota::name);
  return found;
}

void ShowShift(const rules::RotaSchedule& schedule, const Shift& shift, v1::Shift& out) {
  out.set_start_ms(shift.start);
  out.set_end_ms(shift.end);
  out.set_contact(ValidUtf8(shift.contact));
  out.set_layer(ValidUtf8(shift.layer));
  out.set_override(ValidUtf8(shift.override_name));
  out.set_passed_over(ValidUtf8(shift.passed_over));
  out.set_unwanted_gap(IsUnwantedGap(schedule, shift));
}

// Returns whether all their ends lie within `reach` of `now`.
bool ShowNowAndNext(const KnownRota& rota, Millis now, Millis reach, v1::RotaShifts& out) {
  const std::vector<Shift> shifts = ShiftsOf(rota.versions, now - reach, now + reach);
  const std::vector<Shift> turns = JoinShifts(shifts);
  const auto turn = std::ranges::upper_bound(turns, now, {}, &Shift::end);
  Shift present = *std::ranges::upper_bound(shifts, now, {}, &Shift::end);
  present.start = turn->start;
  present.end = turn->end;
  ShowShift(rota.schedule(), present, *out.mutable_now());
  if (turn == turns.begin()) out.mutable_now()->clear_start_ms();
  if (turn + 1 == turns.end()) out.mutable_now()->clear_end_ms();

  const auto next =
      std::find_if(turn + 1, turns.end(), [](const Shift& each) { return !each.contact.empty(); });
  if (next == turns.end()) return false;
  ShowShift(rota.schedule(), *next, *out.mutable_next());
  if (next + 1 == turns.end()) out.mutable_next()->clear_end_ms();
  return out.now().has_start_ms() && out.next().has_end_ms();
}

void ShowRota(const KnownRota& rota, Millis now, Millis start, Millis end, v1::RotaShifts& out) {
  out.set_rota(ValidUtf8(rota.name));
  out.set_zone(rota.schedule().zone.name());
  out.set_disabled(rota.disabled);
  if (!ShowNowAndNext(rota, now, 2 * kDefaultShiftSpan, out)) {
    ShowNowAndNext(rota, now, kLongestShiftSpan, out);
  }
  for (const Shift& shift : ShiftsOf(rota.versions, start, end)) {
    ShowShift(rota.schedule(), shift, *out.add_shifts());
  }
  for (const rules::RotaSchedule::Override& each : rota.schedule().overrides) {
    if (each.end <= now) continue;
    v1::RotaShifts::Override& shown = *out.add_overrides();
    shown.set_name(ValidUtf8(each.name));
    shown.set_contact(ValidUtf8(each.contact));
    shown.set_replaces(ValidUtf8(each.replaces));
    shown.set_start_ms(each.start);
    shown.set_end_ms(each.end);
  }
}

absl::StatusOr<v1::ListShiftsResponse> ListShifts(rules::Alerting& alerting, const Call& call,
                                                  const v1::ListShiftsRequest& request) {
  const Millis now = alerting.environment().clock.Now();
  const Millis start = request.has_start_ms() ? request.start_ms() : now;
  if (start < 0 || start > kLatestShiftTime) {
    return InvalidArgument(R"("start_ms" is {}; it must lie in the years 1970 to 9999)", start);
  }
  const Millis end = request.has_end_ms() ? request.end_ms() : start + kDefaultShiftSpan;
  if (end <= start || end - start > kLongestShiftSpan) {
    return InvalidArgument("the end must come after the start, by at most 400 days");
  }
  ASSIGN_OR_RETURN(const auto rotas, FindRotas(alerting, call.workspace, request.rota()));
  v1::ListShiftsResponse response;
  size_t bytes = 0;
  for (const KnownRota& rota : rotas) {
    v1::RotaShifts& shown = *response.add_rotas();
    ShowRota(rota, now, start, end, shown);
    bytes += shown.ByteSizeLong();
    if (bytes > kMaxReplyBytes) {
      return ResourceExhausted("the shifts take over {} bytes; ask for one rota or a shorter time",
                               kMaxReplyBytes);
    }
  }
  return response;
}

absl::StatusOr<v1::RotaCalendar> GetCalendar(rules::Alerting& alerting, const Call& call,
                                             const v1::GetCalendarRequest& request) {
  if (request.rota().empty()) return InvalidArgument(R"(the "rota" is missing)");
  RETURN_IF_ERROR(FindRotas(alerting, call.workspace, request.rota()).status());
  const std::string& contact = request.contact();
  if (!contact.empty() &&
      alerting.config()->notify.FindContact(call.workspace, contact) == nullptr) {
    return NotFound("there is no contact {}", Quote(TruncateUtf8(contact, 250)));
  }
  const rules::AlertingEnvironment& environment = alerting.environment();
  ASSIGN_OR_RETURN(const std::string secret,
                   CalendarSecretOf(environment.state, {call.workspace, request.rota()},
                                    request.reset(), environment.clock.Now(), call.caller->name));
  v1::RotaCalendar calendar;
  calendar.set_url(fmt::format("{}/api/v1/calendar/{}/on-call.ics{}",
                               alerting.options().external_url, secret,
                               contact.empty() ? "" : "?contact=" + PercentEncode(contact)));
  return calendar;
}

absl::StatusOr<HttpResponse> ServeCalendar(rules::Alerting& alerting, const HttpRequest& request) {
  const rules::AlertingEnvironment& environment = alerting.environment();
  ASSIGN_OR_RETURN(const CalendarId calendar,
                   FindCalendar(environment.state, request.PathParam("secret")));
  const auto rotas = FindRotas(alerting, calendar.workspace, calendar.rota);
  // Not that error, which may name another rota.
  if (!rotas.ok()) return NotFound("the rota of this calendar has been deleted");
  ASSIGN_OR_RETURN(const HttpParams params, HttpParams::FromQuery(request.query));
  const std::string_view contact = params.Get("contact");
  if (std::ranges::any_of(contact, [](unsigned char c) { return c < ' '; })) {
    return InvalidArgument("a contact's name is one line");
  }
  const Millis now = environment.clock.Now();
  const Millis today = FloorDiv(now, kDay) * kDay;
  const std::vector<Shift> shifts =
      ShiftsOf(rotas->front().versions, today - kCalendarPast, today + kCalendarFuture);
  return HttpResponse{.content_type = "text/calendar; charset=utf-8",
                      .headers = {{"Cache-Control", "private, no-cache"}},
                      .body = FormatCalendar(calendar, contact, shifts, now)};
}

}  // namespace

void AddRotaService(rules::Alerting& alerting, RpcRegistry& rpcs) {
  rpcs.Add("tocsin.v1.RotaService/ListShifts",
           [&alerting](const Call& call, const v1::ListShiftsRequest& request) {
             return ListShifts(alerting, call, request);
           });
  rpcs.Add("tocsin.v1.RotaService/GetCalendar",
           [&alerting](const Call& call, const v1::GetCalendarRequest& request) {
             return GetCalendar(alerting, call, request);
           });
}

RouteTable<rules::Alerting> CalendarRoutes() {
  return {{"GET", "/api/v1/calendar/{secret}/on-call.ics", ServeCalendar, {}}};
}

}  // namespace tocsin::server

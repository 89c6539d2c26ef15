// `tocsin rota list`, `shifts`, `override` and `calendar`.
#include "base/encoding.h"
#include "base/strings.h"
#include "base/time_text.h"
#include "cli/client/flags.h"
#include "cli/client/table.h"
#include "cli/commands.h"
#include "tocsin/v1/definition_service.pb.h"
#include "tocsin/v1/rota_service.pb.h"

namespace tocsin::cli::client {
namespace {

constexpr Millis kShownShiftSpan = 14 * kDay;

struct RotaListFlags : ClientFlags {
  const std::string& rota = Argument("ROTA", "Only this rota");
};

struct RotaShiftsFlags : ClientFlags {
  const std::string& rota = Argument("ROTA", "The rota's name", {.required = true});
  const std::string& from = String("--from", "TIME", "Such as 2027-01-04", {.shown = "now"});
  const Millis& duration = Duration("--for", New<Millis>(), 1, "How long", {.shown = "2w"});
};

struct RotaOverrideFlags : ClientFlags {
  const std::string& rota = Argument("ROTA", "The rota's name", {.required = true});
  const std::string& contact = Argument("CONTACT", "Who is to be on call", {.required = true});
  const std::string& replaces =
      String("--replaces", "CONTACT", "Only while this contact would be on call");
  const std::string& from =
      String("--from", "TIME", "Such as 22:00 or 2027-01-04", {.shown = "now"});
  const Millis& duration = Duration("--for", New<Millis>(), 1, "How long");
  const std::string& until = String("--until", "TIME", "In place of --for");
};

struct RotaCancelFlags : ClientFlags {
  const std::string& name =
      Argument("OVERRIDE", "Its name, which `rota shifts` shows", {.required = true});
};

struct RotaCalendarFlags : ClientFlags {
  const std::string& rota = Argument("ROTA", "The rota's name", {.required = true});
  const std::string& contact = String("--contact", "CONTACT", "Only this contact's shifts");
  const bool& reset = Switch("--reset", "Make a new address; the rota's old ones stop working");
};

Table::Cell OnCallCell(const v1::Shift& shift) {
  if (!shift.contact().empty()) return {shift.contact()};
  return {"(no one)", shift.unwanted_gap() ? Style::kRed : Style::kDim};
}

std::string ShiftCause(const v1::Shift& shift) {
  std::string cause =
      shift.override().empty() ? shift.layer() : "override " + Quote(shift.override());
  if (shift.passed_over().empty()) return cause;
  return fmt::format("{}{}{} is disabled or has no channel", cause, cause.empty() ? "" : "; ",
                     shift.passed_over());
}

absl::Status ListRotas(Session& session, const RotaListFlags& flags) {
  v1::ListShiftsRequest request;
  request.set_rota(flags.rota);
  ASSIGN_OR_RETURN(const auto list,
                   session.Call<v1::ListShiftsResponse>("RotaService/ListShifts", request));
  if (session.json()) return PrintJson(list);
  const WallClock& clock = session.clock();
  Table table({{"ROTA"}, {"ON CALL"}, {"UNTIL"}, {"NEXT"}, {"FROM"}});
  for (const v1::RotaShifts& rota : list.rotas()) {
    std::string warning;
    for (const v1::Shift& shift : rota.shifts()) {
      if (!shift.unwanted_gap() || !warning.empty()) continue;
      warning = "No one is on call from " + clock.ShowWithZone(shift.start_ms());
    }
    table.Add({{rota.rota()},
               rota.disabled() ? Table::Cell{"(disabled)", Style::kDim} : OnCallCell(rota.now()),
               {rota.now().has_end_ms() ? clock.ShowWithZone(rota.now().end_ms()) : ""},
               {rota.next().contact()},
               {rota.has_next() ? clock.ShowWithZone(rota.next().start_ms()) : ""}},
              warning);
  }
  if (table.empty()) PrintNote("no rotas");
  session.Show(table);
  return absl::OkStatus();
}

absl::Status ListRotaShifts(Session& session, const RotaShiftsFlags& flags) {
  const WallClock& clock = session.clock();
  ASSIGN_OR_RETURN(const Millis start,
                   clock.Read("--from", flags.from, clock.now(), WallClock::Direction::kPast));
  v1::ListShiftsRequest request;
  request.set_rota(flags.rota);
  request.set_start_ms(start);
  request.set_end_ms(start + (flags.duration > 0 ? flags.duration : kShownShiftSpan));
  ASSIGN_OR_RETURN(const auto list,
                   session.Call<v1::ListShiftsResponse>("RotaService/ListShifts", request));
  if (session.json()) return PrintJson(list);
  Table table({{"FROM"}, {"UNTIL"}, {"ON CALL"}, {"BY"}});
  for (const v1::RotaShifts& rota : list.rotas()) {
    for (const v1::Shift& shift : rota.shifts()) {
      table.Add({{clock.ShowWithZone(shift.start_ms())},
                 {clock.ShowWithZone(shift.end_ms()) +
                  (shift.end_ms() == request.end_ms() ? " or later" : "")},
                 OnCallCell(shift),
                 {ShiftCause(shift), Style::kDim}});
    }
  }
  session.Show(table);
  return absl::OkStatus();
}

absl::Status AddRotaOverride(Session& session, const RotaOverrideFlags& flags) {
  constexpr WallClock::Direction kFuture = WallClock::Direction::kFuture;
  if (flags.until.empty() == (flags.duration == 0)) {
    return InvalidArgument("give either --for or --until");
  }
  const WallClock& clock = session.clock();
  ASSIGN_OR_RETURN(const Millis start,
                   clock.Read("--from", flags.from, clock.now() / kSecond * kSecond, kFuture));
  ASSIGN_OR_RETURN(const Millis end,
                   WallClock(flags.until.starts_with("now") ? clock.now() : start, clock.zone())
                       .Read("--until", flags.until, start + flags.duration, kFuture));
  if (end <= clock.now()) return InvalidArgument("the override would end in the past");
  v1::Definition definition;
  v1::RotaOverride& item = *definition.mutable_rota_override();
  item.set_rota(flags.rota);
  item.set_contact(flags.contact);
  if (!flags.replaces.empty()) item.set_replaces(flags.replaces);
  item.set_start(FormatRfc3339(start));
  item.set_end(FormatRfc3339(end));
  ASSIGN_OR_RETURN(definition,
                   session.Call<v1::Definition>("DefinitionService/Create", definition));
  if (session.json()) return PrintJson(definition);
  session.Say(fmt::format("{} {} in {} from {} until {}", flags.contact,
                          flags.replaces.empty() ? "is on call" : "replaces " + flags.replaces,
                          flags.rota, clock.ShowWithZone(start), clock.ShowWithZone(end)));
  session.Say(fmt::format("To end it: tocsin rota cancel '{}'",
                          ReplaceAll(definition.name(), {{"'", R"('\'')"}})),
              Style::kDim);
  return absl::OkStatus();
}

absl::Status CancelRotaOverride(Session& session, const RotaCancelFlags& flags) {
  v1::DeleteDefinitionRequest request;
  request.set_kind("rota_override");
  request.set_name(flags.name);
  ASSIGN_OR_RETURN(const auto deleted,
                   session.Call<v1::Definition>("DefinitionService/Delete", request));
  return session.Answer(deleted, "Cancelled " + deleted.name());
}

absl::Status ShowRotaCalendar(Session& session, const RotaCalendarFlags& flags) {
  v1::GetCalendarRequest request;
  request.set_rota(flags.rota);
  request.set_contact(flags.contact);
  request.set_reset(flags.reset);
  ASSIGN_OR_RETURN(const auto calendar,
                   session.Call<v1::RotaCalendar>("RotaService/GetCalendar", request));
  return session.Answer(calendar, calendar.url());
}

}  // namespace

void AddRotaCommands(const Command& app) {
  const Command rota = app.Group("rota", "See who is on call, and swap shifts");
  AddCommand(rota, "list", "Show who is on call now and next", ListRotas, {"tocsin rota list"});
  AddCommand(rota, "shifts", "List a rota's shifts, past or coming", ListRotaShifts,
             {"tocsin rota shifts gpu-oncall --from 2027-01-04 --for 4w"});
  AddCommand(
      rota, "override", "Put a contact on call for a time", AddRotaOverride,
      {"tocsin rota override gpu-oncall secondary --until 09:00",
       "tocsin rota override gpu-oncall lead --replaces primary --from 2027-08-02 --for 2w"});
  AddCommand(rota, "cancel", "Delete an override", CancelRotaOverride,
             {"tocsin rota cancel 'gpu-oncall: lead from 2027-08-02T00:00:00Z'"});
  AddCommand(rota, "calendar", "Print the secret address of a rota's calendar", ShowRotaCalendar,
             {"tocsin rota calendar gpu-oncall --contact primary"});
}

}  // namespace tocsin::cli::client

// Rotas: who is on call when, who is told, and what is remembered.
#include <absl/time/time.h>

#include "rules/notify/rota/rotas.h"
#include "tests/support/notify_rig.h"

namespace tocsin::rules {
namespace {

// The rota is `team`, which the rig's rule notifies.
std::string TeamRota(std::string_view keys, std::string_view overrides = "") {
  return WithContacts(
      fmt::format(R"(  - {{name: away, disabled: true, webhook: "http://127.0.0.1:1/"}}
route: {{group_wait: 0s, group_interval: 1m}}
contact_groups: [{{name: leads, contacts: [lead]}}]
rotas: [{{name: team, {}}}]
rota_overrides: [{}]
)",
                  keys, overrides));
}

constexpr std::string_view kDailyTurns =
    "layers: [{contacts: [ops, night], turn: 1d, start: 2026-01-04 02:00}]";

// Each as its start in UTC and its contact.
Transcript ShiftLines(const std::vector<RotaVersion>& versions, Millis start, Millis length) {
  Transcript lines;
  for (const Shift& shift : JoinShifts(ShiftsOf(versions, start, start + length))) {
    lines.push_back(
        absl::FormatTime("%d %H:%M ", absl::FromUnixMillis(shift.start), absl::UTCTimeZone()) +
        (shift.contact.empty() ? "-" : shift.contact));
  }
  return lines;
}

Transcript ShiftLines(std::string_view yaml, std::string_view first_day, int days) {
  const RotaSchedule schedule =
      SchedulesInEffect(NotifyConfigFromText(yaml).value()).at({"default", "team"});
  return ShiftLines({{0, std::make_shared<const RotaSchedule>(schedule)}},
                    ParseRfc3339(fmt::format("{}T00:00:00Z", first_day)).value(), days * kDay);
}

std::string GapText(NotifyRig& rig) {
  for (const Problem& problem : rig.service().Problems("default")) {
    if (problem.code == "rota_gap") return problem.text;
  }
  return "";
}

TEST(RotaTest, HandoversFollowTheWallClock) {
  const struct {
    const char* name;
    const char* zone;
    const char* handover;
    const char* first_day;
    Transcript want;
  } kCases[] = {
      {"a skipped hour",
       "Europe/Berlin",
       "02:30",
       "2026-03-28",
       {"28 00:00 night", "28 01:30 ops", "29 01:00 night", "30 00:30 ops"}},
      {"a repeated hour",
       "Europe/Berlin",
       "02:30",
       "2026-10-24",
       {"24 00:00 night", "24 00:30 ops", "25 00:30 night", "26 01:30 ops"}},
      {"half an hour skipped",
       "Australia/Lord_Howe",
       "02:15",
       "2026-10-02",
       {"02 00:00 ops", "02 15:45 night", "03 15:30 ops", "04 15:15 night"}},
      {"a quarter-hour zone",
       "Asia/Kathmandu",
       "09:00",
       "2026-01-01",
       {"01 00:00 -", "01 03:15 ops", "02 03:15 night", "03 03:15 ops"}},
      {"midnight skipped",
       "America/Santiago",
       "00:00",
       "2026-09-05",
       {"05 00:00 ops", "05 04:00 night", "06 04:00 ops", "07 03:00 night"}},
  };
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.name);
    const std::string keys = fmt::format(
        "zone: {}, layers: [{{contacts: [ops, night], turn: day, start: 2026-01-01 {}}}]", c.zone,
        c.handover);
    EXPECT_EQ(ShiftLines(TeamRota(keys), c.first_day, 3), c.want);
  }
}

TEST(RotaTest, ALaterLayerWinsInItsHoursWhichAreInTheRotasZone) {
  EXPECT_LINES(ShiftLines(TeamRota(R"(zone: Asia/Kolkata, layers: [
      {contacts: [ops, night], start: 2026-01-05 9:00},
      {contacts: lead, start: 2026-01-05, end: 2026-01-12, hours: {days: [sat-sun]}}])"),
                          "2026-01-06", 14),
               "06 00:00 ops", "09 18:30 lead", "11 18:30 ops", "12 03:30 night", "19 03:30 ops");
}

TEST(RotaTest, OverridesCoverAndSwap) {
  const auto with = [](std::string_view overrides) {
    return ShiftLines(TeamRota(kDailyTurns, overrides), "2026-01-06", 2);
  };
  EXPECT_LINES(with(""), "06 00:00 night", "06 02:00 ops", "07 02:00 night");
  EXPECT_LINES(with(R"({rota: team, contact: lead, start: 2026-01-06 12:00, end: 2026-01-07 12:00},
      {rota: team, contact: ops, start: "2026-01-07T06:00+01:00", end: 2026-01-07 06:00})"),
               "06 00:00 night", "06 02:00 ops", "06 12:00 lead", "07 05:00 ops", "07 06:00 lead",
               "07 12:00 night");
  EXPECT_LINES(
      with("{rota: team, contact: lead, replaces: ops, start: 2026-01-01, end: 2026-02-01}"),
      "06 00:00 night", "06 02:00 lead", "07 02:00 night");
  EXPECT_LINES(
      with(R"({rota: team, contact: night, replaces: ops, start: 2026-01-01, end: 2026-02-01},
      {rota: team, contact: ops, replaces: night, start: 2026-01-01, end: 2026-02-01})"),
      "06 00:00 ops", "06 02:00 night", "07 02:00 ops");
  EXPECT_LINES(with("{rota: team, contact: away, start: 2026-01-01, end: 2026-02-01}"),
               "06 00:00 night", "06 02:00 ops", "07 02:00 night");
}

TEST(RotaTest, BadRotasAreRefusedWithTheCause) {
  const std::pair<std::string, const char*> kCases[] = {
      {TeamRota("layers: []"), "needs 1 to 10 `layers`"},
      {TeamRota("layers: [{contacts: [ops]}]"), "needs the `start`"},
      {TeamRota("layers: [{contacts: [opz], start: 2026-01-05}]"), R"(did you mean "ops")"},
      {TeamRota("layers: [{contacts: [ops], start: 2026-02-30}]"), "is not a date and time"},
      {TeamRota("layers: [{contacts: [ops], start: 2026-01-05, turn: 12h}]"), "whole days"},
      {TeamRota("zone: Berlin"), "unknown time zone"},
      {TeamRota(fmt::format("{}, escalate: {{after: 1m, to: team}}", kDailyTurns)), "circle"},
      {TeamRota(fmt::format("{}, fallback: {{to: team}}", kDailyTurns)), "without rotas"},
      {TeamRota(kDailyTurns, "{rota: leads, contact: ops, start: 2026-01-05, end: 2026-01-06}"),
       "there is no rota"},
      {TeamRota(kDailyTurns, "{rota: team, contact: ops, start: 2026-01-05, end: 2026-01-05}"),
       "must come after its start"},
  };
  for (const auto& [yaml, cause] : kCases) {
    const std::string message(Message(NotifyConfigFromText(yaml).status()));
    EXPECT_NE(message.find(cause), std::string::npos) << message;
  }
}

TEST(RotaTest, AHandoverTellsWhatIsNotAcknowledgedAndTheEndReachesWhoeverWasTold) {
  NotifyRig rig(TeamRota(kDailyTurns));
  EXPECT_OK(rig.Submit({rig.Card("a"), rig.Card("b")}));
  EXPECT_LINES(rig.Run(kHour), "0s ops/webhook +a +b");
  EXPECT_EQ(rig.StatusOfCard("a")->groups[0].recipients.size(), 1U);
  EXPECT_LINES(rig.Withheld());
  EXPECT_OK(rig.Acknowledge("b"));
  rig.Restart();
  EXPECT_LINES(rig.Run(2 * kHour), "2h night/webhook +a");
  EXPECT_OK(rig.Submit(
      {rig.Card("a", "", AlertPhase::kResolved), rig.Card("b", "", AlertPhase::kResolved)}));
  EXPECT_LINES(rig.Run(kHour), "3h night/webhook -a", "3h ops/webhook -a -b");
}

TEST(RotaTest, WhoeverComesBackOnCallIsToldAgainWithinTheMutePeriod) {
  NotifyRig rig(TeamRota(kDailyTurns));
  rig.rule.mute_period = 7 * kDay;
  rig.Fire("a");
  EXPECT_LINES(rig.Run(2 * kDay), "0s ops/webhook +a", "2h night/webhook +a",
               "1d2h ops/webhook +a");
}

TEST(RotaTest, AGroupCanContainARotaOrEscalateToOne) {
  const auto told = [](std::string_view team) {
    NotifyRig rig(
        WithContacts(fmt::format("route: {{group_wait: 0s}}\nrotas: [{{name: watch, "
                                 "{}}}]\ncontact_groups: [{{name: team, {}}}]",
                                 kDailyTurns, team)));
    rig.Fire("a");
    return rig.Run(3 * kHour);
  };
  EXPECT_LINES(told("contacts: [lead], rotas: [watch]"), "0s lead/webhook +a", "0s ops/webhook +a",
               "2h night/webhook +a");
  EXPECT_LINES(told("contacts: [lead], escalate: {after: 15m, to: watch}"), "0s lead/webhook +a",
               "15m ops/webhook +a", "2h night/webhook +a");
}

TEST(RotaTest, AGapIsAProblemAndItsPageGoesToAllOfTheRota) {
  const std::string yaml = TeamRota(R"(escalate: {after: 15m, to: leads},
      layers: [{contacts: [away, ops, night], turn: 1d, start: 2026-01-04 02:00}])");
  NotifyRig rig(yaml);
  rig.Reload(yaml);
  rig.Fire("a");
  EXPECT_LINES(rig.Run(kMinute), "0s night/webhook +a", "0s ops/webhook +a");
  EXPECT_FALSE(rig.StatusOfCard("a")->reaches_no_one);
  EXPECT_EQ(
      GapText(rig),
      R"(No one is on call in the rota "team" until Mon 2026-01-05 02:00 UTC, because the )"
      R"(contact "away" is disabled or has no channel. Add an override. In a gap, all of its contacts are told.)");
  EXPECT_LINES(rig.Run(3 * kHour), "15m lead/webhook +a", "2h ops/webhook +a");
  EXPECT_EQ(GapText(rig), "");
}

TEST(RotaTest, HoursThatNoLayerCoversPageAllOfTheRota) {
  NotifyRig rig(TeamRota(
      R"(layers: [{contacts: [ops, night], start: 2026-01-05, hours: {hours: "00:00-01:00"}}])"));
  rig.Fire("a");
  EXPECT_LINES(rig.Run(2 * kHour), "0s ops/webhook +a", "1h night/webhook +a", "1h ops/webhook +a");
}

TEST(RotaTest, AGapThatIsAllowedStillFlagsTheAlert) {
  const std::string yaml = TeamRota(
      R"(allow_gaps: true, layers: [{contacts: ops, start: 2026-01-01, hours: {hours: "09:00-17:00"}}])");
  NotifyRig rig(yaml);
  rig.Reload(yaml);
  rig.Fire("a");
  EXPECT_LINES(rig.Run(kHour));
  const std::vector<Problem> problems = rig.service().Problems("default");
  ASSERT_EQ(problems.size(), 1U);
  EXPECT_EQ(problems[0].code, "reaches_no_one");
  EXPECT_LINES(rig.Run(9 * kHour), "9h ops/webhook +a");
}

TEST(RotaTest, ThePastStaysAsItWasUntilHistoryExpires) {
  const auto alone = [](std::string_view contact) {
    return TeamRota(fmt::format("layers: [{{contacts: {}, start: 2026-01-01}}]", contact));
  };
  NotifyRig rig(alone("ops"));
  const auto versions = [&] { return rig.service().rotas().Versions("default", "team"); };
  for (const char* contact : {"ops", "ops", "night", "away"}) {
    rig.Reload(alone(contact));
    rig.clock.Advance(kHour);
    rig.Restart();
  }
  EXPECT_EQ(versions().size(), 3U);
  EXPECT_LINES(ShiftLines(versions(), NotifyRig::kStart, kDay), "05 00:00 ops", "05 02:00 night",
               "05 03:00 -");
  rig.clock.Advance(91 * kDay);
  rig.Run(0);
  rig.Restart();
  EXPECT_EQ(versions().size(), 1U);
}

}  // namespace
}  // namespace tocsin::rules

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <utility>

#include "base/strings.h"
#include "tests/rules/alerting_rig.h"
#include "tests/support/status_matchers.h"

namespace tocsin::rules {
namespace {

constexpr std::string_view kIncidentRules = R"(
groups:
  - name: g
    notify: [team]
    incident: {by: [[job], [node]]}
    rules:
      - {alert: Ticket, expr: ticket > 0}
      - {alert: Hang, expr: hang > 0, incident: {rank: 3}, labels: {severity: critical}}
      - {alert: Slow, expr: slow > 0, incident: {rank: 4}}
      - {alert: Warm, expr: warm > 0, incident: {rank: 2}}
      - {alert: Xid, expr: xid > 0, incident: {rank: 2}, labels: {severity: critical}}
      - {alert: Dead, expr: dead > 0, incident: {rank: 1}, labels: {severity: critical}}
)";

class IncidentTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_OK(rig_.Load(kIncidentRules)); }

  // Sets these series to `value` and runs a minute. Returns its notices: "Xid,Hang | -Slow".
  std::string Minute(std::initializer_list<std::string_view> series, double value = 1) {
    for (const std::string_view each : series) rig_.Write(each, value);
    rig_.Run();
    std::vector<std::string> notices;
    for (const Notice& notice : std::exchange(rig_.notices, {})) {
      std::vector<std::string> names;
      names.reserve(notice.alerts.size());
      for (const NoticeAlert& alert : notice.alerts) {
        names.push_back(
            fmt::format("{}{}", alert.firing() ? "" : "-", alert.labels.Get("alertname")));
      }
      notices.push_back(Join(names, ","));
    }
    std::ranges::sort(notices);
    return Join(notices, " | ");
  }

  AlertingRig rig_;
};

TEST_F(IncidentTest, RulesShareANoticeWithTheLikelyCauseFirst) {
  EXPECT_EQ(Minute({"ticket{job='a'}", "hang{job='a'}", "xid{job='a', node='n'}", "slow{job='b'}"}),
            "Slow | Xid,Hang,Ticket");
}

TEST_F(IncidentTest, ACauseThatWasNeverAcceptedWithholdsNothing) {
  rig_.chokes_on = "Xid";
  EXPECT_EQ(Minute({"xid{job='a', node='n'}"}), "");
  EXPECT_EQ(Minute({"hang{job='a'}"}), "Hang");
}

TEST_F(IncidentTest, ALaterSymptomWaitsUntilItsCauseEndsEvenAcrossARestart) {
  EXPECT_EQ(Minute({"xid{job='a', node='n'}"}), "Xid");
  EXPECT_EQ(Minute({"hang{job='a'}"}), "");
  EXPECT_THAT(rig_.Events(), testing::HasSubstr(R"(withheld({alertname="Xid")"));
  rig_.Restart();
  EXPECT_EQ(Minute({"slow{job='a', node='m'}"}), "");
  EXPECT_EQ(Minute({"xid{job='a', node='n'}"}, 0), "Hang,Slow,-Xid");
}

TEST_F(IncidentTest, ASymptomThatEndsFirstIsNeverTold) {
  EXPECT_EQ(Minute({"xid{job='a'}"}), "Xid");
  EXPECT_EQ(Minute({"hang{job='a'}"}), "");
  EXPECT_EQ(Minute({"hang{job='a'}", "xid{job='a'}"}, 0), "-Xid");
}

TEST_F(IncidentTest, AHigherLevelALikelierCauseAndATicketAreNews) {
  EXPECT_EQ(Minute({"warm{job='a'}"}), "Warm");
  EXPECT_EQ(Minute({"hang{job='a'}"}), "Warm,Hang");
  EXPECT_EQ(Minute({"xid{job='a'}"}), "Xid,Warm,Hang");
  EXPECT_EQ(Minute({"ticket{job='a'}"}), "Warm,Xid,Hang,Ticket");
}

TEST_F(IncidentTest, ANodeStandsForItsJobsButOneJobNotForAnother) {
  EXPECT_EQ(Minute({"dead{node='n'}", "xid{job='b', node='m'}"}), "Dead | Xid");
  EXPECT_EQ(Minute({"xid{job='a', node='n'}", "hang{job='a'}", "slow{job='c', node='m'}"}), "Slow");
  EXPECT_EQ(Minute({"dead{node='n'}"}, 0), "-Dead | Xid,Hang");
}

TEST_F(IncidentTest, WhoeverWasNotToldOfTheCauseIsToldOfTheSymptom) {
  ASSERT_OK(rig_.LoadWhole(R"(
groups:
  - name: g
    incident: {by: [job]}
    rules:
      - {alert: Xid, expr: xid > 0, incident: {rank: 1}, notify: [platform]}
      - {alert: Hang, expr: hang > 0, incident: {rank: 2}, notify: [platform, owners]})",
                           R"(
rule_files: [rules.yml]
contacts: [{name: p, webhook: "http://127.0.0.1:9/p"}, {name: o, webhook: "http://127.0.0.1:9/o"}]
contact_groups: [{name: platform, contacts: [p]}, {name: owners, contacts: [o]}]
route: {group_wait: 0s, group_interval: 1s})"));
  EXPECT_EQ(Minute({"xid{job='a'}"}), "Xid");
  EXPECT_EQ(Minute({"hang{job='a'}"}), "Hang");
}

TEST_F(IncidentTest, NamedCausesReplaceRanksAndACausesCauseCounts) {
  ASSERT_OK(rig_.LoadRules(R"(
    {alert: Ranked, expr: ranked > 0, incident: {by: [job], rank: 1}},
    {alert: Dead, expr: dead > 0},
    {alert: Lost, expr: lost > 0, incident: {by: [job], caused_by: [{alerts: Dead, equal: node}]}},
    {alert: Hang, expr: hang > 0,
     incident: {by: [job], rank: 9, caused_by: [{alerts: Lost, equal: job}]}})"));
  EXPECT_EQ(Minute({"dead{node='n'}", "ranked{job='b'}"}), "Dead | Ranked");
  EXPECT_EQ(Minute({"lost{job='a', node='n'}", "hang{job='a'}", "hang{job='b'}"}), "Ranked,Hang");
  EXPECT_EQ(Minute({"dead{node='n'}"}, 0), "-Dead | Hang,Lost");
}

// Made up: one card of a job on 64 nodes fails, and every other card then reports a side effect.
TEST_F(IncidentTest, OneBadCardInALargeJobMakesOneNoticeOfThePack) {
  ASSERT_OK(rig_.Load("groups: []", "packs: [{name: gpu, notify: [team], interval: 1m}]"));
  const auto write = [&](std::string_view field, int card, double value) {
    rig_.Write(fmt::format("DCGM_FI_DEV_{}{{Hostname='n{}', gpu='{}', pod='w{}', hpc_job='big'}}",
                           field, card / 8, card % 8, card / 8),
               value);
  };
  for (int card = 0; card < 512; ++card) write("XID_ERRORS", card, 0);
  write("ECC_DBE_VOL_TOTAL", 139, 0);
  rig_.Run();
  write("XID_ERRORS", 139, 48);
  write("ECC_DBE_VOL_TOTAL", 139, 1);
  rig_.Run();
  for (int card = 0; card < 512; ++card) {
    if (card != 139) write("XID_ERRORS", card, card % 2 == 0 ? 45 : 31);
  }
  write("ROW_REMAP_FAILURE", 139, 1);
  rig_.Run(2 * kMinute);

  // Three for the bad card, and one for each other.
  EXPECT_EQ(rig_.Query("count(ALERTS)", kMinute), "{}=514");
  ASSERT_EQ(rig_.notices.size(), 1);
  EXPECT_THAT(std::string(rig_.notices[0].alerts.at(0).annotations.Get("summary")),
              testing::StartsWith("XID 48 on card 3 of n17 (job big)"));
}

}  // namespace
}  // namespace tocsin::rules

#include "rules/insight/page_report.h"

#include <gtest/gtest.h>

#include <string>
#include <utility>

#include "base/time_text.h"
#include "rules/notify/outbox/notice.h"
#include "rules/window/zone.h"

namespace tocsin::rules {
namespace {

class PageCounterTest : public testing::Test {
 protected:
  static NotifyConfig BerlinConfig() {
    NotifyConfig config;
    config.contacts.push_back(
        {.workspace = "w", .name = "primary", .zone = LoadZone("Europe/Berlin").value()});
    return config;
  }

  void Add(Millis time, EventKind kind, const std::string& channel = "", AlertId id = 1) {
    counter_.Add({.time = time,
                  .kind = kind,
                  .alerts = {{.id = id, .rule = "gpu/Hot/1f"}},
                  .contact = "primary",
                  .channel = channel});
  }

  PageCounter counter_{{.workspace = "w"}, BerlinConfig()};
};

TEST_F(PageCounterTest, CountsAPersonOnceForAllChannelsAndEachRepeatAgain) {
  Add(0, EventKind::kFiring);
  Add(kSecond, EventKind::kDelivered, "email");
  Add(kMinute, EventKind::kAttemptFailed, "sms");
  Add(2 * kMinute, EventKind::kDelivered, "sms");
  Add(5 * kMinute, EventKind::kDelivered, "sms");
  Add(5 * kMinute + 1, EventKind::kDelivered, "email");
  const v1::GetReportResponse report = std::move(counter_).Finish();
  EXPECT_EQ(report.pages(), 2);
  EXPECT_EQ(report.rules(0).name(), "gpu/Hot");
  EXPECT_EQ(report.rules(0).pages(), 2);
  EXPECT_EQ(report.unacknowledged(), 1);
}

TEST_F(PageCounterTest, ARecoveryIsNoPageEvenIfItListsWhatStillFires) {
  HistoryEvent event = {.kind = EventKind::kQueued,
                        .alerts = {{.id = 1}, {.id = 2, .phase = AlertPhase::kResolved}},
                        .detail = std::string(ReasonText(Notice::Reason::kSomeResolved)),
                        .notice_id = "n"};
  counter_.Add(event);
  event.kind = EventKind::kDelivered;
  counter_.Add(event);
  EXPECT_EQ(std::move(counter_).Finish().pages(), 0);
}

TEST_F(PageCounterTest, NightFollowsTheContactsClockAcrossItsChange) {
  // Berlin goes from +1 to +2 in the first of these nights.
  for (const char* time : {"2026-03-28T20:59:59Z", "2026-03-28T21:00:00Z", "2026-03-29T04:59:59Z",
                           "2026-03-29T05:00:00Z", "2026-03-29T20:00:00Z"}) {
    Add(ParseRfc3339(time).value(), EventKind::kDelivered, "sms");
  }
  const v1::GetReportResponse report = std::move(counter_).Finish();
  EXPECT_EQ(report.people(0).pages(), 5);
  EXPECT_EQ(report.people(0).night_pages(), 3);
  EXPECT_EQ(report.people(0).nights(), 2);
}

TEST_F(PageCounterTest, AnAnswerToANoticeCountsForItsContact) {
  Add(0, EventKind::kFiring);
  Add(0, EventKind::kDelivered, "sms");
  counter_.Add({.time = kMinute,
                .kind = EventKind::kAcknowledged,
                .alerts = {{.id = 1}},
                .contact = "primary (SMS reply)"});
  const v1::GetReportResponse report = std::move(counter_).Finish();
  ASSERT_EQ(report.people_size(), 1);
  EXPECT_EQ(report.people(0).acknowledged().median_ms(), kMinute);
}

TEST_F(PageCounterTest, TheWaitRunsFromTheFirstPageToTheFirstAcknowledgement) {
  for (int i = 1; i <= 10; ++i) {
    const Millis start = i * kHour;
    Add(start, EventKind::kFiring);
    Add(start + kMinute, EventKind::kDelivered, "sms");
    Add(start + kMinute + i * kSecond, EventKind::kAcknowledged);
    Add(start + 30 * kMinute, EventKind::kAcknowledged);
  }
  Add(kDay, EventKind::kAcknowledged, "", /*id=*/2);  // it began before the range
  const v1::GetReportResponse report = std::move(counter_).Finish();
  EXPECT_EQ(report.acknowledged().count(), 10);
  EXPECT_EQ(report.acknowledged().median_ms(), 5 * kSecond);
  EXPECT_EQ(report.acknowledged().p90_ms(), 9 * kSecond);
  EXPECT_EQ(report.acknowledged().longest_ms(), 10 * kSecond);
  EXPECT_EQ(report.unacknowledged(), 0);
}

}  // namespace
}  // namespace tocsin::rules

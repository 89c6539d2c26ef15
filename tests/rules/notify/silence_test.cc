#include "tests/support/notify_rig.h"

namespace tocsin::rules {
namespace {

TEST(SilenceTest, WithholdsUntilItEndsAndHistorySaysSoOnce) {
  NotifyRig rig(OneTeam());
  ASSERT_OK_AND_ASSIGN(const Silence silence, rig.Put(rig.SilenceOf("a", 3 * kHour)));
  EXPECT_OK(rig.Submit({rig.Card("a", "critical"), rig.Card("b")}));
  EXPECT_LINES(rig.Run(kHour), "0s ops/webhook +b");
  EXPECT_LINES(rig.StatusOfCard("a")->silenced_by, silence.id);
  rig.Restart();
  EXPECT_LINES(rig.Run(2 * kHour), "3h ops/webhook +a! +b");
  const std::vector<HistoryEvent> withheld = rig.Events({EventKind::kWithheld});
  ASSERT_EQ(withheld.size(), 1U);
  EXPECT_EQ(std::tuple(withheld[0].reason, withheld[0].detail, withheld[0].until),
            std::tuple(HoldReason::kSilenced, silence.id, std::optional(silence.ends_at)));
}

TEST(SilenceTest, ARestartDuringASilenceLooksLikeNeitherRecoveryNorNews) {
  NotifyRig rig(OneTeam());
  rig.Fire("a", "critical");
  EXPECT_LINES(rig.Run(kMinute), "0s ops/webhook +a!");
  EXPECT_OK(rig.Put(rig.SilenceOf("a", kDay)));
  rig.Run(kHour);
  rig.Restart();
  rig.Fire("a", "critical");
  EXPECT_LINES(rig.Run(12 * kHour));
  EXPECT_EQ(rig.StatusOfCard("a")->alert.starts_at, NotifyRig::kStart);
  EXPECT_EQ(rig.StatusOfCard("a")->silenced_by.size(), 1U);
}

TEST(SilenceTest, ARecoveryDuringASilenceIsToldOnceAndFiringAgainIsNotMuted) {
  NotifyRig rig(OneTeam());
  rig.Fire("a");
  EXPECT_OK(rig.Put(rig.SilenceOf("a", kHour)));
  EXPECT_LINES(rig.Run(10 * kMinute), "0s ops/webhook +a");
  rig.Resolve("a");
  EXPECT_LINES(rig.Run(10 * kMinute), "10m ops/webhook -a");
  rig.Fire("a");
  rig.Resolve("a");
  EXPECT_LINES(rig.Run(kHour));
  rig.Fire("a");
  EXPECT_LINES(rig.Run(kMinute), "1h20m ops/webhook +a");
}

TEST(SilenceTest, AChangeOfLevelWaitsForItsEnd) {
  NotifyRig rig(OneTeam());
  rig.Fire("a");
  ASSERT_OK_AND_ASSIGN(const Silence silence, rig.Put(rig.SilenceOf("a", kDay)));
  rig.Fire("a", "critical");
  EXPECT_LINES(rig.Run(10 * kMinute), "0s ops/webhook +a");
  EXPECT_OK(rig.Expire(silence));
  EXPECT_LINES(rig.Run(kMinute), "10m ops/webhook +a!");
}

TEST(SilenceTest, RecursInsideItsWindows) {
  NotifyRig rig(OneTeam());
  Silence silence = rig.SilenceOf("a", 0);
  silence.ends_at = Silence::kNever;
  silence.windows = *WeeklyWindows::FromText(R"({hours: "01:00-23:00"})");
  EXPECT_OK(rig.Put(silence));
  rig.Restart();
  rig.Fire("a", "critical");
  EXPECT_LINES(rig.Run(47 * kHour), "0s ops/webhook +a!", "23h ops/webhook +a!",
               "1d ops/webhook +a!", "1d23h ops/webhook +a!");
}

TEST(SilenceTest, AChangeNeedsTheCurrentVersionAndTakesEffectAtOnce) {
  NotifyRig rig(OneTeam());
  ASSERT_OK_AND_ASSIGN(Silence silence, rig.Put(rig.SilenceOf("a", kDay)));
  rig.Fire("a");
  EXPECT_LINES(rig.Run(kHour));
  silence.disabled = true;
  ASSERT_OK_AND_ASSIGN(const Silence changed, rig.Put(silence));
  EXPECT_EQ(std::tuple(changed.id, changed.version, changed.starts_at),
            std::tuple(silence.id, uint64_t{2}, NotifyRig::kStart));
  EXPECT_LINES(rig.Run(kMinute), "1h ops/webhook +a");
  EXPECT_THAT(rig.Put(silence), FailsWith("is at version 2, not 1"));
  EXPECT_THAT(rig.Expire(silence), FailsWith("is at version 2, not 1"));
  EXPECT_OK(rig.Expire(changed));
  silence.version = 0;
  EXPECT_THAT(rig.Put(silence), FailsWith("has expired"));
}

TEST(SilenceTest, RefusesWhatCannotBeMeant) {
  NotifyRig rig(OneTeam());
  const struct {
    void (*spoil)(Silence&);
    const char* want;
  } kCases[] = {
      {[](Silence& s) { s.matchers.clear(); }, "needs 1 to 100 matchers"},
      {[](Silence& s) { s.matchers = {*Matcher::Create("a", MatchOp::kRegex, ".*")}; },
       "matches a missing label"},
      {[](Silence& s) { s.ends_at = s.starts_at; }, "not after its start"},
      {[](Silence& s) { s.starts_at = 0, s.ends_at = 1; }, "in the past"},
      {[](Silence& s) { s.comment.resize(1 << 20); }, "the limit is 65536"},
      {[](Silence& s) { s.id = "other"; }, "there is no silence \"other\""},
  };
  for (const auto& c : kCases) {
    Silence silence = rig.SilenceOf("a", kHour);
    c.spoil(silence);
    EXPECT_THAT(rig.Put(silence), FailsWith(c.want));
  }
  EXPECT_EQ(rig.store.CountKeys("n/"), 0U);
}

TEST(SilenceTest, ExpiredOnesMakeRoomAndAreCollected) {
  NotifyRig rig(OneTeam());
  rig.options.max_silences = 2;
  rig.Restart();
  EXPECT_OK(rig.Put(rig.SilenceOf("a", kHour)));
  EXPECT_OK(rig.Put(rig.SilenceOf("a", kHour)));
  EXPECT_THAT(rig.Put(rig.SilenceOf("c", kHour)), FailsWith("the most allowed"));
  rig.Run(kDay);
  EXPECT_OK(rig.Put(rig.SilenceOf("c", kHour)));
  EXPECT_EQ(rig.store.CountKeys("n/s/"), 2U);
  rig.Run(5 * kDay);
  EXPECT_EQ(rig.store.CountKeys("n/s/"), 1U);
  rig.Run(kHour);
  EXPECT_EQ(rig.store.CountKeys("n/s/"), 0U);
}

}  // namespace
}  // namespace tocsin::rules

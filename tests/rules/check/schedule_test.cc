#include "rules/check/schedule.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <string>

namespace tocsin::rules {
namespace {

// "entry@time", and "-missed" if there are any.
std::string TakeAll(Schedule& schedule, Millis now) {
  std::string turns;
  while (const std::optional<Schedule::Turn> turn = schedule.Take(now)) {
    turns += fmt::format("{}{}@{}", turns.empty() ? "" : " ", turn->entry, turn->time);
    if (turn->missed > 0) turns += fmt::format("-{}", turn->missed);
  }
  return turns;
}

TEST(ScheduleTest, FollowsEachCadenceThroughJumps) {
  Schedule schedule({{{100, 0}, 1000}, {{100, 0}, 1000}, {{1000, 30}, 1030}});
  const struct {
    const char* name;
    Millis now;
    const char* turns;
    Millis next;
  } steps[] = {
      {"before the first", 999, "", 1000},
      {"equals go in order", 1000, "0@1000 1@1000", 1030},
      {"a late check keeps its time", 1050, "2@1030", 1100},
      {"a small step back repeats nothing", 990, "", 1100},
      {"forward, only the latest is checked", 1450, "0@1400-3 1@1400-3", 1500},
      {"a long step back waits for no one", -5000, "0@-5000 1@-5000", -4970},
  };
  for (const auto& step : steps) {
    EXPECT_EQ(TakeAll(schedule, step.now), step.turns) << step.name;
    EXPECT_EQ(schedule.NextDue(step.now), step.next) << step.name;
  }
  EXPECT_EQ(schedule.NextDue(-9000), -9000);
}

}  // namespace
}  // namespace tocsin::rules

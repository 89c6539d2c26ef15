#include "rules/insight/objective_gaps.h"

#include <gtest/gtest.h>

#include "base/strings.h"
#include "tests/rules/alerting_rig.h"
#include "tests/support/status_matchers.h"

namespace tocsin::rules {
namespace {

// One event a second, of which half may be bad.
class ObjectiveBudgetTest : public testing::Test {
 protected:
  absl::Status LoadWithInterval(std::string_view interval) {
    return rig_.Load(fmt::format(R"yaml(
groups:
  - name: g
    interval: {}
    rules:
      - {{record: "shop:total", expr: asked}}
      - {{objective: o, target_percent: 50, window: 1d, bad: "failed * 1", total: "shop:total"}})yaml",
                                 interval));
  }

  void Pass(int minutes, double failed, bool is_checked = true) {
    for (int minute = 0; minute < minutes; ++minute) {
      rig_.Write("asked", 1);
      rig_.Write("failed", failed);
      if (is_checked) {
        rig_.Run();
      } else {
        rig_.clock.Advance(kMinute);
      }
    }
  }

  std::string BudgetLeft() { return rig_.Query("round(sum(objective:budget_remaining_percent))"); }

  AlertingRig rig_{/*grace=*/5 * kMinute};
};

TEST_F(ObjectiveBudgetTest, CountsWhatHappenedWhileNothingWasChecked) {
  ASSERT_OK(LoadWithInterval("1m"));
  Pass(10, 0);
  rig_.Stop();
  Pass(10, 1, /*is_checked=*/false);
  rig_.Restart();
  Pass(6, 0);
  ASSERT_OK(FillObjectiveGaps(rig_.alerting()));
  Pass(10, 0);
  EXPECT_EQ(BudgetLeft(), "{}=100") << "senders may still have been catching up";
  ASSERT_OK(FillObjectiveGaps(rig_.alerting()));
  Pass(5, 0);
  EXPECT_EQ(BudgetLeft(), "{}=51");  // 10 minutes of 41

  rig_.write_status = Unavailable("a gap is filled only once");
  EXPECT_OK(FillObjectiveGaps(rig_.alerting()));
}

TEST_F(ObjectiveBudgetTest, WeighsTimesAlikeWhateverTheirInterval) {
  ASSERT_OK(LoadWithInterval("20s"));
  Pass(5, 1);
  Pass(1, 0);
  ASSERT_OK(LoadWithInterval("1m"));
  Pass(15, 0);
  EXPECT_EQ(BudgetLeft(), "{}=52");  // 5 minutes of 21
}

}  // namespace
}  // namespace tocsin::rules

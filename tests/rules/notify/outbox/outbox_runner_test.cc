#include "rules/notify/outbox/outbox_runner.h"

#include <absl/synchronization/notification.h>
#include <gtest/gtest.h>

#include <functional>
#include <thread>

#include "rules/notify/heartbeat.h"
#include "tests/rules/notify/outbox/outbox_rig.h"

namespace tocsin::rules {
namespace {

std::shared_ptr<const Sender> SenderThatCalls(std::function<SendResult(const SendContext&)> send) {
  struct Calling final : Sender {
    SendResult Send(const Notice&, const SendContext& context) const override {
      return call(context);
    }
    std::function<SendResult(const SendContext&)> call;
  };
  auto sender = std::make_shared<Calling>();
  sender->call = std::move(send);
  return sender;
}

TEST(OutboxRunnerTest, AHangingSenderDelaysNoOtherAndIsCutShortAtTheEnd) {
  absl::Notification hanging;
  absl::Notification delivered;
  const auto hang = [&](const SendContext& context) {
    hanging.Notify();
    while (!*context.cancelled) std::this_thread::yield();
    return kAnswersLate;
  };
  const auto deliver = [&](const SendContext&) {
    delivered.Notify();
    return SendResult();
  };
  OutboxRig rig({{.id = "hangs", .sender = SenderThatCalls(hang)},
                 {.id = "works", .sender = SenderThatCalls(deliver)}});
  const ManualClock clock(rig.now);
  {
    const OutboxRunner runner(
        *rig.outbox, clock,
        [](const Destination& to, const Notice& notice, const SendContext& context) {
          return to.sender->Send(notice, context);
        });
    rig.Tell("hangs", {"a"});
    hanging.WaitForNotification();
    rig.Tell("works", {"a"});
    delivered.WaitForNotification();
  }
  EXPECT_EQ(rig.History(), std::vector<std::string>({"works delivered a", "hangs retrying a"}));
  rig.Restart();
  EXPECT_EQ(rig.outbox->Health("w").at(0).id, "hangs");
}

TEST(HeartbeatTest, BeatsEachIntervalOnlyWhileAlive) {
  bool alive = true;
  std::vector<Millis> beats;
  Heartbeat heartbeat([&] { return alive; }, "");
  heartbeat.Tick({.now = -1});
  heartbeat.Configure(HeartbeatConfig{SenderThatCalls([&](const SendContext& context) {
                                        beats.push_back(context.now / kSecond);
                                        return SendResult();
                                      }),
                                      kMinute});
  for (Millis second = 0; second < 300; ++second) {
    alive = second < 100 || second >= 200;
    heartbeat.Tick({.now = second * kSecond});
  }
  EXPECT_EQ(beats, std::vector<Millis>({0, 60, 200, 260}));
}

}  // namespace
}  // namespace tocsin::rules

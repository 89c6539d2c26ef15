#include "server/cluster/broker_failover.h"

#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <utility>

#include "tests/server/cluster/fake_nats.h"

namespace tocsin::server::cluster {
namespace {

class BrokerFailoverTest : public testing::Test {
 protected:
  BrokerFailoverTest() {
    auto first = std::make_unique<FakeNats>();
    first_keys_ = &first->bucket("leases");
    const auto connect = [this](const Nats&) -> absl::StatusOr<std::unique_ptr<Nats>> {
      ++tries_;
      if (!has_other_) return Unavailable("no other broker");
      return std::make_unique<FakeNats>();
    };
    nats_ = WithFailover(std::move(first), connect, [this] { return now_; });
  }

  // Of a new key, after that long.
  bool WriteAfter(Millis pause) {
    now_ += pause;
    return nats_->Swap({"leases", std::to_string(now_)}, 0, "value").ok();
  }

  Millis now_ = 0;
  int tries_ = 0;
  bool has_other_ = true;
  FakeNats::Keys* first_keys_ = nullptr;
  std::unique_ptr<Nats> nats_;
};

TEST_F(BrokerFailoverTest, LeavesABrokerThatKeepsFailingAndEndsItsReaders) {
  const auto reader = nats_->OpenReader("test_samples", 1);
  ASSERT_TRUE(reader.ok());
  first_keys_->reachable = false;
  EXPECT_FALSE(WriteAfter(kHour));
  EXPECT_FALSE(WriteAfter(kChangeBrokerAfter - 1));
  EXPECT_TRUE((*reader)->Next(0, false).ok());
  EXPECT_EQ(tries_, 0);

  EXPECT_FALSE(WriteAfter(1));
  EXPECT_TRUE(WriteAfter(1));
  EXPECT_FALSE((*reader)->Next(0, false).ok());
}

TEST_F(BrokerFailoverTest, StaysIfAWriteSucceedsInBetween) {
  for (int i = 0; i < 6; ++i) {
    first_keys_->reachable = i % 2 == 0;
    EXPECT_EQ(WriteAfter(kChangeBrokerAfter), i % 2 == 0);
  }
  EXPECT_EQ(tries_, 0);
}

TEST_F(BrokerFailoverTest, KeepsItsBrokerIfThereIsNoOther) {
  has_other_ = first_keys_->reachable = false;
  for (const Millis pause : {kSecond, kChangeBrokerAfter, kSecond}) EXPECT_FALSE(WriteAfter(pause));
  EXPECT_EQ(tries_, 1);
  first_keys_->reachable = true;
  EXPECT_TRUE(WriteAfter(1));
  EXPECT_EQ(first_keys_->entries.size(), 1U);
}

}  // namespace
}  // namespace tocsin::server::cluster

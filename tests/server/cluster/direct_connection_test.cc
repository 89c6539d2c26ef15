#include "server/cluster/direct_connection.h"

#include <gmock/gmock.h>

#include "server/cluster/logs.h"
#include "tests/server/cluster/fake_nats.h"

namespace tocsin::server::cluster {
namespace {

// Each connection has streams of its own, which shows where a record went.
class DirectConnectionTest : public testing::Test {
 protected:
  DirectConnectionTest() {
    usual_.connect = [this](const std::string& broker) {
      asked_.push_back(broker);
      auto made = std::make_unique<FakeNats>();
      direct_ = made.get();
      return made;
    };
    connection_.Want("b");
    connection_.Maintain(0);
  }

  absl::StatusOr<uint64_t> Append(int log) { return logs_.Append({{log, "record"}}).front(); }
  static uint64_t Records(FakeNats& nats, const std::string& stream = "test_samples") {
    return nats.With([](auto& found) { return found.last; }, stream);
  }

  FakeNats usual_;
  FakeNats* direct_ = nullptr;
  std::vector<std::string> asked_;
  Logs logs_{usual_, "test"};
  DirectConnection& connection_ = logs_.direct_connection();
};

TEST_F(DirectConnectionTest, CarriesSamplesUntilAnotherBrokerLeads) {
  ASSERT_TRUE(Append(kSampleLog).ok() && Append(kStateLog).ok());
  EXPECT_EQ(Records(*direct_), 1);
  EXPECT_EQ(Records(usual_, "test_state"), 1);

  connection_.Want("c");
  ASSERT_TRUE(Append(kSampleLog).ok());
  EXPECT_EQ(Records(usual_), 1);
  connection_.Maintain(1);
  EXPECT_THAT(asked_, testing::ElementsAre("b", "c"));
}

TEST_F(DirectConnectionTest, IsLeftForAWhileAfterAFailure) {
  direct_->With([](auto& stream) { stream.reachable = false; });
  EXPECT_FALSE(Append(kSampleLog).ok());
  connection_.Want("b");
  connection_.Maintain(kSecond);
  ASSERT_TRUE(Append(kSampleLog).ok());
  EXPECT_EQ(Records(usual_), 1);

  connection_.Maintain(kMinute);
  ASSERT_TRUE(Append(kSampleLog).ok());
  EXPECT_EQ(Records(*direct_), 1);
}

TEST_F(DirectConnectionTest, ABarrierThatFailsOnItTakesTheUsualWay) {
  direct_->With([](auto& stream) { stream.reachable = false; });
  EXPECT_TRUE(logs_.Append({{kSampleLog, ""}}).front().ok());
  connection_.Maintain(kMinute);
  EXPECT_THAT(asked_, testing::ElementsAre("b"));
}

}  // namespace
}  // namespace tocsin::server::cluster

#include "server/cluster/state_log.h"

#include <random>

#include "tests/server/cluster/test_node.h"

namespace tocsin::server::cluster {
namespace {

class StateLogTest : public TwoNodesTest {
 protected:
  static std::shared_ptr<LeaderState> TakeOver(TestNode& node) {
    WaitFor([&] { return node.replicas.state().database() != nullptr; });
    return LeaderState::TakeOver(node.logs, node.replicas.state()).value();
  }

  static absl::Status Put(LeaderState& state, std::string key, std::string value) {
    KeyValueBatch batch;
    batch.Put(std::move(key), std::move(value));
    return state.Commit(batch);
  }

  // Random, so that it stays larger than a record when it is compressed.
  static std::string LargeValue() {
    std::mt19937 random(1);
    std::string value(kMaxRecordBytes + 1000, ' ');
    for (char& byte : value) byte = static_cast<char>(random());
    return value;
  }

  uint64_t LastRecord() { return a_.logs.Extent(kStateLog)->last; }
};

TEST_F(StateLogTest, ANewLeaderHasEveryCommitAndFencesTheOldOne) {
  const auto first = TakeOver(a_);
  ASSERT_OK(Put(*first, "key", "one"));
  EXPECT_EQ(first->Get("key").value(), "one");

  const auto second = TakeOver(b_);
  EXPECT_EQ(second->Get("key").value(), "one");
  EXPECT_THAT(Put(*first, "key", "two"), FailsWith("another node has taken the lead"));
  EXPECT_TRUE(first->ended());
  ASSERT_OK(Put(*second, "other", "three"));
  EXPECT_EQ(second->Get("key").value(), "one");
  WaitFor([&] { return first->superseded(); });
  EXPECT_FALSE(second->superseded());
}

TEST_F(StateLogTest, ACommitWhoseReplyIsLostIsStoredOnce) {
  const auto state = TakeOver(a_);
  const uint64_t before = LastRecord();
  nats_.With([](FakeNats::Stream& stream) { stream.replies_to_lose = 1; }, "test_state");
  ASSERT_OK(Put(*state, "key", "value"));
  EXPECT_EQ(LastRecord(), before + 1);
  EXPECT_EQ(state->Get("key").value(), "value");
}

TEST_F(StateLogTest, ALargeCommitSpansRecordsAndIsAppliedWholeOrNotAtAll) {
  const auto state = TakeOver(a_);
  ASSERT_OK(Put(*state, "large", LargeValue()));
  EXPECT_TRUE(state->Get("large").value() == LargeValue());
  ASSERT_OK(Put(*state, "small", "value"));
  ASSERT_EQ(LastRecord(), 4);
  const auto record = [&](uint64_t number) {
    return StreamRecord{number, a_.logs.Get(kStateLog, number).value()};
  };

  // As if the leader had failed between the two records of the large commit.
  StateDatabase copy(NewMemoryKeyValueStore());
  EXPECT_FALSE(copy.Apply(record(2)).value());
  EXPECT_TRUE(copy.Apply(record(4)).value());
  EXPECT_FALSE(copy.store().Get("large").value().has_value());
  EXPECT_EQ(copy.store().Get("small").value(), "value");
  EXPECT_THAT(copy.Apply(record(3)), FailsWith("cannot be read"));
}

}  // namespace
}  // namespace tocsin::server::cluster

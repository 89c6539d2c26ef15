#include "server/cluster/read_position.h"

#include "tests/server/cluster/test_node.h"

namespace tocsin::server::cluster {
namespace {

// "a" reads, and "b" writes. Both have held their leases for long enough.
class ReadPositionTest : public TwoNodesTest {
 protected:
  void SetUp() override {
    TwoNodesTest::SetUp();
    LetAnswer(b_);
    Pass(kLeaseHoldersLifetime);
    ASSERT_FALSE(a_.read_position.is_in_use());
    ASSERT_OK(a_.read_position.Find());
    ASSERT_TRUE(a_.read_position.is_in_use());
  }

  void LetAnswer(TestNode& node) {
    a_.peers.handlers[node.options.node] = [&node](const wire::PeerRequest&, PieceSink send) {
      ASSIGN_OR_RETURN(const uint64_t newest, node.read_position.NewestWrite());
      wire::Piece piece;
      piece.set_newest_write(newest);
      return send(std::move(piece));
    };
  }

  void Pass(Millis time) {
    for (TestNode* node : {&a_, &b_}) {
      node->lease_clock.Advance(time);
      node->Renew(false, 1);
    }
  }

  static uint64_t Write(TestNode& node) { return node.appender.Append({"samples"}).value(); }

  // Expects "a" to find the record, and returns how many barriers that took.
  int BarriersToFind(uint64_t record) {
    const auto count = [&] { return nats_.With([](auto& stream) { return stream.barriers; }); };
    const int before = count();
    EXPECT_GE(a_.read_position.Find().value(), record);
    return count() - before;
  }
};

TEST_F(ReadPositionTest, FindsEveryNodesWritesWithoutABarrier) {
  EXPECT_EQ(BarriersToFind(Write(b_)), 0);
  EXPECT_EQ(BarriersToFind(Write(a_)), 0);
}

TEST_F(ReadPositionTest, TakesABarrierOnceItsListHasExpired) {
  Pass(kLeaseHoldersLifetime);
  TestNode unknown(nats_, "c");
  EXPECT_EQ(BarriersToFind(Write(unknown)), 1);
}

TEST_F(ReadPositionTest, TakesABarrierIfItsListExpiresWhileItAsks) {
  a_.peers.handlers["b"] = [&](const wire::PeerRequest&, PieceSink) {
    Pass(kLeaseHoldersLifetime);
    return absl::OkStatus();
  };
  EXPECT_EQ(BarriersToFind(Write(b_)), 1);
}

TEST_F(ReadPositionTest, TakesBarriersWhileAWriterIsSilent) {
  const uint64_t record = Write(b_);
  a_.peers.handlers.clear();
  EXPECT_EQ(BarriersToFind(record), 1);

  nats_.bucket("test_leases").entries.erase("node.b");
  ASSERT_OK(a_.read_position.Refresh());
  EXPECT_EQ(BarriersToFind(record), 0);
}

TEST_F(ReadPositionTest, ARestartedNodeDoesNotAnswerForItsEarlierProcess) {
  const uint64_t record = Write(b_);
  b_.membership->Leave();
  TestNode restarted(nats_, "b");
  ASSERT_OK(restarted.Join());
  LetAnswer(restarted);
  EXPECT_EQ(BarriersToFind(record), 1);
}

TEST_F(ReadPositionTest, AsksANodeThatIsNotInItsViewYet) {
  TestNode joined(nats_, "c");
  ASSERT_OK(joined.Join());
  joined.lease_clock.Advance(kLeaseHoldersLifetime);
  LetAnswer(joined);
  ASSERT_OK(a_.read_position.Refresh());
  EXPECT_EQ(BarriersToFind(Write(joined)), 0);
}

TEST_F(ReadPositionTest, RefusesAListThatIsOlderThanItsOwnLease) {
  Pass(kLeaseHoldersLifetime);
  nats_.bucket("test_leases").revision = 1;
  ASSERT_OK(a_.read_position.Refresh());
  EXPECT_EQ(BarriersToFind(Write(b_)), 1);
}

TEST_F(ReadPositionTest, ANodeWhoseLeaseHasLapsedIsNotListedAtOnce) {
  EXPECT_TRUE(b_.membership->is_listed());
  Pass(kLeaseLifetime);
  EXPECT_TRUE(b_.membership->holds_lease());
  EXPECT_FALSE(b_.membership->is_listed());
  Pass(kLeaseHoldersLifetime);
  EXPECT_TRUE(b_.membership->is_listed());
}

TEST_F(ReadPositionTest, AWriteIsHeldBackUntilItsNodeIsListed) {
  int asked = 0;
  LogAppender appender(b_.logs, b_.options.log_bytes, [&] { return ++asked == 2; });
  EXPECT_OK(appender.Append({"samples"}));
  EXPECT_EQ(asked, 2);
}

}  // namespace
}  // namespace tocsin::server::cluster

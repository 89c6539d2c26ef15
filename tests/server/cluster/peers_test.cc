#include "server/cluster/peers.h"

#include <atomic>
#include <memory>
#include <optional>

#include "server/cluster/read_calls.h"
#include "server/net/grpc/server.h"
#include "tests/server/cluster/test_node.h"

namespace tocsin::server::cluster {
namespace {

// "a" calls "b" over gRPC, on loopback.
class PeersTest : public TwoNodesTest, Authorizer {
 protected:
  void SetUp() override {
    TwoNodesTest::SetUp();
    services_.AddStream(
        "/tocsin.wire.PeerService/Read",
        [this](const Call& call, grpc::ServerContext& context, GrpcServices::Stream& stream) {
          return (++calls_ == 1 ? first_call_ : later_calls_).Serve(call, context, stream);
        });
    ASSERT_OK_AND_ASSIGN(ListeningSocket socket, ListeningSocket::Open({"127.0.0.1", 0}));
    b_.heartbeat.set_address(socket.address().ToString());
    ASSERT_OK_AND_ASSIGN(server_, GrpcServer::Start(std::move(socket), services_, {}));
    b_.lease_clock.Advance(kLeaseHoldersLifetime);
    b_.Renew(false, 1);
    a_.Renew(false, 1);
  }

  absl::StatusOr<Admitted> Admit(std::string_view, const std::optional<std::string>&,
                                 const Credentials&) const override {
    return Admitted{AnonymousCaller()};
  }

  absl::StatusOr<uint64_t> AskNewestWrite() {
    wire::PeerRequest request;
    request.set_newest_write(true);
    uint64_t newest = 0;
    RETURN_IF_ERROR(peers_.Ask("b", request, kMinute, WaitUntilDone, [&](const wire::Piece& piece) {
      newest = piece.newest_write();
      return absl::OkStatus();
    }));
    return newest;
  }

  std::atomic<int> calls_ = 0;
  ReadCalls first_call_{b_.context};
  ReadCalls later_calls_{b_.context};
  GrpcServices services_{*this};
  std::unique_ptr<GrpcServer> server_;
  Peers peers_{*a_.membership, nullptr, ""};
};

TEST_F(PeersTest, ReadsShareACallWhichOutlastsAnError) {
  const uint64_t record = b_.appender.Append({"samples"}).value();
  EXPECT_EQ(AskNewestWrite().value(), record);
  b_.membership->Leave();
  EXPECT_THAT(AskNewestWrite(), FailsWith("the node b: it has not held its lease"));
  EXPECT_FALSE(peers_.IsSuspect("b"));
  b_.Renew(false, 1);
  b_.lease_clock.Advance(kLeaseHoldersLifetime);
  EXPECT_EQ(AskNewestWrite().value(), record);
  EXPECT_EQ(calls_, 1);
}

TEST_F(PeersTest, AReadIsRepeatedIfItsCallBrokeWhileIdle) {
  ASSERT_OK(AskNewestWrite());
  first_call_.Stop();
  EXPECT_OK(AskNewestWrite());
  EXPECT_EQ(calls_, 2);

  later_calls_.Stop();
  EXPECT_THAT(AskNewestWrite(), FailsWith("the server is shutting down"));
  EXPECT_TRUE(peers_.IsSuspect("b"));
}

}  // namespace
}  // namespace tocsin::server::cluster

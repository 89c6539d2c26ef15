// A node of a cluster on FakeNats, whose calls to other nodes are answered by the test.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <thread>

#include "base/wakeup.h"
#include "server/cluster/context.h"
#include "tests/server/cluster/fake_nats.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/status_matchers.h"

namespace tocsin::server::cluster {

inline void WaitFor(const std::function<bool()>& done) {
  for (const Millis deadline = SteadyNow() + kMinute; !done();) {
    ASSERT_LT(SteadyNow(), deadline);
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

class FakePeers final : public Peers {
 public:
  explicit FakePeers(const Membership& membership) : Peers(membership, nullptr, "") {}

  std::unique_ptr<PeerAnswer> Begin(const std::string& node, const wire::PeerRequest& request,
                                    Millis) override {
    return std::make_unique<Answer>([this, node, &request](PieceSink take) {
      if (!handlers.contains(node)) return Unavailable("the node {} cannot be reached", node);
      return handlers.at(node)(request, take);
    });
  }

  std::map<std::string, std::function<absl::Status(const wire::PeerRequest&, PieceSink)>> handlers;

 private:
  struct Answer final : PeerAnswer {
    explicit Answer(std::function<absl::Status(PieceSink)> given) : give(std::move(given)) {}
    absl::Status Take(KeepWaiting, PieceSink take) override { return give(take); }

    std::function<absl::Status(PieceSink)> give;
  };
};

// Has no threads but those of its replicas: a test calls Renew.
struct TestNode {
  TestNode(FakeNats& brokers, const std::string& name)
      : nats(brokers), options{.node = name, .name = "test", .partitions = 2} {
    heartbeat.set_folder_id(identity.folder_id);
  }

  absl::Status Join(bool adopting = false) { return membership->Join(heartbeat, adopting); }
  // A new leader waits two rounds, so four settle it.
  void Renew(bool may_lead, int rounds = 4) {
    for (int i = 0; i < rounds; ++i) EXPECT_OK(membership->Renew(heartbeat, may_lead));
  }

  FakeNats& nats;
  const ClusterOptions options;
  const ScratchFolder scratch;
  const DataFolder folder = OpenDataFolder(scratch.path() / "data").value();
  ManualClock clock{kDay};
  Identity identity = Identity::Open(folder.cluster, options.node).value();
  wire::Heartbeat heartbeat;
  ManualClock lease_clock{kDay};
  const std::unique_ptr<Membership> membership =
      std::make_unique<Membership>(nats, options, identity, [this] { return lease_clock.Now(); });
  Logs logs{nats, options.name};
  LogAppender appender{logs, options.log_bytes, [] { return true; }};
  FakePeers peers{*membership};
  ReadPosition read_position{nats, appender, *membership, peers};
  LocalReplicas replicas{logs, appender, peers, *membership, folder, {}, clock};
  const query::Engine engine{};
  std::shared_ptr<LeaderApis> leader_apis;
  const ClusterContext context = {
      nats,          logs,     appender, *membership,        peers,
      read_position, replicas, engine,   options.partitions, [this] {
        return leader_apis; }};
};

// The nodes "a" and "b", which have joined and seen each other. Neither leads.
class TwoNodesTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_OK(a_.Join());
    ASSERT_OK(b_.Join());
    a_.Renew(false);
    b_.Renew(false);
  }

  FakeNats nats_;
  TestNode a_{nats_, "a"};
  TestNode b_{nats_, "b"};
};

}  // namespace tocsin::server::cluster

#include "server/ingest/leader_writes.h"

#include <initializer_list>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "server/ingest/emf/emf_batch.h"
#include "server/ingest/push/replicated_deltas.h"
#include "tests/server/ingest/push/push_fixture.h"

namespace tocsin::server {
namespace {

// Its router is that of a node which passes writes to a leader.
class LeaderWritesTest : public PushTest {
 protected:
  static constexpr int kEndless = std::numeric_limits<int>::max();

  LeaderWritesTest() {
    ChangeLeader();
    router_ = {};
    AddIngestRoutes(follower_, router_);
    AddOtlpRoutes(context_, router_);
    AddEmfRoute(context_, router_);
  }

  // The old one gets no chance to write anything on the way out.
  void ChangeLeader() {
    lease_checks_left_ = 0;
    leader_.emplace(ingester_, *state_, clock_, promoted_, [this] {
      // Its background task does not count, and never saves.
      return std::this_thread::get_id() == test_thread_ && lease_checks_left_-- > 0;
    });
    lease_checks_left_ = kEndless;
    leader_router_ = {};
    leader_->AddRoute(leader_router_);
  }

  absl::StatusOr<IngestOutcome> Pass(const RawWrite& write) {
    return PassWrite(write, [this](const HttpRequest& request) -> absl::StatusOr<HttpResponse> {
      ++passed_;
      HttpResponse response = leader_router_.Handle(request);
      if (loses_answers_) return Unavailable("the connection broke");
      return response;
    });
  }

  // A point of 1 for each of so many hosts.
  int Export(Millis time, int temporality = 1, int hosts = 1) {
    std::vector<std::string> points;
    points.reserve(hosts);
    for (int host = 0; host < hosts; ++host) {
      points.push_back(fmt::format(R"({{"timeUnixNano":"{}000000","asInt":1,)"
                                   R"("attributes":[{{"key":"h","value":{{"intValue":{}}}}}]}})",
                                   time, host));
    }
    return Post("/v1/metrics",
                fmt::format(R"({{"resourceMetrics":[{{"scopeMetrics":[{{"metrics":[{{"name":"m",)"
                            R"("sum":{{"aggregationTemporality":{},"dataPoints":[{}]}}}}]}}]}}]}})",
                            temporality, Join(points, ",")),
                {{"Content-Type", "application/json"}})
        .status;
  }

  static constexpr const char* kEvent =
      R"({"_aws":{"Timestamp":5000,"CloudWatchMetrics":[{"Dimensions":[[]],)"
      R"("Metrics":[{"Name":"e"}]}]},"e":1,"Buckets":[1]})";

  const std::thread::id test_thread_ = std::this_thread::get_id();
  int lease_checks_left_ = kEndless;
  int passed_ = 0;
  bool loses_answers_ = false;
  Ingester follower_{
      store_, clock_, [](std::string_view) {},
      LeaderLink{[] { return false; }, [this](const RawWrite& write) { return Pass(write); }}};
  const PushContext context_ = {follower_, nullptr, promoted_};
  std::optional<LeaderWrites> leader_;
  HttpRouter leader_router_;
};

TEST_F(LeaderWritesTest, OnlyDeltasAndReplicasGoToTheLeader) {
  for (Ingester* node : {&ingester_, &follower_}) node->Deduplicate(DeduplicationConfig{"replica"});
  EXPECT_EQ(Post("/api/v1/import/prometheus", "a 1 5000\n").status, 204);
  EXPECT_EQ(Export(5000, /*temporality=*/2), 200);
  EXPECT_EQ(passed_, 0);
  EXPECT_EQ(Post("/api/v1/import/prometheus", "a 2 6000\nb{replica=\"x\"} 3 6000\n").status, 204);
  EXPECT_EQ(Export(6000), 200);
  EXPECT_EQ(passed_, 2);
  EXPECT_EQ(History("a") + ", " + History("b"), "1@5000 2@6000, 3@6000");
  EXPECT_EQ(follower_.totals(Protocol::kText).written, 1);
  EXPECT_EQ(ingester_.totals(Protocol::kText).written, 2);
}

TEST_F(LeaderWritesTest, ARetryCountsOnceWhereverTheLeaderDied) {
  const struct {
    const char* name;
    int lease_checks;
    bool store_fails, loses_answer;
  } kCases[] = {
      {"before the commit", 0, false, false},
      {"after the commit", 1, false, false},
      {"while storing", kEndless, true, false},
      {"before its answer", kEndless, false, true},
  };
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.name);
    StartAfresh();
    EXPECT_EQ(Export(5000), 200);
    for (const bool is_emf : {false, true}) {
      const auto send = [&] {
        return is_emf ? Post("/api/v1/import/emf", kEvent).status : Export(6000);
      };
      lease_checks_left_ = c.lease_checks;
      store_.failure = c.store_fails ? Unavailable("no brokers") : absl::OkStatus();
      store_.writes_before_failure = is_emf ? 1 : 0;  // the gauge goes first
      loses_answers_ = c.loses_answer;
      EXPECT_EQ(send(), 503);
      store_.failure = absl::OkStatus();
      loses_answers_ = false;
      ChangeLeader();
      EXPECT_LT(send(), 300);
    }
    EXPECT_EQ(Export(5000), 200);
    EXPECT_EQ(Export(7000), 200);
    EXPECT_EQ(History(R"(m{h="0"})"), "0@4000 1@5000 2@6000 3@7000");
    EXPECT_EQ(History("e_count"), "0@4000 1@5000");
  }
}

TEST_F(LeaderWritesTest, EventsFromASocketCountOnceThoughAnAnswerIsLost) {
  EmfBatch batch(context_, workspace_);
  batch.AddLine(kEvent, "TCP");
  loses_answers_ = true;
  EXPECT_TRUE(absl::IsUnavailable(batch.Store().status));
  loses_answers_ = false;
  batch.AddLine(kEvent, "TCP");
  EXPECT_OK(batch.Store().status);
  EXPECT_TRUE(batch.empty());
  EXPECT_EQ(batch.weight(), 0);
  EXPECT_EQ(History("e_count"), "0@4000 2@5000");
}

TEST_F(LeaderWritesTest, ANewLeaderReadsTheTotalsOfAMetricTogether) {
  EXPECT_EQ(Export(5000, 1, /*hosts=*/40), 200);
  ChangeLeader();
  store_.selections = 0;
  EXPECT_EQ(Export(6000, 1, /*hosts=*/40), 200);
  EXPECT_EQ(store_.selections, 1);
  EXPECT_EQ(History(R"(m{h="39"})"), "0@4000 1@5000 2@6000");
}

TEST_F(LeaderWritesTest, AStandbyStaysOneUnderTheNextLeaderUntilItsPeerFails) {
  for (Ingester* node : {&ingester_, &follower_}) node->Deduplicate(DeduplicationConfig{"replica"});
  // The first replica's values are 1, and the second's 2.
  const auto send = [&](int replica, std::initializer_list<int> steps) {
    std::string text;
    for (const int step : steps) {
      text += fmt::format("m{{replica=\"{0}\"}} {0} {1}\n", replica, step * 10'000 + replica);
    }
    EXPECT_EQ(Post("/api/v1/import/prometheus", text).status, 204);
  };
  send(1, {1, 2, 3, 4});
  send(2, {1});
  leader_->Stop();
  ChangeLeader();
  send(2, {2, 3, 4, 5});
  send(1, {5, 6});
  send(2, {6});
  const std::string first = "1@10001 1@20001 1@30001 1@40001 1@50001 1@60001";
  EXPECT_EQ(History("m"), first);

  send(1, {7, 8});
  ChangeLeader();
  send(2, {7, 8, 9});
  EXPECT_EQ(History("m"), first + " 1@70001 1@80001");
  clock_.Advance(kMinute);
  ASSERT_OK(ingester_.StoreHeldSamples(/*stopping=*/false));
  EXPECT_EQ(History("m"), first + " 1@70001 1@80001 2@90002");
}

TEST(ReplicatedDeltasTest, KeepsTheLatestFingerprintsAndNotTheForgotten) {
  const std::unique_ptr<KeyValueStore> state = NewMemoryKeyValueStore();
  std::vector<uint64_t> points;
  std::vector<uint64_t> requests;
  for (uint64_t print = 1; print <= 51; ++print) {
    points.clear();
    requests.clear();
    ReplicatedDeltas deltas(*state, /*kept=*/10);
    ASSERT_OK(deltas.Load([&](const state::DeltaRecord& record) {
      points.insert(points.end(), record.points().begin(), record.points().end());
      requests.insert(requests.end(), record.requests().begin(), record.requests().end());
    }));
    state::DeltaRecord record;
    record.add_points(print);
    if (print % 10 == 0) record.add_requests(print);
    if (print == 45) record.add_forgotten(20);
    deltas.Add(record);
    ASSERT_OK(deltas.Save());
  }
  EXPECT_THAT(points, testing::ElementsAre(40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50));
  EXPECT_THAT(requests, testing::ElementsAre(10, 30, 40, 50));
}

}  // namespace
}  // namespace tocsin::server

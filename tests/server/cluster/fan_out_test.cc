#include "server/cluster/fan_out.h"

#include "server/cluster/cluster_store.h"
#include "server/cluster/local_reads.h"
#include "server/cluster/record_builder.h"
#include "tests/server/cluster/test_node.h"

namespace tocsin::server::cluster {
namespace {

// "a" owns both partitions, and "b" and "c" own none. The test may add "b" as an owner.
class FanOutTest : public TwoNodesTest {
 protected:
  static constexpr size_t kSeries = 20;

  void SetUp() override {
    TwoNodesTest::SetUp();
    ASSERT_OK(c_.Join());
    AddOwner("a");
    ASSERT_OK(a_.replicas.Follow(*a_.membership->view()));
    WaitFor([&] { return a_.replicas.Find(0)->database() && a_.replicas.Find(1)->database(); });

    std::vector<LabelledSample> samples;
    samples.reserve(kSeries);
    for (size_t i = 0; i < kSeries; ++i) {
      samples.push_back({Labels{{"__name__", "up"}, {"n", std::to_string(i)}}, {kDay, 2}});
    }
    ASSERT_EQ(store_.Write(kDefaultWorkspace, samples).value().written, kSeries);
  }

  void AddOwner(const std::string& node) {
    ASSERT_OK(a_.membership->Change([&](wire::Layout& layout) {
      for (auto& partition : *layout.mutable_partitions()) partition.add_owners()->set_node(node);
      return absl::OkStatus();
    }));
    c_.Renew(false, 1);
  }

  // Answers from the partitions of "a".
  absl::Status Answer(const wire::PeerRequest& request, PieceSink send) {
    wire::Piece last;
    absl::Status status = AnswerRead(a_.context, request.read(), [] { return false; }, send, last);
    if (!last.pieces().empty()) status.Update(send(std::move(last)));
    return status;
  }
  void LetAnswer(const std::string& node) {
    c_.peers.handlers[node] = [this](const wire::PeerRequest& request, PieceSink send) {
      return Answer(request, send);
    };
  }

  static absl::StatusOr<size_t> CountSeries(const ClusterStore& store) {
    UnlimitedBudget budget;
    ASSIGN_OR_RETURN(const auto set, store.Select({}, budget));
    return set->size();
  }

  TestNode c_{nats_, "c"};
  ClusterStore store_{c_.context, {}, c_.clock};
};

TEST_F(FanOutTest, ReadsEveryAcknowledgedWriteLocallyAndFromAPeer) {
  EXPECT_EQ(CountSeries(ClusterStore(a_.context, {}, a_.clock)).value(), kSeries);
  LetAnswer("a");
  EXPECT_EQ(CountSeries(store_).value(), kSeries);
  UnlimitedBudget budget;
  EXPECT_THAT(store_.LabelNames({}, budget).value(), testing::ElementsAre("__name__", "n"));
}

TEST_F(FanOutTest, AQueryTakesOneBarrier) {
  LetAnswer("a");
  const auto barriers = [&] { return nats_.With([](auto& stream) { return stream.barriers; }); };
  const auto value = [&](std::string_view text, const query::Request& request) {
    return c_.engine.Query(store_, text, request).value().series.at(0).value();
  };
  const query::Request request = {.timing = query::Timing::Instant(kDay)};
  EXPECT_EQ(value("sum(up) + count(up + up)", request), 3 * kSeries);
  EXPECT_EQ(barriers(), 1);
}

TEST_F(FanOutTest, ACheckReadsItsOwnOutputWithOneCallAndOneWrite) {
  int calls = 0;
  c_.peers.handlers["a"] = [&](const wire::PeerRequest& request, PieceSink send) {
    ++calls;
    return Answer(request, send);
  };
  int writes = 0;
  bool writes_fail = false;
  const auto write = [&](std::string_view workspace,
                         std::span<const LabelledSample> samples) -> absl::StatusOr<WriteResult> {
    ++writes;
    if (writes_fail) return Unavailable("no broker");
    return store_.Write(workspace, samples);
  };
  const auto check = [&](Millis time) -> absl::Status {
    calls = writes = 0;
    const query::Request request = {.timing = query::Timing::Instant(time), .origin = "group"};
    const auto session = store_.BeginCheck(request, write);
    const auto expect = [&](std::string_view text, double value) -> absl::Status {
      ASSIGN_OR_RETURN(const query::Result result,
                       c_.engine.Query(session->source(), text, request));
      EXPECT_EQ(result.series.at(0).value(), value) << text;
      return absl::OkStatus();
    };
    const auto value = static_cast<double>(time);
    const auto record = [&](const char* name) {
      const LabelledSample sample = {Labels{{"__name__", name}}, {time, value}};
      return session->Write(kDefaultWorkspace, {&sample, 1}).status();
    };
    // Through another node, just before.
    const LabelledSample other = {Labels{{"__name__", "other"}}, {time, value}};
    RETURN_IF_ERROR(ClusterStore(b_.context, {}, b_.clock).Write("default", {&other, 1}).status());
    absl::Status status = expect("count(up) + (sum(x) * 0 or vector(0))", kSeries);
    status.Update(expect("other", value));
    status.Update(record("x"));
    status.Update(record("y"));
    status.Update(expect("sum(x)", value));
    status.Update(expect(R"({__name__=~"y|z"})", value));
    status.Update(session->Finish());
    return status;
  };
  ASSERT_OK(check(kDay));
  ASSERT_OK(check(kDay + 1));
  EXPECT_EQ(calls, 1);
  EXPECT_EQ(writes, 1);
  EXPECT_EQ(nats_.With([](auto& stream) { return stream.barriers; }), 2);

  writes_fail = true;
  EXPECT_THAT(check(kDay + 2), FailsWith("the output of earlier rules is not stored: no broker"));
  writes_fail = false;
  ASSERT_OK(check(kDay + 3));
  EXPECT_EQ(writes, 2);
}

TEST_F(FanOutTest, HeldOutputIsReadAsItWillBeOnceStored) {
  LetAnswer("a");
  const auto up = [](int n) { return Labels{{"__name__", "up"}, {"n", std::to_string(n)}}; };
  const Millis now = kDay + kSecond;
  // A new value, a later write of it, a stale marker, one that follows a number, and an overwrite.
  const std::vector<LabelledSample> output = {{up(0), {now, 5}},
                                              {up(0), {now, 7}},
                                              {up(1), {now, StaleMarker()}},
                                              {up(2), {now, 11}},
                                              {up(2), {now, StaleMarker()}},
                                              {up(3), {kDay, 13}}};
  const std::map<std::string, double> expected = {
      {"sum(up)", 2 * (kSeries - 4) + 7 + 11 + 13},
      {"count(up)", kSeries - 1},
      {R"(sum(up{n!="0"} offset 1s))", 2 * (kSeries - 2) + 13},
      {R"(sum_over_time(up{n="0"}[1m]))", 2 + 7}};
  const query::Request request = {.timing = query::Timing::Instant(now), .origin = "group"};
  const auto expect_all = [&](const SeriesSource& source) {
    for (const auto& [text, value] : expected) {
      EXPECT_EQ(c_.engine.Query(source, text, request).value().series.at(0).value(), value) << text;
    }
  };
  for (TestNode* node : {&c_, &a_}) {  // one fetches its series, and the other has them
    ClusterStore store(node->context, {}, node->clock);
    std::vector<LabelledSample> known = output;
    for (LabelledSample& one : known) one.sample = {kDay, 2};
    ASSERT_OK(store.Write(kDefaultWorkspace, known));
    int writes = 0;
    const auto session = store.BeginCheck(request, [&](std::string_view, auto samples) {
      ++writes;
      return node == &a_ ? store.Write(kDefaultWorkspace, samples) : WriteResult();
    });
    EXPECT_EQ(c_.engine.Query(session->source(), "sum(up)", request).value().series.at(0).value(),
              2 * kSeries);
    ASSERT_OK(session->Write(kDefaultWorkspace, output));
    expect_all(session->source());
    EXPECT_EQ(writes, 0);
    ASSERT_OK(session->Finish());
  }
  expect_all(store_);
}

TEST_F(FanOutTest, SendsLabelsOnlyUntilARecordWithThemIsAcknowledged) {
  LetAnswer("a");
  const LabelledSample sample = {Labels{{"__name__", "unrepeatable"}}, {kDay, 1}};
  const auto write_has_labels = [&](bool is_acknowledged) {
    nats_.With([&](auto& stream) { stream.replies_to_lose = is_acknowledged ? 0 : 1; });
    EXPECT_EQ(store_.Write(kDefaultWorkspace, {&sample, 1}).ok(), is_acknowledged);
    return nats_.With([](auto& stream) {
      return stream.records.at(stream.last).find("unrepeatable") != std::string::npos;
    });
  };
  EXPECT_TRUE(write_has_labels(false));
  EXPECT_TRUE(write_has_labels(true));
  EXPECT_FALSE(write_has_labels(true));
  EXPECT_EQ(CountSeries(store_).value(), kSeries + 1);
}

TEST_F(FanOutTest, AWriteThatComesAfterTheEndOfItsDictionaryIsSentAgain) {
  LetAnswer("a");
  nats_.With([](FakeNats::Stream& stream) {
    for (int i = 0; i < 21'000; ++i) stream.records[++stream.last] = "";
  });
  const LabelledSample sample = {Labels{{"__name__", "up"}, {"n", "0"}}, {kDay, 102}};
  ASSERT_OK(store_.Write(kDefaultWorkspace, {&sample, 1}));
  ASSERT_OK_AND_ASSIGN(
      const query::Result result,
      c_.engine.Query(store_, "max(up)", {.timing = query::Timing::Instant(kDay)}));
  EXPECT_EQ(result.series.at(0).value(), 102);
}

TEST_F(FanOutTest, AFullLogRefusesSamplesButNoBarrier) {
  LogAppender small(c_.logs, 10, [] { return true; });
  EXPECT_THAT(small.CheckRoom(), FailsWith("the log is full"));
  EXPECT_OK(small.Barrier());
}

TEST_F(FanOutTest, WritesWaitWhileADeletionLeavesNoOwnerWithRoom) {
  AddOwner("b");
  const auto report = [this](TestNode& node, bool serving, bool nearly_full) {
    wire::Heartbeat::Copy& copy = (*node.heartbeat.mutable_copies())[1];
    copy.set_serving(serving);
    copy.set_nearly_full(nearly_full);
    node.Renew(false, 1);
    c_.Renew(false, 1);
    const std::vector<LabelledSample> samples = {{Labels{{"__name__", "up"}}, {kDay, 1}}};
    return store_.Write(kDefaultWorkspace, samples).status();
  };
  EXPECT_OK(report(b_, true, false));
  EXPECT_OK(report(a_, true, true));
  EXPECT_THAT(report(b_, true, true), FailsWith("waiting for a deletion"));
  EXPECT_THAT(report(b_, false, false), FailsWith("waiting for a deletion"));
  LetAnswer("a");
  EXPECT_EQ(CountSeries(store_).value(), kSeries + 1);
  EXPECT_OK(report(a_, true, false));
}

TEST_F(FanOutTest, ACopyIsNearlyFullOnlyDuringADeletion) {
  const ScratchFolder scratch;
  const DataFolder folder = OpenDataFolder(scratch.path() / "data").value();
  const Identity identity = Identity::Open(folder.cluster, "a").value();
  // Its first write fills it.
  LocalReplicas small(a_.logs, a_.appender, a_.peers, *a_.membership, folder, {.seal_bytes = 16},
                      a_.clock);
  ASSERT_OK(small.Follow(*a_.membership->view()));
  WaitFor([&] { return small.Find(0)->database() != nullptr; });
  const auto is_nearly_full = [&] {
    wire::Heartbeat heartbeat;
    small.ReportNearlyFull(heartbeat);
    return (*heartbeat.mutable_copies())[0].nearly_full();
  };
  EXPECT_FALSE(is_nearly_full());

  // The store does one deletion at a time, so this one holds up that of the log.
  const std::shared_ptr<Store> store = small.OpenStores().at(0);
  EXPECT_OK(store->DeleteWithCutoff({}, [&] {
    RecordBuilder records("", 2);
    records.AddDeletion({});
    EXPECT_OK(c_.appender.Append(records.Take()));
    WaitFor([&] { return small.IsDeleting(0); });
    EXPECT_TRUE(is_nearly_full());
    return absl::OkStatus();
  }));
  WaitFor([&] { return !is_nearly_full(); });
}

TEST_F(FanOutTest, PushesAnAggregationDown) {
  c_.peers.handlers["a"] = [this](const wire::PeerRequest& request, PieceSink send) {
    EXPECT_EQ(request.read().kind(), wire::PeerRequest::Read::AGGREGATE);
    return Answer(request, send);
  };
  ASSERT_OK_AND_ASSIGN(
      const query::Result result,
      c_.engine.Query(store_, "sum(up)", {.timing = query::Timing::Range(kDay, kDay, kMinute)}));
  ASSERT_EQ(result.series.size(), 1);
  EXPECT_EQ(result.series[0].samples.values[0], 2 * kSeries);
}

TEST_F(FanOutTest, DropsAnUnfinishedAnswerAndAsksTheOtherOwner) {
  AddOwner("b");
  LetAnswer("b");
  int asked = 0;
  c_.peers.handlers["a"] = [&](const wire::PeerRequest& request, PieceSink send) -> absl::Status {
    ++asked;
    RETURN_IF_ERROR(Answer(request, [&](wire::Piece piece) {
      for (wire::Piece& inner : *piece.mutable_pieces()) inner.set_ends_message(false);
      return send(std::move(piece));
    }));
    return Unavailable("it has lost its lease");
  };
  EXPECT_EQ(CountSeries(store_).value(), kSeries);
  EXPECT_EQ(asked, 1);
}

TEST_F(FanOutTest, FailsWithEveryCauseWhenNoOwnerAnswers) {
  AddOwner("b");
  EXPECT_THAT(CountSeries(store_),
              testing::AllOf(FailsWith("no owner of partition 0 can answer"),
                             FailsWith("node a cannot"), FailsWith("node b cannot")));
}

TEST_F(FanOutTest, DoesNotRetryAQueryThatPassesALimit) {
  AddOwner("b");
  LetAnswer("b");
  c_.peers.handlers["a"] = [](const wire::PeerRequest&, PieceSink) {
    return absl::ResourceExhaustedError("too much memory");
  };
  EXPECT_THAT(CountSeries(store_), FailsWith("too much memory"));
}

}  // namespace
}  // namespace tocsin::server::cluster

#include "server/cluster/messages.h"

#include <gmock/gmock.h>

#include "server/cluster/chunk_bytes.h"
#include "storage/mixed_columns.h"
#include "tests/storage/store_fixture.h"

namespace tocsin::server::cluster {
namespace {

TEST(TotalsTest, KeepTheirColumnsAndAreRefusedInAnotherVersion) {
  const query::PartialGroup sent = {.labels = {{"pod", "a"}},
                                    .first_step = 3,
                                    .present = "\1",
                                    .values = {1},
                                    .errors = {2},
                                    .counts = {3},
                                    .huge_values = {4},
                                    .huge_errors = {5},
                                    .histograms = "h",
                                    .metric = "m"};
  const auto fields = [](const query::PartialGroup& group) {
    return std::tie(group.labels, group.first_step, group.present, group.values, group.errors,
                    group.counts, group.huge_values, group.huge_errors, group.histograms,
                    group.metric);
  };
  wire::Totals totals = ToWire(sent);
  ASSERT_OK_AND_ASSIGN(const query::PartialGroup received, FromWire(totals));
  EXPECT_TRUE(fields(received) == fields(sent));
  totals.set_version(totals.version() + 1);
  EXPECT_THAT(FromWire(totals), FailsWith("totals of version 2"));
}

TEST(ChunkBytesTest, CarrySealedAndUnsealedSamplesWithinTheSelectedTimes) {
  const ScratchFolder scratch;
  const ManualClock clock(kDay);
  const auto store = Store::Open(scratch.path() / "series", {}, clock).value();
  const auto write = [&](Millis from, double value) {
    std::vector<LabelledSample> samples;
    for (Millis time = from; time < from + 300; ++time) {
      for (const char* name : {"a", "b"}) {
        samples.push_back({Labels{{"__name__", name}}, {time, value + static_cast<double>(time)}});
      }
    }
    ASSERT_OK(store->Write(kDefaultWorkspace, samples));
  };
  write(0, 0.5);
  ASSERT_OK(store->Flush());
  write(200, 7);

  UnlimitedBudget budget;
  ASSERT_OK_AND_ASSIGN(const auto sent, store->Select({.min_time = 100, .max_time = 399}, budget));
  std::string bytes;
  ASSERT_OK(WriteChunks(dynamic_cast<const ChunkSet&>(*sent), [&](std::string_view some) {
    bytes += some;
    return absl::OkStatus();
  }));
  ASSERT_OK_AND_ASSIGN(const auto received, ReadChunks(bytes, 100, 399));
  ASSERT_EQ(received->size(), 2U);
  const auto expected = sent->NewReader();
  const auto reader = received->NewReader();
  for (size_t i = 0; i < 2; ++i) {
    EXPECT_EQ(received->labels(i), sent->labels(i));
    const SampleSpan samples = reader->Read(i).value();
    EXPECT_EQ(samples.size(), 300U);
    EXPECT_EQ(BitsOf(samples.values), BitsOf(expected->Read(i).value().values));
  }
  EXPECT_THAT(ReadChunks(bytes.substr(0, bytes.size() - 1), 100, 399), FailsWith("cannot be read"));
}

TEST(EvaluationTest, KeepsWhoAsksApartFromWhatIsRead) {
  const query::Requester requester = {.workspace = "ops", .rule_group = "g"};
  const query::PartRequest sent = {
      .request = {.workspace = "team", .read = {.requester = requester}}};
  const query::Request received = FromWire(ToWire(sent)).request;
  EXPECT_EQ(received.workspace, "team");
  EXPECT_EQ(received.read.requester, requester);
}

TEST(PieceWriterTest, CarriesSeriesOfOneTimesButOtherKinds) {
  std::mt19937_64 random = SeededRandom();
  std::vector<wire::Piece> pieces;
  const auto keep = [&](const wire::Piece& piece) {
    pieces.push_back(piece);
    return absl::OkStatus();
  };
  PieceWriter out(0, keep);
  RandomHistograms series(random, 100);
  std::vector<MixedColumns> sent;
  for (const uint64_t share : {0, 10, 0, 5, 10, 0}) {
    MixedColumns& columns = sent.emplace_back();
    for (Millis time = 0; time < 600; ++time) {
      columns.Write({time, 1},
                    random() % 10 < share ? std::make_shared<Histogram>(series.Next()) : nullptr);
    }
    ASSERT_OK(out.AddSeries({{"i", std::to_string(sent.size())}}, columns.span()));
  }
  ASSERT_OK(out.Finish());

  ASSERT_OK_AND_ASSIGN(const auto set, SeriesFromWire(pieces));
  EXPECT_TRUE(set->may_have_histograms());
  const auto reader = set->NewReader();
  for (size_t i = 0; i < sent.size(); ++i) {
    EXPECT_EQ(BitsOrHashes(reader->Read(i).value()), BitsOrHashes(sent[i].span()));
  }
}

TEST(PieceWriterTest, CarriesEveryBitOfSeriesThatShareTheirTimes) {
  std::mt19937_64 random = SeededRandom();
  std::vector<wire::Piece> pieces;
  const auto keep = [&](const wire::Piece& piece) {
    pieces.push_back(piece);
    return absl::OkStatus();
  };
  PieceWriter out(0, keep);
  std::vector<SampleColumns> sent(60);
  for (size_t i = 0; i < sent.size(); ++i) {
    for (Millis time = 0; time < (i % 7 == 0 ? 1 : 3000); ++time) {
      sent[i].Append({time * 15, std::bit_cast<double>(random())});
    }
    ASSERT_OK(out.AddSeries({{"i", std::to_string(i)}}, sent[i].span()));
  }
  ASSERT_OK(out.Finish());
  EXPECT_GT(pieces.size(), 1U);

  ASSERT_OK_AND_ASSIGN(const auto set, SeriesFromWire(pieces));
  ASSERT_EQ(set->size(), sent.size());
  const auto reader = set->NewReader();
  for (size_t i = 0; i < sent.size(); ++i) {
    const SampleSpan read = reader->Read(i).value();
    EXPECT_TRUE(std::ranges::equal(read.times, sent[i].times));
    EXPECT_EQ(BitsOf(read.values), BitsOf(sent[i].values));
  }
}

}  // namespace
}  // namespace tocsin::server::cluster

#include <gmock/gmock.h>

#include <deque>
#include <future>

#include "server/cluster/partition.h"
#include "server/cluster/record_builder.h"
#include "storage/memory_source.h"
#include "tests/server/cluster/test_node.h"
#include "tests/storage/store_fixture.h"

namespace tocsin::server::cluster {
namespace {

TEST(PartitionOfTest, IgnoresTheMetricNameAndNeverChanges) {
  const Labels card = {{"gpu", "3"}, {"node", "a"}};
  EXPECT_EQ(PartitionOf("default", card.With("__name__", "x"), 1024),
            PartitionOf("default", card.With("__name__", "y"), 1024));
  EXPECT_EQ(PartitionOf("default", card, 1024), 910);
}

// One partition, and the log that it has been given.
class PartitionLogTest : public testing::Test {
 protected:
  static constexpr DictionaryId kDictionary = {.random = 1, .last_record = 100};

  void Open(std::string_view name = "series") {
    database_.reset();
    database_ =
        PartitionDatabase::Open(0, scratch_.path() / name, {.replica = true}, clock_).value();
  }
  void SetUp() override { Open(); }
  Store& store() { return *PartitionDatabase::StoreOf(database_); }

  absl::Status ApplyFrom(size_t index) {
    for (; index < log_.size(); ++index) RETURN_IF_ERROR(database_->Apply(log_[index]).status());
    return database_->Flush();
  }
  absl::Status Append(RecordBuilder& records) {
    const size_t first = log_.size();
    for (std::string& record : records.Take()) log_.push_back({log_.size() + 1, std::move(record)});
    return ApplyFrom(first);
  }
  // `series` is a Reference or a NewSeries.
  template <typename Series>
  absl::Status Write(Series series, Sample sample, DictionaryId dictionary = kDictionary) {
    RecordBuilder records("default", 1, dictionary);
    records.AddSample(series, sample, nullptr);
    return Append(records);
  }
  absl::Status Delete(const Selection& selection) {
    RecordBuilder records("", 1);
    records.AddDeletion(selection);
    return Append(records);
  }
  void AwaitDeletions() {
    WaitFor([&] { return !PartitionDatabase::DeletionsOf(*database_).IsPending(); });
  }

  const Labels labels_ = {{"__name__", "noise"}, {"long", std::string(1000, 'x')}};
  const ScratchFolder scratch_;
  const ManualClock clock_{kDay};
  std::shared_ptr<PartitionDatabase> database_;
  std::vector<StreamRecord> log_;
};

TEST_F(PartitionLogTest, SplitsWhatNoMessageHoldsAndReplayingChangesNothing) {
  std::mt19937_64 random = SeededRandom();
  SampleColumns written;
  RecordBuilder records("default", 1, kDictionary);
  NewSeries series = {labels_};
  for (Millis time = 0; time < 100'000; ++time) {
    const Sample sample = {time, std::bit_cast<double>(random())};
    written.Append(sample);
    records.AddSample(series, sample, nullptr);
  }
  ASSERT_OK(Append(records));
  EXPECT_GT(log_.size(), 1U);
  for (const StreamRecord& record : log_) EXPECT_LT(record.data.size(), 1'000'000U);
  const StreamRecord last_of_request = log_.back();
  ASSERT_OK(Delete({.min_time = 1000}));
  written.Resize(1000);
  for (int pass = 0; pass < 2; ++pass) {
    if (pass > 0) {
      ASSERT_OK(ApplyFrom(0));
    }
    AwaitDeletions();
    EXPECT_EQ(ReadAll(store()), OneSeries(labels_, written.times, written.values));
  }
  EXPECT_THAT(database_->Apply({1, "no record"}), FailsWith("cannot be read"));

  Open("without the earlier records");
  EXPECT_OK(database_->Apply(last_of_request));
}

TEST_F(PartitionLogTest, CarriesHistogramsInTheirOrderAmongFloats) {
  std::mt19937_64 random = SeededRandom();
  RandomHistograms histograms(random, 100);
  std::deque<Histogram> kept;
  RecordBuilder records("default", 1, kDictionary);
  NewSeries series = {labels_};
  MemorySource model;
  for (Millis i = 0; i < 2000; ++i) {
    const bool is_float = random() % 3 == 0;
    const Sample sample = {i / 2, 1};
    records.AddSample(series, sample, is_float ? nullptr : &kept.emplace_back(histograms.Next()));
    model.Add("default",
              is_float ? LabelledSample{labels_, sample} : SampleOf(labels_, i / 2, kept.back()));
  }
  ASSERT_OK(Append(records));
  EXPECT_EQ(ReadAll(store()), ReadAll(model));
}

TEST_F(PartitionLogTest, ResolvesAReferenceAfterARestartAndInACheckpoint) {
  ASSERT_OK(Write(NewSeries{labels_, {0, 1000}}, {1, 1}));
  ASSERT_OK(store().Flush());
  Open();
  ASSERT_OK(Write(Reference{0, 1000}, {2, 2}));
  ASSERT_OK(database_->Checkpoint(scratch_.path() / "copy"));
  Open("copy");
  ASSERT_OK(Write(Reference{0, 1000}, {3, 3}));
  EXPECT_EQ(ReadAll(store()), OneSeries(labels_, {1, 2, 3}, {1, 2, 3}));
  EXPECT_THAT(Write(Reference{0, 1001}, {4, 4}), FailsWith("whose definition"));
}

TEST_F(PartitionLogTest, ForgetsADictionaryAtItsEndAndKeepsTheOthers) {
  const DictionaryId brief = {.random = 2, .last_record = 2};
  ASSERT_OK(Write(NewSeries{labels_}, {1, 1}));
  ASSERT_OK(Write(NewSeries{labels_}, {2, 2}, brief));
  ASSERT_OK(database_->NoteStored(2));
  ASSERT_OK(Write(Reference{}, {3, 3}, brief));
  Open();
  ASSERT_OK(Write(Reference{}, {4, 4}));
  EXPECT_EQ(ReadAll(store()), OneSeries(labels_, {1, 2, 4}, {1, 2, 4}));
  EXPECT_THAT(Write(Reference{}, {5, 5}, {.random = 2, .last_record = 100}),
              FailsWith("whose definition"));
}

TEST_F(PartitionLogTest, TheLogGoesOnDuringADeletionAndLaterWritesStay) {
  ASSERT_OK(Write(NewSeries{labels_}, {1, 1}));
  // The store does one deletion at a time, so this one holds up those of the log.
  std::promise<void> holding;
  std::promise<void> release;
  std::future<absl::Status> held = std::async(std::launch::async, [&] {
    return store().DeleteWithCutoff({}, [&] {
      holding.set_value();
      release.get_future().wait();
      return absl::OkStatus();
    });
  });
  holding.get_future().wait();

  EXPECT_OK(Delete({}));
  EXPECT_OK(Write(Reference{}, {2, 2}));
  EXPECT_OK(Write(Reference{}, {5, 5}));
  EXPECT_OK(Delete({.max_time = 4}));
  EXPECT_OK(Write(Reference{}, {3, 3}));
  EXPECT_EQ(ReadAll(store()), OneSeries(labels_, {1, 2, 3, 5}, {1, 2, 3, 5}));
  EXPECT_FALSE(database_->Apply({log_.size() + 1, ""}).value());
  RecordBuilder done("", 1);
  done.AddDeletedThrough(2);
  EXPECT_THAT(Append(done), FailsWith("making up for a deletion"));

  release.set_value();
  EXPECT_OK(held.get());
  AwaitDeletions();
  EXPECT_TRUE(database_->Apply(log_.back()).value());
  EXPECT_EQ(ReadAll(store()), OneSeries(labels_, {3, 5}, {3, 5}));
}

}  // namespace
}  // namespace tocsin::server::cluster

#include "server/cluster/replica.h"

#include <gmock/gmock.h>

#include "base/file.h"
#include "tests/server/cluster/test_node.h"
#include "tests/storage/store_fixture.h"

namespace tocsin::server::cluster {
namespace {

// A file to which each record's text is added.
class TextDatabase final : public ReplicaDatabase {
 public:
  explicit TextDatabase(const std::filesystem::path& folder) : file_(folder / "text") {
    std::filesystem::create_directories(folder);
  }

  absl::StatusOr<bool> Apply(const StreamRecord& record) override {
    RETURN_IF_ERROR(WriteFileDurably(file_, ReadFile(file_).value_or("").append(record.data)));
    return true;
  }
  absl::Status Sync() override { return absl::OkStatus(); }
  absl::Status Checkpoint(const std::filesystem::path&) override { return absl::OkStatus(); }

 private:
  const std::filesystem::path file_;
};

class LogFollowingTest : public testing::Test {
 protected:
  void Start() {
    const auto open = [this] { return std::make_shared<TextDatabase>(folder_); };
    const auto copy_from_peer = [this](const std::filesystem::path& to,
                                       KeepWaiting) -> absl::StatusOr<uint64_t> {
      RETURN_IF_ERROR(TextDatabase(to).Apply({0, peer_is_up_ ? "copy" : "co"}).status());
      if (!peer_is_up_) return Unavailable("the peer has left");
      return logs_.Extent(kSampleLog)->last;
    };
    replica_.emplace(logs_, tail_.emplace(logs_, kSampleLog),
                     ReplicaSetup{"the text", folder_, open, copy_from_peer, apply_old_log_});
  }

  // One record for each character; a space is a barrier.
  void Append(std::string_view text) {
    for (const char c : text) {
      ASSERT_OK(logs_.Append({{kSampleLog, std::string(c == ' ' ? 0 : 1, c)}})[0]);
    }
  }

  void LoseAllAfter(uint64_t record) {
    nats_.With([&](FakeNats::Stream& stream) {
      stream.records.erase(stream.records.upper_bound(record), stream.records.end());
      stream.last = record;
    });
  }

  void WaitForError(std::string_view words) {
    WaitFor([&] { return Message(replica_->error()).find(words) != std::string::npos; });
  }

  std::string Text() const { return ReadFile(folder_ / "text").value_or(""); }
  std::string TextOnceCaughtUp() {
    WaitFor([&] { return replica_->database() != nullptr && replica_->error().ok(); });
    EXPECT_OK(replica_->Await(logs_.Extent(kSampleLog)->last, [] { return absl::OkStatus(); }));
    return Text();
  }

  const ScratchFolder scratch_;
  const std::filesystem::path folder_ = scratch_.path() / "copy";
  FakeNats nats_;
  Logs logs_{nats_, "test"};
  std::atomic<bool> peer_is_up_ = false;
  decltype(ReplicaSetup::apply_old_log) apply_old_log_;
  std::optional<LogTail> tail_;
  std::optional<Replica> replica_;
};

TEST_F(LogFollowingTest, ResumesFromItsPosition) {
  Append("ab c");
  Start();
  EXPECT_EQ(TextOnceCaughtUp(), "abc");
  replica_.reset();
  Append("d");
  Start();
  EXPECT_EQ(TextOnceCaughtUp(), "abcd");
}

TEST_F(LogFollowingTest, KeepsItsDataUntilAWholeCopyHasCome) {
  Append("ab");
  Start();
  EXPECT_EQ(TextOnceCaughtUp(), "ab");
  replica_.reset();
  Append("cde");
  ASSERT_OK(logs_.TrimBefore(kSampleLog, *logs_.Extent(kSampleLog), 5));
  Start();
  WaitForError("the peer has left");
  EXPECT_EQ(Text(), "ab");
  peer_is_up_ = true;
  EXPECT_THAT(TextOnceCaughtUp(), testing::EndsWith("copy"));
}

TEST_F(LogFollowingTest, DoesNotServeALogThatLostItsEndEvenOnceThatHasGrownAgain) {
  Append("abc");
  Start();
  EXPECT_EQ(TextOnceCaughtUp(), "abc");
  nats_.With([](FakeNats::Stream& stream) { stream.reachable = false; });
  WaitForError("no NATS broker");
  LoseAllAfter(1);
  nats_.With([](FakeNats::Stream& stream) { stream.reachable = true; });
  WaitForError("have lost records");
  EXPECT_EQ(replica_->database(), nullptr);

  replica_.reset();
  Append("xyz");
  Start();
  WaitForError("have lost records");
  EXPECT_EQ(replica_->database(), nullptr);
  EXPECT_EQ(Text(), "abc");
}

TEST_F(LogFollowingTest, ReadsTheRecordsThatTookThePlaceOfLostBarriers) {
  Append("a   ");
  Start();
  EXPECT_EQ(TextOnceCaughtUp(), "a");
  replica_.reset();
  LoseAllAfter(1);
  Append("bc");
  Start();
  EXPECT_EQ(TextOnceCaughtUp(), "abc");
}

TEST_F(LogFollowingTest, ReplicasThatAreBehindShareWhatOneHasFetched) {
  Append("abc");
  LogBacklog backlog(logs_, kSampleLog);
  const SharedRecords first = backlog.Read(1, /*epoch=*/1).value();
  ASSERT_EQ(first.size(), 3U);
  EXPECT_THAT(backlog.Read(2, 1).value(), testing::ElementsAre(first[1], first[2]));
  EXPECT_NE(backlog.Read(2, /*epoch=*/2).value().front(), first[1]);
}

TEST_F(LogFollowingTest, FinishesTheOldLogOnceAndThenFollowsTheNewFromItsStart) {
  ASSERT_OK(TextDatabase(folder_).Apply({1, "0"}));
  ASSERT_OK(WriteFileDurably(folder_.string() + ".position", "7 5 123\n"));
  apply_old_log_ = [this](const LogPosition& position, KeepWaiting) {
    return TextDatabase(folder_).Apply({0, fmt::format("({})", position.record)});
  };
  Append("ab");
  Start();
  EXPECT_EQ(TextOnceCaughtUp(), "0(7)ab");
  replica_.reset();
  Append("c");
  Start();
  EXPECT_EQ(TextOnceCaughtUp(), "0(7)abc");
}

}  // namespace
}  // namespace tocsin::server::cluster

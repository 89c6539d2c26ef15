#include "server/cluster/check_sessions.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <thread>

#include "base/status.h"
#include "base/wakeup.h"

namespace tocsin::server::cluster {
namespace {

constexpr size_t kMostHeldSamples = 100'000;

// Gives up on selections that are large enough to be aggregated where they are.
class SmallSelections final : public SelectOnlySource {
 public:
  explicit SmallSelections(const SeriesSource& source) : source_(source) {}

  absl::StatusOr<std::unique_ptr<SeriesSet>> Select(const Selection& selection,
                                                    ReadBudget& budget) const override {
    return source_.Select(selection, budgets_.emplace_back(budget, bytes_));
  }
  bool gave_up() const { return bytes_ > kMostBytes; }

 private:
  static constexpr size_t kMostBytes = size_t{8} << 20;

  class Budget final : public ReadBudget {
   public:
    Budget(ReadBudget& outer, std::atomic<size_t>& bytes) : outer_(outer), bytes_(bytes) {}
    absl::Status Charge(size_t bytes) override {
      bytes_ += bytes;
      if (bytes_ > kMostBytes) return ResourceExhausted("too much to aggregate here");
      return outer_.Charge(bytes);
    }

   private:
    ReadBudget& outer_;
    std::atomic<size_t>& bytes_;
  };

  const SeriesSource& source_;
  mutable std::atomic<size_t> bytes_ = 0;
  mutable std::deque<Budget> budgets_;
};

}  // namespace

class CheckSessions::Session final : public query::CheckSession {
 public:
  Session(CheckSessions& all, const query::Request& request, Writer write, History history)
      : all_(all),
        group_(request.workspace, request.origin),
        write_(std::move(write)),
        was_large_(std::move(history.large_aggregations)),
        holds_writes_(!history.write_failed),
        // Passing results between nodes costs more than most rules do, so only a busy leader does.
        delegates_(++all.running_ > std::clamp<int>(std::thread::hardware_concurrency(), 1, 4)),
        cache_(request.timing.start, history.selections) {}
  Session(const Session&) = delete;
  ~Session() override { --all_.running_; }

  const SeriesSource& source() const override { return source_; }

  absl::StatusOr<std::vector<std::string>> Workspaces() override {
    const std::lock_guard lock(mutex_);
    if (!workspaces_) workspaces_ = Reader().Workspaces();
    return *workspaces_;
  }

  absl::StatusOr<WriteResult> Write(std::string_view workspace,
                                    std::span<const LabelledSample> samples) override {
    const std::lock_guard lock(mutex_);
    const bool holds = holds_writes_ && workspace == group_.first &&
                       held_.size() + samples.size() <= kMostHeldSamples &&
                       all_.is_routine_(workspace, samples);
    if (holds) {
      held_.Add(samples);
      cache_.NoteWritten(workspace, samples, /*held=*/true);
      return WriteResult{.written = samples.size()};
    }
    StoreHeld();
    return WriteNow(workspace, samples);
  }

  absl::Status Finish() override {
    const std::lock_guard lock(mutex_);
    StoreHeld();
    holds_writes_ = false;
    next_.selections = cache_.TakeExpected();
    all_.Remember(group_, std::exchange(next_, {}));
    return lost_.ok() ? refused_ : lost_;
  }

 private:
  class Source final : public SelectOnlySource, public query::PushDown {
   public:
    explicit Source(Session& session) : session_(session) {}

    absl::StatusOr<std::unique_ptr<SeriesSet>> Select(const Selection& selection,
                                                      ReadBudget& budget) const override {
      return session_.Select(selection, budget);
    }
    const query::PushDown* push_down() const override { return this; }
    absl::StatusOr<std::vector<query::PartialAggregate>> AggregateParts(
        const query::PartRequest& request, ReadBudget& budget) const override {
      return session_.Aggregate(request, budget);
    }
    std::optional<absl::StatusOr<query::Result>> Delegate(
        const query::Expr& expr, const query::Request& request) const override {
      if (!session_.delegates_) return std::nullopt;
      const std::lock_guard lock(session_.mutex_);
      session_.StoreHeld();
      return session_.lost_.ok() ? session_.Reader().Delegate(expr, request) : std::nullopt;
    }

   private:
    Session& session_;
  };

  absl::StatusOr<std::unique_ptr<SeriesSet>> Select(const Selection& selection,
                                                    ReadBudget& budget) {
    const std::lock_guard lock(mutex_);
    RETURN_IF_ERROR(lost_);
    return cache_.Select(Reader(), selection, held_, budget);
  }

  absl::StatusOr<std::vector<query::PartialAggregate>> Aggregate(const query::PartRequest& request,
                                                                 ReadBudget& budget) {
    if (!was_large_.contains(request.text)) {
      const SmallSelections small(source_);
      absl::StatusOr<query::PartialAggregate> whole =
          AggregateSource(all_.context_.partition_engine, small, request, budget);
      if (!small.gave_up()) {
        RETURN_IF_ERROR(whole.status());
        std::vector<query::PartialAggregate> parts;
        parts.push_back(*std::move(whole));
        return parts;
      }
    }
    const std::lock_guard lock(mutex_);
    next_.large_aggregations.insert(request.text);
    StoreHeld();
    RETURN_IF_ERROR(lost_);
    return Reader().AggregateParts(request, budget);
  }

  // These three need the lock, as does the reader.
  ClusterReader Reader() {
    return ClusterReader(all_.context_, [this]() -> absl::StatusOr<uint64_t> {
      if (!position_) position_ = all_.context_.read_position.Find();
      RETURN_IF_ERROR(position_->status());
      return std::max(**position_, written_through_);
    });
  }

  absl::StatusOr<WriteResult> WriteNow(std::string_view workspace,
                                       std::span<const LabelledSample> samples) {
    absl::StatusOr<WriteResult> result = write_(workspace, samples);
    cache_.NoteWritten(workspace, samples, /*held=*/false);
    written_through_ = all_.context_.appender.newest_write();
    if (!result.ok()) {
      // From here on, each rule is to learn of its own failure.
      next_.write_failed = true;
      holds_writes_ = false;
    }
    return result;
  }

  void StoreHeld() {
    if (held_.size() == 0) return;
    const absl::StatusOr<WriteResult> result = WriteNow(group_.first, held_.Take());
    lost_.Update(WithContext(result.status(), "the output of earlier rules is not stored"));
    if (result.ok() && !result->reasons.empty()) {
      refused_.Update(InvalidArgument("{}", result->reasons.front()));
    }
  }

  CheckSessions& all_;
  const GroupKey group_;
  const Writer write_;
  const StringSet was_large_;
  const Source source_{*this};

  std::mutex mutex_;
  bool holds_writes_;
  const bool delegates_;
  SelectorCache cache_;
  std::optional<absl::StatusOr<uint64_t>> position_;
  uint64_t written_through_ = 0;
  std::optional<absl::StatusOr<std::vector<std::string>>> workspaces_;
  HeldSamples held_{group_.first, all_.context_.partitions};
  absl::Status lost_;
  absl::Status refused_;
  History next_;
};

std::unique_ptr<query::CheckSession> CheckSessions::Begin(const query::Request& request,
                                                          query::CheckSession::Writer write) {
  std::unique_lock lock(mutex_);
  auto known = histories_.extract({request.workspace, request.origin});
  lock.unlock();
  return std::make_unique<Session>(*this, request, std::move(write),
                                   known ? std::move(known.mapped()) : History());
}

void CheckSessions::Remember(const GroupKey& group, History history) {
  const Millis now = history.ended_at = SteadyNow();
  const std::lock_guard lock(mutex_);
  histories_[group] = std::move(history);
  if (now - swept_at_ < kHour) return;
  swept_at_ = now;
  std::erase_if(histories_, [&](const auto& entry) { return now - entry.second.ended_at > kHour; });
}

}  // namespace tocsin::server::cluster

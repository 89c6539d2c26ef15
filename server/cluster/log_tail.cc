#include "server/cluster/log_tail.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <utility>

#include "base/status.h"

namespace tocsin::server::cluster {
namespace {

constexpr Millis kKeptFor = 3 * kSecond;
constexpr size_t kMostKeptBytes = size_t{64} << 20;
constexpr Millis kReceiveTimeout = 200;
constexpr Millis kPauseBeforeNextConsumer = 100;
// The brokers' work is mostly for each delivery. So while many records come and no reader has
// lately had to wait for one, they are fetched in bursts.
constexpr size_t kFewestKeptForBursts = 60;
constexpr Millis kPauseBetweenBursts = 100;
constexpr Millis kPromptAfterWait = kSecond;
// A consumer that withholds a record for longer is on a broker that is behind or gone.
constexpr Millis kLongestWithheld = kSecond;

}  // namespace

LogTail::LogTail(Logs& logs, int log) : logs_(logs), log_(log), thread_([this] { Follow(); }) {}

LogTail::~LogTail() {
  wakeup_.Stop();
  thread_.join();
}

void LogTail::Follow() {
  do {
    absl::Status status = Receive();
    const std::lock_guard lock(mutex_);
    error_ = std::move(status);
    ++epoch_;
    next_ -= kept_.size();
    kept_.clear();
    kept_bytes_ = 0;
  } while (wakeup_.Sleep(kPauseBeforeNextConsumer));
}

absl::Status LogTail::Receive() {
  ASSIGN_OR_RETURN(const LogExtent extent, logs_.Extent(log_));
  std::unique_lock lock(mutex_);
  const uint64_t first =
      next_ == 0 ? extent.last + 1 : std::min(std::max(next_, extent.first), extent.last + 1);
  lock.unlock();
  ASSIGN_OR_RETURN(const std::unique_ptr<StreamReader> reader, logs_.OpenReader(log_, first));
  lock.lock();
  next_ = first;
  wanted_ = extent.last;
  error_ = absl::OkStatus();
  lock.unlock();
  received_.notify_all();

  bool in_bursts = false;
  for (Millis current_at = SteadyNow(); !wakeup_.stopped();) {
    ASSIGN_OR_RETURN(std::optional<StreamRecord> record, reader->Next(kReceiveTimeout, in_bursts));
    if (!record && in_bursts) wakeup_.Sleep(kPauseBetweenBursts);
    const Millis now = SteadyNow();
    lock.lock();
    if (record || wanted_ < next_) current_at = now;
    if (record) {
      ++next_;
      kept_bytes_ += record->data.size();
      kept_.push_back({std::make_shared<const StreamRecord>(*std::move(record)), now});
    }
    if (now - current_at > kLongestWithheld) {
      return Unavailable("its broker does not deliver record {}", next_);
    }
    DropOld(now);
    in_bursts = kept_.size() >= kFewestKeptForBursts && now - awaited_at_ > kPromptAfterWait;
    lock.unlock();
    received_.notify_all();
    backlog_.DropIdle();
  }
  return Unavailable("the node is stopping");
}

void LogTail::DropOld(Millis now) {
  while (!kept_.empty() &&
         (kept_bytes_ > kMostKeptBytes || now - kept_.front().received_at > kKeptFor)) {
    kept_bytes_ -= kept_.front().record->data.size();
    kept_.pop_front();
  }
}

absl::StatusOr<uint64_t> LogTail::epoch() const {
  const std::lock_guard lock(mutex_);
  RETURN_IF_ERROR(error_);
  return epoch_;
}

LogTail::Stretch LogTail::Read(uint64_t first, uint64_t epoch) const {
  const std::lock_guard lock(mutex_);
  if (epoch != epoch_ || first >= next_) return {};
  if (next_ - first > kept_.size()) return {.too_old = true};
  Stretch stretch;
  for (size_t i = kept_.size() - (next_ - first); i < kept_.size(); ++i) {
    stretch.records.push_back(kept_[i].record);
  }
  return stretch;
}

bool LogTail::Await(uint64_t record, Millis longest) {
  std::unique_lock lock(mutex_);
  wanted_ = std::max(wanted_, record);
  if (record >= next_ && error_.ok()) {
    awaited_at_ = SteadyNow();
    wakeup_.Wake();
  }
  return received_.wait_for(lock, std::chrono::milliseconds(longest),
                            [&] { return next_ > record && error_.ok(); });
}

}  // namespace tocsin::server::cluster

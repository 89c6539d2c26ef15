#include "server/cluster/log_appender.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "base/status.h"
#include "base/wakeup.h"
#include "server/cluster/membership.h"

namespace tocsin::server::cluster {
namespace {

// While so many shared records await their reply, callers gather in the next.
constexpr int kMostInFlight = 2;
constexpr std::chrono::milliseconds kLongestWaitForOthers{5};
// Of one caller, so that the wait for a reply does not depend on the size of the request.
constexpr size_t kBytesAtOnce = size_t{4} << 20;
constexpr Millis kMeasureEvery = 500;

}  // namespace

absl::Status LogAppender::CheckRoom() {
  if (const std::unique_lock lock(measure_mutex_, std::try_to_lock);
      lock && SteadyNow() - measured_at_ >= kMeasureEvery) {
    const uint64_t counted = bytes_since_;
    // Without an answer, it goes on adding to the last one.
    if (const absl::StatusOr<LogExtent> extent = logs_.Extent(kSampleLog); extent.ok()) {
      measured_bytes_ = extent->bytes;
      bytes_since_ -= counted;
      seen_ = extent->last;
    }
    measured_at_ = SteadyNow();
  }
  if (measured_bytes_ + bytes_since_ < log_bytes_) return absl::OkStatus();
  return Unavailable("the log is full (--cluster.log-size), since an owner is away or behind");
}

absl::StatusOr<uint64_t> LogAppender::Append(std::vector<std::string> records, bool may_wait) {
  uint64_t last = 0;
  if (records.size() == 1) {
    ASSIGN_OR_RETURN(last, AppendShared(records.front(), may_wait));
  } else {
    for (auto next = records.begin(); next != records.end();) {
      std::vector<LogEntry> some;
      for (size_t bytes = 0; next != records.end() && bytes < kBytesAtOnce; ++next) {
        bytes += next->size();
        some.push_back({kSampleLog, std::move(*next)});
      }
      ASSIGN_OR_RETURN(last, Send(std::move(some)));
    }
  }
  {
    const std::lock_guard lock(mutex_);
    newest_write_ = std::max<uint64_t>(newest_write_, last);
  }
  // Others may not ask this node for its newest write, but their next barrier comes after it.
  for (const Millis until = SteadyNow() + kLeaseHoldersLifetime;
       !is_listed_() && SteadyNow() < until;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return last;
}

absl::StatusOr<uint64_t> LogAppender::Barrier() {
  ASSIGN_OR_RETURN(const uint64_t number, AppendShared("", /*may_wait=*/false));
  return number - 1;  // what shares its record was not acknowledged before the call
}

absl::StatusOr<uint64_t> LogAppender::AppendShared(std::string_view record, bool may_wait) {
  std::unique_lock lock(mutex_);
  const bool is_first = open_ == nullptr || open_->record.size() + record.size() > kMaxRecordBytes;
  if (is_first) {
    if (open_ != nullptr) open_->is_due = true;
    open_ = std::make_shared<Group>();
  }
  const std::shared_ptr<Group> group = open_;
  group->record += record;
  if (may_wait) {
    ++group->patient;
    expected_ = std::max(expected_, ++patient_);
  }
  group->is_due |= !may_wait || group->patient >= expected_;
  may_send_.notify_all();
  if (!is_first) {
    group->done.wait(lock, [&] { return group->number.has_value(); });
    return *group->number;
  }
  if (!may_send_.wait_for(lock, kLongestWaitForOthers, [&] { return group->is_due; })) {
    expected_ = patient_;
  }
  // When the brokers are slow, full groups would otherwise queue for ever.
  may_send_.wait_for(lock, std::chrono::seconds(1), [this] { return in_flight_ < kMostInFlight; });
  if (open_ == group) open_ = nullptr;
  ++in_flight_;
  lock.unlock();

  std::vector<LogEntry> entries;
  entries.push_back({kSampleLog, std::move(group->record)});
  absl::StatusOr<uint64_t> number = Send(std::move(entries));
  lock.lock();
  --in_flight_;
  patient_ -= group->patient;
  group->number = number;
  lock.unlock();
  may_send_.notify_all();
  group->done.notify_all();
  return number;
}

absl::StatusOr<uint64_t> LogAppender::Send(std::vector<LogEntry> entries) {
  const uint64_t before = newest_;
  for (const LogEntry& entry : entries) bytes_since_ += entry.record.size();
  uint64_t last = 0;
  for (const absl::StatusOr<uint64_t>& number : logs_.Append(std::move(entries))) {
    RETURN_IF_ERROR(number.status());
    // A reconnection can do this, and the last write of a sample must come last.
    if (*number < last) return Unavailable("the brokers have stored the records in another order");
    last = *number;
  }
  const std::lock_guard lock(mutex_);
  if (last <= before) {
    newest_ = newest_write_ = last;
    return Unavailable("the brokers have lost the end of the log of samples");
  }
  newest_ = std::max<uint64_t>(newest_, last);
  return last;
}

}  // namespace tocsin::server::cluster

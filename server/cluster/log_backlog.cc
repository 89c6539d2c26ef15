#include "server/cluster/log_backlog.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/status.h"
#include "base/wakeup.h"

namespace tocsin::server::cluster {
namespace {

constexpr size_t kBacklogBytesAtOnce = size_t{1} << 20;
constexpr size_t kBacklogRecordsAtOnce = 4096;
constexpr size_t kMostBacklogBytes = size_t{32} << 20;
constexpr size_t kMostBacklogRecords = 16 * kBacklogRecordsAtOnce;
// A cursor that moves, and is no further behind than this, is waited for.
constexpr uint64_t kNearRecords = 10'000;
constexpr Millis kMovingFor = kSecond;
constexpr Millis kIdleAfter = 3 * kSecond;

}  // namespace

absl::StatusOr<SharedRecords> LogBacklog::Read(uint64_t first, uint64_t epoch) {
  const std::lock_guard lock(mutex_);
  cursors_.remove_if([&](const Cursor& cursor) { return cursor.epoch != epoch; });
  auto cursor = std::ranges::find_if(cursors_, [&](const Cursor& one) {
    return first < one.next && one.next - first <= one.kept.size();
  });
  if (cursor == cursors_.end()) {
    if (std::ranges::any_of(cursors_, [&](const Cursor& one) {
          return one.next < first && first - one.next < kNearRecords &&
                 SteadyNow() - one.advanced_at < kMovingFor;
        })) {
      return SharedRecords();
    }
    cursor = std::ranges::find(cursors_, first, &Cursor::next);
    if (cursor == cursors_.end()) {
      ASSIGN_OR_RETURN(std::unique_ptr<StreamReader> reader, logs_.OpenReader(log_, first));
      cursor = cursors_.insert(cursors_.end(), {epoch, std::move(reader), first});
    }
    if (absl::Status status = Advance(*cursor); !status.ok()) {
      cursors_.erase(cursor);
      return status;
    }
  }
  return SharedRecords(cursor->kept.end() - static_cast<ptrdiff_t>(cursor->next - first),
                       cursor->kept.end());
}

absl::Status LogBacklog::Advance(Cursor& cursor) {
  constexpr Millis kLongestWait = 2 * kSecond;
  while (cursor.kept_bytes > kMostBacklogBytes || cursor.kept.size() > kMostBacklogRecords) {
    cursor.kept_bytes -= cursor.kept.front()->data.size();
    cursor.kept.pop_front();
  }
  const size_t bytes_before = cursor.kept_bytes;
  for (size_t count = 0;
       count < kBacklogRecordsAtOnce && cursor.kept_bytes - bytes_before < kBacklogBytesAtOnce;
       ++count) {
    ASSIGN_OR_RETURN(std::optional<StreamRecord> record,
                     cursor.reader->Next(count == 0 ? kLongestWait : 2, /*in_bursts=*/false));
    if (!record && count == 0) {
      return Unavailable("its broker does not deliver record {}", cursor.next);
    }
    if (!record) break;
    ++cursor.next;
    cursor.kept_bytes += record->data.size();
    cursor.kept.push_back(std::make_shared<const StreamRecord>(*std::move(record)));
  }
  cursor.advanced_at = SteadyNow();
  return absl::OkStatus();
}

void LogBacklog::DropIdle() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return;
  cursors_.remove_if(
      [](const Cursor& cursor) { return SteadyNow() - cursor.advanced_at > kIdleAfter; });
}

}  // namespace tocsin::server::cluster

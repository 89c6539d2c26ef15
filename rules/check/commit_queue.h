// Carries the outcomes of checks to the dispatcher and to the disk, in order.
#pragma once

#include <absl/status/status.h>
#include <absl/synchronization/mutex.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "rules/check/alert_machine.h"
#include "rules/notify/notify_service.h"

namespace tocsin::rules {

// State, history and the notices that follow go in one synced write. Outcomes that arrive during a
// write share the next one, so a slow disk holds up one thread and not every check. Thread-safe.
class CommitQueue {
 public:
  // While the disk fails, checks go on until this many changes wait in memory.
  static constexpr size_t kMaxUnwritten = 10'000;

  // `notify` must outlive the queue.
  explicit CommitQueue(NotifyService& notify) : notify_(notify) {}

  // `check` names the rule and says who is told; it gets the outcome's alerts.
  void Add(Check check, StepOutcome outcome);

  // Hands over all that was added, unless another thread is at it and will. After an error the
  // changes stay in effect, and are written first once the disk works.
  absl::Status Submit();

  // Whether something was added a second ago and still waits, behind a slow rule of its group. It
  // says so once; the caller then calls Submit.
  bool TakeOverdue(Millis now);

  // An error if too much waits for the disk, which it tries first: no check should start.
  absl::Status CheckRoom();
  // Tries again after a failure, and says whether all is written now.
  absl::Status Retry();

  uint64_t failures() const;

 private:
  void NoteResult(const absl::Status& status) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool MayGoOn() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  NotifyService& notify_;

  mutable absl::Mutex mutex_;
  std::vector<Check> checks_ ABSL_GUARDED_BY(mutex_);
  KeyValueBatch batch_ ABSL_GUARDED_BY(mutex_);
  std::optional<Millis> waiting_since_ ABSL_GUARDED_BY(mutex_);
  bool submitting_ ABSL_GUARDED_BY(mutex_) = false;
  bool failing_ ABSL_GUARDED_BY(mutex_) = false;
  size_t unwritten_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t failures_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace tocsin::rules

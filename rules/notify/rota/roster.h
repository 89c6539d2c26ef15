// Answers "who is on call now?" quickly, for the many alerts that ask.
#pragma once

#include <absl/synchronization/mutex.h>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "rules/model/level.h"
#include "rules/notify/rota/schedule.h"

namespace tocsin::rules {

// In a gap that the rota's owner has not chosen, all of its contacts count as on call.
// Thread-safe.
class Roster {
 public:
  // For each contact who can be on call, the lowest level that one of their channels takes.
  using Members = std::map<std::string, Level, std::less<>>;

  // One contact's place in the rota at some time.
  struct Duty {
    bool on_call = false;
    bool covered = false;  // whoever is on call has a channel for the level
    // When whoever is on call took over, unless that was weeks ago.
    std::optional<Millis> since;
    // Until then, all of this holds.
    Millis until = 0;
    // For a contact who is not on call: their next shift, if it is in the coming weeks.
    std::optional<Millis> next_shift;
  };

  Roster(std::vector<RotaVersion> versions, Members members)
      : versions_(std::move(versions)), members_(std::move(members)) {}

  const Members& members() const { return members_; }
  Duty DutyOf(std::string_view contact, Level level, Millis time) const;

 private:
  struct Turn {
    Millis start = 0;
    Millis end = 0;
    std::set<std::string, std::less<>> contacts;
    std::optional<Level> lowest;  // that one of their channels takes
  };

  void WorkOutTurns(Millis time) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::vector<RotaVersion> versions_;
  const Members members_;

  mutable absl::Mutex mutex_;
  // The weeks around `centre_`. Neighbours have different contacts.
  mutable std::vector<Turn> turns_ ABSL_GUARDED_BY(mutex_);
  mutable Millis centre_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace tocsin::rules

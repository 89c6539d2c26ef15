#include "rules/notify/rota/roster.h"

#include <algorithm>
#include <cstdlib>

namespace tocsin::rules {
namespace {

constexpr Millis kRosterReach = 35 * kDay;  // to each side
constexpr Millis kRosterReuse = 7 * kDay;

}  // namespace

Roster::Duty Roster::DutyOf(std::string_view contact, Level level, Millis time) const {
  const absl::MutexLock lock(&mutex_);
  if (shifts_.empty() || std::abs(time - centre_) > kRosterReuse) WorkOutShifts(time);
  const auto shift = std::ranges::upper_bound(shifts_, time, {}, &Shift::end);
  const auto member = members_.find(shift->contact);
  Duty duty = {.on_call = shift->contact == contact,
               .covered = member != members_.end() && level >= member->second,
               .until = shift->end};
  if (shift != shifts_.begin()) duty.since = shift->start;
  if (duty.on_call) return duty;
  const auto next = std::ranges::find(shift, shifts_.end(), contact, &Shift::contact);
  if (next != shifts_.end()) duty.next_shift = next->start;
  return duty;
}

void Roster::WorkOutShifts(Millis time) const {
  centre_ = time;
  shifts_ = JoinShifts(ShiftsOf(versions_, time - kRosterReach, time + kRosterReach));
}

}  // namespace tocsin::rules

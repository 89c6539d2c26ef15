#include "rules/notify/rota/roster.h"

#include <algorithm>
#include <cstdlib>

#include "rules/notify/rota/rotas.h"

namespace tocsin::rules {
namespace {

constexpr Millis kRosterReach = 35 * kDay;  // to each side
constexpr Millis kRosterReuse = 7 * kDay;

}  // namespace

Roster::Duty Roster::DutyOf(std::string_view contact, Level level, Millis time) const {
  const absl::MutexLock lock(&mutex_);
  if (turns_.empty() || std::abs(time - centre_) > kRosterReuse) WorkOutTurns(time);
  const auto has_contact = [contact](const Turn& each) { return each.contacts.contains(contact); };
  const auto turn = std::ranges::upper_bound(turns_, time, {}, &Turn::end);
  Duty duty = {.on_call = has_contact(*turn),
               .covered = turn->lowest && level >= *turn->lowest,
               .until = turn->end};
  if (turn != turns_.begin()) duty.since = turn->start;
  if (duty.on_call) return duty;
  const auto next = std::find_if(turn, turns_.end(), has_contact);
  if (next != turns_.end()) duty.next_shift = next->start;
  return duty;
}

void Roster::WorkOutTurns(Millis time) const {
  centre_ = time;
  turns_.clear();
  const auto turn_of = [this](const RotaSchedule& schedule, const Shift& shift) {
    Turn turn = {.start = shift.start, .end = shift.end};
    if (!shift.contact.empty()) turn.contacts.insert(shift.contact);
    if (IsUnwantedGap(schedule, shift)) turn.contacts.merge(schedule.ReachableContacts());
    for (const std::string& contact : turn.contacts) {
      const auto member = members_.find(contact);
      if (member == members_.end()) continue;
      turn.lowest = std::min(turn.lowest.value_or(member->second), member->second);
    }
    return turn;
  };
  const Millis start = time - kRosterReach;
  const Millis end = time + kRosterReach;
  for (size_t i = 0; i < versions_.size(); ++i) {
    const RotaSchedule& schedule = *versions_[i].schedule;
    std::vector<Shift> shifts;
    schedule.AddShifts(i == 0 ? start : std::max(start, versions_[i].since),
                       i + 1 == versions_.size() ? end : std::min(end, versions_[i + 1].since),
                       shifts);
    for (const Shift& shift : shifts) {
      Turn turn = turn_of(schedule, shift);
      if (turns_.empty() || turns_.back().contacts != turn.contacts) {
        turns_.push_back(std::move(turn));
      }
      turns_.back().end = shift.end;
    }
  }
}

}  // namespace tocsin::rules

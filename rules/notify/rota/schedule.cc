#include "rules/notify/rota/schedule.h"

#include <algorithm>
#include <ranges>
#include <string_view>
#include <utility>

namespace tocsin::rules {
namespace {

// Of covers for covers, as when whoever stands in for a holiday falls ill.
constexpr size_t kLongestCoverChain = 8;

// Follows a layer forwards in time.
class LayerCursor {
 public:
  LayerCursor(const RotaSchedule::Layer& layer, absl::TimeZone zone)
      : layer_(&layer), zone_(zone) {}

  void MoveTo(Millis time) {
    if (time < until_) return;
    contact_ = {};
    if (time >= layer_->end) {
      until_ = std::numeric_limits<Millis>::max();
      return;
    }
    until_ = TurnStart(0);
    if (time < until_) return;

    const int64_t turn = TurnAt(time);
    until_ = std::min(TurnStart(turn + 1), layer_->end);
    if (IsInHours(time)) contact_ = layer_->contacts[turn % std::ssize(layer_->contacts)];
    if (!layer_->hours.empty()) until_ = std::min(until_, hours_until_);
  }

  const std::string& name() const { return layer_->name; }
  std::string_view contact() const { return contact_; }  // empty for no one
  Millis until() const { return until_; }

 private:
  Millis TurnStart(int64_t turn) const {
    const int64_t seconds = turn * layer_->turn_days * (kDay / kSecond);
    return absl::ToUnixMillis(absl::FromCivil(layer_->start + seconds, zone_));
  }

  int64_t TurnAt(Millis time) const {
    // Changes of the clock may put this off by one.
    int64_t turn = (time - TurnStart(0)) / (layer_->turn_days * kDay);
    while (TurnStart(turn) > time) --turn;
    while (TurnStart(turn + 1) <= time) ++turn;
    return turn;
  }

  bool IsInHours(Millis time) {
    const WeeklyWindows& hours = layer_->hours;
    if (hours.empty()) return true;
    if (time >= hours_until_) {
      in_hours_ = hours.Contains(time);
      hours_until_ = (in_hours_ ? hours.NextClosing(time) : hours.NextOpening(time))
                         .value_or(time + 365 * kDay);
    }
    return in_hours_;
  }

  const RotaSchedule::Layer* layer_;
  absl::TimeZone zone_;
  std::string_view contact_;
  Millis until_ = std::numeric_limits<Millis>::min();
  bool in_hours_ = false;
  Millis hours_until_ = std::numeric_limits<Millis>::min();
};

using ActiveOverrides = std::vector<const RotaSchedule::Override*>;

// Hands the shift to whoever covers for its contact. No one gets it twice, so two people who
// replace each other swap.
void ApplyCovers(const ActiveOverrides& active, Shift& shift) {
  std::vector<std::string> had_it = {shift.contact};
  while (had_it.size() <= kLongestCoverChain) {
    const auto cover = std::find_if(active.rbegin(), active.rend(), [&](const auto* each) {
      return each->replaces == shift.contact && std::ranges::count(had_it, each->contact) == 0;
    });
    if (cover == active.rend()) return;
    shift.contact = had_it.emplace_back((*cover)->contact);
    shift.override_name = (*cover)->name;
  }
}

Shift ChooseOnCall(const ActiveOverrides& active, const std::vector<LayerCursor>& layers,
                   const std::set<std::string>& unreachable) {
  Shift chosen;
  const auto offer = [&](Shift shift) {
    ApplyCovers(active, shift);
    if (unreachable.contains(shift.contact)) {
      if (chosen.passed_over.empty()) chosen.passed_over = shift.contact;
      return false;
    }
    shift.passed_over = chosen.passed_over;
    chosen = std::move(shift);
    return true;
  };
  for (const auto* each : std::views::reverse(active)) {
    if (!each->replaces.empty()) continue;
    if (offer({.contact = each->contact, .override_name = each->name})) return chosen;
  }
  for (const auto& layer : std::views::reverse(layers)) {
    if (layer.contact().empty()) continue;
    if (offer({.contact = std::string(layer.contact()), .layer = layer.name()})) break;
  }
  return chosen;
}

}  // namespace

bool Shift::IsLike(const Shift& other) const {
  return contact == other.contact && layer == other.layer && override_name == other.override_name &&
         passed_over == other.passed_over;
}

void RotaSchedule::AddShifts(Millis start, Millis end, std::vector<Shift>& shifts) const {
  std::vector<LayerCursor> cursors;
  cursors.reserve(layers.size());
  for (const Layer& layer : layers) cursors.emplace_back(layer, zone);
  ActiveOverrides active;
  auto next = overrides.begin();
  for (Millis time = start; time < end;) {
    for (; next != overrides.end() && next->start <= time; ++next) active.push_back(&*next);
    std::erase_if(active, [&](const Override* each) { return each->end <= time; });
    Millis until = next == overrides.end() ? end : std::min(end, next->start);
    for (const Override* each : active) until = std::min(until, each->end);
    for (LayerCursor& cursor : cursors) {
      cursor.MoveTo(time);
      until = std::min(until, cursor.until());
    }
    Shift shift = ChooseOnCall(active, cursors, unreachable);
    shift.start = time;
    if (shifts.empty() || !shifts.back().IsLike(shift)) shifts.push_back(std::move(shift));
    shifts.back().end = time = until;
  }
}

std::set<std::string> RotaSchedule::ReachableContacts() const {
  std::set<std::string> names;
  for (const Layer& layer : layers) names.insert(layer.contacts.begin(), layer.contacts.end());
  for (const Override& each : overrides) names.insert(each.contact);
  for (const std::string& name : unreachable) names.erase(name);
  return names;
}

std::vector<Shift> ShiftsOf(const std::vector<RotaVersion>& versions, Millis start, Millis end) {
  std::vector<Shift> shifts;
  for (size_t i = 0; i < versions.size(); ++i) {
    const Millis from = i == 0 ? start : std::max(start, versions[i].since);
    const Millis to = i + 1 == versions.size() ? end : std::min(end, versions[i + 1].since);
    versions[i].schedule->AddShifts(from, to, shifts);
  }
  return shifts;
}

std::vector<Shift> JoinShifts(const std::vector<Shift>& shifts) {
  std::vector<Shift> joined;
  for (const Shift& shift : shifts) {
    if (joined.empty() || joined.back().contact != shift.contact) joined.push_back(shift);
    joined.back().end = shift.end;
  }
  return joined;
}

}  // namespace tocsin::rules

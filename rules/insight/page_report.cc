#include "rules/insight/page_report.h"

#include <algorithm>
#include <tuple>

#include "base/status.h"
#include "base/unicode.h"
#include "rules/insight/history_scan.h"
#include "rules/notify/outbox/notice.h"
#include "rules/replay/replay_limits.h"

namespace tocsin::rules {
namespace {

constexpr int kNightStartHour = 22;
constexpr int kNightEndHour = 7;
// A channel that is later than this disturbs its reader a second time.
constexpr Millis kLongestPage = 15 * kMinute;
constexpr int kMaxReportRows = 5'000;

// A rule's id without the hash of its labels, which an edit may change.
std::string ReportedRuleName(const AlertRef& alert) {
  const std::string name = alert.rule.substr(0, alert.rule.rfind('/'));
  return ValidUtf8(name.empty() ? alert.labels.Get("alertname") : std::string_view(name));
}

// A test notice has an alert without an id.
bool IsPagedAbout(const AlertRef& alert) {
  return alert.phase == AlertPhase::kFiring && alert.id != 0;
}

void ShowWaits(std::vector<Millis>& waits, v1::GetReportResponse::Acknowledgements& out) {
  out.set_count(static_cast<int32_t>(waits.size()));
  if (waits.empty()) return;
  std::ranges::sort(waits);
  const auto rank = [&](size_t percent) { return waits[(waits.size() * percent + 99) / 100 - 1]; };
  out.set_median_ms(rank(50));
  out.set_p90_ms(rank(90));
  out.set_longest_ms(waits.back());
}

template <typename Rows, typename Weight>
void KeepHeaviest(Rows& rows, const Weight& weight) {
  std::stable_sort(rows.pointer_begin(), rows.pointer_end(),
                   [&](const auto* a, const auto* b) { return weight(*a) > weight(*b); });
  if (rows.size() > kMaxReportRows) rows.erase(rows.begin() + kMaxReportRows, rows.end());
}

}  // namespace

std::map<std::string, absl::TimeZone> ContactZones(const NotifyConfig& config,
                                                   std::string_view workspace) {
  std::map<std::string, absl::TimeZone> zones;
  for (const Contact& contact : config.contacts) {
    if (contact.workspace == workspace && contact.zone) zones[contact.name] = *contact.zone;
  }
  for (const ContactGroup& rota : config.contact_groups) {
    if (rota.workspace != workspace || rota.schedule == nullptr) continue;
    for (const ContactGroup::Member& member : rota.members) {
      zones.try_emplace(member.contact, rota.schedule->zone);
    }
  }
  return zones;
}

PageCounter::PageCounter(const ReportRequest& request, const NotifyConfig& config)
    : default_zone_(request.zone), zones_(ContactZones(config, request.workspace)) {
  report_.set_start_ms(request.start);
  report_.set_end_ms(request.end);
  const auto add = [this](const auto& owner) {
    for (const Destination& to : owner.destinations) {
      addresses_.emplace(owner.name, to.channel, to.address);
    }
  };
  for (const Contact& contact : config.contacts) {
    if (contact.workspace == request.workspace) add(contact);
  }
  for (const Receiver& receiver : config.RoutingFor(request.workspace).receivers) add(receiver);
}

void PageCounter::Add(const HistoryEvent& event) {
  if (event.kind == EventKind::kDelivered) AddDelivery(event);
  if (event.kind == EventKind::kQueued &&
      event.detail == ReasonText(Notice::Reason::kSomeResolved)) {
    recoveries_.insert(event.notice_id);
  }
  for (const AlertRef& alert : event.alerts) {
    if (event.kind == EventKind::kAcknowledged) AddAcknowledgement(event, alert);
    if (event.kind != EventKind::kFiring) continue;
    ++all_.times_fired;
    ++rules_[ReportedRuleName(alert)].times_fired;
    const auto [episode, first] = episodes_.try_emplace(alert.id);
    if (!first) Close(episode->second);
    episode->second = {.fired_at = event.time};
  }
}

void PageCounter::AddDelivery(const HistoryEvent& event) {
  if (recoveries_.contains(event.notice_id) || std::ranges::none_of(event.alerts, IsPagedAbout)) {
    return;
  }
  const std::shared_ptr<Page> page = PageOf(event);
  page->addresses.emplace(event.contact, event.channel, event.address);
  for (const AlertRef& alert : event.alerts) {
    if (!IsPagedAbout(alert)) continue;
    latest_pages_[std::pair(event.contact, alert.id)] = page;
    if (const auto [name, added] = page->rules.insert(ReportedRuleName(alert)); added) {
      ++rules_[*name].pages;
      rules_[*name].night_pages += page->at_night ? 1 : 0;
    }
    const auto episode = episodes_.find(alert.id);
    if (episode != episodes_.end() && !episode->second.paged_at) {
      episode->second.paged_at = event.time;
    }
  }
}

// The contact's page of one of these alerts that has not come on this channel yet, or a new one.
std::shared_ptr<PageCounter::Page> PageCounter::PageOf(const HistoryEvent& event) {
  const Address address = {event.contact, event.channel, event.address};
  const size_t destinations = std::max<size_t>(addresses_.count(address), 1);
  for (const AlertRef& alert : event.alerts) {
    const auto latest = latest_pages_.find(std::pair(event.contact, alert.id));
    if (!IsPagedAbout(alert) || latest == latest_pages_.end()) continue;
    const Page& page = *latest->second;
    if (event.time - page.time <= kLongestPage && page.addresses.count(address) < destinations) {
      return latest->second;
    }
  }
  const absl::CivilHour hour =
      absl::ToCivilHour(absl::FromUnixMillis(event.time), ZoneOf(event.contact));
  const bool at_night = hour.hour() >= kNightStartHour || hour.hour() < kNightEndHour;
  for (Tally* tally : {&all_, &people_[event.contact]}) {
    ++tally->pages;
    if (!at_night) continue;
    ++tally->night_pages;
    tally->nights.insert(absl::CivilDay(hour - kNightEndHour));
  }
  return std::make_shared<Page>(Page{.time = event.time, .at_night = at_night});
}

void PageCounter::AddAcknowledgement(const HistoryEvent& event, const AlertRef& alert) {
  const auto found = episodes_.find(alert.id);
  if (found == episodes_.end() || std::exchange(found->second.acknowledged, true)) return;
  const Millis wait = event.time - found->second.paged_at.value_or(found->second.fired_at);
  all_.waits.push_back(wait);
  rules_[ReportedRuleName(alert)].waits.push_back(wait);
  // Whoever acts from a notice is recorded as "NAME (MEANS)".
  const std::string who = people_.contains(event.contact) || !event.contact.ends_with(')')
                              ? event.contact
                              : event.contact.substr(0, event.contact.rfind(" ("));
  if (!who.empty()) people_[who].waits.push_back(wait);
}

void PageCounter::Close(const Episode& episode) {
  if (!episode.paged_at) {
    report_.set_paged_no_one(report_.paged_no_one() + 1);
  } else if (!episode.acknowledged) {
    report_.set_unacknowledged(report_.unacknowledged() + 1);
  }
}

absl::TimeZone PageCounter::ZoneOf(const std::string& contact) const {
  const auto found = zones_.find(contact);
  return found == zones_.end() ? default_zone_ : found->second;
}

v1::GetReportResponse PageCounter::Finish() && {
  for (const auto& [id, episode] : episodes_) Close(episode);
  const auto show = [](Tally& tally, auto& out) {
    out.set_pages(tally.pages);
    out.set_night_pages(tally.night_pages);
    ShowWaits(tally.waits, *out.mutable_acknowledged());
  };
  show(all_, report_);
  report_.set_times_fired(all_.times_fired);
  for (auto& [name, tally] : rules_) {
    v1::GetReportResponse::Rule& rule = *report_.add_rules();
    show(tally, rule);
    rule.set_name(name);
    rule.set_times_fired(tally.times_fired);
  }
  for (auto& [name, tally] : people_) {
    v1::GetReportResponse::Person& person = *report_.add_people();
    show(tally, person);
    person.set_name(ValidUtf8(name));
    person.set_zone(ZoneOf(name).name());
    person.set_nights(static_cast<int32_t>(tally.nights.size()));
  }
  KeepHeaviest(*report_.mutable_rules(),
               [](const auto& rule) { return std::tuple(rule.pages(), rule.times_fired()); });
  KeepHeaviest(*report_.mutable_people(),
               [](const auto& person) { return std::tuple(person.pages(), person.night_pages()); });
  return std::move(report_);
}

absl::StatusOr<v1::GetReportResponse> ReportPages(Alerting& live, const ReportRequest& request) {
  RETURN_IF_ERROR(CheckReplaySpan("the report", request.start, request.end));
  const AlertingEnvironment& outside = live.environment();
  const ReplayLimits limits(outside.engine.options(), request.read, "the report");
  const std::shared_ptr<const NotifyConfig> config = live.notify().config();
  PageCounter counter(request, *config);
  using enum EventKind;
  const HistoryQuery query = {.workspace = request.workspace,
                              .start = request.start,
                              .end = request.end,
                              .kinds = {kFiring, kAcknowledged, kQueued, kDelivered},
                              .newest_first = false};
  absl::Status in_time;
  RETURN_IF_ERROR(
      ScanHistory(live.notify().history(), query, kAllPages, [&](const HistoryEvent& event) {
        counter.Add(event);
        in_time = limits.Check();
        return in_time.ok();
      }));
  RETURN_IF_ERROR(in_time);
  v1::GetReportResponse report = std::move(counter).Finish();
  const Millis oldest = outside.clock.Now() - config->history_retention;
  if (request.start < oldest) report.set_history_starts_ms(oldest);
  return report;
}

}  // namespace tocsin::rules

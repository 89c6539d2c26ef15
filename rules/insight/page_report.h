// Counts pages and acknowledgements in history, whether it is recorded or simulated.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "query/limits.h"
#include "rules/alerting.h"
#include "rules/notify/config.h"
#include "rules/notify/history.h"
#include "tocsin/v1/review_service.pb.h"

namespace tocsin::rules {

struct ReportRequest {
  std::string workspace;
  // Both included.
  Millis start = 0;
  Millis end = 0;
  // For a contact who has none, and is in no rota.
  absl::TimeZone zone;
  // The timeout is for the whole report.
  query::ReadOptions read;
};

// By name: each contact's own zone, or else that of their first rota. Others are left out.
std::map<std::string, absl::TimeZone> ContactZones(const NotifyConfig& config,
                                                   std::string_view workspace);

// A page is a notice of firing alerts that a provider accepted. What one contact gets of the same
// alert on several channels is one page. Not thread-safe.
class PageCounter {
 public:
  // `config` gives the contacts' zones and channels.
  PageCounter(const ReportRequest& request, const NotifyConfig& config);

  // Oldest first.
  void Add(const HistoryEvent& event);
  v1::GetReportResponse Finish() &&;

 private:
  // Contact, channel and address. Webhooks on one host share theirs.
  using Address = std::tuple<std::string, std::string, std::string>;

  struct Tally {
    int times_fired = 0;
    int pages = 0;
    int night_pages = 0;
    std::set<absl::CivilDay> nights;
    std::vector<Millis> waits;  // to acknowledge
  };
  struct Page {
    Millis time = 0;
    bool at_night = false;
    std::multiset<Address> addresses;
    std::set<std::string> rules;
  };
  // One time of firing.
  struct Episode {
    Millis fired_at = 0;
    std::optional<Millis> paged_at;
    bool acknowledged = false;
  };

  void AddDelivery(const HistoryEvent& event);
  std::shared_ptr<Page> PageOf(const HistoryEvent& event);
  void AddAcknowledgement(const HistoryEvent& event, const AlertRef& alert);
  void Close(const Episode& episode);
  absl::TimeZone ZoneOf(const std::string& contact) const;

  const absl::TimeZone default_zone_;
  const std::map<std::string, absl::TimeZone> zones_;
  std::multiset<Address> addresses_;  // one for each destination
  v1::GetReportResponse report_;
  Tally all_;
  std::map<std::string, Tally> rules_;
  std::map<std::string, Tally> people_;
  absl::flat_hash_map<AlertId, Episode> episodes_;  // the latest of each alert
  // By contact and alert.
  absl::flat_hash_map<std::pair<std::string, AlertId>, std::shared_ptr<Page>> latest_pages_;
  // The queued notices whose only news is an end, although they list alerts that still fire.
  std::set<std::string> recoveries_;
};

// Of what `live` has recorded.
absl::StatusOr<v1::GetReportResponse> ReportPages(Alerting& live, const ReportRequest& request);

}  // namespace tocsin::rules

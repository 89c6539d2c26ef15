// Mails the weekly report to the contacts who ask for it. Owns the keys that start with "report/":
//
//   report/<the Monday, as 2027-01-04>/<destination id>  empty: that mail is done with
#pragma once

#include <absl/status/status.h>
#include <absl/time/time.h>

#include <atomic>

#include "rules/alerting.h"
#include "rules/notify/config.h"

namespace tocsin::rules {

// A week ends on Monday at 09:00 in the contact's zone. Its report goes out as soon after that as
// it can, at least once; only the latest week is made up for. Not thread-safe.
class WeeklyMail {
 public:
  // The references must outlive it.
  WeeklyMail(Alerting& live, const std::atomic<bool>& cancelled)
      : live_(live), cancelled_(cancelled) {}

  // Sends what is due, on this thread. What fails is tried again after ten minutes.
  absl::Status SendDue();

 private:
  absl::Status SendIfDue(const Contact& contact, const Destination& to, absl::TimeZone zone);

  Alerting& live_;
  const std::atomic<bool>& cancelled_;
  absl::Status failure_;
  Millis failed_at_ = 0;
};

}  // namespace tocsin::rules

// Who has been notified of an alert, and what holds back the others.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "rules/notify/alert.h"
#include "rules/notify/history.h"

namespace tocsin::rules {

class RouteLabels;
struct Silence;

struct Acknowledgement {
  std::string by;
  std::string comment;
  Millis time = 0;
  Level level = Level::kWarning;  // a higher one ends it
};

// What keeps a notice back. See HoldReason for `detail`.
struct Hold {
  HoldReason reason = HoldReason::kNone;
  std::string detail;
  std::optional<Millis> until;

  explicit operator bool() const { return reason != HoldReason::kNone; }
};

struct RecipientStatus {
  std::string contact;  // or receiver
  std::string channel;
  // When the provider last accepted a notice about it.
  std::optional<Millis> told_at;
  Hold hold;  // none if a notice is due now
};

// An alert's place in one notification group.
struct GroupStatus {
  std::string key;
  Labels labels;
  std::string receiver;  // for a rule with `notify`, its contact groups joined by commas
  Hold hold;             // what keeps it from every recipient
  std::vector<RecipientStatus> recipients;
  std::shared_ptr<const RouteLabels> route_labels;  // null if its route has none
};

// One episode of an alert, as a notice had it.
struct ShownAlert {
  AlertId id = 0;
  Millis starts_at = 0;
  Level level = Level::kWarning;
  Millis shown_at = 0;  // when the notice was made
};

// What has become of a ShownAlert. Valid until the dispatcher changes.
struct AlertHandling {
  const Alert* alert = nullptr;  // null once that episode has ended
  bool has_risen = false;        // above the level that was shown
  const Acknowledgement* acknowledgement = nullptr;
  const Silence* silence = nullptr;  // of those that hold it, the one that ends last
};

// What is both kept of an alert and shown.
struct KnownAlert {
  Alert alert;
  Millis updated_at = 0;
  std::optional<Millis> expires_at;  // for an alert from outside
  std::optional<Acknowledgement> acknowledgement;
  std::vector<std::string> escalated_to;  // contact groups
  bool discarded = false;  // it reaches no one on purpose: its receivers are empty. Not stored.
};

// Of an alert that is firing or suspended.
struct AlertStatus : KnownAlert {
  std::string rule;  // empty for an alert from outside
  std::string generator_url;
  std::vector<std::string> silenced_by;  // silence ids
  std::vector<Labels> inhibited_by;
  std::vector<AlertId> inhibited_by_ids;  // of the same alerts
  bool reaches_no_one = false;
  std::vector<GroupStatus> groups;
};

}  // namespace tocsin::rules

// The record of what happened to each alert, who was told, and why someone was not.
#pragma once

#include <absl/status/statusor.h>

#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "rules/notify/alert.h"
#include "storage/key_value_store.h"
#include "storage/matcher.h"

namespace tocsin::rules {

// The numbers of the enumerations in this file are stored.
enum class EventKind : uint8_t {
  // Appended by whoever checks the rules.
  kPending = 0,
  kCleared = 1,      // a pending alert was dropped; `detail` says why
  kRuleFailed = 2,   // a rule started to fail with `detail`; its one "alert" has only a `rule`
  kRuleHealthy = 3,  // and works again
  // Appended by the Dispatcher.
  kFiring = 4,
  kLevelChanged = 5,  // `detail` is the `severity` before
  kSuspended = 6,
  kResumed = 7,
  kResolved = 8,         // `detail` is the name of the EndReason
  kAcknowledged = 9,     // by `contact`, with the comment `detail`
  kUnacknowledged = 10,  // by `contact`
  kEscalated = 11,       // to the contact group `detail`
  kWithheld = 12,        // a notice was due but not sent: see `reason`. Once until that changes.
  kQueued = 13,  // a notice entered the outbox; `detail` says why. Repeats are muted `until`.
  // Appended for the outbox. `detail` is the provider's answer, or the error.
  kDelivered = 14,
  kAttemptFailed = 15,  // it will be tried again
  kGaveUp = 16,         // on this notice; what is still owed goes in a new one
  kFellBack = 17,       // copied to the destination `detail`
  kWouldSend = 18,      // in shadow mode, in place of kDelivered
  // Appended by the Dispatcher.
  kNoteChanged = 19,  // `contact` gave the acknowledgement the comment `detail`
  // Appended when someone acts from a notice.
  kSilenced = 20,  // by `contact`, `until` then; `detail` is the silence's id
};

// Why nothing is sent. The comments say what an accompanying `detail` holds.
enum class HoldReason : uint8_t {
  kNone = 0,
  kMuted = 1,                  // told already, and the mute period is running
  kGroupWait = 2,              // `group_wait` or `group_interval` is running
  kSilenced = 3,               // the silence's id
  kInhibited = 4,              // the labels of the alert that inhibits
  kAcknowledged = 5,           // who acknowledged
  kOffHours = 6,               // the contact group in which the contact is off duty
  kMuteInterval = 7,           // the name of the route's mute time interval
  kOutsideActiveInterval = 8,  // the names of the route's active time intervals
  kReachesNoOne = 9,           // what is missing
  kEndedFirst = 10,            // it resolved before its first notice was due
  kDamped = 11,                // it flaps, so its recovery waits
  kSuspended = 12,
  kRecoveryOff = 13,  // `send_resolved` is off
  kRefused = 14,      // the provider's answer; the notice is still owed
  kShadow = 15,       // the server is in shadow mode
};

// In snake case, such as "level_changed" and "reaches_no_one".
std::string_view Name(EventKind kind);
std::string_view Name(HoldReason reason);
std::optional<EventKind> ParseEventKind(std::string_view name);

// An alert as it was at an event.
struct AlertRef {
  AlertId id = 0;
  std::string rule;  // an AlertSource's; empty for an alert from outside
  Labels labels;
  std::optional<double> value;
  AlertPhase phase = AlertPhase::kFiring;
};

struct HistoryEvent {
  Millis time = 0;
  std::string workspace;
  EventKind kind = EventKind::kFiring;
  // One for a change of state; all those concerned for a notice or a withholding.
  std::vector<AlertRef> alerts;
  HoldReason reason = HoldReason::kNone;
  std::string detail;
  std::optional<Millis> until;  // when the reason ends, if that is known
  std::string contact;          // or receiver
  std::string channel;
  std::string address;    // safe to show
  std::string notice_id;  // ties a notice's attempts to its kQueued event
};

// An event passes if it meets every condition that is set. `rule`, `alert`, `matchers` and
// `search` must hold for one alert, and the event is returned with only the alerts for which they
// do.
struct HistoryQuery {
  std::string workspace;
  Millis start = 0;                                 // included
  Millis end = std::numeric_limits<Millis>::max();  // included
  std::string rule;
  std::optional<AlertId> alert;
  std::vector<Matcher> matchers;
  std::vector<EventKind> kinds;
  std::string contact;
  std::string search;  // words, in the alert's labels or the event's contact, channel or detail

  bool newest_first = true;
  size_t limit = 100;      // 1 to History::kMaxPageSize
  std::string page_token;  // from the page before, with the same conditions
};

struct HistoryPage {
  std::vector<HistoryEvent> events;
  // Empty on the last page. The work for a page is bounded, so an earlier page may be short.
  std::string next_page_token;
};

// Thread-safe. Owns the keys that start with "h/".
class History {
 public:
  static constexpr size_t kMaxPageSize = 10'000;
  static constexpr std::string_view kEventPrefix = "h/w/";

  // `store` must outlive the history.
  static absl::StatusOr<std::unique_ptr<History>> Open(KeyValueStore& store);

  // The event is recorded once `batch` is committed. Events of one time keep the order of the
  // calls.
  void Append(const HistoryEvent& event, KeyValueBatch& batch);

  // InvalidArgument for a bad limit or page token.
  absl::StatusOr<HistoryPage> Query(const HistoryQuery& query) const;

  // Removes the events of all workspaces that are older than `time`. Returns those that had any.
  absl::StatusOr<std::vector<std::string>> DropBefore(Millis time);

 private:
  History(KeyValueStore& store, uint64_t run) : store_(store), run_(run) {}

  KeyValueStore& store_;
  const uint64_t run_;  // counts the times that the store was opened, to keep keys unique
  std::atomic<bool> run_is_stored_ = false;
  std::atomic<uint64_t> sequence_ = 0;
};

}  // namespace tocsin::rules

// A notice: what one destination is told, at one time, about a group of alerts.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "rules/model/level.h"
#include "storage/labels.h"

namespace tocsin::rules {

struct NoticeAlert {
  // These numbers are stored.
  enum class State {
    kFiring = 0,
    kRecovered = 1,        // `value` is the current one
    kDataStopped = 2,      // the series ended, which is not a recovery; `value` is the last seen
    kEndedLastFiring = 3,  // ended, and `value`, if any, is the last one that fired
    kRuleRemoved = 4,      // its rule was deleted, disabled or changed, which is not a recovery
  };

  // The alert's identity, as 16 hex digits. The same at every level.
  std::string fingerprint;
  // Opaque to delivery, and handed back in reports: whatever ties this to a rule or a history.
  std::string reference;
  Labels labels;
  Labels annotations;
  State state = State::kFiring;
  Level level = Level::kWarning;
  std::optional<double> value;
  Millis starts_at = 0;
  Millis ends_at = 0;  // ignored while firing
  std::string generator_url;

  // For the outbox. Which of the alert's times of firing this is about.
  uint64_t episode = 0;
  // False if it is only listed, because it is in the same group as the news or it is a repeat.
  bool news = true;
  // The destination is known to have accepted this episode's start.
  bool told = true;

  bool firing() const { return state == State::kFiring; }
  bool operator==(const NoticeAlert&) const = default;
};

// Places in a notice's list of alerts.
using AlertIndexes = std::vector<uint32_t>;

// How a notice lets its reader act, and where it goes in a chat. Set for one attempt and never
// stored, since whoever has one of the first three can acknowledge.
struct NoticeActions {
  std::string link;
  std::string button;      // the value of its buttons
  std::string reply_code;  // to be named in an answer by SMS
  std::string status;      // who has acknowledged or silenced its alerts, on lines
  // A SendResult's `message_id`: the message that this replaces, or in whose thread it goes.
  std::string edits;
  std::string follows;

  bool operator==(const NoticeActions&) const = default;
};

struct Notice {
  // These numbers are stored.
  enum class Reason {
    kFirst = 0,
    kNewAlerts = 1,
    kSomeResolved = 2,
    kAllResolved = 3,
    kRepeat = 4,
    kLevelChanged = 5,
    kEscalated = 6,
    kFlapping = 7,
    kTest = 8,
    kDigest = 9,  // made by the outbox
  };

  std::string workspace;
  // The receiver or contact, as the body of a webhook names it.
  std::string receiver;
  // Constant for a group of alerts.
  std::string group_key;
  Labels group_labels;
  // The base of every link, without a final slash.
  std::string external_url;
  Reason reason = Reason::kFirst;
  // Never empty.
  std::vector<NoticeAlert> alerts;
  Millis created_at = 0;
  // The ids of other destinations that get the same news. None of them is used as a fallback.
  std::vector<std::string> also_told;

  // The outbox sets these three.
  // 32 hex digits, the same on every attempt, also after a restart.
  std::string idempotency_key;
  // For a copy sent because another destination kept failing: that destination's id.
  std::string fallback_for;
  // For a digest: how many notices it stands for.
  int digest_of = 0;

  // It only says again what the destination refused, which a fallback has already heard.
  bool retry = false;
  // The `labels` of its route, rendered.
  Labels route_labels;
  NoticeActions actions;

  // The same notice, with the same idempotency key, but only these of its alerts.
  Notice Part(const AlertIndexes& places) const;

  // A digest may hold several events of one alert, side by side and oldest first. This says
  // whether `alert`, an element of `alerts`, fires and no later event follows it.
  bool StillFires(const NoticeAlert& alert) const;
  // Whether any alert still fires.
  bool firing() const;
  // The highest among the firing alerts or, if none fires, among all.
  Level level() const;
  // The pairs that all alerts share.
  Labels CommonLabels() const;
  Labels CommonAnnotations() const;

  bool operator==(const Notice&) const = default;
};

// As the webhook's `notification_reason`, such as "first notification".
std::string_view ReasonText(Notice::Reason reason);

// "recovered", "data_stopped", "ended" or "rule_removed"; "" for a firing alert.
std::string_view EndingName(NoticeAlert::State state);

// Merges notices, given oldest first. Alerts come in the order of the highest level that each
// reached and, within a level, those that still fire come first. An alert's own events stay side
// by side and in order; the only event left out is one that the next merely repeats.
// The same notices always give the same digest, with the same idempotency key.
Notice MakeDigest(std::span<const Notice> notices);

// A notice of one made-up firing alert, which says that it is a test.
Notice TestNotice(std::string workspace, std::string receiver, std::string external_url,
                  Millis now);

}  // namespace tocsin::rules

// Acknowledges or silences the alerts that a notice showed, whichever way its reader answered.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rules/notify/actions/sent_notices.h"
#include "rules/notify/notify_service.h"

namespace tocsin::server {

struct NoticeAction {
  std::optional<Millis> silence_for;  // without it, the alerts are acknowledged
};

// "acknowledge", or "silence" with a duration of up to a day; "" is an hour.
absl::StatusOr<NoticeAction> ParseNoticeAction(std::string_view verb, std::string_view duration);

struct Actor {
  std::string name;
  std::string means;    // such as "SMS reply"
  std::string account;  // the provider's id of the person, for the record of changes
};

// How an alert of a notice stands.
struct AlertOutcome {
  Labels labels;  // empty once it has ended
  Labels annotations;
  bool can_act = false;  // it is still what the notice showed
  bool acknowledged = false;
  bool refused = false;  // the action was not applied, although the alert goes on
  std::string words;     // such as "Acknowledged by primary (SMS reply)"
};

// The channel that the notice went to. NotFound unless it still has that address, and may still
// act in that way.
absl::StatusOr<std::shared_ptr<const rules::Destination>> RecipientOf(
    const rules::NotifyService& notify, const rules::SentNotice& sent);

// These two give one outcome for each of the notice's `alerts`.
std::vector<AlertOutcome> OutcomesOf(const rules::NotifyService& notify,
                                     const rules::SentNotice& sent);
// Leaves alone an alert that has ended, fires anew or has risen in level. Repeating it changes
// nothing.
absl::StatusOr<std::vector<AlertOutcome>> ActOn(rules::NotifyService& notify,
                                                const rules::SentNotice& sent,
                                                const NoticeAction& action, const Actor& actor);

// Such as "CardHot gpu=3", on one line.
std::string AlertTitle(const Labels& labels);

}  // namespace tocsin::server

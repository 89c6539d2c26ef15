// Text messages, which are billed, and limited, by the segment.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "rules/notify/outbox/notice.h"
#include "rules/template/notice_template.h"

namespace tocsin::rules {

// A segment holds 160 characters of the GSM alphabet, or 153 when there are several. One other
// character makes that 70 and 67.
int CountSmsSegments(std::string_view text);

struct SmsStyle {
  int max_segments = 2;
  NoticeTemplate text;  // if empty, the built-in wording
};

// State, level, name and value of the most urgent alerts, then whatever fits of their summary and
// labels, how many more there are, and a link if one fits. Look-alikes stand in for signs that
// GSM's alphabet lacks.
std::string SmsText(const Notice& notice, const SmsStyle& style, Millis now);

inline constexpr size_t kMaxReplyCodeDigits = 6;

// The alerts that SmsText names if the notice has a `reply_code`. A text of the user's own stands
// for all of them.
AlertIndexes AlertsInSms(const Notice& notice, const SmsStyle& style);

// Digits, after a "+" if the number has a country code. Spaces, dashes, dots and brackets are
// dropped, and a leading 00 is a "+". Nothing if it is not a phone number.
std::optional<std::string> NormalizePhoneNumber(std::string_view text);

}  // namespace tocsin::rules

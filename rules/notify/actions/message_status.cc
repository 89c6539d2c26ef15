#include "rules/notify/actions/message_status.h"

#include <fmt/core.h>

#include <map>

#include "base/strings.h"
#include "rules/notify/actions/sent_notices.h"
#include "rules/notify/notify_service.h"
#include "rules/notify/senders/encoding.h"

namespace tocsin::rules {
namespace {

using StatusCounts = std::map<std::string, size_t>;

// Even with every character escaped, they stay within the 3,000 of one of Slack's texts.
std::string StatusLines(const StatusCounts& counts, size_t total) {
  constexpr size_t kMaxLines = 2;
  std::string text;
  size_t lines = 0;
  for (const auto& [words, count] : counts) {
    if (++lines > kMaxLines) return text + fmt::format("and {} more\n", counts.size() - kMaxLines);
    text += count == total ? words + "\n" : fmt::format("{}: {} of {}\n", words, count, total);
  }
  return text;
}

std::string ByWhom(const std::string& name) {
  return name.empty() ? "" : " by " + Shorten(OnOneLine(name), 100);
}

}  // namespace

MessageStatus StatusOfMessage(const NotifyService& service, const Notice& notice,
                              const std::string& acknowledged) {
  MessageStatus status;
  StatusCounts acknowledgements;
  StatusCounts silences;
  StatusCounts ends;
  size_t total = 0;
  service.Read(notice.workspace, [&](const Dispatcher& dispatcher, Millis now) {
    for (const NoticeAlert& alert : notice.alerts) {
      if (!notice.StillFires(alert)) continue;
      ++total;
      const AlertHandling handling = dispatcher.HandlingOf(now, ShownIn(notice, alert));
      if (handling.alert == nullptr) {
        // Only the notice of its end can say whether it has recovered.
        ++ends["No longer firing"];
        continue;
      }
      status.any_unresolved = true;
      status.any_open |= handling.acknowledgement == nullptr && handling.silence == nullptr;
      if (handling.acknowledgement != nullptr) {
        ++acknowledgements["Acknowledged" + ByWhom(handling.acknowledgement->by)];
      }
      if (const Silence* silence = handling.silence; silence != nullptr) {
        ++silences[fmt::format(
            "Silenced{} until {}", ByWhom(silence->created_by),
            FormatUtc("%Y-%m-%d %H:%M UTC", silence->NextChange(now).value_or(now)))];
      }
    }
  });
  status.acknowledged = status.any_unresolved ? StatusLines(acknowledgements, total) : acknowledged;
  status.text = status.acknowledged + StatusLines(silences, total) + StatusLines(ends, total);
  if (!status.text.empty()) status.text.pop_back();
  return status;
}

}  // namespace tocsin::rules

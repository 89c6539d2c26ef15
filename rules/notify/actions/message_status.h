// What a chat message says below its notice: who has acted on its alerts.
#pragma once

#include <string>

#include "rules/notify/outbox/notice.h"

namespace tocsin::rules {

class NotifyService;

struct MessageStatus {
  std::string text;          // on lines; empty while nothing has happened
  std::string acknowledged;  // those of its lines that stay after the end
  bool any_unresolved = false;
  bool any_open = false;  // unresolved, and neither acknowledged nor silenced

  // Differs whenever the message has to.
  std::string Version() const { return text + (any_open ? "\n+" : "\n-"); }
};

// `acknowledged` is from the message's last status.
MessageStatus StatusOfMessage(const NotifyService& service, const Notice& notice,
                              const std::string& acknowledged);

}  // namespace tocsin::rules

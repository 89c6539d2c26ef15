// A destination: one channel of one contact or receiver.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/clock.h"
#include "rules/model/level.h"
#include "rules/notify/outbox/sender.h"

namespace tocsin::rules {

// `burst` attempts at once, then one every `interval`.
struct RateLimit {
  // Limits with the same name are one allowance, as for all the phones behind one SMS account.
  std::string name;
  int burst = 1;
  Millis interval = kSecond;
};

// How the reader of a notice can acknowledge or silence. These numbers are stored.
enum class ActionKind { kNone = 0, kLink = 1, kButton = 2, kReply = 3 };

enum class MessageUpdates {
  kNone,       // each notice is a message of its own
  kSilent,     // a group's later notices replace its first, as in Alertmanager
  kAnnounced,  // the message also shows who acted, and what still fires is told in its thread
};

struct Destination {
  // Stored, and the same across restarts and changes of address:
  // "contact/<workspace>/<name>/<channel>[/<index>]" or "receiver/<name>/<channel>/<index>",
  // followed by "/<address>" for one of several recipients of a mail.
  std::string id;
  // The name of the contact or receiver.
  std::string owner;
  // Such as "webhook", "email", "sms", "voice" or "slack".
  std::string channel;
  // Safe to show: a mail address, a phone number, or a URL's scheme, host and port.
  std::string address;
  // Differs whenever a setting does. Not stored.
  uint64_t revision = 0;

  // For whoever decides what to enqueue: the outbox delivers all that it is given, and heeds
  // these only when it makes copies for a fallback.
  Level min_level = Level::kInfo;
  bool send_resolved = true;

  // A backlog of this many notices goes out as one digest; 0 means never.
  int digest_from = 0;
  std::vector<RateLimit> rate_limits;

  // The ids of the destinations that get a copy of a notice which this one rejects, or cannot
  // deliver after failing for `fallback_after`. They are also told when those alerts end.
  std::vector<std::string> fallback;
  Millis fallback_after = 5 * kMinute;

  std::shared_ptr<const Sender> sender;

  ActionKind actions = ActionKind::kNone;
  MessageUpdates updates = MessageUpdates::kNone;
  // With kReply: the alerts that the text of a notice has room for.
  std::function<AlertIndexes(const Notice&)> listed;
};

}  // namespace tocsin::rules

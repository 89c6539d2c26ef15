// One attempt to hand a notice to a provider.
#pragma once

#include <atomic>
#include <string>

#include "base/clock.h"
#include "rules/notify/outbox/notice.h"

namespace tocsin::rules {

struct SendResult {
  enum class Verdict {
    kDelivered,
    kRetry,     // may work later
    kRejected,  // the same request would be refused again, until someone mends the cause
  };

  Verdict verdict = Verdict::kDelivered;
  // The provider's answer or the cause of the failure: one short line that holds no secret.
  std::string answer;
  // With kRetry: the least wait that the provider asked for.
  Millis retry_after = 0;
  // With kRetry: the notice may have arrived all the same, as when no reply came in time.
  bool maybe_delivered = false;
  // The cause may lie in this notice, as with HTTP 400 or 500, so that another might be accepted.
  // False if it is known to lie with the destination: no connection, a wrong token, a rate limit.
  bool may_depend_on_content = false;
  // With kRetry: it answered with an error of its own, such as 502. That is mostly an outage, but a
  // proxy says the same for an application that has crashed on one notice.
  bool server_error = false;
  // With kDelivered, from a chat whose messages can be edited.
  std::string message_id;
};

struct SendContext {
  // For signatures and dates.
  Millis now = 0;
  // If not null, the attempt ends within about a second of this becoming true.
  const std::atomic<bool>* cancelled = nullptr;
};

// Immutable, and so thread-safe.
class Sender {
 public:
  virtual ~Sender() = default;
  // Blocks until the provider answers, or for the sender's timeout.
  virtual SendResult Send(const Notice& notice, const SendContext& context) const = 0;
  // What the provider signs its requests to Tocsin with. Empty if it is to make none.
  virtual std::string SigningSecret() const { return ""; }
};

}  // namespace tocsin::rules

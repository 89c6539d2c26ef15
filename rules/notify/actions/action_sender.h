// Sends a notice with its link, buttons or reply code, and keeps one chat message for each
// incident up to date. Owns:
//
//   act/m/<destination id>\0<workspace>\0<group key>   a state::KeptMessage
#pragma once

#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "rules/notify/outbox/buffered_store.h"
#include "rules/notify/outbox/destination.h"

namespace tocsin::rules {

class NotifyService;
struct NotifyConfig;
struct MessageStatus;

// Null if there is none that can be told of the workspace's alerts, or if its contact is disabled.
const Destination* FindDestination(const NotifyConfig& config, std::string_view workspace,
                                   std::string_view id);

// Thread-safe.
class ActionSender {
 public:
  // Both must outlive the result.
  static absl::StatusOr<std::unique_ptr<ActionSender>> Open(NotifyService& service,
                                                            BufferedStore& store);

  // One attempt, in place of the destination's own Send.
  SendResult Send(const Destination& destination, const Notice& notice, const SendContext& context);

  std::vector<std::string> DestinationsWithMessages() const;
  // Edits one of the destination's messages that no longer says how its alerts stand, if there is
  // any, and forgets those that have nothing left to say. It blocks like Send.
  void UpdateMessages(const std::string& destination_id, const SendContext& context);

 private:
  struct ChatMessage;
  using Messages = std::map<std::string, std::shared_ptr<ChatMessage>, std::less<>>;

  ActionSender(NotifyService& service, BufferedStore& store) : service_(service), store_(store) {}

  SendResult SendWithActions(const Destination& destination, Notice notice,
                             const SendContext& context, bool offers_actions);
  // These four need the message's lock.
  SendResult Deliver(const Destination& destination, ChatMessage& message, const Notice& notice,
                     const SendContext& context);
  // Sends the notice and its status as the whole of a message: the one that exists if `edits`.
  SendResult Write(const Destination& destination, const ChatMessage& message, const Notice& notice,
                   const MessageStatus& status, bool edits, const SendContext& context);
  void Save(const ChatMessage& message);
  void Forget(ChatMessage& message);

  void NoteDigest(const Destination& destination, const Notice& digest);
  std::vector<std::shared_ptr<ChatMessage>> MessagesOf(const std::string& destination_id) const;

  NotifyService& service_;
  BufferedStore& store_;

  // Never held while waiting for a message's lock.
  mutable absl::Mutex mutex_;
  // By destination id, and then by key.
  std::map<std::string, Messages> messages_ ABSL_GUARDED_BY(mutex_);
  // By destination id: when it may next be sent an edit.
  std::map<std::string, Millis> edit_at_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tocsin::rules

#include "rules/notify/actions/action_sender.h"

#include <algorithm>
#include <mutex>
#include <optional>
#include <set>
#include <utility>

#include "base/log.h"
#include "base/status.h"
#include "rules/notify/actions/message_status.h"
#include "rules/notify/actions/sent_notices.h"
#include "rules/notify/config.h"
#include "rules/notify/notify_service.h"
#include "rules/notify/outbox/records.h"
#include "storage/record.h"
#include "tocsin/state/actions.pb.h"

namespace tocsin::rules {
namespace {

constexpr std::string_view kKeptMessagePrefix = "act/m/";
// Slack takes about 50 edits a minute.
constexpr Millis kEditPause = 1200;
constexpr Millis kEditRetry = 10 * kSecond;
constexpr Millis kLongestEditPause = kHour;
// How long a message whose alerts have ended waits for the notice of that.
constexpr Millis kAwaitEnd = kDay;

bool WasAccepted(const SendResult& result) {
  return result.verdict == SendResult::Verdict::kDelivered;
}

bool SpansGroups(const Notice& notice) {
  return notice.digest_of > 0 && notice.group_key == "digest";
}

// A provider's answer may quote the request, whole or cut short, and goes into history.
void RemoveToken(const std::string& token, std::string& answer) {
  if (token.size() < kNoticeNameDigits) return;
  const std::string name = token.substr(0, kNoticeNameDigits);
  for (size_t at = answer.find(name); at != std::string::npos; at = answer.find(name, at)) {
    answer.replace(at, answer.find_first_not_of("0123456789abcdef", at) - at, "<secret>");
  }
}

}  // namespace

struct ActionSender::ChatMessage {
  std::string destination_id;
  std::string key;
  // Held across requests, so that an older edit cannot land after a newer one. Guards the rest.
  std::mutex mutex;
  bool forgotten = false;
  std::string id;  // empty until it is posted
  Notice notice;
  std::optional<std::string> written;  // as in state::KeptMessage
  std::string acknowledged;
  std::optional<Millis> ended_at;  // when its alerts were first seen to have ended
};

const Destination* FindDestination(const NotifyConfig& config, std::string_view workspace,
                                   std::string_view id) {
  const auto among = [id](const std::vector<Destination>& destinations) -> const Destination* {
    const auto found = std::ranges::find(destinations, id, &Destination::id);
    return found == destinations.end() ? nullptr : &*found;
  };
  for (const Contact& contact : config.contacts) {
    if (contact.workspace != workspace || contact.disabled) continue;
    if (const Destination* found = among(contact.destinations)) return found;
  }
  for (const Receiver& receiver : config.RoutingFor(workspace).receivers) {
    if (const Destination* found = among(receiver.destinations)) return found;
  }
  return nullptr;
}

absl::StatusOr<std::unique_ptr<ActionSender>> ActionSender::Open(NotifyService& service,
                                                                 BufferedStore& store) {
  std::unique_ptr<ActionSender> opened(new ActionSender(service, store));
  std::map<std::string, Messages> messages;
  const auto load = [&messages](std::string_view key, std::string_view bytes) {
    const Record<state::KeptMessage> record(bytes);
    std::optional<Notice> notice = DecodeNotice(record->notice());
    // The incident then gets a new message.
    if (!record.ok() || !notice) return absl::OkStatus();
    const auto message = std::make_shared<ChatMessage>();
    message->key = key;
    message->destination_id = key.substr(0, key.find('\0')).substr(kKeptMessagePrefix.size());
    message->id = record->message_id();
    message->notice = *std::move(notice);
    message->written = IfSet(record->has_written(), record->written());
    message->acknowledged = record->acknowledged();
    messages[message->destination_id][message->key] = message;
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(ForEachRecord(store.stored(), kKeptMessagePrefix, load));
  const absl::MutexLock lock(&opened->mutex_);
  opened->messages_ = std::move(messages);
  return opened;
}

SendResult ActionSender::SendWithActions(const Destination& destination, Notice notice,
                                         const SendContext& context, bool offers_actions) {
  std::string token;
  if (offers_actions && destination.actions != ActionKind::kNone) {
    const absl::StatusOr<std::string> added =
        service_.sent_notices().Add(context.now, destination, notice);
    if (!added.ok()) {
      LogWarning("the notice to {} cannot be acted on: {}", destination.id,
                 Message(added.status()));
    }
    token = added.value_or("");
  }
  if (destination.actions == ActionKind::kButton) notice.actions.button = token;
  if (destination.actions == ActionKind::kReply) notice.actions.reply_code = token;
  // A browser sends what follows the "#" to no server, proxy or other site.
  if (destination.actions == ActionKind::kLink && !token.empty()) {
    notice.actions.link = notice.external_url + "/act#" + token;
  }
  SendResult result = destination.sender->Send(notice, context);
  RemoveToken(token, result.answer);
  return result;
}

SendResult ActionSender::Send(const Destination& destination, const Notice& notice,
                              const SendContext& context) {
  if (destination.updates == MessageUpdates::kNone) {
    if (destination.actions == ActionKind::kNone) return destination.sender->Send(notice, context);
    return SendWithActions(destination, notice, context, /*offers_actions=*/true);
  }
  const std::string key = std::string(kKeptMessagePrefix) + destination.id + '\0' +
                          notice.workspace + '\0' +
                          (SpansGroups(notice) ? notice.idempotency_key : notice.group_key);
  while (true) {
    absl::ReleasableMutexLock table_lock(&mutex_);
    std::shared_ptr<ChatMessage>& entry = messages_[destination.id][key];
    if (entry == nullptr) {
      entry = std::make_shared<ChatMessage>();
      entry->destination_id = destination.id;
      entry->key = key;
    }
    const std::shared_ptr<ChatMessage> message = entry;
    table_lock.Release();

    std::unique_lock lock(message->mutex);
    if (message->forgotten) continue;
    SendResult result = Deliver(destination, *message, notice, context);
    if (message->id.empty() || (message->written && !message->notice.firing())) {
      Forget(*message);
    } else if (WasAccepted(result)) {
      Save(*message);
    }
    lock.unlock();
    if (WasAccepted(result) && SpansGroups(notice)) NoteDigest(destination, notice);
    return result;
  }
}

SendResult ActionSender::Write(const Destination& destination, const ChatMessage& message,
                               const Notice& notice, const MessageStatus& status, bool edits,
                               const SendContext& context) {
  Notice whole = notice;
  whole.actions = {.status = status.text, .edits = edits ? message.id : ""};
  return SendWithActions(destination, std::move(whole), context, status.any_open);
}

SendResult ActionSender::Deliver(const Destination& destination, ChatMessage& message,
                                 const Notice& notice, const SendContext& context) {
  const bool announces = destination.updates == MessageUpdates::kAnnounced;
  const auto lists_an_alert_again = [&] {
    std::set<std::pair<std::string_view, Millis>> known;
    for (const NoticeAlert& alert : message.notice.alerts) {
      if (alert.firing()) known.emplace(alert.fingerprint, alert.starts_at);
    }
    return std::ranges::any_of(notice.alerts, [&](const NoticeAlert& alert) {
      return known.contains({alert.fingerprint, alert.starts_at});
    });
  };
  // The alerts that the message has may only be left out because they are silenced.
  const auto goes_on = [&] { return StatusOfMessage(service_, message.notice, "").any_unresolved; };
  const bool continues =
      !message.id.empty() &&
      (announces ? lists_an_alert_again() || goes_on() : notice.reason != Notice::Reason::kFirst);
  const MessageStatus status =
      announces ? StatusOfMessage(service_, notice, continues ? message.acknowledged : "")
                : MessageStatus();

  SendResult result = Write(destination, message, notice, status, continues, context);
  bool written = WasAccepted(result);
  // The message may have been deleted, or be too old to edit.
  const bool posts = !continues || result.verdict == SendResult::Verdict::kRejected;
  if (continues && posts) {
    result = Write(destination, message, notice, status, /*edits=*/false, context);
    written = WasAccepted(result);
  } else if (continues && announces && (notice.firing() || notice.digest_of > 0)) {
    // An edit makes no sound, so this is what counts as telling. UpdateMessages makes up for an
    // edit that failed.
    Notice reply = notice;
    reply.actions.follows = message.id;
    result = SendWithActions(destination, std::move(reply), context,
                             destination.actions == ActionKind::kLink);
  }
  if (!WasAccepted(result)) return result;
  if (posts) message.id = result.message_id;
  message.notice = notice;
  message.written = IfSet(written, status.Version());
  message.acknowledged = status.acknowledged;
  message.ended_at.reset();
  return result;
}

void ActionSender::NoteDigest(const Destination& destination, const Notice& digest) {
  std::map<std::pair<std::string_view, Millis>, const NoticeAlert*> latest;
  for (const NoticeAlert& alert : digest.alerts)
    latest[{alert.fingerprint, alert.starts_at}] = &alert;
  for (const std::shared_ptr<ChatMessage>& message : MessagesOf(destination.id)) {
    const std::scoped_lock lock(message->mutex);
    Notice& notice = message->notice;
    if (message->forgotten || notice.workspace != digest.workspace) continue;
    bool changed = false;
    for (NoticeAlert& alert : notice.alerts) {
      const auto found = latest.find({alert.fingerprint, alert.starts_at});
      if (found == latest.end() || !notice.StillFires(alert)) continue;
      if (found->second->firing() && found->second->level == alert.level) continue;
      alert = *found->second;
      changed = true;
    }
    if (!changed) continue;
    message->written.reset();
    Save(*message);
  }
}

void ActionSender::UpdateMessages(const std::string& destination_id, const SendContext& context) {
  {
    const absl::MutexLock lock(&mutex_);
    const Millis wait = edit_at_[destination_id] - context.now;
    if (wait > 0 && wait <= kLongestEditPause) return;
  }
  const std::shared_ptr<const NotifyConfig> config = service_.config();
  for (const std::shared_ptr<ChatMessage>& message : MessagesOf(destination_id)) {
    const std::unique_lock lock(message->mutex, std::try_to_lock);
    if (!lock.owns_lock() || message->forgotten || message->id.empty()) continue;
    const MessageStatus status = StatusOfMessage(service_, message->notice, message->acknowledged);
    if (status.any_unresolved) {
      message->ended_at.reset();
    } else if (!message->ended_at) {
      message->ended_at = context.now;
    } else if (context.now - *message->ended_at > kAwaitEnd) {
      Forget(*message);
      continue;
    }
    if (message->written == status.Version()) continue;
    const Destination* destination =
        FindDestination(*config, message->notice.workspace, destination_id);
    if (destination == nullptr || destination->updates != MessageUpdates::kAnnounced) continue;

    message->acknowledged = status.acknowledged;
    const SendResult result =
        Write(*destination, *message, message->notice, status, /*edits=*/true, context);
    const bool retries = result.verdict == SendResult::Verdict::kRetry;
    if (!retries) {
      if (!WasAccepted(result)) {
        LogWarning("a message to {} cannot be updated: {}", destination_id, result.answer);
      }
      message->written = status.Version();
      message->notice.firing() ? Save(*message) : Forget(*message);
    }
    const Millis pause =
        retries ? std::clamp(result.retry_after, kEditRetry, kLongestEditPause) : kEditPause;
    const absl::MutexLock table_lock(&mutex_);
    edit_at_[destination_id] = context.now + pause;
    return;
  }
}

void ActionSender::Save(const ChatMessage& message) {
  state::KeptMessage record;
  record.set_message_id(message.id);
  record.set_notice(EncodeRecord(message.notice));
  if (message.written) record.set_written(*message.written);
  record.set_acknowledged(message.acknowledged);
  KeyValueBatch batch;
  batch.Put(message.key, record.SerializeAsString());
  store_.Commit(batch).IgnoreError();  // It is buffered, and Problems reports the trouble.
}

void ActionSender::Forget(ChatMessage& message) {
  message.forgotten = true;
  KeyValueBatch batch;
  batch.Delete(message.key);
  if (!message.notice.alerts.empty()) store_.Commit(batch).IgnoreError();  // As in Save.
  const absl::MutexLock lock(&mutex_);
  Messages& others = messages_[message.destination_id];
  others.erase(message.key);
  if (!others.empty()) return;
  messages_.erase(message.destination_id);
  edit_at_.erase(message.destination_id);
}

std::vector<std::string> ActionSender::DestinationsWithMessages() const {
  const absl::MutexLock lock(&mutex_);
  std::vector<std::string> ids;
  ids.reserve(messages_.size());
  for (const auto& entry : messages_) ids.push_back(entry.first);
  return ids;
}

std::vector<std::shared_ptr<ActionSender::ChatMessage>> ActionSender::MessagesOf(
    const std::string& destination_id) const {
  const absl::MutexLock lock(&mutex_);
  std::vector<std::shared_ptr<ChatMessage>> all;
  const auto found = messages_.find(destination_id);
  if (found == messages_.end()) return all;
  all.reserve(found->second.size());
  for (const auto& entry : found->second) all.push_back(entry.second);
  return all;
}

}  // namespace tocsin::rules

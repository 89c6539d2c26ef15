// What each notice showed to whom, so that an action applies to that and nothing else. Owns:
//
//   act/key          the key that signs tokens
//   act/n/<name>     a state::SentNotice
//   act/r/<hash>     when a provider's request was taken, a zigzag varint
//
// A name is 10 hex digits of the second at which the notice expires, and 16 of its contents. A
// token is a name and 32 hex digits of its signature. Tokens are not stored.
#pragma once

#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "rules/notify/alert_status.h"
#include "rules/notify/outbox/buffered_store.h"
#include "rules/notify/outbox/destination.h"

namespace tocsin::rules {

// A link or a reply code works this long after it was sent, and up to an hour more.
inline constexpr Millis kActionLifetime = kDay;
inline constexpr size_t kNoticeNameDigits = 26;

struct SentNotice {
  ActionKind kind = ActionKind::kNone;
  std::string workspace;
  std::string destination_id;
  std::string address;
  std::vector<ShownAlert> alerts;    // those that fired
  std::vector<ShownAlert> unlisted;  // those that a text only counted
};

ShownAlert ShownIn(const Notice& notice, const NoticeAlert& alert);

// Thread-safe.
class SentNotices {
 public:
  // `store` must outlive the result.
  static absl::StatusOr<std::unique_ptr<SentNotices>> Open(BufferedStore& store);

  // Records the notice, and returns its token or, for kReply, its reply code. Empty if it shows
  // nothing that fires. Attempts within the same hour get the same.
  absl::StatusOr<std::string> Add(Millis now, const Destination& destination, const Notice& notice);

  // NotFound unless the token was made here for this kind, and has not expired.
  // A button lasts a week longer than a link, since Slack signs each press.
  absl::StatusOr<SentNotice> Find(Millis now, ActionKind kind, std::string_view token) const;
  // The same for a text to a phone.
  absl::StatusOr<SentNotice> FindText(Millis now, const std::string& number,
                                      const std::string& code) const;
  // The codes of the texts to a phone that have not expired, those of the latest hour first.
  std::vector<std::string> ReplyCodes(Millis now, const std::string& number) const;

  // AlreadyExists if a request with this id has been taken before.
  absl::Status TakeRequest(Millis now, std::string_view id);

  absl::Status DropOld(Millis now);

 private:
  explicit SentNotices(BufferedStore& store) : store_(store) {}

  absl::StatusOr<std::string> SigningKey();
  // `seed` decides which of the free codes it is.
  absl::StatusOr<std::string> ReserveCode(const std::string& number, const std::string& name,
                                          std::string seed);
  absl::StatusOr<SentNotice> Read(Millis now, ActionKind kind, std::string_view name) const;

  BufferedStore& store_;
  absl::Mutex request_mutex_;

  mutable absl::Mutex mutex_;
  std::string key_ ABSL_GUARDED_BY(mutex_);  // empty until the first notice
  // By phone number and reply code.
  std::map<std::pair<std::string, std::string>, std::string> names_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tocsin::rules

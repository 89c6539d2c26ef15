#include "rules/notify/actions/sent_notices.h"

#include <openssl/rand.h>

#include <algorithm>
#include <functional>
#include <optional>

#include "base/bytes.h"
#include "base/numbers.h"
#include "base/sha256.h"
#include "base/status.h"
#include "rules/audit.h"
#include "rules/notify/senders/encoding.h"
#include "rules/notify/senders/sms_text.h"
#include "storage/record.h"
#include "tocsin/state/actions.pb.h"

namespace tocsin::rules {
namespace {

constexpr std::string_view kSigningKeyKey = "act/key";
constexpr std::string_view kSentNoticePrefix = "act/n/";
constexpr std::string_view kTakenRequestPrefix = "act/r/";
constexpr size_t kExpiryDigits = 10;
// Meanwhile its reply code is given to no other text, so that a late answer cannot hit that.
constexpr Millis kKeptAfterExpiry = 7 * kDay;

std::string ExpiryDigits(Millis time) {
  return fmt::format("{:010x}", std::max<Millis>(time, 0) / kSecond);
}

Millis ExpiryOf(std::string_view name) {
  return static_cast<Millis>(ParseDigits(name.substr(0, kExpiryDigits), 16).value_or(0)) * kSecond;
}

std::string SentNoticeKey(std::string_view name) {
  return std::string(kSentNoticePrefix).append(name);
}

std::string TokenOf(std::string_view key, ActionKind kind, std::string_view name) {
  const std::string signature = HmacSha256(key, fmt::format("{} {}", static_cast<int>(kind), name));
  return std::string(name) + LowerHex(signature.substr(0, 16));
}

state::SentNotice RecordOfSent(const Destination& destination, const Notice& notice) {
  std::vector<bool> listed(notice.alerts.size(), destination.actions != ActionKind::kReply);
  if (destination.actions == ActionKind::kReply) {
    for (const uint32_t place : destination.listed(notice)) listed[place] = true;
  }
  state::SentNotice record;
  record.set_kind(static_cast<uint32_t>(destination.actions));
  record.set_workspace(notice.workspace);
  record.set_destination_id(destination.id);
  record.set_address(destination.address);
  record.set_created_at(notice.created_at);
  for (size_t place = 0; place < notice.alerts.size(); ++place) {
    if (!notice.StillFires(notice.alerts[place])) continue;
    const ShownAlert shown = ShownIn(notice, notice.alerts[place]);
    state::SentNotice::Alert& alert = *record.add_alerts();
    alert.set_id(shown.id);
    alert.set_starts_at(shown.starts_at);
    alert.set_level(static_cast<uint32_t>(shown.level));
    alert.set_unlisted(!listed[place]);
  }
  return record;
}

}  // namespace

ShownAlert ShownIn(const Notice& notice, const NoticeAlert& alert) {
  return {ParseAlertId(alert.fingerprint).value_or(0), alert.starts_at, alert.level,
          notice.created_at};
}

absl::StatusOr<std::unique_ptr<SentNotices>> SentNotices::Open(BufferedStore& store) {
  std::unique_ptr<SentNotices> opened(new SentNotices(store));
  ASSIGN_OR_RETURN(const std::optional<std::string> key, store.Get(kSigningKeyKey));
  decltype(names_) names;
  // A damaged record must not keep the server from paging. Read reports it.
  const auto load = [&names](std::string_view record_key, std::string_view bytes) {
    const Record<state::SentNotice> record(bytes);
    if (record.ok() && !record->reply_code().empty()) {
      names[{record->address(), record->reply_code()}] =
          record_key.substr(kSentNoticePrefix.size());
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(ForEachRecord(store.stored(), kSentNoticePrefix, load));
  const absl::MutexLock lock(&opened->mutex_);
  opened->key_ = key.value_or("");
  opened->names_ = std::move(names);
  return opened;
}

absl::StatusOr<std::string> SentNotices::SigningKey() {
  constexpr int kKeyBytes = 32;
  const absl::MutexLock lock(&mutex_);
  if (!key_.empty()) return key_;
  std::string key(kKeyBytes, '\0');
  if (RAND_bytes(reinterpret_cast<unsigned char*>(key.data()), kKeyBytes) != 1) {
    return Unavailable("the system gives no random bytes");
  }
  KeyValueBatch batch;
  batch.Put(std::string(kSigningKeyKey), key);
  store_.Commit(batch).IgnoreError();  // It is buffered, and written ahead of any later change.
  return key_ = key;
}

absl::StatusOr<std::string> SentNotices::ReserveCode(const std::string& number,
                                                     const std::string& name, std::string seed) {
  constexpr int kTriesOfEachLength = 8;
  const absl::MutexLock lock(&mutex_);
  for (size_t digits = 4; digits <= kMaxReplyCodeDigits; ++digits) {
    for (int tries = 0; tries < kTriesOfEachLength; ++tries) {
      seed = Sha256(seed);
      std::string code = fmt::format("{:020}", ByteReader(seed).Fixed64()).substr(20 - digits);
      if (names_.try_emplace({number, code}, name).first->second == name) return code;
    }
  }
  return ResourceExhausted("no reply code is free for {}", number);
}

absl::StatusOr<std::string> SentNotices::Add(Millis now, const Destination& destination,
                                             const Notice& notice) {
  state::SentNotice record = RecordOfSent(destination, notice);
  if (std::ranges::all_of(record.alerts(), &state::SentNotice::Alert::unlisted)) return "";
  ASSIGN_OR_RETURN(const std::string key, SigningKey());
  const std::string name = ExpiryDigits((FloorDiv(now, kHour) + 1) * kHour + kActionLifetime) +
                           LowerHex(HmacSha256(key, record.SerializeAsString()).substr(0, 8));
  const std::string token = TokenOf(key, destination.actions, name);
  const bool is_text = destination.actions == ActionKind::kReply;
  ASSIGN_OR_RETURN(const std::optional<std::string> stored, store_.Get(SentNoticeKey(name)));
  if (stored) return is_text ? Record<state::SentNotice>(*stored)->reply_code() : token;
  if (is_text) {
    // A code cannot be foreseen, because the number that a text comes from can be forged.
    ASSIGN_OR_RETURN(const std::string code, ReserveCode(destination.address, name, token));
    record.set_reply_code(code);
  }
  KeyValueBatch batch;
  batch.Put(SentNoticeKey(name), record.SerializeAsString());
  store_.Commit(batch).IgnoreError();  // It is buffered, and Problems reports the trouble.
  return is_text ? record.reply_code() : token;
}

absl::StatusOr<SentNotice> SentNotices::Read(Millis now, ActionKind kind,
                                             std::string_view name) const {
  const Millis expires_at = ExpiryOf(name) + (kind == ActionKind::kButton ? kKeptAfterExpiry : 0);
  if (now >= expires_at) return NotFound("it has expired");
  ASSIGN_OR_RETURN(const std::optional<std::string> bytes, store_.Get(SentNoticeKey(name)));
  if (!bytes) return NotFound("its notice is not known");
  Record<state::SentNotice> record(*bytes);
  SentNotice sent{.kind = kind,
                  .workspace = record->workspace(),
                  .destination_id = record->destination_id(),
                  .address = record->address()};
  for (const state::SentNotice::Alert& alert : record->alerts()) {
    (alert.unlisted() ? sent.unlisted : sent.alerts)
        .push_back({alert.id(), alert.starts_at(), record.ToEnum(alert.level(), Level::kCritical),
                    record->created_at()});
  }
  RETURN_IF_ERROR(record.status(kSentNoticePrefix));
  return sent;
}

absl::StatusOr<SentNotice> SentNotices::Find(Millis now, ActionKind kind,
                                             std::string_view token) const {
  const std::string_view name = token.substr(0, kNoticeNameDigits);
  {
    const absl::MutexLock lock(&mutex_);
    if (key_.empty() || !IsSameSecret(token, TokenOf(key_, kind, name))) {
      return NotFound("it is incomplete, or was not made by this server");
    }
  }
  return Read(now, kind, name);
}

absl::StatusOr<SentNotice> SentNotices::FindText(Millis now, const std::string& number,
                                                 const std::string& code) const {
  absl::ReleasableMutexLock lock(&mutex_);
  const auto found = names_.find({number, code});
  if (found == names_.end()) return NotFound("no text to this phone had it");
  const std::string name = found->second;
  lock.Release();
  return Read(now, ActionKind::kReply, name);
}

std::vector<std::string> SentNotices::ReplyCodes(Millis now, const std::string& number) const {
  std::multimap<Millis, std::string, std::greater<>> by_expiry;
  const absl::MutexLock lock(&mutex_);
  for (auto entry = names_.lower_bound({number, ""});
       entry != names_.end() && entry->first.first == number; ++entry) {
    const Millis expires_at = ExpiryOf(entry->second);
    if (now < expires_at) by_expiry.emplace(expires_at, entry->first.second);
  }
  std::vector<std::string> codes;
  codes.reserve(by_expiry.size());
  for (const auto& entry : by_expiry) codes.push_back(entry.second);
  return codes;
}

absl::Status SentNotices::TakeRequest(Millis now, std::string_view id) {
  const std::string key = std::string(kTakenRequestPrefix) + LowerHex(Sha256(id).substr(0, 16));
  const absl::MutexLock lock(&request_mutex_);
  RETURN_IF_ERROR(store_.Flush());
  ASSIGN_OR_RETURN(const std::optional<std::string> taken, store_.Get(key));
  if (taken) return AlreadyExists("this request has been taken before");
  std::string time;
  PutSignedVarint(time, now);
  KeyValueBatch batch;
  batch.Put(key, time);
  return store_.Commit(batch);
}

absl::Status SentNotices::DropOld(Millis now) {
  const std::string first_kept = ExpiryDigits(now - kKeptAfterExpiry);
  {
    const absl::MutexLock lock(&mutex_);
    std::erase_if(names_, [&](const auto& entry) { return entry.second < first_kept; });
  }
  KeyValueBatch batch;
  const KeyRange old = {std::string(kSentNoticePrefix), SentNoticeKey(first_kept)};
  ASSIGN_OR_RETURN(const std::optional<std::string> any, FirstKey(store_.stored(), old));
  if (any) batch.DeleteRange(old.begin, old.end);
  // Twilio's requests carry no time, so only their ids tell a replay.
  const auto drop_if_old = [&](std::string_view key, std::string_view time) {
    if (ByteReader(time).SignedVarint() < now - kAuditRetention) batch.Delete(std::string(key));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(ForEachRecord(store_.stored(), kTakenRequestPrefix, drop_if_old));
  return batch.empty() ? absl::OkStatus() : store_.Commit(batch);
}

}  // namespace tocsin::rules

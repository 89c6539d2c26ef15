#include "server/api/v1/rotas/calendar_secrets.h"

#include <absl/synchronization/mutex.h>

#include <optional>

#include "base/encoding.h"
#include "base/status.h"
#include "rules/audit.h"
#include "server/auth/token_record.h"

namespace tocsin::server {
namespace {

constexpr size_t kCalendarSecretBytes = 24;

// By its hash, so that the time of a lookup says nothing of the stored secrets.
std::string CalendarSecretKey(std::string_view secret) {
  return "rota/s/" + LowerHex(HashSecret(secret));
}

}  // namespace

absl::StatusOr<std::string> CalendarSecretOf(KeyValueStore& state, const CalendarId& calendar,
                                             bool reset, Millis now, std::string_view who) {
  // Two calls at once would leave a secret that no reset ends.
  static absl::Mutex mutex;
  const absl::MutexLock lock(&mutex);
  const std::string name = calendar.workspace + '\0' + calendar.rota;
  const std::string key = "rota/c/" + name;
  ASSIGN_OR_RETURN(const std::optional<std::string> old, state.Get(key));
  if (old && !reset) return *old;

  ASSIGN_OR_RETURN(std::string secret, RandomHex(kCalendarSecretBytes));
  KeyValueBatch batch;
  if (old) batch.Delete(CalendarSecretKey(*old));
  batch.Put(key, secret);
  batch.Put(CalendarSecretKey(secret), name);
  rules::RecordChange(calendar.workspace,
                      {.time = now,
                       .who = std::string(who),
                       .action = old ? "reset" : "create",
                       .kind = "calendar",
                       .name = calendar.rota},
                      batch);
  RETURN_IF_ERROR(state.Commit(batch));
  return secret;
}

absl::StatusOr<CalendarId> FindCalendar(const KeyValueStore& state, std::string_view secret) {
  ASSIGN_OR_RETURN(const std::optional<std::string> name, state.Get(CalendarSecretKey(secret)));
  if (!name) return NotFound("there is no calendar at this address; it may have been reset");
  const size_t end = name->find('\0');
  return CalendarId{name->substr(0, end), name->substr(end + 1)};
}

}  // namespace tocsin::server

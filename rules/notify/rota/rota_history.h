// What each rota was at each time. Owns the keys that start with "rota/v/":
//
//   rota/v/<workspace>\0<rota>\0<since, as 8 bytes, highest first>  a state::RotaSchedule
#pragma once

#include <absl/status/status.h>
#include <absl/synchronization/mutex.h>

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "rules/notify/rota/schedule.h"
#include "storage/key_value_store.h"

namespace tocsin::rules {

struct NotifyConfig;

// Thread-safe.
class RotaHistory {
 public:
  // A record that cannot be read is logged and left out.
  absl::Status Load(const KeyValueStore& store);

  // Adds a version for each rota that `config` has changed. One that is gone gets an empty one.
  void Record(const NotifyConfig& config, Millis now, KeyValueBatch& batch);
  // Forgets the versions that had ended by then.
  void DropBefore(Millis time, KeyValueBatch& batch);

  // Oldest first; the last one is in effect. Empty if there was never such a rota.
  std::vector<RotaVersion> Versions(std::string_view workspace, std::string_view rota) const;

  // For a backtest: makes each rota of `config` follow its recorded versions. A rota that differs
  // from its latest version is a proposal, and is left as it is.
  void AddPast(NotifyConfig& config) const;

 private:
  using RotaId = std::pair<std::string, std::string>;  // workspace and name

  mutable absl::Mutex mutex_;
  std::map<RotaId, std::vector<RotaVersion>> versions_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tocsin::rules

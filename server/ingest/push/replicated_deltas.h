// Keeps a journal of deltas in a cluster's state store, where the next leader finds it.
// docs/storage-format.md has the keys.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include <cstdint>

#include "storage/key_value_store.h"
#include "tocsin/state/ingest.pb.h"

namespace tocsin::server {

// Not thread-safe.
class ReplicatedDeltas {
 public:
  // Of each kind of fingerprint it keeps the latest `kept`, and a few more. `state` must outlive
  // this.
  ReplicatedDeltas(KeyValueStore& state, uint64_t kept) : state_(state), kept_(kept) {}

  // Gives `apply` the stored records. Call it first.
  absl::Status Load(absl::FunctionRef<void(state::DeltaRecord)> apply);
  // Adds a record to the next Save.
  void Add(const state::DeltaRecord& record);
  absl::Status Save();

 private:
  // Records of fingerprints, each under the number of those that came before it.
  struct Sequence {
    const char* prefix;
    uint64_t end = 0;
    uint64_t trimmed_at = 0;  // the end when old records were last deleted
  };

  void Append(Sequence& sequence, const state::DeltaRecord& record);

  KeyValueStore& state_;
  const uint64_t kept_;
  // Apart, since a request is remembered for far longer than its many points.
  Sequence points_ = {"deltas/p/"};
  Sequence requests_ = {"deltas/r/"};
  KeyValueBatch unsaved_;
};

}  // namespace tocsin::server

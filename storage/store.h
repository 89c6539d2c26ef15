// The storage library keeps time series on one disk. Start here. Its interface has three parts:
// SampleStore reads and writes, StoreAdmin is for upkeep and operators, and Store adds what only a
// store in a local folder can do. A cluster implements the first two.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <filesystem>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/strings.h"
#include "storage/sample_store.h"
#include "storage/store_admin.h"
#include "storage/store_options.h"

namespace tocsin {

// Thread-safe. It starts no thread of its own: its owner calls Sync and Maintain.
class Store : public SampleStore, public StoreAdmin {
 public:
  // Opens or creates the store in `folder` and replays its journal. `clock` must outlive it. On a
  // full disk it opens for reading, and takes writes once Maintain has found or made room.
  static absl::StatusOr<std::unique_ptr<Store>> Open(const std::filesystem::path& folder,
                                                     const StoreOptions& options,
                                                     const Clock& clock);

  // Makes what was written survive a power cut. Call it twice a second; it is free when idle.
  virtual absl::Status Sync() = 0;

  // Makes `folder`, which must not exist, a store that has every write acknowledged before the
  // call. On the same file system it shares the sealed files and copies only the journal. Writes do
  // not wait for it.
  virtual absl::Status Checkpoint(const std::filesystem::path& folder) = 0;

  // Which of them are in memory, and so are no new series for the limits.
  virtual absl::StatusOr<std::vector<bool>> AreActive(std::string_view workspace,
                                                      std::span<const Labels> series) const = 0;
  // Stats().active_series, by workspace.
  virtual StringMap<size_t> ActiveSeries() const = 0;
  virtual SeriesUsage UsageOf(std::string_view workspace) const = 0;

  // Delete, for a caller that must know which of the writes beside it stay. Those that start once
  // `at_cutoff` has been called do, its own included. An error from it ends the deletion.
  virtual absl::Status DeleteWithCutoff(std::span<const Selection> selections,
                                        absl::FunctionRef<absl::Status()> at_cutoff) = 0;

  const query::PushDown* push_down() const final { return nullptr; }
};

}  // namespace tocsin

// The routes for operators: deleting series, and backups.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include <functional>
#include <string_view>

#include "base/strings.h"
#include "server/api/read_api.h"
#include "storage/data_folder.h"
#include "storage/key_value_store.h"
#include "storage/store.h"

namespace tocsin::server {

class HttpRouter;

inline constexpr std::string_view kDeleteSeriesPath = "/api/v1/admin/tsdb/delete_series";
inline constexpr std::string_view kBackupPath = "/api/v1/admin/backup";

// Writes the folders of a data folder with SendFolder. Called by one thread at a time.
using BackupSource = std::function<absl::Status(
    const StringSet& skip, absl::FunctionRef<absl::Status(std::string_view)> write)>;

// The stores must outlive it.
BackupSource LocalBackup(Store& store, const KeyValueStore& state, const DataFolder& folder);

// Ends each backup of `folders` with the last frame. Thread-safe: it refuses a backup while another
// is running.
BackupSource WholeBackups(BackupSource folders);

// What it refers to must outlive the routes.
struct OperateContext {
  StoreAdmin& store;
  ReadContext reads;
  BackupSource backup;                   // from WholeBackups
  std::function<void()> after_deletion;  // also after one that failed
};

void AddOperateRoutes(const OperateContext& context, HttpRouter& router);

}  // namespace tocsin::server

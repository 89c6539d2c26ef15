// What the files that call RocksDB share. No header outside this folder may include it.
#pragma once

#include <absl/status/status.h>
#include <rocksdb/db.h>
#include <rocksdb/options.h>

#include <filesystem>
#include <memory>
#include <string_view>

#include "storage/disk/guarded_writer.h"
#include "storage/key_value_store.h"

namespace tocsin {

// DataLoss for corruption, else Unavailable; the message starts "cannot <action>".
absl::Status FromRocks(const rocksdb::Status& status, std::string_view action);

// Small buffers, and errors to the process's log in place of LOG files.
rocksdb::Options CommonRocksOptions();

// RocksDB would make a missing folder itself, but logs an error first.
void PrepareRocksFolder(const std::filesystem::path& folder);

// A view of the default column family of the writer's database. The writer must outlive it.
std::unique_ptr<KeyValueStore> ViewAsKeyValueStore(GuardedWriter& writer, bool sync_commits);

}  // namespace tocsin

#include "storage/disk/rocks.h"

#include <rocksdb/env.h>

#include <cstdarg>
#include <cstdio>

#include "base/log.h"
#include "base/status.h"

namespace tocsin {
namespace {

class RocksLogger final : public rocksdb::Logger {
 public:
  RocksLogger() : Logger(rocksdb::ERROR_LEVEL) {}

  void LogHeader(const char* /*format*/, va_list /*arguments*/) override {}
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
  void Logv(rocksdb::InfoLogLevel level, const char* format, va_list arguments) override {
    if (level != rocksdb::ERROR_LEVEL && level != rocksdb::FATAL_LEVEL) return;
    char text[1024];
    std::vsnprintf(text, sizeof(text), format, arguments);
    LogWarning("RocksDB: {}", text);
  }
};

}  // namespace

absl::Status FromRocks(const rocksdb::Status& status, std::string_view action) {
  if (status.ok()) return absl::OkStatus();
  const std::string cause = status.ToString();
  const bool locked =
      cause.find("/LOCK") != std::string::npos && cause.find("lock") != std::string::npos;
  return (status.IsCorruption() ? DataLoss : Unavailable)(
      "cannot {}: {}{}", action, locked ? "another process is using the data folder: " : "", cause);
}

void PrepareRocksFolder(const std::filesystem::path& folder) {
  std::error_code ignored;  // opening it reports the cause
  std::filesystem::create_directories(folder, ignored);
}

rocksdb::Options CommonRocksOptions() {
  rocksdb::Options options;
  options.create_if_missing = true;
  options.create_missing_column_families = true;
  options.info_log = std::make_shared<RocksLogger>();
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  options.max_open_files = 256;
  options.max_manifest_file_size = 4 << 20;
  options.max_total_wal_size = 64 << 20;
  options.write_buffer_size = 4 << 20;
  options.max_write_buffer_number = 4;
  options.level_compaction_dynamic_level_bytes = true;
  options.compression = rocksdb::kZSTD;
  return options;
}

}  // namespace tocsin

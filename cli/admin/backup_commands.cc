#include <cstdlib>
#include <ranges>

#include "base/http/client_options.h"
#include "base/log.h"
#include "cli/client/flags.h"
#include "cli/client/table.h"
#include "cli/commands.h"
#include "server/api/admin/operate_api.h"
#include "storage/backup/backups.h"

namespace tocsin::cli::client {
namespace {

constexpr const char* kPlaceHelp = "A folder, or s3://bucket/prefix, that holds the backups";
constexpr const char* kPasswordHelp =
    "Has the password of backups in a bucket; else $TOCSIN_BACKUP_PASSWORD is";

struct BackupFlags : ClientFlags {
  const std::string& place = Argument("PLACE", kPlaceHelp, {.required = true});
  const std::string& password_file = String("--password-file", "FILE", kPasswordHelp);
  const bool& list = Switch("--list", "Only show its backups");
  const size_t& keep =
      Count("--keep", New(SIZE_MAX), 1'000'000, "Remove all but the newest N afterwards",
            {.shown = "all", .excludes = "--list"});
  const bool& recheck =
      Switch("--recheck", "Read the files it has, and fetch damaged ones", {.excludes = "--list"});
};

struct RestoreFlags : Flags {
  const std::string& place = Argument("PLACE", kPlaceHelp, {.required = true});
  const std::string& data_folder = Argument("DATA_FOLDER", "Empty or new", {.required = true});
  const std::string& id = String("--backup", "ID", "Which one", {.shown = "the newest"});
  const std::string& password_file = String("--password-file", "FILE", kPasswordHelp);
};

std::string RoundedBytes(uint64_t bytes) { return CompactNumber(static_cast<double>(bytes)) + "B"; }

absl::StatusOr<Backups> OpenBackups(const std::string& place, const std::string& password_file,
                                    BackupPlace::Use use, bool recheck = false) {
  ASSIGN_OR_RETURN(const bool is_bucket, IsBackupBucket(place));
  if (!is_bucket && !password_file.empty()) {
    return InvalidArgument("backups in a folder are not encrypted, so they take no password");
  }
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing changes the environment.
  const char* const variable = std::getenv("TOCSIN_BACKUP_PASSWORD");
  http::Secret password = {std::string(Trim(variable == nullptr ? "" : variable)), password_file};
  RETURN_IF_ERROR(password.Load());
  if (is_bucket && password.text.empty()) {
    return InvalidArgument(
        "backups in a bucket are encrypted; give their password with --password-file or "
        "TOCSIN_BACKUP_PASSWORD");
  }
  return Backups::Open(place, use, {.password = password.text, .recheck = recheck});
}

absl::Status ListBackups(const Session& session, const BackupFlags& flags) {
  ASSIGN_OR_RETURN(Backups backups,
                   OpenBackups(flags.place, flags.password_file, BackupPlace::Use::kRead));
  ASSIGN_OR_RETURN(const std::vector<std::string> ids, backups.Ids());
  Table table({{"BACKUP"}, {"FILES", kRight}, {"SIZE", kRight}});
  std::vector<std::string> objects;
  absl::Status damage;
  for (const std::string& id : ids) {
    const absl::StatusOr<BackupManifest> manifest = backups.Manifest(id);
    damage.Update(manifest.status());
    if (!manifest.ok()) continue;
    table.Add({{id}, {WithCommas(manifest->files.size())}, {RoundedBytes(manifest->Bytes())}});
    objects.push_back(fmt::format(R"({{"id":"{}","files":{},"bytes":{}}})", id,
                                  manifest->files.size(), manifest->Bytes()));
  }
  Print(session.json() ? fmt::format("{{\"backups\":[{}]}}\n", Join(objects, ","))
                       : table.Render(session.terminal()));
  return damage;
}

absl::Status Backup(Session& session, const BackupFlags& flags) {
  if (flags.list) return ListBackups(session, flags);
  ASSIGN_OR_RETURN(Backups backups, OpenBackups(flags.place, flags.password_file,
                                                BackupPlace::Use::kWrite, flags.recheck));
  const auto fetch = [&](const StringSet& skip, WriteBytes write) {
    // Sealed files are compressed already, so gzip would only cost the server time.
    return session.connection().Stream({.path = std::string(server::kBackupPath),
                                        .content_type = "text/plain",
                                        .body = Join(skip, "\n"),
                                        .raw_reply = true},
                                       write);
  };
  ASSIGN_OR_RETURN(const Backups::Added added, backups.Add(fetch, session.clock().now()));
  if (session.json()) {
    Print(fmt::format("{{\"id\":\"{}\",\"bytes\":{},\"fetchedBytes\":{}}}\n", added.id, added.bytes,
                      added.fetched_bytes));
  } else {
    session.Say(fmt::format("Made the backup {} of {}, and fetched {} for it.", added.id,
                            RoundedBytes(added.bytes), RoundedBytes(added.fetched_bytes)));
  }
  return WithContext(backups.Keep(flags.keep), "the backup is made, but nothing old was removed");
}

// A server that has lost its disk goes on with its schedule, so its newest backups are nearly
// empty.
void WarnOfLargerBackup(Backups& backups, const std::vector<std::string>& ids) {
  const auto bytes_of = [&](const std::string& id) {
    return backups.Manifest(id).value_or(BackupManifest()).Bytes();
  };
  const uint64_t newest = bytes_of(ids.back());
  for (const std::string& id : std::views::reverse(ids)) {
    if (const uint64_t bytes = bytes_of(id); bytes / 4 > newest) {
      LogWarning(
          "the newest backup has {}, but {} has {}; if data was lost in between, restore "
          "that one with --backup",
          RoundedBytes(newest), id, RoundedBytes(bytes));
      return;
    }
  }
}

absl::Status Restore(const RestoreFlags& flags) {
  ASSIGN_OR_RETURN(Backups backups,
                   OpenBackups(flags.place, flags.password_file, BackupPlace::Use::kRead));
  ASSIGN_OR_RETURN(const std::vector<std::string> ids, backups.Ids());
  if (ids.empty()) return NotFound("{} has no complete backup", flags.place);
  const std::string& id = flags.id.empty() ? ids.back() : flags.id;
  if (flags.id.empty()) WarnOfLargerBackup(backups, ids);
  RETURN_IF_ERROR(backups.Restore(id, flags.data_folder));
  Print(fmt::format("Restored the backup {} to {}.\n", id, Printable(flags.data_folder)));
  return absl::OkStatus();
}

}  // namespace

void AddBackupCommands(const Command& app) {
  AddCommand(app, "backup", "Copy all that a running server stores", Backup,
             {"tocsin backup /backups/tocsin --keep 14", "tocsin backup /backups/tocsin --list",
              "tocsin backup s3://backups/tocsin --password-file backup-password"});
  AddLocalCommand(app, "restore", "Make a data folder from a backup", Restore);
}

}  // namespace tocsin::cli::client

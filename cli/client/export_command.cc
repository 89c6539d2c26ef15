#include <absl/cleanup/cleanup.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <optional>
#include <system_error>

#include "base/strings.h"
#include "base/time_text.h"
#include "cli/client/definition_folder.h"
#include "cli/client/flags.h"
#include "cli/commands.h"
#include "server/net/compression.h"

namespace tocsin::cli::client {
namespace {

enum class ExportFormat { kJsonl, kCsv, kByName };

struct ExportFlags : ClientFlags {
  const Words& selectors = Arguments("SELECTOR", "Which series; without any, all");
  const RangeOptions& range = Range();
  const ExportFormat& format = Choice("--format", {"jsonl", "csv"}, New(ExportFormat::kByName),
                                      "Without it, as the file's name says");
  const std::string& file = String("-o,--output", "FILE", "Gzipped if its name ends in .gz");
  const std::string& definitions = String(
      "--definitions", "FOLDER", "Write rules, contacts, rotas and routes instead, for apply");
};

absl::StatusOr<std::string> ExportForm(const Session& session, const ExportFlags& flags) {
  const std::string file = ToLower(flags.file);
  const bool csv =
      flags.format == ExportFormat::kCsv || (flags.format == ExportFormat::kByName &&
                                             (file.ends_with(".csv") || file.ends_with(".csv.gz")));
  TextPairs params = {{"format", csv && !session.json() ? "csv" : "jsonl"}};
  for (const std::string& selector : flags.selectors) params.emplace_back("match[]", selector);
  if (flags.selectors.empty()) params.emplace_back("match[]", R"({__name__!=""})");
  if (!flags.range.since.empty()) {
    ASSIGN_OR_RETURN(const Millis start, session.clock().Read("--since", flags.range.since, 0));
    params.emplace_back("start", FormatRfc3339(start));
  }
  if (!flags.range.until.empty()) {
    ASSIGN_OR_RETURN(const Millis end, session.clock().Read("--until", flags.range.until, 0));
    params.emplace_back("end", FormatRfc3339(end));
  }
  return FormEncode(params);
}

absl::Status WriteFailure(std::string_view name) {
  return DataLoss("cannot write {}: {}", name, std::generic_category().message(errno));
}

absl::Status WritePiece(std::FILE* file, std::string_view name, std::string_view piece) {
  if (std::fwrite(piece.data(), 1, piece.size(), file) == piece.size()) return absl::OkStatus();
  return WriteFailure(name);
}

// A file gets its name only once it is whole, so a failed export leaves an older one as it was.
absl::Status ExportToFile(Connection& connection, const Request& request, const std::string& path) {
  std::error_code ignored;
  const std::filesystem::file_status kind = std::filesystem::symlink_status(path, ignored);
  const bool in_place = std::filesystem::exists(kind) && !std::filesystem::is_regular_file(kind);
  const std::string draft = in_place ? path : fmt::format("{}.{}.part", path, getpid());
  std::FILE* const file = std::fopen(draft.c_str(), "wb");
  if (file == nullptr) return WriteFailure(path);
  const absl::Cleanup tidy = [&] {
    std::fclose(file);
    if (!in_place) std::filesystem::remove(draft, ignored);
  };
  std::optional<server::GzipWriter> gzip;
  if (ToLower(path).ends_with(".gz")) gzip.emplace();
  RETURN_IF_ERROR(connection.Stream(request, [&](std::string_view piece) {
    return WritePiece(file, path, gzip ? gzip->Next(piece) : piece);
  }));
  if (gzip) RETURN_IF_ERROR(WritePiece(file, path, gzip->Last("")));
  if (std::fflush(file) != 0 ||
      (!in_place && (fsync(fileno(file)) != 0 || std::rename(draft.c_str(), path.c_str()) != 0))) {
    return WriteFailure(path);
  }
  return absl::OkStatus();
}

absl::Status Export(Session& session, const ExportFlags& flags) {
  if (!flags.definitions.empty()) {
    if (flags.selectors.empty() && flags.file.empty())
      return WriteFolder(session, flags.definitions);
    return InvalidArgument("--definitions takes neither a selector nor --output");
  }
  ASSIGN_OR_RETURN(const std::string form, ExportForm(session, flags));
  const Request request = {"/api/v1/export", kFormContentType, form};
  if (!flags.file.empty() && flags.file != "-") {
    return ExportToFile(session.connection(), request, flags.file);
  }
  const bool on_terminal = isatty(STDOUT_FILENO) != 0;
  std::string pending;  // a piece may end inside a character
  return session.connection().Stream(request, [&](std::string_view piece) {
    if (!on_terminal) return WritePiece(stdout, "the output", piece);
    pending += piece;
    const size_t whole = pending.rfind('\n') + 1;
    Print(PrintableJson(std::string_view(pending).substr(0, whole)));
    pending.erase(0, whole);
    return absl::OkStatus();
  });
}

}  // namespace

void AddExportCommand(const Command& app) {
  AddCommand(app, "export", "Write raw samples for import, or definitions for apply", Export,
             {"tocsin export -o all.jsonl.gz",
              "tocsin export '{training_job=\"llama\"}' --since 7d -o llama.csv",
              "tocsin export --definitions alerting"});
}

}  // namespace tocsin::cli::client

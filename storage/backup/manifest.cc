#include "storage/backup/manifest.h"

#include <xxhash.h>

#include <algorithm>
#include <span>

#include "base/numbers.h"
#include "base/status.h"
#include "base/strings.h"
#include "storage/data_folder.h"
#include "storage/snapshot.h"

namespace tocsin {
namespace {

constexpr size_t kChecksumDigits = 32;

constexpr int kFirstFormatWithBackups = 2;

std::string ManifestHeading(int format = kFormatVersion) {
  return fmt::format("tocsin backup of format {}", format);
}

bool IsKnownHeading(std::string_view line) {
  for (int format = kFirstFormatWithBackups; format <= kFormatVersion; ++format) {
    if (line == ManifestHeading(format)) return true;
  }
  return false;
}

std::string ManifestEnding(std::string_view before) {
  ContentChecksum checksum;
  checksum.Add(before);
  return checksum.Text() + "\n";
}

}  // namespace

ContentChecksum::ContentChecksum() : state_(XXH3_createState(), XXH3_freeState) {
  TOCSIN_CHECK(state_ != nullptr);
  XXH3_128bits_reset(state_.get());
}

bool ContentChecksum::IsOne(std::string_view text) {
  return text.size() == kChecksumDigits &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

void ContentChecksum::Add(std::string_view bytes) {
  XXH3_128bits_update(state_.get(), bytes.data(), bytes.size());
}

std::string ContentChecksum::Text() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(state_.get());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

uint64_t BackupManifest::Bytes() const {
  uint64_t bytes = 0;
  for (const File& file : files) bytes += file.size;
  return bytes;
}

std::string BackupManifest::Encode() const {
  std::string text = ManifestHeading() + "\n";
  for (const File& file : files) {
    text += fmt::format("{} {} {} {}", file.checksum, file.size, file.name,
                        file.fingerprint.empty() ? "-" : file.fingerprint);
    for (const std::string& piece : file.pieces) text += " " + piece;
    text += '\n';
  }
  return text + ManifestEnding(text);
}

absl::StatusOr<BackupManifest> BackupManifest::Decode(std::string_view text) {
  const std::string_view body =
      text.substr(0, text.size() - std::min(text.size(), kChecksumDigits + 1));
  if (text.substr(body.size()) != ManifestEnding(body)) return DataLoss("its checksum is wrong");
  const std::vector<std::string_view> lines = Split(Trim(body), '\n');
  if (!IsKnownHeading(lines[0])) {
    return FailedPrecondition("it starts with {}, but this version of Tocsin reads only up to {}",
                              Quote(TruncateUtf8(lines[0], 100)), Quote(ManifestHeading()));
  }
  BackupManifest manifest;
  for (size_t i = 1; i < lines.size(); ++i) {
    const std::vector<std::string_view> fields = Split(lines[i], ' ');
    const int64_t size = fields.size() >= 4 ? ParseInt(fields[1]).value_or(-1) : -1;
    if (size < 0 || !ContentChecksum::IsOne(fields[0]) || !IsSafeFileName(fields[2]) ||
        !std::ranges::all_of(std::span(fields).subspan(4), ContentChecksum::IsOne)) {
      return DataLoss("line {} does not describe a file of a data folder", i + 1);
    }
    manifest.files.push_back({.checksum = std::string(fields[0]),
                              .size = static_cast<uint64_t>(size),
                              .fingerprint = std::string(fields[3] == "-" ? "" : fields[3]),
                              .name = std::string(fields[2]),
                              .pieces = {fields.begin() + 4, fields.end()}});
  }
  return manifest;
}

}  // namespace tocsin

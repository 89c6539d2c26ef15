// The list of one backup's files. docs/storage-format.md has its text.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct XXH3_state_s;

namespace tocsin {

// The 128-bit XXH3 of some bytes, as 32 hexadecimal digits.
class ContentChecksum {
 public:
  ContentChecksum();

  static bool IsOne(std::string_view text);

  void Add(std::string_view bytes);
  std::string Text() const;

 private:
  std::shared_ptr<XXH3_state_s> state_;
};

struct BackupManifest {
  struct File {
    std::string checksum;
    uint64_t size = 0;
    // As in SentFile.
    std::string fingerprint;
    std::string name;
    // In a bucket, the objects that hold its bytes, in order.
    std::vector<std::string> pieces;
  };

  std::vector<File> files;

  uint64_t Bytes() const;

  std::string Encode() const;
  // DataLoss if it is damaged, or has a name that could lead out of a folder.
  static absl::StatusOr<BackupManifest> Decode(std::string_view text);
};

}  // namespace tocsin

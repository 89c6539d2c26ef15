// The key that encrypts the backups in a bucket. docs/storage-format.md has the bytes.
#pragma once

#include <absl/status/statusor.h>

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace tocsin {

class BackupKey {
 public:
  // What Encrypt adds to the size.
  static constexpr size_t kOverheadBytes = 24 + 16;

  // The contents of a new key object, which are of no use without the password.
  static absl::StatusOr<std::string> NewObject(std::string_view password);
  // PermissionDenied if the password is wrong.
  static absl::StatusOr<BackupKey> FromObject(std::string_view object, std::string_view password);

  // 32 hexadecimal digits, which tell nothing about the bytes to someone without the key.
  std::string NameOf(std::string_view bytes) const;
  // The result opens only under the same `name`, so one object cannot stand in for another.
  std::string Encrypt(std::string_view name, std::string_view bytes) const;
  // Nothing if it has been changed.
  std::optional<std::string> Decrypt(std::string_view name, std::string_view sealed) const;

 private:
  static absl::StatusOr<BackupKey> Derive(std::string_view salt, std::string_view password);

  // One half encrypts, and the other names.
  std::array<unsigned char, 64> bytes_{};
};

}  // namespace tocsin

#include "storage/backup/key.h"

#include <sodium.h>

#include "base/encoding.h"
#include "base/status.h"
#include "base/strings.h"

namespace tocsin {
namespace {

constexpr std::string_view kKeyHeading = "tocsin backup key 1\n";
constexpr size_t kSaltBytes = crypto_pwhash_argon2id_SALTBYTES;
constexpr size_t kNonceBytes = crypto_aead_xchacha20poly1305_ietf_NPUBBYTES;
constexpr size_t kHalfKeyBytes = crypto_aead_xchacha20poly1305_ietf_KEYBYTES;
static_assert(BackupKey::kOverheadBytes == kNonceBytes + crypto_aead_xchacha20poly1305_ietf_ABYTES);

// Of Argon2id. They are part of the format.
constexpr int kPasswordPasses = 3;
constexpr size_t kPasswordMemory = size_t{64} << 20;

const unsigned char* Octets(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}
unsigned char* MutableOctets(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

}  // namespace

absl::StatusOr<BackupKey> BackupKey::Derive(std::string_view salt, std::string_view password) {
  TOCSIN_CHECK(sodium_init() >= 0);
  BackupKey key;
  if (crypto_pwhash(key.bytes_.data(), key.bytes_.size(), password.data(), password.size(),
                    Octets(salt), kPasswordPasses, kPasswordMemory,
                    crypto_pwhash_ALG_ARGON2ID13) != 0) {
    return ResourceExhausted("there is not enough memory to make a key of the password");
  }
  return key;
}

absl::StatusOr<std::string> BackupKey::NewObject(std::string_view password) {
  TOCSIN_CHECK(sodium_init() >= 0);
  std::string salt(kSaltBytes, '\0');
  randombytes_buf(salt.data(), salt.size());
  ASSIGN_OR_RETURN(const BackupKey key, Derive(salt, password));
  return std::string(kKeyHeading) + salt + key.Encrypt(kKeyHeading, "");
}

absl::StatusOr<BackupKey> BackupKey::FromObject(std::string_view object,
                                                std::string_view password) {
  if (!TakePrefix(object, kKeyHeading) || object.size() != kSaltBytes + kOverheadBytes) {
    return DataLoss("its object \"key\" is damaged, or is not Tocsin's");
  }
  ASSIGN_OR_RETURN(const BackupKey key, Derive(object.substr(0, kSaltBytes), password));
  if (key.Decrypt(kKeyHeading, object.substr(kSaltBytes))) return key;
  return PermissionDenied("the password is not the one that its first backup was made with");
}

std::string BackupKey::NameOf(std::string_view bytes) const {
  std::string name(16, '\0');
  crypto_generichash(MutableOctets(name), name.size(), Octets(bytes), bytes.size(),
                     bytes_.data() + kHalfKeyBytes, kHalfKeyBytes);
  return LowerHex(name);
}

std::string BackupKey::Encrypt(std::string_view name, std::string_view bytes) const {
  std::string sealed(bytes.size() + kOverheadBytes, '\0');
  randombytes_buf(sealed.data(), kNonceBytes);
  crypto_aead_xchacha20poly1305_ietf_encrypt(MutableOctets(sealed) + kNonceBytes, nullptr,
                                             Octets(bytes), bytes.size(), Octets(name), name.size(),
                                             nullptr, Octets(sealed), bytes_.data());
  return sealed;
}

std::optional<std::string> BackupKey::Decrypt(std::string_view name,
                                              std::string_view sealed) const {
  if (sealed.size() < kOverheadBytes) return std::nullopt;
  std::string bytes(sealed.size() - kOverheadBytes, '\0');
  if (crypto_aead_xchacha20poly1305_ietf_decrypt(MutableOctets(bytes), nullptr, nullptr,
                                                 Octets(sealed) + kNonceBytes,
                                                 sealed.size() - kNonceBytes, Octets(name),
                                                 name.size(), Octets(sealed), bytes_.data()) != 0) {
    return std::nullopt;
  }
  return bytes;
}

}  // namespace tocsin

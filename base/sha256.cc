#include "base/sha256.h"

#include <openssl/sha.h>

#include "base/status.h"

namespace tocsin {

std::string Sha256(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  TOCSIN_CHECK(SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
                      reinterpret_cast<unsigned char*>(digest.data())) != nullptr);
  return digest;
}

}  // namespace tocsin

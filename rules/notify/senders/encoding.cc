#include "rules/notify/senders/encoding.h"

#include <absl/strings/ascii.h>
#include <absl/time/time.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include "base/status.h"
#include "base/strings.h"

namespace tocsin::rules {
namespace {

const unsigned char* Unsigned(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.empty() ? "" : bytes.data());
}

std::string HmacWith(const EVP_MD* hash, std::string_view key, std::string_view bytes) {
  std::string digest(EVP_MD_get_size(hash), '\0');
  TOCSIN_CHECK(HMAC(hash, Unsigned(key), static_cast<int>(key.size()), Unsigned(bytes),
                    bytes.size(), reinterpret_cast<unsigned char*>(digest.data()), nullptr));
  return digest;
}

}  // namespace

std::string MarkupEscape(std::string_view text) {
  std::string out =
      ReplaceAll(ValidUtf8(text),
                 {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
  for (char& c : out) {
    if (absl::ascii_iscntrl(c) && c != '\n') c = ' ';
  }
  return out;
}

std::string HmacSha256(std::string_view key, std::string_view bytes) {
  return HmacWith(EVP_sha256(), key, bytes);
}

std::string HmacSha1(std::string_view key, std::string_view bytes) {
  return HmacWith(EVP_sha1(), key, bytes);
}

bool IsSameSecret(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(Unsigned(a), Unsigned(b), a.size()) == 0;
}

std::string OnOneLine(std::string_view text) {
  std::string out;
  for (const char c : ValidUtf8(text)) {
    if (c != ' ' && !absl::ascii_iscntrl(c)) {
      out += c;
    } else if (!out.empty() && out.back() != ' ') {
      out += ' ';
    }
  }
  if (out.ends_with(' ')) out.pop_back();
  return out;
}

std::string Shorten(std::string_view text, size_t max_bytes) {
  if (text.size() <= max_bytes) return std::string(text);
  return std::string(TruncateUtf8(text, max_bytes - 3)) + "...";
}

std::string FormatUtc(const char* format, Millis time) {
  return absl::FormatTime(format, absl::FromUnixMillis(time), absl::UTCTimeZone());
}

}  // namespace tocsin::rules

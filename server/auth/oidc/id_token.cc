#include "server/auth/oidc/id_token.h"

#include <absl/strings/escaping.h>
#include <jwt/jwt.hpp>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>
#include <openssl/pem.h>

#include <algorithm>
#include <exception>
#include <memory>
#include <vector>

#include "base/status.h"
#include "base/strings.h"

namespace tocsin::server {
namespace {

// How far the provider's clock may be from this one.
constexpr uint32_t kLeewaySeconds = 120;

template <typename Type, auto Free>
struct OpenSslFree {
  void operator()(Type* object) const { Free(object); }
};
template <typename Type, auto Free>
using OpenSslPointer = std::unique_ptr<Type, OpenSslFree<Type, Free>>;

std::string TextOfClaim(const YamlNode& node) { return node.String().value_or(""); }

std::string BytesOfKeyPart(const YamlNode& node) {
  std::string bytes;
  absl::WebSafeBase64Unescape(TextOfClaim(node), &bytes);
  return bytes;
}

// cpp-jwt takes keys in PEM only. "" for a key of another kind, or a broken one.
std::string PemOfWebKey(const YamlNode& key) {
  const auto number = [&](std::string_view name) {
    const std::string bytes = BytesOfKeyPart(key[name]);
    return OpenSslPointer<BIGNUM, BN_free>(
        BN_bin2bn(reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()), nullptr));
  };
  const std::string kind = TextOfClaim(key["kty"]);
  const auto modulus = number("n");
  const auto exponent = number("e");
  const std::string curve = TextOfClaim(key["crv"]);
  const std::string point = "\x04" + BytesOfKeyPart(key["x"]) + BytesOfKeyPart(key["y"]);
  const OpenSslPointer<OSSL_PARAM_BLD, OSSL_PARAM_BLD_free> parts(OSSL_PARAM_BLD_new());
  if (kind == "RSA") {
    OSSL_PARAM_BLD_push_BN(parts.get(), OSSL_PKEY_PARAM_RSA_N, modulus.get());
    OSSL_PARAM_BLD_push_BN(parts.get(), OSSL_PKEY_PARAM_RSA_E, exponent.get());
  } else if (kind == "EC") {
    OSSL_PARAM_BLD_push_utf8_string(parts.get(), OSSL_PKEY_PARAM_GROUP_NAME, curve.c_str(), 0);
    OSSL_PARAM_BLD_push_octet_string(parts.get(), OSSL_PKEY_PARAM_PUB_KEY, point.data(),
                                     point.size());
  } else {
    return "";
  }
  const OpenSslPointer<OSSL_PARAM, OSSL_PARAM_free> params(OSSL_PARAM_BLD_to_param(parts.get()));
  const OpenSslPointer<EVP_PKEY_CTX, EVP_PKEY_CTX_free> maker(
      EVP_PKEY_CTX_new_from_name(nullptr, kind.c_str(), nullptr));
  EVP_PKEY* made = nullptr;
  if (EVP_PKEY_fromdata_init(maker.get()) != 1 ||
      EVP_PKEY_fromdata(maker.get(), &made, EVP_PKEY_PUBLIC_KEY, params.get()) != 1) {
    return "";
  }
  const OpenSslPointer<EVP_PKEY, EVP_PKEY_free> owner(made);
  const OpenSslPointer<BIO, BIO_free> pem(BIO_new(BIO_s_mem()));
  if (PEM_write_bio_PUBKEY(pem.get(), made) != 1) return "";
  char* text = nullptr;
  const long size = BIO_get_mem_data(pem.get(), &text);
  return {text, static_cast<size_t>(size)};
}

// The claims as JSON, if one of the keys has signed the token. Each is tried, as there are few.
absl::StatusOr<std::string> VerifiedClaims(const std::string& token, const YamlNode& key_set) try {
  ASSIGN_OR_RETURN(const std::vector<YamlNode> keys, key_set["keys"].Items());
  for (const YamlNode& key : keys) {
    const std::string pem = PemOfWebKey(key);
    if (pem.empty() || TextOfClaim(key["use"]) == "enc") continue;
    std::error_code error;
    const jwt::jwt_object decoded = jwt::decode(
        token, jwt::params::algorithms({"RS256", "RS384", "RS512", "ES256", "ES384", "ES512"}),
        error, jwt::params::secret(pem), jwt::params::leeway(kLeewaySeconds));
    if (!error) return decoded.payload().create_json_obj().dump();
    if (error == jwt::VerificationErrc::TokenExpired ||
        error == jwt::VerificationErrc::ImmatureSignature) {
      return InvalidArgument("has expired, or is not valid yet; check the clocks of both");
    }
    if (error == jwt::VerificationErrc::InvalidAlgorithm) {
      return InvalidArgument("is not signed with RS256, ES256 or one of their longer forms");
    }
  }
  return InvalidArgument("is not signed with any of the provider's keys");
} catch (const std::exception& error) {
  return InvalidArgument("cannot be read: {}", error.what());
}

}  // namespace

absl::StatusOr<YamlNode> CheckIdToken(const std::string& token, const YamlNode& key_set,
                                      const ExpectedIdToken& expected) {
  const auto refuse = [](std::string_view why) {
    return InvalidArgument("the provider's ID token {}", why);
  };
  const absl::StatusOr<std::string> json = VerifiedClaims(token, key_set);
  if (!json.ok()) return refuse(Message(json.status()));
  ASSIGN_OR_RETURN(YamlNode claims, ParseJsonAsYaml(*json, "the ID token"));
  if (TextOfClaim(claims["iss"]) != expected.issuer) return refuse("is of another issuer");
  ASSIGN_OR_RETURN(const std::vector<std::string> audience, claims["aud"].Strings());
  const bool needs_party = audience.size() > 1 || claims["azp"].present();
  if (std::ranges::count(audience, expected.client_id) == 0 ||
      (needs_party && TextOfClaim(claims["azp"]) != expected.client_id)) {
    return refuse("is for another client");
  }
  if (TextOfClaim(claims["nonce"]) != expected.nonce) return refuse("is of another sign-in");
  if (!claims["exp"].present() || TextOfClaim(claims["sub"]).empty()) {
    return refuse("lacks its subject or its end");
  }
  return claims;
}

}  // namespace tocsin::server

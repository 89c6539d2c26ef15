#include "server/auth/oidc/provider.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include <algorithm>
#include <utility>

#include "base/encoding.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/unicode.h"
#include "base/wakeup.h"
#include "server/auth/oidc/id_token.h"
#include "server/auth/token_record.h"

namespace tocsin::server {
namespace {

constexpr Millis kProviderTimeout = 5 * kSecond;
constexpr Millis kDescriptionLife = 5 * kMinute;
constexpr size_t kMaxProviderAnswerBytes = size_t{1} << 20;

std::string TextIn(const YamlNode& map, std::string_view key) {
  return map[key].String().value_or("");
}

bool Lists(const YamlNode& list, std::string_view word) {
  return std::ranges::count(list.Strings().value_or(std::vector<std::string>()), word) > 0;
}

std::string_view WithoutFinalSlash(std::string_view url) {
  return url.substr(0, url.size() - url.ends_with('/'));
}

std::string WebSafeHash(std::string_view text) {
  return absl::WebSafeBase64Escape(HashSecret(text));
}

// Only the browser that has the verifier can use an ID token with this nonce.
std::string NonceOf(std::string_view verifier) {
  return WebSafeHash(fmt::format("nonce {}", verifier));
}

// A claim's own name may have dots, as those that are URLs do.
YamlNode FindClaim(YamlNode claims, std::string_view path) {
  if (claims[path].present()) return claims[path];
  for (const std::string_view part : Split(path, '.')) claims = claims[part];
  return claims;
}

// People choose some of these themselves.
std::string PlainName(std::string_view text) {
  std::string name = ValidUtf8(TruncateUtf8(Trim(text), 120));
  std::erase_if(name, [](char c) { return absl::ascii_iscntrl(c) || c == '<' || c == '>'; });
  return name;
}

// `details` are the provider's answer about the user, which may have what the token lacks.
absl::StatusOr<SignedInPerson> PersonOf(const YamlNode& claims, const YamlNode& details,
                                        const OidcConfig& config) {
  const auto with = [&](std::string_view claim) {
    return FindClaim(claims, claim).present() ? claims : details;
  };
  SignedInPerson out;
  ASSIGN_OR_RETURN(const std::vector<std::string> groups,
                   FindClaim(with(config.groups_claim), config.groups_claim).Strings());
  for (const std::string& group : groups) out.memberships.push_back("group:" + group);
  const std::string email = ToLower(TextIn(with("email"), "email"));
  const absl::StatusOr<bool> verified = with("email")["email_verified"].Bool();
  if (!email.empty() && verified.value_or(false)) out.memberships.push_back("email:" + email);
  // Some providers say nothing of verifying, as only their admins set addresses.
  for (const std::string& id : {verified.value_or(true) ? email : "",
                                verified.value_or(true) ? TextIn(claims, "preferred_username") : "",
                                TextIn(claims, "sub")}) {
    if (out.person.empty()) out.person = PlainName(id);
  }
  // No token's name has a "<".
  out.name = Trim(fmt::format("{} <{}>", PlainName(TextIn(with("name"), "name")), out.person));
  return out;
}

}  // namespace

OidcProvider::OidcProvider(std::shared_ptr<const OidcConfig> config, std::string redirect_url)
    : config_(std::move(config)), redirect_url_(std::move(redirect_url)), client_(config_->http) {}

absl::StatusOr<YamlNode> OidcProvider::Ask(std::string_view what, http::Request request) const {
  const std::string context = fmt::format("the provider's {}", what);
  if (!IsProtectedUrl(request.url)) return FailedPrecondition("{} has no https address", context);
  request.headers.emplace_back("Accept", kJsonContentType);
  request.timeout = kProviderTimeout;
  request.max_body_bytes = kMaxProviderAnswerBytes;
  const http::Reply reply = client_.Send(std::move(request));
  if (!reply.error.ok())
    return Unavailable("{} gives no answer: {}", context, Message(reply.error));
  YamlNode answer = ParseJsonAsYaml(reply.body, context).value_or(YamlNode());
  if (reply.status == 200 && answer.is_map()) return answer;
  const std::string error = TextIn(answer, "error");
  if (error == "invalid_grant") {
    return InvalidArgument(
        "the provider refuses the code as wrong, expired or used; sign in again");
  }
  if (error.empty()) {
    return Unavailable("{} answers {}, without the expected JSON", context, reply.status);
  }
  const std::string said = fmt::format("{}: {}", error, TextIn(answer, "error_description"));
  return FailedPrecondition("{} answers {}", context, Quote(TruncateUtf8(said, 300)));
}

absl::StatusOr<YamlNode> OidcProvider::Discover() {
  {
    const absl::MutexLock lock(&mutex_);
    if (SteadyNow() < described_until_) return description_;
  }
  const std::string_view issuer = WithoutFinalSlash(config_->issuer);
  ASSIGN_OR_RETURN(
      const YamlNode description,
      Ask("description", {.url = fmt::format("{}/.well-known/openid-configuration", issuer)}));
  if (const std::string named = TextIn(description, "issuer"); WithoutFinalSlash(named) != issuer) {
    return FailedPrecondition("the provider calls itself {}, but oidc.issuer is {}",
                              Quote(TruncateUtf8(named, 200)), Quote(config_->issuer));
  }
  const absl::MutexLock lock(&mutex_);
  described_until_ = SteadyNow() + kDescriptionLife;
  return description_ = description;
}

absl::StatusOr<SignInAttempt> OidcProvider::Start() {
  ASSIGN_OR_RETURN(const YamlNode provider, Discover());
  SignInAttempt attempt = {.url = TextIn(provider, "authorization_endpoint")};
  if (!IsProtectedUrl(attempt.url)) {
    return FailedPrecondition("the provider's page for signing in has no https address");
  }
  ASSIGN_OR_RETURN(attempt.state, RandomHex(16));
  ASSIGN_OR_RETURN(attempt.verifier, RandomHex(32));
  std::vector<std::string> scopes = config_->scopes;
  if (scopes.empty()) {
    scopes = {"email", "profile"};
    // A provider that does not know this scope may refuse it.
    if (Lists(provider["scopes_supported"], "groups")) scopes.emplace_back("groups");
  }
  if (std::ranges::count(scopes, "openid") == 0) scopes.insert(scopes.begin(), "openid");
  attempt.url += attempt.url.find('?') == std::string::npos ? '?' : '&';
  attempt.url += FormEncode({{"response_type", "code"},
                             {"client_id", config_->client_id},
                             {"redirect_uri", redirect_url_},
                             {"scope", Join(scopes, " ")},
                             {"state", attempt.state},
                             {"nonce", NonceOf(attempt.verifier)},
                             {"code_challenge", WebSafeHash(attempt.verifier)},
                             {"code_challenge_method", "S256"}});
  return attempt;
}

absl::StatusOr<YamlNode> OidcProvider::Redeem(const YamlNode& provider, std::string_view code,
                                              std::string_view verifier) const {
  http::Request request = {.method = "POST",
                           .url = TextIn(provider, "token_endpoint"),
                           .headers = {{"Content-Type", std::string(kFormContentType)}}};
  TextPairs form = {{"grant_type", "authorization_code"},
                    {"code", std::string(code)},
                    {"redirect_uri", redirect_url_},
                    {"code_verifier", std::string(verifier)}};
  http::Secret secret = config_->client_secret;
  secret.Load().IgnoreError();  // A file that has gone keeps its last contents.
  const YamlNode methods = provider["token_endpoint_auth_methods_supported"];
  if (secret.given() && (!methods.present() || Lists(methods, "client_secret_basic"))) {
    request.headers.emplace_back(
        "Authorization",
        http::BasicAuthorization(PercentEncode(config_->client_id), PercentEncode(secret.text)));
  } else {
    form.emplace_back("client_id", config_->client_id);
    if (secret.given()) form.emplace_back("client_secret", secret.text);
  }
  request.body = FormEncode(form);
  return Ask("token endpoint", std::move(request));
}

absl::StatusOr<SignedInPerson> OidcProvider::Finish(std::string_view code,
                                                    std::string_view verifier,
                                                    std::string_view issuer) {
  if (code.empty() || verifier.empty())
    return InvalidArgument("the code or its verifier is missing");
  ASSIGN_OR_RETURN(const YamlNode provider, Discover());
  const ExpectedIdToken expected = {TextIn(provider, "issuer"), config_->client_id,
                                    NonceOf(verifier)};
  if (!issuer.empty() && issuer != expected.issuer) {
    return InvalidArgument("the code comes from another provider");
  }
  ASSIGN_OR_RETURN(const YamlNode tokens, Redeem(provider, code, verifier));
  // Fetched each time, since sign-ins are rare and keys are replaced.
  ASSIGN_OR_RETURN(const YamlNode keys, Ask("list of keys", {.url = TextIn(provider, "jwks_uri")}));
  ASSIGN_OR_RETURN(const YamlNode claims, CheckIdToken(TextIn(tokens, "id_token"), keys, expected));

  YamlNode details;
  const std::string access_token = TextIn(tokens, "access_token");
  const bool lacks_some =
      !claims["email"].present() || !FindClaim(claims, config_->groups_claim).present();
  if (lacks_some && provider["userinfo_endpoint"].present() && !access_token.empty() &&
      std::ranges::all_of(access_token, absl::ascii_isgraph)) {
    ASSIGN_OR_RETURN(details, Ask("user information",
                                  {.url = TextIn(provider, "userinfo_endpoint"),
                                   .headers = {{"Authorization", "Bearer " + access_token}}}));
    if (TextIn(details, "sub") != TextIn(claims, "sub")) {
      return InvalidArgument("the provider's user information is about someone else");
    }
  }
  return PersonOf(claims, details, *config_);
}

}  // namespace tocsin::server

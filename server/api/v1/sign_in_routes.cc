#include "server/api/v1/sign_in_routes.h"

#include <map>
#include <vector>

#include "base/json_writer.h"
#include "base/log.h"
#include "base/status.h"
#include "server/auth/oidc/provider.h"
#include "server/auth/sessions.h"

namespace tocsin::server {
namespace {

// Anyone may call these routes, and a slow provider must not take all of the server's threads.
constexpr int kMaxWaitingForProvider = 3;

HttpResponse UncachedJson(std::string json) {
  HttpResponse response = JsonResponse(200, std::move(json));
  response.headers.emplace_back("Cache-Control", "no-store");
  return response;
}

HttpResponse UncachedFields(const HttpFields& fields) {
  std::string json;
  JsonWriter(json).StringObject(fields);
  return UncachedJson(std::move(json));
}

}  // namespace

RouteTable<SignIn> SignIn::Routes() {
  const RouteOptions small = {.max_body_bytes = size_t{64} << 10};
  return {{"GET", "/api/v1/sign-in", &SignIn::Describe, small},
          {"POST", "/api/v1/sign-in/start", &SignIn::Start, small},
          {"POST", "/api/v1/sign-in/finish", &SignIn::Finish, small},
          {"POST", "/api/v1/sign-out", &SignIn::SignOut, small},
          {"GET", "/api/v1/sessions", &SignIn::ListSessions, small},
          {"DELETE", "/api/v1/sessions", &SignIn::EndSessions, small}};
}

absl::StatusOr<std::shared_ptr<OidcProvider>> SignIn::Provider() {
  const std::shared_ptr<const OidcConfig> config = tokens_.oidc();
  if (config == nullptr) return FailedPrecondition("this server's configuration has no `oidc`");
  const absl::MutexLock lock(&mutex_);
  if (waiting_ >= kMaxWaitingForProvider) {
    return Unavailable("other sign-ins are waiting for the provider; try again");
  }
  if (provider_ == nullptr || provider_->config() != config) {
    provider_ = std::make_shared<OidcProvider>(config, redirect_url_);
  }
  ++waiting_;
  return std::shared_ptr<OidcProvider>(provider_.get(),
                                       [this, kept = provider_](OidcProvider*) { --waiting_; });
}

absl::StatusOr<HttpResponse> SignIn::Describe(const HttpRequest& /*request*/) {
  const std::shared_ptr<const OidcConfig> config = tokens_.oidc();
  if (config == nullptr) return UncachedFields({});
  return UncachedFields({{"provider", config->name}, {"console_url", redirect_url_}});
}

absl::StatusOr<HttpResponse> SignIn::Start(const HttpRequest& /*request*/) {
  ASSIGN_OR_RETURN(const std::shared_ptr<OidcProvider> provider, Provider());
  ASSIGN_OR_RETURN(const SignInAttempt attempt, provider->Start());
  return UncachedFields(
      {{"url", attempt.url}, {"state", attempt.state}, {"verifier", attempt.verifier}});
}

absl::StatusOr<HttpResponse> SignIn::Finish(const HttpRequest& request) {
  ASSIGN_OR_RETURN(const HttpParams params, HttpParams::FromRequest(request));
  ASSIGN_OR_RETURN(const std::shared_ptr<OidcProvider> provider, Provider());
  ASSIGN_OR_RETURN(const SignedInPerson who,
                   provider->Finish(params.Get("code"), params.Get("verifier"), params.Get("iss")));
  ASSIGN_OR_RETURN(const std::string secret,
                   StartSession(who, *provider->config(), context_.clock.Now(), context_.state));
  RETURN_IF_ERROR(context_.on_tokens_changed());
  LogInfo("{} signed in", who.name);
  return UncachedFields({{"secret", secret}});
}

absl::StatusOr<HttpResponse> SignIn::SignOut(const HttpRequest& request) {
  ASSIGN_OR_RETURN(const HttpParams params, HttpParams::FromRequest(request));
  ASSIGN_OR_RETURN(const bool ended, EndSession(params.Get("secret"), context_.state));
  if (ended) RETURN_IF_ERROR(context_.on_tokens_changed());
  return NoContentResponse();
}

absl::StatusOr<HttpResponse> SignIn::ListSessions(const HttpRequest& /*request*/) {
  ASSIGN_OR_RETURN(const std::vector<state::Session> sessions, ReadSessions(context_.state));
  const std::shared_ptr<const OidcConfig> config = tokens_.oidc();
  std::map<std::string_view, const state::Session*> latest;
  for (const state::Session& session : sessions) {
    if (session.expires_at() <= context_.clock.Now() || GrantsOf(session, config.get()).empty()) {
      continue;
    }
    const state::Session*& known = latest[session.person()];
    if (known == nullptr || known->expires_at() < session.expires_at()) known = &session;
  }
  std::string text;
  JsonWriter json(text);
  json.BeginObject().Key("people").BeginArray();
  for (const auto& [person, session] : latest) {
    json.BeginObject().Key("person").String(person).Key("name").String(session->name());
    json.Key("roles").String(FormatGrants(GrantsOf(*session, config.get())));
    json.Key("expires_at_ms").Int(session->expires_at()).EndObject();
  }
  json.EndArray().EndObject();
  return UncachedJson(std::move(text));
}

absl::StatusOr<HttpResponse> SignIn::EndSessions(const HttpRequest& request) {
  ASSIGN_OR_RETURN(const HttpParams params, HttpParams::FromRequest(request));
  RETURN_IF_ERROR(
      EndSessionsOf(params.Get("person"), *request.caller, context_.clock.Now(), context_.state));
  RETURN_IF_ERROR(context_.on_tokens_changed());
  return NoContentResponse();
}

}  // namespace tocsin::server

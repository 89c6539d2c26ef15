#include "storage/backup/aws_credentials.h"

#include <pugixml.hpp>

#include <cstdlib>
#include <utility>

#include "base/encoding.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/wakeup.h"
#include "base/yaml.h"

namespace tocsin {
namespace {

constexpr Millis kCredentialsLife = 10 * kMinute;

// The kubelet replaces these files as their tokens age.
absl::StatusOr<std::string> ReadTokenFile(const std::string& variable) {
  http::Secret token = {.file = AwsVariable(variable)};
  RETURN_IF_ERROR(WithContext(token.Load(), variable));
  return token.text;
}

absl::StatusOr<AwsCredentials> AssumeRoleWithWebIdentity(const std::atomic<bool>* cancelled) {
  const std::string role = AwsVariable("AWS_ROLE_ARN");
  if (role.empty()) {
    return FailedPrecondition("AWS_WEB_IDENTITY_TOKEN_FILE is set, but AWS_ROLE_ARN is not");
  }
  ASSIGN_OR_RETURN(const std::string token, ReadTokenFile("AWS_WEB_IDENTITY_TOKEN_FILE"));
  const std::string session = AwsVariable("AWS_ROLE_SESSION_NAME");
  std::string url = AwsEndpointOverride("STS");
  if (url.empty()) url = "https://" + AwsHost("sts", AwsRegion());
  const http::Reply reply =
      http::Client(AwsClientOptions())
          .Send({.method = "POST",
                 .url = url + "/",
                 .headers = {{"Content-Type", std::string(kFormContentType)}},
                 .body = FormEncode({{"Action", "AssumeRoleWithWebIdentity"},
                                     {"Version", "2011-06-15"},
                                     {"RoleArn", role},
                                     {"RoleSessionName", session.empty() ? "tocsin" : session},
                                     {"WebIdentityToken", token}}),
                 .cancelled = cancelled});
  if (!reply.Outcome().ok()) return WithContext(AwsFailure(reply), "cannot assume " + role);
  pugi::xml_document answer;
  answer.load_string(reply.body.c_str());
  const pugi::xml_node keys =
      answer.document_element().child("AssumeRoleWithWebIdentityResult").child("Credentials");
  return AwsCredentials{keys.child_value("AccessKeyId"), keys.child_value("SecretAccessKey"),
                        keys.child_value("SessionToken")};
}

absl::StatusOr<AwsCredentials> AskIdentityAgent(const std::atomic<bool>* cancelled) {
  ASSIGN_OR_RETURN(const std::string token,
                   ReadTokenFile("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"));
  // The agent is on this machine, so no proxy gets the token.
  const http::Reply reply = http::Client(http::ClientOptions())
                                .Send({.url = AwsVariable("AWS_CONTAINER_CREDENTIALS_FULL_URI"),
                                       .headers = {{"Authorization", token}},
                                       .cancelled = cancelled});
  if (!reply.Outcome().ok()) return WithContext(AwsFailure(reply), "the pod's identity agent");
  const YamlNode keys = ParseJsonAsYaml(reply.body, "answer").value_or(YamlNode());
  return AwsCredentials{keys["AccessKeyId"].String().value_or(""),
                        keys["SecretAccessKey"].String().value_or(""),
                        keys["Token"].String().value_or("")};
}

absl::StatusOr<AwsCredentials> FindAwsCredentials(const std::atomic<bool>* cancelled) {
  if (std::string key = AwsVariable("AWS_ACCESS_KEY_ID"); !key.empty()) {
    std::string secret = AwsVariable("AWS_SECRET_ACCESS_KEY");
    if (secret.empty()) {
      return FailedPrecondition("AWS_ACCESS_KEY_ID is set, but AWS_SECRET_ACCESS_KEY is not");
    }
    return AwsCredentials{std::move(key), std::move(secret), AwsVariable("AWS_SESSION_TOKEN")};
  }
  if (!AwsVariable("AWS_WEB_IDENTITY_TOKEN_FILE").empty()) {
    return AssumeRoleWithWebIdentity(cancelled);
  }
  if (!AwsVariable("AWS_CONTAINER_CREDENTIALS_FULL_URI").empty())
    return AskIdentityAgent(cancelled);
  return FailedPrecondition(
      "there are no credentials for S3; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give "
      "the pod a role");
}

}  // namespace

std::string AwsVariable(const std::string& name) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing changes the environment.
  const char* const value = std::getenv(name.c_str());
  // A value from a Kubernetes Secret often ends with a line break.
  return value == nullptr ? "" : std::string(Trim(value));
}

std::string AwsRegion() {
  for (const char* name : {"AWS_REGION", "AWS_DEFAULT_REGION"}) {
    if (std::string region = AwsVariable(name); !region.empty()) return region;
  }
  return "us-east-1";
}

std::string AwsEndpointOverride(std::string_view service) {
  std::string url = AwsVariable(fmt::format("AWS_ENDPOINT_URL_{}", service));
  if (url.empty()) url = AwsVariable("AWS_ENDPOINT_URL");
  while (url.ends_with('/')) url.pop_back();
  return url;
}

std::string AwsHost(std::string_view service, std::string_view region) {
  return fmt::format("{}.{}.amazonaws.com{}", service, region,
                     region.starts_with("cn-") ? ".cn" : "");
}

http::ClientOptions AwsClientOptions() {
  return {
      .connection = {.ca = {.file = AwsVariable("AWS_CA_BUNDLE")}, .proxy_from_environment = true}};
}

absl::Status AwsFailure(const http::Reply& reply) {
  if (!reply.error.ok()) return reply.error;
  pugi::xml_document answer;
  answer.load_string(reply.body.c_str());
  // STS wraps it in another element.
  const pugi::xml_node error = answer.find_node(
      [](const pugi::xml_node& node) { return std::string_view(node.name()) == "Error"; });
  const std::string_view code = error.child_value("Code");
  std::string cause = fmt::format("the answer is {}", reply.status);
  if (!error.empty()) {
    const std::string said = fmt::format("{}: {}", code, error.child_value("Message"));
    cause += ", " + Quote(TruncateUtf8(said, 300));
  }
  if (code == "NoSuchKey") return NotFound("{}", cause);
  if (reply.status == 501) return Unimplemented("{}", cause);
  const bool may_pass = reply.status >= 500 || reply.status == 429 || reply.status == 408 ||
                        code == "RequestTimeout" || code == "XAmzContentSHA256Mismatch" ||
                        code == "IncompleteBody" || code == "ConditionalRequestConflict" ||
                        code == "IDPCommunicationError";
  return may_pass ? Unavailable("{}", cause) : FailedPrecondition("{}", cause);
}

absl::StatusOr<AwsCredentials> AwsCredentialSource::Get(const std::atomic<bool>* cancelled) {
  if (SteadyNow() < renew_at_) return current_;
  ASSIGN_OR_RETURN(current_, FindAwsCredentials(cancelled));
  if (current_.access_key.empty() || current_.secret_key.empty()) {
    return FailedPrecondition("the service for AWS credentials answered without any");
  }
  renew_at_ = SteadyNow() + kCredentialsLife;
  return current_;
}

}  // namespace tocsin

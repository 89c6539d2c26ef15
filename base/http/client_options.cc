#include "base/http/client_options.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <iterator>

#include "base/file.h"
#include "base/http/request.h"
#include "base/http/url.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/unicode.h"

namespace tocsin::http {
namespace {

constexpr std::string_view kConnectionKeys[] = {
    "tls_config",          "proxy_url", "proxy_url_file", "no_proxy", "proxy_from_environment",
    "proxy_connect_header"};

// Prometheus reads these, but only programs that embed its code can give it such a manager.
absl::Status RefuseSecretReference(const YamlNode& map) {
  if (!map.is_map()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::vector<YamlNode> entries, map.Entries());
  for (const YamlNode& entry : entries) {
    if (!entry.key().ends_with("_ref")) continue;
    return entry.Error("{} is not supported, since there is no secret manager; use {}file",
                       entry.key(), entry.key().substr(0, entry.key().size() - 3));
  }
  return absl::OkStatus();
}

// The YAML reader's own message would quote a scalar, which here may be a secret.
absl::Status CheckSecretKeys(const YamlNode& node, const KeyList& known) {
  RETURN_IF_ERROR(RefuseSecretReference(node));
  if (!node.is_scalar()) return node.CheckKeys(known);
  return node.Error("{} must be a map with the keys {}", Quote(node.key()), Join(known, ", "));
}

absl::Status CheckSecretMap(const YamlNode& node) {
  return node.is_scalar() ? node.Error("{} must be a map", Quote(node.key())) : absl::OkStatus();
}

absl::Status CheckHeaderName(const YamlNode& entry) {
  if (IsHeaderName(entry.key())) return absl::OkStatus();
  return entry.Error("{} cannot be the name of a header", Quote(entry.key()));
}

absl::Status LoadForHeader(std::string_view name, Secret& secret) {
  RETURN_IF_ERROR(secret.Load());
  if (std::ranges::none_of(secret.text, absl::ascii_iscntrl)) return absl::OkStatus();
  return InvalidArgument("the header {} would hold a line break or another control character",
                         name);
}

absl::Status LoadConnection(ConnectionOptions& options) {
  for (Secret* secret : {&options.ca, &options.certificate, &options.key, &options.proxy_url}) {
    RETURN_IF_ERROR(secret->Load());
  }
  // An empty text would mean the system's authorities.
  if (!options.ca.file.empty() && options.ca.text.empty()) {
    return InvalidArgument("{} holds no certificate", options.ca.file.string());
  }
  for (auto& [name, value] : options.proxy_headers) RETURN_IF_ERROR(LoadForHeader(name, value));
  return absl::OkStatus();
}

absl::StatusOr<TlsVersion> ReadTlsVersion(const YamlNode& node, TlsVersion fallback) {
  using enum TlsVersion;
  if (!node.present()) return fallback;
  return ReadChoice<TlsVersion>(node,
                                {{"tls10", k10}, {"tls11", k11}, {"tls12", k12}, {"tls13", k13}});
}

class ClientReader {
 public:
  explicit ClientReader(const ParseContext& context) : context_(context) {}

  absl::StatusOr<ClientOptions> Read(const YamlNode& node) {
    RETURN_IF_ERROR(ReadConnection(node, options_.connection));
    ASSIGN_OR_RETURN(options_.connection.follow_redirects,
                     node["follow_redirects"].BoolOr(!context_.for_notifications));
    ASSIGN_OR_RETURN(options_.connection.http2, node["enable_http2"].BoolOr(true));
    RETURN_IF_ERROR(ReadHeaders(node["http_headers"]));
    RETURN_IF_ERROR(ReadCredentials(node));
    RETURN_IF_ERROR(node.Locate(ClientOptions(options_).Load()));
    return options_;
  }

  absl::Status ReadTls(const YamlNode& tls, ConnectionOptions& options) const {
    RETURN_IF_ERROR(CheckSecretKeys(
        tls, {"ca", "ca_file", "cert", "cert_file", "key", "key_file", "server_name",
              "insecure_skip_verify", "min_version", "max_version"}));
    ASSIGN_OR_RETURN(options.ca, ReadSecret(tls, "ca"));
    ASSIGN_OR_RETURN(options.certificate, ReadSecret(tls, "cert"));
    ASSIGN_OR_RETURN(options.key, ReadSecret(tls, "key"));
    if (options.certificate.given() != options.key.given()) {
      return tls.Error(R"(a client certificate needs both "cert" and "key", or their _file forms)");
    }
    ASSIGN_OR_RETURN(options.server_name, tls["server_name"].StringOr(""));
    ASSIGN_OR_RETURN(options.skip_verify, tls["insecure_skip_verify"].BoolOr(false));
    ASSIGN_OR_RETURN(options.min_version, ReadTlsVersion(tls["min_version"], options.min_version));
    ASSIGN_OR_RETURN(options.max_version, ReadTlsVersion(tls["max_version"], options.max_version));
    if (options.min_version <= options.max_version) return absl::OkStatus();
    return tls["max_version"].Error("max_version is below min_version, which defaults to TLS12");
  }

  // From `key` or `key`_file.
  absl::StatusOr<Secret> ReadSecret(const YamlNode& parent, const std::string& key) const {
    const YamlNode file_node = parent[key + "_file"];
    ASSIGN_OR_RETURN(std::string text, parent[key].StringOr(""));
    ASSIGN_OR_RETURN(const std::string file, file_node.StringOr(""));
    if (file.empty()) return Secret{.text = std::move(text)};
    if (!text.empty()) return file_node.Error("give {0} or {0}_file, not both", key);
    return FileSecret(file_node, file);
  }

 private:
  absl::StatusOr<Secret> FileSecret(const YamlNode& node, const std::string& path) const {
    if (context_.read_file) {
      ASSIGN_OR_RETURN(std::string text, context_.read_file(node, path));
      return Secret{.text = std::move(text)};
    }
    Secret secret = {.file = node.FolderOr(context_.folder) / path};
    Secret loaded = secret;
    RETURN_IF_ERROR(node.Locate(loaded.Load()));
    if (context_.for_notifications && loaded.text.empty()) return node.Error("{} is empty", path);
    return secret;
  }

  absl::Status ReadConnection(const YamlNode& node, ConnectionOptions& options) const {
    RETURN_IF_ERROR(ReadTls(node["tls_config"], options));
    ASSIGN_OR_RETURN(options.proxy_url, ReadSecret(node, "proxy_url"));
    ASSIGN_OR_RETURN(options.no_proxy, node["no_proxy"].StringOr(""));
    ASSIGN_OR_RETURN(options.proxy_from_environment, node["proxy_from_environment"].BoolOr(false));
    if (options.proxy_from_environment && options.proxy_url.given()) {
      return node["proxy_url"].Error("give proxy_url or proxy_from_environment, not both");
    }
    RETURN_IF_ERROR(CheckSecretMap(node["proxy_connect_header"]));
    ASSIGN_OR_RETURN(const std::vector<YamlNode> headers, node["proxy_connect_header"].Entries());
    for (const YamlNode& header : headers) {
      RETURN_IF_ERROR(CheckHeaderName(header));
      ASSIGN_OR_RETURN(const std::vector<std::string> values, header.Strings());
      for (const std::string& value : values) {
        options.proxy_headers.emplace_back(header.key(), Secret{.text = value});
      }
    }
    return absl::OkStatus();
  }

  absl::Status ReadHeaders(const YamlNode& node) {
    RETURN_IF_ERROR(CheckSecretMap(node));
    ASSIGN_OR_RETURN(const std::vector<YamlNode> headers, node.Entries());
    for (const YamlNode& header : headers) {
      RETURN_IF_ERROR(CheckHeaderName(header));
      if (!context_.for_notifications && ToLower(header.key()) == "authorization") {
        return header.Error(R"(set this header with the key "authorization" or "basic_auth")");
      }
      const KeyList keys = {"values", "secrets", "files"};
      RETURN_IF_ERROR(CheckSecretKeys(header, keys));
      for (const std::string_view key : keys) {
        ASSIGN_OR_RETURN(const std::vector<std::string> texts, header[key].Strings());
        for (const std::string& text : texts) {
          Secret value = {.text = text};
          if (key == "files") {
            ASSIGN_OR_RETURN(value, FileSecret(header[key], text));
          }
          options_.headers.emplace_back(header.key(), std::move(value));
        }
      }
    }
    return absl::OkStatus();
  }

  absl::Status ReadCredentials(const YamlNode& node) {
    const YamlNode basic = node["basic_auth"];
    const YamlNode other = node["authorization"];
    const YamlNode oauth2 = node["oauth2"];
    ASSIGN_OR_RETURN(options_.credentials, ReadSecret(node, "bearer_token"));
    if (options_.credentials.given() + basic.present() + other.present() + oauth2.present() > 1) {
      return node.Error("give only one of basic_auth, authorization, bearer_token and oauth2");
    }
    if (options_.credentials.given()) options_.scheme = "Bearer";
    if (basic.present()) return ReadBasicAuth(basic);
    if (other.present()) return ReadAuthorization(other);
    return oauth2.present() ? ReadOAuth2(oauth2, options_.oauth2.emplace()) : absl::OkStatus();
  }

  absl::Status ReadBasicAuth(const YamlNode& node) {
    RETURN_IF_ERROR(
        CheckSecretKeys(node, {"username", "username_file", "password", "password_file"}));
    options_.scheme = "Basic";
    ASSIGN_OR_RETURN(options_.user, ReadSecret(node, "username"));
    ASSIGN_OR_RETURN(options_.credentials, ReadSecret(node, "password"));
    return absl::OkStatus();
  }

  absl::Status ReadAuthorization(const YamlNode& node) {
    RETURN_IF_ERROR(CheckSecretKeys(node, {"type", "credentials", "credentials_file"}));
    ASSIGN_OR_RETURN(const std::string type, node["type"].StringOr(""));
    options_.scheme = Trim(type).empty() ? "Bearer" : Trim(type);
    if (!context_.for_notifications && ToLower(options_.scheme) == "basic") {
      return node["type"].Error(R"(use "basic_auth")");
    }
    if (!std::ranges::all_of(options_.scheme, absl::ascii_isgraph)) {
      return node["type"].Error("the type must be one word, such as Bearer");
    }
    ASSIGN_OR_RETURN(options_.credentials, ReadSecret(node, "credentials"));
    options_.credentials.text = std::string(Trim(options_.credentials.text));
    if (context_.for_notifications && !options_.credentials.given()) {
      return node["credentials"].Error(R"("credentials" is missing)");
    }
    return absl::OkStatus();
  }

  absl::Status ReadOAuth2(const YamlNode& node, OAuth2Options& oauth2) const {
    // As in Prometheus, only the grant of a signed token would read these.
    constexpr std::string_view kSignedGrantKeys[] = {"client_certificate_key",
                                                     "client_certificate_key_file",
                                                     "client_certificate_key_id",
                                                     "signature_algorithm",
                                                     "iss",
                                                     "audience",
                                                     "claims"};
    KeyList keys =
        WithKeys(kConnectionKeys, {"client_id", "client_secret", "client_secret_file", "token_url",
                                   "scopes", "endpoint_params", "grant_type"});
    keys.insert(keys.end(), std::begin(kSignedGrantKeys), std::end(kSignedGrantKeys));
    RETURN_IF_ERROR(CheckSecretKeys(node, keys));
    ASSIGN_OR_RETURN(const std::string grant, node["grant_type"].StringOr(""));
    if (!grant.empty() && grant != "client_credentials") {
      return node["grant_type"].Error(
          "the grant {} is not supported; use client_credentials, or keep a token in "
          "authorization.credentials_file",
          Quote(grant));
    }
    ASSIGN_OR_RETURN(oauth2.client_id, ReadName(node["client_id"]));
    ASSIGN_OR_RETURN(oauth2.client_secret, ReadSecret(node, "client_secret"));
    ASSIGN_OR_RETURN(oauth2.token_url, ReadHttpUrl(node["token_url"]));
    RETURN_IF_ERROR(CheckSecretMap(node["endpoint_params"]));
    ASSIGN_OR_RETURN(oauth2.form, node["endpoint_params"].StringPairs());
    if (!node["endpoint_params"]["grant_type"].present()) {
      oauth2.form.emplace_back("grant_type", "client_credentials");
    }
    ASSIGN_OR_RETURN(const std::vector<std::string> scopes, node["scopes"].Strings());
    if (!scopes.empty()) oauth2.form.emplace_back("scope", Join(scopes, " "));
    // This leaves redirects off: one would carry the client's secret to another host.
    return ReadConnection(node, oauth2.connection);
  }

  const ParseContext& context_;
  ClientOptions options_;
};

}  // namespace

absl::Status Secret::Load() {
  constexpr size_t kMaxBytes = size_t{4} << 20;
  if (file.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::string contents, ReadFile(file, kMaxBytes));
  const absl::StatusOr<std::string> plain = DecodeText(contents);
  if (!plain.ok()) return WithContext(plain.status(), file.string());
  text = Trim(*plain);
  return absl::OkStatus();
}

absl::Status ClientOptions::Load() {
  RETURN_IF_ERROR(LoadConnection(connection));
  for (auto& [name, value] : headers) RETURN_IF_ERROR(LoadForHeader(name, value));
  if (user) RETURN_IF_ERROR(user->Load());
  RETURN_IF_ERROR(user ? credentials.Load() : LoadForHeader("Authorization", credentials));
  if (!oauth2) return absl::OkStatus();
  RETURN_IF_ERROR(oauth2->client_secret.Load());
  return LoadConnection(oauth2->connection);
}

std::string ClientOptions::Authorization() const {
  if (user) return BasicAuthorization(user->text, credentials.text);
  return scheme.empty() ? "" : scheme + " " + credentials.text;
}

void ClientOptions::AddHeadersTo(TextPairs& request_headers) const {
  const bool authorized = HasHeader(request_headers, "Authorization");
  TextPairs added;
  if (!authorized && !scheme.empty()) added.emplace_back("Authorization", Authorization());
  for (const auto& [name, value] : headers) {
    if (authorized && ToLower(name) == "authorization") continue;
    RemoveHeader(request_headers, name);
    added.emplace_back(name, value.text);
  }
  request_headers.insert(request_headers.end(), added.begin(), added.end());
}

KeyList ClientKeys(std::initializer_list<std::string_view> more) {
  return WithKeys(
      WithKeys(kConnectionKeys, {"basic_auth", "authorization", "bearer_token", "bearer_token_file",
                                 "oauth2", "follow_redirects", "enable_http2", "http_headers"}),
      more);
}

absl::StatusOr<ClientOptions> ParseClientOptions(const YamlNode& node,
                                                 const ParseContext& context) {
  return ClientReader(context).Read(node);
}

absl::StatusOr<ConnectionOptions> ParseTlsConfig(const YamlNode& node,
                                                 const ParseContext& context) {
  ConnectionOptions options;
  RETURN_IF_ERROR(ClientReader(context).ReadTls(node, options));
  return options;
}

absl::StatusOr<Secret> ParseSecret(const YamlNode& node, const std::string& key) {
  const ParseContext context = {.for_notifications = true};
  ASSIGN_OR_RETURN(Secret secret, ClientReader(context).ReadSecret(node, key));
  RETURN_IF_ERROR(node.Locate(secret.Load()));
  return secret;
}

std::string BasicAuthorization(std::string_view user, std::string_view password) {
  return "Basic " + Base64(fmt::format("{}:{}", user, password));
}

bool IsHeaderName(std::string_view name) {
  const auto allowed = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_'; };
  return !name.empty() && std::ranges::all_of(name, allowed);
}

absl::StatusOr<std::string> ReadHttpUrl(const YamlNode& node) {
  ASSIGN_OR_RETURN(const std::string text, node.String());
  std::string url(Trim(text));
  if (SplitHttpUrl(url)) return url;
  return node.Error("{} must be a URL that starts with http:// or https://", Quote(node.key()));
}

}  // namespace tocsin::http

// How an HTTP client connects and authenticates, and the reader of Prometheus's keys for that:
// those of a scrape job, or of a receiver's `http_config`.
#pragma once

#include <absl/status/statusor.h>

#include <filesystem>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/encoding.h"
#include "base/http/address_policy.h"
#include "base/yaml.h"
#include "base/yaml_fields.h"

namespace tocsin::http {

// Text from the configuration, or from a file that may be replaced while the server runs.
struct Secret {
  std::string text;
  std::filesystem::path file;

  bool given() const { return !text.empty() || !file.empty(); }
  // Sets `text` to what the file, if there is one, holds now, without white space at either end.
  absl::Status Load();

  bool operator==(const Secret&) const = default;
};

using SecretHeaders = std::vector<std::pair<std::string, Secret>>;

enum class TlsVersion { k10, k11, k12, k13 };

struct ConnectionOptions {
  // In PEM. Without `ca` the system's authorities are trusted.
  Secret ca;
  Secret certificate;
  Secret key;
  std::string server_name;
  bool skip_verify = false;
  TlsVersion min_version = TlsVersion::k12;
  TlsVersion max_version = TlsVersion::k13;

  Secret proxy_url;
  std::string no_proxy;
  bool proxy_from_environment = false;
  SecretHeaders proxy_headers;

  bool follow_redirects = false;
  bool http2 = true;
  // If set, each address that a name resolves to must pass it before a socket is opened.
  std::optional<AddressPolicy> policy;

  bool operator==(const ConnectionOptions&) const = default;
};

// The grant for client credentials.
struct OAuth2Options {
  std::string client_id;
  Secret client_secret;
  std::string token_url;
  TextPairs form;  // without the client's own credentials
  ConnectionOptions connection;

  bool operator==(const OAuth2Options&) const = default;
};

struct ClientOptions {
  ConnectionOptions connection;
  SecretHeaders headers;
  // Such as "Bearer"; empty without credentials.
  std::string scheme;
  // For basic authentication, where `credentials` is the password.
  std::optional<Secret> user;
  Secret credentials;
  std::optional<OAuth2Options> oauth2;

  // Loads every secret. Also fails if one that goes into a header holds a control character.
  absl::Status Load();
  // The value of the Authorization header, or "". Not for OAuth 2.
  std::string Authorization() const;
  // Adds the configured headers, which replace those of the same name. Only an Authorization that
  // is already there stays.
  void AddHeadersTo(TextPairs& request_headers) const;

  bool operator==(const ClientOptions&) const = default;
};

// The keys that ParseClientOptions reads, and `more`.
KeyList ClientKeys(std::initializer_list<std::string_view> more);

struct ParseContext {
  // Files are relative to it, and must be readable now.
  std::filesystem::path folder;
  // If set, it gives the contents of the file at `path`, which `node` names, and the options then
  // hold that text and no file.
  std::function<absl::StatusOr<std::string>(const YamlNode& node, const std::string& path)>
      read_file;
  // Then redirects are off by default, credentials and files must not be empty, and `http_headers`
  // and `authorization` may give any Authorization header.
  bool for_notifications = false;
};

// From the map that has the ClientKeys; the caller checks for unknown keys. No error quotes a
// secret.
absl::StatusOr<ClientOptions> ParseClientOptions(const YamlNode& node, const ParseContext& context);
// From a `tls_config` alone.
absl::StatusOr<ConnectionOptions> ParseTlsConfig(const YamlNode& node, const ParseContext& context);

// From `key` or `key`_file of a map, if it has either.
absl::StatusOr<Secret> ParseSecret(const YamlNode& node, const std::string& key);

std::string BasicAuthorization(std::string_view user, std::string_view password);
bool IsHeaderName(std::string_view name);

// An absolute http or https URL.
absl::StatusOr<std::string> ReadHttpUrl(const YamlNode& node);

}  // namespace tocsin::http

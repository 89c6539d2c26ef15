// One HTTP request and its reply.
#pragma once

#include <absl/status/status.h>

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/encoding.h"

namespace tocsin::http {

struct ConnectionOptions;

// Header names are compared without regard to case.
bool HasHeader(const TextPairs& headers, std::string_view name);
void RemoveHeader(TextPairs& headers, std::string_view name);

// For AWS's signature version 4.
struct AwsSigning {
  std::string access_key;
  std::string secret_key;
  std::string region;
  std::string service;
};

struct Request {
  std::string method = "GET";
  std::string url;
  TextPairs headers;
  std::string body;
  // libcurl 7.88 signs the path and the query as they are written, so they must be in AWS's
  // canonical form.
  std::optional<AwsSigning> aws_signing;

  // For the whole exchange; 0 means no limit.
  Millis timeout = 10 * kSecond;
  // A longer reply is an error, or with `truncate_body` is cut off there.
  size_t max_body_bytes = size_t{64} << 10;
  bool truncate_body = false;
  // If set, it gets the body of a 2xx reply in pieces, without a limit. An error ends the exchange.
  std::function<absl::Status(std::string_view)> on_body;
  // The names of the headers for Reply::headers.
  std::vector<std::string> wanted_headers;

  // With its secrets loaded. A Client sets it.
  std::shared_ptr<const ConnectionOptions> connection;
  // For a blocking request, which ends within about a second of this becoming true.
  const std::atomic<bool>* cancelled = nullptr;
  // For a Fetcher: when connections are scarce, such a request waits for the others.
  bool timed_out_before = false;
};

struct Reply {
  // Why the exchange broke off. PermissionDenied means that the address policy refused it.
  absl::Status error;
  // Whether the server may have received the whole request.
  bool request_sent = false;
  int status = 0;
  std::string body;  // as it was sent
  Millis retry_after = 0;
  // Both in lower case.
  std::string content_type;
  std::string content_encoding;
  // For each of Request::wanted_headers, its value or "". Empty if nothing was sent.
  std::vector<std::string> headers;
  double seconds = 0;
  // The cause of `error` lies in this process, which is short of memory or sockets, or lacks a
  // file.
  bool local_failure = false;
  // This process stalled during the exchange, which may be the cause of `error`.
  bool stalled = false;
  // The token service failed, so nothing was sent to the URL.
  bool lacks_token = false;
  // From Client::Send: the server refused the OAuth 2 token, and the next request gets a new one.
  bool token_refused = false;

  // OK for a complete answer with the status 200.
  absl::Status Outcome() const;
};

// Called once, on any thread, and must return quickly. The body counts towards the Fetcher's memory
// until the reply is released.
using ReplyCallback = std::function<void(std::shared_ptr<const Reply>)>;

// The reply to a request that could not start.
std::shared_ptr<const Reply> FailedReply(absl::Status error);

}  // namespace tocsin::http

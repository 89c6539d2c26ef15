// What the senders that speak HTTP share.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/http/client.h"
#include "base/json_writer.h"
#include "rules/notify/outbox/sender.h"
#include "rules/notify/senders/secrets.h"

namespace tocsin::rules {

struct HttpSettings {
  http::ClientOptions options;
  Millis timeout = 15 * kSecond;  // for one request and its reply
  std::shared_ptr<const Secrets> secrets;
  std::string signing_secret;  // see Sender::SigningSecret
};

// A request that cannot be built is a rejection. It lacks the headers of the client's options.
using RequestBuilder = std::function<absl::StatusOr<http::Request>(const Notice&, Millis now)>;
// Says what a complete reply means.
using ReplyClassifier = std::function<SendResult(const http::Reply&)>;

SendResult ClassifyStatus(const http::Reply& reply);
// For a reply whose body does not report success. Even a 200 is then a failure.
SendResult ClassifyFailure(const http::Reply& reply);

// What any reply means, also one that broke off.
SendResult ResultOf(const http::Reply& reply, const ReplyClassifier& classify = ClassifyStatus);

inline bool IsDelivered(const SendResult& result) {
  return result.verdict == SendResult::Verdict::kDelivered;
}

// Sends one request, with the client's options, and waits for its reply.
using HttpTransport = std::function<http::Reply(http::Request)>;
// Makes the requests of one attempt. It may run on several threads at once.
using HttpSteps = std::function<SendResult(const Notice&, Millis now, const HttpTransport& send)>;

// For a provider that may need several requests for a notice. Each has the whole timeout.
class HttpStepsSender : public Sender {
 public:
  HttpStepsSender(HttpSettings settings, HttpSteps steps)
      : client_(std::move(settings.options)),
        timeout_(settings.timeout),
        secrets_(std::move(settings.secrets)),
        signing_secret_(std::move(settings.signing_secret)),
        steps_(std::move(steps)) {}

  SendResult Send(const Notice& notice, const SendContext& context) const override;
  std::string SigningSecret() const override { return signing_secret_; }
  // Send, with `send` in place of the network.
  SendResult SendThrough(const Notice& notice, Millis now, const HttpTransport& send) const;

  const http::ClientOptions& options() const { return client_.options(); }

 protected:
  SendResult WithoutSecrets(SendResult result) const;

 private:
  const http::Client client_;
  const Millis timeout_;
  const std::shared_ptr<const Secrets> secrets_;
  const std::string signing_secret_;
  const HttpSteps steps_;
};

// For one request.
class HttpSender final : public HttpStepsSender {
 public:
  HttpSender(HttpSettings settings, RequestBuilder build,
             ReplyClassifier classify = ClassifyStatus);

  // The parts of Send before and after the network is used.
  auto Build(const Notice& notice, Millis now) const { return build_(notice, now); }
  SendResult Interpret(const http::Reply& reply) const {
    return WithoutSecrets(ResultOf(reply, classify_));
  }

 private:
  const RequestBuilder build_;
  const ReplyClassifier classify_;
};

// A failure, with the status and the body as its answer.
SendResult RetryAfter(const http::Reply& reply);
SendResult Rejection(const http::Reply& reply);
// The same two, where the cause is known not to lie in the notice: the provider is busy or limits
// the rate; the credentials or the address are wrong.
SendResult Throttled(const http::Reply& reply, Millis least_wait = 0);
SendResult AccountRejection(const http::Reply& reply);
SendResult UnbuildableNotice(const absl::Status& cause);
// A success, with the provider's receipt, if any.
SendResult Acceptance(const http::Reply& reply, std::string_view receipt = "");

// For an exchange, HTTP or SMTP, that broke off.
SendResult TransportFailure(const http::Reply& reply);

http::Request JsonRequest(std::string url, std::string body);
// `write` writes the members of the body's object.
http::Request JsonObjectRequest(std::string url, absl::FunctionRef<void(JsonWriter&)> write);
// The same for a provider that limits the body, in which escapes may make a text several times
// longer. `write` is told how many bytes its longest texts may have, fewer each time.
http::Request JsonObjectRequest(const std::string& url, size_t max_bytes,
                                absl::FunctionRef<void(JsonWriter&, size_t text_bytes)> write);

// A string, integer or boolean in a JSON object, as text. `name` may be a path, such as "a/0/b".
std::optional<std::string> JsonField(const std::string& json, std::string_view name);
bool IsOneOf(const std::optional<std::string>& code, std::initializer_list<std::string_view> codes);

}  // namespace tocsin::rules

// AWS's settings and credentials, from the environment variables that its own tools read.
#pragma once

#include <absl/status/statusor.h>

#include <atomic>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/http/client.h"

namespace tocsin {

// "" if it is not set.
std::string AwsVariable(const std::string& name);
std::string AwsRegion();
// The URL that the environment gives for a service, such as "S3", without a final slash; or "".
std::string AwsEndpointOverride(std::string_view service);
// Such as "s3.eu-west-1.amazonaws.com".
std::string AwsHost(std::string_view service, std::string_view region);
// With the environment's proxy and authorities.
http::ClientOptions AwsClientOptions();
// The cause of a failed request, from the XML in which AWS gives it.
absl::Status AwsFailure(const http::Reply& reply);

struct AwsCredentials {
  std::string access_key;
  std::string secret_key;
  std::string session_token;  // for temporary keys
};

// Takes the first that is set up of: fixed keys, a web identity, and a pod's identity agent. It
// never asks a machine's metadata service. Not thread-safe.
class AwsCredentialSource {
 public:
  // FailedPrecondition if none is set up. Temporary keys are renewed every ten minutes, which is
  // well within the shortest life that AWS gives them.
  absl::StatusOr<AwsCredentials> Get(const std::atomic<bool>* cancelled);

 private:
  AwsCredentials current_;
  Millis renew_at_ = 0;  // by the steady clock
};

}  // namespace tocsin

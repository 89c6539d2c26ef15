// The objects below one prefix of a bucket, in S3 or a store that is compatible with it.
#pragma once

#include <absl/status/statusor.h>

#include <atomic>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/encoding.h"
#include "base/http/client.h"
#include "storage/backup/aws_credentials.h"

namespace tocsin {

struct S3Location {
  std::string bucket;
  std::string prefix;  // empty, or ends with a slash
};

// From s3://bucket/prefix.
absl::StatusOr<S3Location> ParseS3Url(std::string_view url);

// A request that may succeed later is tried five times in about 15 seconds. Errors name the object.
// Not thread-safe.
class S3Client {
 public:
  struct Object {
    uint64_t size = 0;
    Millis modified = 0;  // by the store's clock
  };

  S3Client(S3Location location, const std::atomic<bool>* cancelled);

  // By a listing: S3 answers a read of a missing object with 403 unless the whole bucket may be
  // listed.
  absl::StatusOr<bool> Has(std::string_view key);
  // NotFound if there is no such object.
  absl::StatusOr<std::string> Get(std::string_view key);
  // The store checks the bytes against their SHA-256.
  absl::Status Put(std::string_view key, std::string bytes);
  // Leaves an object that exists as it is, if the store has conditional writes.
  absl::Status PutIfMissing(std::string_view key, const std::string& bytes);
  absl::Status Delete(std::string_view key);
  // Those whose names start with `folder`, which is left out of them.
  absl::StatusOr<std::map<std::string, Object>> List(std::string_view folder);

 private:
  // `request.url` is what follows the bucket's URL. Returns the reply's body.
  absl::StatusOr<std::string> Send(std::string_view action, std::string_view key,
                                   http::Request request);
  absl::StatusOr<std::string> SendOnce(http::Request request);
  std::string PathOf(std::string_view key) const;

  const S3Location location_;
  const std::atomic<bool>* const cancelled_;
  const std::string region_ = AwsRegion();
  const http::Client client_{AwsClientOptions()};
  AwsCredentialSource credentials_;
  std::string bucket_url_;
};

}  // namespace tocsin

#include "storage/backup/s3_client.h"

#include <absl/strings/ascii.h>
#include <pugixml.hpp>

#include <algorithm>
#include <chrono>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "base/http/url.h"
#include "base/sha256.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/time_text.h"

namespace tocsin {
namespace {

constexpr Millis kS3RetryPauses[] = {200, kSecond, 4 * kSecond, 10 * kSecond};
constexpr Millis kS3Timeout = 2 * kMinute;
constexpr size_t kMaxObjectBytes = size_t{256} << 20;

}  // namespace

absl::StatusOr<S3Location> ParseS3Url(std::string_view url) {
  std::string_view rest = url;
  if (!TakePrefix(rest, "s3://")) {
    return InvalidArgument(
        "backups go to a folder or to s3://bucket/prefix, not to {}://; for another store than "
        "AWS's, set AWS_ENDPOINT_URL too",
        TruncateUtf8(url.substr(0, url.find("://")), 20));
  }
  const std::vector<std::string_view> parts = Split(rest, '/');
  const auto plain = [](char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '.' || c == '_';
  };
  // The URL is not shown, since a wrong one may hold keys.
  if (parts[0].empty() || !std::ranges::all_of(parts[0], plain)) {
    return InvalidArgument(
        "s3:// must be followed by the name of a bucket alone; the store's address goes in "
        "AWS_ENDPOINT_URL, and the keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  }
  S3Location location = {.bucket = std::string(parts[0])};
  for (const std::string_view part : std::span(parts).subspan(1)) {
    if (part == "." || part == "..") {
      return InvalidArgument("{} has {} in its path", Quote(url), Quote(part));
    }
    if (!part.empty()) location.prefix.append(part).append("/");
  }
  return location;
}

S3Client::S3Client(S3Location location, const std::atomic<bool>* cancelled)
    : location_(std::move(location)), cancelled_(cancelled) {
  const std::string& bucket = location_.bucket;
  if (const std::string endpoint = AwsEndpointOverride("S3"); !endpoint.empty()) {
    bucket_url_ = AwsVariable("AWS_S3_ADDRESSING_STYLE") == "virtual"
                      ? ReplaceAll(endpoint, {{"://", fmt::format("://{}.", bucket)}})
                      : fmt::format("{}/{}", endpoint, bucket);
  } else if (bucket.find('.') != std::string::npos) {
    // AWS's certificate covers only one more part of a host name.
    bucket_url_ = fmt::format("https://{}/{}", AwsHost("s3", region_), bucket);
  } else {
    bucket_url_ = fmt::format("https://{}.{}", bucket, AwsHost("s3", region_));
  }
}

std::string S3Client::PathOf(std::string_view key) const {
  return "/" + PercentEncode(location_.prefix + std::string(key), "/");
}

absl::StatusOr<std::string> S3Client::SendOnce(http::Request request) {
  ASSIGN_OR_RETURN(const AwsCredentials keys, credentials_.Get(cancelled_));
  request.aws_signing = http::AwsSigning{keys.access_key, keys.secret_key, region_, "s3"};
  if (!keys.session_token.empty()) {
    request.headers.emplace_back("x-amz-security-token", keys.session_token);
  }
  const bool only_if_missing = http::HasHeader(request.headers, "If-None-Match");
  http::Reply reply = client_.Send(std::move(request));
  if (reply.error.ok() && (reply.status / 100 == 2 || (only_if_missing && reply.status == 412))) {
    return std::move(reply.body);
  }
  if (reply.status / 100 < 5 && !reply.headers.empty() && !reply.headers[0].empty() &&
      reply.headers[0] != region_) {
    return FailedPrecondition("the bucket is in the region {}; set AWS_REGION to that",
                              Quote(TruncateUtf8(reply.headers[0], 50)));
  }
  return AwsFailure(reply);
}

absl::StatusOr<std::string> S3Client::Send(std::string_view action, std::string_view key,
                                           http::Request request) {
  if (!http::SplitHttpUrl(bucket_url_)) {
    return InvalidArgument("AWS_ENDPOINT_URL must be a URL such as https://minio.example.org:9000");
  }
  request.url = bucket_url_ + request.url;
  request.headers.emplace_back("x-amz-content-sha256", LowerHex(Sha256(request.body)));
  if (request.method != "GET")
    request.headers.emplace_back("Content-Type", "application/octet-stream");
  request.timeout = kS3Timeout;
  request.max_body_bytes = kMaxObjectBytes;
  request.wanted_headers = {"x-amz-bucket-region"};
  request.cancelled = cancelled_;
  const auto goes_on = [this] { return cancelled_ == nullptr || !*cancelled_; };
  absl::StatusOr<std::string> body = SendOnce(request);
  for (const Millis pause : kS3RetryPauses) {
    if (!absl::IsUnavailable(body.status()) && !absl::IsDeadlineExceeded(body.status())) break;
    for (Millis waited = 0; waited < pause && goes_on(); waited += 100) {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
    if (goes_on()) body = SendOnce(request);
  }
  RETURN_IF_ERROR(WithContext(body.status(), fmt::format("cannot {} s3://{}/{}{}", action,
                                                         location_.bucket, location_.prefix, key)));
  return body;
}

absl::StatusOr<bool> S3Client::Has(std::string_view key) {
  ASSIGN_OR_RETURN(const auto objects, List(key));
  return objects.contains("");
}

absl::StatusOr<std::string> S3Client::Get(std::string_view key) {
  return Send("read", key, {.url = PathOf(key)});
}

absl::Status S3Client::Put(std::string_view key, std::string bytes) {
  return Send("write", key, {.method = "PUT", .url = PathOf(key), .body = std::move(bytes)})
      .status();
}

absl::Status S3Client::PutIfMissing(std::string_view key, const std::string& bytes) {
  const absl::Status status =
      Send(
          "write", key,
          {.method = "PUT", .url = PathOf(key), .headers = {{"If-None-Match", "*"}}, .body = bytes})
          .status();
  // As Backblaze B2 and older stores answer.
  return absl::IsUnimplemented(status) ? Put(key, bytes) : status;
}

absl::Status S3Client::Delete(std::string_view key) {
  const absl::Status status =
      Send("remove", key, {.method = "DELETE", .url = PathOf(key)}).status();
  return absl::IsNotFound(status) ? absl::OkStatus() : status;
}

absl::StatusOr<std::map<std::string, S3Client::Object>> S3Client::List(std::string_view folder) {
  const std::string prefix = location_.prefix + std::string(folder);
  std::map<std::string, Object> objects;
  std::string token;
  do {
    // libcurl signs the query as it is written, so its names are in order.
    const std::string query =
        fmt::format("/?{}list-type=2&prefix={}",
                    token.empty() ? "" : "continuation-token=" + PercentEncode(token) + "&",
                    PercentEncode(prefix));
    ASSIGN_OR_RETURN(const std::string xml, Send("list", folder, {.url = query}));
    pugi::xml_document answer;
    const bool parsed = answer.load_string(xml.c_str());
    const pugi::xml_node page = answer.child("ListBucketResult");
    const std::string last = std::exchange(token, page.child_value("NextContinuationToken"));
    const bool has_more = page.child("IsTruncated").text().as_bool();
    if (!parsed || page.empty() || (has_more && (token.empty() || token == last))) {
      return FailedPrecondition("{} does not list a bucket as S3 does",
                                http::OriginOf(bucket_url_));
    }
    if (!has_more) token.clear();
    for (const pugi::xml_node& item : page.children("Contents")) {
      std::string_view name = item.child_value("Key");
      if (!TakePrefix(name, prefix)) continue;
      ASSIGN_OR_RETURN(const Millis modified, ParseRfc3339(item.child_value("LastModified")));
      objects[std::string(name)] = {item.child("Size").text().as_ullong(), modified};
    }
  } while (!token.empty());
  return objects;
}

}  // namespace tocsin

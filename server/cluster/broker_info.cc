#include "server/cluster/broker_info.h"

#include <boost/asio/ip/tcp.hpp>
#include <re2/re2.h>
#include <simdjson.h>

#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/numbers.h"
#include "base/status.h"
#include "base/strings.h"

namespace tocsin::server::cluster {
namespace {

constexpr std::pair<int64_t, int64_t> kOldestBroker = {2, 12};
constexpr size_t kMaxInfoBytes = size_t{1} << 20;

struct InfoLine {
  std::string line;
  std::string address;
};

absl::StatusOr<InfoLine> ReadInfoLine(std::string_view url, Millis timeout) {
  static const RE2 kUrl(R"((?:.*?://)?(?:.*@)?(\[(.*)\]|[^:/]*)(?::(\d+))?.*)");
  std::string host;
  std::string in_brackets;
  std::string port;
  RE2::FullMatch(std::string(url), kUrl, &host, &in_brackets, &port);
  if (port.empty()) port = "4222";
  const std::string address = host + ":" + port;
  boost::asio::ip::tcp::iostream broker;
  broker.expires_after(std::chrono::milliseconds(timeout));
  broker.connect(in_brackets.empty() ? host : in_brackets, port);
  std::string line(kMaxInfoBytes, '\0');
  if (broker.getline(line.data(), std::ssize(line)).good()) {
    line.resize(broker.gcount() - 1);  // without the newline
    return InfoLine{std::move(line), address};
  }
  return Unavailable("the NATS broker at {} cannot be asked for its version", address);
}

std::optional<std::string> InfoField(std::string_view line, const char* name) {
  constexpr std::string_view kPrefix = "INFO ";
  simdjson::dom::parser parser;
  std::string_view value;
  if (!line.starts_with(kPrefix) ||
      parser.parse(simdjson::padded_string(line.substr(kPrefix.size())))[name].get(value) !=
          simdjson::SUCCESS) {
    return std::nullopt;
  }
  return std::string(value);
}

}  // namespace

absl::StatusOr<std::string> ReadBrokerName(std::string_view url, Millis timeout) {
  ASSIGN_OR_RETURN(const InfoLine info, ReadInfoLine(url, timeout));
  return InfoField(info.line, "server_name").value_or("");
}

absl::Status CheckBrokerVersion(std::string_view url, Millis timeout) {
  ASSIGN_OR_RETURN(const InfoLine info, ReadInfoLine(url, timeout));
  return CheckBrokerInfo(info.line, info.address);
}

absl::Status CheckBrokerInfo(std::string_view line, std::string_view address) {
  const std::optional<std::string> version = InfoField(line, "version");
  if (!version) return Unavailable("what answers at {} does not name a version of NATS", address);
  const std::vector<std::string_view> parts = Split(*version, '.');
  const auto number = [&](size_t i) { return i < parts.size() ? ParseInt(parts[i]) : 0; };
  if (std::pair(number(0).value_or(0), number(1).value_or(0)) >= kOldestBroker) {
    return absl::OkStatus();
  }
  return FailedPrecondition(
      "the NATS broker at {} has version {}; Tocsin needs {}.{} or later, because older ones can "
      "lose acknowledged records. Get a current nats-server from "
      "https://github.com/nats-io/nats-server/releases, or run the container image nats:alpine; "
      "see docs/cluster.md",
      address, Quote(*version), kOldestBroker.first, kOldestBroker.second);
}

}  // namespace tocsin::server::cluster

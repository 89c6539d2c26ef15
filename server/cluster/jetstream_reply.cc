#include "server/cluster/jetstream_reply.h"

#include <absl/strings/escaping.h>

#include "base/status.h"
#include "base/strings.h"

namespace tocsin::server::cluster {

absl::StatusOr<simdjson::dom::element> ParseReply(const absl::StatusOr<std::string>& reply) {
  constexpr int64_t kNoMessage = 10037;
  constexpr int64_t kWrongLastSequence = 10071;
  if (!reply.ok()) return Unavailable("{}", Message(reply.status()));
  thread_local simdjson::dom::parser parser;
  simdjson::dom::element root;
  if (parser.parse(*reply).get(root) != simdjson::SUCCESS) {
    return Unavailable("JetStream's answer is not JSON");
  }
  std::string_view cause;
  if (root["error"]["description"].get(cause) != simdjson::SUCCESS) return root;
  int64_t code = 0;
  if (root["error"]["err_code"].get(code) == simdjson::SUCCESS) {
    if (code == kNoMessage) return NotFound("{}", cause);
    if (code == kWrongLastSequence) return Aborted("{}", cause);
  }
  return Unavailable("JetStream says: {}", cause);
}

absl::StatusOr<uint64_t> NumberAt(simdjson::dom::element root, std::string_view pointer) {
  uint64_t number = 0;
  if (root.at_pointer(pointer).get(number) == simdjson::SUCCESS) return number;
  return Unavailable("JetStream's answer lacks {}", pointer);
}

absl::StatusOr<StreamRecord> ParseRecord(const absl::StatusOr<std::string>& reply) {
  ASSIGN_OR_RETURN(const simdjson::dom::element root, ParseReply(reply));
  StreamRecord record;
  ASSIGN_OR_RETURN(record.number, NumberAt(root, "/message/seq"));
  std::string_view encoded;
  const bool is_empty = root["message"]["data"].get(encoded) != simdjson::SUCCESS;
  if (is_empty || absl::Base64Unescape(ToAbsl(encoded), &record.data)) return record;
  return Unavailable("JetStream's answer is not in Base64");
}

}  // namespace tocsin::server::cluster

// The bodies in which samples arrive.

#include <snappy.h>

#include "base/bytes.h"
#include "server/ingest/emf/emf_batch.h"
#include "server/ingest/grpc/write_request.h"
#include "server/ingest/otlp/otlp.h"
#include "server/ingest/otlp/otlp_json.h"
#include "server/ingest/pushgateway/pushed_group.h"
#include "server/ingest/remote_write/remote_write.h"
#include "server/ingest/text/exposition.h"
#include "server/net/snappy_block.h"
#include "tests/fuzz/checking_store.h"
#include "tests/fuzz/target.h"

namespace tocsin::fuzz {
namespace {

struct Endpoints {
  CheckingStore store;
  ManualClock clock{kNow};
  server::Ingester ingester{store, clock, [](std::string_view) {}};
  server::RunningTotals totals{store, clock};
  const std::string promoted[1] = {"k8s.pod.name"};
  server::PushContext context{ingester, &totals, promoted};
};

void CheckOutcome(const server::IngestOutcome& outcome) {
  Require(!absl::IsUnavailable(outcome.status), "a sender is not told to repeat a bad body",
          Message(outcome.status));
  const std::string report = outcome.report.Describe();
  Require(!outcome.report.lost_data() || !report.empty(), "what is left out is explained");
}

void Decode(server::Protocol protocol,
            absl::FunctionRef<absl::Status(server::WriteSession&)> decode) {
  CheckOutcome(Endpoints().ingester.Ingest(protocol, "w", decode));
}

}  // namespace

void Snappy(std::string_view input) {
  constexpr uint64_t kLongest = 1 << 16;
  size_t length = 0;
  if (!snappy::GetUncompressedLength(input.data(), input.size(), &length)) return;
  if (length > kLongest) return;
  ByteReader elements(input);
  elements.Varint();
  // Of the exact size, so that AddressSanitizer sees a byte too many.
  const std::unique_ptr<char[]> ours(new char[length]);
  std::string theirs;
  const bool valid = snappy::Uncompress(input.data(), input.size(), &theirs);
  Require(server::DecodeSnappyElements(elements.rest(), {ours.get(), length}) == valid,
          "the verdict is libsnappy's");
  Require(!valid || std::string_view(ours.get(), length) == theirs, "the bytes are libsnappy's");
}

void RemoteWrite1(std::string_view input) {
  Decode(server::Protocol::kRemoteWrite1,
         [&](server::WriteSession& session) { return server::DecodeRemoteWrite1(input, session); });
}

void RemoteWrite2(std::string_view input) {
  Decode(server::Protocol::kRemoteWrite2,
         [&](server::WriteSession& session) { return server::DecodeRemoteWrite2(input, session); });
}

void GrpcWrite(std::string_view input) {
  Decode(server::Protocol::kGrpc, [&](server::WriteSession& session) {
    return server::DecodeWriteRequest(input, 1, kNow, session);
  });
}

void Exposition(std::string_view input) {
  for (const auto format : {server::TextFormat::kPrometheus, server::TextFormat::kOpenMetrics}) {
    Decode(server::Protocol::kText, [&](server::WriteSession& session) {
      return server::DecodeExposition(input, format, kNow, session);
    });
  }
}

void Emf(std::string_view input) {
  Endpoints endpoints;
  server::EmfBatch batch(endpoints.context, "w");
  batch.AddBody(input);
  CheckOutcome(batch.Store());
}

void Otlp(std::string_view input) {
  const absl::Status status = server::IngestOtlp(Endpoints().context, "w", input).status();
  Require(status.ok() || absl::IsInvalidArgument(status), "a bad request is the sender's fault",
          Message(status));
}

void OtlpJson(std::string_view input) {
  if (const auto request = server::OtlpJsonToProtobuf(input); request.ok()) Otlp(*request);
}

void Pushgateway(std::string_view input) {
  const Labels key = server::ParseGroupingKey(input).value_or(Labels{{"job", "a"}});
  for (const auto read : {server::ReadPushedText, server::ReadPushedProtobuf}) {
    absl::StatusOr<server::PushedFamilies> families = read(input, key);
    if (!families.ok()) continue;
    const std::string stored = server::PushedGroup{*std::move(families), kNow}.Encode();
    const absl::StatusOr<server::PushedGroup> back = server::PushedGroup::Decode(stored);
    Require(back.ok() && back->Encode() == stored, "a push that was taken survives a restart");
  }
  server::PushedGroup::Decode(input).IgnoreError();
}

}  // namespace tocsin::fuzz

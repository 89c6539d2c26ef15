#include "server/ingest/leader_writes.h"

#include <snappy.h>

#include <utility>

#include "base/byte_size.h"
#include "base/status.h"
#include "base/strings.h"
#include "server/ingest/decode_write.h"
#include "server/ingest/emf/emf_batch.h"
#include "server/ingest/ingest_api.h"
#include "server/ingest/otlp/otlp.h"
#include "server/net/compression.h"
#include "server/net/grpc/server.h"
#include "tocsin/cluster/passed_write.pb.h"
#include "tocsin/state/ingest.pb.h"

namespace tocsin::server {
namespace {

constexpr std::string_view kStandbysKey = "standbys";
constexpr std::string_view kPassedWritePath = "/passed-write";
// Leaves room in a message for the rest of the request.
constexpr size_t kMaxPassedBytes = GrpcServer::kMaxMessageBytes - (size_t{1} << 20);

std::string EncodePassedWrite(const RawWrite& write) {
  wire::PassedWrite passed;
  passed.set_protocol(static_cast<uint32_t>(write.protocol));
  passed.set_workspace(std::string(write.workspace));
  for (const std::string_view body : write.bodies) passed.add_bodies(body.data(), body.size());
  passed.set_is_open_metrics(write.is_open_metrics);
  passed.set_is_local(write.is_local);
  passed.set_received_at(write.received_at);
  passed.set_batch_id(write.batch_id);
  const std::string plain = passed.SerializeAsString();
  std::string compressed;
  snappy::Compress(plain.data(), plain.size(), &compressed);
  return compressed;
}

absl::StatusOr<wire::PassedWrite> DecodePassedWrite(std::string_view compressed) {
  Decompressor decompressor;
  const absl::StatusOr<std::string_view> plain =
      decompressor.Run(Compression::kSnappy, compressed, 2 * kMaxWriteBytes);
  wire::PassedWrite passed;
  if (plain.ok() && passed.ParseFromArray(plain->data(), static_cast<int>(plain->size())) &&
      passed.protocol() < kProtocolNames.size() && !passed.bodies().empty()) {
    return passed;
  }
  return Unavailable("the leader cannot read the write that was passed to it");
}

std::string EncodeOutcome(const IngestOutcome& outcome) {
  wire::PassedWriteOutcome reply;
  reply.set_code(outcome.status.raw_code());
  reply.set_message(std::string(Message(outcome.status)));
  reply.set_written(outcome.report.written);
  reply.set_refused(outcome.report.refused);
  reply.set_unreadable(outcome.report.unreadable);
  for (const std::string& reason : outcome.report.reasons) reply.add_reasons(reason);
  reply.set_histograms(outcome.report.histograms);
  reply.set_exemplars(outcome.report.exemplars);
  reply.set_duplicates(outcome.duplicates);
  reply.set_refused_histograms(outcome.refused_histograms);
  reply.set_points(outcome.points);
  return reply.SerializeAsString();
}

absl::StatusOr<IngestOutcome> DecodeOutcome(const HttpResponse& response) {
  if (response.status != 200) return Unavailable("the leader answers: {}", Trim(response.body));
  wire::PassedWriteOutcome reply;
  if (!reply.ParseFromString(response.body)) return Unavailable("the leader's answer is damaged");
  return IngestOutcome{.status = {static_cast<absl::StatusCode>(reply.code()), reply.message()},
                       .report = {.written = reply.written(),
                                  .refused = reply.refused(),
                                  .unreadable = reply.unreadable(),
                                  .reasons = {reply.reasons().begin(), reply.reasons().end()},
                                  .histograms = reply.histograms(),
                                  .exemplars = reply.exemplars()},
                       .duplicates = reply.duplicates(),
                       .refused_histograms = reply.refused_histograms(),
                       .points = reply.points()};
}

}  // namespace

absl::StatusOr<IngestOutcome> PassWrite(
    const RawWrite& write,
    absl::FunctionRef<absl::StatusOr<HttpResponse>(const HttpRequest&)> ask_leader) {
  const HttpRequest request = {
      .method = "POST", .path = std::string(kPassedWritePath), .body = EncodePassedWrite(write)};
  if (request.body.size() > kMaxPassedBytes) {
    return IngestOutcome{
        .status = InvalidArgument("in a cluster, a request with deltas or a replica label may have "
                                  "{} once compressed; send fewer samples at a time",
                                  FormatByteSize(kMaxPassedBytes))};
  }
  const absl::StatusOr<HttpResponse> response = ask_leader(request);
  if (response.ok()) return DecodeOutcome(*response);
  return Unavailable("the leader takes deltas and the samples of HA replicas, but {}",
                     Message(response.status()));
}

LeaderWrites::LeaderWrites(Ingester& ingester, KeyValueStore& state, const Clock& clock,
                           std::span<const std::string> promoted_attributes,
                           std::function<bool()> holds_lease)
    : ingester_(ingester),
      state_(state),
      clock_(clock),
      promoted_attributes_(promoted_attributes),
      holds_lease_(std::move(holds_lease)),
      totals_(ingester.store(), clock, state) {
  // If they cannot be read, the replicas' leaders are chosen anew.
  saved_standbys_ = state_.Get(kStandbysKey).value_or(std::nullopt).value_or("");
  state::Standbys standbys;
  if (!standbys.ParseFromString(saved_standbys_)) standbys.Clear();
  ingester_.ResetReplicas(standbys);
  saver_.emplace("saving the state of deltas and replicas", kSecond, clock_,
                 [this] { return Save(); });
}

void LeaderWrites::AddRoute(HttpRouter& router) {
  router.Add("POST", kPassedWritePath,
             [this](const HttpRequest& request) -> absl::StatusOr<HttpResponse> {
               ASSIGN_OR_RETURN(const IngestOutcome outcome, Take(request));
               return HttpResponse{.body = EncodeOutcome(outcome)};
             },
             {.kind = RequestKind::kWrite, .max_body_bytes = kMaxPassedBytes});
}

void LeaderWrites::Stop() {
  stopped_ = true;
  saver_.reset();
  Save().IgnoreError();  // The next leader then finds what it would after a crash.
  ingester_.ResetReplicas({});
}

absl::Status LeaderWrites::Save() {
  if (!holds_lease_()) return absl::OkStatus();
  std::string standbys = ingester_.election().Standbys(clock_.Now()).SerializeAsString();
  if (standbys != saved_standbys_) {
    KeyValueBatch batch;
    batch.Put(std::string(kStandbysKey), standbys);
    RETURN_IF_ERROR(state_.Commit(batch));
    saved_standbys_ = std::move(standbys);
  }
  return totals_.SaveNotes();
}

absl::StatusOr<IngestOutcome> LeaderWrites::Take(const HttpRequest& request) {
  ASSIGN_OR_RETURN(const wire::PassedWrite passed, DecodePassedWrite(request.body));
  const RawWrite write = {.protocol = static_cast<Protocol>(passed.protocol()),
                          .workspace = passed.workspace(),
                          .bodies = {passed.bodies().begin(), passed.bodies().end()},
                          .is_open_metrics = passed.is_open_metrics(),
                          .is_local = passed.is_local(),
                          .received_at = passed.received_at(),
                          .batch_id = passed.batch_id()};
  const bool has_deltas = write.protocol == Protocol::kOtlp || write.protocol == Protocol::kEmf;
  ASSIGN_OR_RETURN(const CallLimit::Slot slot,
                   (has_deltas ? delta_limit_ : replica_limit_).Enter());
  const auto may_go_on = [&]() -> absl::Status {
    if (stopped_ || !holds_lease_()) return Unavailable("the leader's lease has lapsed");
    return request.client_left() ? Unavailable("the sender has left") : absl::OkStatus();
  };
  const PushContext context = {ingester_, &totals_, promoted_attributes_, may_go_on};
  if (write.protocol == Protocol::kOtlp) return IngestPassedOtlp(context, write);
  if (write.protocol == Protocol::kEmf) return EmfBatch::IngestPassed(context, write);
  return ingester_.Ingest(write.protocol, write.workspace, [&](WriteSession& session) {
    return DecodeWrite(ingester_, write, session);
  });
}

}  // namespace tocsin::server

#include <absl/cleanup/cleanup.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/method_handler.h>
#include <grpcpp/support/sync_stream.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/status.h"
#include "server/grpc/call.h"
#include "server/grpc/services.h"
#include "server/ingest/ingest_api.h"
#include "server/ingest/ingester.h"
#include "server/rpc/registry.h"
#include "tocsin/v1/write_service.pb.h"

namespace tocsin::server {
namespace {

std::vector<Label> LabelsOfMessage(const v1::Series& series) {
  std::vector<Label> labels;
  labels.reserve(series.labels_size());
  for (const auto& [name, value] : series.labels()) labels.push_back({name, value});
  return labels;
}

// A protobuf map has no fixed order, so the labels are sorted to give one spelling.
std::string SpellMessage(const v1::Series& series) {
  std::vector<Label> labels = LabelsOfMessage(series);
  std::ranges::sort(labels);
  std::string spelling;
  for (const Label label : labels) {
    PutString(spelling, label.name);
    PutString(spelling, label.value);
  }
  return spelling;
}

absl::Status ParseMessageSpelling(std::string_view spelling, std::vector<Label>& labels) {
  for (ByteReader reader(spelling); !reader.empty();) {
    const std::string_view name = reader.String();
    labels.push_back({name, reader.String()});
  }
  return absl::OkStatus();
}

absl::Status DecodeWriteRequest(const v1::WriteRequest& request, Millis now,
                                WriteSession& session) {
  session.Begin(Dialect::kGrpc, ParseMessageSpelling);
  std::deque<std::string> spellings;
  for (const v1::Series& series : request.series()) {
    const bool untimed = series.times_ms().empty() && series.values_size() == 1;
    if (!untimed && series.times_ms_size() != series.values_size()) {
      session.RefuseSamples(std::max(series.times_ms_size(), series.values_size()), [&] {
        return fmt::format("{}: it has {} times but {} values",
                           Labels(LabelsOfMessage(series)).ToString(), series.times_ms_size(),
                           series.values_size());
      });
      continue;
    }
    const std::string& spelling = spellings.emplace_back(SpellMessage(series));
    session.StartSeries(spelling, spelling);
    for (int i = 0; i < series.values_size(); ++i) {
      session.AddSample({untimed ? now : series.times_ms(i), series.values(i)});
    }
  }
  for (const v1::MetricMetadata& metadata : request.metadata()) {
    session.AddMetadata(metadata.family(), MetricTypeOf(metadata.type()), metadata.help(),
                        metadata.unit());
  }
  return session.Finish();
}

absl::StatusOr<IngestReport> IngestMessage(Ingester& ingester, std::string_view workspace,
                                           const v1::WriteRequest& request) {
  IngestOutcome outcome = ingester.Ingest(Protocol::kGrpc, workspace, [&](WriteSession& session) {
    return DecodeWriteRequest(request, ingester.Now(), session);
  });
  RETURN_IF_ERROR(outcome.status);
  return std::move(outcome.report);
}

v1::WriteResponse ToWriteResponse(const IngestReport& report) {
  v1::WriteResponse response;
  response.set_samples_written(report.written);
  response.set_samples_refused(report.refused);
  for (const std::string& reason : report.reasons) response.add_reasons(reason);
  return response;
}

// The generated service would claim Write too, which the registry serves.
class WriteStreamService final : public grpc::Service {
 public:
  explicit WriteStreamService(Ingester& ingester) : ingester_(ingester) {
    const auto serve = [](WriteStreamService* self, grpc::ServerContext* context, Stream* stream) {
      return ToGrpcStatus(self->Serve(*context, *stream));
    };
    using Handler = grpc::internal::BidiStreamingHandler<WriteStreamService, grpc::ByteBuffer,
                                                         v1::WriteResponse>;
    AddMethod(new grpc::internal::RpcServiceMethod("/tocsin.v1.WriteService/WriteStream",
                                                   grpc::internal::RpcMethod::BIDI_STREAMING,
                                                   new Handler(serve, this)));
  }

 private:
  // A typed stream would take a request that it cannot decode for a clean end.
  using Stream = grpc::ServerReaderWriter<v1::WriteResponse, grpc::ByteBuffer>;

  // An open stream holds a thread, and must leave some for other calls.
  static constexpr int kMaxStreams = 256;

  absl::Status Serve(const grpc::ServerContext& context, Stream& stream) {
    const absl::Cleanup leave = [this] { --streams_; };
    if (++streams_ > kMaxStreams) {
      ingester_.NotePushBack();
      return Unavailable("{} write streams are open already; try again, or use Write", kMaxStreams);
    }
    ASSIGN_OR_RETURN(const std::string workspace, WorkspaceOf(context));
    v1::WriteRequest request;
    for (grpc::ByteBuffer bytes; stream.Read(&bytes);) {
      if (!grpc::SerializationTraits<v1::WriteRequest>::Deserialize(&bytes, &request).ok()) {
        return InvalidArgument("a request is not a valid {}", request.GetTypeName());
      }
      ASSIGN_OR_RETURN(const IngestReport report, IngestMessage(ingester_, workspace, request));
      if (!stream.Write(ToWriteResponse(report))) return Cancelled("the client has left");
    }
    return absl::OkStatus();
  }

  Ingester& ingester_;
  std::atomic<int> streams_ = 0;
};

}  // namespace

void AddWriteService(Ingester& ingester, RpcRegistry& rpc, GrpcServices& grpc) {
  rpc.Add(
      "tocsin.v1.WriteService/Write",
      [&ingester](const Call& call,
                  const v1::WriteRequest& request) -> absl::StatusOr<v1::WriteResponse> {
        ASSIGN_OR_RETURN(const IngestReport report,
                         IngestMessage(ingester, call.workspace, request));
        if (report.lost_data()) return InvalidArgument("{}", report.Describe());
        return ToWriteResponse(report);
      },
      HttpLane::kWrite);
  grpc.Add(std::make_shared<WriteStreamService>(ingester));
}

}  // namespace tocsin::server

#include "server/api/admin/operate_api.h"

#include <absl/cleanup/cleanup.h>

#include <atomic>
#include <memory>
#include <utility>

#include "base/log.h"
#include "base/status.h"
#include "base/time_text.h"
#include "server/api/prometheus/prometheus_json.h"
#include "server/api/prometheus/prometheus_request.h"
#include "storage/snapshot.h"

namespace tocsin::server {
namespace {

// For work that takes minutes, and would otherwise use up the threads of its kind by waiting.
absl::Status RunAlone(std::atomic<bool>& busy, std::string_view what,
                      absl::FunctionRef<absl::Status()> work) {
  if (busy.exchange(true)) return Unavailable("another {} is running; try again later", what);
  const absl::Cleanup release = [&busy] { busy = false; };
  return work();
}

absl::StatusOr<HttpResponse> ServeDeleteSeries(const OperateContext& context,
                                               std::atomic<bool>& busy, const HttpRequest& http) {
  ASSIGN_OR_RETURN(HttpParams params, HttpParams::FromRequest(http));
  const PrometheusRequest request{http, std::move(params), {}};
  ASSIGN_OR_RETURN(const Lookup lookup, request.ToLookup(context.reads));
  RETURN_IF_ERROR(RequireMatch(lookup));
  if (lookup.range.end < lookup.range.start) {
    return BadParameter("end", InvalidArgument("it is before the start"));
  }
  RETURN_IF_ERROR(RunAlone(busy, "deletion", [&] {
    absl::Status status = context.store.Delete(lookup.Selections(http.workspace));
    context.after_deletion();
    return status;
  }));
  const auto shown = [](Millis time) {
    return time == kEarliestTime || time == kLatestTime ? "any time" : FormatRfc3339(time);
  };
  LogInfo("{} deleted {} in the workspace {}, from {} to {}",
          http.caller->name.empty() ? "someone" : http.caller->name,
          Quote(TruncateUtf8(Join(request.params.GetAll("match[]"), " or "), 1000)), http.workspace,
          shown(lookup.range.start), shown(lookup.range.end));
  return NoContentResponse();
}

absl::Status StreamBackup(const BackupSource& source, std::string_view fingerprints,
                          HttpBodyWriter& body) {
  // Shorter lines are no fingerprints, and millions of them would take far more memory than the
  // body.
  constexpr size_t kShortestFingerprint = 16;
  StringSet skip;
  while (!fingerprints.empty()) {
    const std::string_view line = fingerprints.substr(0, fingerprints.find('\n'));
    if (line.size() >= kShortestFingerprint) skip.emplace(line);
    fingerprints.remove_prefix(std::min(line.size() + 1, fingerprints.size()));
  }
  const auto write = [&](std::string_view bytes) { return body.Write(bytes); };
  const absl::Status sent = source(skip, write);
  // The frame that names a damaged file must go out before the reply breaks off.
  if (absl::IsDataLoss(sent)) body.Flush().IgnoreError();
  return sent;
}

}  // namespace

BackupSource LocalBackup(Store& store, const KeyValueStore& state, const DataFolder& folder) {
  return [&store, &state, scratch = folder.scratch / "backup"](const StringSet& skip,
                                                               WriteBytes write) {
    const auto tidy = [&] {
      std::error_code ignored;  // the next checkpoint reports what is in its way
      std::filesystem::remove_all(scratch, ignored);
    };
    tidy();
    const absl::Cleanup tidy_afterwards = tidy;
    // The samples go first: their checkpoint may wait for a merge, during which the state would
    // age.
    RETURN_IF_ERROR(store.Checkpoint(scratch / "series"));
    RETURN_IF_ERROR(state.Checkpoint(scratch / "state"));
    return SendFolder(scratch, "", skip, write);
  };
}

BackupSource WholeBackups(BackupSource folders) {
  return [folders = std::move(folders), busy = std::make_shared<std::atomic<bool>>()](
             const StringSet& skip, WriteBytes write) {
    return RunAlone(*busy, "backup", [&] {
      RETURN_IF_ERROR(folders(skip, write));
      return SendLastFrame(write);
    });
  };
}

void AddOperateRoutes(const OperateContext& context, HttpRouter& router) {
  const auto deleting = std::make_shared<std::atomic<bool>>();
  for (const std::string_view method : {"POST", "PUT"}) {
    router.Add(method, kDeleteSeriesPath,
               [context, deleting](const HttpRequest& http) {
                 return ServeDeleteSeries(context, *deleting, http);
               },
               {.render_error = PrometheusError});
  }
  router.Add("POST", kBackupPath, [source = context.backup](const HttpRequest& http) {
    return HttpResponse{.content_type = "application/octet-stream",
                        .stream = [source, &http](HttpBodyWriter& body) {
                          return StreamBackup(source, http.body, body);
                        }};
  });
}

}  // namespace tocsin::server

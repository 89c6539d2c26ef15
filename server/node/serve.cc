#include "server/node/serve.h"

#include <absl/debugging/failure_signal_handler.h>
#include <absl/debugging/stacktrace.h>
#include <absl/debugging/symbolize.h>
#include <execinfo.h>

#include <algorithm>
#include <csignal>
#include <memory>
#include <optional>
#include <utility>

#include "base/log.h"
#include "base/status.h"
#include "base/version.h"
#include "server/ingest/emf/emf_listener.h"
#include "server/ingest/ingest_api.h"
#include "server/net/grpc/server.h"
#include "server/net/http/server.h"
#include "server/node/apis.h"
#include "server/node/config_watcher.h"
#include "server/node/node.h"
#include "server/node/own_metrics.h"
#include "server/node/ports.h"

namespace tocsin::server {
namespace {

// Threads inherit the mask, so these signals reach only the one that waits for them.
sigset_t HoldSignals() {
  sigset_t held;
  sigemptyset(&held);
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&held, number);
  pthread_sigmask(SIG_BLOCK, &held, nullptr);
  // A closed socket and a file at its size limit are errors of one write, not the end.
  for (const int number : {SIGPIPE, SIGXFSZ}) std::signal(number, SIG_IGN);
  return held;
}

// Some libraries abort without a word.
void LogStackOnCrash() {
  // Abseil's own needs frame pointers, which optimised code lacks.
  absl::SetStackUnwinder([](void** frames, int* sizes, int most, int, const void*, int* dropped) {
    if (sizes != nullptr) std::fill_n(sizes, most, 0);
    if (dropped != nullptr) *dropped = 0;
    return backtrace(frames, most);
  });
  absl::InitializeSymbolizer(nullptr);
  absl::InstallFailureSignalHandler({});
}

// Sleeps for a moment, or until a signal comes. Returns that, or 0.
int AwaitSignal(const sigset_t& signals, Millis longest) {
  const timespec wait = {longest / kSecond, longest % kSecond * 1'000'000};
  return std::max(sigtimedwait(&signals, nullptr, &wait), 0);
}

// Reloads when told to or when the files change, until `done`. Returns false if it is told to stop
// first.
bool RunUntil(Node& node, ConfigWatcher& watcher, const sigset_t& signals,
              absl::FunctionRef<bool()> done) {
  Millis pause = node.cluster() != nullptr ? 100 : kHour;
  if (watcher.interval() > 0) pause = std::min(pause, watcher.interval());
  while (!done()) {
    const int number = AwaitSignal(signals, pause);
    if (number == SIGTERM || number == SIGINT) return false;
    // It logs the outcome.
    if (watcher.HasChanged() || number == SIGHUP) node.Reload().IgnoreError();
  }
  return true;
}

// Opens the node's endpoints, and closes them when told to stop.
absl::Status ServeUntilStopped(Node& node, ConfigWatcher& watcher, HttpServer& http, Ports& ports,
                               ServerExtension* extension, const sigset_t& signals) {
  const ServeOptions& options = node.options();
  Apis apis(node.tokens());
  AddApis(node, http, apis);
  std::optional<RunningTotals> totals;  // in a cluster, the leader has them
  if (node.cluster() == nullptr)
    totals.emplace(node.store(), node.clock(), options.data_folder / "deltas");
  const PushContext push = {node.ingester(), totals ? &*totals : nullptr,
                            options.push.promoted_attributes};
  AddOtlpRoutes(push, apis.http);
  AddOtlpService(push, apis.grpc);
  AddEmfRoute(push, apis.http);
  std::optional<EmfListener> emf;
  if (ports.emf.tcp.is_open() || ports.emf.udp.is_open()) {
    emf.emplace(std::move(ports.emf), push, options.push.emf_workspace);
  }
  if (extension != nullptr) extension->AddRoutes(apis.http);
  const std::string grpc_address = ports.grpc.address().ToString();
  ASSIGN_OR_RETURN(const auto grpc,
                   GrpcServer::Start(std::move(ports.grpc), apis.grpc, options.network.tls));
  node.Start();
  const auto self_scrape = StartSelfScrape(node, http);

  const cluster::Cluster* cluster = node.cluster();
  const auto has_left = [cluster] { return cluster != nullptr && cluster->HasLeft(); };
  if (cluster != nullptr) LogInfo("waiting for a leader, and for two owners of each partition");
  if (RunUntil(node, watcher, signals, [&] { return cluster == nullptr || cluster->IsReady(); })) {
    node.StartScraping();
    http.Serve(apis.http);
    LogInfo("ready: HTTP on {}://{}, gRPC on {}", options.network.tls.enabled() ? "https" : "http",
            http.address().ToString(), grpc_address);
    if (RunUntil(node, watcher, signals, has_left)) {
      LogInfo("this node has been removed from the cluster");
    }
  }

  LogInfo("stopping");
  apis.rpc.Stop();
  http.Stop();
  if (apis.peers != nullptr) apis.peers->Stop();
  return absl::OkStatus();
}

// Whether clients beyond loopback will need a token.
absl::StatusOr<bool> RequiresSignIn(const ServeOptions& options) {
  // A cluster's tokens are not known yet. Until it has one, it lets in only loopback.
  if (options.cluster.enabled() || !options.file_tokens.empty()) return true;
  return !options.demo && ListensBeyondLoopback(options.network)
             ? FolderHasTokens(options.data_folder)
             : false;
}

}  // namespace

absl::Status Serve(ServeOptions options, const Clock& clock, ServerExtension* extension) {
  const sigset_t signals = HoldSignals();
  LogStackOnCrash();
  ASSIGN_OR_RETURN(const bool sign_in, RequiresSignIn(options));
  ASSIGN_OR_RETURN(Ports ports, OpenPorts(options.network, sign_in));
  if (extension != nullptr) RETURN_IF_ERROR(extension->Prepare(ports.web.address(), options));
  if (options.cluster.enabled()) {
    if (options.cluster.advertise_address.empty())
      options.cluster.advertise_address = ports.grpc_target;
    options.network.http.limits[RequestKind::kWrite].threads = 64;  // they wait for brokers
  }
  LogInfo("Tocsin {} is starting, with its data in {}", Version(), options.data_folder.string());
  const auto http = HttpServer::Start(std::move(ports.web), options.network.http);
  const auto pause = [&signals](Millis time) {
    const int number = AwaitSignal(signals, time);
    return number != SIGTERM && number != SIGINT;
  };
  ConfigWatcher watcher(options.config_files.empty()
                            ? std::vector<std::filesystem::path>{kDefaultConfigFile}
                            : options.config_files,
                        options.auto_reload_interval);
  const absl::StatusOr<std::unique_ptr<Node>> opened = Node::Open(options, clock, pause);
  if (!opened.ok()) return absl::IsCancelled(opened.status()) ? absl::OkStatus() : opened.status();
  Node& node = **opened;
  bool stopping = false;
  const auto told_to_stop = [&] {
    stopping = stopping || !pause(0);
    return stopping;
  };
  auto started = extension != nullptr ? extension->Start(node, told_to_stop) : nullptr;
  if (stopping) {
    started = nullptr;
    return node.Stop();
  }
  ASSIGN_OR_RETURN(auto simulation, std::move(started));
  RETURN_IF_ERROR(ServeUntilStopped(node, watcher, *http, ports, extension, signals));
  simulation.reset();
  return node.Stop();
}

}  // namespace tocsin::server

// The flags of `tocsin serve`.

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <filesystem>
#include <fstream>
#include <memory>
#include <string>

#include "base/byte_size.h"
#include "base/log.h"
#include "base/log_format.h"
#include "base/time_text.h"
#include "cli/commands.h"
#include "cli/demo/demo.h"
#include "cli/flags/features.h"
#include "cli/flags/foreign_flags.h"
#include "server/node/serve.h"

namespace tocsin::cli {
namespace {

// The machine's memory, or the limit of the process's control group if that is lower.
size_t UsableMemory() {
  size_t bytes = static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  const auto obey = [&bytes](const std::string& file) {
    if (size_t limit = 0; std::ifstream(file) >> limit) bytes = std::min(bytes, limit);
  };
  obey("/sys/fs/cgroup/memory/memory.limit_in_bytes");
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::filesystem::path group = line.substr(3);; group = group.parent_path()) {
      obey("/sys/fs/cgroup" + (group / "memory.max").string());
      if (!group.has_relative_path()) break;
    }
  }
  return bytes;
}

void AddRetentionFlags(const Command& flags, server::RetentionFlags& given) {
  flags.Add(
      "--storage.tsdb.retention.time", "DURATION", FormatDuration(server::kDefaultSampleRetention),
      "How long samples are kept, such as 12h, 31d or 1y; the data folder remembers it",
      [&given](const std::string& text) {
        ASSIGN_OR_RETURN(given.time, ParseDuration(text));
        return *given.time > 0 ? absl::OkStatus() : InvalidArgument("it must be longer than 0");
      });
  flags.Add(
      "--storage.tsdb.retention.size", "SIZE", "0",
      "While samples take more disk, the oldest day is dropped; 0 is no limit; remembered too",
      [&given](const std::string& text) {
        given.bytes = 0;
        if (text == "0" || text == "0B") return absl::OkStatus();
        ASSIGN_OR_RETURN(given.bytes, ParseByteSize(text));
        return absl::OkStatus();
      });
  flags.Add("--storage.tsdb.confirm-date", "DATE", "",
            "Today's date, to have the clock believed after a long stop; no effect on other days",
            [&given](const std::string& text) {
              const absl::StatusOr<Millis> start = ParseRfc3339(text + "T00:00:00Z");
              if (!start.ok())
                return InvalidArgument("{} is not a date such as 2026-01-05", Quote(text));
              given.confirmed_date = *start;
              return absl::OkStatus();
            });
}

void AddStorageFlags(const Command& serve, server::ServeOptions& options) {
  const Command flags = serve.Under("Storage");
  flags.String("--storage.tsdb.path", "FOLDER", options.data_folder,
               "Where samples and alert state are kept");
  AddRetentionFlags(flags, options.retention);
  flags.Count("--storage.max-series", options.store.max_series, int64_t{1} << 30,
              "Active series of a workspace");
  options.store.max_series_bytes = UsableMemory() / 2 >> 20 << 20;
  flags.Size("--storage.max-series-memory", options.store.max_series_bytes,
             "Memory of all active series; by default half of what there is");
  flags.Size("--storage.cache-size", options.store.cache_bytes,
             "Memory for what is read from disk");
  flags.Choice("--storage.fsync", {"periodic", "always"}, options.store.sync_every_write,
               "Whether a write reaches the disk within a second, or before it is acknowledged");
}

void AddNetworkFlags(const Command& serve, server::NetworkOptions& options) {
  const Command flags = serve.Under("Network");
  flags.String("--web.listen-address", "HOST:PORT", options.web_address, "Where HTTP is served");
  flags.String("--grpc.listen-address", "HOST:PORT", options.grpc_address, "Where gRPC is served");
  flags.Switch("--allow-remote-access", options.allow_remote_access,
               "Allow clients beyond loopback while no token has been made");
  flags.String("--web.external-url", "URL", options.guard.external_url,
               "The base of every link; its host name is allowed in requests");
  flags.List("--web.allowed-host", "NAME", options.guard.allowed_hosts,
             "Further names that a request's Host may have; * for any",
             {.commas = true, .spaces = true});
  flags.String("--web.cors.origin", "REGEX", options.guard.cors_origin,
               "The origins whose pages may call the API");
  flags.Count("--web.max-connections", options.http.max_connections, INT_MAX,
              "Open HTTP connections");
  flags.Duration("--web.read-timeout", options.http.read_timeout, 1,
                 "For a request to arrive, and for a connection to stay idle");
}

void AddTlsFlags(const Command& serve, server::TlsOptions& options) {
  const Command flags = serve.Under("TLS, on both ports");
  flags.String("--tls.cert-file", "FILE", options.cert_file, "The certificate, in PEM");
  flags.String("--tls.key-file", "FILE", options.key_file, "Its key");
  flags.String("--tls.client-ca-file", "FILE", options.client_ca_file,
               "If given, clients need a certificate from this authority");
}

void AddClusterFlags(const Command& serve, server::cluster::ClusterOptions& options) {
  const Command flags = serve.Under("Cluster");
  const FlagExtras clustered = {.needs = "--cluster.nats-url"};
  flags.String("--cluster.nats-url", "URL[,URL...]", options.nats.urls,
               "The NATS brokers; without them this is a single node");
  const auto text = [&](const char* name, const char* type, std::string& target, const char* help) {
    flags.String(name, type, target, help, clustered);
  };
  text("--cluster.node", "NAME", options.node, "This node's name");
  serve.app().get_option("--cluster.nats-url")->needs("--cluster.node");
  text("--cluster.advertise-address", "HOST:PORT", options.advertise_address,
       "Where other nodes reach this one's gRPC port");
  text("--cluster.name", "NAME", options.name, "Starts the names of streams and subjects");
  flags.Count("--cluster.partitions", options.partitions, 1024, "Fixed by the first node",
              clustered);
  flags.Count("--cluster.replicas", options.replicas, 5, "Brokers that hold each log", clustered);
  flags.Size("--cluster.log-size", options.log_bytes, "Of the log of samples, on each broker");
  flags.Duration("--cluster.replace-after", options.replace_after, 1,
                 "How long a node may be away before its partitions go to others", clustered);
  flags.Switch("--cluster.adopt", options.adopt, "Move the folder's data into a new cluster",
               clustered);
  text("--cluster.nats-user", "NAME", options.nats.user, "A user of NATS");
  text("--cluster.nats-password-file", "FILE", options.nats.password_file, "Its password");
  text("--cluster.nats-token-file", "FILE", options.nats.token_file, "Or a token");
  text("--cluster.nats-credentials-file", "FILE", options.nats.credentials_file,
       "Or a .creds file");
  text("--cluster.nats-ca-file", "FILE", options.nats.ca_file, "The authority of the brokers' TLS");
  text("--cluster.nats-cert-file", "FILE", options.nats.cert_file, "A client certificate for them");
  text("--cluster.nats-key-file", "FILE", options.nats.key_file, "Its key");
  text("--cluster.peer-ca-file", "FILE", options.peer_ca_file,
       "The authority of the other nodes' certificates");
}

void AddPushFlags(const Command& serve, server::PushOptions& options,
                  server::NetworkOptions& network) {
  const Command flags = serve.Under("Pushed metrics");
  flags.Duration("--pushgateway.interval", options.pushgateway.interval, 1,
                 "How often the last values of a pushed group are written again");
  flags.Duration("--pushgateway.forget-after", options.pushgateway.forget_after, 0,
                 "Delete a group this long after its last push; 0 is never");
  flags.Size("--pushgateway.max-memory", options.pushgateway.max_memory,
             "Memory of all pushed groups together");
  flags.List("--otlp.promote-resource-attributes", "NAME", options.promoted_attributes,
             "Resource attributes that become labels of every series, such as k8s.pod.name",
             {.commas = true, .spaces = true});
  flags.String("--emf.tcp.listen-address", "HOST:PORT", network.emf_tcp_address,
               "Where CloudWatch's Embedded Metric Format is taken over TCP; off by default");
  flags.String("--emf.udp.listen-address", "HOST:PORT", network.emf_udp_address,
               "The same over UDP");
  flags.Add("--emf.workspace", "NAME", options.emf_workspace, "The workspace of those two",
            [&options](const std::string& name) {
              options.emf_workspace = name;
              return CheckWorkspaceName(name);
            });
}

void AddQueryFlags(const Command& serve, query::EngineOptions& options) {
  const Command flags = serve.Under("Queries");
  flags.Duration("--query.timeout", options.timeout, 1, "For a query, waiting included");
  flags.Duration("--query.lookback-delta", options.lookback, 1,
                 "How far back a selector looks for a sample");
  flags.Duration("--query.slow-threshold", options.slow_threshold, 0,
                 "Queries that take this long are logged; 0 is never");
  flags.Count("--query.max-concurrency", options.max_concurrency, 10'000,
              "Queries running at once");
  flags.Size("--query.max-memory", options.max_memory, "Memory of one query, such as 512MB");
  flags.Size("--query.max-total-memory", options.max_total_memory,
             "Memory of all queries together");
  flags.Count("--query.max-steps", options.max_steps, INT_MAX, "Steps of a query or a subquery");
  flags.Size("--query.max-length", options.parse.max_length, "Length of a query's text");
  flags.Count("--query.max-depth", options.parse.max_depth, query::ParseLimits::kDeepest,
              "Nesting of a query");
}

}  // namespace

void AddServeCommand(const Command& app) {
  const auto options = std::make_shared<server::ServeOptions>();
  const Command serve = app.Subcommand("serve", "Run the server");
  const Command flags = serve.Under("General");
  const auto config_files = std::make_shared<Words>();
  flags.List("--config.file", "FILE", *config_files,
             "What to scrape, check and notify; several are merged; the default need not exist",
             {.shown = std::string(server::kDefaultConfigFile)});
  flags.Duration("--config.auto-reload-interval", options->auto_reload_interval, 0,
                 "How often the files are checked, and reloaded if they changed; 0 is never");
  const auto token_files = std::make_shared<Words>();
  flags.List("--token-file", "ROLE=FILE", *token_files,
             "Turns sign-in on, and gives the secret in FILE that role in every workspace");
  flags.Switch("--demo", options->demo,
               "Run a simulated GPU fleet in a scratch folder, with notices in a built-in inbox");
  flags.Switch("--shadow", options->shadow,
               "Send no notice, heartbeat or alert, and record what would have been sent");
  flags.Duration("--rules.grace", options->rules_grace, 0,
                 "How long after a start, or refused writes, missing data changes no alert");
  flags.List("--rules.cross-workspace", "NAME", options->cross_workspace,
             "Workspaces whose rules made through the API may see other workspaces",
             {.commas = true, .spaces = true});
  flags.Choice("--log.level", {"debug", "info", "warn", "error"}, 1, "The least that is logged",
               [](size_t index) { SetLogLevel(static_cast<LogLevel>(index)); });
  flags.Choice("--log.format", {"text", "logfmt", "json"}, 0, "Of the log's lines",
               [](size_t index) { SetLogFormat(static_cast<LogFormat>(index)); });
  const auto features = std::make_shared<Words>();
  AddFeatureFlag(flags, *features);
  AddStorageFlags(serve, *options);
  AddNetworkFlags(serve, options->network);
  AddTlsFlags(serve, options->network.tls);
  AddClusterFlags(serve, options->cluster);
  AddPushFlags(serve, options->push, options->network);
  AddQueryFlags(serve, options->query);
  AddForeignFlags(serve);
  serve.app().get_option("--demo")->excludes("--config.file", "--storage.tsdb.path",
                                             "--tls.cert-file", "--token-file",
                                             "--cluster.nats-url");
  serve.app().footer("SIGHUP reloads the configuration. SIGTERM and SIGINT stop cleanly.");
  serve.OnRun([serve, options, config_files, token_files, features] {
    options->config_files.assign(config_files->begin(), config_files->end());
    for (const std::string& warning : FeatureWarnings(*features)) LogWarning("{}", warning);
    const auto demo = options->demo ? NewDemo() : nullptr;
    const auto serve_with_tokens = [&]() -> absl::Status {
      ASSIGN_OR_RETURN(const Words warnings, CheckForeignFlags(serve));
      for (const std::string& warning : warnings) LogWarning("{}", warning);
      ASSIGN_OR_RETURN(options->file_tokens, server::ReadTokenFiles(*token_files));
      return server::Serve(*options, SystemClock(), demo.get());
    };
    const absl::Status status = serve_with_tokens();
    if (!status.ok()) LogError("{}", Message(status));
    return status.ok() ? 0 : kFailure;
  });
}

}  // namespace tocsin::cli

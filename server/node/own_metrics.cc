#include "server/node/own_metrics.h"

#include <absl/strings/ascii.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <initializer_list>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "base/numbers.h"
#include "base/strings.h"
#include "base/version.h"
#include "server/cluster/cluster_api.h"
#include "server/ingest/text/exposition.h"
#include "server/net/http/server.h"
#include "server/node/node.h"

namespace tocsin::server {
namespace {

class MetricsPage {
 public:
  // Starts a metric: a counter if its name ends in _total, and otherwise a gauge.
  MetricsPage& Metric(std::string_view name, std::string_view help) {
    name_ = fmt::format("tocsin_{}", name);
    text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help,
                         name.ends_with("_total") ? "counter" : "gauge");
    return *this;
  }

  // Adds a series to the latest metric.
  MetricsPage& Value(double value, std::initializer_list<Label> labels = {}) {
    text_ += name_;
    char before = '{';
    for (const Label& label : labels) {
      text_ += fmt::format("{}{}={}", std::exchange(before, ','), label.name, Quote(label.value));
    }
    text_ += fmt::format("{} {}\n", before == ',' ? "}" : "", FormatDouble(value));
    return *this;
  }

  std::string Take() { return std::move(text_); }

 private:
  std::string name_;
  std::string text_;
};

double InSeconds(Millis time) { return static_cast<double>(time) / kSecond; }
double InSeconds(timeval time) { return time.tv_sec + time.tv_usec / 1e6; }

void AddProcessMetrics(const NodeStats& node, MetricsPage& page) {
  page.Metric("build_info", "Always 1.").Value(1, {{"version", Version()}});
  page.Metric("process_start_time_seconds", "When the server started.")
      .Value(InSeconds(node.started));
  if (rusage usage{}; getrusage(RUSAGE_SELF, &usage) == 0) {
    page.Metric("process_cpu_seconds_total", "User and system time.")
        .Value(InSeconds(usage.ru_utime) + InSeconds(usage.ru_stime));
  }
  size_t mapped_pages = 0;
  size_t resident_pages = 0;
  if (std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages) {
    page.Metric("process_resident_memory_bytes", "Resident memory, mapped files included.")
        .Value(resident_pages * sysconf(_SC_PAGESIZE));
  }
  page.Metric("config_last_reload_successful", "Whether the latest load succeeded.")
      .Value(node.config_is_current);
  page.Metric("config_last_reload_success_timestamp_seconds", "When a load last succeeded.")
      .Value(InSeconds(node.config_loaded));
}

void AddHttpMetrics(const HttpStats& http, MetricsPage& page) {
  page.Metric("http_connections", "Open HTTP connections.").Value(http.connections);
  const auto add_each = [&](auto member) {
    for (const auto& [key, totals] : http.replies) {
      page.Value(totals.*member, {{"handler", key.first}, {"code", std::to_string(key.second)}});
    }
  };
  page.Metric("http_requests_total", "Answered HTTP requests.");
  add_each(&HttpStats::Totals::requests);
  page.Metric("http_request_seconds_total", "Time from their first byte until their answer.");
  add_each(&HttpStats::Totals::seconds);
}

void AddIngestMetrics(const Ingester& ingester, MetricsPage& page) {
  const auto add = [&](std::string_view name, std::string_view help, auto member) {
    page.Metric(name, help);
    for (size_t i = 0; i < kProtocolNames.size(); ++i) {
      page.Value((ingester.totals(static_cast<Protocol>(i)).*member).load(),
                 {{"protocol", kProtocolNames[i]}});
    }
  };
  add("ingest_samples_total", "Samples stored.", &IngestTotals::written);
  add("ingest_refused_samples_total", "Samples that can never be stored.", &IngestTotals::refused);
  add("ingest_unreadable_entries_total", "Lines or series that could not be decoded.",
      &IngestTotals::unreadable);
  add("ingest_duplicate_samples_total",
      "Samples left out, or held back, because another replica leads.", &IngestTotals::duplicates);
  page.Metric("ingest_replica_clusters", "Clusters of senders in which a replica leads.")
      .Value(ingester.election().clusters());
  page.Metric("ingest_replica_failovers_total", "Times that another replica took the lead.")
      .Value(ingester.election().failovers());
  page.Metric("ingest_deferred_requests_total", "Writes whose senders were told to try again.")
      .Value(ingester.push_backs());
}

void AddScrapeMetrics(const scrape::ScrapeStats& stats, MetricsPage& page) {
  page.Metric("scrape_targets", "Targets, by the outcome of their latest scrape.")
      .Value(stats.targets_up, {{"health", "up"}})
      .Value(stats.targets_down, {{"health", "down"}})
      .Value(stats.targets_unknown, {{"health", "unknown"}})
      .Value(stats.targets_invalid, {{"health", "invalid"}});
  page.Metric("scrapes_total", "Scrapes.").Value(stats.scrapes);
  page.Metric("scrape_failures_total", "Scrapes that failed.").Value(stats.failed_scrapes);
  page.Metric("scrapes_missed_total", "Scrapes that were skipped as late.")
      .Value(stats.missed_scrapes);
  page.Metric("scrape_discovery_failures_total", "Failures to read a file or service of targets.")
      .Value(stats.failed_discoveries);
}

void AddOperatorMetrics(const std::vector<prometheus_operator::KindStats>& all, MetricsPage& page) {
  if (all.empty()) return;
  page.Metric("operator_objects", "The operator's objects that are selected.");
  for (const auto& [kind, objects, watch_failing] : all) {
    page.Value(objects.adopted, {{"kind", InfoOf(kind).name}, {"state", "adopted"}})
        .Value(objects.refused, {{"kind", InfoOf(kind).name}, {"state", "refused"}});
  }
  page.Metric("operator_watch_failing", "Whether changes to a kind of object are missed.");
  for (const auto& [kind, objects, watch_failing] : all) {
    page.Value(watch_failing, {{"kind", InfoOf(kind).name}});
  }
}

void AddStoreMetrics(const StoreAdmin& store, const NodeStats& node, MetricsPage& page) {
  const StoreStats stats = store.Stats();
  page.Metric("storage_writable", "Whether writes are accepted.").Value(store.Health().ok());
  page.Metric("storage_active_series", "Series held in memory.").Value(stats.active_series);
  page.Metric("storage_series_bytes", "Their memory, which --storage.max-series-memory limits.")
      .Value(stats.series_bytes);
  page.Metric("storage_blocked_merges", "Days of a workspace that a merge could not read.")
      .Value(stats.damaged_days);
  page.Metric("storage_head_bytes", "Memory of the samples not yet sealed.")
      .Value(stats.head_bytes);
  page.Metric("storage_disk_bytes", "Size of the samples and their index.").Value(stats.disk_bytes);
  page.Metric("storage_samples_total", "Samples stored, those of rules included.")
      .Value(stats.samples_written);
  page.Metric("storage_late_samples_total", "Samples that came after a newer one of their series.")
      .Value(stats.late_samples);
  page.Metric("storage_activated_series_total", "Series that entered memory.")
      .Value(stats.series_activated);
  page.Metric("storage_exemplars", "Exemplars that are kept.").Value(stats.exemplars);
  page.Metric("storage_dropped_exemplars_total",
              "Exemplars with a time or labels that cannot be stored, or without a stored series.")
      .Value(stats.exemplars_dropped);
  page.Metric("storage_seals_total", "Times that the head was sealed.").Value(stats.seals);
  page.Metric("storage_merges_total", "Times that pages were merged.").Value(stats.merges);
  page.Metric("storage_failures_total", "Failures of background work.")
      .Value(node.failed_syncs, {{"task", "sync"}})
      .Value(node.failed_maintenance, {{"task", "maintenance"}});
}

void AddRefusalMetrics(const StoreAdmin& store, MayNameWorkspace may_name, MetricsPage& page) {
  using Cause = std::array<std::string, 5>;  // the values of the labels below
  const Cause by_series = {"max-series"};
  const Cause by_memory = {"max-series-memory"};
  std::map<Cause, uint64_t> counts = {{by_series, 0}, {by_memory, 0}};
  for (const SeriesRefusal& refusal : store.Refusals()) {
    Cause key = refusal.limit == SeriesRefusal::Limit::kMemory ? by_memory : by_series;
    if (may_name(refusal.workspace)) {
      key = {key[0], refusal.workspace, refusal.metric, refusal.label, refusal.job};
    }
    // The exposition format lacks the escapes that Quote has for these.
    for (std::string& text : key) std::ranges::replace_if(text, absl::ascii_iscntrl, '?');
    counts[key] += refusal.count;
  }
  page.Metric("storage_refused_series",
              "New series refused near a limit, for each cause of the last ten minutes.");
  for (const auto& [key, count] : counts) {
    const auto& [limit, workspace, metric, label, job] = key;
    page.Value(count, {{"limit", limit},
                       {"workspace", workspace},
                       {"metric", metric},
                       {"label", label},
                       {"sender_job", job}});
  }
}

void AddRemoteWriteMetrics(std::vector<remote::DestinationStats> all, MayNameWorkspace may_name,
                           MetricsPage& page) {
  using Stats = remote::DestinationStats;
  std::erase_if(all, [&](const Stats& one) { return !may_name(one.workspace); });
  if (all.empty()) return;
  const auto add = [&](std::string_view name, std::string_view help, const auto& value_of) {
    page.Metric(name, help);
    for (const Stats& one : all) {
      page.Value(value_of(one), {{"remote_name", one.name}, {"workspace", one.workspace}});
    }
  };
  add("remote_write_sent_samples_total", "Samples and exemplars that a destination accepted.",
      [](const Stats& one) { return one.totals.sent; });
  add("remote_write_failed_attempts_total", "Requests that failed and are tried again.",
      [](const Stats& one) { return one.totals.failed_attempts; });
  add("remote_write_pending_samples", "Samples and exemplars in the queue.",
      [](const Stats& one) { return one.waiting_samples; });
  add("remote_write_queue_bytes", "Size of the queue on disk.",
      [](const Stats& one) { return one.disk_bytes; });
  add("remote_write_lag_seconds", "How long the oldest sample in the queue has waited.",
      [](const Stats& one) { return InSeconds(one.lag); });
  page.Metric("remote_write_dropped_samples_total", "Samples and exemplars that were given up.");
  for (const Stats& one : all) {
    for (size_t i = 0; i < remote::kDropReasonNames.size(); ++i) {
      page.Value(one.totals.dropped[i], {{"remote_name", one.name},
                                         {"workspace", one.workspace},
                                         {"reason", remote::kDropReasonNames[i]}});
    }
  }
}

void AddBackupMetrics(const std::optional<BackupStats>& stats, MetricsPage& page) {
  if (!stats) return;
  page.Metric("backup_last_success_timestamp_seconds",
              "When the latest complete scheduled backup began; 0 if there is none.")
      .Value(InSeconds(stats->succeeded));
  page.Metric("backup_due_timestamp_seconds", "When the next one should begin.")
      .Value(InSeconds(stats->due));
  page.Metric("backup_failures_total", "Scheduled backups that failed.").Value(stats->failures);
}

void AddQueryMetrics(const query::EngineStats& stats, MetricsPage& page) {
  page.Metric("queries_running", "Queries that are running.").Value(stats.running);
  page.Metric("queries_waiting", "Queries that wait for a slot.").Value(stats.waiting);
  page.Metric("queries_slow_total", "Queries that took --query.slow-threshold or longer.")
      .Value(stats.slow);
  page.Metric("query_memory_bytes", "Memory of the running queries.").Value(stats.memory_bytes);
}

void AddClusterMetrics(const v1::ClusterStatus& status, bool leads, MetricsPage& page) {
  const auto up = std::ranges::count_if(status.nodes(), &v1::ClusterStatus::Node::live);
  page.Metric("cluster_nodes", "Nodes of the cluster, by whether they hold their lease.")
      .Value(up, {{"state", "up"}})
      .Value(status.nodes_size() - up, {{"state", "down"}});
  page.Metric("cluster_leader", "Whether this node runs alerting.").Value(leads);
  page.Metric("cluster_problems", "Problems that `tocsin cluster status` lists.")
      .Value(status.problems_size());
}

void AddAlertingMetrics(LeaderServices& leader_services, MetricsPage& page) {
  page.Metric("definition_problems",
              "Definitions made through the API that are not fully in effect.")
      .Value(leader_services.definitions().CountProblems());
  const rules::AlertingStats stats = leader_services.alerting().Stats();
  const rules::CheckStats& checks = stats.checks;
  page.Metric("rules", "Rules that are loaded.").Value(checks.rules);
  page.Metric("rules_failing", "Rules whose latest check failed.").Value(checks.failing_rules);
  page.Metric("rules_in_grace", "Whether senders are taken to be catching up.")
      .Value(checks.in_grace);
  page.Metric("rule_checks_total", "Checks of a rule.").Value(checks.checks);
  page.Metric("rule_check_failures_total", "Checks that failed.").Value(checks.failed_checks);
  page.Metric("rule_check_seconds_total", "Time spent on checks.").Value(checks.check_seconds);
  page.Metric("rule_group_missed_checks_total", "Checks of a group that were skipped as late.")
      .Value(checks.missed_checks);
  page.Metric("rule_commit_failures_total", "Failures to store the outcome of a check.")
      .Value(checks.failed_commits);
  page.Metric("alerts", "Alerts of Tocsin's own rules.")
      .Value(checks.pending_alerts, {{"state", "pending"}})
      .Value(checks.firing_alerts, {{"state", "firing"}})
      .Value(checks.suspended_alerts, {{"state", "suspended"}});
  page.Metric("alerts_reaching_no_one", "Alerts that have no recipient.")
      .Value(stats.dispatch.reaching_no_one);
  page.Metric("notices_waiting", "Notices in the outbox.").Value(stats.delivery.waiting);
  page.Metric("notices_total", "Notices that left the outbox.")
      .Value(stats.delivery.delivered, {{"outcome", stats.shadow ? "would_send" : "delivered"}})
      .Value(stats.delivery.rejected, {{"outcome", "rejected"}})
      .Value(stats.delivery.dropped, {{"outcome", "dropped"}});
  page.Metric("notice_failed_attempts_total", "Attempts at delivery that failed.")
      .Value(stats.delivery.failed_attempts);
}

}  // namespace

std::string OwnMetrics(Node& node, const HttpServer& http, MayNameWorkspace may_name) {
  const NodeStats stats = node.Stats();
  MetricsPage page;
  AddProcessMetrics(stats, page);
  AddHttpMetrics(http.Stats(), page);
  AddIngestMetrics(node.ingester(), page);
  AddScrapeMetrics(node.scraper().Stats(), page);
  AddOperatorMetrics(node.objects().Stats(), page);
  AddStoreMetrics(node.store_admin(), stats, page);
  AddRefusalMetrics(node.store_admin(), may_name, page);
  AddRemoteWriteMetrics(node.remote_writer().Stats(), may_name, page);
  AddBackupMetrics(node.scheduled_backups().Stats(), page);
  AddQueryMetrics(node.engine().stats(), page);
  const std::shared_ptr<LeaderServices> leader_services = node.leader_services();
  if (leader_services != nullptr) AddAlertingMetrics(*leader_services, page);
  if (node.cluster() != nullptr) {
    AddClusterMetrics(cluster::StatusOfCluster(*node.cluster(), /*with_logs=*/false),
                      leader_services != nullptr, page);
  }
  return page.Take();
}

PeriodicTask StartSelfScrape(Node& node, const HttpServer& http) {
  constexpr Millis kPause = 500;
  static constexpr Millis kLongestInterval = 15 * kSecond;
  const auto store_due = [&node, &http, last_stored = StringMap<Millis>()]() mutable {
    const Millis now = node.clock().Now();
    const std::shared_ptr<LeaderServices> leader_services = node.leader_services();
    if (leader_services == nullptr) return absl::OkStatus();
    const auto config = leader_services->alerting().config();
    absl::Status status;
    for (const rules::TemplateUse& use : config->template_uses) {
      if (use.template_name != "tocsin" || use.source["disabled"].BoolOr(false).value_or(false)) {
        continue;
      }
      const Millis own = use.source["interval"].Duration().value_or(0);
      const Millis interval = own > 0 ? std::min(own, kLongestInterval) : kLongestInterval;
      Millis& last = last_stored[use.workspace];
      if (now >= last && now - last < interval) continue;
      last = now;
      const std::string text =
          OwnMetrics(node, http, [&](std::string_view other) { return other == use.workspace; });
      const auto decode = [&](WriteSession& session) {
        session.SetOrigin(SeriesOrigin::kTocsin);
        return DecodeExposition(text, TextFormat::kPrometheus, now, session);
      };
      status.Update(node.ingester().Ingest(Protocol::kScrape, use.workspace, decode).status);
    }
    return status;
  };
  return {"storing Tocsin's own metrics", kPause, node.clock(), store_due};
}

}  // namespace tocsin::server

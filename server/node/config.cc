#include "server/node/config.h"

#include <re2/re2.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "base/byte_size.h"
#include "base/file.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/unicode.h"
#include "base/yaml.h"
#include "base/yaml_fields.h"
#include "server/node/alertmanagers.h"
#include "server/node/config_merge.h"
#include "server/node/unsupported_keys.h"
#include "storage/workspace.h"

namespace tocsin::server {
namespace {

// `workspaces: [{name, retention, max_series}]`, which may be absent.
absl::StatusOr<WorkspaceLimitMap> ParseWorkspaceLimits(const YamlNode& list) {
  ASSIGN_OR_RETURN(const std::vector<YamlNode> items, list.Items());
  WorkspaceLimitMap all;
  for (const YamlNode& item : items) {
    RETURN_IF_ERROR(item.CheckKeys({"name", "retention", "max_series"}));
    ASSIGN_OR_RETURN(const std::string name, item["name"].String());
    RETURN_IF_ERROR(item["name"].Locate(CheckWorkspaceName(name)));
    if (all.contains(name)) return item.Error("the workspace {} is listed twice", Quote(name));
    WorkspaceLimits& limits = all[name];
    if (const YamlNode retention = item["retention"]; retention.present()) {
      ASSIGN_OR_RETURN(limits.retention, retention.Duration());
      // Elsewhere 0 often means for ever; here it would drop everything.
      if (*limits.retention <= 0) return retention.Error("retention must be longer than 0");
    }
    if (const YamlNode max_series = item["max_series"]; max_series.present()) {
      ASSIGN_OR_RETURN(const int64_t count, max_series.Int());
      if (count <= 0) return max_series.Error("max_series is {}; it must be at least 1", count);
      limits.max_series = static_cast<size_t>(count);
    }
  }
  return all;
}

// As in Prometheus, a time of 0 stands for none given.
absl::Status ReadSampleRetention(const YamlNode& node, Config& config) {
  RETURN_IF_ERROR(node.CheckKeys({"time", "size"}));
  ASSIGN_OR_RETURN(const Millis time, node["time"].DurationOr(0));
  if (time > 0) config.retention = time;
  if (!node["size"].present()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::string size, node["size"].String());
  const absl::StatusOr<size_t> bytes = size == "0" || size == "0B" ? 0 : ParseByteSize(size);
  RETURN_IF_ERROR(node["size"].Locate(bytes.status()));
  config.retention_bytes = *bytes;
  if (*bytes > 0 && !config.retention) {
    AddWarning(node,
               "unlike in Prometheus, samples also expire by time: after 31d, unless "
               "--storage.tsdb.retention.time or `time` here gives another",
               config.warnings);
  }
  return absl::OkStatus();
}

absl::Status ReadStorage(const YamlNode& storage, Config& config) {
  RETURN_IF_ERROR(storage.CheckKeys({"exemplars", "tsdb"}));
  const YamlNode exemplars = storage["exemplars"];
  RETURN_IF_ERROR(exemplars.CheckKeys({"max_exemplars"}));
  ASSIGN_OR_RETURN(const int64_t count, exemplars["max_exemplars"].IntOr(kDefaultMaxExemplars));
  // As in Prometheus, 0 or less keeps none.
  config.max_exemplars = static_cast<size_t>(std::max<int64_t>(count, 0));
  RETURN_IF_ERROR(storage["tsdb"].CheckKeys({"retention"}));
  return ReadSampleRetention(storage["tsdb"]["retention"], config);
}

// `$NAME` and `${NAME}` become the environment's values, and `$$` a dollar sign, as in Prometheus.
std::string ExpandEnvironment(std::string_view text, const YamlNode& place,
                              std::vector<std::string>& warnings) {
  static const re2::RE2 kReference(R"(([^$]*)\$(?:\{([^}]+)\}|([$0-9]|\w+))?)");
  std::string expanded, before, braced, bare;
  re2::StringPiece rest(text.data(), text.size());
  while (re2::RE2::Consume(&rest, kReference, &before, &braced, &bare)) {
    expanded += before;
    const std::string name = braced + bare;
    if (name.empty() || name == "$") {
      expanded += '$';
      // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing changes the environment.
    } else if (const char* value = std::getenv(name.c_str())) {
      expanded += value;
    } else {
      AddWarning(place,
                 fmt::format("the environment has no {}; write $$ for a dollar sign", Quote(name)),
                 warnings);
    }
  }
  return expanded.append(rest.data(), rest.size());
}

void ExpandExternalLabels(Config& config) {
  const Labels given = config.alerting.external_labels;
  for (const auto [name, value] : given) {
    const YamlNode place = config.root["global"]["external_labels"][name];
    config.alerting.external_labels = config.alerting.external_labels.With(
        name, ExpandEnvironment(value, place, config.warnings));
  }
}

absl::StatusOr<Config> ReadConfigFiles(std::span<const std::filesystem::path> files) {
  Config config;
  for (const std::filesystem::path& file : files) {
    ASSIGN_OR_RETURN(YamlNode document, LoadYaml(file));
    ASSIGN_OR_RETURN(document, WithoutUnsupportedKeys(document, config.warnings));
    ASSIGN_OR_RETURN(config.root, MergeConfigs(config.root, document));
  }
  const YamlNode& root = config.root;
  // Each node knows its own file's folder.
  const std::filesystem::path folder;
  std::vector<std::string_view> keys = {"scrape_configs", "scrape_config_files",
                                        "deduplication",  "packs",
                                        "remote_write",   "storage",
                                        "workspaces",     "prometheus_operator",
                                        "otlp",           "alerting",
                                        "backup",         "oidc"};
  for (const std::string_view key : rules::AlertingConfigKeys()) keys.push_back(key);
  RETURN_IF_ERROR(root.CheckKeys(keys));
  ASSIGN_OR_RETURN(config.alerting, rules::ParseAlertingConfig(root, folder));
  ExpandExternalLabels(config);
  ASSIGN_OR_RETURN(config.alertmanagers,
                   ReadAlertingKey(root, config.alerting.notify, config.warnings));
  std::vector<std::string_view> global_keys = rules::AlertingGlobalKeys(config.alerting);
  for (const std::string_view key : scrape::GlobalKeys()) global_keys.push_back(key);
  RETURN_IF_ERROR(root["global"].CheckKeys(global_keys));
  ASSIGN_OR_RETURN(config.scraping, scrape::ParseScrapeConfig(root, folder));
  ASSIGN_OR_RETURN(config.prometheus_operator, prometheus_operator::ParseSettings(root));
  ASSIGN_OR_RETURN(config.deduplication, ParseDeduplication(root["deduplication"]));
  ASSIGN_OR_RETURN(config.remote_write, remote::ParseRemoteWrite(root["remote_write"], folder,
                                                                 config.alerting.external_labels));
  ASSIGN_OR_RETURN(config.workspaces, ParseWorkspaceLimits(root["workspaces"]));
  ASSIGN_OR_RETURN(config.otlp, ParseOtlpConfig(root["otlp"]));
  ASSIGN_OR_RETURN(config.oidc, ParseOidcConfig(root["oidc"]));
  ASSIGN_OR_RETURN(config.backup, ParseBackupSchedule(root["backup"]));
  RETURN_IF_ERROR(ReadStorage(root["storage"], config));
  if (root["history"]["retention"].present()) {
    config.history_retention = config.alerting.notify.history_retention;
  }
  for (const auto* more : {&config.alerting.warnings, &config.scraping.warnings}) {
    config.warnings.insert(config.warnings.end(), more->begin(), more->end());
  }
  return config;
}

// Such a space after a key makes text of the key and its value, which any reader may then refuse.
std::string FindNoBreakSpace(std::span<const std::filesystem::path> files) {
  static const re2::RE2 kKeyAndSpace(R"([\s-]*\w+:\x{A0}.*)");
  for (const std::filesystem::path& file : files) {
    const std::string text = DecodeText(ReadFile(file).value_or("")).value_or("");
    int number = 0;
    for (const std::string_view line : Split(text, '\n')) {
      ++number;
      if (!re2::RE2::FullMatch(re2::StringPiece(line.data(), line.size()), kKeyAndSpace)) continue;
      return fmt::format(" ({}line {} holds a no-break space; use a plain one)",
                         files.size() > 1 ? fmt::format("in {}, ", file.string()) : "", number);
    }
  }
  return "";
}

}  // namespace

absl::StatusOr<Config> LoadConfig(std::span<const std::filesystem::path> files) {
  absl::StatusOr<Config> config = ReadConfigFiles(files);
  const std::string_view cause = Message(config.status());
  if (config.ok() || cause.find("no-break space") != std::string_view::npos) return config;
  return absl::Status(config.status().code(), std::string(cause) + FindNoBreakSpace(files));
}

}  // namespace tocsin::server

// The configuration files, and the files that they name.
#pragma once

#include <absl/status/statusor.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/yaml.h"
#include "rules/alerting_config.h"
#include "server/auth/oidc/config.h"
#include "server/ingest/otlp/otlp_config.h"
#include "server/ingest/replica_election.h"
#include "server/ingest/scrape/scrape_config.h"
#include "server/node/alertmanagers.h"
#include "server/node/scheduled_backups.h"
#include "server/operator/settings.h"
#include "server/remote/write/config.h"
#include "storage/store_options.h"

namespace tocsin::server {

struct Config {
  // The files as one document, without the keys that have no effect.
  YamlNode root;
  rules::AlertingConfig alerting;
  std::vector<DiscoveredAlertmanagers> alertmanagers;  // besides the static ones in `alerting`
  scrape::ScrapeConfig scraping;
  std::optional<prometheus_operator::Settings> prometheus_operator;
  std::optional<DeduplicationConfig> deduplication;
  std::vector<remote::DestinationConfig> remote_write;
  OtlpConfig otlp;
  std::shared_ptr<const OidcConfig> oidc;  // null without one
  std::optional<BackupSchedule> backup;
  WorkspaceLimitMap workspaces;
  size_t max_exemplars = kDefaultMaxExemplars;
  // Of samples, if the file gives them. 0 bytes is no limit.
  std::optional<Millis> retention;
  std::optional<size_t> retention_bytes;
  // As in `alerting`, but only if the file gives it.
  std::optional<Millis> history_retention;
  // Each as "file:line: cause"; those of `alerting` and `scraping` are among them.
  std::vector<std::string> warnings;
};

// Merges the files. Errors give the file, the line and the cause.
absl::StatusOr<Config> LoadConfig(std::span<const std::filesystem::path> files);

}  // namespace tocsin::server

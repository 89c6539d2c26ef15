// `tocsin check rules` and `tocsin check config`.

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <memory>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/file.h"
#include "base/status.h"
#include "cli/check/report.h"
#include "cli/commands.h"
#include "cli/flags/features.h"
#include "rules/notify/rota/rotas.h"
#include "rules/unittest/rule_file_check.h"
#include "server/ingest/scrape/target.h"
#include "server/node/config.h"

namespace tocsin::cli {
namespace {

// What a check found, and the summary to print if there is no error.
struct Checked {
  rules::RuleFileReport report;
  std::string summary;
};

absl::StatusOr<Checked> CheckOneRuleFile(const std::string& path, std::string_view name) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  const rules::RuleFileReport report = rules::CheckRuleFile(text, name);
  return Checked{report, fmt::format("{} rules found", report.rules)};
}

// Merges the files as `serve` does, and also checks the files that they name.
absl::StatusOr<Checked> CheckConfigFiles(const Words& paths) {
  ASSIGN_OR_RETURN(
      const server::Config config,
      server::LoadConfig(std::vector<std::filesystem::path>(paths.begin(), paths.end())));
  const rules::AlertingConfig& alerting = config.alerting;
  std::vector<std::string> known_warnings;
  ASSIGN_OR_RETURN(const auto groups, rules::ResolveGroups(alerting, known_warnings));

  rules::RuleFileReport report = {.warnings = config.warnings};
  for (const rules::RuleGroup& group : groups) report.rules += group.rules.size();
  rules::WarnOfDuplicateRules(groups, report.warnings);
  const auto rotas = rules::SchedulesInEffect(alerting.notify);
  for (const auto& [id, schedule] : rotas) {
    constexpr Millis kGapsAhead = 28 * kDay;
    const auto gap =
        rules::GapProblem(id.second, {{0, std::make_shared<const rules::RotaSchedule>(schedule)}},
                          SystemClock().Now(), kGapsAhead);
    if (!gap) continue;
    report.warnings.push_back(fmt::format(
        "{}: {}", alerting.notify.FindContactGroup(id.first, id.second)->origin.location,
        gap->text));
  }
  std::string summary =
      fmt::format("{} rule files, {} rules, {} contacts, {} contact groups and {} receivers found",
                  alerting.rule_files.size(), report.rules, alerting.notify.contacts.size(),
                  alerting.notify.contact_groups.size() - rotas.size(),
                  alerting.notify.routing.receivers.size());
  if (!rotas.empty()) summary += fmt::format("; {} rotas", rotas.size());

  const server::scrape::TargetReport targets = server::scrape::CheckTargets(config.scraping);
  report.errors = targets.errors;
  std::ranges::copy(targets.warnings, std::back_inserter(report.warnings));
  if (const size_t jobs = config.scraping.jobs.size(); jobs > 0) {
    summary +=
        fmt::format("; {} scrape jobs, with {} static or file targets", jobs, targets.targets);
  }
  return Checked{report, summary};
}

// Prints the outcome for one file, and returns whether it is good.
bool PrintChecked(absl::StatusOr<Checked> checked, bool warnings_fail) {
  if (!checked.ok()) return PrintFailure(checked.status());
  rules::RuleFileReport& report = checked->report;
  PrintWarnings(report.warnings);
  if (report.errors.empty() && warnings_fail && !report.warnings.empty()) {
    report.errors.emplace_back("there are warnings, and --lint-fatal is set");
  }
  return PrintOutcome(report.errors, checked->summary);
}

struct CheckFlags : Flags {
  const bool& warnings_fail = Switch("--lint-fatal", "Fail on warnings too");
  const Words& features = AddFeatureFlag(*this, New<Words>());
  const Words& files = Arguments("FILE", "The files to check, each by itself");
};

void AddRulesCheck(const Command& command) {
  const auto flags = std::make_shared<CheckFlags>(CheckFlags{Flags(command)});
  command.OnRun([flags] {
    PrintWarnings(FeatureWarnings(flags->features));
    bool good = true;
    for (const std::string& file : flags->files.empty() ? Words{"/dev/stdin"} : flags->files) {
      const std::string name = flags->files.empty() ? "standard input" : file;
      PrintHeading("Checking", name);
      good &= PrintChecked(CheckOneRuleFile(file, name), flags->warnings_fail);
    }
    return good ? 0 : kFailure;
  });
}

void AddConfigCheck(const Command& command) {
  const auto flags = std::make_shared<CheckFlags>(CheckFlags{Flags(command)});
  const Words& merged =
      flags->List("--config.file", "FILE", "Files to check together, as serve merges them");
  command.OnRun([flags, &merged] {
    PrintWarnings(FeatureWarnings(flags->features));
    std::vector<Words> configurations;
    configurations.reserve(flags->files.size() + 1);
    for (const std::string& file : flags->files) configurations.push_back({file});
    if (!merged.empty()) configurations.push_back(merged);
    bool good =
        !configurations.empty() || PrintFailure(InvalidArgument("give a FILE, or --config.file"));
    for (const Words& paths : configurations) {
      PrintHeading("Checking", Join(paths, " with "));
      good &= PrintChecked(CheckConfigFiles(paths), flags->warnings_fail);
    }
    return good ? 0 : kFailure;
  });
}

}  // namespace

void AddCheckCommands(const Command& app) {
  const Command check = app.Group("check", "Check files without starting the server");
  AddRulesCheck(check.Subcommand("rules", "Check rule files, or standard input"));
  AddConfigCheck(check.Subcommand("config", "Check a configuration and the files that it names"));
}

}  // namespace tocsin::cli

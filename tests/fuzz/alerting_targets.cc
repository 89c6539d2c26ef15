// What people write to set up alerting.

#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/strings.h"
#include "base/unicode.h"
#include "base/yaml.h"
#include "rules/alerting_config.h"
#include "rules/model/rule_loader.h"
#include "rules/notify/matcher_text.h"
#include "rules/template/annotation_template.h"
#include "rules/template/notice_template.h"
#include "rules/unittest/series_text.h"
#include "rules/window/calendar_intervals.h"
#include "rules/window/weekly_windows.h"
#include "server/api/actions/provider_requests.h"
#include "server/ingest/otlp/otlp_config.h"
#include "server/ingest/replica_election.h"
#include "server/ingest/scrape/scrape_config.h"
#include "server/node/alertmanagers.h"
#include "server/node/config_merge.h"
#include "server/node/unsupported_keys.h"
#include "storage/series_notation.h"
#include "tests/fuzz/target.h"
#include "tests/support/scratch_folder.h"

namespace tocsin::fuzz {
namespace {

constexpr std::string_view kFileName = "input.yml";

void RequireLine(const absl::Status& status) {
  Require(status.ok() || Message(status).find(kFileName) != std::string_view::npos,
          "an error says where it is", Message(status));
}

// Whether loading it might read a file outside its own folder.
bool NamesAnotherFolder(const YamlNode& node, bool is_path = false) {
  is_path |= node.key().find("file") != std::string_view::npos || node.key() == "templates";
  if (node.is_scalar()) return is_path && node.String()->find('/') != std::string::npos;
  const std::vector<YamlNode> children = *(node.is_map() ? node.Entries() : node.Items());
  return std::ranges::any_of(
      children, [&](const YamlNode& child) { return NamesAnotherFolder(child, is_path); });
}

}  // namespace

void Templates(std::string_view input) {
  static const Labels kLabels = {{"alertname", "Hot"}, {"gpu", "0"}, {"note", "<é \"a\"\n"}};
  if (const auto annotation = rules::AnnotationTemplate::Parse(input); annotation.ok()) {
    const auto query = [](std::string_view) {
      return std::vector<rules::TemplateSample>{{kLabels, 1.5}, {{}, -1e300}};
    };
    const absl::StatusOr<std::string> text =
        annotation->Render(kLabels, 1234.5, {.now = kNow, .query = query});
    Require(!text.ok() || text->size() <= 64 << 10, "an annotation has at most 64 KiB");
  }
  const absl::StatusOr<rules::NoticeTemplate> notice = rules::NoticeTemplate::Parse(input);
  if (!notice.ok()) return;
  notice->CheckCalls().IgnoreError();
  static const rules::NoticeData kData = {
      .receiver = "team",
      .alerts = {{.labels = kLabels, .annotations = kLabels, .starts_at = kNow, .value = 0.5},
                 {.firing = false, .labels = {{"gpu", "1"}}, .ends_at = kNow}},
      .group_labels = {{"alertname", "Hot"}},
      .now = kNow};
  notice->Render(kData, static_cast<rules::Escape>(input.size() % 4)).IgnoreError();
}

void Matchers(std::string_view input) {
  rules::ParseSeriesLabels(input).IgnoreError();
  ExpandSeriesValues(input, kNow, kMinute, 100).IgnoreError();
  const absl::StatusOr<std::vector<Matcher>> matchers = rules::ParseMatchers(input);
  if (!matchers.ok()) return;
  const std::string text = rules::FormatMatchers(*matchers);
  // Control characters and invisible ones are shown with escapes that Alertmanager's syntax lacks.
  if (!IsValidUtf8(input) || std::ranges::any_of(input, absl::ascii_iscntrl)) return;
  if (QuoteAsGo(input) != Quote(input)) return;
  const absl::StatusOr<std::vector<Matcher>> again = rules::ParseMatchers(text);
  Require(again.ok() && *again == *matchers, "formatted matchers read back the same", text);
}

void Windows(std::string_view input) {
  const absl::StatusOr<YamlNode> node = ParseYaml(input, kFileName);
  if (!node.ok()) return RequireLine(node.status());
  if (const auto calendar = rules::CalendarIntervals::FromYaml(*node); calendar.ok()) {
    calendar->Contains(kNow);
  }
  const absl::StatusOr<rules::WeeklyWindows> windows = rules::WeeklyWindows::FromYaml(*node);
  if (!windows.ok()) return RequireLine(windows.status());
  const auto stored = rules::WeeklyWindows::FromText(windows->ToJson());
  Require(stored.ok() && *stored == *windows, "stored windows read back the same",
          windows->Describe());
  if (const std::optional<Millis> opening = windows->NextOpening(kNow)) {
    Require(windows->Contains(*opening) && !windows->Contains(*opening - 1),
            "a window opens when it is said to", windows->Describe());
  }
}

void RuleFile(std::string_view input) {
  std::vector<std::string> warnings;
  RequireLine(rules::ParseRuleFile(input, kFileName, warnings).status());
}

void Configuration(std::string_view input) {
  static const ScratchFolder folder;
  const absl::StatusOr<YamlNode> root = ParseYaml(input, kFileName);
  if (!root.ok() || NamesAnotherFolder(*root)) return;
  server::scrape::ParseScrapeConfig(*root, folder.path()).IgnoreError();
  RequireLine(server::ParseDeduplication((*root)["deduplication"]).status());
  RequireLine(server::ParseOtlpConfig((*root)["otlp"]).status());
  std::vector<std::string> warnings;
  rules::NotifyConfig notify;
  server::ReadAlertingKey(*root, notify, warnings).IgnoreError();
  if (const auto kept = server::WithoutUnsupportedKeys(*root, warnings);
      kept.ok() && kept->is_map()) {
    const absl::Status merged = server::MergeConfigs(*kept, *kept).status();
    Require(merged.ok(), "a file agrees with itself", Message(merged));
  }
  if (const auto config = rules::ParseAlertingConfig(*root, folder.path()); config.ok()) {
    rules::ResolveGroups(*config, warnings).IgnoreError();
  }
}

void NoticeReplies(std::string_view input) {
  if (const auto command = server::ParseSmsCommand(input); command.ok()) {
    Require(input.find(command->code) != std::string_view::npos, "the code is in the text");
    Require(command->action.silence_for <= kDay, "a silence lasts at most a day");
  }
  if (const auto press = server::ParseSlackPress(input); press.ok()) {
    const std::string& name = press->actor.name;
    Require(IsValidUtf8(name) && name.find('\n') == std::string::npos, "a name is one line", name);
  }
}

}  // namespace tocsin::fuzz

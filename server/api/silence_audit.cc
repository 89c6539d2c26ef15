#include "server/api/silence_audit.h"

#include "base/status.h"
#include "base/strings.h"
#include "base/time_text.h"
#include "base/yaml_value.h"
#include "rules/audit.h"

namespace tocsin::server {
namespace {

std::string SilenceYaml(const rules::Silence& silence) {
  YamlValue body = YamlValue::Map();
  const auto set = [&body](std::string_view key, std::string_view text) {
    if (!text.empty()) body.Set(key, YamlValue::Scalar(text));
  };
  YamlValue matchers = YamlValue::List();
  for (const Matcher& each : silence.matchers) matchers.Append(YamlValue::Scalar(each.ToString()));
  body.Set("matchers", std::move(matchers));
  set("starts_at", FormatRfc3339(silence.starts_at));
  if (silence.ends_at != rules::Silence::kNever) set("ends_at", FormatRfc3339(silence.ends_at));
  std::vector<std::string> windows;
  for (const rules::WindowSpec& spec : silence.windows.ToSpecs()) {
    windows.emplace_back(
        Trim(fmt::format("{} {} {}", Join(spec.days, ","), spec.hours, spec.zone)));
  }
  set("windows", Join(windows, "; "));
  if (silence.disabled) set("disabled", "true");
  set("created_by", silence.created_by);
  set("comment", silence.comment);
  return body.ToYaml();
}

}  // namespace

void RecordSilenceChange(const Caller& by, std::string_view action, const rules::Silence* before,
                         const rules::Silence& silence, Millis now, KeyValueBatch& batch) {
  std::vector<std::string> matchers;
  matchers.reserve(silence.matchers.size());
  for (const Matcher& each : silence.matchers) matchers.push_back(each.ToString());
  rules::RecordChange(
      silence.workspace,
      {now, by.name, std::string(action), "silence", silence.id, SilenceYaml(silence),
       before == nullptr ? "" : SilenceYaml(*before), Join(matchers, ", ")},
      batch);
}

}  // namespace tocsin::server

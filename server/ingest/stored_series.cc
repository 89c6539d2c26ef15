#include "server/ingest/stored_series.h"

#include <absl/container/flat_hash_map.h>
#include <re2/re2.h>

#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/status.h"
#include "base/strings.h"

namespace tocsin::server {

std::vector<Matcher> MatchersFor(std::span<const Labels* const> series) {
  std::vector<Matcher> matchers;
  for (const Label label : *series.front()) {
    std::set<std::string_view> values;
    for (const Labels* each : series) values.insert(each->Get(label.name));
    if (values.size() == 1) {
      matchers.push_back(Matcher::Equal(label.name, label.value));
      continue;
    }
    std::vector<std::string> quoted;
    quoted.reserve(values.size());
    for (const std::string_view value : values) {
      quoted.push_back(RE2::QuoteMeta({value.data(), value.size()}));
    }
    absl::StatusOr<Matcher> any =
        Matcher::Create(std::string(label.name), MatchOp::kRegex, Join(quoted, "|"));
    if (any.ok()) matchers.push_back(*std::move(any));
  }
  return matchers;
}

absl::Status ReadStoredSeries(const SeriesSource& source, std::string_view workspace,
                              std::span<const Labels* const> series, Millis min_time,
                              Millis max_time, absl::FunctionRef<void(size_t, SampleSpan)> visit) {
  UnlimitedBudget budget;
  ASSIGN_OR_RETURN(
      const auto set,
      source.Select({std::string(workspace), MatchersFor(series), min_time, max_time}, budget));
  absl::flat_hash_map<std::string_view, size_t, StringHash> places;
  for (size_t i = 0; i < set->size(); ++i) places.emplace(set->labels(i).packed(), i);
  const std::unique_ptr<SeriesReader> reader = set->NewReader();
  for (size_t i = 0; i < series.size(); ++i) {
    const auto place = places.find(std::string_view(series[i]->packed()));
    if (place == places.end()) continue;
    ASSIGN_OR_RETURN(const SampleSpan samples, reader->Read(place->second));
    visit(i, samples);
  }
  return absl::OkStatus();
}

}  // namespace tocsin::server

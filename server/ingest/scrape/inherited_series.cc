#include "server/ingest/scrape/inherited_series.h"

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/log.h"
#include "base/status.h"
#include "server/ingest/push/series_writer.h"
#include "server/ingest/stored_series.h"

namespace tocsin::server::scrape {
namespace {

// After this, queries no longer show a series, marked or not.
constexpr Millis kInheritedFor = 5 * kMinute;

struct Takeover {
  std::shared_ptr<const Job> job;
  Labels target;
  Millis time = 0;
};

// Nothing if there was none lately, or if the target had ended.
absl::StatusOr<std::optional<Millis>> TimeOfScrapeBefore(const SeriesSource& source,
                                                         const Takeover& takeover) {
  const Labels up = takeover.target.With(kMetricNameLabel, "up");
  std::optional<Millis> time;
  const auto take_newest = [&](size_t /*index*/, SampleSpan samples) {
    if (!samples.empty() && !IsStale(samples.values.back())) time = samples.times.back();
  };
  RETURN_IF_ERROR(ReadStoredSeries(source, takeover.job->workspace, std::array{&up},
                                   takeover.time - kInheritedFor, takeover.time - 1, take_newest));
  return time;
}

std::vector<Matcher> MatchersOfTarget(const Takeover& takeover) {
  const SeriesRules& rules = takeover.job->series;
  // Otherwise a series may lack the target's labels, but seldom these two.
  const bool keeps_all = !rules.honor_labels && rules.relabelling.empty();
  std::vector<Matcher> matchers;
  for (const auto [name, value] : takeover.target) {
    if (keeps_all || name == "job" || name == "instance") {
      matchers.push_back(Matcher::Equal(name, value));
    }
  }
  return matchers;
}

absl::Status MarkVanished(Ingester& ingester, const Takeover& takeover) {
  const std::string& workspace = takeover.job->workspace;
  ASSIGN_OR_RETURN(const std::optional<Millis> before,
                   TimeOfScrapeBefore(ingester.store(), takeover));
  if (!before) return absl::OkStatus();
  UnlimitedBudget budget;
  ASSIGN_OR_RETURN(const auto set,
                   ingester.store().Select(
                       {workspace, MatchersOfTarget(takeover), *before, takeover.time}, budget));
  const std::unique_ptr<SeriesReader> reader = set->NewReader();
  const auto mark = [&](WriteSession& session) -> absl::Status {
    SeriesWriter out(session);
    for (size_t i = 0; i < set->size(); ++i) {
      ASSIGN_OR_RETURN(const SampleSpan samples, reader->Read(i));
      if (samples.empty() || samples.times.back() != *before || IsStale(samples.values.back())) {
        continue;
      }
      out.Add(set->labels(i), {takeover.time, StaleMarker()});
    }
    return out.Flush();
  };
  return ingester.Ingest(Protocol::kScrape, workspace, mark).status;
}

void MarkVanishedAfter(Runtime& runtime, Millis delay, Takeover takeover) {
  runtime.takeovers->PostAfter(delay, [&runtime, takeover = std::move(takeover)] {
    if (runtime.ingester.Now() - takeover.time > kInheritedFor) return;
    const absl::Status status = MarkVanished(runtime.ingester, takeover);
    if (status.ok()) return;
    LogDebug("cannot mark the series that {} had before it changed hands: {}",
             takeover.target.ToString(), Message(status));
    MarkVanishedAfter(runtime, 5 * kSecond, takeover);
  });
}

}  // namespace

void EndInheritedSeries(Runtime& runtime, const Assignment& assignment, Millis time) {
  if (runtime.takeovers) {
    MarkVanishedAfter(runtime, 0, {assignment.job, assignment.target.labels, time});
  }
}

}  // namespace tocsin::server::scrape

#include "server/ingest/scrape/recorder.h"

#include <absl/hash/hash.h>

#include <cstdlib>
#include <map>
#include <span>
#include <utility>

#include "base/status.h"
#include "base/strings.h"
#include "server/ingest/scrape/series_labels.h"
#include "server/ingest/text/text_line.h"

namespace tocsin::server::scrape {
namespace {

// The last three are `extra_scrape_metrics`.
constexpr std::string_view kReportNames[] = {"up",
                                             "scrape_duration_seconds",
                                             "scrape_samples_scraped",
                                             "scrape_samples_post_metric_relabeling",
                                             "scrape_series_added",
                                             "scrape_timeout_seconds",
                                             "scrape_sample_limit",
                                             "scrape_body_size_bytes"};
constexpr size_t kUsualReports = 5;

// Starts the `source` of those series, which are not relabelled. No sample's line starts with it.
constexpr char kReportPrefix = '#';

void AddPoint(WriteSession& session, const CachedSeries& series, Sample sample) {
  session.StartSeries(series.lookup_key(), series.source);
  session.AddSample(sample);
}

void AddContents(WriteSession& session, const PageContents& contents) {
  auto start = contents.starts.begin();
  for (size_t i = 0; i < contents.points.size(); ++i) {
    AddPoint(session, *contents.points[i].series, contents.points[i].sample);
    if (start != contents.starts.end() && start->point == i) session.AddStartTime(start++->time);
  }
  for (const PageContents::HistogramPoint& point : contents.histograms) {
    session.StartSeries(point.series->lookup_key(), point.series->source);
    session.AddHistogram(point.time, point.histogram);
    session.AddStartTime(point.start);
  }
  for (const auto& [series, exemplar] : contents.exemplars) {
    session.StartSeries(series->lookup_key(), series->source);
    session.AddExemplar(exemplar);
  }
}

std::string DescribeLoss(const IngestOutcome& stored) {
  if (!stored.status.ok()) return fmt::format("nothing was stored: {}", Message(stored.status));
  return stored.report.lost_data() ? std::string(Split(stored.report.Describe(), '\n').front())
                                   : "";
}

std::vector<MetricMetadata> ParseFamilies(const PageContents& page) {
  std::map<std::string, MetricMetadata> families;
  for (const auto& [name, help, unit, type] : page.families) {
    families[std::string(name)] = {std::string(name), type, std::string(help), std::string(unit)};
  }
  for (const std::string_view line : page.comments) {
    const std::optional<FamilyComment> comment = ParseTextComment(line).value_or(std::nullopt);
    if (comment) comment->ApplyTo(families[comment->family]);
  }
  std::vector<MetricMetadata> sorted;
  sorted.reserve(families.size());
  for (auto& [name, family] : families) sorted.push_back(std::move(family));
  return sorted;
}

}  // namespace

SharedMetadata MetadataPool::Describe(const PageContents& page) {
  uint64_t hash = 0;
  for (const std::string_view line : page.comments) hash = absl::HashOf(hash, ToAbsl(line));
  for (const auto& [name, help, unit, type] : page.families) {
    hash = absl::HashOf(hash, ToAbsl(name), ToAbsl(help), ToAbsl(unit), type);
  }
  {
    const absl::MutexLock lock(&mutex_);
    if (SharedMetadata known = by_hash_[hash].lock()) return known;
  }
  auto parsed = std::make_shared<const std::vector<MetricMetadata>>(ParseFamilies(page));
  const absl::MutexLock lock(&mutex_);
  by_hash_[hash] = parsed;
  if (by_hash_.size() >= sweep_at_) {
    absl::erase_if(by_hash_, [](const auto& entry) { return entry.second.expired(); });
    sweep_at_ = 2 * by_hash_.size();
  }
  return parsed;
}

Recorder::Recorder(std::shared_ptr<const Job> job, Labels target, Ingester& ingester,
                   MetadataPool& pool)
    : job_(std::move(job)), target_(std::move(target)), ingester_(ingester), pool_(pool) {
  const size_t count = rules().extra_scrape_metrics ? std::size(kReportNames) : kUsualReports;
  for (const std::string_view name : std::span(kReportNames).first(count)) {
    reports_.emplace_back(kReportPrefix + std::string(name), MetricType::kGauge,
                          target_.With(kMetricNameLabel, name));
  }
}

ScrapeOutcome Recorder::Record(const Scrape& scrape) {
  const PageContents contents = scrape.page.ok()
                                    ? ReadPage(*scrape.page, scrape.time, target_, rules(), cache_)
                                    : PageContents{.error = scrape.page.status()};
  const bool up = contents.error.ok();
  if (!up) cache_.RejectPage();

  const auto markers_at = scrape.target_was_asked ? std::optional(scrape.time) : std::nullopt;
  const IngestOutcome stored = Write(markers_at, [&](WriteSession& session) {
    if (up) {
      AddContents(session, contents);
      AddMetadata(contents, scrape.time, session);
    }
    const std::vector<double> values = ReportValues(scrape, contents);
    session.SetOrigin(SeriesOrigin::kTocsin);
    for (size_t i = 0; i < reports_.size(); ++i) {
      AddPoint(session, reports_[i], {scrape.time, values[i]});
    }
    session.SetOrigin(SeriesOrigin::kSender);
  });

  if (!stored.status.ok()) {
    cache_.RejectPage();  // The stale markers are still to be written.
    metadata_written_.reset();
  } else if (up) {
    cache_.AcceptPage();
  } else if (markers_at) {
    for (CachedSeries& series : cache_.all()) series.needs_stale_marker = false;
  }
  return {contents.error, DescribeLoss(stored), contents.kept_samples, stored.status.ok()};
}

void Recorder::End(Millis time) {
  Write(time, [&](WriteSession& session) {
    for (const CachedSeries& series : reports_) AddPoint(session, series, {time, StaleMarker()});
  });
}

std::vector<double> Recorder::ReportValues(const Scrape& scrape,
                                           const PageContents& contents) const {
  const bool up = contents.error.ok();
  const double missing_body = absl::IsResourceExhausted(scrape.page.status()) ? -1 : 0;
  return {up ? 1.0 : 0.0,
          scrape.seconds,
          static_cast<double>(contents.samples),
          static_cast<double>(contents.kept_samples),
          static_cast<double>(up ? contents.new_series : 0),
          static_cast<double>(scrape.timeout) / kSecond,
          static_cast<double>(rules().sample_limit),
          scrape.page.ok() ? static_cast<double>(scrape.page->body.size()) : missing_body};
}

// Also adds stale markers for the series that the current page lacks. If another line still writes
// such a series, no harm is done: a stale marker never overwrites a sample.
IngestOutcome Recorder::Write(std::optional<Millis> markers_at,
                              absl::FunctionRef<void(WriteSession&)> add) {
  return ingester_.Ingest(Protocol::kScrape, job_->workspace, [&](WriteSession& session) {
    session.Begin(Dialect::kExposition,
                  [this](std::string_view source, std::vector<Label>& labels) {
                    return Resolve(source, labels);
                  });
    add(session);
    for (const CachedSeries& series : cache_.all()) {
      if (markers_at && series.needs_stale_marker && series.position == 0) {
        AddPoint(session, series, {*markers_at, StaleMarker()});
      }
    }
    return session.Finish();
  });
}

void Recorder::AddMetadata(const PageContents& contents, Millis time, WriteSession& session) {
  // Now and then it is repeated, in case another sender has since described a family otherwise.
  constexpr Millis kRepeatAfter = kHour;
  SharedMetadata described = pool_.Describe(contents);
  if (described == metadata_ && metadata_written_ &&
      std::abs(time - *metadata_written_) < kRepeatAfter) {
    return;
  }
  metadata_ = std::move(described);
  metadata_written_ = time;
  for (const MetricMetadata& each : *metadata_) {
    session.AddMetadata(each.family, each.type, each.help, each.unit);
  }
}

absl::Status Recorder::Resolve(std::string_view source, std::vector<Label>& labels) {
  const std::string_view text = CachedSeries::TextIn(source);
  if (text.front() == kReportPrefix) {
    resolved_ = target_.With(kMetricNameLabel, text.substr(1));
  } else {
    ASSIGN_OR_RETURN(resolved_, LabelSeries(text, CachedSeries::TypeIn(source), target_, rules()));
  }
  labels.insert(labels.end(), resolved_.begin(), resolved_.end());
  return absl::OkStatus();
}

}  // namespace tocsin::server::scrape

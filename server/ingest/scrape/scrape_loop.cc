#include "server/ingest/scrape/scrape_loop.h"

#include <absl/cleanup/cleanup.h>
#include <xxhash.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/log.h"
#include "base/numbers.h"
#include "base/status.h"
#include "base/strings.h"
#include "server/ingest/protobuf/metric_family.h"
#include "server/ingest/scrape/inherited_series.h"
#include "server/net/compression.h"

namespace tocsin::server::scrape {
namespace {

http::Request ScrapeRequest(const Assignment& assignment, bool timed_out_before) {
  const Job& job = *assignment.job;
  const Target& target = assignment.target;
  http::Request request = {
      .url = target.url,
      .headers = {{"Accept", job.accept},
                  {"X-Prometheus-Scrape-Timeout-Seconds",
                   FormatDouble(static_cast<double>(target.timeout) / kSecond)}},
      .timeout = target.timeout,
      .max_body_bytes = job.body_size_limit,
      .timed_out_before = timed_out_before};
  if (job.compression) request.headers.emplace_back("Accept-Encoding", "gzip");
  return request;
}

PageFormat FormatOfPage(std::string_view content_type, PageFormat fallback) {
  if (content_type.starts_with(kProtobufMediaType)) return PageFormat::kProtobuf;
  if (content_type.starts_with("application/openmetrics-text")) return PageFormat::kOpenMetrics;
  return content_type.starts_with("text/plain") ? PageFormat::kText : fallback;
}

absl::StatusOr<Page> OpenPage(const http::Reply& reply, const Job& job,
                              Decompressor& decompressor) {
  RETURN_IF_ERROR(reply.Outcome());
  Page page = {reply.body, FormatOfPage(reply.content_type, job.fallback_format),
               std::max(job.body_size_limit, kDefaultBodySizeLimit)};
  const std::string& encoding = reply.content_encoding;
  if (encoding == "gzip" || encoding == "zstd") {
    ASSIGN_OR_RETURN(page.body,
                     decompressor.Run(encoding == "gzip" ? Compression::kGzip : Compression::kZstd,
                                      reply.body, job.body_size_limit));
  } else if (!encoding.empty() && encoding != "identity") {
    return InvalidArgument("the answer has the Content-Encoding {}; only gzip and zstd are read",
                           Quote(TruncateUtf8(encoding, 50)));
  }
  return page;
}

// Evenly spaced times take far less room in the store, so a scrape that starts slightly late is
// recorded at its planned time.
Millis TimeOfScrape(Millis due, Millis now, Millis interval) {
  return std::abs(now - due) <= std::clamp<Millis>(interval / 100, 2, 100) ? due : now;
}

// How long a fallback job's new target waits, so that other jobs can discover its page too.
Millis HeadStartOfOthers(const Assignment& assignment) {
  return assignment.job->fallback ? std::min(assignment.target.interval, 5 * kSecond) : 0;
}

}  // namespace

Millis NextScrapeTime(const Target& target, Millis time) {
  const std::string& labels = target.labels.packed();
  const Millis offset = XXH3_64bits(labels.data(), labels.size()) % target.interval;
  return (FloorDiv(time - offset, target.interval) + 1) * target.interval + offset;
}

std::string SeriesOwner(const Job& job, const Target& target) {
  return job.workspace + "/" + target.labels.packed();
}

void ScrapeLoop::Assign(Assignment assignment) {
  const absl::MutexLock lock(&mutex_);
  const auto before =
      std::exchange(status_.assignment, std::make_shared<const Assignment>(std::move(assignment)));
  const Target& target = status_.assignment->target;
  const Job& job = *status_.assignment->job;
  const uint64_t claim = job.fallback ? 0 : ClaimedPages::Key(job.workspace, target.url);
  runtime_.claimed_pages.Move(std::exchange(claim_, claim), claim);
  if (scraping_ || (before != nullptr && before->target.interval == target.interval)) return;
  Schedule(
      NextScrapeTime(target, runtime_.ingester.Now() + HeadStartOfOthers(*status_.assignment)));
}

void ScrapeLoop::Retire() {
  const absl::MutexLock lock(&mutex_);
  retired_ = true;
}

std::shared_ptr<const Assignment> ScrapeLoop::assignment() const {
  const absl::MutexLock lock(&mutex_);
  return status_.assignment;
}

std::optional<TargetStatus> ScrapeLoop::Status() const {
  const absl::MutexLock lock(&mutex_);
  const Assignment& current = *status_.assignment;
  if (!IsOursToScrape(current) || IsLeftToAnotherJob(current)) return std::nullopt;
  return status_;
}

bool ScrapeLoop::IsLeftToAnotherJob(const Assignment& assignment) const {
  const Job& job = *assignment.job;
  return job.fallback &&
         runtime_.claimed_pages.Contains(ClaimedPages::Key(job.workspace, assignment.target.url));
}

bool ScrapeLoop::IsOursToScrape(const Assignment& assignment) const {
  return runtime_.share == nullptr ||
         runtime_.share(SeriesOwner(*assignment.job, assignment.target));
}

void ScrapeLoop::LeaveToOwner(Millis time) {
  recorder_.reset();  // without stale markers, since the series go on
  const absl::MutexLock lock(&mutex_);
  status_ = {status_.assignment};
  scraping_ = false;
  Schedule(NextScrapeTime(status_.assignment->target, time));
}

void ScrapeLoop::Skip(Millis time, const absl::Status& error) {
  ++runtime_.missed_scrapes;
  const absl::MutexLock lock(&mutex_);
  status_.local_failure = error;
  scraping_ = false;
  Schedule(NextScrapeTime(status_.assignment->target, time));
}

void ScrapeLoop::Schedule(Millis due) {
  // The wait is longer than this only if the clock was set back.
  const Assignment& current = *status_.assignment;
  const Millis longest = current.target.interval + HeadStartOfOthers(current);
  const Millis delay = std::min(due - runtime_.ingester.Now(), longest);
  runtime_.starter.PostAfter(
      delay, [self = shared_from_this(), timer = ++timer_, due] { self->Start(timer, due); });
}

void ScrapeLoop::Start(uint64_t timer, Millis due) {
  absl::ReleasableMutexLock lock(&mutex_);
  if (timer != timer_) return;
  scraping_ = true;
  const std::shared_ptr<const Assignment> assignment = status_.assignment;
  const bool retired = retired_;
  if (retired) runtime_.claimed_pages.Move(std::exchange(claim_, 0), 0);
  const bool timed_out_before = absl::IsDeadlineExceeded(status_.outcome.error);
  lock.Release();

  const Millis now = runtime_.ingester.Now();
  if (retired) {
    return runtime_.readers.Post([self = shared_from_this(), assignment,
                                  time = std::min(due, now)] { self->End(assignment, time); });
  }
  const Millis interval = assignment->target.interval;
  if (!IsOursToScrape(*assignment)) return LeaveToOwner(TimeOfScrape(due, now, interval));
  if (IsLeftToAnotherJob(*assignment)) {
    return runtime_.readers.Post(
        [self = shared_from_this(), time = TimeOfScrape(due, now, interval)] {
          if (self->recorder_ != nullptr) self->recorder_->End(time);
          self->LeaveToOwner(time);
        });
  }
  runtime_.missed_scrapes += std::max<Millis>(now - due, 0) / interval;
  auto done = [self = shared_from_this(), assignment, timer,
               time = TimeOfScrape(due, now, interval)](std::shared_ptr<const http::Reply> reply) {
    self->ReportSlowStoring(timer, assignment->target.interval);
    self->runtime_.readers.Post([self, assignment, time, reply = std::move(reply)] {
      self->Finish(*assignment, time, *reply);
    });
  };
  if (!assignment->refusal.ok()) return done(http::FailedReply(assignment->refusal));
  assignment->client->Fetch(ScrapeRequest(*assignment, timed_out_before), std::move(done));
}

void ScrapeLoop::End(const std::shared_ptr<const Assignment>& assignment, Millis time) {
  if (recorder_ != nullptr) recorder_->End(time);
  if (runtime_.share == nullptr || !FollowsGap(time, assignment->target.interval)) return;
  // Its owner may have died, which the others notice only when its lease has expired.
  constexpr Millis kLongestHandover = 15 * kSecond;
  runtime_.starter.PostAfter(IsOursToScrape(*assignment) ? 0 : kLongestHandover,
                             [self = shared_from_this(), assignment, time] {
                               if (self->IsOursToScrape(*assignment))
                                 EndInheritedSeries(self->runtime_, *assignment, time);
                             });
}

void ScrapeLoop::ReportSlowStoring(uint64_t timer, Millis interval) {
  runtime_.starter.PostAfter(std::max(interval, kSecond), [self = shared_from_this(), timer] {
    absl::ReleasableMutexLock lock(&self->mutex_);
    if (timer != self->timer_) return;  // the next scrape is planned, so this one is stored
    const std::shared_ptr<const Assignment> assignment = self->status_.assignment;
    lock.Release();
    self->runtime_.ingester.NotePushBack(assignment->job->workspace);
    self->ReportSlowStoring(timer, assignment->target.interval);
  });
}

void ScrapeLoop::Finish(const Assignment& assignment, Millis time, const http::Reply& reply) {
  // The target may have moved to another server meanwhile, whose `up` must not be overwritten.
  if (!IsOursToScrape(assignment)) return LeaveToOwner(time);
  // A server that stalls all the time must still report a target that is down.
  constexpr int kMaxStalledScrapes = 3;
  stalled_scrapes_ = reply.stalled ? std::min(stalled_scrapes_, kMaxStalledScrapes) + 1 : 0;
  if (reply.local_failure) {
    runtime_.ingester.NotePushBack(assignment.job->workspace);  // so that rules expect missing data
    return Skip(time, reply.error);
  }
  if (reply.stalled && stalled_scrapes_ <= kMaxStalledScrapes) return Skip(time, absl::OkStatus());
  thread_local Decompressor decompressor;  // for its buffer
  const absl::Cleanup shrink = [] { decompressor.Shrink(); };
  const Job& job = *assignment.job;
  std::unique_ptr<Recorder> outdated;
  if (recorder_ == nullptr || recorder_->rules() != job.series) {
    outdated = std::exchange(recorder_,
                             std::make_unique<Recorder>(assignment.job, assignment.target.labels,
                                                        runtime_.ingester, runtime_.metadata));
  }
  ScrapeOutcome outcome = recorder_->Record({.time = time,
                                             .seconds = reply.seconds,
                                             .timeout = assignment.target.timeout,
                                             .page = OpenPage(reply, job, decompressor),
                                             .target_was_asked = !reply.lacks_token});
  // A stale marker never overwrites a sample, so this ends only what the new rules no longer write.
  if (outdated != nullptr) outdated->End(time);
  if (outcome.stored && !reply.lacks_token) {
    if (FollowsGap(time, assignment.target.interval))
      EndInheritedSeries(runtime_, assignment, time);
    last_stored_ = time;
  }

  ++runtime_.scrapes;
  if (!outcome.error.ok()) {
    ++runtime_.failed_scrapes;
    LogDebug("cannot scrape {}: {}", assignment.target.labels.ToString(), Message(outcome.error));
  }
  const absl::MutexLock lock(&mutex_);
  status_ = {status_.assignment, time, reply.seconds, std::move(outcome), recorder_->metadata()};
  scraping_ = false;
  Schedule(NextScrapeTime(status_.assignment->target, time));
}

}  // namespace tocsin::server::scrape

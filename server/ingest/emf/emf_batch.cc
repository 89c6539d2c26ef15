#include "server/ingest/emf/emf_batch.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "base/status.h"
#include "base/strings.h"
#include "server/ingest/text/text_line.h"
#include "server/ingest/write_endpoint.h"

namespace tocsin::server {
namespace {

bool EndsLikeATotal(const Labels& metric) {
  return metric.MetricName().ends_with("_count") || metric.MetricName().ends_with("_sum");
}

}  // namespace

IngestOutcome EmfBatch::IngestPassed(const PushContext& context, const RawWrite& write) {
  EmfBatch batch(context, std::string(write.workspace));
  batch.received_at_ = write.received_at;
  batch.batch_id_ = batch.text_hash_ = write.batch_id;
  for (const std::string_view body : write.bodies) batch.AddBody(body);
  return batch.Store();
}

void EmfBatch::KeepForLeader(std::string_view body) {
  // So much text cannot expand beyond kMaxDeltaBytes.
  constexpr size_t kPartBytes = size_t{256} << 10;
  const Millis now = context_.ingester.Now();
  const size_t weight = sizeof(std::string) + body.size();
  if (parts_.empty() || parts_.back().id != 0 || parts_.back().weight + weight > kPartBytes ||
      FloorDiv(now, kSecond) != FloorDiv(parts_.back().received_at, kSecond)) {
    parts_.push_back({.received_at = now});
  }
  parts_.back().bodies.emplace_back(body);
  parts_.back().weight += weight;
  weight_ += weight;
}

void EmfBatch::PassParts(IngestOutcome& outcome) {
  for (; outcome.status.ok() && !parts_.empty(); parts_.pop_front()) {
    Part& part = parts_.front();
    std::random_device random;
    if (part.id == 0) part.id = uint64_t{random()} << 32 | random() | 1;
    const IngestOutcome passed =
        context_.ingester.PassToLeader({.protocol = Protocol::kEmf,
                                        .workspace = workspace_,
                                        .bodies = {part.bodies.begin(), part.bodies.end()},
                                        .received_at = part.received_at,
                                        .batch_id = part.id});
    outcome.status = passed.status;
    if (absl::IsUnavailable(passed.status)) return;
    weight_ -= part.weight;
    IngestReport& report = outcome.report;
    report.written += passed.report.written;
    report.refused += passed.report.refused;
    report.unreadable += passed.report.unreadable;
    if (report.reasons.empty()) report.reasons = passed.report.reasons;
  }
}

void EmfBatch::AddBody(std::string_view text) {
  if (context_.totals == nullptr) return KeepForLeader(text);
  const absl::StatusOr<std::string_view> unmarked = SkipByteOrderMark(text);
  if (!unmarked.ok()) return Skip("the body", unmarked.status());
  text = *unmarked;
  if (AddJson(text, "the body").ok()) return;
  for (size_t number = 1; !text.empty(); ++number) {
    AddLine(TakeLine(text), fmt::format("line {}", number));
  }
}

void EmfBatch::AddLine(std::string_view line, std::string_view place) {
  if (Trim(line).empty()) return;
  if (context_.totals == nullptr) return KeepForLeader(line);
  // Lambda puts the time, the request's id and a level before an event, each followed by a tab.
  if (const size_t open = line.find('{'); open != line.npos && open > 0 && line[open - 1] == '\t') {
    line.remove_prefix(open);
  }
  if (const absl::Status status = AddJson(line, place); !status.ok()) Skip(place, status);
}

void EmfBatch::Skip(std::string_view place, const absl::Status& cause) {
  if (++skipped_ > WriteResult::kMaxReasons) return;
  reasons_.push_back(fmt::format("{}: {}", place, Message(cause)));
}

absl::Status EmfBatch::AddJson(std::string_view json, std::string_view place) {
  text_hash_ = Fingerprint(json, text_hash_);
  ASSIGN_OR_RETURN(const JsonValue* const root, parser_.Parse(json));
  ReadEmfEvents(*root, json.size(), received_at_.value_or(context_.ingester.Now()),
                context_.ingester.Accepted(workspace_),
                {[this](EmfMetric metric) { Take(std::move(metric)); },
                 [&](const absl::Status& cause) { Skip(place, cause); }});
  return absl::OkStatus();
}

void EmfBatch::Take(EmfMetric metric) {
  if (weight_ > kMaxDeltaBytes) return;
  const std::vector<double>& bounds = *metric.bounds;
  const size_t bounds_hash =
      StringHash()({reinterpret_cast<const char*>(bounds.data()), bounds.size() * sizeof(double)});
  const auto [place, is_new] = places_.try_emplace(
      {metric.labels, FloorDiv(metric.time, kSecond), bounds_hash}, slots_.size());
  if (is_new) {
    slots_.push_back({.delta = {.labels = std::move(metric.labels),
                                .time = metric.time,
                                .may_repeat = batch_id_ == 0,
                                .bounds = metric.bounds,
                                .up_to = std::vector<double>(bounds.size())},
                      .unit = std::move(metric.unit)});
    weight_ += slots_.back().delta.Weight();
  }
  Slot& slot = slots_[place->second];
  Delta& delta = slot.delta;
  if (metric.time >= delta.time) {
    delta.time = metric.time;
    slot.latest = metric.observations.back().value;
  }
  for (const auto [value, count] : metric.observations) {
    // A NaN goes only into the gauge, because it would make the running sum NaN for good.
    if (!std::isfinite(delta.sum + value * count)) continue;
    delta.sum += value * count;
    delta.count += count;
    const size_t first = std::ranges::lower_bound(bounds, value) - bounds.begin();
    for (size_t i = first; i < delta.up_to.size(); ++i) delta.up_to[i] += count;
  }
}

// The gauge with a metric's latest observation has the metric's name, unless that is taken: the
// gauge of `x_count` would overwrite the count of the histogram of `x`. Then it is
// `x_count_latest`. The same goes for `x_sum`.
absl::StatusOr<Labels> EmfBatch::GaugeOf(const Labels& metric,
                                         const absl::flat_hash_set<Labels>& arriving) const {
  if (!EndsLikeATotal(metric)) return metric;
  const std::string_view name = metric.MetricName();
  const Labels family = metric.With(kMetricNameLabel, name.substr(0, name.rfind('_')));
  ASSIGN_OR_RETURN(const bool taken, arriving.contains(family)
                                         ? true
                                         : context_.totals->HasHistogram(workspace_, family));
  return taken ? WithSuffix(metric, "_latest") : metric;
}

absl::Status EmfBatch::Write(WriteSession& session) {
  if (weight_ > kMaxDeltaBytes) {
    return InvalidArgument(
        "the events make too many samples, so none is stored; send fewer at once");
  }
  SeriesWriter out(session);
  for (size_t i = 0; i < skipped_; ++i) {
    session.SkipUnreadable([&] { return i < reasons_.size() ? reasons_[i] : ""; });
  }
  if (slots_.empty()) return out.Flush();
  std::vector<const Delta*> deltas;
  deltas.reserve(slots_.size());
  for (Slot& slot : slots_) {
    if (slot.delta.fingerprint == 0) slot.delta.fingerprint = text_hash_ + deltas.size();
    deltas.push_back(&slot.delta);
  }
  absl::flat_hash_set<Labels> arriving;  // left empty if no gauge's name can be taken
  if (std::ranges::any_of(deltas, EndsLikeATotal, &Delta::labels)) {
    for (const Delta* delta : deltas) arriving.insert(delta->labels);
  }
  StringSet described;
  for (const auto& [delta, latest, unit] : slots_) {
    ASSIGN_OR_RETURN(Labels gauge, GaugeOf(delta.labels, arriving));
    out.Add(gauge, {delta.time, latest});
    if (described.emplace(delta.labels.MetricName()).second) {
      session.AddMetadata(delta.labels.MetricName(), MetricType::kHistogram, "", unit);
    }
  }
  return context_.totals->Add(workspace_, std::move(deltas), out, context_.may_go_on);
}

IngestOutcome EmfBatch::Store() {
  IngestOutcome outcome = context_.ingester.Ingest(
      Protocol::kEmf, workspace_, [&](WriteSession& session) { return Write(session); });
  // Even after a failure the slots may have been counted, so later events get their own.
  places_.clear();
  if (absl::IsUnavailable(outcome.status)) return outcome;
  if (context_.totals != nullptr) weight_ = 0;
  slots_.clear();
  reasons_.clear();
  skipped_ = 0;
  PassParts(outcome);
  return outcome;
}

void AddEmfRoute(const PushContext& context, HttpRouter& router) {
  static constexpr size_t kMaxBodyBytes = size_t{16} << 20;
  const auto serve = [context](const HttpRequest& request) -> absl::StatusOr<HttpResponse> {
    std::string buffer;
    ASSIGN_OR_RETURN(const std::string_view body, PlainBody(request, kMaxBodyBytes, buffer));
    if (context.totals == nullptr) {
      return AnswerWrite(context.ingester.PassToLeader({.protocol = Protocol::kEmf,
                                                        .workspace = request.workspace,
                                                        .bodies = {body},
                                                        .received_at = context.ingester.Now()}));
    }
    EmfBatch batch(context, request.workspace);
    batch.AddBody(body);
    return AnswerWrite(batch.Store());
  };
  router.Add("POST", "/api/v1/import/emf", serve,
             WriteRouteOptions(context.ingester, kMaxBodyBytes));
}

}  // namespace tocsin::server

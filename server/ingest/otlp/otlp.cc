#include "server/ingest/otlp/otlp.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <memory>
#include <utility>
#include <vector>

#include "base/numbers.h"
#include "base/status.h"
#include "base/strings.h"
#include "server/ingest/ingester.h"
#include "server/ingest/otlp/otlp_labels.h"
#include "server/ingest/otlp/otlp_point.h"
#include "server/ingest/push/names.h"
#include "server/ingest/push/running_totals.h"
#include "server/ingest/scrape/classic_histogram.h"
#include "server/ingest/wire.h"
#include "storage/histogram_admission.h"

namespace tocsin::server {
namespace {

constexpr auto kEmbedded = protozero::pbf_wire_type::length_delimited;

// A Metric, but for its points.
struct OtlpMetric {
  static constexpr uint64_t kDelta = 1;
  static constexpr uint64_t kCumulative = 2;

  std::string_view sent_name;
  std::string_view description;
  std::string_view unit;
  OtlpData data = OtlpData::kGauge;
  std::string_view body;  // the Gauge, Sum or the like
  uint64_t temporality = 0;
  MetricType type = MetricType::kGauge;
  std::string name;
  bool is_native = false;  // it is stored as one native histogram

  bool is_classic() const { return data == OtlpData::kHistogram && !is_native; }
  bool has_temporality() const { return data != OtlpData::kGauge && data != OtlpData::kSummary; }
  bool is_delta() const { return has_temporality() && temporality == kDelta; }
};

OtlpMetric ReadOtlpMetric(std::string_view message, const OtlpConfig& config) {
  OtlpMetric metric;
  for (wire::Reader reader = wire::Open(message); reader.next();) {
    const uint32_t field = reader.tag();
    if (reader.wire_type() != kEmbedded) {
      reader.skip();
      continue;
    }
    const std::string_view bytes = wire::GetBytes(reader);
    if (field == 1) metric.sent_name = bytes;
    if (field == 2) metric.description = bytes;
    if (field == 3) metric.unit = bytes;
    if (field == 5 || field == 7 || (field >= 9 && field <= 11)) {
      metric.data = static_cast<OtlpData>(field);
      metric.body = bytes;
    }
  }
  OtlpKind kind = metric.data == OtlpData::kGauge ? OtlpKind::kGauge : OtlpKind::kOther;
  wire::ForEachField(metric.body, [&](uint32_t field, wire::Reader& reader) {
    if (field == wire::Varint(2)) metric.temporality = reader.get_uint64();
    const bool is_monotonic = field == wire::Varint(3) && reader.get_uint64() != 0;
    if (is_monotonic && metric.data == OtlpData::kSum) kind = OtlpKind::kCounter;
  });
  if (kind == OtlpKind::kCounter) metric.type = MetricType::kCounter;
  if (metric.data == OtlpData::kSummary) metric.type = MetricType::kSummary;
  if (metric.data == OtlpData::kHistogram || metric.data == OtlpData::kExponential) {
    metric.type = MetricType::kHistogram;
  }
  metric.name = OtlpMetricName(TruncateUtf8(metric.sent_name, kMaxLabelValueBytes + 1),
                               TruncateUtf8(metric.unit, kMaxLabelNameBytes), kind,
                               config.style.escaped, config.suffixes);
  metric.is_native = metric.data == OtlpData::kExponential ||
                     (metric.data == OtlpData::kHistogram && config.converts_histograms);
  return metric;
}

// The `le` of the classic histogram's bucket into which the exemplar falls.
std::string BucketOf(const Exemplar& exemplar, const OtlpPoint& point) {
  const auto bound = std::ranges::lower_bound(point.bounds, exemplar.value);
  return bound == point.bounds.end() ? "+Inf" : FormatDouble(*bound);
}

// Fills in the native form, with custom bounds, of a point with explicit bounds.
absl::Status ConvertToNative(OtlpPoint& point) {
  std::vector<ExposedFloat> series = {{{MetricPart::kCount}, point.count},
                                      {{MetricPart::kSum}, point.value.value_or(0)}};
  for (size_t i = 0; i < point.bounds.size(); ++i) {
    series.push_back({{MetricPart::kBucket, point.bounds[i]}, point.up_to[i]});
  }
  point.native = scrape::ConvertClassicHistogram(series).histogram;
  return ValidateHistogram(point.native);
}

class OtlpDecoder {
 public:
  OtlpDecoder(const PushContext& context, std::string_view workspace, WriteSession& session)
      : context_(context), workspace_(workspace), out_(session, ParseOtlpLabels) {}

  absl::Status Decode(std::string_view request) {
    for (wire::Reader reader = wire::Open(request); reader.next(1, kEmbedded);) {
      RETURN_IF_ERROR(DecodeResource(wire::GetBytes(reader)));
    }
    std::vector<const Delta*> deltas;
    deltas.reserve(deltas_.size());
    for (const Delta& delta : deltas_) deltas.push_back(&delta);
    if (!deltas.empty()) {
      RETURN_IF_ERROR(
          context_.totals->Add(workspace_, std::move(deltas), out_, context_.may_go_on));
    }
    // Only now does the store have their series.
    for (auto& [series, exemplar] : delta_exemplars_) {
      out_.StartSeries(series).AddExemplar(std::move(exemplar));
    }
    return out_.Flush();
  }

  size_t points() const { return points_; }

 private:
  absl::Status DecodeResource(std::string_view message) {
    wire::Reader first = wire::Open(message);
    const std::string_view bytes = first.next(1, kEmbedded) ? wire::GetBytes(first) : "";
    ASSIGN_OR_RETURN(auto attributes, ReadOtlpAttributes(bytes, 1));
    OtlpResource resource(std::move(attributes), *config_, context_.promoted);
    const uint64_t resource_hash = Fingerprint(bytes);
    times_.clear();
    for (wire::Reader scopes = wire::Open(message); scopes.next(2, kEmbedded);) {
      const std::string_view scope_metrics = wire::GetBytes(scopes);
      wire::Reader head = wire::Open(scope_metrics);
      const std::string_view scope = head.next(1, kEmbedded) ? wire::GetBytes(head) : "";
      scope_hash_ = Fingerprint(scope, resource_hash);
      if (config_->promotes_scope) RETURN_IF_ERROR(resource.PromoteScope(scope_metrics));
      for (wire::Reader metrics = wire::Open(scope_metrics); metrics.next(2, kEmbedded);) {
        RETURN_IF_ERROR(DecodeMetric(resource, ReadOtlpMetric(wire::GetBytes(metrics), *config_)));
      }
    }
    if (!resource.target_info().empty() && !times_.empty()) AddTargetInfo(resource.target_info());
    return absl::OkStatus();
  }

  // Often enough that a join finds it at the time of each point.
  void AddTargetInfo(const Labels& series) {
    std::ranges::sort(times_);
    Millis last = 0;
    for (const Millis time : times_) {
      if (time == last || (time - last < kMinute && time != times_.back())) continue;
      out_.Add(series, {time, 1});
      last = time;
    }
    out_.session().AddMetadata(series.MetricName(), MetricType::kGauge, "Target metadata", "");
  }

  absl::Status DecodeMetric(const OtlpResource& resource, const OtlpMetric& metric) {
    constexpr size_t kMaxLabelBytes = size_t{1} << 30;
    if (metric.is_delta() && context_.totals == nullptr) return NeedsLeader();
    bool any = false;
    raw_labels_ = resource.RawLabelsStart(metric.name, AttributeFieldOf(metric.data));
    const size_t shared_bytes = raw_labels_.size();
    for (wire::Reader points = wire::Open(metric.body); points.next(1, kEmbedded);) {
      ++points_;
      raw_labels_.resize(shared_bytes);
      const absl::Status status = DecodePoint(metric, wire::GetBytes(points));
      if (absl::IsInvalidArgument(status)) {
        out_.session().RefuseSamples(1, [&] {
          return fmt::format("{}: {}", Quote(TruncateUtf8(metric.sent_name, 200)), Message(status));
        });
        continue;
      }
      RETURN_IF_ERROR(status);
      any = true;
      if (delta_bytes_ > kMaxDeltaBytes || out_.label_bytes() > kMaxLabelBytes) {
        return InvalidArgument("the request makes too many series; send fewer points at a time");
      }
    }
    if (any) {
      out_.session().AddMetadata(metric.name, metric.type, metric.description,
                                 OtlpUnitName(metric.unit));
    }
    return absl::OkStatus();
  }

  absl::Status DecodePoint(const OtlpMetric& metric, std::string_view message) {
    // Longer labels may be over a limit, and are refused before they are copied.
    constexpr size_t kUsualLabelBytes = 1024;
    if (metric.name.empty()) return InvalidArgument("the name has no letter or digit");
    if (metric.has_temporality() && !metric.is_delta() &&
        metric.temporality != OtlpMetric::kCumulative) {
      return InvalidArgument("the aggregation temporality must be 1 (delta) or 2 (cumulative)");
    }
    ASSIGN_OR_RETURN(OtlpPoint point, ReadOtlpPoint(metric.data, message, raw_labels_));
    if (!accepted_.Contains(point.time)) return InvalidArgument("{}", accepted_.WhyNot(point.time));
    if (metric.is_native && metric.data == OtlpData::kHistogram)
      RETURN_IF_ERROR(ConvertToNative(point));
    // A point that makes several series is refused here, so that it counts as one rejected point.
    const bool several = metric.is_classic() || metric.data == OtlpData::kSummary;
    if (several || raw_labels_.size() > kUsualLabelBytes) {
      RETURN_IF_ERROR(AdmitOtlpLabels(raw_labels_).status());
    }
    if (metric.is_delta() && !point.has_ended) {
      ASSIGN_OR_RETURN(Labels series, AdmitOtlpLabels(raw_labels_));
      RETURN_IF_ERROR(AddDelta(metric, std::move(series), message, point));
    } else {
      AddAsSent(metric, SeriesFamily(raw_labels_), point);
      AddExemplars(metric, SeriesFamily(raw_labels_), point);
    }
    if (times_.empty() || times_.back() != point.time) times_.push_back(point.time);
    return absl::OkStatus();
  }

  absl::Status AddDelta(const OtlpMetric& metric, Labels series, std::string_view message,
                        OtlpPoint& point) {
    Delta delta = {.labels = std::move(series),
                   .start = point.start,
                   .time = point.time,
                   .fingerprint = Fingerprint(message, scope_hash_),
                   .sum = point.value.value_or(0)};
    // One such observation must not spoil a histogram's total for good, nor lose the counts.
    if (metric.type == MetricType::kHistogram && !std::isfinite(delta.sum)) delta.sum = 0;
    if (metric.is_native) {
      point.native.sum = delta.sum;
      delta.native = std::make_unique<const Histogram>(std::move(point.native));
    } else if (metric.data == OtlpData::kHistogram) {
      delta.bounds = std::make_shared<const std::vector<double>>(point.bounds);
      delta.count = point.count;
      delta.up_to = std::move(point.up_to);
    } else if (!std::isfinite(delta.sum) ||
               (metric.type == MetricType::kCounter && delta.sum < 0)) {
      return InvalidArgument("{} cannot be added to its total", FormatDouble(delta.sum));
    }
    for (const std::string_view exemplar : point.exemplars) {
      if (delta_bytes_ > kMaxDeltaBytes) break;
      HoldExemplar(metric, delta.labels, point, ReadOtlpExemplar(exemplar, point.time));
    }
    delta_bytes_ += delta.Weight();
    deltas_.push_back(std::move(delta));
    return absl::OkStatus();
  }

  void HoldExemplar(const OtlpMetric& metric, Labels series, const OtlpPoint& point,
                    Exemplar exemplar) {
    if (metric.is_classic()) {
      series = WithSuffix(series, "_bucket").With(kBucketLabel, BucketOf(exemplar, point));
    }
    delta_bytes_ += sizeof(Exemplar) + series.packed().size() + exemplar.labels.packed().size();
    delta_exemplars_.emplace_back(std::move(series), std::move(exemplar));
  }

  void AddAsSent(const OtlpMetric& metric, SeriesFamily series, OtlpPoint& point) {
    if (point.has_ended) {
      point.value = point.count = point.native.sum = StaleMarker();
      std::ranges::fill(point.up_to, StaleMarker());
      for (auto& [quantile, value] : point.quantiles) value = StaleMarker();
    }
    const Millis start = metric.type == MetricType::kGauge || point.has_ended ? 0 : point.start;
    const auto add = [&](double value, std::string_view suffix) {
      out_.Add(series, {point.time, value}, suffix);
      out_.session().AddStartTime(start);
    };
    if (metric.is_native) {
      out_.StartSeries(series).AddHistogram(point.time, point.native);
      out_.session().AddStartTime(start);
    } else if (metric.data == OtlpData::kHistogram) {
      out_.AddCounts(series, {point.bounds, point.up_to, point.count, start}, point.time);
      if (point.value) add(*point.value, "_sum");
    } else if (metric.data == OtlpData::kSummary) {
      for (const auto& [quantile, value] : point.quantiles) {
        out_.Add(series, {point.time, value}, "", {kQuantileLabel, FormatDouble(quantile)});
      }
      add(point.count, "_count");
      add(point.value.value_or(0), "_sum");
    } else {
      add(*point.value, "");
    }
  }

  // Any but a classic histogram's belong to the series that AddAsSent has just written.
  void AddExemplars(const OtlpMetric& metric, SeriesFamily series, const OtlpPoint& point) {
    for (const std::string_view message : point.exemplars) {
      Exemplar exemplar = ReadOtlpExemplar(message, point.time);
      if (metric.is_classic()) {
        out_.StartSeries(series, "_bucket", {kBucketLabel, BucketOf(exemplar, point)});
      }
      out_.session().AddExemplar(std::move(exemplar));
    }
  }

  const PushContext& context_;
  const std::shared_ptr<const OtlpConfig> config_ = context_.ingester.otlp();
  const std::string_view workspace_;
  const AcceptedTimes accepted_ = context_.ingester.Accepted(workspace_);
  SeriesWriter out_;
  size_t points_ = 0;
  std::string raw_labels_;  // of the current point
  std::deque<Delta> deltas_;
  std::vector<std::pair<Labels, Exemplar>> delta_exemplars_;
  size_t delta_bytes_ = 0;
  uint64_t scope_hash_ = 0;    // of the current resource and scope
  std::vector<Millis> times_;  // of the current resource
};

// Sets `points` to how many it has read.
absl::Status DecodeOtlp(const PushContext& context, const RawWrite& write, WriteSession& session,
                        size_t& points) {
  OtlpDecoder decoder(context, write.workspace, session);
  absl::Status status = wire::Decoding([&] { return decoder.Decode(write.bodies.front()); });
  points = decoder.points();
  return status;
}

}  // namespace

IngestOutcome IngestPassedOtlp(const PushContext& context, const RawWrite& write) {
  size_t points = 0;
  IngestOutcome outcome = context.ingester.Ingest(
      Protocol::kOtlp, write.workspace,
      [&](WriteSession& session) { return DecodeOtlp(context, write, session, points); });
  outcome.points = points;
  return outcome;
}

absl::StatusOr<OtlpOutcome> IngestOtlp(const PushContext& context, std::string_view workspace,
                                       std::string_view request) {
  const RawWrite write = {.protocol = Protocol::kOtlp, .workspace = workspace, .bodies = {request}};
  size_t points = 0;
  const IngestOutcome outcome = context.ingester.IngestOrPass(
      write, [&](WriteSession& session) { return DecodeOtlp(context, write, session, points); });
  RETURN_IF_ERROR(outcome.status);
  // The store counts the samples that it refuses, of which a histogram's point has several.
  OtlpOutcome result = {std::min(std::max(points, outcome.points), outcome.report.refused)};
  if (outcome.report.lost_data()) result.message = outcome.report.Describe();
  return result;
}

}  // namespace tocsin::server

// MetricService/GetGpuHours: the gpu pack's counts of cards and their cost, summed over time.

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "base/status.h"
#include "rules/window/zone.h"
#include "server/api/read_api.h"
#include "server/api/sample_scan.h"
#include "server/api/v1/metrics/holder_label.h"
#include "server/api/v1/metrics/metric_request.h"
#include "server/api/v1/result_parts.h"
#include "server/net/rpc/registry.h"

namespace tocsin::server {
namespace {

constexpr uint32_t kDefaultReportRows = 1000;
constexpr uint32_t kMaxReportRows = 5000;
constexpr size_t kMaxReportListBytes = size_t{1} << 20;
// A count holds until the next one, as for a query: a longer gap is time that nobody watched.
constexpr Millis kLongestHold = 5 * kMinute;
// Every zone's hours begin at a multiple of this.
constexpr Millis kQuarterHour = 15 * kMinute;
constexpr size_t kBytesPerReportedJob = 256;

struct CardHours {
  double allocated = 0;
  double idle = 0;
  double priced = 0;
  double cost = 0;
  double idle_cost = 0;
};
using CardHoursPart = double CardHours::*;

// Each part is the sum over time of a series, which the pack records for jobs and for pods.
struct CardHoursSeries {
  std::string_view name;
  CardHoursPart part;
  bool has_currency;
};
constexpr std::array<CardHoursSeries, 5> kCardHoursSeries = {{
    {"gpus_allocated", &CardHours::allocated, false},
    {"gpus_idle", &CardHours::idle, false},
    {"gpus_priced", &CardHours::priced, true},
    {"cost_per_hour", &CardHours::cost, true},
    {"idle_cost_per_hour", &CardHours::idle_cost, true},
}};

using CardHoursByLabels = std::map<Labels, CardHours>;

void ShowCardHours(const Labels& dimensions, const CardHours& hours, v1::GpuHours& out) {
  CopyLabels(dimensions, *out.mutable_dimensions());
  out.set_allocated_hours(hours.allocated);
  out.set_idle_hours(hours.idle);
  out.set_idle_percent(hours.allocated > 0 ? 100 * hours.idle / hours.allocated : 0);
  out.set_cost(hours.cost);
  out.set_idle_cost(hours.idle_cost);
  // Sums in another order differ in their last digits.
  const double unpriced = hours.allocated - hours.priced;
  out.set_unpriced_hours(unpriced > 1e-9 * hours.allocated ? unpriced : 0);
}

// Returns whether all were listed.
bool ListMostIdle(const CardHoursByLabels& all, size_t limit,
                  google::protobuf::RepeatedPtrField<v1::GpuHours>& out) {
  std::vector<const CardHoursByLabels::value_type*> rows;
  for (const auto& row : all) rows.push_back(&row);
  std::stable_sort(rows.begin(), rows.end(), [](const auto* a, const auto* b) {
    return std::pair(a->second.idle, a->second.allocated) >
           std::pair(b->second.idle, b->second.allocated);
  });
  size_t bytes = 0;
  for (const auto* row : rows) {
    bytes += row->first.packed().size() + 96;
    if (static_cast<size_t>(out.size()) == limit || bytes > kMaxReportListBytes) return false;
    ShowCardHours(row->first, row->second, *out.Add());
  }
  return true;
}

// Its rows are jobs or, with a `label`, the values of that label.
class GpuHoursReport {
 public:
  GpuHoursReport(const SeriesSource& source, query::Ticket& ticket, TimeRange range,
                 absl::TimeZone zone, const HolderLabel* label)
      : source_(source),
        ticket_(ticket),
        budget_(ticket),
        range_(range),
        zone_(zone),
        label_(label) {}

  const CardHoursByLabels& rows() const { return rows_; }

  // Adds the counts of the selected series, which may lie up to kLongestHold before the range.
  absl::Status Add(const Selection& selection, CardHoursPart part) {
    SampleScanner scanner(source_, ticket_);
    ASSIGN_OR_RETURN(const std::vector<int64_t> days, scanner.Days(selection));
    std::map<Labels, Sample> held;  // the latest sample of each series
    for (const int64_t day : days) {
      const Selection on_day = SampleScanner::OnDay(selection, day);
      ScopedBudget listing(ticket_);
      ASSIGN_OR_RETURN(const std::vector<Labels> series, source_.Series(on_day, listing));
      RETURN_IF_ERROR(scanner.ReadAll(on_day, series, [&](size_t index, SampleSpan samples) {
        const auto [entry, is_new] = held.try_emplace(series[index], Sample{0, StaleMarker()});
        Row row;
        for (size_t i = 0; i < samples.size(); ++i) {
          Credit(series[index], entry->second, samples.times[i], part, row);
          entry->second = {samples.times[i],
                           samples.histogram(i) == nullptr ? samples.values[i] : StaleMarker()};
        }
        return budget_.Charge(is_new ? kBytesPerReportedJob + 2 * entry->first.packed().size() : 0);
      }));
    }
    for (const auto& [labels, last] : held) {
      Row row;
      Credit(labels, last, range_.end, part, row);
    }
    return absl::OkStatus();
  }

  v1::GetGpuHoursResponse Show(size_t limit) const {
    CardHours total;
    CardHoursByLabels namespaces;
    for (const auto& [job, hours] : rows_) {
      const Labels space = job.Filter([](std::string_view name) { return name != "training_job"; });
      for (CardHours* sum : {&total, &namespaces[space]}) {
        for (const CardHoursSeries& each : kCardHoursSeries) sum->*each.part += hours.*each.part;
      }
    }
    v1::GetGpuHoursResponse response;
    ShowCardHours({}, total, *response.mutable_total());
    const bool all_jobs = ListMostIdle(rows_, limit, *response.mutable_jobs());
    const bool all_namespaces = ListMostIdle(namespaces, limit, *response.mutable_namespaces());
    response.set_truncated(!all_jobs || !all_namespaces);
    for (const CardHours& hour : hours_) ShowCardHours({}, hour, *response.add_hours_of_day());
    response.set_start_ms(range_.start);
    response.set_end_ms(range_.end);
    return response;
  }

 private:
  // Where the hours of a series go, and until when.
  struct Row {
    CardHours* hours = nullptr;
    Millis until = 0;
  };

  // Adds the time for which a count held to the hours of the day, and returns its GPU-hours.
  double Spread(Sample count, Millis next, CardHoursPart part) {
    if (!(count.value > 0)) return 0;  // a stale marker is a NaN
    const Millis end = std::min({next, count.time + kLongestHold, range_.end});
    double sum = 0;
    for (Millis time = std::max(count.time, range_.start); time < end;) {
      const int64_t quarter = FloorDiv(time, kQuarterHour);
      if (quarter != quarter_) {
        quarter_ = quarter;
        hour_ = zone_.At(absl::FromUnixMillis(time)).cs.hour();
      }
      const Millis until = std::min(end, (quarter + 1) * kQuarterHour);
      const double hours = count.value * static_cast<double>(until - time) / kHour;
      hours_[hour_].*part += hours;
      sum += hours;
      time = until;
    }
    return sum;
  }

  void Credit(const Labels& series, Sample count, Millis next, CardHoursPart part, Row& row) {
    const double hours = Spread(count, next, part);
    if (hours == 0) return;
    if (row.hours == nullptr || count.time >= row.until) row = RowOf(series, count.time);
    row.hours->*part += hours;
  }

  Row RowOf(const Labels& series, Millis time) {
    if (label_ != nullptr) {
      const HolderLabel::Value value = label_->At(series, time);
      return {&rows_[Labels({Label{label_->name(), value.text}})], value.until};
    }
    const Labels job = series.Filter([](std::string_view name) {
      return name == "cluster" || name == "namespace" || name == "training_job";
    });
    return {&rows_[job], range_.end};
  }

  const SeriesSource& source_;
  query::Ticket& ticket_;
  ScopedBudget budget_;
  const TimeRange range_;
  const absl::TimeZone zone_;
  const HolderLabel* const label_;
  CardHoursByLabels rows_;
  std::array<CardHours, 24> hours_{};
  std::optional<int64_t> quarter_;  // the last that was looked up in the zone
  size_t hour_ = 0;                 // and its hour of the day
};

// The currency of the newest of these prices, or "". Sums in two currencies would mean nothing.
absl::StatusOr<std::string> LatestCurrency(const SeriesSource& source, query::Ticket& ticket,
                                           const Selection& prices) {
  ScopedBudget listing(ticket);
  ASSIGN_OR_RETURN(const std::vector<Labels> series, source.Series(prices, listing));
  ASSIGN_OR_RETURN(const auto latest, SampleScanner(source, ticket).Latest(prices, series));
  std::string currency;
  Millis newest = prices.min_time;
  for (size_t i = 0; i < series.size(); ++i) {
    const std::optional<LatestSample>& last = latest[i];
    if (!last || last->sample.time < newest) continue;
    newest = last->sample.time;
    currency = series[i].Get("currency");
  }
  return currency;
}

absl::StatusOr<v1::GetGpuHoursResponse> GetGpuHours(const ReadContext& context, const Call& call,
                                                    const v1::GetGpuHoursRequest& request) {
  const Millis now = context.clock.Now();
  ASSIGN_OR_RETURN(TimeRange range, RecentRange(request.start(), request.end(), now, kDay));
  range.end = std::clamp(now, range.start, range.end);
  ASSIGN_OR_RETURN(const absl::TimeZone zone, rules::LoadZone(request.zone()));
  if (request.limit() > kMaxReportRows) {
    return InvalidArgument("the limit is {}; it may be at most {}", request.limit(),
                           kMaxReportRows);
  }
  ASSIGN_OR_RETURN(const auto ticket, context.engine.Admit(ReadOptionsOf(call)));
  const TimeRange read{range.start - kLongestHold, range.end};
  ASSIGN_OR_RETURN(const Selection prices, SelectMetric(call, "gpu:price_per_hour", {}, read));
  ASSIGN_OR_RETURN(const std::string currency, LatestCurrency(context.source, *ticket, prices));
  const auto fill = [&](GpuHoursReport& report, std::string_view level) -> absl::Status {
    for (const CardHoursSeries& each : kCardHoursSeries) {
      ASSIGN_OR_RETURN(
          Selection selection,
          SelectMetric(call, fmt::format("{}:{}", level, each.name), request.filters(), read));
      if (each.has_currency) selection.matchers.push_back(Matcher::Equal("currency", currency));
      RETURN_IF_ERROR(report.Add(selection, each.part));
    }
    return absl::OkStatus();
  };
  const size_t limit = request.limit() == 0 ? kDefaultReportRows : request.limit();
  GpuHoursReport jobs(context.source, *ticket, range, zone, nullptr);
  RETURN_IF_ERROR(fill(jobs, "job"));
  v1::GetGpuHoursResponse response = jobs.Show(limit);
  response.set_currency(currency);
  if (request.group_by().empty()) return response;

  HolderLabel label(request.group_by(), context.source, *ticket);
  RETURN_IF_ERROR(label.Load({call.workspace, {}, read.start, read.end}));
  GpuHoursReport groups(context.source, *ticket, range, zone, &label);
  RETURN_IF_ERROR(fill(groups, "pod"));
  if (!ListMostIdle(groups.rows(), limit, *response.mutable_groups())) response.set_truncated(true);
  return response;
}

}  // namespace

void AddGpuHours(const ReadContext& context, RpcRegistry& rpcs) {
  rpcs.Add("tocsin.v1.MetricService/GetGpuHours", context, GetGpuHours, RequestKind::kQuery);
}

}  // namespace tocsin::server

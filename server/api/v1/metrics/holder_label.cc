#include "server/api/v1/metrics/holder_label.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <initializer_list>
#include <iterator>
#include <set>

#include "base/status.h"
#include "base/strings.h"
#include "storage/sample.h"

namespace tocsin::server {
namespace {

constexpr size_t kBytesPerLabelChange = 192;
// A series that pauses for longer has ended, as for a query.
constexpr Millis kLongestLabelPause = 5 * kMinute;

std::string_view FirstLabelOf(const Labels& series, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (series.Has(name)) return series.Get(name);
  }
  return {};
}

// A Kubernetes label as dcgm-exporter spells it.
std::string ExporterLabelName(std::string name) {
  std::ranges::replace_if(name, [](unsigned char c) { return !absl::ascii_isalnum(c); }, '_');
  return name;
}

// The same for kube-state-metrics, which makes "label_cost_center" of "costCenter".
std::string StateMetricsLabelName(const std::string& name) {
  std::string spelled = name.starts_with("label_") ? "" : "label_";
  unsigned char before = '_';
  for (const unsigned char c : ExporterLabelName(name)) {
    if (absl::ascii_isupper(c) && before != '_' && !absl::ascii_isupper(before)) spelled += '_';
    spelled += absl::ascii_tolower(c);
    before = c;
  }
  return spelled;
}

}  // namespace

// The lists of names are those of the gpu pack.
Labels HolderLabel::OwnerAt(Place place, const Labels& series) {
  const Label cluster{"cluster", series.Get("cluster")};
  const Label space{"namespace",
                    FirstLabelOf(series, {"exported_namespace", "pod_namespace", "namespace"})};
  const Label pod{"pod", FirstLabelOf(series, {"exported_pod", "pod_name", "pod"})};
  if (place == Place::kNamespace) return {cluster, space};
  if (place != Place::kNode && !pod.value.empty()) return {cluster, space, pod};
  return {cluster,
          {"node", FirstLabelOf(series, {"node", "kubernetes_node", "hostname", "Hostname",
                                         "NodeName", "host", "InstanceId", "instance"})}};
}

absl::Status HolderLabel::Load(const Selection& range) {
  if (name_ == "model") return LoadPlace(Place::kCard, range, "card:(info|missing)", name_);
  const std::string label = StateMetricsLabelName(name_);
  RETURN_IF_ERROR(LoadPlace(Place::kPod, range, "kube_pod_labels", label));
  RETURN_IF_ERROR(LoadPlace(Place::kNamespace, range, "kube_namespace_labels", label));
  RETURN_IF_ERROR(LoadPlace(Place::kNode, range, "kube_node_labels", label));
  return LoadPlace(Place::kExporter, range,
                   "DCGM_FI_DEV_GPU_(UTIL|UTIL_RATIO|TEMP|TEMP_CELSIUS)|"
                   "nvidia_smi_(gpu_info|utilization_gpu|utilization_gpu_ratio)",
                   ExporterLabelName(name_));
}

absl::Status HolderLabel::LoadPlace(Place place, Selection selection, std::string_view metrics,
                                    const std::string& label) {
  ASSIGN_OR_RETURN(Matcher named, Matcher::Create(std::string(kMetricNameLabel), MatchOp::kRegex,
                                                  std::string(metrics)));
  ASSIGN_OR_RETURN(Matcher labelled, Matcher::Create(label, MatchOp::kRegex, ".+"));
  selection.matchers = {std::move(named), std::move(labelled)};
  ASSIGN_OR_RETURN(const std::vector<int64_t> days,
                   SampleScanner(source_, ticket_).Days(selection));
  for (const int64_t day : days) {
    const Selection on_day = SampleScanner::OnDay(selection, day);
    ScopedBudget listing(ticket_);
    ASSIGN_OR_RETURN(std::vector<Labels> all, source_.Series(on_day, listing));
    std::map<Labels, std::vector<Labels>> by_owner;
    for (Labels& series : all) {
      std::vector<Labels>& owned = by_owner[OwnerAt(place, series)];
      owned.push_back(std::move(series));
    }
    for (const auto& [owner, series] : by_owner) {
      std::set<std::string_view> values;
      for (const Labels& each : series) values.insert(each.Get(label));
      Changes& changes = days_[day][{place, owner}];
      // A holder has its models of card side by side, but other values one after another.
      if (values.size() == 1 || place == Place::kCard) {
        changes[0] = Join(values, " + ");
      } else {
        RETURN_IF_ERROR(FindChanges(on_day, series, label, changes));
      }
      RETURN_IF_ERROR(
          budget_.Charge(owner.packed().size() + kBytesPerLabelChange * changes.size()));
    }
  }
  return absl::OkStatus();
}

absl::Status HolderLabel::FindChanges(const Selection& on_day, const std::vector<Labels>& series,
                                      const std::string& label, Changes& changes) {
  return SampleScanner(source_, ticket_)
      .Read(on_day, series, [&](size_t index, SampleSpan samples) {
        for (size_t i = 0; i < samples.size(); ++i) {
          const bool starts = i == 0 || IsStale(samples.values[i - 1]) ||
                              samples.times[i] - samples.times[i - 1] > kLongestLabelPause;
          if (starts && !IsStale(samples.values[i])) {
            changes[samples.times[i]] = series[index].Get(label);
          }
        }
        return absl::OkStatus();
      });
}

HolderLabel::Value HolderLabel::At(const Labels& holder, Millis time) const {
  const int64_t day = FloorDiv(time, kDay);
  const Millis midnight = (day + 1) * kDay;
  const auto owners = days_.find(day);
  if (holder.Has(name_) || owners == days_.end()) return {holder.Get(name_), midnight};
  for (const Place place :
       {Place::kCard, Place::kPod, Place::kExporter, Place::kNamespace, Place::kNode}) {
    const auto found = owners->second.find({place, OwnerAt(place, holder)});
    if (found == owners->second.end() || found->second.empty()) continue;
    const Changes& changes = found->second;
    auto next = changes.upper_bound(time);
    if (next == changes.begin()) ++next;
    return {std::prev(next)->second, next == changes.end() ? midnight : next->first};
  }
  return {{}, midnight};
}

}  // namespace tocsin::server

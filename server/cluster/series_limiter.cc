#include "server/cluster/series_limiter.h"

#include <absl/container/flat_hash_set.h>
#include <absl/numeric/int128.h>

#include <algorithm>
#include <functional>
#include <map>
#include <tuple>
#include <utility>

#include "base/bytes.h"
#include "base/status.h"
#include "base/wakeup.h"
#include "server/cluster/fan_out.h"
#include "server/cluster/record_builder.h"
#include "storage/cardinality/refusal_record.h"

namespace tocsin::server::cluster {
namespace {

// A write is in the reports after this long.
constexpr Millis kSeriesReportDelay = 2 * kSecond;
// Refusals of a node, and workspaces of a partition. A report is in a lease, which must stay small.
constexpr size_t kMostReported = 32;

auto CauseOf(const SeriesRefusal& refusal) {
  return std::tie(refusal.workspace, refusal.limit, refusal.scope, refusal.metric, refusal.label,
                  refusal.job);
}

// Of all partitions together.
size_t ReportedSeries(const View& view, const std::string& workspace) {
  size_t total = 0;
  for (int partition = 0; partition < view.layout.partitions_size(); ++partition) {
    uint64_t most = 0;
    for (const wire::Layout::Owner& owner : view.layout.partitions(partition).owners()) {
      const auto& counts = view.Node(owner.node()).CopyOf(partition).series();
      if (const auto found = counts.find(workspace); found != counts.end()) {
        most = std::max(most, found->second);
      }
    }
    total += most;
  }
  return total;
}

// Of the node whose series fill the largest part of its limit. `bytes_by_partition`, if
// not empty, is newer than the reports. Nodes' limits may differ, so it is scaled to `own_limit`.
size_t BytesOfFullestNode(const View& view, std::span<const size_t> bytes_by_partition,
                          size_t own_limit) {
  StringMap<size_t> owned;
  for (int partition = 0; partition < std::ssize(bytes_by_partition); ++partition) {
    for (const std::string& owner : view.OwnersOf(partition)) {
      owned[owner] += bytes_by_partition[partition];
    }
  }
  size_t most = 0;
  for (const auto& [name, node] : view.nodes) {
    const uint64_t limit = node.heartbeat.max_series_bytes();
    if (!node.live || limit == 0) continue;
    const size_t bytes = std::max<size_t>(node.heartbeat.series_bytes(), owned[name]);
    most = std::max(most, static_cast<size_t>(absl::uint128(bytes) * own_limit / limit));
  }
  return most;
}

struct ActiveAnswer {
  std::vector<bool> active;  // as Store::AreActive
  // These count every write that was acknowledged before the request.
  size_t series_in_workspace = 0;
  std::vector<size_t> bytes_by_partition;
};

// Asks the owners of all partitions.
absl::StatusOr<ActiveAnswer> AskIfActive(const ClusterContext& context, std::string_view workspace,
                                         std::span<const Labels> series) {
  constexpr size_t kBytesAtOnce = size_t{4} << 20;
  ActiveAnswer answer = {std::vector<bool>(series.size()), 0,
                         std::vector<size_t>(context.partitions)};
  ASSIGN_OR_RETURN(const uint64_t position, context.read_position.Find());
  for (size_t next = 0; next < series.size();) {
    wire::PeerRequest::Read read;
    read.set_kind(wire::PeerRequest::Read::ACTIVE);
    read.set_position(position);
    read.mutable_selection()->set_workspace(std::string(workspace));
    std::map<int, std::vector<size_t>> places;  // by partition
    for (size_t bytes = 0; next < series.size() && bytes < kBytesAtOnce; ++next) {
      const int partition = PartitionOf(workspace, series[next], context.partitions);
      (*read.mutable_series())[partition].add_labels(series[next].packed());
      places[partition].push_back(next);
      bytes += series[next].packed().size();
    }

    UnlimitedBudget budget;
    ASSIGN_OR_RETURN(const std::vector<PartitionAnswer> answers, FanOut(context, read, budget));
    answer.series_in_workspace = 0;
    for (int partition = 0; partition < context.partitions; ++partition) {
      std::string data;
      for (const wire::Piece& piece : answers[partition].pieces) data += piece.data();
      ByteReader in(data);
      for (const size_t place : places[partition]) answer.active[place] = in.Byte() != 0;
      if (!in.ok()) return Internal("an owner answered for other series");
      answer.series_in_workspace += in.Varint();
      answer.bytes_by_partition[partition] = in.Varint();
    }
  }
  return answer;
}

}  // namespace

size_t GuessSeriesBytes(const Labels& labels) {
  constexpr size_t kBytesWithOneNewLabel = 320;
  return kBytesWithOneNewLabel + labels.packed().size();
}

SeriesUsage SeriesLimiter::LimitsOf(std::string_view workspace) const {
  return {limits_.Of(workspace).max_series, max_bytes_};
}

SeriesUsage SeriesLimiter::Reported(std::string_view workspace) const {
  const std::shared_ptr<const View> view = context_.membership.view();
  return {ReportedSeries(*view, std::string(workspace)), BytesOfFullestNode(*view, {}, max_bytes_)};
}

SeriesUsage SeriesLimiter::HighestUsage(std::string_view workspace) {
  SeriesUsage usage = Reported(workspace);
  const absl::MutexLock lock(&mutex_);
  if (const Millis now = SteadyNow(); now - span_start_ >= kSeriesReportDelay) {
    passed_before_ = std::exchange(passed_now_, {});
    span_start_ = now;
  }
  for (const Passed* passed : {&passed_before_, &passed_now_}) {
    const auto series = passed->series.find(workspace);
    usage.series += series == passed->series.end() ? 0 : series->second;
    usage.bytes += passed->bytes;
  }
  return usage;
}

SeriesUsage SeriesLimiter::RoomWithoutAsking(std::string_view workspace) {
  const SeriesUsage room = CardinalityGuard::UnguardedOf(LimitsOf(workspace));
  const SeriesUsage used = HighestUsage(workspace);
  return {room.series - std::min(room.series, used.series),
          room.bytes - std::min(room.bytes, used.bytes)};
}

void SeriesLimiter::NotePassed(std::string_view workspace, SeriesUsage passed) {
  if (passed.series == 0) return;
  const absl::MutexLock lock(&mutex_);
  passed_now_.series[workspace] += passed.series;
  passed_now_.bytes += passed.bytes;
}

absl::StatusOr<std::vector<bool>> SeriesLimiter::Admit(std::string_view workspace,
                                                       std::span<const Labels> series,
                                                       std::span<const SeriesOrigin> origins,
                                                       WriteResult& result) {
  CardinalityGuard::Admission admission(guard_, workspace, LimitsOf(workspace), clock_.Now());
  const SeriesUsage reported = Reported(workspace);
  const auto is_near = [start = admission.unguarded()](SeriesUsage used) {
    return used.series >= start.series || used.bytes >= start.bytes;
  };
  absl::StatusOr<ActiveAnswer> answer = AskIfActive(context_, workspace, series);
  if (!answer.ok()) {
    // A write needs no owner, unless a limit is known to be near.
    if (is_near(reported)) return answer.status();
    return std::vector<bool>(series.size(), true);
  }
  const SeriesUsage before = {
      std::max(reported.series, answer->series_in_workspace),
      BytesOfFullestNode(*context_.membership.view(), answer->bytes_by_partition, max_bytes_)};

  std::vector<bool> admitted = std::move(answer->active);
  absl::flat_hash_set<std::string_view, StringHash> added;  // a write may have a series twice
  size_t added_bytes = 0;
  for (size_t i = 0; i < series.size(); ++i) {
    if (admitted[i]) continue;
    const SeriesCost cost = {.bytes = GuessSeriesBytes(series[i])};
    const SeriesUsage used = {before.series + added.size(), before.bytes + added_bytes};
    admitted[i] = !is_near(used) || added.contains(series[i].packed()) ||
                  admission.Admit(series[i], cost, origins[i], used);
    if (admitted[i] && added.insert(series[i].packed()).second) added_bytes += cost.bytes;
  }
  admission.Explain(result);
  NotePassed(workspace, {added.size(), added_bytes});
  return admitted;
}

void SeriesLimiter::Review() {
  // The owners do not say which series have left them.
  const size_t bytes = Reported("").bytes;
  if (bytes < std::exchange(reviewed_bytes_, bytes)) guard_.ForgetAdmitted();
  guard_.Review(clock_.Now(), std::bind_front(&SeriesLimiter::LimitsOf, this),
                std::bind_front(&SeriesLimiter::HighestUsage, this));
}

void SeriesLimiter::Report(wire::Heartbeat& heartbeat) const {
  heartbeat.set_max_series_bytes(max_bytes_);
  std::vector<SeriesRefusal> refusals = guard_.Refusals();
  std::ranges::stable_sort(refusals, std::greater(), &SeriesRefusal::count);
  refusals.resize(std::min(refusals.size(), kMostReported));
  for (const SeriesRefusal& refusal : refusals)
    *heartbeat.add_refusals() = RecordOfRefusal(refusal);

  for (const auto& [partition, store] : context_.replicas.OpenStores()) {
    std::vector<std::tuple<double, std::string, size_t>> fullest;
    for (const auto& [workspace, count] : store->ActiveSeries()) {
      const size_t limit = std::max<size_t>(LimitsOf(workspace).series, 1);
      const double share = static_cast<double>(count) / static_cast<double>(limit);
      // All that is left out comes to less than a hundredth of the limit.
      if (share * context_.partitions >= 0.01) fullest.emplace_back(share, workspace, count);
    }
    std::ranges::sort(fullest, std::greater());
    fullest.resize(std::min(fullest.size(), kMostReported));
    auto& counts = *(*heartbeat.mutable_copies())[partition].mutable_series();
    for (const auto& [share, workspace, count] : fullest) counts[workspace] = count;
  }
}

std::vector<SeriesRefusal> SeriesLimiter::Refusals() const {
  std::vector<SeriesRefusal> all = guard_.Refusals();
  const std::shared_ptr<const View> view = context_.membership.view();
  for (const auto& [name, node] : view->nodes) {
    if (!node.live || name == context_.membership.self()) continue;
    for (const state::SeriesRefusal& record : node.heartbeat.refusals()) {
      SeriesRefusal refusal = RefusalOfRecord(record);
      const auto same = std::ranges::find_if(
          all, [&](const SeriesRefusal& other) { return CauseOf(other) == CauseOf(refusal); });
      if (same == all.end()) {
        all.push_back(std::move(refusal));
        continue;
      }
      same->count += refusal.count;
      same->first = std::min(same->first, refusal.first);
      same->last = std::max(same->last, refusal.last);
    }
  }
  return all;
}

}  // namespace tocsin::server::cluster

#include "server/cluster/adoption.h"

#include <thread>

#include "base/file.h"
#include "base/log.h"
#include "base/status.h"
#include "server/api/sample_scan.h"
#include "server/cluster/record_builder.h"
#include "server/cluster/sample_writer.h"

namespace tocsin::server::cluster {
namespace {

absl::Status CopyState(const KeyValueStore& from, KeyValueStore& to) {
  KeyValueBatch batch;
  size_t bytes = 0;
  absl::Status status;
  const auto copy = [&](std::string_view key, std::string_view value) {
    batch.Put(std::string(key), std::string(value));
    bytes += key.size() + value.size();
    if (bytes < kMaxRecordBytes) return true;
    bytes = 0;
    status = to.Commit(std::exchange(batch, {}));
    return status.ok();
  };
  RETURN_IF_ERROR(from.Scan({"", "\xFF"}, KeyValueStore::Order::kAscending, copy));
  RETURN_IF_ERROR(status);
  return to.Commit(batch);
}

// The log fills faster than the owners empty it, so this waits for room.
absl::Status RepeatUntilAppended(absl::FunctionRef<absl::Status()> append,
                                 const std::atomic<bool>& stopping) {
  constexpr Millis kLongestWait = 5 * kMinute;
  for (const Millis deadline = SteadyNow() + kLongestWait; !stopping;) {
    absl::Status status = append();
    if (status.ok() || SteadyNow() > deadline) return status;
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
  }
  return Cancelled("the node is stopping");
}

absl::Status CopyMetadata(const ClusterContext& context, const Store& store,
                          const std::string& workspace, const std::atomic<bool>& stopping) {
  ASSIGN_OR_RETURN(const auto metadata, store.Metadata(workspace));
  if (metadata.empty()) return absl::OkStatus();
  RecordBuilder builder(workspace, context.partitions);
  for (const MetricMetadata& one : metadata) builder.AddMetadata(one);
  const std::vector<std::string> records = builder.Take();
  return RepeatUntilAppended([&] { return context.appender.Append(records).status(); }, stopping);
}

// No sample is refused for its age, and no series for a limit.
absl::Status CopySamples(SampleWriter& writer, const Store& store, const std::string& workspace,
                         const std::atomic<bool>& stopping) {
  constexpr size_t kNumbersAtOnce = 200'000;  // samples, and the buckets of histograms
  WriteBatch batch;
  std::vector<Labels> batch_series;
  const auto resolve = [&](size_t index, std::vector<Label>& labels) {
    labels.assign(batch_series[index].begin(), batch_series[index].end());
    return absl::OkStatus();
  };
  uint64_t copied = 0;
  const auto write = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const SampleWriter::Outcome outcome,
                     writer.Write(batch, resolve, AcceptedTimes::All(), /*with_exemplars=*/false));
    for (const std::string& reason : outcome.result.reasons) LogError("not moved: {}", reason);
    copied += outcome.result.written;
    batch.Reset(writer.hash_seed(), workspace, Dialect::kPacked);
    batch_series.clear();
    return absl::OkStatus();
  };
  batch.Reset(writer.hash_seed(), workspace, Dialect::kPacked);

  const query::Engine engine(
      {.timeout = kDay, .max_memory = SIZE_MAX / 2, .max_total_memory = SIZE_MAX / 2});
  ASSIGN_OR_RETURN(const auto ticket, engine.Admit({}));
  ASSIGN_OR_RETURN(const auto days, SampleScanner(store, *ticket).Days({workspace}));

  UnlimitedBudget budget;
  size_t unsent = 0;
  for (const int64_t day : days) {
    Selection selection = SampleScanner::OnDay({workspace}, day);
    ASSIGN_OR_RETURN(const auto metrics, store.LabelValues(kMetricNameLabel, selection, budget));
    for (const std::string& metric : metrics) {
      selection.matchers = {Matcher::Equal(kMetricNameLabel, metric)};
      ASSIGN_OR_RETURN(const auto set, store.Select(selection, budget));
      const std::unique_ptr<SeriesReader> reader = set->NewReader();
      for (size_t series = 0; series < set->size(); ++series) {
        ASSIGN_OR_RETURN(const SampleSpan read, reader->Read(series));
        batch.AddSeries(batch_series.emplace_back(set->labels(series)).packed());
        for (size_t i = 0; i < read.size(); ++i) {
          const Histogram* histogram = read.histogram(i);
          histogram != nullptr ? batch.AddHistogram(read.times[i], *histogram)
                               : batch.AddSample({read.times[i], read.values[i]});
        }
        unsent += read.size();
        for (const Histogram* one : read.histograms) {
          if (one != nullptr) unsent += one->bucket_count() + one->custom_bounds.size();
        }
        if (unsent < kNumbersAtOnce) continue;
        RETURN_IF_ERROR(RepeatUntilAppended(write, stopping));
        unsent = 0;
      }
    }
  }
  RETURN_IF_ERROR(RepeatUntilAppended(write, stopping));
  LogInfo("moved {} samples of the workspace {} into the cluster", copied, workspace);
  return absl::OkStatus();
}

}  // namespace

std::vector<std::filesystem::path> SingleNodeStores(const DataFolder& folder) {
  std::vector<std::filesystem::path> stores;
  for (const std::string& name : NamesInFolder(folder.root).value_or(std::vector<std::string>())) {
    if (name == "series" || name.starts_with("series-")) stores.push_back(folder.root / name);
  }
  return stores;
}

absl::Status Adopt(const ClusterContext& context, const DataFolder& folder, const Clock& clock,
                   KeyValueStore& state, const std::atomic<bool>& stopping) {
  {
    ASSIGN_OR_RETURN(const auto old_state, OpenKeyValueStore(folder.state));
    RETURN_IF_ERROR(CopyState(*old_state, state));
  }
  SampleWriter writer(context, /*limiter=*/nullptr);
  for (const std::filesystem::path& path : SingleNodeStores(folder)) {
    ASSIGN_OR_RETURN(const auto store, Store::Open(path, {}, clock));
    ASSIGN_OR_RETURN(const auto workspaces, store->Workspaces());
    for (const std::string& workspace : workspaces) {
      RETURN_IF_ERROR(CopyMetadata(context, *store, workspace, stopping));
      RETURN_IF_ERROR(CopySamples(writer, *store, workspace, stopping));
    }
  }
  RETURN_IF_ERROR(context.membership.Change([](wire::Layout& layout) {
    layout.clear_adopter();
    return absl::OkStatus();
  }));
  return MoveAdoptedData(folder);
}

absl::Status MoveAdoptedData(const DataFolder& folder) {
  const std::filesystem::path aside = folder.root / "adopted";
  std::vector<std::filesystem::path> paths = SingleNodeStores(folder);
  std::error_code error;
  // First, because the others say that there is something to move.
  if (std::filesystem::exists(folder.state, error)) paths.insert(paths.begin(), folder.state);
  std::filesystem::create_directories(aside, error);
  for (const std::filesystem::path& path : paths) {
    if (!error) std::filesystem::rename(path, aside / path.filename(), error);
  }
  if (error)
    return Unavailable("cannot move the old data to {}: {}", aside.string(), error.message());
  LogInfo("the old data is in the cluster now; {} can be deleted", aside.string());
  return absl::OkStatus();
}

}  // namespace tocsin::server::cluster

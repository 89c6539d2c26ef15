#include "storage/store.h"

#include <absl/container/btree_set.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <random>
#include <utility>

#include "base/log.h"
#include "base/status.h"
#include "storage/data_folder.h"
#include "storage/disk/archive.h"
#include "storage/exemplars/exemplar_store.h"
#include "storage/first_series.h"
#include "storage/head_writer.h"
#include "storage/limit_table.h"
#include "storage/maintenance.h"
#include "storage/metadata_table.h"

namespace tocsin {
namespace {

uint64_t RandomSeed() {
  std::random_device device;
  return uint64_t{device()} << 32 | device();
}

// Every read looks at the head before the archive. A seal adds to the archive before it takes from
// the head, so a sample that is on its way is seen once or twice, and never missed.
class LocalStore final : public Store {
 public:
  LocalStore(std::unique_ptr<Database> database, Catalog catalog, StoreOptions options,
             const Clock& clock)
      : options_(std::move(options)),
        clock_(clock),
        database_(std::move(database)),
        archive_(*database_, std::move(catalog)) {}

  ~LocalStore() override { journals_.Sync().IgnoreError(); }

  absl::Status Recover() {
    // Orphaned blocks do no harm, and the next merge or expiry tries again.
    if (const absl::Status deleted = archive_.DeleteOrphans(); !deleted.ok())
      LogWarning("{}", Message(deleted));
    RETURN_IF_ERROR(head_writer_.Recover(archive_.catalog()->sealed_journal, clock_.Now()));
    maintenance_.ReportLastWrite();
    if (!database_->read_only()) return head_writer_.StartJournal();
    NoteDiskTrouble(maintenance_.Resume()).IgnoreError();  // Maintain tries again
    return absl::OkStatus();
  }

  uint64_t hash_seed() const override { return hash_seed_; }

  absl::StatusOr<WriteResult> Write(const WriteBatch& batch, LabelResolver resolve) override {
    RETURN_IF_ERROR(CheckWorkspaceName(batch.workspace()));
    RETURN_IF_ERROR(CheckRoom());
    maintenance_.KeepPace();
    const Millis now = clock_.Now();
    const auto [retention, max_series] = limits_.Of(batch.workspace());
    const AcceptedTimes times =
        options_.replica ? AcceptedTimes::All() : AcceptedTimes(now, retention);
    const SeriesUsage limits = options_.replica
                                   ? SeriesUsage{SIZE_MAX, SIZE_MAX}
                                   : SeriesUsage{max_series, options_.max_series_bytes};
    absl::StatusOr<WriteResult> result = head_writer_.Write(batch, resolve, times, limits, now);
    RETURN_IF_ERROR(NoteDiskTrouble(result.status()));
    if (options_.sync_every_write) RETURN_IF_ERROR(SyncWrites());
    samples_written_ += result->written;
    samples_refused_ += result->refused;
    if (!batch.exemplars().empty()) {
      exemplars_.Write(batch, resolve, times, [&](std::span<const Labels> series) {
        return head_.Has(batch.workspace(), series);
      });
    }
    TellObserver(batch, resolve, *result);
    return result;
  }

  absl::Status PutMetadata(std::string_view workspace,
                           std::span<const MetricMetadata> metadata) override {
    RETURN_IF_ERROR(CheckWorkspaceName(workspace));
    return NoteDiskTrouble(metadata_.Put(workspace, metadata));
  }

  absl::StatusOr<std::vector<MetricMetadata>> Metadata(std::string_view workspace) const override {
    RETURN_IF_ERROR(CheckWorkspaceName(workspace));
    return metadata_.List(workspace);
  }

  absl::StatusOr<std::unique_ptr<SeriesSet>> Select(const Selection& selection,
                                                    ReadBudget& budget) const override {
    auto set = std::make_unique<ChunkSet>(selection.min_time, selection.max_time);
    RETURN_IF_ERROR(head_.Select(selection, *set, budget));
    RETURN_IF_ERROR(CountDamage(archive_.Select(selection, *set, budget)));
    return set;
  }

  absl::StatusOr<std::vector<Labels>> Series(const Selection& selection,
                                             ReadBudget& budget) const override {
    FirstSeries first(selection.limit, budget);
    const auto add = [&](Labels labels) { return first.Add(std::move(labels)); };
    RETURN_IF_ERROR(head_.ForEachSeries(selection, add));
    RETURN_IF_ERROR(CountDamage(archive_.ForEachSeries(selection, budget, add, first.last())));
    return first.Take();
  }

  absl::StatusOr<std::vector<std::string>> LabelNames(const Selection& selection,
                                                      ReadBudget& budget) const override {
    return CollectTexts(selection, std::nullopt, &Label::name, budget);
  }

  absl::StatusOr<std::vector<std::string>> LabelValues(std::string_view name,
                                                       const Selection& selection,
                                                       ReadBudget& budget) const override {
    return CollectTexts(selection, name, &Label::value, budget);
  }

  absl::Status CountLabels(const Selection& selection, ReadBudget& budget,
                           LabelCounter& counter) const override {
    RETURN_IF_ERROR(head_.CountLabels(selection, budget, counter));
    return CountDamage(archive_.CountLabels(selection, budget, counter));
  }

  absl::StatusOr<std::vector<SeriesExemplars>> Exemplars(const Selection& selection,
                                                         ReadBudget& budget) const override {
    return exemplars_.Select(selection, budget);
  }

  absl::StatusOr<std::vector<std::string>> Workspaces() const override {
    const std::vector<std::string> in_head = head_.Workspaces();
    absl::btree_set<std::string> names(in_head.begin(), in_head.end());
    const std::shared_ptr<const Catalog> catalog = archive_.catalog();
    for (const Block& block : catalog->blocks) names.insert(block.workspace);
    return std::vector(names.begin(), names.end());
  }

  absl::Status Sync() override {
    RETURN_IF_ERROR(SyncWrites());
    journals_.Mark();
    return absl::OkStatus();
  }

  absl::Status Maintain() override {
    absl::Status maintained = maintenance_.RunDue();
    ReviewSeriesLimits();
    exemplars_.Maintain(clock_.Now(), std::bind_front(&Maintenance::ExpireBefore, &maintenance_));
    if (!DiskTrouble().ok()) {
      const absl::Status status = maintenance_.Resume();
      const absl::MutexLock lock(&trouble_mutex_);
      disk_trouble_ = status;
    }
    return maintained;
  }

  absl::Status Flush() override {
    exemplars_.Save();
    return maintenance_.Flush([this] { ReviewSeriesLimits(); });
  }

  absl::Status Delete(std::span<const Selection> selections) override {
    return DeleteWithCutoff(selections, [] { return absl::OkStatus(); });
  }

  absl::Status DeleteWithCutoff(std::span<const Selection> selections,
                                absl::FunctionRef<absl::Status()> at_cutoff) override {
    const absl::Status of_exemplars = exemplars_.Delete(selections);
    absl::Status status = maintenance_.Delete(selections, at_cutoff);
    status.Update(of_exemplars);
    ++deletions_;  // also one that failed may have removed samples
    return CountDamage(std::move(status));
  }

  absl::Status Checkpoint(const std::filesystem::path& folder) override {
    RETURN_IF_ERROR(maintenance_.Checkpoint(folder));
    return exemplars_.CopyTo(folder);
  }

  void SetLimits(WorkspaceLimitMap limits) override { limits_.Set(std::move(limits)); }

  Millis Retention(std::string_view workspace) const override {
    return limits_.Of(workspace).retention;
  }

  absl::Status Health() const override {
    RETURN_IF_ERROR(DiskTrouble());
    return CheckRoom();
  }

  StoreStats Stats() const override {
    const Head::Size head = head_.size();
    return {.active_series = head.series,
            .head_bytes = head.active_bytes + head.frozen_bytes,
            .disk_bytes = database_->DiskBytes(),
            .samples_written = samples_written_,
            .samples_refused = samples_refused_,
            .late_samples = head.late_samples,
            .series_activated = head.series_added,
            .seals = maintenance_.seals(),
            .merges = maintenance_.merges(),
            .deletions = deletions_,
            .damaged_reads = damaged_reads_,
            .exemplars_dropped = exemplars_.dropped(),
            .exemplars = exemplars_.size(),
            .series_bytes = head.series_bytes,
            .damaged_days = maintenance_.damaged_days()};
  }

  absl::StatusOr<std::vector<bool>> AreActive(std::string_view workspace,
                                              std::span<const Labels> series) const override {
    return head_.Has(workspace, series);
  }

  StringMap<size_t> ActiveSeries() const override {
    StringMap<size_t> counts;
    for (const std::string& name : head_.Workspaces()) counts[name] = head_.SeriesIn(name);
    return counts;
  }

  SeriesUsage UsageOf(std::string_view workspace) const override {
    return head_.UsageOf(workspace);
  }

  std::vector<SeriesRefusal> Refusals() const override { return head_writer_.Refusals(); }

 private:
  void ReviewSeriesLimits() {
    head_writer_.ReviewLimits(clock_.Now(), [this](std::string_view workspace) {
      return SeriesUsage{limits_.Of(workspace).max_series, options_.max_series_bytes};
    });
  }

  absl::Status SyncWrites() {
    RETURN_IF_ERROR(NoteDiskTrouble(journals_.Sync()));
    return NoteDiskTrouble(database_->Sync());
  }

  absl::Status CheckRoom() const {
    const size_t bytes = head_.active_bytes();
    if (bytes / 2 < options_.seal_bytes) return absl::OkStatus();
    return Unavailable("{} bytes of samples in memory are waiting to be sealed; try again shortly",
                       bytes);
  }

  absl::Status CountDamage(absl::Status status) const {
    if (absl::IsDataLoss(status)) ++damaged_reads_;
    return status;
  }

  absl::Status DiskTrouble() const {
    const absl::MutexLock lock(&trouble_mutex_);
    return disk_trouble_;
  }

  // Whatever the disk's fault, a sender should try again.
  absl::Status NoteDiskTrouble(const absl::Status& status) {
    if (status.ok()) return status;
    const absl::MutexLock lock(&trouble_mutex_);
    return disk_trouble_ = Unavailable("{}", Message(status));
  }

  // The distinct names or values of the selected series' labels, sorted.
  absl::StatusOr<std::vector<std::string>> CollectTexts(const Selection& selection,
                                                        std::optional<std::string_view> name,
                                                        std::string_view Label::* part,
                                                        ReadBudget& budget) const {
    StringSet found;
    absl::Status charged;
    const auto add = [&](Label label) {
      if (!charged.ok() || found.contains(label.*part)) return;
      found.emplace(label.*part);
      charged = budget.Charge(2 * (sizeof(std::string) + (label.*part).size()));
    };
    head_.ForEachLabel(selection, name, add);
    RETURN_IF_ERROR(CountDamage(archive_.ForEachLabel(selection, name, budget, add)));
    RETURN_IF_ERROR(charged);
    std::vector<std::string> texts(found.begin(), found.end());
    std::ranges::sort(texts);
    return texts;
  }

  const StoreOptions options_;
  LimitTable limits_{options_};
  const Clock& clock_;
  const uint64_t hash_seed_ = RandomSeed();
  const std::unique_ptr<Database> database_;
  Archive archive_;
  Head head_;
  Journals journals_{database_->folder(), options_.env};
  HeadWriter head_writer_{*database_, journals_, head_};
  MetadataTable metadata_{database_->records()};
  ExemplarStore exemplars_{database_->folder(), options_.max_exemplars};
  Maintenance maintenance_{options_, clock_, *database_, journals_, head_, head_writer_, archive_};

  std::atomic<uint64_t> samples_written_ = 0;
  std::atomic<uint64_t> samples_refused_ = 0;
  std::atomic<uint64_t> deletions_ = 0;
  mutable std::atomic<uint64_t> damaged_reads_ = 0;
  mutable absl::Mutex trouble_mutex_;
  absl::Status disk_trouble_ ABSL_GUARDED_BY(trouble_mutex_);
};

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> Store::Open(const std::filesystem::path& folder,
                                                   const StoreOptions& options,
                                                   const Clock& clock) {
  ASSIGN_OR_RETURN(
      std::unique_ptr<Database> database,
      Database::Open(
          folder, options.cache ? options.cache : std::make_shared<ReadCache>(options.cache_bytes),
          {.env = options.env}));
  absl::StatusOr<Catalog> catalog = Catalog::Load(database->records());
  if (absl::IsDataLoss(catalog.status())) {
    return DataLoss("{}; `tocsin verify --repair` makes a new catalog", Message(catalog.status()));
  }
  RETURN_IF_ERROR(catalog.status());
  auto store =
      std::make_unique<LocalStore>(std::move(database), *std::move(catalog), options, clock);
  RETURN_IF_ERROR(WithContext(store->Recover(), folder.string()));
  // Only now, with the lock held and all read, and before the first write.
  RETURN_IF_ERROR(MarkCurrentFormat(folder.parent_path()));
  return store;
}

}  // namespace tocsin

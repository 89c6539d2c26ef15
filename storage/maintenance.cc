#include "storage/maintenance.h"

#include <absl/cleanup/cleanup.h>
#include <absl/container/btree_map.h>

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <map>
#include <set>

#include "base/byte_size.h"
#include "base/log.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/time_text.h"
#include "storage/deletion.h"
#include "storage/disk/block_writer.h"
#include "storage/disk/disk_space.h"
#include "storage/retention_policy.h"

namespace tocsin {
namespace {

constexpr Millis kRestAfterFailure = 10 * kSecond;
// By the times of the samples.
constexpr Millis kEndedAfter = kHour;
// These take too little memory to be worth a seal.
constexpr size_t kFewSeries = 50'000;
constexpr uint64_t kSamplesASeries = 30;
// While new series lack room, seals come this often, so that idle ones leave.
constexpr Millis kCrowdedSealInterval = 5 * kMinute;
// A checkpoint copies the journal but only links blocks, which are also several times smaller.
constexpr uint64_t kMaxCopiedJournalBytes = uint64_t{16} << 20;
// A smaller journal is not worth a seal, whatever the limit on size.
constexpr uint64_t kSmallJournalBytes = uint64_t{1} << 20;
// With less free, the catalog may not be writable.
constexpr uint64_t kRoomToCommitBytes = uint64_t{4} << 20;

// One line for each workspace.
void LogDroppedDays(const Catalog& catalog, std::string_view reason,
                    absl::FunctionRef<bool(const Block&)> drop) {
  std::map<std::string_view, std::set<int64_t>> dropped;
  for (const Block& block : catalog.blocks) {
    if (drop(block)) dropped[block.workspace].insert(block.day);
  }
  const auto date = [](int64_t day) { return FormatRfc3339(day * kDay).substr(0, 10); };
  for (const auto& [workspace, days] : dropped) {
    LogWarning("dropping {} {} of samples of the workspace {}, {} to {}, {}", days.size(),
               days.size() == 1 ? "day" : "days", Quote(workspace), date(*days.begin()),
               date(*days.rbegin()), reason);
  }
}

absl::Status WriteFrozenMetric(const Head& head, const SampleTable& frozen, int64_t day,
                               std::span<const Slot> slots, BlockWriter& writer) {
  const std::vector<Slot> sorted = head.Sorted(slots);
  for (std::span<const Slot> rest = sorted; !rest.empty();) {
    const std::span<const Slot> some = rest.first(std::min(rest.size(), BlockWriter::kBatchSeries));
    rest = rest.subspan(some.size());
    std::vector<Labels> labels = head.LabelsOf(some);
    ChunkSet batch(day * kDay, (day + 1) * kDay - 1);
    SampleTable::CopiedColumns copied;
    for (size_t i = 0; i < some.size(); ++i) {
      frozen.CopyTo(some[i], batch.AddSeries(std::move(labels[i])), batch, copied);
    }
    RETURN_IF_ERROR(writer.Add(batch));
  }
  return absl::OkStatus();
}

// One block for each workspace and day that the frozen table has samples of.
absl::StatusOr<std::vector<Block>> WriteFrozenBlocks(const Head& head, uint64_t generation,
                                                     Millis now, BulkLoad& load) {
  const std::shared_ptr<const SampleTable> frozen = head.frozen();
  std::vector<Head::Metric> metrics = head.Metrics();
  std::ranges::sort(metrics, {}, [](const Head::Metric& metric) {
    return std::pair(KeyOrder(metric.workspace), KeyOrder(metric.name));
  });
  // By day and index into `metrics`, which is the order of the keys.
  absl::btree_map<std::pair<int64_t, size_t>, std::vector<Slot>> work;
  for (size_t metric = 0; metric < metrics.size(); ++metric) {
    for (const Slot slot : std::exchange(metrics[metric].slots, {})) {
      for (const int64_t day : frozen->Days(slot)) work[{day, metric}].push_back(slot);
    }
  }

  std::vector<Block> blocks;
  for (auto next = work.begin(); next != work.end();) {
    const int64_t day = next->first.first;
    const std::string& workspace = metrics[next->first.second].workspace;
    BlockWriter writer(
        {.generation = generation, .day = day, .workspace = workspace, .written_at = now}, load);
    for (; next != work.end() && next->first.first == day &&
           metrics[next->first.second].workspace == workspace;
         ++next) {
      RETURN_IF_ERROR(WriteFrozenMetric(head, *frozen, day, next->second, writer));
    }
    ASSIGN_OR_RETURN(blocks.emplace_back(), writer.Finish());
  }
  return blocks;
}

}  // namespace

Maintenance::Maintenance(const StoreOptions& options, const Clock& clock, Database& database,
                         Journals& journals, Head& head, HeadWriter& ingester, Archive& archive)
    : options_(options),
      clock_(clock),
      database_(database),
      journals_(journals),
      head_(head),
      head_writer_(ingester),
      archive_(archive),
      head_opened_at_(clock.Now()) {}

void Maintenance::ReportLastWrite() const {
  if (options_.retention_policy == nullptr) return;
  std::optional<Millis> last = head_.NewestTime();
  const std::shared_ptr<const Catalog> catalog = archive_.catalog();
  for (const Block& block : catalog->blocks) {
    last = std::max({last.value_or(block.min_time), block.min_time, block.written_at});
  }
  options_.retention_policy->NoteOpened(last);
}

absl::Status Maintenance::RunDue() {
  const absl::MutexLock lock(&mutex_);
  const Millis now = clock_.Now();
  if (!failure_.ok() && std::abs(now - failed_at_) < kRestAfterFailure) return failure_;
  failure_ = RunDueSteps(now);
  failed_at_ = clock_.Now();
  return failure_;
}

absl::Status Maintenance::RunDueSteps(Millis now) {
  // Expiry goes first, because it makes the room that the others may lack.
  RETURN_IF_ERROR(Expire());
  RETURN_IF_ERROR(ExpireBySize());
  if (SealIsDue(now)) RETURN_IF_ERROR(Seal());
  return Merge(/*everything=*/false).status();
}

absl::Status Maintenance::Flush(absl::FunctionRef<void()> write_records) {
  const absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(SealAll());
  RETURN_IF_ERROR(Expire());
  for (bool merged = true; merged;) {
    ASSIGN_OR_RETURN(merged, Merge(/*everything=*/true));
  }
  write_records();
  return database_.FlushRecords(Catalog::kKey);
}

absl::Status Maintenance::Delete(std::span<const Selection> selections,
                                 absl::FunctionRef<absl::Status()> at_cutoff) {
  const absl::MutexLock lock(&mutex_);
  // No seal follows until all days are done, so the blocks hold no later write.
  if (MayHoldSelected(head_, selections)) RETURN_IF_ERROR(SealAll());
  RETURN_IF_ERROR(at_cutoff());
  // Nothing that an earlier, failed call took out may come back.
  if (archive_.in_doubt()) RETURN_IF_ERROR(archive_.Replace({}, {}));
  return DeleteFromBlocks(selections, database_, archive_);
}

absl::Status Maintenance::Checkpoint(const std::filesystem::path& folder) {
  absl::ReleasableMutexLock lock(&mutex_);
  if (journals_.Bytes() > kMaxCopiedJournalBytes) RETURN_IF_ERROR(SealAll());
  RETURN_IF_ERROR(database_.Checkpoint(folder));
  ASSIGN_OR_RETURN(const std::vector<JournalSnapshot> journals, journals_.Snapshot());
  lock.Release();
  for (const JournalSnapshot& journal : journals) RETURN_IF_ERROR(journal.CopyTo(folder));
  return absl::OkStatus();
}

absl::Status Maintenance::Resume() {
  const absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(CheckFreeSpace(database_.folder(), Journal::kReserveBytes, "write the journal"));
  RETURN_IF_ERROR(head_writer_.StartJournal());
  RETURN_IF_ERROR(journals_.Check());
  return database_.Resume();
}

bool Maintenance::SealIsDue(Millis now) {
  const Head::Size size = head_.size();
  const Millis age = std::abs(now - head_opened_at_);
  // A seal writes every series' labels, which with many series would otherwise be most of its work.
  const uint64_t worth_an_index = size.series < kFewSeries ? 0 : kSamplesASeries * size.series;
  return head_.frozen() != nullptr || size.active_bytes >= options_.seal_bytes ||
         (size.active_weight >= options_.seal_samples && size.active_samples >= worth_an_index) ||
         (size.series > 0 && age >= options_.seal_interval) ||
         (size.series > 0 && age >= kCrowdedSealInterval && IsCrowded()) || HalfHaveEnded(size);
}

bool Maintenance::IsCrowded() const {
  return head_writer_.crowded() || (options_.is_crowded && options_.is_crowded());
}

// Series that come and go faster than the seals, as in an import, would otherwise fill the memory.
bool Maintenance::HalfHaveEnded(const Head::Size& size) {
  // Counting takes a look at every series, and only new ones need room.
  if (size.series < kFewSeries || size.series_added - counted_at_ < size.series / 16) return false;
  counted_at_ = size.series_added;
  return head_.CountEnded(kEndedAfter) >= size.series / 2;
}

void Maintenance::KeepPace() const {
  const absl::MutexLock lock(&pace_mutex_);
  if (between_seals_ || head_.size().series_added <= most_added_) return;
  pace_mutex_.AwaitWithTimeout(absl::Condition(&between_seals_), absl::Seconds(5));
}

absl::Status Maintenance::SealAll() {
  if (head_.frozen() != nullptr) RETURN_IF_ERROR(Seal());
  return Seal();
}

absl::Status Maintenance::Seal() {
  {
    const Head::Size size = head_.size();
    const absl::MutexLock lock(&pace_mutex_);
    between_seals_ = false;
    most_added_ = size.series_added + std::max(kFewSeries, size.series / 4);
  }
  const absl::Cleanup release_writers = [this] {
    const absl::MutexLock lock(&pace_mutex_);
    between_seals_ = true;
  };
  // A frozen table is left only by a seal that failed.
  if (head_.frozen() == nullptr) {
    ASSIGN_OR_RETURN(frozen_journal_, head_writer_.Freeze());
    head_opened_at_ = clock_.Now();
  }
  BulkLoad load(database_);
  ASSIGN_OR_RETURN(const std::vector<Block> blocks,
                   WriteFrozenBlocks(head_, archive_.NewGeneration(), clock_.Now(), load));
  RETURN_IF_ERROR(load.Commit());

  Catalog catalog = *archive_.catalog();
  catalog.Add(blocks);
  catalog.sealed_journal = frozen_journal_;
  RETURN_IF_ERROR(archive_.Commit(std::move(catalog)));
  head_writer_.DropFrozen(kEndedAfter);
  ++seals_;
  return head_writer_.DropJournalsThrough(frozen_journal_);
}

absl::StatusOr<bool> Maintenance::Merge(bool everything) {
  const std::shared_ptr<const Catalog> before = archive_.catalog();
  const auto merges = PlanMerges(*before, clock_.Now(), everything, damaged_);
  if (merges.empty()) return false;

  const uint64_t generation = archive_.NewGeneration();
  BulkLoad load(database_);
  std::vector<Block> inputs;
  std::vector<Block> outputs;
  for (const std::span<const Block> blocks : merges) {
    BlockWriter writer(SuccessorOf(blocks, generation), load);
    const absl::Status status = MergeBlocksInto(database_, blocks, writer);
    if (absl::IsDataLoss(status)) {
      LogError("{} stays unmerged; `tocsin verify` tells more: {}", blocks[0].Describe(),
               Message(status));
      damaged_.emplace(blocks[0].workspace, blocks[0].day);
      damaged_count_ = damaged_.size();
      return true;  // the next step does the others
    }
    RETURN_IF_ERROR(status);
    if (!writer.empty()) {
      ASSIGN_OR_RETURN(outputs.emplace_back(), writer.Finish());
    }
    inputs.insert(inputs.end(), blocks.begin(), blocks.end());
  }
  RETURN_IF_ERROR(load.Commit());
  RETURN_IF_ERROR(archive_.Replace(inputs, outputs));
  merges_ += merges.size();
  return true;
}

std::optional<Millis> Maintenance::ExpireBefore(std::string_view workspace) const {
  if (options_.retention_policy == nullptr) return clock_.Now() - options_.retention;
  return options_.retention_policy->ExpireBefore(workspace);
}

absl::Status Maintenance::Expire() {
  StringMap<int64_t> first_kept_day;
  const std::shared_ptr<const Catalog> catalog = archive_.catalog();
  for (const Block& block : catalog->blocks) {
    if (first_kept_day.contains(block.workspace)) continue;
    const std::optional<Millis> before = ExpireBefore(block.workspace);
    first_kept_day[block.workspace] = before ? FloorDiv(*before, kDay) : block.day;
  }
  return DropBlocks("since they are older than its retention", [&](const Block& block) {
    return block.day < first_kept_day[block.workspace];
  });
}

absl::Status Maintenance::ExpireBySize() {
  const RetentionPolicy* const policy = options_.retention_policy;
  const uint64_t limit = policy != nullptr ? policy->MaxBytes() : options_.retention_bytes;
  const auto fits = [&] { return database_.BlockBytes() + journals_.Bytes() <= limit; };
  if (limit == 0 || fits()) return absl::OkStatus();
  // Sealed, the same samples take a fraction of the room. If that fails, days must still go.
  absl::Status sealed;
  if (journals_.Bytes() > std::max(limit / 8, kSmallJournalBytes)) sealed = SealAll();

  std::set<int64_t> days;
  const std::shared_ptr<const Catalog> catalog = archive_.catalog();
  for (const Block& block : catalog->blocks) days.insert(block.day);
  // Samples a few minutes ahead of midnight must not push out today.
  days.erase(days.upper_bound(FloorDiv(clock_.Now(), kDay)), days.end());
  if (days.size() < 2) return sealed;
  days.erase(std::prev(days.end()));

  // Delete orphaned blocks before evicting live data.
  if (!database_.read_only()) RETURN_IF_ERROR(archive_.DeleteOrphans());
  for (const int64_t day : days) {
    if (fits()) break;
    RETURN_IF_ERROR(
        DropBlocks("to stay within --storage.tsdb.retention.size of " + FormatByteSize(limit),
                   [&](const Block& block) { return block.day == day; }));
  }
  return sealed;
}

absl::Status Maintenance::DropBlocks(std::string_view reason,
                                     absl::FunctionRef<bool(const Block&)> drop) {
  const std::shared_ptr<const Catalog> before = archive_.catalog();
  if (std::ranges::none_of(before->blocks, drop) && !archive_.in_doubt()) return absl::OkStatus();
  LogDroppedDays(*before, reason, drop);
  Catalog catalog = *before;
  std::erase_if(catalog.blocks, drop);
  std::erase_if(damaged_,
                [&](const auto& day) { return drop({.day = day.second, .workspace = day.first}); });
  damaged_count_ = damaged_.size();
  if (!CheckFreeSpace(database_.folder(), kRoomToCommitBytes, "commit").ok()) {
    archive_.Abandon(catalog);
  }
  RETURN_IF_ERROR(archive_.Commit(std::move(catalog)));
  return archive_.DeleteOrphans();
}

}  // namespace tocsin

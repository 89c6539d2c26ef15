#include "server/cluster/sample_writer.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "base/status.h"
#include "base/wakeup.h"
#include "server/cluster/identity.h"
#include "storage/exemplars/admission.h"
#include "storage/sample_admission.h"

namespace tocsin::server::cluster {
namespace {

absl::StatusOr<Labels> AdmitToLog(std::vector<Label>& given) {
  ASSIGN_OR_RETURN(Labels labels, AdmitLabels(given));
  if (labels.packed().size() <= RecordBuilder::kMaxLabelBytes) return labels;
  return InvalidArgument("its labels have {} bytes; the limit in a cluster is {}",
                         labels.packed().size(), RecordBuilder::kMaxLabelBytes);
}

// One try at one batch, with one dictionary.
class BatchWrite {
 public:
  BatchWrite(const ClusterContext& context, SeriesLimiter* limiter, WriterDictionary& dictionary,
             const WriteBatch& batch, LabelResolver resolve, const SampleAdmission& samples)
      : context_(context),
        limiter_(limiter),
        dictionary_(dictionary),
        batch_(batch),
        resolve_(resolve),
        samples_(samples),
        records_(batch.workspace(), context.partitions, dictionary.id()) {}

  // Aborted if the dictionary has ended meanwhile.
  absl::StatusOr<SampleWriter::Outcome> Run(bool with_exemplars) && {
    records_.ExpectSamples(batch_.sample_count());
    const std::vector<std::optional<Reference>> known = dictionary_.Find(batch_.entries());
    for (size_t i = 0; i < known.size(); ++i) {
      if (batch_.entries()[i].sample_count == 0) continue;
      known[i] ? Add(i, *known[i]) : AddUnknown(i);
    }
    if (limiter_ != nullptr) limiter_->NotePassed(batch_.workspace(), passed_);
    if (!held_.series.empty()) {
      // The others go first, so that the owners count them when they are asked about these.
      RETURN_IF_ERROR(Append());
      RETURN_IF_ERROR(AddHeldBack());
    }
    const size_t exemplars_dropped = with_exemplars ? AddExemplars() : 0;
    RETURN_IF_ERROR(Append());
    return SampleWriter::Outcome{std::move(result_), exemplars_dropped};
  }

 private:
  // The entries that could pass a limit on series if theirs are new.
  struct HeldBack {
    std::vector<Labels> series;
    std::vector<SeriesOrigin> origins;
    std::vector<size_t> entries;
  };

  // `series` is a Reference or a NewSeries.
  template <typename Series>
  void Add(size_t index, Series& series) {
    const WriteBatch::Entry& entry = batch_.entries()[index];
    size_t count = 0;
    samples_.ForEachAccepted(entry, [&](Sample sample, const Histogram* histogram) {
      records_.AddSample(series, sample, histogram);
      ++count;
    });
    result_.written += count;
    if (count < entry.sample_count) [[unlikely]] {
      NoteRefused(index, entry.sample_count - count, samples_.WhyNot(entry));
      samples_.ListUnwritten(entry, /*series_is_stored=*/true, result_.unwritten);
    }
  }

  void AddUnknown(size_t index) {
    const WriteBatch::Entry& entry = batch_.entries()[index];
    if (const auto seen = new_.find(std::pair(entry.key.low, entry.key.high)); seen != new_.end()) {
      Add(index, seen->second);
      return;
    }
    given_.clear();
    const absl::Status resolved = resolve_(index, given_);
    absl::StatusOr<Labels> labels = resolved.ok() ? AdmitToLog(given_) : resolved;
    if (!labels.ok() || samples_.CountAccepted(entry) == 0) {
      NoteRefused(index, entry.sample_count,
                  labels.ok() ? samples_.WhyNot(entry) : Message(labels.status()));
      samples_.ListUnwritten(entry, /*series_is_stored=*/false, result_.unwritten);
    } else if (HasRoom()) {
      ++passed_.series;
      passed_.bytes += GuessSeriesBytes(*labels);
      AddNew(index, *std::move(labels));
    } else {
      held_.series.push_back(*std::move(labels));
      held_.origins.push_back(batch_.OriginOf(index));
      held_.entries.push_back(index);
    }
  }

  bool HasRoom() {
    if (limiter_ == nullptr) return true;
    if (!room_) room_ = limiter_->RoomWithoutAsking(batch_.workspace());
    return passed_.series < room_->series && passed_.bytes < room_->bytes;
  }

  void AddNew(size_t index, Labels labels) {
    const SeriesKey key = batch_.entries()[index].key;
    const auto [place, added] = new_.try_emplace({key.low, key.high});
    if (added) {
      const Reference reference =
          dictionary_.Allocate(PartitionOf(batch_.workspace(), labels, context_.partitions));
      place->second = {std::move(labels), reference};
      defined_.emplace_back(key, reference);
    }
    Add(index, place->second);
  }

  absl::Status AddHeldBack() {
    ASSIGN_OR_RETURN(const std::vector<bool> admitted,
                     limiter_->Admit(batch_.workspace(), held_.series, held_.origins, result_));
    for (size_t i = 0; i < admitted.size(); ++i) {
      const size_t index = held_.entries[i];
      if (admitted[i]) {
        AddNew(index, std::move(held_.series[i]));
        continue;
      }
      const WriteBatch::Entry& entry = batch_.entries()[index];
      if (const size_t count = samples_.CountAccepted(entry); count < entry.sample_count) {
        NoteRefused(index, entry.sample_count - count, samples_.WhyNot(entry));
      }
      result_.refused += samples_.CountLostWithoutRoom(entry);
      samples_.ListUnwritten(entry, /*series_is_stored=*/false, result_.unwritten);
    }
    return absl::OkStatus();
  }

  void NoteRefused(size_t index, size_t count, std::string_view cause) {
    result_.refused += count;
    if (result_.reasons.size() >= WriteResult::kMaxReasons) return;
    given_.clear();
    resolve_(index, given_)
        .IgnoreError();  // whatever labels it gives still help to find the sender
    result_.reasons.push_back(fmt::format("{}: {}", DescribeSeries(given_), cause));
  }

  // Returns how many cannot be stored. An owner also drops those whose series it lacks.
  size_t AddExemplars() {
    AdmittedExemplars admitted = AdmitExemplars(batch_, resolve_, samples_.times());
    for (const SeriesExemplars& one : admitted.series) {
      if (one.series.packed().size() <= RecordBuilder::kMaxLabelBytes) {
        records_.AddExemplars(one);
      } else {
        admitted.dropped += one.exemplars.size();
      }
    }
    return admitted.dropped;
  }

  absl::Status Append() {
    std::vector<std::string> records = records_.Take();
    if (records.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(
        const uint64_t last,
        context_.appender.Append(std::move(records), batch_.OriginOf(0) == SeriesOrigin::kSender));
    if (last > dictionary_.id().last_record) return Aborted("the dictionary has ended");
    dictionary_.NoteDefined(std::exchange(defined_, {}));
    return absl::OkStatus();
  }

  const ClusterContext& context_;
  SeriesLimiter* const limiter_;
  WriterDictionary& dictionary_;
  const WriteBatch& batch_;
  const LabelResolver resolve_;
  const SampleAdmission& samples_;

  RecordBuilder records_;
  WriteResult result_;
  std::vector<Label> given_;
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, NewSeries> new_;  // by key
  std::vector<std::pair<SeriesKey, Reference>> defined_;               // since the last Append
  std::optional<SeriesUsage> room_;
  SeriesUsage passed_;  // were all of them new to the owners
  HeldBack held_;
};

}  // namespace

SampleWriter::SampleWriter(const ClusterContext& context, SeriesLimiter* limiter)
    : context_(context), limiter_(limiter), hash_seed_(RandomNumber()) {}

std::shared_ptr<WriterDictionary> SampleWriter::CurrentDictionary() {
  constexpr size_t kSpareSeries = 1'000'000;
  // A series in the dictionary passes the limits unasked. While those are near, idle series leave
  // the owners' memory every five minutes, and so they must leave the dictionary.
  WriterDictionary::Aim aim = {kHour, kSpareSeries};
  const std::shared_ptr<const View> view = context_.membership.view();
  for (const auto& [name, node] : view->nodes) {
    if (node.live && !node.heartbeat.refusals().empty()) aim.age = 5 * kMinute;
    aim.series += node.heartbeat.active_series();  // each counts twice
  }
  const uint64_t newest = context_.appender.newest();
  const std::lock_guard lock(mutex_);
  if (dictionary_ == nullptr) {
    dictionary_ = std::make_shared<WriterDictionary>(context_.partitions, newest, SteadyNow());
  } else if (auto next = dictionary_->Successor(newest, SteadyNow(), aim)) {
    dictionary_ = std::move(next);
  }
  return dictionary_;
}

bool SampleWriter::KnowsAll(const WriteBatch& batch) {
  return std::ranges::all_of(CurrentDictionary()->Find(batch.entries()),
                             [](const std::optional<Reference>& one) { return one.has_value(); });
}

absl::StatusOr<SampleWriter::Outcome> SampleWriter::Write(const WriteBatch& batch,
                                                          LabelResolver resolve,
                                                          const AcceptedTimes& times,
                                                          bool with_exemplars) {
  constexpr int kTries = 3;
  RETURN_IF_ERROR(context_.appender.CheckRoom());
  if (context_.membership.view()->IsHeldUpByDeletion()) {
    return Unavailable("samples in memory are waiting for a deletion to end; try again shortly");
  }
  const SampleAdmission samples(batch, times);
  for (int i = 0; i < kTries; ++i) {
    const std::shared_ptr<WriterDictionary> dictionary = CurrentDictionary();
    absl::StatusOr<Outcome> outcome =
        BatchWrite(context_, limiter_, *dictionary, batch, resolve, samples).Run(with_exemplars);
    if (!absl::IsAborted(outcome.status())) return outcome;
  }
  return Unavailable("the log grows faster than this write can reach it");
}

}  // namespace tocsin::server::cluster

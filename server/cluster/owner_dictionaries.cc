#include "server/cluster/owner_dictionaries.h"

#include <snappy.h>
#include <xxhash.h>

#include <algorithm>
#include <utility>

#include "base/bytes.h"
#include "base/file.h"
#include "base/status.h"

namespace tocsin::server::cluster {
namespace {

absl::Status MakeFolder(const std::filesystem::path& folder) {
  std::error_code error;
  if (std::filesystem::create_directory(folder, error)) return SyncPath(folder.parent_path());
  if (error) return Unavailable("cannot create {}: {}", folder.string(), error.message());
  return absl::OkStatus();
}

absl::Status DamagedDefinitions() { return DataLoss("the definitions of series cannot be read"); }

}  // namespace

absl::StatusOr<std::unique_ptr<OwnerDictionaries>> OwnerDictionaries::Open(
    const std::filesystem::path& partition_folder, uint64_t seed) {
  RETURN_IF_ERROR(MakeFolder(partition_folder / kFolder));
  std::unique_ptr<OwnerDictionaries> opened(
      new OwnerDictionaries(partition_folder / kFolder, seed));
  const auto take = [&](std::string_view record) {
    wire::LogPart part;
    return part.ParseFromArray(record.data(), static_cast<int>(record.size()))
               ? opened->Take(part, /*is_stored=*/true)
               : DamagedDefinitions();
  };
  ASSIGN_OR_RETURN(const std::vector<uint64_t> numbers, opened->journals_.Numbers());
  for (const uint64_t number : numbers) {
    RETURN_IF_ERROR(Journal::Read(opened->journals_.PathOf(number), take));
    opened->journal_number_ = number;
  }
  return opened;
}

absl::StatusOr<const OwnerDictionaries::Dictionary*> OwnerDictionaries::Define(
    const wire::LogPart& part) {
  RETURN_IF_ERROR(Take(part, /*is_stored=*/false));
  return &dictionaries_[part.dictionary()];
}

absl::Status OwnerDictionaries::Take(const wire::LogPart& part, bool is_stored) {
  Dictionary& dictionary = dictionaries_[part.dictionary()];
  dictionary.last_record_ = part.last_record();
  for (const std::string& list : part.definitions()) {
    unpacked_from_ = nullptr;
    if (!snappy::Uncompress(list.data(), list.size(), &unpacked_)) return DamagedDefinitions();
    const std::string* kept = nullptr;  // only if it has something new
    for (ByteReader in(unpacked_); !in.empty();) {
      const auto number = static_cast<uint32_t>(in.Varint());
      const auto offset = static_cast<uint32_t>(unpacked_.size() - in.rest().size());
      const std::string_view labels = in.String();
      if (!in.ok()) return DamagedDefinitions();
      if (dictionary.Find(number) != nullptr) continue;
      if (kept == nullptr) {
        if (!is_stored) RETURN_IF_ERROR(Store(part.dictionary(), part.last_record(), list));
        kept = dictionary.lists_.emplace_back(std::make_unique<std::string>(list)).get();
      }
      auto& page = dictionary.pages_[number / Dictionary::kPageSize];
      if (page == nullptr) page = std::make_unique<std::array<Definition, Dictionary::kPageSize>>();
      const XXH128_hash_t hash = XXH3_128bits_withSeed(labels.data(), labels.size(), seed_);
      (*page)[number % Dictionary::kPageSize] = {{hash.low64, hash.high64}, kept, offset};
    }
  }
  return absl::OkStatus();
}

absl::Status OwnerDictionaries::Store(uint64_t id, uint64_t last_record, const std::string& list) {
  if (journal_ == nullptr) {
    const std::lock_guard lock(files_mutex_);
    ASSIGN_OR_RETURN(journal_, journals_.Start(++journal_number_));
  }
  wire::LogPart part;
  part.set_dictionary(id);
  part.set_last_record(last_record);
  part.add_definitions(list);
  return journal_->Append(part.SerializeAsString());
}

void OwnerDictionaries::AppendLabels(const Definition& definition, std::vector<Label>& labels) {
  if (std::exchange(unpacked_from_, definition.list) != definition.list) {
    snappy::Uncompress(definition.list->data(), definition.list->size(), &unpacked_);
  }
  ByteReader in(std::string_view(unpacked_).substr(definition.offset));
  labels.insert(labels.end(), Labels::Iterator(in.String()), Labels::Iterator());
}

absl::Status OwnerDictionaries::Forget(uint64_t record) {
  const auto has_ended = [&](const auto& entry) { return entry.second.last_record_ <= record; };
  if (std::erase_if(dictionaries_, has_ended) == 0) return absl::OkStatus();
  unpacked_from_ = nullptr;
  // The rest move to a new journal.
  const uint64_t old = journal_number_;
  journal_ = nullptr;
  for (const auto& [id, dictionary] : dictionaries_) {
    for (const auto& list : dictionary.lists_) {
      RETURN_IF_ERROR(Store(id, dictionary.last_record_, *list));
    }
  }
  RETURN_IF_ERROR(Sync());
  const std::lock_guard lock(files_mutex_);
  return journals_.DropThrough(old);
}

absl::Status OwnerDictionaries::Sync() {
  // A journal whose sync has failed stays unusable, and only the log has what it may have lost.
  if (const absl::Status status = journals_.Sync(); !status.ok()) {
    return Aborted("{}", Message(status));
  }
  journals_.Mark();
  return absl::OkStatus();
}

absl::Status OwnerDictionaries::CopyTo(const std::filesystem::path& partition_folder) const {
  RETURN_IF_ERROR(MakeFolder(partition_folder / kFolder));
  std::unique_lock lock(files_mutex_);
  ASSIGN_OR_RETURN(const std::vector<JournalSnapshot> snapshots, journals_.Snapshot());
  lock.unlock();
  for (const JournalSnapshot& snapshot : snapshots) {
    RETURN_IF_ERROR(snapshot.CopyTo(partition_folder / kFolder));
  }
  return absl::OkStatus();
}

}  // namespace tocsin::server::cluster

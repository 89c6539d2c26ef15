// What the references in one partition's parts stand for. See writer_dictionary.h.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "storage/disk/journal.h"
#include "storage/labels.h"
#include "storage/write_batch.h"
#include "tocsin/cluster/peer.pb.h"

namespace tocsin::server::cluster {

// The definitions stay compressed, in memory and in journals of their own. Sync and CopyTo are
// thread-safe; the other calls must take turns.
class OwnerDictionaries {
 public:
  // The name of its folder, within a partition's.
  static constexpr std::string_view kFolder = "references";

  struct Definition {
    SeriesKey hash;  // as in Dialect::kHashed
    const std::string* list = nullptr;
    uint32_t offset = 0;  // in the list, once that is unpacked
  };
  class Dictionary {
   public:
    // Null if it is not defined. It lasts as long as the dictionary. `previous`, that of the number
    // before, mostly saves a lookup.
    const Definition* Find(uint32_t number, const Definition* previous = nullptr) const {
      const Definition* found = nullptr;
      if (previous != nullptr && number % kPageSize != 0) {
        found = previous + 1;
      } else if (const auto page = pages_.find(number / kPageSize); page != pages_.end()) {
        found = &(*page->second)[number % kPageSize];
      }
      return found != nullptr && found->list != nullptr ? found : nullptr;
    }

   private:
    friend class OwnerDictionaries;
    // Numbers have gaps where a writer's records were lost.
    static constexpr uint32_t kPageSize = 64;

    uint64_t last_record_ = 0;
    std::vector<std::unique_ptr<std::string>> lists_;
    absl::flat_hash_map<uint32_t, std::unique_ptr<std::array<Definition, kPageSize>>> pages_;
  };

  // `seed` is for the hashes.
  static absl::StatusOr<std::unique_ptr<OwnerDictionaries>> Open(
      const std::filesystem::path& partition_folder, uint64_t seed);

  // Takes the part's definitions, and returns its dictionary. That lasts until Forget passes its
  // last record.
  absl::StatusOr<const Dictionary*> Define(const wire::LogPart& part);
  // The views last until the next call of any method.
  void AppendLabels(const Definition& definition, std::vector<Label>& labels);
  // Drops those that end at or before `record`.
  absl::Status Forget(uint64_t record);

  absl::Status Sync();
  absl::Status CopyTo(const std::filesystem::path& partition_folder) const;

 private:
  OwnerDictionaries(const std::filesystem::path& folder, uint64_t seed)
      : seed_(seed), journals_(folder) {}

  // `is_stored` says whether a journal has it already.
  absl::Status Take(const wire::LogPart& part, bool is_stored);
  absl::Status Store(uint64_t id, uint64_t last_record, const std::string& list);

  const uint64_t seed_;
  std::map<uint64_t, Dictionary> dictionaries_;
  const std::string* unpacked_from_ = nullptr;
  std::string unpacked_;

  mutable std::mutex files_mutex_;  // for starting, dropping and listing journals
  Journals journals_;
  uint64_t journal_number_ = 0;
  std::shared_ptr<Journal> journal_;  // null until it is needed
};

}  // namespace tocsin::server::cluster

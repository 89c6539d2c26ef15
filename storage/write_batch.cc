#include "storage/write_batch.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace tocsin {

void WriteBatch::Reset(uint64_t seed, std::string_view workspace, Dialect dialect) {
  workspace_ = workspace;
  seed_ = XXH3_64bits_withSeed(workspace.data(), workspace.size(),
                               seed + static_cast<uint64_t>(dialect));
  entries_.clear();
  samples_.clear();
}

void WriteBatch::AddSeries(std::string_view spelling) {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(spelling.data(), spelling.size(), seed_);
  entries_.push_back({{hash.low64, hash.high64}, static_cast<uint32_t>(samples_.size()), 0});
}

}  // namespace tocsin

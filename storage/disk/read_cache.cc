#include "storage/disk/read_cache.h"

#include <rocksdb/cache.h>

#include <utility>

#include "storage/disk/index_segment.h"

namespace tocsin {

using SharedSegment = std::shared_ptr<const IndexSegment>;

// Few shards, because a page or a segment can take hundreds of kilobytes of one.
ReadCache::ReadCache(size_t bytes) : cache_(rocksdb::NewLRUCache(bytes, /*num_shard_bits=*/2)) {}

SharedSegment ReadCache::Find(std::string_view key) const {
  rocksdb::Cache::Handle* handle = cache_->Lookup(key);
  if (handle == nullptr) return nullptr;
  SharedSegment segment = *static_cast<SharedSegment*>(cache_->Value(handle));
  cache_->Release(handle);
  return segment;
}

void ReadCache::Insert(std::string_view key, SharedSegment segment) {
  const size_t bytes = segment->bytes();
  const auto destroy = [](const rocksdb::Slice& /*key*/, void* value) {
    delete static_cast<SharedSegment*>(value);
  };
  // The cache owns the value even if it does not keep it.
  cache_->Insert(key, new SharedSegment(std::move(segment)), bytes, destroy).PermitUncheckedError();
}

}  // namespace tocsin

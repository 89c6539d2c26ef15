#include "storage/key_value_store.h"

#include "tests/support/scratch.h"
#include "tests/support/status_matchers.h"

namespace tocsin {
namespace {

std::string ScanValues(const KeyValueStore& store, const KeyRange& range,
                       KeyValueStore::Order order, size_t most = 9) {
  std::string values;
  EXPECT_OK(store.Scan(range, order, [&](std::string_view /*key*/, std::string_view value) {
    return values.append(value).size() < most;
  }));
  return values;
}

TEST(KeyValueStoreTest, BehavesAlikeOnDiskAndInMemory) {
  using enum KeyValueStore::Order;
  const ScratchFolder scratch;
  KeyValueBatch batch;
  for (const auto& [key, value] : {std::pair("a", "0"),
                                   {"b/1", "1"},
                                   {"b/2", "2"},
                                   {"b/3", "3"},
                                   {"b/4", "4"},
                                   {"b/5", "5"},
                                   {"b/\xff", "6"},
                                   {"b0", "7"}}) {
    batch.Put(key, value);
  }
  batch.Delete("b/1");
  batch.DeleteRange("b/3", "b/5");
  batch.Put("b/4", "x");

  const std::unique_ptr<KeyValueStore> memory = NewMemoryKeyValueStore();
  ASSERT_OK(memory->Commit(batch));
  ASSERT_OK(OpenKeyValueStore(scratch.path()).value()->Commit(batch));
  const std::unique_ptr<KeyValueStore> reopened = OpenKeyValueStore(scratch.path()).value();
  for (const KeyValueStore* store : {memory.get(), reopened.get()}) {
    EXPECT_EQ(store->Get("b/2").value(), "2");
    EXPECT_EQ(store->Get("b/3").value(), std::nullopt);
    EXPECT_EQ(ScanValues(*store, KeyRange::WithPrefix("b/"), kAscending), "2x56");
    EXPECT_EQ(ScanValues(*store, KeyRange::WithPrefix("b/"), kDescending, 3), "65x");
    EXPECT_EQ(ScanValues(*store, KeyRange::WithPrefix("b/\xff"), kAscending), "6");
    EXPECT_EQ(ScanValues(*store, {"z", "a"}, kAscending), "");
  }
}

}  // namespace
}  // namespace tocsin

// The push routes over a real store that can be made to fail.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "base/file.h"
#include "server/ingest/push/running_totals.h"
#include "server/ingest/pushgateway/pushed_groups.h"
#include "tests/server/ingest/fixture.h"

namespace tocsin::server {

class PushTest : public IngestTest {
 protected:
  PushTest() { Restart(); }

  // Forgets what is only in memory.
  void Restart(const PushgatewayOptions& options = {},
               size_t cache_bytes = RunningTotals::kCacheBytes) {
    groups_ = PushedGroups::Open(ingester_, *state_, options).value();
    totals_.emplace(store_, clock_, delta_journal_, cache_bytes);
    const PushContext context = {ingester_, &*totals_, promoted_};
    router_ = {};
    AddRoutes(PushgatewayRoutes(ingester_), *groups_, router_);
    AddOtlpRoutes(context, router_);
    AddEmfRoute(context, router_);
  }

  // The same, without the chance to write anything on the way out.
  void Kill() {
    const std::string journal = ReadFile(delta_journal_).value();
    totals_.reset();
    ASSERT_OK(WriteFileDurably(delta_journal_, journal));
    Restart();
  }

  // The lines of Stored() that hold `text`.
  std::string StoredWith(std::string_view text) {
    const std::string all = Stored();
    std::vector<std::string_view> lines = Split(all, '\n');
    std::erase_if(lines, [&](std::string_view line) { return line.find(text) == line.npos; });
    return Join(lines, "\n");
  }

  // "value@time value@time" for the series that is written so, oldest first.
  std::string History(std::string_view series) {
    UnlimitedBudget budget;
    const std::unique_ptr<SeriesSet> set = store_.Select({.workspace = workspace_}, budget).value();
    const std::unique_ptr<SeriesReader> reader = set->NewReader();
    std::vector<std::string> parts;
    for (size_t found = 0; found < set->size(); ++found) {
      if (set->labels(found).ToString() != series) continue;
      const SampleSpan samples = reader->Read(found).value();
      for (size_t i = 0; i < samples.size(); ++i) {
        parts.push_back(fmt::format("{}@{}", DescribeValue(samples, i), samples.times[i]));
      }
    }
    return Join(parts, " ");
  }

  const std::vector<std::string> promoted_ = {"k8s.pod.name"};
  std::unique_ptr<KeyValueStore> state_ = NewMemoryKeyValueStore();
  std::unique_ptr<PushedGroups> groups_;
  ScratchFolder delta_folder_;
  const std::filesystem::path delta_journal_ = delta_folder_.path() / "deltas";
  std::optional<RunningTotals> totals_;
};

}  // namespace tocsin::server

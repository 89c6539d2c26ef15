// The threads and the counters that all targets and discoveries share.
#pragma once

#include <algorithm>
#include <atomic>
#include <optional>

#include "base/http/fetcher.h"
#include "base/thread_pool.h"
#include "server/ingest/ingester.h"
#include "server/ingest/scrape/claimed_pages.h"
#include "server/ingest/scrape/known_targets.h"
#include "server/ingest/scrape/kubernetes_sd/registry.h"
#include "server/ingest/scrape/recorder.h"
#include "server/ingest/scrape/scraper.h"
#include "server/ingest/scrape/task_queue.h"

namespace tocsin::server::scrape {

// Thread-safe.
struct Runtime {
  static constexpr size_t kMaxReaders = 4;

  Runtime(Ingester& sample_sink, TargetShare own_share, KnownTargets& known)
      : ingester(sample_sink), share(std::move(own_share)), known_targets(known) {
    if (share != nullptr) takeovers.emplace(1);
  }

  // After this no task runs. The fetcher is last, so that what it cancels is not taken for
  // failures.
  void Stop() {
    starter.Stop();
    discoverer.Stop();
    readers.Stop();
    if (takeovers) takeovers->Stop();
    fetcher.Stop();
  }

  Ingester& ingester;
  const TargetShare share;
  KnownTargets& known_targets;
  MetadataPool metadata;
  ClaimedPages claimed_pages;

  std::atomic<uint64_t> scrapes = 0;
  std::atomic<uint64_t> failed_scrapes = 0;
  std::atomic<uint64_t> missed_scrapes = 0;
  std::atomic<uint64_t> failed_discoveries = 0;

  http::Fetcher fetcher;
  // Scrapes are started on a thread of their own, so that parsing a large page does not delay them.
  TaskQueue starter{1};
  TaskQueue discoverer{1};
  TaskQueue readers{std::clamp<size_t>(ThreadPool::DefaultThreads() + 1, 2, kMaxReaders)};
  std::optional<TaskQueue> takeovers;  // in a cluster; see inherited_series.h
  kubernetes_sd::Registry kubernetes{*this};
};

}  // namespace tocsin::server::scrape

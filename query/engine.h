// The query library runs PromQL, with the meaning that it has in Prometheus 3. Start here. parser.h
// turns text into a tree, and eval/evaluator.h evaluates it. A function is declared in
// syntax/signatures.cc, and eval/calls.cc finds its implementation.
#pragma once

#include <absl/status/statusor.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/thread_pool.h"
#include "query/ast.h"
#include "query/limits.h"
#include "query/result.h"
#include "query/ticket.h"
#include "storage/series_source.h"

namespace tocsin::query {

// When a query is evaluated.
struct Timing {
  static Timing Instant(Millis time) { return {time, time, std::nullopt}; }
  // At `start`, `start + step` and so on, up to and including `end`.
  static Timing Range(Millis start, Millis end, Millis step) { return {start, end, step}; }

  Millis start = 0;
  Millis end = 0;
  std::optional<Millis> step;
};

struct Request {
  std::string workspace{kDefaultWorkspace};
  Timing timing;
  ReadOptions read;
  // Each replaces the engine's option of that name.
  std::optional<Millis> lookback;
  std::optional<int64_t> max_steps;
  std::optional<Millis> subquery_step;
  // The rule group that asks, if one does.
  std::string origin;
  // Counts the samples for Result::stats, which takes another pass over them and rules out
  // push-down.
  bool with_stats = false;
  // For charts. If set, a range query is evaluated this often, and of the time up to each step it
  // gives the lowest and the highest sample, with their own times. It must divide the step. A
  // result with native histograms is the plain one.
  std::optional<Millis> extremes;
};

class Activity;
struct PartRequest;
struct PartialAggregate;

struct EngineStats {
  int running = 0;
  int waiting = 0;
  size_t memory_bytes = 0;
  uint64_t slow = 0;  // since the start
};

// Thread-safe. A query runs on its caller's thread, and on the pool too if it is large.
//
//   engine.Query(store, "sum(up)", {.workspace = "default", .timing = Timing::Instant(now)});
//
// Status of a failure         HTTP and errorType  Meaning
//   InvalidArgument           400 bad_data        Syntax, types, times; length, depth or steps
//   FailedPrecondition        422 execution       Cannot run on this data: duplicate series, ...
//   ResourceExhausted         422 execution       Over --query.max-memory; a retry will not help
//   DeadlineExceeded          503 timeout         Over --query.timeout, running or waiting
//   Unavailable               503 unavailable     Overload: the queue or the total memory is full
//   Cancelled                 499 canceled        ReadOptions::cancelled said so
// Any other code is the source's own, such as DataLoss: 500 internal.
class Engine {
 public:
  // `pool` must outlive the engine. Without one, each query uses only its caller's thread.
  explicit Engine(const EngineOptions& options = {}, ThreadPool* pool = nullptr);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  // The same data gives the same bits and the same order on every run, whatever the threads do.
  absl::StatusOr<Result> Query(const SeriesSource& source, const Expr& expr,
                               const Request& request) const;
  // Parses under options().parse first.
  absl::StatusOr<Result> Query(const SeriesSource& source, std::string_view text,
                               const Request& request) const;

  // One part's share of an aggregation that is pushed down.
  absl::StatusOr<PartialAggregate> AggregatePart(const SeriesSource& part,
                                                 const PartRequest& request) const;

  // Puts a read that is not PromQL, such as an export or a label look-up, under the same limits.
  // Waits for a slot. Do not wait for another ticket or query while holding one.
  absl::StatusOr<std::unique_ptr<Ticket>> Admit(const ReadOptions& options) const;

  const EngineOptions& options() const;
  EngineStats stats() const;
  // The running and the slowest recent reads.
  Activity& activity() const;

 private:
  absl::StatusOr<Result> Run(const SeriesSource& source, const Expr& expr,
                             const Request& request) const;

  mutable std::atomic<uint64_t> slow_ = 0;
  const std::unique_ptr<Admission> admission_;
  ThreadPool* const pool_;
};

}  // namespace tocsin::query

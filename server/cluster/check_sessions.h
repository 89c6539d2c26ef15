// The checks of rule groups, on a cluster.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "base/strings.h"
#include "query/check_session.h"
#include "server/cluster/selector_cache.h"

namespace tocsin::server::cluster {

// A check finds one position in the log, fetches its small selections in one call to each node, and
// stores its output in one write, unless that has new series. Thread-safe.
class CheckSessions {
 public:
  // Whether a write of the samples is sure to be taken whole, unless the brokers fail.
  using IsRoutine =
      std::function<bool(std::string_view workspace, std::span<const LabelledSample> samples)>;

  // `context` must outlive it, and it must outlive its sessions.
  CheckSessions(const ClusterContext& context, IsRoutine is_routine)
      : context_(context), is_routine_(std::move(is_routine)) {}

  // As PushDown::BeginCheck.
  std::unique_ptr<query::CheckSession> Begin(const query::Request& request,
                                             query::CheckSession::Writer write);

 private:
  class Session;
  using GroupKey = std::pair<std::string, std::string>;  // workspace and name

  // What a group's last check has shown. It bears only on speed.
  struct History {
    std::vector<SelectorCache::Expected> selections;
    StringSet large_aggregations;
    bool write_failed = false;
    Millis ended_at = 0;
  };

  void Remember(const GroupKey& group, History history);

  const ClusterContext& context_;
  const IsRoutine is_routine_;
  std::atomic<int> running_ = 0;
  std::mutex mutex_;
  std::map<GroupKey, History> histories_;
  Millis swept_at_ = 0;
};

}  // namespace tocsin::server::cluster

#include "server/node/problems.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include "base/status.h"
#include "base/strings.h"
#include "base/unicode.h"
#include "server/cluster/cluster_api.h"
#include "server/cluster/forwarding.h"
#include "server/ingest/scrape/pool.h"
#include "server/node/node.h"
#include "storage/series_limit.h"
#include "tocsin/v1/alert_service.pb.h"

namespace tocsin::server {
namespace {

using ProblemList = v1::ListProblemsResponse;

constexpr std::string_view kListProblems = "tocsin.v1.AlertService/ListProblems";
constexpr int kMaxProblemsInArea = 100;
constexpr size_t kMaxProblemBytes = 2000;
// In the order of Problem::Area.
constexpr std::array<std::string_view, 7> kAreaNames = {"server", "storage",  "cluster", "targets",
                                                        "rules",  "delivery", "alerts"};

std::vector<Problem> ObjectProblems(const Node& node, std::string_view workspace) {
  const auto context = node.objects().context();
  if (context == nullptr || context->settings.workspace != workspace) return {};
  std::set<std::string> failing_jobs;
  for (const scrape::PoolStatus& pool : node.scraper().Pools(workspace)) {
    for (const scrape::TargetStatus& target : pool.active) {
      if (!target.outcome.error.ok()) failing_jobs.insert(pool.job);
    }
  }
  return node.objects().Problems(failing_jobs);
}

// What the parts of this node report for one workspace; alerting's only if this node runs it. A
// problem of the whole server is in the list of every workspace, in the same words.
std::vector<Problem> LocalProblems(Node& node, std::string_view workspace) {
  std::vector<Problem> all;
  const auto add = [&all](std::vector<Problem> problems) {
    std::ranges::move(problems, std::back_inserter(all));
  };
  if (!node.Stats().config_is_current) {
    // The error itself may name things of other workspaces.
    all.push_back(
        {Problem::Area::kServer, "reload_failed",
         "The latest reload of the configuration failed, so the one before it is in effect. The "
         "log has the cause."});
  }
  const StoreAdmin& store = node.store_admin();
  if (const absl::Status health = store.Health(); !health.ok()) {
    all.push_back({Problem::Area::kStorage, "writes_refused",
                   fmt::format("Tocsin is refusing writes: {}", Message(health))});
  }
  if (const StoreStats stats = store.Stats(); stats.damaged_reads + stats.damaged_days > 0) {
    all.push_back(
        {Problem::Area::kStorage, "file_damaged",
         "A file of stored samples is damaged, and the queries that need it fail. Stop the "
         "server and run `tocsin verify` on its data folder."});
  }
  add(SeriesLimitProblems(store.Refusals(), workspace));
  add(node.retentions().Problems(workspace));
  add(node.scheduled_backups().Problems());
  add(node.remote_writer().Problems(workspace));
  if (node.cluster() != nullptr) {
    const v1::ClusterStatus status = cluster::StatusOfCluster(*node.cluster(), /*with_logs=*/false);
    for (const std::string& text : status.problems()) {
      all.push_back({Problem::Area::kCluster, "cluster_degraded", text});
    }
  }
  add(ObjectProblems(node, workspace));
  add(node.scraper().Problems(workspace));
  if (const std::shared_ptr<LeaderServices> leader_services = node.leader_services()) {
    add(leader_services->definitions().Problems(workspace));
    add(rules::ReceiverProblems(leader_services->alerting().config()->notify, workspace));
    add(leader_services->alerting().Problems(workspace));
  }
  return all;
}

// Every workspace that some part of this node knows of.
std::set<std::string> LocalWorkspaces(Node& node) {
  std::set<std::string> all;
  const auto add = [&all](const auto& names) { all.insert(names.begin(), names.end()); };
  // This fails only while some partition has no node, which is a problem of every workspace.
  if (const auto stored = node.store().Workspaces(); stored.ok()) add(*stored);
  add(node.scraper().Workspaces());
  if (const auto context = node.objects().context()) all.insert(context->settings.workspace);
  add(node.remote_writer().Workspaces());
  if (const std::shared_ptr<LeaderServices> leader_services = node.leader_services()) {
    add(leader_services->definitions().Workspaces());
    add(leader_services->alerting().Workspaces());
  }
  return all;
}

Problem::Area AreaNamed(std::string_view name) {
  const auto* const found = std::ranges::find(kAreaNames, name);
  if (found == kAreaNames.end()) return Problem::Area::kServer;
  return static_cast<Problem::Area>(found - kAreaNames.begin());
}

v1::Problem ShowProblem(const Problem& problem, const std::string& other_workspace) {
  v1::Problem out;
  out.set_area(std::string(kAreaNames.at(static_cast<size_t>(problem.area))));
  out.set_code(problem.code);
  out.set_text(ValidUtf8(TruncateUtf8(problem.text, kMaxProblemBytes)));
  if (problem.since != 0) out.set_since_ms(problem.since);
  out.set_other_workspace(other_workspace);
  return out;
}

// Sorts them by area, keeps the first of each area, and counts the rest in `list.omitted`.
void FillProblemList(std::vector<v1::Problem> problems, ProblemList& list) {
  std::ranges::stable_sort(problems, {}, [](const v1::Problem& problem) {
    return std::pair(AreaNamed(problem.area()), !problem.other_workspace().empty());
  });
  StringMap<int> listed;
  for (v1::Problem& problem : problems) {
    if (++listed[problem.area()] > kMaxProblemsInArea) {
      ++(*list.mutable_omitted())[problem.area()];
    } else {
      *list.add_problems() = std::move(problem);
    }
  }
}

ProblemList ListLocalProblems(Node& node, const Call& call,
                              const v1::ListProblemsRequest& request) {
  std::vector<v1::Problem> problems;
  StringSet own_texts;
  for (const Problem& problem : LocalProblems(node, call.workspace)) {
    own_texts.insert(problem.text);
    problems.push_back(ShowProblem(problem, ""));
  }
  if (request.all_workspaces()) {
    for (const std::string& workspace : LocalWorkspaces(node)) {
      if (workspace == call.workspace || !call.caller->May(Role::kRead, workspace)) continue;
      for (const Problem& problem : LocalProblems(node, workspace)) {
        // Every workspace repeats those of the whole server.
        if (!own_texts.contains(problem.text)) problems.push_back(ShowProblem(problem, workspace));
      }
    }
  }
  ProblemList list;
  FillProblemList(std::move(problems), list);
  return list;
}

// Lists once what several nodes report in the same words. `lists` is by node.
ProblemList MergeProblemLists(const std::map<std::string, ProblemList>& lists) {
  ProblemList merged;
  std::vector<v1::Problem> problems;
  std::map<std::pair<std::string_view, std::string_view>, size_t> places;
  for (const auto& [node, list] : lists) {
    for (const auto& [area, count] : list.omitted()) (*merged.mutable_omitted())[area] += count;
    for (const v1::Problem& problem : list.problems()) {
      const auto [place, is_new] =
          places.try_emplace({problem.other_workspace(), problem.text()}, problems.size());
      if (is_new) problems.push_back(problem);
      auto& nodes = *problems[place->second].mutable_nodes();
      if (std::ranges::find(nodes, node) == nodes.end()) *nodes.Add() = node;
    }
  }
  for (v1::Problem& problem : problems) {
    const bool of_alerting = AreaNamed(problem.area()) >= Problem::Area::kRules;
    if (of_alerting || problem.nodes_size() == std::ssize(lists)) problem.clear_nodes();
  }
  FillProblemList(std::move(problems), merged);
  return merged;
}

ProblemList ListProblems(Node& node, const Call& call, const v1::ListProblemsRequest& request) {
  ProblemList own = ListLocalProblems(node, call, request);
  cluster::Cluster* const cluster = node.cluster();
  if (cluster == nullptr) return own;

  const cluster::Membership& membership = cluster->context().membership;
  std::map<std::string, ProblemList> lists;
  for (const std::string& name : membership.LivePeers()) {  // `own` says which are down
    ProblemList list;
    const absl::Status status = cluster::CallNode(
        cluster->context(), name, fmt::format("/{}", kListProblems), call, request, list);
    if (status.ok()) {
      lists[name] = std::move(list);
    } else {
      *own.add_problems() = ShowProblem(
          {Problem::Area::kCluster, "node_not_answering",
           fmt::format("The problems of the node {} are not known: {}", name, Message(status))},
          "");
    }
  }
  lists[membership.self()] = std::move(own);
  return MergeProblemLists(lists);
}

}  // namespace

std::vector<Problem> ProblemsOnAllNodes(Node& node, std::string_view workspace) {
  if (node.cluster() == nullptr) return LocalProblems(node, workspace);
  const ProblemList list = ListProblems(node, {.workspace = std::string(workspace)}, {});
  std::vector<Problem> problems;
  for (const v1::Problem& problem : list.problems()) {
    const std::string place =
        problem.nodes().empty() ? "" : fmt::format("On {}: ", Join(problem.nodes(), ", "));
    problems.push_back(
        {AreaNamed(problem.area()), problem.code(), place + problem.text(), problem.since_ms()});
  }
  return problems;
}

void AddProblemCall(Node& node, RpcRegistry& rpcs) {
  rpcs.Add(kListProblems, [&node](const Call& call, const v1::ListProblemsRequest& request) {
    return absl::StatusOr<ProblemList>(ListProblems(node, call, request));
  });
}

void AddLocalProblemCall(Node& node, RpcRegistry& rpcs) {
  rpcs.Add(kListProblems, [&node](const Call& call, const v1::ListProblemsRequest& request) {
    return absl::StatusOr<ProblemList>(ListLocalProblems(node, call, request));
  });
}

}  // namespace tocsin::server

// `tocsin cluster`.

#include "base/strings.h"
#include "cli/client/flags.h"
#include "cli/client/table.h"
#include "cli/commands.h"
#include "tocsin/v1/cluster_service.pb.h"

namespace tocsin::cli::client {
namespace {

struct RemoveNodeFlags : ClientFlags {
  const std::string& name = Argument("NAME", "The node", {.required = true});
};

Table NodeTable(const v1::ClusterStatus& status) {
  Table table({{"NODE"},
               {"STATE"},
               {"PARTITIONS", kRight},
               {"SERIES", kRight},
               {"DISK", kRight},
               {"ADDRESS"},
               {"VERSION"}});
  for (const v1::ClusterStatus::Node& node : status.nodes()) {
    const char* state = !node.live() ? "down" : node.leader() ? "leader" : "up";
    table.Add({{node.name(), Style::kBold},
               {fmt::format("{}{}", state, node.leaving() ? ", leaving" : ""),
                node.live() ? Style::kGreen : Style::kRed},
               {std::to_string(node.partitions())},
               {node.live() ? WithCommas(node.active_series()) : ""},
               {node.live() ? CompactNumber(node.disk_bytes()) + "B" : ""},
               {node.address()},
               {node.version()}});
  }
  return table;
}

Table PartitionTable(const v1::ClusterStatus& status) {
  Table table({{"PARTITION", kRight}, {"OWNERS"}});
  for (const v1::ClusterStatus::Partition& partition : status.partitions()) {
    std::vector<std::string> owners;
    for (const v1::ClusterStatus::Owner& owner : partition.owners()) {
      owners.push_back(
          fmt::format("{} ({}{})", owner.node(),
                      owner.state() == "serving" ? "lag " + WithCommas(owner.lag()) : owner.state(),
                      owner.outgoing() ? ", outgoing" : ""));
    }
    table.Add({{std::to_string(partition.number())}, {Join(owners, ", ")}});
  }
  return table;
}

absl::Status ShowCluster(Session& session, const ClientFlags& /*flags*/) {
  ASSIGN_OR_RETURN(
      const auto status,
      session.Call<v1::ClusterStatus>("ClusterService/GetStatus", v1::GetClusterStatusRequest()));
  if (status.problems_size() > 0) session.NoteTrouble();
  if (session.json() || !status.clustered())
    return session.Answer(status, "This is a single node.");
  Print(NodeTable(status).Render(session.terminal()) + "\n");
  session.Show(PartitionTable(status));
  if (!status.partitions().empty() && status.partitions(0).last_record() > 0) {
    const v1::ClusterStatus::Partition& any = status.partitions(0);  // they share the log
    Print(fmt::format("\nThe log of samples holds {}B, up to record {}.\n",
                      CompactNumber(any.log_bytes()), WithCommas(any.last_record())));
  }
  for (const std::string& problem : status.problems()) session.Say(problem, Style::kRed);
  return absl::OkStatus();
}

absl::Status RemoveNode(Session& session, const RemoveNodeFlags& flags) {
  v1::RemoveNodeRequest request;
  request.set_name(flags.name);
  ASSIGN_OR_RETURN(const auto status,
                   session.Call<v1::ClusterStatus>("ClusterService/RemoveNode", request));
  return session.Answer(
      status, fmt::format("The partitions of {} are moving; it exits when they have.", flags.name));
}

}  // namespace

void AddClusterCommands(const Command& app) {
  const Command cluster = app.Group("cluster", "See and change the nodes of a cluster");
  AddCommand(cluster, "status", "Show nodes, partitions and lag; exit with 3 if there is a problem",
             ShowCluster, {"tocsin cluster status --server http://a:9480"});
  AddCommand(cluster, "remove", "Move a node's partitions to the others", RemoveNode,
             {"tocsin cluster remove c"});
}

}  // namespace tocsin::cli::client

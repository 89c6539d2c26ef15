#include "server/cluster/fan_out.h"

#include <algorithm>
#include <list>
#include <map>
#include <memory>
#include <tuple>
#include <utility>

#include "base/status.h"
#include "base/strings.h"
#include "server/cluster/local_reads.h"

namespace tocsin::server::cluster {
namespace {

using Read = wire::PeerRequest::Read;

// One read of several partitions. Each round asks the next owner of every unanswered partition,
// with all nodes in parallel.
class FanOutRead {
 public:
  FanOutRead(const ClusterContext& context, const Read& read, ReadBudget& budget,
             const Selection* only)
      : context_(context), read_(read), budget_(budget), only_(only) {
    const std::shared_ptr<const View> view = context.membership.view();
    for (int partition = 0; partition < context.partitions; ++partition) {
      if (!read.partitions().empty() && std::ranges::count(read.partitions(), partition) == 0)
        continue;
      wanted_[partition].untried = OwnersToAsk(context, *view, partition);
    }
  }

  absl::StatusOr<std::vector<PartitionAnswer>> Run() {
    while (true) {
      ASSIGN_OR_RETURN(const auto by_node, NextRound());
      if (by_node.empty()) break;
      RETURN_IF_ERROR(AskAll(by_node));
      is_first_round_ = false;
    }
    std::vector<PartitionAnswer> answers;
    answers.reserve(wanted_.size());
    for (auto& [partition, wanted] : wanted_) answers.push_back(std::move(wanted.answer));
    return answers;
  }

 private:
  struct Wanted {
    std::vector<std::string> untried;
    std::vector<std::string> failures;
    absl::StatusCode code = absl::StatusCode::kUnavailable;
    bool done = false;
    PartitionAnswer answer;
  };
  struct Asked {
    wire::PeerRequest request;
    std::unique_ptr<PeerAnswer> answer;
  };
  using ByNode = std::map<std::string, std::vector<int>>;

  absl::StatusOr<ByNode> NextRound() {
    ByNode by_node;
    for (auto& [partition, wanted] : wanted_) {
      if (wanted.done) continue;
      if (wanted.untried.empty()) {
        return ErrorMaker{wanted.code}(
            "no owner of {} can answer, and a partial answer would be wrong: {}",
            LogName(partition),
            wanted.failures.empty() ? "it has none yet" : Join(wanted.failures, "; "));
      }
      wanted.answer = {};
      by_node[wanted.untried.front()].push_back(partition);
      wanted.untried.erase(wanted.untried.begin());
    }
    return by_node;
  }

  // The other nodes work while this one reads its share.
  absl::Status AskAll(const ByNode& by_node) {
    const std::string& self = context_.membership.self();
    std::list<Asked> others;
    for (const auto& [node, partitions] : by_node) {
      if (node == self) continue;
      Asked& asked = others.emplace_back();
      *asked.request.mutable_read() = ReadOf(partitions);
      const bool is_last_owner =
          std::ranges::any_of(partitions, [&](int p) { return wanted_.at(p).untried.empty(); });
      asked.answer = context_.peers.Begin(node, asked.request,
                                          is_last_owner ? kLongPeerTimeout : kShortPeerTimeout);
    }
    if (by_node.contains(self)) RETURN_IF_ERROR(ReadHere(by_node.at(self)));
    for (const Asked& asked : others) RETURN_IF_ERROR(TakeAnswer(asked));
    return absl::OkStatus();
  }

  Read ReadOf(const std::vector<int>& partitions) const {
    Read read = read_;
    read.mutable_partitions()->Assign(partitions.begin(), partitions.end());
    // Later, one that is damaged must not fail the others again.
    read.set_together(is_first_round_ && read.kind() == Read::AGGREGATE);
    return read;
  }

  // Returns an error only if it ends the whole read.
  absl::Status NoteFailure(Wanted& wanted, const absl::Status& status) {
    RETURN_IF_ERROR(budget_.Charge(0));
    if (IsQueryError(status)) return status;
    wanted.failures.emplace_back(Message(status));
    if (absl::IsDataLoss(status)) wanted.code = status.code();
    return absl::OkStatus();
  }

  absl::Status Keep(wire::Piece&& piece) {
    if (piece.pieces().empty()) return KeepOne(std::move(piece));
    for (wire::Piece& inner : *piece.mutable_pieces()) RETURN_IF_ERROR(KeepOne(std::move(inner)));
    return absl::OkStatus();
  }

  absl::Status KeepOne(wire::Piece&& piece) {
    const auto is_wanted = [this](int partition) { return wanted_.contains(partition); };
    if (!is_wanted(piece.partition()) || !std::ranges::all_of(piece.also_for(), is_wanted)) {
      return Internal("a node answered for another partition");
    }
    RETURN_IF_ERROR(budget_.Charge(2 * piece.ByteSizeLong() + 400 * piece.totals().size()));
    Wanted& wanted = wanted_.at(piece.partition());
    wanted.done = piece.ends_message();
    for (const int partition : piece.also_for()) wanted_.at(partition).done = wanted.done;
    wanted.answer.pieces.push_back(std::move(piece));
    return absl::OkStatus();
  }

  absl::Status TakeAnswer(const Asked& asked) {
    const absl::Status status =
        asked.answer->Take([this] { return budget_.Charge(0); },
                           [this](wire::Piece&& piece) { return Keep(std::move(piece)); });
    for (const int partition : asked.request.read().partitions()) {
      Wanted& wanted = wanted_.at(partition);
      if (!wanted.done) RETURN_IF_ERROR(NoteFailure(wanted, status));
    }
    return absl::OkStatus();
  }

  absl::Status ReadOwn(const Read& read, const PartitionGroup& group) {
    PartitionAnswer& answer = wanted_.at(group.partitions.front()).answer;
    if (only_ != nullptr) {
      answer.series.store = group.stores.front();
      ASSIGN_OR_RETURN(answer.series.set, answer.series.store->Select(*only_, budget_));
    } else if (read.kind() == Read::AGGREGATE) {
      ASSIGN_OR_RETURN(answer.aggregate, AggregateStores(context_.partition_engine, group.stores,
                                                         FromWire(read.aggregation()), budget_));
    } else {
      if (selections_.empty()) {
        ASSIGN_OR_RETURN(selections_, SelectionsOf(read));
      }
      const auto keep = [this](wire::Piece&& piece) { return Keep(std::move(piece)); };
      PieceWriter out(group.partitions.front(), keep);
      RETURN_IF_ERROR(ReadPartition(*group.stores.front(), read, selections_, budget_, out));
      RETURN_IF_ERROR(out.Finish());
    }
    for (const int partition : group.partitions) wanted_.at(partition).done = true;
    return absl::OkStatus();
  }

  absl::Status ReadHere(const std::vector<int>& partitions) {
    const Read read = ReadOf(partitions);
    for (const PartitionGroup& group :
         AwaitGroups(context_, read, [this] { return budget_.Charge(0); })) {
      absl::Status status = group.status.ok() ? ReadOwn(read, group) : group.status;
      if (status.ok()) continue;
      if (!IsQueryError(status)) {
        status = WithContext(status, "the node " + context_.membership.self());
      }
      for (const int partition : group.partitions) {
        RETURN_IF_ERROR(NoteFailure(wanted_.at(partition), status));
      }
    }
    return absl::OkStatus();
  }

  const ClusterContext& context_;
  const Read& read_;
  ReadBudget& budget_;
  const Selection* const only_;
  std::map<int, Wanted> wanted_;
  std::vector<Selection> selections_;
  bool is_first_round_ = true;
};

}  // namespace

absl::StatusOr<std::vector<PartitionAnswer>> FanOut(const ClusterContext& context, const Read& read,
                                                    ReadBudget& budget, const Selection* only) {
  return FanOutRead(context, read, budget, only).Run();
}

bool ServesHere(const ClusterContext& context, int log) {
  const std::shared_ptr<Replica> replica = context.replicas.Find(log);
  return replica != nullptr && replica->database() != nullptr && replica->error().ok();
}

std::vector<std::string> OwnersToAsk(const ClusterContext& context, const View& view, int log) {
  std::vector<std::string> owners = view.OwnersOf(log);
  const std::string& self = context.membership.self();
  // From this node on, round the alphabet. So a read calls few nodes, and each is called as often.
  std::ranges::sort(owners, {},
                    [&](const std::string& node) { return std::tuple(node < self, node); });
  const auto serves = [&](const std::string& node) {
    if (node == self) return ServesHere(context, log);
    return view.Node(node).CopyOf(log).serving() && !context.peers.IsSuspect(node);
  };
  std::stable_partition(owners.begin(), owners.end(), serves);
  return owners;
}

}  // namespace tocsin::server::cluster

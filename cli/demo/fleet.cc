#include "cli/demo/fleet.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace tocsin::cli {
namespace {

constexpr int kHotNode = 1;
constexpr int kHotCard = 5;

// Rises from 0 to 1 within `ramp` of each hour's `onset`, and falls as quickly at the end.
Signal Incident(Millis onset, Millis ramp) {
  constexpr Millis kLength = 15 * kMinute;
  return [=](Millis time) {
    const Millis elapsed = time - onset - FloorDiv(time - onset, kHour) * kHour;
    const Millis from_edge = std::min(elapsed, kLength - elapsed);
    return std::clamp(static_cast<double>(from_edge) / static_cast<double>(ramp), 0.0, 1.0);
  };
}

}  // namespace

DemoFleet::DemoFleet(Millis start) : start(start) {
  using enum DemoPod::Work;
  const Signal hang = Incident(start + 5 * kSecond, 1);
  const Signal overload = Incident(start + 5 * kSecond, 15 * kSecond);
  // The first pod of each job, and the number of its pods, which are on neighbouring nodes.
  const std::pair<DemoPod, int> jobs[] = {
      {{"research", "llm-pretrain", "label_training_kubeflow_org_job_name", kTraining, 0, 0, 8}, 4},
      {{"vision", "detector-finetune", "label_volcano_sh_job_name", kTraining, 4, 0, 8, hang}, 2},
      {{"research", "notebook", "", kIdle, 6, 0, 4}, 1},
      {{"serving", "chat-8b", "label_ray_io_cluster", kInference, 7, 0, 4, overload}, 1},
      {{"serving", "code-32b", "label_ray_io_cluster", kInference, 7, 4, 4}, 1}};
  for (auto [pod, count] : jobs) {
    const char* role = pod.work == kTraining ? "worker" : pod.work == kIdle ? "gpu" : "server";
    for (; pod.rank < count; ++pod.rank, ++pod.node) {
      pod.name = fmt::format("{}-{}-{}", pod.job, role, pod.rank);
      pod.seed = 1000 * (pods.size() + 1);
      pods.push_back(pod);
    }
  }
}

std::string DemoFleet::NodeName(int node) { return fmt::format("sim-gpu-{:02}", node + 1); }

Labels DemoFleet::Target(std::string_view job, std::string_view instance) {
  return {{"cluster", "simulated"}, {"instance", instance}, {"job", job}};
}

const DemoPod* DemoFleet::Holder(int node, int card) const {
  const auto found = std::ranges::find_if(pods, [=](const DemoPod& pod) {
    return pod.node == node && card >= pod.first_card && card < pod.first_card + pod.cards;
  });
  return found == pods.end() ? nullptr : &*found;
}

Signal DemoFleet::Overheating(int node, int card) const {
  return node == kHotNode && card == kHotCard ? Incident(start, 20 * kSecond) : Steady(0);
}

Signal DemoFleet::Straggling(const DemoPod& pod) const {
  const bool in_slow_job = pod.job == Holder(kDemoSlowNode, 0)->job;
  return in_slow_job ? Incident(start - 4 * kMinute, 20 * kSecond) : Steady(0);
}

}  // namespace tocsin::cli

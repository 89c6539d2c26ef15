// The metrics that the demo's training jobs and inference servers expose.

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <string>

#include "cli/demo/fleet.h"

namespace tocsin::cli {
namespace {

constexpr double kStepSeconds = 2.4;
constexpr double kStragglerFactor = 1.2;
// How long each job had run when the demo started.
constexpr Millis kJobAge = 5 * kHour;

Signal Times(const Signal& signal, double factor) {
  return [=](Millis time) { return signal(time) * factor; };
}

// Keeps its last value while the pod hangs, as a gauge that nobody sets does.
Signal FrozenByHang(const DemoPod& pod, const Signal& signal) {
  return [signal, hang = pod.trouble, last = 0.0](Millis time) mutable {
    if (hang(time) == 0 || last == 0) last = signal(time);
    return last;
  };
}

Labels RankLabels(const DemoPod& pod) {
  return DemoFleet::Target("training", pod.name)
      .With("namespace", pod.kube_namespace)
      .With("training_job", pod.job)
      .With("pod", pod.name)
      .With("node", DemoFleet::NodeName(pod.node))
      .With("rank", std::to_string(pod.rank));
}

// All ranks of a job wait for its straggler, so only the compute time shows which one it is.
void AddRank(const DemoPod& pod, const Signal& straggling, Signals& signals) {
  const Labels labels = RankLabels(pod);
  const auto add = [&](std::string_view name, const Signal& value) {
    signals.AddGauge(name, labels, FrozenByHang(pod, value));
  };
  const auto slowed = [&](const Signal& usual, double factor) {
    return Blend(usual, Times(usual, factor), straggling);
  };
  signals.AddGauge("training_running", labels, Steady(1));
  signals.AddCounter(
      "training_step", labels,
      Blend(slowed(Steady(1 / kStepSeconds), 1 / kStragglerFactor), Steady(0), pod.trouble));
  add("training_step_duration_seconds",
      slowed(Wandering(kStepSeconds, 0.06, pod.job.size()), kStragglerFactor));
  add("training_compute_seconds",
      slowed(Wandering(2.05, 0.03, pod.seed), pod.node == kDemoSlowNode ? kStragglerFactor : 1));
  add("training_data_loading_seconds", Wandering(0.22, 0.07, pod.seed + 1));
  add("training_samples_per_second",
      slowed(Wandering(107, 3, pod.job.size()), 1 / kStragglerFactor));
}

// What only the first rank reports.
void AddRun(const DemoPod& pod, Millis began, Signals& signals) {
  const Labels labels = RankLabels(pod);
  const Signal hours = [began](Millis time) { return static_cast<double>(time - began) / kHour; };
  const Signal noise = Wandering(0, 0.04, pod.seed);
  signals.AddGauge("training_loss", labels, FrozenByHang(pod, [=](Millis time) {
                     return 1.7 + 4 / (1 + hours(time)) + noise(time);
                   }));
  signals.AddGauge("training_learning_rate", labels, FrozenByHang(pod, [=](Millis time) {
                     return 3e-4 / std::sqrt(1 + hours(time));
                   }));
  signals.AddGauge("checkpoint_size_bytes", labels, Steady(1.6e10));
  constexpr std::array kRestoreBounds = {1.0, 5.0, 10.0, 30.0, 60.0};
  signals.AddHistogram("checkpoint_restore_duration_seconds", labels, kRestoreBounds,
                       Steady(1.0 / 2400), Steady(2));

  for (const int version : {1, 2}) {
    const Labels model = DemoFleet::Target("evaluation", pod.job)
                             .With("namespace", pod.kube_namespace)
                             .With("training_job", pod.job)
                             .With("model", pod.job)
                             .With("model_version", fmt::format("v{}", version));
    double score = 0.84 + 0.03 * version;
    for (const char* name : {"model_recall", "model_f1", "model_precision", "model_accuracy"}) {
      signals.AddGauge(name, model, Wandering(score, 0.004, pod.seed + version));
      score += 0.015;
    }
  }
}

void AddPipelines(Signals& signals) {
  const Labels labels = DemoFleet::Target("argo", "sim-control:9090").With("namespace", "research");
  signals.AddCounter("argo_workflows_total_count", labels.With("phase", "Succeeded"),
                     Steady(1.0 / 600));
  signals.AddCounter("argo_workflows_total_count", labels.With("phase", "Failed"), Steady(0));
}

void AddServer(const DemoPod& pod, Signals& signals) {
  const Labels labels = DemoFleet::Target("vllm", pod.name + ":8000")
                            .With("namespace", pod.kube_namespace)
                            .With("pod", pod.name)
                            .With("model_name", pod.job)
                            .With("engine", "0");
  const auto swamped = [&](double usual, double troubled) {
    return Blend(Wandering(usual, usual / 5, pod.seed),
                 Wandering(troubled, troubled / 50, pod.seed), pod.trouble);
  };
  const Signal requests = swamped(14, 19);
  constexpr std::array kFirstTokenBounds = {0.02, 0.04, 0.06, 0.08, 0.1,  0.25, 0.5, 0.75,
                                            1.0,  2.5,  5.0,  7.5,  10.0, 20.0, 40.0};
  constexpr std::array kRequestBounds = {0.3,  0.5,  0.8,  1.0,  1.5,  2.0,  2.5,   5.0,
                                         10.0, 15.0, 20.0, 30.0, 40.0, 60.0, 120.0, 240.0};
  constexpr std::array kTokenBounds = {0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.5};
  signals.AddHistogram("vllm:time_to_first_token_seconds", labels, kFirstTokenBounds, requests,
                       swamped(0.12, 6));
  signals.AddHistogram("vllm:e2e_request_latency_seconds", labels, kRequestBounds, requests,
                       swamped(2.2, 14));
  signals.AddHistogram("vllm:inter_token_latency_seconds", labels, kTokenBounds,
                       Times(requests, 210), swamped(0.012, 0.04));
  signals.AddCounter("vllm:request_success_total", labels.With("finished_reason", "stop"),
                     Times(requests, 0.9998));
  signals.AddCounter("vllm:request_success_total", labels.With("finished_reason", "error"),
                     Times(requests, 0.0002));
  signals.AddCounter("vllm:prompt_tokens_total", labels, Times(requests, 1150));
  signals.AddCounter("vllm:generation_tokens_total", labels, Times(requests, 210));
  signals.AddCounter("vllm:prefix_cache_queries_total", labels, Times(requests, 1150));
  signals.AddCounter("vllm:prefix_cache_hits_total", labels, swamped(9000, 7500));
  signals.AddCounter("vllm:num_preemptions_total", labels, swamped(0, 1.5));
  signals.AddGauge("vllm:kv_cache_usage_perc", labels, swamped(0.42, 0.97));
  signals.AddGauge("vllm:num_requests_running", labels, Whole(swamped(31, 150)));
  signals.AddGauge("vllm:num_requests_waiting", labels, Whole(swamped(0, 115)));
}

}  // namespace

void AddWorkloadSignals(const DemoFleet& fleet, Signals& signals) {
  AddPipelines(signals);
  for (const DemoPod& pod : fleet.pods) {
    if (pod.work == DemoPod::Work::kInference) AddServer(pod, signals);
    if (pod.work != DemoPod::Work::kTraining) continue;
    AddRank(pod, fleet.Straggling(pod), signals);
    if (pod.rank == 0) AddRun(pod, fleet.start - kJobAge, signals);
  }
}

}  // namespace tocsin::cli

// The demo's made-up cluster: who runs where, and what goes wrong when.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "cli/demo/signals.h"

namespace tocsin::cli {

inline constexpr int kDemoNodes = 8;
inline constexpr int kDemoCardsPerNode = 8;
inline constexpr int kDemoSlowNode = 3;

struct DemoPod {
  enum class Work { kTraining, kInference, kIdle };

  std::string_view kube_namespace;
  std::string_view job;
  std::string_view job_label;  // of kube_pod_labels; empty if no launcher made the pod
  Work work = Work::kIdle;
  int node = 0;
  int first_card = 0;
  int cards = 0;
  // How severe the pod's incident is, from 0 to 1: a job hangs, or a server is overloaded.
  Signal trouble = Steady(0);
  std::string name;
  int rank = 0;
  uint64_t seed = 0;
};

struct DemoFleet {
  // The incidents begin seconds after `start`, last a quarter of an hour, and recur every hour,
  // in the past too.
  explicit DemoFleet(Millis start);

  static std::string NodeName(int node);
  // What a scrape adds to each series, with `cluster="simulated"`.
  static Labels Target(std::string_view job, std::string_view instance);

  // Null for a free card.
  const DemoPod* Holder(int node, int card) const;
  // How far the card has overheated, from 0 to 1.
  Signal Overheating(int node, int card) const;
  // How far a worker of the pod's job has slowed down, from 0 to 1. It is the one on
  // kDemoSlowNode, and it began some minutes before `start`.
  Signal Straggling(const DemoPod& pod) const;

  Millis start;
  std::vector<DemoPod> pods;
};

// What dcgm-exporter, node_exporter, cAdvisor and kube-state-metrics would report.
void AddExporterSignals(const DemoFleet& fleet, Signals& signals);
// What the training code and vLLM would report.
void AddWorkloadSignals(const DemoFleet& fleet, Signals& signals);
// What a gateway in front of the models would report. It has a daily rhythm.
void AddTrafficSignals(const DemoFleet& fleet, Signals& signals);

}  // namespace tocsin::cli

// The packs' alerts end as recovered only when data shows it. All series are made up.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>

#include "base/strings.h"
#include "tests/rules/alerting_rig.h"
#include "tests/support/status_matchers.h"

namespace tocsin::rules {
namespace {

enum class Outcome { kHeals, kScrapeFails, kSenderStops };

struct Source {
  std::string series;
  // What it is in this minute, if the trouble has lasted for `bad_minutes` so far.
  std::function<double(int minute, int bad_minutes, bool is_bad)> value;
  bool stays = false;  // it is another sender's, which goes on
};

Source Gauge(std::string series, double good, double bad, bool stays = false) {
  return {std::move(series), [=](int, int, bool is_bad) { return is_bad ? bad : good; }, stays};
}

Source Counter(std::string series, double good, double bad, bool stays = false) {
  return {std::move(series),
          [=](int minute, int bad_minutes, bool) {
            return good * (minute - bad_minutes) + bad * bad_minutes;
          },
          stays};
}

// It becomes `value` when the trouble starts, and stays so.
Source Event(std::string series, double value) {
  return {std::move(series),
          [=](int, int bad_minutes, bool) { return bad_minutes > 0 ? value : 0; }};
}

struct EndingCase {
  std::string name;
  std::string packs;
  std::string alert;
  std::vector<Source> sources;
  int good_minutes = 1;
  int bad_minutes = 4;
  int minutes_after = 8;
};

// All that was told of the alert, such as "firing data_stopped".
std::string StatesTold(const EndingCase& c, Outcome outcome) {
  AlertingRig rig;
  EXPECT_OK(rig.Load("groups: []", "packs: " + c.packs));
  const int end = c.good_minutes + c.bad_minutes;
  int bad_minutes = 0;
  for (int minute = 0; minute < end + c.minutes_after; ++minute) {
    const bool is_bad = minute >= c.good_minutes && minute < end;
    bad_minutes += is_bad ? 1 : 0;
    const bool is_gone = minute >= end && outcome != Outcome::kHeals;
    if (outcome == Outcome::kScrapeFails) rig.Write("up{job='j', instance='a'}", is_gone ? 0 : 1);
    for (const Source& source : c.sources) {
      if (!is_gone || source.stays) {
        rig.Write(source.series, source.value(minute, bad_minutes, is_bad));
      } else if (outcome == Outcome::kScrapeFails && minute == end) {
        rig.Write(source.series, StaleMarker());
      }
    }
    rig.Run();
  }
  std::vector<std::string_view> states;
  for (const Notice& notice : rig.notices) {
    for (const NoticeAlert& alert : notice.alerts) {
      if (alert.labels.Get("alertname") != c.alert) continue;
      const std::string_view state = alert.firing() ? "firing" : EndingName(alert.state);
      if (states.empty() || states.back() != state) states.push_back(state);
    }
  }
  return Join(states, " ");
}

std::vector<EndingCase> EndingCases() {
  const auto pack = [](std::string_view name, std::string_view params) {
    return fmt::format("{{name: {}, notify: [team], interval: 1m, params: {{{}}}}}", name, params);
  };
  const std::string inference = "[" + pack("inference", "error_for: 0s, kv_cache_for: 0s") + "]";
  const std::string gpu =
      "[" +
      pack("gpu",
           "hot_for: 1m, missing_for: 0s, count_for: 0s, memory_window: 3m, memory_for: 0s") +
      "]";
  const std::string kubernetes =
      "[" + pack("kubernetes", "use_for: 0s, pending_for: 0s, control_for: 0s") + "]";
  const std::string training = "[" + pack("training", "straggler_for: 0s, hang_for: 0s") + "]";
  const std::string server = "model_name='m', job='j', instance='a'";
  const std::string card = "{Hostname='n', gpu='0', pod='w'}";
  const std::string container = "namespace='ml', pod='p', container='c'";
  const Source served = Counter("vllm:request_success_total{" + server + "}", 600, 480);
  const Source failed = Counter("http_requests_total{status='500', job='j', instance='a'}", 0, 120);
  const Source timed =
      Counter("vllm:e2e_request_latency_seconds_bucket{le='+Inf', " + server + "}", 600, 480);
  const Source replica =
      Counter("vllm:request_success_total{model_name='m', job='j', instance='b'}", 60, 60, true);
  const auto with_burst = [](int minute, int bad_minutes, bool) {
    return 60.0 * minute + (bad_minutes > 0 ? 600 : 0);
  };
  return {
      {"OneServerFails", inference, "InferenceErrorRateHigh", {served, failed, timed}},
      {"OneOfTwoServersFails", inference, "InferenceErrorRateHigh", {served, failed, replica}},
      {"FullCache",
       inference,
       "InferenceKvCacheSaturated",
       {Gauge("vllm:kv_cache_usage_perc{" + server + "}", 0.5, 0.99),
        Counter("vllm:num_preemptions_total{" + server + "}", 0, 5)}},
      {"FailedRemap",
       gpu,
       "GpuRowRemapFailed",
       {Gauge("DCGM_FI_DEV_ROW_REMAP_FAILURE" + card, 0, 1)}},
      {"Throttling",
       gpu,
       "GpuThermalThrottling",
       {Gauge("DCGM_FI_DEV_GPU_UTIL" + card, 99, 99),
        Counter("DCGM_FI_DEV_THERMAL_VIOLATION" + card, 0, 30e9)}},
      {"MemoryLeak",
       gpu,
       "GpuMemoryRunningOut",
       {Counter("DCGM_FI_DEV_FB_USED_PERCENT" + card, 0, 0.05),
        Gauge("DCGM_FI_DEV_GPU_UTIL" + card, 99, 99)},
       1,
       8},
      {"TooFewCards",
       gpu,
       "GpuCountLow",
       {Gauge("DCGM_FI_DEV_GPU_UTIL" + card, 99, 99),
        Gauge("kube_pod_container_resource_limits{resource='nvidia_com_gpu', pod='w'}", 1, 2)}},
      {"PortDown",
       gpu,
       "FabricPortDown",
       {Gauge("node_infiniband_state_id{node='n', device='d', port='1'}", 4, 1)}},
      {"NearLimit",
       kubernetes,
       "KubernetesNearMemoryLimit",
       {Gauge("container_memory_working_set_bytes{" + container + "}", 50, 99),
        Gauge("kube_pod_container_resource_limits{resource='memory', " + container + "}", 100,
              100)}},
      {"Pending",
       kubernetes,
       "KubernetesPodPending",
       {Gauge("kube_pod_status_phase{phase='Pending', pod='p'}", 0, 1)}},
      {"XidWhoseWindowPassesNext",
       "[" + pack("gpu", "fault_window: 4m") + "]",
       "GpuXidCardLost",
       {Gauge("DCGM_FI_DEV_GPU_UTIL" + card, 99, 99), Event("DCGM_FI_DEV_XID_ERRORS" + card, 79)}},
      {"OomKillWhoseWindowPassesNext",
       "[" + pack("kubernetes", "restart_window: 6m") + "]",
       "KubernetesOomKilled",
       {Event("container_oom_events_total{" + container + "}", 1)}},
      {"FailedRunWhoseWindowPassesNext",
       "[" + pack("training", "pipeline_window: 6m") + "]",
       "TrainingPipelineFailed",
       {Event("training_operator_jobs_failed_total{framework='f'}", 1)}},
      {"OneOfTwoApiServersFails",
       kubernetes,
       "KubernetesApiErrors",
       {Counter("apiserver_request_total{code='500', job='j', instance='a'}", 0, 600),
        Counter("apiserver_request_total{code='500', job='j', instance='b'}", 0, 0, true),
        Counter("apiserver_request_total{code='200', job='j', instance='b'}", 600, 600, true)}},
      {"OneOfTwoSchedulersFails",
       kubernetes,
       "KubernetesSchedulerErrors",
       {Counter("scheduler_schedule_attempts_total{result='error', job='j', instance='a'}", 0, 9),
        Counter("scheduler_schedule_attempts_total{result='error', instance='b'}", 0, 0, true)}},
      {"OneOfTwoControllersLags",
       kubernetes,
       "KubernetesControllerBacklog",
       {Gauge("workqueue_depth{name='q', job='j', instance='a'}", 0, 1e6),
        Gauge("workqueue_depth{name='q', job='j', instance='b'}", 0, 0, true)}},
      {"PodWithOneBurstOfSlowRequests",
       "[" + pack("inference", "latency_for: 0s") + "]",
       "InferencePodRequestsSlow",
       {Counter("inference_request_duration_seconds_bucket{le='0.5', pod='p'}", 60, 60),
        {"inference_request_duration_seconds_bucket{le='1000', pod='p'}", with_burst},
        {"inference_request_duration_seconds_bucket{le='+Inf', pod='p'}", with_burst}},
       1,
       2},
      {"Straggler",
       training,
       "TrainingStraggler",
       {Gauge("training_compute_seconds{training_job='t', rank='0'}", 1, 3)},
       20,
       6},
      {"LossSpike",
       training,
       "TrainingLossSpike",
       {{"training_loss{training_job='t'}",
         [](int minute, int, bool is_bad) { return (is_bad ? 9 : 3) - 0.001 * minute; }}},
       20,
       7},
      {"HangOnANodeThatGoesSilent",
       training,
       "TrainingHung",
       {Counter("training_step{training_job='t'}", 10, 0),
        Gauge("job:gpus_allocated{training_job='t'}", 1, 1),
        Gauge("card:gpu_utilization_percent{training_job='t', node='n'}", 99, 99),
        Gauge("card:gpu_utilization_percent{node='other'}", 0, 0, true)},
       4,
       8},
  };
}

class PackEndingTest : public testing::TestWithParam<EndingCase> {};

TEST_P(PackEndingTest, RecoversOnlyWhenDataShowsIt) {
  EXPECT_EQ(StatesTold(GetParam(), Outcome::kHeals), "firing recovered");
  for (const Outcome outcome : {Outcome::kScrapeFails, Outcome::kSenderStops}) {
    EXPECT_THAT(StatesTold(GetParam(), outcome), testing::AnyOf("firing", "firing data_stopped"))
        << (outcome == Outcome::kScrapeFails ? "a failed scrape" : "a sender that stops");
  }
}

INSTANTIATE_TEST_SUITE_P(Packs, PackEndingTest, testing::ValuesIn(EndingCases()),
                         [](const auto& each) { return each.param.name; });

// A rule that does not compare with a number ends as recovered whenever its series are missing.
TEST(PackRulesTest, EachAlertOnOutsideDataCanTellMissingFromHealthy) {
  AlertingRig rig;
  ASSERT_OK(rig.Load("groups: []", "packs: [gpu, training, inference, kubernetes]"));
  const std::vector<GroupSnapshot> groups = rig.alerting().Groups(kDefaultWorkspace);
  ASSERT_EQ(groups.size(), 4);
  for (const GroupSnapshot& group : groups) {
    for (const RuleSnapshot& each : group.rules) {
      EXPECT_TRUE(!each.rule->alerting() || each.rule->compares()) << each.rule->name;
    }
  }
}

}  // namespace
}  // namespace tocsin::rules

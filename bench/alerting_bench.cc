// Alerting at scale, over a real store and a real state database.

#include <benchmark/benchmark.h>

#include <chrono>
#include <cmath>
#include <ctime>
#include <numbers>
#include <random>
#include <thread>

#include "base/thread_pool.h"
#include "bench/scratch_store.h"
#include "rules/anomaly/detector.h"
#include "rules/insight/backtest.h"
#include "rules/model/rule_loader.h"

namespace tocsin::rules {
namespace {

// Nothing listens on the discard port; only benchmarks that never deliver for real fire.
constexpr std::string_view kBenchContacts = R"(
contacts: [{name: on-call, webhook: "http://127.0.0.1:9/hook"}]
contact_groups: [{name: team, contacts: [on-call]}]
route: {group_wait: 0s, group_interval: 1m}
)";

class AlertingBench {
 public:
  AlertingBench(const Clock& clock, std::string_view rule_file) : series_(clock) {
    std::vector<std::string> warnings;
    config_ = ParseAlertingConfig(ParseYaml(kBenchContacts, "bench").value(), ".").value();
    config_.groups = ParseRuleFile(rule_file, "bench", warnings).value();
  }

  Store& store() { return series_.store(); }

  std::unique_ptr<Alerting> Open(const Clock& clock) {
    const auto write = [this](std::string_view workspace, std::span<const LabelledSample> samples) {
      return store().Write(workspace, samples);
    };
    return Alerting::Open({clock, *state_, store(), engine_, write}, {}, config_).value();
  }

 private:
  ScratchStore series_;
  std::unique_ptr<KeyValueStore> state_ = OpenKeyValueStore(series_.folder() / "state").value();
  ThreadPool pool_;
  query::Engine engine_{{}, &pool_};
  AlertingConfig config_;
};

// `metrics` metrics, each on eight cards of `cards / 8` nodes.
std::vector<LabelledSample> CardSeries(int metrics, int cards) {
  std::vector<LabelledSample> series;
  for (int metric = 0; metric < metrics; ++metric) {
    for (int card = 0; card < cards; ++card) {
      series.push_back({{{"__name__", fmt::format("metric_{}", metric)},
                         {"node", fmt::format("node-{}", card / 8)},
                         {"gpu", std::to_string(card % 8)}}});
    }
  }
  return series;
}

template <typename Value>
void Scrape(Store& store, std::vector<LabelledSample>& series, Millis time, const Value& value) {
  for (size_t i = 0; i < series.size(); ++i) series[i].sample = {time, value(i)};
  TOCSIN_CHECK(store.Write(kDefaultWorkspace, series).value().refused == 0);
}

// 10,000 rules in 500 groups, each rule over the eight cards of one node, on the real clock and
// threads, while 100,000 series are written every 15 s.
void BM_TenThousandRules(benchmark::State& state) {
  constexpr Millis kInterval = 15 * kSecond;
  constexpr int kRounds = 4;
  const char* const forms[] = {
      "expr: '{} > 200', for: 1m", "expr: 'avg by (node) (rate({}[5m])) > 200'",
      "metric: '{}', statistic: p95, period: 5m, levels: {{info: {{op: '>', threshold: 200}}}}"};
  std::string rules = "groups:\n";
  for (int rule = 0; rule < 10'000; ++rule) {
    if (rule % 20 == 0)
      rules += fmt::format("- name: g{}\n  interval: 15s\n  notify: [team]\n  rules:\n", rule);
    const std::string selector = fmt::format("metric_{}{{node=\"node-{}\"}}", rule % 20, rule / 20);
    rules += fmt::format("  - {{alert: R{}, {}}}\n", rule,
                         fmt::format(fmt::runtime(forms[rule % 3]), selector));
  }
  const SystemClock clock;
  AlertingBench bench(clock, rules);
  std::vector<LabelledSample> series = CardSeries(20, 5000);
  std::mt19937_64 random(1);
  const auto noise = [&](size_t /*series*/) { return static_cast<double>(random() % 100); };
  Millis time = clock.Now() - 40 * kInterval;
  for (; time <= clock.Now(); time += kInterval) Scrape(bench.store(), series, time, noise);

  const std::unique_ptr<Alerting> alerting = bench.Open(clock);
  for ([[maybe_unused]] auto once : state) {
    alerting->Start();
    for (const Millis end = clock.Now() + kRounds * kInterval; clock.Now() < end;) {
      if (time <= clock.Now())
        Scrape(bench.store(), series, std::exchange(time, time + kInterval), noise);
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
    alerting->Stop();
  }
  const CheckStats stats = alerting->Stats().checks;
  state.counters["checks"] = static_cast<double>(stats.checks);
  state.counters["missed_checks"] = static_cast<double>(stats.missed_checks);
  state.counters["failed_checks"] = static_cast<double>(stats.failed_checks);
}
BENCHMARK(BM_TenThousandRules)
    ->Iterations(1)
    ->MeasureProcessCPUTime()
    ->UseRealTime()
    ->Unit(benchmark::kSecond);

// One check finds 10,000 alerts and the next finds them recovered; both are committed and handed
// to a sender that only counts.
void BM_AlertStorm(benchmark::State& state) {
  ManualClock clock(SystemClock().Now());
  AlertingBench bench(clock,
                      R"(groups: [{name: g, query_offset: 0s, notify: [team], rules: [{alert: Hot,
      expr: metric_0 > 90, annotations: {summary: "{{ $labels.node }} is at {{ $value | humanize }}"}}]}])");
  std::vector<LabelledSample> series = CardSeries(1, 10'000);
  const std::unique_ptr<Alerting> alerting = bench.Open(clock);
  double notices = 0;
  double alerts = 0;
  for ([[maybe_unused]] auto round : state) {
    for (const double value : {95.0, 50.0}) {
      clock.Advance(kMinute);
      Scrape(bench.store(), series, clock.Now() - kMinute,
             [&](size_t /*series*/) { return value; });
      TOCSIN_CHECK(alerting->RunDue().ok());
      alerting->notify().outbox().DeliverDue(clock.Now(),
                                             [&](const Destination&, const Notice& notice) {
                                               ++notices;
                                               alerts += static_cast<double>(notice.alerts.size());
                                               return SendResult();
                                             });
    }
  }
  state.counters["notices"] = {notices, benchmark::Counter::kAvgIterations};
  state.counters["alerts_told"] = {alerts, benchmark::Counter::kAvgIterations};
}
BENCHMARK(BM_AlertStorm)->UseRealTime()->Unit(benchmark::kMillisecond);

// A week of one-minute checks over 1,000 series, which wander so that about 1% are too hot.
void BM_BacktestWeek(benchmark::State& state) {
  ManualClock clock(SystemClock().Now());
  AlertingBench bench(clock,
                      R"(groups: [{name: g, interval: 1m, notify: [team], rules: [{alert: Hot,
      metric: metric_0, statistic: avg, period: 5m, op: ">",
      levels: {warning: {threshold: 80, times: 3}, critical: {threshold: 90}}}]}])");
  std::vector<LabelledSample> series = CardSeries(1, 1000);
  std::vector<double> heat(series.size());
  std::mt19937_64 random(1);
  std::normal_distribution<double> step(0, 1.2);
  const Millis start = clock.Now() - 7 * kDay;
  for (Millis time = start; time <= clock.Now(); time += kMinute) {
    Scrape(bench.store(), series, time,
           [&](size_t i) { return std::round(60 + (heat[i] = heat[i] * 0.99 + step(random))); });
  }
  TOCSIN_CHECK(bench.store().Flush().ok());

  const std::unique_ptr<Alerting> alerting = bench.Open(clock);
  for ([[maybe_unused]] auto round : state) {
    const v1::BacktestResponse result =
        Backtest(*alerting, {alerting->config()->groups[0], start, clock.Now()}).value();
    state.counters["checks"] = static_cast<double>(result.checks());
    state.counters["times_fired"] = static_cast<double>(result.times_fired());
    state.counters["notices"] = static_cast<double>(result.recipients().at(0).notices());
  }
}
BENCHMARK(BM_BacktestWeek)->UseRealTime()->Unit(benchmark::kSecond);

// One anomaly rule over series that have a daily rhythm and a sample a minute. It starts with three
// weeks of them on disk, and is then checked each minute for 25 hours, so that its daily reading of
// the whole past counts too. `cores` is the CPU time of those checks, over the time that they span.
void BM_AnomalyRule(benchmark::State& state) {
  constexpr Millis kChecked = 25 * kHour;
  ManualClock clock(SystemClock().Now() - kHistoryHours * kHour - kChecked);
  AlertingBench bench(clock, R"(groups: [{name: g, interval: 1m, notify: [team], rules: [
      {alert: Odd, metric: metric_0, statistic: avg, period: 5m, anomaly: {}}]}])");
  std::vector<LabelledSample> series = CardSeries(1, static_cast<int>(state.range(0)));
  std::mt19937_64 random(1);
  const auto next_minute = [&] {
    clock.Advance(kMinute);
    const double usual = 100 + 50 * std::sin(2 * std::numbers::pi * clock.Now() / kDay);
    Scrape(bench.store(), series, clock.Now(),
           [&](size_t /*series*/) { return std::round(usual) + random() % 10; });
    if (clock.Now() % kDay < kMinute) TOCSIN_CHECK(bench.store().Flush().ok());
  };
  for (int minute = 0; minute < kHistoryHours * 60; ++minute) next_minute();

  const std::unique_ptr<Alerting> alerting = bench.Open(clock);
  const auto cpu_seconds_of_check = [&] {
    next_minute();
    const std::clock_t before = std::clock();
    TOCSIN_CHECK(alerting->RunDue().ok());
    return static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
  };
  for ([[maybe_unused]] auto once : state) {
    state.counters["cold_start_cpu_s"] = cpu_seconds_of_check();
    double seconds = 0;
    for (Millis time = 0; time < kChecked; time += kMinute) seconds += cpu_seconds_of_check();
    state.counters["cores"] = seconds * kSecond / kChecked;
  }
  const RuleStatus status = alerting->Groups(kDefaultWorkspace).front().rules.front().status;
  state.counters["series_judged"] = static_cast<double>(status.series - status.learning);
  state.counters["failed_checks"] = static_cast<double>(alerting->Stats().checks.failed_checks);
}
BENCHMARK(BM_AnomalyRule)->Arg(200)->Arg(10'000)->Iterations(1)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace tocsin::rules

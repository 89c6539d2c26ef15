#include "base/strings.h"
#include "tests/server/api/read_fixture.h"
#include "tests/support/status_matchers.h"
#include "tocsin/v1/query_service.pb.h"

namespace tocsin::server {
namespace {

// "name allocated/idle" for each row with any hours; the name of an hour of the day is its number.
std::string HoursText(const google::protobuf::RepeatedPtrField<v1::GpuHours>& rows,
                      const std::string& dimension = "") {
  std::vector<std::string> texts;
  for (int i = 0; i < rows.size(); ++i) {
    if (rows[i].allocated_hours() == 0) continue;
    texts.push_back(fmt::format("{} {:.6g}/{:.6g}",
                                dimension.empty() ? std::to_string(i)
                                : rows[i].dimensions().contains(dimension)
                                    ? rows[i].dimensions().at(dimension)
                                    : "none",
                                rows[i].allocated_hours(), rows[i].idle_hours()));
  }
  return Join(texts, ", ");
}

class GpuHoursTest : public ReadFixture {
 protected:
  GpuHoursTest() { clock_.Set(400 * kDay); }

  // A job that is counted at each step from `start`, and ends at `end`.
  void AddJob(std::string_view space, std::string_view job, Millis start, Millis end, double cards,
              double idle, Millis step = 30 * kSecond) {
    for (const auto& [metric, count] :
         {std::pair("job:gpus_allocated", cards), std::pair("job:gpus_idle", idle)}) {
      std::vector<Sample> samples;
      for (Millis time = start; time < end; time += step) samples.push_back({time, count});
      samples.push_back({end, StaleMarker()});
      Add(metric, {{"namespace", space}, {"training_job", job}}, samples);
    }
  }

  // A series that has `value` from the start of one hour to that of another.
  void AddHours(const std::string& metric, const Labels& labels, int from, int to, double value) {
    std::vector<Sample> samples;
    for (Millis time = from * kHour; time < to * kHour; time += 5 * kMinute)
      samples.push_back({time, value});
    samples.push_back({to * kHour, StaleMarker()});
    Add(metric, labels, samples);
  }

  std::string HoursBy(const std::string& label) {
    return HoursText(Report(R"({"start": "0", "group_by": ")" + label + R"("})").groups(), label);
  }

  v1::GetGpuHoursResponse Report(std::string_view json) {
    return Parts<v1::GetGpuHoursResponse>("GetGpuHours", json).value().at(0);
  }
};

TEST_F(GpuHoursTest, SumsByJobNamespaceAndHourOfDay) {
  AddJob("a", "busy", 23 * kHour, 25 * kHour, 8, 0);
  AddJob("a", "lazy", 24 * kHour, 24 * kHour + 30 * kMinute, 4, 2, 7 * kSecond);
  AddJob("b", "busy", 48 * kHour, 51 * kHour, 1, 1);
  const v1::GetGpuHoursResponse all = Report(R"({"start": "1970-01-01"})");
  EXPECT_EQ(HoursText(all.jobs(), "training_job"), "busy 3/3, lazy 2/1, busy 16/0");
  EXPECT_EQ(HoursText(all.namespaces(), "namespace"), "b 3/3, a 18/1");
  EXPECT_EQ(HoursText(all.hours_of_day()), "0 11/2, 1 1/1, 2 1/1, 23 8/0");
  EXPECT_NEAR(all.total().idle_percent(), 100.0 * 4 / 21, 1e-9);

  const v1::GetGpuHoursResponse cut = Report(
      R"({"start": "1970-01-01", "limit": 1, "filters": [{"name": "namespace", "values": ["a"]}]})");
  EXPECT_EQ(HoursText(cut.jobs(), "training_job"), "lazy 2/1");
  EXPECT_TRUE(cut.truncated());
  EXPECT_NEAR(cut.total().allocated_hours(), 18, 1e-9);
}

TEST_F(GpuHoursTest, GroupsByALabelOfThePodTheExporterTheNamespaceOrTheNode) {
  const auto add_pod = [&](std::string_view space, std::string_view pod, double cards) {
    AddHours("pod:gpus_allocated", {{"namespace", space}, {"pod", pod}, {"node", pod}}, 1, 2,
             cards);
  };
  add_pod("a", "p", 1);
  add_pod("a", "q", 2);
  add_pod("a", "r", 4);
  add_pod("b", "s", 8);
  add_pod("b", "t", 16);
  AddHours("pod:gpus_allocated", {{"training_job", "4711"}, {"node", "n"}}, 1, 2, 32);
  AddHours(
      "kube_pod_labels",
      {{"namespace", "a"}, {"pod", "p"}, {"label_team", "pod"}, {"label_acme_io_cost_center", "7"}},
      1, 2, 1);
  AddHours("DCGM_FI_DEV_GPU_UTIL_RATIO",
           {{"exported_namespace", "a"}, {"exported_pod", "q"}, {"pod", "x"}, {"team", "gpu"}}, 1,
           2, 1);
  AddHours("DCGM_FI_DEV_GPU_UTIL", {{"Hostname", "n"}, {"team", "target"}}, 1, 2, 1);
  AddHours("kube_namespace_labels", {{"namespace", "a"}, {"label_team", "namespace"}}, 1, 2, 1);
  AddHours("kube_node_labels", {{"node", "s"}, {"label_team", "node"}}, 1, 2, 1);
  AddHours("card:info", {{"node", "n"}, {"model", "T4"}}, 1, 2, 1);
  EXPECT_EQ(HoursBy("team"), "target 32/0, none 16/0, node 8/0, namespace 4/0, gpu 2/0, pod 1/0");
  EXPECT_EQ(HoursBy("acme.io/costCenter"), "none 62/0, 7 1/0");
  EXPECT_EQ(HoursBy("model"), "T4 32/0, none 31/0");
  EXPECT_EQ(HoursBy("namespace"), "none 32/0, b 24/0, a 7/0");
}

TEST_F(GpuHoursTest, SplitsTheHoursWhenALabelChanges) {
  AddHours("pod:gpus_allocated", {{"namespace", "a"}, {"pod", "p"}}, 20, 27, 1);
  AddHours("pod:gpus_idle", {{"namespace", "a"}, {"pod", "p"}}, 21, 23, 1);
  AddHours("kube_namespace_labels", {{"namespace", "a"}, {"label_team", "old"}}, 20, 22, 1);
  AddHours("kube_namespace_labels", {{"namespace", "a"}, {"label_team", "new"}}, 22, 27, 1);
  EXPECT_EQ(HoursBy("team"), "new 5/1, old 2/1");
}

TEST_F(GpuHoursTest, SumsOnlyTheLatestCurrencyAndCountsTheOtherHoursAsUnpriced) {
  AddJob("a", "j", kHour, 5 * kHour, 2, 1, 5 * kMinute);
  for (const auto& [currency, from] : {std::pair("USD", 2), std::pair("EUR", 3)}) {
    const Labels job = {{"namespace", "a"}, {"training_job", "j"}, {"currency", currency}};
    const int to = 2 * from - 1;
    AddHours("gpu:price_per_hour", {{"currency", currency}}, from, to, 3);
    AddHours("job:gpus_priced", job, from, to, 2);
    AddHours("job:cost_per_hour", job, from, to, 6);
    AddHours("job:idle_cost_per_hour", job, from, to, 3);
  }
  const v1::GetGpuHoursResponse report = Report(R"({"start": "0"})");
  EXPECT_EQ(report.currency(), "EUR");
  EXPECT_NEAR(report.total().cost(), 12, 1e-9);
  EXPECT_NEAR(report.jobs(0).idle_cost(), 6, 1e-9);
  EXPECT_NEAR(report.namespaces(0).unpriced_hours(), 4, 1e-9);
}

TEST_F(GpuHoursTest, FollowsAZonesHalfHoursAndItsSummerTime) {
  AddJob("a", "winter", 12 * kHour, 13 * kHour, 2, 0);
  AddJob("a", "summer", 180 * kDay + 12 * kHour, 180 * kDay + 13 * kHour, 4, 0);
  EXPECT_EQ(HoursText(Report(R"({"start": "0", "zone": "Asia/Kolkata"})").hours_of_day()),
            "17 3/0, 18 3/0");
  EXPECT_EQ(HoursText(Report(R"({"start": "0", "zone": "America/New_York"})").hours_of_day()),
            "7 2/0, 8 4/0");
}

TEST_F(GpuHoursTest, CountsNothingOutsideTheRangeInAGapOrInTheFuture) {
  AddJob("a", "j", 0, 2 * kHour, 60, 0, 4 * kMinute);
  EXPECT_NEAR(Report(R"({"start": "60", "end": "600"})").total().allocated_hours(), 9, 1e-9);
  AddJob("a", "j", 10 * kDay, 10 * kDay + kHour, 60, 0, kHour);
  EXPECT_NEAR(Report(R"({"start": "1970-01-05"})").total().allocated_hours(), 5, 1e-9);
  clock_.Set(10 * kDay + kMinute);
  EXPECT_NEAR(Report(R"({"start": "1970-01-05", "end": "1971-01-01"})").total().allocated_hours(),
              1, 1e-9);
}

TEST_F(GpuHoursTest, RefusesBadFieldsAndAnswersWithoutData) {
  for (const std::string_view json : {R"({"zone": "Mars/Olympus"})", R"({"limit": 5001})",
                                      R"({"start": "now", "end": "now-1h"})"}) {
    EXPECT_TRUE(
        absl::IsInvalidArgument(Parts<v1::GetGpuHoursResponse>("GetGpuHours", json).status()))
        << json;
  }
  const v1::GetGpuHoursResponse empty = Report("{}");
  EXPECT_EQ(empty.hours_of_day_size(), 24);
  EXPECT_EQ(empty.total().idle_percent(), 0);
}

}  // namespace
}  // namespace tocsin::server

#include "cli/demo/demo.h"

#include <absl/strings/str_replace.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <system_error>
#include <vector>

#include "base/file.h"
#include "base/log.h"
#include "base/periodic_task.h"
#include "base/status.h"
#include "cli/demo/fleet.h"
#include "rules/insight/backfill.h"
#include "server/node/node.h"

namespace tocsin::cli {
namespace {

constexpr Millis kHistory = 3 * kHour;
constexpr Millis kHistoryStep = 15 * kSecond;
// An anomaly rule needs some days to learn a daily rhythm.
constexpr Millis kTrafficHistory = 6 * kDay;
constexpr Millis kLiveStep = 5 * kSecond;

absl::StatusOr<std::filesystem::path> MakeScratchFolder() {
  std::error_code error;
  const std::filesystem::path parent = std::filesystem::temp_directory_path(error);
  std::string name = parent / "tocsin-demo-XXXXXX";
  if (!error && mkdtemp(name.data()) != nullptr) return name;
  if (!error) error.assign(errno, std::generic_category());
  return FailedPrecondition("cannot make the demo's scratch folder (see TMPDIR): {}",
                            error.message());
}

// Where this machine reaches a port that may listen on every interface.
std::string DialAddress(server::ListenAddress address) {
  if (address.ip == "0.0.0.0") address.ip = "127.0.0.1";
  if (address.ip == "::") address.ip = "::1";
  return address.ToString();
}

class Demo final : public server::ServerExtension {
 public:
  // Makes the scratch folder and its configuration, and points `options` at them.
  absl::Status Prepare(const server::ListenAddress& web_address,
                       server::ServeOptions& options) override {
    ASSIGN_OR_RETURN(folder_, MakeScratchFolder());
    const EmbeddedFile& config = DemoFiles().front();
    options.data_folder = folder_ / "data";
    options.config_files = {folder_ / config.name};
    // No sender has to catch up.
    options.rules_grace = 0;
    return WriteFileDurably(options.config_files.front(),
                            absl::StrReplaceAll(std::string(config.bytes),
                                                {{"OWN_ADDRESS", DialAddress(web_address)}}));
  }

  ~Demo() override {
    std::error_code ignored;
    if (!folder_.empty()) std::filesystem::remove_all(folder_, ignored);
  }

  // Writes the fleet's past samples. The returned task keeps writing new ones.
  absl::StatusOr<std::unique_ptr<PeriodicTask>> Start(
      server::Node& node, const std::function<bool()>& told_to_stop) override {
    clock_ = &node.clock();
    const DemoFleet fleet(clock_->Now());
    AddTrafficSignals(fleet, signals_);
    RETURN_IF_ERROR(WriteOldTraffic(node, fleet.start));
    AddExporterSignals(fleet, signals_);
    AddWorkloadSignals(fleet, signals_);
    RETURN_IF_ERROR(node.store().PutMetadata(kDefaultWorkspace, signals_.metadata()));
    // The first pass takes a while, so a second fills the gap that it leaves.
    Millis time = fleet.start - kHistory;
    for (int pass = 0; pass < 2; ++pass) {
      const rules::BackfillRequest past = {.start = time - kHistoryStep,
                                           .end = clock_->Now(),
                                           .read = {.cancelled = told_to_stop},
                                           .reads_stored_past = true};
      for (; time <= past.end; time += kHistoryStep) RETURN_IF_ERROR(WriteScrape(node, time));
      RETURN_IF_ERROR(rules::Backfill(node.leader_services()->alerting(), past).status());
    }
    LogInfo("this is a demo: the fleet is simulated, and its data is removed on stopping");
    return std::make_unique<PeriodicTask>(
        "simulating the fleet", kLiveStep, *clock_,
        [this, &node] { return WriteScrape(node, clock_->Now()); });
  }

  void AddRoutes(server::HttpRouter& router) override { AddInboxRoutes(*clock_, router); }

 private:
  // Up to where the history of the other signals begins.
  absl::Status WriteOldTraffic(server::Node& node, Millis start) {
    std::vector<LabelledSample> samples;
    for (Millis time = start - kTrafficHistory; time < start - kHistory; time += kHistoryStep) {
      const std::span<const LabelledSample> scrape = signals_.Read(time);
      samples.insert(samples.end(), scrape.begin(), scrape.end());
    }
    return node.store().Write(kDefaultWorkspace, samples).status();
  }

  absl::Status WriteScrape(server::Node& node, Millis time) {
    return node.store().Write(kDefaultWorkspace, signals_.Read(time)).status();
  }

  std::filesystem::path folder_;
  const Clock* clock_ = nullptr;
  Signals signals_;
};

}  // namespace

std::unique_ptr<server::ServerExtension> NewDemo() { return std::make_unique<Demo>(); }

}  // namespace tocsin::cli

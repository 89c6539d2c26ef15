// One libFuzzer program for all targets: `fuzz TARGET [libFuzzer's arguments]`. Without arguments
// it lists them.

#include <fmt/format.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "tests/fuzz/target.h"

extern "C" int LLVMFuzzerRunDriver(int* argc, char*** argv, int (*run)(const uint8_t*, size_t));

namespace tocsin::fuzz {
namespace {

using Target = void (*)(std::string_view);

constexpr std::pair<std::string_view, Target> kTargets[] = {
    {"snappy", Snappy},
    {"remote_write_1", RemoteWrite1},
    {"remote_write_2", RemoteWrite2},
    {"grpc_write", GrpcWrite},
    {"exposition", Exposition},
    {"emf", Emf},
    {"otlp", Otlp},
    {"otlp_json", OtlpJson},
    {"pushgateway", Pushgateway},
    {"scrape_text", ScrapeText},
    {"scrape_protobuf", ScrapeProtobuf},
    {"kubernetes", KubernetesAnswers},
    {"promql_syntax", PromqlSyntax},
    {"promql_evaluation", PromqlEvaluation},
    {"histogram_totals", HistogramTotals},
    {"templates", Templates},
    {"matchers", Matchers},
    {"windows", Windows},
    {"rule_file", RuleFile},
    {"configuration", Configuration},
    {"notice_replies", NoticeReplies},
    {"grafana_dashboard", GrafanaDashboard},
    {"operator_object", OperatorObject},
    {"csv", Csv},
    {"tensorboard", TensorBoard},
    {"victoria_export", VictoriaExport},
    {"import", AnyImport},
    {"remote_read_frames", RemoteReadFrames},
    {"remote_write_queue", RemoteWriteQueue},
    {"chunks", Chunks},
    {"index", Index},
    {"journal", Journal},
    {"exemplars", Exemplars},
};

Target chosen_target = nullptr;

int RunChosen(const uint8_t* bytes, size_t size) {
  chosen_target({reinterpret_cast<const char*>(bytes), size});
  return 0;
}

}  // namespace

void Require(bool holds, std::string_view promise, std::string_view evidence) {
  if (holds) return;
  fmt::print(stderr, "Broken promise: {}\n{}\n", promise, evidence);
  std::abort();
}

}  // namespace tocsin::fuzz

int main(int argc, char** argv) {
  using tocsin::fuzz::kTargets;
  if (argc == 1) {
    for (const auto& target : kTargets) std::puts(target.first.data());
    return 0;
  }
  for (const auto& [name, target] : kTargets) {
    if (name != argv[1]) continue;
    tocsin::fuzz::chosen_target = target;
    argv[1] = argv[0];
    --argc;
    ++argv;
    return LLVMFuzzerRunDriver(&argc, &argv, tocsin::fuzz::RunChosen);
  }
  std::fprintf(stderr, "there is no target %s; run %s alone for the list\n", argv[1], argv[0]);
  return 2;
}

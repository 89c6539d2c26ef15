// Rendering: an annotation for every alert of every check, and a mail for a storm of alerts.

#include <benchmark/benchmark.h>

#include "rules/template/annotation_template.h"
#include "rules/template/notice_template.h"

namespace tocsin::rules {
namespace {

Labels LabelsToRender() {
  return {{"alertname", "CardHot"},
          {"cluster", "prod-a"},
          {"gpu", "3"},
          {"instance", "node17.example.org:9400"},
          {"pod", "trainer-worker-17"}};
}

void RenderOneAnnotation(benchmark::State& state, const char* text) {
  const AnnotationTemplate parsed = AnnotationTemplate::Parse(text).value();
  const Labels labels = LabelsToRender();
  const AnnotationContext context;
  for ([[maybe_unused]] auto _ : state) {
    benchmark::DoNotOptimize(parsed.Render(labels, 0.7312, context).value());
  }
}
BENCHMARK_CAPTURE(RenderOneAnnotation, plain, "A card is hot");
BENCHMARK_CAPTURE(RenderOneAnnotation, typical,
                  "P95 on {{ $labels.pod }} is {{ $value | humanizeDuration }}");
BENCHMARK_CAPTURE(RenderOneAnnotation, regex, R"({{ reReplaceAll ":.*" "" $labels.instance }})");

void RenderHtmlMail(benchmark::State& state) {
  const NoticeTemplate parsed =
      NoticeTemplate::Parse(R"({{ template "email.default.html" . }})").value();
  NoticeData data;
  data.alerts.resize(state.range(0), {.labels = LabelsToRender()});
  for ([[maybe_unused]] auto _ : state) {
    benchmark::DoNotOptimize(parsed.Render(data, Escape::kHtml).value());
  }
  state.SetItemsProcessed(state.iterations() * state.range(0));
}
BENCHMARK(RenderHtmlMail)->Arg(1)->Arg(10'000);

}  // namespace
}  // namespace tocsin::rules

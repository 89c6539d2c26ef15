// The fuzz targets, which scripts/fuzz runs. Each takes any bytes and must return: a crash, a
// sanitizer's report or a failed Require is a finding. None keeps anything from one input to the
// next, so the saved input alone repeats a finding.
#pragma once

#include <string_view>

#include "base/clock.h"

namespace tocsin::fuzz {

// The time at which every input is read, 2026-01-01T00:00:00Z. seeds.py knows it too.
inline constexpr Millis kNow = 1'767'225'600'000;

// Ends the run unless the promise holds.
void Require(bool holds, std::string_view promise, std::string_view evidence = "");

// write_targets.cc
void Snappy(std::string_view input);
void RemoteWrite1(std::string_view input);
void RemoteWrite2(std::string_view input);
void GrpcWrite(std::string_view input);
void Exposition(std::string_view input);
void Emf(std::string_view input);
void Otlp(std::string_view input);
void OtlpJson(std::string_view input);
void Pushgateway(std::string_view input);

// scrape_targets.cc
void ScrapeText(std::string_view input);
void ScrapeProtobuf(std::string_view input);
void KubernetesAnswers(std::string_view input);

// query_targets.cc
void PromqlSyntax(std::string_view input);
void PromqlEvaluation(std::string_view input);
void HistogramTotals(std::string_view input);

// alerting_targets.cc
void Templates(std::string_view input);
void Matchers(std::string_view input);
void Windows(std::string_view input);
void RuleFile(std::string_view input);
void Configuration(std::string_view input);
void NoticeReplies(std::string_view input);

// operator_targets.cc
void GrafanaDashboard(std::string_view input);
void OperatorObject(std::string_view input);

// import_targets.cc
void Csv(std::string_view input);
void TensorBoard(std::string_view input);
void VictoriaExport(std::string_view input);
void AnyImport(std::string_view input);

// remote_targets.cc
void RemoteReadFrames(std::string_view input);
void RemoteWriteQueue(std::string_view input);

// storage_targets.cc
void Chunks(std::string_view input);
void Index(std::string_view input);
void Journal(std::string_view input);
void Exemplars(std::string_view input);

}  // namespace tocsin::fuzz

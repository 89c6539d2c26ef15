// The parts of Explain that look beyond an alert's history.
#pragma once

#include <absl/status/statusor.h>

#include <span>
#include <string>
#include <vector>

#include "rules/insight/rule_lookup.h"
#include "rules/insight/why.h"
#include "rules/notify/router.h"

namespace tocsin::rules {

// A request, with the time that it is about.
struct WhyQuestion : WhyRequest {
  Alerting& alerting;
  Millis at = 0;
  bool present = false;  // whether `at` is now
};

struct Recheck {
  // Why the rule was not checked, failed or saw nothing.
  std::vector<Finding> findings;
  // For each series that passes the request, with one finding. The nearest to firing come first.
  std::vector<AlertExplanation> series;
};

// Checks the rule once more, as of its last check up to that time, to say why it raised nothing.
absl::StatusOr<Recheck> RecheckRule(const WhyQuestion& question, const FoundRule& found);

// The recording rules that `found` reads, directly or through others, and that failed at that time.
// The nearest comes first. Only those of its own workspace are named.
absl::StatusOr<std::vector<Finding>> UpstreamFailures(const WhyQuestion& question,
                                                      const FoundRule& found);

// Those of the current problems that bear on `explanation`, which is of `rules`. For a past time,
// only those known to have begun by then.
std::vector<Finding> ProblemFindings(const WhyQuestion& question, std::span<const FoundRule> rules,
                                     const Explanation& explanation);

// Why the question's contact has no notice of an alert that fired, by the present settings. A
// clause, such as "the contact is disabled". Rotas count as they were at `time`.
std::string WhyLeftOut(const WhyQuestion& question, const Router& router, const AlertSource& source,
                       const Labels& labels, Millis time);

// If the alert fired, adds who was on call in each rota that it goes to, by the rota of that time.
void AddRotaFindings(const WhyQuestion& question, std::span<const FoundRule> rules,
                     AlertExplanation& alert);

}  // namespace tocsin::rules

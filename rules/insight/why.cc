#include "rules/insight/why.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "base/status.h"
#include "base/strings.h"
#include "rules/check/alert_text.h"
#include "rules/insight/alert_story.h"
#include "rules/insight/history_scan.h"
#include "rules/insight/rule_lookup.h"
#include "rules/insight/why_parts.h"

namespace tocsin::rules {
namespace {

// Bound the history that one answer reads.
constexpr int kMostHistoryPages = 50;
constexpr size_t kMostStories = 20'000;
// An alert that ended longer ago than this is explained by its samples alone.
constexpr Millis kRecentEnd = kDay;

// What history says of the alerts asked about.
struct Stories {
  std::map<AlertId, AlertStory> by_alert;
  // The newest failure of each rule, or nothing if it has worked since.
  std::map<std::string, std::optional<Finding>> failures;
};

// `rule` is an id; empty for alerts of any rule or none.
absl::Status ReadStories(const WhyQuestion& question, const std::string& rule, Stories& stories) {
  NotifyService& notify = question.alerting.notify();
  const HistoryQuery query = {
      .workspace = question.workspace, .end = question.at, .rule = rule, .alert = question.alert};
  const bool by_name = rule.empty() && !question.rule.empty();
  const auto story_of = [&](AlertId id, const Labels& labels) -> AlertStory* {
    if (const auto known = stories.by_alert.find(id); known != stories.by_alert.end())
      return &known->second;
    const bool wanted = (!by_name || labels.Get(kAlertNameLabel) == question.rule) &&
                        MatchesAll(question.matchers, labels);
    return wanted && stories.by_alert.size() < kMostStories ? &stories.by_alert[id] : nullptr;
  };
  RETURN_IF_ERROR(
      ScanHistory(notify.history(), query, kMostHistoryPages, [&](const HistoryEvent& event) {
        for (const AlertRef& alert : event.alerts) {
          // Only a check that worked changes an alert's state.
          if (event.kind == EventKind::kFiring || event.kind == EventKind::kPending)
            stories.failures.try_emplace(alert.rule);
          if (event.kind == EventKind::kRuleHealthy) {
            stories.failures.try_emplace(alert.rule);
          } else if (event.kind == EventKind::kRuleFailed) {
            const std::string text = fmt::format("The rule's checks have failed since {}: {}",
                                                 ShortTime(event.time), event.detail);
            if (!by_name)
              stories.failures.try_emplace(alert.rule, Finding{"rule_fails", text, event.time});
          } else if (AlertStory* story = story_of(alert.id, alert.labels)) {
            story->AddOlder(event, alert);
            if (question.alert && story->complete()) return false;
          }
        }
        return true;
      }));
  if (!question.present) return absl::OkStatus();
  notify.Read(question.workspace, [&](const Dispatcher& dispatcher, Millis now) {
    for (const AlertStatus& status : dispatcher.Alerts(now, question.matchers)) {
      if ((!rule.empty() && status.rule != rule) ||
          (question.alert && *question.alert != status.alert.id))
        continue;
      if (AlertStory* story = story_of(status.alert.id, status.alert.labels))
        story->SetStatus(status);
    }
  });
  return absl::OkStatus();
}

// The rules in question, having read their history. There is none for alerts from outside, or
// whose rule is gone.
absl::StatusOr<std::vector<FoundRule>> Gather(const WhyQuestion& question, Stories& stories) {
  absl::StatusOr<std::vector<FoundRule>> rules =
      NotFound("nothing is recorded of the alert {} up to {}",
               FormatAlertId(question.alert.value_or(0)), ShortTime(question.at));
  if (!question.rule.empty())
    rules = FindRules(question.alerting, question.workspace, question.rule);
  if (rules.ok()) {
    for (const FoundRule& found : *rules) {
      RETURN_IF_ERROR(ReadStories(question, found.rule().id, stories));
    }
    return rules;
  }
  RETURN_IF_ERROR(ReadStories(question, "", stories));
  if (stories.by_alert.empty()) return rules;
  const std::string& rule = stories.by_alert.begin()->second.alert().rule;
  if (rule.empty()) return std::vector<FoundRule>();
  return FindRules(question.alerting, question.workspace, rule).value_or(std::vector<FoundRule>());
}

AlertSource SourceOfStory(const AlertStory& story, const std::vector<FoundRule>& rules) {
  AlertSource source = {.rule = story.alert().rule};
  for (const FoundRule& found : rules) {
    if (found.rule().id == source.rule) source.notify = found.rule().notify;
  }
  return source;
}

// `router` is set if the question names a contact.
AlertExplanation FromStory(const AlertStory& story, const WhyQuestion& question,
                           const std::vector<FoundRule>& rules,
                           const std::optional<Router>& router) {
  const AlertRef& alert = story.alert();
  AlertExplanation explanation = {alert.id, alert.rule, alert.labels, alert.value,
                                  story.Tell(question.at, question.contact)};
  // The first finding is its state, so with no other nothing stands between it and the contact.
  const auto about_telling = [](const Finding& finding) {
    return !finding.contact.empty() ||
           (finding.code != "escalated" && finding.code != "acknowledged" &&
            finding.code != "kept_firing" && finding.code != "fell_back");
  };
  if (!story.fired() ||
      std::any_of(explanation.findings.begin() + 1, explanation.findings.end(), about_telling)) {
    return explanation;
  }
  Finding finding = {.code = "not_a_recipient", .contact = question.contact};
  if (router) {
    finding.text =
        fmt::format("No notice had been due for {}{}: {}.", question.contact,
                    question.present && story.active() ? "" : ", going by the present settings",
                    WhyLeftOut(question, *router, SourceOfStory(story, rules), alert.labels,
                               story.active() ? question.at : *story.ended_at() - 1));
  } else if (story.active()) {
    finding.code = "group_wait";
    finding.text = "No notice had been due for anyone: it waits for other alerts of its group.";
  } else {
    finding.text = "No notice had been due for anyone before it ended.";
  }
  explanation.findings.push_back(std::move(finding));
  return explanation;
}

// History does not follow the counts of an alert that fires, so they are known only for now.
void AddHigherCounts(const WhyQuestion& question, const std::map<AlertId, size_t>& places,
                     Explanation& explanation) {
  for (const GroupSnapshot& group : question.alerting.Groups(question.workspace)) {
    for (const RuleSnapshot& snapshot : group.rules) {
      for (const AlertState& alert : snapshot.alerts) {
        const auto place = places.find(alert.id);
        if (place == places.end() || alert.activity != Activity::kFiring) continue;
        std::vector<Finding>& findings = explanation.alerts[place->second].findings;
        for (const Trigger& trigger : snapshot.rule->triggers) {
          if (trigger.level <= alert.level || alert.counts[trigger.level] == 0) continue;
          findings.insert(
              findings.begin() + 1,
              {"pending", fmt::format("It is pending as {}: {} of {} checks.", Name(trigger.level),
                                      alert.counts[trigger.level], trigger.times)});
        }
      }
    }
  }
}

// A threshold rule's alert is the same alert at every level, so `severity` cannot narrow its story.
void DropLevelMatchers(WhyQuestion& question) {
  if (question.matchers.empty()) return;
  const auto rules = FindRules(question.alerting, question.workspace, question.rule);
  const auto has_levels = [](const FoundRule& found) {
    return found.rule().kind == RuleKind::kThreshold;
  };
  if (question.alert || (rules.ok() && std::ranges::all_of(*rules, has_levels))) {
    std::erase_if(question.matchers,
                  [](const Matcher& one) { return one.name() == kSeverityLabel; });
  }
}

// Puts first the alerts that concerned the request's contact. NotFound if there is no such contact.
absl::Status FocusOnContact(const WhyQuestion& question, Explanation& explanation) {
  const auto concerned = [](const AlertExplanation& alert) {
    return std::ranges::any_of(alert.findings, [](const Finding& finding) {
      return !finding.contact.empty() && finding.code != "not_a_recipient";
    });
  };
  std::ranges::stable_partition(explanation.alerts, concerned);
  const std::shared_ptr<const AlertingConfig> config = question.alerting.config();
  const NotifyConfig& notify = config->notify;
  const Contact* asked_about = notify.FindContact(question.workspace, question.contact);
  if (question.present && asked_about != nullptr && asked_about->disabled) {
    explanation.findings.push_back(
        {.code = "contact_disabled",
         .text = fmt::format("The contact {} is disabled, so they are told of no new alert.",
                             Quote(question.contact)),
         .contact = question.contact});
  }
  // One that has been deleted since is still in history.
  if (std::ranges::any_of(explanation.alerts, concerned) || asked_about != nullptr ||
      notify.RoutingFor(question.workspace).FindReceiver(question.contact) != nullptr) {
    return absl::OkStatus();
  }
  std::vector<std::string_view> names;
  if (const ContactGroup* group = notify.FindContactGroup(question.workspace, question.contact)) {
    for (const ContactGroup::Member& member : group->members) names.push_back(member.contact);
    return NotFound("{} is a {}; ask about one of its contacts: {}", Quote(question.contact),
                    group->schedule ? "rota" : "contact group", Join(names, ", "));
  }
  for (const Contact& contact : notify.contacts) {
    if (contact.workspace == question.workspace) names.push_back(contact.name);
  }
  return NotFound("there is no contact or receiver {}{}", Quote(question.contact),
                  Suggestion(question.contact, names));
}

void NoteDroppedAlerts(const AlertingConfig& config, Explanation& explanation) {
  if (!config.notify.relabel) return;
  for (AlertExplanation& alert : explanation.alerts) {
    // The labels of one that fires have been through relabelling already.
    if (alert.rule.empty() || std::ranges::count(alert.findings, "firing", &Finding::code) > 0)
      continue;
    Labels labels = alert.labels;
    for (const auto [name, value] : config.external_labels) {
      if (!labels.Has(name)) labels = labels.With(name, value);
    }
    if (config.notify.relabel(labels)) continue;
    alert.findings.push_back(
        {"reaches_no_one", "alert_relabel_configs drops it, so no one is told."});
  }
}

std::string Summarise(const Explanation& explanation, size_t active) {
  std::vector<std::string> sentences;
  sentences.reserve(explanation.findings.size() + 2);
  for (const Finding& finding : explanation.findings) sentences.push_back(finding.text);
  if (explanation.alerts.empty())
    return sentences.empty() ? "Nothing is recorded." : Join(sentences, " ");

  const size_t count = explanation.alerts.size() + explanation.alerts_left_out;
  const AlertExplanation& first = explanation.alerts.front();
  if (count > 1) {
    sentences.push_back(fmt::format(
        "Of {} series, {} {} firing or pending; the most relevant is {}.", count, active,
        active == 1 ? "is" : "are", first.labels.Without(kAlertNameLabel).ToString()));
  }
  constexpr size_t kMostSentences = 8;
  bool said_muted = false;
  for (const Finding& finding : first.findings) {
    // It is the same for each channel, and would crowd out the deliveries.
    if (finding.code == "muted" && std::exchange(said_muted, true)) continue;
    if (std::ranges::count(sentences, finding.text) > 0 && finding.code == "grace") continue;
    if (sentences.size() < kMostSentences) sentences.push_back(finding.text);
  }
  return Join(sentences, " ");
}

}  // namespace

absl::StatusOr<Explanation> Explain(Alerting& alerting, const WhyRequest& request) {
  if (request.rule.empty() && !request.alert) {
    return InvalidArgument("name a rule or an alert to ask about");
  }
  const Millis now = alerting.environment().clock.Now();
  Explanation explanation = {.time = std::clamp<Millis>(request.time.value_or(now), 0, now)};
  WhyQuestion question = {request, alerting, explanation.time, explanation.time == now};
  DropLevelMatchers(question);
  Stories stories;
  ASSIGN_OR_RETURN(const std::vector<FoundRule> rules, Gather(question, stories));

  std::vector<const AlertStory*> told;
  for (const auto& [id, story] : stories.by_alert) {
    if (story.active() || question.alert || rules.empty() ||
        explanation.time - *story.ended_at() < kRecentEnd)
      told.push_back(&story);
  }
  // Firing, then pending, then the most recently ended.
  std::ranges::sort(told, {}, [](const AlertStory* story) {
    return std::tuple<bool, Millis, bool, const Labels&>(
        !story->active(), -story->ended_at().value_or(0), !story->fired(), story->alert().labels);
  });
  std::optional<Router> router;
  if (!question.contact.empty()) {
    NotifyConfig config = alerting.config()->notify;
    alerting.notify().rotas().AddPast(config);
    router.emplace(std::move(config));
  }
  std::map<AlertId, size_t> places;
  for (const AlertStory* story : told) {
    places[story->alert().id] = explanation.alerts.size();
    explanation.alerts.push_back(FromStory(*story, question, rules, router));
  }
  const auto has_levels = [](const FoundRule& found) { return found.rule().triggers.size() > 1; };
  if (question.present && std::ranges::any_of(rules, has_levels))
    AddHigherCounts(question, places, explanation);

  for (const FoundRule& found : rules) {
    ASSIGN_OR_RETURN(const std::vector<Finding> upstream, UpstreamFailures(question, found));
    explanation.findings.insert(explanation.findings.end(), upstream.begin(), upstream.end());
    // History from older releases lacks the end of a failure that a restart mended, so the present
    // is asked directly.
    const std::optional<Finding>& failure = stories.failures[found.rule().id];
    if (failure && (!question.present || !found.snapshot.status.error.empty())) {
      explanation.findings.push_back(*failure);
      continue;
    }
    ASSIGN_OR_RETURN(Recheck recheck, RecheckRule(question, found));
    // With the cause known, advice on misspelt names and short ranges would only mislead.
    if (!upstream.empty()) {
      std::erase_if(recheck.findings, [](const Finding& finding) {
        return finding.code.starts_with("no_such_") || finding.code == "no_result";
      });
    }
    explanation.findings.insert(explanation.findings.end(), recheck.findings.begin(),
                                recheck.findings.end());
    for (AlertExplanation& series : recheck.series) {
      const auto place = places.find(series.alert);
      const bool active = place != places.end() && told[place->second]->active();
      const Finding& finding = series.findings[0];
      if (!active && finding.code == "grace" &&
          std::ranges::count(explanation.findings, finding.code, &Finding::code) == 0) {
        explanation.findings.push_back(finding);
      }
      if (place == places.end()) {
        explanation.alerts.push_back(std::move(series));
        continue;
      }
      std::vector<Finding>& known = explanation.alerts[place->second].findings;
      if (!active) {
        known.insert(known.end(), series.findings.begin(), series.findings.end());
      } else if (series.findings.back().code.ends_with("_band")) {
        known.insert(known.begin() + 1, series.findings.back());
      }
    }
  }
  if (question.present) NoteDroppedAlerts(*alerting.config(), explanation);
  if (!question.contact.empty()) RETURN_IF_ERROR(FocusOnContact(question, explanation));
  if (explanation.alerts.size() > Explanation::kMaxAlerts) {
    explanation.alerts_left_out = explanation.alerts.size() - Explanation::kMaxAlerts;
    explanation.alerts.resize(Explanation::kMaxAlerts);
  }
  for (AlertExplanation& alert : explanation.alerts) AddRotaFindings(question, rules, alert);
  explanation.summary = Summarise(explanation, std::ranges::count_if(told, &AlertStory::active));
  for (Finding& problem : ProblemFindings(question, rules, explanation)) {
    explanation.summary += " " + problem.text;
    explanation.findings.push_back(std::move(problem));
  }
  return explanation;
}

}  // namespace tocsin::rules

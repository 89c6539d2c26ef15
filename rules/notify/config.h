// Who can be told, and how alerts find them. All of these are plain values.
#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/problem.h"
#include "base/yaml.h"
#include "rules/model/incident.h"
#include "rules/notify/outbox/destination.h"
#include "rules/notify/rota/rota_time.h"
#include "rules/notify/rota/schedule.h"
#include "rules/notify/senders/channels.h"
#include "rules/window/calendar_intervals.h"
#include "rules/window/weekly_windows.h"
#include "storage/labels.h"
#include "storage/matcher.h"

namespace tocsin::http {
class Client;
}

namespace tocsin::rules {

class RouteLabels;
class TemplateLibrary;

// Gives nothing for an alert that is to be dropped. Thread-safe.
using AlertRelabeller = std::function<std::optional<Labels>(const Labels&)>;

// Where an item was defined.
struct Origin {
  Trust trust = Trust::kFile;
  std::string location;  // "file:line"
  YamlNode source;       // as it was written, secrets included
};

// "file:line".
std::string LocationOf(const YamlNode& node);

// "After this long, turn to that contact group or rota."
struct Handover {
  Millis after = 0;
  std::string to;
};

struct Contact {
  std::string workspace;
  std::string name;
  Origin origin;
  bool disabled = false;  // is told nothing new, but still of the end of what it was told
  std::vector<Destination> destinations;
  std::optional<absl::TimeZone> zone;  // where they live, for counting pages at night
  bool weekly_report = false;
};

// Also a rota, which is a group whose members take turns. The two share their names, and a rota
// can be named wherever a group can, except as a fallback.
struct ContactGroup {
  struct Member {
    std::string contact;
    WeeklyWindows hours;  // empty means always
  };

  std::string workspace;
  std::string name;
  Origin origin;
  bool disabled = false;
  std::vector<Member> members;
  std::optional<Handover> escalate;  // while an alert is not acknowledged
  std::optional<Handover> fallback;  // while a member's channel keeps failing
  std::vector<std::string> rotas;    // whoever is on call in these is a member too
  // Set for a rota, whose `members` are the contacts of its layers. It has no overrides yet.
  std::shared_ptr<const RotaSchedule> schedule;
};

// Puts a contact on call in a rota for a time.
struct RotaOverride {
  std::string workspace;
  std::string name;
  Origin origin;
  bool disabled = false;
  std::string rota;
  std::string contact;
  std::string replaces;  // if not empty, only while that contact would be on call
  RotaTime start;
  RotaTime end;

  // For one that is given no name.
  static std::string DefaultName(std::string_view rota_name, std::string_view contact_name,
                                 std::string_view start_text);

  // In whichever zone its rota is.
  bool HasEnded(Millis now) const { return start.IsBefore(now) && end.IsBefore(now); }
};

// A node of Alertmanager's route tree. What it inherits is already filled in.
struct AlertRoute {
  // The matchers from the root down, as in Alertmanager's group keys: `{}/{team="db"}`.
  std::string path = "{}";
  std::string location;  // "file:line"
  std::vector<Matcher> matchers;
  bool continue_matching = false;

  std::string receiver;  // a receiver, else a contact group; empty for no one
  std::vector<std::string> group_by;
  bool group_by_all = false;
  Millis group_wait = 30 * kSecond;
  Millis group_interval = 5 * kMinute;
  Millis repeat_interval = 4 * kHour;
  // If not 0, an alert's end counts only once it has lasted this long.
  Millis flap_damping = 0;
  std::shared_ptr<const RouteLabels> labels;  // null if there are none
  // These two are not inherited.
  std::vector<std::string> mute_time_intervals;
  std::vector<std::string> active_time_intervals;

  std::vector<AlertRoute> routes;

  // The nodes at or below this one that take an alert; at least one if this one matches.
  std::vector<const AlertRoute*> Match(const Labels& labels) const;
  Labels GroupLabels(const Labels& labels) const;
};

struct Receiver {
  std::string name;
  std::string location;
  std::vector<Destination> destinations;
  std::optional<Handover> fallback;  // to another receiver
  bool discards = false;             // it is empty on purpose
  Labels labels;                     // for Alertmanager's API
};

struct InhibitRule {
  std::vector<Matcher> source;
  std::vector<Matcher> target;
  std::vector<std::string> equal;
};

// The parts of an alertmanager.yml that steer alerts.
struct Routing {
  std::string workspace;  // empty for the one that all workspaces without their own share
  Origin origin;
  AlertRoute route;
  std::vector<Receiver> receivers;
  std::vector<InhibitRule> inhibit_rules;
  std::map<std::string, CalendarIntervals, std::less<>> time_intervals;

  const Receiver* FindReceiver(std::string_view name) const;
};

// An Alertmanager that gets a copy of one workspace's alerts.
struct ForwardTarget {
  std::string workspace;
  std::string url;  // ends in /api/v2/alerts
  std::shared_ptr<const http::Client> client;
  Millis timeout = 10 * kSecond;
  AlertRelabeller relabel;  // may be empty
  // If set, it gives the URLs to post to now, and `url` only names the target. Thread-safe.
  std::function<absl::StatusOr<std::vector<std::string>>()> discover;
};

struct NotifyConfig {
  Channels channels;
  std::vector<Contact> contacts;
  std::vector<ContactGroup> contact_groups;  // rotas too
  std::vector<RotaOverride> rota_overrides;
  // Only in a backtest, by workspace and name: the versions that take the place of a rota.
  std::map<std::pair<std::string, std::string>, std::vector<RotaVersion>> past_rotas;
  Routing routing;
  std::vector<Routing> workspace_routing;
  std::vector<std::string> disabled_routing;  // workspaces whose own routing is disabled
  // The server fills these two in from `alerting`. The second is for the alerts of rules, and may
  // be empty.
  std::vector<ForwardTarget> forward;
  AlertRelabeller relabel;
  // By workspace and rule id, for the rules that have one. Alerting fills it in from the rules.
  std::map<std::pair<std::string, std::string>, IncidentPolicy> incidents;
  Millis resolve_timeout = 5 * kMinute;
  Millis history_retention = 90 * kDay;
  // What was read but is not supported, each as "file:line: cause", for the caller to show.
  std::vector<std::string> warnings;

  // These search in linear time. Null if there is no such item.
  const Contact* FindContact(std::string_view workspace, std::string_view name) const;
  const ContactGroup* FindContactGroup(std::string_view workspace, std::string_view name) const;
  const Routing& RoutingFor(std::string_view workspace) const;
};

// The top-level keys of a configuration that ParseNotifyConfig reads, `global` among them.
std::span<const std::string_view> NotifyConfigKeys();

// From the top level of a tocsin.yml or an alertmanager.yml, which may be absent. Other keys are
// the caller's to check. Paths are relative to `folder`. The result has passed CheckNotifyConfig.
absl::StatusOr<NotifyConfig> ParseNotifyConfig(const YamlNode& root,
                                               const std::filesystem::path& folder);

// Refuses a repeated name, a reference to something that does not exist, a circle of escalations,
// and a file's root receiver that can send nothing. To be called after adding or removing items. A
// Dispatcher takes a configuration that fails this too: what a broken reference points to is no
// one.
absl::Status CheckNotifyConfig(const NotifyConfig& config);

// The receivers in use whose channels can all send nothing. The shared ones are listed only for the
// default workspace.
std::vector<Problem> ReceiverProblems(const NotifyConfig& config, std::string_view workspace);

// How the parsers of single items read.
struct ItemContext {
  const Channels& channels;
  // With kApi an item cannot name a local file, nor a `workspace` other than the one below.
  Trust trust;
  std::string_view workspace;  // for an item that names none
  std::vector<std::string>& warnings;
};

// The value of `route`. An absent node gives the default timings and no receiver. Its labels may
// call the templates of `library`.
absl::StatusOr<AlertRoute> ParseRouteTree(const YamlNode& node, const TemplateLibrary& library);

// An item of `contacts`, `contact_groups`, `rotas`, `rota_overrides` and `workspace_routing`.
absl::StatusOr<Contact> ParseContact(const YamlNode& node, const ItemContext& context);
absl::StatusOr<ContactGroup> ParseContactGroup(const YamlNode& node, const ItemContext& context);
absl::StatusOr<ContactGroup> ParseRota(const YamlNode& node, const ItemContext& context);
absl::StatusOr<RotaOverride> ParseRotaOverride(const YamlNode& node, const ItemContext& context);
absl::StatusOr<Routing> ParseWorkspaceRouting(const YamlNode& node, const ItemContext& context);

}  // namespace tocsin::rules

// Answers "who is responsible for this alert?" from a configuration.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/strings.h"
#include "rules/notify/alert.h"
#include "rules/notify/config.h"

namespace tocsin::rules {

class Roster;

// One reason why a destination gets an alert.
struct Assignment {
  const Destination* destination = nullptr;
  const AlertRoute* route = nullptr;     // gives the timings and the time intervals
  std::string_view group;                // the contact group, if any
  const WeeklyWindows* hours = nullptr;  // null for always
  bool by_escalation = false;            // it counts only once the alert has reached `group`
  const Roster* rota = nullptr;          // if set, it counts only while its contact is on call
};

struct Escalation {
  std::string_view group;
  Millis after = 0;  // since the alert was first due
};

// A notification group that an alert falls into.
struct Placement {
  const AlertRoute* route = nullptr;
  std::string key;
  Labels labels;
  std::string receiver;
  std::vector<Assignment> assignments;
  std::vector<Escalation> escalations;
  std::vector<std::string> gaps;  // in words: what was named but gave no assignment
  bool discards = false;          // its receiver is empty on purpose
};

// Immutable. All that it returns points into it.
class Router {
 public:
  // Those of `kept` that the configuration lacks can still be found, but are given no assignment.
  explicit Router(NotifyConfig config, const std::set<const Destination*>& kept = {});
  Router(const Router&) = delete;
  Router& operator=(const Router&) = delete;

  const NotifyConfig& config() const { return config_; }

  // At least one.
  std::vector<Placement> Place(std::string_view workspace, const AlertSource& source,
                               const Labels& labels) const;
  // Empty for a rule without one, and for an alert from outside.
  const IncidentPolicy& IncidentOf(std::string_view workspace, const AlertSource& source) const;
  bool Forwards(std::string_view workspace) const;

  // These have their fallbacks filled in.
  const Destination* Find(std::string_view id) const;
  std::vector<Destination> Destinations() const;

 private:
  using ItemName = std::pair<std::string_view, std::string_view>;  // workspace and name

  // A contact that a group leads to, and when.
  struct Recipient {
    const Contact* contact;
    const WeeklyWindows* hours;
    const Roster* rota;
  };

  void AddRosters();
  const ContactGroup* FindGroup(std::string_view workspace, std::string_view name) const;
  const Contact* FindEnabledContact(std::string_view workspace, std::string_view name) const;
  std::vector<Recipient> RecipientsOf(const ContactGroup& group) const;
  std::vector<const Destination*> DestinationsOf(const ContactGroup& group) const;
  void AddFallback(const Destination& failing, const Destination& backup, Millis after);
  void AddReceivers(const Routing& routing);
  void AddGroupFallback(const ContactGroup& group);

  void PlaceWithGroups(std::string_view workspace, std::string_view first, Level level,
                       Placement& placement) const;
  void PlaceWithMembers(const ContactGroup& group, Level level, bool by_escalation,
                        Placement& placement) const;
  void PlaceWithReceiver(std::string_view workspace, Level level, Placement& placement) const;

  const NotifyConfig config_;
  std::map<ItemName, const Contact*> contacts_;
  std::map<ItemName, const ContactGroup*> groups_;
  std::map<ItemName, std::shared_ptr<const Roster>> rosters_;
  std::map<ItemName, const IncidentPolicy*> incidents_;
  StringMap<Destination> destinations_;
};

}  // namespace tocsin::rules

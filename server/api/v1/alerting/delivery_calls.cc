// The calls of AlertService that show what was sent, and whether channels work.
#include <algorithm>
#include <map>
#include <memory>

#include "base/status.h"
#include "base/strings.h"
#include "base/time_params.h"
#include "base/word_search.h"
#include "rules/alerting.h"
#include "server/api/alerting_api.h"
#include "server/api/v1/alerting/fields.h"
#include "server/api/v1/pager.h"
#include "server/api/v1/result_parts.h"
#include "server/net/rpc/call_limit.h"
#include "tocsin/v1/alert_service.pb.h"

namespace tocsin::server {
namespace {

v1::HistoryEvent ShowEvent(const rules::HistoryEvent& event, int most_alerts) {
  v1::HistoryEvent out;
  out.set_time_ms(event.time);
  out.set_kind(std::string(Name(event.kind)));
  for (const rules::AlertRef& alert : event.alerts) {
    if (out.alerts_size() == most_alerts) break;
    v1::HistoryEvent::Subject& subject = *out.add_alerts();
    if (alert.id != 0) subject.set_id(rules::FormatAlertId(alert.id));
    subject.set_rule(alert.rule);
    CopyLabels(alert.labels, *subject.mutable_labels());
    if (alert.value) subject.set_value(*alert.value);
    subject.set_resolved(alert.phase == rules::AlertPhase::kResolved);
  }
  out.set_alert_count(static_cast<int32_t>(event.alerts.size()));
  if (event.reason != rules::HoldReason::kNone) out.set_reason(std::string(Name(event.reason)));
  out.set_detail(event.detail);
  if (event.until) out.set_until_ms(*event.until);
  out.set_contact(event.contact);
  out.set_channel(event.channel);
  out.set_address(event.address);
  out.set_notice_id(event.notice_id);
  return out;
}

// Ids have two slashes. A name also finds the alerts of rules that were since changed or deleted.
void SetRuleCondition(const std::string& rule, rules::HistoryQuery& query) {
  if (std::ranges::count(rule, '/') >= 2) {
    query.rule = rule;
  } else if (!rule.empty()) {
    query.matchers.push_back(Matcher::Equal("alertname", rule));
  }
}

absl::StatusOr<rules::HistoryQuery> ReadHistoryQuery(const Call& call,
                                                     const v1::ListHistoryRequest& request,
                                                     Millis now) {
  RETURN_IF_ERROR(CheckSearch(request.search()));
  rules::HistoryQuery query{.workspace = call.workspace,
                            .contact = request.contact(),
                            .search = request.search(),
                            .newest_first = !request.oldest_first(),
                            .page_token = request.page_token()};
  ASSIGN_OR_RETURN(const TimeRange range, OpenRange(request.start(), request.end(), now));
  query.start = std::max<Millis>(range.start, 0);
  query.end = range.end;
  ASSIGN_OR_RETURN(query.matchers, ReadMatcherField(request.matchers()));
  SetRuleCondition(request.rule(), query);
  if (!request.alert().empty()) {
    ASSIGN_OR_RETURN(query.alert, ReadAlertId(request.alert()));
  }
  for (const std::string& name : request.kinds()) {
    const std::optional<rules::EventKind> kind = rules::ParseEventKind(name);
    if (!kind) {
      return InvalidArgument("kinds: {} is no kind of event, such as firing or delivered",
                             Quote(TruncateUtf8(name, 60)));
    }
    query.kinds.push_back(*kind);
  }
  if (request.page_size() != 0) {
    query.limit = std::min<size_t>(request.page_size(), rules::History::kMaxPageSize);
  }
  return query;
}

absl::StatusOr<v1::ListHistoryResponse> ListHistory(const AlertingContext& context,
                                                    const Call& call,
                                                    const v1::ListHistoryRequest& request) {
  ASSIGN_OR_RETURN(rules::HistoryQuery query, ReadHistoryQuery(call, request, context.clock.Now()));
  constexpr uint32_t kUsualAlerts = 100;
  constexpr uint32_t kMostAlerts = 2'000;
  const uint32_t wanted = request.alerts_per_event();
  const auto most_alerts =
      static_cast<int>(wanted == 0 ? kUsualAlerts : std::min(wanted, kMostAlerts));
  // Only the history knows where a page ends, so a page that is too large is read again, smaller.
  while (true) {
    ASSIGN_OR_RETURN(const rules::HistoryPage page,
                     context.alerting.notify().history().Query(query));
    v1::ListHistoryResponse response;
    for (const rules::HistoryEvent& event : page.events) {
      *response.add_events() = ShowEvent(event, most_alerts);
    }
    response.set_next_page_token(page.next_page_token);
    if (query.limit == 1 || response.ByteSizeLong() <= kMaxReplyBytes) return response;
    query.limit = std::max<size_t>(std::min(query.limit, page.events.size()) / 2, 1);
  }
}

// By id. The shared receivers serve every workspace, so only the default one is shown them.
std::map<std::string_view, const rules::Destination*> DestinationsOfWorkspace(
    const rules::NotifyConfig& config, std::string_view workspace) {
  std::map<std::string_view, const rules::Destination*> found;
  const auto add = [&](const std::vector<rules::Destination>& destinations) {
    for (const rules::Destination& destination : destinations) found[destination.id] = &destination;
  };
  for (const rules::Contact& contact : config.contacts) {
    if (contact.workspace == workspace) add(contact.destinations);
  }
  const rules::Routing& routing = config.RoutingFor(workspace);
  if (routing.workspace == workspace || workspace == kDefaultWorkspace) {
    for (const rules::Receiver& receiver : routing.receivers) add(receiver.destinations);
  }
  return found;
}

v1::ChannelStatus ShowChannel(const rules::Destination& destination,
                              const rules::DestinationHealth& health) {
  v1::ChannelStatus out;
  out.set_contact(destination.owner);
  out.set_channel(destination.channel);
  out.set_address(destination.address);
  out.set_waiting(static_cast<int32_t>(health.waiting));
  if (health.failures == 0) return out;
  out.set_failures(health.failures);
  out.set_failing_since_ms(health.failing_since);
  out.set_retry_at_ms(health.retry_at);
  out.set_last_answer(health.last_answer);
  return out;
}

absl::StatusOr<v1::ListChannelsResponse> ListChannels(const AlertingContext& context,
                                                      const Call& call,
                                                      const v1::ListChannelsRequest& request) {
  ASSIGN_OR_RETURN(Pager pager, Pager::Open(call, request, {}, kDefaultListSize));
  rules::NotifyService& notify = context.alerting.notify();
  const std::shared_ptr<const rules::NotifyConfig> config = notify.config();
  std::map<std::string, rules::DestinationHealth> healths = notify.Health(call.workspace);

  v1::ListChannelsResponse response;
  for (const auto& [id, destination] : DestinationsOfWorkspace(*config, call.workspace)) {
    const rules::DestinationHealth& health = healths[destination->id];
    if (id < pager.first_key() || (request.failing() && health.failures == 0) ||
        (!request.contact().empty() && request.contact() != destination->owner)) {
      continue;
    }
    if (!pager.Add(id, ShowChannel(*destination, health), *response.mutable_channels())) break;
  }
  response.set_next_page_token(pager.next_token());
  return response;
}

absl::StatusOr<v1::TestContactResponse> TestContact(const AlertingContext& context,
                                                    const Call& call,
                                                    const v1::TestContactRequest& request) {
  // A test holds one of the process's threads for as long as a provider takes.
  static CallLimit limit(2, "test notices");
  ASSIGN_OR_RETURN(const CallLimit::Slot slot, limit.Enter());
  ASSIGN_OR_RETURN(const std::vector<rules::TestNoticeResult> results,
                   context.alerting.notify().SendTestNotice(call.workspace, request.contact()));
  v1::TestContactResponse response;
  for (const rules::TestNoticeResult& each : results) {
    v1::TestContactResponse::Result& out = *response.add_results();
    out.set_channel(each.channel);
    out.set_address(each.address);
    out.set_delivered(each.result.verdict == rules::SendResult::Verdict::kDelivered);
    out.set_answer(each.result.answer);
  }
  return response;
}

}  // namespace

void AddDeliveryCalls(const AlertingContext& context, RpcRegistry& rpcs) {
  rpcs.Add("tocsin.v1.AlertService/ListHistory", context, ListHistory);
  rpcs.Add("tocsin.v1.AlertService/ListChannels", context, ListChannels);
  rpcs.Add("tocsin.v1.AlertService/TestContact", context, TestContact);
}

}  // namespace tocsin::server

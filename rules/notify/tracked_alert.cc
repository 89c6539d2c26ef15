#include "rules/notify/tracked_alert.h"

#include <algorithm>

#include "base/status.h"
#include "rules/notify/record.h"

namespace tocsin::rules {
namespace {

void WriteAlertFields(const Alert& alert, RecordWriter& out) {
  out.Number(alert.id).Choice(alert.phase).LabelSet(alert.labels).LabelSet(alert.annotations);
  out.Time(alert.starts_at).Value(alert.value).Number(alert.value_is_last_firing ? 1 : 0);
  out.Time(alert.ends_at).Choice(alert.end_reason);
}

Alert ReadAlertFields(RecordReader& in) {
  return {.id = in.Number(),
          .phase = in.Choice(AlertPhase::kResolved),
          .labels = in.LabelSet(),
          .annotations = in.LabelSet(),
          .starts_at = in.Time(),
          .value = in.Value(),
          .value_is_last_firing = in.Number() != 0,
          .ends_at = in.Time(),
          .end_reason = in.Choice(EndReason::kExpired)};
}

}  // namespace

bool TrackedAlert::HasReached(std::string_view contact_group) const {
  return std::find(escalated_to.begin(), escalated_to.end(), contact_group) != escalated_to.end();
}

AlertLink* TrackedAlert::FindLink(std::string_view destination_id) {
  const auto found = std::find_if(links.begin(), links.end(), [&](const AlertLink& link) {
    return link.destination_id == destination_id;
  });
  return found == links.end() ? nullptr : &*found;
}

std::string EncodeTrackedAlert(const TrackedAlert& tracked) {
  RecordWriter out;
  WriteAlertFields(tracked.alert, out);
  const AlertSource& source = tracked.source;
  out.Text(source.rule).Text(source.generator_url).Texts(source.notify).Time(source.mute_period);
  out.Number(tracked.episode).Time(tracked.received_at).Time(tracked.updated_at);
  out.Time(tracked.expires_at).Time(tracked.settles_at).Time(tracked.announced_at);
  out.Texts(tracked.escalated_to).Number(tracked.reported_unreached ? 1 : 0);
  out.Number(tracked.acknowledgement ? 1 : 0);
  if (const auto& ack = tracked.acknowledgement) {
    out.Text(ack->by).Text(ack->comment).Time(ack->time).Choice(ack->level);
  }
  out.Number(tracked.links.size());
  for (const AlertLink& link : tracked.links) {
    out.Text(link.destination_id).Number(link.urgent ? 1 : 0).Number(link.withheld);
    out.Number(link.told ? 1 : 0);
    if (link.told) out.Choice(*link.told).Text(link.conversation->group_key);
  }
  return out.Finish();
}

absl::Status DecodeTrackedAlert(std::string_view key, std::string_view record,
                                TrackedAlert& tracked, std::vector<std::string>& group_keys) {
  RecordReader in(record);
  tracked.alert = ReadAlertFields(in);
  tracked.source = {in.Text(), in.Text(), in.Texts(), in.OptionalTime()};
  tracked.episode = in.Number();
  tracked.received_at = in.Time();
  tracked.updated_at = in.Time();
  tracked.expires_at = in.OptionalTime();
  tracked.settles_at = in.OptionalTime();
  tracked.announced_at = in.OptionalTime();
  tracked.escalated_to = in.Texts();
  tracked.reported_unreached = in.Number() != 0;
  if (in.Number() != 0) {
    tracked.acknowledgement =
        Acknowledgement{in.Text(), in.Text(), in.Time(), in.Choice(Level::kCritical)};
  }
  tracked.links.resize(in.Count());
  for (AlertLink& link : tracked.links) {
    link.destination_id = in.Text();
    link.urgent = in.Number() != 0;
    link.withheld = in.Number();
    if (in.Number() != 0) link.told = in.Choice(Level::kCritical);
    group_keys.push_back(link.told ? in.Text() : "");
  }
  return in.status(key);
}

std::string EncodeConversation(const Conversation& conversation) {
  RecordWriter out;
  out.Text(conversation.destination_id).Text(conversation.group_key);
  out.LabelSet(conversation.group_labels).Text(conversation.receiver);
  out.Text(conversation.contact).Text(conversation.channel).Time(conversation.last_sent);
  return out.Finish();
}

absl::StatusOr<Conversation> DecodeConversation(std::string_view key, std::string_view record) {
  RecordReader in(record);
  Conversation conversation{in.Text(), in.Text(), in.LabelSet(),     in.Text(),
                            in.Text(), in.Text(), in.OptionalTime(), {}};
  RETURN_IF_ERROR(in.status(key));
  return conversation;
}

}  // namespace tocsin::rules

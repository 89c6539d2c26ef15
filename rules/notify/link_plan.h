// The decision at the heart of notification: what one destination is owed about one alert, and
// when.
#pragma once

#include <optional>

#include "rules/notify/alert_status.h"
#include "rules/notify/config.h"
#include "rules/notify/tracked_alert.h"

namespace tocsin::rules {

// From the least to the most pressing.
enum class News { kNothing, kRepeat, kEnd, kFirst, kEscalation, kLevel };

struct LinkPlan {
  News news = News::kNothing;
  Millis due = 0;  // unless there is nothing
  Hold hold;       // keeps the news back even when it is due
  // The time from a notice to its repeat. Only for an alert that fires.
  Millis repeat_period = 0;
  bool retry = false;    // the destination has refused this news
  bool covered = false;  // the hold is only that someone else is on call, who is told instead
  // When the plan may change by itself, apart from `due`.
  std::optional<Millis> review_at;
};

// What keeps an alert from everyone in a route, if anything does: its time intervals.
Hold IntervalHold(Millis now, const AlertRoute& route, const Routing& routing);

// `common` is what holds the alert back from everyone, such as a silence.
LinkPlan PlanLink(Millis now, const TrackedAlert& tracked, const AlertLink& link,
                  const Hold& common, const Routing& routing);

// The earlier of two times, where nothing means never.
std::optional<Millis> Sooner(std::optional<Millis> a, std::optional<Millis> b);

}  // namespace tocsin::rules

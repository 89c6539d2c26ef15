// Slack's incoming webhooks.
#pragma once

#include "rules/deliver/destination.h"

namespace tocsin::rules {

class Settings;

Destination ReadSlack(Settings& settings);

}  // namespace tocsin::rules

// A change of a silence as the audit record has it, whichever API made it.
#pragma once

#include <string_view>

#include "rules/notify/silence.h"
#include "server/net/caller.h"
#include "storage/key_value_store.h"

namespace tocsin::server {

// `silence` is as the change left it. `before` is null for a new one.
void RecordSilenceChange(const Caller& by, std::string_view action, const rules::Silence* before,
                         const rules::Silence& silence, Millis now, KeyValueBatch& batch);

}  // namespace tocsin::server

// The named templates that Alertmanager configurations expect to exist.
#pragma once

#include <string>

namespace tocsin::rules::tmpl {

// Their source. The names are Alertmanager's; the wording is Tocsin's.
std::string DefaultTemplates();

}  // namespace tocsin::rules::tmpl

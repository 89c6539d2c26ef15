// Tocsin's own metrics. docs/server.md lists them.
#pragma once

#include <string>

namespace tocsin::server {

class Node;
struct HttpStats;

// In the text exposition format. Every name starts with `tocsin_`.
std::string OwnMetrics(Node& node, const HttpStats& http);

}  // namespace tocsin::server

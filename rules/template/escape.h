// How a template's output keeps label text from being read as markup.
#pragma once

namespace tocsin::rules {

// Applies to what actions print, never to the template's own text.
enum class Escape {
  kNone,
  // For an HTML document. `safeHtml` opts out.
  kHtml,
  // For a JSON document. Between quotes a value is escaped, and elsewhere it is written as one JSON
  // value, so `{"a": "x {{ .A }}", "b": {{ .B }}, "c": {{ toJson .C }}}` is always well formed.
  kJson,
  // For a URL or a form body: values are percent-encoded, once. `safeUrl` opts out.
  kUrl,
};

}  // namespace tocsin::rules

// Builds YamlNode trees from yaml-cpp's events.

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <optional>
#include <sstream>

#include "base/file.h"
#include "base/strings.h"
#include "base/yaml.h"
#include "base/yaml_data.h"
#include "base/yaml_hint.h"

namespace tocsin {

// Receives one document. Events after the first error are ignored.
class YamlBuilder final : public YAML::EventHandler {
 public:
  explicit YamlBuilder(std::string_view file) : file_(std::make_shared<std::string>(file)) {}

  absl::StatusOr<YamlNode> Finish() {
    RETURN_IF_ERROR(status_);
    return root_;
  }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Add(nullptr, mark.line + 1, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) return Fail(mark.line + 1, "an alias cannot be inside its anchor");
    Add(found->second, mark.line + 1, YAML::NullAnchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& text) override {
    if (!IsValidUtf8(text))
      return Fail(mark.line + 1, "this text is not UTF-8; save the file as UTF-8");
    Add(std::make_shared<Data>(Data{.text = text}), mark.line + 1, anchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({.data = {.kind = Data::Kind::kList}, .line = mark.line + 1, .anchor = anchor});
  }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({.data = {.kind = Data::Kind::kMap}, .line = mark.line + 1, .anchor = anchor});
  }

  void OnSequenceEnd() override { Close(); }
  void OnMapEnd() override { Close(); }

 private:
  using Data = YamlNode::Data;

  static constexpr size_t kMaxDepth = 100;
  static constexpr size_t kMaxNodes = 2'000'000;

  struct Collection {
    Data data;
    int line = 0;
    YAML::anchor_t anchor = YAML::NullAnchor;
    std::optional<YamlNode> pending_key;
    StringSet keys;
    std::vector<YamlNode> merged;  // the maps that `<<` names
  };

  void Fail(int line, std::string_view cause) {
    status_.Update(YamlNode(nullptr, file_, "", line).Error("{}", cause));
  }

  void Close() {
    Collection done = std::move(open_.back());
    open_.pop_back();
    for (const YamlNode& source : done.merged) {
      if (!source.is_map()) return Fail(source.line(), "<< must name a map or a list of maps");
      for (const YamlNode& entry : source.data_->children) {
        if (done.keys.insert(entry.key_).second) done.data.children.push_back(entry);
      }
    }
    Add(std::make_shared<Data>(std::move(done.data)), done.line, done.anchor);
  }

  void Add(std::shared_ptr<const Data> data, int line, YAML::anchor_t anchor) {
    if (!status_.ok()) return;
    if (anchor != YAML::NullAnchor) anchors_[anchor] = data;
    YamlNode node(std::move(data), file_, "", line);
    if (open_.empty()) {
      root_ = std::move(node);
      return;
    }
    Collection& parent = open_.back();
    if (node.present()) {
      parent.data.node_count += node.data_->node_count;
      parent.data.depth = std::max(parent.data.depth, node.data_->depth + 1);
    }
    if (parent.data.node_count > kMaxNodes || parent.data.depth > kMaxDepth) {
      return Fail(line, fmt::format("the document passes the limit of {} nodes or {} levels",
                                    kMaxNodes, kMaxDepth));
    }
    if (parent.data.kind == Data::Kind::kList) {
      parent.data.children.push_back(std::move(node));
    } else if (parent.pending_key) {
      AddEntry(parent, *std::exchange(parent.pending_key, std::nullopt), std::move(node));
    } else if (node.is_scalar()) {
      parent.pending_key = std::move(node);
    } else {
      Fail(line, "a key must be text; a value that starts with { or {{ needs quotes around it");
    }
  }

  void AddEntry(Collection& map, const YamlNode& key, YamlNode value) {
    value.key_ = key.data_->text;
    value.line_ = key.line_;
    if (value.key_ == "<<") {
      const std::vector<YamlNode> maps =
          value.is_list() ? value.data_->children : std::vector{value};
      map.merged.insert(map.merged.end(), maps.begin(), maps.end());
    } else if (map.keys.insert(value.key_).second) {
      map.data.children.push_back(std::move(value));
    } else {
      Fail(key.line_, fmt::format("the key {} appears twice", Quote(value.key_)));
    }
  }

  std::shared_ptr<const std::string> file_;
  std::vector<Collection> open_;
  absl::flat_hash_map<YAML::anchor_t, std::shared_ptr<const Data>> anchors_;
  YamlNode root_;
  absl::Status status_;
};

namespace {

// yaml-cpp keeps the carriage returns inside block scalars, and does not take a lone one as a line
// end. Wider encodings, known by their zero bytes, are left to its own decoder.
std::string WithUnixLineEnds(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) return std::string(text);
  std::string unix_text;
  unix_text.reserve(text.size());
  for (size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i, 2) != "\r\n") unix_text += text[i] == '\r' ? '\n' : text[i];
  }
  return unix_text;
}

absl::StatusOr<std::vector<YamlNode>> BuildDocuments(std::string_view text, std::string_view file) {
  std::istringstream stream(WithUnixLineEnds(text));
  std::vector<YamlNode> documents;
  try {
    YAML::Parser parser(stream);
    // yaml-cpp can report empty documents without end on a stray token, such as a leading comma.
    for (size_t count = 0; count <= text.size(); ++count) {
      YamlBuilder builder(file);
      if (!parser.HandleNextDocument(builder)) return documents;
      ASSIGN_OR_RETURN(YamlNode document, builder.Finish());
      if (document.present()) documents.push_back(std::move(document));
    }
    return InvalidArgument("{}:1: not valid YAML: a document starts with a stray character", file);
  } catch (const YAML::Exception& error) {
    return InvalidArgument("{}:{}: not valid YAML: {}", file, std::max(error.mark.line + 1, 1),
                           error.msg);
  }
}

}  // namespace

absl::StatusOr<std::vector<YamlNode>> ParseYamlDocuments(std::string_view text,
                                                         std::string_view file) {
  absl::StatusOr<std::vector<YamlNode>> documents = BuildDocuments(text, file);
  if (!documents.ok()) return WithYamlHint(documents.status(), text, file);
  return documents;
}

absl::StatusOr<YamlNode> ParseYaml(std::string_view text, std::string_view file) {
  ASSIGN_OR_RETURN(const std::vector<YamlNode> documents, ParseYamlDocuments(text, file));
  if (documents.size() > 1) return documents[1].Error("only one YAML document is allowed here");
  return documents.empty() ? YamlNode() : documents[0];
}

absl::StatusOr<YamlNode> LoadYaml(const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  return ParseYaml(text, path.string());
}

}  // namespace tocsin

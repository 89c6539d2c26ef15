#include "rules/notify/record.h"

#include <bit>

#include "base/status.h"
#include "base/strings.h"

namespace tocsin::rules {

std::string WorkspacePrefix(std::string_view kind, std::string_view workspace) {
  return std::string(kind).append(workspace).append(1, '\0');
}

RecordWriter& RecordWriter::Number(uint64_t number) {
  PutVarint(bytes_, number);
  return *this;
}

RecordWriter& RecordWriter::Time(Millis time) { return Number(ZigZag(time)); }

RecordWriter& RecordWriter::Time(std::optional<Millis> time) {
  return time ? Number(1).Time(*time) : Number(0);
}

RecordWriter& RecordWriter::Value(std::optional<double> value) {
  Number(value ? 1 : 0);
  if (value) PutFixed64(bytes_, std::bit_cast<uint64_t>(*value));
  return *this;
}

RecordWriter& RecordWriter::Text(std::string_view text) {
  PutString(bytes_, text);
  return *this;
}

RecordWriter& RecordWriter::Texts(const std::vector<std::string>& texts) {
  Number(texts.size());
  for (const std::string& text : texts) Text(text);
  return *this;
}

RecordReader::RecordReader(std::string_view bytes) : reader_(bytes) {
  if (reader_.Byte() != RecordWriter::kVersion) reader_.Fail();
}

size_t RecordReader::Count() {
  const uint64_t count = Number();
  if (count <= reader_.rest().size()) return count;
  reader_.Fail();
  return 0;
}

std::optional<Millis> RecordReader::OptionalTime() {
  if (Number() == 0) return std::nullopt;
  return Time();
}

std::optional<double> RecordReader::Value() {
  if (Number() == 0) return std::nullopt;
  return std::bit_cast<double>(reader_.Fixed64());
}

std::vector<std::string> RecordReader::Texts() {
  std::vector<std::string> texts(Count());
  for (std::string& text : texts) text = Text();
  return texts;
}

Labels RecordReader::LabelSet() {
  std::optional<Labels> labels = Labels::FromPacked(reader_.String());
  if (!labels) reader_.Fail();
  return std::move(labels).value_or(Labels());
}

absl::Status RecordReader::status(std::string_view key) const {
  if (reader_.ok()) return absl::OkStatus();
  return DataLoss("the stored record {} is damaged, or from a newer version", Quote(key));
}

}  // namespace tocsin::rules

#include "server/api/v1/alerting/proto_yaml.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/struct.pb.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/numbers.h"

namespace tocsin::server {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::ListValue;
using google::protobuf::Reflection;
using google::protobuf::Struct;
using google::protobuf::Value;
using AnyMessage = google::protobuf::Message;

// Maps have no order on the wire. What names an item reads best at its top.
void SortEntries(YamlValue& map) {
  std::ranges::sort(map.children, {}, [](const YamlValue& entry) {
    return std::pair(entry.key != "name" && entry.key != "alert" && entry.key != "record" &&
                         entry.key != "objective",
                     std::string_view(entry.key));
  });
}

YamlValue BoolToYaml(bool value) { return YamlValue::Scalar(value ? "true" : "false"); }

YamlValue DynamicToYaml(const Value& value) {
  if (value.has_string_value()) return YamlValue::Scalar(value.string_value());
  if (value.has_number_value()) return YamlValue::Scalar(FormatDouble(value.number_value()));
  if (value.has_bool_value()) return BoolToYaml(value.bool_value());
  if (value.has_list_value()) return MessageToYaml(value.list_value());
  return value.has_struct_value() ? MessageToYaml(value.struct_value()) : YamlValue();
}

// `index` counts only for a repeated field, which holds texts or messages.
YamlValue ItemToYaml(const AnyMessage& message, const FieldDescriptor* field, int index = 0) {
  const Reflection& fields = *message.GetReflection();
  const bool repeated = field->is_repeated();
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return MessageToYaml(repeated ? fields.GetRepeatedMessage(message, field, index)
                                    : fields.GetMessage(message, field));
    case FieldDescriptor::CPPTYPE_BOOL:
      return BoolToYaml(fields.GetBool(message, field));
    case FieldDescriptor::CPPTYPE_INT32:
      return YamlValue::Scalar(std::to_string(fields.GetInt32(message, field)));
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return YamlValue::Scalar(FormatDouble(fields.GetDouble(message, field)));
    default:
      return YamlValue::Scalar(repeated ? fields.GetRepeatedString(message, field, index)
                                        : fields.GetString(message, field));
  }
}

YamlValue FieldToYaml(const AnyMessage& message, const FieldDescriptor* field) {
  if (!field->is_repeated()) return ItemToYaml(message, field);
  const Reflection& fields = *message.GetReflection();
  YamlValue all = field->is_map() ? YamlValue::Map() : YamlValue::List();
  for (int i = 0; i < fields.FieldSize(message, field); ++i) {
    if (!field->is_map()) {
      all.Append(ItemToYaml(message, field, i));
      continue;
    }
    const AnyMessage& entry = fields.GetRepeatedMessage(message, field, i);
    all.children.push_back(ItemToYaml(entry, field->message_type()->map_value()));
    all.children.back().key = ItemToYaml(entry, field->message_type()->map_key()).text;
  }
  if (field->is_map()) SortEntries(all);
  return all;
}

// A scalar becomes a number or a flag only if that gives the same text back.
void DynamicFromYaml(const YamlValue& yaml, Value& value) {
  constexpr double kLikelyAnId = 1e9;
  if (yaml.type == YamlValue::Type::kMap)
    return MessageFromYaml(yaml, *value.mutable_struct_value());
  if (yaml.type == YamlValue::Type::kList)
    return MessageFromYaml(yaml, *value.mutable_list_value());
  if (yaml.type == YamlValue::Type::kNull) return value.set_null_value({});
  if (yaml.text == "true" || yaml.text == "false") return value.set_bool_value(yaml.text == "true");
  const std::optional<double> number = ParseDouble(yaml.text);
  if (number && std::abs(*number) < kLikelyAnId && FormatDouble(*number) == yaml.text) {
    return value.set_number_value(*number);
  }
  value.set_string_value(yaml.text);
}

// To be read as the configuration's parsers do. A threshold may have a % after it.
YamlNode ScalarNode(std::string_view text) {
  if (text.ends_with('%')) text.remove_suffix(1);
  return ParseYaml(YamlValue::Scalar(text).ToYaml(), "").value_or(YamlNode());
}

void ItemFromYaml(const YamlValue& item, AnyMessage& message, const FieldDescriptor* field) {
  const Reflection& fields = *message.GetReflection();
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return MessageFromYaml(item, field->is_repeated() ? *fields.AddMessage(&message, field)
                                                        : *fields.MutableMessage(&message, field));
    case FieldDescriptor::CPPTYPE_BOOL:
      return fields.SetBool(&message, field, ScalarNode(item.text).Bool().value_or(false));
    case FieldDescriptor::CPPTYPE_INT32:
      if (const absl::StatusOr<int64_t> number = ScalarNode(item.text).Int(); number.ok()) {
        fields.SetInt32(&message, field,
                        static_cast<int32_t>(std::clamp<int64_t>(*number, INT32_MIN, INT32_MAX)));
      }
      return;
    case FieldDescriptor::CPPTYPE_DOUBLE:
      if (const absl::StatusOr<double> number = ScalarNode(item.text).Double(); number.ok()) {
        fields.SetDouble(&message, field, *number);
      }
      return;
    default:
      return field->is_repeated() ? fields.AddString(&message, field, item.text)
                                  : fields.SetString(&message, field, item.text);
  }
}

void FieldFromYaml(const YamlValue& value, AnyMessage& message, const FieldDescriptor* field) {
  if (field == nullptr || value.type == YamlValue::Type::kNull) return;
  if (field->is_map()) {
    for (const YamlValue& child : value.children) {
      AnyMessage& entry = *message.GetReflection()->AddMessage(&message, field);
      ItemFromYaml(YamlValue::Scalar(child.key), entry, field->message_type()->map_key());
      ItemFromYaml(child, entry, field->message_type()->map_value());
    }
  } else if (field->is_repeated() && value.type == YamlValue::Type::kList) {
    for (const YamlValue& child : value.children) ItemFromYaml(child, message, field);
  } else {
    ItemFromYaml(value, message, field);
  }
}

// The item of `list` that `item`, at `index` of its own list, is an edited copy of.
const YamlValue* OriginalOf(const YamlValue& item, size_t index, const YamlValue& list) {
  const auto same = [&](const YamlValue& other) {
    return other.TextOf("alert") == item.TextOf("alert");
  };
  if (index < list.children.size() && same(list.children[index])) return &list.children[index];
  const auto found = std::ranges::find_if(list.children, same);
  return found == list.children.end() || item.TextOf("alert").empty() ? nullptr : &*found;
}

}  // namespace

YamlValue MessageToYaml(const AnyMessage& message) {
  const google::protobuf::Descriptor* type = message.GetDescriptor();
  if (type == Value::descriptor()) return DynamicToYaml(static_cast<const Value&>(message));
  if (type == Struct::descriptor() || type == ListValue::descriptor()) {
    return FieldToYaml(message, type->field(0));
  }
  std::vector<const FieldDescriptor*> fields;
  message.GetReflection()->ListFields(message, &fields);
  YamlValue map = YamlValue::Map();
  for (const FieldDescriptor* field : fields) map.Set(field->name(), FieldToYaml(message, field));
  return map;
}

void MessageFromYaml(const YamlValue& value, AnyMessage& message) {
  const google::protobuf::Descriptor* type = message.GetDescriptor();
  if (type == Value::descriptor()) return DynamicFromYaml(value, static_cast<Value&>(message));
  if (type == Struct::descriptor() || type == ListValue::descriptor()) {
    return FieldFromYaml(value, message, type->field(0));
  }
  if (value.type == YamlValue::Type::kScalar) {
    return FieldFromYaml(value, message, type->FindFieldByName("name"));
  }
  for (const YamlValue& entry : value.children) {
    FieldFromYaml(entry, message, type->FindFieldByName(entry.key));
  }
}

void KeepEmptyLists(const YamlValue& before, YamlValue& after) {
  // Those for which an empty list overrides an outer value.
  static constexpr std::string_view kKeys[] = {"notify", "effective", "not_effective", "by"};
  if (before.type != after.type) return;
  if (before.type == YamlValue::Type::kList) {
    for (size_t i = 0; i < after.children.size(); ++i) {
      const YamlValue* original = OriginalOf(after.children[i], i, before);
      if (original != nullptr) KeepEmptyLists(*original, after.children[i]);
    }
    return;
  }
  for (const YamlValue& entry : before.children) {
    if (YamlValue* edited = after.Find(entry.key)) {
      KeepEmptyLists(entry, *edited);
    } else if (entry.type == YamlValue::Type::kList && entry.children.empty() &&
               std::ranges::count(kKeys, entry.key) != 0) {
      after.Set(entry.key, entry);
    }
  }
}

}  // namespace tocsin::server

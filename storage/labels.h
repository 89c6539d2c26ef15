// Label sets: the identity of a series or an alert.
#pragma once

#include <absl/hash/hash.h>

#include <compare>
#include <initializer_list>
#include <iosfwd>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace tocsin {

inline constexpr std::string_view kMetricNameLabel = "__name__";

struct Label {
  std::string_view name;
  std::string_view value;

  auto operator<=>(const Label&) const = default;
};

// An immutable set, sorted by name, with no repeated name and no empty value. It is one packed
// string, so copying, hashing and testing equality are cheap. Views that it hands out last until
// it is moved, assigned to or destroyed.
class Labels {
 public:
  class Iterator {
   public:
    using iterator_category = std::forward_iterator_tag;
    using value_type = Label;
    using difference_type = std::ptrdiff_t;
    using reference = Label;
    using pointer = void;

    Iterator() = default;
    explicit Iterator(std::string_view rest) : next_(rest) { ++*this; }

    Label operator*() const { return label_; }
    Iterator& operator++() {
      remaining_ = next_.size();
      if (remaining_ == 0) return *this;
      ByteReader reader(next_);
      label_.name = reader.String();
      label_.value = reader.String();
      next_ = reader.rest();
      return *this;
    }
    Iterator operator++(int) {
      const Iterator before = *this;
      ++*this;
      return before;
    }
    bool operator==(const Iterator& other) const { return remaining_ == other.remaining_; }

   private:
    Label label_;
    std::string_view next_;
    size_t remaining_ = 0;
  };

  Labels() = default;
  // In any order. The last of a repeated name wins; empty values are dropped.
  Labels(std::initializer_list<Label> labels) : Labels(std::vector<Label>(labels)) {}
  explicit Labels(std::vector<Label> labels);

  // From what packed() gave; nothing if the bytes are not a packed label set.
  static std::optional<Labels> FromPacked(std::string_view packed);

  Iterator begin() const { return Iterator(packed_); }
  Iterator end() const { return {}; }
  bool empty() const { return packed_.empty(); }
  size_t size() const { return std::distance(begin(), end()); }

  // "" if there is no such label.
  std::string_view Get(std::string_view name) const;
  bool Has(std::string_view name) const { return !Get(name).empty(); }
  std::string_view MetricName() const { return Get(kMetricNameLabel); }

  // A copy with the label set; an empty value removes it.
  Labels With(std::string_view name, std::string_view value) const;
  Labels Without(std::string_view name) const { return With(name, ""); }

  // A copy with the labels whose name passes `keep`.
  template <typename Predicate>
  Labels Filter(const Predicate& keep) const {
    Labels kept;
    for (const Label label : *this) {
      if (keep(label.name)) kept.AppendInOrder(label);
    }
    return kept;
  }

  // For building a set without sorting: the name must sort after all that are present, and the
  // value must not be empty.
  void AppendInOrder(Label label) {
    PutString(packed_, label.name);
    PutString(packed_, label.value);
  }
  void Reserve(size_t packed_bytes) { packed_.reserve(packed_bytes); }

  // Each name and value as a varint length and its bytes. This form is stored, so it never changes.
  const std::string& packed() const { return packed_; }

  // As a PromQL selector: `up{job="node"}`, or `{"a.b", "c.d"="e"}` for names that need quotes.
  std::string ToString() const;

  bool operator==(const Labels&) const = default;
  // Prometheus's order: label by label, name before value.
  std::strong_ordering operator<=>(const Labels& other) const;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Labels& labels) {
    return Hash::combine(std::move(hash), labels.packed_);
  }
  // For GoogleTest.
  friend void PrintTo(const Labels& labels, std::ostream* out);

 private:
  std::string packed_;
};

// Whether the name can be written in PromQL without quotes.
bool IsPlainLabelName(std::string_view name);
bool IsPlainMetricName(std::string_view name);

}  // namespace tocsin

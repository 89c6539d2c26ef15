// The dense number of a series that is in memory, and arrays indexed by it.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "storage/sample.h"

namespace tocsin {

// Means nothing on disk: a slot is given to another series once its own has left memory.
using Slot = uint32_t;

struct SlotSample {
  Slot slot = 0;
  Sample sample;
};

// Grows a page at a time, so that growing never copies and never needs twice the memory.
template <typename T>
class PagedArray {
 public:
  // Every index below this holds a T, default-constructed until it is changed.
  size_t capacity() const { return pages_.size() * kPageSize; }

  T& operator[](size_t index) { return (*pages_[index / kPageSize])[index % kPageSize]; }
  const T& operator[](size_t index) const {
    return (*pages_[index / kPageSize])[index % kPageSize];
  }

  T& GrowTo(size_t index) {
    while (index >= capacity()) pages_.push_back(std::make_unique<Page>());
    return (*this)[index];
  }

 private:
  static constexpr size_t kPageSize = 1024;
  using Page = std::array<T, kPageSize>;

  std::vector<std::unique_ptr<Page>> pages_;
};

}  // namespace tocsin

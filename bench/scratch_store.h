// A real store in a temporary folder.
#pragma once

#include <filesystem>
#include <memory>

#include "storage/store.h"
#include "tests/support/scratch_folder.h"

namespace tocsin {

class ScratchStore {
 public:
  // `clock` must outlive it.
  explicit ScratchStore(const Clock& clock)
      : store_(Store::Open(folder() / "series", {}, clock).value()) {}

  const std::filesystem::path& folder() const { return scratch_.path(); }
  Store& store() { return *store_; }

 private:
  ScratchFolder scratch_;
  std::unique_ptr<Store> store_;
};

}  // namespace tocsin

// A scratch folder and a printed random seed for a test.
#pragma once

#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <string>

#include "base/status.h"

namespace tocsin {

// A new empty folder, removed with its contents on destruction.
class ScratchFolder {
 public:
  ScratchFolder() {
    std::string pattern = std::filesystem::temp_directory_path() / "tocsin-test-XXXXXX";
    TOCSIN_CHECK(mkdtemp(pattern.data()) != nullptr);
    path_ = pattern;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// A generator seeded from TOCSIN_TEST_SEED, or with 1 so that a plain run is repeatable.
inline std::mt19937_64 SeededRandom() {
  const char* text = std::getenv("TOCSIN_TEST_SEED");  // NOLINT(concurrency-mt-unsafe): never set
  const uint64_t seed = text == nullptr ? 1 : std::stoull(text);
  fmt::print("{}: TOCSIN_TEST_SEED={}\n",
             testing::UnitTest::GetInstance()->current_test_info()->name(), seed);
  return std::mt19937_64(seed);
}

}  // namespace tocsin

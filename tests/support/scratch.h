// A scratch folder and a printed random seed for a test.
#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <random>
#include <string>

#include "tests/support/scratch_folder.h"

namespace tocsin {

// A generator seeded from TOCSIN_TEST_SEED, or with 1 so that a plain run is repeatable.
inline std::mt19937_64 SeededRandom() {
  const char* text = std::getenv("TOCSIN_TEST_SEED");  // NOLINT(concurrency-mt-unsafe): never set
  const uint64_t seed = text == nullptr ? 1 : std::stoull(text);
  fmt::print("{}: TOCSIN_TEST_SEED={}\n",
             testing::UnitTest::GetInstance()->current_test_info()->name(), seed);
  return std::mt19937_64(seed);
}

}  // namespace tocsin

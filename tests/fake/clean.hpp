#pragma once

#include <mutex>

#include "fake/driver.hpp"
#include "harness/harness.hpp"

namespace fake {

/// A test's fixture: checks at its end that nothing is left on the stand-in driver's device.
struct Clean {
    Clean() = default;
    Clean(const Clean&) = delete;
    Clean& operator=(const Clean&) = delete;
    ~Clean();
};

}  // namespace fake

#define FAKE_TEST(name) TEST_CASE_FIXTURE(fake::Clean, name)

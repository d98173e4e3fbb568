#pragma once

#include <string>

#include "platform/files.hpp"

namespace cuload::detail {

/// The right to build one cache entry, among threads and processes. It only saves work, so where it cannot be had
/// within a few minutes, or at all, the holder goes on without it.
class BuildLock {
public:
    explicit BuildLock(std::string path);
    BuildLock(const BuildLock&) = delete;
    BuildLock& operator=(const BuildLock&) = delete;
    ~BuildLock();

private:
    bool try_lock();

    std::string path_;
    Descriptor file_;
    bool claimed_ = false;
    bool locked_ = false;
};

}  // namespace cuload::detail

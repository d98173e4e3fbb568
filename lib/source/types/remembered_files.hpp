#pragma once

#include <mutex>
#include <set>

#include "support/files.hpp"

namespace cuload::detail {

/// Files for which a shortcut has failed, so that their later saves need not wait for it to fail again. Derive a type
/// for each shortcut, and use `per_process`.
class RememberedFiles {
public:
    bool contains(const std::string& name) {
        const std::lock_guard lock{mutex_};
        return paths_.contains(absolute_path(name));
    }
    void add(const std::string& name) {
        const std::lock_guard lock{mutex_};
        if (is_file(name)) paths_.insert(absolute_path(name));
    }

private:
    std::mutex mutex_;
    std::set<std::string> paths_;
};

}  // namespace cuload::detail

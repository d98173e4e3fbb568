#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "support/files.hpp"
#include "support/hash.hpp"

namespace cuload::detail {

/// A path that a build looked at, and what was there.
struct Dependency {
    std::string path;
    /// Empty if there was no such file.
    std::optional<Digest> content{};
    /// From just before the content was read. The cache does not store it.
    Stamp stamp{};

    /// Looks at `path` now. Its bytes go to `text`, if that is given.
    static Dependency of(std::string path, std::size_t max_bytes, Blob* text = nullptr);
    bool has_same_content() const;
    /// Whether it was written since, even with the same content.
    bool was_touched() const { return Stamp::of(path) != stamp; }
};

/// Collects what a build depends on, from all of its threads, and whether or not it succeeds.
class DependencyList {
public:
    using Observer = std::function<void(std::span<const Dependency>)>;

    /// The observer, if any, hears of each at once.
    explicit DependencyList(Observer observer = {}) : observer_{std::move(observer)} {}

    void add(std::span<const Dependency> more) {
        if (observer_) observer_(more);
        const std::lock_guard lock{mutex_};
        all_.insert(all_.end(), more.begin(), more.end());
    }
    std::vector<Dependency> take() && { return std::move(all_); }

private:
    Observer observer_;
    std::mutex mutex_;
    std::vector<Dependency> all_;
};

}  // namespace cuload::detail

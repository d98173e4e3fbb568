#pragma once

#include <list>

#include "live/live_file.hpp"
#include "support/threads/stop.hpp"

namespace cuload::detail {

/// One line on standard error.
void report(std::string_view text) noexcept;

/// The program's files: which unit each has become, their saves, and the code that runs for each.
/// One thread in the background does all the building. It must never be destroyed.
class Session {
public:
    /// Reads the sources, and does no more until a kernel is launched.
    explicit Session(const std::string& database);

    /// What runs in place of a kernel of the program's.
    struct Successor {
        const LiveFile* file;
        const Generation* generation;
        Context context;
    };
    /// Empty while the built code runs. From now on every save of its file includes the kernel.
    std::optional<Successor> use(const RegisteredUnit& unit, const std::string& symbol);

    bool has_save() const noexcept { return has_save_.load(std::memory_order_acquire); }
    /// Makes the saves that are ready the code that `use` gives, and returns what there is to say of them.
    std::vector<std::string> swap();

private:
    using UnitId = const std::atomic<bool>*;

    struct Source {
        Snapshot start;
        std::vector<std::string> outputs;
        /// Why its saves cannot be followed, unless it has a `Followed`.
        std::string trouble{};
        /// Only for a file that is in the program and cannot be followed: its headers, without links.
        std::set<std::string> stuck_with{};
        /// The file and those headers, as they were last looked at.
        std::vector<Dependency> seen{start.file};
    };
    struct Followed {
        LiveFile file;
        std::list<Generation> generations{};
        /// It is to be built with any other file of this attempt, which failed; 0 if there is none.
        std::size_t failed_in = 0;
        bool is_stale = false;
        /// Under the mutex.
        const Generation* ready = nullptr;
        const Generation* running = nullptr;
    };
    struct UnitLaunches {
        std::shared_ptr<std::atomic<bool>> alive;
        std::set<std::string> kernels{};
        Followed* followed = nullptr;
    };

    void in_background(const std::function<void()>& job);
    void in_parallel(std::size_t count, const std::function<void(std::size_t)>& job) const;
    void adopt(const std::vector<RegisteredUnit>& units);
    bool try_source(Source& source, const RegisteredUnit& unit, const std::optional<Stamp>& object);
    bool is_followed(const Source& source) const;
    void note_stuck(Source& source);
    void expect_none_left_behind(const LiveFile& file) const;
    void follow_saves();
    std::vector<Followed*> files_to_build();
    void watch();

    std::string database_;
    // Only the job in the background uses these.
    std::vector<Source> sources_;
    std::list<Followed> followed_;
    std::size_t attempts_ = 0;

    BuildInHand in_hand_;
    std::mutex mutex_;
    std::optional<Context> context_;
    std::map<UnitId, UnitLaunches> uses_;
    std::vector<std::string> news_;
    std::atomic<bool> has_save_ = false;
};

}  // namespace cuload::detail

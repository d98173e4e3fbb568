#pragma once

#include <list>

#include "live/follower.hpp"
#include "support/threads/stop.hpp"

namespace cuload::detail {

constexpr std::string_view graphs_keep_their_code = "graphs keep the code that they captured; capture them again";

/// One line on standard error.
void report(std::string_view text) noexcept;

/// The program's files, their saves, and the code that runs for each kernel. One thread in the background follows the
/// saves, and others check the files at the start, whenever no save is in hand. It must never be destroyed.
class Session {
public:
    /// Reads the sources, and does no more until a kernel is launched.
    explicit Session(const std::string& database);

    /// What runs in place of a kernel of the program's.
    struct Successor {
        const LiveFile* file;
        const Generation::Kernel* kernel;
        Context context;
    };
    /// Empty while the built code runs.
    std::optional<Successor> successor_of(const RegisteredUnit& unit, const std::string& symbol);
    /// Whether it is the context of the first launch. No save is taken once the program has launched in another.
    bool note_context(const Context& current);

    bool has_save() const noexcept { return has_save_.load(std::memory_order_acquire); }
    /// Whether a swap would wait for the GPU, to write to variables.
    bool has_tables();
    /// Makes the saves that are ready the code that runs, and returns what there is to say of them. If it throws, the
    /// old code runs on until the next save.
    std::vector<std::string> swap();

    HostWrites host_writes;
    std::atomic<bool> has_graphs = false;

private:
    using UnitId = const std::atomic<bool>*;

    void in_background(const std::function<void()>& job);
    void adopt(const std::vector<RegisteredUnit>& units);
    void check_in_background(const std::vector<Follower*>& followers);
    /// Needs the mutex.
    TableSwap table_swap() const;
    void watch();
    void follow_saves();
    void publish(std::span<Follower* const> saved, double seconds);

    // Only the thread that follows saves changes these.
    std::list<BuildStep> steps_;
    std::list<Follower> followers_;
    std::set<std::string> binaries_;
    /// The texts that the running code stands for.
    Texts accepted_;
    bool is_stale_ = false;

    BuildInHand in_hand_;
    /// Held while a save is in hand.
    std::mutex saving_;
    std::mutex mutex_;
    std::optional<Context> context_;
    bool has_other_context_ = false;
    /// The files of each unit that have been saved.
    std::map<UnitId, std::vector<Followed*>> units_;
    /// Keeps those addresses from being used again.
    std::vector<std::shared_ptr<std::atomic<bool>>> seen_;
    std::vector<std::string> news_;
    std::atomic<bool> has_save_ = false;
};

}  // namespace cuload::detail

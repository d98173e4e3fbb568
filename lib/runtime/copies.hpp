#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "cuda/context.hpp"

namespace cuload::detail {

/// The last write that each stream was given to any copied variable of one instance.
class QueuedWrites {
public:
    explicit QueuedWrites(const Context& context) : context_{context} {}
    QueuedWrites(const QueuedWrites&) = delete;
    QueuedWrites& operator=(const QueuedWrites&) = delete;
    ~QueuedWrites();

    /// A stream's id, which a later stream at the same address does not have.
    using Id = unsigned long long;
    static Id id_of(CUstream stream);

    void note(CUstream stream, Id id);
    void come_before(Id earlier, CUstream later) const;
    void come_before(const SideStream& later) const;

    /// Held around those, and for as long as a variable and its copies are being written.
    std::mutex mutex;

private:
    Context context_;
    std::map<Id, CUevent> by_stream_;
};

/// A constant bank belongs to its module, so each unit that reads a constant has a copy of it. A write goes to all
/// the copies, and a new copy starts from the original, after every write that was queued before. A write waits for the
/// last one that another stream was given, or the two could end in a different order on each copy.
class Copies {
public:
    /// `load_readers` makes all the copies that there can ever be.
    Copies(QueuedWrites& writes, std::function<void()> load_readers)
        : writes_{writes}, load_readers_{std::move(load_readers)} {}

    /// Must come before a captured write, since a graph writes only to the copies that it was told of. It may compile.
    void complete() {
        if (!complete_) load_readers_();
        complete_ = true;
    }

    /// Calls `queue` with the address of the original and of each copy.
    template <class Queue>
    void write(CUdeviceptr original, CUstream stream, bool captured, Queue queue) {
        if (captured && !complete_) refuse_capture();
        const QueuedWrites::Id id = captured ? 0 : QueuedWrites::id_of(stream);
        const std::lock_guard lock{writes_.mutex};
        if (!captured && last_writer_.value_or(id) != id && !addresses_.empty())
            writes_.come_before(*last_writer_, stream);
        queue(original);
        for (const CUdeviceptr copy : addresses_) queue(copy);
        if (!captured) writes_.note(stream, last_writer_.emplace(id));
    }

    /// Needs the mutex of the writes.
    void add(CUdeviceptr copy) { addresses_.push_back(copy); }
    const std::vector<CUdeviceptr>& addresses() const noexcept { return addresses_; }

private:
    [[noreturn]] static void refuse_capture();

    QueuedWrites& writes_;
    std::function<void()> load_readers_;
    std::atomic<bool> complete_ = false;
    std::optional<QueuedWrites::Id> last_writer_;
    std::vector<CUdeviceptr> addresses_;
};

}  // namespace cuload::detail

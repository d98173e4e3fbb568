#pragma once

#include <cuload/callback.hpp>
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

    void note(CUstream stream);
    void come_before(const SideStream& later) const;

    /// Held around both of those, and for as long as a variable and its copies are being written.
    std::mutex mutex;

private:
    Context context_;
    std::map<unsigned long long, CUevent> by_stream_;
};

/// A constant bank belongs to its module, so each unit that reads a constant has a copy of it. A write goes to all
/// the copies, and a new copy starts from the original, after every write that was queued before.
class Copies {
public:
    /// `load_readers` makes all the copies that there can ever be.
    Copies(QueuedWrites& writes, Callback<void()> load_readers)
        : writes_{writes}, load_readers_{std::move(load_readers)} {}

    /// Calls `queue` with the address of the original and of each copy.
    template <class Queue>
    void write(CUdeviceptr original, CUstream stream, bool captured, Queue queue) {
        // A graph will write only to the copies that it was told of.
        if (captured) load_readers_();
        const std::lock_guard lock{writes_.mutex};
        queue(original);
        for (const CUdeviceptr copy : addresses_) queue(copy);
        if (!captured) writes_.note(stream);
    }

    /// Needs the mutex of the writes.
    void add(CUdeviceptr copy) { addresses_.push_back(copy); }
    const std::vector<CUdeviceptr>& addresses() const noexcept { return addresses_; }

private:
    QueuedWrites& writes_;
    Callback<void()> load_readers_;
    std::vector<CUdeviceptr> addresses_;
};

}  // namespace cuload::detail

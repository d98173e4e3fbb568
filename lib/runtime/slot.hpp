#pragma once

#include <list>
#include <map>
#include <set>

#include "runtime/binding.hpp"

namespace cuload::detail {

SwapLock& swap_lock_of(const Context& context);

enum class Swappable : bool { no, yes };

/// The latest images that the application may hold references into.
class KeptImages {
public:
    const Image& keep(const Image& image, std::size_t most) {
        const std::lock_guard lock{mutex_};
        const auto known = std::ranges::find(images_, &image.data(), [](const Image& each) { return &each.data(); });
        if (known != images_.end()) return *known;
        if (images_.size() == most) images_.pop_front();
        return images_.emplace_back(image);
    }

private:
    std::mutex mutex_;
    std::list<Image> images_;
};

/// What a `Scope` looks its names up in. A plugin swaps the instance in its slot, and its bindings follow.
class Slot : public Counted {
public:
    /// The program's own code has no lease, since the CUDA runtime owns it and its context.
    Slot(Handle<Lease> its_lease, const Handle<Instance>& instance, Swappable swappable)
        : lease{std::move(its_lease)},
          context{instance->context},
          swappable_{swappable == Swappable::yes},
          instance_{instance} {}

    bool is_swappable() const noexcept { return swappable_; }
    /// The one that is there now.
    Handle<Instance> instance() const;
    /// How many swaps there have been.
    std::uint64_t swaps() const noexcept { return swaps_; }
    /// By their source names: every kernel that was ever looked up in a plugin.
    std::vector<std::string> used_kernels() const;

    /// The variables that are imported from earlier instances, having been left behind by a reload.
    std::vector<Found<Variable>> orphans() const;

    /// Gives the binding, or none, that `make` makes from the instance. That may compile, so no lock is held
    /// meanwhile, and it is done again if a swap came between.
    template <class Make>
    auto bind(Make make) {
        while (true) {
            const Handle<Instance> seen = instance();
            auto binding = make(*seen);
            if (!binding || !swappable_) return binding;
            const Hold held = hold();
            const auto lock = peek();
            if (instance_.get() != seen.get()) continue;
            enlist(*binding);
            return binding;
        }
    }

    /// All the bytes of a variable. It is remembered, unless a handle to it could stand in a reload's way.
    template <class LookUp>
    Region bytes_of(std::string_view name, LookUp look_up) {
        auto lock = peek();
        if (const auto known = by_name_.find(name); known != by_name_.end()) return known->second;
        lock.unlock();
        Region region = look_up();
        lock.lock();
        constexpr std::size_t most = 4096;  // there is no end to the names of elements
        if (!swappable_ && by_name_.size() < most) by_name_.emplace(name, region);
        return region;
    }

    Hold hold();
    /// Throws on a thread that is swapping this slot.
    void refuse_inside_swap() { hold(); }
    std::unique_lock<std::mutex> peek() const { return std::unique_lock{mutex_}; }
    /// For a thread that has the swap lock already.
    void refuse_if_swapping() const;

    void forget(DataBinding& binding);
    void forget(KernelBinding& binding);
    /// Whether the handle that refused the last swap has died since.
    bool is_veto_lifted() const noexcept { return veto_lifted_; }
    void clear_veto();

    const Handle<Lease> lease;
    const Context context;
    KeptImages kept_images;

private:
    friend class Swap;

    void enlist(DataBinding& binding) { variables_.insert(&binding); }
    void enlist(KernelBinding& binding);

    const bool swappable_;
    std::atomic<std::uint64_t> swaps_ = 0;
    std::atomic<bool> veto_lifted_ = false;
    /// Under the swap lock.
    bool swapping_ = false;

    /// Guards the rest, and is never held over a call to the driver.
    mutable std::mutex mutex_;
    Handle<Instance> instance_;
    std::set<DataBinding*> variables_;
    std::set<KernelBinding*> kernels_;
    /// A kernel's attributes outlast its handles.
    std::map<std::string, LoadedKernel> used_kernels_;
    const Binding* veto_ = nullptr;
    std::map<std::string, Region, std::less<>> by_name_;
};

}  // namespace cuload::detail

#include <algorithm>
#include <cstring>
#include <cuload/detail/region.hpp>

#include "runtime/memory/transfer.hpp"
#include "runtime/slot.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

CUdeviceptr device_address(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

bool is_on_device(const void* pointer) { return memory_type_of(pointer) == CU_MEMORYTYPE_DEVICE; }

enum class Direction : bool { from, to };

/// What to do to a region, and how.
struct Order {
    /// Completes "cannot ... NAME".
    std::string_view doing;
    Direction direction;
    CUstream stream;
    Wait wait;
    /// The elements on the other side, where there is one.
    std::optional<std::size_t> count{};
};

/// Runs `queue(transfer, address, bytes)` with the binding held, and lets go of it before waiting. In its caller,
/// most of the order is constant.
template <class Queue>
[[gnu::always_inline]] inline void transfer(const Region& region, const Order& order, Queue queue) {
    const DataBinding& binding = region.binding();
    const Transfer job{binding, order.doing, order.stream, order.wait};
    if (order.direction == Direction::to && job.is_captured()) binding.complete_copies();
    {
        const Hold hold{binding};
        const std::size_t bytes = order.count ? region.expect_count(*order.count) : region.bytes();
        check_range(binding, region.offset(), bytes);
        if (order.direction == Direction::to) binding.check_writable();
        const auto at = [&](CUdeviceptr address) { queue(job, address, bytes); };
        if (bytes != 0 && order.direction == Direction::from) at(binding.storage.address + region.offset());
        if (bytes != 0 && order.direction == Direction::to)
            write_everywhere(binding.storage, region.offset(), order.stream, job.is_captured(), at);
    }
    job.finish();
}

void refuse_null(const void* pointer, const Region& region) {
    if (pointer != nullptr || region.bytes() == 0) return;
    fail(Cause::invalid_argument, fmt::format("a null pointer was given for a copy of {}", region.binding().name),
         "pass memory with room for it");
}

[[noreturn, gnu::noinline]] void refuse_count(const DataBinding& binding, std::size_t has, std::size_t given) {
    fail(Cause::out_of_range,
         fmt::format("{} has {} here, but {} were given", binding.name, counted(has, "element"), given),
         "give them all, or name a part with slice(first, count)");
}

/// A plugin's variable that is taken as bytes may change its layout, which a slice of it cannot follow.
Handle<DataBinding> binding_for_slice(const Handle<DataBinding>& whole) {
    if (!whole->slot || whole->type.element || whole->is_slice || whole->cells) return whole;
    return whole->slot->bind([&](Instance& /*now*/) {
        const auto held = whole->peek();
        whole->check();
        return make<DataBinding>(*whole->slot, *whole);
    });
}

}  // namespace

Region::Region(Handle<DataBinding> binding, std::size_t offset, std::size_t bytes, std::size_t unit) noexcept
    : binding_{std::move(binding)}, offset_{offset}, bytes_{bytes}, unit_{unit} {}

DataBinding& Region::binding() const {
    if (!binding_)
        fail(Cause::invalid_argument, "this Global or Buffer is empty: default-constructed or moved from",
             "assign it one first");
    return *binding_;
}

bool Region::valid() const noexcept {
    if (!binding_) return false;
    const auto held = binding_->peek();
    return binding_->is_valid();
}

std::size_t Region::bytes() const noexcept {
    if (!binding_) return 0;
    return is_whole() ? binding_->bytes.load(std::memory_order_relaxed) : bytes_;
}

std::size_t Region::expect_count(std::size_t count) const {
    const std::size_t now = bytes();
    if (!binding_ || count * unit_ != now) refuse_count(binding(), now / unit_, count);
    return now;
}

void* Region::address() const {
    const auto held = binding().peek();
    binding_->check();
    check_range(*binding_, offset_, bytes());
    if (binding_->storage.copies != nullptr) {
        fail(Cause::invalid_argument,
             fmt::format("{} has no one address: with on_demand, each kernel has its own copy of a constant",
                         binding_->name),
             "use write, copy_from or a Batch, which reach every copy; or load it without on_demand");
    }
    return reinterpret_cast<void*>(binding_->storage.address + offset_);
}

Variable Region::variable() const {
    const auto held = binding().peek();
    binding_->check();
    return binding_->variable != nullptr ? binding_->part().variable
                                         : Variable{{.name = binding_->name}, Space::global, bytes()};
}

Variable Region::described() const {
    Variable described = variable();
    described.size = bytes();
    const std::size_t element = described.type ? described.type->innermost().size : 0;
    if (element != 0 && (offset_ % element != 0 || described.size % element != 0)) {
        // These are some bytes of an element, of which its type tells nothing.
        described.type = {};
        described.layout.reset();
    }
    return described;
}

Variable Region::described(const TypeInfo& element) const {
    Variable all = described();
    if (!all.type) all.type = HostType{element}.type;
    return all;
}

Region Region::slice(std::size_t first, std::size_t count) const {
    if (const std::size_t all = size(); !binding_ || first > all || count > all - first) {
        fail(Cause::out_of_range,
             fmt::format("{} has {}, so a slice of {} from index {} does not fit", binding().name,
                         counted(all, "element"), count, first),
             "slice takes the first index and a count");
    }
    return {binding_for_slice(binding_), offset_ + first * unit_, count * unit_, unit_};
}

void Region::write(const void* values, std::size_t count, Stream stream, Wait wait) const {
    refuse_null(values, *this);
    transfer(*this, {"write", Direction::to, stream, wait, count},
             [&](const Transfer& job, CUdeviceptr address, std::size_t bytes) {
                 job.send(address, {static_cast<const std::byte*>(values), bytes});
             });
}

void Region::read(void* values, std::size_t count, Stream stream, Wait wait) const {
    refuse_null(values, *this);
    const bool blocking = stream == nullptr && wait == Wait::yes;  // one call does it all
    const Order order{"read", Direction::from, stream, blocking ? Wait::no : wait, count};
    transfer(*this, order, [&](const Transfer& job, CUdeviceptr address, std::size_t bytes) {
        job.tie(*binding_);
        job.check(blocking ? job.cuda().copy_to_host_now(values, address, bytes)
                           : job.cuda().copy_to_host(values, address, bytes, stream));
    });
}

void Region::write_any(const void* source, Stream stream, Wait wait) const {
    if (is_on_device(source)) return copy_from(source, stream, wait);
    write(source, size(), stream, wait);
}

void Region::read_any(void* target, Stream stream, Wait wait) const {
    if (is_on_device(target)) return copy_to(target, stream, wait);
    read(target, size(), stream, wait);
}

void Region::fill(const void* value, Stream stream, Wait wait) const {
    const Bytes element{static_cast<const std::byte*>(value), unit_};
    transfer(
        *this, {"fill", Direction::to, stream, wait}, [&](const Transfer& job, CUdeviceptr address, std::size_t bytes) {
            job.tie(*binding_);
            if (std::ranges::count(element, element[0]) == std::ssize(element)) {
                job.check(job.cuda().memset_8(address, std::to_integer<unsigned char>(element[0]), bytes, stream));
            } else if (unsigned word = 0; unit_ == sizeof word && address % sizeof word == 0) {
                std::memcpy(&word, value, sizeof word);
                job.check(job.cuda().memset_32(address, word, bytes / unit_, stream));
            } else {
                job.send(address, element);
                for (std::size_t done = unit_; done < bytes; done *= 2)
                    job.check(job.cuda().copy_on_device(address + done, address, std::min(done, bytes - done), stream));
            }
        });
}

void Region::copy_from(const Region& source, Stream stream, Wait wait) const {
    const DataBinding& from = source.binding();
    const DataBinding& to = binding();
    const Transfer job{to, "copy to", stream, wait};
    if (!is_alive(job.cuda(), from.context)) fail_in_driver(CUDA_ERROR_CONTEXT_IS_DESTROYED, "copy from", from.name);
    if (job.is_captured()) to.complete_copies();
    {
        Hold hold{from.context.device < to.context.device ? from : to};
        hold.add(from.context.device < to.context.device ? to : from);
        const std::size_t bytes = expect_count(source.size());
        check_range(from, source.offset_, bytes);
        check_range(to, offset_, bytes);
        to.check_writable();
        const CUdeviceptr origin = from.storage.address + source.offset_;
        if (const CUdeviceptr target = to.storage.address + offset_; target < origin + bytes && origin < target + bytes)
            fail(Cause::invalid_argument, fmt::format("cannot copy a part of {} over itself", from.name),
                 "copy through a Buffer");
        job.tie(from);
        job.tie(to);
        write_everywhere(to.storage, offset_, stream, job.is_captured(), [&](CUdeviceptr target) {
            if (bytes != 0) job.check(job.cuda().copy_on_device(target, origin, bytes, stream));
        });
    }
    job.finish();
}

void Region::copy_from(const void* device_source, Stream stream, Wait wait) const {
    refuse_null(device_source, *this);
    transfer(*this, {"copy to", Direction::to, stream, wait, size()},
             [&](const Transfer& job, CUdeviceptr address, std::size_t bytes) {
                 job.tie(*binding_, device_source);
                 job.check(job.cuda().copy_on_device(address, device_address(device_source), bytes, stream));
             });
}

void Region::copy_to(const Region& target, Stream stream, Wait wait) const {
    if (target.size() < size()) {
        fail(Cause::out_of_range,
             fmt::format("cannot copy {} of {} to {}, which has room for {}", counted(size(), "element"),
                         binding().name, target.binding().name, target.size()),
             "name a part with slice(first, count)");
    }
    target.slice(0, size()).copy_from(*this, stream, wait);
}

void Region::copy_to(void* device_target, Stream stream, Wait wait) const {
    refuse_null(device_target, *this);
    transfer(*this, {"copy from", Direction::from, stream, wait, size()},
             [&](const Transfer& job, CUdeviceptr address, std::size_t bytes) {
                 job.tie(*binding_, device_target);
                 job.check(job.cuda().copy_on_device(device_address(device_target), address, bytes, stream));
             });
}

}  // namespace cuload::detail

#include "runtime/swap.hpp"

#include <algorithm>

#include "diagnose/types.hpp"
#include "image/lookup.hpp"
#include "runtime/attributes.hpp"
#include "support/demangle.hpp"
#include "support/names.hpp"

namespace cuload::detail {
namespace {

constexpr std::string_view live_handle_hint =
    "undo the edit, or drop the handle before reloading; the old code keeps running";

[[noreturn]] void refuse_missing(const Code& next, const Symbol& old, const auto& candidates) {
    std::vector<std::string_view> names;
    names.reserve(candidates.size());
    for (const Symbol& candidate : candidates) names.emplace_back(candidate.name);
    const std::vector<std::string> nearest = nearest_names(old.name, names);
    fail(Cause::not_found,
         fmt::format("{}: {} is gone, but a handle to it is still alive{}", next.image().name(), old.name,
                     nearest.empty() ? "" : "; the nearest: " + nearest.front()),
         std::string{live_handle_hint});
}

const Variable& rebind(const Memory& memory, const Code& next) {
    const Variable& old = *memory.variable;
    const Variable* const found = successor(old, memory.slot->code().image().variables(), next.image().variables());
    if (found == nullptr) refuse_missing(next, old, next.image().variables());
    if (found->size != old.size) {
        fail(Cause::type_mismatch,
             fmt::format("{}: {} went from {} to {} bytes, but a handle to it is still alive", next.image().name(),
                         old.name, old.size, found->size),
             std::string{live_handle_hint});
    }
    check_variable_type(*found, memory.type, next.image().name());
    return *found;
}

bool same_parameter(const Parameter& a, const Parameter& b) {
    const Kind kind = a.scalar == Scalar::f32 || a.scalar == Scalar::f64 ? Kind::floating : Kind::integer;
    return a.size == b.size && (a.scalar == Scalar::unknown || agrees(kind, a.size, b.scalar));
}

const KernelInfo& rebind(const Function& function, const Code& next) {
    const KernelInfo& old = *function.kernel;
    const std::vector<KernelInfo>& kernels = next.image().kernels();
    const KernelInfo* found = successor(old, function.slot->code().image().kernels(), kernels);
    if (found == nullptr) {
        const auto namesake = std::ranges::find(kernels, without_parameters(old.name),
                                                [](const KernelInfo& each) { return without_parameters(each.name); });
        if (namesake == kernels.end()) refuse_missing(next, old, kernels);
        found = &*namesake;
    }
    if (found->name != old.name || !std::ranges::equal(old.params, found->params, same_parameter)) {
        fail(Cause::type_mismatch,
             fmt::format("{}: a kernel's signature changed, but a handle to it is still alive\n  was: {}\n  now: {}",
                         next.image().name(), describe_signature(old), describe_signature(*found)),
             std::string{live_handle_hint});
    }
    if (!function.types.empty()) check_signature(*found, function.types, next.image().name());
    return *found;
}

}  // namespace

Swap::Swap(Slot& slot, const Handle<Code>& next) : slot_{slot}, next_{next}, exclusive_{slot.lock_} {
    previous_ = slot.resident_;
    const std::lock_guard lock{slot.mutex_};
    for (Memory* const memory : slot.variables_) {
        const Variable& variable = rebind(*memory, *next);
        variables_[memory] = {&variable, next->address_of(variable)};
    }
    for (Function* const function : slot.functions_) {
        const KernelInfo& kernel = rebind(*function, *next);
        functions_[function] = {&kernel, next->function_of(kernel)};
    }
    for (const auto& [name, old] : slot.used_kernels_) {
        const KernelInfo unnamed{{.name = name}};
        const KernelInfo* const kernel = successor(unnamed, {unnamed}, next->image().kernels());
        if (kernel == nullptr) continue;
        copy_attributes(old, used_kernels_[name] = next->function_of(*kernel), slot.context.device);
    }
}

void Swap::commit() {
    // Handles may have died meanwhile, but none can have been made.
    const std::lock_guard lock{slot_.mutex_};
    for (Memory* const memory : slot_.variables_) std::tie(memory->variable, memory->address) = variables_.at(memory);
    for (Function* const function : slot_.functions_) {
        std::tie(function->kernel, function->handle) = functions_.at(function);
        function->shared_allowed = 0;
    }
    slot_.used_kernels_.swap(used_kernels_);
    slot_.resident_ = Handle<Resident>{next_.get()};
}

}  // namespace cuload::detail

#include <cuload/scope.hpp>

#include "diagnose/types.hpp"
#include "image/lookup.hpp"
#include "runtime/slot.hpp"

namespace cuload {

using namespace detail;

Scope::Scope(Handle<Slot> slot) noexcept : slot_{std::move(slot)} {}

Slot& Scope::slot() const {
    if (!slot_)
        fail(Cause::invalid_argument, "this Module or Plugin was moved from", "use the one that it was moved to");
    return *slot_;
}

std::optional<Region> Scope::bind_variable(std::string_view name, const VariableType& type, Miss miss) const {
    const Access access{slot(), name};
    const Code& code = slot_->code();
    const Variable* const variable = code.find_variable(name);
    if (variable == nullptr && miss == Miss::empty) return std::nullopt;
    if (variable == nullptr) Lookup{code.image()}.fail_to_find(name, Sought::variable);
    check_variable_type(*variable, type, code.image().name());
    return Region{make<Memory>(*slot_, *variable, type), 0, variable->size, type.element.size};
}

Handle<Function> Scope::bind_kernel(std::string_view name, std::span<const TypeInfo> types, Miss miss) const {
    const Access access{slot(), name};
    const Code& code = slot_->code();
    std::vector<Parameter> assumed;
    for (const TypeInfo& type : types) assumed.push_back({type.size});
    const KernelInfo* const kernel = code.find_kernel(name, std::move(assumed));
    if (kernel == nullptr && miss == Miss::empty) return {};
    if (kernel == nullptr) Lookup{code.image()}.fail_to_find(name, Sought::kernel);
    check_signature(*kernel, types, code.image().name());
    return make<Function>(*slot_, *kernel, types);
}

AnyKernel Scope::any_kernel(std::string_view name) const {
    const Access access{slot(), name};
    return AnyKernel{make<Function>(*slot_, slot_->code().image().kernel(name), std::span<const TypeInfo>{})};
}

Image Scope::image() const {
    const auto held = slot().peek();
    return slot_->code().image();
}

std::string Scope::log() const {
    const auto held = slot().peek();
    return slot_->code().log();
}

std::vector<std::string> Scope::warnings() const { return image().warnings(); }

CUctx_st* Scope::context() const { return slot().context.handle; }

}  // namespace cuload

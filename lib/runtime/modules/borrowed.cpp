#include <algorithm>
#include <cuload/borrowed.hpp>

#include "image/select.hpp"
#include "runtime/slot.hpp"
#include "runtime/unit.hpp"
#include "support/error.hpp"

namespace cuload {

using namespace detail;

namespace {

/// The image is only the application's word, so what the driver can tell is compared with it.
class BorrowedInstance final : public Instance {
public:
    BorrowedInstance(CUmodule module, const Image& image, const Context& its_context)
        : Instance{its_context, image}, module_{module} {}

    Storage own_storage_of(const Variable& variable) override {
        Storage storage;
        std::size_t size = 0;
        const CUresult result = driver().module_get_global(&storage.address, &size, module_, variable.symbol.c_str());
        if (result != CUDA_ERROR_NOT_FOUND) expect_success(result, "find", variable.name);
        if (result != CUDA_SUCCESS || size != variable.size) refuse(variable);
        return storage;
    }

    CUfunction function_of(const KernelInfo& kernel) override {
        CUfunction function = nullptr;
        const CUresult result = driver().module_get_function(&function, module_, kernel.symbol.c_str());
        if (result == CUDA_ERROR_NOT_FOUND) refuse(kernel);
        expect_success(result, "find", kernel.name);
        const std::optional<std::vector<Parameter>> told = parameters_by_driver(function);
        if (told && !std::ranges::equal(*told, kernel.params, {}, &Parameter::size, &Parameter::size)) refuse(kernel);
        return function;
    }

    CUmodule native() const override { return module_; }

private:
    [[noreturn]] void refuse(const Symbol& symbol) const {
        fail(Cause::type_mismatch,
             fmt::format("the borrowed module was not loaded from {}: they differ in {}", image_.name(), symbol.name),
             "give the image that the module was loaded from");
    }

    CUmodule module_;
};

Borrowed borrowed(CUmodule module, const Image& image, const Handle<Lease>& lease) {
    if (module == nullptr) fail(Cause::invalid_argument, "a null CUmodule cannot be borrowed", "load the module first");
    return Borrowed{make<Slot>(lease, make<BorrowedInstance>(module, image, lease->context), Swappable::no)};
}

}  // namespace

Borrowed::Borrowed(Handle<Slot> slot) noexcept : Scope{std::move(slot)} {}

Borrowed borrow(CUmod_st* module, const Image& image, const Placement& placement) {
    const auto lease = make<Lease>(placement);
    return borrowed(module, select_code(image, target_in(lease->context), Purpose::load), lease);
}

Borrowed borrow(CUmod_st* module, const Placement& placement) {
    return borrowed(module, make_image({.name = "the borrowed module"}), make<Lease>(placement));
}

}  // namespace cuload

#include "runtime/instance.hpp"

#include <algorithm>

#include "runtime/unit.hpp"
#include "support/error.hpp"

namespace cuload::detail {

bool Storage::is_single() const noexcept {
    const auto has_ended = [](const Forerunner& each) { return each.owner->has_ended(); };
    return copies == nullptr && (forerunners == nullptr || std::ranges::all_of(*forerunners, has_ended));
}

Handle<Instance> WeakInstance::lock() {
    const std::lock_guard lock{mutex_};
    Instance* const instance = instance_;
    if (instance == nullptr || !instance->try_retain()) return {};
    Handle<Instance> held{instance};
    instance->release();
    return held;
}

void WeakInstance::end() {
    const std::lock_guard lock{mutex_};
    instance_ = nullptr;
}

bool Instance::is_dead() const noexcept {
    return std::ranges::any_of(lifelines, [](const auto& alive) { return !alive->load(std::memory_order_relaxed); });
}

bool Instance::is_understood() const {
    if (image_.data().given_symbols) return true;
    if (image_.format() == Format::ptx) return image_.data().outline().understood;
    return image_.format() == Format::cubin && image_.entries().front().arch.sm() != 0;
}

bool Instance::lists_every_variable() const {
    if (!is_understood()) return false;
    if (image_.format() != Format::ptx || image_.data().producer != Producer::person) return true;
    const ptx::Graph& graph = image_.data().graph();
    for (std::size_t i = 0; i < graph.size(); ++i) {
        if (graph.uses(i).declares_static) return false;
    }
    return true;
}

Found<Variable> Instance::find_variable(std::string_view name, Miss miss) {
    const Lookup lookup{image_};
    if (const Variable* const listed = lookup.find_variable(name)) return {Handle{this}, listed};
    Variable variable{{.name = std::string{name}, .symbol = std::string{name}}};
    if (!is_understood() && driver().module_get_global(nullptr, &variable.size, module_of(variable.symbol),
                                                       variable.symbol.c_str()) == CUDA_SUCCESS) {
        const std::lock_guard lock{mutex_};
        const auto known = std::ranges::find(unlisted_variables_, name, &Variable::symbol);
        return {Handle{this},
                known != unlisted_variables_.end() ? &*known : &unlisted_variables_.emplace_back(std::move(variable))};
    }
    if (miss == Miss::throws) lookup.fail_to_find(name, Sought::variable);
    return {};
}

Found<KernelInfo> Instance::find_kernel(std::string_view name, Miss miss, const HostSignature* assumed) {
    const Lookup lookup{image_};
    if (const KernelInfo* const listed = lookup.find_kernel(name)) return {Handle{this}, listed};
    KernelInfo kernel{{.name = std::string{name}, .symbol = std::string{name}}};
    CUfunction function = nullptr;
    if (is_understood() ||
        driver().module_get_function(&function, module_of(kernel.symbol), kernel.symbol.c_str()) != CUDA_SUCCESS) {
        if (miss == Miss::throws) lookup.fail_to_find(name, Sought::kernel);
        return {};
    }
    if (std::optional<std::vector<Parameter>> told = parameters_by_driver(function)) {
        kernel.params = *std::move(told);
    } else if (assumed != nullptr) {
        for (const HostType& each : *assumed) kernel.params.push_back({each.type->size});
    } else {
        fail(Cause::not_found, fmt::format("{}: the parameters of {} are not known", image_.name(), name),
             "give its signature, with kernel<>()");
    }
    const std::lock_guard lock{mutex_};
    const auto known = std::ranges::find_if(unlisted_kernels_, [&](const KernelInfo& each) {
        return each.symbol == name &&
               std::ranges::equal(each.params, kernel.params, {}, &Parameter::size, &Parameter::size);
    });
    return {Handle{this},
            known != unlisted_kernels_.end() ? &*known : &unlisted_kernels_.emplace_back(std::move(kernel))};
}

Storage Instance::storage_of(const Variable& variable) {
    if (const auto found = elsewhere.find(variable.symbol); found != elsewhere.end()) return {found->second};
    Storage storage = own_storage_of(variable);
    if (const auto found = heritage.forerunners.find(variable.symbol); found != heritage.forerunners.end())
        storage.forerunners = &found->second;
    return storage;
}

Storage Instance::own_storage_of(const Variable& variable) {
    return {address_in(module_of(variable.symbol), variable.symbol)};
}

Handle<Resource> Instance::unit_of(const std::string& /*symbol*/) { return {}; }

CUfunction Instance::function_of(const KernelInfo& kernel) {
    CUmodule module = module_of(kernel.symbol);
    CUfunction function = nullptr;
    const RelaxedCapture relaxed{driver()};
    expect_success(driver().module_get_function(&function, module, kernel.symbol.c_str()), "find", kernel.name);
    return function;
}

std::vector<AddressRange> Instance::memory() {
    std::vector<AddressRange> ranges;
    for (const Variable& variable : image_.variables()) {
        if (elsewhere.contains(variable.symbol)) continue;
        if (const std::optional<CUdeviceptr> address = find_address(native(), variable.symbol))
            ranges.push_back({*address, variable.size});
    }
    return ranges;
}

std::vector<std::byte> read_initial_value(Instance& instance, const Variable& variable) {
    const std::string stand_in = symbol_of_initial_value(variable.symbol);
    const CUdeviceptr address = instance.elsewhere.contains(variable.symbol)
                                    ? address_in(instance.module_of(stand_in), stand_in)
                                    : instance.storage_of(variable).address;
    return SideStream{"read an initial value"}.read(address, variable.size);
}

std::optional<std::vector<Parameter>> parameters_by_driver(CUfunction function) {
    const Driver& cuda = driver();
    if (cuda.func_get_param_info == nullptr) return std::nullopt;
    std::vector<Parameter> parameters;
    while (true) {
        std::size_t offset = 0;
        std::size_t size = 0;
        const CUresult result = cuda.func_get_param_info(function, parameters.size(), &offset, &size);
        if (result != CUDA_SUCCESS)
            return result == CUDA_ERROR_INVALID_VALUE ? std::optional{parameters} : std::nullopt;
        parameters.push_back({size});
    }
}

}  // namespace cuload::detail

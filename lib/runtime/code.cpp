#include "runtime/code.hpp"

#include <algorithm>

#include "diagnose/load_errors.hpp"
#include "image/lookup.hpp"
#include "image/ptx/uses.hpp"
#include "jit/prepare.hpp"
#include "jit/targets.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

const Target& target_in(const Context& context) {
    const auto& targets = immortal<Lazy<std::vector<Target>>>().get([] {
        std::vector<Target> all;
        for (const DeviceInfo& device : devices()) all.push_back(target_of(device));
        return all;
    });
    return targets.at(static_cast<std::size_t>(context.device));
}

/// Twice what the driver says of each function: a few lines, two of them with its name.
std::size_t expected_info_bytes(const Image& ptx) {
    std::size_t bytes = LogSizes{}.info;
    for (const ptx::Statement& each : ptx.data().outline().statements) {
        if (each.role == ptx::Statement::Role::kernel || each.role == ptx::Statement::Role::function)
            bytes += 800 + 4 * each.name.size();
    }
    return bytes;
}

}  // namespace

Code::Code(const std::variant<Image, std::vector<Path>>& inputs, const Context& context, const LoadOptions& options,
           const Reloading& reloading)
    : Resident{context},
      options_{options},
      task_{Goal::load,
            target_in(context),
            options_,
            options.compile.output == Format::lto,
            false,
            {},
            reloading.background,
            reloading.read,
            reloading.precompiled},
      preparation_{inputs.index() == 0 ? Preparation{Inputs::of({&std::get<0>(inputs), 1}, task_), task_}
                                       : Preparation{std::get<1>(inputs), task_}},
      image_{make_image({})} {
    take(preparation_.first());
}

void Code::load() {
    while (true) {
        try {
            return load_once();
        } catch (const Error& refusal) {
            const std::optional<Prepared> next = preparation_.instead_of(refusal);
            if (!next) throw;
            take(*next);
        }
    }
}

void Code::take(const Prepared& prepared) {
    const Context context = resource.context;
    Resident previous{context};
    std::swap(resource, previous.resource);
    image_ = prepared.code;
    log_ = image_.log();
    if (image_.format() != Format::ptx) return;
    // cuModuleLoadDataEx would stall every other thread's launches for the whole compile. A library makes the
    // same machine code and does not. It compiles here, but reports bad PTX only when asked for its module.
    detail::log(LogLevel::info, "compiling {} in the driver", image_.name());
    for (LogSizes sizes{.info = expected_info_bytes(image_)};; sizes.errors *= LogSizes::growth) {
        Resident attempt{context};
        attempt.resource.settings = std::make_unique<JitSettings>(sizes, prepared.flags);
        JitSettings& settings = *attempt.resource.settings;
        settings.set_verbose();
        CUlibrary library = nullptr;
        const CUresult result = driver().library_load(&library, image_.bytes().data(), settings.keys(),
                                                      settings.values(), settings.count(), nullptr, nullptr, 0);
        if (result == CUDA_SUCCESS) attempt.resource.library = library;
        if (settings.lost_errors()) continue;
        if (result != CUDA_SUCCESS) refuse(result, settings.error_log());
        std::swap(resource, attempt.resource);
        return;
    }
}

void Code::load_once() {
    const Driver& cuda = driver();
    const auto finish = [&](CUresult result, CUmodule module, const JitSettings& settings) {
        if (result != CUDA_SUCCESS) refuse(result, settings.error_log());
        resource.module = module;
        log_ += printable(settings.error_log() + settings.info_log());
    };
    CUmodule module = nullptr;
    if (resource.library != nullptr) {
        const CUresult result = cuda.library_get_module(&module, resource.library);
        finish(result, module, *resource.settings);
    } else {
        JitSettings settings{LogSizes{}, {}};
        const CUresult result =
            cuda.module_load(&module, image_.bytes().data(), settings.count(), settings.keys(), settings.values());
        finish(result, module, settings);
    }
}

void Code::refuse(CUresult result, const std::string& log) const {
    if (is_context_failure(result)) fail_in_driver(result, "load", image_.name());
    throw explain_load_failure(image_, target_in(resource.context), result, log);
}

bool Code::is_understood() const {
    if (image_.format() == Format::ptx) return image_.data().outline().understood;
    return image_.format() == Format::cubin && image_.entries().front().arch.sm() != 0;
}

bool Code::lists_every_variable() const {
    if (!is_understood()) return false;
    if (image_.format() != Format::ptx || image_.data().producer != Producer::person) return true;
    const ptx::Outline& outline = image_.data().outline();
    return std::ranges::none_of(
        outline.statements, [&](const ptx::Statement& each) { return ptx::uses_of(outline, each).declares_static; });
}

const Variable* Code::find_variable(std::string_view name) const {
    if (const Variable* const listed = Lookup{image_}.find_variable(name); listed != nullptr || is_understood())
        return listed;
    Variable variable{{.name = std::string{name}, .symbol = std::string{name}}};
    if (driver().module_get_global(nullptr, &variable.size, resource.module, variable.symbol.c_str()) != CUDA_SUCCESS)
        return nullptr;
    const std::lock_guard lock{mutex_};
    return &unlisted_variables_.emplace_back(std::move(variable));
}

const KernelInfo* Code::find_kernel(std::string_view name, std::vector<Parameter> assumed) const {
    if (const KernelInfo* const listed = Lookup{image_}.find_kernel(name); listed != nullptr || is_understood())
        return listed;
    KernelInfo kernel{{.name = std::string{name}, .symbol = std::string{name}}, std::move(assumed)};
    CUfunction function = nullptr;
    if (driver().module_get_function(&function, resource.module, kernel.symbol.c_str()) != CUDA_SUCCESS) return nullptr;
    const std::lock_guard lock{mutex_};
    return &unlisted_kernels_.emplace_back(std::move(kernel));
}

CUdeviceptr Code::address_of(const Variable& variable) const {
    CUdeviceptr address = 0;
    expect_success(driver().module_get_global(&address, nullptr, resource.module, variable.symbol.c_str()), "find",
                   variable.name);
    return address;
}

CUfunction Code::function_of(const KernelInfo& kernel) const {
    CUfunction function = nullptr;
    expect_success(driver().module_get_function(&function, resource.module, kernel.symbol.c_str()), "find",
                   kernel.name);
    return function;
}

}  // namespace cuload::detail

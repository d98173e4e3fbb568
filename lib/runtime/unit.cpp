#include "runtime/unit.hpp"

#include "diagnose/load_errors.hpp"
#include "image/formats/fatbin.hpp"
#include "jit/machine.hpp"
#include "names/demangle.hpp"
#include "support/log.hpp"
#include "support/text.hpp"
#include "support/threads/exit.hpp"
#include "support/threads/stop.hpp"

namespace cuload::detail {
namespace {

/// Twice what the driver says of each function: a few lines, two of them with its name.
std::size_t expected_info_bytes(const Image& ptx) {
    std::size_t bytes = LogSizes{}.info;
    for (const ptx::Statement& each : ptx.data().outline().statements) {
        if (each.is_code()) bytes += 800 + 4 * each.name.size();
    }
    return bytes;
}

}  // namespace

const Target& target_in(const Context& context) {
    const auto& targets = immortal<Lazy<std::vector<Target>>>().get([] {
        std::vector<Target> all;
        for (const DeviceInfo& device : devices()) all.push_back(target_of(device));
        return all;
    });
    return targets.at(static_cast<std::size_t>(context.device));
}

Unit::Unit(const Loadable& loadable, const Context& context)
    : Resource{context}, image_{loadable.code}, log_{image_.log()} {
    if (image_.format() != Format::ptx) return;
    // cuModuleLoadDataEx would stall every other thread's launches for the whole compile. A library makes the
    // same machine code and does not. It compiles here, but reports bad PTX only when asked for its module.
    detail::log(LogLevel::info, "compiling {} in the driver", image_.name());
    static std::atomic<int> background_jobs = 0;
    std::optional<GrowingStatics> statics;
    if (StopScope::current() != nullptr) statics.emplace(background_jobs);
    const RelaxedCapture relaxed{driver()};
    for (LogSizes sizes{.info = expected_info_bytes(image_)};; sizes.errors *= LogSizes::growth) {
        Resource attempt{context};
        attempt.object.settings = std::make_unique<JitSettings>(sizes, loadable.flags);
        JitSettings& settings = *attempt.object.settings;
        settings.set_verbose();
        CUlibrary library = nullptr;
        const CUresult result =
            driver().library_load(&library, bytes_for_driver(image_).bytes().data(), settings.keys(), settings.values(),
                                  settings.count(), nullptr, nullptr, 0);
        if (result == CUDA_SUCCESS) attempt.object.library = library;
        if (settings.lost_errors()) continue;
        if (result != CUDA_SUCCESS) refuse(result, settings.error_log());
        std::swap(object, attempt.object);
        return;
    }
}

void Unit::load() {
    if (object.module != nullptr) return;
    const Driver& cuda = driver();
    const RelaxedCapture relaxed{cuda};
    const auto finish = [&](CUresult result, CUmodule module, const JitSettings& settings) {
        if (result != CUDA_SUCCESS) refuse(result, settings.error_log());
        object.module = module;
        log_ += printable(settings.error_log() + settings.info_log());
    };
    CUmodule module = nullptr;
    if (object.library != nullptr) {
        const CUresult result = cuda.library_get_module(&module, object.library);
        finish(result, module, *object.settings);
    } else {
        JitSettings settings{LogSizes{}, {}};
        const CUresult result =
            cuda.module_load(&module, image_.bytes().data(), settings.count(), settings.keys(), settings.values());
        finish(result, module, settings);
    }
}

void Unit::refuse(CUresult result, const std::string& log) const {
    if (is_context_failure(result)) fail_in_driver(result, "load", image_.name());
    throw explain_load_failure(image_, target_in(object.context), result, log);
}

std::optional<CUdeviceptr> find_address(CUmodule module, const std::string& symbol) {
    const RelaxedCapture relaxed{driver()};  // the first lookup may be what loads the variables
    CUdeviceptr address = 0;
    const CUresult result = driver().module_get_global(&address, nullptr, module, symbol.c_str());
    if (result == CUDA_ERROR_NOT_FOUND) return std::nullopt;
    expect_success(result, "find", symbol);
    return address;
}

CUdeviceptr address_in(CUmodule module, const std::string& symbol) {
    if (const std::optional<CUdeviceptr> address = find_address(module, symbol)) return *address;
    fail_in_driver(CUDA_ERROR_NOT_FOUND, "find", source_name(symbol));
}

}  // namespace cuload::detail

#include "calls.hpp"

#include <algorithm>

#include "folder.hpp"
#include "library.hpp"
#include "link.hpp"
#include "platform/library.hpp"
#include "repair.hpp"
#include "report.hpp"
#include "support/error.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

// The calls that the forwarder defines. Each gives what the driver would, had it taken the program's code whole.

extern "C" CUresult get_address_before_12(const char* name, void** function, int version,
                                          cuuint64_t flags) asm("cuGetProcAddress");

namespace cuload::exec {

using namespace detail;

namespace {

/// While cuload opens the driver for its own use, which must not come back here.
thread_local bool is_binding = false;

/// No exception may reach the program.
CUresult guarded(const auto& call) noexcept {
    try {
        return call();
    } catch (...) {
        const Error error = current_error();
        log(LogLevel::debug, "a forwarded call failed: {}", error.message());
        return error.result() != 0 ? static_cast<CUresult>(error.result()) : CUDA_ERROR_UNKNOWN;
    }
}

/// A module is never cut: its load tells whether all of its code compiles, and a program may choose other code by that.
CUresult load_module(CUmodule* module, const auto& read, const Options& options, const Plainly& plainly) {
    if (module == nullptr || !is_started()) return plainly();
    const Code code = read();
    report_other_code(code.name());
    if (const std::optional<Image> ptx = options.allow_changes() ? code.ptx() : std::nullopt) {
        Submission split{*ptx, {}, true};
        if (split.flags.threads > 1 && split.load(module) == CUDA_SUCCESS) return CUDA_SUCCESS;
    }
    const CUresult result = plainly();
    if (!lacks_code(result)) return result;
    CUmodule repaired = nullptr;
    try {
        repair(code, result, options, [&](Submission submission) { return submission.load(&repaired); });
        *module = repaired;
        return CUDA_SUCCESS;
    } catch (...) {
        if (repaired != nullptr) driver().module_unload(repaired);
        report_failure(diagnosis(options), {});
        return result;
    }
}

CUresult load_module(CUmodule* module, const void* image, const void* caller, const Options& options,
                     const Plainly& plainly) {
    if (image == nullptr) return plainly();
    return load_module(module, [&] { return Code::in_memory(image, 0, caller, false); }, options, plainly);
}

CUresult ask_library(CUlibrary handle, const char* symbol, const Library::Question& question) {
    const std::shared_ptr<Library> library = Library::find(handle).library;
    if (!library || symbol == nullptr) return question(handle);
    return guarded([&] { return library->ask(symbol, question); });
}

CUresult ask_module(CUmodule handle, const char* symbol, const std::function<CUresult(CUmodule)>& question) {
    const Library::Found found = Library::find(handle);
    if (!found.context || symbol == nullptr) return question(handle);
    return guarded([&] {
        const ContextScope scope{*found.context, symbol};
        return found.library->ask(symbol, handle, question);
    });
}

const Cut* cut_behind(const void* handle) {
    const std::shared_ptr<Library> library = Library::find(handle).library;
    return library ? library->cut() : nullptr;
}

/// A stand-in answers for the arguments, and the text for the number.
CUresult count_kernels(const Cut& cut, unsigned* count, CUresult of_stand_in) {
    if (of_stand_in == CUDA_SUCCESS) *count = static_cast<unsigned>(cut.kernels().size());
    return of_stand_in;
}

template <class Kernel, class Handle>
CUresult list_kernels(const Cut& cut, Kernel* kernels, unsigned room, Handle handle,
                      CUresult (*look_up)(Kernel*, Handle, const char*)) {
    std::vector<std::string> symbols = cut.kernels();
    // The driver lists a module's functions in the order of the text, and a library's kernels from its end.
    if (std::is_same_v<Handle, CUlibrary>) std::ranges::reverse(symbols);
    CUresult result = CUDA_SUCCESS;
    for (std::size_t i = 0; i < std::min<std::size_t>(room, symbols.size()) && result == CUDA_SUCCESS; ++i)
        result = look_up(&kernels[i], handle, symbols[i].c_str());
    return result;
}

/// Only the very function whose signature is known is replaced: a later driver may have another under the same name.
void substitute(const char* name, void** function, cuuint64_t flags) {
    const auto replace = [&](std::string_view forwarded, int version, auto* ours) {
        void* known = nullptr;
        if (forwarded == name && real().cuGetProcAddress(name, &known, version, flags, nullptr) == CUDA_SUCCESS &&
            known == *function)
            *function = reinterpret_cast<void*>(ours);
    };
    if (is_binding || *function == nullptr) return;
#define CULOAD_REPLACE(call, version) replace(#call, version, &::call);
    CULOAD_FORWARDED_CALLS(CULOAD_REPLACE)
#undef CULOAD_REPLACE
    replace("cuGetProcAddress", 11030, &get_address_before_12);
}

}  // namespace

const Real& real() {
    return immortal<Lazy<Real>>().get([] {
        const DynamicLibrary library{driver_link};
        Real table;
        const auto missing = [](auto...) { return CUDA_ERROR_NOT_SUPPORTED; };
#define CULOAD_SYMBOL(name) #name
#define CULOAD_BIND(name, version) \
    if (!library.bind(table.name, CULOAD_SYMBOL(name))) table.name = missing;
        CULOAD_FORWARDED_CALLS(CULOAD_BIND)
        CULOAD_BIND(cuDeviceGetCount, 2000)
        CULOAD_BIND(cuFuncGetName, 12030)
#undef CULOAD_BIND
#undef CULOAD_SYMBOL
        return table;
    });
}

bool is_started() {
    int count = 0;
    if (real().cuDeviceGetCount(&count) != CUDA_SUCCESS || count == 0) return false;
    is_binding = true;
    const bool started = try_driver() != nullptr;
    is_binding = false;
    return started;
}

}  // namespace cuload::exec

using namespace cuload::exec;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult* status) {
    const CUresult result = real().cuGetProcAddress(name, function, version, flags, status);
    if (result == CUDA_SUCCESS) substitute(name, function, flags);
    return result;
}

CUresult get_address_before_12(const char* name, void** function, int version, cuuint64_t flags) {
    const CUresult result = cuGetProcAddress(name, function, version, flags, nullptr);
    return result == CUDA_SUCCESS && *function == nullptr ? CUDA_ERROR_NOT_FOUND : result;
}

CUresult cuModuleLoad(CUmodule* module, const char* path) {
    const auto plainly = [&] { return real().cuModuleLoad(module, path); };
    if (path == nullptr) return plainly();
    return guarded([&] { return load_module(module, [&] { return Code::in_file(path); }, {}, plainly); });
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
    const void* const caller = __builtin_return_address(0);
    const auto plainly = [&] { return real().cuModuleLoadData(module, image); };
    return guarded([&] { return load_module(module, image, caller, {}, plainly); });
}

CUresult cuModuleLoadFatBinary(CUmodule* module, const void* image) {
    const void* const caller = __builtin_return_address(0);
    const auto plainly = [&] { return real().cuModuleLoadFatBinary(module, image); };
    return guarded([&] { return load_module(module, image, caller, {}, plainly); });
}

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned count, CUjit_option* keys, void** values) {
    const void* const caller = __builtin_return_address(0);
    const auto plainly = [&] { return real().cuModuleLoadDataEx(module, image, count, keys, values); };
    return guarded([&] { return load_module(module, image, caller, {count, keys, values}, plainly); });
}

CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option* jit_keys, void** jit_values,
                           unsigned jit_count, CUlibraryOption* keys, void** values, unsigned count) {
    const void* const caller = __builtin_return_address(0);
    const auto plainly = [&] {
        return real().cuLibraryLoadData(library, image, jit_keys, jit_values, jit_count, keys, values, count);
    };
    return guarded([&] {
        if (library == nullptr || image == nullptr || !is_started()) return plainly();
        const bool is_preserved = count == 1 && keys != nullptr && *keys == CU_LIBRARY_BINARY_IS_PRESERVED &&
                                  values != nullptr && *values != nullptr;
        return Library::load(library, Code::in_memory(image, 0, caller, !is_preserved),
                             {jit_count, jit_keys, jit_values, count != 0 && !is_preserved}, plainly);
    });
}

CUresult cuLibraryLoadFromFile(CUlibrary* library, const char* path, CUjit_option* jit_keys, void** jit_values,
                               unsigned jit_count, CUlibraryOption* keys, void** values, unsigned count) {
    const auto plainly = [&] {
        return real().cuLibraryLoadFromFile(library, path, jit_keys, jit_values, jit_count, keys, values, count);
    };
    return guarded([&] {
        if (library == nullptr || path == nullptr || !is_started()) return plainly();
        return Library::load(library, Code::in_file(path), {jit_count, jit_keys, jit_values, count != 0}, plainly);
    });
}

CUresult cuLibraryUnload(CUlibrary handle) {
    const std::shared_ptr<Library> library = Library::find(handle).library;
    return library ? library->unload() : real().cuLibraryUnload(handle);
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary handle, const char* name) {
    const std::shared_ptr<Library> library = Library::find(handle).library;
    const auto question = [&](CUlibrary home) { return real().cuLibraryGetKernel(kernel, home, name); };
    // A program that probes for a name does not wait for a compile.
    if (library && library->cut() != nullptr && name != nullptr && !library->cut()->has_kernel(name))
        return question(handle);
    const CUresult result = ask_library(handle, name, question);
    if (library && result == CUDA_SUCCESS) library->own(*kernel);
    return result;
}

CUresult cuLibraryGetModule(CUmodule* module, CUlibrary handle) {
    const std::shared_ptr<Library> library = Library::find(handle).library;
    const auto question = [&](CUlibrary home) { return real().cuLibraryGetModule(module, home); };
    if (!library) return question(handle);
    return guarded([&] {
        const CUresult result = library->cut() != nullptr ? question(handle) : library->ask({}, question);
        if (result == CUDA_SUCCESS) library->own(*module);
        return result;
    });
}

CUresult cuLibraryGetGlobal(CUdeviceptr* address, std::size_t* bytes, CUlibrary handle, const char* name) {
    return ask_library(handle, name,
                       [&](CUlibrary home) { return real().cuLibraryGetGlobal(address, bytes, home, name); });
}

CUresult cuLibraryGetManaged(CUdeviceptr* address, std::size_t* bytes, CUlibrary handle, const char* name) {
    return ask_library(handle, name,
                       [&](CUlibrary home) { return real().cuLibraryGetManaged(address, bytes, home, name); });
}

CUresult cuLibraryGetUnifiedFunction(void** function, CUlibrary handle, const char* name) {
    return ask_library(handle, name,
                       [&](CUlibrary home) { return real().cuLibraryGetUnifiedFunction(function, home, name); });
}

CUresult cuLibraryGetKernelCount(unsigned* count, CUlibrary handle) {
    const auto question = [&](CUlibrary home) { return real().cuLibraryGetKernelCount(count, home); };
    const Cut* const cut = cut_behind(handle);
    return cut != nullptr ? count_kernels(*cut, count, question(handle)) : ask_library(handle, "", question);
}

CUresult cuLibraryEnumerateKernels(CUkernel* kernels, unsigned room, CUlibrary handle) {
    const auto question = [&](CUlibrary home) { return real().cuLibraryEnumerateKernels(kernels, room, home); };
    const Cut* const cut = kernels == nullptr ? nullptr : cut_behind(handle);
    if (cut != nullptr) return list_kernels(*cut, kernels, room, handle, cuLibraryGetKernel);
    return ask_library(handle, "", question);
}

CUresult cuKernelGetLibrary(CUlibrary* handle, CUkernel kernel) {
    const CUresult result = real().cuKernelGetLibrary(handle, kernel);
    if (const auto library = Library::find(kernel).library; library && result == CUDA_SUCCESS)
        *handle = library->handle();
    return result;
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
    const CUresult result = real().cuKernelGetFunction(function, kernel);
    if (const auto library = lacks_code(result) ? Library::find(kernel).library : nullptr) library->explain(result);
    return result;
}

CUresult cuFuncGetModule(CUmodule* module, CUfunction function) {
    const CUresult result = real().cuFuncGetModule(module, function);
    const char* name = nullptr;
    if (result != CUDA_SUCCESS || real().cuFuncGetName(&name, function) != CUDA_SUCCESS) return result;
    // A graph gives out functions that no lookup has seen, so only the name leads back to the library.
    for (CUlibrary each : Library::all_with(name)) {
        CUkernel kernel = nullptr;
        CUfunction same = nullptr;
        if (cuLibraryGetKernel(&kernel, each, name) == CUDA_SUCCESS &&
            real().cuKernelGetFunction(&same, kernel) == CUDA_SUCCESS && same == function)
            return cuLibraryGetModule(module, each);
    }
    return result;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule handle, const char* name) {
    const auto question = [&](CUmodule home) { return real().cuModuleGetFunction(function, home, name); };
    const Cut* const cut = name == nullptr ? nullptr : cut_behind(handle);
    return cut != nullptr && !cut->has_kernel(name) ? question(handle) : ask_module(handle, name, question);
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, std::size_t* bytes, CUmodule handle, const char* name) {
    return ask_module(handle, name,
                      [&](CUmodule home) { return real().cuModuleGetGlobal(address, bytes, home, name); });
}

CUresult cuModuleGetTexRef(CUtexref* texture, CUmodule handle, const char* name) {
    return ask_module(handle, name, [&](CUmodule home) { return real().cuModuleGetTexRef(texture, home, name); });
}

CUresult cuModuleGetSurfRef(CUsurfref* surface, CUmodule handle, const char* name) {
    return ask_module(handle, name, [&](CUmodule home) { return real().cuModuleGetSurfRef(surface, home, name); });
}

CUresult cuModuleGetFunctionCount(unsigned* count, CUmodule handle) {
    const CUresult result = real().cuModuleGetFunctionCount(count, handle);
    const Cut* const cut = cut_behind(handle);
    return cut != nullptr ? count_kernels(*cut, count, result) : result;
}

CUresult cuModuleEnumerateFunctions(CUfunction* functions, unsigned room, CUmodule handle) {
    const Cut* const cut = functions == nullptr ? nullptr : cut_behind(handle);
    if (cut != nullptr) return list_kernels(*cut, functions, room, handle, cuModuleGetFunction);
    return real().cuModuleEnumerateFunctions(functions, room, handle);
}

CUresult cuLinkAddData(CUlinkState link, CUjitInputType type, void* data, std::size_t size, const char* name,
                       unsigned count, CUjit_option* keys, void** values) {
    const void* const caller = __builtin_return_address(0);
    const auto plainly = [&] { return real().cuLinkAddData(link, type, data, size, name, count, keys, values); };
    return guarded([&] {
        if (data == nullptr || size == 0 || !is_started()) return plainly();
        return add_to_link(link, Code::in_memory(data, size, caller, true), count, keys, values, plainly);
    });
}

CUresult cuLinkAddFile(CUlinkState link, CUjitInputType type, const char* path, unsigned count, CUjit_option* keys,
                       void** values) {
    const auto plainly = [&] { return real().cuLinkAddFile(link, type, path, count, keys, values); };
    return guarded([&] {
        if (path == nullptr || !is_started()) return plainly();
        return add_to_link(link, Code::in_file(path), count, keys, values, plainly);
    });
}

CUresult cuLinkComplete(CUlinkState link, void** cubin, std::size_t* size) {
    const CUresult result = real().cuLinkComplete(link, cubin, size);
    return guarded([&] {
        report_link(link, result);
        return result;
    });
}

CUresult cuLinkDestroy(CUlinkState link) {
    forget_link(link);
    return real().cuLinkDestroy(link);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

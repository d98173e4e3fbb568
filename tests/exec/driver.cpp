// A libcuda.so.1 for `cuload exec` to stand in front of. It runs nothing: it takes PTX by its text, refuses every
// cubin, and prints what it is given. FAKE_RELEASE is its version, and FAKE_GPUS its GPUs, such as "9 8". FAKE_EAGER
// and FAKE_SLOW are switches.
#include <cuda.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <regex>
#include <string>
#include <thread>

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

struct CUmod_st {
    std::string text;
    CUresult verdict;
};

struct CUlib_st {
    CUmod_st module;
};

namespace {

std::string setting(const char* name, const char* otherwise) {
    const char* const text = std::getenv(name);
    return text == nullptr ? otherwise : text;
}

bool has(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

CUmod_st compile(const void* image, unsigned count, const CUjit_option* keys, void* const* values) {
    std::string text = static_cast<const char*>(image);
    if (std::size_t size = 0; text.starts_with("\x50\xed\x55\xba")) {
        std::memcpy(&size, static_cast<const char*>(image) + 8, sizeof size);
        text.assign(static_cast<const char*>(image), 16 + size);
    }
    if (!setting("FAKE_SLOW", "").empty()) std::this_thread::sleep_for(std::chrono::milliseconds{40});
    std::string line = "given";
    const std::regex notable{R"(\.version \S+|\.entry \w+|-maxrregcount=\d+)"};
    for (std::sregex_iterator each{text.begin(), text.end(), notable}, end; each != end; ++each)
        line += ' ' + each->str();
    std::puts(line.c_str());
    std::fflush(stdout);

    CUresult verdict = text.starts_with("\xef\xbb\xbf") ? CUDA_ERROR_INVALID_IMAGE : CUDA_SUCCESS;
    if (!has(text, ".version")) verdict = CUDA_ERROR_NO_BINARY_FOR_GPU;
    if (text.starts_with("\177ELF") && setting("FAKE_RELEASE", "13000") < "13000") verdict = CUDA_ERROR_INVALID_IMAGE;
    if (has(text, "frobnicate")) verdict = CUDA_ERROR_INVALID_PTX;
    if (has(text, ".version 9.9")) verdict = CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
    for (unsigned i = 0; i < count && verdict == CUDA_ERROR_INVALID_PTX; ++i) {
        const std::string log =
            "ptxas application ptx input, line 7; error   : Not a name of any known instruction: 'frobnicate'";
        if (keys[i] == CU_JIT_ERROR_LOG_BUFFER) std::memcpy(values[i], log.c_str(), log.size() + 1);
    }
    return {text, verdict};
}

template <class Handle>
CUresult look_up(Handle* found, CUmodule module, const std::string& declaration) {
    if (module->verdict != CUDA_SUCCESS) return module->verdict;
    if (!has(module->text, declaration)) return CUDA_ERROR_NOT_FOUND;
    *found = reinterpret_cast<Handle>(&module->text[module->text.find(declaration)]);
    return CUDA_SUCCESS;
}

template <class T>
CUresult give(T* out, T value) {
    *out = value;
    return CUDA_SUCCESS;
}

CUresult succeed() { return CUDA_SUCCESS; }

}  // namespace

CUresult cuInit(unsigned /*flags*/) { return CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int* version) { return give(version, std::stoi(setting("FAKE_RELEASE", "13000"))); }
CUresult cuDeviceGetCount(int* count) {
    return give(count, static_cast<int>(setting("FAKE_GPUS", "9").size() + 1) / 2);
}
CUresult cuCtxGetCurrent(CUcontext* context) { return give(context, reinterpret_cast<CUcontext>(&succeed)); }

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
    const int major = setting("FAKE_GPUS", "9").at(2 * static_cast<std::size_t>(device)) - '0';
    return give(value, attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? major : 0);
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode* mode) {
    return give(mode, setting("FAKE_EAGER", "").empty() ? CU_MODULE_LAZY_LOADING : CU_MODULE_EAGER_LOADING);
}

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned count, CUjit_option* keys, void** values) {
    const CUmod_st compiled = compile(image, count, keys, values);
    return compiled.verdict != CUDA_SUCCESS ? compiled.verdict : give(module, new CUmod_st{compiled});
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
    return cuModuleLoadDataEx(module, image, 0, nullptr, nullptr);
}

CUresult cuModuleLoad(CUmodule* module, const char* path) {
    std::string text;
    return std::getline(std::ifstream{path}, text, '\0') ? cuModuleLoadData(module, text.c_str())
                                                         : CUDA_ERROR_FILE_NOT_FOUND;
}

/// Unless it loads eagerly, it succeeds even if the code does not compile.
CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option* keys, void** values, unsigned count,
                           CUlibraryOption* /*keys*/, void** /*values*/, unsigned /*count*/) {
    const CUmod_st compiled = compile(image, count, keys, values);
    if (compiled.verdict != CUDA_SUCCESS && !setting("FAKE_EAGER", "").empty()) return compiled.verdict;
    return give(library, new CUlib_st{compiled});
}

CUresult cuLibraryUnload(CUlibrary library) {
    delete library;
    std::puts("unloaded");
    std::fflush(stdout);
    return CUDA_SUCCESS;
}

CUresult cuLibraryGetModule(CUmodule* module, CUlibrary library) {
    return library->module.verdict != CUDA_SUCCESS ? library->module.verdict : give(module, &library->module);
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
    return look_up(function, module, std::string{".entry "} + name + '(');
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
    return look_up(kernel, &library->module, std::string{".entry "} + name + '(');
}

CUresult cuLibraryGetGlobal(CUdeviceptr* address, std::size_t* /*bytes*/, CUlibrary library, const char* name) {
    return look_up(address, &library->module, std::string{".u32 "} + name + ';');
}

CUresult cuLinkAddData(CUlinkState /*link*/, CUjitInputType /*type*/, void* image, std::size_t /*size*/,
                       const char* /*name*/, unsigned /*count*/, CUjit_option* /*keys*/, void** /*values*/) {
    return compile(image, 0, nullptr, nullptr).verdict;
}

CUresult cuLinkComplete(CUlinkState /*link*/, void** /*cubin*/, std::size_t* /*size*/) { return CUDA_ERROR_UNKNOWN; }

/// Every other call succeeds, and does nothing. From version 14000 on, each has another signature.
CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t /*flags*/,
                          CUdriverProcAddressQueryResult* /*status*/) {
    Dl_info self{};
    ::dladdr(reinterpret_cast<void*>(&succeed), &self);
    void* const library = ::dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    void* found = ::dlsym(library, (std::string{name} + "_v2").c_str());
    if (found == nullptr) found = ::dlsym(library, name);
    return give(function, found == nullptr || version >= 14000 ? reinterpret_cast<void*>(&succeed) : found);
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

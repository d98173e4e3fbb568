#include "platform/library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <filesystem>
#include <span>

namespace cuload::detail {

DynamicLibrary::DynamicLibrary(const std::string& name) : handle_{::dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)} {
    if (handle_ == nullptr) error_ = ::dlerror();
}

void* DynamicLibrary::find(const std::string& name) const noexcept { return ::dlsym(handle_, name.c_str()); }

std::string DynamicLibrary::path() const {
    const link_map* map = nullptr;
    return ::dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? map->l_name : "";
}

std::vector<LoadedBinary> LoadedBinary::all() {
    const auto add = [](dl_phdr_info* object, std::size_t /*size*/, void* list) {
        LoadedBinary binary{object->dlpi_name, UINTPTR_MAX};
        for (const ElfW(Phdr) & segment : std::span{object->dlpi_phdr, object->dlpi_phnum}) {
            if (segment.p_type != PT_LOAD) continue;
            binary.start = std::min(binary.start, object->dlpi_addr + segment.p_vaddr);
            binary.end = std::max(binary.end, object->dlpi_addr + segment.p_vaddr + segment.p_memsz);
        }
        static_cast<std::vector<LoadedBinary>*>(list)->push_back(std::move(binary));
        return 0;
    };
    std::vector<LoadedBinary> binaries;
    ::dl_iterate_phdr(add, &binaries);
    return binaries;
}

LoadedBinary LoadedBinary::at(const void* address) {
    for (LoadedBinary& binary : all()) {
        if (binary.contains(address)) return std::move(binary);
    }
    return {};
}

std::shared_ptr<void> LoadedBinary::keep_loaded() const {
    void* const handle = name.empty() ? nullptr : ::dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    return handle == nullptr ? nullptr : std::shared_ptr<void>{handle, ::dlclose};
}

bool is_running(const std::string& path) {
    return std::ranges::any_of(LoadedBinary::all(), [&](const LoadedBinary& binary) {
        std::error_code ignored;
        return std::filesystem::equivalent(binary.path(), path, ignored);
    });
}

void pin_this_library() noexcept {
    Dl_info self{};
    if (::dladdr(reinterpret_cast<void*>(&pin_this_library), &self) != 0)
        ::dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

}  // namespace cuload::detail

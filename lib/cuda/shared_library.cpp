#include "cuda/shared_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include "support/exit.hpp"

namespace cuload::detail {

SharedLibrary::SharedLibrary(const std::string& name) : handle_{::dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)} {
    if (handle_ == nullptr) error_ = ::dlerror();
    guard_exit();
}

void* SharedLibrary::find(const std::string& name) const noexcept { return ::dlsym(handle_, name.c_str()); }

std::string SharedLibrary::path() const {
    const link_map* map = nullptr;
    return ::dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? map->l_name : "";
}

}  // namespace cuload::detail

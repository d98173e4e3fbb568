#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace cuload::detail {

/// The process's executable, or a shared library that it has loaded.
struct LoadedBinary {
    /// As the loader knows it; empty for the executable.
    std::string name{};
    std::uintptr_t start = 0;
    std::uintptr_t end = 0;

    static std::vector<LoadedBinary> all();
    /// One that contains nothing, if `address` is in none.
    static LoadedBinary at(const void* address);

    bool contains(const void* address) const noexcept {
        return reinterpret_cast<std::uintptr_t>(address) - start < end - start;
    }
    /// A path under which its file can be opened.
    std::string path() const { return name.empty() ? "/proc/self/exe" : name; }

    /// Until the result dies, `dlclose` leaves the library of this name in memory. If one is under way, this waits for
    /// it to end. It takes the loader's lock, under which a library's constructors run, so hold no lock of cuload's.
    std::shared_ptr<void> keep_loaded() const;
};

/// Whether this file is the process's executable, or a library that it has loaded.
bool is_running(const std::string& path);

}  // namespace cuload::detail

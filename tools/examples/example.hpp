#pragma once

#include <cstdio>
#include <exception>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

/// A file that the build put in its kernels folder.
inline std::string built_file(const std::string& name) {
    return (std::filesystem::canonical("/proc/self/exe").parent_path() / "../../kernels" / name).lexically_normal();
}

/// Runs an example on the program's arguments, and prints what it throws.
inline int run_example(int argc, char** argv, void (*example)(const std::vector<std::string>&)) {
    try {
        example({argv + 1, argv + argc});
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}

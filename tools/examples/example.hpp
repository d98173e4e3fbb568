#pragma once

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cuload/cuload.hpp>
#include <exception>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

/// A file that the build put in its kernels folder.
inline std::string built_file(const std::string& name) {
    return (std::filesystem::canonical("/proc/self/exe").parent_path() / "../../kernels" / name).lexically_normal();
}

inline std::string read_text(const std::string& path) {
    return (std::ostringstream{} << std::ifstream{path}.rdbuf()).str();
}

/// Where an example keeps the files that it edits.
class ScratchFolder {
public:
    ScratchFolder() {
        if (::mkdtemp(path_.data()) == nullptr) throw std::runtime_error{"cannot make " + path_};
    }
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;
    ~ScratchFolder() {
        std::error_code ignored;
        std::filesystem::remove_all(path_, ignored);
    }

    std::filesystem::path path() const { return path_; }

    /// All at once, as an editor saves.
    std::string write(const std::string& name, std::string_view text) const {
        std::ofstream{path() / "saving"} << text;
        std::filesystem::rename(path() / "saving", path() / name);
        return path() / name;
    }

private:
    std::string path_ = std::filesystem::temp_directory_path() / "cuload-example-XXXXXX";
};

/// A real application polls once a frame instead.
inline cuload::ReloadEvent wait_for_event(cuload::Plugin& plugin) {
    for (int tries = 0; tries < 6000; ++tries) {
        if (auto event = plugin.poll()) return *event;
        std::this_thread::sleep_for(std::chrono::milliseconds{10});
    }
    throw std::runtime_error{"the plugin did not reload"};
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

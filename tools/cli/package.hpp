#pragma once

#include <cuload/library.hpp>
#include <filesystem>

namespace cli {

/// A folder or an archive.
bool is_package(const std::string& path);

/// An executable of Linux or Windows, as opposed to a library.
bool is_program(const std::string& path);

/// What the user gave, as a file or a folder that the library can read. An archive is unpacked into a temporary folder,
/// which goes when this does, or when the tool is interrupted.
class Package {
public:
    Package(const std::string& given, const cuload::Limits& limits);
    Package(const Package&) = delete;
    Package& operator=(const Package&) = delete;
    ~Package();

    const std::string& path() const noexcept { return path_; }
    bool is_folder() const { return is_package(path_); }

private:
    std::string path_;
    std::filesystem::path temporary_;
};

}  // namespace cli

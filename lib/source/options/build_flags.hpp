#pragma once

#include <cuload/target.hpp>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace cuload::detail {

/// What one command of a project's build means for the device code of its file.
struct BuildFlags {
    /// Raw options, with absolute paths.
    std::vector<std::string> options{};
    /// The targets such as sm_90a that it builds for.
    std::vector<Arch> specific_targets{};
    /// The options that are left out since cuload does not know them.
    std::vector<std::string> unknown{};

    friend bool operator==(const BuildFlags&, const BuildFlags&) = default;
};

using ReadOptionsFile = std::function<std::string(const std::string& path)>;

/// Empty unless the command is nvcc's or clang's own compile of the file. Only options that are known to be harmless
/// come through, and so none that names a program to run or a file to write.
std::optional<BuildFlags> read_build_flags(const std::vector<std::string>& command, const std::string& folder,
                                           const ReadOptionsFile& read_options_file);

/// The same for a command that compiles host code alone.
BuildFlags read_host_flags(const std::vector<std::string>& command, const std::string& folder,
                           const ReadOptionsFile& read_options_file);

enum class Language { cuda, cpp, c, other };

/// What the command compiles the file as. It is `other` too for a step that a compiler has started.
Language language_of(const std::vector<std::string>& command, std::string_view file);

/// The macro that a -D or -U option is about, or else the option's name: what a later option would override.
std::string subject_of(std::string_view option);

}  // namespace cuload::detail

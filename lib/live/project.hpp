#pragma once

#include <list>

#include "source/options/compile_commands.hpp"
#include "source/scan/includes.hpp"
#include "support/files.hpp"

// The files of the program's build: as they were when it started, and as they are now.

namespace cuload::detail {

/// The texts of the user's files at one time, by their paths.
using Texts = std::map<std::string, Blob>;

/// All that it takes to compile one version of a file.
struct Edition {
    /// Whose neighbours it includes.
    std::string path;
    std::string text;
    /// As `BuildFlags::options`.
    std::vector<std::string> flags;
    /// Holds the old headers, where some have been saved since.
    std::shared_ptr<const TemporaryFolder> copy{};

    CompileOptions options() const;
    IncludeScan scan() const;
};

/// One command of the database.
class BuildStep {
public:
    /// Reads a CUDA source at once, since it may be saved before anything else has been looked at.
    explicit BuildStep(Command its_command);

    /// Reads its options and its headers, the first time. Only `command` may be used before.
    void read_start();
    /// The source comes first.
    const std::vector<Dependency>& inputs_at_start() const noexcept { return inputs_; }
    const Texts& texts_at_start() const noexcept { return texts_; }
    const std::vector<std::string>& unknown_options() const noexcept { return flags_.unknown; }

    Edition at_start() const;
    /// Adds the source to `read`.
    Edition now(DependencyList& read) const;

    /// One of its files that was written after it went into this binary, or null.
    const Dependency* newer_than(const Stamp& binary) const;
    /// Refuses if a file is newer than the binary, unless the command makes the same host code of it as the build did.
    void expect_built_from_start(const Stamp& binary) const;

    const Command command;

private:
    void read(const std::string& path);
    bool makes_the_same_object() const;

    BuildFlags flags_;
    std::vector<Dependency> inputs_;
    Texts texts_;
    bool has_read_start_ = false;
};

/// The symbols that the objects of these commands use and do not define.
std::set<std::string, std::less<>> undefined_in(const std::list<BuildStep>& steps);

/// Many commands include the same header, and its text is kept once.
Blob shared_text_of(const Dependency& file);

/// The first few lines in which the step's files now differ from `before`, each on a line of its own.
std::string edited_lines(const BuildStep& step, const Texts& before);

/// False only where it is sure that none of the loaded binaries was linked from this source. `with_kernels` are the
/// paths of those that have device code.
bool may_be_in_program(const Command& command, const std::set<std::string>& with_kernels);

}  // namespace cuload::detail

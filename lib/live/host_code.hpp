#pragma once

#include "live/assembly.hpp"
#include "live/project.hpp"
#include "support/lazy.hpp"

namespace cuload::detail {

/// What the host side of one file was when the program started. nvcc says what that side is, and the host compiler
/// which parts of it run. Nothing is compiled before the first question.
class HostCode {
public:
    HostCode(const BuildStep& step, Arch arch) : step_{step}, arch_{arch} {}

    /// As `Assembly::changes_in`. The line numbers and file names in messages do not count.
    std::map<std::string, std::set<std::string>> changes_in(const Edition& saved,
                                                            const std::list<BuildStep>& others = {}) const;

private:
    struct Start {
        std::string text;
        /// Some code makes names of its line numbers, and does not compile without them.
        bool needs_lines;
    };

    const Start& start() const;
    std::string text_of(const Edition& edition, bool with_lines) const;
    std::string assembly_of(std::string_view text, const Edition& edition) const;

    const BuildStep& step_;
    Arch arch_;
    Lazy<Start> start_;
    Lazy<Assembly> assembly_at_start_;
};

}  // namespace cuload::detail

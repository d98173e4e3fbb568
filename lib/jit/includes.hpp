#pragma once

#include <cuload/compile.hpp>
#include <map>
#include <set>

#include "jit/artifact.hpp"

namespace cuload::detail {

/// Finds every file that a source could include, without running a compiler, so it works on broken source too.
/// It errs towards too many: it follows both sides of each #if, and looks for each name in every folder.
/// Places where a header is absent are recorded as well, since one that appears there could shadow another.
class IncludeScan {
public:
    /// `more_folders` are searched too: the toolkit's, or none.
    IncludeScan(std::string_view source, std::string_view name, const CompileOptions& options,
                std::span<const std::string> more_folders);

    /// Adds a header that the compiler opened, with the places that could shadow it.
    void add_opened(const std::string& path);

    std::vector<Dependency> dependencies() const;
    /// Whether some `#include` names its file through a macro, which only the compiler can follow.
    bool has_computed_include() const noexcept { return !computing_folders_.empty(); }

private:
    void add_raw_options(const std::vector<std::string>& options);
    void scan(std::string_view text, const std::string& folder);
    void look_for(std::string_view name, const std::string* including_folder);
    void visit(const std::string& path);
    void drain();

    std::vector<std::string> folders_;
    std::set<std::string> computing_folders_;
    std::set<std::string> tried_;
    std::map<std::string, std::optional<Digest>> seen_;
    std::vector<std::pair<Blob, std::string>> unscanned_;
};

}  // namespace cuload::detail

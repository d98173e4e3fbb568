#pragma once

#include <cuload/compile.hpp>
#include <deque>
#include <map>
#include <set>

#include "jit/dependency.hpp"
#include "jit/directives.hpp"

namespace cuload::detail {

/// Finds every path that a compile could look at, without running a compiler, so it works on broken source too.
/// Places where a header is absent count as well, since one that appears there could shadow another.
/// The cache and the watcher both go by it. Where the text does not tell all, it says so and does not guess.
class IncludeScan {
public:
    /// The options must be `normalised`. Throws if one of the user's headers is past the limit on size.
    IncludeScan(std::string_view source, std::string_view name, const CompileOptions& options,
                std::span<const std::string> toolkit_folders);

    /// Adds a header that the compiler opened, or failed to find, with the places that could shadow it.
    void add_opened(const std::string& path);
    void add_missing(const std::string& name);

    /// In the order in which they were found.
    const std::deque<Dependency>& dependencies() const noexcept { return dependencies_; }
    /// Why the result of a compile cannot be tied to `dependencies`, or empty.
    const std::string& doubt() const noexcept { return doubt_; }
    /// Whether any header, the toolkit's too, includes a file that only a compiler's own list can show.
    bool needs_compilers_list() const noexcept { return needs_compilers_list_; }
    /// Whether the user's own files do.
    bool names_headers_by_macro() const noexcept { return !computing_folders_.empty(); }
    bool is_in_toolkit(std::string_view path) const noexcept;
    /// The names that the user's own files include, and that no folder has.
    const std::set<std::string>& absent_names() const noexcept { return absent_names_; }

private:
    struct Unscanned {
        Directives directives;
        std::string name;
        /// Without links, so that folders which link to one another are not followed for ever.
        std::string folder;
    };

    void drain();
    void scan(const Unscanned& file);
    bool look_for(const Directives::Name& name, const std::string& including_folder);
    bool visit(const std::string& path);

    std::size_t max_bytes_;
    std::vector<std::string> folders_;
    std::size_t user_folders_;
    std::deque<Dependency> dependencies_;
    /// Whether there is a file at each path that was tried.
    std::map<std::string, bool> tried_;
    std::set<std::string> scanned_;
    std::map<std::string, std::string> real_folders_;
    std::vector<Unscanned> unscanned_;
    std::set<std::string> computing_folders_;
    std::vector<Directives::Name> macro_values_;
    std::set<std::string> absent_names_;
    std::string doubt_;
    bool needs_compilers_list_ = false;
};

}  // namespace cuload::detail

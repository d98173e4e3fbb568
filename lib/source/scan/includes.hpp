#pragma once

#include <cuload/compile.hpp>
#include <deque>
#include <map>
#include <memory>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "source/scan/directives.hpp"
#include "support/dependency.hpp"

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
    /// Those that the user may edit: all but the toolkit's and the host compiler's.
    std::vector<Dependency> own_dependencies() const;
    /// Why the result of a compile cannot be tied to `dependencies`, or empty.
    const std::string& why_uncached() const noexcept { return why_uncached_; }
    /// Whether any header, the toolkit's too, includes a file that only a compiler's own list can show.
    bool needs_compilers_list() const noexcept { return needs_compilers_list_; }
    /// Whether one of the user's own files does.
    bool names_header_by_macro() const noexcept { return names_header_by_macro_; }
    const std::string& source_folder() const noexcept { return folders_.front(); }
    /// The quoted names that lead from the source's folder to a file.
    const std::set<std::string>& neighbours() const noexcept { return neighbours_; }
    /// As in `Directives`, for any of the user's own files.
    bool may_need_specific_target() const noexcept { return may_need_specific_target_; }
    /// As in `Directives`, for any file.
    bool renumbers_lines() const noexcept { return renumbers_lines_; }
    /// One of the user's own files that has a tile kernel, or empty.
    const std::string& tile_file() const noexcept { return tile_file_; }
    bool is_in_toolkit(std::string_view path) const noexcept;
    /// The names in `#include` lines that lead to a file, which a header in memory must not hide.
    const std::set<std::string>& found_names() const noexcept { return found_names_; }

    /// One `#include` in the user's own files.
    struct Origin {
        std::string file;
        std::string header;
    };
    /// The one that leads most directly to a header of the toolkit, or null.
    const Origin* origin_of(const std::string& path) const;

private:
    struct Unscanned {
        std::shared_ptr<const Directives> directives;
        std::string name;
        /// Without links, so that folders which link to one another are not followed for ever.
        std::string folder;
        std::shared_ptr<const Origin> origin{};
    };

    void drain();
    void scan(const Unscanned& file);
    void look_for(const Directives::Name& name, const std::string& including_folder);
    /// Whether there is such a file.
    bool visit(const std::string& path, bool follow = true);
    const std::string& real_folder_of(const std::string& path);

    std::size_t max_bytes_;
    std::set<std::string> neighbours_;
    std::set<std::string> found_names_;
    std::unordered_set<std::string> system_headers_;
    std::vector<std::string> folders_;
    /// Only nvcc searches these. They may hold the host's headers, so what is found there is not read further.
    std::vector<std::string> implicit_folders_;
    std::size_t user_folders_;
    std::deque<Dependency> dependencies_;
    std::unordered_map<std::string, bool> tried_;
    std::map<std::string, std::shared_ptr<const Origin>> scanned_;
    /// Of what is being looked for just now.
    std::shared_ptr<const Origin> origin_;
    std::map<std::string, std::string> real_folders_;
    std::vector<Unscanned> unscanned_;
    std::set<std::string> computing_folders_;
    std::vector<Directives::Name> macro_values_;

    std::string why_uncached_;
    std::string tile_file_;
    bool needs_compilers_list_ = false;
    bool names_header_by_macro_ = false;
    bool may_need_specific_target_ = false;
    bool renumbers_lines_ = false;
};

}  // namespace cuload::detail

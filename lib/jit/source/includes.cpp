#include "jit/source/includes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cuda/nvcc.hpp"
#include "jit/source/options.hpp"
#include "support/encoding.hpp"
#include "support/lazy.hpp"
#include "support/text.hpp"

namespace cuload::detail {

namespace {

std::shared_ptr<const Directives> directives_in(std::string_view text) {
    return std::make_shared<Directives>(read_directives(text));
}

struct ReadFile {
    Dependency file;
    std::shared_ptr<const Directives> directives{};
};

ReadFile read_header(const std::string& path, std::size_t max_bytes) {
    Blob text;
    ReadFile read{Dependency::of(path, max_bytes, &text)};
    if (read.file.content) read.directives = directives_in(decode_text(text).text.text());
    return read;
}

/// CUB reaches a thousand of them, so each is read again only when its stamp changes.
ReadFile read_toolkit_header(const std::string& path) {
    struct Known {
        std::mutex mutex;
        std::map<std::string, ReadFile> files;
    };
    auto& known = per_process<Known>();
    const std::lock_guard lock{known.mutex};
    const auto found = known.files.find(path);
    if (found != known.files.end() && !found->second.file.was_touched()) return found->second;
    return known.files.insert_or_assign(path, read_header(path, Limits{}.file_bytes)).first->second;
}

/// Links are followed to the folder and not to the file, whose includes are relative to where it was found.
std::string identity(const std::string& real_folder, std::string_view path) {
    return fmt::format("{}/{}", real_folder, file_name(path));
}

}  // namespace

IncludeScan::IncludeScan(std::string_view source, std::string_view name, const CompileOptions& options,
                         std::span<const std::string> toolkit_folders)
    : max_bytes_{options.limits.file_bytes},
      folders_{absolute_path(parent_of(name))},
      implicit_folders_{nvcc_implicit_folders()} {
    std::ranges::copy(user_folders(options), std::back_inserter(folders_));
    user_folders_ = folders_.size();
    for (const std::string& folder : toolkit_folders) folders_.push_back(real_path(folder));

    std::string command_line;
    for (const std::string& define : options.defines) command_line += as_directive(define);
    for (const std::string& option : options.options) {
        if (option.starts_with("-D")) command_line += as_directive(option.substr(2));
        if (option.starts_with(pre_include)) look_for({option.substr(pre_include.size()), true}, absolute_path(""));
    }
    unscanned_.push_back({directives_in(command_line + std::string{source}), std::string{name}, folders_.front()});
    for (const Header& header : options.headers)
        unscanned_.push_back({directives_in(header.text), header.name, absolute_path(parent_of(header.name))});
    drain();
}

bool IncludeScan::is_in_toolkit(std::string_view path) const noexcept {
    return std::ranges::any_of(std::span{folders_}.subspan(user_folders_), [&](const std::string& folder) {
        return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
    });
}

std::set<std::string_view> IncludeScan::names_in_use() const {
    std::set<std::string_view> names{toolkit_neighbours_.begin(), toolkit_neighbours_.end()};
    for (const Dependency& file : dependencies_) {
        if (file.content && !is_in_toolkit(file.path)) names.insert(file_name(file.path));
    }
    return names;
}

void IncludeScan::drain() {
    while (!unscanned_.empty()) {
        for (const Unscanned& file : std::exchange(unscanned_, {})) scan(file);
        // These are guesses. The cache does not rely on them, but they tell the watcher where to look.
        for (const std::string& folder : computing_folders_) {
            for (const Directives::Name& value : macro_values_) look_for(value, folder);
        }
    }
}

void IncludeScan::scan(const Unscanned& file) {
    const Directives& says = *file.directives;
    const bool own = !is_in_toolkit(file.folder);
    for (const Directives::Name& header : says.headers) {
        origin_ = own ? std::make_shared<Origin>(Origin{file.name, header.text}) : file.origin;
        look_for(header, file.folder);
        if (own && header.text == "limits") look_for({"cuda/std/limits", false}, file.folder);  // its stand-in does
        if (!own && header.quoted && !contains(header.text, "/") && is_file(file.folder + '/' + header.text))
            toolkit_neighbours_.insert(header.text);
    }
    needs_compilers_list_ |= says.includes_by_macro;
    // The user's macros may tell a header of the toolkit what to include.
    if (says.includes_by_macro && !own) computing_folders_.insert(folders_.front());
    if (!own) return;
    macro_values_.insert(macro_values_.end(), says.macro_values.begin(), says.macro_values.end());
    may_need_specific_target_ |= says.may_need_specific_target;
    if (says.has_tile_kernel) tile_file_ = file.name;
    if (says.reads_clock) doubt_ = fmt::format("{} uses the time of the compile", file.name);
    if (says.includes_by_macro || says.tests_by_macro) {
        doubt_ = fmt::format("{} names a header by a macro", file.name);
        computing_folders_.insert(file.folder);
    }
}

/// Every folder is tried, also past the first that has it, since #include_next goes on from there.
void IncludeScan::look_for(const Directives::Name& name, const std::string& including_folder) {
    if (name.text.empty()) return;
    if (name.text.starts_with('/')) return visit(name.text);
    if (name.quoted) visit(including_folder + '/' + name.text);
    for (const std::string& folder : folders_) visit(folder + '/' + name.text);
    for (const std::string& folder : implicit_folders_) visit(folder + '/' + name.text, false);
}

void IncludeScan::visit(const std::string& path, bool follow) {
    if (!tried_.insert(path).second) return;
    const ReadFile read =
        is_in_toolkit(path) ? read_toolkit_header(path) : read_header(path, follow ? max_bytes_ : SIZE_MAX);
    dependencies_.push_back(read.file);
    if (!read.directives || !follow) return;
    const std::string& folder = real_folder_of(path);
    if (scanned_.emplace(identity(folder, path), origin_).second)
        unscanned_.push_back({read.directives, path, folder, origin_});
}

const std::string& IncludeScan::real_folder_of(const std::string& path) {
    std::string& folder = real_folders_[parent_of(path)];
    if (folder.empty()) folder = real_path(parent_of(path));
    return folder;
}

const IncludeScan::Origin* IncludeScan::origin_of(const std::string& path) const {
    const std::string folder = real_path(parent_of(path));
    const auto found = scanned_.find(identity(folder, path));
    return found == scanned_.end() || !is_in_toolkit(folder) ? nullptr : found->second.get();
}

void IncludeScan::add_opened(const std::string& path, bool may_be_system_header) {
    const std::string real = identity(real_folder_of(absolute_path(path)), path);
    if (scanned_.contains(real)) return;
    // The compiler's list has all that the host's headers include, and their macros are no reason for doubt.
    visit(is_in_toolkit(real) ? real : absolute_path(path), !may_be_system_header);
    // How it was spelt is not known, so each ending of its path is tried in each of the user's folders.
    constexpr int most_parts = 6;
    std::size_t slash = real.size();
    for (int parts = 0; parts < most_parts && slash != 0; ++parts) {
        slash = real.rfind('/', slash - 1);
        for (const std::string& own : std::span{folders_}.first(user_folders_)) visit(own + real.substr(slash));
        for (const std::string& folder : implicit_folders_) visit(folder + real.substr(slash), false);
    }
    drain();
}

void IncludeScan::add_missing(const std::string& name) {
    for (const std::string& folder : std::set{computing_folders_}) look_for({name, true}, folder);
    drain();
}

}  // namespace cuload::detail

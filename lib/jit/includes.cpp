#include "jit/includes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "jit/source_options.hpp"
#include "support/encoding.hpp"
#include "support/text.hpp"

namespace cuload::detail {

IncludeScan::IncludeScan(std::string_view source, std::string_view name, const CompileOptions& options,
                         std::span<const std::string> toolkit_folders)
    : max_bytes_{options.limits.file_bytes}, folders_{absolute_path(parent_of(name))} {
    for (const Path& folder : options.include_paths) folders_.push_back(folder.str());
    user_folders_ = folders_.size();
    for (const std::string& folder : toolkit_folders) folders_.push_back(real_path(folder));

    std::string command_line;
    for (const std::string& define : options.defines) command_line += as_directive(define);
    for (const std::string& option : options.options) {
        if (option.starts_with("-D")) command_line += as_directive(option.substr(2));
        if (option.starts_with(pre_include)) look_for({option.substr(pre_include.size()), true}, absolute_path(""));
    }
    unscanned_.push_back({read_directives(command_line + std::string{source}), std::string{name}, folders_.front()});
    for (const Header& header : options.headers)
        unscanned_.push_back({read_directives(header.text), header.name, absolute_path(parent_of(header.name))});
    drain();
}

bool IncludeScan::is_in_toolkit(std::string_view path) const noexcept {
    return std::ranges::any_of(std::span{folders_}.subspan(user_folders_), [&](const std::string& folder) {
        return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
    });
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
    const Directives& says = file.directives;
    const bool own = !is_in_toolkit(file.folder);
    for (const Directives::Name& header : says.headers) {
        if (!look_for(header, file.folder) && own) absent_names_.insert(header.text);
    }
    needs_compilers_list_ |= says.includes_by_macro;
    if (!own) return;
    macro_values_.insert(macro_values_.end(), says.macro_values.begin(), says.macro_values.end());
    if (says.reads_clock) doubt_ = fmt::format("{} uses the time of the compile", file.name);
    if (says.includes_by_macro || says.tests_by_macro) {
        doubt_ = fmt::format("{} names a header by a macro", file.name);
        computing_folders_.insert(file.folder);
    }
}

/// Every folder is tried, also past the first that has it, since #include_next goes on from there.
bool IncludeScan::look_for(const Directives::Name& name, const std::string& including_folder) {
    if (name.text.empty()) return false;
    if (name.text.starts_with('/')) return visit(name.text);
    bool found = name.quoted && visit(including_folder + '/' + name.text);
    for (const std::string& folder : folders_) found |= visit(folder + '/' + name.text);
    return found;
}

bool IncludeScan::visit(const std::string& path) {
    const auto [tried, is_new] = tried_.try_emplace(path);
    if (!is_new) return tried->second;
    Blob text;
    const std::size_t max_bytes = is_in_toolkit(path) ? Limits{}.file_bytes : max_bytes_;
    tried->second = dependencies_.emplace_back(Dependency::of(path, max_bytes, &text)).content.has_value();
    if (!tried->second) return false;
    std::string& folder = real_folders_[parent_of(path)];
    if (folder.empty()) folder = real_path(parent_of(path));
    if (scanned_.insert(fmt::format("{}/{}", folder, file_name(path))).second)
        unscanned_.push_back({read_directives(decode_text(text).text.text()), path, folder});
    return true;
}

void IncludeScan::add_opened(const std::string& path) {
    const std::string absolute = absolute_path(path);
    if (scanned_.contains(fmt::format("{}/{}", real_path(parent_of(absolute)), file_name(absolute)))) return;
    visit(absolute);
    // How it was spelt is not known, so each ending of its path is tried in each of the user's folders.
    for (std::size_t slash = absolute.find('/'); slash != std::string::npos; slash = absolute.find('/', slash + 1)) {
        for (const std::string& folder : std::span{folders_}.first(user_folders_))
            visit(folder + absolute.substr(slash));
    }
    drain();
}

void IncludeScan::add_missing(const std::string& name) {
    for (const std::string& folder : std::set{computing_folders_}) look_for({name, true}, folder);
    drain();
}

}  // namespace cuload::detail

#include "jit/includes.hpp"

#include "support/files.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

constexpr auto npos = std::string_view::npos;

/// The value of an option given as `-Ivalue`, `--long=value`, or with the value as the next option.
std::optional<std::string_view> value_of(std::span<const std::string> options, std::string_view brief,
                                         std::string_view full) {
    for (const std::string_view flag : {full, brief}) {
        if (!options[0].starts_with(flag)) continue;
        std::string_view value = std::string_view{options[0]}.substr(flag.size());
        if (value.starts_with('=')) value.remove_prefix(1);
        return value.empty() && options.size() > 1 ? options[1] : trim(value);
    }
    return std::nullopt;
}

}  // namespace

IncludeScan::IncludeScan(std::string_view source, std::string_view name, const CompileOptions& options,
                         std::span<const std::string> more_folders) {
    const std::string own_folder = absolute_path(parent_of(name));
    folders_.push_back(own_folder);
    for (const Path& folder : options.include_paths) folders_.push_back(absolute_path(folder.str()));
    folders_.insert(folders_.end(), more_folders.begin(), more_folders.end());
    add_raw_options(options.options);

    scan(source, own_folder);
    for (const Header& header : options.headers) scan(header.text, absolute_path(parent_of(header.name)));
    drain();
}

void IncludeScan::add_raw_options(const std::vector<std::string>& options) {
    for (std::size_t i = 0; i < options.size(); ++i) {
        if (const auto folder = value_of(std::span{options}.subspan(i), "-I", "--include-path"))
            folders_.push_back(absolute_path(*folder));
    }
    const std::string here = absolute_path("");
    for (std::size_t i = 0; i < options.size(); ++i) {
        if (const auto header = value_of(std::span{options}.subspan(i), "-include", "--pre-include"))
            look_for(*header, &here);
    }
}

void IncludeScan::scan(std::string_view text, const std::string& folder) {
    constexpr std::string_view keyword = "include";
    for (std::size_t at = text.find(keyword); at != npos; at = text.find(keyword, at + 1)) {
        const std::string_view before = text.substr(0, text.substr(0, at).find_last_not_of(" \t") + 1);
        const bool directive = before.ends_with('#');
        if (!directive && !before.ends_with("_has_") && !before.ends_with("_HAS_")) continue;

        std::string_view rest = text.substr(at + keyword.size());
        if (rest.starts_with("_next")) rest.remove_prefix(5);
        rest = rest.substr(0, rest.find('\n'));
        rest.remove_prefix(std::min(rest.find_first_not_of(" \t("), rest.size()));
        if (rest.starts_with('"')) {
            look_for(between(rest, "\"", "\""), &folder);
        } else if (rest.starts_with('<')) {
            look_for(between(rest, "<", ">"), nullptr);
        } else if (directive) {
            computing_folders_.insert(folder);
        }
    }
}

void IncludeScan::look_for(std::string_view name, const std::string* including_folder) {
    if (name.empty()) return;
    if (name.starts_with('/')) return visit(std::string{name});
    if (including_folder != nullptr) visit(*including_folder + '/' + std::string{name});
    for (const std::string& folder : folders_) visit(folder + '/' + std::string{name});
}

void IncludeScan::visit(const std::string& path) {
    if (!tried_.insert(path).second) return;
    const auto [entry, is_new] = seen_.try_emplace(absolute_path(path));
    if (!is_new) return;
    if (std::optional<Blob> file = try_read_file(entry->first)) {
        entry->second = hash(file->bytes());
        unscanned_.emplace_back(*std::move(file), parent_of(entry->first));
    }
}

void IncludeScan::drain() {
    while (!unscanned_.empty()) {
        const auto [file, folder] = std::move(unscanned_.back());
        unscanned_.pop_back();
        scan(file.text(), folder);
    }
}

void IncludeScan::add_opened(const std::string& path) {
    if (seen_.contains(absolute_path(path))) return;
    // How it was spelt is not known, so every spelling that leads to it is tried in every folder.
    std::set<std::string> folders = computing_folders_;
    folders.insert(folders_.begin(), folders_.end());
    for (const std::string& folder : folders) {
        if (!path.starts_with(folder + '/')) continue;
        for (const std::string& other : folders) visit(other + path.substr(folder.size()));
    }
    visit(path);
    drain();
}

std::vector<Dependency> IncludeScan::dependencies() const {
    std::vector<Dependency> all;
    all.reserve(seen_.size());
    for (const auto& [path, content] : seen_) all.push_back({path, content});
    return all;
}

}  // namespace cuload::detail

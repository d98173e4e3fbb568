#include "source/compilers/precompiled.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "cuda/toolkit.hpp"
#include "support/lazy.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

/// With fewer headers than this, writing and reading a set costs as much as it saves.
constexpr std::ptrdiff_t fewest_headers = 50;
/// A set takes up to a few hundred MB of the temporary folder.
constexpr int most_sets = 12;
constexpr std::uint64_t room = std::uint64_t{1} << 30;

std::atomic<int> live_sets = 0;

struct TurnMutex : std::mutex {};

/// Where the includes at the start of a source end. The user's own headers, which are the ones that get edited, are
/// left out if a library's come before them.
std::size_t end_of_includes(std::string_view source) {
    std::size_t end = 0;
    std::size_t at = 0;
    int conditions = 0;
    bool in_comment = false;
    bool has_library = false;
    for (const std::string_view raw : split(source, '\n')) {
        const std::string_view line = trim(raw);
        at += raw.size() + 1;
        if (in_comment || line.starts_with("/*")) {
            in_comment = !contains(line, "*/");
            if (!in_comment && line.find("*/") + 2 != line.size()) break;
            continue;
        }
        if (line.ends_with('\\') || contains(line, "/*") || at > source.size()) break;
        if (line.empty() || line.starts_with("//")) continue;
        if (!line.starts_with('#')) break;
        const std::string_view directive = trim(line.substr(1));
        conditions += (directive.starts_with("if") ? 1 : 0) - (directive.starts_with("endif") ? 1 : 0);
        if (directive.starts_with("include") && has_library && contains(directive, "\"")) break;
        has_library |= directive.starts_with("include") && contains(directive, "<");
        if (conditions == 0 && starts_with_any(directive, {"include", "endif"})) end = at;
    }
    return end;
}

struct SetFolder : TemporaryFolder {
    SetFolder() : TemporaryFolder{room} { ++live_sets; }
    SetFolder(const SetFolder&) = delete;
    SetFolder& operator=(const SetFolder&) = delete;
    ~SetFolder() { --live_sets; }
};

}  // namespace

struct PrecompiledHeaders::Set {
    Digest key{};
    std::vector<Dependency> inputs{};
    std::vector<std::string> opened{};
    /// Guarded by the turn.
    std::optional<SetFolder> folder{};
};

const std::string& PrecompiledHeaders::Turn::folder() const noexcept { return set_->folder->path(); }

std::optional<std::vector<std::string>> PrecompiledHeaders::Turn::opened(const IncludeScan& scan) const {
    std::set<std::string_view> covered;
    for (const Dependency& input : set_->inputs) covered.insert(input.path);
    const auto is_further = [&](const Dependency& file) {
        return file.content && scan.is_in_toolkit(file.path) && !covered.contains(file.path);
    };
    return std::ranges::any_of(scan.dependencies(), is_further) ? std::nullopt : std::optional{set_->opened};
}

bool PrecompiledHeaders::would_pay(const IncludeScan& scan) {
    const auto exists = [](const Dependency& file) { return file.content.has_value(); };
    return std::ranges::count_if(scan.dependencies(), exists) >= fewest_headers;
}

std::shared_ptr<PrecompiledHeaders::Set> PrecompiledHeaders::current(const User& user, const Digest& key) {
    const std::lock_guard lock{mutex_};
    std::shared_ptr<Set>& set = sets_[user];
    if (set && (set->key != key || std::ranges::any_of(set->inputs, &Dependency::was_touched))) set.reset();
    return set;
}

void PrecompiledHeaders::note(std::string_view source, const User& user, const CompileOptions& options,
                              const Digest& flags, std::span<const std::string> opened,
                              std::span<const Dependency> unforeseen) {
    const std::string_view start = source.substr(0, end_of_includes(source));
    const Digest key = Hasher{}.add(flags).add(start).digest();
    if (start.empty() || current(user, key)) return;
    const IncludeScan scan{start, user.source_name, options, toolkit().include_paths};
    if (!would_pay(scan)) return;

    const auto set = std::make_shared<Set>();
    set->key = key;
    set->inputs.assign(scan.dependencies().begin(), scan.dependencies().end());
    // A cached result has their contents, but not their stamps of today.
    for (const Dependency& input : unforeseen) set->inputs.push_back(Dependency::of(input.path, SIZE_MAX));
    std::set<std::string> covered;
    for (const Dependency& input : set->inputs) {
        if (input.content) covered.insert(real_path(input.path));
    }
    std::ranges::copy_if(opened, std::back_inserter(set->opened),
                         [&](const std::string& path) { return covered.contains(real_path(path)); });
    const std::lock_guard lock{mutex_};
    sets_[user] = set;
}

PrecompiledHeaders::Turn PrecompiledHeaders::use(std::string_view source, const User& user, const Digest& flags) {
    const std::string_view start = source.substr(0, end_of_includes(source));
    Turn turn;
    turn.lock_ = std::unique_lock<std::mutex>{per_process<TurnMutex>(), std::try_to_lock};
    turn.set_ = current(user, Hasher{}.add(flags).add(start).digest());
    if (!turn.lock_ || !turn.set_) return {};
    if (!turn.set_->folder && live_sets < most_sets) turn.set_->folder.emplace();
    if (!turn.set_->folder || turn.folder().empty()) return {};
    turn.source_ = fmt::format("{}#pragma nv_hdrstop\n#line {}\n{}", start, line_number(source, start.size()),
                               source.substr(start.size()));
    return turn;
}

}  // namespace cuload::detail

#include "jit/source/precompiled.hpp"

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

struct Turn : std::mutex {};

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

}  // namespace

struct PrecompiledHeaders::Set {
    Set() { ++live_sets; }
    Set(const Set&) = delete;
    Set& operator=(const Set&) = delete;
    ~Set() { --live_sets; }

    TemporaryFolder folder{room};
    Digest key{};
    std::vector<Dependency> inputs{};
    std::vector<std::string> opened{};
};

const std::string& PrecompiledHeaders::Use::folder() const noexcept { return set_->folder.path(); }

void PrecompiledHeaders::Use::complete(std::vector<std::string>& opened) const {
    opened.insert(opened.end(), set_->opened.begin(), set_->opened.end());
}

void PrecompiledHeaders::Use::keep(const std::optional<std::vector<std::string>>& opened,
                                   std::span<const Dependency> unforeseen) {
    if (*slot_ == set_) return;
    set_->inputs.insert(set_->inputs.end(), unforeseen.begin(), unforeseen.end());
    std::set<std::string> covered;
    for (const Dependency& input : set_->inputs) {
        if (input.content) covered.insert(real_path(input.path));
    }
    // Without the compiler's list, any of them may have been opened.
    std::ranges::copy_if(opened.value_or(std::vector(covered.begin(), covered.end())), std::back_inserter(set_->opened),
                         [&](const std::string& path) { return covered.contains(real_path(path)); });
    *slot_ = set_;
}

bool PrecompiledHeaders::would_pay(const IncludeScan& scan) {
    const auto exists = [](const Dependency& file) { return file.content.has_value(); };
    return std::ranges::count_if(scan.dependencies(), exists) >= fewest_headers;
}

PrecompiledHeaders::Use PrecompiledHeaders::use(std::string_view source, const User& user,
                                                const CompileOptions& options, const Digest& flags) {
    Use use;
    use.turn_ = std::unique_lock<std::mutex>{per_process<Turn>(), std::try_to_lock};
    const std::string_view start = source.substr(0, end_of_includes(source));
    if (!use.turn_ || start.empty()) return {};
    use.slot_ = &sets_[user];
    use.set_ = *use.slot_;
    use.source_ = fmt::format("{}#pragma nv_hdrstop\n#line {}\n{}", start, line_number(source, start.size()),
                              source.substr(start.size()));

    const Digest key = Hasher{}.add(flags).add(start).digest();
    if (use.set_ && use.set_->key == key && std::ranges::none_of(use.set_->inputs, &Dependency::was_touched))
        return use;
    use.set_.reset();
    use.slot_->reset();
    const IncludeScan scan{start, user.source_name, options, toolkit().include_paths};
    if (live_sets >= most_sets || !would_pay(scan)) return {};
    use.set_ = std::make_shared<Set>();
    if (use.folder().empty()) return {};
    use.set_->key = key;
    use.set_->inputs.assign(scan.dependencies().begin(), scan.dependencies().end());
    return use;
}

}  // namespace cuload::detail

#include "image/ptx/launch_needs.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>

#include "image/ptx/uses.hpp"
#include "support/text.hpp"

namespace cuload::detail::ptx {
namespace {

using Role = Statement::Role;

/// A search for a few names is many times as quick as reading the code.
bool has_word(std::string_view body, std::string_view word) {
    for (std::size_t from = 0;;) {
        const void* const found = ::memmem(body.data() + from, body.size() - from, word.data(), word.size());
        if (found == nullptr) return false;
        const auto at = static_cast<std::size_t>(static_cast<const char*>(found) - body.data());
        // A body starts and ends with a brace, so there is a character on both sides.
        const char before = body[at - 1];
        if (!is_word_char(before) && before != '.' && before != '%' && !is_word_char(body[at + word.size()]))
            return true;
        from = at + 1;
    }
}

/// The statements that are among `open`, or name one of those, directly or not.
std::set<std::size_t> users_of(const Outline& outline, std::vector<std::size_t> open) {
    constexpr std::size_t most_searches = 8;
    std::set<std::size_t> users{open.begin(), open.end()};
    std::multimap<std::size_t, std::size_t> named_by;
    for (std::size_t searches = 0; !open.empty();) {
        const std::size_t used = open.back();
        open.pop_back();
        if (outline.statements[used].role == Role::kernel) continue;
        for (std::size_t i = 0; searches <= most_searches && i < outline.statements.size(); ++i) {
            const Statement& each = outline.statements[i];
            if (!each.is_code() || !each.defined) continue;
            if (searches < most_searches && has_word(each.body, outline.statements[used].name))
                named_by.emplace(used, i);
            if (searches < most_searches) continue;
            for (const Use& use : uses_of(outline, each).names) named_by.emplace(use.statement, i);
        }
        ++searches;
        for (auto [each, end] = named_by.equal_range(used); each != end; ++each) {
            if (users.insert(each->second).second) open.push_back(each->second);
        }
    }
    return users;
}

}  // namespace

void mark_launch_needs(Outline& outline, std::vector<std::size_t> read_grid_state) {
    std::vector<std::size_t> dynamic;
    for (std::size_t i = 0; i < outline.statements.size(); ++i) {
        const Statement& each = outline.statements[i];
        if (each.role == Role::shared_variable && !each.defined && each.bytes == 0) dynamic.push_back(i);
        if (each.name == "cudaCGSynchronize" || each.name == "cudaCGSynchronizeGrid") read_grid_state.push_back(i);
    }
    const std::set<std::size_t> share = users_of(outline, std::move(dynamic));
    const std::set<std::size_t> synchronise = users_of(outline, std::move(read_grid_state));
    for (KernelInfo& kernel : outline.symbols.kernels) {
        const std::size_t statement = outline.by_name.at(kernel.symbol);
        kernel.dynamic_shared = share.contains(statement);
        kernel.grid_sync = synchronise.contains(statement);
    }
}

}  // namespace cuload::detail::ptx

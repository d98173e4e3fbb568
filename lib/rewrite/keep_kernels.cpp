#include <fmt/core.h>

#include <algorithm>

#include "rewrite/per_kernel.hpp"
#include "rewrite/piece_writer.hpp"

namespace cuload::detail {

using Role = ptx::Statement::Role;

Image keep_kernels(const Image& ptx, const std::vector<std::string>& names) {
    const ptx::Outline& outline = ptx.data().outline();
    const Dissection module{outline};
    Indices roots;
    for (const std::string& name : names) roots.insert(outline.by_name.at(ptx.kernel(name).symbol));
    if (!outline.understood || module.is_for_debugger()) {
        return with_warnings(
            ptx, {fmt::format("{} keeps all of its kernels, since it has {}", ptx.name(),
                              outline.understood ? "debug information" : "a statement that cuload does not know")});
    }
    for (std::size_t i = 0; i < module.size(); ++i) {
        if (module[i].role != Role::kernel) roots.insert(i);
    }
    const Indices kept = module.reached_from(roots, [](std::size_t) { return true; });
    // Beside line information these only give the extent of each function, by its labels.
    const auto goes = [&](const ptx::Statement& each) {
        if (each.role == Role::section) return each.name != ".debug_str";
        return each.role == Role::kernel && !kept.contains(outline.by_name.at(each.name));
    };

    const std::string_view whole = ptx.data().blob.text();
    std::string text;
    std::size_t copied = 0;
    for (const ptx::Statement& each : outline.statements) {
        if (!goes(each)) continue;
        const auto start = static_cast<std::size_t>(each.text.data() - whole.data());
        text += whole.substr(copied, start - copied);
        text.append(static_cast<std::size_t>(std::ranges::count(each.text, '\n')), '\n');
        copied = start + each.text.size();
    }
    return with_text(ptx, text.append(whole.substr(copied)));
}

}  // namespace cuload::detail

#include <fmt/core.h>

#include "image/symbols/symbols.hpp"
#include "rewrite/edits.hpp"
#include "rewrite/per_kernel.hpp"

namespace cuload::detail {

Image keep_kernels(const Image& ptx, const std::vector<std::string>& names) {
    const ptx::Outline& outline = ptx.data().outline();
    const ptx::Graph& module = ptx.data().graph();
    ptx::Indices roots;
    for (const std::string& name : names) roots.insert(outline.by_name.at(ptx.kernel(name).symbol));
    if (!outline.understood || module.is_for_debugger()) {
        return with_warnings(
            ptx, {fmt::format("{} keeps all of its kernels, since it has {}", ptx.name(),
                              outline.understood ? "debug information" : "a statement that cuload does not know")});
    }
    return with_only(ptx, std::move(roots));
}

Image with_only(const Image& ptx, ptx::Indices kernels) {
    const ptx::Outline& outline = ptx.data().outline();
    const ptx::Graph& module = ptx.data().graph();
    for (std::size_t i = 0; i < module.size(); ++i) {
        if (module[i].role != ptx::Role::kernel || module[i].name == constructors_kernel) kernels.insert(i);
    }
    const ptx::Indices kept = module.reached_from(std::move(kernels), [](std::size_t) { return true; });
    ptx::Edits edits{ptx};
    for (const ptx::Statement& each : outline.statements) {
        if (each.role == ptx::Role::kernel && !kept.contains(outline.by_name.at(each.name))) edits.drop(each);
    }
    return make_image(edits.apply());
}

}  // namespace cuload::detail

#include "source/compilers/instances.hpp"

#include <fmt/core.h>

#include "rewrite/per_kernel.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

constexpr std::string_view instance_mark = "cuload_instance<";

/// The symbol with the longest name that the mark's own name quotes.
const Symbol* quoted_in(std::string_view text, const Image& ptx) {
    const Symbol* best = nullptr;
    for (const Symbol* const symbol : ptx.data().index().all(Sought::any)) {
        if (symbol->name.starts_with(instance_mark) || !contains(text, symbol->name)) continue;
        if (best == nullptr || symbol->name.size() > best->name.size()) best = symbol;
    }
    return best;
}

}  // namespace

std::string address_expression(const std::string& given) {
    return given.starts_with('&') || given.starts_with('(') || contains(given, "_cast<") ? given : '&' + given;
}

std::string_view template_name(std::string_view expression) {
    const std::string_view name = trim(expression.substr(0, expression.find('<')));
    return name.substr(name.find_last_of(":& ") + 1);
}

std::string instances_for_nvcc(std::span<const std::string> expressions, bool marked) {
    if (expressions.empty()) return {};
    // Errors in it are placed as NVRTC places those in its expressions.
    std::string text = "\n#line 1 \"__nv_name_map\"\n";
    if (marked) text += "template <int, class T, T> __global__ void cuload_instance() {}\n";
    for (std::size_t i = 0; i < expressions.size(); ++i) {
        const std::string address = address_expression(expressions[i]);
        text += fmt::format("void* cuload_address_{}() {{ return (void*){}; }}\n", i, address);
        if (marked)
            text += fmt::format("template __global__ void cuload_instance<{0}, decltype({1}), {1}>();\n", i, address);
    }
    return text;
}

std::map<std::string, std::string> read_marks(const Image& marked, const Image& ptx,
                                              std::span<const std::string> expressions) {
    std::map<std::string, std::string> aliases;
    for (const KernelInfo& kernel : marked.kernels()) {
        const Symbol* const meant =
            kernel.name.starts_with(instance_mark) ? quoted_in(after(kernel.name, "&"), ptx) : nullptr;
        if (meant != nullptr)
            aliases[expressions[leading_number<std::size_t>(after(kernel.name, instance_mark)).value()]] =
                meant->symbol;
    }
    return aliases;
}

Image without_marks(const Image& marked) {
    std::vector<std::string> kept;
    for (const KernelInfo& kernel : marked.kernels()) {
        if (!kernel.name.starts_with(instance_mark)) kept.push_back(kernel.symbol);
    }
    return keep_kernels(marked, kept);
}

}  // namespace cuload::detail

#include "source/compilers/headers.hpp"

#include <fmt/core.h>

#include "support/text.hpp"

namespace cuload::detail {
namespace {

struct BuiltInHeader {
    std::string_view name;
    std::string_view text;
};

constexpr BuiltInHeader public_headers[] = {
#include "public_headers.inc"
};

constexpr BuiltInHeader stand_ins[] = {
#include "stand_ins.inc"
};

}  // namespace

std::vector<Header> headers_for(Compiler compiler, const CompileOptions& options, const IncludeScan& scan) {
    std::vector<Header> headers = options.headers;
    std::set<std::string_view> taken;
    for (const Header& header : options.headers) taken.insert(header.name);
    const auto add = [&](std::string_view name, std::string_view text) {
        if (!taken.contains(name)) headers.push_back({std::string{name}, std::string{text}});
    };

    for (const auto& [name, text] : public_headers) {
        if (compiler == Compiler::nvcc || name.ends_with(".cuh")) add(name, text);
    }
    if (compiler == Compiler::nvcc) return headers;
    taken.merge(scan.names_in_use());
    for (const auto& [name, body] : stand_ins) {
        // Most have two names. libcu++ defines the same macros in other words, which would draw warning 47.
        const std::string text = fmt::format(
            "#ifndef CULOAD_STAND_IN_{0}\n#define CULOAD_STAND_IN_{0}\n"
            "#pragma nv_diag_suppress 47\n#line 1\n{1}#endif\n",
            replace_all(name, ".", "_"), body);
        add(name, text);
        if (name.ends_with(".h")) add(fmt::format("c{}", name.substr(0, name.size() - 2)), text);
    }
    return headers;
}

}  // namespace cuload::detail

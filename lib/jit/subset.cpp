#include <algorithm>
#include <unordered_map>

#include "image/ptx/lexer.hpp"
#include "jit/split.hpp"

namespace cuload::detail {

using Role = ptx::Statement::Role;

Image keep_kernels(const Image& ptx, const std::vector<std::string>& names) {
    const ptx::Outline& outline = ptx.data().outline();
    std::unordered_map<std::string_view, const ptx::Statement*> dropped;
    std::vector<const ptx::Statement*> unsearched;
    for (const ptx::Statement& each : outline.statements) {
        if (each.role == Role::kernel && each.defined) {
            dropped.emplace(each.name, &each);
        } else if (each.role != Role::section) {
            unsearched.push_back(&each);
        }
    }
    const auto keep = [&](std::string_view symbol) {
        if (const auto kernel = dropped.extract(symbol)) unsearched.push_back(kernel.mapped());
    };
    for (const std::string& name : names) keep(ptx.kernel(name).symbol);

    const auto refers_to_labels = [](const ptx::Statement& each) {
        return each.role == Role::section && each.name != ".debug_str" && each.body.find('$') != std::string_view::npos;
    };
    if (!outline.understood || std::ranges::any_of(outline.statements, refers_to_labels)) return ptx;

    while (!unsearched.empty()) {
        ptx::Lexer body{unsearched.back()->body};
        unsearched.pop_back();
        while (const ptx::Token token = body.next()) {
            if (token.type == ptx::Token::Type::name) keep(token.text);
        }
    }

    const std::string_view whole = ptx.data().blob.text();
    std::string text;
    std::size_t copied = 0;
    for (const ptx::Statement& each : outline.statements) {
        if (each.role != Role::kernel || !dropped.contains(each.name)) continue;
        const auto start = static_cast<std::size_t>(each.text.data() - whole.data());
        text += whole.substr(copied, start - copied);
        text.append(static_cast<std::size_t>(std::ranges::count(each.text, '\n')), '\n');
        copied = start + each.text.size();
    }
    ImageContent content = static_cast<const ImageContent&>(ptx.data());
    content.blob = Blob::copy_of(text.append(whole.substr(copied)));
    content.entries.front().size = content.blob.size();
    return make_image(std::move(content));
}

}  // namespace cuload::detail

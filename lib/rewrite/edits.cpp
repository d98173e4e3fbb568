#include "rewrite/edits.hpp"

#include <algorithm>

#include "image/ptx/lexer.hpp"

namespace cuload::detail::ptx {

void Edits::drop(const Statement& kernel) {
    replace(kernel.text, {});
    if (std::exchange(drops_code_, true)) return;
    // Beside line information these only give the extent of each function, by labels that are now gone.
    for (const Statement& each : ptx_.data().outline().statements) {
        if (each.role == Role::section && each.name != ".debug_str") replace(each.text, {});
    }
}

void Edits::rename(const std::map<std::string, std::string, std::less<>>& symbols) {
    const Graph& graph = ptx_.data().graph();
    const auto rename_at = [&](std::string_view name) {
        if (const auto found = symbols.find(name); found != symbols.end()) replace(name, found->second);
    };
    for (std::size_t i = 0; i < graph.size(); ++i) {
        rename_at(graph[i].name);
        for (const Use& use : graph.uses(i).names) rename_at(use.text);
        if (graph[i].role != Role::section) continue;
        for (Lexer lexer{graph[i].body}; lexer.peek();) rename_at(lexer.next().text);
    }
}

ImageContent Edits::apply() {
    // An insertion comes before a replacement that starts at its place.
    std::ranges::sort(edits_, {}, [](const auto& edit) { return std::pair{edit.first.data(), edit.first.size()}; });
    ImageContent content = static_cast<const ImageContent&>(ptx_.data());
    const std::string_view whole = content.blob.text();
    std::string text;
    const char* copied = whole.data();
    for (const auto& [part, replacement] : edits_) {
        if (part.data() < copied) continue;  // a statement that was not understood names itself twice
        text.append(copied, part.data()).append(replacement);
        text.append(static_cast<std::size_t>(std::ranges::count(part, '\n')), '\n');
        copied = part.data() + part.size();
    }
    content.blob = Blob::copy_of(text.append(copied, whole.data() + whole.size()));
    content.entries.front().size = text.size();
    return content;
}

Image relabelled(const Image& code, std::optional<Version> readable) {
    const Version written = code.entries().front().ptx_version;
    if (code.format() != Format::ptx || !readable || written <= *readable) return code;
    Lexer lexer{code.data().blob.text()};
    lexer.next();
    Edits edits{code};
    edits.replace(lexer.peek().text, readable->str());
    ImageContent content = edits.apply();
    content.written_as = written;
    content.entries.front().ptx_version = *readable;
    return make_image(std::move(content));
}

}  // namespace cuload::detail::ptx

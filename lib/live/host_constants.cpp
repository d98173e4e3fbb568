#include "live/host_constants.hpp"

#include <algorithm>

namespace cuload::detail {
namespace {

/// The tokens of a declaration that are outside its brackets and its initialisers, and the mark that ends it.
std::vector<Token> outline_of(Tokens statement) {
    std::vector<Token> outline;
    int depth = 0;
    bool in_value = false;
    for (const Token& token : statement) {
        depth -= token.is_any({")", "]"}) ? 1 : 0;
        in_value &= depth != 0 || token != ",";
        if (depth == 0 && !in_value) outline.push_back(token);
        in_value |= depth == 0 && token == "=";
        depth += token.is_any({"(", "["}) ? 1 : 0;
    }
    return outline;
}

Tokens without_template_head(Tokens statement) {
    if (statement.front() != "template") return statement;
    int depth = 0;
    for (std::size_t i = 0; i + 1 < statement.size(); ++i) {
        depth += (statement[i] == "<" ? 1 : 0) - (statement[i] == ">" ? 1 : 0);
        if (depth == 0 && statement[i] == ">") return statement.subspan(i + 1);
    }
    return statement;
}

/// Whether the brace that ends this statement opens a namespace or a class.
bool opens_scope(Tokens outline) {
    if (outline.size() < 2 || has_any(outline, {"=", "enum"}) || outline[outline.size() - 2].is_any({")", "const"}))
        return false;
    return has_any(outline, {"namespace", "struct", "class", "union"}) || outline[outline.size() - 2] == "\"C\"";
}

bool names_a_space(const Token& token) {
    return token.is_any({"__device__", "__constant__", "__managed__"}) || token.text.starts_with("_CCCL_");
}

}  // namespace

ConstantNames host_constants_in(const OwnCode& own) {
    ConstantNames constants;
    ConstantNames on_device;
    std::vector<bool> is_scope{true};
    for (Tokens rest = own.code; !rest.empty();) {
        const auto end = std::ranges::find_if(rest, [](const Token& each) { return each.is_any({";", "{", "}"}); });
        if (end == rest.end()) break;
        const Tokens statement = without_template_head({rest.begin(), end + 1});
        rest = {end + 1, rest.end()};

        const std::vector<Token> outline = is_scope.back() ? outline_of(statement) : std::vector<Token>{};
        const bool is_device = own.find_through_macros(outline, names_a_space) != nullptr;
        const bool is_constant = has_any(outline, {"const", "constexpr"});
        for (std::size_t i = 0; i + 1 < outline.size(); ++i) {
            const bool has_value = outline[i + 1].is_any({"=", "[", "{"}) && !has_any(Tokens{outline}.first(i), {"("});
            if (is_device) on_device.insert(outline[i].text);
            if (!is_device && is_constant && has_value && outline[i].is_name()) constants.insert(outline[i].text);
        }
        if (*end == "{") is_scope.push_back(opens_scope(outline));
        if (*end == "}" && is_scope.size() > 1) is_scope.pop_back();
    }
    std::erase_if(constants, [&](std::string_view name) { return on_device.contains(name); });
    return constants;
}

}  // namespace cuload::detail

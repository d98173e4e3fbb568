#include "jit/source/doubts.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace cuload::detail {
namespace {

using Tokens = std::span<const Token>;

/// The colon of the first member that looks like a bitfield, or null.
const Token* find_bitfield(Tokens tokens) {
    bool is_other_colon = false;
    for (std::size_t i = 1; i + 1 < tokens.size(); ++i) {
        if (tokens[i].is_any({"?", "case", "asm", "__asm__", "for"})) is_other_colon = true;
        if (tokens[i].is_any({";", "{", "}"})) is_other_colon = false;
        if (tokens[i] != ":" || is_other_colon ||
            tokens[i - 1].is_any({"public", "protected", "private", "default", "noexcept", ")"}))
            continue;
        // A list of bases, and an enum's type, lead to a brace.
        const Tokens rest = tokens.subspan(i);
        const auto end = std::ranges::find_if(rest, [](const Token& each) { return each.is_any({";", "{", "="}); });
        if (is_digit(tokens[i + 1].text[0]) || end == rest.end() || *end != "{") return &tokens[i];
    }
    return nullptr;
}

bool packs(const Token& token) {
    return token.is_any({"packed", "__packed__"}) ||
           (token.text.starts_with('"') && trim(token.text.substr(1)).starts_with("pack"));
}

/// Why this token may mean something else to NVRTC, or nothing.
std::string_view doubt_about(const Token& token) {
    if (token.is_any({"__underlying_type", "underlying_type", "underlying_type_t", "to_underlying"}))
        return "NVRTC gives an enum the underlying type int where nvcc gives it unsigned";
    if (token == "__PRETTY_FUNCTION__") return "NVRTC gives __PRETTY_FUNCTION__ another text than nvcc does";
    const bool wide = !token.is_name() && starts_with_any(token.text, {"L", "u", "U"});
    if (wide && std::ranges::any_of(token.text, [](char c) { return static_cast<unsigned char>(c) > 0x7f; }))
        return "NVRTC does not read a literal with a prefix as UTF-8";
    return {};
}

/// Whether a pragma would keep from cuload the warnings by which NVRTC says what it has ignored.
bool hides_warnings(Tokens pragma) {
    if (pragma.back() == "system_header") return true;
    return pragma.front().text.ends_with("diag_suppress") && std::ranges::any_of(pragma, [](const Token& each) {
               return each.is_any({"161", "1097", "1835", "1866"}) || contains(each.text, "attribute") ||
                      contains(each.text, "pragma");
           });
}

}  // namespace

std::vector<Remark> doubts_about(const OwnCode& own) {
    std::vector<Remark> doubts = own.doubts;
    std::vector<Tokens> parts{own.code};
    for (const auto& [name, body] : own.macros) parts.emplace_back(body);

    bool has_packing = false;
    for (const std::vector<Token>& pragma : own.pragmas) {
        has_packing |= pragma.front() == "pack";
        if (hides_warnings(pragma)) doubts.push_back(pragma[0].remark("this pragma hides what NVRTC ignores"));
    }
    for (const Tokens part : parts) {
        has_packing |= std::ranges::any_of(part, packs);
        for (const Token& token : part) {
            if (const std::string_view why = doubt_about(token); !why.empty())
                doubts.push_back(token.remark(std::string{why}));
        }
    }
    for (const Tokens part : parts) {
        if (const Token* const bitfield = has_packing ? find_bitfield(part) : nullptr)
            doubts.push_back(
                bitfield->remark("NVRTC may put a bitfield of a packed struct in other bits than nvcc does"));
    }
    return doubts;
}

}  // namespace cuload::detail

#include "jit/source/doubts.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace cuload::detail {
namespace {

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

bool has_prefix(const Token& token) { return !token.is_name() && starts_with_any(token.text, {"L", "u", "U"}); }

/// Why this token may mean something else to NVRTC, or nothing. `before` are those that lead up to it.
std::string_view doubt_about(const Token& token, Tokens before) {
    if (token.is_any({"__underlying_type", "underlying_type", "underlying_type_t", "to_underlying"}))
        return "NVRTC gives an enum the underlying type int where nvcc gives it unsigned";
    if (token == "__PRETTY_FUNCTION__") return "NVRTC gives __PRETTY_FUNCTION__ another text than nvcc does";
    if (token.is_any({"signaling_NaN", "traps", "max_align_t"}))
        return "libcu++ has another value for this under NVRTC";
    if (starts_with_any(token.text, {"__GNUC", "__VERSION__"}))
        return "NVRTC does not define the host compiler's macros";
    if (token.is_name()) return {};
    if (contains(token.text, "\\u") || contains(token.text, "\\U")) return "NVRTC does not write a \\u escape as UTF-8";
    const bool wide = has_prefix(token) || (!before.empty() && has_prefix(before.back()));
    if (wide && std::ranges::any_of(token.text, [](char c) { return static_cast<unsigned char>(c) > 0x7f; }))
        return "NVRTC does not read a literal with a prefix as UTF-8";
    return {};
}

/// What comes before a name, less its namespace `std`.
Tokens unqualified(Tokens before) {
    for (const std::string_view part : {"::", "std"}) {
        if (!before.empty() && before.back() == part) before = before.first(before.size() - 1);
    }
    return before;
}

/// Whether what follows these tokens is an argument, or gives an `auto` its type, and so is not simply converted.
bool takes_type(Tokens before) {
    if (before.size() < 3) return false;
    const Token& outer = before[before.size() - 2];
    const bool calls = (outer.is_name() || outer == ">") && !outer.is_any({"if", "while", "return", "assert"});
    return before.back() == "," || (before.back() == "(" && calls) ||
           (before.back() == "=" && before[before.size() - 3] == "auto");
}

/// Where NVRTC's own functions, and the stand-ins, are not those of the host's C++ library.
std::string_view doubt_about_library(const Token& token, Tokens before, bool has_halves) {
    if (token.is_any({"isnan", "isinf", "isfinite", "signbit"}) && takes_type(unqualified(before)))
        return "this gives an int under NVRTC, and a bool under nvcc";
    const bool is_libcudas = !unqualified(before).empty() && unqualified(before).back() == "::";
    if (token == "numeric_limits" && has_halves && !is_libcudas)
        return "std::numeric_limits knows halves under NVRTC only, and cuda::std::numeric_limits under both";
    return {};
}

bool is_half(const Token& token) {
    return token == "half" || starts_with_any(token.text, {"__half", "__nv_bfloat16", "nv_bfloat16", "__nv_fp"});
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
    const bool has_halves = std::ranges::any_of(parts, [](Tokens part) { return std::ranges::any_of(part, is_half); });
    for (const Tokens part : parts) {
        has_packing |= std::ranges::any_of(part, packs);
        for (std::size_t i = 0; i < part.size(); ++i) {
            for (const std::string_view why :
                 {doubt_about(part[i], part.first(i)), doubt_about_library(part[i], part.first(i), has_halves)}) {
                if (!why.empty()) doubts.push_back(part[i].remark(std::string{why}));
            }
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

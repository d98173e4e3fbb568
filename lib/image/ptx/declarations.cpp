#include "image/ptx/declarations.hpp"

#include <algorithm>

#include "support/bytes.hpp"
#include "support/text.hpp"

namespace cuload::detail::ptx {
namespace {

struct Fundamental {
    std::string_view directive;
    std::size_t size;
    Scalar scalar = Scalar::unknown;
};

constexpr Fundamental fundamentals[] = {
    {".b8", 1},
    {".u8", 1, Scalar::u8},
    {".s8", 1, Scalar::s8},
    {".b16", 2},
    {".u16", 2, Scalar::u16},
    {".s16", 2, Scalar::s16},
    {".f16", 2, Scalar::f16},
    {".b32", 4},
    {".u32", 4, Scalar::u32},
    {".s32", 4, Scalar::s32},
    {".f32", 4, Scalar::f32},
    {".b64", 8},
    {".u64", 8, Scalar::u64},
    {".s64", 8, Scalar::s64},
    {".f64", 8, Scalar::f64},
    {".b128", 16},
    {".f16x2", 4},
};

/// Past a parenthesised list, whose `(` is next. Says whether `word` was in it.
bool skip_list(Lexer& lexer, std::string_view word = {}) {
    expect(lexer, "(");
    bool seen = false;
    for (std::size_t depth = 1; depth > 0;) {
        if (!lexer.peek() || lexer.peek() == ";" || lexer.peek() == "{") throw Unreadable{};
        const Token token = lexer.next();
        if (token == "(") ++depth;
        if (token == ")") --depth;
        seen |= token == word;
    }
    return seen;
}

void read_parameters(Lexer& lexer, Signature& signature) {
    expect(lexer, "(");
    if (lexer.accept(")")) return;
    for (bool more = true; more; more = lexer.accept(",")) {
        expect(lexer, ".param");
        Type type{.alignment = 1};  // a reference takes no room among them
        if (is_reference_type(lexer.peek())) {
            lexer.next();
        } else {
            type = read_type(lexer);
        }
        expect_name(lexer);
        const Shape shape = read_shape(lexer, type);
        const std::size_t size = size_of(type, shape);
        const std::size_t alignment = std::max(type.alignment, type.size * type.lanes);
        signature.kernel.params.push_back({size, shape.empty() ? type.scalar : Scalar::unknown});
        signature.kernel.param_offsets.push_back(round_up(signature.bytes, alignment));
        signature.bytes = signature.kernel.param_offsets.back() + size;
    }
    expect(lexer, ")");
}

Dim read_extent(Lexer& lexer) {
    Dim extent;
    for (std::int64_t* const size : {&extent.x, &extent.y, &extent.z}) {
        *size = static_cast<std::uint32_t>(integer_literal(lexer.next().text));
        if (!lexer.accept(",")) break;
    }
    return extent;
}

void read_tuning(Lexer& lexer, KernelInfo& kernel) {
    const Token token = lexer.next();
    if (token == ".reqntid") kernel.required_block = read_extent(lexer);
    if (token == ".maxntid") kernel.max_block = read_extent(lexer);
    if (token == ".reqnctapercluster") kernel.required_cluster = read_extent(lexer);
    kernel.needs_cluster |= token == ".explicitcluster";
    kernel.grid_counts_clusters |= token == ".blocksareclusters";
    if (token != ".pragma") return;
    while (lexer.peek().type == Token::Type::string || lexer.peek() == ",") lexer.next();
    expect(lexer, ";");
}

}  // namespace

void expect(Lexer& lexer, std::string_view text) {
    if (!lexer.accept(text)) throw Unreadable{};
}

std::string_view expect_name(Lexer& lexer) {
    if (lexer.peek().type != Token::Type::name) throw Unreadable{};
    return lexer.next().text;
}

std::uint64_t integer_literal(std::string_view text) {
    if (text.ends_with('U')) text.remove_suffix(1);
    int base = text.size() > 1 && text[0] == '0' ? 8 : 10;
    if (base == 8 && is_letter(text[1])) {
        if ((text[1] | 0x20) != 'x' && (text[1] | 0x20) != 'b') throw Unreadable{};
        base = (text[1] | 0x20) == 'x' ? 16 : 2;
        text.remove_prefix(2);
    }
    if (const auto value = whole_number<std::uint64_t>(text, base)) return *value;
    throw Unreadable{};
}

bool is_reference_type(const Token& token) noexcept {
    return token == ".texref" || token == ".surfref" || token == ".samplerref";
}

Type read_type(Lexer& lexer) {
    Type type;
    bool pointee = false;  // what follows .ptr describes the memory pointed at
    while (lexer.peek().type == Token::Type::directive) {
        const Token token = lexer.next();
        const auto* const fundamental = std::ranges::find(fundamentals, token.text, &Fundamental::directive);
        if (fundamental != std::end(fundamentals)) {
            type.size = fundamental->size;
            type.scalar = fundamental->scalar;
        } else if (token == ".align") {
            const std::uint64_t alignment = integer_literal(lexer.next().text);
            if (!pointee) type.alignment = alignment;
        } else if (token == ".attribute") {
            type.managed = skip_list(lexer, ".managed");
        } else if (token == ".v2" || token == ".v4" || token == ".v8") {
            type.lanes = integer_literal(token.text.substr(2));
        } else if (token == ".ptr") {
            pointee = true;
        } else if (!pointee) {
            throw Unreadable{};
        }
    }
    if (type.size == 0) throw Unreadable{};
    return type;
}

Shape read_shape(Lexer& lexer, const Type& type) {
    constexpr std::size_t max_dimensions = 64;
    Shape shape;
    while (lexer.accept("[")) {
        if (shape.size() == max_dimensions) throw Unreadable{};
        shape.push_back(lexer.peek() == "]" ? 0 : integer_literal(lexer.next().text));
        expect(lexer, "]");
    }
    if (type.lanes > 1) shape.push_back(type.lanes);
    return shape;
}

std::size_t size_of(const Type& type, const Shape& shape, std::size_t level) {
    std::size_t size = type.size;
    for (; level < shape.size(); ++level) {
        if (__builtin_mul_overflow(size, shape[level], &size)) throw Unreadable{};
    }
    return size;
}

Signature read_signature(Lexer& lexer, bool kernel) {
    if (lexer.accept(".attribute")) skip_list(lexer);
    if (!kernel && lexer.peek() == "(") skip_list(lexer);
    Signature signature{.name = expect_name(lexer)};
    if (lexer.peek() == "(") {
        if (kernel) {
            read_parameters(lexer, signature);
        } else {
            skip_list(lexer);
        }
    }
    while (lexer.peek() != "{" && lexer.peek() != ";") {
        if (!lexer.peek() || lexer.peek().type == Token::Type::name) throw Unreadable{};
        read_tuning(lexer, signature.kernel);
    }
    return signature;
}

}  // namespace cuload::detail::ptx

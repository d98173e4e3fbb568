#include "values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "output.hpp"

namespace cli {
namespace {

using cuload::Scalar;

/// Calls `visit` with a zero of the C++ type. Halves and unknown types are handled as their bits.
template <class Visit>
auto with_type(Scalar scalar, Visit visit) {
    switch (scalar) {
        case Scalar::u8: return visit(std::uint8_t{});
        case Scalar::u16:
        case Scalar::f16: return visit(std::uint16_t{});
        case Scalar::u64: return visit(std::uint64_t{});
        case Scalar::s8: return visit(std::int8_t{});
        case Scalar::s16: return visit(std::int16_t{});
        case Scalar::s32: return visit(std::int32_t{});
        case Scalar::s64: return visit(std::int64_t{});
        case Scalar::f32: return visit(float{});
        case Scalar::f64: return visit(double{});
        default: return visit(std::uint32_t{});
    }
}

template <class T>
std::optional<T> parse(std::string_view text) {
    T value{};
    const char* const first = text.data();
    const char* const last = first + text.size();
    std::from_chars_result result{};
    if constexpr (std::is_integral_v<T>) {
        // PTX does not tell int from unsigned, so either range is taken.
        if (std::is_unsigned_v<T> && text.starts_with('-')) {
            const auto negative = parse<std::make_signed_t<T>>(text);
            return negative ? std::optional{static_cast<T>(*negative)} : std::nullopt;
        }
        result =
            text.starts_with("0x") ? std::from_chars(first + 2, last, value, 16) : std::from_chars(first, last, value);
    } else {
        result = std::from_chars(first, last, value);
    }
    return result.ec == std::errc{} && result.ptr == last ? std::optional{value} : std::nullopt;
}

}  // namespace

std::optional<Scalar> scalar_named(std::string_view name) {
    constexpr std::pair<std::string_view, Scalar> aliases[] = {{"float", Scalar::f32}, {"double", Scalar::f64},
                                                               {"int", Scalar::s32},   {"unsigned", Scalar::u32},
                                                               {"i32", Scalar::s32},   {"i64", Scalar::s64}};
    for (const auto& [alias, scalar] : aliases) {
        if (name == alias) return scalar;
    }
    for (int number = static_cast<int>(Scalar::u8); number <= static_cast<int>(Scalar::f64); ++number) {
        if (to_string(static_cast<Scalar>(number)) == name) return static_cast<Scalar>(number);
    }
    return std::nullopt;
}

std::size_t size_of(Scalar scalar) {
    return with_type(scalar, [](auto zero) { return sizeof zero; });
}

Scalar element_type(const cuload::Field& field) {
    if (field.kind == cuload::Kind::compound) return Scalar::unknown;
    char letter = field.kind == cuload::Kind::signed_integer ? 's' : 'u';
    if (field.kind == cuload::Kind::floating) letter = 'f';
    return scalar_named(fmt::format("{}{}", letter, 8 * field.element_size)).value_or(Scalar::unknown);
}

Scalar element_type(const cuload::Variable& variable) {
    if (!variable.layout || (variable.layout->kind == cuload::Kind::compound && !variable.layout_inferred))
        return variable.scalar;
    // A struct such as float3 is as good as an array.
    const Scalar first = element_type(variable.layout->scalars.front());
    std::size_t covered = 0;
    for (const cuload::Field& field : variable.layout->scalars)
        covered += element_type(field) == first ? field.size : 0;
    return covered == variable.layout->size && first != Scalar::unknown ? first : variable.scalar;
}

Bytes parse_values(std::string_view list, Scalar type) {
    Bytes bytes;
    for (std::size_t start = 0; start <= list.size();) {
        const std::size_t end = std::min(list.find(',', start), list.size());
        std::string_view text = list.substr(start, end - start);
        text.remove_prefix(std::min(text.find_first_not_of(" +"), text.size()));
        start = end + 1;
        with_type(type, [&]<class T>(T) {
            const std::optional<T> value = parse<T>(text);
            if (!value) {
                throw cuload::Error{cuload::Cause::invalid_argument,
                                    fmt::format("'{}' is not a value of type {}", text, to_string(type)),
                                    {.hint = "separate values with commas; name another type as in gain:f32=1.5"}};
            }
            const auto raw = std::as_bytes(std::span{&*value, 1});
            bytes.insert(bytes.end(), raw.begin(), raw.end());
        });
    }
    return bytes;
}

std::vector<std::string> format_values(std::span<const std::byte> bytes, Scalar type) {
    const bool raw = type == Scalar::unknown || type == Scalar::f16;
    if (type == Scalar::unknown && bytes.size() % size_of(type) != 0) type = Scalar::u8;
    std::vector<std::string> texts;
    with_type(type, [&]<class T>(T value) {
        // NOLINTNEXTLINE(bugprone-float-loop-counter, cert-flp30-c)
        for (std::size_t at = 0; at + sizeof value <= bytes.size(); at += sizeof value) {
            std::memcpy(&value, &bytes[at], sizeof value);
            texts.push_back(fmt::format("{}", value));
            if constexpr (std::is_unsigned_v<T>) {
                if (raw) texts.back() = fmt::format("{:#0{}x}", value, 2 + 2 * sizeof value);
            }
        }
    });
    return texts;
}

std::string preview(std::span<const std::byte> bytes, Scalar type, std::size_t most) {
    const std::size_t shown = std::min(bytes.size(), most * size_of(type));
    return fmt::format("{}{}", comma_list(format_values(bytes.first(shown), type)),
                       shown < bytes.size() ? ", ..." : "");
}

}  // namespace cli

#include "dynamic/numbers.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace cuload::detail {
namespace {

struct SmallFloat {
    std::string_view name;
    int exponent;
    int fraction;
    /// Without one, the highest exponent holds numbers too, and only its last value is NaN.
    bool has_infinity = true;

    Bits sign() const { return Bits{1} << (exponent + fraction); }
    Bits nan() const { return sign() - 1; }
    /// The first value that is no number.
    Bits end() const { return has_infinity ? sign() - (Bits{1} << fraction) : nan(); }
    /// The power of two that the last bit of a subnormal stands for.
    int finest() const { return 2 - (1 << (exponent - 1)) - fraction; }
};

const SmallFloat* small_float(const Type& type) {
    static constexpr SmallFloat known[] = {
        {"__half", 5, 10}, {"__nv_bfloat16", 8, 7}, {"__nv_fp8_e5m2", 5, 2}, {"__nv_fp8_e4m3", 4, 3, false}};
    if (type.kind != Kind::compound) return nullptr;
    const SmallFloat* const found = std::ranges::find(known, type.meaning, &SmallFloat::name);
    return found != std::end(known) ? found : nullptr;
}

std::optional<Bits> narrowed(const SmallFloat& format, double value) {
    const Bits sign = std::signbit(value) ? format.sign() : 0;
    if (std::isnan(value)) return format.nan();
    if (std::isinf(value)) return format.has_infinity ? std::optional{sign | format.end()} : std::nullopt;
    if (value == 0) return sign;
    const int last_bit = std::max(std::ilogb(value) - format.fraction, format.finest());
    // The leading one, and a carry from the rounding, are added to the exponent's bits.
    const Bits bits = (static_cast<Bits>(last_bit - format.finest()) << format.fraction) +
                      static_cast<Bits>(std::nearbyint(std::ldexp(std::abs(value), -last_bit)));
    return bits < format.end() ? std::optional{sign | bits} : std::nullopt;
}

double widened(const SmallFloat& format, Bits bits) {
    const Bits size = bits & format.nan();
    const double sign = size == bits ? 1 : -1;
    if (format.has_infinity && size == format.end()) return sign * std::numeric_limits<double>::infinity();
    if (size >= format.end()) return std::numeric_limits<double>::quiet_NaN();
    const Bits doublings = std::max<Bits>(size >> format.fraction, 1) - 1;
    return sign * std::ldexp(static_cast<double>(size - (doublings << format.fraction)),
                             format.finest() + static_cast<int>(doublings));
}

Bits low_bits(std::size_t width) { return width < 64 ? (Bits{1} << width) - 1 : ~Bits{0}; }

/// The compiler tells no sign for an enum. It has one if an enumerator is negative, or if it could be a plain `int`.
bool is_signed(const Type& type, std::size_t width) {
    if (type.kind != Kind::integer) return type.kind == Kind::signed_integer;
    if (type.meaning != "enum") return true;
    Bits all = 0;
    for (const auto& [name, value] : type.enumerators) all |= value;
    return all > low_bits(63) || (width >= 32 && all <= low_bits(width - 1));
}

}  // namespace

bool is_real(const Type& type) noexcept {
    return type.kind == Kind::floating ? type.size == 4 || type.size == 8 : small_float(type) != nullptr;
}

bool is_integer(const Type& type) noexcept {
    return type.size <= sizeof(Bits) &&
           (type.kind == Kind::signed_integer || type.kind == Kind::unsigned_integer || type.kind == Kind::integer);
}

std::optional<Bits> real_bits(const Type& type, double value) noexcept {
    if (type.kind != Kind::floating) return narrowed(*small_float(type), value);
    if (type.size == sizeof(double)) return std::bit_cast<Bits>(value);
    const auto single = static_cast<float>(value);
    if (std::isinf(single) && !std::isinf(value)) return std::nullopt;
    return std::bit_cast<std::uint32_t>(single);
}

double real_value(const Type& type, Bits bits) noexcept {
    if (type.kind != Kind::floating) return widened(*small_float(type), bits);
    return type.size == sizeof(double) ? std::bit_cast<double>(bits)
                                       : std::bit_cast<float>(static_cast<std::uint32_t>(bits));
}

bool holds(const Type& type, std::size_t width, Integer value) noexcept {
    if (value.is_negative) return is_signed(type, width) && ~value.bits <= low_bits(width - 1);
    if (type.size == 1 && type.meaning == "bool") return value.bits <= 1;
    const bool is_either = type.kind == Kind::integer && type.meaning != "enum";
    return value.bits <= low_bits(is_signed(type, width) && !is_either ? width - 1 : width);
}

Integer integer_value(const Type& type, std::size_t width, Bits bits) noexcept {
    const bool is_negative = bits > low_bits(width - 1) && is_signed(type, width);
    return {is_negative ? bits | ~low_bits(width) : bits, is_negative};
}

void put_bits(std::byte* place, std::size_t first, std::size_t width, Bits bits) noexcept {
    if (first == 0 && width % 8 == 0) return void(std::memcpy(place, &bits, width / 8));
    for (std::size_t at = first; at < first + width; ++at, bits >>= 1) {
        const std::byte bit = std::byte{1} << at % 8;
        place[at / 8] = (bits & 1) != 0 ? place[at / 8] | bit : place[at / 8] & ~bit;
    }
}

Bits get_bits(const std::byte* place, std::size_t first, std::size_t width) noexcept {
    Bits bits = 0;
    if (first == 0 && width % 8 == 0) return std::memcpy(&bits, place, width / 8), bits;
    for (std::size_t at = first + width; at-- > first;)
        bits = bits << 1 | (static_cast<Bits>(place[at / 8] >> at % 8) & 1);
    return bits;
}

}  // namespace cuload::detail

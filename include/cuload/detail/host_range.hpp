#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <type_traits>

namespace cuload::detail {

/// Whether the bytes of a `Value` are a whole number of `Element`s.
template <class Value, class Element>
inline constexpr bool made_of = std::is_same_v<Value, Element>;

template <class Value, class Element>
inline constexpr bool made_of<Value*, Element*> =
    std::is_same_v<std::remove_const_t<Value>, std::remove_const_t<Element>> ||
    (std::is_void_v<Element> && !std::is_function_v<Value>);

template <class Value, std::size_t N, class Element>
inline constexpr bool made_of<Value[N], Element> = made_of<Value, Element>;

template <class Value, std::size_t N, class Element>
inline constexpr bool made_of<std::array<Value, N>, Element> =
    std::is_same_v<std::array<Value, N>, Element> || made_of<Value, Element>;

template <class Range>
using ValueOf = std::remove_reference_t<decltype(*std::data(std::declval<Range&>()))>;

/// Contiguous host memory that holds `Element`s, perhaps in rows.
template <class Range, class Element>
concept HostRange = requires(Range& range) {
    std::size(range);
    requires made_of<std::remove_cv_t<ValueOf<Range>>, Element>;
};

template <class Range, class Element>
concept MutableHostRange = HostRange<Range, Element> && !std::is_const_v<ValueOf<Range>>;

template <class Element, class Range>
constexpr std::size_t count_of(const Range& range) noexcept {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): the elements may well be pointers
    return std::size(range) * sizeof(ValueOf<const Range>) / sizeof(Element);
}

}  // namespace cuload::detail

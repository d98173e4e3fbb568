#pragma once

#include <cstddef>
#include <cstdint>
#include <cuload/detail/api.hpp>
#include <span>
#include <type_traits>

namespace cuload {

/// Any integer. It is kept whole, so that a negative or oversized one is refused instead of wrapping.
struct Size {
    template <class Integer>
        requires(std::is_integral_v<Integer> || std::is_enum_v<Integer>)
    constexpr Size(Integer number) noexcept : value{static_cast<std::int64_t>(number)} {}

    std::int64_t value;
};

/// An integer, `{x, y}`, `{x, y, z}` or a `dim3`.
struct Dim {
    constexpr Dim() = default;

    template <class Integer>
        requires std::is_convertible_v<Integer, Size>
    constexpr Dim(Integer width, Size height = 1, Size depth = 1) noexcept
        : x{Size{width}.value}, y{height.value}, z{depth.value} {}

    template <class Dim3>
        requires requires(const Dim3& size) { Size{size.x}, Size{size.y}, Size{size.z}; }
    constexpr Dim(const Dim3& size) noexcept : Dim{size.x, size.y, size.z} {}

    std::int64_t x = 1;
    std::int64_t y = 1;
    std::int64_t z = 1;

    friend constexpr bool operator==(const Dim&, const Dim&) = default;
};

/// A view of any contiguous range of `CUlaunchAttribute` or `cudaLaunchAttribute`, which share one layout.
struct LaunchAttributes {
    constexpr LaunchAttributes() = default;

    template <class Range, class Attribute = std::remove_cvref_t<decltype(*std::data(std::declval<const Range&>()))>>
        requires(std::is_same_v<Attribute, CUlaunchAttribute_st> || std::is_same_v<Attribute, cudaLaunchAttribute_st>)
    LaunchAttributes(const Range& range) noexcept
        : data{reinterpret_cast<const CUlaunchAttribute_st*>(std::data(range))}, size{std::size(range)} {}

    const CUlaunchAttribute_st* data = nullptr;
    std::size_t size = 0;
};

struct Launch {
    /// In blocks, also when there are clusters.
    Dim grid{};
    Dim block{};
    /// In blocks. The default leaves it to the kernel.
    Dim cluster{};
    /// Dynamic shared memory. The kernel's limit is raised to fit, and never lowered.
    Size shared_bytes = 0;
    Stream stream = nullptr;
    /// A kernel that is seen to synchronise its grid gets this unasked.
    bool cooperative = false;
    LaunchAttributes attributes{};
};

}  // namespace cuload

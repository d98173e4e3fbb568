#pragma once

#include <compare>
#include <cuload/detail/api.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

namespace cuload {

/// A GPU architecture, such as sm_90, sm_90a or sm_100f.
class CULOAD_API Arch {
public:
    enum class Variant { plain, family, specific };

    constexpr Arch() = default;
    constexpr explicit Arch(int sm, Variant variant = Variant::plain) : sm_{sm}, variant_{variant} {}

    /// From "sm_90a", "compute_90", "90", "90-real" or "9.0", in either case. Anything else throws.
    template <class Text>
        requires(std::is_convertible_v<const Text&, std::string_view> && !std::is_null_pointer_v<Text>)
    Arch(const Text& text) : Arch{parse_or_throw(text)} {}

    static std::optional<Arch> parse(std::string_view text);

    /// 90 for sm_90a; 0 where an image does not tell.
    constexpr int sm() const noexcept { return sm_; }
    constexpr Variant variant() const noexcept { return variant_; }
    std::string str() const;

    friend constexpr bool operator==(const Arch&, const Arch&) = default;

private:
    static Arch parse_or_throw(std::string_view text);

    int sm_ = 0;
    Variant variant_ = Variant::plain;
};

/// A CUDA release or a PTX version. A driver goes by the CUDA release that it supports.
struct CULOAD_API Version {
    int major = 0;
    int minor = 0;

    std::string str() const;
    friend constexpr auto operator<=>(const Version&, const Version&) = default;
};

/// From a CUDA release ("13.0") or a driver's own number ("580", "580.65.06"). Anything else throws.
CULOAD_API Version parse_driver_version(std::string_view text);

}  // namespace cuload

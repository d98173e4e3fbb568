#include <cuload/target.hpp>

#include "support/error.hpp"
#include "support/text.hpp"
#include "target/releases.hpp"

namespace cuload {

using namespace detail;

std::optional<Arch> Arch::parse(std::string_view text) {
    const std::string lower = lower_case(text);
    text = lower;
    // As CMake writes them.
    for (const std::string_view suffix : {"-real", "-virtual"}) {
        if (text.ends_with(suffix)) text.remove_suffix(suffix.size());
    }
    for (const std::string_view prefix : {"sm_", "compute_", "lto_", "sm"}) {
        if (text.starts_with(prefix)) text.remove_prefix(prefix.size());
    }
    Variant variant = Variant::plain;
    if (text.ends_with('a')) variant = Variant::specific;
    if (text.ends_with('f')) variant = Variant::family;
    if (variant != Variant::plain) text.remove_suffix(1);

    std::string digits{text};
    if (digits.size() > 2 && digits[digits.size() - 2] == '.') digits.erase(digits.size() - 2, 1);
    const std::optional<int> sm = whole_number<int>(digits);
    if (!sm || *sm < 10 || *sm > 999) return std::nullopt;
    return Arch{*sm, variant};
}

Arch Arch::parse_or_throw(std::string_view text) {
    if (const std::optional<Arch> arch = parse(text)) return *arch;
    fail(Cause::invalid_argument, fmt::format("'{}' is not a GPU architecture", excerpt(text)),
         "write it like sm_86, sm_90a or sm_100f");
}

std::string Arch::str() const {
    if (sm_ == 0) return "unknown";
    constexpr std::string_view suffixes[] = {"", "f", "a"};
    return fmt::format("sm_{}{}", sm_, suffixes[static_cast<std::size_t>(variant_)]);
}

std::string Version::str() const { return fmt::format("{}.{}", major, minor); }

Version parse_driver_version(std::string_view text) {
    constexpr int first_branch = 30;  // no CUDA release is near it, and no driver or Jetson Linux below it
    const std::string_view number = text.starts_with('r') ? text.substr(1) : text;
    const std::optional<Version> version = parse_version(number);
    if (version && version->major > 0 && number.find_first_not_of("0123456789.") == std::string_view::npos) {
        if (version->major < first_branch) return *version;
        if (const std::optional<Version> release = release_of_driver(*version)) return *release;
    }
    fail(Cause::invalid_argument, fmt::format("'{}' is not a driver version that cuload knows", excerpt(text)),
         "give the CUDA version that nvidia-smi shows, such as 13.0, or a driver number from 450 on, such as 580.65");
}

}  // namespace cuload

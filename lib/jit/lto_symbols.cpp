#include "jit/lto_symbols.hpp"

#include "cuda/toolkit.hpp"
#include "diagnose/link_errors.hpp"
#include "image/releases.hpp"
#include "jit/cache.hpp"
#include "support/error.hpp"

namespace cuload::detail {

LinkItem link_item(const Image& code) {
    constexpr LinkItem::Type types[] = {LinkItem::Type::ptx, LinkItem::Type::cubin, LinkItem::Type::fatbin,
                                        LinkItem::Type::lto, LinkItem::Type::fatbin};
    return {types[static_cast<std::size_t>(code.format())], code.data().blob, code.name()};
}

std::optional<Image> lto_listing(const Image& lto) {
    const auto require_linker = [&] { fail_without("nvJitLink", fmt::format("the LTO-IR in {}", lto.name())); };
    if (toolkit().nvjitlink.empty()) require_linker();

    const Digest key = cache_key("lto symbols").add(lto.data().digest()).add(identity_of(toolkit().nvjitlink)).digest();
    try {
        Artifact listing = cached(key, true, [&] {
            const std::optional<Version> version = nvjitlink_version();
            if (!version) require_linker();
            Arch arch = lto.entries().front().arch;
            if (arch.sm() < oldest_sm(*version)) arch = Arch{arch.sm() == 0 ? 90 : oldest_sm(*version)};

            // With an input that is not LTO-IR beside it, the linker must keep functions that nothing calls.
            const std::string empty =
                fmt::format(".version 7.0\n.target sm_{}\n.address_size 64\n", std::min(arch.sm(), 75));
            const LinkItem items[] = {link_item(lto), {LinkItem::Type::ptx, Blob::copy_of(empty), "empty"}};
            const Linked linked = link_with_nvjitlink(items, arch, {}, {"-lto", version->major >= 13 ? "-r" : "-g"});
            if (!linked.cubin) throw explain_link_failure(lto.name(), linked.log, 0);
            return Artifact{.code = *linked.cubin};
        });
        return to_image(std::move(listing), lto.name(), lto.data().producer, lto.data().limits);
    } catch (const Error& error) {
        if (error.cause() != Cause::undefined_symbol) throw;
        return std::nullopt;
    }
}

}  // namespace cuload::detail

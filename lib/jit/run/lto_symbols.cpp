#include "jit/run/lto_symbols.hpp"

#include "cache/cache.hpp"
#include "cuda/toolkit.hpp"
#include "diagnose/link_errors.hpp"
#include "image/formats/fatbin.hpp"
#include "jit/run/run.hpp"
#include "support/error.hpp"
#include "target/abilities.hpp"

namespace cuload::detail {

LinkItem link_item(const Image& code) {
    constexpr LinkItem::Type types[] = {LinkItem::Type::ptx, LinkItem::Type::cubin, LinkItem::Type::fatbin,
                                        LinkItem::Type::lto, LinkItem::Type::fatbin};
    const Blob bytes = bytes_for_driver(code);
    const Format format = bytes.text().starts_with(fatbin_magic) ? Format::fatbin : code.format();
    return {types[static_cast<std::size_t>(format)], bytes, code.name()};
}

bool can_list_lto(bool alone) {
    const std::optional<Version> linker = nvjitlink_version();
    return linker && (alone || abilities_of(*linker).links_partially);
}

std::optional<Image> lto_listing(const Image& lto, bool cache) {
    const auto require_linker = [&] { fail_without("nvJitLink", fmt::format("the LTO-IR in {}", lto.name())); };
    if (toolkit().nvjitlink.empty()) require_linker();

    const Digest key = key_of({.action = Step::Action::nvjitlink, .why = "it lists LTO-IR"}, lto.data().digest());
    try {
        Artifact listing = cached(key, cache, [&] {
            const std::optional<Version> version = nvjitlink_version();
            if (!version) require_linker();
            Arch arch = lto.entries().front().arch;
            const Abilities& able = abilities_of(*version);
            if (arch.sm() < able.oldest_sm) arch = Arch{arch.sm() == 0 ? 90 : able.oldest_sm};
            // Raw LTO-IR does not tell that it is for a family, and the `a` target has all that a family has.
            if (arch.sm() >= 100) arch = Arch{arch.sm(), Arch::Variant::specific};

            // With an input that is not LTO-IR beside it, the linker must keep functions that nothing calls.
            const std::string empty =
                fmt::format(".version 7.0\n.target sm_{}\n.address_size 64\n", std::min(arch.sm(), 75));
            const LinkItem items[] = {link_item(lto), {LinkItem::Type::ptx, Blob::copy_of(empty), "empty"}};
            const Linked linked =
                link_with_nvjitlink(items, {"-arch=" + arch.str(), "-lto", able.links_partially ? "-r" : "-g"});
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

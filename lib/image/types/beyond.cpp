#include "image/types/beyond.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "names/demangle.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

using dwarf::Tag;

bool is_any(Tag tag, std::initializer_list<Tag> tags) { return std::ranges::count(tags, tag) != 0; }

bool is_pointer(const dwarf::Entry& type) {
    return is_any(type.tag, {Tag::pointer, Tag::reference, Tag::rvalue_reference});
}

}  // namespace

bool is_base(const dwarf::Entry& member) noexcept { return starts_with_any(member.name, {"__b_", "__v_"}); }

std::string class_name(const dwarf::Entry& type) {
    constexpr std::string_view without_padding = "__SO__";
    // CUDA 12.6 leaves the name of a template mangled.
    return source_name(type.name.starts_with(without_padding) ? "_Z" + std::string{after(type.name, without_padding)}
                                                              : std::string{type.name});
}

PointerWalk::PointerWalk(const dwarf::Entries& entries) : entries_{entries} {
    for (const dwarf::Entry& heir : entries.all()) {
        for (const dwarf::Entry* const each : heir.children) {
            if (each->tag == Tag::member && is_base(*each))
                heirs_.emplace(class_name(element_of(each->type)), heir.offset);
        }
    }
}

const dwarf::Entry& PointerWalk::element_of(std::uint64_t type) const {
    const dwarf::Entry* entry = &entries_.at(type);
    for (std::size_t hops = 0; hops < 128 && entry->type != 0; ++hops) {
        if (!is_any(entry->tag, {Tag::alias, Tag::const_type, Tag::volatile_type, Tag::restrict_type, Tag::array}))
            break;
        entry = &entries_.at(entry->type);
    }
    return *entry;
}

std::uint64_t PointerWalk::number_for(const dwarf::Entry& member) const {
    const dwarf::Entry& own = element_of(member.type);
    const dwarf::Entry& type = is_pointer(own) && own.type != 0 ? element_of(own.type) : own;
    const std::string facts =
        fmt::format("{} {} {} {} {} {}", member.value, member.bits, member.bits_above, is_pointer(own),
                    static_cast<int>(type.encoding), type.tag == Tag::base_type ? type.size : 0);
    return std::stoull(hash(to_bytes(facts)).hex().substr(0, 8), nullptr, 16);
}

std::map<std::string, std::uint64_t> PointerWalk::from(std::uint64_t type) const {
    std::map<std::string, std::uint64_t> found;
    std::set<std::pair<std::uint64_t, bool>> seen;
    for (std::vector<std::pair<std::uint64_t, bool>> open{{type, false}}; !open.empty();) {
        const auto [offset, is_beyond] = open.back();
        open.pop_back();
        const dwarf::Entry& entry = element_of(offset);
        if (!seen.emplace(entry.offset, is_beyond).second || entry.is_declaration) continue;
        if (is_pointer(entry) && entry.type != 0) open.emplace_back(entry.type, true);
        if (!is_any(entry.tag, {Tag::structure, Tag::class_type, Tag::union_type, Tag::enumeration})) continue;

        // Namesakes from several namespaces share a number.
        const std::string name = class_name(entry);
        if (is_beyond) found[name] += entry.size;
        for (const dwarf::Entry* const each : entry.children) {
            const bool is_member = each->tag == Tag::member && !each->is_declaration;
            if (is_member) open.emplace_back(each->type, is_beyond);
            if (is_beyond && (is_member || entry.tag == Tag::enumeration))
                found[name + "::" + source_name(each->name)] += is_member ? number_for(*each) : each->value;
        }
        for (auto [heir, end] = heirs_.equal_range(name); is_beyond && heir != end; ++heir)
            open.emplace_back(heir->second, true);
    }
    return found;
}

}  // namespace cuload::detail

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>

#include "diagnose/types.hpp"
#include "image/types/type.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

/// Where a host member starts, and its type or its elements'.
struct HostMember {
    std::size_t offset;
    const TypeInfo* type;
};

/// Builds the type with and without a marker in each member, and looks for the difference.
std::vector<HostMember> locate_members(const TypeInfo& host) {
    std::vector<unsigned char> storage(host.size + host.alignment);
    void* object = storage.data();
    std::size_t room = storage.size();
    std::align(host.alignment, host.size, object, room);

    std::vector<HostMember> members;
    for (const Members::Construct construct : std::span{host.members.construct, host.members.count}) {
        Probe probe;
        const auto bytes_when = [&](bool marked) {
            probe.marked = marked;
            std::memset(object, 0, host.size);
            construct(object, probe);
            return std::string{static_cast<const char*>(object), host.size};
        };
        const std::string plain = bytes_when(false);
        const std::string marked = bytes_when(true);
        // Padding need not be copied, so of a struct only the first byte is sure to show.
        const std::size_t size = probe.type->kind == Kind::compound ? 1 : probe.type->size;
        const std::string marker(size, static_cast<char>(marker_byte));
        std::size_t at = marked.find(marker);
        while (at != std::string::npos && plain.compare(at, size, std::string(size, '\0')) != 0)
            at = marked.find(marker, at + 1);
        if (at == std::string::npos) break;  // a bit-field, or an empty struct
        members.push_back({at, probe.type});
    }
    return members;
}

bool is_integer(Kind kind) {
    return kind == Kind::signed_integer || kind == Kind::unsigned_integer || kind == Kind::integer;
}
bool is_address(Kind kind) { return kind == Kind::pointer || kind == Kind::function_pointer; }

bool kinds_agree(Kind device, Kind host) {
    if (device == host || device == Kind::compound || host == Kind::compound) return true;
    if (is_address(device)) return is_address(host) || host == Kind::unsigned_integer;  // CUdeviceptr
    return is_integer(device) && is_integer(host) && (device == Kind::integer || host == Kind::integer);
}

std::string describe(Kind kind, std::size_t size) { return fmt::format("{}-byte {}", size, to_string(kind)); }

std::string describe(const Field& field) {
    return fmt::format("{} is a {}{} at offset {}", field.name.empty() ? "it" : "field '" + field.name + "'",
                       describe(field.kind, field.element_size), field.size == field.element_size ? "" : " array",
                       field.offset);
}

/// Finds the host's scalar at any offset. How long a member array is cannot be told, so it is taken to reach the next.
class HostScalars {
public:
    /// How the host's scalar at this offset differs from the field's, or from one of its elements.
    std::optional<std::string> difference(const Field& field, const TypeInfo& host, std::size_t offset) {
        const auto [type, within] = at(host, offset);
        // An array of bytes is the usual stand-in for a struct that the host does not care about.
        if (type == nullptr || (type->size == 1 && field.element_size != 1)) return std::nullopt;
        // Of what cannot be looked into, such as a half, it is only sure that it is no larger a float.
        const bool agrees =
            field.kind == Kind::compound
                ? type->kind != Kind::floating || type->size <= field.element_size
                : within == 0 && type->size == field.element_size && kinds_agree(field.kind, type->kind);
        if (agrees) return std::nullopt;
        return fmt::format("{}, where the host type has a {}", describe(field), describe(type->kind, type->size));
    }

private:
    /// Its type, and how far into it the offset is. Null where the host type cannot be looked into.
    std::pair<const TypeInfo*, std::size_t> at(const TypeInfo& type, std::size_t offset) {
        if (type.kind != Kind::compound) return {&type, offset};
        const auto [known, is_new] = members_.try_emplace(&type);
        if (is_new) known->second = locate_members(type);
        const std::vector<HostMember>& members = known->second;
        const auto next = std::ranges::upper_bound(members, offset, {}, &HostMember::offset);
        if (next == members.begin()) return {};
        const auto [start, element] = *(next - 1);
        const bool complete = type.members.complete && members.size() == type.members.count;
        if (next == members.end() && !complete && offset - start >= element->size) return {};
        return at(*element, (offset - start) % element->size);
    }

    std::map<const TypeInfo*, std::vector<HostMember>> members_;
};

struct Strictness {
    bool with_structs = false;
    bool with_renames = true;
};

std::optional<std::string> first_change(const std::vector<Field>& a, const std::vector<Field>& b,
                                        Strictness strictness) {
    const auto counts = [&](const Field& field) { return strictness.with_structs || field.kind != Kind::compound; };
    std::map<std::string_view, const Field*> named;
    std::multimap<std::size_t, const Field*> by_end;
    for (const Field& now : b) {
        if (counts(now) && !is_unnamed(now.name)) named.emplace(now.name, &now);
        if (counts(now)) by_end.emplace(now.offset + now.size, &now);
    }
    for (const Field& old : a) {
        const auto namesake = named.find(old.name);
        const auto changed = [&](const Field& now) {
            return fmt::format("{}, against {}", describe(old), replace_all(describe(now), " is a ", ", a "));
        };
        if (!counts(old) || (namesake != named.end() && *namesake->second == old)) continue;
        if (namesake != named.end()) return changed(*namesake->second);
        for (auto each = by_end.upper_bound(old.offset);
             each != by_end.end() && each->second->offset < old.offset + old.size; ++each) {
            const Field& now = *each->second;
            const bool alike = now.kind == old.kind && now.element_size == old.element_size;
            const bool renamed = !is_unnamed(old.name) && !is_unnamed(now.name);
            if (!alike || (renamed && strictness.with_renames)) return changed(now);
        }
    }
    return std::nullopt;
}

/// `shape_difference` takes a host member to reach the next, and so cannot tell a field that falls into padding.
std::optional<std::string> misplaced_field(const Layout& device, const TypeInfo& host) {
    const std::vector<HostMember> members = locate_members(host);
    const bool complete = host.members.complete && members.size() == host.members.count;
    for (const Field& field : device.fields) {
        if (contains(field.name, ".") || contains(field.name, "[")) continue;  // a path
        if (!complete && (members.empty() || field.offset > members.back().offset)) continue;
        const auto member = std::ranges::find(members, field.offset, &HostMember::offset);
        if (member == members.end()) return describe(field) + ", where no member of the host type starts";
        if (member->type->size == 1 && field.kind != Kind::compound && field.element_size != 1)
            return describe(field) + ", where the host type has a single byte";
        if (const auto next = member + 1; next != members.end() && next->offset - field.offset < field.size) {
            return fmt::format("{} and takes {} bytes, but the host type's next member starts at {}", describe(field),
                               field.size, next->offset);
        }
    }
    return std::nullopt;
}

}  // namespace

std::optional<std::string> shape_difference(const Layout& device, const TypeInfo& element) {
    constexpr std::size_t most_looks = std::size_t{1} << 16;
    HostScalars scalars;
    std::size_t looks = 0;
    for (std::size_t start = 0; device.size != 0 && start < element.size && looks < most_looks; start += device.size) {
        for (const Field& field : device.scalars) {
            // An array need be followed only until the host type has come round once.
            const std::size_t end = field.element_size == 0 ? 0 : std::min(field.size, element.size);
            for (std::size_t at = 0; at < end && (at == 0 || looks < most_looks); at += field.element_size, ++looks) {
                if (auto difference = scalars.difference(field, element, (start + field.offset + at) % element.size))
                    return difference;
            }
        }
    }
    return std::nullopt;
}

std::optional<std::string> type_difference(const Layout& a, const Layout& b) {
    if (a.size != b.size || a.alignment != b.alignment || a.kind != b.kind) {
        return fmt::format("a {} aligned to {}, against a {} aligned to {}", describe(a.kind, a.size), a.alignment,
                           describe(b.kind, b.size), b.alignment);
    }
    const auto is_path = [](const Field& field) { return contains(field.name, "."); };
    if (std::ranges::none_of(a.fields, is_path) && std::ranges::none_of(b.fields, is_path)) {
        if (auto change = first_change(a.fields, b.fields, {.with_structs = true})) return change;
    }
    return first_change(a.scalars, b.scalars, {});
}

std::optional<std::string> placement_difference(const Layout& a, const Layout& b) {
    return first_change(a.scalars, b.scalars, {.with_renames = false});
}

std::optional<std::string> type_difference(const Variable& a, const Variable& b) {
    const bool annotated = a.layout && b.layout && !a.layout_inferred && !b.layout_inferred;
    if (auto difference = annotated ? type_difference(*a.layout, *b.layout) : std::nullopt) return difference;
    if (a.scalar == b.scalar || a.scalar == Scalar::unknown || b.scalar == Scalar::unknown) return std::nullopt;
    return fmt::format(".{} against .{}", to_string(a.scalar), to_string(b.scalar));
}

std::optional<std::string> layout_difference(const Layout& device, const TypeInfo& element) {
    if (element.members.construct != nullptr) {
        if (auto difference = misplaced_field(device, element)) return difference;
        if (auto difference = shape_difference(device, element)) return difference;
        // A host struct around an array of scalars, such as std::array, is as good as the array.
        if (device.kind != Kind::compound && !locate_members(element).empty()) return std::nullopt;
    }
    const bool scalar_for_struct =
        device.kind == Kind::compound && element.kind != Kind::compound && !device.fields.empty();
    if (device.size != element.size || !kinds_agree(device.kind, element.kind) || scalar_for_struct) {
        return fmt::format("it is made of a {}, and the host type of a {}", describe(device.kind, device.size),
                           describe(element.kind, element.size));
    }
    if (device.alignment != element.alignment) {
        return fmt::format("it is aligned to {} bytes on the device, and the host type to {}", device.alignment,
                           element.alignment);
    }
    return std::nullopt;
}

}  // namespace cuload::detail

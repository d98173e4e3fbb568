#include "image/types/members.hpp"

#include <algorithm>

#include "image/symbols/symbols.hpp"
#include "names/name_index.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

Scalar scalar_of(const Type& type) {
    if (type.meaning == "__half") return Scalar::f16;
    if (type.kind == Kind::compound) return Scalar::unknown;
    char letter = type.kind == Kind::signed_integer ? 's' : 'u';
    if (type.kind == Kind::floating) letter = 'f';
    for (int number = 0; number <= static_cast<int>(Scalar::f64); ++number) {
        const auto each = static_cast<Scalar>(number);
        if (to_string(each) == fmt::format("{}{}", letter, 8 * type.size)) return each;
    }
    return Scalar::unknown;
}

/// Goes down a path, one member or index at a time.
class Walk {
public:
    Walk(const Variable& whole, std::string_view path, std::string_view image_name)
        : type{whole.type}, name_{whole.name + std::string{path}}, rest_{path}, image_name_{image_name} {
        if (!type) {
            refuse(
                Cause::not_found, "has no known layout",
                "let cuload compile its source, with CompileOptions::types left on, or annotate it with CULOAD_LAYOUT");
        }
        while (!rest_.empty()) rest_.starts_with('[') ? take_index() : take_member();
    }

    TypeRef type;
    std::size_t offset = 0;

private:
    [[noreturn]] void refuse(Cause cause, std::string_view why, std::string hint) const {
        const std::string_view so_far = std::string_view{name_}.substr(0, name_.size() - rest_.size());
        fail(cause, fmt::format("{}: {} cannot be reached: {} {}", image_name_, excerpt(name_), excerpt(so_far), why),
             std::move(hint));
    }

    void take_index() {
        if (!type->element) refuse(Cause::not_found, "is not an array", "leave the index out");
        const std::string_view digits = between(rest_, "[", "]");
        const std::optional<std::int64_t> index = whole_number<std::int64_t>(trim(digits));
        if (!index) refuse(Cause::invalid_argument, "takes a whole number as its index", "write it as in lamps[2]");
        if (*index < 0 || std::cmp_greater_equal(*index, type->count()))
            refuse(Cause::out_of_range, "has " + counted(type->count(), "element"), "an index counts from 0");
        type = type->element;
        offset += static_cast<std::size_t>(*index) * type->size;
        rest_.remove_prefix(digits.size() + 2);
    }

    /// The name of an annotation's member may itself be a path.
    bool is_next(const std::string& member) const {
        const std::string name = '.' + member;
        return !member.empty() && (rest_ == name || starts_with_any(rest_, {name + '.', name + '['}));
    }

    void take_member() {
        if (type->element) refuse(Cause::not_found, "is an array", "give an index first");
        const std::vector<TypeMember> members = named_members(*type);
        const auto next = [&](const std::string& name) { return is_next(name); };
        auto member = std::ranges::find_if(members, next, &TypeMember::name);
        if (member == members.end()) member = std::ranges::find_if(members, next, &TypeMember::origin);
        if (member == members.end()) refuse_miss(members);
        rest_.remove_prefix((is_next(member->name) ? member->name : member->origin).size() + 1);
        if (member->bits != 0)
            refuse(Cause::invalid_argument, "is a bitfield", "read and write the struct that it is in");
        type = member->type;
        offset += member->offset;
    }

    [[noreturn]] void refuse_miss(const std::vector<TypeMember>& members) const {
        constexpr std::size_t most_listed = 12;
        const std::string_view wanted = rest_.substr(1, rest_.find_first_of(".[", 1) - 1);
        std::vector<std::string_view> names;
        names.reserve(members.size());
        for (const TypeMember& member : members) names.emplace_back(member.name);
        const std::string why = fmt::format("has no member called '{}'", excerpt(wanted));
        if (const std::vector<std::string> near = nearest_names(wanted, names); !near.empty()) {
            refuse(Cause::not_found, fmt::format("{}; the nearest: {}", why, join(near, ", ")),
                   fmt::format("did you mean '{}'?", near.front()));
        }
        if (names.size() > most_listed) names.resize(most_listed);
        refuse(Cause::not_found,
               names.empty() ? why : fmt::format("{}; it has: {}", why, join({names.begin(), names.end()}, ", ")),
               type->from_compiler ? "write a member as in scene.lamps[2].power"
                                   : "an annotation knows only the members that it lists");
    }

    std::string name_;
    std::string_view rest_;
    std::string_view image_name_;
};

}  // namespace

MemberName split_member_name(std::string_view name) noexcept {
    // Files, template arguments and a local static's function have dots and brackets of their own.
    const std::size_t start = std::min(name.find_first_of(".[", name.find_last_of(":>)") + 1), name.size());
    return {name.substr(0, start), name.substr(start)};
}

VariablePart part_of(const Variable& whole, std::string_view path, std::string_view image_name) {
    if (path.empty()) return {0, whole};
    const Walk walk{whole, path, image_name};
    Variable part{{whole.name + std::string{path}, whole.symbol, whole.linkage, whole.file},
                  whole.space,
                  walk.type->size,
                  scalar_of(*walk.type)};
    const std::span initial = std::span{whole.initial}.subspan(std::min(walk.offset, whole.initial.size()));
    set_initial(part,
                {initial.begin(), initial.begin() + static_cast<std::ptrdiff_t>(std::min(part.size, initial.size()))});
    part.initialised_with_address = whole.initialised_with_address;
    part.layout = layout_of(*walk.type);
    part.alignment = walk.type->alignment;
    part.internal = whole.internal;
    part.layout_inferred = walk.type->from_compiler;
    part.type = walk.type;
    part.read_only = whole.read_only;
    return {walk.offset, std::move(part)};
}

}  // namespace cuload::detail

#include "image/types/debug_types.hpp"

#include <algorithm>
#include <functional>
#include <ranges>
#include <set>
#include <unordered_map>

#include "image/image_data.hpp"
#include "image/symbols/layout_record.hpp"
#include "image/symbols/symbols.hpp"
#include "image/types/beyond.hpp"
#include "names/demangle.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

using dwarf::Encoding;
using dwarf::Tag;
using Form = Type::Form;

constexpr std::size_t deepest = 128;

[[noreturn]] void give_up() { throw Error{Cause::damaged, "a type is not told in full"}; }

Kind kind_of(const dwarf::Entry& base) {
    if (base.encoding == Encoding::floating) return Kind::floating;
    if (base.name == "char") return Kind::integer;
    const bool is_signed = base.encoding == Encoding::signed_integer || base.encoding == Encoding::signed_char;
    return is_signed ? Kind::signed_integer : Kind::unsigned_integer;
}

bool is_padding(const dwarf::Entry& member) {
    return (member.bits != 0 && member.name.empty()) || starts_with_any(member.name, {"__dummy", "__nv_no_debug"});
}

bool has_only(const TypeFacts& type, std::initializer_list<std::string_view> names) {
    return type.members.size() == 1 && std::ranges::count(names, type.members.front().name) != 0;
}

/// PyTorch and CUTLASS have halves of their own, with the bits of CUDA's.
std::string_view half_wrapped_by(const dwarf::Entry& entry, const TypeFacts& type) {
    if (type.size != 2 || !has_only(type, {"x", "storage"}) ||
        type.members.front().type->kind != Kind::unsigned_integer)
        return {};
    const std::string name = class_name(entry);
    if (name == "Half" || name == "half_t") return "__half";
    return name == "BFloat16" || name == "bfloat16_t" ? "__nv_bfloat16" : "";
}

/// CUDA's vectors of two and of four are aligned to their size.
bool is_aligned_vector(std::string_view name, const TypeFacts& type) {
    return (name.ends_with('2') || name.ends_with('4')) && !type.members.empty() && type.members.front().name == "x" &&
           starts_with_any(name.substr(name.starts_with('u') ? 1 : 0),
                           {"char", "short", "int", "long", "float", "double", "__half", "__nv_bfloat16"});
}

/// Applies `change` to a member that has a name, and to each member of an anonymous union.
void rename(TypeMember& member, const std::function<void(TypeMember&)>& change) {
    if (!member.name.empty()) return change(member);
    TypeFacts inner = *member.type;
    for (TypeMember& each : inner.members) rename(each, change);
    member.type = make_type(std::move(inner));
}

/// As in C++, an inherited member that is hidden or ambiguous needs the name of its base.
void qualify_clashes(TypeFacts& type) {
    std::multiset<std::string> names;
    for (const TypeMember& member : named_members(type)) names.insert(member.name);
    for (TypeMember& member : type.members) {
        rename(member, [&](TypeMember& each) {
            if (!each.origin.empty() && names.count(each.name) > 1) each.name = each.origin;
        });
    }
}

class Converter {
public:
    /// `pointees` converts the structs that pointers lead to. Without it they stay unknown.
    Converter(const dwarf::Entries& entries, Converter* pointees) : entries_{entries}, pointees_{pointees} {}

    /// With what its declaration says.
    dwarf::Entry completed(const dwarf::Entry& entry) const {
        if (entry.origin == 0) return entry;
        dwarf::Entry whole = entry;
        const dwarf::Entry& origin = entries_.at(entry.origin);
        if (whole.type == 0) whole.type = origin.type;
        if (whole.symbol.empty()) whole.symbol = origin.symbol;
        if (whole.name.empty()) whole.name = origin.name;
        return whole;
    }

    TypeRef type_at(std::uint64_t offset, std::size_t depth = 0) {
        const dwarf::Entry& entry = bare(offset);
        auto [place, is_new] = made_.try_emplace(entry.offset);
        TypeRef& type = place->second;
        // It stays empty for a type that contains itself, or that has failed before.
        if (is_new && depth < deepest && !entry.is_declaration) type = convert(entry, depth + 1);
        if (!type) give_up();
        return type;
    }

    /// Whether the type, or its elements, have this qualifier.
    bool is_qualified(std::uint64_t offset, Tag qualifier) const {
        for (std::size_t hops = 0; offset != 0 && hops < deepest; ++hops) {
            const dwarf::Entry& entry = entries_.at(offset);
            if (entry.tag == qualifier) return true;
            offset = entry.tag == Tag::array || std::ranges::count(passed, entry.tag) != 0 ? entry.type : 0;
        }
        return false;
    }

private:
    static constexpr Tag passed[] = {Tag::alias, Tag::const_type, Tag::volatile_type, Tag::restrict_type};

    /// Without aliases and qualifiers.
    const dwarf::Entry& bare(std::uint64_t offset) const {
        for (std::size_t hops = 0; hops < deepest; ++hops) {
            const dwarf::Entry& entry = entries_.at(offset);
            if (entry.type == 0 || std::ranges::count(passed, entry.tag) == 0) return entry;
            offset = entry.type;
        }
        give_up();
    }

    static TypeRef scalar(std::size_t size, Kind kind, std::string meaning = {},
                          std::map<std::string, std::uint64_t> enumerators = {}) {
        return make_type({.size = size,
                          .alignment = size,
                          .kind = kind,
                          .meaning = std::move(meaning),
                          .enumerators = std::move(enumerators),
                          .from_compiler = true});
    }

    TypeRef convert(const dwarf::Entry& entry, std::size_t depth) {
        switch (entry.tag) {
            case Tag::base_type:
                return scalar(entry.size, kind_of(entry), entry.encoding == Encoding::boolean ? "bool" : "");
            case Tag::pointer:
            case Tag::reference:
            case Tag::rvalue_reference: return pointer(entry, depth);
            case Tag::enumeration: return enumeration(entry);
            case Tag::array: return array(entry, depth);
            case Tag::structure:
            case Tag::class_type:
            case Tag::union_type: return record(entry, depth);
            default: give_up();
        }
    }

    /// What is only pointed at need not be told in full. Then it is null.
    TypeRef pointee_at(std::uint64_t offset, std::size_t depth) try {
        const dwarf::Entry* element = &bare(offset);
        for (std::size_t hops = 0; element->tag == Tag::array && hops < deepest; ++hops) element = &bare(element->type);
        const bool is_plain =
            element->tag == Tag::base_type || element->tag == Tag::enumeration || element->tag == Tag::pointer;
        const bool is_number = element->name.starts_with("__") && element->size <= sizeof(float);
        Converter* const converter = is_plain || is_number ? this : pointees_;
        if (converter == nullptr || (element->size == 0 && element->tag != Tag::pointer)) return {};
        const TypeRef type = converter->type_at(offset, depth);
        return type->size == 0 ? type->element : type;
    } catch (const Error&) {
        return {};
    }

    TypeRef pointer(const dwarf::Entry& entry, std::size_t depth) {
        TypeFacts type{.size = 8, .alignment = 8, .kind = Kind::pointer, .from_compiler = true};
        if (entry.type == 0) return make_type(std::move(type));
        const dwarf::Entry& target = bare(entry.type);
        if (target.tag == Tag::function_type) return scalar(type.size, Kind::function_pointer);
        if (target.tag == Tag::base_type) {
            type.meaning = fmt::format("{}-byte {}", target.size, to_string(kind_of(target)));
        } else if (target.name != "void" && !target.name.starts_with("_Z")) {
            type.meaning = target.name;
        }
        type.pointee = pointee_at(entry.type, depth);
        type.pointee_const = is_qualified(entry.type, Tag::const_type);
        return make_type(std::move(type));
    }

    static TypeRef enumeration(const dwarf::Entry& entry) {
        std::map<std::string, std::uint64_t> enumerators;
        for (const dwarf::Entry* const each : entry.children) enumerators[source_name(each->name)] = each->value;
        return scalar(entry.size, Kind::integer, "enum", std::move(enumerators));
    }

    TypeRef array(const dwarf::Entry& entry, std::size_t depth) {
        TypeRef type = type_at(entry.type, depth);
        for (const dwarf::Entry* const dimension : std::views::reverse(entry.children)) {
            std::size_t size = 0;
            if (__builtin_mul_overflow(dimension->value, type->size, &size)) give_up();
            type = array_of(type, size);
        }
        return type;
    }

    TypeMember member_of(const dwarf::Entry& entry, std::size_t depth) {
        TypeMember member{std::string{entry.name}, entry.value, type_at(entry.type, depth)};
        if (entry.name == "__vptr") member.type = scalar(member.size(), Kind::function_pointer);
        if (entry.bits == 0) return member;
        const std::size_t start = 8 * (entry.value + entry.size) - entry.bits_above - entry.bits;
        member.offset = start / 8;
        member.first_bit = start % 8;
        // For some GPUs, one that fills its type is written as a plain member.
        if (member.first_bit != 0 || entry.bits != 8 * member.type->size) member.bits = entry.bits;
        return member;
    }

    /// Without its template arguments, unless they are all that tells it from another base.
    std::string base_name(const dwarf::Entry& base, const dwarf::Entry& owner) const {
        const auto whole = [&](const dwarf::Entry& each) { return class_name(bare(each.type)); };
        const auto stem = [&](const dwarf::Entry& each) { return whole(each).substr(0, whole(each).find('<')); };
        const auto is_alike = [&](const dwarf::Entry* each) { return is_base(*each) && stem(*each) == stem(base); };
        if (std::ranges::count_if(owner.children, is_alike) == 1) return stem(base);
        std::string name = whole(base);
        std::erase_if(name, [](char c) { return c == '>' || c == ' '; });
        std::ranges::replace_if(name, [](char c) { return contains("<,:.[]()", {&c, 1}); }, '_');
        return name;
    }

    /// The members of a base, or of an anonymous struct, become the owner's.
    void add_members(TypeFacts& owner, const dwarf::Entry& entry, std::size_t depth) {
        for (const dwarf::Entry* const child : entry.children) {
            if (child->tag != Tag::member || child->is_declaration || is_padding(*child)) continue;
            TypeMember member = member_of(*child, depth);
            const Type& inner = *member.type;
            const std::string base = is_base(*child) ? base_name(*child, entry) : "";
            const bool merges = is_base(*child) || (member.name.empty() && inner.form != Form::union_of);
            if (!merges || inner.element || !inner.meaning.empty()) {
                if (merges) member.name = base;
                owner.members.push_back(std::move(member));
                continue;
            }
            for (TypeMember each : inner.members) {
                each.offset += member.offset;
                rename(each, [&](TypeMember& named) {
                    if (!base.empty()) named.origin = base + '.' + (named.origin.empty() ? named.name : named.origin);
                });
                owner.members.push_back(std::move(each));
            }
        }
        qualify_clashes(owner);
    }

    TypeRef record(const dwarf::Entry& entry, std::size_t depth) {
        if (entry.size == 0) give_up();
        TypeFacts type{.form = entry.tag == Tag::union_type ? Form::union_of : Form::structure,
                       .size = entry.size,
                       .alignment = 1,
                       .from_compiler = true};
        add_members(type, entry, depth);
        // Halves and the smaller floats are numbers, and std::array is an array, whatever they are made of.
        if (entry.name.starts_with("__") && has_only(type, {"__x"}))
            return scalar(entry.size, Kind::compound, std::string{entry.name});
        if (const std::string_view number = half_wrapped_by(entry, type); !number.empty())
            return scalar(entry.size, Kind::compound, std::string{number});
        if (has_only(type, {"_M_elems", "__elems_"}) && type.members.front().size() == type.size)
            return type.members.front().type;

        for (const TypeMember& member : type.members) type.alignment = std::max(type.alignment, member.type->alignment);
        if (is_aligned_vector(entry.name, type)) type.alignment = 16;
        // A packed struct shows itself by its offsets and its size.
        std::size_t places = type.size;
        for (const TypeMember& member : type.members) {
            if (member.bits == 0 && member.type->alignment != 0) places |= member.offset % member.type->alignment;
        }
        type.alignment = std::min(type.alignment, places & -places);
        return make_type(std::move(type));
    }

    const dwarf::Entries& entries_;
    Converter* pointees_;
    std::unordered_map<std::uint64_t, TypeRef> made_;
};

/// By their symbols. A source name that several have could not be told apart later, so those are left out.
template <class T>
std::unordered_map<std::string_view, const T*> wanted_among(const std::vector<T>& symbols) {
    std::unordered_map<std::string_view, const T*> wanted;
    for (const T& each : symbols) {
        if (std::ranges::equal_range(symbols, each.name, {}, &T::name).size() == 1) wanted.emplace(each.symbol, &each);
    }
    return wanted;
}

}  // namespace

ModuleTypes read_debug_types(const Image& ptx) {
    const ptx::Outline& outline = ptx.data().outline();
    Symbols symbols{outline.symbols.kernels, outline.symbols.variables};
    symbols.variables.insert(symbols.variables.end(), outline.externs.begin(), outline.externs.end());
    finish_symbols(symbols);
    std::erase_if(symbols.variables, [](const Variable& each) { return each.internal || is_layout_record(each.name); });
    const auto variables = wanted_among(symbols.variables);
    const auto kernels = wanted_among(symbols.kernels);
    std::set<std::string_view> externs;
    for (const Variable& each : outline.externs) externs.insert(each.symbol);

    const dwarf::Entries entries{ptx.data().blob.text(), ptx.name(), ptx.data().limits};
    Converter pointees{entries, nullptr};
    Converter converter{entries, &pointees};
    const PointerWalk walk{entries};
    std::unordered_map<std::uint64_t, TypeRef> wholes;
    const auto whole_at = [&](std::uint64_t offset) {
        if (wholes.contains(offset)) return wholes.at(offset);
        const TypeRef type = converter.type_at(offset);
        TypeFacts facts = *type;
        facts.beyond = walk.from(offset);
        return wholes[offset] = facts.beyond.empty() ? type : make_type(std::move(facts));
    };
    ModuleTypes types;
    for (const dwarf::Entry& listed : entries.all()) try {
            if (listed.tag != Tag::variable && listed.tag != Tag::function) continue;
            const dwarf::Entry entry = converter.completed(listed);
            if (const auto variable = variables.find(entry.symbol); variable != variables.end()) {
                const bool is_extern = externs.contains(entry.symbol);
                const bool read_only = !is_extern && converter.is_qualified(entry.type, Tag::const_type) &&
                                       !converter.is_qualified(entry.type, Tag::volatile_type);
                types.variables[variable->second->name] = {whole_at(entry.type), variable->second->alignment, is_extern,
                                                           read_only};
            } else if (const auto kernel = kernels.find(entry.symbol); kernel != kernels.end()) {
                std::vector<ModuleTypes::OfParameter> parameters;
                for (const dwarf::Entry* const child : entry.children) {
                    if (child->tag != Tag::parameter) continue;
                    const dwarf::Entry parameter = converter.completed(*child);
                    parameters.push_back({whole_at(parameter.type), std::string{parameter.name}});
                }
                types.kernels[kernel->second->name] = std::move(parameters);
            }
        } catch (const Error&) {
            continue;
        }
    return types;
}

}  // namespace cuload::detail

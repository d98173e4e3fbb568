#include "image/symbols/layout_decoder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cuload/error.hpp>

#include "support/reader.hpp"
#include "support/text.hpp"

// <cuload/layout.cuh> describes format 2. Format 1, which the first release wrote, is in words: the magic, the number
// of fields, and the size, alignment and kind; then each field's offset, size, kind and element size. The names of
// the variable and the fields follow as text, separated by commas.

namespace cuload::detail {
namespace {

constexpr std::size_t max_members = 32;
constexpr std::size_t max_depth = 32;
constexpr std::size_t most_elements = 1024;
constexpr std::size_t most_scalars = std::size_t{1} << 18;
constexpr std::size_t largest_type = std::size_t{1} << 40;
constexpr std::size_t unknown_offset = SIZE_MAX;

struct Member {
    std::string name;
    std::size_t offset;
    std::size_t size;
};

struct Type {
    std::size_t size = 0;
    std::size_t alignment = 0;
    Kind kind = Kind::compound;
    std::vector<Member> members{};
    /// Of each member, or of its elements.
    std::vector<Type> types{};
};

/// Where the members end if they are laid out as usual, with the one at `moved` pushed to a rounder address.
std::size_t place(std::vector<Member>& members, std::size_t moved) {
    std::size_t end = 0;
    for (std::size_t i = 0; i < members.size(); ++i) {
        const std::size_t alignment = std::min<std::size_t>(members[i].size, 16);
        end = (end + alignment - 1) / alignment * alignment;
        if (i == moved) end += std::size_t{1} << std::countr_zero(end);
        members[i].offset = end;
        end += members[i].size;
    }
    return end;
}

/// Members that were found by trial come without offsets. They are kept only if there is no other way to lay them out,
/// since an `alignas` or a nested struct could have moved one.
void place_or_drop(Type& type) {
    bool sure = std::ranges::all_of(type.members, [](const Member& each) { return std::has_single_bit(each.size); });
    for (std::size_t i = 1; sure && i < type.members.size(); ++i) sure = place(type.members, i) > type.size;
    const std::size_t end = sure ? place(type.members, SIZE_MAX) : 0;
    if (!sure || end > type.size || type.size - end >= type.alignment) type = {type.size, type.alignment, type.kind};
}

void flatten(const Type& type, const std::string& path, std::size_t start, std::vector<Field>& scalars) {
    for (std::size_t i = 0; i < type.members.size() && scalars.size() < most_scalars; ++i) {
        const auto& [name, offset, size] = type.members[i];
        const Type& element = type.types[i];
        const std::string whole = path + name;
        if (element.members.empty()) {
            scalars.push_back({whole, start + offset, size, element.kind, element.size});
            continue;
        }
        for (std::size_t n = 0; n < std::min(size / element.size, most_elements) && scalars.size() < most_scalars; ++n)
            flatten(element, size == element.size ? whole + '.' : fmt::format("{}[{}].", whole, n),
                    start + offset + n * element.size, scalars);
    }
}

class Decoder {
public:
    explicit Decoder(Bytes bytes) : reader_{bytes, "a layout record"} {}

    std::optional<LayoutRecord> read() {
        const std::string_view magic = text(sizeof(std::uint64_t));
        if (magic == "CLAYOUT1") return LayoutRecord{{layout_of(first_format())}};
        if (magic == "CLAYOUT2") return LayoutRecord{{layout_of(type(0))}};
        if (magic != "CPARAMS2") return std::nullopt;
        LayoutRecord decoded{.of_kernel = true};
        for (std::size_t count = word(); count > 0; --count) decoded.layouts.push_back(layout_of(type(0)));
        return decoded;
    }

private:
    static void require(bool sound) {
        if (!sound) throw Error{Cause::damaged, "a layout record is damaged"};
    }

    std::size_t word() { return reader_.next<std::uint64_t>(); }

    std::size_t size() {
        const std::size_t value = word();
        require(value <= largest_type);
        return value;
    }

    Kind kind() {
        const std::size_t number = word();
        return number <= static_cast<std::size_t>(Kind::function_pointer) ? static_cast<Kind>(number) : Kind::compound;
    }

    std::string_view text(std::size_t length) { return as_text(reader_.take(length, sizeof(std::uint64_t))); }

    static void name_members(Type& type, std::string_view text) {
        const std::vector<std::string_view> names = split(text, ',');
        require(text.empty() || type.members.empty() || names.size() == type.members.size() + 1);
        for (std::size_t i = 0; i < type.members.size(); ++i)
            type.members[i].name = text.empty() ? std::to_string(i) : excerpt(names[i + 1]);
    }

    Type first_format() {
        const std::size_t count = word();
        require(count <= max_members);
        Type type{size(), size(), kind()};
        for (std::size_t i = 0; i < count; ++i) {
            type.members.push_back({{}, size(), size()});
            const Kind element = kind();
            type.types.push_back({size(), 0, element});
        }
        const std::string_view names = text(reader_.size() - reader_.cursor());
        name_members(type, names.substr(0, names.find('\0')));
        return type;
    }

    Type type(std::size_t depth) {
        Type read{size(), size(), kind()};
        const std::size_t count = word();
        require(count <= max_members && depth < max_depth);
        const std::string_view names = text(size());
        for (std::size_t i = 0; i < count; ++i) {
            const Member& member = read.members.emplace_back(Member{{}, word(), size()});
            require(member.offset == unknown_offset ||
                    (member.offset <= read.size && member.size <= read.size - member.offset));
            read.types.push_back(type(depth + 1));
            require(read.types.back().size != 0 || read.types.back().members.empty());
        }
        name_members(read, names);
        if (std::ranges::count(read.members, unknown_offset, &Member::offset) != 0) place_or_drop(read);
        return read;
    }

    static Layout layout_of(const Type& type) {
        Layout layout{type.size, type.alignment, type.kind};
        for (std::size_t i = 0; i < type.members.size(); ++i) {
            const auto& [name, offset, size] = type.members[i];
            if (!is_unnamed(name))
                layout.fields.push_back({name, offset, size, type.types[i].kind, type.types[i].size});
        }
        if (type.members.empty()) layout.scalars.push_back({"", 0, type.size, type.kind, type.size});
        flatten(type, "", 0, layout.scalars);
        std::ranges::sort(layout.scalars, {}, [](const Field& each) { return std::tie(each.offset, each.name); });
        return layout;
    }

    Reader reader_;
};

}  // namespace

bool is_unnamed(std::string_view path) noexcept {
    const std::string_view last = path.substr(path.rfind('.') + 1);
    return last.empty() || is_digit(last.front());
}

std::optional<LayoutRecord> decode_record(const Variable& record) try {
    constexpr std::size_t largest_record = std::size_t{16} << 20;
    return record.size <= largest_record ? Decoder{record.initial_value()}.read() : std::nullopt;
} catch (const Error&) {
    return std::nullopt;
}

}  // namespace cuload::detail

#include "image/symbols/layout_decoder.hpp"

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
constexpr std::size_t largest_type = std::size_t{1} << 40;
constexpr std::size_t unknown_offset = SIZE_MAX;

/// Where the members end if they are laid out as usual, with the one at `moved` pushed to a rounder address.
std::size_t place(std::vector<TypeMember>& members, std::size_t moved) {
    std::size_t end = 0;
    for (std::size_t i = 0; i < members.size(); ++i) {
        const std::size_t alignment = std::min<std::size_t>(members[i].size(), 16);
        end = round_up(end, alignment);
        if (i == moved) end += std::size_t{1} << std::countr_zero(end);
        members[i].offset = end;
        end += members[i].size();
    }
    return end;
}

/// Members that were found by trial come without offsets. They are kept only if there is no other way to lay them out,
/// since an `alignas` or a nested struct could have moved one.
void place_or_drop(TypeFacts& type) {
    bool sure =
        std::ranges::all_of(type.members, [](const TypeMember& each) { return std::has_single_bit(each.size()); });
    for (std::size_t i = 1; sure && i < type.members.size(); ++i) sure = place(type.members, i) > type.size;
    const std::size_t end = sure ? place(type.members, SIZE_MAX) : 0;
    if (!sure || end > type.size || type.size - end >= type.alignment) type.members.clear();
}

class Decoder {
public:
    explicit Decoder(Bytes bytes) : reader_{bytes, "a layout record"} {}

    std::optional<LayoutRecord> read() {
        const std::string_view magic = text(sizeof(std::uint64_t));
        if (magic == "CLAYOUT1") return LayoutRecord{{first_format()}};
        if (magic == "CLAYOUT2") return LayoutRecord{{type(0)}};
        if (magic != "CPARAMS2") return std::nullopt;
        LayoutRecord decoded{.of_kernel = true};
        for (std::size_t count = word(); count > 0; --count) decoded.types.push_back(type(0));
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

    static void name_members(TypeFacts& type, std::string_view text) {
        const std::vector<std::string_view> names = split(text, ',');
        require(text.empty() || type.members.empty() || names.size() == type.members.size() + 1);
        for (std::size_t i = 0; i < type.members.size(); ++i)
            type.members[i].name = text.empty() ? std::to_string(i) : excerpt(names[i + 1]);
    }

    TypeFacts head() { return {Type::Form::structure, size(), size(), kind()}; }

    TypeRef first_format() {
        const std::size_t count = word();
        require(count <= max_members);
        TypeFacts read = head();
        for (std::size_t i = 0; i < count; ++i) {
            const std::size_t offset = size();
            const std::size_t bytes = size();
            const Kind element = kind();
            read.members.push_back({{}, offset, filling(bytes, make_type({.size = size(), .kind = element}))});
        }
        const std::string_view names = text(reader_.size() - reader_.cursor());
        name_members(read, names.substr(0, names.find('\0')));
        return make_type(std::move(read));
    }

    TypeRef type(std::size_t depth) {
        TypeFacts read = head();
        const std::size_t count = word();
        require(count <= max_members && depth < max_depth);
        const std::string_view names = text(size());
        for (std::size_t i = 0; i < count; ++i) {
            const std::size_t offset = word();
            const std::size_t bytes = size();
            read.members.push_back({{}, offset, filling(bytes, type(depth + 1))});
        }
        name_members(read, names);
        if (std::ranges::count(read.members, unknown_offset, &TypeMember::offset) != 0) place_or_drop(read);
        return make_type(std::move(read));
    }

    Reader reader_;
};

}  // namespace

TypeRef filling(std::size_t size, const TypeRef& element) {
    return size == element->size ? element : array_of(element, size);
}

std::optional<LayoutRecord> decode_record(const Variable& record) try {
    constexpr std::size_t largest_record = std::size_t{16} << 20;
    return record.size <= largest_record ? Decoder{record.initial_value()}.read() : std::nullopt;
} catch (const Error&) {
    return std::nullopt;
}

}  // namespace cuload::detail

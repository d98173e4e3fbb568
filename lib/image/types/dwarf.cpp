#include "image/types/dwarf.hpp"

#include <algorithm>
#include <map>

#include "image/ptx/lexer.hpp"
#include "support/error.hpp"
#include "support/reader.hpp"
#include "support/text.hpp"

namespace cuload::detail::dwarf {
namespace {

enum class Attribute : std::uint16_t {
    name = 0x03,
    byte_size = 0x0b,
    bit_offset = 0x0c,
    bit_size = 0x0d,
    const_value = 0x1c,
    upper_bound = 0x2f,
    abstract_origin = 0x31,
    count = 0x37,
    member_location = 0x38,
    declaration = 0x3c,
    encoding = 0x3e,
    specification = 0x47,
    type = 0x49,
    linkage_name = 0x6e,
    mips_linkage_name = 0x2007,
};

enum class Form : std::uint16_t {
    address = 0x01,
    block2 = 0x03,
    block4 = 0x04,
    data2 = 0x05,
    data4 = 0x06,
    data8 = 0x07,
    string = 0x08,
    block = 0x09,
    block1 = 0x0a,
    data1 = 0x0b,
    flag = 0x0c,
    signed_data = 0x0d,
    unsigned_data = 0x0f,
    reference_in_section = 0x10,
    reference4 = 0x13,
};

struct Abbreviation {
    Tag tag{};
    bool has_children = false;
    std::vector<std::pair<Attribute, Form>> attributes{};
};

struct Value {
    std::uint64_t number = 0;
    std::string_view bytes{};
};

/// PTX has a section as lists of numbers and labels. A label stands for an address, which no type needs, and reads as
/// 0.
std::string section_of(std::string_view text, std::string_view section) {
    const std::size_t at = text.rfind(fmt::format("\n\t.section\t{}\n", section));
    ptx::Lexer lexer{text.substr(std::min(at, text.size()))};
    std::string bytes;
    if (!lexer.accept(".section") || !lexer.accept(section) || !lexer.accept("{")) return bytes;
    while (lexer.peek().text.starts_with(".b")) {
        const std::size_t width = std::min(whole_number<unsigned>(lexer.next().text.substr(2)).value_or(0), 64U) / 8;
        do {
            const bool negative = lexer.accept("-");
            std::uint64_t value = whole_number<std::uint64_t>(lexer.next().text).value_or(0);
            if (negative) value = -value;
            if (lexer.accept("+") || lexer.accept("-")) lexer.next();
            bytes += as_text(std::as_bytes(std::span{&value, 1}).first(width));
        } while (lexer.accept(","));
    }
    return bytes;
}

std::map<std::uint64_t, Abbreviation> read_abbreviations(Reader reader) {
    std::map<std::uint64_t, Abbreviation> table;
    while (const std::uint64_t code = reader.next_leb128()) {
        Abbreviation& each = table[code] = {static_cast<Tag>(reader.next_leb128()), reader.next<std::uint8_t>() != 0};
        while (const std::uint64_t attribute = reader.next_leb128())
            each.attributes.emplace_back(static_cast<Attribute>(attribute), static_cast<Form>(reader.next_leb128()));
        reader.next_leb128();
    }
    return table;
}

Value read_value(Reader& reader, Form form) {
    const auto block = [&](std::uint64_t size) { return Value{.bytes = as_text(reader.take(size))}; };
    switch (form) {
        case Form::data1:
        case Form::flag: return {reader.next<std::uint8_t>()};
        case Form::data2: return {reader.next<std::uint16_t>()};
        case Form::data4:
        case Form::reference4: return {reader.next<std::uint32_t>()};
        case Form::address:
        case Form::data8:
        case Form::reference_in_section: return {reader.next<std::uint64_t>()};
        case Form::signed_data: return {reader.next_leb128(true)};
        case Form::unsigned_data: return {reader.next_leb128()};
        case Form::block1: return block(reader.next<std::uint8_t>());
        case Form::block2: return block(reader.next<std::uint16_t>());
        case Form::block4: return block(reader.next<std::uint32_t>());
        case Form::block: return block(reader.next_leb128());
        case Form::string: {
            const std::string_view text = reader.string_at(reader.cursor());
            reader.take(text.size() + 1);
            return {.bytes = text};
        }
    }
    reader.damaged(fmt::format("its debug information has the unknown form {:#x}", static_cast<int>(form)));
}

std::uint64_t member_offset(const Value& location, std::string_view name) {
    constexpr std::uint8_t plus_constant = 0x23;
    if (location.bytes.empty()) return location.number;
    Reader expression{to_bytes(location.bytes), name};
    if (expression.next<std::uint8_t>() != plus_constant) expression.damaged("a member has no fixed offset");
    return expression.next_leb128();
}

void set(Entry& entry, Attribute attribute, const Value& value, std::string_view name) {
    switch (attribute) {
        case Attribute::name: entry.name = value.bytes; break;
        case Attribute::linkage_name:
        case Attribute::mips_linkage_name: entry.symbol = value.bytes; break;
        case Attribute::type: entry.type = value.number; break;
        case Attribute::abstract_origin:
        case Attribute::specification: entry.origin = value.number; break;
        case Attribute::byte_size: entry.size = value.number; break;
        case Attribute::encoding: entry.encoding = static_cast<Encoding>(value.number); break;
        case Attribute::const_value:
        case Attribute::count: entry.value = value.number; break;
        case Attribute::upper_bound: entry.value = value.number + 1; break;
        case Attribute::member_location: entry.value = member_offset(value, name); break;
        case Attribute::bit_size: entry.bits = value.number; break;
        case Attribute::bit_offset: entry.bits_above = value.number; break;
        case Attribute::declaration: entry.is_declaration = value.number != 0; break;
    }
}

}  // namespace

Entries::Entries(std::string_view ptx, std::string_view name, const Limits& limits)
    : info_{section_of(ptx, ".debug_info")} {
    if (info_.empty()) return;
    enforce_limit(info_.size(), limits.entry_bytes, name, "the size of its debug information", "entry_bytes");
    const auto table = read_abbreviations({to_bytes(section_of(ptx, ".debug_abbrev")), name});

    Reader reader{to_bytes(info_), name};
    const std::uint64_t end = reader.next<std::uint32_t>() + std::uint64_t{sizeof(std::uint32_t)};
    if (reader.next<std::uint16_t>() != 2 || end != reader.size())
        reader.damaged("its debug information is not one unit of DWARF 2");
    reader.take(sizeof(std::uint32_t) + 1);  // where the abbreviations start, and the size of an address

    for (std::vector<Entry*> parents; reader.cursor() < end;) {
        const std::uint64_t offset = reader.cursor();
        const std::uint64_t code = reader.next_leb128();
        if (code == 0) {
            if (!parents.empty()) parents.pop_back();
            continue;
        }
        const auto known = table.find(code);
        if (known == table.end()) reader.damaged("its debug information has an entry of no known shape");
        Entry& entry = entries_.emplace_back(Entry{offset, known->second.tag});
        if (!parents.empty()) parents.back()->children.push_back(&entry);
        if (known->second.has_children) parents.push_back(&entry);
        for (const auto& [attribute, form] : known->second.attributes)
            set(entry, attribute, read_value(reader, form), name);
        enforce_limit(parents.size(), limits.nesting, name, "the nesting of its debug information", "nesting");
        enforce_limit(std::max(entry.name.size(), entry.symbol.size()), limits.name_bytes, name, "a name's length",
                      "name_bytes");
    }
}

const Entry& Entries::at(std::uint64_t offset) const {
    const auto found = std::ranges::lower_bound(entries_, offset, {}, &Entry::offset);
    if (found != entries_.end() && found->offset == offset) return *found;
    throw Error{Cause::damaged, "debug information names an entry that it lacks"};
}

}  // namespace cuload::detail::dwarf

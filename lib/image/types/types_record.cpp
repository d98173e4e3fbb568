#include "image/types/types_record.hpp"

#include <fmt/core.h>

#include <cuload/error.hpp>

#include "image/symbols/layout_record.hpp"
#include "image/symbols/symbols.hpp"
#include "support/reader.hpp"
#include "support/text.hpp"

// Layout record 4. After the magic, every number is LEB128. A text is its length and its bytes, and a list is its
// length and its items. There are four lists:
//   types        form, size, alignment, kind, meaning, enumerators (name, value), members (name, offset, type, bits,
//                first bit, origin), for an array its element's type, and for a pointer *whether it is to const, and
//                *a list of no or one pointee; then *what lies beyond its pointers (name, number)
//   variables    name, type, alignment, whether it is extern, *whether it is read-only
//   kernels      name, parameters (type, *name)
//   *namespaces  name, whether it is inline
// A type is named by its place in the first list, and comes before all that name it. Record 3 lacks what has a star.

namespace cuload::detail {
namespace {

constexpr std::string_view magic = "CLAYOUT4";
constexpr std::string_view third_magic = "CLAYOUT3";

struct Writer {
    std::string bytes;

    void put(std::uint64_t number) {
        for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
        bytes += static_cast<char>(number);
    }
    void put(std::string_view text) {
        put(text.size());
        bytes += text;
    }
    void put_all(const auto&... values) { (put(values), ...); }
};

class TypeTable {
public:
    std::size_t place_of(const TypeRef& type) {
        if (const auto known = places_.find(type.get()); known != places_.end()) return known->second;
        Writer out;
        out.put_all(static_cast<std::size_t>(type->form), type->size, type->alignment,
                    static_cast<std::size_t>(type->kind), type->meaning, type->enumerators.size());
        for (const auto& [name, value] : type->enumerators) out.put_all(name, value);
        out.put(type->members.size());
        for (const TypeMember& each : type->members)
            out.put_all(each.name, each.offset, place_of(each.type), each.bits, each.first_bit, each.origin);
        if (type->element) out.put(place_of(type->element));
        if (type->kind == Kind::pointer) out.put_all(type->pointee_const ? 1U : 0U, type->pointee ? 1U : 0U);
        if (type->pointee) out.put(place_of(type->pointee));
        out.put(type->beyond.size());
        for (const auto& [name, number] : type->beyond) out.put_all(name, number);
        bytes_ += out.bytes;
        return places_.emplace(type.get(), places_.size()).first->second;
    }

    void write(Writer& out) const {
        out.put(places_.size());
        out.bytes += bytes_;
    }

private:
    std::map<const Type*, std::size_t> places_;
    std::string bytes_;
};

class Decoder {
public:
    explicit Decoder(Bytes bytes) : reader_{bytes, "a layout record"} {}

    ModuleTypes read() {
        is_fourth_ = as_text(reader_.take(magic.size())) == magic;
        for (std::size_t count = number(); count > 0; --count) types_.push_back(definition());
        ModuleTypes all;
        for (std::size_t count = number(); count > 0; --count) {
            ModuleTypes::OfVariable& variable = all.variables[text()];
            variable = {type(), number(), number() != 0, is_fourth_ && number() != 0};
        }
        for (std::size_t count = number(); count > 0; --count) {
            std::vector<ModuleTypes::OfParameter>& parameters = all.kernels[text()];
            for (std::size_t left = number(); left > 0; --left)
                parameters.push_back({type(), is_fourth_ ? text() : ""});
        }
        for (std::size_t count = is_fourth_ ? number() : 0; count > 0; --count)
            all.namespaces.push_back({text(), number() != 0});
        return all;
    }

private:
    std::size_t number() { return reader_.next_leb128(); }
    std::string text() { return printable_line(as_text(reader_.take(number()))); }

    template <class Enum>
    Enum up_to(Enum last) {
        const std::size_t value = number();
        if (value > static_cast<std::size_t>(last)) reader_.damaged("a type is of no known kind");
        return static_cast<Enum>(value);
    }

    TypeRef type() {
        const std::size_t place = number();
        if (place >= types_.size()) reader_.damaged("a type is used before it is defined");
        return types_[place];
    }

    TypeRef definition() {
        TypeFacts read{up_to(Type::Form::array), number(), number(), up_to(Kind::function_pointer), text()};
        for (std::size_t count = number(); count > 0; --count) {
            std::uint64_t& value = read.enumerators[text()];
            value = number();
        }
        for (std::size_t count = number(); count > 0; --count)
            read.members.push_back({text(), number(), type(), number(), number(), text()});
        if (read.form == Type::Form::array) read.element = type();
        if (read.kind == Kind::pointer && is_fourth_) {
            read.pointee_const = number() != 0;
            if (number() != 0) read.pointee = type();
        }
        for (std::size_t count = is_fourth_ ? number() : 0; count > 0; --count) {
            std::uint64_t& value = read.beyond[text()];
            value = number();
        }
        read.from_compiler = true;
        return make_type(std::move(read));
    }

    Reader reader_;
    bool is_fourth_ = false;
    std::vector<TypeRef> types_;
};

std::string initialiser_of(const Variable& record) {
    std::string text = fmt::format("{}[{}] = {{", record.symbol, record.size);
    for (const std::byte each : record.initial) text += std::to_string(std::to_integer<int>(each)) + ',';
    text.back() = '}';
    return text + ";\n";
}

}  // namespace

std::string declare_record(const Variable& record) { return "\n.global .align 1 .b8 " + initialiser_of(record); }

std::string define_record(const Variable& record) {
    return "\n\nstatic __device__ unsigned char " + initialiser_of(record);
}

Variable record_of_bytes(Bytes bytes) {
    Variable record{{.symbol = fmt::format("cuload_types{}", layout_suffix), .linkage = Linkage::local}};
    record.size = bytes.size();
    set_initial(record, {bytes.begin(), bytes.end()});
    return record;
}

Variable encode_types(const ModuleTypes& types) {
    TypeTable table;
    Writer symbols;
    symbols.put(types.variables.size());
    for (const auto& [name, variable] : types.variables)
        symbols.put_all(name, table.place_of(variable.type), variable.alignment, variable.is_extern ? 1U : 0U,
                        variable.read_only ? 1U : 0U);
    symbols.put(types.kernels.size());
    for (const auto& [name, parameters] : types.kernels) {
        symbols.put_all(name, parameters.size());
        for (const auto& parameter : parameters) symbols.put_all(table.place_of(parameter.type), parameter.name);
    }
    symbols.put(types.namespaces.size());
    for (const Namespace& each : types.namespaces) symbols.put_all(each.name, each.is_inline ? 1U : 0U);
    Writer out{std::string{magic}};
    table.write(out);
    out.bytes += symbols.bytes;
    return record_of_bytes(to_bytes(out.bytes));
}

std::optional<ModuleTypes> decode_types(const Variable& record) try {
    constexpr std::size_t largest_record = std::size_t{16} << 20;
    if (record.size > largest_record || !starts_with_any(as_text(record.initial), {magic, third_magic}))
        return std::nullopt;
    return Decoder{record.initial_value()}.read();
} catch (const Error&) {
    return std::nullopt;
}

}  // namespace cuload::detail

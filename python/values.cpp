#include "values.hpp"

#include <algorithm>

#include "dynamic/numbers.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload::python {
namespace {

using Form = Type::Form;

nb::object helper(const char* name) { return nb::module_::import_("cuload._values").attr(name); }

bool is_plain_number(nb::handle value) { return PyLong_Check(value.ptr()) || PyFloat_Check(value.ptr()); }
bool is_sequence(nb::handle value) { return PyList_Check(value.ptr()) || PyTuple_Check(value.ptr()); }

std::string spelling_of(const Room& room) {
    return room.spelling.empty() ? declaration_of(room.type) : std::string{room.spelling};
}

[[noreturn]] void refuse(nb::handle value, const Room& room, std::string_view takes, std::string_view hint = {}) {
    const std::string given = is_plain_number(value) || value.is_none()
                                  ? excerpt(nb::repr(value).c_str())
                                  : fmt::format("of type {}", nb::inst_name(value).c_str());
    room.place.refuse(fmt::format("is {}, but {} takes {}{}{}", given, spelling_of(room), takes,
                                  hint.empty() ? "" : "\nhint: ", hint));
}

std::optional<Integer> integer_of(nb::handle number) {
    int overflow = 0;
    const long long small = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
    if (overflow == 0) return Integer{static_cast<Bits>(small), small < 0};
    const Bits large = PyLong_AsUnsignedLongLong(number.ptr());
    if (PyErr_Occurred() == nullptr) return Integer{large};
    PyErr_Clear();
    return std::nullopt;
}

/// Empty if the number is of the wrong kind, or out of range.
std::optional<Bits> bits_of(nb::handle number, const Type& type, std::size_t width) {
    if (is_real(type) && is_plain_number(number)) {
        const double real = PyFloat_AsDouble(number.ptr());
        if (real != -1 || PyErr_Occurred() == nullptr) return real_bits(type, real);
        PyErr_Clear();
        return std::nullopt;
    }
    const std::optional<Integer> whole = PyLong_Check(number.ptr()) ? integer_of(number) : std::nullopt;
    return whole && holds(type, width, *whole) ? std::optional{whole->bits} : std::nullopt;
}

void encode_number(nb::handle value, const Room& room, std::size_t first, std::size_t width) {
    const nb::object number = plain(value);
    if (const std::optional<Bits> bits = bits_of(number, room.type, width))
        return put_bits(room.bytes, first, width, *bits);
    if (is_array(value)) refuse(value, room, "a number", "for an array of one element, pass its item()");
    if (is_real(room.type) ? !is_plain_number(number) : !PyLong_Check(number.ptr()))
        refuse(value, room, is_real(room.type) ? "a number" : "an integer");
    room.place.refuse(fmt::format("is {}, which is out of the range of {}{}", excerpt(nb::repr(number).c_str()),
                                  spelling_of(room), width != 8 * room.type.size ? fmt::format(" : {}", width) : ""));
}

void encode_pointer(nb::handle value, const Room& room, Arrays* arrays) {
    std::optional<Bits> address;
    if (value.is_none()) {
        address = 0;
    } else if (arrays != nullptr && is_array(value)) {
        address = arrays->take(value, room.type, room.spelling, room.place);
    } else if (const nb::object number = helper("address")(value, arrays == nullptr); !number.is_none()) {
        address = nb::cast<Bits>(number);
    }
    if (address) return put_bits(room.bytes, 0, 64, *address);
    if (arrays == nullptr) refuse(value, room, "an address", "give an integer, and keep its memory alive yourself");
    refuse(value, room, "an array with DLPack, or None",
           nb::hasattr(value, "__cuda_array_interface__")
               ? "cupy.asarray and torch.as_tensor give it that, with no copy"
               : "to pass an address unchecked, wrap it in ctypes.c_void_p");
}

/// False if the value is not raw bytes.
bool encode_raw(nb::handle value, const Room& room) {
    const nb::object raw = helper("raw")(value, room.type.form == Form::scalar);
    if (raw.is_none()) return false;
    if (nb::len(raw) != room.type.size)
        room.place.refuse(
            fmt::format("has {} on the device, but was given {}", counted(room.type.size, "byte"), nb::len(raw)));
    std::memcpy(room.bytes, nb::borrow<nb::bytes>(raw).data(), room.type.size);
    return true;
}

void encode_elements(nb::handle value, const Room& room, Arrays* arrays) {
    const Type& innermost = room.type.innermost();
    const nb::object given = is_sequence(value) ? nb::borrow(value) : helper("listed")(value);
    if (!is_sequence(given)) refuse(value, room, "a list or an array");
    const bool is_nested = nb::len(given) != 0 && is_sequence(given[0]);
    // Rows of numbers may be run together on either side.
    const bool is_flat = innermost.form == Form::scalar && is_nested != static_cast<bool>(room.type.element->element);
    const nb::object items = is_flat && is_nested ? helper("flattened")(given) : given;
    const Type& element = is_flat ? innermost : *room.type.element;
    const std::size_t count = element.size == 0 ? 0 : room.type.size / element.size;
    if (nb::len(items) != count)
        room.place.refuse(
            fmt::format("has {} on the device, but was given {}", counted(count, "element"), nb::len(items)));
    for (std::size_t i = 0; i < count; ++i)
        encode(items[i], {element, {{}, &room.place, i}, room.bytes + i * element.size}, arrays);
}

/// The members of an anonymous union are in its owner's dict.
void encode_members(const nb::dict& given, const Room& room, Arrays* arrays) {
    const bool is_union = room.type.form == Form::union_of;
    std::vector<std::byte> before;
    std::size_t overlap = 0;
    for (const TypeMember& member : room.type.members) {
        const Place place{member.name, &room.place};
        const Room part{*member.type, member.name.empty() ? room.place : place, room.bytes + member.offset};
        const auto is_given = [&](const TypeMember& each) { return given.contains(each.name.c_str()); };
        if (!(member.name.empty() ? std::ranges::any_of(named_members(part.type), is_given) : is_given(member))) {
            if (is_union) continue;
            room.place.refuse(fmt::format("lacks {}", member.name.empty()
                                                          ? "a member of its " + declaration_of(part.type)
                                                          : "its member " + member.name));
        }
        if (is_union) before.assign(room.bytes, room.bytes + overlap);
        if (member.name.empty()) {
            encode_members(given, part, arrays);
        } else if (member.bits != 0) {
            encode_number(given[member.name.c_str()], part, member.first_bit, member.bits);
        } else {
            encode(given[member.name.c_str()], part, arrays);
        }
        if (!is_union) continue;
        if (!std::ranges::equal(before, std::span{room.bytes, overlap}))
            room.place.refuse("was given members of a union that disagree\nhint: give only one of them");
        overlap = std::max(overlap, member.size());
    }
    if (is_union && overlap == 0) room.place.refuse("lacks a member of its " + declaration_of(room.type));
}

void encode_struct(nb::handle value, const Room& room, Arrays* arrays) {
    std::size_t known = 0;
    for (const TypeMember& member : room.type.members) known += member.size();
    if (!room.type.from_compiler && known < room.type.size) {
        room.place.refuse(
            "may have members that its annotation does not list\nhint: give its bytes, load its source, or "
            "write a variable's members one by one");
    }
    nb::list names;
    for (const TypeMember& member : named_members(room.type)) names.append(member.name.c_str());
    const nb::object given = helper("members")(value, names);
    if (given.is_none())
        refuse(value, room, fmt::format("a dict, or its {} in a tuple", counted(names.size(), "member")));
    for (const nb::handle key : given) {
        if (PySequence_Contains(names.ptr(), key.ptr()) != 1)
            room.place.refuse(
                fmt::format("has no member {}; it is {}", nb::repr(key).c_str(), declaration_of(room.type)));
    }
    encode_members(nb::borrow<nb::dict>(given), room, arrays);
}

nb::object decode_number(const Type& type, const std::byte* bytes, std::size_t first, std::size_t width) {
    const Bits bits = get_bits(bytes, first, width);
    if (is_real(type)) return nb::float_{real_value(type, bits)};
    if (type.size == 1 && type.meaning == "bool") return nb::bool_{bits != 0};
    const Integer whole = integer_value(type, width, bits);
    return whole.is_negative ? nb::int_{static_cast<std::int64_t>(whole.bits)} : nb::int_{whole.bits};
}

bool is_pointer(const Type& type) { return type.kind == Kind::pointer || type.kind == Kind::function_pointer; }

}  // namespace

nb::object plain(nb::handle value) { return is_plain_number(value) ? nb::borrow(value) : helper("plain")(value); }

void encode(nb::handle value, const Room& room, Arrays* arrays) {
    const Type& type = room.type;
    if (is_pointer(type)) return encode_pointer(value, room, arrays);
    if (is_real(type) || is_integer(type)) return encode_number(value, room, 0, 8 * type.size);
    if (!is_sequence(value) && !PyDict_Check(value.ptr()) && encode_raw(value, room)) return;
    if (type.element) return encode_elements(value, room, arrays);
    if (type.form != Form::scalar) return encode_struct(value, room, arrays);
    const bool is_empty_struct = type.from_compiler && type.size == 1 && type.meaning.empty();
    if (is_empty_struct && (is_sequence(value) || PyDict_Check(value.ptr())) && nb::len(value) == 0) return;
    if (type.from_compiler) refuse(value, room, is_empty_struct ? "an empty dict" : "its bytes");
    room.place.refuse(
        fmt::format("has {} of a type that is not known\nhint: give bytes or a typed number, such as "
                    "numpy.float32(2){}; or load the source",
                    counted(type.size, "byte"),
                    arrays != nullptr ? R"(; or name the types, as in kernel(name, "const float*, int"))" : ""));
}

void encode(nb::handle value, const Formal& formal, std::byte* bytes, Arrays& arrays) {
    const Place place{formal.name};
    if (formal.pointer && formal.pointer.get() != formal.type.get() && (value.is_none() || is_array(value)))
        return encode_pointer(value, {*formal.pointer, place, bytes, "a pointer of no known type"}, &arrays);
    encode(value, {*formal.type, place, bytes, formal.spelling}, &arrays);
}

std::optional<int> conversions(nb::handle value, const Formal& formal, Arrays& arrays) {
    const Type& type = *formal.type;
    if (is_pointer(type) && !is_plain_number(value) && is_array(value))
        return conversions(type, arrays.element_of(value, {formal.name}));
    if (is_real(type) || is_integer(type)) {
        const nb::object number = plain(value);
        if (!bits_of(number, type, 8 * type.size)) return std::nullopt;
        const bool is_float = PyFloat_Check(number.ptr());
        const std::size_t usual = is_float ? sizeof(double) : (PyBool_Check(number.ptr()) ? sizeof(bool) : sizeof(int));
        return conversions(type, {is_float, number.is(value) ? usual : nb::len(helper("raw")(value, true))});
    }
    try {
        std::vector<std::byte> bytes(type.size);
        Arrays apart{std::nullopt, std::nullopt, *std::pmr::new_delete_resource()};
        encode(value, formal, bytes.data(), apart);
        return 0;
    } catch (const Misfit&) {
        return std::nullopt;
    }
}

nb::object decode(const Type& type, const std::byte* bytes) {
    if (is_real(type) || is_integer(type) || is_pointer(type)) return decode_number(type, bytes, 0, 8 * type.size);
    if (type.form == Form::scalar) return nb::bytes{bytes, type.size};
    if (type.element) {
        nb::list elements;
        for (std::size_t i = 0; i < type.count(); ++i)
            elements.append(decode(*type.element, bytes + i * type.element->size));
        return helper("Elements")(elements);
    }
    const nb::dict members;
    for (const TypeMember& member : named_members(type)) {
        const std::byte* const start = bytes + member.offset;
        members[member.name.c_str()] = member.bits != 0
                                           ? decode_number(*member.type, start, member.first_bit, member.bits)
                                           : decode(*member.type, start);
    }
    return helper("Members")(members);
}

}  // namespace cuload::python

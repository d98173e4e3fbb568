#include "call.hpp"

#include <algorithm>

#include "support/error.hpp"
#include "support/text.hpp"
#include "values.hpp"

namespace cuload::python {
namespace {

constexpr std::size_t most_listed = 12;

std::int64_t integer_from(nb::handle value, std::string_view keyword, std::string_view takes = "an integer") {
    std::int64_t number = 0;
    const bool is_integer = PyLong_Check(value.ptr()) || (PyIndex_Check(value.ptr()) != 0 && !is_array(value));
    if (!is_integer || !nb::try_cast(value, number)) {
        const std::string given =
            is_array(value)
                ? fmt::format(
                      "an array\nhint: {}= belongs to the launch; a parameter of that name goes by its position",
                      keyword)
                : excerpt(nb::repr(value).c_str());
        Place{keyword}.refuse(fmt::format("takes {}, but was given {}", takes, given));
    }
    return number;
}

Dim dim_from(nb::handle value, std::string_view keyword) {
    constexpr std::string_view takes = "an integer, or a tuple of up to three";
    const std::size_t sides = PyTuple_Check(value.ptr()) || PyList_Check(value.ptr()) ? nb::len(value) : 0;
    if (sides == 0 || sides > 3) return integer_from(value, keyword, takes);
    const auto side = [&](std::size_t i) { return i < sides ? integer_from(value[i], keyword, takes) : 1; };
    return {side(0), side(1), side(2)};
}

Stream stream_given(nb::handle value) {
    const nb::object number = nb::module_::import_("cuload._frameworks").attr("stream_number")(value);
    return reinterpret_cast<Stream>(integer_from(number, "stream", "a framework's stream, or its address"));
}

}  // namespace

Call::Call(PyObject* const* arguments, std::size_t positional, nb::handle keywords, std::pmr::memory_resource& memory)
    : memory_{&memory}, positional_{arguments, positional}, named_{memory_} {
    const Py_ssize_t count = keywords ? PyTuple_Size(keywords.ptr()) : 0;
    for (Py_ssize_t i = 0; i < count; ++i) {
        Py_ssize_t length = 0;
        const char* const text = PyUnicode_AsUTF8AndSize(PyTuple_GetItem(keywords.ptr(), i), &length);
        if (text == nullptr) throw nb::python_error{};
        const std::string_view name{text, static_cast<std::size_t>(length)};
        PyObject* const value = (arguments + positional)[i];
        if (!set_option(name, value)) named_.emplace_back(name, value);
    }
}

bool Call::set_option(std::string_view keyword, nb::handle value) {
    const auto set = [&](auto& option, auto convert) {
        if (!value.is_none()) option = convert();
        return true;
    };
    const auto dim = [&] { return dim_from(value, keyword); };
    const auto integer = [&] { return integer_from(value, keyword); };
    if (keyword == "threads") return set(extent.threads, dim);
    if (keyword == "grid") return set(extent.grid, dim);
    if (keyword == "block") return set(extent.block, dim);
    if (keyword == "cluster") return set(extent.cluster, dim);
    if (keyword == "shared_bytes") return set(extent.shared_bytes, integer);
    if (keyword == "stream") return set(stream, [&] { return stream_given(value); });
    return keyword == "device" &&
           set(device, [&] { return static_cast<int>(std::clamp<std::int64_t>(integer(), INT_MIN, INT_MAX)); });
}

std::optional<std::string> Call::arrange(const Overload& overload) {
    const std::vector<Formal>& formals = overload.formals;
    values_ = positional_;
    if (positional_.size() == formals.size() && named_.empty()) return std::nullopt;
    if (positional_.size() > formals.size())
        return fmt::format("it takes {}, but was given {}", counted(formals.size(), "argument"), positional_.size());

    const std::span values{memory_.allocate_object<PyObject*>(formals.size()), formals.size()};
    std::fill(std::ranges::copy(positional_, values.begin()).out, values.end(), nullptr);
    values_ = values;
    for (const auto& [name, value] : named_) {
        const auto formal = std::ranges::find(formals, name, &Formal::name);
        if (formal == formals.end()) {
            return fmt::format(
                "it has no parameter called {}\nhint: a launch also takes threads, grid, block, cluster, "
                "shared_bytes, stream and device",
                name);
        }
        if (std::exchange(values[static_cast<std::size_t>(formal - formals.begin())], value) != nullptr)
            return fmt::format("{} was given twice", name);
    }
    for (std::size_t i = 0; i < formals.size(); ++i) {
        if (values[i] == nullptr) return fmt::format("{} is missing", formals[i].name);
    }
    return std::nullopt;
}

std::span<const void* const> Call::pack(const Overload& overload, Arrays& arrays) try {
    if (const std::optional<std::string> amiss = arrange(overload)) throw Misfit{*amiss};
    const std::span addresses{memory_.allocate_object<const void*>(values_.size()), values_.size()};
    auto* bytes = static_cast<std::byte*>(std::memset(memory_.allocate_bytes(overload.bytes), 0, overload.bytes));
    for (std::size_t i = 0; i < values_.size(); ++i) {
        encode(values_[i], overload.formals[i], bytes, arrays);
        addresses[i] = std::exchange(bytes, bytes + overload.formals[i].type->size);
    }
    return addresses;
} catch (const Misfit& misfit) {
    throw Misfit{fmt::format("{}: {}", printable(overload.declaration()), misfit.what())};
}

void Call::refuse_all(std::string_view name, const std::vector<Overload>& overloads) {
    const auto complaint = [&](const Overload& overload) {
        try {
            Arrays arrays{device, stream, *memory_.resource()};
            pack(overload, arrays);
            return overload.declaration();
        } catch (const Misfit& misfit) {
            return std::string{line_at(misfit.what(), 1)};
        }
    };
    throw Misfit{
        fmt::format("none of the {} kernels called {} takes these arguments:{}\nhint: for another instance of a "
                    "template, name it in the option instantiate",
                    overloads.size(), name, listed(overloads, most_listed, complaint))};
}

std::size_t Call::choose(std::string_view name, const std::vector<Overload>& overloads) {
    if (overloads.size() == 1) return 0;
    Arrays arrays{device, stream, *memory_.resource()};
    std::pmr::vector<std::optional<int>> totals(overloads.size(), memory_);
    for (std::size_t i = 0; i < overloads.size(); ++i) {
        std::optional<int>& total = totals[i];
        if (!arrange(overloads[i])) total = 0;
        for (std::size_t at = 0; total && at < values_.size(); ++at) {
            const std::optional<int> more = conversions(values_[at], overloads[i].formals[at], arrays);
            total = more ? std::optional{*total + *more} : std::nullopt;
        }
    }
    const std::vector<std::size_t> best = best_of(totals);
    if (best.size() == 1) return best.front();
    if (best.empty()) refuse_all(name, overloads);
    throw Misfit{
        fmt::format("these arguments fit {} kernels equally well:{}\nhint: name one in full, as in kernel(\"{}\")",
                    best.size(), listed(best, most_listed, [&](std::size_t i) { return overloads[i].declaration(); }),
                    overloads[best.front()].kernel.name)};
}

}  // namespace cuload::python

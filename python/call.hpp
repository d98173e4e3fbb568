#pragma once

#include "arrays.hpp"

namespace cuload::python {

/// What a kernel was called with. It borrows the objects, and allocates only from `memory`.
class Call {
public:
    /// The first three are as for a vectorcall.
    Call(PyObject* const* arguments, std::size_t positional, nb::handle keywords, std::pmr::memory_resource& memory);

    /// The place of the overload that the arguments mean. Throws a `Misfit` unless there is just one.
    std::size_t choose(std::string_view name, const std::vector<Overload>& overloads);
    /// Checks the arguments, and gives them as the driver takes them.
    std::span<const void* const> pack(const Overload& overload, Arrays& arrays);

    Extent extent;
    std::optional<int> device;
    std::optional<Stream> stream;

private:
    /// False unless the keyword belongs to the launch.
    bool set_option(std::string_view keyword, nb::handle value);
    /// Puts `values_` in the order of the overload's parameters, or says what is amiss.
    std::optional<std::string> arrange(const Overload& overload);
    [[noreturn]] void refuse_all(std::string_view name, const std::vector<Overload>& overloads);

    std::pmr::polymorphic_allocator<> memory_;
    std::span<PyObject* const> positional_;
    std::pmr::vector<std::pair<std::string_view, PyObject*>> named_;
    std::span<PyObject* const> values_;
};

}  // namespace cuload::python

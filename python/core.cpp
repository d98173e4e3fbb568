#include <nanobind/stl/string.h>

#include <cuload/configure.hpp>

#include "binding.hpp"
#include "options.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload::python {

std::string in_python(std::string_view message) {
    std::string text = printable(message);
    constexpr std::pair<std::string_view, std::string_view> words[] = {
        {"CompileOptions::", "the option "},
        {"LoadOptions::", "the option "},
        {"PluginOptions::", "the option "},
        {"use the _async form during a capture", "read it before or after the capture"},
        {"cuload::configure", "cuload.configure"},
        {"look it up with kernel<>()", "call it as module.NAME"},
        {"look it up with global<>()", "reach it as module[\"NAME\"]"},
    };
    for (const auto& [cpp, python] : words) text = replace_all(text, cpp, python);
    return text;
}

nb::object exception_for(const Error& error) {
    const char* const kind = error.cause() == Cause::not_found ? "NotFoundError" : "Error";
    return nb::module_::import_("cuload._errors")
        .attr(kind)(in_python(error.what()), std::string{to_string(error.cause())}, in_python(error.message()),
                    in_python(error.hint()), printable(error.log()), printable(error.file()), error.line());
}

void raise_current() noexcept {
    try {
        try {
            throw;
        } catch (const Error& error) {
            const nb::object raised = exception_for(error);
            PyErr_SetObject(raised.type().ptr(), raised.ptr());
        }
    } catch (nb::python_error& error) {
        error.restore();
    } catch (const std::bad_alloc&) {
        PyErr_NoMemory();
    } catch (const std::exception& error) {
        PyErr_SetString(PyExc_TypeError, error.what());  // a Misfit, or one of nanobind's casts
    }
}

std::string Place::str() const {
    if (whole == nullptr) return std::string{name};
    return name.empty() ? fmt::format("{}[{}]", whole->str(), index) : fmt::format("{}.{}", whole->str(), name);
}

void Place::refuse(std::string_view why) const { throw Misfit{printable(fmt::format("{} {}", str(), why))}; }

}  // namespace cuload::python

NB_MODULE(_core, core) {
    using namespace cuload;
    using namespace cuload::python;
    nb::set_leak_warnings(false);  // a module may well be alive when the interpreter ends
    nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
        try {
            std::rethrow_exception(thrown);
        } catch (const Error&) {
            raise_current();
        } catch (const Misfit&) {
            raise_current();
        }
    });

    core.attr("version") = std::string{version()};
    core.def(
        "configure",
        [](nb::handle toolkit, nb::handle cache_directory, nb::handle cache) {
            configure({path_of(toolkit), path_of(cache_directory),
                       cache.is_none() ? std::nullopt : std::optional{nb::cast<bool>(cache)}});
        },
        nb::arg("toolkit"), nb::arg("cache_directory"), nb::arg("cache").none());
    core.def("use_wheels", [](nb::handle folder) { configure({.wheels = path_of(folder)}); });
    core.def("collect", collect, nb::call_guard<ReleasedGil>{});
    bind_code(core);
    bind_kernel(core);
    bind_tool(core);
}

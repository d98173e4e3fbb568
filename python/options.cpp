#include "options.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "names/name_index.hpp"
#include "support/error.hpp"
#include "values.hpp"

namespace cuload::python {
namespace {

/// One keyword's value, which becomes whatever it is assigned to.
class Value {
public:
    Value(std::string_view keyword, nb::handle value) : keyword_{keyword}, value_{value} {}

    template <class T>
    T as(std::string_view what) const {
        T result{};
        if (!nb::try_cast(value_, result)) refuse(what);
        return result;
    }

    bool flag() const { return as<bool>("True or False"); }
    int number() const { return as<int>("an integer"); }
    std::string text() const { return as<std::string>("a string"); }
    std::vector<std::string> texts() const { return as<std::vector<std::string>>("a list of strings"); }
    Path path() const { return path_of(value_); }

    std::vector<Path> paths() const {
        std::vector<Path> all;
        std::ranges::transform(as<std::vector<nb::object>>("a list of paths"), std::back_inserter(all), path_of);
        return all;
    }

    std::vector<Header> headers() const {
        std::vector<Header> all;
        for (auto& [name, text] : as<std::map<std::string, std::string>>("a dict from names to texts"))
            all.push_back({name, std::move(text)});
        return all;
    }

    std::vector<std::string> macros() const {
        if (!nb::isinstance<nb::dict>(value_)) return as<std::vector<std::string>>("a dict, or a list of strings");
        std::vector<std::string> all;
        for (const auto& [name, value] : nb::borrow<nb::dict>(value_)) {
            // The preprocessor would take True for an unknown word, and so for 0.
            const nb::object number = plain(value);
            const nb::str text = nb::isinstance<nb::bool_>(number) ? nb::str{nb::int_{number}} : nb::str{value};
            all.push_back(fmt::format("{}={}", nb::str{name}.c_str(), value.is_none() ? "1" : text.c_str()));
        }
        return all;
    }

    Compiler compiler() const {
        if (text() != "nvrtc" && text() != "nvcc") refuse(R"("nvrtc" or "nvcc")");
        return text() == "nvcc" ? Compiler::nvcc : Compiler::nvrtc;
    }

private:
    [[noreturn]] void refuse(std::string_view what) const {
        Place{keyword_}.refuse(fmt::format("takes {}, but was given {}", what, nb::repr(value_).c_str()));
    }

    std::string_view keyword_;
    nb::handle value_;
};

struct Keyword {
    std::string_view name;
    void (*set)(PluginOptions& options, const Value& value);
};

// clang-format off
constexpr Keyword known[] = {
    {"watch", [](auto& to, const Value& value) { to.watch = value.flag(); }},
    {"reset", [](auto& to, const Value& value) { to.reset = value.texts(); }},
    {"device", [](auto& to, const Value& value) { to.load.device = value.number(); }},
    {"on_demand", [](auto& to, const Value& value) { to.load.on_demand = value.flag(); }},
    {"on_demand_source", [](auto& to, const Value& value) { to.load.on_demand_source = value.flag(); }},
    {"kernels", [](auto& to, const Value& value) { to.load.kernels = value.texts(); }},
    {"image", [](auto& to, const Value& value) { to.load.image = value.as<std::size_t>("a number from 0"); }},
    {"strict", [](auto& to, const Value& value) { to.load.strict = value.flag(); }},
    {"cache", [](auto& to, const Value& value) { to.load.jit.cache = value.flag(); }},
    {"line_info", [](auto& to, const Value& value) { to.load.jit.line_info = value.flag(); }},
    {"max_registers", [](auto& to, const Value& value) { to.load.jit.max_registers = value.number(); }},
    {"defines", [](auto& to, const Value& value) { to.load.compile.defines = value.macros(); }},
    {"include_paths", [](auto& to, const Value& value) { to.load.compile.include_paths = value.paths(); }},
    {"headers", [](auto& to, const Value& value) { to.load.compile.headers = value.headers(); }},
    {"instantiate", [](auto& to, const Value& value) { to.load.compile.instantiate = value.texts(); }},
    {"options", [](auto& to, const Value& value) { to.load.compile.options = value.texts(); }},
    {"standard", [](auto& to, const Value& value) { to.load.compile.standard = value.number(); }},
    {"arch", [](auto& to, const Value& value) { to.load.compile.arch = Arch{value.text()}; }},
    {"compiler", [](auto& to, const Value& value) { to.load.compile.compiler = value.compiler(); }},
    {"compile_commands", [](auto& to, const Value& value) { to.load.compile.compile_commands = value.path(); }},
};
// clang-format on

[[noreturn]] void refuse_keyword(std::string_view name) {
    std::vector<std::string_view> names;
    std::ranges::transform(known, std::back_inserter(names), &Keyword::name);
    const std::vector<std::string> near = nearest_names(name, names);
    Place{name}.refuse(near.empty() ? "is not an option"
                                    : fmt::format("is not an option; did you mean {}?", near.front()));
}

}  // namespace

Path path_of(nb::handle path) {
    PyObject* encoded = nullptr;
    if (PyUnicode_FSConverter(path.ptr(), static_cast<void*>(&encoded)) == 0) throw nb::python_error{};
    return std::string{nb::steal<nb::bytes>(encoded).c_str()};
}

PluginOptions options_of(const nb::dict& keywords) {
    PluginOptions options{.load = {.compile = {.compiler = Compiler::nvrtc_first}}, .watch = false};
    for (const auto& [key, value] : keywords) {
        const auto name = nb::cast<std::string>(key);
        const Keyword* const keyword = std::ranges::find(known, name, &Keyword::name);
        if (keyword == std::end(known)) refuse_keyword(name);
        if (!value.is_none()) keyword->set(options, {name, value});
    }
    return options;
}

}  // namespace cuload::python

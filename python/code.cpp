#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cuload/build.hpp>
#include <set>

#include "options.hpp"
#include "support/text.hpp"
#include "values.hpp"

namespace cuload::python {
namespace {

/// What a `cuload.Module` wraps. Its kernels share the replicas, and so may outlive it.
struct Code {
    Code(Material material, PluginOptions options)
        : replicas{without_gil([&] { return std::make_shared<Replicas>(std::move(material), std::move(options)); })} {}

    Image image() const {
        return without_gil([&] { return replicas->image(); });
    }

    void write(const std::string& name, nb::handle value) const {
        while (true) {
            const std::uint64_t generation = replicas->generation();
            const Variable variable = without_gil([&] { return replicas->variable(name); });
            const TypeRef type = type_of(variable);
            std::vector<std::byte> bytes(type->size);
            encode(value, {*type, {name}, bytes.data()}, nullptr);
            std::map<int, Stream> streams;
            for (const int device : without_gil([&] { return replicas->loaded_devices(); }))
                streams[device] = stream_for_variables(device);
            if (without_gil([&] { return replicas->write(name, variable, std::move(bytes), streams, generation); }))
                return;
        }
    }

    std::pair<TypeRef, std::vector<std::byte>> read(const std::string& name, std::optional<int> chosen) const {
        const int device = chosen.value_or(replicas->latest_device());
        // A device that is not there is refused before a framework is asked about it.
        Stream stream = stream_for_variables(without_gil([&] { return resolve_context({device}).device; }));
        auto [variable, bytes] = without_gil([&] { return replicas->read(name, device, stream); });
        return {type_of(variable), std::move(bytes)};
    }

    std::shared_ptr<Replicas> replicas;
};

/// Its bytes, its element's name and its shape. A struct of one kind of number, such as `float4`, is the last axis.
nb::tuple as_array(const Type& type, const std::string& name, const std::vector<std::byte>& bytes) {
    const ElementType* const element = element_of(type);
    if (element == nullptr) Place{name}.refuse(fmt::format("is {}, which no array holds", declaration_of(type)));
    std::vector<std::size_t> shape;
    for (const Type* array = &type; array->element; array = array->element.get()) shape.push_back(array->count());
    if (type.innermost().form != Type::Form::scalar) shape.push_back(type.innermost().size / element->size);
    return nb::make_tuple(nb::bytes{bytes.data(), bytes.size()}, std::string{element->dtype}, shape);
}

std::vector<std::string> all_in_python(std::vector<std::string> texts) {
    for (std::string& text : texts) text = in_python(text);
    return texts;
}

nb::object contents_of(const std::string& name, const std::vector<Image>& images) {
    const nb::module_ contents = nb::module_::import_("cuload._contents");
    std::set<std::string> seen;
    nb::list kernels;
    nb::list variables;
    for (const Image& image : images) {
        for (const KernelInfo& each : image.kernels()) {
            if (seen.insert(each.symbol).second) kernels.append(describe(overload_of(each)));
        }
        for (const Variable& each : image.variables()) {
            if (each.internal || !seen.insert(each.symbol).second) continue;
            variables.append(contents.attr("VariableInfo")(
                printable(distinct_name(each, image.variables())), printable(declaration_of(*type_of(each))),
                std::string{to_string(each.space)}, each.size, each.read_only));
        }
    }
    return contents.attr("Contents")(printable(name), nb::tuple{kernels}, nb::tuple{variables});
}

/// The variables and their members, but not the elements of arrays.
std::vector<std::string> keys_of(const Image& image) {
    std::vector<std::string> keys;
    const auto add = [&](const auto& again, const std::string& name, const Type& type) -> void {
        keys.push_back(name);
        for (const TypeMember& member : named_members(type)) again(again, name + '.' + member.name, *member.type);
    };
    for (const Variable& each : image.variables()) {
        if (!each.internal) add(add, distinct_name(each, image.variables()), *type_of(each));
    }
    return keys;
}

/// As `cuload inspect` reads it.
std::vector<Image> images_in(const Path& file, LoadOptions options) {
    options.compile.output = Format::ptx;
    if (is_source_file(file)) return {build_portable(file, options.compile.arch.value_or(Arch{75}), options)};
    return options.image ? std::vector{Image::from_file(file, {options.image})} : Image::all_from_file(file);
}

void bind_event(nb::module_& core) {
    const auto names = [](std::vector<std::string> ReloadEvent::* list) {
        return [list](const ReloadEvent& event) { return all_in_python(event.*list); };
    };
    nb::class_<ReloadEvent>(core, "ReloadEvent", "What a reload did, or why the old code is still running.")
        .def_prop_ro("ok", &ReloadEvent::ok)
        .def_prop_ro("error",
                     [](const ReloadEvent& event) { return event.error ? exception_for(*event.error) : nb::none(); })
        .def_ro("generation", &ReloadEvent::generation)
        .def_prop_ro("carried", names(&ReloadEvent::carried))
        .def_prop_ro("migrated", names(&ReloadEvent::migrated))
        .def_prop_ro("added", names(&ReloadEvent::added))
        .def_prop_ro("dropped", names(&ReloadEvent::dropped))
        .def_prop_ro("warnings", names(&ReloadEvent::warnings))
        .def_prop_ro("reset",
                     [](const ReloadEvent& event) {
                         const nb::dict reasons;
                         for (const auto& [name, reason] : event.reset)
                             reasons[printable(name).c_str()] = printable(reason);
                         return reasons;
                     })
        .def("__repr__", [](const ReloadEvent& event) { return in_python(event.message()); });
}

}  // namespace

void bind_code(nb::module_& core) {
    using namespace nb::literals;
    using WithoutGil = nb::call_guard<ReleasedGil>;
    bind_event(core);
    nb::class_<Code>(core, "Code")
        .def(
            "kernel",
            [](const Code& code, std::string name, std::optional<std::string> signature) {
                return kernel_named(code.replicas, std::move(name), std::move(signature));
            },
            "name"_a, "signature"_a.none())
        .def("write", &Code::write, "name"_a, "value"_a.none())
        .def(
            "read",
            [](const Code& code, const std::string& name, std::optional<int> device) {
                const auto [type, bytes] = code.read(name, device);
                return decode(*type, bytes.data());
            },
            "name"_a, "device"_a.none())
        .def(
            "array",
            [](const Code& code, const std::string& name, std::optional<int> device) {
                const auto [type, bytes] = code.read(name, device);
                return as_array(*type, name, bytes);
            },
            "name"_a, "device"_a.none())
        .def(
            "poll", [](const Code& code) { return code.replicas->poll(); }, WithoutGil{})
        .def(
            "reload", [](const Code& code) { return code.replicas->reload(); }, WithoutGil{})
        .def("contents",
             [](const Code& code) {
                 const Image image = code.image();
                 return contents_of(image.name(), {image});
             })
        .def("keys", [](const Code& code) { return all_in_python(keys_of(code.image())); })
        .def("warnings", [](const Code& code) { return all_in_python(code.image().warnings()); });

    core.def("load", [](const std::vector<nb::object>& files, const nb::dict& options) {
        std::vector<Path> paths;
        std::ranges::transform(files, std::back_inserter(paths), path_of);
        return Code{paths, options_of(options)};
    });
    core.def("compile", [](std::string source, std::string name, const nb::dict& options) {
        return Code{SourceString{std::move(name), std::move(source)}, options_of(options)};
    });
    core.def("inspect", [](nb::handle file, const nb::dict& keywords) {
        const Path path = path_of(file);
        const LoadOptions options = options_of(keywords).load;
        return contents_of(path.str(), without_gil([&] { return images_in(path, options); }));
    });
}

}  // namespace cuload::python

#include <nanobind/stl/string.h>

#include <algorithm>

#include "names/demangle.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "values.hpp"

namespace cuload::python {
namespace {

std::int64_t integer_from(nb::handle value, std::string_view keyword, std::string_view takes = "an integer") {
    std::int64_t number = 0;
    if (!(PyLong_Check(value.ptr()) || (PyIndex_Check(value.ptr()) != 0 && !is_array(value))) ||
        !nb::try_cast(value, number)) {
        Place{keyword}.refuse(
            fmt::format("takes {}, but was given {}\nhint: {}= belongs to the launch; a parameter of that name goes by "
                        "its position",
                        takes, is_array(value) ? "an array" : excerpt(nb::repr(value).c_str()), keyword));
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

Stream stream_from(nb::handle value) {
    const nb::object number = nb::module_::import_("cuload._frameworks").attr("stream_number")(value);
    return reinterpret_cast<Stream>(integer_from(number, "stream", "a framework's stream, or its address"));
}

/// What a call was given, apart from any kernel.
struct Call {
    Call(nb::handle arguments, nb::handle keywords, std::pmr::memory_resource& memory);
    /// The values in the order of the overload's parameters. Otherwise it says what is amiss.
    std::optional<std::string> arrange(const Overload& overload, std::pmr::vector<nb::handle>& values) const;

    nb::handle positional;
    std::pmr::vector<std::pair<std::string_view, nb::handle>> named;
    Extent extent;
    std::optional<int> device;
    std::optional<Stream> stream;
};

Call::Call(nb::handle arguments, nb::handle keywords, std::pmr::memory_resource& memory)
    : positional{arguments}, named{&memory} {
    PyObject* key = nullptr;
    PyObject* value = nullptr;
    for (Py_ssize_t at = 0; keywords && PyDict_Next(keywords.ptr(), &at, &key, &value) != 0;) {
        Py_ssize_t length = 0;
        const char* const text = PyUnicode_AsUTF8AndSize(key, &length);
        if (text == nullptr) throw nb::python_error{};
        const std::string_view name{text, static_cast<std::size_t>(length)};
        const auto sets = [&](std::string_view keyword, auto& option, auto convert) {
            if (name == keyword && value != Py_None) option = convert(value, keyword);
            return name == keyword;
        };
        const auto integer = [](nb::handle given, std::string_view keyword) { return integer_from(given, keyword); };
        const auto ordinal = [](nb::handle given, std::string_view keyword) {
            return static_cast<int>(std::clamp<std::int64_t>(integer_from(given, keyword), INT_MIN, INT_MAX));
        };
        if (!sets("threads", extent.threads, dim_from) && !sets("grid", extent.grid, dim_from) &&
            !sets("block", extent.block, dim_from) && !sets("cluster", extent.cluster, dim_from) &&
            !sets("shared_bytes", extent.shared_bytes, integer) && !sets("device", device, ordinal) &&
            !sets("stream", stream, [](nb::handle given, std::string_view) { return stream_from(given); }))
            named.emplace_back(name, value);
    }
}

std::optional<std::string> Call::arrange(const Overload& overload, std::pmr::vector<nb::handle>& values) const {
    const std::vector<Formal>& formals = overload.formals;
    const auto given = static_cast<std::size_t>(PyTuple_Size(positional.ptr()));
    if (given > formals.size())
        return fmt::format("it takes {}, but was given {}", counted(formals.size(), "argument"), given);
    values.assign(formals.size(), {});
    for (std::size_t i = 0; i < given; ++i) values[i] = PyTuple_GetItem(positional.ptr(), static_cast<Py_ssize_t>(i));
    for (const auto& [name, value] : named) {
        const auto formal = std::ranges::find(formals, name, &Formal::name);
        if (formal == formals.end()) {
            return fmt::format(
                "it has no parameter called {}\nhint: a launch also takes threads, grid, block, cluster, "
                "shared_bytes, stream and device",
                name);
        }
        if (std::exchange(values[static_cast<std::size_t>(formal - formals.begin())], value))
            return fmt::format("{} was given twice", name);
    }
    for (std::size_t i = 0; i < formals.size(); ++i) {
        if (!values[i]) return fmt::format("{} is missing", formals[i].name);
    }
    return std::nullopt;
}

/// The arguments of a launch, as the driver takes them.
struct Packed {
    Packed(const Call& call, const Overload& overload, std::pmr::memory_resource& memory);

    Arrays arrays;
    std::pmr::vector<const void*> addresses;
};

Packed::Packed(const Call& call, const Overload& overload, std::pmr::memory_resource& memory) try
    : arrays{call.device, call.stream, memory}, addresses{overload.formals.size(), &memory} {
    std::pmr::vector<nb::handle> values{&memory};
    if (const std::optional<std::string> amiss = call.arrange(overload, values)) throw Misfit{*amiss};
    for (std::size_t i = 0; i < values.size(); ++i) {
        const std::size_t size = overload.formals[i].type->size;
        void* const bytes = std::memset(memory.allocate(std::max<std::size_t>(size, 1)), 0, size);
        encode(values[i], overload.formals[i], static_cast<std::byte*>(bytes), arrays);
        addresses[i] = bytes;
    }
} catch (const Misfit& misfit) {
    throw Misfit{fmt::format("{}: {}", printable(overload.declaration()), misfit.what())};
}

[[noreturn]] void refuse_all(const Call& call, std::string_view name, const std::vector<Overload>& overloads,
                             std::pmr::memory_resource& memory) {
    const auto complaint = [&](const Overload& overload) {
        try {
            Packed{call, overload, memory};
            return overload.declaration();
        } catch (const Misfit& misfit) {
            return std::string{line_at(misfit.what(), 1)};
        }
    };
    throw Misfit{
        fmt::format("none of the {} kernels called {} takes these arguments:{}\nhint: for another instance of a "
                    "template, name it in the option instantiate",
                    overloads.size(), name, listed(overloads, 12, complaint))};
}

std::size_t choose(const Call& call, std::string_view name, const std::vector<Overload>& overloads,
                   std::pmr::memory_resource& memory) {
    Arrays arrays{call.device, call.stream, memory};
    std::pmr::vector<nb::handle> values{&memory};
    std::pmr::vector<std::optional<int>> totals{overloads.size(), &memory};
    for (std::size_t i = 0; i < overloads.size(); ++i) {
        std::optional<int>& total = totals[i];
        if (!call.arrange(overloads[i], values)) total = 0;
        for (std::size_t at = 0; total && at < values.size(); ++at) {
            const std::optional<int> more = conversions(values[at], overloads[i].formals[at], arrays);
            total = more ? std::optional{*total + *more} : std::nullopt;
        }
    }
    const std::vector<std::size_t> best = best_of(totals);
    if (best.size() == 1) return best.front();
    if (best.empty()) refuse_all(call, name, overloads, memory);
    throw Misfit{
        fmt::format("these arguments fit {} kernels equally well:{}\nhint: name one in full, as in kernel(\"{}\")",
                    best.size(), listed(best, 12, [&](std::size_t i) { return overloads[i].declaration(); }),
                    overloads[best.front()].kernel.name)};
}

/// What a name means in one generation. Only a thread that has the GIL changes it.
struct Meaning {
    Meaning(const Replicas& code, std::string_view name, const std::optional<std::string>& signature)
        : generation{code.generation()}, overloads{overloads_named(code.image(), name, signature)} {}
    Meaning(const Meaning&) = delete;
    Meaning& operator=(const Meaning&) = delete;
    /// The garbage collector must not wait for the GPU.
    ~Meaning() {
        const DeferReleases deferred;
        launchers.clear();
    }

    const std::uint64_t generation;
    const std::vector<Overload> overloads;
    /// By overload and device.
    std::map<std::pair<std::size_t, int>, Launcher> launchers;
};

class Kernel {
public:
    Kernel(std::shared_ptr<Replicas> code, std::string name, std::optional<std::string> signature)
        : code_{std::move(code)}, name_{std::move(name)}, signature_{std::move(signature)} {
        meaning();
    }

    std::shared_ptr<Meaning> meaning() {
        if (!meaning_ || meaning_->generation != code_->generation())
            meaning_ = without_gil([&] { return std::make_shared<Meaning>(*code_, name_, signature_); });
        return meaning_;
    }

    /// False if nothing was done, because another thread has reloaded the module meanwhile.
    bool launch(nb::handle arguments, nb::handle keywords) {
        std::array<std::byte, 2048> stack;
        std::pmr::monotonic_buffer_resource memory{stack.data(), stack.size()};
        const Call call{arguments, keywords, memory};
        const std::shared_ptr<Meaning> now = meaning();
        const std::size_t chosen = now->overloads.size() == 1 ? 0 : choose(call, name_, now->overloads, memory);
        const Overload& overload = now->overloads[chosen];
        Packed packed{call, overload, memory};
        const int device = packed.arrays.device() ? *packed.arrays.device() : code_->default_device();

        auto known = now->launchers.find({chosen, device});
        if (known == now->launchers.end()) {
            std::optional<Launcher> found =
                without_gil([&] { return code_->launcher(overload.kernel, device, now->generation); });
            if (!found) return false;
            known = now->launchers.try_emplace({chosen, device}, *std::move(found)).first;
        }
        const Launcher& launcher = known->second;
        std::optional<Launch> launch = launch_for(overload, launcher.max_threads, call.extent);
        if (!launch) return true;

        Ordering ordering;
        std::tie(launch->stream, ordering) = packed.arrays.settle(device);
        if (!without_gil([&] { return code_->launch(launcher, *launch, packed.addresses, ordering); })) return false;
        packed.arrays.note_writes();
        return true;
    }

    const std::string& name() const noexcept { return name_; }

private:
    std::shared_ptr<Replicas> code_;
    std::string name_;
    std::optional<std::string> signature_;
    std::shared_ptr<Meaning> meaning_;
};

/// A slot of the type, since a method that nanobind dispatches would take a good part of a launch's time.
PyObject* call_kernel(PyObject* self, PyObject* arguments, PyObject* keywords) noexcept try {
    if (!nb::inst_ready(self)) throw Misfit{"a Kernel comes only from a module"};
    while (!nb::inst_ptr<Kernel>(self)->launch(arguments, keywords)) continue;
    Py_RETURN_NONE;
} catch (...) {
    raise_current();
    return nullptr;
}

}  // namespace

nb::object kernel_named(std::shared_ptr<Replicas> code, std::string name, std::optional<std::string> signature) {
    return nb::cast(Kernel{std::move(code), std::move(name), std::move(signature)});
}

nb::object describe(const Overload& overload) {
    const nb::module_ contents = nb::module_::import_("cuload._contents");
    nb::list parameters;
    for (const Formal& each : overload.formals)
        parameters.append(contents.attr("Parameter")(each.is_named ? printable(each.name) : "",
                                                     printable(each.spelling), each.writes));
    return contents.attr("KernelInfo")(printable(without_parameters(overload.kernel.name)),
                                       printable(overload.kernel.symbol), nb::tuple{parameters});
}

void bind_kernel(nb::module_& core) {
    static const PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(call_kernel)}, {}};
    nb::class_<Kernel>(core, "Kernel", nb::type_slots{slots}, nb::is_weak_referenceable{},
                       "A kernel, or all the overloads of a name. Call it to launch it.")
        .def_prop_ro("name", &Kernel::name)
        .def_prop_ro("generation", [](Kernel& kernel) { return kernel.meaning()->generation; })
        .def_prop_ro("overloads",
                     [](Kernel& kernel) {
                         const std::shared_ptr<Meaning> now = kernel.meaning();
                         nb::list all;
                         for (const Overload& each : now->overloads) all.append(describe(each));
                         return nb::tuple{all};
                     })
        .def("__repr__", [](Kernel& kernel) {
            const std::shared_ptr<Meaning> now = kernel.meaning();
            return printable(
                listed(now->overloads, SIZE_MAX, std::mem_fn(&Overload::declaration)).insert(0, "cuload.Kernel"));
        });
}

}  // namespace cuload::python

#include <nanobind/stl/string.h>

#include <algorithm>

#include "call.hpp"
#include "names/demangle.hpp"
#include "support/text.hpp"

namespace cuload::python {
namespace {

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
    bool launch(Call& call, std::pmr::memory_resource& memory) {
        const std::shared_ptr<Meaning> now = meaning();
        const std::size_t chosen = call.choose(name_, now->overloads);
        const Overload& overload = now->overloads[chosen];
        Arrays arrays{call.device, call.stream, memory};
        const std::span<const void* const> arguments = call.pack(overload, arrays);
        const int device = arrays.device() ? *arrays.device() : code_->default_device();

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
        std::tie(launch->stream, ordering) = arrays.settle(device);
        if (!without_gil([&] { return code_->launch(launcher, *launch, arguments, ordering); })) return false;
        arrays.note_writes();
        return true;
    }

    /// Its code never changes, and it changes only its outputs.
    bool is_pure() {
        const std::shared_ptr<Meaning> now = meaning();
        const Image image = without_gil([&] { return code_->image(); });
        const auto is_contained = [&](const Overload& each) { return changes_only_arguments(each, image); };
        return !code_->is_watched() && std::ranges::all_of(now->overloads, is_contained);
    }

    const std::string& name() const noexcept { return name_; }

private:
    std::shared_ptr<Replicas> code_;
    std::string name_;
    std::optional<std::string> signature_;
    std::shared_ptr<Meaning> meaning_;
};

/// The type is made by hand, since nanobind has no vectorcall for instances, and a dict of keywords takes a tenth of a
/// launch's checks.
struct KernelObject {
    PyObject base;
    vectorcallfunc call;
    Kernel* kernel;
};

PyObject* kernel_type = nullptr;

Kernel& kernel_in(PyObject* self) { return *reinterpret_cast<KernelObject*>(self)->kernel; }

PyObject* call_kernel(PyObject* self, PyObject* const* arguments, std::size_t flags, PyObject* keywords) noexcept try {
    std::array<std::byte, 2048> stack;
    std::pmr::monotonic_buffer_resource memory{stack.data(), stack.size()};
    Call call{arguments, flags & ~PY_VECTORCALL_ARGUMENTS_OFFSET, keywords, memory};
    while (!kernel_in(self).launch(call, memory)) continue;
    Py_RETURN_NONE;
} catch (...) {
    raise_current();
    return nullptr;
}

void destroy_kernel(PyObject* self) noexcept {
    const nb::object type = nb::steal(nb::handle{self}.type());
    delete &kernel_in(self);
    PyObject_Free(self);
}

/// A method that gives what `get` makes of the kernel.
template <class Get>
nb::object method(Get get) {
    return nb::cpp_function(
        [get](nb::handle self) {
            if (!self.type().is(kernel_type)) throw Misfit{"this takes a cuload.Kernel"};
            return get(kernel_in(self.ptr()));
        },
        nb::is_method{});
}

}  // namespace

nb::object kernel_named(std::shared_ptr<Replicas> code, std::string name, std::optional<std::string> signature) {
    auto kernel = std::make_unique<Kernel>(std::move(code), std::move(name), std::move(signature));
    auto* const object = PyObject_New(KernelObject, reinterpret_cast<PyTypeObject*>(kernel_type));
    if (object == nullptr) throw nb::python_error{};
    object->call = call_kernel;
    object->kernel = kernel.release();
    return nb::steal(&object->base);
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
    static PyMemberDef members[] = {
        {"__vectorcalloffset__", Py_T_PYSSIZET, offsetof(KernelObject, call), Py_READONLY, nullptr}, {}};
    static PyType_Slot slots[] = {
        {Py_tp_doc, const_cast<char*>("A kernel, or all the overloads of a name. Call it to launch it.")},
        {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
        {Py_tp_dealloc, reinterpret_cast<void*>(destroy_kernel)},
        {Py_tp_members, members},
        {}};
    static PyType_Spec spec{"cuload.Kernel", sizeof(KernelObject), 0,
                            Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    kernel_type = PyType_FromSpec(&spec);
    if (kernel_type == nullptr) throw nb::python_error{};

    const nb::handle type = kernel_type;
    const nb::handle property = reinterpret_cast<PyObject*>(&PyProperty_Type);
    core.attr("Kernel") = type;
    type.attr("name") = property(method([](Kernel& kernel) { return kernel.name(); }));
    type.attr("generation") = property(method([](Kernel& kernel) { return kernel.meaning()->generation; }));
    type.attr("pure") = property(method([](Kernel& kernel) { return kernel.is_pure(); }));
    type.attr("overloads") = property(method([](Kernel& kernel) {
        const std::shared_ptr<Meaning> now = kernel.meaning();
        nb::list all;
        for (const Overload& each : now->overloads) all.append(describe(each));
        return nb::tuple{all};
    }));
    type.attr("__repr__") = method([](Kernel& kernel) {
        const std::shared_ptr<Meaning> now = kernel.meaning();
        return "cuload.Kernel" + printable(listed(now->overloads, SIZE_MAX, std::mem_fn(&Overload::declaration)));
    });
}

}  // namespace cuload::python

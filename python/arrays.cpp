#include "arrays.hpp"

#include <algorithm>
#include <unordered_map>

#include "dlpack.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload::python {
namespace {

/// As `framework_of` in _frameworks.py numbers them.
enum class Framework { none, torch, cupy, other };

/// What is asked of a tensor at each launch. The references are never given back, since Python may have ended by then.
struct Torch {
    /// Null before PyTorch 2.10.
    const dlpack::Exchange* exchange = nullptr;
    nb::handle tensor, to_dlpack, current_stream, is_neg, is_conj, is_grad_enabled, increment_versions, requires_grad;
    /// The module `forward_ad`, and the name of its level, which is negative while no tensor can have a tangent.
    nb::handle forward_ad, dual_level;
};

Torch torch;

/// A function of _frameworks.py.
nb::object frameworks(const char* name) {
    static PyObject* module = nullptr;  // not a guarded static: an import can let another thread in
    if (module == nullptr) module = nb::module_::import_("cuload._frameworks").release().ptr();
    return nb::handle{module}.attr(name);
}

void meet_torch() {
    const nb::object calls = frameworks("Torch")();
    const auto keep = [&](const char* name) { return nb::object{calls.attr(name)}.release(); };
    const nb::handle capsule = keep("exchange");
    const auto* const table =
        capsule.is_none() ? nullptr : static_cast<const dlpack::Exchange*>(nb::borrow<nb::capsule>(capsule).data());
    torch = {table != nullptr && table->major == 1 && table->view != nullptr ? table : nullptr,
             keep("tensor"),
             keep("to_dlpack"),
             keep("current_stream"),
             keep("is_neg"),
             keep("is_conj"),
             keep("is_grad_enabled"),
             keep("increment_versions"),
             PyUnicode_InternFromString("requires_grad"),
             keep("forward_ad"),
             PyUnicode_InternFromString("_current_level")};
}

Framework framework_of(nb::handle value) {
    static std::unordered_map<PyObject*, Framework> known;
    const nb::handle type = value.type();
    if (type.is(torch.tensor)) return Framework::torch;
    if (const auto found = known.find(type.ptr()); found != known.end()) return found->second;
    const auto framework = static_cast<Framework>(nb::cast<int>(frameworks("framework_of")(type)));
    if (framework == Framework::torch && !torch.is_neg) meet_torch();
    return known[type.inc_ref().ptr()] = framework;
}

Stream stream_from(nb::handle number) { return reinterpret_cast<Stream>(nb::cast<std::uintptr_t>(number)); }
bool is_true(nb::handle flag) { return flag.ptr() == Py_True; }

Stream torch_stream(int device) {
    if (torch.exchange == nullptr) return stream_from(torch.current_stream(device));
    void* stream = nullptr;
    if (torch.exchange->current_stream(dlpack::cuda, device, &stream) != 0) throw nb::python_error{};
    return static_cast<Stream>(stream);
}

Stream cupy_stream(int device) { return stream_from(frameworks("cupy_stream")(device)); }

const ElementType* element_in(const dlpack::Tensor& tensor) {
    return tensor.dtype.lanes == 1 ? element_coded(tensor.dtype.code, tensor.dtype.bits) : nullptr;
}

ArrayFacts facts_of(const dlpack::Tensor& tensor, bool is_read_only) {
    ArrayFacts facts{reinterpret_cast<std::uintptr_t>(tensor.data) + tensor.byte_offset,
                     element_in(tensor),
                     1,
                     true,
                     is_read_only,
                     {tensor.shape, static_cast<std::size_t>(tensor.ndim)}};
    for (int axis = tensor.ndim - 1; axis >= 0; --axis) {
        if (tensor.strides != nullptr && tensor.shape[axis] > 1)
            facts.is_contiguous &= std::cmp_equal(tensor.strides[axis], facts.count);
        facts.count *= static_cast<std::size_t>(tensor.shape[axis]);
    }
    facts.is_contiguous |= facts.count == 0;
    return facts;
}

[[noreturn]] void refuse_host(const Place& place) { place.refuse("is not on a GPU\nhint: copy it there first"); }

}  // namespace

bool is_array(nb::handle value) { return framework_of(value) != Framework::none; }

Stream stream_for_variables(int device) {
    std::vector<Stream> streams;
    for (const nb::handle each : frameworks("current_streams")(device)) streams.push_back(stream_from(each));
    return without_gil([&] { return after_all(device, streams); });
}

struct Arrays::View {
    Framework framework;
    dlpack::Tensor tensor{};
    bool is_read_only = false;
    /// Where its values will be ready, if it is neither PyTorch's nor CuPy's.
    Stream stream = nullptr;
};

Arrays::View Arrays::view(nb::handle array, const Place& place) try {
    View view{framework_of(array)};
    nb::object capsule;
    if (view.framework == Framework::cupy) {
        capsule = array.attr("__dlpack__")(nb::arg("stream") = -1);  // it orders nothing
    } else if (view.framework == Framework::other) {
        const nb::object chosen =
            chosen_stream_ ? nb::cast(reinterpret_cast<std::uintptr_t>(*chosen_stream_)) : nb::none();
        const nb::object exported = frameworks("export")(array, chosen);
        if (exported.is_none()) refuse_host(place);
        capsule = exported[0];
        view.is_read_only = is_true(exported[1]);
        view.stream = stream_from(exported[2]);
    } else if (torch.exchange == nullptr) {
        capsule = torch.to_dlpack(array);
    } else {
        if (torch.exchange->view(array.ptr(), &view.tensor) != 0) throw nb::python_error{};
        return view;
    }

    const bool is_versioned = PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned") != 0;
    const void* const contents = PyCapsule_GetPointer(capsule.ptr(), is_versioned ? "dltensor_versioned" : "dltensor");
    if (contents == nullptr) throw nb::python_error{};
    const auto* const versioned = static_cast<const dlpack::Versioned*>(contents);
    if (is_versioned && versioned->major != 1) place.refuse("comes in a newer DLPack than cuload knows");
    view.tensor = is_versioned ? versioned->tensor : *static_cast<const dlpack::Tensor*>(contents);
    view.is_read_only |= is_versioned && (versioned->flags & dlpack::Versioned::not_for_writing) != 0;
    held_.push_back(std::move(capsule));
    return view;
} catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    place.refuse(fmt::format(
        "is not a plain array in memory: {}\nhint: pass a dense array of numbers; view one of records as uint8",
        line_at(nb::str{error.value()}.c_str(), 1)));
}

const ElementType* Arrays::element_of(nb::handle array, const Place& place) {
    return element_in(view(array, place).tensor);
}

/// What DLPack does not carry.
void Arrays::check_tensor(nb::handle tensor, const ArrayFacts& facts, bool is_written, const Place& place) {
    has_tensor_ = true;
    if (is_true(torch.is_neg(tensor)))
        place.refuse("is a lazy view, whose memory is not negated yet\nhint: pass it through resolve_neg()");
    if ((facts.element == nullptr || facts.element->is_complex()) && is_true(torch.is_conj(tensor)))
        place.refuse("is a lazy view, whose memory is not conjugated yet\nhint: pass it through resolve_conj()");
    if (!is_written) return;
    if (is_true(nb::getattr(tensor, torch.requires_grad)) && is_true(torch.is_grad_enabled())) {
        place.refuse(
            "needs a gradient, and the kernel may write it behind autograd's back\nhint: make the pointer const, or "
            "launch under torch.no_grad() or in a torch.autograd.Function");
    }
    if (PyLong_AsLong(nb::getattr(torch.forward_ad, torch.dual_level).ptr()) >= 0 &&
        !torch.forward_ad.attr("unpack_dual")(tensor).attr("tangent").is_none()) {
        place.refuse(
            "has a tangent, which would stay as it is when the kernel writes it\n"
            "hint: make the pointer const, or launch in a torch.autograd.Function that has a jvp");
    }
    written_.push_back(nb::borrow(tensor));
}

std::uintptr_t Arrays::take(nb::handle array, const Type& pointer, std::string_view spelling, const Place& place) {
    const View seen = view(array, place);
    const auto [kind, device] = seen.tensor.device;
    if (kind != dlpack::cuda && kind != dlpack::cuda_managed) refuse_host(place);
    if (kind == dlpack::cuda && device_.value_or(device) != device)
        place.refuse(fmt::format("is on device {}, but the launch is on device {}", device, *device_));
    if (kind == dlpack::cuda) device_ = device;

    const ArrayFacts facts = facts_of(seen.tensor, seen.is_read_only);
    // A view of a tensor whose storage was freed has only its offset for an address.
    const std::uintptr_t lowest = seen.framework == Framework::torch ? std::uintptr_t{1} << 32 : 1;
    if (reinterpret_cast<std::uintptr_t>(seen.tensor.data) < lowest && facts.count != 0)
        place.refuse("has no memory of its own");
    if (const std::optional<std::string> misfit = array_misfit(pointer, spelling, facts)) place.refuse(*misfit);

    if (seen.framework == Framework::torch) check_tensor(array, facts, !pointer.pointee_const, place);
    if (seen.framework == Framework::other) note_stream(seen.stream);
    has_cupy_ |= seen.framework == Framework::cupy;
    return facts.address;
}

void Arrays::note_stream(Stream stream) {
    if (std::ranges::count(streams_, stream) == 0) streams_.push_back(stream);
}

std::pair<Stream, Ordering> Arrays::settle(int device) {
    if (chosen_stream_) return {*chosen_stream_, {}};
    const bool has_unknown_stream = !streams_.empty();
    Stream of_cupy = has_cupy_ ? cupy_stream(device) : nullptr;
    if (has_cupy_) note_stream(of_cupy);
    Stream stream = has_tensor_ ? torch_stream(device) : of_cupy;
    // PyTorch may be in a capture, or on a stream of its own, although no argument is its tensor.
    if (!has_tensor_ && stream == nullptr) stream = stream_from(frameworks("ambient_stream")(device));
    std::erase(streams_, stream);
    return {stream, {streams_, has_unknown_stream}};
}

void Arrays::note_writes() const {
    if (written_.empty()) return;
    const nb::object tensors = nb::steal(PyTuple_New(std::ssize(written_)));
    if (!tensors.is_valid()) throw nb::python_error{};
    for (std::size_t i = 0; i < written_.size(); ++i)
        PyTuple_SetItem(tensors.ptr(), static_cast<Py_ssize_t>(i), written_[i].inc_ref().ptr());
    torch.increment_versions(tensors);
}

}  // namespace cuload::python

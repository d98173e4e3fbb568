#pragma once

#include <memory_resource>

#include "binding.hpp"
#include "dynamic/elements.hpp"

namespace cuload::python {

/// Whether it has `__dlpack__`.
bool is_array(nb::handle value);

/// One that follows the current streams of PyTorch and CuPy. It may wait.
Stream stream_for_variables(int device);

/// The arrays of one launch, which choose its device and its stream.
class Arrays {
public:
    /// The first two are what the caller has chosen.
    Arrays(std::optional<int> device, std::optional<Stream> stream, std::pmr::memory_resource& memory)
        : device_{device}, chosen_stream_{stream}, held_{&memory}, written_{&memory}, streams_{&memory} {}

    /// Null for an element that C++ has no type for.
    const ElementType* element_of(nb::handle array, const Place& place);
    /// Checks the array against the pointer, and gives its address. `spelling` may be empty.
    std::uintptr_t take(nb::handle array, const Type& pointer, std::string_view spelling, const Place& place);

    std::optional<int> device() const noexcept { return device_; }
    /// That of the launch, and how it is ordered with those of the arrays.
    std::pair<Stream, Ordering> settle(int device);
    /// Tells autograd of the tensors that the kernel may write.
    void note_writes() const;

private:
    struct View;

    View view(nb::handle array, const Place& place);
    void note_stream(Stream stream);
    void check_tensor(nb::handle tensor, const ArrayFacts& facts, bool is_written, const Place& place);

    std::optional<int> device_;
    const std::optional<Stream> chosen_stream_;
    /// Capsules, which keep their memory alive.
    std::pmr::vector<nb::object> held_;
    std::pmr::vector<nb::object> written_;
    /// Of the arrays that are not PyTorch's.
    std::pmr::vector<Stream> streams_;
    bool has_tensor_ = false;
    bool has_cupy_ = false;
};

}  // namespace cuload::python

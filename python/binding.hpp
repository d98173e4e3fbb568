#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>
#include <thread>

#include "dynamic/replicas.hpp"

// This folder turns Python's objects into the library's terms, and back. What may stand for what is decided in
// lib/dynamic. The GIL is never held over a call to `Replicas` that takes its lock.

namespace cuload::python {

namespace nb = nanobind;
using namespace cuload::detail;

void bind_tool(nb::module_& core);
void bind_code(nb::module_& core);
void bind_kernel(nb::module_& core);

/// The `Kernel` for a name. It follows reloads.
nb::object kernel_named(std::shared_ptr<Replicas> code, std::string name, std::optional<std::string> signature);
/// As a `cuload.KernelInfo`.
nb::object describe(const Overload& overload);

/// A value that cannot stand where it was given. Python sees a `TypeError`.
struct Misfit : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// The library's hints name its options and lookups as C++ does.
std::string in_python(std::string_view message);
nb::object exception_for(const Error& error);
/// Sets Python's error to the exception in flight.
void raise_current() noexcept;

/// Unlike nanobind's, it lets a program end while a daemon thread has one.
class ReleasedGil {
public:
    ReleasedGil() = default;
    ReleasedGil(const ReleasedGil&) = delete;
    ReleasedGil& operator=(const ReleasedGil&) = delete;
    ~ReleasedGil() {
        try {
            PyEval_RestoreThread(state_);
        } catch (...) {
            // Python has ended, and unwinds this thread, which would abort the process. From 3.14 on, it waits too.
            while (true) std::this_thread::sleep_for(std::chrono::hours{1});
        }
    }

private:
    PyThreadState* state_ = PyEval_SaveThread();
};

template <class Work>
auto without_gil(Work work) {
    const ReleasedGil released;
    return work();
}

/// An argument, a variable, or a part of one, for messages. Its name is put together only for a refusal.
struct Place {
    /// Empty for an element.
    std::string_view name;
    const Place* whole = nullptr;
    std::size_t index = 0;

    std::string str() const;
    /// Throws a `Misfit`. `why` follows the name.
    [[noreturn]] void refuse(std::string_view why) const;
};

}  // namespace cuload::python

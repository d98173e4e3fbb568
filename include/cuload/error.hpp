#pragma once

#include <cuload/detail/handle.hpp>
#include <stdexcept>
#include <string>
#include <string_view>

namespace cuload {

/// Why something was refused; docs/errors.md gives the fix for each. Later releases may add causes.
enum class Cause {
    not_an_image,
    damaged,
    wrong_architecture,
    driver_too_old,
    invalid_ptx,
    resource_limit,
    undefined_symbol,
    duplicate_symbol,
    compile_failed,
    not_found,
    ambiguous,
    type_mismatch,
    out_of_range,
    too_large,
    io,
    no_driver,
    no_toolkit,
    context_lost,
    driver,
    not_relocatable,
    link_failed,
    invalid_launch,
    invalid_argument,
    internal,
};

/// The enumerator's name, as the tool's JSON spells it.
CULOAD_API std::string_view to_string(Cause cause) noexcept;

struct ErrorDetails {
    std::string hint{};
    std::string log{};
    int result = 0;
    std::string file{};
    int line = 0;
};

/// The one exception type. `what()` is the message, then the hint, then the log, and is safe to print.
class CULOAD_API Error : public std::runtime_error {
public:
    Error(Cause cause, std::string_view message, const ErrorDetails& details = {});
    Error(const Error&) noexcept = default;
    Error& operator=(const Error&) noexcept = default;
    ~Error() override;

    Cause cause() const noexcept;
    const std::string& message() const noexcept;
    const std::string& hint() const noexcept;
    /// The compiler's or linker's whole output.
    const std::string& log() const noexcept;
    /// The driver's `CUresult`, or 0 where the driver was not the one to refuse.
    int result() const noexcept;
    /// Where a compiler found the first error; empty and 0 otherwise.
    const std::string& file() const noexcept;
    int line() const noexcept;

private:
    struct Data;
    explicit Error(detail::Handle<const Data> data);

    detail::Handle<const Data> data_;
};

}  // namespace cuload

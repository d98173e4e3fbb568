#pragma once

#include <cuload/error.hpp>
#include <optional>

namespace cuload::detail {

/// Turns the log of NVRTC or nvcc into the first error's file, line and text, and a hint for the usual mistakes.
Error explain_compile_failure(std::string_view name, const std::string& log);

/// Whether the failure is only that the source uses the device runtime, and so must be relocatable.
bool wants_relocatable_code(std::string_view log);

/// The header that was not found, if that is why it failed.
std::string missing_header(std::string_view log);

/// Whether NVRTC failed for want of something that only nvcc has: host headers, or host code.
bool needs_host_compiler(const Error& error);

/// A failure in one of the toolkit's headers, placed at the `#include` of `header` in the user's own file.
Error blame_include(std::string_view file, std::string_view text, std::string_view header, const std::string& log);

/// What the compilers have said of one source, of which only one failure is reported.
class CompileFailures {
public:
    void add(const Error& error, bool by_nvcc);
    /// Empty unless both have failed.
    std::optional<Error> truest() const;

private:
    std::optional<Error> by_nvrtc_;
    std::optional<Error> by_nvcc_;
};

}  // namespace cuload::detail

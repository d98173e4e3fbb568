#pragma once

#include <cuload/compile.hpp>
#include <cuload/image.hpp>
#include <cuload/jit_options.hpp>

namespace cuload {

struct LinkOptions {
    /// The default is the current device's.
    std::optional<Arch> arch{};
    /// Prefer LTO-IR where an input offers a choice, and compile sources to it.
    bool lto = false;
    JitOptions jit{};
    /// For the source files among the inputs.
    CompileOptions compile{};
    /// Passed to nvJitLink. Those that would remove variables are refused.
    std::vector<std::string> options{};
    /// Refuse an input that would need a repair.
    bool strict = false;
    Limits limits{};
};

/// Links PTX, relocatable cubins, fatbins, host objects, archives, LTO-IR and source into one cubin.
class CULOAD_API Linker {
public:
    explicit Linker(LinkOptions options = {});
    Linker(Linker&&) noexcept = default;
    Linker& operator=(Linker&&) noexcept = default;
    ~Linker() = default;

    Linker& add(const Image& image);
    /// Adds every image in the file, which is read at once. A source file is compiled by `link`.
    /// Throws what `Image::all_from_file` does.
    Linker& add(const Path& path);

    /// The finished cubin, whose `log()` is the linker's. The device runtime is added where it is needed.
    /// Throws `undefined_symbol`, `duplicate_symbol`, `type_mismatch`, `not_relocatable`, `link_failed`, or what
    /// `Module::load` would for one input.
    Image link() const;
    /// Links under other options than the constructor's.
    Image link(const LinkOptions& options) const;

private:
    LinkOptions options_;
    std::vector<Image> images_;
    std::vector<Path> sources_;
};

}  // namespace cuload

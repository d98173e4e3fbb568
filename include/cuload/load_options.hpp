#pragma once

#include <cuload/compile.hpp>
#include <cuload/detail/members.hpp>
#include <cuload/detail/region.hpp>
#include <cuload/jit_options.hpp>
#include <cuload/limits.hpp>

namespace cuload {

/// Where something lives. With neither field: the current context, or else device 0's primary context.
struct Placement {
    /// That device's primary context.
    std::optional<int> device{};
    /// Borrowed: cuload never destroys it, and notices when its owner does.
    CUctx_st* context = nullptr;
};

/// Makes an `extern __device__` variable of the code that is loaded stand for memory that someone else owns.
struct Import {
    /// `memory` is a `Global` of a `Module`, a `Plugin` or `this_program()`, or a `Buffer`, in the same context.
    template <class Memory>
        requires requires(const Memory& memory) { memory.region(); }
    Import(std::string declared_name, const Memory& memory)
        : name{static_cast<std::string&&>(declared_name)},
          region{memory.region()},
          owned{region.described(detail::type_info<std::remove_pointer_t<decltype(memory.address())>>)} {}

    std::string name;
    /// For the library's own use.
    detail::Region region;
    Variable owned;
};

struct LoadOptions {
    /// As in `Placement`.
    std::optional<int> device{};
    CUctx_st* context = nullptr;
    JitOptions jit{};
    /// For source files.
    CompileOptions compile{};
    /// Compile only these kernels of a PTX module. Every variable stays. In a file with many images, such as a
    /// library, they also choose the image.
    std::vector<std::string> kernels{};
    /// Compile and cache each kernel of a PTX module by itself, then link. Results are the same, but
    /// registers and so speed may differ: meant for development. Falls back to the whole module.
    bool per_kernel = false;
    /// Refuse an image that needs a harmless repair, such as a byte order mark or a `.version` that is too new, and an
    /// option that has no effect. What would give a wrong result is refused without it too.
    bool strict = false;
    /// As in `ReadOptions`.
    std::optional<std::size_t> image{};
    Limits limits{};
    /// Load only the variables of PTX or source, and compile each kernel when it is first looked up. The machine code
    /// is the whole module's. There is then no one `CUmodule`, and no address for a `__constant__` variable.
    bool on_demand = false;
    /// For PTX or source. An import keeps its owner's storage alive, and follows the reloads of both sides.
    std::vector<Import> imports{};
    /// As `on_demand`, which it implies, and a source's kernels are not even optimised until they are looked up. The
    /// machine code may differ from a whole build's. It needs the toolkit's nvJitLink, or else warns and does without.
    bool on_demand_source = false;
};

}  // namespace cuload

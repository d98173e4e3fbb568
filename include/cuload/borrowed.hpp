#pragma once

#include <cuload/load_options.hpp>
#include <cuload/scope.hpp>

namespace cuload {

/// Lookups in a `CUmodule` that the application loaded, and still owns. It must stay loaded for as long as this, its
/// handles or a graph that has them are used: cuload cannot tell when it is unloaded.
class CULOAD_API Borrowed : public Scope {
public:
    /// For the library's own use.
    explicit Borrowed(detail::Handle<detail::Slot> slot) noexcept;
};

/// `image` is what the module was loaded from, and gives the source names and the types. The module is taken to be in
/// the context that `placement` means. Throws `invalid_argument` for a null module.
CULOAD_API Borrowed borrow(CUmod_st* module, const Image& image, const Placement& placement = {});
/// Without an image, names are the mangled ones, and only sizes are checked.
CULOAD_API Borrowed borrow(CUmod_st* module, const Placement& placement = {});

}  // namespace cuload

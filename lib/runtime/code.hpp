#pragma once

#include <deque>
#include <mutex>
#include <variant>

#include "image/compatibility.hpp"
#include "image/image_data.hpp"
#include "jit/dependency.hpp"
#include "jit/prepare.hpp"
#include "runtime/resident.hpp"

namespace cuload::detail {

/// One image in one context. Making it does the slow work, which stalls nobody; `load` is quick, but waits for
/// the GPU and holds up every launch meanwhile. All members need the context to be current.
class Code : public Resident {
public:
    /// What a plugin's builds add to a load.
    struct Reloading {
        bool background = false;
        DependencyList* read = nullptr;
        PrecompiledHeaders* precompiled = nullptr;
    };

    /// Prepares the inputs for the context's device, and runs the driver's JIT if that is still needed.
    Code(const std::variant<Image, std::vector<Path>>& inputs, const Context& context, const LoadOptions& options,
         const Reloading& reloading);

    void load();

    const Image& image() const noexcept { return image_; }
    const std::string& log() const noexcept { return log_; }

    /// Null on a miss. Where the image was not wholly understood, the driver is asked too.
    const Variable* find_variable(std::string_view name) const;
    /// `assumed` are the parameters to report for a kernel that only the driver knows.
    const KernelInfo* find_kernel(std::string_view name, std::vector<Parameter> assumed = {}) const;

    bool lists_every_variable() const;

    CUdeviceptr address_of(const Variable& variable) const;
    CUfunction function_of(const KernelInfo& kernel) const;

private:
    void take(const Prepared& prepared);
    void load_once();
    bool is_understood() const;
    [[noreturn]] void refuse(CUresult result, const std::string& log) const;

    LoadOptions options_;
    Task task_;
    Preparation preparation_;
    Image image_;
    std::string log_;

    mutable std::mutex mutex_;
    mutable std::deque<Variable> unlisted_variables_;
    mutable std::deque<KernelInfo> unlisted_kernels_;
};

}  // namespace cuload::detail

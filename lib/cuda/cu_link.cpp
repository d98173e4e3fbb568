#include "cuda/context.hpp"
#include "cuda/jit_settings.hpp"
#include "cuda/linkers.hpp"

namespace cuload::detail {
namespace {

CUjitInputType driver_input_type(LinkItem::Type type) {
    switch (type) {
        case LinkItem::Type::ptx: return CU_JIT_INPUT_PTX;
        case LinkItem::Type::cubin: return CU_JIT_INPUT_CUBIN;
        case LinkItem::Type::library: return CU_JIT_INPUT_LIBRARY;
        default: return CU_JIT_INPUT_FATBINARY;
    }
}

Linked run_driver_link(const Driver& cuda, std::span<const LinkItem> items, JitSettings& settings) {
    CUlinkState state = nullptr;
    expect_success(cuda.link_create(settings.count(), settings.keys(), settings.values(), &state), "start a link");
    const std::unique_ptr<CUlinkState_st, PFN_cuLinkDestroy_v5050> owner{state, cuda.link_destroy};

    Linked linked;
    CUresult result = CUDA_SUCCESS;
    for (std::size_t i = 0; i < items.size() && result == CUDA_SUCCESS; ++i) {
        const LinkItem& item = items[i];
        const std::size_t size = item.data.size() + (item.type == LinkItem::Type::ptx ? 1 : 0);
        result = cuda.link_add(state, driver_input_type(item.type), const_cast<std::byte*>(item.data.bytes().data()),
                               size, item.name.c_str(), 0, nullptr, nullptr);
        if (result != CUDA_SUCCESS) linked.culprit = i;
    }
    void* cubin = nullptr;
    std::size_t size = 0;
    if (result == CUDA_SUCCESS) result = cuda.link_complete(state, &cubin, &size);
    if (is_context_failure(result)) fail_in_driver(result, "link");

    linked.result = result;
    linked.log = settings.error_log();
    if (result == CUDA_SUCCESS) {
        linked.log += settings.info_log();
        linked.cubin = Blob::copy_of(Bytes{static_cast<const std::byte*>(cubin), size});
    }
    return linked;
}

}  // namespace

Linked link_with_driver(std::span<const LinkItem> items, Arch arch, const DriverFlags& flags, Verbose verbose) {
    const ContextScope scope{resolve_context({}), "the linker"};
    std::size_t bytes = 0;
    for (const LinkItem& item : items) bytes += item.data.size();

    LogSizes sizes;
    if (verbose == Verbose::yes) sizes.info = 4 * sizes.info + bytes / 8;
    for (;; sizes.errors *= LogSizes::growth) {
        JitSettings settings{sizes, flags};
        if (verbose == Verbose::yes) settings.set_verbose();
        if (arch.sm() != default_device().arch.sm()) settings.set_target(arch);
        Linked linked = run_driver_link(scope.cuda, items, settings);
        if (!settings.lost_errors()) return linked;
    }
}

}  // namespace cuload::detail

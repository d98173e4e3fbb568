#include <fcntl.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>

#include "gpu/gpu.hpp"
#include "support/files.hpp"

namespace {

/// Every byte that the kernels of sharing.cu produce, after each of them, and what they print.
std::string everything_from(const Module& module) {
    std::vector<float> coefficients(16000);
    for (std::size_t i = 0; i < coefficients.size(); ++i) coefficients[i] = std::sin(static_cast<float>(i));
    module.global<float[16000]>("coefficients").write(coefficients);
    module.global<int[]>("offsets").slice(383, 1).write({9});
    const Buffer<float> data{64};
    data.write(std::span{coefficients}.subspan(100, 64));

    const Folder folder;
    std::fflush(stdout);
    const detail::Descriptor terminal{::dup(STDOUT_FILENO)};
    ::dup2(detail::Descriptor{::creat((folder / "printed").c_str(), S_IRWXU)}.get(), STDOUT_FILENO);
    std::string all;
    for (const char* const name :
         {"constants", "globals", "shared_memory", "choose", "pointers", "constants", "prints"}) {
        module.kernel<void(float*)>(name)({.block = 64, .shared_bytes = 256}, data);
        all += detail::as_text(std::as_bytes(std::span<const float>{data.read()}));
        all += detail::as_text(module.global<std::byte[]>("total").read());
        all += detail::as_text(module.global<std::byte[]>("history").read());
    }
    ok(cudaDeviceSynchronize());
    std::fflush(stdout);
    ::dup2(terminal.get(), STDOUT_FILENO);

    const std::string printed = contents(folder / "printed");
    CHECK(printed.starts_with("sharing "));
    CHECK(std::isfinite(data.read()[7]));
    return all + printed;
}

}  // namespace

GPU_TEST("kernels compiled one by one give the driver's results, bit for bit") {
    const Image ptx = built_image("sharing.ptx");
    const std::string reference = everything_from(Module::load(ptx, {.jit = {.backend = Backend::driver}}));
    CHECK(everything_from(Module::load(ptx)) == reference);
    for (const Backend backend : {Backend::automatic, Backend::toolkit}) {
        const Module pieces = Module::load(ptx, {.jit = {.backend = backend}, .per_kernel = true});
        for (const std::string& warning : pieces.warnings()) FAIL_CHECK(warning);
        CHECK(everything_from(pieces) == reference);
    }
    for (const Backend backend : {Backend::driver, Backend::toolkit})
        CHECK(everything_from(Module::load(ptx, {.jit = {.backend = backend}, .on_demand = true})) == reference);
    const Module names = Module::load(built("names.ptx"), {.per_kernel = true});
    CHECK(names.warnings().empty());
    CHECK(run_once(names) == 21);
    CHECK(names.global<int>("managed_total").read() == 12);
}

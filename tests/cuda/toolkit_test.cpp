#include "cuda/toolkit.hpp"

#include "harness/harness.hpp"

namespace {

detail::Toolkit toolkit_of(const Folder& root, std::initializer_list<const char*> files) {
    for (const char* const file : files) root.write(file, "");
    return detail::toolkit_at(root.path());
}

using Paths = std::vector<std::string>;

}  // namespace

TEST_CASE("a toolkit is found in a system layout, with libcu++ where CUDA 13 keeps it") {
    const Folder root;
    const auto found =
        toolkit_of(root, {"bin/ptxas", "lib64/libnvrtc.so.13", "lib64/libnvJitLink.so.13", "lib64/libcudadevrt.a",
                          "include/cuda_fp16.h", "include/cccl/cuda/std/cstdint"});
    CHECK(found.nvrtc == root / "lib64/libnvrtc.so.13");
    CHECK(found.device_runtime == root / "lib64/libcudadevrt.a");
    CHECK(found.include_paths == Paths{root / "include", root / "include/cccl"});
}

TEST_CASE("a toolkit is found in a conda layout, without the environment's other headers") {
    const Folder root;
    for (const char* const target : {"x86_64", "sbsa"})
        root.write("targets/" + std::string{target} + "-linux/include/cuda_fp16.h", "");
    const auto found = toolkit_of(root, {"bin/ptxas", "lib/libnvrtc.so.12", "include/zlib.h"});
    CHECK(found.ptxas == root / "bin/ptxas");
    REQUIRE(found.include_paths.size() == 1);
    CHECK(found.include_paths[0].starts_with(root / "targets/"));
}

TEST_CASE("a toolkit is found in either layout of wheels, and two releases are never mixed") {
    const Folder root;
    const auto twelve =
        toolkit_of(root, {"cuda_nvrtc/lib/libnvrtc.so.12", "nvjitlink/lib/libnvJitLink.so.12", "cuda_nvcc/bin/ptxas",
                          "cuda_runtime/include/cuda_fp16.h", "cuda_cccl/include/cuda/std/cstdint"});
    CHECK(twelve.nvjitlink == root / "nvjitlink/lib/libnvJitLink.so.12");
    CHECK(twelve.include_paths == Paths{root / "cuda_runtime/include", root / "cuda_cccl/include"});

    const auto thirteen = toolkit_of(root, {"cu13/lib/libnvrtc.so.13"});
    CHECK(thirteen.nvrtc == root / "cu13/lib/libnvrtc.so.13");
    CHECK(thirteen.nvjitlink.empty());
    CHECK(detail::toolkit_at(root / "absent").empty());
}

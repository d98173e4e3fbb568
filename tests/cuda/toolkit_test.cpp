#include "cuda/toolkit.hpp"

#include <cuload/cuload.h>

#include <filesystem>

#include "harness/harness.hpp"
#include "platform/process.hpp"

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

CHILD_TEST("configured") {
    const Folder folder;
    const std::filesystem::path nvrtc = detail::environment("NVRTC");
    for (const auto& each : std::filesystem::directory_iterator{nvrtc.parent_path()}) {
        if (has(each.path().filename().string(), "libnvrtc"))
            std::filesystem::create_symlink(each, folder / each.path().filename());
    }
    ::unsetenv("CULOAD_CACHE_DIR");
    std::filesystem::current_path(folder.path());
    configure({.toolkit = ".", .cache = false});
    cuload_options* const options = cuload_options_new();
    REQUIRE(cuload_options_set(options, "cache-dir", "cache", nullptr));
    REQUIRE(cuload_configure(options, nullptr));
    std::filesystem::current_path("/");

    const std::string file = folder.write("a.cu", "__device__ int a;");
    CHECK(compile_file(file, {.arch = "sm_90"}).compiled_by().at(0).starts_with("NVRTC"));
    CHECK(system_info().toolkit_root == folder.path());
    CHECK(cache_info().directory == folder / "cache");
    CHECK(!cache_info().enabled);
    const Setting on{"CULOAD_CACHE", "1"};
    compile_file(file, {.arch = "sm_90"});
    CHECK(cache_info().entries == 1);

    CHECK_REFUSED(configure({.cache = true}), invalid_argument, "after");
    CHECK(!cuload_configure(options, nullptr));
    cuload_options_free(options);
}

CHILD_TEST("configured against the environment") {
    configure({.toolkit = "/configured", .cache_directory = "/configured"});
    CHECK(cache_info().directory == detail::environment("CULOAD_CACHE_DIR"));
    CHECK_REFUSED(compile("int a;", "a.cu", {.arch = "sm_90"}), no_toolkit, "/from/environment lacks");
}

TEST_CASE("configure names a folder that has only NVRTC, and a cache, until the first call needs either") {
    expect_quiet_success("configured", "CULOAD_TOOLKIT= NVRTC=" + system_info().nvrtc);
}

TEST_CASE("the environment wins over configure, and a toolkit that is not there is named") {
    expect_quiet_success("configured against the environment", "CULOAD_TOOLKIT=/from/environment");
}

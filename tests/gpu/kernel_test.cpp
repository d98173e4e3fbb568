#include "gpu/gpu.hpp"

namespace {

struct alignas(64) Wide {
    long long a, b;
};

struct Large {
    int values[2000];
};

Module launches() { return Module::load(built("launches.fatbin")); }

}  // namespace

GPU_TEST("arguments of every size and alignment arrive") {
    const Module module = launches();
    const Buffer<double> real{1};
    module.kernel<void(double*, char, double, short, float, std::size_t)>("mixed")({}, real, 1, 0.5, 20, 0.25F, 300);
    CHECK(real.read()[0] == 321.75);

    const Buffer<long long> sum{1};
    module.kernel<void(char, Wide, long long*)>("over_aligned")({}, 1, {20, 300}, sum);
    CHECK(sum.read()[0] == 321);

    const Buffer<int> last{1};
    Large large{};
    large.values[1999] = 7;
    module.kernel<void(Large, int*)>("large")({}, large, last);
    CHECK(last.read()[0] == 7);

    const Buffer<unsigned> sizes{6};
    module.kernel<void(unsigned*)>("shape")({.grid = {2, std::size_t{3}, 4L}, .block = dim3{5, 6, 7}}, sizes);
    CHECK(sizes.read() == std::vector<unsigned>{2, 3, 4, 5, 6, 7});
}

GPU_TEST("the limit on shared memory is raised by itself and never lowered") {
    const Module module = launches();
    const Buffer<int> out{1};
    const auto use = [&](int bytes) {
        module.kernel<void(int*, int)>("last_shared")({.shared_bytes = bytes}, out, bytes / 4);
        CHECK(out.read()[0] == bytes / 4);
    };
    use(64 << 10);
    use(50 << 10);
    const AnyKernel kernel = module.any_kernel("last_shared");
    CHECK(kernel.attributes().max_dynamic_shared_bytes == 64 << 10);
    CHECK(kernel.max_blocks_per_multiprocessor(32, 64 << 10) < kernel.max_blocks_per_multiprocessor(32));
    kernel.set_shared_carveout(50);
    CHECK(kernel.attributes().shared_carveout == 50);
    CHECK(module.any_kernel("bounded").best_occupancy().block == 64);
}

GPU_TEST("the blocks of a cooperative launch meet") {
    const Module module = launches();
    const Buffer<unsigned> out{32};
    module.kernel<void(unsigned*)>("meet")({.grid = 32, .block = 64, .cooperative = true}, out);
    CHECK(out.read() == std::vector<unsigned>(32, 32));
}

SM_90_TEST("clusters and raw attributes work") {
    const Module module = launches();
    const Buffer<unsigned> out{32};
    const auto cluster_size = module.kernel<void(unsigned*)>("cluster_size");
    cluster_size({.grid = 8, .cluster = 4}, out);
    CHECK(out.read()[0] == 4);
    CHECK(cluster_size.max_active_clusters({.grid = 8, .cluster = 4}) > 0);

    std::array<cudaLaunchAttribute, 1> attributes{};
    attributes[0].id = cudaLaunchAttributeClusterDimension;
    attributes[0].val.clusterDim = {2, 1, 1};
    cluster_size({.grid = 8, .attributes = attributes}, out);
    CHECK(out.read()[0] == 2);

    CHECK_REFUSED(cluster_size({.grid = 6, .cluster = 4}, out), invalid_launch, "not a multiple");
    CHECK_REFUSED(cluster_size({.grid = 16, .cluster = 16}, out), invalid_launch, "16 blocks", "limit of 8");
    cluster_size.allow_large_clusters();
    cluster_size({.grid = 16, .cluster = 16}, out);
    CHECK(out.read()[0] == 16);
}

GPU_TEST("a refused launch names the limit that it broke, and harms nothing") {
    const Module module = launches();
    const auto nothing = module.kernel<void()>("nothing");
    CHECK_REFUSED(nothing({.grid = 0}), invalid_launch, "grid.x is 0");
    CHECK_REFUSED(nothing({.grid = {1, 70000}}), invalid_launch, "grid.y is 70000", "65535");
    CHECK_REFUSED(nothing({.grid = (1LL << 32) + 1}), invalid_launch, "4294967297");
    CHECK_REFUSED(nothing({.block = {64, 32}}), invalid_launch, "2048 threads", "1024");
    CHECK_REFUSED(nothing({.shared_bytes = 1 << 20}), invalid_launch, "1048576 bytes");
    CHECK_REFUSED(nothing({.grid = 1 << 20, .cooperative = true}), invalid_launch, "cooperative", "resident");
    const Buffer<int> out{128};
    CHECK_REFUSED(module.kernel<void(int*)>("bounded")({.block = 128}, out), invalid_launch, "limit of 64",
                  "__launch_bounds__");
    module.kernel<void(int*)>("bounded")({.block = 64}, out);
    CHECK(out.read()[63] == 1);
}

GPU_TEST("a kernel that requires a block gets it from occupancy, and a launch with another is told the number") {
    const Module module = Module::load(CULOAD_SAMPLES "/triton_add.ptx");
    const auto add = module.kernel<void(float*, float*, float*, int, void*, void*)>("add");
    const Buffer<float> data{8};
    data.fill(2);
    CHECK(add.best_occupancy().block == 128);
    CHECK_REFUSED(add({.block = 256}, data, data, data, 8, nullptr, nullptr), invalid_launch, "256 x 1 x 1",
                  "128 x 1 x 1");
    add({.block = present(add.info().required_block)}, data, data, data, 8, nullptr, nullptr);
    CHECK(data.read().back() == 4);
}

GPU_TEST("a grid sync is launched cooperatively unasked, or refused if the grid does not fit") {
    const auto meet = launches().kernel<void(unsigned*)>("meet");
    const Buffer<unsigned> out{32};
    CHECK_REFUSED(meet({.grid = 1 << 20}, out), invalid_launch, "resident", "CU_LAUNCH_ATTRIBUTE_COOPERATIVE");
    meet({.grid = 32, .block = 64}, out);
    CHECK(out.read() == std::vector<unsigned>(32, 32));
}

GPU_TEST("a borrowed module's kernels are checked against what the driver says") {
    const Module owner = Module::load(built("launches.fatbin"));
    const Buffer<int> out{1};
    borrow(owner.native()).kernel<void(int*, int)>("last_shared")({.shared_bytes = 16}, out, 4);
    CHECK(out.read().front() == 4);
    CHECK_REFUSED(borrow(owner.native()).kernel<void(int*)>("last_shared"), type_mismatch, "2 parameters");
    CHECK(borrow(owner.native(), built_image("launches.fatbin")).any_kernel("mixed").info().params.size() == 6);
}

#include <algorithm>
#include <numeric>

#include "gpu/gpu.hpp"

namespace {

struct Params {
    float gain;
    int mode;
    const float* source;
};

struct Rgb {
    unsigned char r, g, b;
    friend bool operator==(const Rgb&, const Rgb&) = default;
};

Module variables() { return Module::load(built("variables.fatbin")); }

}  // namespace

GPU_TEST("kernels see what was written, whole, in rows and in slices") {
    const Module module = variables();
    const auto table = module.global<float[36]>("table");
    float rows[18][2];
    std::iota(&rows[0][0], &rows[0][0] + 36, 0.0F);
    table.write(rows);
    table.slice(4, 2).write({40.0F, 50.0F});
    module.global<Params>("params").write({2, 5, nullptr});

    const Buffer<float> out{1};
    module.kernel<void(float*)>("apply")({}, out);
    CHECK(out.read()[0] == 100.5F);
    CHECK(table.slice(3, 4).read() == std::vector<float>{3, 40, 50, 6});
    CHECK(module.global<Params>("params").read().mode == 5);
    CHECK(module.global<double>("precise").read() == -2.5);
    CHECK(module.global<bool[]>("flags").read() == std::vector<bool>(3));
    CHECK(module.global<int*>("self_pointer").read() == module.global<int>("negative").address());
}

GPU_TEST("a table of pointers leads a kernel to a variable") {
    const Module module = variables();
    const std::vector<const float*> pointers(20, module.global<float[]>("weights").address() + 1);
    module.global<void* [20]>("frames").write(pointers);
    const Buffer<float> out{1};
    module.kernel<void(int, float*)>("follow")({}, 19, out);
    CHECK(out.read()[0] == 0.25F);
}

GPU_TEST("a managed variable is shared with the host") {
    const Module module = variables();
    const auto total = module.global<float[4]>("shared_total");
    total.fill(1.5F);
    module.kernel<void()>("accumulate")({.block = 4});
    CHECK(total.read() == std::vector<float>(4, 2.5F));
    CHECK(total.address()[3] == 2.5F);
    CHECK(total.info().space == Space::managed);
}

GPU_TEST("fills and device copies cover exactly their range") {
    const Module module = variables();
    const auto pixels = module.global<Rgb[]>("pixels");
    pixels.slice(1, 35).fill({1, 2, 3});
    const std::vector<Rgb> filled = pixels.read();
    CHECK(std::ranges::count(filled, Rgb{1, 2, 3}) == 35);
    CHECK(filled.front() == Rgb{});
    CHECK(filled.back() == Rgb{});

    const auto table = module.global<float[]>("table");
    const Buffer<float> buffer{8};
    buffer.copy_from(module.global<float[]>("weights"));
    table.fill(9);
    table.slice(1, 8).copy_from(buffer);
    CHECK(table.slice(0, 4).read() == std::vector<float>{9, 0.5F, 0.25F, 0});
    table.slice(8, 2).copy_to(buffer.data());
    CHECK(buffer.slice(0, 2).read() == std::vector<float>{0, 9});
}

GPU_TEST("the source of a queued write may change at once, pinned or not, small or large") {
    const auto large = variables().global<int[]>("large");
    const TestStream stream;
    void* memory = nullptr;
    ok(cudaMallocHost(&memory, large.size() * sizeof(int)));
    std::vector<int> pageable(large.size());
    for (int* const source : {static_cast<int*>(memory), pageable.data()}) {
        for (const std::size_t count : {std::size_t{4}, std::size_t{5000}, large.size()}) {
            const std::span values{source, count};
            large.fill(0);
            std::ranges::fill(values, 7);
            stream.stall();
            large.slice(0, count).write_async(values, stream);
            std::ranges::fill(values, -1);
            CHECK(std::ranges::count(large.read(stream), 7) == count);
        }
    }
    ok(cudaFreeHost(memory));
}

GPU_TEST("a captured write is a snapshot that every replay writes again") {
    const Module module = variables();
    const auto negative = module.global<int>("negative");
    const auto pixels = module.global<Rgb[]>("pixels");
    const TestStream stream;
    int value = 42;
    const Graph graph{stream, [&] {
                          negative.write_async(value, stream);
                          pixels.fill_async({4, 5, 6}, stream);
                          CHECK_REFUSED(negative.read(stream), invalid_argument, "captured", "_async");
                      }};
    value = 0;
    CHECK(negative.read() == -7);
    for (int replay = 0; replay < 2; ++replay) {
        graph.replay();
        CHECK(negative.read() == 42);
        negative.write(1);
    }
    CHECK(pixels.read().back() == Rgb{4, 5, 6});
}

GPU_TEST("wrong host types are refused on a loaded module") {
    struct Swapped {
        int mode;
        float gain;
        const float* source;
    };
    const Module module = variables();
    CHECK_REFUSED(module.global<Swapped>("params"), type_mismatch, "field 'gain'");
    CHECK_REFUSED(module.global<long long>("precise"), type_mismatch, ".f64");
    CHECK(module.global<Swapped>("unrecorded").read().mode == 0);
    CHECK_REFUSED(Buffer<char>{std::size_t{1} << 50}, resource_limit, "out of memory");
}

#include "gpu/gpu.hpp"

GPU_TEST("a batch writes what was set and nothing between, on any stream and under capture") {
    const Module module = Module::load(built("variables.fatbin"));
    const auto table = module.global<float[]>("table");
    const auto after = module.global<float[4]>("after_table");
    const auto negative = module.global<int>("negative");
    const auto managed = module.global<float[4]>("shared_total");
    const Buffer<float> buffer{2};
    const TestStream stream;

    Batch batch;
    const auto set_all = [&] {
        for (std::size_t i = 0; i < 32; i += 2) batch.set(table.slice(i, 1), {static_cast<float>(i)});
        batch.set(table.slice(34, 2), {1.0F, 2.0F})
            .set(table.slice(35, 1), {3.0F})
            .set(after, {4.0F, 4.0F, 4.0F, 4.0F});
        batch.set(negative, 5).set(managed.slice(1, 1), {6.0F}).set(buffer, {7.0F, 8.0F});
    };
    const auto verify_and_reset = [&] {
        const std::vector<float> values = table.read(stream);
        for (std::size_t i = 0; i < 34; ++i) CHECK(values[i] == (i % 2 == 0 && i < 32 ? static_cast<float>(i) : -1));
        CHECK(values[34] == 1);
        CHECK(values[35] == 3);
        CHECK(after.read()[3] + static_cast<float>(negative.read()) + managed.read()[1] + buffer.read()[1] == 23);
        CHECK(batch.empty());
        table.fill(-1);
        after.fill(0);
        negative.write(0);
    };

    table.fill(-1);
    set_all();
    batch.submit();
    verify_and_reset();

    set_all();
    stream.stall();
    batch.submit(stream);
    batch.set(table.slice(0, 1), {99.0F}).clear();
    verify_and_reset();

    const Graph graph{stream, [&] {
                          set_all();
                          batch.submit(stream);
                      }};
    for (int replay = 0; replay < 2; ++replay) {
        graph.replay();
        verify_and_reset();
    }
}

GPU_TEST("a batch joins all of a module's constants, and a kernel reads them every time") {
    const Module module = Module::load(built("variables.fatbin"));
    Batch batch;
    for (const Variable& variable : module.image().variables()) {
        if (variable.space == Space::managed) continue;
        batch.set(module.global<std::byte[]>(variable.symbol), std::vector<std::byte>(variable.size));
    }
    batch.submit();

    const auto params = module.global<std::byte[]>("params");
    const auto table = module.global<float[]>("table");
    const auto apply = module.kernel<void(float*)>("apply");
    const Buffer<float> out{500};
    const TestStream stream;
    const float gain = 2;
    for (std::size_t i = 0; i < out.size(); ++i) {
        batch.set(params.slice(0, 4), std::as_bytes(std::span{&gain, 1}))
            .set(table.slice(0, 1), {static_cast<float>(i)});
        batch.set(table.slice(9, 1), {0.0F}).set(table.slice(20, 1), {0.0F}).submit(stream);
        apply({.stream = stream}, out.data() + i);
    }
    const std::vector<float> seen = out.read(stream);
    for (std::size_t i = 0; i < seen.size(); ++i) REQUIRE(seen[i] == 2 * static_cast<float>(i));
}

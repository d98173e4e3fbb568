#include "fake/clean.hpp"

FAKE_TEST("code is unloaded at the death of its last owner, and no sooner") {
    Global<int> launches;
    {
        const Module module = Module::load(built("basic.cubin"));
        launches = module.global<int>("launches");
        module.kernel<void(float*)>("run")({}, nullptr);
    }
    CHECK(fake::state().modules == 1);
    CHECK(launches.read() == 1);
    launches = {};
    CHECK(fake::state().modules == 0);
}

FAKE_TEST("a release during a capture waits for the next load") {
    std::optional<Module> module = Module::load(built("basic.cubin"));
    std::optional<Buffer<int>> buffer{std::in_place, 4};
    fake::change([](fake::State& state) { state.capturing = true; });
    module.reset();
    buffer.reset();
    CHECK(collect() == 0);
    CHECK(fake::state().modules + fake::state().allocations == 2);

    fake::change([](fake::State& state) { state.capturing = false; });
    const Module next = Module::load(built("basic.cubin"));
    CHECK(fake::state().modules + fake::state().allocations == 1);
}

FAKE_TEST("a graph keeps the code that it captured, and lets go without calling the driver") {
    {
        const Module launched = Module::load(built("basic.cubin"));
        const Module written = Module::load(built("basic.cubin"));
        fake::change([](fake::State& state) { state.capturing = true; });
        launched.kernel<void(float*)>("run")({.stream = fake::stream()}, nullptr);
        written.global<float>("bias").write_async(1, fake::stream());
        CHECK_REFUSED(written.global<float>("bias").write(1, fake::stream()), invalid_argument, "captured");
        fake::change([](fake::State& state) { state.capturing = false; });
    }
    CHECK(collect() == 0);
    CHECK(fake::state().modules == 2);
    fake::destroy_graphs();
    CHECK(collect() == 2);
}

FAKE_TEST("what a graph held is freed with no call to collect, by the next buffer or the last handle") {
    const auto run = Module::load(built("basic.cubin")).kernel<void(float*)>("run");
    auto* const node = reinterpret_cast<CUgraphNode>(fake::stream());
    const auto capture = [&](const Buffer<float>& buffer) {
        fake::change([&](fake::State& state) {
            state.capturing = true;
            state.last_node = node;
        });
        run({.stream = fake::stream()}, buffer);
        fake::change([](fake::State& state) { state.capturing = false; });
    };
    for (int round = 0; round < 1000; ++round) {
        const Buffer<float> captured{1};
        REQUIRE(fake::state().allocations == 1);
        capture(captured);
        run.update_node(nullptr, node, {}, Buffer<float>{1});
        REQUIRE(fake::state().allocations == 2);
        fake::destroy_graphs();
    }
    CHECK(fake::state().allocations == 0);

    capture(Buffer<float>{1});
    fake::destroy_graphs();
    CHECK_REFUSED(run.update_node(nullptr, node, {}, nullptr), invalid_argument, "did not make that node", "native()");
    const Buffer<float> next{1};
    CHECK(fake::state().allocations == 1);
}

FAKE_TEST("a primary context that the program owns is retained for as long as there is a handle, and not for a graph") {
    for (int round = 0; round < 1000; ++round) {
        const auto run = Module::load(built("basic.cubin")).kernel<void(float*)>("run");
        REQUIRE(fake::state().retains == 1);
        const Buffer<float> buffer{1};
        REQUIRE(fake::state().retains == 2);
    }
    CHECK(fake::state().retains == 0);
    {
        const Plugin plugin{built("basic.ptx")};
        fake::change([](fake::State& state) { state.capturing = true; });
        plugin.pin().kernel<void(float*)>("run")({.stream = fake::stream()}, nullptr);
        fake::change([](fake::State& state) { state.capturing = false; });
    }
    CHECK((fake::state().retains == 0 && fake::state().modules + fake::state().libraries == 1));
    fake::destroy_graphs();
}

FAKE_TEST("a primary context that cuload had to start stays") {
    fake::change([](fake::State& state) {
        state.primary_is_off = true;
        ++state.context_id;
    });
    for (int round = 0; round < 2; ++round) Module::load(built("basic.cubin"));
    CHECK(fake::state().retains == 1);
    fake::change([](fake::State& state) { state.retains = 0; });
}

FAKE_TEST("whichever call fails, the error is the library's and nothing leaks") {
    const auto job = [](Backend backend) {
        const auto modules = Module::load_all(std::vector<Path>{built("basic.ptx"), built("basic.fatbin")},
                                              {.jit = {.backend = backend, .threads = 1}});
        const Buffer<float> buffer{4};
        buffer.copy_from(modules[0].global<float[4]>("gain"));
        modules[1].kernel<void(float*)>("run")({.shared_bytes = 60'000, .stream = fake::stream()}, buffer);
        Batch{}.set(modules[1].global<float>("bias"), buffer.read()[0]).submit();
    };
    for (const Backend backend : {Backend::automatic, Backend::driver}) {
        int failures = 0;
        for (long call = 1; fake::state().failing_call == 0; ++call) {
            fake::fail_call(call);
            failures += thrown_by([&] { job(backend); }) ? 1 : 0;
            const fake::State after = fake::state();
            REQUIRE(after.modules + after.libraries + after.allocations == 0);
            REQUIRE(fake::current_context() == nullptr);
        }
        fake::change([](fake::State& state) { state.failing_call = 0; });
        CHECK(failures > 10);
    }
}

FAKE_TEST("the driver's results become causes") {
    const Module module = Module::load(built("basic.cubin"));
    const auto bias = module.global<float>("bias");
    fake::fail_call(1, CUDA_ERROR_ILLEGAL_ADDRESS);
    CHECK_REFUSED(bias.read(), context_lost, "bias", "earlier kernel", "CUDA_ERROR_ILLEGAL_ADDRESS");
    fake::fail_call(1, CUDA_ERROR_OUT_OF_MEMORY);
    CHECK_REFUSED(Module::load(built("basic.cubin")), resource_limit, "basic.cubin", "device 0 (Fake, sm_90)");
    fake::fail_call(1, CUDA_ERROR_INVALID_IMAGE);
    CHECK(present(thrown_by([] { Module::load(built("basic.cubin")); })).result() == 200);
}

FAKE_TEST("a reset context is noticed by its id, and only its libraries are released") {
    std::optional<Module> module = Module::load(built("basic.ptx"), {.jit = {.backend = Backend::driver}});
    fake::change([](fake::State& state) { ++state.context_id; });
    CHECK_REFUSED(module->global<float>("bias"), context_lost, "reset");
    module.reset();
    CHECK(fake::state().libraries == 0);
    CHECK(Module::load(built("basic.cubin")).global<float>("bias").read() == 0.25F);
}

FAKE_TEST("a bad image never reaches the driver") {
    const std::string fatbin = contents(built("basic.fatbin"));
    const Folder folder;
    fake::fail_call(1);
    CHECK_REFUSED(Module::load(folder.write("cut", fatbin.substr(0, fatbin.size() - 1))), damaged, "cut short");
    CHECK_REFUSED(Module::load(built("caller.cubin")), undefined_symbol, "store_value");
    CHECK_REFUSED(Module::load(built("basic_sm80.cubin")), wrong_architecture, "device 0 (Fake, sm_90)", "sm_80");
    CHECK(fake::state().failing_call != 0);
}

FAKE_TEST("a cubin of an ABI newer than the reader goes to the driver all the same") {
    std::string cubin = contents(built("basic_sm80.cubin"));
    cubin[8] = 9;
    CHECK(Module::load(image_of(cubin)).global<float>("bias").read() == 0.25F);
}

FAKE_TEST("a graph keeps each buffer whose address it captured, however the address travelled") {
    const Module module = Module::load(built("variables.cubin"));
    {
        const Buffer<float> argument{8};
        const Buffer<float> written{8};
        const Buffer<float> source{4};
        const Buffer<float> unused{8};
        fake::change([](fake::State& state) { state.capturing = true; });
        module.kernel<void(float*)>("apply")({.stream = fake::stream()}, argument.data() + 7);
        module.global<void*[]>("frames").slice(0, 1).write_async({written.data()}, fake::stream());
        module.global<float[4]>("after_table").copy_from_async(source.data(), fake::stream());
        fake::change([](fake::State& state) { state.capturing = false; });
    }
    CHECK(fake::state().allocations == 3);
    fake::destroy_graphs();
    CHECK(collect() == 3);
}

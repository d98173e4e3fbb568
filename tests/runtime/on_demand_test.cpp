#include <fmt/core.h>

#include <latch>
#include <set>
#include <thread>

#include "fake/clean.hpp"

namespace {

const LoadOptions on_demand{.jit = {.backend = Backend::driver}, .on_demand = true};

/// Kernels k0, k1 and so on, which each count in `counter` and read the constant `input`.
std::string many(int kernels, std::string_view more = "") {
    std::string text = fmt::format(".global .u32 counter; .const .u32 input = 7; .const .u32 unread; {}", more);
    for (int i = 0; i < kernels; ++i)
        text += fmt::format(
            ".visible .entry k{}() {{ .reg .b32 r; ld.const.u32 r, [input]; red.global.add.u32 [counter], r; ret; }}",
            i);
    return ptx_module(text);
}

int seen_by(const Scope& code, std::string_view kernel) {
    code.kernel<void()>(kernel)({});
    return fake::state().input_seen;
}

void wait_for_libraries(int count) {
    for (int tries = 0; tries < 6000 && fake::state().libraries != count; ++tries) {
        std::this_thread::sleep_for(std::chrono::milliseconds{5});
        collect();
    }
    REQUIRE(fake::state().libraries == count);
}

}  // namespace

FAKE_TEST("a load on demand makes the variables, a lookup its kernel, and a launch nothing") {
    const Module module = Module::load(image_of(many(3)), on_demand);
    CHECK(module.warnings().empty());
    module.global<int>("counter").write(10);
    CHECK(fake::state().libraries == 1);
    const auto first = module.kernel<void()>("k0");
    CHECK(fake::state().libraries == 2);
    first({});
    module.kernel<void()>("k0")({});
    CHECK(fake::state().libraries == 2);
    module.kernel<void()>("k2")({});
    CHECK(module.global<int>("counter").read() == 13);
    CHECK(module.image().kernels().size() == 4);
    CHECK_REFUSED(module.kernel<void(int)>("k1"), type_mismatch, "0 parameters");
    CHECK(fake::state().libraries == 3);
}

FAKE_TEST("every way of writing a constant reaches the kernels that are loaded, and those that come later") {
    const Module module = Module::load(image_of(many(8)), on_demand);
    const auto input = module.global<int>("input");
    const Buffer<int> source{1};
    source.fill(5);
    int value = 0;
    const std::function<void()> writes[] = {
        [&] { value = 7; },
        [&] { input.write(value = 1); },
        [&] { input.write_async(value = 2, fake::stream()); },
        [&] { module.global<int[]>("input").fill(value = 3); },
        [&] { Batch{}.set(module.global<int>("unread"), 9).set(input, value = 4).submit(); },
        [&] { input.copy_from(source), value = 5; },
        [&] { module.write("input", &(value = 6), sizeof value); },
    };
    for (std::size_t i = 0; i < std::size(writes); ++i) {
        CAPTURE(i);
        writes[i]();
        CHECK(seen_by(module, "k0") == value);
        CHECK(seen_by(module, fmt::format("k{}", i + 1)) == value);
        CHECK(input.read() == value);
    }
}

FAKE_TEST("a captured write to a constant first loads all that read it") {
    const Module module = Module::load(image_of(many(3)), on_demand);
    const auto input = module.global<int>("input");
    fake::change([](fake::State& state) { state.capturing = true; });
    input.write_async(8, fake::stream());
    fake::change([](fake::State& state) { state.capturing = false; });
    CHECK(fake::state().libraries == 4);
    fake::destroy_graphs();
}

FAKE_TEST("what cannot be true of pieces is refused with a reason") {
    const Module module = Module::load(image_of(many(1)), on_demand);
    CHECK_REFUSED(module.native(), invalid_argument, "no one CUmodule");
    CHECK_REFUSED(module.global<int>("input").address(), invalid_argument, "own copy");
    CHECK(module.global<int>("counter").address() != nullptr);
    CHECK_REFUSED(module.prefetch({"k0", "k9"}), not_found, "k9");

    const Image indexed = image_of(ptx_module(".global .u32 table[4];", "ld.global.u32 %v, table[1];"));
    CHECK(any_has(Module::load(indexed, on_demand).warnings(), "compiled whole and not on demand"));
    LoadOptions strict = on_demand;
    strict.strict = true;
    CHECK_REFUSED(Module::load(indexed, strict), invalid_argument, "indexes table");
    CHECK(any_has(Module::load(built_image("basic.cubin"), on_demand).warnings(), "on_demand has no effect"));
    CHECK(Module::load(built_image("basic.fatbin"), strict).warnings().empty());
}

FAKE_TEST("threads that want the same kernels compile each once, while another writes their constant") {
    constexpr int kernels = 24;
    constexpr int threads = 4;
    const Module module = Module::load(image_of(many(kernels)), on_demand);
    const long before = fake::state().compiles;
    module.prefetch();
    {
        std::latch start{threads};
        std::vector<std::jthread> all;
        all.emplace_back([&] {
            for (int value = 1; value <= 200; ++value) module.global<int>("input").write(value);
        });
        for (int thread = 0; thread < threads; ++thread) {
            all.emplace_back([&] {
                start.arrive_and_wait();
                for (int i = 0; i < kernels; ++i) module.kernel<void()>(fmt::format("k{}", i))({});
            });
        }
    }
    wait_for_libraries(kernels + 2);
    CHECK(fake::state().compiles - before == kernels + 1);
    CHECK(module.global<int>("counter").read() == kernels * threads);
    for (int i = 0; i < kernels; ++i) CHECK(seen_by(module, fmt::format("k{}", i)) == 200);
}

FAKE_TEST("a module that dies cancels its prefetch") {
    constexpr int kernels = 3000;
    LoadOptions options = on_demand;
    options.jit.threads = 1;
    Module::load(image_of(many(kernels)), options).prefetch();
    // Jobs start in order, so once this one is done, all of the first module's have been dealt with.
    const Module last = Module::load(image_of(many(1)), options);
    last.prefetch({"k0"});
    const long compiles = fake::state().compiles;
    wait_for_libraries(2);
    CHECK(fake::state().compiles - compiles <= 2);
    CHECK(compiles < kernels);
}

FAKE_TEST("a lookup that fails at any call leaves no leak, and the next one is right") {
    for (long call = 1;; ++call) {
        const Module module = Module::load(image_of(many(1)), on_demand);
        module.global<int>("input").write(3);
        fake::fail_call(call);
        thrown_by([&] { module.any_kernel("k0"); });
        const bool spent = fake::state().failing_call == 0;
        fake::change([](fake::State& state) { state.failing_call = 0; });
        REQUIRE(seen_by(module, "k0") == 3);
        REQUIRE(module.global<int>("counter").read() == 1);
        if (!spent) break;
    }
}

FAKE_TEST("a plugin on demand builds the kernels that are in use, and carries its constants into them") {
    const Folder folder;
    Plugin plugin{folder.write("a.ptx", many(20)), {.load = on_demand, .watch = false}};
    const auto kernel = plugin.kernel<void()>("k3");
    plugin.global<int>("input").write(4);
    kernel({});
    folder.write("a.ptx", many(21));
    REQUIRE(plugin.reload().ok());
    CHECK(fake::state().libraries == 3);  // the first storage, the new one, and k3
    kernel({});
    CHECK(fake::state().input_seen == 4);
    CHECK(seen_by(plugin, "k20") == 4);
    CHECK(plugin.global<int>("counter").read() == 3);
}

FAKE_TEST("a reload compiles neither the old code nor anything under the swap lock") {
    const auto with_table = [](std::string_view statement) {
        return many(
            1,
            fmt::format(
                ".func step() {{ ret; }} .global .align 8 .u64 table = step; .global .u64 link = table;"
                ".entry dispatch() {{ .reg .u64 f; ld.global.u64 f, [table]; p: .callprototype _ (); call f, p; {} }}",
                statement));
    };
    const Folder folder;
    Plugin plugin{folder.write("a.ptx", with_table("oops;")),
                  {.load = {.jit = {.backend = Backend::toolkit}, .on_demand = true}, .watch = false}};
    plugin.any_kernel("k0");
    folder.write("a.ptx", with_table(""));
    REQUIRE(plugin.reload().ok());
    // Now the joint piece is in use through a variable alone. Compiling it under the lock would fail an assertion.
    const auto table = plugin.global<void*>("table");
    REQUIRE(plugin.reload().ok());
    CHECK(table.valid());
}

FAKE_TEST("a write to a constant waits for another stream's, so that all copies end alike") {
    const Module module = Module::load(image_of(many(1)), on_demand);
    const auto input = module.global<int>("input");
    module.any_kernel("k0");
    const long before = fake::state().event_waits;
    input.write_async(1, fake::stream());
    input.write_async(2, fake::stream());
    CHECK(fake::state().event_waits == before);
    input.write_async(3, CU_STREAM_LEGACY);
    CHECK(fake::state().event_waits == before + 1);
}

FAKE_TEST("the entry that stands in for a refused cubin is compiled whole, and says so") {
    fake::fail_call(1, CUDA_ERROR_NO_BINARY_FOR_GPU);
    const Module module = Module::load(built("basic.fatbin"), on_demand);
    CHECK(any_has(module.warnings(), "whole and not on demand"));
    CHECK(module.native() != nullptr);
}

FAKE_TEST("a null function is no log sink") {
    set_log_sink(static_cast<void (*)(LogLevel, std::string_view)>(nullptr));
    CHECK(!LogSink{std::function<void(LogLevel, std::string_view)>{}});
}

FAKE_TEST("a second load of large PTX on demand finds its outline and its pieces in the cache") {
    const Folder folder;
    const Setting cache{"CULOAD_CACHE_DIR", folder / "cache"};
    const std::string text = many(3) + std::string(300'000, '\n');
    std::set<std::string> entries;
    const auto note = [&](LogLevel, std::string_view line) {
        if (has(line, "cache hit")) entries.emplace(line.substr(line.rfind('/')));
    };
    const auto hits_for = [&](const auto& input, std::string_view kernel, int expected) {
        entries.clear();
        const Module module = Module::load(input, on_demand);
        CHECK(seen_by(module, kernel) == expected);
        module.global<int>("input").write(1);
        CHECK(seen_by(module, kernel) == 1);
        CHECK(module.global<int>("counter").read() == 2);
        return entries.size();
    };
    set_log_sink(note, LogLevel::debug);
    CHECK(hits_for(folder.write("a.ptx", text), "k1", 7) == 0);
    CHECK(hits_for(folder / "a.ptx", "k2", 7) == 2);
    CHECK(hits_for(image_of(text), "k1", 7) == 3);
    CHECK(hits_for(folder.write("a.ptx", replaced(text, "= 7", "= 8")), "k1", 8) == 0);
    set_log_sink({});
}

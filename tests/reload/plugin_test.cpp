#include <atomic>
#include <filesystem>
#include <thread>

#include "fake/driver.hpp"

namespace {

using namespace std::chrono_literals;
using Names = std::vector<std::string>;

const PluginOptions by_driver{.load = {.jit = {.backend = Backend::driver}}};

std::string versioned(int version, const std::string& more = "") {
    return ptx_module(".global .u32 launches; .global .u32 version = " + std::to_string(version) + "; " + more);
}

void expect_no_event(Plugin& plugin) {
    std::this_thread::sleep_for(300ms);
    CHECK(!plugin.poll());
}

}  // namespace

FAKE_TEST("a save swaps the code inside poll, and an idle poll makes no driver call") {
    const Folder folder;
    Plugin plugin{folder.write("a.ptx", versioned(1, ".global .u32 gone;")), by_driver};
    const auto version = plugin.global<int>("version");
    plugin.kernel<void(float*)>("run")({.shared_bytes = 60'000}, nullptr);

    const long calls = fake::state().calls;
    folder.write("a.ptx", versioned(1, ".global .u32 gone;"));
    expect_no_event(plugin);
    CHECK(fake::state().calls == calls);

    folder.write("a.ptx", versioned(2, ".global .u32 fresh;"));
    std::this_thread::sleep_for(200ms);
    CHECK(version.read() == 1);
    const ReloadEvent event = next_event(plugin);
    CHECK(event.generation == 2);
    CHECK((event.carried == Names{"launches"} && event.added == Names{"fresh"} && event.dropped == Names{"gone"}));
    CHECK(event.message().find("reset: version, as its initialiser was edited") != std::string::npos);
    CHECK(version.read() == 2);
    CHECK(plugin.global<int>("launches").read() == 1);
    CHECK(plugin.any_kernel("run").attributes().max_dynamic_shared_bytes == 60'000);
    CHECK(fake::state().libraries == 1);
}

FAKE_TEST("a reload that would break a live handle changes nothing, and the next good one recovers") {
    const Folder folder;
    const std::string good = versioned(1, ".global .f32 gain; .global .b8 table[8];");
    PluginOptions options = by_driver;
    options.watch = false;
    Plugin plugin{folder.write("a.ptx", good), options};
    const auto gain = plugin.global<float>("gain");
    const auto table = plugin.global<char[]>("table");
    const auto run = plugin.kernel<void(float*)>("run");
    gain.write(3);

    const auto expect_refusal = [&](std::string_view from, std::string_view to, Cause cause, Phrases phrases) {
        folder.write("a.ptx", replaced(good, from, to));
        expect_error(plugin.reload().error, cause, phrases);
        CHECK(plugin.generation() == 1);
        CHECK(fake::state().libraries == (cause == Cause::damaged ? 1 : 2));  // refused code waits for another try
    };
    expect_refusal("gain", "gains", Cause::not_found, {"gain is gone", "gains"});
    expect_refusal(".f32 gain", ".u32 gain", Cause::type_mismatch, {".u32"});
    expect_refusal("table[8]", "table[9]", Cause::type_mismatch, {"from 8 to 9"});
    expect_refusal(".u64 out", ".u64 out, .param .u32 n", Cause::type_mismatch,
                   {"was: run(u64)", "now: run(u64, u32)"});
    expect_refusal("ret;\n}", "ret;", Cause::damaged, {"cut short"});

    folder.write("a.ptx", good);
    for (long call = 1; fake::state().failing_call == 0; ++call) {
        const std::uint64_t before = plugin.generation();
        fake::fail_call(call);
        const bool swapped = plugin.reload().ok();
        const long unspent = fake::state().failing_call;
        fake::change([](fake::State& state) { state.failing_call = 0; });
        REQUIRE(plugin.generation() == before + (swapped ? 1 : 0));
        REQUIRE(gain.read() == 3);
        REQUIRE(fake::state().libraries == 1);
        if (unspent != 0) break;
    }
    CHECK(plugin.generation() > 1);
}

FAKE_TEST("headers are watched while the build is broken, and so are those that do not exist yet") {
    const Folder folder;
    folder.write("include/outer.h", "#include \"inner.h\"");
    folder.write("include/inner.h", "#define VERSION 1");
    const std::string source = "#include <outer.h>\n__device__ int version = VERSION;\n";
    Plugin plugin{folder.write("a.cu", source),
                  {.load = {.compile = {.include_paths = {folder / "first", folder / "include"}}}}};
    const auto version = plugin.global<int>("version");
    const auto after_saving = [&](const std::string& name, const std::string& text) {
        folder.replace(name, text);
        return next_event(plugin).ok() ? version.read() : -1;
    };

    CHECK(after_saving("include/inner.h", "#define VERSION 2") == 2);
    CHECK(after_saving("include/inner.h", "#include \"later.h\"") == -1);
    CHECK(after_saving("include/later.h", "#define VERSION oops") == -1);
    CHECK(after_saving("include/later.h", "#define VERSION 3") == 3);
    CHECK(after_saving("first/outer.h", "#define VERSION 4") == 4);

    folder.write("computed.h", "#define VERSION 5");
    CHECK(after_saving("first/outer.h", "#define NAME <computed.h>\n#include NAME") == 5);
    CHECK(after_saving("computed.h", "#define VERSION 6") == 6);

    CHECK(after_saving("first/outer.h", "#define TEXT(x) #x\n#include TEXT(late.h)") == -1);
    CHECK(after_saving("first/late.h", "#define VERSION 7") == 7);
    CHECK(after_saving(
              "first/outer.h",
              "#define NAME <maybe.h>\n#if __has_include(NAME)\n#define VERSION 6\n#else\n#define VERSION 8\n#endif") ==
          8);
    CHECK(after_saving("include/maybe.h", "") == 6);
    std::filesystem::remove(folder / "a.cu");
    expect_error(next_event(plugin).error, Cause::io, {"a.cu"});
    CHECK(after_saving("a.cu", source) == 6);
}

FAKE_TEST("a migration fills the new value, and cannot use the plugin") {
    const Folder folder;
    Global<int> version;
    PluginOptions options = by_driver;
    options.watch = false;
    options.migrate = [&](const Migration& change) {
        if (change.to.size == 3) version.read();
        change.new_value[0] = change.old_value[0];
        return change.to.size != 4;
    };
    Plugin plugin{folder.write("a.ptx", versioned(1, ".global .b8 table[1] = {7};")), options};
    version = plugin.global<int>("version");
    const auto grow = [&](const std::string& size) {
        folder.write("a.ptx", versioned(1, ".global .b8 table[" + size + "] = {1, 2};"));
        return plugin.reload();
    };
    CHECK(grow("2").migrated == Names{"table"});
    expect_error(grow("3").error, Cause::invalid_argument, {"inside its own swap"});
    CHECK(plugin.global<char[]>("table").read() == std::vector<char>{7, 2});
    CHECK(grow("4").reset.at(0).reason == "its size changed");
    CHECK_REFUSED((Plugin{folder / "a.ptx", {.reset = {"versoin"}}}), not_found, "version");
}

FAKE_TEST("a pin and a graph hold old generations, and a swap waits for a capture to end") {
    const Folder folder;
    Plugin plugin{folder.write("a.ptx", versioned(1)), by_driver};
    std::optional<Module> pinned = plugin.pin();
    CHECK(plugin.reload().ok());

    fake::change([](fake::State& state) { state.capturing = true; });
    plugin.kernel<void(float*)>("run")({.stream = fake::stream()}, nullptr);
    folder.replace("a.ptx", versioned(3));
    expect_no_event(plugin);
    fake::change([](fake::State& state) { state.capturing = false; });
    CHECK(next_event(plugin).ok());

    CHECK(fake::state().libraries == 3);
    CHECK(pinned->global<int>("version").read() == 1);
    pinned.reset();
    fake::destroy_graphs();
    collect();
    CHECK(fake::state().libraries == 1);
}

FAKE_TEST("launches, writes and lookups that race with swaps lose nothing") {
    const Folder folder;
    const std::string cells = ".global .align 4 .b8 cells[16];";
    Plugin plugin{folder.write("a.ptx", versioned(0, cells)), by_driver};
    const auto run = plugin.kernel<void(float*)>("run");
    std::atomic<int> launched = 0;
    std::atomic<int> lost = 0;
    {
        std::vector<std::jthread> threads(4);
        for (std::size_t i = 0; i < threads.size(); ++i) {
            threads[i] = std::jthread{[&, i](const std::stop_token& stop) {
                Batch batch;
                for (int n = 0; !stop.stop_requested(); ++n, ++launched) {
                    const auto cell = plugin.global<int[]>("cells").slice(i, 1);
                    if (i % 2 == 0) cell.write({n});
                    if (i % 2 == 1) batch.set(cell, {n}).submit();
                    run({}, nullptr);
                    lost += cell.read()[0] != n ? 1 : 0;
                }
            }};
        }
        for (int version = 1; version <= 40; ++version) {
            folder.replace("a.ptx", versioned(version, cells));
            REQUIRE((version % 2 == 0 ? plugin.reload() : next_event(plugin)).ok());
        }
    }
    CHECK(lost == 0);
    CHECK(plugin.global<int>("launches").read() == launched);
    CHECK(plugin.global<int>("version").read() == 40);
}

FAKE_TEST("a handle answers questions while a swap waits for the GPU") {
    const Folder folder;
    std::function<void()> during_swap;
    PluginOptions options = by_driver;
    options.watch = false;
    options.migrate = [&](const Migration&) {
        std::thread{during_swap}.join();  // as a host callback would, for which the swap is waiting
        return false;
    };
    Plugin plugin{folder.write("a.ptx", versioned(1, ".global .b8 table[1];")), options};
    const auto version = plugin.global<int>("version");
    const auto run = plugin.any_kernel("run");
    bool answered = false;
    during_swap = [&] {
        answered = version.address() && version.info().size == 4 && run.native() && run.info().name == "run" &&
                   plugin.image().kernels().size() == 1 && plugin.native();
    };
    folder.write("a.ptx", versioned(1, ".global .b8 table[2];"));
    CHECK(plugin.reload().ok());
    CHECK(answered);
}

namespace {

// Made before NVRTC is opened, and so destroyed after its statics.
std::optional<Folder> late_folder;
std::optional<Plugin> late_plugin;

struct LateWriter {
    ~LateWriter() {
        if (table.size() != 0) table.write_async(std::vector<float>(table.size()), fake::stream());
    }
    Global<float[]> table;
};

}  // namespace

CHILD_TEST("exit during a rebuild") {
    const std::string source = R"(
        template <int N> __device__ float step(float x) { return sinf(step<N - 1>(x)) * N; }
        template <> __device__ float step<0>(float x) { return x; }
        __device__ float table[1 << 14];
        __global__ void run() { *table = step<1>(*table); })";
    late_plugin.emplace(late_folder.emplace().write("slow.cu", source));
    static const LateWriter writer{late_plugin->global<float[]>("table")};
    writer.table.write_async(std::vector<float>(1 << 14), fake::stream());

    static std::atomic<bool> compiling = false;
    set_log_sink([](LogLevel, std::string_view line) { compiling = compiling || line.starts_with("compiling"); },
                 LogLevel::info);
    late_folder->write("slow.cu", replaced(source, "step<1>", "step<40>"));
    for (int i = 0; i < 5000 && !compiling; ++i) std::this_thread::sleep_for(5ms);
    CHECK(compiling);
}

TEST_CASE("a program may end during a rebuild, and write from a static's destructor") {
    expect_quiet_success("exit during a rebuild", "CULOAD_CACHE=0");
}

FAKE_TEST("headers that stay precompiled between saves never give stale code") {
    const Folder folder;
    const auto save = [&](int in_file) {
        return folder.write("a.cu", "#include <cuda/std/type_traits>\n#include \"own.h\"\n__device__ char both[" +
                                        std::to_string(in_file) + " + FROM_HEADER];");
    };
    folder.write("own.h", "#define FROM_HEADER 10");
    Plugin plugin{save(1), {.load = {.on_demand = true}, .watch = false}};
    const auto size_after_reload = [&] {
        REQUIRE(plugin.reload().ok());
        return plugin.image().variable("both").size;
    };
    for (const int in_file : {2, 3}) {
        save(in_file);
        CHECK(size_after_reload() == 10 + in_file);
    }
    folder.write("own.h", "#define FROM_HEADER 20");
    CHECK(size_after_reload() == 23);
    save(4);
    CHECK(size_after_reload() == 24);
    CHECK(any_has(plugin.image().headers(), "own.h"));
}

FAKE_TEST("references into a plugin's image outlast its reloads") {
    const Folder folder;
    Plugin plugin{folder.write("p.ptx", ptx_module(".global .u32 first;")), {.watch = false}};
    const Variable& first = plugin.image().variable("first");
    folder.write("p.ptx", ptx_module(".global .u32 second;"));
    REQUIRE(plugin.reload().ok());
    CHECK(&plugin.image().variable("second") == &plugin.image().variables().at(0));
    CHECK(first.name == "first");
}

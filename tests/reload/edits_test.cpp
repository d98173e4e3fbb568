#include <fmt/core.h>

#include <algorithm>

#include "fake/clean.hpp"

namespace {

using Names = std::vector<std::string>;
using Run = void(float*);

const PluginOptions unwatched{.load = {.jit = {.backend = Backend::driver}}, .watch = false};

bool keep_the_start(const Migration& change) {
    std::copy_n(change.old_value.begin(), std::min(change.old_value.size(), change.new_value.size()),
                change.new_value.begin());
    return true;
}

}  // namespace

FAKE_TEST("with detach_handles a reload goes ahead, and lists the handles that it left behind") {
    const Folder folder;
    PluginOptions options = unwatched;
    options.detach_handles = true;
    Plugin plugin{
        folder.write("a.ptx",
                     ptx_module(".global .u32 kept; .global .u32 gone; .global .b8 grown[4]; .entry old() { ret; }")),
        options};
    const auto kept = plugin.global<int>("kept");
    const auto gone = plugin.global<int>("gone");
    const auto grown = plugin.global<char[]>("grown");
    const auto old = plugin.kernel<void()>("old");
    const auto run = plugin.kernel<Run>("run");
    Batch batch;
    batch.set(kept, 1).set(gone, 2);

    folder.write("a.ptx", ptx_module(".global .u32 kept; .global .b8 grown[8]; .entry renamed() { ret; }"));
    const ReloadEvent event = plugin.reload();
    REQUIRE(event.ok());
    CHECK(event.detached == Names{"gone", "grown", "old"});
    CHECK(has(event.message(), "detached: gone, grown, old"));
    CHECK(fake::state().libraries == 2);  // the first has `kept`
    CHECK(kept.valid());
    CHECK(run.valid());
    CHECK(!gone.valid());
    CHECK(!old.valid());
    CHECK(!Global<int>{}.valid());
    CHECK_REFUSED(gone.read(), not_found, "detached", "gone is gone");
    CHECK_REFUSED(gone.address(), not_found, "detached");
    CHECK_REFUSED(grown.slice(0, 1).fill(0), type_mismatch, "from 4 to 8");
    CHECK_REFUSED(old({}), not_found, "detached");
    CHECK_REFUSED(old.info(), not_found, "detached");
    CHECK_REFUSED(batch.submit(), not_found, "detached");
    CHECK(kept.read() == 0);
    CHECK(plugin.global<char[]>("grown").size() == 8);
    CHECK(plugin.reload().detached.empty());
}

FAKE_TEST("a Global of unstated length follows a migrated array, and a slice of it stays within bounds") {
    const Folder folder;
    const auto save = [&](int bytes) {
        return folder.write("a.ptx", ptx_module(fmt::format(".global .align 4 .b8 table[{}];", bytes)));
    };
    bool migrates = true;
    PluginOptions options = unwatched;
    options.migrate = [&](const Migration& change) { return migrates && keep_the_start(change); };
    Plugin plugin{save(8), options};
    const auto table = plugin.global<int[]>("table");
    const auto second = table.slice(1, 1);
    table.write({1, 2});

    save(12);
    CHECK(plugin.reload().migrated == Names{"table"});
    CHECK(table.read() == std::vector{1, 2, 0});
    save(4);
    REQUIRE(plugin.reload().ok());
    CHECK(table.size() == 1);
    CHECK_REFUSED(second.read(), out_of_range, "shortened");
    save(6);
    expect_error(plugin.reload().error, Cause::type_mismatch, {"whole number"});
    migrates = false;
    save(16);
    expect_error(plugin.reload().error, Cause::type_mismatch, {"from 4 to 16"});
    CHECK(table.read() == std::vector{1});
}

FAKE_TEST("a refused build is tried again when the handle that refused it is dropped") {
    const Folder folder;
    Plugin plugin{folder.write("a.ptx", ptx_module(".global .u32 kept; .global .u32 gone;")), unwatched};
    auto gone = plugin.global<int>("gone");
    folder.write("a.ptx", ptx_module(".global .u32 kept;"));
    expect_error(plugin.reload().error, Cause::not_found, {"gone is gone"});
    plugin.global<int>("kept").write(5);
    CHECK(!plugin.poll());
    gone = {};
    CHECK(present(plugin.poll()).dropped == Names{"gone"});
    CHECK(plugin.global<int>("kept").read() == 5);
    CHECK(!plugin.poll());
}

FAKE_TEST("a plugin may start from a broken or missing file, and comes alive on the first good save") {
    const Folder folder;
    PluginOptions options = unwatched;
    options.watch = true;
    CHECK_REFUSED((Plugin{folder.write("broken.cu", "__global__ void run( {}"), options}), compile_failed, "broken.cu");
    options.start_broken = true;
    for (const std::string name : {"broken.cu", "missing.cu"}) {
        Plugin plugin{folder / name, options};
        CHECK(plugin.generation() == 0);
        CHECK(!plugin.find_kernel<void()>("run"));
        CHECK_REFUSED(plugin.any_kernel("run"), not_found, "has not built yet");
        CHECK(present(present(plugin.poll()).error).cause() ==
              (name == "broken.cu" ? Cause::compile_failed : Cause::io));
        folder.write(name, "__device__ int launches; __global__ void run() {}");
        CHECK(next_event(plugin).added == Names{"launches"});
        CHECK(plugin.generation() == 1);
        plugin.kernel<void()>("run")({});
        CHECK(plugin.global<int>("launches").read() == 1);
    }
}

FAKE_TEST("a migration may use another plugin's handles") {
    const Folder folder;
    const Plugin other{folder.write("b.ptx", ptx_module(".global .u32 seen;")), unwatched};
    PluginOptions options = unwatched;
    options.migrate = [&](const Migration& change) {
        other.global<int>("seen").write(1);
        return keep_the_start(change);
    };
    Plugin plugin{folder.write("a.ptx", ptx_module(".global .b8 table[2];")), options};
    folder.write("a.ptx", ptx_module(".global .b8 table[3];"));
    CHECK(plugin.reload().ok());
    CHECK(other.global<int>("seen").read() == 1);
}

FAKE_TEST("a change deep inside a recorded type is never carried, and a struct that is passed by value is checked") {
    const Folder folder;
    const auto save = [&](std::string_view size, std::string_view inner, std::string_view passed) {
        return folder.write("a.cu", fmt::format(R"(#include <cuload/layout.cuh>
            struct Inner {{ {} value; }};
            struct Scene {{ {} size; Inner inner[2]; }};
            __device__ Scene scene;
            CULOAD_LAYOUT(scene, size, inner);
            struct Passed {{ {} a; int b; }};
            CULOAD_TYPE_LAYOUT(Passed, a, b);
            __global__ void take(Passed) {{}})",
                                                inner, size, passed));
    };
    Plugin plugin{save("int3", "int", "int"), {.watch = false}};
    const AnyKernel take = plugin.any_kernel("take");
    CHECK(plugin.reload().carried == Names{"scene"});
    save("float3", "int", "int");
    CHECK(has(plugin.reload().message(), "reset: scene.size.x"));
    save("float3", "float", "int");
    CHECK(has(plugin.reload().message(), "reset: scene.inner[].value"));
    save("float3", "float", "float");
    expect_error(plugin.reload().error, Cause::type_mismatch, {"parameter 1", "field 'a'", "float"});
}

FAKE_TEST("internal variables stay out of events and hints, and a handle to one refuses no reload") {
    const Folder folder;
    const auto save = [&](std::string_view text) {
        return folder.write("a.cu", fmt::format(R"(#include <cuda/std/utility>
            __device__ int value;
            __global__ void run() {{ printf("{}", cuda::std::integral_constant<int, 3>::value); }})",
                                                text));
    };
    Plugin plugin{save("%d"), {.watch = false}};
    std::vector<Global<std::byte[]>> all;
    Names own;
    for (const Variable& variable : plugin.image().variables()) {
        all.push_back(plugin.global<std::byte[]>(variable.symbol));
        if (!variable.internal) own.push_back(variable.name);
    }
    CHECK(own == Names{"value"});
    CHECK(all.size() > 1);
    CHECK(!has(present(thrown_by([&] { plugin.global<int>("nothing_like_it"); })).message(), "$str"));
    save("longer: %d");
    const ReloadEvent event = plugin.reload();
    REQUIRE(event.ok());
    CHECK(event.message().substr(event.message().find('\n')) == "\n  carried: value");
}

// What a reload does with variables, on the stand-in driver.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <random>
#include <set>

#include "fake/clean.hpp"

namespace {

using Names = std::vector<std::string>;
using Value = std::vector<std::byte>;

const PluginOptions unwatched{.load = {.jit = {.backend = Backend::driver}}, .watch = false};

std::string random_declarations(std::mt19937& random) {
    constexpr std::string_view names[] = {"plain",          "a$b",       "$first", "_ZN2ns5innerE",
                                          "_ZZ3runE5local", "__nv_mine", "min",    "str"};
    constexpr std::string_view shapes[] = {".u32 {}",
                                           ".u32 {} = 7",
                                           ".f32 {}",
                                           ".u64 {}",
                                           ".align 8 .b8 {}[24]",
                                           ".align 4 .b8 {}[24]",
                                           ".b8 {}[9]",
                                           ".u64 {} = generic(anchor)"};
    std::string text = fmt::format(".global .b8 anchor[{}]; .global .b8 $str[2] = {{1}};", 16 + random() % 2);
    for (const std::string_view name : names) {
        if (random() % 5 == 0) continue;
        // Most declarations stay as they were.
        const std::size_t shape = (name.size() + (random() % 4 == 0 ? random() : 0)) % std::size(shapes);
        text += (random() % 3 == 0 ? ".const " : ".global ") + fmt::format(fmt::runtime(shapes[shape]), name) + ';';
    }
    return text;
}

std::map<std::string, Value> values_of(const Plugin& plugin) {
    std::map<std::string, Value> values;
    for (const Variable& variable : plugin.image().variables()) {
        if (!variable.internal) values[variable.name] = plugin.global<std::byte[]>(variable.symbol).read();
    }
    return values;
}

}  // namespace

FAKE_TEST("each variable of a random program is in one list, and what is carried is equal and safe") {
    std::mt19937 random{10};  // NOLINT(cert-msc51-cpp): the same programs on every run
    const Folder folder;
    Plugin plugin{folder.write("a.ptx", ptx_module(random_declarations(random))), unwatched};
    std::size_t carried = 0;
    std::size_t stale = 0;
    for (int round = 0; round < 200; ++round) {
        const std::byte* const anchor = plugin.global<std::byte[]>("anchor").address();
        const std::byte* const inside = anchor + random() % 16;
        Names aimed;
        for (auto [name, value] : values_of(plugin)) {
            std::ranges::generate(value, [&] { return static_cast<std::byte>(random()); });
            if (value.size() >= 8 && plugin.image().variable(name).alignment != 4 && random() % 4 == 0) {
                std::memcpy(&value[(value.size() / 8 - 1) * 8], static_cast<const void*>(&inside), 8);
                aimed.push_back(name);
            }
            plugin.global<std::byte[]>(name).write(value);
        }
        const auto before = values_of(plugin);
        folder.write("a.ptx", ptx_module(random_declarations(random)));
        const ReloadEvent event = plugin.reload();
        INFO(event.message());
        REQUIRE(event.ok());
        const auto after = values_of(plugin);
        const bool has_moved = after.at("anchor").size() != before.at("anchor").size();
        REQUIRE((plugin.global<std::byte[]>("anchor").address() != anchor) == has_moved);

        std::multiset<std::string> listed;
        for (const Names& list : {event.carried, event.migrated, event.added, event.dropped})
            listed.insert(list.begin(), list.end());
        for (const auto& reset : event.reset) listed.insert(reset.name);
        std::multiset<std::string> all;
        for (const auto& [name, value] : before) all.insert(name);
        for (const auto& [name, value] : after) {
            const bool kept = std::ranges::count(event.carried, name) != 0;
            const Variable& variable = plugin.image().variable(name);
            if (kept || !variable.initialised_with_address)
                REQUIRE(value == (kept ? before.at(name) : variable.initial_value()));
            if (kept && has_moved) REQUIRE(std::ranges::count(aimed, name) == 0);
            if (!before.contains(name)) all.insert(name);
        }
        REQUIRE(listed == all);
        carried += event.carried.size();
        stale += has_moved ? aimed.size() : 0;
    }
    CHECK(carried > 400);
    CHECK(stale > 25);
}

FAKE_TEST("statics of one name in two files are found, carried and listed each by itself") {
    const Folder folder;
    const std::string front =
        folder.write("front.cu", "static __device__ int calls = 1; __global__ void f() { ++calls; }");
    const std::string back = "static __device__ int calls = 2; __global__ void b() { ++calls; }";
    for (const Format output : {Format::cubin, Format::ptx}) {
        Plugin plugin{{front, folder.write("back.cu", back)},
                      {.load = {.jit = {.backend = Backend::toolkit}, .compile = {.output = output}}, .watch = false}};
        CHECK_REFUSED(plugin.global<int>("calls"), ambiguous, "front.cu:calls", "back.cu:calls", "drop static");
        const auto first = plugin.global<int>("front.cu:calls");
        CHECK(first.read() == 1);
        CHECK(plugin.global<int>("back.cu:calls").read() == 2);
        first.write(10);
        plugin.global<int>("back.cu:calls").write(20);

        Names carried = plugin.reload().carried;
        std::ranges::sort(carried);
        CHECK(carried == Names{"back.cu:calls", "front.cu:calls"});
        CHECK(plugin.global<int>("back.cu:calls").read() == 20);
        folder.write("back.cu", "__global__ void b() {}");
        CHECK(plugin.reload().dropped == Names{"back.cu:calls"});
        CHECK(first.read() == 10);
    }
}

FAKE_TEST("a value that may lead into the old code refuses the reload, unless the plugin is told what to do") {
    const Folder folder;
    const auto reload_after_setting = [&](const std::string& code, const Names& reset = {}) {
        Plugin plugin{
            folder.write("a.cu", "__device__ void* held; __device__ float gain; __device__ void* unset;" + code),
            {.reset = reset, .watch = false}};
        plugin.global<long long>("held").write(16);
        plugin.global<float>("gain").write(2);
        return plugin.reload();
    };
    const Names all{"gain", "held", "unset"};
    CHECK(reload_after_setting("__global__ void k() {}").carried == all);
    // The virtual tables stay where they are, and lead to the new code.
    CHECK(reload_after_setting(
              "struct A { __device__ virtual int f() { return 1; } }; __global__ void k() { held = new A; }")
              .carried == all);
    const std::string calls =
        "__device__ int one() { return 1; } __global__ void k(int (**f)()) { gain = f[0](); f[1] = one; }";
    expect_error(reload_after_setting(calls).error, Cause::type_mismatch,
                 {"held cannot be carried", "function pointer"});
    CHECK(reload_after_setting(calls, {"held"}).carried == Names{"gain", "unset"});
}

FAKE_TEST("a kernel that takes function pointers follows a reload only if the functions keep their addresses") {
    const Folder folder;
    const std::string source = R"(using Step = int (*)();
        __device__ int one() { return 1; } __device__ int two() { return 2; }
        __device__ Step steps[] = {one, two};
        __global__ void pick(Step* out, int i) { *out = steps[i]; }
        __global__ void run(Step step, int* out) { *out = step(); })";
    for (const bool on_demand : {false, true}) {
        Plugin plugin{folder.write("a.cu", source),
                      {.load = {.jit = {.backend = Backend::toolkit}, .on_demand = on_demand}, .watch = false}};
        if (on_demand) {  // the table was loaded late, and may have been written since
            const AnyKernel early = plugin.any_kernel("run");
            expect_error(plugin.reload().error, Cause::type_mismatch, {"belong to the old code"});
        }
        REQUIRE(plugin.reload().ok());
        const AnyKernel run = plugin.any_kernel("run");
        folder.write("a.cu", replaced(source, "return 1", "return clock() % 7"));
        CHECK(plugin.reload().ok());
        for (const char* const other : {"{two, one}", "{one, two}; __global__ void first(Step* out) { *out = two; }"}) {
            folder.write("a.cu", replaced(source, "{one, two}", other));
            expect_error(plugin.reload().error, Cause::type_mismatch, {"run", "belong to the old code"});
        }
    }
}

FAKE_TEST("a graph refuses a reload only if that changes the virtual tables") {
    const std::string source = R"(
        struct Shape { __device__ virtual int area() { return 0; } };
        struct Square : Shape { __device__ int area() override { return 44; } };
        __device__ Shape* shape;
        __global__ void make(int square) { shape = square ? new Square : new Shape; }
        __global__ void run(int* out) { *out = shape->area(); })";
    for (const bool on_demand : {false, true}) {
        const Folder folder;
        Plugin plugin{folder.write("a.cu", source), {.load = {.on_demand = on_demand}, .watch = false}};
        const auto run = plugin.kernel<void(int*)>("run");
        fake::change([](fake::State& state) { state.capturing = true; });
        run({.stream = fake::stream()}, nullptr);
        fake::change([](fake::State& state) { state.capturing = false; });
        for (const char* const body : {"clock() % 7", "45"}) {
            folder.write("a.cu", replaced(source, "44", body));
            const ReloadEvent event = plugin.reload();
            CHECK_MESSAGE(event.ok(), event.message());
        }
        folder.write("a.cu", replaced(source, "0; }", "0; } __device__ virtual void more() {}"));
        expect_error(plugin.reload().error, Cause::invalid_argument, {"a graph may still run the old code"});
        fake::destroy_graphs();
    }
}

FAKE_TEST("a pointer to where a variable ends is kept with it, and is reset when that moves") {
    const Folder folder;
    Plugin plugin{folder.write("a.ptx", ptx_module(".global .b8 table[20]; .global .u64 end;")), unwatched};
    const auto end = plugin.global<char*>("end");
    end.write(plugin.global<char[]>("table").address() + 20);
    CHECK(plugin.reload().carried == Names{"end", "table"});
    folder.write("a.ptx", ptx_module(".global .b8 table[24]; .global .u64 end;"));
    REQUIRE(plugin.reload().ok());
    CHECK(end.read() == nullptr);
}

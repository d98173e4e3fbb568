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
    std::string text = ".global .b8 anchor[16]; .global .b8 $str[2] = {1};";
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
        if (variable.name != "$str") values[variable.name] = plugin.global<std::byte[]>(variable.symbol).read();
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
        const std::byte* const inside = plugin.global<std::byte[]>("anchor").address() + random() % 16;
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

        std::multiset<std::string> listed;
        for (const Names& list : {event.carried, event.migrated, event.added, event.dropped})
            listed.insert(list.begin(), list.end());
        for (const auto& reset : event.reset) listed.insert(reset.name);
        std::multiset<std::string> all;
        for (const auto& [name, value] : before) all.insert(name);
        for (const auto& [name, value] : after) {
            const bool kept = std::ranges::count(event.carried, name) != 0;
            REQUIRE(value == (kept ? before.at(name) : plugin.image().variable(name).initial_value()));
            if (kept) REQUIRE(std::ranges::count(aimed, name) == 0);
            if (!before.contains(name)) all.insert(name);
        }
        REQUIRE(listed == all);
        carried += event.carried.size();
        stale += aimed.size();
    }
    CHECK(carried > 400);
    CHECK(stale > 50);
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

FAKE_TEST("where a carried value may lead into the old code, the event says so") {
    const Folder folder;
    const auto warnings_after_setting = [&](const std::string& code) {
        Plugin plugin{
            folder.write("a.cu", "__device__ void* held; __device__ float gain; __device__ void* unset;" + code),
            {.watch = false}};
        plugin.global<long long>("held").write(16);
        plugin.global<float>("gain").write(2);
        return plugin.reload().warnings;
    };
    CHECK(warnings_after_setting("__global__ void k() {}").empty());
    for (const char* const code :
         {"struct A { __device__ virtual int f() { return 1; } }; __global__ void k() { held = new A; }",
          "__global__ void k(int (**f)()) { gain = (*f)(); }"}) {
        const Names warnings = warnings_after_setting(code);
        REQUIRE(warnings.size() == 1);
        CHECK(has(warnings[0], "old code: held;"));
    }
}

FAKE_TEST("a pointer to where a variable ends is carried, with a warning") {
    const Folder folder;
    Plugin plugin{folder.write("a.ptx", ptx_module(".global .b8 table[20]; .global .u64 pixels;")), unwatched};
    char* const end = plugin.global<char[]>("table").address() + 20;
    plugin.global<char*>("pixels").write(end);
    CHECK(any_has(plugin.reload().warnings, "end of an old variable: pixels"));
    CHECK(plugin.global<char*>("pixels").read() == end);
}

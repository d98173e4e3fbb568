#include <list>
#include <numeric>

#include "fake/clean.hpp"

namespace {

template <class Signature, class... Args>
constexpr bool launches_with = std::is_invocable_v<Kernel<Signature>, Launch, Args...>;

static_assert(launches_with<void(float*, int), Buffer<float>&, short>);
static_assert(launches_with<void(const float*, double), float*, float>);
static_assert(!launches_with<void(int), std::size_t> && !launches_with<void(float), double> &&
              !launches_with<void(int), float>);
static_assert(!launches_with<void(float*), Buffer<int>&> && !launches_with<void(float*), const float*> &&
              !launches_with<void(int)>);

template <class Handle, class Range>
constexpr bool writes = requires(Handle handle, Range range) { handle.write(range); };

static_assert(writes<Global<float[36]>, std::vector<std::array<float, 2>>> &&
              writes<Global<void* [2]>, std::vector<const int*>>);
static_assert(!writes<Global<float[]>, std::vector<double>> && !writes<Global<float[]>, std::list<float>>);
static_assert(!writes<Global<float* [2]>, std::vector<int*>>);

template <class T>
constexpr bool move_only =
    std::is_nothrow_move_constructible_v<T> && std::is_nothrow_move_assignable_v<T> && !std::is_copy_constructible_v<T>;

static_assert(move_only<Module> && move_only<Linker> && move_only<Buffer<int>> && move_only<Plugin>);
// Nothing refers into a temporary.
template <class... Results>
constexpr bool are_values = !std::disjunction_v<std::is_reference<Results>...>;
[[maybe_unused]] Image temporary() { return built_image("basic.ptx"); }
static_assert(are_values<decltype(temporary().name()), decltype(temporary().symbols()), decltype(temporary().log()),
                         decltype(temporary().warnings()), decltype(temporary().headers()),
                         decltype(temporary().kernel("")), decltype(temporary().variable(""))>);
static_assert(std::is_same_v<decltype(temporary().bytes()), Image::HeldBytes>);

static_assert(std::is_nothrow_copy_constructible_v<Error> && !std::is_constructible_v<Path, std::nullptr_t>);

}  // namespace

FAKE_TEST("arrays are written whole or by slice, and bounds are always checked") {
    const auto table = Module::load(built("variables.cubin")).global<float[36]>("table");
    float rows[18][2] = {};
    rows[17][1] = 35;
    table.write(rows);
    table.slice(4, 8).slice(1, 2).write({5.0F, 6.0F});
    CHECK(table.slice(4, 4).read() == std::vector<float>{0, 5, 6, 0});
    CHECK(table.read().back() == 35);
    CHECK(table.slice(36, 0).read().empty());

    CHECK_REFUSED(table.write(std::vector<float>(35)), out_of_range, "table", "36", "35", "slice");
    CHECK_REFUSED(table.slice(30, 7), out_of_range, "36", "7", "30");
    CHECK_REFUSED(table.slice(1, SIZE_MAX), out_of_range, "table");
    CHECK_REFUSED(table.slice(0, 4).copy_from(table.slice(2, 4)), invalid_argument, "over itself");
    CHECK_REFUSED(table.copy_from(Buffer<float>{3}), out_of_range, "36", "3");
    CHECK_REFUSED(table.copy_to(Buffer<float>{35}), out_of_range, "36", "room for 35");
    CHECK_REFUSED(table.copy_to_async(Buffer<float>{35}, fake::stream()), out_of_range, "room for 35");
    const Buffer<float> larger{40};
    table.copy_to(larger);
    CHECK(larger.read()[35] == 35);
}

FAKE_TEST("a fill repeats an element of any size, and a large queued write arrives whole") {
    const Buffer<std::array<short, 3>> triples{37};
    triples.fill({0, 0, 0});
    triples.slice(1, 35).fill({1, 2, 3});
    const auto values = triples.read();
    CHECK(std::count(values.begin(), values.end(), std::array<short, 3>{1, 2, 3}) == 35);

    std::vector<int> numbers(700'000);
    std::iota(numbers.begin(), numbers.end(), 0);
    const Buffer<int> buffer{numbers.size()};
    buffer.write_async(numbers, fake::stream());
    CHECK(buffer.read() == numbers);
}

FAKE_TEST("lookups that may miss are empty only for a miss") {
    const Module module = Module::load(built("names.ptx"));
    CHECK(!module.find_global<int>("absent"));
    CHECK(!module.find_kernel<void()>("absent"));
    CHECK(present(module.find_global<int>("depth")).read() == 3);
    CHECK_REFUSED(module.find_global<float[4]>("gain"), ambiguous, "cfg::gain", "other::gain");
    CHECK_REFUSED(module.find_global<float>("depth"), type_mismatch, ".u32");
    CHECK_REFUSED(module.find_kernel<void(float*, int)>("scale"), type_mismatch, "parameter 2");
    CHECK_REFUSED(module.global<int>("scale"), not_found, "that is a kernel");
    CHECK_REFUSED(module.any_kernel("scale").launch({}, {}), type_mismatch, "2 arguments");
}

FAKE_TEST("empty and moved-from objects say so") {
    CHECK_REFUSED(Global<int>{}.read(), invalid_argument, "empty");
    CHECK_REFUSED(Kernel<void()>{}({}), invalid_argument, "empty");
    CHECK_REFUSED(Buffer<int>{SIZE_MAX}, too_large, "negative");
    CHECK_REFUSED(Module::load(built("basic.cubin"), {.device = 3}), invalid_argument, "no device 3");
    CHECK(Buffer<int>{0}.data() == nullptr);

    Module module = Module::load(built("basic.cubin"));
    const Module taken = std::move(module);
    CHECK_REFUSED(module.native(), invalid_argument, "moved");  // NOLINT(bugprone-use-after-move)
}

FAKE_TEST("a batch joins what touches, leaves gaps alone, and lets the later set win") {
    const auto table = Module::load(built("variables.cubin")).global<float[]>("table");
    table.fill(-1);
    Batch batch;
    batch.set(table.slice(2, 2), {2.0F, 3.0F}).set(table.slice(6, 1), {6.0F}).set(table.slice(0, 2), {0.0F, 1.0F});
    batch.set(table.slice(1, 2), {10.0F, 20.0F});
    CHECK(batch.size() == 4);
    CHECK_REFUSED(batch.set(table, {1.0F}), out_of_range, "36");

    const long copies = fake::state().copies;
    batch.submit(fake::stream());
    CHECK(fake::state().copies - copies == 2);
    CHECK(table.slice(0, 8).read() == std::vector<float>{0, 10, 20, 3, -1, -1, 6, -1});
    CHECK(batch.empty());

    batch.set(table.slice(0, 1), {7.0F});
    fake::fail_call(1);
    CHECK_REFUSED(batch.submit(), driver, "CUDA_ERROR_UNKNOWN");
    batch.submit();
    CHECK(table.read()[0] == 7);
}

FAKE_TEST("a second handle does not lower the shared memory that a first one raised") {
    const Module module = Module::load(built("launches.fatbin"));
    module.kernel<void()>("nothing")({.shared_bytes = 100'000});
    module.kernel<void()>("nothing")({.shared_bytes = 60'000});
    CHECK(module.any_kernel("nothing").attributes().max_dynamic_shared_bytes == 100'000);
}

FAKE_TEST("file names in braces mean files, however many and of whichever type") {
    const std::string basic = built("basic.ptx");
    const std::string callee = built("callee.ptx");
    CHECK(Module::load({basic.c_str()}).image().name() == basic);
    const LoadOptions by_toolkit{.jit = {.backend = Backend::toolkit}};
    CHECK(Module::load({built("caller.ptx").c_str(), callee.c_str()}, by_toolkit).find_global<float>("offset"));
    CHECK(Module::load_all({basic.c_str(), callee.c_str()}).size() == 2);
    CHECK(Module::load_all({basic, callee, basic}).size() == 3);
    CHECK(Module::load_all({built_image("basic.ptx")}).size() == 1);
    CHECK(build(basic.c_str(), "sm_90").format() == Format::cubin);
}

FAKE_TEST("the values of a scattered batch outlive it, however late the driver reads them") {
    const Buffer<int> cells{24};
    cells.fill(0);
    std::vector<int> expected(24);
    const auto submit = [&](Batch& batch, std::size_t round) {
        for (std::size_t i = 0; i < 4; ++i) {
            const std::size_t at = 8 * round + 2 * i;
            batch.set(cells.slice(at, 1), {expected[at] = static_cast<int>(at) + 1});
        }
        batch.submit(fake::stream());
    };
    Batch reused;
    fake::change([](fake::State& state) { state.stalled = true; });
    submit(reused, 0);
    submit(reused, 1);
    std::optional<Batch> passing{std::in_place};
    submit(*passing, 2);
    passing.reset();
    CHECK(fake::state().batches == 3);
    fake::change([](fake::State& state) { state.stalled = false; });
    CHECK(cells.read() == expected);
}

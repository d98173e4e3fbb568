#include <algorithm>
#include <bit>
#include <cmath>
#include <random>
#include <set>
#include <thread>

#include "gpu/generator.hpp"
#include "gpu/gpu.hpp"

namespace {

using generator::Result;
using generator::Sample;

struct Way {
    std::string_view name;
    bool on_demand;
    bool imports;
    /// Only for a sample that is source.
    bool on_demand_source = false;
};

constexpr Way whole{"whole", false, false};
constexpr Way ways[] = {
    whole,
    {"on demand", true, false},
    {"whole, with imports", false, true},
    {"on demand, with imports", true, true},
    {"optimised on demand", true, false, true},
    {"optimised on demand, with imports", true, true, true},
};

/// A sample as PTX.
struct Images {
    explicit Images(const Sample& sample)
        : alone{to_ptx(sample, sample.text, false)},
          importer{to_ptx(sample, sample.importer, true)},
          owner{to_ptx(sample, sample.owner, false)} {}

    static Image to_ptx(const Sample& sample, const std::string& text, bool relocatable) {
        if (!sample.is_source) return image_of(text, sample.name);
        return compile(text, sample.name, {.output = Format::ptx, .relocatable = relocatable});
    }

    Image alone;
    Image importer;
    Image owner;
};

/// A sample that was loaded in one way, with its variables at their initial values.
class Loaded {
public:
    Loaded(const Sample& sample, const Images& images, const Way& way) {
        LoadOptions options{.on_demand = way.on_demand};
        if (way.imports) {
            owner_ = Module::load(images.owner, options);
            imported_ = sample.shared;
            for (const std::string& name : imported_)
                options.imports.emplace_back(name, owner_->global<std::byte[]>(name));
        }
        if (!way.on_demand_source) {
            code_ = Module::load(way.imports ? images.importer : images.alone, options);
            return;
        }
        const Folder folder;
        options.on_demand_source = true;
        code_ = Module::load(folder.write(sample.name, way.imports ? sample.importer : sample.text), options);
        CHECK(code_->image().format() == Format::lto);
    }

    const Module& code() const { return *code_; }
    const Module& home_of(const std::string& variable) const {
        return std::ranges::count(imported_, variable) != 0 ? *owner_ : *code_;
    }

private:
    std::vector<std::string> imported_;
    std::optional<Module> owner_;
    std::optional<Module> code_;
};

struct Trace {
    std::vector<Result> results;
    /// All that the host did and saw, in order.
    std::vector<std::string> lines;
};

std::string listed(const std::vector<unsigned>& values) {
    std::string text;
    for (const unsigned value : values) text.append(" ").append(std::to_string(value));
    return text;
}

/// Launches, writes and reads as the seed says, with `shift` added to the input of every launch.
/// A kernel is looked up only when its turn comes, so on demand it is loaded after writes that it must see.
Trace play(const Sample& sample, const Loaded& loaded, unsigned seed, unsigned shift = 0) {
    constexpr std::size_t steps = 60;
    std::mt19937 random{seed};
    const auto draw = [&] { return static_cast<unsigned>(random()); };
    const TestStream stream;
    const Buffer<Result> results{steps + 2 * sample.kernels.size()};
    results.fill({.hash = 0, .received = 0, .real = std::nanf("")});

    Trace trace;
    std::vector<std::size_t> line_of_launch;
    const auto launch = [&](const std::string& kernel) {
        const unsigned input = draw() + shift;
        auto* const out = reinterpret_cast<unsigned*>(results.data() + line_of_launch.size());
        loaded.code().kernel<void(unsigned*, unsigned)>(kernel)({.stream = stream}, out, input);
        line_of_launch.push_back(trace.lines.size());
        trace.lines.push_back(kernel + '(' + std::to_string(input) + ") gives");
    };
    const auto read = [&](const std::string& name) {
        trace.lines.push_back(name + " holds" + listed(loaded.home_of(name).global<unsigned[]>(name).read(stream)));
    };
    const auto write = [&](const std::string& name) {
        const auto array = loaded.home_of(name).global<unsigned[]>(name);
        const std::size_t first = draw() % 8;
        std::vector<unsigned> values(1 + draw() % (array.size() - first));
        std::ranges::generate(values, draw);
        array.slice(first, values.size()).write_async(values, stream);
        trace.lines.push_back(name + " from " + std::to_string(first) + " is set to" + listed(values));
    };

    for (std::size_t step = 0; step < steps; ++step) {
        const unsigned choice = draw() % 10;
        if (choice < 5) {
            launch(sample.kernels[draw() % std::min(sample.kernels.size(), 2 + step / 8)]);
        } else if (choice < 9) {
            write(sample.data[draw() % sample.data.size()]);
        } else {
            read(sample.data[draw() % sample.data.size()]);
        }
    }
    for (int pass = 0; pass < 2; ++pass) std::ranges::for_each(sample.kernels, launch);
    std::ranges::for_each(sample.data, read);

    trace.results = results.slice(0, line_of_launch.size()).read(stream);
    for (std::size_t i = 0; i < line_of_launch.size(); ++i) {
        const Result& result = trace.results[i];
        trace.lines[line_of_launch[i]] += listed({result.hash, result.received, std::bit_cast<unsigned>(result.real)});
    }
    return trace;
}

/// Agreement would prove nothing of results that are NaN, all alike, or deaf to the input.
void expect_telling(const Trace& trace, const Trace& with_other_inputs) {
    std::set<float> distinct;
    std::size_t changed = 0;
    std::size_t received = 0;
    for (std::size_t i = 0; i < trace.results.size(); ++i) {
        const Result& result = trace.results[i];
        REQUIRE(std::isfinite(result.real));
        distinct.insert(result.real);
        changed += result.hash != with_other_inputs.results.at(i).hash ? 1U : 0U;
        received += result.received;
    }
    CHECK(distinct.size() > trace.results.size() / 2);
    CHECK(changed > trace.results.size() / 2);
    CHECK(received > 0);
}

/// Reports only the first difference, of which the rest are consequences.
void expect_same(const Trace& trace, const Trace& expected) {
    REQUIRE(trace.lines.size() == expected.lines.size());
    std::size_t step = 0;
    while (step + 1 < trace.lines.size() && trace.lines[step] == expected.lines[step]) ++step;
    CAPTURE(step);
    CHECK(trace.lines[step] == expected.lines[step]);
}

/// Holds both streams back for a moment, so that what is queued on them next starts at once.
void hold_back(cudaStream_t first, cudaStream_t second) {
    const cudaHostFn_t pause = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds{3}); };
    cudaEvent_t go = nullptr;
    ok(cudaEventCreateWithFlags(&go, cudaEventDisableTiming));
    ok(cudaLaunchHostFunc(first, pause, nullptr));
    ok(cudaEventRecord(go, first));
    ok(cudaStreamWaitEvent(second, go, 0));
    ok(cudaEventDestroy(go));
}

}  // namespace

GPU_TEST("generated programs compute the same whole, on demand and with imports") {
    for (unsigned seed = 0; seed < generator::theme_count(); ++seed) {
        const Sample sample = generator::generate(seed);
        INFO("seed ", seed, ", ", sample.name, ":\n", sample.text);
        std::optional<Images> images;
        Trace expected;
        REQUIRE_NOTHROW(images.emplace(sample));
        REQUIRE_NOTHROW(expected = play(sample, {sample, *images, whole}, seed));

        for (const Way& way : ways) {
            if (way.on_demand_source && !sample.is_source) continue;
            INFO("loaded ", way.name);
            const auto compare = [&] {
                const Loaded loaded{sample, *images, way};
                if (way.name == whole.name) return expect_telling(expected, play(sample, loaded, seed, 1));
                expect_same(play(sample, loaded, seed), expected);
            };
            CHECK_NOTHROW(compare());
        }
    }
}

GPU_TEST("after two streams race to write a constant, the host and every kernel see one value") {
    constexpr unsigned rounds = 60;
    const Sample sample = generator::readers_of_one_constant(16);
    const Images images{sample};
    const TestStream first;
    const TestStream second;
    const Buffer<unsigned> seen{sample.kernels.size()};
    for (const Way& way : ways) {
        if (way.on_demand_source) continue;
        INFO("loaded ", way.name);
        const Loaded loaded{sample, images, way};
        const auto level = loaded.code().global<unsigned[]>("level");
        loaded.code().prefetch();
        std::vector<Kernel<void(unsigned*)>> readers;
        readers.reserve(sample.kernels.size());
        for (const std::string& name : sample.kernels) readers.push_back(loaded.code().kernel<void(unsigned*)>(name));

        unsigned split_rounds = 0;
        for (unsigned round = 1; round <= rounds; ++round) {
            hold_back(first, second);
            level.fill_async(2 * round, first);
            // The short write starts later each round, so that it may overtake the long one at any point.
            for (unsigned i = 0; i < round % 20; ++i) seen.fill_async(0, second);
            level.slice(0, 1).write_async({2 * round + 1}, second);
            first.wait();
            second.wait();

            for (std::size_t i = 0; i < readers.size(); ++i) readers[i]({.stream = first}, seen.data() + i);
            const std::vector<unsigned> by_kernels = seen.read(first);
            const std::vector<unsigned> by_host = level.read(first);
            CHECK(by_host.front() / 2 == round);
            CHECK(by_host.back() == 2 * round);
            split_rounds += by_kernels != std::vector(readers.size(), by_host.front()) ? 1U : 0U;
        }
        CHECK(split_rounds == 0);
        CHECK(loaded.home_of("reads").global<unsigned>("reads").read() == rounds * readers.size());
    }
}

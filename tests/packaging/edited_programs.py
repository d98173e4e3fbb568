"""Generates programs, and seeded edits to them. A program is text with `$slots`, and an edit gives some slots new text."""
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from string import Template

SHAPES = """
#if $virtuals
struct Shape {
    unsigned side = 3;
    $new_virtual
    __device__ virtual unsigned area(unsigned x) const { return x + side; }
    // Never called, so that a call which is one entry off still stays in the table.
    __device__ virtual unsigned spare(unsigned x) const { return x; }
};
struct Square : Shape { __device__ unsigned area(unsigned x) const override { return x * side + $virtual; } };
__device__ Shape* shapes[2];
__device__ void make_shapes() { shapes[0] = new Shape; shapes[1] = new Square; }
__device__ unsigned area_of(unsigned i) { return shapes[i % 2] ? shapes[i % 2]->area(i) : 0; }
#else
__device__ void make_shapes() {}
__device__ unsigned area_of(unsigned i) { return i; }
#endif
"""

# Each of these goes into the header for half of the seeds, and into the .cu file for the others.
DEFINITIONS = [
    "#define SALT $macro",
    "constexpr unsigned pepper = $constant;",
    "enum Spice { mace = $enumerator };",
    "#define BLOCK_THREADS $block_macro",
    "constexpr int tile_threads = $block_constant;",
    "enum Lanes { lane_threads = $block_enumerator };",
    "struct Extent { unsigned $members; };",
    "BOTH inline unsigned scramble(unsigned x) { return x * 3 + $inline; }",
    "struct Stir { BOTH unsigned operator()(unsigned x) const { return x * 5 + $functor; } };",
    "BOTH inline unsigned padded_length(unsigned x) { return x + $host_calls; }",
]

LIVE = {
    "shared.cuh": """#pragma once
#ifdef __CUDACC__
#define BOTH __host__ __device__
#else
#define BOTH
#endif
#define ROW_THREADS $far_macro
constexpr int strip_threads = $far_constant;
enum Bands { band_threads = $far_enumerator };
@definitions
void start();
void run_round(int row, int strip, int band);
""",
    "main.cpp": """#include <cstdio>
#include "shared.cuh"
int main() {
    start();
    for (char line[8]; std::fgets(line, sizeof line, stdin); std::fflush(stdout))
        run_round(ROW_THREADS, strip_threads, band_threads);
}
""",
    "app.cu": r"""#include <cstdio>
#include <cstdlib>
#include "shared.cuh"
#define CHECK(call) do { if (int e = (call)) std::fprintf(stderr, "CUDA error %d at line %d\n", e, __LINE__), std::exit(1); } while (0)
@definitions
__device__ unsigned rounds;
__constant__ unsigned gain = $overwritten;
__constant__ unsigned weights[4] = {1, $constant_table, 3, 4};
__device__ unsigned offsets[4] = {5, 6, $device_table, 8};
__device__ const unsigned factors[4] = {9, 10, 11, $const_table};
$variable""" + SHAPES + r"""
__device__ unsigned twist(unsigned x) { return x * 7 + $function; }
BOTH unsigned fold(unsigned x) { return x * 9 + $not_inline; }
__device__ __noinline__ unsigned pick(const unsigned* from, unsigned i) { return from[i] * 3; }

__global__ void prepare() { make_shapes(); }
__global__ void bump() { ++rounds; }
__global__ void mix(unsigned* out) {
    const unsigned i = threadIdx.x;
    unsigned h = i + $body;$lines
@terms
    out[i] = h $read;
}
__global__ void real(unsigned* out) {
    const float x = threadIdx.x + 0.3f;
    out[threadIdx.x] = __float_as_uint(sinf(x * 0.${real}f) * x + x / 1.7f);
}
__global__ void weigh(unsigned* out) { out[threadIdx.x] = pick(weights, threadIdx.x % 4) + pick(&gain, 0) + $address; }
__global__ void measure(unsigned* out) { out[threadIdx.x] = area_of(threadIdx.x); }
__global__ void cover(unsigned* out) {
    out[threadIdx.x] += BLOCK_THREADS + tile_threads * 3 + lane_threads * 5 + ROW_THREADS * 7 + strip_threads * 9 + band_threads * 11;
}
__global__ void spread(unsigned* out, Extent extent, $parameters) {
    out[threadIdx.x] = extent.breadth * 1000 + extent.depth * 100 + first * 10 + second + padded_length(threadIdx.x);
}
template <class F> __global__ void apply(unsigned* out, F f) { out[threadIdx.x] = f(threadIdx.x); }

static unsigned* out;

static void show(const char* name) {
    unsigned words[8];
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(words, out, sizeof words, cudaMemcpyDeviceToHost));
    CHECK(cudaMemset(out, 0, sizeof words));
    std::printf("%s=", name);
    for (unsigned word : words) std::printf("%08x", word);
    std::printf(" ");
}

void start() {
    const unsigned chosen = 77;
    CHECK(cudaMalloc(&out, 32));
    CHECK(cudaMemset(out, 0, 32));
    CHECK(cudaMemcpyToSymbol(gain, &chosen, sizeof chosen));
    prepare<<<1, 1>>>();
}

void run_round(int row, int strip, int band) {
    bump<<<1, 1>>>();
    mix<<<1, 8>>>(out); show("mix");
    real<<<1, 8>>>(out); show("real");
    weigh<<<1, 8>>>(out); show("weigh");
    measure<<<1, 8>>>(out); show("measure");
    cover<<<1, BLOCK_THREADS>>>(out);
    cover<<<1, tile_threads>>>(out);
    cover<<<1, lane_threads>>>(out);
    cover<<<1, row>>>(out); cover<<<1, strip>>>(out); cover<<<1, band>>>(out); show("cover");
    Extent extent;
    extent.breadth = padded_length(1);
    extent.depth = 2;
    int first = 3, second = 4;
    spread<<<1, 8>>>(out, extent, $arguments); show("spread");
    unsigned a = $host, b = 13;
    $lambda_before
    apply<<<1, 8>>>(out, [$captures] __device__(unsigned i) { return a * i + b + $lambda; }); show("lambda");
    apply<<<1, 8>>>(out, [=] __host__ __device__(unsigned i) { return $uses + $both_lambda; }); show("both_lambda");
    unsigned counted = 0;
    CHECK(cudaMemcpyFromSymbol(&counted, rounds, sizeof counted));
    std::printf("rounds=%u\n", counted);
}
""",
}
TERMS = ["SALT", "pepper", "mace", "gain", "scramble(i)", "Stir{}(i)", "twist(i)", "fold(i)", "weights[i % 4]", "offsets[i % 4]", "factors[i % 4]",
         "factors[3]"]
BLOCKS = {"block_macro": "BLOCK_THREADS", "block_constant": "tile_threads", "block_enumerator": "lane_threads",
          "far_macro": "ROW_THREADS", "far_constant": "strip_threads", "far_enumerator": "band_threads"}

# The words that live/plugin_host.cpp prints for a round: first what the kernel `exchange` reaches, and then results.
STATE = ["level", "ticks", "uses", "frame", "heat", "wind", "fog", "rain", "hits", "misses", "skips"]
WORDS = ["heat_by_handle", *STATE, "mix", "real", "world", "tally", "pointers", "area", "mark"]

PLUGIN = {
    "effect.cuh": """#pragma once
__device__ inline unsigned twist(unsigned x) { return x * 7 + $function; }
#if $statics
struct Tally { $skips unsigned $tallies; };
__device__ inline Tally& tally() { static Tally kept; return kept; }
#endif
""",
    "effect.cu": """#include "effect.cuh"
enum { """ + ", ".join(f"at_{word}" for word in WORDS) + """ };
struct World { $rain unsigned frame = $frame; $fog $weather };
struct Link { unsigned* target; unsigned uses; };
__device__ World world;
__device__ Link chain;
__device__ unsigned level = $level, ticks = 1;
__device__ $held_type held_value;
__constant__ unsigned gain, bias, tint = $tint;
__constant__ unsigned* fixed = &level;
__device__ unsigned* aimed = &level;
$variable""" + SHAPES + """
// A pointer is followed only if it is right.
__device__ unsigned through(unsigned* pointer) { return pointer == &level ? ++*pointer : 0; }
template <class T> __device__ unsigned digest(const T& value) {
    unsigned words[sizeof(T) / 4], h = 0;
    memcpy(words, &value, sizeof words);
    for (unsigned word : words) h = h * 31 + word;
    return h;
}
// Sets the value unless the word is 0, and then reads it.
template <class T> __device__ void pass(unsigned& word, T& value) {
    if (word != 0) memcpy(&value, &word, 4);
    memcpy(&word, &value, 4);
}

extern "C" __global__ void prepare(unsigned** kept) { *kept = chain.target = &level; make_shapes(); }
extern "C" __global__ void tick() { ticks += gain + through(fixed); }
extern "C" __global__ void mark_output($pointee* out) { out[at_mark] = held_value; }
extern "C" __global__ void advance(unsigned* out, unsigned** kept) {
    world.frame += 1; world.wind += 3; chain.uses += 5; $use_rain $use_fog
    world.heat = __fmaf_rn(world.heat, 0.75f, 1.1f);
    out[at_mix] = twist(world.frame) + gain * 3 + bias * 5 + tint * 7 + $body $read;
    out[at_real] = __float_as_uint(__fmaf_rn(world.heat, 0.${real}f, 2.0f));
    out[at_world] = digest(world);
    unsigned* const pointers[] = {*kept, chain.target, fixed, aimed};
    for (unsigned* each : pointers) out[at_pointers] = out[at_pointers] * 31 + through(each);
    out[at_area] = area_of(gain * 2) * 31 + area_of(gain * 2 + 1);
#if $statics
    tally().hits += 7; tally().misses += 11; $use_skips
    out[at_tally] = digest(tally());
#endif
}
extern "C" __global__ void exchange(unsigned* words) {
    pass(words[at_level], level); pass(words[at_ticks], ticks); pass(words[at_uses], chain.uses);
    pass(words[at_frame], world.frame); pass(words[at_heat], world.heat); pass(words[at_wind], world.wind); $pass_rain $pass_fog
#if $statics
    pass(words[at_hits], tally().hits); pass(words[at_misses], tally().misses); $pass_skips
#endif
}
""",
}

# What the slots start with. Any other slot starts with a random number.
FIRST = {
    **dict.fromkeys(["lines", "variable", "read", "new_virtual", "lambda_before", "rain", "use_rain", "pass_rain", "skips", "use_skips", "pass_skips"], ""),
    **dict.fromkeys(BLOCKS, "4"),
    "members": "breadth, depth", "parameters": "int first, int second", "arguments": "first, second", "captures": "a, b", "uses": "a * i + b",
    "weather": "float heat = 0.5f; unsigned wind = 9;", "tallies": "hits = 1, misses = 2", "held_type": "unsigned", "pointee": "unsigned",
    "fog": "unsigned fog = 40;", "use_fog": "world.fog += 13;", "pass_fog": "pass(words[at_fog], world.fog);",
}


@dataclass(frozen=True)
class Edit:
    kind: str
    slots: dict[str, str]  # each # stands for a new random number
    refused: bool = False
    name: str = ""  # which the refusal must give
    needs: str = ""  # a feature that only some programs have
    resets: str = ""  # the one word of a plugin's state that does not survive


def numbers(kinds: dict[str, str]) -> list[Edit]:
    return [Edit(kind, {slot: "#"}) for slot, kind in kinds.items()]


COMMON_EDITS = [
    *numbers({"body": "kernel body", "real": "floating point", "function": "device function"}),
    Edit("new variable", {"variable": "__device__ unsigned extra = #;", "read": "+ extra"}),
    Edit("virtual body", {"virtual": "#"}, needs="virtuals"),
]
LIVE_EDITS = [
    *COMMON_EDITS,
    *numbers({"inline": "inline function for both sides", "not_inline": "function for both sides", "functor": "functor",
              "macro": "kernels' macro", "constant": "kernels' constant", "enumerator": "kernels' enumerator",
              "lambda": "device lambda", "both_lambda": "lambda for both sides", "address": "kernel that passes a constant's address",
              "constant_table": "__constant__ table", "device_table": "__device__ table", "const_table": "const table"}),
    Edit("added lines", {"lines": "\n    h ^= h >> 3;\n    h *= 2 * # + 1;"}),
    # This initialiser changes no result, so the body is edited too.
    Edit("initialiser that the host overwrites", {"overwritten": "#", "body": "#"}),
    *(Edit(f"block size {name}", {slot: "8"}, refused=True, name=name) for slot, name in BLOCKS.items()),
    Edit("swapped members", {"members": "depth, breadth"}, refused=True, name="breadth"),
    Edit("function that the host calls", {"host_calls": "#"}, refused=True, name="padded_length"),
    Edit("swapped parameters", {"parameters": "int second, int first", "arguments": "second, first"}, refused=True),
    Edit("lambda before another", {"lambda_before": "apply<<<1, 8>>>(out, [a, b] __device__(unsigned i) { return a + b + i * #; });"}, refused=True),
    Edit("reordered captures", {"captures": "b, a"}, refused=True),
    Edit("reordered implicit captures", {"uses": "b + a * i"}, refused=True),
    Edit("new virtual function", {"new_virtual": "__device__ virtual unsigned rim(unsigned x) const { return x + #; }"}, refused=True, needs="virtuals"),
    Edit("host code", {"host": "#"}, refused=True),
]
PLUGIN_EDITS = [
    *COMMON_EDITS,
    Edit("constant's initialiser", {"tint": "#"}),
    Edit("variable's initialiser", {"level": "#"}, resets="level"),
    Edit("member's default", {"frame": "#"}, resets="frame"),
    Edit("added member", {"rain": "unsigned rain = #;", "use_rain": "world.rain += 17;", "pass_rain": "pass(words[at_rain], world.rain);"}),
    Edit("removed member", {"fog": "", "use_fog": "", "pass_fog": ""}),
    Edit("swapped members", {"weather": "unsigned wind = 9; float heat = 0.5f;"}),
    Edit("static's added member", {"skips": "unsigned skips = #;", "use_skips": "tally().skips += 19;", "pass_skips": "pass(words[at_skips], tally().skips);"},
         needs="statics"),
    Edit("static's swapped members", {"tallies": "misses = 2, hits = 1"}, needs="statics"),
    # The body is edited too, to show if any of the new code runs.
    Edit("held variable's type", {"held_type": "float", "body": "#"}, refused=True, name="held_value"),
    Edit("held kernel's pointer", {"pointee": "float", "body": "#"}, refused=True, name="mark_output"),
]


@dataclass(frozen=True)
class Program:
    templates: dict[str, str]
    slots: dict[str, str]

    def after(self, edit: Edit) -> "Program":
        return replace(self, slots=self.slots | edit.slots)

    def files(self) -> dict[str, str]:
        return {name: Template(text).substitute(self.slots) for name, text in self.templates.items()}


@dataclass(frozen=True)
class Seed:
    number: int
    options: tuple[str, ...]
    features: tuple[str, ...]


@dataclass(frozen=True)
class Plan:
    seed: Seed
    program: Program
    edits: list[Edit]


def deal(kinds: list[Edit], seeds: list[Seed], copies: int) -> dict[Seed, list[Edit]]:
    """Each kind goes to `copies` seeds in a row or, if it needs a feature, to all that have it."""
    hands = {seed: [kind for kind in kinds if kind.needs in seed.features] for seed in seeds}
    deck = [kind for kind in kinds if not kind.needs]
    random.Random(seeds[0].number).shuffle(deck)
    for turn in range(len(deck) * copies):
        hands[seeds[turn % len(seeds)]].append(deck[turn // copies])
    return hands


def plan_for(seed: Seed, templates: dict[str, str], kinds: list[Edit]) -> Plan:
    chance = random.Random(seed.number)
    unused: Iterator[int] = iter(chance.sample(range(100, 1000), 100))  # all differ, so that each edit is a change
    terms = "\n".join(f"    h = h * 31 + {term};" for term in chance.sample(TERMS, len(TERMS)))
    halves = {"shared.cuh": DEFINITIONS[seed.number % 2::2], "app.cu": DEFINITIONS[1 - seed.number % 2::2]}
    templates = {name: text.replace("@terms", terms).replace("@definitions", "\n".join(halves.get(name, []))) for name, text in templates.items()}
    slots = {slot: str(next(unused)) for slot in sorted(set(re.findall(r"\$\{?(\w+)", "".join(templates.values()))))}
    slots |= FIRST | {feature: str(int(feature in seed.features)) for feature in ("virtuals", "statics")}
    edits = [replace(kind, slots={slot: text.replace("#", str(next(unused))) for slot, text in kind.slots.items()})
             for kind in chance.sample(kinds, len(kinds))]
    return Plan(seed, Program(templates, slots), edits)


def plans(templates: dict[str, str], kinds: list[Edit], seeds: list[Seed], copies: int) -> list[Plan]:
    return [plan_for(seed, templates, hand) for seed, hand in deal(kinds, seeds, copies).items()]

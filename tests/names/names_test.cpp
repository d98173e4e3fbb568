#include <fmt/core.h>

#include "harness/harness.hpp"
#include "names/demangle.hpp"
#include "names/name_index.hpp"

using detail::source_name;

TEST_CASE("symbols demangle to what the source writes") {
    CHECK(source_name("run") == "run");
    CHECK(source_name("f") == "f");
    CHECK(source_name("_Znonsense") == "_Znonsense");
    CHECK(source_name("_Z4fillIfLi4EEvPT_") == "fill<float, 4>(float*)");
    CHECK(source_name("_ZN32_INTERNAL_38cebf3f_4_s_cu__Z2f1i1a5countE") == "a::count");
    CHECK(source_name("__nv_static_23__38cebf3f_4_s_cu__Z2f1i__Z2skv") == "sk()");
    CHECK(source_name("__nv_static_99_short") == "__nv_static_99_short");
    CHECK(detail::parameters_of("k(pair<int, int>, void (*)(int, int), float)").size() == 3);
    CHECK(detail::parameters_of("k()").empty());
}

TEST_CASE("a symbol that would demangle to terabytes stays as it is") {
    // Each parameter is a pair of the one before it.
    const auto doubling = [](std::string_view steps) {
        std::string symbol = "_Z1f1PIiiE";
        for (const char step : steps) symbol += fmt::format("S_IS{0}_S{0}_E", step);
        return symbol;
    };
    CHECK(source_name(doubling("0")) == "f(P<int, int>, P<P<int, int>, P<int, int> >)");
#ifdef CULOAD_HAS_DEMANGLE_CALLBACK
    const std::string symbol = doubling("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    CHECK(source_name(symbol) == symbol);
#endif
}

TEST_CASE("a query matches any spelling of a name, and the closest kind of match wins") {
    const std::vector<std::string_view> names{"gain",
                                              "cfg::gain",
                                              "a::b::level",
                                              "(anonymous namespace)::hidden",
                                              "k(int*)::calls",
                                              "fill<unsigned int, 8u>(unsigned int*)",
                                              "copy(float const*, unsigned long)",
                                              "copy(float*, unsigned long)",
                                              "tile<(Mode)1, std::pair<int const, char> >()"};
    const detail::NameIndex index{names};
    const auto matches = [&](std::string_view query) { return index.match(query); };
    using Indices = std::vector<std::size_t>;

    CHECK(matches("gain") == Indices{0});
    CHECK(matches("::cfg::gain") == Indices{1});
    CHECK(matches("b::level") == Indices{2});
    CHECK(matches("hidden") == Indices{3});
    CHECK(matches("k::calls") == Indices{4});
    CHECK(matches("calls") == Indices{4});
    CHECK(matches("fill<unsigned,8>") == Indices{5});
    CHECK(matches("&fill<std::uint32_t, 8>") == Indices{5});
    CHECK(matches("fill") == Indices{5});
    CHECK(matches("copy(const float* __restrict__, size_t)") == Indices{6});
    CHECK(matches("copy") == Indices{6, 7});
    CHECK(matches("tile<1, std::pair<const int, char>>") == Indices{8});
    for (const std::string_view miss : {"", "evel", "::level", "fill<int, 8>", "copy(int)"})
        CHECK_MESSAGE(matches(miss).empty(), miss);
}

TEST_CASE("the nearest names cover case, underscores and slips, and nothing far off") {
    const std::vector<std::string_view> names{"cfg::in_frames", "offsets", "x"};
    using Names = std::vector<std::string>;
    CHECK(detail::nearest_names("inFrames", names) == Names{"cfg::in_frames"});
    CHECK(detail::nearest_names("ofsets", names) == Names{"offsets"});
    CHECK(detail::nearest_names("y", names).empty());
    CHECK(detail::nearest_names("weights", names).empty());
}

TEST_CASE("an ABI tag that is never closed ends the name") {
    CHECK(detail::bare_name("[abi:").empty());
    CHECK(detail::bare_name("run[abi:v1") == "run");
}

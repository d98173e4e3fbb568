#include "jit/source/stand_ins.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/lazy.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

/// `NAME VALUE;NAME VALUE`. libcu++ defines many of the same, and may come before or after.
std::string macros(std::string_view list) {
    std::string text = "#pragma nv_diag_suppress 47\n";  // a macro is defined again
    for (const std::string_view macro : split(list, ';'))
        text += fmt::format("#ifndef {}\n#define {}\n#endif\n", macro.substr(0, macro.find_first_of(" (")), macro);
    return text;
}

std::string in_std(std::string_view names) {
    std::string text = "namespace std {\n";
    for (const std::string_view name : split(names, ' ')) text += fmt::format("using ::{};\n", name);
    return text + "}\n";
}

/// As glibc has them on a 64-bit machine, if `longest` is "long" and `suffix` is "L".
std::string integer_types(std::string_view longest, std::string_view suffix) {
    struct Width {
        std::string_view type;
        std::string signed_max, unsigned_max, signed_constant, unsigned_constant;
    };
    const Width w8{"char", "127", "255", "n", "n"};
    const Width w16{"short", "32767", "65535", "n", "n"};
    const Width w32{"int", "2147483647", "4294967295U", "n", "n##U"};
    const Width w64{longest, fmt::format("9223372036854775807{}", suffix),
                    fmt::format("18446744073709551615U{}", suffix), fmt::format("n##{}", suffix),
                    fmt::format("n##U{}", suffix)};
    const std::pair<std::string_view, const Width&> kinds[] = {
        {"8", w8},         {"16", w16},       {"32", w32},       {"64", w64},    {"_least8", w8},
        {"_least16", w16}, {"_least32", w32}, {"_least64", w64}, {"_fast8", w8}, {"_fast16", w64},
        {"_fast32", w64},  {"_fast64", w64},  {"ptr", w64},      {"max", w64}};
    std::string text;
    for (const auto& [kind, width] : kinds) {
        std::string upper{kind};
        for (char& c : upper) c = is_letter(c) ? static_cast<char>(c & ~0x20) : c;
        text += fmt::format("typedef signed {0} int{1}_t;\ntypedef unsigned {0} uint{1}_t;\n", width.type, kind);
        text += in_std(fmt::format("int{0}_t uint{0}_t", kind));
        text += macros(fmt::format("INT{0}_MAX {1};INT{0}_MIN (-{1} - 1);UINT{0}_MAX {2}", upper, width.signed_max,
                                   width.unsigned_max));
        if (is_digit(kind[0]) || kind == "max")
            text += macros(
                fmt::format("INT{0}_C(n) {1};UINT{0}_C(n) {2}", upper, width.signed_constant, width.unsigned_constant));
    }
    return text + in_std("size_t") + macros("SIZE_MAX UINT64_MAX;PTRDIFF_MAX INT64_MAX;PTRDIFF_MIN INT64_MIN");
}

/// The C++ library works in double where an argument is an integer, and NVRTC would convert that argument to float.
std::string promotions() {
    std::string text = R"(template <class T> struct cuload_number { enum { is = 0, whole = 0 }; };
template <bool> struct cuload_promoted {};
template <> struct cuload_promoted<true> { typedef double type; };
)";
    for (const std::string_view type :
         split("bool,char,signed char,unsigned char,short,unsigned short,int,unsigned,long,"
               "unsigned long,long long,unsigned long long,float,double",
               ',')) {
        text += fmt::format("template <> struct cuload_number<{}> {{ enum {{ is = 1, whole = {} }}; }};\n", type,
                            type != "float" && type != "double" ? 1 : 0);
    }
    text += R"(template <class A, class B, class C = float> using cuload_mixed = typename cuload_promoted<
    cuload_number<A>::is && cuload_number<B>::is && cuload_number<C>::is &&
    (cuload_number<A>::whole || cuload_number<B>::whole || cuload_number<C>::whole)>::type;
template <class A, class B, class C>
inline __device__ cuload_mixed<A, B, C> fma(A a, B b, C c) { return fma(double(a), double(b), double(c)); }
template <class A, class B>
inline __device__ cuload_mixed<A, B> remquo(A a, B b, int* c) { return remquo(double(a), double(b), c); }
)";
    for (const std::string_view name : split("atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder", ' ')) {
        text += fmt::format(
            "template <class A, class B>\ninline __device__ cuload_mixed<A, B> {0}(A a, B b) "
            "{{ return {0}(double(a), double(b)); }}\n",
            name);
    }
    // NVRTC's own pow with an int cannot be hidden. Rivals make a call to it ambiguous, and so send the source to nvcc.
    return text + R"(#ifndef CULOAD_OWN_POW
inline namespace cuload_rivals {
__device__ double pow(float, int);
__device__ double pow(double, int);
}
#endif
)";
}

std::string make_prelude() {
    return R"(#undef NULL
#define NULL 0L
#ifdef CULOAD_ARCH_LIST
#undef __CUDA_ARCH_LIST__
#define __CUDA_ARCH_LIST__ CULOAD_ARCH_LIST
#endif
#if __cplusplus >= 201103L
)" + promotions() +
           "#endif\n";
}

std::string maths() {
    constexpr std::string_view functions =
        "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 fabs fdim floor "
        "fma fmax fmin fmod frexp hypot ilogb ldexp lgamma llrint llround log log10 log1p log2 logb lrint lround modf "
        "nan "
        "nearbyint nextafter pow remainder remquo rint round scalbn sin sinh sqrt tan tanh tgamma trunc";
    return in_std(functions) + in_std(replace_all(functions, " ", "f ") + 'f') +
           in_std("abs isfinite isinf isnan signbit") +
           // In a kernel, the division would be left to the GPU, whose NaN has other bits.
           "#if __cplusplus >= 201402L\n"
           "__device__ constexpr float cuload_nan() { constexpr float nan = -(0.0F / 0.0F); return nan; }\n" +
           macros("NAN (::cuload_nan())") + "#endif\n" +
           macros(
               "INFINITY (1.0F / 0.0F);HUGE_VALF (1.0F / 0.0F);HUGE_VAL (1.0 / 0.0);"
               "NAN (-(0.0F / 0.0F));M_E 2.7182818284590452354;M_LOG2E 1.4426950408889634074;"
               "M_LOG10E 0.43429448190325182765;M_LN2 0.69314718055994530942;M_LN10 2.30258509299404568402;"
               "M_PI 3.14159265358979323846;M_PI_2 1.57079632679489661923;M_PI_4 0.78539816339744830962;"
               "M_1_PI 0.31830988618379067154;M_2_PI 0.63661977236758134308;M_2_SQRTPI 1.12837916709551257390;"
               "M_SQRT2 1.41421356237309504880;M_SQRT1_2 0.70710678118654752440");
}

std::vector<Header> make_stand_ins() {
    // Each is <NAME.h> and <cNAME>.
    const std::pair<std::string_view, std::string> c_headers[] = {
        {"assert", ""},
        {"float",
         macros("FLT_RADIX 2;FLT_MANT_DIG 24;FLT_DIG 6;FLT_MIN_EXP (-125);FLT_MAX_EXP 128;"
                "FLT_MAX 3.40282346638528859812e+38F;FLT_MIN 1.17549435082228750797e-38F;"
                "FLT_EPSILON 1.1920928955078125e-7F;DBL_MANT_DIG 53;DBL_DIG 15;DBL_MIN_EXP (-1021);DBL_MAX_EXP 1024;"
                "DBL_MAX 1.79769313486231570815e+308;DBL_MIN 2.22507385850720138309e-308;"
                "DBL_EPSILON 2.22044604925031308085e-16")},
        {"limits",
         macros("CHAR_BIT 8;SCHAR_MIN (-128);SCHAR_MAX 127;UCHAR_MAX 255;CHAR_MIN ((char)-1 < 0 ? -128 : 0);"
                "CHAR_MAX ((char)-1 < 0 ? 127 : 255);SHRT_MIN (-SHRT_MAX - 1);SHRT_MAX 0x7fff;USHRT_MAX 0xffff;"
                "INT_MIN (-INT_MAX - 1);INT_MAX 0x7fffffff;UINT_MAX 0xffffffffU;LONG_MIN (-LONG_MAX - 1);"
                "LONG_MAX 0x7fffffffffffffffL;ULONG_MAX 0xffffffffffffffffUL;LLONG_MIN (-LLONG_MAX - 1);"
                "LLONG_MAX 0x7fffffffffffffffLL;ULLONG_MAX 0xffffffffffffffffULL")},
        {"math", maths()},
        {"stdbool", ""},
        {"stddef",
         in_std("size_t ptrdiff_t") + macros("offsetof(type, member) ((size_t)__INTADDR__(&((type*)0)->member))")},
        {"stdint", "#include <cuload_stdint.h>\n"},
        {"stdio", in_std("printf size_t")},
        {"stdlib", in_std("malloc free abs labs llabs size_t")},
        {"string", in_std("memcpy memset size_t")},
    };
    std::vector<Header> headers{
        {"limits", "#pragma once\n#include <cuda/std/limits>\nnamespace std { using ::cuda::std::numeric_limits; }\n"},
        {std::string{prelude}, make_prelude()},
        {"cuload_stdint.h", fmt::format("#pragma once\n#ifdef CULOAD_LONG_LONG\n{}#else\n{}#endif\n",
                                        integer_types("long long", "LL"), integer_types("long", "L"))}};
    for (const auto& [name, text] : c_headers) {
        const std::string guarded =
            fmt::format("#ifndef CULOAD_STAND_IN_{0}\n#define CULOAD_STAND_IN_{0}\n{1}#endif\n", name, text);
        headers.push_back({fmt::format("{}.h", name), guarded});
        headers.push_back({fmt::format("c{}", name), guarded});
    }
    return headers;
}

/// libcu++ takes its integers from <cstdint> for every compiler but NVRTC. This has it do the like for NVRTC.
std::string with_stand_in_integers(std::string_view header) {
    const std::size_t include = header.find("include <cstdint>");
    const std::size_t condition = header.substr(0, include).rfind("#if");
    if (include == std::string_view::npos || condition == std::string_view::npos) return std::string{header};
    return fmt::format("{}#if 1\n#include <cuda/std/climits>\n#include <cuload_stdint.h>{}",
                       header.substr(0, condition), after(header.substr(include), ">"));
}

}  // namespace

bool defines(const Header& stand_in, std::string_view macro) {
    const Header& header = contains(stand_in.name, "stdint")
                               ? *std::ranges::find(stand_in_headers(), "cuload_stdint.h", &Header::name)
                               : stand_in;
    return contains(header.text, fmt::format("#ifndef {}\n", macro));
}

std::vector<Header> mended_headers(const IncludeScan& scan) {
    std::vector<Header> headers;
    for (const std::string name :
         {"cuda/std/cstdint", "cuda/std/__cuda/cstdint_prelude.h", "cuda/std/climits",
          "cuda/std/__cuda/climits_prelude.h", "cuda_pipeline_helpers.h", "cuda_awbarrier_helpers.h"}) {
        const auto file = std::ranges::find_if(
            scan.dependencies(), [&](const Dependency& each) { return each.content && each.path.ends_with(name); });
        if (file == scan.dependencies().end()) continue;
        const Blob original = try_read_file(file->path).value_or(Blob{});
        std::string text =
            contains(name, "cstdint") ? with_stand_in_integers(original.text()) : std::string{original.text()};
        text = replace_all(text, "typedef unsigned long long uint64_t;", "#include <cuload_stdint.h>");
        text = replace_all(text, "ULLONG_MAX 0xffffffffffffffffUL\n", "ULLONG_MAX 0xffffffffffffffffULL\n");
        text = replace_all(text, " LONG_MAX  LLONG_MAX\n", " LONG_MAX 0x7fffffffffffffffL\n");
        text = replace_all(text, " ULONG_MAX ULLONG_MAX\n", " ULONG_MAX 0xffffffffffffffffUL\n");
        if (text != original.text()) headers.push_back({name, text});
    }
    return headers;
}

const std::vector<Header>& stand_in_headers() { return immortal<Lazy<std::vector<Header>>>().get(make_stand_ins); }

}  // namespace cuload::detail

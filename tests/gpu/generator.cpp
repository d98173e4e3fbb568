#include "gpu/generator.hpp"

#include <random>
#include <span>
#include <stdexcept>
#include <string_view>

// The pieces of a program have these blanks, each filled anew wherever it stands:
//   @g  a __device__ array     @i  an index into any array     @n  a number
//   @c  a __constant__ array   @o  such an index, in bytes
//   @m  PTX that mixes %t into the hash %h                     @x  PTX that makes an offset %b of the hash
// Every array has at least 8 words, and no index or offset goes further.

namespace generator {
namespace {

constexpr unsigned arrays = 3;
constexpr unsigned kernel_count = 6;

/// One way for a kernel to leave something that another takes up.
struct Theme {
    std::string_view name;
    /// The declaration of `kept`, which starts as zero and can be imported, or empty.
    std::string_view kept;
    std::string_view declarations;
    std::string_view give;
    std::string_view take;
};

struct Language {
    std::string_view ending;
    std::string_view prelude;
    /// What begins the definition and the extern declaration of a variable in global memory.
    std::string_view defined;
    std::string_view imported;
    std::string_view constant;
    std::string_view word;
    std::string_view before_name;
    std::string_view after_name;
    std::string_view end_of_kernel;
    std::span<const std::string_view> statements;
};

constexpr std::string_view source_statements[] = {
    "h = mix(h, @g[h % 8]);",
    "h = mix(h, @c[h % 8]);",
    "h = mix(h, @c[@i]);",
    "@g[h % 8] += h;",
    "@g[@i] ^= h + @c[@i];",
    "h = mix(h, atomicAdd(&@g[@i], h));",
    "h = mix(h, load((h & 1 ? @g : @g) + @i));",
    "for (unsigned i = 0, n = h % 8; i <= n; ++i) h = mix(h, @c[i] + @g[i]);",
    "h = mix(h, next_ticket());",
    "{ static const unsigned table[5] = {@n, @n, @n, @n, @n}; h = mix(h, table[h % 5]); }",
};

constexpr Theme source_themes[] = {
    {"device_address", "unsigned* kept", "", "kept = (h & 1 ? g1 : g2) + h % 7;",
     "if (kept) { h = mix(h, kept[1]); *kept += h; received += (kept >= g1 && kept < g1 + 8) + "
     "(kept >= g2 && kept < g2 + 8); }"},
    {"generic_constant_address", "const unsigned* kept", "", "kept = (h & 1 ? c1 : c2) + h % 8;",
     "if (kept) { h = mix(h, *kept); ++received; }"},
    // Zero is an address in constant space, so one more than the address is kept.
    {"constant_space_address", "unsigned long long kept", "",
     "kept = __cvta_generic_to_constant((h & 1 ? c1 : c2) + h % 8) + 1;",
     R"(if (kept) { unsigned t; asm volatile("ld.const.u32 %0, [%1];" : "=r"(t) : "l"(kept - 1)); )"
     "h = mix(h, t); ++received; }"},
    {"generic_address_table", "const unsigned* kept",
     "__constant__ const unsigned* rows[2] = {c1, c2};\n__device__ const unsigned* far_rows[2] = {c2, c0};",
     "kept = h & 2 ? rows[h & 1] : far_rows[h & 1];",
     "if (kept) { h = mix(h, kept[h % 8] + (kept == rows[1])); ++received; }"},
    {"string_literal", "const char* kept",
     R"(__device__ const char* word(unsigned h) { return h & 1 ? "an odd one" : "the even ones"; })", "kept = word(h);",
     "if (kept) { h = mix(h, kept[h % 8] + 256 * (kept == word(1))); received += kept == word(0) || kept == word(1); "
     "}"},
    {"function_name", "const char* kept",
     "template <class T> __device__ const char* tag() { return __PRETTY_FUNCTION__; }",
     "kept = h & 1 ? tag<float>() : tag<int>();",
     "h = mix(h, kept == tag<float>()); received += kept == tag<float>() || kept == tag<int>();"},
    {"function_pointer", "unsigned (*kept)(unsigned)",
     "__device__ unsigned reading(unsigned h) { return mix(h, @c[h % 8]); }\n"
     "__device__ unsigned writing(unsigned h) { return mix(h, @g[h % 8] += @n); }\n"
     "__device__ unsigned (*choices[2])(unsigned) = {reading, writing};",
     "kept = h & 2 ? choices[h & 1] : writing;", "if (kept) { h = kept(h); ++received; }"},
    {"named_like_a_table", "", "__device__ unsigned __cudart_x;", "++__cudart_x;",
     "h = mix(h, __cudart_x); received += __cudart_x != 0;"},
};

constexpr Language source{
    .ending = ".cu",
    .prelude =
        R"(static __device__ unsigned mix(unsigned h, unsigned t) { h = (h ^ t) * 2654435761u; return h ^ h >> 15; }
static __device__ __noinline__ unsigned load(const unsigned* from) { return *from; }
static __device__ unsigned next_ticket() { static unsigned ticket = 7; return ++ticket; }
)",
    .defined = "__device__ ",
    .imported = "extern __device__ ",
    .constant = "__constant__ ",
    .word = "unsigned ",
    .before_name = "extern \"C\" __global__ void ",
    .after_name = "(unsigned* out, unsigned h) {\n    unsigned received = 0;\n",
    .end_of_kernel = R"(    out[0] = h;
    out[1] = received;
    out[2] = __float_as_uint(__fsqrt_rn(__uint2float_rn(h)));
}
)",
    .statements = source_statements,
};

constexpr std::string_view ptx_statements[] = {
    "ld.global.u32 %t, [@g+@o]; @m",
    "ld.const.u32 %t, [@c+@o]; @m",
    "@x mov.u64 %a, @c; add.u64 %a, %a, %b; ld.const.u32 %t, [%a]; @m",
    "@x mov.u64 %a, @g; add.u64 %a, %a, %b; ld.global.u32 %t, [%a]; @m st.global.u32 [%a], %h;",
    "atom.global.add.u32 %t, [@g+@o], %h; @m",
    "st.global.u32 [@g+@o], %h;",
};

constexpr Theme ptx_themes[] = {
    {"constant_space_address", ".align 8 .u64 kept", "",
     "@x mov.u64 %a, c2; add.u64 %a, %a, %b; add.u64 %a, %a, 1; st.global.u64 [kept], %a;",
     "ld.global.u64 %a, [kept]; setp.ne.u64 %p, %a, 0; sub.u64 %a, %a, 1; mov.u32 %t, 0; "
     "@%p ld.const.u32 %t, [%a]; @%p add.u32 %received, %received, 1; @m"},
    {"constant_space_table", "", ".const .align 8 .u64 rows[2] = {c1, c2};",
     "ld.const.u64 %a, [rows]; ld.const.u32 %t, [%a+@o]; @m",
     "@x ld.const.u64 %a, [rows+8]; add.u64 %a, %a, %b; ld.const.u32 %t, [%a]; add.u32 %received, %received, 1; @m"},
    {"constant_space_table_in_global", "", ".global .align 8 .u64 rows[2] = {c2, c1};",
     "ld.global.u64 %a, [rows]; ld.global.u64 %b, [rows+8]; st.global.u64 [rows], %b; st.global.u64 [rows+8], %a;",
     "@x ld.global.u64 %a, [rows]; add.u64 %a, %a, %b; ld.const.u32 %t, [%a]; add.u32 %received, %received, 1; @m"},
    {"named_like_a_string", "", ".global .align 4 .b8 $str[4] = {1, 0, 0, 0};",
     "ld.global.u32 %t, [$str]; add.u32 %t, %t, 1; st.global.u32 [$str], %t;",
     "ld.global.u32 %t, [$str]; add.u32 %received, %received, %t; sub.u32 %received, %received, 1; @m"},
    {"named_like_a_literal", "", ".global .align 4 .b8 __unnamed_1[4] = {1, 0, 0, 0};",
     "mov.u64 %a, __unnamed_1; cvta.global.u64 %a, %a; red.add.u32 [%a], 1;",
     "ld.global.u32 %t, [__unnamed_1]; add.u32 %received, %received, %t; sub.u32 %received, %received, 1; @m"},
    {"numbered_variables", "", ".global .u32 sum<4>;", "red.global.add.u32 [sum2], 1; st.global.u32 [sum0], %h;",
     "ld.global.u32 %t, [sum0]; @m ld.global.u32 %t, [sum2]; add.u32 %received, %received, %t; @m"},
    {"numbered_registers", "", ".global .u32 total;",
     "{ .reg .b32 total<2>; ld.global.u32 total0, [total]; add.u32 total1, total0, 1; st.global.u32 [total], total1; }",
     "{ .reg .b32 total<2>; ld.global.u32 total1, [total]; add.u32 %received, %received, total1; "
     "mov.u32 %t, total1; } @m"},
};

constexpr Language ptx{
    .ending = ".ptx",
    .prelude = ".version 8.0\n.target sm_75\n.address_size 64\n",
    .defined = ".visible .global ",
    .imported = ".extern .global ",
    .constant = ".visible .const ",
    .word = ".align 4 .u32 ",
    .before_name = ".visible .entry ",
    .after_name = R"((.param .u64 out, .param .u32 input)
{
    .reg .b32 %h, %t, %received; .reg .b64 %a, %b; .reg .f32 %real; .reg .pred %p;
    ld.param.u32 %h, [input]; mov.u32 %received, 0;
)",
    .end_of_kernel = R"(    cvt.rn.f32.u32 %real, %h; sqrt.rn.f32 %real, %real;
    ld.param.u64 %a, [out]; st.u32 [%a], %h; st.u32 [%a+4], %received; st.f32 [%a+8], %real;
    ret;
}
)",
    .statements = ptx_statements,
};

/// Draws only in statements of their own, so that a seed means one program whatever compiles this file.
class Writer {
public:
    Writer(const Language& language, std::string_view name, unsigned seed) : language_{language}, random_{seed} {
        sample_.name = std::string{name}.append(language.ending);
        sample_.is_source = &language == &source;
        sample_.text = sample_.importer = sample_.owner = language.prelude;
    }

    void add(const std::string& text) {
        sample_.text += text;
        sample_.importer += text;
    }

    void add_shared(const std::string& name, const std::string& declaration, const std::string& initialiser = "") {
        const std::string definition = std::string{language_.defined} + declaration + initialiser + ";\n";
        sample_.text += definition;
        sample_.owner += definition;
        sample_.importer += std::string{language_.imported} + declaration + ";\n";
        sample_.shared.push_back(name);
    }

    void begin_kernel(std::string_view after_name) {
        sample_.kernels.push_back('k' + std::to_string(sample_.kernels.size()));
        add(std::string{language_.before_name}.append(sample_.kernels.back()).append(after_name));
    }

    Sample write(const Theme& theme) {
        for (unsigned i = 0; i < arrays; ++i) add_arrays(std::to_string(i));
        if (!theme.kept.empty()) add_shared("kept", std::string{theme.kept});
        add(filled(theme.declarations) + '\n');
        for (unsigned i = 0; i < kernel_count; ++i) {
            begin_kernel(language_.after_name);
            add_statements(1 + below(2));
            // A third of the kernels have no part in the theme, and so are free to be compiled alone.
            if (i % 3 != 2) add_line(i % 3 == 0 ? theme.give : theme.take);
            add_statements(below(3));
            add(std::string{language_.end_of_kernel});
        }
        return sample_;
    }

    const Sample& sample() const { return sample_; }

private:
    unsigned below(std::size_t limit) { return static_cast<unsigned>(random_() % limit); }

    void add_arrays(const std::string& number) {
        const auto declaration = [&](const std::string& name) {
            sample_.data.push_back(name);
            return std::string{language_.word} + name + '[' + std::to_string(8U << below(4)) + ']';
        };
        constexpr std::string_view values = " = {@n, @n, @n, @n, @n, @n, @n, @n}";
        const std::string device = declaration('g' + number);
        add_shared('g' + number, device, below(3) == 0 ? "" : filled(values));
        const std::string constant = declaration('c' + number);
        add(std::string{language_.constant} + constant + filled(values) + ";\n");
    }

    void add_line(std::string_view pattern) { add("    " + filled(pattern) + '\n'); }

    void add_statements(unsigned count) {
        for (unsigned i = 0; i < count; ++i) add_line(language_.statements[below(language_.statements.size())]);
    }

    std::string filled(std::string_view pattern) {
        std::string text;
        for (std::size_t i = 0; i < pattern.size(); ++i)
            text += pattern[i] == '@' ? blank(pattern.at(++i)) : std::string{pattern[i]};
        return text;
    }

    std::string blank(char kind) {
        switch (kind) {
            case 'g':
            case 'c': return kind + std::to_string(below(arrays));
            case 'i': return std::to_string(below(8));
            case 'o': return std::to_string(4 * below(8));
            case 'n': return std::to_string(below(1U << 31));
            case 'm':
                return "xor.b32 %h, %h, %t; mul.lo.u32 %h, %h, 2654435761; shr.u32 %t, %h, 15; xor.b32 %h, %h, %t;";
            case 'x': return "and.b32 %t, %h, 7; mul.wide.u32 %b, %t, 4;";
            case '%': return "@%";  // PTX's own guard
            default: throw std::logic_error{std::string{"there is no blank @"} + kind};
        }
    }

    const Language& language_;
    std::mt19937 random_;
    Sample sample_;
};

}  // namespace

unsigned theme_count() { return std::size(source_themes) + std::size(ptx_themes); }

Sample generate(unsigned seed) {
    const std::size_t index = seed % theme_count();
    const bool is_source = index < std::size(source_themes);
    const Theme& theme = is_source ? source_themes[index] : ptx_themes[index - std::size(source_themes)];
    return Writer{is_source ? source : ptx, theme.name, seed}.write(theme);
}

Sample readers_of_one_constant(std::size_t kernels) {
    Writer writer{ptx, "readers", 0};
    writer.add_shared("reads", ".align 4 .u32 reads");
    writer.add(".visible .const .align 4 .u32 level[4096];\n");
    for (std::size_t i = 0; i < kernels; ++i) {
        writer.begin_kernel(R"((.param .u64 out)
{
    .reg .b32 %t; .reg .b64 %a;
    ld.param.u64 %a, [out]; ld.const.u32 %t, [level]; st.u32 [%a], %t; red.global.add.u32 [reads], 1;
    ret;
}
)");
    }
    return writer.sample();
}

}  // namespace generator

#include "image/formats/impostors.hpp"

#include <algorithm>
#include <array>

#include "image/formats/containers.hpp"
#include "image/formats/elf.hpp"
#include "image/formats/fatbin.hpp"
#include "image/formats/lto.hpp"
#include "support/encoding.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

using namespace std::string_view_literals;

struct Impostor {
    /// Any one of them identifies it.
    std::array<std::string_view, 6> marks;
    std::string_view what;
    std::string_view hint;
};

constexpr std::string_view lower_with_llc = "turn it into PTX with llc -march=nvptx64, or have clang emit PTX with -S";

constexpr Impostor by_start[] = {
    {{"version https://git-lfs"}, "a git-lfs pointer, not the file that it stands for", "fetch it with git lfs pull"},
    {{"\x1f\x8b"}, "compressed with gzip", "decompress it first, with gunzip"},
    {{"\x28\xb5\x2f\xfd"}, "compressed with zstd twice", "decompress it first, with unzstd"},
    {{"\xfd\x37zXZ"}, "compressed with xz", "decompress it first, with unxz"},
    {{"BZh"}, "compressed with bzip2", "decompress it first, with bunzip2"},
    {{"\x04\x22\x4d\x18"}, "compressed with lz4", "decompress it first, with unlz4"},
    {{"\x78\x9c", "\x78\xda", "\x78\x01"}, "compressed with zlib", "decompress it first"},
    {{"PK\x03\x04"},
     "a compressed zip archive",
     "unpack it, and load the file inside; cuload check and inspect take it whole"},
    {{debian_magic},
     "a Debian package",
     "unpack it with dpkg -x, and load the file inside; cuload check and inspect take it whole"},
    {{"7z\xbc\xaf"}, "a compressed 7z archive", "unpack it, and load the file inside"},
    {{"BC\xc0\xde", "\xde\xc0\x17\x0b"}, "LLVM bitcode", lower_with_llc},
    {{wrapper_magic},
     "the fatbin wrapper struct (__fatBinC_Wrapper_t), which only points at the fatbin",
     "pass the data that its 'data' member points to, or load the host file that contains it"},
    {{"!<thin>\n"}, "a thin archive, which only names its members", "load the members, or run ar without T"},
    {{"\x03\x02\x23\x07"}, "SPIR-V", "load it with Vulkan or OpenCL, or compile the source with nvcc"},
    {{"__CLANG_OFFLOAD_BUNDLE__", "CCOB"}, "a clang offload bundle", "unpack it with clang-offload-bundler"},
    {{"\xcf\xfa\xed\xfe"},
     "a macOS host file, whose device code cuload does not read",
     "build the device code with nvcc -fatbin"},
    {{"f0VMR", "UO1Vu", "Ly8K"}, "an image encoded in base64", "decode it first, with base64 -d"},
};

constexpr Impostor generated_c{
    {"fatbinData", "__cudaRegister", "0x50,0xed", "0x7f,0x45", "0x2f,0x2f", "unsigned char"},
    "generated C source text, as bin2c, xxd -i or nvcc --keep write it, and not the bytes that it spells",
    "compile it into the program and pass the array to Image::from_bytes, or load the file that it was made from"};

constexpr Impostor by_content[] = {
    {{"target triple", "; ModuleID", "target datalayout"}, "LLVM IR text", lower_with_llc},
    {{"Fatbin ptx code", "Fatbin elf code", "code for sm_", ".headerflags"},
     "a listing printed by cuobjdump or nvdisasm",
     "extract the image itself, with cuobjdump -xptx all or -xelf all"},
    generated_c,
    {{"<!DOCTYPE", "<!doctype", "<html"}, "a web page, probably from a download that failed", "download the raw file"},
};

constexpr Impostor source{{"__global__", "__device__", "__constant__", "#include", "extern \"C\"", "#pragma once"},
                          "C++ source code, not a compiled image",
                          "give it the ending .cu so that cuload compiles it, or compile it with nvcc -ptx"};

[[noreturn]] void refuse(std::string_view name, std::string_view what, std::string_view hint) {
    fail(Cause::not_an_image, fmt::format("{} is {}", name, what), std::string{hint});
}

bool mentions(std::string_view text, const Impostor& impostor) {
    return std::ranges::any_of(impostor.marks, [&](auto mark) { return !mark.empty() && contains(text, mark); });
}

bool looks_like_path(std::string_view text) {
    constexpr std::size_t longest = 4096;
    return !text.empty() && text.size() < longest && text.find_first_of("/\\.") != std::string_view::npos &&
           text.find_first_of("\n;{}(=") == std::string_view::npos && printable(text) == text;
}

void refuse_text(std::string_view text, std::string_view name) {
    if (text.starts_with(elf_magic)) {
        fail(Cause::damaged, fmt::format("{} is a cubin that was converted to UTF-16 in text mode", name),
             "write it with the compiler's -o, not through a shell redirection");
    }
    // Kernels may well say "unsigned char", but generated text never defines one.
    if (contains(text, "__global__") && !contains(text, "__cudaRegister")) refuse(name, source.what, source.hint);
    for (const Impostor& impostor : by_content) {
        if (mentions(text, impostor)) refuse(name, impostor.what, impostor.hint);
    }
    if (contains(text, ".version") && contains(text, ".target")) {
        refuse(name, "text with PTX quoted inside it, such as generated C source",
               "pass only the PTX, which starts with .version after any comments");
    }
    if (mentions(text, source)) refuse(name, source.what, source.hint);
    if (const std::string_view line = trim(text.substr(0, text.find('\0'))); looks_like_path(line)) {
        refuse(name, fmt::format("the path '{}', not the file's contents", excerpt(line)),
               "pass the path to Module::load or Image::from_file; a checkout without symbolic links leaves such files "
               "too");
    }
}

}  // namespace

void refuse_spelled_image(std::string_view text, std::string_view name) {
    // How a cubin, a fatbin and PTX start: in bytes of either base, in longer words, and in a string.
    constexpr std::string_view starts = R"(0x7f,0x45,0x4c,0x46 127,69,76,70 464c457f \177elf \x7f\x45\x4c\x46 )"
                                        R"(0x50,0xed,0x55,0xba 80,237,85,186 ba55ed50 p\355u\272 \x50\xed\x55\xba )"
                                        "0x2e,0x74,0x61,0x72,0x67,0x65,0x74 46,116,97,114,103,101,116 .targetsm_";
    std::string packed = lower_case(text);
    std::erase_if(packed, is_space);
    if (std::ranges::any_of(split(starts, ' '), [&](std::string_view start) { return contains(packed, start); }))
        refuse(name, generated_c.what, generated_c.hint);
}

void refuse_impostor(Bytes bytes, std::string_view name) {
    constexpr std::size_t examined = std::size_t{1} << 20;
    const std::string_view data = as_text(bytes);
    if (data.find_first_not_of("\0 \t\r\n"sv) == std::string_view::npos) {
        refuse(
            name,
            data.empty() ? "empty" : fmt::format("empty but for {} of zeros or blanks", counted(data.size(), "byte")),
            "the build step or the copy that should have written it failed; run it again");
    }
    for (const std::string_view magic : {elf_magic, fatbin_magic, lto_magic, archive_magic}) {
        if (magic.starts_with(data))
            Reader{bytes, name}.damaged(fmt::format("it is cut short after {}", counted(data.size(), "byte")));
    }
    if (data.starts_with("P\xef\xbf\xbd") || data.starts_with("P\xc3\xadU")) {
        fail(Cause::damaged, fmt::format("{} is a fatbin that was decoded as text and saved in text mode", name),
             "read and write it in binary mode");
    }
    if (data.starts_with("BC\xc0\xde") && contains(data, "__cudaRegister")) {
        refuse(name, "a host object that was compiled with -flto, which keeps its device code in clang's own form",
               "drop -flto for this file, or give the linked library or executable");
    }
    for (const Impostor& impostor : by_start) {
        for (const std::string_view mark : impostor.marks) {
            if (!mark.empty() && data.starts_with(mark)) refuse(name, impostor.what, impostor.hint);
        }
    }
    if (data.size() > 262 && data.substr(257, 5) == "ustar")
        refuse(name, "a tar archive", "unpack it, and load the file inside");

    refuse_text(decode_text(Blob::copy_of(data.substr(0, examined))).text.text(), name);
    refuse(name,
           fmt::format("not PTX, a cubin, a fatbin or a host file; it starts with '{}'", excerpt(data.substr(0, 24))),
           "make an image with nvcc -ptx, -cubin or -fatbin");
}

}  // namespace cuload::detail

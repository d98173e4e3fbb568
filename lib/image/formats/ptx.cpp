#include "image/formats/ptx.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "image/ptx/lexer.hpp"
#include "platform/memory.hpp"
#include "support/encoding.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "target/releases.hpp"

namespace cuload::detail::ptx {
namespace {

using namespace std::string_view_literals;

/// One pass that the compiler vectorises, since almost every file is clean.
bool is_plain_ascii(std::string_view text) {
    unsigned char unusual = 0;
    for (const char c : text) {
        unusual |= static_cast<unsigned char>(static_cast<signed char>(c) <= 0);
        unusual |= static_cast<unsigned char>(c == '\r');
    }
    return unusual == 0;
}

/// ptxas refuses non-ASCII bytes even in comments and file names. Those in code stay, for it to report.
bool mask_non_ascii(std::string& text) {
    bool masked = false;
    const auto mask = [&](std::size_t from, std::size_t to) {
        for (char& c : std::span{text}.subspan(from, to - from)) {
            if ((c & 0x80) == 0) continue;
            c = '?';
            masked = true;
        }
    };
    Lexer lexer{text};
    mask(0, lexer.position());
    while (const Token token = lexer.next()) {
        mask(lexer.consumed() - (token.type == Token::Type::string ? token.text.size() : 0), lexer.position());
    }
    return masked;
}

void refuse_inner_nul(std::string_view text, std::string_view name) {
    const std::size_t nul = text.find('\0');
    if (nul == npos) return;
    const bool joined = contains(text.substr(nul), ".version");
    fail(Cause::damaged,
         fmt::format("{} has a NUL byte on line {}; the driver would stop there and drop the {} after it{}", name,
                     line_number(text, nul), counted(text.size() - nul - 1, "byte"),
                     joined ? ", which are another PTX module joined to the first" : ""),
         joined ? "load the modules one by one, or link them with a Linker"
                : "write the file again; for data in memory, pass the length of the text and not of its buffer");
}

[[noreturn]] void refuse_cut_header(std::string_view name) {
    fail(Cause::damaged, fmt::format("{} is damaged: the PTX is cut short within its header", name),
         "copy or build it again");
}

/// PTX that has lost its line breaks is one long comment.
void refuse_lost_line_breaks(std::string_view text, std::string_view name) {
    if (contains(trim(text), "\n")) return;
    const std::string_view comment = after(text, "//");
    if (!contains(comment, ".version") && !contains(comment, ".entry") && !contains(comment, "}")) return;
    fail(
        Cause::damaged,
        fmt::format("{} is damaged: the PTX has lost its line breaks, so its first // comments out all the rest", name),
        "keep the newlines: read the file whole and not line by line, and quote shell variables that hold it");
}

Producer producer_of(std::string_view text) {
    constexpr std::size_t ends = 16384;
    const std::string_view head = text.substr(0, ends);
    if (contains(head, "NVIDIA NVVM Compiler")) return Producer::nvcc;
    if (!contains(head, "LLVM NVPTX Back-End")) return Producer::person;
    const bool python =
        contains(head, ".py") || contains(text.substr(text.size() - std::min(text.size(), ends)), ".py\"");
    return python ? Producer::triton : Producer::clang;
}

/// PTX from before `.address_size` tells its width only by the registers that hold global addresses, as ptxas reads it.
bool has_narrow_addresses(std::string_view text) {
    const auto stem = [](std::string_view name) { return name.substr(0, name.find_last_not_of("0123456789") + 1); };
    std::map<std::string_view, bool> is_narrow;
    bool declaring = false;
    bool narrow = false;
    bool global = false;
    for (Lexer lexer{text}; const Token token = lexer.next();) {
        if (token == ";") declaring = narrow = global = false;
        declaring |= token == ".reg";
        narrow |= token == ".u32" || token == ".s32" || token == ".b32";
        global |= token == "ld" || token == "ldu" || token == "st" || token == "atom" || token == "red";
        global &= token != ".param" && token != ".shared" && token != ".local" && token != ".const";
        if (declaring && token.type == Token::Type::name) is_narrow[token.text] = narrow;
        if (!global || token != "[") continue;
        auto known = is_narrow.find(lexer.peek().text);
        if (known == is_narrow.end()) known = is_narrow.find(stem(lexer.peek().text));
        if (known != is_narrow.end() && known->second) return true;
    }
    return false;
}

void read_header(ImageContent& image) {
    const std::string_view text = image.blob.text();
    Entry entry{.kind = Format::ptx, .size = text.size()};
    Lexer lexer{text};
    if (!lexer.accept(".version")) {
        const std::string_view rest = text.substr(lexer.position());
        if (".version"sv.starts_with(rest) || rest == "/") refuse_cut_header(image.name);
        const std::size_t line = line_number(text, lexer.position());
        throw Error{
            Cause::invalid_ptx,
            fmt::format("{}:{}: PTX must start with .version\n  {} | {}", image.name, line, line,
                        excerpt(line_at(text, line))),
            {.hint =
                 "start the file with .version, .target and .address_size 64; if it had them, its start was cut off",
             .file = image.name,
             .line = static_cast<int>(line)}};
    }
    entry.ptx_version = parse_version(lexer.next().text).value_or(Version{});
    if (!lexer.peek() || ".target"sv.starts_with(text.substr(lexer.position()))) refuse_cut_header(image.name);

    if (lexer.accept(".target")) {
        for (bool more = true; more; more = lexer.accept(",")) {
            if (const auto arch = Arch::parse(lexer.next().text)) entry.arch = *arch;
        }
    }
    if (".address_size"sv.starts_with(text.substr(lexer.position()))) refuse_cut_header(image.name);
    if (entry.ptx_version != Version{} && entry.ptx_version < Version{2, 3} && has_narrow_addresses(text))
        image.address_bits = 32;
    if (lexer.accept(".address_size")) {
        const Token bits = lexer.next();
        image.address_bits = bits == "32" ? 32 : 64;
        if (!lexer.peek() && bits != "32" && bits != "64") refuse_cut_header(image.name);
    }
    image.entries.push_back(entry);
}

/// Whether the first thing after the comments is a directive, or a compiler's banner is all there is.
bool starts_like_ptx(std::string_view text) {
    const Token first = Lexer{text}.peek();
    if (!first || (first == "/" && text.ends_with('/')))
        return contains(text, "// Generated by") || contains(text, ".version") ||
               (!text.empty() && "//\n// Generated by"sv.starts_with(text));
    constexpr std::string_view starts[] = {".version", ".target", ".address_size", ".visible", ".entry",
                                           ".func",    ".global", ".const",        ".extern",  ".weak"};
    if (std::ranges::find(starts, first.text) != std::end(starts)) return true;
    return first.type == Token::Type::directive && text.ends_with(first.text) && starts[0].starts_with(first.text);
}

bool accept_header(Lexer& lexer) {
    return lexer.accept(".version") && lexer.next().type == Token::Type::number && lexer.accept(".target") &&
           Arch::parse(lexer.next().text);
}

/// With the header taken, moves past the statements, and gives where the last one ends. That is 0 if there is none, or
/// a block is left open. Other text may follow at once, since Rust and ld -b binary end a string with no NUL.
std::size_t skip_statements(Lexer& lexer) {
    std::size_t end = 0;
    const auto goes_on = [&] { return lexer.peek() && lexer.peek() != ".version"; };
    while (goes_on() && (end == 0 || lexer.peek().type == Token::Type::directive)) {
        if (end != 0 && lexer.accept(".file")) {
            lexer.next();
            lexer.next();
            while (lexer.accept(",")) lexer.next();
        } else {
            while (goes_on() && lexer.peek() != ";" && lexer.peek() != "{") lexer.next();
            if (!goes_on()) break;
            if (lexer.peek() == "{" && !skip_any_block(lexer)) return 0;
            lexer.accept(";");
        }
        end = lexer.consumed();
    }
    return end;
}

/// Where the lines of comment before `at` start, which tell who wrote the module.
std::size_t start_of_banner(std::string_view text, std::size_t at) {
    const std::string_view before = text.substr(0, at);
    const std::size_t start = before.find("//", before.rfind('\0') + 1);
    return start != npos && !Lexer{before.substr(start)}.peek() && before.ends_with('\n') ? start : at;
}

}  // namespace

std::vector<ImageContent> search(const Blob& data, std::string_view name, const Limits& limits) {
    std::vector<ImageContent> found;
    const std::string_view text = data.text();
    std::size_t done = 0;
    std::size_t nul = 0;
    for (std::size_t at = 0; (at = find_bytes(text, ".version", done)) != npos;) {
        if (nul <= at) nul = text.find('\0', at);
        Lexer lexer{text.substr(at, nul - at)};
        const std::size_t size = accept_header(lexer) ? skip_statements(lexer) : 0;
        const std::size_t from = std::exchange(done, at + std::max(lexer.consumed(), std::size_t{1}));
        if (size == 0) continue;
        const std::size_t start = from + start_of_banner(text.substr(from), at - from);
        const std::size_t end = lexer.peek() || lexer.consumed() != size ? at + size : nul;
        try {
            std::optional<ImageContent> module =
                read(data.share(to_bytes(text.substr(start, end - start))), name, limits);
            if (!module || module->address_bits != 64) continue;
            read_outline(module->blob.text(), name, limits);  // which throws here, and not in a verdict
            found.push_back(*std::move(module));
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch): an odd string does not make its host file damaged
        }
    }
    return found;
}

ImageContent read_clean(const Blob& text, std::string_view name, const Limits& limits) {
    ImageContent image{.name = std::string{name},
                       .format = Format::ptx,
                       .blob = text,
                       .limits = limits,
                       .producer = producer_of(text.text())};
    read_header(image);
    return image;
}

std::optional<ImageContent> read(const Blob& blob, std::string_view name, const Limits& limits) {
    const auto [decoded, encoding] = decode_text(blob);
    ImageContent image{.name = std::string{name}, .format = Format::ptx, .limits = limits};
    if (!encoding.empty()) image.repairs.emplace_back(encoding);

    const std::string_view text = without_terminator(decoded.text());
    if (is_plain_ascii(text)) {
        image.blob = decoded.share(to_bytes(text)).terminated();
        if (!starts_like_ptx(image.blob.text())) return std::nullopt;
    } else {
        std::string cleaned = with_unix_line_ends(text);
        if (!starts_like_ptx(std::string_view{cleaned}.substr(0, cleaned.find('\0')))) return std::nullopt;
        refuse_inner_nul(cleaned, name);
        if (mask_non_ascii(cleaned)) image.repairs.emplace_back("non-ASCII characters in comments or file names");
        image.blob = Blob::copy_of(cleaned);
    }
    refuse_lost_line_breaks(image.blob.text(), name);
    image.producer = producer_of(image.blob.text());
    read_header(image);
    return image;
}

}  // namespace cuload::detail::ptx

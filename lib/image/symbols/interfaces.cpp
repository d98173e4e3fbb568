#include "image/symbols/interfaces.hpp"

#include <fmt/core.h>

#include <set>

#include "image/formats/cubin.hpp"
#include "image/ptx/declarations.hpp"
#include "image/ptx/uses.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

Interface variable(Space space, std::size_t size) {
    constexpr std::string_view keywords[] = {"__device__", "__constant__", "__managed__"};
    return {fmt::format("a {} variable", keywords[static_cast<std::size_t>(space)]), size};
}

/// The result comes first, and is empty for void.
Interface function(const std::vector<std::string>& values) {
    return {fmt::format("a function of ({}) that returns {}", join({values.begin() + 1, values.end()}, ", "),
                        values.front().empty() ? "nothing" : values.front())};
}

/// The linker tells a scalar from a struct of the same size, and treats every scalar up to 4 bytes alike.
std::string scalar(std::size_t size) { return size <= 4 ? "32 bits" : "64 bits"; }
std::string aggregate(std::size_t size) { return fmt::format("a {}-byte struct", size); }

void read_values(ptx::Lexer& lexer, std::vector<std::string>& values) {
    if (!lexer.accept("(") || lexer.accept(")")) return;
    for (bool more = true; more; more = lexer.accept(",")) {
        lexer.next();  // .param or .reg
        const ptx::Type type = ptx::read_type(lexer);
        ptx::expect_name(lexer);
        const ptx::Shape shape = ptx::read_shape(lexer, type);
        values.push_back(shape.empty() ? scalar(type.size) : aggregate(ptx::size_of(type, shape)));
    }
    ptx::expect(lexer, ")");
}

Interface interface_of(const ptx::Statement& statement) {
    ptx::Lexer lexer{statement.declaration};
    const ptx::Token keyword = lexer.next();
    if (statement.role == ptx::Role::variable) {
        // The linker makes a common variable as large as the largest.
        if (statement.text.starts_with(".common")) return variable(Space::global, 0);
        if (ptx::read_type(lexer).managed) return variable(Space::managed, statement.bytes);
        return variable(keyword == ".const" ? Space::constant : Space::global, statement.bytes);
    }
    std::vector<std::string> values;
    read_values(lexer, values);
    values.resize(1);
    ptx::expect_name(lexer);
    read_values(lexer, values);
    return function(values);
}

Interfaces interfaces_of(const ptx::Outline& outline) {
    std::set<std::string_view> used;
    for (const Symbol& symbol : outline.symbols.undefined) used.insert(symbol.symbol);
    Interfaces found;
    for (const ptx::Statement& each : outline.statements) {
        if (each.role != ptx::Role::variable && each.role != ptx::Role::function) continue;
        if (each.defined ? each.linkage == Linkage::local : !used.contains(each.name)) continue;
        try {
            found.emplace(each.name, interface_of(each));
        } catch (const ptx::Unreadable&) {
            continue;  // left for the linker to judge
        }
    }
    return found;
}

/// "#lib20" returns 64 bits and takes 32 bits and a 20-byte struct; `v` is void.
std::optional<Interface> decode_prototype(std::string_view code) {
    std::vector<std::string> values;
    for (code = after(code, "#"); !code.empty();
         code.remove_prefix(std::min(code.find_first_not_of("0123456789", 1), code.size()))) {
        if (code[0] == 'v') values.emplace_back();
        if (code[0] == 'i' || code[0] == 'l') values.push_back(scalar(code[0] == 'i' ? 4 : 8));
        if (code[0] == 'b') values.push_back(aggregate(leading_number<std::size_t>(code.substr(1)).value_or(0)));
        if (!contains("vilb", code.substr(0, 1))) return std::nullopt;
    }
    return values.empty() ? std::nullopt : std::optional{function(values)};
}

Interfaces interfaces_of(const Elf& elf) {
    const SymbolTable symbols = elf.symbols();
    Interfaces found;
    for (std::size_t i = 0; i < symbols.size(); ++i) {
        const Elf64_Sym symbol = symbols.at(i);
        const unsigned space = symbol.st_other & st_other::space_mask;
        if (ELF64_ST_BIND(symbol.st_info) == STB_LOCAL || (space != st_other::global && space != st_other::constant))
            continue;
        const Space plain = space == st_other::constant ? Space::constant : Space::global;
        found.emplace(symbols.names.string_at(symbol.st_name),
                      variable((symbol.st_other & st_other::managed) != 0 ? Space::managed : plain,
                               symbol.st_shndx == SHN_COMMON ? 0 : symbol.st_size));
    }

    // Pairs of a symbol's index and the offset of its prototype in the string table.
    const Section* const prototypes = elf.find(".nv.prototype");
    const Reader pairs = prototypes == nullptr ? symbols.names.part(0, 0, {}) : elf.contents(*prototypes);
    for (std::size_t at = 0; at + 8 <= pairs.size(); at += 8) {
        const Elf64_Sym symbol = symbols.at(pairs.at<std::uint32_t>(at));
        const auto decoded = decode_prototype(symbols.names.string_at(pairs.at<std::uint32_t>(at + 4)));
        if (decoded && ELF64_ST_BIND(symbol.st_info) != STB_LOCAL)
            found.emplace(symbols.names.string_at(symbol.st_name), *decoded);
    }
    return found;
}

References references_of(const ptx::Graph& graph, Kernels listing) {
    References references;
    for (std::size_t i = 0; i < graph.size(); ++i) {
        const bool is_named = listing == Kernels::named ? graph[i].is_code() : graph[i].role == ptx::Role::function;
        for (const ptx::Use& use : graph.uses(i).names) references.emplace(is_named ? graph[i].name : "", use.text);
    }
    return references;
}

}  // namespace

References references_of(const Image& image, Kernels listing) {
    if (image.format() == Format::ptx) return references_of(image.data().graph(), listing);
    References references;
    const Elf elf{Reader{image.bytes(), image.name()}};
    const SymbolTable symbols = elf.symbols();
    std::set<std::string_view> kernels;
    for (const KernelInfo& kernel : image.kernels()) {
        if (listing == Kernels::nameless) kernels.insert(kernel.symbol);
    }
    for (const Section& section : elf.sections()) {
        if (section.header.sh_type != SHT_RELA && section.header.sh_type != SHT_REL) continue;
        const std::string_view target = elf.section(section.header.sh_info).name;
        if (contains(target, "debug") || target.starts_with(".nv.merc")) continue;
        const std::string_view code = target.starts_with(".text.") ? after(target, ".text.") : "";
        const Reader entries = elf.contents(section);
        const std::size_t stride = section.header.sh_type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
        for (std::size_t at = 0; at + stride <= entries.size(); at += stride) {
            const Elf64_Sym symbol = symbols.at(ELF64_R_SYM(entries.at<Elf64_Rel>(at).r_info));
            references.emplace(kernels.contains(code) ? "" : code, symbols.names.string_at(symbol.st_name));
        }
    }
    return references;
}

Interfaces interfaces_of(const Image& image) {
    if (image.format() == Format::ptx) return interfaces_of(image.data().outline());
    return image.data().relocatable ? interfaces_of(Elf{Reader{image.bytes(), image.name()}}) : Interfaces{};
}

}  // namespace cuload::detail

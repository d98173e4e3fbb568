#include "rewrite/statics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "image/formats/cubin.hpp"
#include "image/symbols/layout_record.hpp"
#include "image/symbols/symbols.hpp"
#include "rewrite/edits.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

using Renames = std::map<std::string, std::string, std::less<>>;

/// In nvcc's own form, which `source_name` and `source_file` read.
std::string prefix_for(std::string_view path, std::size_t repeat) {
    std::string file{file_name(path)};
    std::ranges::replace_if(file, [](char c) { return !is_letter(c) && !is_digit(c); }, '_');
    const Digest digest = Hasher{}.add(path).add(static_cast<std::int64_t>(repeat)).digest();
    const std::string tag = fmt::format("_{}_{}_{}", digest.hex().substr(0, 8), file.size(), file);
    return fmt::format("__nv_static_{}_{}_", tag.size(), tag);
}

/// A longer string table goes at the end of the file, and nothing else moves.
std::string renamed_cubin(const ImageData& cubin, const Renames& renames) {
    const Elf elf{Reader{cubin.blob.bytes(), cubin.name}};
    const std::size_t names_index = elf.find(".symtab")->header.sh_link;
    Elf64_Shdr names_header = elf.section(names_index).header;
    const Reader names = elf.contents(elf.section(names_index));
    std::string file{cubin.blob.text()};
    std::string table{as_text(names.bytes())};

    for (const Section& section : elf.sections()) {
        if (!section.name.ends_with(".symtab") || section.header.sh_link != names_index) continue;
        const Reader symbols = elf.contents(section);
        for (std::size_t at = 0; at < symbols.size(); at += sizeof(Elf64_Sym)) {
            auto symbol = symbols.at<Elf64_Sym>(at);
            const auto rename = renames.find(names.string_at(symbol.st_name));
            if (rename == renames.end()) continue;
            symbol.st_name = static_cast<Elf64_Word>(table.size());
            table.append(rename->second).push_back('\0');
            std::memcpy(&file[section.header.sh_offset + at], &symbol, sizeof symbol);
        }
    }
    names_header.sh_offset = file.size();
    names_header.sh_size = table.size();
    std::memcpy(&file[elf.header().e_shoff + names_index * sizeof names_header], &names_header, sizeof names_header);
    return file + table;
}

Image renamed(const Image& image, const Renames& renames) {
    ImageContent content = static_cast<const ImageContent&>(image.data());
    if (image.format() == Format::ptx) {
        ptx::Edits edits{image};
        edits.rename(renames);
        content = edits.apply();
    } else {
        content.blob = Blob::copy_of(renamed_cubin(image.data(), renames));
        content.entries.front().size = content.blob.size();
    }
    for (const auto& [from, to] : renames) {
        if (const auto note = content.record.types.extract(from)) content.record.types[to] = note.mapped();
    }
    return make_image(std::move(content));
}

}  // namespace

void part_statics(std::vector<Image>& inputs) {
    if (inputs.size() < 2) return;
    std::vector<std::vector<Variable>> variables;
    std::map<std::string, int> owners;
    for (const Image& input : inputs) {
        const bool readable = input.format() == Format::ptx || input.format() == Format::cubin;
        variables.push_back(readable ? mangled_symbols(input.data()).variables : std::vector<Variable>{});
        for (const Variable& variable : variables.back()) ++owners[variable.symbol];
    }
    std::map<std::string, std::size_t> repeats;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        const std::string prefix = prefix_for(inputs[i].name(), repeats[inputs[i].name()]++);
        Renames renames;
        for (const Variable& variable : variables[i]) {
            // The record of a static's layout is as private as the static, but was not always declared so.
            const bool is_private = variable.linkage == Linkage::local ||
                                    (variable.linkage == Linkage::external && contains(variable.symbol, layout_suffix));
            if (is_private && owners[variable.symbol] > 1 && !is_literal(variable.symbol))
                renames[variable.symbol] = prefix + variable.symbol;
        }
        if (!renames.empty()) inputs[i] = renamed(inputs[i], renames);
    }
}

}  // namespace cuload::detail

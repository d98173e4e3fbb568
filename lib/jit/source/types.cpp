#include "jit/source/types.hpp"

#include <algorithm>

#include "image/symbols/symbols.hpp"
#include "image/types/debug_types.hpp"
#include "image/types/types_record.hpp"
#include "jit/machine.hpp"
#include "jit/run/run.hpp"
#include "jit/source/option_reader.hpp"
#include "jit/source/remembered_files.hpp"
#include "jit/source/skeleton.hpp"
#include "jit/source/tokens.hpp"
#include "names/demangle.hpp"
#include "support/error.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

/// Those whose skeletons have not told enough.
struct WholeFiles : RememberedFiles {};

/// Whether it is a kernel of CUB's or Thrust's, made for none of the user's types.
bool is_all_nvidias(const KernelInfo& kernel) {
    const std::vector<Token> tokens = tokens_of(kernel.name, {});
    const auto is_users = [](const Token& before, const Token& word) {
        return word.is_name() && before != "::" &&
               !word.is_any({"cub", "thrust", "cuda", "std", "void", "bool", "char", "short", "int", "long", "float",
                             "double", "signed", "unsigned", "const", "volatile", "true", "false", "__half"});
    };
    return is_nvidias(kernel.name) && std::ranges::adjacent_find(tokens, is_users) == tokens.end();
}

/// A function's static variable, which NVRTC does not describe.
bool is_local(const Variable& variable) { return contains(variable.symbol, "_ZZ"); }

/// Whether the source declares a static of that name that is not const.
bool is_writable_static(const Variable& variable, std::string_view source) {
    const std::string_view name = std::string_view{variable.name}.substr(variable.name.rfind(':') + 1);
    bool is_writable = false;
    for (const Token& token : tokens_of(source, {})) {
        if (is_writable && token == name) return true;
        is_writable = token == "static" || (is_writable && !token.is_any({"const", "constexpr", "="}));
    }
    return false;
}

/// How the types compare with the real code.
struct Coverage {
    std::vector<std::string> misfits;
    bool lacks_any = false;
    bool lacks_local = false;

    Coverage(const Variable& record, const Image& code, std::string_view source) {
        const ModuleTypes types = decode_types(record).value_or(ModuleTypes{});
        const auto is_told = [&](const auto& told, const auto& symbol) {
            const auto found = told.find(symbol.name);
            if (found != told.end() && !fits(found->second, symbol)) misfits.push_back(excerpt(symbol.name));
            return found != told.end();
        };
        for (const Variable& variable : code.variables()) {
            if (variable.internal || is_told(types.variables, variable)) continue;
            // PTX gives the type of a scalar, and a constant table has no value to lose.
            const bool matters =
                !is_local(variable) || (variable.scalar == Scalar::unknown &&
                                        (variable.initial.empty() || is_writable_static(variable, source)));
            lacks_any |= matters;
            lacks_local |= matters && is_local(variable);
        }
        // A declaration is described only if a body uses it.
        for (const Variable& each :
             code.format() == Format::ptx ? code.data().outline().externs : std::vector<Variable>{})
            lacks_any |= each.scalar == Scalar::unknown && !types.variables.contains(source_name(each.symbol));
        for (const KernelInfo& kernel : code.kernels())
            lacks_any |= !is_told(types.kernels, kernel) && !kernel.params.empty() && !is_all_nvidias(kernel);
    }
};

}  // namespace

TypesCompile::TypesCompile(SourceFile source, InputFacts facts, const Task& task)
    : source_{std::move(source)},
      facts_{std::move(facts)},
      task_{task},
      stores_{task.goal == Goal::build || task.goal == Goal::compile} {
    LoadOptions& options = task_.options;
    CompileOptions& compile = options.compile;
    // With these, -G gives no types.
    std::erase_if(compile.options, [](const std::string& option) {
        return starts_with_any(option_name(option), {"dopt=", "Ofc=", "Ofast-compile="});
    });
    // -G defines it, which could change a type.
    if (!options.jit.debug) compile.options.emplace_back("-U__CUDACC_DEBUG__");
    const bool is_lto = task.prefer_lto || compile.output == Format::lto;
    // LTO-IR lists no symbols by which a skeleton could be judged.
    is_whole_ = is_lto || per_process<WholeFiles>().contains(source_.name);
    compile.relocatable |= is_lto;
    compile.output = Format::ptx;
    options.jit = {.debug = true};
    options.strict = false;
    task_.prefer_lto = false;
    task_.types_only = true;
}

void TypesCompile::start() {
    compile(is_whole_ ? source_.text : skeleton_of(source_.text), task_.options.compile.compiler);
}

void TypesCompile::compile(std::string text, Compiler compiler) try {
    SourceFile source = source_;
    source.text = std::move(text);
    Task task = task_;
    task.options.compile.compiler = compiler;
    const Outcome outcome = follow(plan({&facts_, 1}, task, local_tools()), {.task = task, .source = &source});
    record_ = outcome.code.value().data().outline().symbols.variables.at(0);
    failure_.clear();
} catch (const Error& error) {
    failure_ = error.message();
    log(LogLevel::debug, "the compile for types failed: {}", failure_);
}

Image TypesCompile::finish(const Image& code) {
    const Coverage first{record_, code, source_.text};
    const Compiler asked = task_.options.compile.compiler;
    const bool takes_nvcc = first.lacks_local && asked == Compiler::automatic && local_tools().nvcc();
    const bool falls_short = !is_whole_ && (!failure_.empty() || first.lacks_any || !first.misfits.empty());
    if (takes_nvcc) compile(source_.text, Compiler::nvcc);
    if (takes_nvcc ? !failure_.empty() : falls_short) compile(source_.text, asked);
    if (falls_short && !takes_nvcc) per_process<WholeFiles>().add(source_.name);
    if (!failure_.empty()) {
        return with_warnings(code, {fmt::format("the types in {} are not known, as the compile for them failed: {}",
                                                code.name(), failure_)});
    }

    BuildRecord record = code.data().record;
    if (const Coverage last{record_, code, source_.text}; !last.misfits.empty()) {
        record.warnings.push_back(fmt::format(
            "{}: these have no layout, as the sizes in the compiler's debug information are not those of the code: {}",
            code.name(), join(last.misfits, ", ")));
    }
    if (stores_ && code.format() == Format::ptx)
        return with_text(with_record(code, std::move(record)),
                         std::string{code.data().blob.text()} + declare_record(record_));
    if (stores_)
        record.warnings.push_back(
            fmt::format("the types in {} are not stored, as LTO-IR has no place for them", code.name()));
    if (facts_.needs_link) record_.file = file_name(code.name());
    record.type_records.push_back(record_);
    return with_record(code, std::move(record));
}

bool has_use_for_types(const Image& ptx) {
    const auto takes_struct = [](const KernelInfo& kernel) {
        return std::ranges::count(kernel.params, Scalar::unknown, &Parameter::scalar) != 0 && !is_all_nvidias(kernel);
    };
    return !ptx.undefined().empty() || !std::ranges::all_of(ptx.variables(), &Variable::internal) ||
           std::ranges::any_of(ptx.kernels(), takes_struct);
}

Blob reduced_to_types(const Image& debug_ptx) {
    return Blob::copy_of(".version 7.0\n.target sm_50\n.address_size 64\n" +
                         declare_record(encode_types(read_debug_types(debug_ptx))));
}

}  // namespace cuload::detail

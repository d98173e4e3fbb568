#include "live/live_file.hpp"

#include "cuda/toolkit.hpp"
#include "image/symbols/symbols.hpp"
#include "jit/machine.hpp"
#include "reload/carry_rules.hpp"
#include "runtime/kernels/attributes.hpp"
#include "runtime/modules/whole.hpp"
#include "runtime/unit.hpp"
#include "source/compile.hpp"
#include "source/options/compile_commands.hpp"
#include "source/options/options.hpp"
#include "support/encoding.hpp"
#include "support/error.hpp"

namespace cuload::detail {
namespace {

constexpr std::string_view debug_macro = "__CUDACC_DEBUG__";

/// The `__CUDA_ARCH__` of the code that was built, which may be older than the GPU. Host code such as CUB's goes by it.
Arch built_for(Instance& program, Arch gpu) {
    int sm = 0;
    expect_success(driver().func_get_attribute(&sm, CU_FUNC_ATTRIBUTE_PTX_VERSION,
                                               program.function_of(program.image().kernels().at(0))),
                   "read a kernel's attributes");
    return sm == 0 ? gpu : Arch{sm};
}

/// The build's own options, which a later change to the database must not alter.
LoadOptions options_for(const std::string& path, const std::string& database, Instance& program) {
    const Arch gpu = target_in(program.context).arch;
    const Arch built = built_for(program, gpu);
    Task task{Goal::load,
              {built},
              {.compile = {.compiler = Compiler::nvcc, .compile_commands = database}, .on_demand_source = true}};
    apply_compile_commands(path, task);
    LoadOptions options = task.options;
    options.compile.compile_commands = "";
    // A load would take a target such as sm_90a where the build did not, and with it other branches of the source.
    if (!options.compile.arch || !runs_on(Format::ptx, *options.compile.arch, gpu)) options.compile.arch = built;
    lift_raw_options(task);
    if (task.options.compile.relocatable)
        refuse_until_restart("it is compiled with -rdc, and the program's other files hold its functions");
    // Debug information keeps a module from being cut into pieces.
    if (std::erase_if(options.compile.options,
                      [](const std::string& each) { return each == "-G" || each == "--device-debug"; }) != 0) {
        options.compile.defines.emplace_back(debug_macro);
        options.jit.line_info = true;
    }
    return options;
}

std::string text_of(const Snapshot& source) { return with_unix_line_ends(decode_text(source.text).text.text()); }

void expect_unchanged(std::span<const Dependency> inputs, const Stamp& built) {
    for (const Dependency& each : inputs) {
        if (each.content && (each.stamp.modified > built.modified || each.stamp.changed > built.changed))
            refuse_until_restart(
                fmt::format("{} was edited after the program was built, so what the host expects is not known",
                            file_name(each.path)));
    }
}

}  // namespace

std::vector<Dependency> headers_of(const Snapshot& source, const std::string& database) {
    Task task{Goal::compile, {}, {.compile = {.compile_commands = database}}};
    apply_compile_commands(source.file.path, task);
    const IncludeScan scan{text_of(source), source.file.path, task.options.compile, toolkit().include_paths};
    std::vector<Dependency> headers;
    std::ranges::copy_if(scan.dependencies(), std::back_inserter(headers),
                         [&](const Dependency& each) { return each.content && !scan.is_in_toolkit(each.path); });
    return headers;
}

LiveFile::LiveFile(const Snapshot& start, const std::string& database, RegisteredUnit unit, const Stamp& built,
                   const Context& context)
    : path_{start.file.path},
      unit_{std::move(unit)},
      context_{context},
      program_{instance_of(unit_, context, nullptr)},
      options_{options_for(path_, database, *program_)} {
    expect_unchanged({&start.file, 1}, built);
    if (const std::optional<Version> ours = local_tools().nvcc())
        other_toolkit_ = toolkit_warning(fatbins_of(unit_).back(), *ours);
    host_code_ = host_code_of(start);
    const Handle<Instance> code = compile(start);
    as_built_ = code->image();
    if (const auto* const pieces = dynamic_cast<Pieces*>(code.get())) addresses_ = initial_addresses(pieces->ptx());
    expect_unchanged(inputs_, built);
    inputs_as_built_ = inputs_;
    try {
        for (const KernelInfo& each : program_->image().kernels())
            successor_kernel(each, program_->image(), *as_built_);
    } catch (const Error&) {
        // The names of CUB's and Thrust's kernels hold their version, so no restart would help.
        if (other_toolkit_) fail(Cause::type_mismatch, *other_toolkit_, {});
        throw;
    }
}

void LiveFile::carry_attributes(const std::string& symbol, const KernelInfo& successor, CUfunction function) const {
    const KernelInfo& kernel = program_->image().kernel(symbol);
    copy_attributes({&kernel, program_->function_of(kernel)}, {&successor, function}, context_.device);
}

bool LiveFile::is_debug_build() const { return std::ranges::count(options_.compile.defines, debug_macro) != 0; }

Handle<Instance> LiveFile::compile(const Snapshot& source) {
    DependencyList read;
    read.add({&source.file, 1});
    try {
        if (!source.file.content) fail(Cause::io, "cannot read " + path_, "save it again");
        Task task = load_task(context_, options_);
        task.background = true;
        const Input compiled = compile_source({path_, source.text.text(), Origin::file}, task, {.dependencies = &read});
        const Handle<Instance> code = compile_instance({compiled}, task, context_);
        inputs_ = std::move(read).take();
        return code;
    } catch (const Error&) {
        inputs_ = std::move(read).take();
        throw;
    }
}

HostCode LiveFile::host_code_of(const Snapshot& source) const {
    const std::string text = text_of(source);
    const IncludeScan scan{text, path_, options_.compile, toolkit().include_paths};
    return host_code_in(read_own_code(text, path_, options_.compile, scan), path_);
}

Generation LiveFile::build(const Generation* last, const std::set<std::string>& launched) {
    const Snapshot source{path_};
    const Handle<Instance> code = compile(source);
    const Image& image = code->image();
    Generation next{.code = Handle{dynamic_cast<Pieces*>(code.get())},
                    .warnings = expect_agreement(as_built_.value(), image)};
    if (!next.code) refuse_until_restart(image.data().record.why_whole);
    std::ranges::move(compare_addresses(addresses_, initial_addresses(next.code->ptx())),
                      std::back_inserter(next.warnings));
    const HostCode host_code = host_code_of(source);
    if (auto difference = host_difference(host_code_, host_code)) next.warnings.push_back(*std::move(difference));
    if (auto difference = header_difference(host_code_, host_code))
        next.standing_warnings.insert(*std::move(difference));
    next.standing_warnings.insert(image.warnings().begin(), image.warnings().end());
    if (other_toolkit_) next.standing_warnings.insert(*other_toolkit_);

    std::vector<const Symbol*> in_use;
    for (const KernelInfo& each : program_->image().kernels()) {
        next.kernels[each.symbol] = &successor_kernel(each, program_->image(), image);
        if (launched.contains(each.symbol)) in_use.push_back(next.kernels[each.symbol]);
    }
    code->compile(in_use, Wait::yes);
    share_variables(next, last);
    for (const Symbol* const each : in_use) code->module_of(each->symbol);
    std::ranges::copy_if(next.standing_warnings, std::back_inserter(next.warnings), [&](const std::string& each) {
        return last == nullptr || !last->standing_warnings.contains(each);
    });
    return next;
}

void LiveFile::share_variables(Generation& next, const Generation* last) const {
    const std::vector<Variable>& variables = next.code->image().variables();
    if (last != nullptr) next.added = last->added;
    std::map<std::string, CUdeviceptr> elsewhere;
    std::vector<const Variable*> fresh;
    for (const Variable& each : variables) {
        if (is_compiler_made(each)) continue;
        if (may_be_flag(each)) {
            next.standing_warnings.insert(
                fmt::format("{} may be kept as a flag, and is misread after a save that lets it take a third value; "
                            "move it out of its function to edit that",
                            each.name));
        }
        if (const Variable* const own = successor(each, variables, program_->image().variables())) {
            if (may_be_flag(each) && is_debug_build())
                refuse_until_restart(fmt::format(
                    "optimised code may keep {} as a flag, which the -G build does not; move it out of its function",
                    each.name));
            expect_same_variable(*own, each);
            elsewhere[each.symbol] = program_->storage_of(*own).address;
            continue;
        }
        if (each.internal) continue;
        const auto added = next.added.find(each.name);
        const Variable* const old = added == next.added.end() ? nullptr : &added->second.first;
        if (old != nullptr && old->size == each.size && old->initial == each.initial && !has_changed_type(*old, each)) {
            elsewhere[each.symbol] = added->second.second;
        } else {
            if (old != nullptr)
                next.warnings.push_back(each.name + " starts afresh, as its type or its initial value has changed");
            fresh.push_back(&each);
        }
    }
    const Image& before = last != nullptr ? last->code->image() : program_->image();
    if (std::optional<std::string> warning = renaming_warning(before, next.code->image(), fresh))
        next.warnings.push_back(*std::move(warning));
    next.code->use_storage(std::move(elsewhere));
    next.code->load();
    for (const Variable* const each : fresh) next.added[each->name] = {*each, next.code->storage_of(*each).address};
}

}  // namespace cuload::detail

#include "jit/source/invoke.hpp"

#include <algorithm>

#include "cuda/nvcc.hpp"
#include "cuda/nvrtc.hpp"
#include "cuda/toolkit.hpp"
#include "diagnose/compile_errors.hpp"
#include "jit/source/header_trace.hpp"
#include "jit/source/instances.hpp"
#include "jit/source/options.hpp"
#include "jit/source/stand_ins.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "target/abilities.hpp"

namespace cuload::detail {
namespace {

constexpr std::string_view arch_list = "-D__CUDA_ARCH_LIST__=";

/// NVRTC knows only -I, so the folders go in the order in which nvcc would search them.
std::vector<std::string> flags_for_nvrtc(const Invocation& call) {
    std::vector<std::string> flags{"-I" + absolute_path(parent_of(call.name)),
                                   fmt::format("{}{}", pre_include, prelude)};
    std::vector<std::string> system;
    for (const std::string& flag : call.flags) {
        if (flag.starts_with(system_folder)) {
            system.push_back(flag.substr(system_folder.size()));
        } else if (flag.starts_with(arch_list)) {
            flags.push_back(std::string{arch_list_for_nvrtc} + flag.substr(arch_list.size()));
        } else if (!silences_warnings(flag)) {
            flags.push_back(flag);
        }
    }
    std::vector<std::string> folders = toolkit().include_paths;
    folders.insert(std::ranges::find(folders, "cccl", file_name), system.begin(), system.end());
    for (const std::string& folder : folders) flags.push_back("-I" + folder);
    return flags;
}

}  // namespace

bool silences_warnings(std::string_view flag) { return flag == "-w" || flag == "--disable-warnings"; }

CompilerOutput invoke_nvrtc(const Invocation& call) {
    // NVRTC corrupts its heap when it traces a compile from precompiled headers after one of another source.
    const HeaderTrace trace{abilities_of(call.release).lists_headers && call.precompiled_folder.empty()};
    NvrtcJob job{call.source, call.name, call.headers, flags_for_nvrtc(call), {}, call.output, call.precompiled_folder};
    if (const auto option = trace.option()) job.options.push_back(*option);
    for (const std::string& given : call.instantiate) job.expressions.push_back(address_expression(given));

    NvrtcResult result = run_nvrtc(job);
    CompilerOutput output{result.code, result.ptx, std::move(result.log), std::move(result.symbols),
                          trace.opened_headers()};
    if (output.opened) {
        // Once an #include has failed, NVRTC's traces leave headers out for as long as the process lives. Its own
        // header is then among them.
        output.may_omit_headers = std::ranges::count(*output.opened, "__nv_nvrtc_builtin_header.h") == 0;
        std::erase_if(*output.opened, [&](const std::string& path) {
            return path.starts_with("__nv_") || std::ranges::count(call.headers, path, &Header::name) != 0;
        });
    }
    return output;
}

CompilerOutput invoke_nvcc(const Invocation& call) {
    const bool marked = call.output == Format::ptx && std::ranges::count(call.flags, "-G") == 0;
    const std::string source = call.source + instances_for_nvcc(call.instantiate, marked);
    // nvcc gets a copy of the source, so it must be told where "..." is looked for first.
    NvccJob job{source, call.name, call.headers, {}, {"-iquote", absolute_path(parent_of(call.name))}};
    std::vector<std::string>& preprocessor = job.preprocessor_flags;
    for (const std::string& flag : call.flags) {
        if (silences_warnings(flag)) continue;
        if (flag.starts_with(pre_include)) {
            // nvcc itself puts cuda_runtime.h before them.
            preprocessor.insert(preprocessor.end(),
                                {"-include", "cuda_runtime.h", "-include", flag.substr(pre_include.size())});
        } else if (flag.starts_with(system_folder)) {
            preprocessor.insert(preprocessor.end(), {"-isystem", flag.substr(system_folder.size())});
        } else if (starts_with_any(flag, {"-D", "-U", "-I"})) {
            if (flag.starts_with(arch_list)) preprocessor.emplace_back("-U__CUDA_ARCH_LIST__");
            preprocessor.push_back(flag);
        } else if (is_inert(replace_all(flag, ",", ""))) {
            job.flags.push_back(flag);
        } else {
            fail(Cause::invalid_argument,
                 fmt::format("the option {} cannot be given to nvcc, which would hand it to a shell", excerpt(flag)),
                 "give one word for each option, of letters, digits and _-+=.,/:");
        }
    }
    NvccResult result = run_nvcc(job);
    // A file that includes cuload's C++ headers cannot have been written for an older standard.
    if (!result.code && missing_header(result.log).starts_with("cuload needs C++20")) {
        std::erase_if(job.flags, [](std::string_view flag) { return starts_with_any(flag, {"-std=", "--std="}); });
        job.flags.emplace_back("-std=c++20");
        result = run_nvcc(job);
    }
    return {.code = result.code,
            .log = std::move(result.log),
            .opened = std::move(result.opened),
            .read_options_file = result.read_options_file};
}

}  // namespace cuload::detail

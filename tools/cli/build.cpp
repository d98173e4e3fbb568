#include "commands.hpp"
#include "output.hpp"

namespace cli {
namespace {

cuload::Image build_image(const BuildFlags& flags) {
    const Inputs& inputs = flags.inputs;
    cuload::LoadOptions options = inputs.load;
    if (flags.lto) options.compile.output = cuload::Format::lto;
    if (!flags.output.ends_with(".ptx") && !flags.output.ends_with(".ltoir"))
        return cuload::build(inputs.paths(), inputs.arch, options);

    if (inputs.files.size() != 1 || !cuload::is_source_file(inputs.files.front())) {
        throw cuload::Error{cuload::Cause::invalid_argument,
                            "PTX and LTO-IR can be made only from one source file",
                            {.hint = "give the output the ending .cubin"}};
    }
    options.compile.arch = inputs.arch;
    options.compile.limits = options.limits;
    options.compile.output = flags.output.ends_with(".ptx") ? cuload::Format::ptx : cuload::Format::lto;
    if (options.jit.debug) options.compile.options.emplace_back("-G");
    if (options.jit.line_info) options.compile.options.emplace_back("-lineinfo");
    return cuload::compile_file(inputs.files.front(), options.compile);
}

}  // namespace

void build(const BuildFlags& flags, Style style) {
    const cuload::Image image = build_image(flags);
    write_file(flags.output, {reinterpret_cast<const char*>(image.bytes().data()), image.bytes().size()},
               flags.inputs.files);
    print_written(flags.output, image, style);
}

}  // namespace cli

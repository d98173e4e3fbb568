#include "commands.hpp"
#include "output.hpp"
#include "spelling.hpp"

namespace cli {

using cuload::Format;

cuload::Image build_image(const Inputs& inputs, Format output) {
    const auto archs = inputs.each_arch();
    std::vector<cuload::Image> images;
    for (std::size_t i = 0; i < archs.size(); ++i) {
        const bool as_ptx = output == Format::fatbin && archs[i] && inputs.archs[i].is_virtual;
        if (!as_ptx && (output == Format::cubin || output == Format::fatbin)) {
            images.push_back(cuload::build(inputs.paths(), archs[i], inputs.load));
            continue;
        }
        if (inputs.files.size() != 1) {
            throw cuload::Error{cuload::Cause::invalid_argument,
                                "PTX and LTO-IR can be made only from one source file",
                                {.hint = "give the output the ending .cubin"}};
        }
        cuload::LoadOptions options = inputs.load;
        options.compile.output = as_ptx ? Format::ptx : output;
        images.push_back(cuload::build_portable(inputs.files.front(), archs[i], options));
    }
    return images.size() == 1 && output != Format::fatbin ? images.front() : cuload::bundle(images);
}

void build(const BuildFlags& flags, Style style) {
    const Format output = format_for_output(flags.output).value_or(Format::cubin);
    if (flags.inputs.archs.size() > 1 && output != Format::fatbin) {
        throw cuload::Error{cuload::Cause::invalid_argument,
                            "only a fatbin holds code for several --arch",
                            {.hint = "give the output the ending .fatbin"}};
    }

    Inputs inputs = flags.inputs;
    if (flags.lto) inputs.load.compile.output = Format::lto;
    if (flags.lto && output == Format::ptx && style == Style::text)
        print_warnings({"--lto has no effect on PTX, which is not linked"});
    const cuload::Image image = build_image(inputs, output);
    write_file(flags.output, {reinterpret_cast<const char*>(image.bytes().data()), image.bytes().size()},
               flags.inputs.files);
    print_written(flags.output, image, style);
}

}  // namespace cli

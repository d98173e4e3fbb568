#include "tool.hpp"

#include <nanobind/stl/vector.h>

#include <cstdio>
#include <string>
#include <vector>

#include "binding.hpp"

namespace cuload::python {
namespace {

int run_tool(const std::vector<nb::bytes>& argv) {
    if (argv.empty()) throw nb::value_error("argv must start with the program's name");
    std::vector<std::string> words;
    std::vector<char*> pointers;
    words.reserve(argv.size());
    pointers.reserve(argv.size() + 1);
    for (const nb::bytes& each : argv) pointers.push_back(words.emplace_back(each.c_str()).data());
    pointers.push_back(nullptr);

    const ReleasedGil unlocked;
    const int status = cli::main({pointers.data(), words.size()});
    std::fflush(stdout);
    return status;
}

}  // namespace

void bind_tool(nb::module_& core) {
    core.def("run_tool", run_tool, nb::arg("argv"), "Runs the cuload tool in this process, and gives its status.");
}

}  // namespace cuload::python

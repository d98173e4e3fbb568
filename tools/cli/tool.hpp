#pragma once

#include <span>

namespace cli {

/// The whole tool, which both its executable and the Python module run. It takes `argv`, with the program's name first
/// and a null pointer just past the end, and gives the exit status. It treats the process as its own: it may set signal
/// handlers, and `exec` replaces the process.
int main(std::span<char*> arguments);

}  // namespace cli

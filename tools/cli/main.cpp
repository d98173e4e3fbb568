#include "tool.hpp"

int main(int argc, char** argv) { return cli::main({argv, static_cast<std::size_t>(argc)}); }

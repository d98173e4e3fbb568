// Runs a plugin of edited_programs.py. With the mode `fresh` it is the judge, which loads a new module for each edit.
// It answers each line of input with one line:
//   round N        runs the kernels with a gain of N, and prints the words
//   reload         reloads the plugin, and prints the event
//   load WORD...   loads the judge's module, and gives it this state
#include <cuda_runtime.h>

#include <algorithm>
#include <bit>
#include <cuload/cuload.hpp>
#include <iostream>
#include <sstream>

namespace {

constexpr std::size_t word_count = 32;

void check(cudaError_t result) {
    if (result != cudaSuccess) throw std::runtime_error{cudaGetErrorName(result)};
}

/// The handles, which are looked up once, and what the code makes once at its start.
class Effect {
public:
    explicit Effect(const cuload::Scope& code)
        : gain_{code.global<unsigned>("gain")},
          held_{code.global<unsigned>("held_value")},
          heat_{code.global<float>("world.heat")},
          tick_{code.kernel<void()>("tick")},
          advance_{code.kernel<void(unsigned*, unsigned**)>("advance")},
          mark_{code.kernel<void(unsigned*)>("mark_output")},
          exchange_{code.kernel<void(unsigned*)>("exchange")} {
        code.global<unsigned>("bias").write(77);
        held_.write(5);
        code.kernel<void(unsigned**)>("prepare")({}, kept_);
        check(cudaDeviceSynchronize());
    }

    void restore(std::istream& line) const {
        std::vector<unsigned> state(word_count);
        for (unsigned& each : state) line >> each;
        words_.write(state);
        exchange_({}, words_);
    }

    /// Round N ticks N times. A plugin does so through graphs, of which it captures one more in each round.
    void round(unsigned number, bool by_graphs) {
        if (by_graphs) capture();
        gain_.write(number);
        for (unsigned i = 0; i < number; ++i) {
            if (by_graphs) {
                check(cudaGraphLaunch(graphs_.at(i), nullptr));
            } else {
                tick_({});
            }
        }
        words_.fill(0);
        advance_({}, words_, kept_);
        mark_({}, words_);
        exchange_({}, words_);
        std::vector<unsigned> words = words_.read();
        words.front() = std::bit_cast<unsigned>(heat_.read());
        for (const unsigned each : words) std::cout << each << ' ';
    }

private:
    void capture() {
        cudaStream_t stream = nullptr;
        cudaGraph_t graph = nullptr;
        check(cudaStreamCreate(&stream));
        check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
        tick_({.stream = stream});
        check(cudaStreamEndCapture(stream, &graph));
        check(cudaGraphInstantiate(&graphs_.emplace_back(), graph, 0));
        check(cudaGraphDestroy(graph));
        check(cudaStreamDestroy(stream));
    }

    cuload::Global<unsigned> gain_;
    cuload::Global<unsigned> held_;
    cuload::Global<float> heat_;
    cuload::Kernel<void()> tick_;
    cuload::Kernel<void(unsigned*, unsigned**)> advance_;
    cuload::Kernel<void(unsigned*)> mark_;
    cuload::Kernel<void(unsigned*)> exchange_;
    cuload::Buffer<unsigned> words_{word_count};
    cuload::Buffer<unsigned*> kept_{1};
    std::vector<cudaGraphExec_t> graphs_;
};

void print(const cuload::ReloadEvent& event) {
    std::string text = event.message();
    std::ranges::replace(text, '\n', ' ');
    std::cout << (event.error ? to_string(event.error->cause()) : "applied") << ": " << text;
}

void serve(const std::string& file, std::string_view mode) {
    check(cudaSetDevice(0));
    std::optional<cuload::Plugin> plugin;
    std::optional<Effect> effect;
    if (mode != "fresh") {
        cuload::PluginOptions options{.watch = false};
        options.load.on_demand = mode == "on_demand";
        options.load.on_demand_source = mode == "on_demand_source";
        if (mode == "nvrtc") options.load.compile.compiler = cuload::Compiler::nvrtc;
        effect.emplace(plugin.emplace(file, options));
    }
    for (std::string text; std::getline(std::cin, text); std::cout << '\n' << std::flush) {
        std::istringstream line{text};
        std::string command;
        line >> command;
        if (command == "reload") {
            print(plugin.value().reload());
        } else if (command == "load") {
            effect.emplace(cuload::Module::load(file, {.compile = {.cache = false}})).restore(line);
        } else if (unsigned number = 0; line >> number) {
            effect.value().round(number, plugin.has_value());
        }
    }
}

}  // namespace

int main(int count, char** arguments) try {
    if (count != 3) throw std::runtime_error{"usage: plugin_host FILE MODE"};
    serve(arguments[1], arguments[2]);
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}

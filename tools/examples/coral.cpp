// A pattern that keeps growing while you edit the kernel that grows it.
//
//     coral [FILE.cu] [--frames N] [--save DIR]      --save writes each frame as DIR/00001.ppm and so on

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cuload/cuload.hpp>
#include <fstream>
#include <thread>

#include "example.hpp"

namespace {

using namespace std::chrono_literals;

constexpr std::size_t width = 256;
constexpr std::size_t height = 160;
constexpr int steps_per_frame = 16;

using Picture = std::vector<unsigned char>;

volatile std::sig_atomic_t interrupted = 0;

struct Options {
    std::string source = built_file("coral.cu");
    long frames = -1;
    std::string save_to;
};

Options parse(const std::vector<std::string>& arguments) {
    Options options;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        const bool has_value = i + 1 < arguments.size();
        if (arguments[i] == "--frames" && has_value) {
            options.frames = std::stol(arguments[++i]);
        } else if (arguments[i] == "--save" && has_value) {
            options.save_to = arguments[++i];
        } else if (!arguments[i].starts_with('-')) {
            options.source = arguments[i];
        } else {
            throw std::runtime_error{"usage: coral [FILE.cu] [--frames N] [--save DIR]"};
        }
    }
    return options;
}

/// Each character is two pixels: a half block in one colour, over a background in another.
void draw(const Picture& picture, const std::string& caption) {
    constexpr int caption_rows = 8;
    winsize terminal{};
    ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal);
    const auto rows = static_cast<std::size_t>(std::max(terminal.ws_row - caption_rows, 8));
    const std::size_t columns = std::min(std::max<std::size_t>(terminal.ws_col, 16), 2 * rows * width / height);
    const auto colour = [&](std::size_t column, std::size_t half_row) {
        const unsigned char* const pixel =
            &picture[3 * (half_row * height / (2 * rows) * width + column * width / columns)];
        return std::to_string(pixel[0]) + ';' + std::to_string(pixel[1]) + ';' + std::to_string(pixel[2]);
    };

    std::string screen = "\033[H";
    for (std::size_t row = 0; row < rows; ++row) {
        for (std::size_t column = 0; column < columns; ++column) {
            screen += "\033[38;2;" + colour(column, 2 * row) + ";48;2;" + colour(column, 2 * row + 1) + "m▀";
        }
        screen += "\033[0m\033[K\n";
    }
    screen += "\033[J";
    std::size_t end = 0;
    for (int row = 1; row < caption_rows && end != std::string::npos; ++row) end = caption.find('\n', end + 1);
    std::printf("%s%s", screen.c_str(), caption.substr(0, end).c_str());
    std::fflush(stdout);
}

void save(const Picture& picture, const std::filesystem::path& folder, long frame) {
    std::filesystem::create_directories(folder);
    const std::string number = std::to_string(frame);
    std::ofstream file{folder / (std::string(5 - std::min<std::size_t>(number.size(), 5), '0') + number + ".ppm"),
                       std::ios::binary};
    file << "P6\n" << width << ' ' << height << "\n255\n" << std::string{picture.begin(), picture.end()} << std::flush;
    if (!file) throw std::runtime_error{"cannot write a frame to " + folder.string()};
}

void example(const std::vector<std::string>& arguments) {
    const Options options = parse(arguments);
    const bool on_terminal = ::isatty(STDOUT_FILENO) != 0;
    std::signal(SIGINT, [](int) { interrupted = 1; });

    cuload::Plugin plugin{options.source};
    const auto react = plugin.kernel<void(int)>("react");
    const auto paint = plugin.kernel<void(unsigned char*)>("paint");
    const auto steps = plugin.global<int>("steps");
    // Held so that an edit to the size of the grid, which this program could not follow, is refused.
    const auto chemicals = plugin.global<float[2][height][width][2]>("chemicals");
    const cuload::Buffer<unsigned char> rgb{3 * width * height};
    const cuload::Launch every_cell{.grid = height, .block = width};
    plugin.kernel<void()>("seed")(every_cell);

    std::string news = "edit and save " + options.source;
    if (!on_terminal) std::printf("%s\n", news.c_str());
    for (long frame = 1; interrupted == 0 && (options.frames < 0 || frame <= options.frames); ++frame) {
        if (const auto event = plugin.poll()) {
            news = event->message();
            if (!on_terminal) std::printf("frame %ld: %s\n", frame, news.c_str());
        }
        for (int step = 0; step < steps_per_frame; ++step) react(every_cell, step % 2);
        paint(every_cell, rgb);

        const Picture picture = rgb.read();
        if (on_terminal) draw(picture, "step " + std::to_string(steps.read()) + "; " + news);
        if (!options.save_to.empty()) save(picture, options.save_to, frame);
        std::this_thread::sleep_for(30ms);
    }
    std::printf("\n%d steps; last generation: %d\n", steps.read(), static_cast<int>(plugin.generation()));
}

}  // namespace

int main(int argc, char** argv) { return run_example(argc, argv, example); }

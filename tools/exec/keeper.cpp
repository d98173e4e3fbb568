#include "keeper.hpp"

#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <sstream>
#include <vector>

#include "folder.hpp"

namespace cuload::exec {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// How long a program has to turn to other code, before a failure is explained.
constexpr auto patience = 3s;

std::string contents(const fs::path& file) {
    std::ostringstream text;
    text << std::ifstream{file}.rdbuf();
    return std::move(text).str();
}

/// The entries of a folder of /proc whose names are numbers.
std::vector<int> numbers_in(const fs::path& folder) {
    std::vector<int> numbers;
    for (const fs::path& each : fs::directory_iterator{folder}) {
        if (int number = 0; std::istringstream{each.filename()} >> number) numbers.push_back(number);
    }
    return numbers;
}

void say_waiting(const fs::path& folder, std::chrono::seconds at_least) {
    std::error_code withdrawn;
    for (const fs::path& file : fs::directory_iterator{folder}) {
        if (file.extension() != waiting_extension) continue;
        const bool is_due = fs::last_write_time(file, withdrawn) + at_least <= fs::file_time_type::clock::now();
        if (const std::string message = contents(file); (is_due || at_least == 0s) && !message.empty())
            say_once(file, message);
    }
}

void outlast(pid_t process, const fs::path& folder) {
    // pidfd_open came with Linux 5.3, and has this number everywhere. Without it, the end is noticed a little later.
    constexpr long pidfd_open = 434;
    pollfd end{.fd = static_cast<int>(::syscall(pidfd_open, process, 0)), .events = POLLIN, .revents = 0};
    const auto is_gone = [&] {
        return end.fd < 0 && ::access(("/proc/" + std::to_string(process) + "/exe").c_str(), F_OK) != 0;
    };
    while (!is_gone() && ::poll(&end, 1, end.fd < 0 ? 20 : 500) <= 0) say_waiting(folder, patience);
    ::close(end.fd);
}

void keep(pid_t program, const fs::path& folder, int lock) {
    ::setsid();
    for (const int each : {SIGHUP, SIGINT, SIGPIPE, SIGTERM}) std::signal(each, SIG_IGN);
    fs::current_path("/");
    for (const int each : numbers_in("/proc/self/fd")) {
        if (each != STDERR_FILENO && each != lock) ::close(each);
    }
    outlast(program, folder);
    say_waiting(folder, 0s);

    // Whoever reads a pipe waits for its last writer, and must not wait for a daemon that has let go of it.
    if (struct stat errors{};
        ::fstat(STDERR_FILENO, &errors) == 0 && !S_ISREG(errors.st_mode) && !S_ISCHR(errors.st_mode))
        ::close(STDERR_FILENO);
    const auto inherited = [&](pid_t each) {
        return contents("/proc/" + std::to_string(each) + "/environ").find(folder) != std::string::npos;
    };
    while (true) {
        const std::vector<pid_t> all = numbers_in("/proc");
        const auto heir = std::ranges::find_if(all, inherited);
        if (heir == all.end()) return say_waiting(folder, 0s);
        outlast(*heir, folder);
    }
}

}  // namespace

void start_keeper(const fs::path& folder, int lock) {
    const pid_t program = ::getpid();
    if (const pid_t parent = ::fork(); parent != 0) {
        if (parent > 0) ::waitpid(parent, nullptr, 0);
        return;
    }
    if (::fork() != 0) ::_exit(0);
    try {
        keep(program, folder, lock);
    } catch (const fs::filesystem_error&) {  // NOLINT(bugprone-empty-catch): somebody has removed the folder
    }
    remove_run_folder(folder);
    ::_exit(0);
}

void remove_run_folder(const fs::path& folder) {
    std::error_code ignored;
    for (const char* const link : {"libcuda.so", forwarder_link}) fs::remove(folder / link, ignored);
    fs::remove_all(folder, ignored);
}

}  // namespace cuload::exec

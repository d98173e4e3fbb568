#include "keeper.hpp"

#include <poll.h>
#include <sys/stat.h>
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

void say_messages(const fs::path& folder, std::string_view extension, std::chrono::seconds older_than) {
    std::error_code withdrawn;
    for (const fs::path& file : fs::directory_iterator{folder, withdrawn}) {
        if (file.extension() != extension) continue;
        const bool is_due = fs::last_write_time(file, withdrawn) + older_than <= fs::file_time_type::clock::now();
        if (const std::string message = contents(file); (is_due || older_than == 0s) && !message.empty())
            say_once(file, message);
    }
}

void say_overdue(const fs::path& folder) { say_messages(folder, waiting_extension, patience); }

void say_all(const fs::path& folder) {
    for (const char* const each : {waiting_extension, aside_extension}) say_messages(folder, each, 0s);
}

void outlast(pid_t process, const fs::path& folder) {
    // pidfd_open came with Linux 5.3, and has this number everywhere. Without it, the end is noticed a little later.
    constexpr long pidfd_open = 434;
    pollfd end{.fd = static_cast<int>(::syscall(pidfd_open, process, 0)), .events = POLLIN, .revents = 0};
    const auto is_gone = [&] {
        return end.fd < 0 && ::access(("/proc/" + std::to_string(process) + "/exe").c_str(), F_OK) != 0;
    };
    while (!is_gone() && ::poll(&end, 1, end.fd < 0 ? 20 : 500) <= 0) say_overdue(folder);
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
    say_all(folder);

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
        if (heir == all.end()) return say_all(folder);
        outlast(*heir, folder);
    }
}

/// The first process of a container inherits every orphan, and takes all others with it when it ends. So there the
/// keeper stays the first, and passes on the signals and the status of the program. Returns in the program.
void keep_as_parent(const fs::path& folder) {
    sigset_t all{};
    sigset_t before{};
    ::sigfillset(&all);
    ::sigprocmask(SIG_BLOCK, &all, &before);
    const pid_t program = ::fork();
    if (program <= 0) {
        ::sigprocmask(SIG_SETMASK, &before, nullptr);
        return;
    }
    int status = 0;
    for (pid_t ended = 0; ended != program && ended >= 0; ended = ::waitpid(-1, &status, WNOHANG)) {
        if (ended != 0) continue;
        const timespec tick{.tv_sec = 0, .tv_nsec = 500'000'000};
        siginfo_t sent{};
        // What the terminal sends has reached the program too.
        if (::sigtimedwait(&all, &sent, &tick) > 0 && sent.si_code <= 0) ::kill(program, sent.si_signo);
        say_overdue(folder);
    }
    say_all(folder);
    remove_run_folder(folder);
    ::_exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

}  // namespace

void start_keeper(const fs::path& folder, int lock) {
    const pid_t program = ::getpid();
    if (program == 1) return keep_as_parent(folder);
    if (const pid_t parent = ::fork(); parent != 0) {
        if (parent > 0) ::waitpid(parent, nullptr, 0);
        return;
    }
    if (::fork() != 0) ::_exit(0);
    try {
        keep(program, folder, lock);
    } catch (const fs::filesystem_error&) {  // NOLINT(bugprone-empty-catch): without /proc, the folder goes now
    }
    remove_run_folder(folder);
    ::_exit(0);
}

void remove_run_folder(const fs::path& folder) {
    std::error_code ignored;
    for (const char* const link : forwarder_links) fs::remove(folder / link, ignored);
    fs::remove_all(folder, ignored);
}

}  // namespace cuload::exec

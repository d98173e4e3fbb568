// What every test includes. It only shortens the build.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <cuload/cuload.hpp>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <ostream>
#include <thread>

#pragma once

// IWYU pragma: begin_exports
#include <cuload/batch.hpp>
#include <cuload/borrowed.hpp>
#include <cuload/buffer.hpp>
#include <cuload/build.hpp>
#include <cuload/cache.hpp>
#include <cuload/check.hpp>
#include <cuload/compile.hpp>
#include <cuload/configure.hpp>
#include <cuload/embedded.hpp>
#include <cuload/error.hpp>
#include <cuload/global.hpp>
#include <cuload/image.hpp>
#include <cuload/kernel.hpp>
#include <cuload/library.hpp>
#include <cuload/linker.hpp>
#include <cuload/log.hpp>
#include <cuload/module.hpp>
#include <cuload/plugin.hpp>
#include <cuload/system.hpp>
// IWYU pragma: end_exports

#pragma once

#include "platform/library.hpp"

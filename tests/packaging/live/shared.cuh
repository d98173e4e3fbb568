#pragma once

#define BLOCK 32

__device__ inline int edition() { return 1; }

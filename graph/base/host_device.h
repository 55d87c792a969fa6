// Marks for code that is compiled for both the host and a GPU.
#pragma once

#ifdef __CUDACC__
#define FLATRUN_PORTABLE __host__ __device__ __forceinline__
#else
#define FLATRUN_PORTABLE inline
#endif

// A GPU keeps a local array in registers only if the loops over it are unrolled. Unrolling others as far as nvcc likes
// can take more registers than it is worth.
#ifdef __CUDA_ARCH__
#define FLATRUN_PRAGMA(words) _Pragma(#words)
#else
#define FLATRUN_PRAGMA(words)
#endif
#define FLATRUN_UNROLL FLATRUN_PRAGMA(unroll)
#define FLATRUN_UNROLL_BY(count) FLATRUN_PRAGMA(unroll count)

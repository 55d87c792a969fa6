// oneDNN's C++ interface, with the library loaded at the first call. Loading it takes 8 MiB of memory and several
// milliseconds, and most models never call it. Include this in place of oneDNN's headers.
#pragma once

#include <oneapi/dnnl/dnnl.h>
#include <oneapi/dnnl/dnnl_threadpool.h>

#include <atomic>

namespace flatrun::kernels::cpu::onednn {

// Looks the function up at the first call, and leaves it in `found`. Throws if it or the library is missing.
void* find_function(const char* name, std::atomic<void*>& found);

}  // namespace flatrun::kernels::cpu::onednn

#define FLATRUN_DEFERRED(name)                                                                                \
  ([] {                                                                                                       \
    static constinit std::atomic<void*> found = nullptr;                                                      \
    return reinterpret_cast<decltype(&::name)>(::flatrun::kernels::cpu::onednn::find_function(#name, found)); \
  }())

// The C functions that our use of the C++ interface calls. The linker names any that is missing here.
// NOLINTBEGIN(readability-identifier-naming)
#define dnnl_convolution_forward_primitive_desc_create FLATRUN_DEFERRED(dnnl_convolution_forward_primitive_desc_create)
#define dnnl_engine_create FLATRUN_DEFERRED(dnnl_engine_create)
#define dnnl_engine_destroy FLATRUN_DEFERRED(dnnl_engine_destroy)
#define dnnl_matmul_primitive_desc_create FLATRUN_DEFERRED(dnnl_matmul_primitive_desc_create)
#define dnnl_memory_create_v2 FLATRUN_DEFERRED(dnnl_memory_create_v2)
#define dnnl_memory_desc_clone FLATRUN_DEFERRED(dnnl_memory_desc_clone)
#define dnnl_memory_desc_create_with_strides FLATRUN_DEFERRED(dnnl_memory_desc_create_with_strides)
#define dnnl_memory_desc_create_with_tag FLATRUN_DEFERRED(dnnl_memory_desc_create_with_tag)
#define dnnl_memory_desc_destroy FLATRUN_DEFERRED(dnnl_memory_desc_destroy)
#define dnnl_memory_desc_equal FLATRUN_DEFERRED(dnnl_memory_desc_equal)
#define dnnl_memory_desc_get_blob FLATRUN_DEFERRED(dnnl_memory_desc_get_blob)
#define dnnl_memory_desc_get_size_v2 FLATRUN_DEFERRED(dnnl_memory_desc_get_size_v2)
#define dnnl_memory_desc_query FLATRUN_DEFERRED(dnnl_memory_desc_query)
#define dnnl_memory_destroy FLATRUN_DEFERRED(dnnl_memory_destroy)
#define dnnl_memory_set_data_handle_v2 FLATRUN_DEFERRED(dnnl_memory_set_data_handle_v2)
#define dnnl_pooling_forward_primitive_desc_create FLATRUN_DEFERRED(dnnl_pooling_forward_primitive_desc_create)
#define dnnl_post_ops_append_eltwise FLATRUN_DEFERRED(dnnl_post_ops_append_eltwise)
#define dnnl_post_ops_append_sum FLATRUN_DEFERRED(dnnl_post_ops_append_sum)
#define dnnl_post_ops_create FLATRUN_DEFERRED(dnnl_post_ops_create)
#define dnnl_post_ops_destroy FLATRUN_DEFERRED(dnnl_post_ops_destroy)
#define dnnl_primitive_attr_create FLATRUN_DEFERRED(dnnl_primitive_attr_create)
#define dnnl_primitive_attr_destroy FLATRUN_DEFERRED(dnnl_primitive_attr_destroy)
#define dnnl_primitive_attr_set_fpmath_mode_v2 FLATRUN_DEFERRED(dnnl_primitive_attr_set_fpmath_mode_v2)
#define dnnl_primitive_attr_set_post_ops FLATRUN_DEFERRED(dnnl_primitive_attr_set_post_ops)
#define dnnl_primitive_attr_set_scratchpad_mode FLATRUN_DEFERRED(dnnl_primitive_attr_set_scratchpad_mode)
#define dnnl_primitive_create FLATRUN_DEFERRED(dnnl_primitive_create)
#define dnnl_primitive_desc_destroy FLATRUN_DEFERRED(dnnl_primitive_desc_destroy)
#define dnnl_primitive_desc_query FLATRUN_DEFERRED(dnnl_primitive_desc_query)
#define dnnl_primitive_desc_query_md FLATRUN_DEFERRED(dnnl_primitive_desc_query_md)
#define dnnl_primitive_destroy FLATRUN_DEFERRED(dnnl_primitive_destroy)
#define dnnl_primitive_execute FLATRUN_DEFERRED(dnnl_primitive_execute)
#define dnnl_reorder_primitive_desc_create FLATRUN_DEFERRED(dnnl_reorder_primitive_desc_create)
#define dnnl_set_primitive_cache_capacity FLATRUN_DEFERRED(dnnl_set_primitive_cache_capacity)
#define dnnl_stream_destroy FLATRUN_DEFERRED(dnnl_stream_destroy)
#define dnnl_threadpool_interop_get_max_concurrency FLATRUN_DEFERRED(dnnl_threadpool_interop_get_max_concurrency)
#define dnnl_threadpool_interop_set_max_concurrency FLATRUN_DEFERRED(dnnl_threadpool_interop_set_max_concurrency)
#define dnnl_threadpool_interop_stream_create FLATRUN_DEFERRED(dnnl_threadpool_interop_stream_create)
// NOLINTEND(readability-identifier-naming)

#include <oneapi/dnnl/dnnl.hpp>
#include <oneapi/dnnl/dnnl_threadpool.hpp>

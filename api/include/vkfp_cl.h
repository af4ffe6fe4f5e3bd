/* Function pointers and recursion for OpenCL C and C++ for OpenCL, through VK_LAYER_VKFP_function_pointers.
 *
 * Each macro is a statement: put it in the kernel, or in a function that the kernel calls.
 *
 *     VKFP_MAX_DEPTH(32);              calls in progress that are indirect or recursive
 *     VKFP_STACK_SIZE(4096);           or else the bytes of stack for each invocation
 *     VKFP_POINTER_VALUE(shade, 7);    the pointer to `shade` is 7, so that a host can write it into a table
 *
 * For a CPU the macros do nothing, so the same source builds for both.
 */
#ifndef VKFP_CL_H
#define VKFP_CL_H

#if defined(__OPENCL_C_VERSION__) || defined(__OPENCL_CPP_VERSION__)
#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable
#endif

#if defined(__SPIR__) || defined(__SPIRV__)

/* vkfp finds the calls of these by name. The number is the version of the markers. */
#ifdef __cplusplus
extern "C" {
#endif
void vkfp_v1_max_depth(unsigned calls);
void vkfp_v1_stack_size(unsigned bytes);
void vkfp_v1_pointer_value(unsigned long function, unsigned value);
#ifdef __cplusplus
}
#endif

#define VKFP_MAX_DEPTH(calls) vkfp_v1_max_depth(calls)
#define VKFP_STACK_SIZE(bytes) vkfp_v1_stack_size(bytes)
#define VKFP_POINTER_VALUE(function, value) vkfp_v1_pointer_value((unsigned long)(function), value)

#else

#define VKFP_MAX_DEPTH(calls) ((void)0)
#define VKFP_STACK_SIZE(bytes) ((void)0)
#define VKFP_POINTER_VALUE(function, value) ((void)0)

#endif
#endif

//! Rust bindings and headers of VK_VKFP_function_pointers.

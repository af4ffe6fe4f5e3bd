//! Writes the IR as Vulkan SPIR-V.

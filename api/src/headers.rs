//! The files of `include/`, for programs that install them or hand them to a compiler.

macro_rules! headers {
    ($($path:literal,)*) => {
        /// Each header's path below the include folder, and its text.
        pub const HEADERS: &[(&str, &str)] = &[$(($path, include_str!(concat!("../include/", $path)))),*];
    };
}

headers! {
    "vkfp.glsl",
    "vkfp.slang",
    "vkfp_cl.h",
    "vulkan/vulkan_vkfp.h",
}

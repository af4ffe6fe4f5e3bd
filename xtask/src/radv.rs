//! The test GPU: real RADV on Mesa's no-op kernel shim, with `tests/gpu` preloaded to execute what it submits.

use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::Result;

use crate::debian::{self, Dependencies, Suite};
use crate::{Environment, build, cache};

const PACKAGES: &[&str] = &["mesa-vulkan-drivers", "mesa-drm-shim"];
const SHIM: &str = "libamdgpu_noop_drm_shim.so";
const DRIVER: &str = "libvulkan_radeon.so";

/// Selects RADV 25 for a Navi 31.
pub fn use_25(environment: &mut Environment) -> Result<()> {
    let root =
        cache::provide("radv-25", |root| debian::unpack(root, Suite::Backports, PACKAGES, Dependencies::Missing))?;
    for libraries in debian::library_folders(&root) {
        environment.append("LD_LIBRARY_PATH", &libraries)?;
    }
    environment.set("LD_PRELOAD", std::env::join_paths([test_gpu()?, debian::library(&root, SHIM)])?);
    environment.set("AMDGPU_GPU_ID", "navi31");
    environment.set("VKFP_GPU_HAZARDS", "mesa-25");
    environment.use_driver(&root, &debian::library(&root, DRIVER))
}

/// Selects RADV 26 for a chip, as the shim names it.
pub fn use_26(environment: &mut Environment, chip: &str) -> Result<()> {
    let root = cache::provide("radv-26", |root| debian::unpack(root, Suite::Sid, PACKAGES, Dependencies::All))?;
    let words = [
        debian::dynamic_linker(&root)?.into_os_string(),
        "--library-path".into(),
        std::env::join_paths(debian::library_folders(&root))?,
        "--preload".into(),
        debian::library(&root, SHIM).into(),
    ];
    environment.set("VKFP_GPU_LINKER", words.join("\n".as_ref()));
    environment.set("LD_PRELOAD", test_gpu()?);
    environment.set("AMDGPU_GPU_ID", chip);
    environment.set("MESA_VK_IGNORE_CONFORMANCE_WARNING", "true");
    environment.use_driver(&root, &debian::library(&root, DRIVER))
}

/// Builds the preloaded library, once in a process. The emulator is optimized in every profile.
fn test_gpu() -> Result<PathBuf> {
    static BUILT: OnceLock<PathBuf> = OnceLock::new();
    if let Some(library) = BUILT.get() {
        return Ok(library.clone());
    }
    let folder = build::with_arguments(&["--package", "vkfp-test-gpu"])?;
    // Cargo links the outer copy anew on every run, so a process that starts just then would not find it.
    Ok(BUILT.get_or_init(|| folder.join("deps/libvkfp_test_gpu.so")).clone())
}

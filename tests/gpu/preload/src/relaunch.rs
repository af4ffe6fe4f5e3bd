//! Starts Vulkan programs again under the driver's own dynamic linker.
//!
//! RADV 26 needs a newer C library than the system's. A command may be a script that runs compilers and then a
//! Vulkan program, so each process decides for itself, before its `main`.

use std::os::unix::process::CommandExt;
use std::process::Command;

/// The linker and its options, one to a line.
const VARIABLE: &str = "VKFP_GPU_LINKER";
const LOADER: &[u8] = b"libvulkan.so";

#[used]
#[unsafe(link_section = ".init_array")]
static AT_START: extern "C" fn() = relaunch;

extern "C" fn relaunch() {
    let (Ok(words), Ok(program)) = (std::env::var(VARIABLE), std::env::current_exe()) else { return };
    let mut words = words.lines();
    // Under the linker, the linker is the program, and it does not name the loader.
    let (Some(linker), Ok(bytes)) = (words.next(), std::fs::read(&program)) else { return };
    // SAFETY: both are valid for their lengths.
    if !unsafe { libc::memmem(bytes.as_ptr().cast(), bytes.len(), LOADER.as_ptr().cast(), LOADER.len()) }.is_null() {
        let error = Command::new(linker).args(words).arg(program).args(std::env::args_os().skip(1)).exec();
        crate::fail(&format!("cannot start {linker}: {error}"));
    }
}

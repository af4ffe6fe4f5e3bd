//! Plays a RADV of the future, for the tests of the hand-over.
//!
//! Named in a driver manifest, this library is the driver in `VKFP_GPU_DRIVER`, except that it changes the pipeline
//! binaries that it gives out, in the way that `VKFP_GPU_TAMPER` names.

use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::transmute;
use std::sync::{LazyLock, OnceLock};

type Pointer = *mut c_void;
type Lookup = unsafe extern "C" fn(Pointer, *const c_char) -> Pointer;
type GetData = unsafe extern "C" fn(Pointer, Pointer, Pointer, *mut usize, Pointer) -> i32;

static DEVICE_LOOKUP: OnceLock<Lookup> = OnceLock::new();
static GET_DATA: OnceLock<GetData> = OnceLock::new();

unsafe fn from_driver(name: &CStr) -> Pointer {
    static LIBRARY: LazyLock<usize> = LazyLock::new(|| {
        let path = CString::new(std::env::var("VKFP_GPU_DRIVER").unwrap_or_default()).unwrap_or_default();
        // SAFETY: the path is a C string.
        unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW) as usize }
    });
    if *LIBRARY == 0 {
        crate::fail("VKFP_GPU_DRIVER names no library");
    }
    // SAFETY: the library stays loaded.
    unsafe { libc::dlsym(*LIBRARY as Pointer, name.as_ptr()) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn vk_icdNegotiateLoaderICDInterfaceVersion(version: *mut u32) -> i32 {
    type Negotiate = unsafe extern "C" fn(*mut u32) -> i32;
    // SAFETY: here and below, a driver's command has the signature that Vulkan gives its name.
    unsafe { transmute::<Pointer, Negotiate>(from_driver(c"vk_icdNegotiateLoaderICDInterfaceVersion"))(version) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn vk_icdGetInstanceProcAddr(instance: Pointer, name: *const c_char) -> Pointer {
    unsafe { replace(name, transmute::<Pointer, Lookup>(from_driver(c"vk_icdGetInstanceProcAddr"))(instance, name)) }
}

unsafe extern "C" fn device_lookup(device: Pointer, name: *const c_char) -> Pointer {
    unsafe { replace(name, DEVICE_LOOKUP.wait()(device, name)) }
}

unsafe fn replace(name: *const c_char, command: Pointer) -> Pointer {
    unsafe {
        match CStr::from_ptr(name).to_bytes() {
            _ if command.is_null() => command,
            b"vkGetDeviceProcAddr" => {
                DEVICE_LOOKUP.get_or_init(|| transmute::<Pointer, Lookup>(command));
                device_lookup as Pointer
            }
            b"vkGetPipelineBinaryDataKHR" => {
                GET_DATA.get_or_init(|| transmute::<Pointer, GetData>(command));
                get_data as Pointer
            }
            _ => command,
        }
    }
}

unsafe extern "C" fn get_data(device: Pointer, info: Pointer, key: Pointer, size: *mut usize, data: Pointer) -> i32 {
    unsafe {
        let result = GET_DATA.wait()(device, info, key, size, data);
        if result == 0 && !data.is_null() {
            let bytes = std::slice::from_raw_parts_mut(data.cast::<u8>(), *size);
            let mut words: Vec<_> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
            tamper(&std::env::var("VKFP_GPU_TAMPER").unwrap_or_default(), &mut words);
            bytes.chunks_mut(4).zip(words).for_each(|(slot, word)| slot.copy_from_slice(&word.to_le_bytes()));
        }
        result
    }
}

fn tamper(how: &str, words: &mut [u32]) {
    const FLOAT_MODE: usize = 9;
    const SCRATCH_PER_WAVE: usize = 10;
    const S_ENDPGM: u32 = 0xbfb0_0000;
    const S_BARRIER: u32 = 0xbfbd_0000;
    let find = |word: u32| words.iter().position(|&own| own == word).unwrap_or(0);
    let (total_size, end) = (find(words.len() as u32 * 4), find(S_ENDPGM));
    // RADV 26 has a word of flags before the registers. The first of those repeats the float mode.
    let rsrc2 = if words[12] >> 12 & 0xff == words[FLOAT_MODE] { 13 } else { 12 };
    match how {
        "nothing" => {}
        "sizes" => words.swap(total_size + 2, total_size + 3),
        "configuration" => words[1..rsrc2 + 3].rotate_right(1),
        "scratch" => words.swap(SCRATCH_PER_WAVE, 3),
        "more-sgprs" => words[rsrc2] += 2,
        "no-sgprs" => words[rsrc2] &= !0x3e,
        "code" => words[end] = S_BARRIER,
        _ => crate::fail(&format!("VKFP_GPU_TAMPER cannot be `{how}`")),
    }
}

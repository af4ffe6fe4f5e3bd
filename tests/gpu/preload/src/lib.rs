//! A GPU for RADV. Preloaded ahead of Mesa's no-op kernel shim, it wraps `ioctl`, follows the driver's address
//! space, and carries out each submission before the call returns.
//!
//! A fault ends the process with status 70, so that no test can take it for a fault that the layer reported.

mod address_space;
mod commands;
mod launch;
mod relaunch;
mod tamper;

use std::ffi::{c_int, c_ulong, c_void};
use std::sync::{LazyLock, Mutex, PoisonError};

use address_space::{AddressSpace, HUGE};
use commands::Processor;

type Ioctl = unsafe extern "C" fn(c_int, c_ulong, *mut c_void) -> c_int;

// SAFETY: the next `ioctl` has this signature in every ABI that passes variable arguments in registers.
static NEXT: LazyLock<Ioctl> =
    LazyLock::new(|| unsafe { std::mem::transmute(libc::dlsym(libc::RTLD_NEXT, c"ioctl".as_ptr())) });
static MEMORY: Mutex<AddressSpace> = Mutex::new(AddressSpace::new());

/// The low half of a request: `'d'`, and the driver's command from 0x40.
const GET_CAPABILITY: c_ulong = 0x640c;
const GEM_CREATE: c_ulong = 0x6440;
const GEM_MMAP: c_ulong = 0x6441;
const SUBMIT: c_ulong = 0x6444;
const GEM_VA: c_ulong = 0x6448;
const FORMAT_MODIFIERS: u64 = 0x10;
/// The direction and size of `GEM_MMAP`.
const EIGHT_BYTES_BOTH_WAYS: c_ulong = 0xc008_0000;

#[repr(C)]
struct Mapping {
    handle: u32,
    padding: u32,
    operation: u32,
    flags: u32,
    address: u64,
    offset: u64,
    size: u64,
}

#[repr(C)]
struct Submission {
    context: u32,
    buffer_list: u32,
    chunk_count: u32,
    flags: u32,
    chunks: *const *const Chunk,
}

#[repr(C)]
struct Chunk {
    kind: u32,
    words: u32,
    data: *const CommandBuffer,
}

#[repr(C)]
struct CommandBuffer {
    padding: u32,
    flags: u32,
    address: u64,
    bytes: u32,
}

/// # Safety
///
/// As for the C library's `ioctl`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ioctl(file: c_int, request: c_ulong, argument: *mut c_void) -> c_int {
    // SAFETY: each request fixes the type of its argument.
    unsafe {
        let done = match request & 0xffff {
            // The shim of Mesa 25 complains on stderr about this question, whose answer it leaves at "no".
            GET_CAPABILITY if *argument.cast::<u64>() == FORMAT_MODIFIERS => return 0,
            GEM_CREATE => {
                // The kernel rounds a buffer's size up to pages, and the driver counts on that. The shim does not.
                let size = &mut *argument.cast::<u64>();
                *size = if *size >= HUGE { 4096 } else { size.next_multiple_of(4096) };
                Ok(())
            }
            GEM_VA => map(file, &*argument.cast()),
            SUBMIT => submit(&*argument.cast()),
            _ => Ok(()),
        };
        if let Err(fault) = done {
            fail(&fault);
        }
        NEXT(file, request, argument)
    }
}

fn fail(message: &str) -> ! {
    eprintln!("vkfp test GPU: {message}");
    // SAFETY: it ends the process without the exit handlers, which would wait for the driver's locks.
    unsafe { libc::_exit(70) }
}

fn map(file: c_int, mapping: &Mapping) -> Result<(), String> {
    const MAP: u32 = 1;
    const REPLACE: u32 = 4;
    let mut memory = MEMORY.lock().unwrap_or_else(PoisonError::into_inner);
    memory.unmap(mapping.address, mapping.size);
    if matches!(mapping.operation, MAP | REPLACE) && mapping.handle != 0 {
        let mut position = u64::from(mapping.handle);
        // SAFETY: the request takes a handle and leaves an offset in the same eight bytes.
        unsafe { NEXT(file, EIGHT_BYTES_BOTH_WAYS | GEM_MMAP, (&raw mut position).cast()) };
        memory.map(mapping.address, mapping.size, file, position, mapping.offset)?;
    }
    Ok(())
}

unsafe fn submit(submission: &Submission) -> Result<(), String> {
    const COMMAND_BUFFER: u32 = 1;
    let mut memory = MEMORY.lock().unwrap_or_else(PoisonError::into_inner);
    let mut processor = Processor::new(&mut memory);
    for index in 0..submission.chunk_count as usize {
        // SAFETY: the driver passes that many chunks, each with data of its kind.
        let chunk = unsafe { &**submission.chunks.add(index) };
        if chunk.kind == COMMAND_BUFFER {
            let commands = unsafe { &*chunk.data };
            processor.run(commands.address, commands.bytes / 4)?;
        }
    }
    Ok(())
}

//! The driver's buffers, by GPU address.

use std::collections::BTreeMap;
use std::ffi::c_int;

use vkfp_emulator::{ADDRESS_MASK, Memory};

/// The shim has 4 GiB in all, which the scratch for a deep stack would fill. So a buffer of this size gets one page
/// there and memory of its own here, and the driver cannot map it.
pub const HUGE: u64 = 1 << 31;

/// A buffer, mapped into this process from its start.
struct View {
    start: usize,
    length: usize,
    /// Where in the buffer the GPU's mapping begins.
    offset: usize,
}

impl Drop for View {
    fn drop(&mut self) {
        // SAFETY: `map` made this mapping, and no slice of it outlives the address space's borrow.
        unsafe { libc::munmap(self.start as *mut _, self.length) };
    }
}

pub struct AddressSpace(BTreeMap<u64, View>);

impl AddressSpace {
    pub const fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// `position` is the buffer's offset in the device file.
    pub fn map(&mut self, address: u64, size: u64, file: c_int, position: u64, offset: u64) -> Result<(), String> {
        let (length, access) = ((offset + size) as usize, libc::PROT_READ | libc::PROT_WRITE);
        let kind =
            if size >= HUGE { libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE } else { libc::MAP_SHARED };
        let file = if size >= HUGE { -1 } else { file };
        // SAFETY: a new mapping, which the shim backs with the buffer's memory.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), length, access, kind, file, position as _) };
        if start == libc::MAP_FAILED {
            return Err(format!("cannot map a buffer of {size} bytes: {}", std::io::Error::last_os_error()));
        }
        self.0.insert(address & ADDRESS_MASK, View { start: start as usize, length, offset: offset as usize });
        Ok(())
    }

    pub fn unmap(&mut self, address: u64, size: u64) {
        let start = address & ADDRESS_MASK;
        self.0.retain(|address, _| !(start..start + size).contains(address));
    }

    pub fn slice(&mut self, address: u64, length: usize) -> Result<&mut [u8], String> {
        self.bytes(address & ADDRESS_MASK, length)
            .ok_or_else(|| format!("{length} bytes at {address:#x} are not mapped"))
    }

    pub fn words(&mut self, address: u64, count: u32) -> Result<Vec<u32>, String> {
        Ok(self
            .slice(address, count as usize * 4)?
            .as_chunks()
            .0
            .iter()
            .map(|&word| u32::from_le_bytes(word))
            .collect())
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), String> {
        self.slice(address, bytes.len()).map(|slice| slice.copy_from_slice(bytes))
    }
}

impl Memory for AddressSpace {
    fn bytes(&mut self, address: u64, length: usize) -> Option<&mut [u8]> {
        let (base, view) = self.0.range(..=address).next_back()?;
        let offset = view.offset + (address - base) as usize;
        // SAFETY: the range lies within the view.
        (offset + length <= view.length)
            .then(|| unsafe { std::slice::from_raw_parts_mut((view.start + offset) as *mut u8, length) })
    }
}

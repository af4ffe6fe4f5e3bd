//! The header that the layer puts before a driver's binary of lowered code.
//!
//! Such a binary holds the status block's address and no SPIR-V. The header keeps it from a driver without the layer
//! and from a device where the address differs, and carries the facts for queries and fault messages.
//!
//! Layout: the magic, the device's fingerprint, a checksum and the length of the facts, 16 bytes each; then the facts
//! as JSON, padded with spaces so that the driver's part stays aligned.

use std::ffi::c_void;

use ash::prelude::VkResult;
use ash::vk;

use crate::device::Device;
use crate::digest::{Digest, digest};
use crate::facts::Facts;

const FIELD: usize = 16;
const MAGIC: [u8; FIELD] = *b"vkfp binary 1\0\0\0";

pub struct Opened<'a> {
    pub facts: Facts,
    pub header: &'a [u8],
    pub drivers_part: &'a [u8],
}

pub fn header(device: &Device, facts: &Facts) -> Vec<u8> {
    let mut json = serde_json::to_vec(facts).expect("facts hold only numbers, text and lists");
    json.resize(json.len().next_multiple_of(FIELD), b' ');
    let fields = [device.fingerprint(), digest(&json[..]), json.len() as u128].map(u128::to_le_bytes);
    [&MAGIC, fields.as_flattened(), &json].concat()
}

pub fn has_header(data: &[u8]) -> bool {
    data.starts_with(&MAGIC)
}

/// `None` if the header is damaged, or is from another version, other settings or another status block.
pub fn open<'a>(device: &Device, data: &'a [u8]) -> Option<Opened<'a>> {
    let field = |index: usize| Some(Digest::from_le_bytes(*data.get(index * FIELD..)?.first_chunk()?));
    let (header, drivers_part) = data.split_at_checked(usize::try_from(field(3)?).ok()?.checked_add(4 * FIELD)?)?;
    let json = &header[4 * FIELD..];
    let fits = field(1)? == device.fingerprint() && field(2)? == digest(json);
    Some(Opened { facts: serde_json::from_slice(json).ok().filter(|_| fits)?, header, drivers_part })
}

/// Answers a query of the two-call kind for a binary, with the header before the driver's answer.
pub unsafe fn write(
    header: &[u8],
    size: &mut usize,
    data: *mut c_void,
    below: impl Fn(&mut usize, *mut c_void) -> vk::Result,
) -> VkResult<()> {
    if data.is_null() {
        below(size, data).result()?;
    } else {
        // With too little room the driver is told of none, and fails as its command should.
        let start = header.len().min(*size);
        *size -= start;
        let result = below(size, data.byte_add(start));
        if result != vk::Result::SUCCESS {
            *size += if *size == 0 { 0 } else { header.len() };
            return Err(result);
        }
        data.cast::<u8>().copy_from_nonoverlapping(header.as_ptr(), start);
    }
    *size += header.len();
    Ok(())
}

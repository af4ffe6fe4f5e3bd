//! Vulkan's ways of passing arrays and text.

use std::ffi::{CStr, c_char};

use ash::prelude::VkResult;
use ash::vk;

/// An array argument, whose pointer may be anything when the count is 0.
pub unsafe fn slice<'a, T>(items: *const T, count: u32) -> &'a [T] {
    if count == 0 || items.is_null() { &[] } else { std::slice::from_raw_parts(items, count as usize) }
}

pub unsafe fn bytes<'a, T>(data: *const T, size: usize) -> &'a [u8] {
    if size == 0 || data.is_null() { &[] } else { std::slice::from_raw_parts(data.cast(), size) }
}

/// An array of handles to fill, all null at first.
pub unsafe fn null_handles<'a, T: Default>(handles: *mut T, count: u32) -> &'a mut [T] {
    if count == 0 {
        return &mut [];
    }
    (0..count as usize).for_each(|index| handles.add(index).write(T::default()));
    std::slice::from_raw_parts_mut(handles, count as usize)
}

pub unsafe fn c_str<'a>(text: *const c_char) -> &'a CStr {
    if text.is_null() { c"" } else { CStr::from_ptr(text) }
}

/// Answers a query of the two-call kind: the count if `out` is null, or else as many items as fit.
pub unsafe fn enumerate<I, T>(items: &[I], count: &mut u32, out: *mut T, write: impl Fn(&I, *mut T)) -> VkResult<()> {
    let room = if out.is_null() { items.len() } else { items.len().min(*count as usize) };
    *count = room as u32;
    if !out.is_null() {
        items[..room].iter().enumerate().for_each(|(index, item)| write(item, out.add(index)));
    }
    if room < items.len() { Err(vk::Result::INCOMPLETE) } else { Ok(()) }
}

/// Text for a fixed array, cut between characters if it is too long.
pub fn fixed_text<const N: usize>(text: &str) -> [c_char; N] {
    let end = (0..=text.len().min(N - 1)).rfind(|&end| text.is_char_boundary(end)).unwrap_or(0);
    std::array::from_fn(|index| if index < end { text.as_bytes()[index] as c_char } else { 0 })
}

/// The code to return. Here `Err` holds every code but `VK_SUCCESS`, as it does after `vk::Result::result`.
pub fn code(result: VkResult<()>) -> vk::Result {
    result.err().unwrap_or(vk::Result::SUCCESS)
}

#[cfg(test)]
mod tests {
    #[test]
    fn long_text_is_cut_between_characters() {
        assert_eq!(super::fixed_text::<4>("abé").map(|c| c as u8), *b"ab\0\0");
        assert_eq!(super::fixed_text::<5>("abé").map(|c| c as u8), *b"ab\xc3\xa9\0");
    }
}

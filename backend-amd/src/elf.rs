//! Writes the smallest ELF object that disassemblers take: the code, and symbols in it.

use std::ops::Range;

use crate::abi::Chip;

const HEADER_BYTES: u64 = 64;
const SYMBOL_BYTES: u64 = 24;
const MACHINE_AMDGPU: u64 = 224;
const GLOBAL_OBJECT: u64 = 0x11;
const GLOBAL_FUNCTION: u64 = 0x12;

/// Appends little-endian fields, each a value and its size in bytes.
fn put(bytes: &mut Vec<u8>, fields: &[(u64, usize)]) {
    fields.iter().for_each(|&(value, size)| bytes.extend(&value.to_le_bytes()[..size]));
}

/// The ranges are in bytes.
pub fn write(chip: Chip, words: &[u32], functions: &[(String, Range<u32>)], data: Range<u32>) -> Vec<u8> {
    let mut strings = b"\0.text\0.symtab\0.strtab\0".to_vec();
    let mut symbols = vec![0; SYMBOL_BYTES as usize];
    let functions = functions.iter().map(|(name, range)| (name.as_str(), range, GLOBAL_FUNCTION));
    for (name, range, kind) in functions.chain((!data.is_empty()).then_some(("vkfp_data", &data, GLOBAL_OBJECT))) {
        put(
            &mut symbols,
            &[(strings.len() as u64, 4), (kind, 2), (1, 2), (range.start.into(), 8), (range.len() as u64, 8)],
        );
        strings.extend(name.bytes().chain([0]));
    }
    let text: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let (mut body, mut headers) = (Vec::new(), vec![0; HEADER_BYTES as usize]);
    // The name's offset, the type, the flags, the linked section, the first global symbol and the entry size.
    let sections =
        [(&text, [1, 1, 6, 0, 0, 0]), (&symbols, [7, 2, 0, 3, 1, SYMBOL_BYTES]), (&strings, [15, 3, 0, 0, 0, 0])];
    for (content, [name, kind, flags, link, info, entry]) in sections {
        let (offset, size) = (HEADER_BYTES + body.len() as u64, content.len() as u64);
        put(
            &mut headers,
            &[
                (name, 4),
                (kind, 4),
                (flags, 8),
                (0, 8),
                (offset, 8),
                (size, 8),
                (link, 4),
                (info, 4),
                (8, 8),
                (entry, 8),
            ],
        );
        body.extend(content);
        body.resize(body.len().next_multiple_of(8), 0);
    }
    let model = if chip == Chip::Gfx1100 { 0x41 } else { 0x4e };
    let mut file = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    put(
        &mut file,
        &[(1, 2), (MACHINE_AMDGPU, 2), (1, 4), (0, 8), (0, 8), (HEADER_BYTES + body.len() as u64, 8), (model, 4)],
    );
    put(&mut file, &[(HEADER_BYTES, 2), (0, 4), (HEADER_BYTES, 2), (4, 2), (3, 2)]);
    [file, body, headers].concat()
}

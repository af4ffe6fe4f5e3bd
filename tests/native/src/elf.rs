//! Lays out and relocates an object file of LLVM's, so that it runs without a linker.

use anyhow::{Context, Result, bail, ensure};

/// The loaded sections, from address 0.
pub struct Image {
    pub bytes: Vec<u8>,
    pub code_bytes: usize,
    symbols: Vec<(String, u64)>,
    relocations: Vec<Relocation>,
}

struct Relocation {
    kind: u64,
    place: u64,
    target: u64,
}

struct Section<'a> {
    kind: u64,
    flags: u64,
    data: &'a [u8],
    link: usize,
    info: usize,
    address: u64,
}

const SYMBOLS: u64 = 2;
const WITH_ADDENDS: u64 = 4;
const RELOCATIONS: u64 = 9;
const LOADED: u64 = 2;
const CODE: u64 = 4;

fn number(bytes: &[u8], at: usize, size: usize) -> u64 {
    bytes[at..at + size].iter().rfold(0, |value, &byte| value << 8 | u64::from(byte))
}

impl Image {
    pub fn load(file: &[u8]) -> Result<Self> {
        ensure!(file.starts_with(b"\x7fELF\x02\x01"), "this is no 64-bit ELF file");
        let mut image = Self { bytes: Vec::new(), code_bytes: 0, symbols: Vec::new(), relocations: Vec::new() };
        let mut sections = Vec::new();
        for header in file[number(file, 40, 8) as usize..].chunks(64).take(number(file, 60, 2) as usize) {
            let [offset, size, link, info] =
                [(24, 8), (32, 8), (40, 4), (44, 4)].map(|(at, size)| number(header, at, size) as usize);
            let (kind, flags) = (number(header, 4, 4), number(header, 8, 8));
            let data = file.get(offset..offset + size).context("a section lies outside the file")?;
            image.bytes.resize(image.bytes.len().next_multiple_of(256), 0);
            sections.push(Section { kind, flags, data, link, info, address: image.bytes.len() as u64 });
            image.bytes.extend(if flags & LOADED != 0 { data } else { &[] });
            image.code_bytes += if flags & CODE != 0 { size } else { 0 };
        }
        for table in sections.iter().filter(|section| section.kind == SYMBOLS) {
            for symbol in table.data.chunks(24) {
                let name =
                    std::ffi::CStr::from_bytes_until_nul(&sections[table.link].data[number(symbol, 0, 4) as usize..])?;
                let base = sections.get(number(symbol, 6, 2) as usize).map_or(0, |section| section.address);
                image.symbols.push((name.to_string_lossy().into(), base + number(symbol, 8, 8)));
            }
        }
        let applies = |table: &&Section<'_>| {
            matches!(table.kind, RELOCATIONS | WITH_ADDENDS) && sections[table.info].flags & LOADED != 0
        };
        for table in sections.iter().filter(applies) {
            for entry in table.data.chunks(if table.kind == WITH_ADDENDS { 24 } else { 16 }) {
                let (kind, place) = (number(entry, 8, 4), sections[table.info].address + number(entry, 0, 8));
                let in_place = || number(&image.bytes, place as usize, 4) as i32 as u64;
                let addend = if table.kind == WITH_ADDENDS { number(entry, 16, 8) } else { in_place() };
                let target = image.symbols[number(entry, 12, 4) as usize].1.wrapping_add(addend);
                image.relocations.push(Relocation { kind, place, target });
            }
        }
        Ok(image)
    }

    /// The bytes for loading at `base`.
    pub fn at(&self, base: u64) -> Result<Vec<u8>> {
        let mut bytes = self.bytes.clone();
        for &Relocation { kind, place, target } in &self.relocations {
            let (value, size) = match kind {
                1 => (base.wrapping_add(target), 4),
                2 => (base.wrapping_add(target) >> 32, 4),
                3 => (base.wrapping_add(target), 8),
                10 => (target.wrapping_sub(place), 4),
                11 => (target.wrapping_sub(place) >> 32, 4),
                _ => bail!("relocation type {kind} is not supported"),
            };
            bytes[place as usize..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
        }
        Ok(bytes)
    }

    pub fn symbol(&self, name: &str) -> Result<u64> {
        let found = self.symbols.iter().find(|(own, _)| own == name);
        found.map(|&(_, address)| address).with_context(|| format!("the object has no symbol {name}"))
    }
}

//! The GPU's address space.

/// The hardware has 48 address bits.
pub const ADDRESS_MASK: u64 = (1 << 48) - 1;

pub trait Memory {
    /// The bytes at a 48-bit address, if all are mapped.
    fn bytes(&mut self, address: u64, length: usize) -> Option<&mut [u8]>;
}

/// Separate buffers with unmapped gaps between them, all in the 4 GiB where RADV keeps code and descriptors.
#[derive(Clone, Debug, Default)]
pub struct Buffers(Vec<Vec<u8>>);

const BASE: u64 = 0xffff_8000_0000_0000;
const SPACING: u64 = 1 << 26;

impl Buffers {
    /// Adds a buffer of less than 64 MiB and gives its address.
    pub fn add(&mut self, bytes: impl Into<Vec<u8>>) -> u64 {
        self.0.push(bytes.into());
        BASE + self.0.len() as u64 * SPACING
    }

    pub fn add_words(&mut self, words: &[u32]) -> u64 {
        self.add(words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())
    }

    /// The contents of the buffer that `add` put at this address.
    pub fn get(&self, address: u64) -> &[u8] {
        &self.0[((address - BASE) / SPACING - 1) as usize]
    }

    pub fn words(&self, address: u64) -> Vec<u32> {
        self.get(address).as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect()
    }

    /// The descriptor that RADV would write for the buffer at this address.
    pub fn descriptor(&self, address: u64) -> [u32; 4] {
        [address as u32, (address >> 32) as u32 & 0xffff, self.get(address).len() as u32, 0x3001_6fac]
    }
}

impl Memory for Buffers {
    fn bytes(&mut self, address: u64, length: usize) -> Option<&mut [u8]> {
        let offset = address.checked_sub((BASE & ADDRESS_MASK) + SPACING)?;
        self.0.get_mut((offset / SPACING) as usize)?.get_mut((offset % SPACING) as usize..)?.get_mut(..length)
    }
}

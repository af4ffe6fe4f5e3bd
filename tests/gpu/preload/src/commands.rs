//! The command processor: the PM4 packets of compute and transfer work.

use std::sync::LazyLock;
use std::time::Instant;

use crate::address_space::AddressSpace;
use crate::launch::{self, Registers};

const SET_BASE: u32 = 0x11;
const DISPATCH_DIRECT: u32 = 0x15;
const DISPATCH_INDIRECT: u32 = 0x16;
const CONDITIONAL: u32 = 0x22;
const DRAWS: [u32; 9] = [0x24, 0x25, 0x27, 0x2c, 0x2d, 0x38, 0x4c, 0x4d, 0x4e];
const WRITE_DATA: u32 = 0x37;
const INDIRECT_BUFFER: u32 = 0x3f;
const COPY_DATA: u32 = 0x40;
const RELEASE_MEMORY: u32 = 0x49;
const DMA_DATA: u32 = 0x50;
const LOAD_REGISTERS: u32 = 0x63;
const SET_REGISTERS: u32 = 0x76;
const SET_REGISTERS_INDEXED: u32 = 0x9b;
const SET_PAIRS: u32 = 0xba;
const SET_PACKED_PAIRS: u32 = 0xbb;
const SET_PACKED_PAIRS_SHORT: u32 = 0xbd;
/// A no-op of one word, whose length field means nothing.
const PADDING: u32 = 0xffff_1000;

fn address(words: &[u32]) -> u64 {
    u64::from(words[0]) | u64::from(words[1]) << 32
}

/// The host's time, in the GPU's ticks of 10 ns.
fn clock() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    (START.elapsed().as_nanos() / 10) as u64
}

pub struct Processor<'a> {
    memory: &'a mut AddressSpace,
    registers: Registers,
    indirect_base: u64,
}

impl<'a> Processor<'a> {
    pub fn new(memory: &'a mut AddressSpace) -> Self {
        Self { memory, registers: Registers::new(), indirect_base: 0 }
    }

    pub fn run(&mut self, start: u64, count: u32) -> Result<(), String> {
        let (mut words, mut at) = (self.memory.words(start, count)?, 0);
        while let Some(&header) = words.get(at) {
            at += 1;
            if header == PADDING || header >> 30 != 3 {
                continue;
            }
            let body = words.get(at..=at + (header as usize >> 16 & 0x3fff)).ok_or("a packet is cut short")?;
            at += body.len();
            match header >> 8 & 0xff {
                INDIRECT_BUFFER if body[2] >> 20 & 1 == 1 => {
                    (words, at) = (self.memory.words(address(body), body[2] & 0xf_ffff)?, 0);
                }
                INDIRECT_BUFFER => self.run(address(body), body[2] & 0xf_ffff)?,
                CONDITIONAL if self.memory.words(address(body), 1)? == [0] => at += body[3] as usize & 0x3fff,
                opcode => self.packet(opcode, body)?,
            }
        }
        Ok(())
    }

    fn set_registers(&mut self, first: u32, values: &[u32]) {
        self.registers.extend((first & 0xffff..).zip(values.iter().copied()));
    }

    fn packet(&mut self, opcode: u32, body: &[u32]) -> Result<(), String> {
        match opcode {
            SET_REGISTERS | SET_REGISTERS_INDEXED => self.set_registers(body[0], &body[1..]),
            SET_PAIRS => body.chunks(2).for_each(|pair| self.set_registers(pair[0], &pair[1..])),
            SET_PACKED_PAIRS | SET_PACKED_PAIRS_SHORT => {
                for &[offsets, first, second] in body[1..].as_chunks().0 {
                    self.registers.extend([(offsets & 0xffff, first), (offsets >> 16, second)]);
                }
            }
            LOAD_REGISTERS => {
                let values = self.memory.words(address(body) & !3, body[3])?;
                self.set_registers(body[2], &values);
            }
            SET_BASE => self.indirect_base = address(&body[1..]),
            DISPATCH_DIRECT => launch::dispatch(self.memory, &self.registers, &body[..3], body[3])?,
            DISPATCH_INDIRECT => {
                // A compute queue gives an address, and a graphics queue an offset.
                let source = if body.len() == 3 { address(body) } else { self.indirect_base + u64::from(body[0]) };
                let groups = self.memory.words(source, 3)?;
                launch::dispatch(self.memory, &self.registers, &groups, body[body.len() - 1])?;
            }
            WRITE_DATA if body[0] >> 8 & 15 != 0 => {
                let bytes: Vec<_> = body[3..].iter().flat_map(|word| word.to_le_bytes()).collect();
                self.memory.write(address(&body[1..]), &bytes)?;
            }
            COPY_DATA if body[0] >> 8 & 15 != 0 => {
                let length = if body[0] >> 16 & 1 == 1 { 8 } else { 4 };
                let bytes = match body[0] & 15 {
                    1 | 2 => self.memory.slice(address(&body[1..]), length)?.to_vec(),
                    5 => address(&body[1..]).to_le_bytes().to_vec(),
                    _ => clock().to_le_bytes().to_vec(),
                };
                self.memory.write(address(&body[3..]), &bytes[..length])?;
            }
            RELEASE_MEMORY => match body[1] >> 29 {
                0 => {}
                size @ (1 | 2) => {
                    self.memory.write(address(&body[2..]), &address(&body[4..]).to_le_bytes()[..size as usize * 4])?;
                }
                _ => self.memory.write(address(&body[2..]), &clock().to_le_bytes())?,
            },
            DMA_DATA => self.copy(body)?,
            _ if DRAWS.contains(&opcode) => return Err("it runs compute work only, and was sent a draw".into()),
            // Caches, events and waits mean nothing where each packet is complete before the next.
            _ => {}
        }
        Ok(())
    }

    fn copy(&mut self, body: &[u32]) -> Result<(), String> {
        const FROM_DATA: u32 = 2;
        const TO_NOWHERE: u32 = 2;
        let length = body[5] as usize & 0x3ff_ffff;
        if length == 0 || body[0] >> 20 & 3 == TO_NOWHERE {
            return Ok(());
        }
        let bytes = match body[0] >> 29 & 3 {
            FROM_DATA => body[1].to_le_bytes().into_iter().cycle().take(length).collect(),
            _ => self.memory.slice(address(&body[1..]), length)?.to_vec(),
        };
        self.memory.write(address(&body[3..]), &bytes)
    }
}

//! The status block, through which shaders report faults and find the pool of large stacks.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use ash::prelude::VkResult;
use vkfp_compiler::fault::status_block;

use crate::memory::{Buffer, Memory, Placement};
use crate::table::lock;

/// The invocations of the largest workgroup, which all hold a stack when they meet at a barrier.
const FEWEST_SLOTS: u32 = 1024;
const GPU_SLOTS: u32 = 4096;
const MOST_SLOTS: u32 = 16384;

pub struct StatusBlock {
    memory: Memory,
    block: Buffer,
    /// The locks and the stacks, made for the first shader that needs them.
    pool: Mutex<Option<[Buffer; 2]>>,
}

impl StatusBlock {
    pub fn new(memory: Memory) -> VkResult<Self> {
        // SAFETY: `memory` belongs to a live device.
        let block = unsafe { memory.buffer_at_stable_address(status_block::SIZE.into())? };
        Ok(Self { memory, block, pool: Mutex::new(None) })
    }

    pub fn address(&self) -> u64 {
        self.block.address
    }

    fn field<T>(&self, offset: u32) -> *mut T {
        (self.block.mapped + offset as usize) as *mut T
    }

    /// The code of a fault since the last call.
    pub fn take_fault(&self) -> Option<u32> {
        // SAFETY: the block stays mapped until the device is destroyed.
        let word = unsafe { AtomicU32::from_ptr(self.field(status_block::FAULT)) };
        (word.load(Ordering::Acquire) != 0).then(|| word.swap(0, Ordering::AcqRel)).filter(|&code| code != 0)
    }

    pub unsafe fn provide_pool(&self, stack_size: u32) -> VkResult<()> {
        let mut pool = lock(&self.pool);
        if pool.is_some() {
            return Ok(());
        }
        // A CPU driver runs a workgroup on each core, and pages that no stack reaches cost nothing there.
        let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
        let wanted = if self.memory.is_cpu { FEWEST_SLOTS * cores.next_power_of_two() } else { GPU_SLOTS };
        let mut slots = wanted.min(MOST_SLOTS);
        let stacks = loop {
            match self.memory.buffer(u64::from(slots) * u64::from(stack_size.max(4)), Placement::Device) {
                Err(_) if slots > FEWEST_SLOTS => slots /= 2,
                result => break result?,
            }
        };
        let locks = self.memory.buffer(u64::from(slots) * 4, Placement::Shared);
        let locks = locks.inspect_err(|_| self.memory.free(&stacks))?;
        self.field::<u32>(status_block::POOL_SLOTS).write_volatile(slots);
        self.field::<u64>(status_block::POOL_LOCKS).write_volatile(locks.address);
        self.field::<u64>(status_block::POOL_STACKS).write_volatile(stacks.address);
        *pool = Some([locks, stacks]);
        Ok(())
    }

    pub unsafe fn release(&self) {
        let pool = lock(&self.pool).take();
        pool.iter().flatten().chain([&self.block]).for_each(|buffer| self.memory.free(buffer));
    }
}

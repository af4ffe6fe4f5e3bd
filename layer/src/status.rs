//! The status block, through which shaders report faults and find the pool of large stacks.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use ash::prelude::VkResult;
use vkfp_compiler::fault::status_block;

use crate::memory::{Buffer, Memory, Placement};
use crate::table::lock;

/// The most threads that lavapipe or SwiftShader runs shaders on.
const MOST_THREADS: libc::c_long = 32;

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

    /// Only the profiles of CPU drivers use the pool. Each thread may have a whole workgroup waiting at a barrier, so
    /// with fewer stacks than that they could wait for one another for ever. Pages that no stack reaches cost nothing.
    pub unsafe fn provide_pool(&self, stack_size: u32, workgroup_size: u32) -> VkResult<()> {
        let mut pool = lock(&self.pool);
        if pool.is_some() {
            return Ok(());
        }
        // Not `available_parallelism`: drivers start a thread for each processor, whatever the process's quota is.
        let slots = workgroup_size * libc::sysconf(libc::_SC_NPROCESSORS_ONLN).clamp(1, MOST_THREADS) as u32;
        let stacks = self.memory.buffer(u64::from(slots) * u64::from(stack_size), Placement::Device)?;
        let locks = self.memory.buffer(u64::from(slots) * 4, Placement::Host);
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

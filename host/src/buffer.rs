//! Buffers that the host reads and writes directly.

use std::sync::Arc;

use ash::vk::{self, BufferUsageFlags as Usage, MemoryPropertyFlags as Memory};
use bytemuck::Pod;

use crate::error::require;
use crate::owned::Owned;
use crate::{Error, Gpu, Result};

/// A buffer for any use. Clones name the same memory.
#[derive(Clone)]
pub struct Buffer(Arc<Shared>);

struct Shared {
    buffer: Owned<vk::Buffer>,
    _memory: Owned<vk::DeviceMemory>,
    mapped: *mut u8,
    size: usize,
}

// SAFETY: the mapping is touched only under the queue's lock, which also keeps the device away from it.
unsafe impl Send for Shared {}
unsafe impl Sync for Shared {}

impl Gpu {
    pub fn buffer<T: Pod>(&self, contents: &[T]) -> Result<Buffer> {
        let buffer = self.zeroed_buffer(size_of_val(contents))?;
        buffer.write(contents);
        Ok(buffer)
    }

    pub fn zeroed_buffer(&self, size: usize) -> Result<Buffer> {
        self.buffer_for(size, Usage::empty())
    }

    /// A zeroed buffer with further uses.
    pub(crate) fn buffer_for(&self, size: usize, mut usage: Usage) -> Result<Buffer> {
        require(size > 0, || "a buffer cannot be empty".into())?;
        usage |= Usage::STORAGE_BUFFER | Usage::UNIFORM_BUFFER | Usage::INDIRECT_BUFFER;
        usage |= Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        if self.has_addresses() {
            usage |= Usage::SHADER_DEVICE_ADDRESS;
        }
        let (device, visible) = (self.raw(), Memory::HOST_VISIBLE | Memory::HOST_COHERENT);
        // SAFETY: the objects are this device's, and the mapping covers `size` bytes.
        unsafe {
            let buffer =
                self.own(device.create_buffer(&vk::BufferCreateInfo::default().size(size as u64).usage(usage), None))?;
            let memory = self.allocate(device.get_buffer_memory_requirements(buffer.handle), visible)?;
            self.check("vkBindBufferMemory", device.bind_buffer_memory(buffer.handle, memory.handle, 0))?;
            let mapped = device.map_memory(memory.handle, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty());
            let mapped = self.check("vkMapMemory", mapped)?.cast::<u8>();
            mapped.write_bytes(0, size);
            Ok(Buffer(Arc::new(Shared { buffer, _memory: memory, mapped, size })))
        }
    }

    fn has_addresses(&self) -> bool {
        self.features().v1_2.buffer_device_address == vk::TRUE
    }

    /// Takes the device's own memory while it lasts.
    pub(crate) fn allocate(&self, needs: vk::MemoryRequirements, flags: Memory) -> Result<Owned<vk::DeviceMemory>> {
        // SAFETY: the handle is the instance's.
        let memory = unsafe { self.instance().raw().get_physical_device_memory_properties(self.info().handle) };
        let mut outcome = Err(Error::Unsupported(format!("the device has no memory for {} bytes", needs.size)));
        for flags in [flags | Memory::DEVICE_LOCAL, flags] {
            let fits = |&(index, kind): &(u32, &vk::MemoryType)| {
                let room = memory.memory_heaps[kind.heap_index as usize].size >= needs.size;
                room && needs.memory_type_bits >> index & 1 == 1 && kind.property_flags.contains(flags)
            };
            let Some((index, _)) = (0..).zip(memory.memory_types_as_slice()).find(fits) else { continue };
            let mut addressable = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
            let mut info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
            if self.has_addresses() {
                info = info.push_next(&mut addressable);
            }
            // SAFETY: the type is one of the device's.
            outcome = self.own(unsafe { self.raw().allocate_memory(&info, None) });
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }
}

impl Buffer {
    pub fn handle(&self) -> vk::Buffer {
        self.0.buffer.handle
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        self.0.size
    }

    pub fn address(&self) -> Result<u64> {
        let gpu = &self.0.buffer.gpu;
        require(gpu.has_addresses(), || "bufferDeviceAddress is not enabled".into())?;
        // SAFETY: the buffer was made with an address.
        Ok(unsafe {
            gpu.raw().get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(self.handle()))
        })
    }

    pub fn read<T: Pod>(&self) -> Vec<T> {
        self.with_bytes(|bytes| bytemuck::pod_collect_to_vec(bytes))
    }

    /// Overwrites the start of the buffer. Panics if `contents` is longer.
    pub fn write<T: Pod>(&self, contents: &[T]) {
        self.with_bytes(|bytes| bytes[..size_of_val(contents)].copy_from_slice(bytemuck::cast_slice(contents)));
    }

    fn with_bytes<R>(&self, access: impl FnOnce(&mut [u8]) -> R) -> R {
        let _idle = self.0.buffer.gpu.lock_queue();
        // SAFETY: the mapping covers `size` bytes, and the lock makes this the only access.
        access(unsafe { std::slice::from_raw_parts_mut(self.0.mapped, self.0.size) })
    }
}

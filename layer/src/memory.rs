//! The layer's own buffers, which shaders reach by device address.

use std::ffi::c_void;
use std::mem::transmute;

use ash::prelude::VkResult;
use ash::vk::{self, MemoryPropertyFlags as Properties};

use crate::features::Enabled;
use crate::physical::Physical;

/// Where the first device's pinned page goes: far from where Linux puts programs, heaps and sanitizers' shadows.
const PINNED_BASE: u64 = 0x2766_6b00_0000;
/// No smaller than a page, nor than a driver's alignment of imported memory.
const PINNED_SIZE: u64 = 0x1_0000;
const PINNED_PLACES: u64 = 256;
const HOST_MEMORY: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    /// Mapped, and read by the host.
    Host,
    Device,
}

pub struct Memory {
    device: ash::Device,
    types: vk::PhysicalDeviceMemoryProperties,
    get_address: vk::PFN_vkGetBufferDeviceAddress,
    /// Whether memory must be allocated for use by address, as it need not under the EXT extension.
    flag_allocations: bool,
    host_memory: bool,
}

#[derive(Default)]
pub struct Buffer {
    handle: vk::Buffer,
    memory: vk::DeviceMemory,
    pub address: u64,
    /// The host's address, or 0.
    pub mapped: usize,
    pinned: bool,
}

impl Memory {
    /// `None` if the device has no buffer device addresses.
    pub unsafe fn new(
        device: &ash::Device,
        physical: &Physical,
        get_proc_addr: vk::PFN_vkGetDeviceProcAddr,
        enabled: Enabled,
    ) -> Option<Self> {
        let name = enabled.device_address?;
        let get_address = get_proc_addr(device.handle(), name.as_ptr())?;
        Some(Self {
            device: device.clone(),
            types: physical.memory,
            get_address: transmute::<unsafe extern "system" fn(), vk::PFN_vkGetBufferDeviceAddress>(get_address),
            flag_allocations: !name.to_bytes().ends_with(b"EXT"),
            host_memory: enabled.host_memory,
        })
    }

    /// A buffer that is zero at first, if it is mapped.
    pub unsafe fn buffer(&self, size: u64, placement: Placement) -> VkResult<Buffer> {
        self.complete(Buffer::default(), size, placement)
    }

    /// A small host buffer. On a CPU driver device addresses are host addresses, which differ in each run unless
    /// the layer maps the memory itself.
    pub unsafe fn buffer_at_stable_address(&self, size: u64) -> VkResult<Buffer> {
        let pinned = self.host_memory.then(|| pin()).flatten().map(|mapped| {
            self.complete(Buffer { mapped, pinned: true, ..Buffer::default() }, PINNED_SIZE, Placement::Host)
        });
        pinned.and_then(Result::ok).map_or_else(|| self.buffer(size, Placement::Host), Ok)
    }

    unsafe fn complete(&self, mut buffer: Buffer, size: u64, placement: Placement) -> VkResult<Buffer> {
        self.allocate(&mut buffer, size, placement).inspect_err(|_| self.free(&buffer))?;
        Ok(buffer)
    }

    unsafe fn allocate(&self, buffer: &mut Buffer, size: u64, placement: Placement) -> VkResult<()> {
        let usage = vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
        let mut info = vk::BufferCreateInfo::default().size(size).usage(usage);
        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(HOST_MEMORY);
        if buffer.pinned {
            info = info.push_next(&mut external);
        }
        buffer.handle = self.device.create_buffer(&info, None)?;

        let needs = self.device.get_buffer_memory_requirements(buffer.handle);
        let memory_type = self.memory_type(needs.memory_type_bits, placement)?;
        let mut info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(memory_type);
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let mut import = vk::ImportMemoryHostPointerInfoEXT::default()
            .handle_type(HOST_MEMORY)
            .host_pointer(buffer.mapped as *mut c_void);
        if self.flag_allocations {
            info = info.push_next(&mut flags);
        }
        if buffer.pinned {
            info = info.allocation_size(size).push_next(&mut import);
        }
        buffer.memory = self.device.allocate_memory(&info, None)?;
        self.device.bind_buffer_memory(buffer.handle, buffer.memory, 0)?;

        if placement == Placement::Host && !buffer.pinned {
            let mapped = self.device.map_memory(buffer.memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())?;
            mapped.cast::<u8>().write_bytes(0, size as usize);
            buffer.mapped = mapped as usize;
        }
        let info = vk::BufferDeviceAddressInfo::default().buffer(buffer.handle);
        buffer.address = (self.get_address)(self.device.handle(), &info);
        Ok(())
    }

    fn memory_type(&self, allowed: u32, placement: Placement) -> VkResult<u32> {
        let mappable = Properties::HOST_VISIBLE | Properties::HOST_COHERENT;
        let (needed, preferred) = match placement {
            Placement::Host => (mappable, Properties::HOST_CACHED),
            Placement::Device => (Properties::empty(), Properties::DEVICE_LOCAL),
        };
        let first_with = |wanted| {
            let mut types = (0..).zip(self.types.memory_types_as_slice());
            types.find(|(index, found)| allowed >> index & 1 != 0 && found.property_flags.contains(wanted))
        };
        let found = first_with(needed | preferred).or_else(|| first_with(needed));
        found.map(|(index, _)| index).ok_or(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)
    }

    pub unsafe fn free(&self, buffer: &Buffer) {
        self.device.destroy_buffer(buffer.handle, None);
        self.device.free_memory(buffer.memory, None);
        if buffer.pinned {
            libc::munmap(buffer.mapped as *mut c_void, PINNED_SIZE as usize);
        }
    }
}

/// Maps zeroed memory at the first free place of a fixed list.
unsafe fn pin() -> Option<usize> {
    let mut places = (0..PINNED_PLACES).filter_map(|index| usize::try_from(PINNED_BASE + index * PINNED_SIZE).ok());
    places.find_map(|place| {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED_NOREPLACE;
        let mapped = libc::mmap(place as *mut c_void, PINNED_SIZE as usize, access, flags, -1, 0);
        (mapped != libc::MAP_FAILED).then_some(mapped as usize)
    })
}

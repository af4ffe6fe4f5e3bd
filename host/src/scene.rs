//! A small fixed scene to trace rays against.

use ash::khr::acceleration_structure;
use ash::vk::{self, AccelerationStructureTypeKHR as Level, BufferUsageFlags as Usage};

use crate::{Buffer, Gpu, Result};

/// A triangle round (0, 0, 1) and a box round (2, 0, 1), which rays along z from (0, 0, 0) and (2, 0, 0) meet.
/// Neither is opaque. The triangle uses hit group 0, and the box hit group 1.
pub struct Scene {
    top: Structure,
    _bottom: [Structure; 2],
}

struct Structure {
    handle: vk::AccelerationStructureKHR,
    address: u64,
    commands: acceleration_structure::Device,
    _storage: Buffer,
}

impl Scene {
    /// For `accelerationStructureEXT(uvec2)` in a shader.
    pub fn address(&self) -> u64 {
        self.top.address
    }
}

impl Gpu {
    /// Needs [`crate::RAY_TRACING`].
    pub fn scene(&self) -> Result<Scene> {
        let corners = [-0.5f32, -0.5, 1.0, 0.5, -0.5, 1.0, 0.0, 0.5, 1.0];
        let triangle = self.build(bytemuck::cast_slice(&corners), vk::GeometryTypeKHR::TRIANGLES, 1)?;
        let bounds = [1.5f32, -0.5, 0.5, 2.5, 0.5, 1.5];
        let bottom = [triangle, self.build(bytemuck::cast_slice(&bounds), vk::GeometryTypeKHR::AABBS, 1)?];

        let identity = [1f32, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0].map(f32::to_bits);
        let instances = (0..).zip(&bottom).flat_map(|(group, Structure { address, .. })| {
            let every_mask = 0xff << 24;
            identity.into_iter().chain([every_mask, group, *address as u32, (address >> 32) as u32])
        });
        let top = self.build(&Vec::from_iter(instances), vk::GeometryTypeKHR::INSTANCES, 2)?;
        Ok(Scene { top, _bottom: bottom })
    }

    fn build(&self, words: &[u32], kind: vk::GeometryTypeKHR, count: u32) -> Result<Structure> {
        let input = self.buffer_for(size_of_val(words), Usage::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR)?;
        input.write(words);
        let data = vk::DeviceOrHostAddressConstKHR { device_address: input.address()? };
        let mut geometry = vk::AccelerationStructureGeometryKHR::default().geometry_type(kind);
        let mut level = Level::BOTTOM_LEVEL;
        if kind == vk::GeometryTypeKHR::TRIANGLES {
            geometry.geometry.triangles = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
                .vertex_format(vk::Format::R32G32B32_SFLOAT)
                .vertex_data(data)
                .vertex_stride(12)
                .max_vertex(2)
                .index_type(vk::IndexType::NONE_KHR);
        } else if kind == vk::GeometryTypeKHR::AABBS {
            geometry.geometry.aabbs = vk::AccelerationStructureGeometryAabbsDataKHR::default().data(data).stride(24);
        } else {
            geometry.geometry.instances = vk::AccelerationStructureGeometryInstancesDataKHR::default().data(data);
            level = Level::TOP_LEVEL;
        }
        let geometries = [geometry];
        let build = vk::AccelerationStructureBuildGeometryInfoKHR::default().ty(level).geometries(&geometries);
        let commands = acceleration_structure::Device::new(self.instance().raw(), self.raw());
        // SAFETY: the buffers have the sizes that the device asks for, and outlive the build.
        unsafe {
            let mut sizes = vk::AccelerationStructureBuildSizesInfoKHR::default();
            let on_device = vk::AccelerationStructureBuildTypeKHR::DEVICE;
            commands.get_acceleration_structure_build_sizes(on_device, &build, &[count], &mut sizes);
            let size = sizes.acceleration_structure_size;
            let storage = self.buffer_for(size as usize, Usage::ACCELERATION_STRUCTURE_STORAGE_KHR)?;
            let info = vk::AccelerationStructureCreateInfoKHR::default().buffer(storage.handle()).size(size).ty(level);
            let created = commands.create_acceleration_structure(&info, None);
            let handle = self.check("vkCreateAccelerationStructureKHR", created)?;
            let info = vk::AccelerationStructureDeviceAddressInfoKHR::default().acceleration_structure(handle);
            let address = commands.get_acceleration_structure_device_address(&info);
            let structure = Structure { handle, address, commands, _storage: storage };

            const LARGEST_ALIGNMENT: u64 = 256;
            let scratch = self.zeroed_buffer((sizes.build_scratch_size + LARGEST_ALIGNMENT) as usize)?;
            let device_address = scratch.address()?.next_multiple_of(LARGEST_ALIGNMENT);
            let build = build.dst_acceleration_structure(handle);
            let build = build.scratch_data(vk::DeviceOrHostAddressKHR { device_address });
            let ranges = [vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(count)];
            self.submit(|buffer| structure.commands.cmd_build_acceleration_structures(buffer, &[build], &[&ranges]))?;
            Ok(structure)
        }
    }
}

impl Drop for Structure {
    fn drop(&mut self) {
        // SAFETY: every submission has been waited for, and the storage keeps the device alive.
        unsafe { self.commands.destroy_acceleration_structure(self.handle, None) }
    }
}

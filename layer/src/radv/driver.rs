//! Gets binaries out of the driver and into it, with the application's layout, flags and subgroup size.

use std::ptr::{null, null_mut};

use ash::prelude::VkResult;
use ash::vk::{self, PipelineCreateFlags2KHR as Flags, TaggedStructure};

use super::Failure;
use crate::binaries::types::{Binary, BinaryInfo, CreateInfo, Data, DataInfo, Handles, Key, KeysAndData};
use crate::chain;
use crate::digest::digest;
use crate::hooks::Allocator;
use crate::stages::Rewrite;

type WideFlags = vk::PipelineCreateFlags2CreateInfoKHR<'static>;
type RequiredSize = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo<'static>;
type Info = vk::ComputePipelineCreateInfo<'static>;

const CAPTURE_DATA: Flags = Flags::from_raw(1 << 31);

pub struct Driver<'a, 'b> {
    rewrite: &'a mut Rewrite<'b>,
    /// Without flags, binaries or a base pipeline.
    info: Info,
    flags: Flags,
}

impl<'a, 'b> Driver<'a, 'b> {
    pub unsafe fn new(rewrite: &'a mut Rewrite<'b>, mut info: Info) -> VkResult<Self> {
        let narrow = Flags::from_raw(info.flags.as_raw().into());
        let flags = chain::find::<WideFlags>(info.p_next).map_or(narrow, |wide| wide.flags);
        if flags.contains(Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED) {
            return Err(vk::Result::PIPELINE_COMPILE_REQUIRED);
        }
        rewrite.arena.remove::<WideFlags>(&mut info.p_next)?;
        rewrite.arena.remove::<BinaryInfo>(&mut info.p_next)?;
        info.flags = vk::PipelineCreateFlags::empty();
        // Left to itself, the driver runs a small workgroup as wave32 and still calls its subgroup size 64.
        let may_vary = info.stage.flags.contains(vk::PipelineShaderStageCreateFlags::ALLOW_VARYING_SUBGROUP_SIZE);
        if !may_vary && chain::find::<RequiredSize>(info.stage.p_next).is_none() {
            let required = rewrite.arena.prepend(&mut info.stage.p_next, RequiredSize::STRUCTURE_TYPE);
            (*required.cast::<RequiredSize>()).required_subgroup_size = rewrite.device.physical.subgroup.subgroup_size;
        }
        (info.stage.p_name, info.stage.p_specialization_info) = (c"main".as_ptr(), null());
        Ok(Self { rewrite, info, flags: flags & !Flags::DERIVATIVE })
    }

    unsafe fn create(&self, info: Info, flags: Flags, allocator: Allocator) -> VkResult<vk::Pipeline> {
        let wide = WideFlags { p_next: info.p_next, flags, ..Default::default() };
        let info = Info { p_next: (&raw const wide).cast(), ..info };
        let created =
            self.rewrite.device.below.create_compute_pipelines(vk::PipelineCache::null(), &[info], allocator.as_ref());
        created.map(|pipelines| pipelines[0]).map_err(|(_, result)| result)
    }

    /// Runs `body` on the one binary that `source` makes.
    unsafe fn with_binary<R>(
        &self,
        pipeline: vk::Pipeline,
        keys_and_data: *const KeysAndData,
        body: impl FnOnce(Binary) -> Result<R, Failure>,
    ) -> Result<R, Failure> {
        let (next, device) = (&self.rewrite.device.next, self.rewrite.device.below.handle());
        let (Some(create), Some(destroy)) = (next.vkCreatePipelineBinariesKHR, next.vkDestroyPipelineBinaryKHR) else {
            return Err(Failure::Declined("the layers below lack the commands of VK_KHR_pipeline_binary".into()));
        };
        let (s_type, p_next) = (CreateInfo::STRUCTURE_TYPE, null());
        let info = CreateInfo { s_type, p_next, keys_and_data, pipeline, pipeline_create_info: null() };
        let mut binary = Binary::default();
        let mut handles = Handles { s_type: Handles::STRUCTURE_TYPE, p_next, count: 1, binaries: &mut binary };
        let outcome = match create(device, &info, null(), &mut handles) {
            vk::Result::SUCCESS if handles.count == 1 => body(binary),
            vk::Result::SUCCESS | vk::Result::INCOMPLETE => {
                Err(Failure::Declined("a pipeline is not one binary".into()))
            }
            result => Err(result.into()),
        };
        destroy(device, binary, null());
        outcome
    }

    /// The driver's binary for a shader.
    pub unsafe fn compile(&mut self, words: Vec<u32>) -> Result<Vec<u8>, Failure> {
        let length = words.len();
        let words = std::slice::from_raw_parts(self.rewrite.arena.keep(words), length);
        self.rewrite.set_code(&mut self.info.stage, words)?;
        let pipeline = self.create(self.info, self.flags | CAPTURE_DATA, null())?;
        let device = self.rewrite.device;
        let bytes = self.with_binary(pipeline, null(), |binary| {
            let get = device.next.vkGetPipelineBinaryDataKHR.ok_or(vk::Result::ERROR_UNKNOWN)?;
            let info = DataInfo { s_type: DataInfo::STRUCTURE_TYPE, p_next: null(), binary };
            let (mut key, mut size) = (key_of(&[]), 0);
            get(device.below.handle(), &info, &mut key, &mut size, null_mut()).result()?;
            let mut bytes = vec![0u8; size];
            get(device.below.handle(), &info, &mut key, &mut size, bytes.as_mut_ptr().cast()).result()?;
            Ok(bytes)
        });
        device.below.destroy_pipeline(pipeline, None);
        bytes
    }

    /// A pipeline that runs this binary. The driver does not look at the stage's code then.
    pub unsafe fn import(&mut self, bytes: &[u8], allocator: Allocator) -> Result<vk::Pipeline, Failure> {
        let (key, data) = (key_of(bytes), Data { size: bytes.len(), data: bytes.as_ptr().cast() });
        self.with_binary(vk::Pipeline::null(), &KeysAndData { count: 1, keys: &key, data: &data }, |binary| {
            let list = BinaryInfo {
                s_type: BinaryInfo::STRUCTURE_TYPE,
                p_next: self.info.p_next,
                count: 1,
                binaries: &binary,
            };
            Ok(self.create(Info { p_next: (&raw const list).cast(), ..self.info }, self.flags, allocator)?)
        })
    }
}

fn key_of(bytes: &[u8]) -> Key {
    let digest = digest(bytes).to_le_bytes();
    Key {
        s_type: Key::STRUCTURE_TYPE,
        p_next: null(),
        size: 32,
        bytes: std::array::from_fn(|index| digest[index % 16]),
    }
}

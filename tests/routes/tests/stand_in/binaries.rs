//! `VK_KHR_pipeline_binary` for compute pipelines, on both sides of the layer. A binary is the stage's SPIR-V.
#![allow(unsafe_op_in_unsafe_fn, reason = "nearly every line of a driver follows its caller's pointers")]

use std::ffi::{CStr, c_void};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ptr::{from_ref, null, null_mut};

use ash::prelude::VkResult;
use ash::vk::{self, Handle};
use vkfp_host::bytemuck;

use super::driver::{find, slice, state};
use super::{Object, Session, StageRecord, State, command};

/// A structure of the extension.
#[repr(C)]
pub struct Typed<T>(vk::StructureType, *const c_void, T);

fn typed<T>(number: i32, next: *const c_void, members: T) -> Typed<T> {
    Typed(vk::StructureType::from_raw(1_000_483_000 + number), next, members)
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Key(pub u32, pub [u8; 32]);
#[repr(C)]
pub struct List(u32, *mut u64);
#[repr(C)]
pub struct Bytes(usize, *const u8);
#[repr(C)]
pub struct Saved(u32, *const Typed<Key>, *const Bytes);
#[repr(C)]
pub struct Origin(*const Saved, u64, *const Typed<()>);

type GetKey = unsafe extern "system" fn(vk::Device, Option<&Typed<()>>, &mut Typed<Key>) -> vk::Result;
type Create = unsafe extern "system" fn(vk::Device, &Typed<Origin>, *const c_void, &mut Typed<List>) -> vk::Result;
type Destroy = unsafe extern "system" fn(vk::Device, u64, *const c_void);
type GetData = unsafe extern "system" fn(vk::Device, &Typed<u64>, &mut Typed<Key>, &mut usize, *mut u8) -> vk::Result;

pub const NOT_ENOUGH_SPACE: vk::Result = vk::Result::from_raw(-1_000_483_000);

pub fn key_of(code: &[u32]) -> Key {
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(code);
    Key(32, bytemuck::cast([hash; 4]))
}

fn code_of(state: &State, handle: u64) -> Vec<u32> {
    match &state.objects[&handle] {
        Object::Binary(code) => code.clone(),
        Object::Pipeline(stages) => stages[0].code.clone(),
        other => panic!("{other:?} has no code"),
    }
}

unsafe fn code_in(state: &State, info: &Typed<()>) -> Vec<u32> {
    state.record(&(*info.1.cast::<vk::ComputePipelineCreateInfo>()).stage).code
}

/// The stages of a pipeline that is made from binaries.
pub unsafe fn stages(state: &State, chain: *const c_void) -> Option<Vec<StageRecord>> {
    let Typed(_, _, List(count, binaries)) = *find(chain, typed(2, null(), ()).0)?;
    Some(
        slice(binaries, count)
            .iter()
            .map(|&one| StageRecord { code: code_of(state, one), chain: Vec::new() })
            .collect(),
    )
}

pub unsafe extern "system" fn get_key(
    device: vk::Device,
    info: Option<&Typed<()>>,
    out: &mut Typed<Key>,
) -> vk::Result {
    out.2 = key_of(&info.map(|info| code_in(&state(device), info)).unwrap_or_default());
    vk::Result::SUCCESS
}

pub unsafe extern "system" fn create(
    device: vk::Device,
    info: &Typed<Origin>,
    _: *const c_void,
    out: &mut Typed<List>,
) -> vk::Result {
    let (mut state, Origin(saved, pipeline, create_info)) = (state(device), &info.2);
    let code = if let Some(&Saved(_, key, data)) = saved.as_ref() {
        let code = bytemuck::pod_collect_to_vec(slice((*data).1, (*data).0));
        assert_eq!((*key).2, key_of(&code), "the driver must get its own key and data back");
        code
    } else {
        create_info.as_ref().map_or_else(|| code_of(&state, *pipeline), |info| code_in(&state, info))
    };
    state.create(Object::Binary(code), out.2.1)
}

pub unsafe extern "system" fn get_data(
    device: vk::Device,
    info: &Typed<u64>,
    key: &mut Typed<Key>,
    size: &mut usize,
    out: *mut u8,
) -> vk::Result {
    let code = code_of(&state(device), info.2);
    let room = std::mem::replace(size, 4 * code.len());
    key.2 = key_of(&code);
    if !out.is_null() {
        if room < *size {
            return NOT_ENOUGH_SPACE;
        }
        out.copy_from(code.as_ptr().cast(), *size);
    }
    vk::Result::SUCCESS
}

fn pipeline_create_info(info: &vk::ComputePipelineCreateInfo<'_>) -> Typed<()> {
    typed(7, from_ref(info).cast(), ())
}

/// The application's side, for any driver.
pub struct Binaries<'a>(pub &'a ash::Instance, pub &'a ash::Device);

impl Session<'_> {
    pub fn binaries(&self) -> Binaries<'_> {
        Binaries(&self.instance, &self.device)
    }
}

impl Binaries<'_> {
    pub fn destroy(&self, binary: u64) {
        unsafe { self.command::<Destroy>(c"vkDestroyPipelineBinaryKHR")(self.1.handle(), binary, null()) }
    }

    unsafe fn command<F>(&self, name: &CStr) -> F {
        command(self.0, self.1, name)
    }

    pub fn key(&self, info: Option<&vk::ComputePipelineCreateInfo<'_>>) -> Key {
        let (mut key, info) = (typed(3, null(), Key::default()), info.map(pipeline_create_info));
        unsafe { self.command::<GetKey>(c"vkGetPipelineKeyKHR")(self.1.handle(), info.as_ref(), &mut key) }
            .result()
            .unwrap();
        key.2
    }

    fn binary(&self, origin: Origin) -> VkResult<u64> {
        let mut binary = 0;
        let (info, mut out) = (typed(1, null(), origin), typed(9, null(), List(1, &mut binary)));
        unsafe { self.command::<Create>(c"vkCreatePipelineBinariesKHR")(self.1.handle(), &info, null(), &mut out) }
            .result()?;
        Ok(binary)
    }

    pub fn binary_of_pipeline(&self, pipeline: vk::Pipeline) -> u64 {
        self.binary(Origin(null(), pipeline.as_raw(), null())).unwrap()
    }

    pub fn binary_of_info(&self, info: &vk::ComputePipelineCreateInfo<'_>) -> u64 {
        self.binary(Origin(null(), 0, &pipeline_create_info(info))).unwrap()
    }

    /// Asks for the size, then for the data with `shortfall` bytes less room than that.
    pub fn save(&self, binary: u64, shortfall: usize) -> VkResult<(Key, Vec<u8>)> {
        let (info, mut key, mut size) = (typed(6, null(), binary), typed(3, null(), Key::default()), 0);
        unsafe {
            let get = self.command::<GetData>(c"vkGetPipelineBinaryDataKHR");
            get(self.1.handle(), &info, &mut key, &mut size, null_mut()).result()?;
            let (mut data, mut room) = (vec![0; size], size.saturating_sub(shortfall));
            let result = get(self.1.handle(), &info, &mut key, &mut room, data.as_mut_ptr());
            assert_eq!(room, size);
            result.result_with_success((key.2, data))
        }
    }

    pub fn restore(
        &self,
        (key, data): &(Key, Vec<u8>),
        info: vk::ComputePipelineCreateInfo<'_>,
    ) -> VkResult<vk::Pipeline> {
        let mut binary =
            self.binary(Origin(&Saved(1, &typed(3, null(), *key), &Bytes(data.len(), data.as_ptr())), 0, null()))?;
        let binaries = typed(2, null(), List(1, &mut binary));
        let stage = info.stage.module(vk::ShaderModule::null());
        let info = vk::ComputePipelineCreateInfo { p_next: from_ref(&binaries).cast(), stage, ..info };
        let created = unsafe { self.1.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
        self.destroy(binary);
        created.map(|made| made[0]).map_err(|(_, result)| result)
    }
}

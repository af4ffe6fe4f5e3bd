//! Shader modules and their identifiers. A module that needs lowering stays in the layer until a pipeline uses it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use ash::prelude::VkResult;
use ash::vk;
use vkfp_compiler::{Error, spv};

use crate::device::Device;
use crate::digest::{Digest, digest};
use crate::table::lock;
use crate::{lowering, raw};

/// An empty compute shader, which gives the application a handle that is good for any other command.
#[rustfmt::skip]
const PLACEHOLDER: [u32; 35] = [
    spv::MAGIC_NUMBER, 0x0001_0000, 0, 5, 0,
    0x0002_0011, 1,                                // OpCapability Shader
    0x0003_000e, 0, 1,                             // OpMemoryModel Logical GLSL450
    0x0005_000f, 5, 1, u32::from_le_bytes(*b"none"), 0, // OpEntryPoint GLCompute %1 "none"
    0x0006_0010, 1, 17, 1, 1, 1,                   // OpExecutionMode %1 LocalSize 1 1 1
    0x0002_0013, 2,                                // %2 = OpTypeVoid
    0x0003_0021, 3, 2,                             // %3 = OpTypeFunction %2
    0x0005_0036, 2, 1, 0, 3,                       // %1 = OpFunction %2 None %3
    0x0002_00f8, 4,                                // %4 = OpLabel
    0x0001_00fd,                                   // OpReturn
    0x0001_0038,                                   // OpFunctionEnd
];

/// Starts the identifiers that the layer makes.
const IDENTIFIER_PREFIX: [u8; 16] = *b"vkfp identifier\0";

/// The values of the functions of each name.
type Pointers = HashMap<String, Vec<u32>>;

/// The application's SPIR-V.
pub struct Source {
    pub words: Arc<[u32]>,
    pub digest: Digest,
    /// The last answer of `pointers`, and its libraries. A host asks for many names in a row.
    pointers: Mutex<Option<(Vec<Digest>, Arc<Pointers>)>>,
}

impl Source {
    pub fn new(words: &[u32]) -> Self {
        Self { words: words.into(), digest: digest(words), pointers: Mutex::new(None) }
    }

    pub fn pointers(&self, libraries: &[Arc<Source>]) -> Result<Arc<Pointers>, Error> {
        let key: Vec<Digest> = libraries.iter().map(|library| library.digest).collect();
        let mut last = lock(&self.pointers);
        if let Some((_, pointers)) = last.as_ref().filter(|last| last.0 == key) {
            return Ok(pointers.clone());
        }
        let libraries: Vec<_> = libraries.iter().map(|library| library.words.clone()).collect();
        let mut pointers = Pointers::new();
        for (name, value) in vkfp_compiler::pointer_values(&self.words, &libraries)? {
            pointers.entry(name).or_default().push(value);
        }
        Ok(last.insert((key, Arc::new(pointers))).1.clone())
    }
}

/// The code as a source to lower, or `None` if the driver takes it as it is.
pub fn source_of_code(device: &Device, code: &[u8]) -> Result<Option<Source>, Error> {
    let is_spirv = code.starts_with(&spv::MAGIC_NUMBER.to_ne_bytes());
    if !is_spirv && device.has_extension(vk::NV_GLSL_SHADER_NAME) {
        return Ok(None);
    }
    if !code.len().is_multiple_of(4) {
        return Err(Error::invalid(format!("not SPIR-V: {} bytes are no whole number of words", code.len())));
    }
    let copy;
    let words: &[u32] = match bytemuck::try_cast_slice(code) {
        Ok(words) => words,
        Err(_) => {
            copy = bytemuck::pod_collect_to_vec(code);
            &copy
        }
    };
    let lower = vkfp_compiler::needs_lowering(words)? || device.instance.settings.code.force;
    Ok(lower.then(|| Source::new(words)))
}

pub unsafe fn source_of(device: &Device, info: &vk::ShaderModuleCreateInfo<'_>) -> Result<Option<Source>, Error> {
    source_of_code(device, raw::bytes(info.p_code, info.code_size))
}

pub unsafe fn create(
    device: &Device,
    info: &vk::ShaderModuleCreateInfo<'_>,
    out: *mut vk::ShaderModule,
    below: impl FnOnce(&vk::ShaderModuleCreateInfo<'_>) -> vk::Result,
) -> VkResult<()> {
    out.write(vk::ShaderModule::null());
    let refuse = |error| device.refuse(format_args!("shader module: {error}"));
    let Some(source) = source_of(device, info).map_err(refuse)? else { return below(info).result() };
    // Many programs make a module anew for each pipeline.
    if !device.cache.vouches_for(&source) {
        lowering::dump_input(device, &source);
        vkfp_compiler::check(&source.words).map_err(refuse)?;
    }
    below(&info.code(&PLACEHOLDER)).result()?;
    device.modules.insert(*out, Arc::new(source));
    Ok(())
}

/// A module that needs no lowering exports nothing, so it adds nothing as a library.
pub fn libraries(device: &Device, handles: &[vk::ShaderModule]) -> Vec<Arc<Source>> {
    handles.iter().filter_map(|&handle| device.modules.get(handle)).collect()
}

fn identifier(device: &Device, source: &Source) -> Vec<u8> {
    [IDENTIFIER_PREFIX, digest(&(source.digest, device.fingerprint())).to_le_bytes()].concat()
}

pub fn identify(device: &Device, source: &Source, out: &mut vk::ShaderModuleIdentifierEXT<'_>) {
    out.identifier.copy_from_slice(&identifier(device, source));
    out.identifier_size = out.identifier.len() as u32;
}

pub fn is_our_identifier(bytes: &[u8]) -> bool {
    bytes.starts_with(&IDENTIFIER_PREFIX)
}

/// The source behind an identifier, if a module or the cache still holds it.
pub fn identified(device: &Device, bytes: &[u8]) -> Option<Arc<Source>> {
    let mut known = device.cache.sources().into_iter().chain(device.modules.values());
    known.find(|source| identifier(device, source) == bytes)
}

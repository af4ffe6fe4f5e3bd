//! Runs the compiler for one stage, behind a cache.

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock};

use ash::prelude::VkResult;
use ash::vk::{self, ShaderStageFlags as Stages};
use indexmap::IndexMap;
use vkfp_compiler::{Error, Input, Options, Output, Report};

use crate::device::Device;
use crate::digest::{Digest, digest};
use crate::facts::StageFacts;
use crate::modules::Source;
use crate::settings::Backend;
use crate::table::lock;

const CACHE_ENTRIES: usize = 256;
const CACHE_BYTES: usize = 64 << 20;

/// One stage to compile.
pub struct Job {
    pub source: Arc<Source>,
    pub stage: Stages,
    pub options: Options,
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.options.entry_point {
            Some((model, name)) => write!(f, "{model:?} shader `{name}`"),
            None => f.write_str("shader"),
        }
    }
}

type Compiled = Result<Arc<Output>, Error>;

struct Entry {
    source: Arc<Source>,
    /// Threads that want the same stage at once wait for the first.
    compiled: OnceLock<Compiled>,
}

/// The stages compiled lately, oldest first.
#[derive(Default)]
pub struct Cache(Mutex<IndexMap<Digest, Arc<Entry>>>);

impl Cache {
    pub fn sources(&self) -> Vec<Arc<Source>> {
        lock(&self.0).values().map(|entry| entry.source.clone()).collect()
    }

    /// Whether some stage of this source compiled.
    pub fn vouches_for(&self, source: &Source) -> bool {
        let entries = lock(&self.0);
        entries
            .values()
            .any(|entry| entry.source.digest == source.digest && matches!(entry.compiled.get(), Some(Ok(_))))
    }

    fn entry(&self, key: Digest, source: &Arc<Source>) -> Arc<Entry> {
        let mut entries = lock(&self.0);
        let new = || Arc::new(Entry { source: source.clone(), compiled: OnceLock::new() });
        let entry = entries.shift_remove(&key).unwrap_or_else(new);
        entries.insert(key, entry.clone());
        entry
    }

    fn trim(&self) {
        let mut entries = lock(&self.0);
        let mut bytes = 0;
        let newest = entries.values().rev().take(CACHE_ENTRIES).take_while(|entry| {
            let output = entry.compiled.get().and_then(|compiled| compiled.as_ref().ok());
            bytes += 4 * (entry.source.words.len() + output.map_or(0, |output| output.words.len()));
            bytes <= CACHE_BYTES
        });
        let excess = entries.len() - newest.count();
        entries.drain(..excess);
    }
}

impl Job {
    /// Lowers the stage to plain SPIR-V.
    pub unsafe fn lower(&self, device: &Device) -> VkResult<(Arc<Output>, StageFacts)> {
        let key = digest(&(self.source.digest, &self.options));
        let entry = device.cache.entry(key, &self.source);
        let compiled = entry.compiled.get_or_init(|| self.compile(device, key)).clone();
        device.cache.trim();
        let output = compiled.map_err(|error| device.refuse(format_args!("{self}: {error}")))?;
        let facts = self.accept(device, &output.report)?;
        Ok((output, facts))
    }

    fn compile(&self, device: &Device, key: Digest) -> Compiled {
        dump_input(device, &self.source);
        let mut output = vkfp_compiler::compile(Input::Spirv(&self.source.words), &self.options)?;
        let dump = |suffix, bytes| dump(device, &self.source, &format!("{:08x}.{suffix}", key as u32), bytes);
        let ir = output.ir.take();
        if let Some([read, lowered]) = &ir {
            dump("in.ir", read.as_bytes());
            dump("out.ir", lowered.as_bytes());
        }
        dump("out.spv", bytemuck::cast_slice(&output.words));
        Ok(Arc::new(output))
    }

    /// Acts on the report of either back end.
    pub unsafe fn accept(&self, device: &Device, report: &Report) -> VkResult<StageFacts> {
        let needs_status = !report.faults.is_empty() || report.uses_stack_pool;
        if let Some(missing) = missing_for_status(device, self.stage).filter(|_| needs_status) {
            let cause = report.faults.first().map_or("a large stack".into(), |site| site.message());
            return Err(device.refuse(format_args!("{self}: without {missing} the device cannot report {cause}")));
        }
        for warning in &report.warnings {
            device.instance.log.warning(format_args!("{self}: {warning}"));
        }
        let facts = StageFacts::new(self.stage, report);
        device.provide_for(std::slice::from_ref(&facts))?;
        Ok(facts)
    }

    /// The native back end cannot take this stage: an error under `native`, a warning under `auto`.
    pub fn decline_native(&self, device: &Device, cause: &str) -> VkResult<()> {
        match device.instance.settings.code.backend {
            Backend::Spirv => {}
            Backend::Native => return Err(device.refuse(format_args!("{self}: no native code: {cause}"))),
            Backend::Auto => device.instance.log.warning(format_args!("{self}: falling back to spirv: {cause}")),
        }
        Ok(())
    }
}

/// The feature for want of which the stage cannot write to the status block.
pub fn missing_for_status(device: &Device, stage: Stages) -> Option<&'static str> {
    let core = &device.enabled.core;
    if device.status.is_none() {
        Some("bufferDeviceAddress on a single physical device")
    } else if stage == Stages::FRAGMENT {
        (core.fragment_stores_and_atomics == vk::FALSE).then_some("fragmentStoresAndAtomics")
    } else if Stages::ALL_GRAPHICS.contains(stage) {
        (core.vertex_pipeline_stores_and_atomics == vk::FALSE).then_some("vertexPipelineStoresAndAtomics")
    } else {
        None
    }
}

pub fn dump_input(device: &Device, source: &Source) {
    dump(device, source, "in.spv", bytemuck::cast_slice(&source.words));
}

/// Writes a file about the module to the dump folder, if there is one.
pub fn dump(device: &Device, source: &Source, suffix: &str, bytes: &[u8]) {
    let Some(folder) = &device.instance.settings.dump else { return };
    let path = folder.join(format!("{:016x}.{suffix}", source.digest as u64));
    if let Err(error) = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, bytes)) {
        device.instance.log.warning(format_args!("VKFP_DUMP: cannot write {}: {error}", path.display()));
    }
}

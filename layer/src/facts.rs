//! What the layer remembers about a pipeline, a shader object or a binary with lowered stages.

use std::sync::Arc;

use ash::prelude::VkResult;
use ash::vk::{self, Handle};
use serde::{Deserialize, Serialize};
use vkfp_compiler::Report;

use crate::device::Device;
use crate::physical;
use crate::table::Table;

/// The part of the compiler's report that outlives the creation.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StageFacts {
    pub stage: vk::Flags,
    pub stack_size: u32,
    pub frames: Vec<FrameFacts>,
    /// Codes and their messages.
    pub faults: Vec<(u32, String)>,
    pub uses_stack_pool: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FrameFacts {
    pub function: String,
    pub size: u32,
    pub description: String,
}

pub type Facts = Vec<StageFacts>;

impl StageFacts {
    pub fn new(stage: vk::ShaderStageFlags, report: &Report) -> Self {
        let frames = report.frames.iter().map(|frame| {
            let contents = if frame.contents.is_empty() { "nothing".into() } else { frame.contents.join(", ") };
            let description = format!("{}: keeps {contents}", frame.place);
            FrameFacts { function: frame.function.clone(), size: frame.bytes, description }
        });
        Self {
            stage: stage.as_raw(),
            stack_size: report.stack_size + report.variable_stack_size,
            frames: frames.collect(),
            faults: report.faults.iter().map(|site| (site.code(), site.message())).collect(),
            uses_stack_pool: report.uses_stack_pool,
        }
    }
}

pub type Objects = Table<(vk::ObjectType, u64), Arc<Facts>>;

impl Device {
    pub fn facts<T: Handle>(&self, object: T) -> Option<Arc<Facts>> {
        self.objects.get((T::TYPE, object.as_raw()))
    }

    pub fn remember<T: Handle>(&self, object: T, facts: Facts) {
        let handle = object.as_raw();
        if handle != 0 && !facts.is_empty() {
            self.objects.insert((T::TYPE, handle), Arc::new(facts));
        }
    }

    pub fn forget<T: Handle>(&self, object: T) {
        let key = (T::TYPE, object.as_raw());
        if self.objects.get(key).is_some() {
            // The object may hold the message of a fault that nobody has asked for yet.
            self.collect_fault();
            self.objects.remove(key);
        }
    }

    /// Makes what the stages need before they run.
    pub unsafe fn provide_for(&self, facts: &[StageFacts]) -> VkResult<()> {
        match &self.status {
            Some(status) if facts.iter().any(|stage| stage.uses_stack_pool) => {
                let workgroup_size = self.physical.properties.limits.max_compute_work_group_invocations;
                let made = status.provide_pool(physical::max_stack_size(&self.instance), workgroup_size);
                made.inspect_err(|_| self.instance.log.error("there is no memory for the pool of large stacks"))
            }
            _ => Ok(()),
        }
    }
}

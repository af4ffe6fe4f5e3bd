//! Makes a test's modules and pipeline, and runs one invocation for each index.

use vkfp_host::ash::ext::mesh_shader;
use vkfp_host::{self as host, Buffer, Gpu, Image, Module, Raster, Result, vk};

use super::Context;
use super::resources::{Encoder, Resources};
use crate::language::Layout;
use crate::model::LANES;
use crate::spirv::{Modules, Stack};
use crate::stage::{FRAME_SIDE, Stage, TARGET_SIDE, UNWRITTEN};
use crate::test::Plan;

/// A test whose modules and resources are on a device.
pub struct Loaded<'a> {
    pub gpu: Gpu,
    pub plan: &'a Plan<'a>,
    pub shaders: Shaders<'a>,
    pub resources: Resources,
    pub(super) target: Option<Image>,
    pub(super) fault_query: bool,
}

pub struct Shaders<'a> {
    plan: &'a Plan<'a>,
    /// Of the stage's own module.
    pub words: Vec<u32>,
    pub module: Module,
    pub libraries: Vec<Module>,
    is_control: bool,
}

pub enum Runnable {
    Compute(host::ComputePipeline),
    Graphics(host::GraphicsPipeline),
    RayTracing(host::RayTracingPipeline),
}

impl Shaders<'_> {
    pub fn query(&self, name: &str) -> Result<u32> {
        self.module.function_pointer(name, &self.libraries)
    }

    /// The device's value for a pointer of the model. One that the shader chose needs no query.
    fn pointer(&self, bits: u64) -> Result<u64> {
        match self.plan.program.target(bits).map(|index| &self.plan.program.functions[index]) {
            Some(function) if !self.is_control && !function.pointer_is_chosen => {
                self.query(&function.name).map(u64::from)
            }
            _ => Ok(bits),
        }
    }

    pub(super) fn with_encoder<T>(&self, body: impl FnOnce(&Encoder<'_>) -> T) -> T {
        let layout = if self.plan.test.stage == Stage::Kernel { Layout::KERNEL } else { Layout::SHADER };
        body(&Encoder { layout, pointer: &|bits| self.pointer(bits) })
    }
}

impl<'a> Loaded<'a> {
    pub(super) fn new(context: &Context, gpu: &Gpu, plan: &'a Plan<'a>, mut modules: Modules) -> Result<Self> {
        let mut libraries = modules.words.iter().map(|words| gpu.module(words)).collect::<Result<Vec<_>>>()?;
        let (words, module, stage) = (modules.words.remove(0), libraries.remove(0), plan.test.stage);
        let shaders = Shaders { plan, words, module, libraries, is_control: context.is_control() };
        let resources = shaders.with_encoder(|encoder| Resources::new(gpu, &plan.program, stage, encoder))?;
        let mut target = None;
        if !stage.traces_rays() && stage.flags() != vk::ShaderStageFlags::COMPUTE {
            let image = target.insert(gpu.image([TARGET_SIDE; 2], vk::Format::R32_UINT)?);
            image.write(&[UNWRITTEN; (TARGET_SIDE * TARGET_SIDE) as usize])?;
        }
        let fault_query = context.options().fault_query && plan.test.fault_query;
        Ok(Self { gpu: gpu.clone(), plan, shaders, resources, target, fault_query })
    }

    pub fn buffer(&self, name: &str) -> Option<&Buffer> {
        self.resources.buffers[self.plan.program.global(name)?].as_ref()
    }

    /// The stage under test, with its libraries, constants and declaration.
    pub fn stage(&self) -> host::Stage {
        let (test, shaders) = (self.plan.test, &self.shaders);
        let mut stage = host::Stage::new(test.stage.flags(), &shaders.module).libraries(&shaders.libraries);
        for (id, spec) in (0..).zip(&self.plan.program.specs).filter(|(_, spec)| spec.specialized != spec.default) {
            stage = stage.constant(id, spec.specialized);
        }
        if test.style.sized_by_specialization {
            stage = stage.constant(0, LANES as u32).constant(1, 1u32).constant(2, 1u32);
        }
        match self.plan.resolve(test.in_pipeline).filter(|_| !shaders.is_control) {
            Some(Stack::Depth(depth)) => stage.max_depth(depth),
            Some(Stack::Bytes(bytes)) => stage.stack_size(bytes),
            None => stage,
        }
    }

    /// The stage under test, and then the others of its pipeline.
    pub fn stages(&self) -> Result<Vec<host::Stage>> {
        let companions = self.plan.test.stage.companions().iter();
        let companions =
            companions.map(|&one| Ok(host::Stage::new(one.flags(), &self.gpu.module(&self.plan.companion(one))?)));
        [Ok(self.stage())].into_iter().chain(companions).collect()
    }

    pub fn raster(&self) -> Raster {
        let topology = match self.plan.test.stage {
            Stage::TessellationControl | Stage::TessellationEvaluation => vk::PrimitiveTopology::PATCH_LIST,
            Stage::Vertex | Stage::Geometry => vk::PrimitiveTopology::POINT_LIST,
            _ => vk::PrimitiveTopology::TRIANGLE_LIST,
        };
        Raster { format: vk::Format::R32_UINT, topology, patch_points: 1 }
    }

    pub fn pipeline(&self) -> Result<Runnable> {
        let (gpu, bindings, stages) = (&self.gpu, &self.resources.bindings, self.stages()?);
        match self.plan.test.stage {
            Stage::Compute | Stage::Kernel => gpu.compute(&stages[0], bindings).map(Runnable::Compute),
            stage if stage.traces_rays() => gpu.ray_tracing(&stages, bindings).map(Runnable::RayTracing),
            _ => gpu.graphics(&stages, bindings, self.raster()).map(Runnable::Graphics),
        }
    }
}

impl std::ops::Deref for Runnable {
    type Target = host::Pipeline;

    fn deref(&self) -> &host::Pipeline {
        match self {
            Self::Compute(pipeline) => pipeline,
            Self::Graphics(pipeline) => pipeline,
            Self::RayTracing(pipeline) => pipeline,
        }
    }
}

impl Runnable {
    pub fn run(&self, loaded: &Loaded<'_>) -> Result<()> {
        let (Resources { bindings, push, .. }, test, gpu) = (&loaded.resources, loaded.plan.test, &loaded.gpu);
        let groups = test.workgroups as u32;
        let pipeline = match self {
            Self::Compute(pipeline) => return pipeline.dispatch(bindings, [groups, 1, 1], push),
            Self::RayTracing(pipeline) => return pipeline.trace(bindings, [groups * LANES as u32, 1], push),
            Self::Graphics(pipeline) => pipeline,
        };
        let inset = i32::from(test.helpers_at_edge);
        let (offset, side) = (vk::Offset2D { x: inset, y: inset }, FRAME_SIDE - 2 * inset as u32);
        let square = vk::Rect2D { offset, extent: vk::Extent2D { width: side, height: side } };
        // SAFETY: the pipeline reads no vertex buffer, and is of the kind that each command draws with.
        pipeline.draw_with(bindings, loaded.target.as_ref().expect("a target"), push, |commands| unsafe {
            gpu.raw().cmd_set_scissor(commands, 0, &[square]);
            match test.stage {
                Stage::Task | Stage::Mesh => {
                    mesh_shader::Device::new(gpu.instance().raw(), gpu.raw())
                        .cmd_draw_mesh_tasks(commands, groups, 1, 1);
                }
                Stage::Fragment => gpu.raw().cmd_draw(commands, 3, 1, 0, 0),
                _ => gpu.raw().cmd_draw(commands, LANES as u32, 1, 0, 0),
            }
        })
    }
}

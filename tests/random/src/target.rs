//! Where lowered programs run: on the interpreter, or on a device through the layer.

use anyhow::{Context, Result, anyhow, ensure};
use vkfp_compiler::{
    Dispatch, Driver, FaultChannel, FaultKind, Input, Options, Output, Profile, Recursion, Stack, fault,
};
use vkfp_ir::interp::{self, Buffer};
use vkfp_ir::{spv, text};
use vkfp_suite::host::{self, Gpu, Stage};

use crate::case::{self, Case, Run};
use crate::interface;

/// The choices that the compiler can be forced to make. Each choice of one kind meets each of the other.
pub fn schemes() -> Vec<Profile> {
    let forced = Recursion::NAMES.iter().flat_map(|&(_, recursion)| {
        Dispatch::NAMES.iter().map(move |&(_, dispatch)| Profile {
            recursion: Some(recursion),
            dispatch: Some(dispatch),
            ..Profile::default()
        })
    });
    std::iter::once(Profile::default()).chain(forced).collect()
}

pub trait Target {
    /// Runs a case under the schemes that `variety` picks, and judges each run. False if the target cannot take it.
    fn check(&self, case: &Case, variety: u64) -> Result<bool>;
}

/// Compiles, reads the output back, and interprets that.
#[derive(Clone, Copy)]
pub struct Interpreter {
    /// Force each scheme in turn, and not just one.
    pub all_schemes: bool,
    /// Also have `spirv-val` judge each output.
    pub validate: bool,
}

impl Target for Interpreter {
    fn check(&self, case: &Case, variety: u64) -> Result<bool> {
        let subgroup_size = [8, 4, 32][variety as usize % 3];
        let (reference, source, schemes) = (case.reference(subgroup_size)?, text::print(&case.module), schemes());
        let mut outputs = Vec::new();
        for turn in (variety as usize..).take(if self.all_schemes { schemes.len() } else { 1 }) {
            let profile =
                Profile { driver: Driver::NAMES[turn % Driver::NAMES.len()].1, ..schemes[turn % schemes.len()] };
            let spirv = case.spirv.as_deref().filter(|_| turn % 2 == 0);
            let input = spirv.map_or(Input::Text(&source), Input::Spirv);
            let mut options = Options { profile, stack: spirv.and(case.stack), ..Options::default() };
            options.fault_channel = FaultChannel::Address(interp::address(STATUS_BLOCK));
            options.specialization = Some(Vec::new());
            (options.device.int16, options.device.int64) = [spv::Capability::Int16, spv::Capability::Int64]
                .map(|needed| case.module.capabilities.contains(&needed))
                .into();
            let mut run = || {
                let Output { words, report, .. } =
                    vkfp_compiler::compile(input, &options).context("the compiler refuses it")?;
                if !outputs.contains(&words) {
                    if self.validate {
                        vkfp_suite::try_validate(&words).context("the output is not valid")?;
                    }
                    match interpret(&words, report.uses_stack_pool, subgroup_size, 500 * reference.steps + 100_000) {
                        // A lane that has faulted returns past the barriers that the others still reach.
                        Err(error) if case.may_fault(&reference) && format!("{error:#}").contains("barrier") => {}
                        run => case.judge(&reference, &run?)?,
                    }
                    outputs.push(words);
                }
                anyhow::Ok(())
            };
            let form = if spirv.is_some() { "SPIR-V" } else { "text" };
            run().map_err(|error| anyhow!("{error:#} (from {form}, {subgroup_size} lanes, {profile:?})"))?;
        }
        Ok(true)
    }
}

/// The buffers after those of the interface.
const STATUS_BLOCK: usize = interface::PHYSICAL + 1;

/// The status block, and the locks and the stacks of its pool.
fn status_buffers(has_pool: bool) -> [Buffer; 3] {
    use fault::status_block::{POOL_LOCKS, POOL_SLOTS, POOL_STACKS, SIZE};
    let slots = if has_pool { interface::LARGEST_WORKGROUP } else { 0 };
    let mut block = vec![0; SIZE as usize];
    block[POOL_SLOTS as usize..][..4].copy_from_slice(&slots.to_le_bytes());
    for (offset, buffer) in [(POOL_LOCKS, STATUS_BLOCK + 1), (POOL_STACKS, STATUS_BLOCK + 2)] {
        block[offset as usize..][..8].copy_from_slice(&interp::address(buffer).to_le_bytes());
    }
    let zeros = |each: u32| vec![0; (slots * each) as usize];
    [block, zeros(4), zeros(vkfp_compiler::Device::MAX_STACK_SIZE)].map(|bytes| Buffer { binding: None, bytes })
}

fn interpret(words: &[u32], has_pool: bool, subgroup_size: u32, step_limit: u64) -> Result<Run> {
    ensure!(!vkfp_compiler::needs_lowering(words)?, "the output is not lowered");
    let module = vkfp_frontend::read(words).context("the output cannot be read")?;
    vkfp_ir::verify(&module).context("the output cannot be read")?;
    let mut buffers = interface::buffers();
    buffers.extend(status_buffers(has_pool));
    let dispatch = case::dispatch(subgroup_size, step_limit);
    interp::run(&module, &dispatch, &mut buffers).context("the output has undefined behaviour")?;
    ensure!(buffers[STATUS_BLOCK + 1].bytes.iter().all(|&byte| byte == 0), "a stack of the pool stays locked");
    let code = bytemuck::pod_read_unaligned(&buffers[STATUS_BLOCK].bytes[fault::status_block::FAULT as usize..][..4]);
    Ok(Run { buffers, fault: FaultKind::of_code(code) })
}

/// The device that the environment selects, opened once for each scheme.
pub struct Device {
    gpus: Vec<(Profile, Gpu)>,
    all_schemes: bool,
}

impl Device {
    /// `open` gets the options with a scheme's settings.
    pub fn new(schemes: &[Profile], all_schemes: bool, open: impl Fn(host::Options) -> Result<Gpu>) -> Result<Self> {
        let gpu = |&profile: &Profile| {
            let mut options = host::Options { fault_query: true, ..host::Options::default() }.setting("force", 1);
            if let (Some(recursion), Some(dispatch)) = (profile.recursion, profile.dispatch) {
                options =
                    options.setting("recursion", format!("{recursion:?}")).setting("dispatch", format!("{dispatch:?}"));
            }
            Ok((profile, open(options)?))
        };
        Ok(Self { gpus: schemes.iter().map(gpu).collect::<Result<_>>()?, all_schemes })
    }
}

impl Target for Device {
    fn check(&self, case: &Case, variety: u64) -> Result<bool> {
        let info = self.gpus[0].1.info();
        let features = [
            (spv::Capability::Int16, info.features.v1_0.shader_int16),
            (spv::Capability::Int64, info.features.v1_0.shader_int64),
        ];
        let fits = features.iter().all(|(capability, has)| *has != 0 || !case.module.capabilities.contains(capability));
        let Some(words) = case.spirv.as_deref().filter(|_| fits) else { return Ok(false) };
        let reference = case.reference(info.subgroup.subgroup_size)?;
        for turn in (variety as usize..).take(if self.all_schemes { self.gpus.len() } else { 1 }) {
            let (profile, gpu) = &self.gpus[turn % self.gpus.len()];
            let judged = execute(gpu, words, case.stack).and_then(|run| case.judge(&reference, &run));
            judged.map_err(|error| anyhow!("{error:#} (on {}, {profile:?})", info.name))?;
        }
        Ok(true)
    }
}

fn execute(gpu: &Gpu, words: &[u32], stack: Option<Stack>) -> Result<Run> {
    let mut buffers = interface::buffers();
    let memory = buffers.iter().map(|buffer| gpu.buffer(&buffer.bytes)).collect::<host::Result<Vec<_>>>()?;
    let bound =
        buffers.iter().zip(&memory).filter_map(|(buffer, memory)| Some(memory.storage().at(0, buffer.binding?.1)));
    let push_constants = interface::push_constants(memory[interface::PHYSICAL].address()?);
    let bindings = gpu.bind_at(&bound.collect::<Vec<_>>(), push_constants.len() as u32)?;
    let stage = Stage::compute(&gpu.module(words).context("the layer refuses it")?);
    let stage = match stack {
        Some(Stack::Depth(depth)) => stage.max_depth(depth),
        Some(Stack::Bytes(bytes)) => stage.stack_size(bytes),
        None => stage,
    };
    let pipeline = gpu.compute(&stage, &bindings).context("the layer refuses it")?;
    pipeline.dispatch(&bindings, [interface::GROUPS, 1, 1], &push_constants)?;
    buffers.iter_mut().zip(&memory).for_each(|(buffer, memory)| buffer.bytes = memory.read());
    let named = |message: &str| FaultKind::ALL.into_iter().find(|kind| message.contains(kind.describe()));
    let fault = gpu.take_fault()?.map(|(_, message)| named(&message).context(message)).transpose()?;
    gpu.take_messages();
    Ok(Run { buffers, fault })
}

//! Runs the passes over a whole program, and sizes its stack.

use vkfp_ir::analysis::{CallGraph, Component};
use vkfp_ir::report::Report;
use vkfp_ir::spv::{self, BuiltIn, Decoration, ExecutionMode};
use vkfp_ir::{CallFlags, Error, FuncId, Module, Result, Stack};

use crate::abi::{Interface, MAX_STACK_SIZE, Place, Shader};
use crate::convention::{Convention, Port, Summary};
use crate::finish::{self, Code, Frame, frame_bytes};
use crate::listing::Listing;
use crate::mir::{self, Arg, Op};
use crate::registers::{ALLOCATED_SGPRS, Allocatable, Bank, Budget};
use crate::select::{Plan, Pool, Selected, select};
use crate::variables::{Statics, entry_point, needs, used_variables};
use crate::{allocate, legalize, optimize, report, stack};

/// What a wave of 64 lanes can be given, per lane.
const MAX_SCRATCH_BYTES: u64 = 127 * 1024;

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub stack: Stack,
    pub max_stack_size: u32,
    pub budget: Budget,
    /// Run the independent checker on each allocation.
    pub check: bool,
    /// Fill `Report::calls`.
    pub explain: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            stack: Stack::Depth(1),
            max_stack_size: MAX_STACK_SIZE,
            budget: Budget::Full,
            check: cfg!(debug_assertions),
            explain: false,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Compiled {
    pub shader: Shader,
    /// Without pointer values and warnings.
    pub report: Report,
    pub listing: Listing,
}

/// Needs: one entry point, target sets, pointer values and no open specialization constants.
/// The module is left as selection saw it.
pub fn compile(module: &mut Module, interface: &Interface, settings: &Settings) -> Result<Compiled> {
    let entry = entry_point(module)?.function;
    let mut report = Report::default();
    let levels = match settings.stack {
        Stack::Depth(depth) => legalize::recursion::run(module, depth, settings.max_stack_size, &mut report),
        Stack::Bytes(bytes) if bytes > settings.max_stack_size => {
            return Err(stack::too_large(bytes.into(), settings.max_stack_size));
        }
        Stack::Bytes(_) => vec![1; module.functions.bound()],
    };
    let graph = CallGraph::new(module);
    let reachable = graph.reachable([entry]);
    let recurs_by_tail_call = |&id: &FuncId| {
        module.functions[id].body.any_inst(|inst| inst.op.has_flag(CallFlags::TAIL) && graph.can_return_to(id, inst))
    };
    let trampolines = settings.stack == Stack::Bytes(0) && graph.cycles().flatten().any(recurs_by_tail_call);
    module.functions[entry].body.each_inst_mut(|inst| inst.op.set_flag(CallFlags::TAIL, false));
    let calls = settings.explain.then(|| report::call_sites(module, &reachable, trampolines));
    report.calls = calls.unwrap_or_default();
    legalize::run(module, trampolines);

    let (module, wave) = (&*module, interface.wave);
    let plan = plan(module, entry, interface, settings, trampolines)?;
    let mut pool = Pool::default();
    pool.summaries = vec![Summary::default(); module.functions.bound()];
    let mut functions = Vec::new();
    for component in graph.components.iter().filter(|component| reachable[component.functions[0].index()]) {
        functions.extend(component_code(&plan, &mut pool, component, settings)?);
    }

    let whole = pool.summaries[entry.index()];
    let (mut pushed, mut largest) = (vec![0; module.functions.bound()], 0);
    for Allocated { id, code, .. } in functions.iter().filter(|function| function.fixed_frame.is_none()) {
        largest = largest.max(frame_bytes(code, wave));
        if code.calls.iter().any(|call| call.pushes.is_some()) {
            pushed[id.index()] = frame_bytes(code, wave);
        }
    }
    let stack = stack::bytes(
        module,
        &pushed,
        &levels,
        |id| pool.summaries[id].uses_stack,
        settings.stack,
        settings.max_stack_size,
    )?;
    let origin = u64::from(whole.fixed_frames_end) + u64::from(largest);
    if origin + stack > MAX_SCRATCH_BYTES {
        return Err(Error::limit(format!(
            "variables and stack take more than {MAX_SCRATCH_BYTES} bytes per invocation"
        )));
    }
    report
        .frames
        .extend(functions.iter().flat_map(|function| report::frames(module, function.id, &function.code, wave)));
    report.stack_size +=
        if whole.uses_stack { stack as u32 } else { whole.fixed_frames_end - plan.statics.scratch_end };
    report.faults = report::distinct(pool.faults);

    let mut code = Code::default();
    for function in functions.into_iter().rev() {
        code.add(
            function.id,
            function.code,
            function.fixed_frame.map_or(Frame::OnStack(origin as u32), Frame::At),
            wave,
        );
    }
    let image = finish::link(code, pool.data, stack as u32, interface, &plan.allocatable)?;
    let shader = Shader {
        code: image.words.clone(),
        instruction_bytes: 4 * image.instruction_words,
        vgprs: image.registers[Bank::Vector as usize],
        sgprs: image.registers[Bank::Scalar as usize],
        lds_bytes: plan.statics.lds_end,
        scratch_bytes: (origin + stack) as u32,
        float_mode: float_mode(module)?,
    };
    Ok(Compiled { shader, report, listing: Listing::new(image, module, interface) })
}

fn plan<'a>(
    module: &'a Module,
    entry: FuncId,
    interface: &'a Interface,
    settings: &Settings,
    trampolines: bool,
) -> Result<Plan<'a>> {
    let (needs, divergence) = (needs(module)?, legalize::divergence(module, trampolines));
    let takes_input = |function: &vkfp_ir::Function| {
        function.params.iter().any(|&param| {
            module.globals.storage_class(function.locals.type_of(&module.globals, param))
                == Some(spv::StorageClass::Input)
        })
    };
    let lends_inputs = module.functions.iter().any(|(_, function)| takes_input(function));
    let callees_read_local_id = used_variables(module, |id| id != entry || lends_inputs)?.iter().any(|variable| {
        use BuiltIn::*;
        matches!(variable.built_in(), Some(LocalInvocationId | LocalInvocationIndex | GlobalInvocationId | SubgroupId))
    });
    let first = [first_free_sgpr(interface)?, callees_read_local_id.into()];
    let allocatable = Allocatable::new(first, settings.budget, needs.workgroup_size.iter().product());
    let mut conventions = vec![Convention::default(); module.functions.bound()];
    for (id, function) in module.functions.iter() {
        let convention = Convention::of(module, id, &divergence, &allocatable, trampolines);
        conventions[id.index()] = convention.map_err(|error| error.at(&function.name))?;
    }
    let last_port = conventions
        .iter()
        .flat_map(Convention::ports)
        .filter_map(|port| if let Port::Reg(reg) = port { Some(reg) } else { None })
        .max();
    let trampolines = trampolines.then(|| last_port.map_or(1, |reg| usize::from(reg.index() + 1 - first[1])));
    let statics = Statics::place(module, conventions.iter().map(Convention::scratch_bytes).max().unwrap_or(0))?;
    let is_shared = |kind| matches!(kind, Decoration::Coherent | Decoration::Volatile);
    let coherent = module.memory_model == spv::MemoryModel::Vulkan
        || module
            .globals
            .iter()
            .any(|(_, global)| global.meta.decorations.iter().any(|decoration| is_shared(decoration.kind)));
    Ok(Plan {
        module,
        entry,
        interface,
        needs,
        divergence,
        allocatable,
        conventions,
        trampolines,
        counts_depth: matches!(settings.stack, Stack::Depth(_)),
        statics,
        coherent,
    })
}

fn first_free_sgpr(interface: &Interface) -> Result<u16> {
    let axes = interface.workgroup_id.iter().chain(&interface.workgroup_count).flatten();
    let places = axes
        .chain(interface.buffers.iter().map(|buffer| &buffer.descriptor))
        .chain(interface.push_constants.iter().map(|word| &word.1));
    let end = |mut place: &Place| loop {
        match place {
            Place::Sgpr(index) => break u16::from(*index) + 1,
            Place::Ttmp { .. } => break 0,
            Place::Memory { pointer, .. } => place = pointer,
        }
    };
    let first = places.map(end).max().unwrap_or(0);
    if first + 24 > ALLOCATED_SGPRS { Err(Error::unsupported("the driver passes too many SGPRs")) } else { Ok(first) }
}

/// Denormals are kept in 16 and 64 bits, and flushed in 32, unless the shader asks otherwise.
fn float_mode(module: &Module) -> Result<u8> {
    Ok(entry_point(module)?.modes.iter().fold(0xc0, |mode, stated| {
        let field = if stated.operands.first().and_then(|width| width.literal()) == Some(32) { 0x03 } else { 0x0c };
        match stated.mode {
            ExecutionMode::DenormPreserve => mode | field << 4,
            ExecutionMode::DenormFlushToZero => mode & !(field << 4),
            ExecutionMode::RoundingModeRTZ => mode | field,
            _ => mode,
        }
    }))
}

struct Allocated {
    id: FuncId,
    code: mir::Function,
    fixed_frame: Option<u32>,
}

/// Selects and allocates functions that call only one another and those that are done, and sums up what they do.
fn component_code(
    plan: &Plan<'_>,
    pool: &mut Pool,
    component: &Component,
    settings: &Settings,
) -> Result<Vec<Allocated>> {
    let module = plan.module;
    let mut total = Summary { fixed_frames_end: plan.statics.scratch_end, ..Summary::default() };
    for &id in &component.functions {
        module.functions[id].body.each_inst(|inst| {
            total =
                module.callees(inst).iter().fold(total, |total, callee| total.union(pool.summaries[callee.index()]));
        });
    }

    if component.is_cycle {
        component.functions.iter().for_each(|id| pool.summaries[id.index()] = Summary::RECURSIVE);
        total.uses_stack = true;
    }
    let callees_end = total.fixed_frames_end;
    let mut functions = Vec::new();
    for &id in &component.functions {
        let Selected { mut code, loses_lanes, fixed_end } = select(plan, pool, id, component.is_cycle, callees_end)?;
        optimize::run(&mut code);
        let before = settings.check.then(|| code.clone());
        allocate::run(&mut code, &plan.allocatable);
        if let Some(Err(cause)) = before.map(|before| allocate::check::check(&before, &code, &plan.allocatable)) {
            return Err(Error::internal(format!("the allocation is wrong: {cause}")).at(&module.functions[id].name));
        }
        let is_allocated = |reg: &crate::registers::Reg| {
            reg.wave_index().is_none() && plan.allocatable.of(reg.bank()).contains(&reg.index())
        };
        let ports =
            code.insts().filter(|inst| matches!(inst.op, Op::Call(_) | Op::Leave(_))).flat_map(|inst| &inst.uses);
        let written = code.insts().flat_map(|inst| &inst.defs).chain(ports);
        written.flat_map(Arg::regs).filter(is_allocated).for_each(|reg| total.clobbers.add(reg));
        total.clobbers.lane_stores |= code.slots[Bank::Scalar as usize] > 0;
        total.loses_lanes |= loses_lanes;
        let fixed_frame = (!component.is_cycle).then_some(fixed_end);
        let end = fixed_frame.map_or(fixed_end, |start| start + frame_bytes(&code, plan.interface.wave));
        total.fixed_frames_end = total.fixed_frames_end.max(end.min(1 << 30));
        functions.push(Allocated { id, code, fixed_frame });
    }
    component.functions.iter().for_each(|id| pool.summaries[id.index()] = total);
    Ok(functions)
}

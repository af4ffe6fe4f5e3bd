//! Cuts a function at its calls to itself, and lays out what each of those calls keeps on the stack.

use super::segments::{self, Segment};
use super::words;
use crate::analysis::live_variables;
use crate::ops::{self, Effects};
use crate::{Builder, CallFlags, FuncId, Function, Globals, Inst, Jump, Label, Location, Node, Result};
use crate::{Type, Value, opt, report, spv};

/// From the bottom: variables, values, and then the segment to go on at, if there is more than one.
#[derive(Clone)]
pub struct Frame {
    /// The segment after the call.
    pub segment: usize,
    pub location: Location,
    pub variables: Vec<Value>,
    pub variable_words: u32,
    pub value_words: u32,
    /// At least 1, so that the stack pointer tells depths apart.
    pub words: u32,
}

pub struct Cut {
    pub segments: Vec<Segment>,
    pub frames: Vec<Frame>,
    /// A tail call is an exit to one of these labels, with its arguments.
    pub tail_calls: Vec<(Label, Location)>,
    /// For each parameter: whether some call changes it. The first segment has those.
    pub varies: Vec<bool>,
}

pub fn is_barrier(globals: &Globals, inst: &Inst) -> bool {
    inst.is(spv::Op::ControlBarrier) && ops::effects(globals, inst).contains(Effects::BARRIER)
}

/// Takes the function's body. Calls that are flagged as tail calls have no frame. Workgroup barriers are cuts too,
/// without one.
pub fn cut(globals: &mut Globals, function: &mut Function, id: FuncId, keeps_lanes_apart: bool) -> Result<Cut> {
    let is_call = |inst: &Inst| inst.calls(id);
    let mut varies = vec![false; function.params.len()];
    let mut scopes = Vec::new();
    function.body.each_inst(|inst| {
        scopes.extend(inst.value(0).filter(|_| is_barrier(globals, inst)));
        for ((argument, param), varies) in
            inst.values().zip(&function.params).zip(&mut varies).filter(|_| is_call(inst))
        {
            *varies |= argument != *param && !globals.is_undef(argument);
        }
    });
    function.body.each_inst_mut(|inst| {
        if is_call(inst) {
            inst.operands =
                inst.operands.iter().zip(&varies).filter(|(_, varies)| **varies).map(|(&operand, _)| operand).collect();
        }
    });
    let is_tail = |inst: &Inst| is_call(inst) && inst.op.has_flag(CallFlags::TAIL);
    let mut tail_calls = Vec::new();
    function.body.each_region_mut(&mut |region| {
        if let Some(Node::Inst(call)) = region.nodes.pop_if(|node| node.inst().is_some_and(is_tail)) {
            let label = function.locals.label();
            tail_calls.push((label, call.location));
            region.end = Jump::Exit(label).with(call.values());
        }
    });
    opt::tail_calls::forget(function);
    let is_cut = |inst: &Inst| {
        is_call(inst) || inst.is(spv::Op::ControlBarrier) && inst.value(0).is_some_and(|scope| scopes.contains(&scope))
    };
    let live = live_variables(function, &is_cut);
    let mut b = Builder::new(globals, &mut function.locals);
    let mut params = Vec::new();
    for (param, _) in function.params.iter_mut().zip(&varies).filter(|(_, varies)| **varies) {
        params.push(std::mem::replace(param, b.like(*param)));
    }
    let segments = segments::split(&mut b, params, std::mem::take(&mut function.body), &is_cut, keeps_lanes_apart);

    let calls = || {
        segments
            .iter()
            .enumerate()
            .filter_map(|(index, each)| Some((index, each.after.as_ref().filter(|(_, cut)| is_call(cut))?)))
    };
    let address_words = u32::from(calls().count() > 1);
    let frame = |(segment, (number, call)): (usize, &(usize, Inst))| {
        let size = |types: &mut dyn Iterator<Item = Type>| {
            let sum = types
                .map(|ty| words::size(b.globals, ty))
                .try_fold(0u32, |sum, size| size.map(|size| sum.saturating_add(size)));
            sum.map_err(|error| error.at(b.globals.place(call.location)))
        };
        let variables = live[*number].clone();
        let variable_words =
            size(&mut variables.iter().filter_map(|&variable| b.globals.pointee(b.type_of(variable))))?;
        let value_words = size(&mut segments[segment].results_and_kept().1.iter().map(|&value| b.type_of(value)))?;
        let words = variable_words.saturating_add(value_words).saturating_add(address_words).max(1);
        Ok(Frame { segment, location: call.location, variables, variable_words, value_words, words })
    };
    let frames = calls().map(frame).collect::<Result<_>>()?;
    Ok(Cut { segments, frames, tail_calls, varies })
}

/// Cuts a copy of the function, and gives that too.
pub fn preview(globals: &mut Globals, function: &Function, id: FuncId, may_loop: bool) -> Result<(Cut, Function)> {
    let mut copy = function.clone();
    if may_loop {
        opt::tail_calls::run(globals, &mut copy);
    }
    Ok((cut(globals, &mut copy, id, false)?, copy))
}

impl Cut {
    pub fn largest_frame(&self) -> u32 {
        self.frames.iter().map(|frame| frame.words).max().unwrap_or(0)
    }

    pub fn describe(&self, globals: &Globals, function: &Function) -> Vec<report::Frame> {
        let item = |value: Value| {
            let ty = function.locals.type_of(globals, value);
            let ty = globals.type_name(globals.pointee(ty).filter(|_| globals.is_handle(ty)).unwrap_or(ty));
            function.locals.name(value).map_or(ty.clone(), |name| format!("{name}: {ty}"))
        };
        let describe = |frame: &Frame| {
            let kept = frame.variables.iter().chain(self.segments[frame.segment].results_and_kept().1);
            let mut contents: Vec<String> = kept.map(|&value| item(value)).collect();
            contents.extend((self.frames.len() > 1 || contents.is_empty()).then(|| "return address".to_owned()));
            let written = &*globals[frame.location].function;
            let name = if written.is_empty() { &function.name } else { written };
            report::Frame {
                function: name.to_owned(),
                place: globals.place(frame.location),
                bytes: frame.words.saturating_mul(4),
                contents,
            }
        };
        self.frames.iter().map(describe).collect()
    }
}

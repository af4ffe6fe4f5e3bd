//! Runs the lanes of one subgroup through constructs and calls, on stacks of its own.

use smallvec::{SmallVec, smallvec};

use super::depth::Depth;
use super::program::Program;
use super::value::{Datum, UNDEFINED};
use super::{Lanes, Machine, each};
use crate::fault::FaultKind;
use crate::{
    Construct, End, Error, FuncId, Function, Head, Inst, Jump, Location, Node, Op, Region, Result, Type, Value, spv,
};

/// One call in progress, for the lanes that made it together.
struct Activation<'a> {
    id: FuncId,
    function: &'a Function,
    lanes: Lanes,
    /// For each local value, a datum for each of `lanes`.
    values: Vec<Datum>,
    /// For each lane, how many of `lanes` come before it. The last entry is their number.
    ranks: [u8; 65],
    depth: Depth,
    /// The index of its call among the frames.
    frame: usize,
    is_outermost: bool,
}

impl Activation<'_> {
    fn slot(&self, index: usize, lane: usize) -> usize {
        index * usize::from(self.ranks[64]) + usize::from(self.ranks[lane])
    }

    fn set(&mut self, value: Value, lane: usize, datum: Datum) {
        if let Some(index) = value.local() {
            let slot = self.slot(index, lane);
            self.values[slot] = datum;
        }
    }

    fn bytes(&self) -> u64 {
        (size_of::<Self>() + size_of::<Frame<'_>>() + size_of_val(&self.values[..])) as u64
    }
}

#[derive(Clone, Copy)]
enum Owner<'a> {
    Entry,
    Construct(&'a Construct),
    Call(&'a Inst),
}

/// A construct or a call that lanes have entered. They run it in turns, one for each region or callee.
struct Frame<'a> {
    owner: Owner<'a>,
    /// Each later turn's region or callee, by its index, and its lanes.
    turns: Turns,
    /// The lanes that wait for the loop's next iteration.
    continued: Lanes,
    /// The lanes that wait after the construct or call.
    done: Lanes,
    /// What is left of this turn.
    nodes: &'a [Node],
    end: &'a End,
    active: Lanes,
}

type Turns = SmallVec<[(usize, Lanes); 2]>;

fn join(turns: &mut Turns, index: usize, lane: usize) {
    match turns.iter_mut().find(|turn| turn.0 == index) {
        Some(turn) => turn.1 |= 1 << lane,
        None => turns.insert(0, (index, 1 << lane)),
    }
}

pub(super) struct Subgroup<'a> {
    pub program: &'a Program<'a>,
    /// For each lane, the address of each of the program's `variables`.
    variables: Vec<Vec<u64>>,
    frames: Vec<Frame<'a>>,
    activations: Vec<Activation<'a>>,
    /// For each function in progress, the depth at which it was first entered.
    outermost: Vec<Option<Depth>>,
    /// The lanes that have neither stopped nor returned from the entry point.
    live: Lanes,
    /// Room for `assign`.
    moving: Vec<Datum>,
}

impl<'a> Subgroup<'a> {
    pub fn new(machine: &mut Machine<'a>, variables: &[Vec<u64>]) -> Result<Self> {
        let (program, live) = (machine.program, Lanes::MAX >> (64 - variables.len()));
        let (outermost, body) =
            (vec![None; program.module.functions.bound()], &program.module.functions[program.entry.function].body);
        let entry = Frame {
            owner: Owner::Entry,
            turns: Turns::new(),
            continued: 0,
            done: 0,
            nodes: &[],
            end: &body.end,
            active: 0,
        };
        let mut subgroup = Self {
            program,
            variables: variables.to_vec(),
            frames: vec![entry],
            activations: Vec::new(),
            outermost,
            live,
            moving: Vec::new(),
        };
        let activation = subgroup.activation(machine, program.entry.function, live, Depth::default())?;
        subgroup.activations.push(activation);
        subgroup.start(body, live);
        Ok(subgroup)
    }

    fn top(&mut self) -> &mut Frame<'a> {
        self.frames.last_mut().expect("a subgroup that has ended does not run")
    }

    fn current(&self) -> &Activation<'a> {
        self.activations.last().expect("a subgroup that has ended does not run")
    }

    pub fn get(&self, value: Value, lane: usize) -> Datum {
        match (value.local(), value.global()) {
            (Some(index), _) => self.current().values[self.current().slot(index, lane)].clone(),
            (_, Some(id)) if self.program.is_variable[id.index()] => {
                self.variables[lane][self.program.globals[id.index()].bits() as usize].into()
            }
            _ => self.program.datum(value),
        }
    }

    pub fn set(&mut self, value: Value, lane: usize, datum: Datum) {
        if let Some(activation) = self.activations.last_mut() {
            activation.set(value, lane, datum);
        }
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.current().function.locals.type_of(&self.program.module.globals, value)
    }

    /// Runs up to a workgroup barrier, which it gives, or to the end.
    pub fn run(&mut self, machine: &mut Machine<'a>) -> Result<Option<&'a Inst>> {
        while let Some(frame) = self.frames.last_mut() {
            machine.outcome.steps += 1;
            if machine.outcome.steps > self.program.dispatch.step_limit {
                return Err(Error::limit("the shader ran past the interpreter's step limit"));
            }
            let (active, end) = (frame.active, frame.end);
            if active == 0 {
                self.next_turn(machine)?;
                continue;
            }
            match frame.nodes.split_off_first() {
                None => self.jump(machine, end, active).map_err(|error| self.locate(error, Location::default()))?,
                Some(Node::Construct(construct)) => self.enter(construct, active),
                Some(Node::Inst(inst)) if inst.op.is_call() => self.call(machine, inst, active),
                Some(Node::Inst(inst)) if self.is_workgroup_barrier(inst, active) => {
                    let error = || self.locate(Error::invalid("only some lanes reach a barrier"), inst.location);
                    return if active == self.live { Ok(Some(inst)) } else { Err(error()) };
                }
                Some(Node::Inst(inst)) => {
                    self.execute(&mut machine.memory, inst, active)
                        .map_err(|error| self.locate(error, inst.location))?;
                }
            }
        }
        Ok(None)
    }

    fn is_workgroup_barrier(&self, inst: &Inst, active: Lanes) -> bool {
        let scope = || inst.value(0).map(|scope| self.get(scope, active.trailing_zeros() as usize).bits());
        inst.is(spv::Op::ControlBarrier) && scope() != Some(spv::Scope::Subgroup as u64)
    }

    fn locate(&self, error: Error, location: Location) -> Error {
        let known = location != Location::default();
        error.at(if known { self.program.module.globals.place(location) } else { self.current().function.name.clone() })
    }

    fn start(&mut self, region: &'a Region, lanes: Lanes) {
        let frame = self.top();
        (frame.nodes, frame.end, frame.active) = (&region.nodes, &region.end, lanes);
    }

    fn push(&mut self, owner: Owner<'a>, turns: Turns) {
        let end = self.top().end;
        self.frames.push(Frame { owner, turns, continued: 0, done: 0, nodes: &[], end, active: 0 });
    }

    fn enter(&mut self, construct: &'a Construct, active: Lanes) {
        let mut turns = Turns::new();
        for lane in each(active) {
            let region = match &construct.head {
                Head::If(condition) => usize::from(self.get(*condition, lane).bits() == 0),
                Head::Switch { selector, cases } => {
                    let key = self.get(*selector, lane).bits();
                    cases.iter().position(|keys| keys.contains(&key)).unwrap_or(cases.len())
                }
                Head::Block | Head::Loop { .. } => 0,
            };
            join(&mut turns, region, lane);
        }
        if let Head::Loop { params, inits } = &construct.head {
            self.assign(self.activations.len() - 1, params, inits, active);
        }
        self.push(Owner::Construct(construct), turns);
    }

    /// Reads all the sources, in the current activation, before it writes any target.
    fn assign(&mut self, activation: usize, targets: &[Value], sources: &[Value], lanes: Lanes) {
        let mut data = std::mem::take(&mut self.moving);
        for lane in each(if sources.is_empty() { 0 } else { lanes }) {
            data.extend(sources.iter().map(|&source| self.get(source, lane)));
            let activation = &mut self.activations[activation];
            targets.iter().zip(data.drain(..)).for_each(|(&target, datum)| activation.set(target, lane, datum));
        }
        self.moving = data;
    }

    fn fault(&mut self, machine: &mut Machine<'a>, kind: FaultKind, location: Location, lanes: Lanes) {
        machine.outcome.fault.get_or_insert_with(|| self.program.module.globals.fault_site(kind, location));
        self.live &= !lanes;
    }

    fn call(&mut self, machine: &mut Machine<'a>, call: &'a Inst, active: Lanes) {
        let mut turns = Turns::new();
        for lane in each(active) {
            match self.callee(call, lane) {
                Ok(callee) => join(&mut turns, callee.index(), lane),
                Err(kind) => self.fault(machine, kind, call.location, 1 << lane),
            }
        }
        self.push(Owner::Call(call), turns);
    }

    fn callee(&self, call: &Inst, lane: usize) -> Result<FuncId, FaultKind> {
        let module = self.program.module;
        let set = match call.op {
            Op::CallIndirect { targets, .. } => &module.globals[targets],
            _ => return Ok(module.callees(call)[0]),
        };
        let key = call.value(0).map_or(0, |pointer| self.get(pointer, lane).bits());
        let callee = if set.functions.is_empty() {
            let fits = |&id: &FuncId| {
                let function = &module.functions[id];
                function.signature == Some(set.signature) && function.params.len() + 1 == call.operands.len()
            };
            self.program.functions.get(&key).copied().filter(fits)
        } else {
            set.keys.iter().position(|&known| u64::from(known) == key).map(|index| set.functions[index])
        };
        callee.ok_or(if key == 0 && !set.by_index { FaultKind::NullCall } else { FaultKind::WrongSignature })
    }

    fn activation(
        &mut self,
        machine: &mut Machine<'a>,
        id: FuncId,
        lanes: Lanes,
        depth: Depth,
    ) -> Result<Activation<'a>> {
        let (globals, function) = (&self.program.module.globals, &self.program.module.functions[id]);
        if function.imported {
            return Err(Error::invalid(format!("`{}` is called, but no library defines it", function.name)));
        }
        let is_outermost = self.outermost[id.index()].is_none();
        self.outermost[id.index()].get_or_insert(depth);
        let values = vec![Datum::Bits(UNDEFINED); function.locals.len() * lanes.count_ones() as usize];
        let mut ranks = [0; 65];
        (0..64).for_each(|lane| ranks[lane + 1] = ranks[lane] + (lanes >> lane & 1) as u8);
        let mut activation =
            Activation { id, function, lanes, values, ranks, depth, frame: self.frames.len() - 1, is_outermost };
        machine.memory.reserve(activation.bytes())?;
        for &variable in &function.locals.variables {
            let pointee = globals.pointee(function.locals.type_of(globals, variable)).unwrap_or(Type::VOID);
            for lane in each(lanes) {
                activation.set(variable, lane, machine.memory.allocate(self.program.layouts[pointee].size)?.into());
            }
        }
        Ok(activation)
    }

    fn leave_activation(&mut self, machine: &mut Machine<'a>) {
        let Some(activation) = self.activations.pop() else { return };
        for index in activation.function.locals.variables.iter().filter_map(|variable| variable.local()) {
            each(activation.lanes)
                .for_each(|lane| machine.memory.free(activation.values[activation.slot(index, lane)].bits()));
        }
        machine.memory.release(activation.bytes());
        if activation.is_outermost {
            self.outermost[activation.id.index()] = None;
        }
    }

    fn next_turn(&mut self, machine: &mut Machine<'a>) -> Result<()> {
        if self.current().frame == self.frames.len() - 1 {
            self.leave_activation(machine);
        }
        let frame = self.top();
        if frame.turns.is_empty() && frame.continued != 0 {
            frame.turns = smallvec![(0, std::mem::take(&mut frame.continued))];
        }
        match (frame.turns.pop(), frame.owner) {
            (Some((region, lanes)), Owner::Construct(construct)) => self.start(&construct.regions[region], lanes),
            (Some((callee, lanes)), Owner::Call(call)) => {
                return self.start_call(machine, call, FuncId::new(callee), lanes);
            }
            _ => {
                let done = self.frames.pop().map_or(0, |frame| frame.done);
                self.frames.last_mut().into_iter().for_each(|outer| outer.active = done);
            }
        }
        Ok(())
    }

    fn start_call(&mut self, machine: &mut Machine<'a>, call: &'a Inst, callee: FuncId, lanes: Lanes) -> Result<()> {
        let rules = &self.program.stack;
        let depth = rules.enter(self.current().depth, self.current().id, call, self.is_tail(call));
        if self.outermost[callee.index()].is_some_and(|outermost| rules.overflows(outermost, depth)) {
            self.fault(machine, FaultKind::StackOverflow, call.location, lanes);
            return Ok(());
        }
        machine.outcome.depth = machine.outcome.depth.max(depth.counted);
        let mut activation = self.activation(machine, callee, lanes, depth)?;
        let function = activation.function;
        for (&param, argument) in function.params.iter().zip(call.arguments()) {
            each(lanes).for_each(|lane| activation.set(param, lane, self.get(argument, lane)));
        }
        self.activations.push(activation);
        self.start(&function.body, lanes);
        Ok(())
    }

    /// Whether only exits lie between the call, which is the top frame's, and the return of its results.
    fn is_tail(&self, call: &Inst) -> bool {
        let (mut results, mut frame) = (&call.results[..], self.frames.len() - 2);
        while self.frames[frame].nodes.is_empty() && self.frames[frame].end.values[..] == *results {
            match self.frames[frame].end.jump {
                Jump::Return => return true,
                jump @ Jump::Exit(_) => {
                    let (index, construct) = self.target(jump);
                    (results, frame) = (&construct.results, index - 1);
                }
                _ => break,
            }
        }
        false
    }

    fn target(&self, jump: Jump) -> (usize, &'a Construct) {
        let found = self.frames.iter().enumerate().rev().find_map(|(index, frame)| match frame.owner {
            Owner::Construct(construct) if Some(construct.label) == jump.label() => Some((index, construct)),
            _ => None,
        });
        found.expect("a verified jump names a construct round it")
    }

    fn jump(&mut self, machine: &mut Machine<'a>, end: &End, lanes: Lanes) -> Result<()> {
        let activation = self.activations.len() - 1;
        self.top().active = 0;
        match end.jump {
            Jump::Exit(_) => {
                let (frame, construct) = self.target(end.jump);
                self.assign(activation, &construct.results, &end.values, lanes);
                self.frames[frame].done |= lanes;
            }
            Jump::Continue(_) => {
                let (frame, construct) = self.target(end.jump);
                self.assign(activation, construct.head.params(), &end.values, lanes);
                self.frames[frame].continued |= lanes;
            }
            Jump::Return => {
                let frame = self.current().frame;
                self.frames[frame].done |= lanes;
                match self.frames[frame].owner {
                    Owner::Call(call) => self.assign(activation - 1, &call.results, &end.values, lanes),
                    _ => self.live &= !lanes,
                }
            }
            Jump::Stop(_) => self.live &= !lanes,
            Jump::Fault(kind, location) => self.fault(machine, kind, location, lanes),
            Jump::Unreachable => return Err(Error::invalid("code that is marked unreachable runs")),
        }
        Ok(())
    }
}

//! Finds the objects, and the places in them, that each value may point to.
//!
//! Needs: flat code without copies. Pointers are integers here, so every value is followed: one that goes through
//! arithmetic may point anywhere in its object, or to memory that the host owns. The analysis knows fields, so that
//! the slots of a vtable stay apart, but not the order of instructions nor who calls.

use std::collections::VecDeque;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use vkfp_ir::spv::{Op::*, StorageClass};
use vkfp_ir::{FuncId, Function, Inst, Jump, Module, Node, Op, Operand, Result, Type, TypeKind, Value};

use super::data::{Constants, Scalar};
use super::flat::{Access, Addresses, Linear};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Object {
    /// Buffers, and any function whose value the host knows.
    External,
    Data(Value),
    Variable(FuncId, Value),
    Function(FuncId),
}

/// The offsets `start + k · stride` for every whole `k`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Offsets {
    pub start: i64,
    pub stride: u32,
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl Offsets {
    const ZERO: Self = Self { start: 0, stride: 0 };
    const ANY: Self = Self { start: 0, stride: 1 };

    fn new(start: i64, stride: u64) -> Self {
        match u32::try_from(stride) {
            Ok(0) if i32::try_from(start).is_ok() => Self { start, stride: 0 },
            Ok(stride @ 1..) => Self { start: start.rem_euclid(stride.into()), stride },
            _ => Self::ANY,
        }
    }

    fn join(self, other: Self) -> Self {
        Self::new(self.start, gcd(gcd(self.stride.into(), other.stride.into()), self.start.abs_diff(other.start)))
    }

    fn plus(self, other: Self) -> Self {
        Self::new(self.start + other.start, gcd(self.stride.into(), other.stride.into()))
    }
}

/// So many bytes at any of the offsets.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Span(Offsets, u32);

impl Span {
    const ALL: Self = Self(Offsets::ANY, 1);

    fn overlaps(self, other: Self) -> bool {
        let (apart, size, other_size) = (other.0.start - self.0.start, i64::from(self.1), i64::from(other.1));
        match gcd(self.0.stride.into(), other.0.stride.into()) as i64 {
            0 => apart < size && -apart < other_size,
            period => apart.rem_euclid(period) < size || period - apart.rem_euclid(period) < other_size,
        }
    }
}

/// Sorted by object.
type Places = SmallVec<[(Object, Offsets); 1]>;

/// What follows from the places of one node.
#[derive(Clone, Copy)]
enum Rule<'m> {
    /// They flow to another node, moved by these offsets.
    Flow(usize, Offsets),
    Load(usize, Access),
    Store(usize, Access),
    Call(FuncId, &'m Inst),
}

pub struct PointsTo {
    places: Vec<Places>,
    /// The first node of each function that a kernel can reach. Its values come first, and then its results.
    first: FxHashMap<FuncId, usize>,
    /// The storage class of each module-scope variable that is pointed to.
    pub data: IndexMap<Value, StorageClass>,
    by_signature: FxHashMap<Type, Vec<FuncId>>,
    constants: FxHashMap<Value, usize>,
}

impl PointsTo {
    const NOTHING: usize = 0;
    const EXTERNAL: usize = 1;

    pub fn new(module: &Module, constants: &mut Constants) -> Result<Self> {
        let mut by_signature: FxHashMap<Type, Vec<FuncId>> = FxHashMap::default();
        for (id, function) in module.functions.iter() {
            function.signature.into_iter().for_each(|signature| by_signature.entry(signature).or_default().push(id));
        }
        let (first, data) = (FxHashMap::default(), IndexMap::new());
        let found = Self { places: Vec::new(), first, data, by_signature, constants: FxHashMap::default() };
        let mut solver = Solver { module, found, state: State::default() };
        solver.nodes(1);
        solver.seed(Object::External, Offsets::ANY);
        solver.connect(Self::EXTERNAL, Object::External, Span::ALL);
        for entry in &module.entry_points {
            solver.reach(entry.function);
        }
        solver.solve(constants)?;
        Ok(solver.found)
    }

    pub fn reaches(&self, function: FuncId) -> bool {
        self.first.contains_key(&function)
    }

    pub fn of(&self, function: FuncId, value: Value) -> &[(Object, Offsets)] {
        let node = match value.local() {
            Some(index) => self.first.get(&function).map(|first| first + index),
            None => self.constants.get(&value).copied(),
        };
        &self.places[node.unwrap_or(Self::NOTHING)]
    }

    /// Whether a pointer of this storage class can reach the object. Tool chains disagree on the class of constants.
    pub fn allows(&self, class: StorageClass, object: Object) -> bool {
        use StorageClass::*;
        match object {
            Object::External => !matches!(class, Function | Workgroup | Input),
            Object::Data(variable) => class == Generic || (class == Workgroup) == (self.data[&variable] == Workgroup),
            Object::Variable(..) => matches!(class, Function | Generic),
            Object::Function(_) => false,
        }
    }

    /// Whether the value can only be a function's pointer value, or null.
    pub fn is_function(&self, function: FuncId, value: Value) -> bool {
        let places = self.of(function, value);
        !places.is_empty() && places.iter().all(|place| matches!(place, (Object::Function(_), Offsets::ZERO)))
    }

    /// Where an indirect call with this pointer can go.
    pub fn targets(&self, function: FuncId, pointer: Value, signature: Type) -> Vec<FuncId> {
        let places = self.of(function, pointer);
        let has = |object| places.binary_search_by_key(&object, |place| place.0).is_ok();
        let candidates = self.by_signature.get(&signature).into_iter().flatten().copied();
        candidates.filter(|&target| has(Object::External) || has(Object::Function(target))).collect()
    }
}

#[derive(Default)]
struct State<'m> {
    rules: Vec<Vec<Rule<'m>>>,
    changed: VecDeque<usize>,
    queued: Vec<bool>,
    unread: Vec<FuncId>,
    /// For each span of an object: a node for what is stored there, and next to it one for what a load there gives.
    cells: FxHashMap<Object, IndexMap<Span, usize>>,
    copies: FxHashSet<(usize, usize)>,
    uninitialized: IndexSet<Value>,
}

struct Solver<'m> {
    module: &'m Module,
    found: PointsTo,
    state: State<'m>,
}

impl<'m> Solver<'m> {
    /// An object with more spans than this shares one among the rest, which bounds the work.
    const SPANS: usize = 1024;

    fn nodes(&mut self, count: usize) -> usize {
        let first = self.found.places.len();
        self.found.places.resize(first + count, Places::new());
        self.state.rules.resize(first + count, Vec::new());
        self.state.queued.resize(first + count, false);
        first
    }

    fn seed(&mut self, object: Object, offsets: Offsets) -> usize {
        if let Object::Data(variable) = object {
            let class = self.module.globals.get(variable).and_then(|it| self.module.globals.storage_class(it.ty?));
            if self.found.data.insert(variable, class.unwrap_or(StorageClass::CrossWorkgroup)).is_none() {
                self.state.uninitialized.insert(variable);
            }
        }
        let node = self.nodes(1);
        self.found.places[node].push((object, offsets));
        node
    }

    fn enqueue(&mut self, node: usize) {
        if !self.found.places[node].is_empty() && !std::mem::replace(&mut self.state.queued[node], true) {
            self.state.changed.push_back(node);
        }
    }

    fn rule(&mut self, node: usize, rule: Rule<'m>) {
        self.state.rules[node].push(rule);
        self.enqueue(node);
    }

    fn copy(&mut self, from: usize, to: usize) {
        if from != PointsTo::NOTHING && self.state.copies.insert((from, to)) {
            self.state.rules[from].push(Rule::Flow(to, Offsets::ZERO));
            self.flow(&self.found.places[from].clone(), to, Offsets::ZERO);
        }
    }

    fn flow(&mut self, places: &Places, to: usize, moved: Offsets) {
        let (known, mut changed) = (&mut self.found.places[to], false);
        for &(object, offsets) in places {
            let offsets = offsets.plus(moved);
            match known.binary_search_by_key(&object, |place| place.0) {
                Ok(at) => {
                    let joined = known[at].1.join(offsets);
                    changed |= std::mem::replace(&mut known[at].1, joined) != joined;
                }
                Err(at) => {
                    known.insert(at, (object, offsets));
                    changed = true;
                }
            }
        }
        if changed {
            self.enqueue(to);
        }
    }

    fn cell(&mut self, object: Object, span: Span) -> usize {
        let cells = self.state.cells.entry(object).or_default();
        let shared = span.0 == Offsets::ANY || cells.len() >= Self::SPANS && !cells.contains_key(&span);
        let span = if shared { Span::ALL } else { span };
        if let Some(&cell) = cells.get(&span) {
            return cell;
        }
        let cell = self.found.places.len();
        cells.insert(span, cell);
        let others: Vec<usize> =
            cells.iter().filter(|(other, _)| span.overlaps(**other)).map(|(_, &other)| other).collect();
        self.nodes(2);
        for other in others {
            self.copy(other, cell + 1);
            self.copy(cell, other + 1);
        }
        cell
    }

    /// Stores a node in an object.
    fn connect(&mut self, node: usize, object: Object, span: Span) {
        let cell = self.cell(object, span);
        self.copy(node, cell);
    }

    /// The first node of a function.
    fn reach(&mut self, id: FuncId) -> usize {
        if let Some(&first) = self.found.first.get(&id) {
            return first;
        }
        let function = &self.module.functions[id];
        let first = self.nodes(function.locals.len() + function.results.len());
        self.found.first.insert(id, first);
        self.state.unread.push(id);
        first
    }

    fn node(&mut self, function: FuncId, value: Value) -> usize {
        let globals = &self.module.globals;
        if let Some(index) = value.local() {
            return self.reach(function) + index;
        }
        if let Some(&node) = self.found.constants.get(&value) {
            return node;
        }
        let node = match globals.get(value).map(|global| &global.operands[..]) {
            Some(&[Operand::Function(function)]) => self.seed(Object::Function(function), Offsets::ZERO),
            _ if globals.bits(value) == Some(0) || globals.is_undef(value) => PointsTo::NOTHING,
            _ => PointsTo::EXTERNAL,
        };
        self.found.constants.insert(value, node);
        node
    }

    fn pass(&mut self, function: FuncId, values: impl IntoIterator<Item = Value>, to: impl IntoIterator<Item = usize>) {
        for (value, to) in values.into_iter().zip(to) {
            let from = self.node(function, value);
            self.copy(from, to);
        }
    }

    fn call(&mut self, caller: FuncId, call: &Inst, id: FuncId) {
        let (callee, first, own) = (&self.module.functions[id], self.reach(id), self.reach(caller));
        self.pass(caller, call.arguments(), nodes_of(first, &callee.params));
        let returned = (0..callee.results.len()).map(|n| first + callee.locals.len() + n);
        returned.zip(nodes_of(own, &call.results)).for_each(|(from, to)| self.copy(from, to));
    }

    fn read_function(&mut self, id: FuncId) {
        let (function, first) = (&self.module.functions[id], self.reach(id));
        let addresses = Addresses::new(&self.module.globals, function);
        let mut constructs = FxHashMap::default();
        function.body.each_node(&mut |node| match node {
            Node::Inst(inst) => self.read_inst(id, function, &addresses, inst),
            Node::Construct(construct) => {
                constructs.insert(construct.label, &**construct);
                self.pass(id, construct.head.uses().iter().copied(), nodes_of(first, construct.head.params()));
            }
        });
        function.body.each_region(&mut |region| {
            let values = region.end.values.iter().copied();
            match (region.end.jump, region.end.jump.label().and_then(|label| constructs.get(&label))) {
                (Jump::Exit(_), Some(construct)) => self.pass(id, values, nodes_of(first, &construct.results)),
                (Jump::Continue(_), Some(construct)) => self.pass(id, values, nodes_of(first, construct.head.params())),
                (Jump::Return, _) => {
                    self.pass(id, values, (0..function.results.len()).map(|n| first + function.locals.len() + n))
                }
                _ => {}
            }
        });
    }

    fn read_inst(&mut self, id: FuncId, function: &Function, addresses: &Addresses, inst: &'m Inst) {
        let globals = &self.module.globals;
        let operands: SmallVec<[usize; 4]> = inst.values().map(|value| self.node(id, value)).collect();
        let result = inst.result().map(|result| (self.node(id, result), function.locals.type_of(globals, result)));
        match (inst.op, &operands[..], result) {
            (Op::Call { callee, .. }, ..) => self.call(id, inst, callee),
            (Op::CallIndirect { .. }, &[pointer, ..], _) => self.rule(pointer, Rule::Call(id, inst)),
            (_, &[address, ref values @ ..], _) if Access::of(inst).is_some() => {
                let Some(access) = Access::of(inst) else { return };
                values.iter().for_each(|&value| self.rule(address, Rule::Store(value, access)));
                let Some((result, _)) = result else { return };
                self.rule(address, Rule::Load(result, access));
                // An atomic may compute with what it finds.
                if !values.is_empty() {
                    self.rule(result, Rule::Flow(result, Offsets::ANY));
                    self.copy(PointsTo::EXTERNAL, result);
                    self.rule(address, Rule::Store(result, access));
                }
            }
            (_, _, None | Some((_, Type::BOOL))) => {}
            (Op::Spv(ConvertPtrToU), _, Some((result, _))) => {
                let object = |variable: Value| {
                    variable.local().map_or(Object::Data(variable), |_| Object::Variable(id, variable))
                };
                let seed = self.seed(inst.value(0).map_or(Object::External, object), Offsets::ZERO);
                self.copy(seed, result);
            }
            (Op::Spv(PtrAccessChain), &[base, _], Some((result, _))) => {
                let Some(bytes) = inst.value(1) else { return };
                let Linear { offset, terms, .. } = addresses.sum(globals, bytes);
                let stride = terms.iter().fold(0, |stride, &(_, scale)| gcd(stride, (scale as i64).unsigned_abs()));
                self.rule(base, Rule::Flow(result, Offsets::new(offset as i64, stride)));
            }
            (Op::Spv(Select), [_, values @ ..], Some((result, _)))
            | (
                Op::Spv(CopyObject | Bitcast | UConvert | CompositeConstruct | CompositeExtract),
                values,
                Some((result, _)),
            ) => {
                values.iter().for_each(|&value| self.copy(value, result));
            }
            (_, values, Some((result, ty))) => {
                self.copy(PointsTo::EXTERNAL, result);
                if !matches!(globals.kind(ty), TypeKind::Float { .. }) {
                    let unknown = values.iter().filter(|&&value| value > PointsTo::EXTERNAL);
                    unknown.for_each(|&value| self.rule(value, Rule::Flow(result, Offsets::ANY)));
                }
            }
        }
    }

    fn initialize(&mut self, constants: &mut Constants, variable: Value) -> Result<()> {
        let (data, object) = (constants.data(&self.module.globals, variable)?, Object::Data(variable));
        if data.pointers.is_empty() {
            if data.imported || !data.bytes.is_empty() {
                self.connect(PointsTo::EXTERNAL, object, Span::ALL);
            }
            return Ok(());
        }
        let at = |offset: u32, size| Span(Offsets::new(offset.into(), 0), size);
        for offset in (0..data.bytes.len() as u32).step_by(4).filter(|&offset| data.plain(offset, 4) != 0) {
            self.connect(PointsTo::EXTERNAL, object, at(offset, 4));
        }
        for (&offset, &pointer) in &data.pointers {
            let seed = match pointer {
                Scalar::Address(variable, start) => self.seed(Object::Data(variable), Offsets::new(start as i64, 0)),
                Scalar::Function(function) => self.seed(Object::Function(function), Offsets::ZERO),
                _ => PointsTo::EXTERNAL,
            };
            self.connect(seed, object, at(offset, 8));
        }
        Ok(())
    }

    fn solve(&mut self, constants: &mut Constants) -> Result<()> {
        loop {
            if let Some(function) = self.state.unread.pop() {
                self.read_function(function);
            } else if let Some(variable) = self.state.uninitialized.pop() {
                self.initialize(constants, variable)?;
            } else if let Some(node) = self.state.changed.pop_front() {
                self.state.queued[node] = false;
                let places = self.found.places[node].clone();
                (0..self.state.rules[node].len()).for_each(|n| self.apply(self.state.rules[node][n], &places));
            } else {
                return Ok(());
            }
        }
    }

    fn apply(&mut self, rule: Rule<'m>, places: &Places) {
        match rule {
            Rule::Flow(to, moved) => self.flow(places, to, moved),
            Rule::Load(other, access) | Rule::Store(other, access) => {
                for &(object, offsets) in places {
                    if !self.found.allows(access.class, object) {
                        continue;
                    }
                    let cell = self.cell(object, Span(offsets, access.size));
                    if matches!(rule, Rule::Load(..)) { self.copy(cell + 1, other) } else { self.copy(other, cell) }
                }
            }
            Rule::Call(caller, call) => {
                let (Op::CallIndirect { targets, .. }, Some(pointer)) = (call.op, call.value(0)) else { return };
                let signature = self.module.globals[targets].signature;
                self.found
                    .targets(caller, pointer, signature)
                    .into_iter()
                    .for_each(|target| self.call(caller, call, target));
            }
        }
    }
}

fn nodes_of(first: usize, values: &[Value]) -> impl Iterator<Item = usize> + '_ {
    values.iter().filter_map(move |value| Some(first + value.local()?))
}

//! Spells a random program in SPIR-V, without the compiler's writer, so that the front end is under test too.

use fastrand::Rng;
use vkfp_ir::spv::{self, Op::*};
use vkfp_ir::{
    Construct, FuncId, Function, Globals, Head, Inst, Jump, Label, Meta, Module, Node, Op, Operand, Region, Type,
    Value, grammar,
};

/// `None` if the module has what only the IR can say. The blocks come in an order that depends on `rng`.
pub fn assemble(module: &Module, rng: &mut Rng) -> Option<Vec<u32>> {
    let mut globals = module.globals.clone();
    let declared = |(_, function): (FuncId, &Function)| {
        let params: Vec<Type> = function.params.iter().map(|&param| function.locals.type_of(&globals, param)).collect();
        globals.function_type(function.results.first().copied().unwrap_or(Type::VOID), params)
    };
    let types: Vec<Type> = module.functions.iter().map(declared).collect();
    let next = (1 + globals.len() + module.functions.bound()) as u32;
    let mut out =
        Assembler { globals: &globals, next, first_local: 0, decorations: vec![], blocks: vec![], open: vec![] };
    let (mut declarations, mut code) = (Vec::new(), Vec::new());
    for (id, global) in globals.iter() {
        let id = out.id(Value::from(id).into());
        out.decorate(id, &global.meta);
        declarations
            .extend(words(global.op, global.ty.map(ty).into_iter().chain([id]).chain(out.ids(&global.operands))));
    }
    for ((id, function), function_type) in module.functions.iter().zip(types) {
        code.extend(out.function(id, function, function_type, rng)?);
    }
    let header = out.header(module);
    Some([header, out.decorations, declarations, code].concat())
}

fn words(op: spv::Op, operands: impl IntoIterator<Item = u32>) -> Vec<u32> {
    let mut words: Vec<u32> = [0].into_iter().chain(operands).collect();
    words[0] = (words.len() as u32) << 16 | op as u32;
    words
}

fn ty(ty: Type) -> u32 {
    ty.0.0 + 1
}

struct Assembler<'a> {
    globals: &'a Globals,
    next: u32,
    first_local: u32,
    decorations: Vec<u32>,
    blocks: Vec<Vec<u32>>,
    /// The constructs round this place, each with the id of its merge block. A loop's continue target is the next id.
    open: Vec<(&'a Construct, u32)>,
}

impl<'a> Assembler<'a> {
    fn fresh(&mut self, count: usize) -> u32 {
        self.next += count as u32;
        self.next - count as u32
    }

    fn id(&self, operand: Operand) -> u32 {
        match (operand, operand.global()) {
            (_, Some(id)) => id.0 + 1,
            (Operand::Literal(word), _) => word,
            (Operand::Function(id), _) => 1 + self.globals.len() as u32 + id.0,
            _ => self.first_local + operand.value().and_then(Value::local).unwrap_or(0) as u32,
        }
    }

    fn ids(&self, operands: &[Operand]) -> Vec<u32> {
        operands.iter().map(|&operand| self.id(operand)).collect()
    }

    fn header(&self, module: &Module) -> Vec<u32> {
        let mut header = vec![spv::MAGIC_NUMBER, module.version, 0, self.next, 0];
        for &capability in module.capabilities.iter().chain(&[spv::Capability::FunctionPointersINTEL]) {
            header.extend(words(Capability, [capability as u32]));
        }
        header.extend(words(Extension, grammar::string_words("SPV_INTEL_function_pointers")));
        header.extend(words(MemoryModel, [module.addressing as u32, module.memory_model as u32]));
        let entry = &module.entry_points[0];
        let main = self.id(Operand::Function(entry.function));
        let interface = entry.interface.iter().map(|&variable| self.id(variable.into()));
        header.extend(words(
            EntryPoint,
            [entry.model as u32, main].into_iter().chain(grammar::string_words(&entry.name)).chain(interface),
        ));
        for mode in &entry.modes {
            header.extend(words(ExecutionMode, [main, mode.mode as u32].into_iter().chain(self.ids(&mode.operands))));
        }
        for (id, function) in module.functions.iter() {
            header.extend(words(
                Name,
                [self.id(Operand::Function(id))].into_iter().chain(grammar::string_words(&function.name)),
            ));
        }
        header
    }

    fn decorate(&mut self, id: u32, meta: &Meta) {
        for decoration in &meta.decorations {
            let operands = [id]
                .into_iter()
                .chain(decoration.member)
                .chain([decoration.kind as u32])
                .chain(self.ids(&decoration.operands));
            self.decorations
                .extend(words(if decoration.member.is_some() { MemberDecorate } else { Decorate }, operands));
        }
    }

    /// The result type and the result id.
    fn define(&mut self, function: &Function, value: Value) -> [u32; 2] {
        function.locals.meta(value).into_iter().for_each(|meta| self.decorate(self.id(value.into()), meta));
        [ty(function.locals.type_of(self.globals, value)), self.id(value.into())]
    }

    fn emit(&mut self, op: spv::Op, operands: impl IntoIterator<Item = u32>) {
        if op == spv::Op::Label {
            self.blocks.push(Vec::new());
        }
        self.blocks.last_mut().expect("a function starts with a label").extend(words(op, operands));
    }

    fn function(&mut self, id: FuncId, function: &'a Function, declared: Type, rng: &mut Rng) -> Option<Vec<u32>> {
        if function.address.is_some() {
            return None;
        }
        self.first_local = self.fresh(function.locals.len());
        let result = ty(function.results.first().copied().unwrap_or(Type::VOID));
        let mut code = words(spv::Op::Function, [result, self.id(Operand::Function(id)), 0, ty(declared)]);
        function.params.iter().for_each(|&param| code.extend(words(FunctionParameter, self.define(function, param))));
        let entry = self.fresh(1);
        self.emit(spv::Op::Label, [entry]);
        for &variable in &function.locals.variables {
            let [ty, id] = self.define(function, variable);
            self.emit(Variable, [ty, id, spv::StorageClass::Function as u32]);
        }
        self.region(function, &function.body)?;
        if rng.bool() {
            rng.shuffle(&mut self.blocks[1..]);
        }
        code.extend(self.blocks.drain(..).flatten().chain(words(FunctionEnd, [])));
        Some(code)
    }

    fn region(&mut self, function: &'a Function, region: &'a Region) -> Option<()> {
        for node in &region.nodes {
            match node {
                Node::Inst(inst) => self.inst(function, inst)?,
                Node::Construct(construct) => self.construct(function, construct)?,
            }
        }
        match (region.end.jump, &region.end.values[..]) {
            (Jump::Exit(label), []) => self.emit(Branch, [self.merge_of(label)?]),
            (Jump::Continue(label), []) => self.emit(Branch, [self.merge_of(label)? + 1]),
            (Jump::Return, []) => self.emit(Return, []),
            (Jump::Return, &[value]) => self.emit(ReturnValue, [self.id(value.into())]),
            _ => return None,
        }
        Some(())
    }

    /// `None` if structured SPIR-V cannot jump there from here.
    fn merge_of(&self, label: Label) -> Option<u32> {
        let index = self.open.iter().rposition(|open| open.0.label == label)?;
        let (target, merge) = self.open[index];
        let may_cross = |inner: &(&Construct, u32)| match (&inner.0.head, &target.head) {
            (Head::If(_), Head::Switch { .. }) => true,
            (inner, outer) => outer.is_loop() && !inner.is_loop(),
        };
        self.open[index + 1..].iter().all(may_cross).then_some(merge)
    }

    fn inst(&mut self, function: &Function, inst: &Inst) -> Option<()> {
        let (op, callee) = match inst.op {
            Op::Spv(op) => (op, None),
            Op::Call { callee, .. } => (FunctionCall, Some(self.id(Operand::Function(callee)))),
            Op::CallIndirect { .. } => (FunctionPointerCallINTEL, None),
            Op::DeclareStack { .. } => return Some(()),
            _ => return None,
        };
        let result = match inst.result() {
            Some(result) => Some(self.define(function, result)),
            None => inst.op.is_call().then(|| [ty(Type::VOID), self.fresh(1)]),
        };
        self.emit(op, result.into_iter().flatten().chain(callee).chain(self.ids(&inst.operands)));
        Some(())
    }

    fn construct(&mut self, function: &'a Function, construct: &'a Construct) -> Option<()> {
        let merge = self.fresh(3 + construct.regions.len());
        let (latch, header, first) = (merge + 1, merge + 2, merge + 3);
        let control = construct.head.uses().first().map(|&value| self.id(value.into()));
        match &construct.head {
            Head::If(_) => {
                self.emit(SelectionMerge, [merge, 0]);
                self.emit(BranchConditional, [control?, first, first + 1]);
            }
            Head::Switch { cases, .. } => {
                let pairs = (first..)
                    .zip(cases)
                    .flat_map(|(label, keys)| keys.iter().flat_map(move |&key| [key as u32, label]));
                self.emit(SelectionMerge, [merge, 0]);
                self.emit(Switch, [control?, first + cases.len() as u32].into_iter().chain(pairs));
            }
            Head::Loop { params, .. } if params.is_empty() => {
                self.emit(Branch, [header]);
                self.emit(spv::Op::Label, [header]);
                self.emit(LoopMerge, [merge, latch, 0]);
                self.emit(Branch, [first]);
            }
            _ => return None,
        }
        self.open.push((construct, merge));
        for (label, region) in (first..).zip(&construct.regions) {
            self.emit(spv::Op::Label, [label]);
            self.region(function, region)?;
        }
        self.open.pop();
        if construct.head.is_loop() {
            self.emit(spv::Op::Label, [latch]);
            self.emit(Branch, [header]);
        }
        self.emit(spv::Op::Label, [merge]);
        construct.results.is_empty().then_some(())
    }
}

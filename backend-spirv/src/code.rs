//! Writes a function whose jumps are legal as blocks and phis.

use smallvec::SmallVec;
use vkfp_ir::{
    Construct, Error, FuncId, Function, Head, Inst, Jump, Label, Location, Node, Op, Operand, Region, Result, Type,
    Value, Values, grammar, spv,
};

use crate::writer::Writer;

type Words = SmallVec<[u32; 8]>;

impl Writer<'_> {
    pub fn function(&mut self, id: FuncId, function: &Function, ty: Type) -> Result<()> {
        let own = self.function_id(id);
        self.name(own, &function.name);
        self.describe(own, &function.meta)?;
        let result = self.global(function.results.first().unwrap_or(&Type::VOID).0);
        let ty = self.global(ty.0);
        self.code.add(spv::Op::Function, [result, own, function.control, ty]);
        let mut code = Code {
            writer: self,
            function,
            ids: vec![0; function.locals.len()],
            targets: vec![Target::default(); function.locals.label_count()],
            block: 0,
            line: None,
        };
        for &param in &function.params {
            code.declare(spv::Op::FunctionParameter, param, None)?;
        }
        let entry = code.writer.fresh();
        code.start(entry);
        for &variable in &function.locals.variables {
            code.declare(spv::Op::Variable, variable, Some(spv::StorageClass::Function as u32))?;
        }
        code.region(&function.body)?;
        self.code.add(spv::Op::FunctionEnd, []);
        Ok(())
    }
}

/// The blocks of a construct.
#[derive(Clone, Default)]
struct Target {
    merge: u32,
    continuing: u32,
    /// Each block that branches to `merge`, with the values that it brings.
    exits: Vec<(u32, Values)>,
}

struct Code<'w, 'a> {
    writer: &'w mut Writer<'a>,
    function: &'w Function,
    ids: Vec<u32>,
    targets: Vec<Target>,
    block: u32,
    /// The location that the last `OpLine` of this block gave.
    line: Option<Location>,
}

impl Code<'_, '_> {
    fn add(&mut self, op: spv::Op, words: impl IntoIterator<Item = u32>) {
        self.writer.code.add(op, words);
    }

    fn start(&mut self, block: u32) {
        self.add(spv::Op::Label, [block]);
        (self.block, self.line) = (block, None);
    }

    fn id(&mut self, value: Value) -> u32 {
        let Some(index) = value.local() else { return value.global().map_or(0, |id| self.writer.global(id)) };
        if self.ids[index] == 0 {
            self.ids[index] = self.writer.fresh();
        }
        self.ids[index]
    }

    fn type_of(&self, value: Value) -> Type {
        self.function.locals.type_of(self.writer.globals, value)
    }

    /// The result type and id of the instruction that defines a value.
    fn result(&mut self, value: Value) -> [u32; 2] {
        [self.writer.global(self.type_of(value).0), self.id(value)]
    }

    fn decorate(&mut self, value: Value, applies: impl Fn(spv::Decoration) -> bool) -> Result<()> {
        let decorations = self.function.locals.meta(value).map_or(&[][..], |meta| &meta.decorations);
        let id = self.id(value);
        decorations.iter().filter(|each| applies(each.kind)).try_for_each(|each| self.writer.decorate(id, each))
    }

    fn declare(&mut self, op: spv::Op, value: Value, class: Option<u32>) -> Result<()> {
        let head = self.result(value);
        self.add(op, head.into_iter().chain(class));
        let meta = self.function.locals.meta(value).map(|meta| &**meta);
        self.writer.declare_aliasing(head[1], self.type_of(value), meta)?;
        self.function.locals.name(value).into_iter().for_each(|name| self.writer.name(head[1], name));
        self.decorate(value, |kind| !describes_computation(kind))
    }

    fn phi(&mut self, result: Value, incoming: impl Iterator<Item = (Value, u32)>) -> Result<()> {
        let mut words = Words::from_slice(&self.result(result));
        incoming.for_each(|(value, block)| words.extend([self.id(value), block]));
        self.add(spv::Op::Phi, words);
        self.decorate(result, |kind| !describes_computation(kind) && !describes_memory(kind))
    }

    fn set_line(&mut self, location: Location) {
        let source = &self.writer.globals[location];
        let line = Some(location).filter(|_| source.line != 0);
        match line {
            _ if line == self.line => {}
            Some(_) => {
                let file = self.writer.file(&source.file);
                self.add(spv::Op::Line, [file, source.line, 0]);
            }
            None => self.add(spv::Op::NoLine, []),
        }
        self.line = line;
    }

    fn inst(&mut self, inst: &Inst) -> Result<()> {
        let (op, leading): (spv::Op, Words) = match inst.op {
            Op::Spv(spv::Op::LifetimeStart | spv::Op::LifetimeStop) | Op::DeclareStack { .. } => return Ok(()),
            Op::Spv(op) => (op, Words::new()),
            Op::Glsl(op) => (spv::Op::ExtInst, Words::from_slice(&[self.writer.glsl(), op as u32])),
            Op::Call { callee, .. } => (spv::Op::FunctionCall, Words::from_slice(&[self.writer.function_id(callee)])),
            Op::OpenCl(op) => return Err(Error::unsupported(format!("Vulkan has no OpenCL.std {op:?}"))),
            Op::CallIndirect { .. } => return Err(Error::internal("an indirect call was not lowered")),
        };
        self.set_line(inst.location);
        let mut words = Words::new();
        if let Some(result) = inst.result() {
            words.extend(self.result(result));
            self.decorate(result, |kind| !describes_memory(kind))?;
        } else if grammar::result_words(op).1 {
            words.extend([self.writer.global(Type::VOID.0), self.writer.fresh()]);
        }
        words.extend(leading);
        words.extend(inst.operands.iter().map(|&operand| match operand {
            Operand::Value(value) => self.id(value),
            Operand::Type(ty) => self.writer.global(ty.0),
            Operand::Function(function) => self.writer.function_id(function),
            Operand::Literal(word) => word,
        }));
        self.add(op, words);
        Ok(())
    }

    /// Records that the current block leaves a construct, and gives the block that it goes to.
    fn exit(&mut self, label: Label, values: &Values) -> u32 {
        let target = &mut self.targets[label.index()];
        target.exits.push((self.block, values.clone()));
        target.merge
    }

    fn region(&mut self, region: &Region) -> Result<()> {
        for node in &region.nodes {
            match node {
                Node::Inst(inst) => self.inst(inst)?,
                Node::Construct(construct) => self.construct(construct)?,
            }
        }
        let (op, words): (spv::Op, Words) = match region.end.jump {
            Jump::Exit(label) => (spv::Op::Branch, Words::from_slice(&[self.exit(label, &region.end.values)])),
            Jump::Continue(label) => (spv::Op::Branch, Words::from_slice(&[self.targets[label.index()].continuing])),
            Jump::Return if region.end.values.is_empty() => (spv::Op::Return, Words::new()),
            Jump::Return => (spv::Op::ReturnValue, Words::from_slice(&[self.id(region.end.values[0])])),
            Jump::Stop(op) => (op, region.end.values.iter().map(|&value| self.id(value)).collect()),
            Jump::Unreachable => (spv::Op::Unreachable, Words::new()),
            Jump::Fault(..) => return Err(Error::internal("a fault was not lowered")),
        };
        self.add(op, words);
        Ok(())
    }

    fn construct(&mut self, construct: &Construct) -> Result<()> {
        let (label, merge) = (construct.label, self.writer.fresh());
        self.targets[label.index()].merge = merge;
        let mut hints: Words = construct.hints.iter().filter_map(|hint| hint.literal()).collect();
        hints.resize(hints.len().max(1), 0);
        match &construct.head {
            Head::Block => return Err(Error::internal("a block was not lowered")),
            Head::Loop { params, inits } => self.repeat(construct, params, inits, hints)?,
            Head::If(selector) | Head::Switch { selector, .. } => self.select(construct, *selector, hints)?,
        }
        self.start(merge);
        let exits = std::mem::take(&mut self.targets[label.index()].exits);
        for (n, &result) in construct.results.iter().enumerate() {
            if exits.is_empty() {
                let head = self.result(result);
                self.add(spv::Op::Undef, head);
            } else {
                self.phi(result, exits.iter().map(|(block, values)| (values[n], *block)))?;
            }
        }
        Ok(())
    }

    fn select(&mut self, construct: &Construct, selector: Value, hints: Words) -> Result<()> {
        let (mut targets, mut arms) = (Vec::new(), Vec::new());
        let mut direct: SmallVec<[Label; 2]> = SmallVec::new();
        for arm in &construct.regions {
            match (arm.end.jump, &construct.head) {
                (Jump::Exit(label), Head::If(_)) if arm.nodes.is_empty() && !direct.contains(&label) => {
                    direct.push(label);
                    targets.push(self.exit(label, &arm.end.values));
                }
                _ => {
                    let block = self.writer.fresh();
                    targets.push(block);
                    arms.push((block, arm));
                }
            }
        }
        // A conditional break needs no merge, and drivers know that shape best.
        if direct.len() < 2 {
            self.add(
                spv::Op::SelectionMerge,
                std::iter::once(self.targets[construct.label.index()].merge).chain(hints),
            );
        }
        let mut words = vec![self.id(selector)];
        if let Head::Switch { cases, .. } = &construct.head {
            let (width, is_signed) = match self.writer.globals.kind(self.type_of(selector)) {
                vkfp_ir::TypeKind::Int { width, signed } => (width, signed),
                _ => (32, false),
            };
            words.extend(targets.last());
            for (values, &target) in cases.iter().zip(&targets) {
                for &value in values {
                    let unused = if is_signed { 64 - width } else { 0 };
                    let value = (value as i64) << unused >> unused;
                    words.extend([value as u32].into_iter().chain((width > 32).then_some((value >> 32) as u32)));
                    words.push(target);
                }
            }
            self.add(spv::Op::Switch, words);
        } else {
            self.add(spv::Op::BranchConditional, words.into_iter().chain(targets));
        }
        arms.into_iter().try_for_each(|(block, arm)| {
            self.start(block);
            self.region(arm)
        })
    }

    fn repeat(&mut self, construct: &Construct, params: &[Value], inits: &[Value], hints: Words) -> Result<()> {
        let (before, body) = (self.block, &construct.regions[0]);
        let [header, first, continuing] = [(); 3].map(|()| self.writer.fresh());
        self.targets[construct.label.index()].continuing = continuing;
        self.add(spv::Op::Branch, [header]);
        self.start(header);
        let nexts = if body.end.jump == Jump::Continue(construct.label) { &body.end.values[..] } else { inits };
        for ((&param, &init), &next) in params.iter().zip(inits).zip(nexts) {
            self.phi(param, [(init, before), (next, continuing)].into_iter())?;
        }
        self.add(
            spv::Op::LoopMerge,
            [self.targets[construct.label.index()].merge, continuing].into_iter().chain(hints),
        );
        self.add(spv::Op::Branch, [first]);
        self.start(first);
        self.region(body)?;
        self.start(continuing);
        self.add(spv::Op::Branch, [header]);
        Ok(())
    }
}

/// Passes move values between parameters, phis and instructions, and not every decoration fits all three.
fn describes_computation(kind: spv::Decoration) -> bool {
    use spv::Decoration::*;
    matches!(kind, NoContraction | NoSignedWrap | NoUnsignedWrap | FPRoundingMode | FPFastMathMode)
}

fn describes_memory(kind: spv::Decoration) -> bool {
    use spv::Decoration::*;
    matches!(
        kind,
        Aliased | Restrict | AliasedPointer | RestrictPointer | NonWritable | NonReadable | Coherent | Volatile
    )
}

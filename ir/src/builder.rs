//! Appends instructions and constructs to a region.

use crate::{
    Construct, End, Function, Globals, Head, Inst, Jump, Label, Locals, Location, Node, Op, Operand, Region, Type,
    TypeKind, Value, Values, spv,
};

pub struct Builder<'a> {
    pub globals: &'a mut Globals,
    pub locals: &'a mut Locals,
    /// The region so far.
    pub nodes: Vec<Node>,
    /// Given to new instructions.
    pub location: Location,
}

impl<'a> Builder<'a> {
    pub fn new(globals: &'a mut Globals, locals: &'a mut Locals) -> Self {
        Self { globals, locals, nodes: Vec::new(), location: Location::default() }
    }

    /// Replaces each instruction of a function by what `rewrite` builds. To keep one, push it.
    pub fn rewrite(globals: &mut Globals, function: &mut Function, mut rewrite: impl FnMut(&mut Builder<'_>, Inst)) {
        Builder::new(globals, &mut function.locals).rewrite_region(&mut function.body, &mut rewrite);
    }

    /// [`Builder::rewrite`] for one region and those in it, in program order.
    pub fn rewrite_region(&mut self, region: &mut Region, rewrite: &mut impl FnMut(&mut Builder<'_>, Inst)) {
        let outer = std::mem::replace(&mut self.nodes, Vec::with_capacity(region.nodes.len()));
        for mut node in region.nodes.drain(..) {
            if let Node::Inst(inst) = node {
                self.location = inst.location;
                rewrite(self, inst);
            } else {
                node.regions_mut().iter_mut().for_each(|inner| self.rewrite_region(inner, rewrite));
                self.nodes.push(node);
            }
        }
        region.nodes = std::mem::replace(&mut self.nodes, outer);
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.locals.type_of(self.globals, value)
    }

    pub fn u32(&mut self, number: u32) -> Value {
        self.globals.u32(number)
    }

    pub fn push(&mut self, inst: Inst) {
        self.nodes.push(Node::Inst(inst));
    }

    /// An instruction that defines values which already exist.
    pub fn define(&mut self, results: &[Value], op: impl Into<Op>, operands: impl IntoIterator<Item = Operand>) {
        let (results, operands) = (Values::from_slice(results), operands.into_iter().collect());
        self.push(Inst { op: op.into(), results, operands, location: self.location });
    }

    /// Defines `result` as `value`. Folding removes the copy.
    pub fn copy(&mut self, result: Value, value: Value) {
        self.define(&[result], spv::Op::CopyObject, [value.into()]);
    }

    /// An instruction with a result and operands of any kind.
    pub fn inst(&mut self, op: impl Into<Op>, ty: Type, operands: impl IntoIterator<Item = Operand>) -> Value {
        let result = self.locals.value(ty);
        self.define(&[result], op, operands);
        result
    }

    /// An instruction with a result, whose operands are all values.
    pub fn op(&mut self, op: impl Into<Op>, ty: Type, values: &[Value]) -> Value {
        self.inst(op, ty, values.iter().copied().map(Operand::Value))
    }

    /// An instruction without a result, whose operands are all values.
    pub fn effect(&mut self, op: impl Into<Op>, values: &[Value]) {
        self.define(&[], op, values.iter().copied().map(Operand::Value));
    }

    /// An operation whose result has the type of `left`.
    pub fn binary(&mut self, op: spv::Op, left: Value, right: Value) -> Value {
        self.op(op, self.type_of(left), &[left, right])
    }

    /// [`Builder::binary`] with a constant of the same type on the right.
    pub fn binary_with(&mut self, op: spv::Op, left: Value, right: u64) -> Value {
        let right = self.globals.constant(self.type_of(left), right);
        self.binary(op, left, right)
    }

    /// Compares a scalar with a constant.
    pub fn compare_with(&mut self, op: spv::Op, left: Value, right: u64) -> Value {
        let right = self.globals.constant(self.type_of(left), right);
        self.op(op, Type::BOOL, &[left, right])
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.op(spv::Op::Select, self.type_of(then), &[condition, then, otherwise])
    }

    /// A new value with the type, name and decorations of another.
    pub fn like(&mut self, value: Value) -> Value {
        self.locals.value_with(self.type_of(value), self.locals.meta(value).cloned())
    }

    /// Defines `result` as undefined.
    pub fn leave_undefined(&mut self, result: Value) {
        let undefined = self.globals.undef(self.type_of(result));
        self.copy(result, undefined);
    }

    /// Makes a variable's contents undefined from here on.
    pub fn start_lifetime(&mut self, variable: Value) {
        self.define(&[], spv::Op::LifetimeStart, [variable.into(), Operand::Literal(0)]);
    }

    /// A direct call with new results, not yet pushed.
    pub fn call(&mut self, callee: crate::FuncId, results: &[Type], arguments: &[Value]) -> Inst {
        Inst {
            op: Op::Call { callee, flags: crate::CallFlags::empty() },
            results: results.iter().map(|&ty| self.locals.value(ty)).collect(),
            operands: arguments.iter().copied().map(Operand::Value).collect(),
            location: self.location,
        }
    }

    /// A subgroup operation whose result has the type of `like`.
    pub fn subgroup(&mut self, op: spv::Op, operands: &[Operand], like: Value) -> Value {
        let scope = self.u32(spv::Scope::Subgroup as u32);
        self.inst(op, self.type_of(like), std::iter::once(scope.into()).chain(operands.iter().copied()))
    }

    pub fn variable(&mut self, pointee: Type) -> Value {
        self.locals.variable(self.globals, pointee)
    }

    pub fn load(&mut self, pointer: Value) -> Value {
        let pointee = self.globals.pointee(self.type_of(pointer)).unwrap_or(Type::VOID);
        self.op(spv::Op::Load, pointee, &[pointer])
    }

    pub fn store(&mut self, pointer: Value, value: Value) {
        self.effect(spv::Op::Store, &[pointer, value]);
    }

    /// A pointer to a part of what `base` points to. Indices into structs are constants.
    pub fn access(&mut self, base: Value, indices: &[Value]) -> Value {
        let TypeKind::Pointer { class, mut pointee } = self.globals.kind(self.type_of(base)) else { return base };
        for &index in indices {
            let member = self.globals.bits(index).unwrap_or(0) as u32;
            pointee = self.globals.part_type(pointee, member).unwrap_or(Type::VOID);
        }
        let ty = self.globals.pointer_type(class, pointee);
        self.inst(spv::Op::AccessChain, ty, std::iter::once(&base).chain(indices).map(|&value| value.into()))
    }

    pub fn extract(&mut self, composite: Value, index: u32) -> Value {
        let ty = self.globals.part_type(self.type_of(composite), index).unwrap_or(Type::VOID);
        self.inst(spv::Op::CompositeExtract, ty, [composite.into(), Operand::Literal(index)])
    }

    /// Builds a region of its own, for a construct. `build` gives its end.
    pub fn region(&mut self, build: impl FnOnce(&mut Self) -> End) -> Region {
        let outer = std::mem::take(&mut self.nodes);
        let end = build(self);
        Region { nodes: std::mem::replace(&mut self.nodes, outer), end }
    }

    /// Adds to a finished region. `build` gets its end, and gives the new one.
    pub fn extend(&mut self, region: &mut Region, build: impl FnOnce(&mut Self, End) -> End) {
        let added = self.region(|b| build(b, std::mem::take(&mut region.end)));
        region.nodes.extend(added.nodes);
        region.end = added.end;
    }

    /// Ends the region so far, and starts an empty one.
    pub fn finish(&mut self, end: impl Into<End>) -> Region {
        Region { nodes: std::mem::take(&mut self.nodes), end: end.into() }
    }

    /// Appends a construct with new results of the given types.
    pub fn construct(&mut self, label: Label, types: &[Type], head: Head, regions: Vec<Region>) -> Vec<Value> {
        let results: Vec<Value> = types.iter().map(|&ty| self.locals.value(ty)).collect();
        self.nodes.push(Construct::new(label, results.clone(), head, regions).into());
        results
    }

    /// An `if` whose arms both give values of `types`.
    pub fn if_else(
        &mut self,
        condition: Value,
        types: &[Type],
        then: impl FnOnce(&mut Self) -> Vec<Value>,
        otherwise: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        let label = self.locals.label();
        let then = self.region(|b| Jump::Exit(label).with(then(b)));
        let otherwise = self.region(|b| Jump::Exit(label).with(otherwise(b)));
        self.construct(label, types, Head::If(condition), vec![then, otherwise])
    }

    /// An `if` without an else or results.
    pub fn if_then(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        let label = self.locals.label();
        let then = self.region(|b| {
            then(b);
            Jump::Exit(label).into()
        });
        self.construct(label, &[], Head::If(condition), vec![then, Jump::Exit(label).into()]);
    }

    /// An `if` whose one arm does not come back.
    pub fn leave_if(&mut self, condition: Value, then: impl FnOnce(&mut Self) -> End) {
        let label = self.locals.label();
        let then = self.region(then);
        self.construct(label, &[], Head::If(condition), vec![then, Jump::Exit(label).into()]);
    }

    /// A loop with results of `types`. `body` gets the loop's label and parameters, and gives the body's end.
    pub fn repeat(
        &mut self,
        inits: &[Value],
        types: &[Type],
        body: impl FnOnce(&mut Self, Label, &[Value]) -> End,
    ) -> Vec<Value> {
        let label = self.locals.label();
        let params: Vec<Value> = inits.iter().map(|&init| self.locals.value(self.type_of(init))).collect();
        let region = self.region(|b| body(b, label, &params));
        self.construct(label, types, Head::Loop { params, inits: inits.to_vec() }, vec![region])
    }
}

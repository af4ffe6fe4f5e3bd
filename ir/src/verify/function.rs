//! The rules for scopes, labels, jumps and calls.

use rustc_hash::{FxHashMap, FxHashSet};

use super::globals::{check_meta, check_operand, is_data};
use super::{Typed, Types, arithmetic, composite, memory, require, syntax};
use crate::{
    CallFlags, Construct, End, Error, FuncId, Function, Head, Inst, Jump, Locals, Location, Module, Node, Op, Operand,
    Region, Result, TargetSetId, Type, TypeKind, Value, limits, spv, text,
};

/// Parameter types and result types.
type Shape = (Vec<Type>, Vec<Type>);

pub(super) fn check_all(module: &Module, types: Types<'_>) -> Result<()> {
    let mut shapes = vec![Shape::default(); module.functions.bound()];
    for (id, function) in module.functions.iter() {
        let known = function.params.iter().all(|param| param.local().is_some_and(|n| n < function.locals.len()));
        require!(known, "a parameter of `{}` is not a value of that function", function.name);
        let params = function.params.iter().map(|&param| function.locals.type_of(types.globals, param));
        shapes[id.index()] = (params.collect(), function.results.clone());
    }
    let (mut sets, mut signatures) = (FxHashMap::default(), FxHashMap::default());
    for (id, function) in module.functions.iter() {
        if let Some(signature) = function.signature {
            let first = signatures.entry(signature).or_insert_with(|| shapes[id.index()].clone());
            same_shape(types, &shapes[id.index()], first).map_err(|error| in_function(function, error))?;
        }
    }
    for (id, function) in module.functions.iter() {
        let mut checker = Checker {
            module,
            types,
            shapes: &shapes,
            sets: &mut sets,
            signatures: &mut signatures,
            id,
            function,
            scopes: vec![Scope::Undefined; function.locals.len()],
            labels: vec![(false, None); function.locals.label_count()],
            depth: 0,
        };
        checker.function().map_err(|error| in_function(function, error))?;
    }
    Ok(())
}

fn in_function(function: &Function, error: Error) -> Error {
    error.at(format_args!("function `{}`", function.name))
}

fn same_shape(types: Types<'_>, found: &Shape, wanted: &Shape) -> Result<()> {
    types.expect_all("a target's parameter", found.0.iter().copied(), &wanted.0)?;
    types.expect_all("a target's result", found.1.iter().copied(), &wanted.1)
}

/// The operation of an `OpSpecConstantOp`.
pub(super) fn check_detached(types: Types<'_>, op: spv::Op, ty: Type, operands: &[Operand]) -> Result<()> {
    let mut locals = Locals::default();
    let results = [locals.value(ty)].into_iter().collect();
    let inst = Inst { op: op.into(), results, operands: operands.into(), location: Location::default() };
    check_operation(Typed { types, locals: &locals, inst: &inst })
}

fn check_operation(typed: Typed<'_>) -> Result<()> {
    syntax::check_inst(typed.inst)?;
    if let Op::Spv(op) = typed.inst.op {
        memory::check(typed, op)?;
        composite::check(typed, op)?;
    }
    arithmetic::check(typed)
}

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Undefined,
    Visible,
    Left,
}

struct Checker<'a, 'b> {
    module: &'a Module,
    types: Types<'a>,
    shapes: &'a [Shape],
    /// The target sets checked so far.
    sets: &'b mut FxHashMap<TargetSetId, Shape>,
    /// Passes change parameters, so the first function or call with a signature says what the others must take.
    signatures: &'b mut FxHashMap<Type, Shape>,
    id: FuncId,
    function: &'a Function,
    scopes: Vec<Scope>,
    /// Whether each label has been seen, and its construct while that is open.
    labels: Vec<(bool, Option<&'a Construct>)>,
    depth: usize,
}

impl<'a> Checker<'a, '_> {
    fn type_of(&self, value: Value) -> Type {
        self.function.locals.type_of(self.types.globals, value)
    }

    fn function(&mut self) -> Result<()> {
        let (function, globals) = (self.function, self.types.globals);
        check_meta(self.module, &function.meta)?;
        function.results.iter().try_for_each(|&ty| self.data_type(ty))?;
        require!(
            function.signature.is_none_or(|ty| globals.kind(ty) == TypeKind::Function),
            "its signature is no function type"
        );
        require!(!function.imported || function.body.nodes.is_empty(), "it is imported but has a body");
        self.define(&function.params)?;
        self.define(&function.locals.variables)?;
        for &variable in &function.locals.variables {
            let class = globals.storage_class(self.type_of(variable));
            require!(class == Some(spv::StorageClass::Function), "a variable is not a pointer to Function storage");
        }
        if function.imported { Ok(()) } else { self.region(&function.body) }
    }

    fn data_type(&self, ty: Type) -> Result<()> {
        check_operand(self.module, Operand::Type(ty))?;
        require!(is_data(self.types, ty), "a value is of type {}", self.types.globals.type_name(ty));
        Ok(())
    }

    fn own(&self, value: Value) -> Result<usize> {
        let index = value.local().filter(|&index| index < self.scopes.len());
        index.ok_or_else(|| Error::invalid("a value does not belong to this function"))
    }

    fn define(&mut self, values: &[Value]) -> Result<()> {
        for &value in values {
            let index = self.own(value)?;
            require!(self.scopes[index] == Scope::Undefined, "a value is defined twice");
            self.scopes[index] = Scope::Visible;
            self.data_type(self.type_of(value))?;
            self.function.locals.meta(value).map_or(Ok(()), |meta| check_meta(self.module, meta))?;
        }
        Ok(())
    }

    fn hide(&mut self, values: &[Value]) {
        values.iter().filter_map(|value| value.local()).for_each(|index| self.scopes[index] = Scope::Left);
    }

    fn operand(&self, operand: Operand) -> Result<()> {
        if let Some(value) = operand.value().filter(|value| value.local().is_some()) {
            let scope = self.scopes[self.own(value)?];
            require!(scope != Scope::Undefined, "a value is used before its definition, or has none");
            require!(scope == Scope::Visible, "a value is used outside the region that defines it");
            return Ok(());
        }
        if let Some(global) = operand.value().and_then(|value| self.types.globals.get(value))
            && let [function @ Operand::Function(_)] = global.operands[..]
        {
            check_operand(self.module, function)?;
        }
        check_operand(self.module, operand)
    }

    fn values(&self, what: &str, values: &[Value], wanted: &[Type]) -> Result<()> {
        values.iter().try_for_each(|&value| self.operand(value.into()))?;
        self.types.expect_all(what, values.iter().map(|&value| self.type_of(value)), wanted)
    }

    fn types_of(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.type_of(value)).collect()
    }

    fn region(&mut self, region: &'a Region) -> Result<()> {
        for (index, node) in region.nodes.iter().enumerate() {
            let rest = (index + 1 == region.nodes.len()).then_some(&region.end);
            self.node(node, rest).map_err(|error| self.blame(node, error))?;
        }
        self.end(&region.end)?;
        region.nodes.iter().for_each(|node| self.hide(node.results()));
        Ok(())
    }

    #[cold]
    fn blame(&self, node: &Node, error: Error) -> Error {
        if error.place.is_some() || error.kind == crate::ErrorKind::Limit {
            return error;
        }
        let location = node.inst().map(|inst| inst.location).filter(|&location| location != Location::default());
        let place = location.map_or_else(|| self.function.name.clone(), |location| self.types.globals.place(location));
        error.at(format_args!("{place}, in `{}`", text::quote_node(self.module, self.id, node)))
    }

    fn node(&mut self, node: &'a Node, end: Option<&End>) -> Result<()> {
        node.results().iter().try_for_each(|&value| self.own(value).map(drop))?;
        match node {
            Node::Inst(inst) => self.inst(inst, end)?,
            Node::Construct(construct) => self.construct(construct)?,
        }
        self.define(node.results())
    }

    fn inst(&mut self, inst: &Inst, end: Option<&End>) -> Result<()> {
        inst.operands.iter().try_for_each(|&operand| self.operand(operand))?;
        let typed = Typed { types: self.types, locals: &self.function.locals, inst };
        if inst.op.has_flag(CallFlags::TAIL) {
            let returns = end.is_some_and(|end| end.jump == Jump::Return && end.values == inst.results);
            require!(returns, "a tail call is not followed by the return of its results");
        }
        let (params, results) = match inst.op {
            Op::Call { callee, .. } => {
                check_operand(self.module, Operand::Function(callee))?;
                &self.shapes[callee.index()]
            }
            Op::CallIndirect { targets, .. } => {
                let width = self.types.globals.width(typed.operand(0)).filter(|_| self.types.is_int(typed.operand(0)));
                require!(
                    width == Some(32) || (width == Some(64) && self.types.physical),
                    "the pointer is not a 32-bit integer"
                );
                if !self.sets.contains_key(&targets) {
                    let shape = self.target_set(targets, typed)?;
                    self.sets.insert(targets, shape);
                }
                &self.sets[&targets]
            }
            Op::DeclareStack { .. } => {
                let size =
                    inst.value(0).and_then(|size| self.types.globals.get(size)).filter(|size| !size.is_variable());
                let fits = size.is_some() && self.types.is_int(typed.operand(0)) && inst.operands.len() == 1;
                require!(fits && inst.results.is_empty(), "a stack declaration takes one integer constant");
                return Ok(());
            }
            _ => return check_operation(typed),
        };
        self.types.expect_all("an argument", typed.operands().skip(inst.first_argument()), params)?;
        self.types.expect_all("a result", inst.results.iter().map(|&value| self.type_of(value)), results)
    }

    fn target_set(&mut self, id: TargetSetId, call: Typed<'_>) -> Result<Shape> {
        let (globals, set) = (self.types.globals, &self.types.globals[id]);
        require!(globals.kind(set.signature) == TypeKind::Function, "the call's signature is no function type");
        let keys: FxHashSet<u32> = set.keys.iter().copied().collect();
        require!(keys.len() == set.keys.len() && keys.len() == set.functions.len(), "the targets lack distinct keys");
        require!(set.by_index || !keys.contains(&0), "null is the key of a target");
        set.functions.iter().try_for_each(|&target| check_operand(self.module, Operand::Function(target)))?;
        let Some(first) = set.functions.first().map(|first| &self.shapes[first.index()]) else {
            let own = (call.operands().skip(1).collect(), self.types_of(&call.inst.results));
            return Ok(self.signatures.entry(set.signature).or_insert(own).clone());
        };
        set.functions.iter().try_for_each(|target| same_shape(self.types, &self.shapes[target.index()], first))?;
        Ok(first.clone())
    }

    fn construct(&mut self, construct: &'a Construct) -> Result<()> {
        self.head(construct)?;
        self.depth += 1;
        self.labels[construct.label.index()] = (true, Some(construct));
        construct.regions.iter().try_for_each(|region| self.region(region))?;
        self.labels[construct.label.index()].1 = None;
        self.depth -= 1;
        self.hide(construct.head.params());
        Ok(())
    }

    fn head(&mut self, construct: &Construct) -> Result<()> {
        if self.depth == limits::NESTING {
            return Err(Error::too_deep());
        }
        let seen = self.labels.get(construct.label.index()).is_none_or(|label| label.0);
        require!(!seen, "a label is used twice, or does not belong to this function");
        construct.head.uses().iter().try_for_each(|&value| self.operand(value.into()))?;
        construct.hints.iter().try_for_each(|&hint| check_operand(self.module, hint))?;
        let regions = match &construct.head {
            Head::Block => 1,
            Head::If(condition) => self.values("the condition", &[*condition], &[Type::BOOL]).map(|()| 2)?,
            Head::Switch { selector, cases } => {
                require!(self.types.is_int(self.type_of(*selector)), "the selector is not an integer");
                let (mask, mut seen) = (self.types.globals.bit_mask(self.type_of(*selector)), FxHashSet::default());
                for &key in cases.iter().flatten() {
                    require!(
                        key <= mask && seen.insert(key),
                        "the case {key} repeats, or is too wide for the selector"
                    );
                }
                cases.len() + 1
            }
            Head::Loop { params, inits } => {
                self.define(params)?;
                self.values("an initial value", inits, &self.types_of(params)).map(|()| 1)?
            }
        };
        require!(construct.regions.len() == regions, "the construct needs {regions} regions");
        Ok(())
    }

    fn end(&self, end: &End) -> Result<()> {
        let target = || {
            let open = end.jump.label().and_then(|label| self.labels.get(label.index())?.1);
            open.ok_or_else(|| Error::invalid("a jump names a construct that is not round it"))
        };
        match end.jump {
            Jump::Exit(_) => self.values("an exit's value", &end.values, &self.types_of(&target()?.results)),
            Jump::Continue(_) => {
                require!(target()?.head.is_loop(), "a continue names a construct that is no loop");
                self.values("a continue's value", &end.values, &self.types_of(target()?.head.params()))
            }
            Jump::Return => self.values("a returned value", &end.values, &self.function.results),
            Jump::Stop(spv::Op::EmitMeshTasksEXT) => {
                require!(matches!(end.values.len(), 3 | 4), "OpEmitMeshTasksEXT takes three or four operands");
                end.values.iter().try_for_each(|&value| self.operand(value.into()))
            }
            Jump::Stop(op) if !syntax::is_stop(op) => {
                Err(Error::invalid(format!("Op{op:?} does not end an invocation")))
            }
            Jump::Stop(_) | Jump::Fault(..) | Jump::Unreachable => self.values("a jump's value", &end.values, &[]),
        }
    }
}

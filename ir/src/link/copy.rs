//! Copies a library's globals and functions into a module, sharing what both declare.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    Decoration, Error, FuncId, Function, Global, GlobalId, Globals, Jump, Location, Meta, Node, Op, Operand, Operands,
    Result, TargetSet, Type, Value, spv,
};

/// What makes two modules' nominal globals the same thing.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    /// A struct or an opaque type without its names.
    Shape(Global),
    /// A variable of the stage's interface, with its type and its decorations.
    Variable(Global),
    Specialization(u32),
    /// An entry point has one block of push constants, and one of several other classes.
    Only(spv::StorageClass),
    BuiltIn(spv::StorageClass, u32),
    Located {
        class: spv::StorageClass,
        location: u32,
        component: u32,
        index: u32,
    },
}

fn anonymous(global: &Global) -> Global {
    let mut decorations = global.meta.decorations.clone();
    decorations.retain(|decoration| decoration.kind != spv::Decoration::RelaxedPrecision);
    decorations.sort_by_key(|decoration| (decoration.member, decoration.kind as u32));
    Global { meta: Meta::decorated(decorations), ..global.clone() }
}

/// `None` for what each module has to itself: its private and workgroup variables.
fn identity(globals: &Globals, global: &Global) -> Option<Identity> {
    use spv::Decoration::*;
    use spv::StorageClass::*;
    let literal = |kind| global.meta.literal(kind);
    if !global.is_nominal() {
        return None;
    }
    if !global.is_variable() {
        return match global.ty {
            None => Some(Identity::Shape(anonymous(global))),
            Some(_) => literal(SpecId).map(Identity::Specialization),
        };
    }
    let class = globals.storage_class(global.ty?)?;
    Some(match (class, literal(BuiltIn), literal(Location)) {
        (_, Some(built_in), _) => Identity::BuiltIn(class, built_in),
        (Private | Workgroup | CrossWorkgroup | RayPayloadKHR | CallableDataKHR, ..) => return None,
        (Input | Output, _, Some(location)) => {
            let (component, index) = (literal(Component).unwrap_or(0), literal(Index).unwrap_or(0));
            Identity::Located { class, location, component, index }
        }
        (PushConstant | IncomingRayPayloadKHR | IncomingCallableDataKHR | HitAttributeKHR, ..)
        | (ShaderRecordBufferKHR | TaskPayloadWorkgroupEXT, ..) => Identity::Only(class),
        (UniformConstant, ..) if literal(Binding).is_none() => return None,
        // Two views of one binding that differ stay two variables, which Vulkan allows.
        _ => Identity::Variable(anonymous(global)),
    })
}

/// Whether the module has two struct types that a library could not tell apart.
pub fn has_twin_types(globals: &Globals) -> bool {
    let mut shapes = FxHashSet::default();
    globals.iter().any(|(_, global)| global.op == spv::Op::TypeStruct && !shapes.insert(anonymous(global)))
}

pub struct Copier<'a> {
    into: &'a mut Globals,
    from: &'a Globals,
    functions: &'a [FuncId],
    globals: Vec<Option<GlobalId>>,
    shared: FxHashMap<Identity, GlobalId>,
    bindings: FxHashMap<(u32, u32), GlobalId>,
    /// Variables whose place in the interface another entry point fills with a different one.
    ambiguous: FxHashSet<GlobalId>,
    types_only: bool,
}

impl<'a> Copier<'a> {
    /// `functions` gives the new id of each function that is copied. `offered` marks the globals of `into` that
    /// may be shared; without it, only types are.
    pub fn new(into: &'a mut Globals, from: &'a Globals, functions: &'a [FuncId], offered: Option<&[bool]>) -> Self {
        let (mut shared, mut bindings) = (FxHashMap::default(), FxHashMap::default());
        let mut ambiguous = FxHashSet::default();
        let is_offered = |id: GlobalId| offered.is_some_and(|offered| offered[id.index()]);
        for (id, global) in into.iter().filter(|&(id, global)| !global.is_variable() || is_offered(id)) {
            if let Some(identity) = identity(into, global) {
                let is_interface = matches!(identity, Identity::Only(_) | Identity::Located { .. });
                let first = *shared.entry(identity).or_insert(id);
                ambiguous.extend((is_interface && first != id).then_some(first));
            }
            bindings.extend(binding(global).map(|binding| (binding, id)));
        }
        Self {
            into,
            from,
            functions,
            globals: vec![None; from.len()],
            shared,
            bindings,
            ambiguous,
            types_only: offered.is_none(),
        }
    }

    /// Copies the globals that `used` marks, in their order.
    pub fn globals(&mut self, used: &[bool]) -> Result<()> {
        let mut forward = Vec::new();
        for (id, global) in self.from.iter().filter(|(id, _)| used[id.index()]) {
            let names_later = global.operands.iter().filter_map(|operand| operand.global()).any(|other| other >= id);
            let copy = if names_later {
                self.forward_pointer(id, &mut forward)
            } else {
                let mut copy = global.clone();
                copy.ty = global.ty.map(|ty| self.ty(ty));
                self.operands(&mut copy.operands);
                self.meta(&mut copy.meta);
                if !self.types_only && !copy.is_variable() && copy.ty.is_some() {
                    // A library's `WorkgroupSize` constant would overrule the entry point's size.
                    copy.meta.remove(spv::Decoration::BuiltIn);
                }
                self.add(copy)?
            };
            self.globals[id.index()] = Some(copy);
        }
        for (id, copy) in forward {
            let mut pointer = self.from[id].clone();
            self.operands(&mut pointer.operands);
            self.into.replace(copy, pointer);
        }
        Ok(())
    }

    /// A pointer to a type that comes later: the module's own, if it has one of the same shape.
    fn forward_pointer(&mut self, id: GlobalId, forward: &mut Vec<(GlobalId, GlobalId)>) -> GlobalId {
        let alike = |&(other, global): &(GlobalId, &Global)| {
            global.op == spv::Op::TypePointer && same_shape((self.into, Type(other)), (self.from, Type(id)))
        };
        let found = self.into.iter().find(alike).map(|(other, _)| other);
        found.unwrap_or_else(|| {
            let copy = self.into.add_distinct(Global::new(spv::Op::TypeOpaque, None, []));
            forward.push((id, copy));
            copy
        })
    }

    fn add(&mut self, mut global: Global) -> Result<GlobalId> {
        let identity = identity(self.into, &global).filter(|_| global.ty.is_none() || !self.types_only);
        let Some(identity) = identity else { return Ok(self.into.add(global)) };
        let Some(&known) = self.shared.get(&identity) else {
            if let Some(&other) = binding(&global).and_then(|binding| self.bindings.get(&binding)) {
                let mut first = self.into[other].clone();
                [&mut first, &mut global].into_iter().for_each(|view| mark_aliased(self.into, view));
                self.into.replace(other, first);
            }
            let id = self.into.add(global);
            self.shared.insert(identity, id);
            return Ok(id);
        };
        if self.ambiguous.contains(&known) {
            return Err(Error::unsupported(
                "a library uses an input, an output or push constants that several entry points of the module \
                 declare apart: give the module one entry point",
            ));
        }
        let first = &self.into[known];
        let what = match identity {
            Identity::Shape(_) | Identity::Variable(_) => return Ok(known),
            Identity::Specialization(id) if anonymous(first) != anonymous(&global) => {
                format!("specialization constant {id} with different types or defaults")
            }
            _ if first.ty == global.ty => return Ok(known),
            Identity::Only(class) => format!("the {class:?} block with different members"),
            _ => format!("`{}` with different types", global.meta.name.as_deref().unwrap_or("an input or output")),
        };
        Err(Error::invalid(format!("two linked modules declare {what}")))
    }

    fn global(&self, id: GlobalId) -> GlobalId {
        self.globals[id.index()].unwrap_or(Type::VOID.0)
    }

    fn ty(&self, ty: Type) -> Type {
        Type(self.global(ty.0))
    }

    pub fn value(&self, value: Value) -> Value {
        value.global().map_or(value, |id| self.global(id).into())
    }

    pub fn operands(&self, operands: &mut Operands) {
        for operand in operands {
            match operand {
                Operand::Value(value) => *value = self.value(*value),
                Operand::Type(ty) => *ty = self.ty(*ty),
                Operand::Function(id) => *id = self.functions[id.index()],
                Operand::Literal(_) => {}
            }
        }
    }

    fn meta(&self, meta: &mut Meta) {
        meta.decorations.iter_mut().for_each(|decoration| self.operands(&mut decoration.operands));
    }

    fn location(&mut self, location: &mut Location) {
        *location = self.into.location(self.from[*location].clone());
    }

    pub fn function(&mut self, function: &mut Function) {
        self.meta(&mut function.meta);
        function.signature.iter_mut().chain(&mut function.results).for_each(|ty| *ty = self.ty(*ty));
        for value in (0..function.locals.len()).map(Value::from_local) {
            function.locals.set_type(value, self.ty(function.locals.type_of(self.from, value)));
            if let Some(mut meta) = function.locals.meta(value).map(|meta| Meta::clone(meta)) {
                self.meta(&mut meta);
                function.locals.set_meta(value, Some(meta.into()));
            }
        }
        let locals = &function.locals;
        function.body.each_region_mut(&mut |region| {
            for node in &mut region.nodes {
                match node {
                    Node::Inst(inst) => {
                        self.operands(&mut inst.operands);
                        self.location(&mut inst.location);
                        self.op(&mut inst.op);
                        let type_of = |value: Option<Value>| Some(locals.type_of(self.into, value?));
                        if inst.is(spv::Op::CopyLogical) && type_of(inst.result()) == type_of(inst.value(0)) {
                            inst.op = spv::Op::CopyObject.into();
                        }
                    }
                    Node::Construct(construct) => {
                        construct.head.uses_mut().iter_mut().for_each(|value| *value = self.value(*value));
                    }
                }
            }
            region.end.values.iter_mut().for_each(|value| *value = self.value(*value));
            if let Jump::Fault(_, location) = &mut region.end.jump {
                self.location(location);
            }
        });
    }

    fn op(&mut self, op: &mut Op) {
        match op {
            Op::Call { callee, .. } => *callee = self.functions[callee.index()],
            Op::CallIndirect { targets, .. } => {
                let signature = self.ty(self.from[*targets].signature);
                *targets = self.into.target_set(TargetSet::unresolved(signature));
            }
            _ => {}
        }
    }
}

fn binding(global: &Global) -> Option<(u32, u32)> {
    let set = global.meta.literal(spv::Decoration::DescriptorSet).unwrap_or(0);
    Some((set, global.meta.literal(spv::Decoration::Binding)?))
}

/// Tells the driver that a write through one view of a binding may show in another.
fn mark_aliased(globals: &Globals, view: &mut Global) {
    let is_memory = view.ty.is_some_and(|ty| globals.storage_class(ty) != Some(spv::StorageClass::UniformConstant));
    if is_memory && !view.meta.has(spv::Decoration::Aliased) {
        view.meta.remove(spv::Decoration::Restrict);
        view.meta.decorations.push(Decoration::new(spv::Decoration::Aliased, &[]));
    }
}

/// Compares types of two modules, which may refer to themselves through pointers.
fn same_shape((left, first): (&Globals, Type), (right, second): (&Globals, Type)) -> bool {
    let mut assumed = FxHashSet::default();
    let mut pending = vec![(first.0, second.0)];
    while let Some((a, b)) = pending.pop() {
        if !assumed.insert((a, b)) {
            continue;
        }
        let (a, b) = (anonymous(&left[a]), anonymous(&right[b]));
        if a.op != b.op || a.meta != b.meta || a.operands.len() != b.operands.len() {
            return false;
        }
        for (a, b) in a.operands.iter().zip(&b.operands) {
            match a.global().zip(b.global()) {
                Some(pair) => pending.push(pair),
                None if a == b => {}
                None => return false,
            }
        }
    }
    true
}

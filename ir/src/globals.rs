//! Module-scope entities: types, constants, variables, source places and target sets.

use std::ops::Index;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::smallvec;

use crate::fault::{FaultKind, FaultSite};
use crate::{FuncId, GlobalId, Location, Meta, Operand, Operands, TargetSetId, Type, TypeKind, Value, spv};

/// One module-scope SPIR-V instruction with a result.
///
/// Its type and operands come before it in the arena; only a pointer type may name a later pointee.
/// A function's address is `OpConstantFunctionPointerINTEL` with an integer type and an `Operand::Function`.
/// No type is a pointer to a function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Global {
    pub op: spv::Op,
    pub ty: Option<Type>,
    pub operands: Operands,
    pub meta: Meta,
}

impl Global {
    pub fn new(op: spv::Op, ty: Option<Type>, operands: impl IntoIterator<Item = Operand>) -> Self {
        Self { op, ty, operands: operands.into_iter().collect(), meta: Meta::default() }
    }

    pub fn is_variable(&self) -> bool {
        matches!(self.op, spv::Op::Variable | spv::Op::UntypedVariableKHR)
    }

    /// Whether two of these are different things even when they read the same.
    pub fn is_nominal(&self) -> bool {
        use spv::Op::*;
        self.is_variable()
            || matches!(self.op, TypeStruct | TypeOpaque | SpecConstant | SpecConstantTrue | SpecConstantFalse)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Source {
    /// The function as the user wrote it, whatever has been inlined since.
    pub function: Arc<str>,
    /// Empty if unknown.
    pub file: Arc<str>,
    /// 0 if unknown.
    pub line: u32,
}

/// Where an indirect call can go.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TargetSet {
    /// The call's function type, as declared.
    pub signature: Type,
    /// Empty until `opt::find_targets` or the kernel front end has run, which means all functions with this signature.
    /// `opt::find_targets` only narrows a list that is there.
    pub functions: Vec<FuncId>,
    /// For each function, the value of the call's first operand that picks it. That is its address, unless
    /// `by_index`: then the operand is an index into a constant table, and 0 is not null.
    pub keys: Vec<u32>,
    pub by_index: bool,
    /// The operand is always one of the keys, so the call needs no check.
    pub complete: bool,
}

impl TargetSet {
    pub fn unresolved(signature: Type) -> Self {
        Self { signature, functions: Vec::new(), keys: Vec::new(), by_index: false, complete: false }
    }
}

#[derive(Clone, Debug)]
pub struct Globals {
    entries: Vec<Global>,
    interned: FxHashMap<Global, GlobalId>,
    sources: IndexSet<Source, FxBuildHasher>,
    target_sets: IndexSet<TargetSet, FxBuildHasher>,
}

impl Type {
    pub const VOID: Self = Self(GlobalId(0));
    pub const BOOL: Self = Self(GlobalId(1));
    pub const U32: Self = Self(GlobalId(2));
}

impl Default for Globals {
    fn default() -> Self {
        let mut globals = Self {
            entries: Vec::new(),
            interned: FxHashMap::default(),
            sources: std::iter::once(Source::default()).collect(),
            target_sets: IndexSet::default(),
        };
        globals.add(Global::new(spv::Op::TypeVoid, None, []));
        globals.add(Global::new(spv::Op::TypeBool, None, []));
        globals.int_type(32, false);
        globals
    }
}

impl Globals {
    /// Adds a global, or finds an equal one if it is not nominal. Names play no part in that, but decorations do.
    pub fn add(&mut self, mut global: Global) -> GlobalId {
        if global.is_nominal() {
            return self.add_distinct(global);
        }
        let name = global.meta.name.take();
        if let Some(&id) = self.interned.get(&global) {
            return id;
        }
        self.interned.insert(global.clone(), GlobalId::new(self.entries.len()));
        global.meta.name = name;
        self.add_distinct(global)
    }

    /// Adds a global that is merged with no other, such as a pointer type that `replace` will complete.
    pub fn add_distinct(&mut self, global: Global) -> GlobalId {
        self.entries.push(global);
        GlobalId::new(self.entries.len() - 1)
    }

    /// Changes a global in place, for all its users. It may then equal another: compare constants by their bits.
    pub fn replace(&mut self, id: GlobalId, global: Global) {
        let key = |global: &Global| Global { meta: Meta { name: None, ..global.meta.clone() }, ..global.clone() };
        let old = key(&self[id]);
        if self.interned.get(&old) == Some(&id) {
            self.interned.remove(&old);
        }
        if !global.is_nominal() {
            self.interned.entry(key(&global)).or_insert(id);
        }
        self.entries[id.index()] = global;
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (GlobalId, &Global)> {
        self.entries.iter().enumerate().map(|(index, global)| (GlobalId::new(index), global))
    }

    /// `None` for a local value.
    pub fn get(&self, value: Value) -> Option<&Global> {
        value.global().map(|id| &self[id])
    }

    pub fn add_value(&mut self, op: spv::Op, ty: Type, operands: impl IntoIterator<Item = Operand>) -> Value {
        self.add(Global::new(op, Some(ty), operands)).into()
    }

    /// A scalar constant of an integer, float or Boolean type. Bits beyond the type's width are dropped.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let words: Operands = match self.kind(ty) {
            TypeKind::Bool => return self.bool(bits & 1 != 0),
            TypeKind::Int { width: 64, .. } | TypeKind::Float { width: 64 } => {
                smallvec![Operand::Literal(bits as u32), Operand::Literal((bits >> 32) as u32)]
            }
            TypeKind::Int { width: width @ 1..32, signed: true } => {
                smallvec![Operand::Literal(((bits as i32) << (32 - width) >> (32 - width)) as u32)]
            }
            _ => smallvec![Operand::Literal((bits & self.bit_mask(ty)) as u32)],
        };
        self.add_value(spv::Op::Constant, ty, words)
    }

    pub fn u32(&mut self, number: u32) -> Value {
        self.add_value(spv::Op::Constant, Type::U32, [Operand::Literal(number)])
    }

    pub fn bool(&mut self, truth: bool) -> Value {
        self.add_value(if truth { spv::Op::ConstantTrue } else { spv::Op::ConstantFalse }, Type::BOOL, [])
    }

    pub fn composite(&mut self, ty: Type, parts: impl IntoIterator<Item = Value>) -> Value {
        self.add_value(spv::Op::ConstantComposite, ty, parts.into_iter().map(Operand::Value))
    }

    pub fn null(&mut self, ty: Type) -> Value {
        if self.width(ty).is_some() { self.constant(ty, 0) } else { self.add_value(spv::Op::ConstantNull, ty, []) }
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.add_value(spv::Op::Undef, ty, [])
    }

    /// The pointer value of a function, as an integer of type `ty`.
    pub fn address_of(&mut self, ty: Type, function: FuncId) -> Value {
        self.add_value(spv::Op::ConstantFunctionPointerINTEL, ty, [Operand::Function(function)])
    }

    pub fn variable(&mut self, class: spv::StorageClass, pointee: Type, initial: Option<Value>, meta: Meta) -> Value {
        let ty = self.pointer_type(class, pointee);
        let operands = std::iter::once(Operand::Literal(class as u32)).chain(initial.map(Operand::Value));
        self.add(Global { meta, ..Global::new(spv::Op::Variable, Some(ty), operands) }).into()
    }

    /// The bits of a scalar constant, zero-extended. `None` for a specialization constant.
    pub fn bits(&self, value: Value) -> Option<u64> {
        let global = self.get(value)?;
        let word = |n: usize| global.operands.get(n).and_then(|word| word.literal()).map_or(0, u64::from);
        match global.op {
            spv::Op::Constant => Some((word(0) | word(1) << 32) & self.bit_mask(global.ty?)),
            spv::Op::ConstantTrue => Some(1),
            spv::Op::ConstantFalse => Some(0),
            spv::Op::ConstantNull => self.width(global.ty?).map(|_| 0),
            _ => None,
        }
    }

    /// Whether the value is a constant that no specialization can change.
    pub fn is_constant(&self, value: Value) -> bool {
        use spv::Op::*;
        self.get(value).is_some_and(|global| {
            matches!(global.op, Constant | ConstantTrue | ConstantFalse | ConstantNull | ConstantComposite)
        })
    }

    /// What a constant table holds: a Private variable that has an initializer and is never written.
    pub fn constant_contents(&self, variable: Value) -> Option<Value> {
        let global = self.get(variable).filter(|global| global.op == spv::Op::Variable)?;
        let is_private = global.operands.first()?.literal() == Some(spv::StorageClass::Private as u32);
        global.operands.get(1)?.value().filter(|_| is_private && global.meta.has(spv::Decoration::NonWritable))
    }

    pub fn is_undef(&self, value: Value) -> bool {
        self.get(value).is_some_and(|global| global.op == spv::Op::Undef)
    }

    pub fn location(&mut self, source: Source) -> Location {
        Location::new(self.sources.insert_full(source).0)
    }

    /// Such as `trace (scene.comp:40)`, for messages.
    pub fn place(&self, location: Location) -> String {
        match &self[location] {
            Source { function, line: 0, .. } if function.is_empty() => "an unnamed function".to_owned(),
            Source { function, line: 0, .. } => function.to_string(),
            Source { function, file, line } => format!("{function} ({file}:{line})"),
        }
    }

    pub fn fault_site(&self, kind: FaultKind, location: Location) -> FaultSite {
        FaultSite { kind, place: self.place(location) }
    }

    pub fn target_set_count(&self) -> usize {
        self.target_sets.len()
    }

    pub fn target_set(&mut self, set: TargetSet) -> TargetSetId {
        TargetSetId::new(self.target_sets.insert_full(set).0)
    }
}

impl Index<GlobalId> for Globals {
    type Output = Global;

    fn index(&self, id: GlobalId) -> &Global {
        &self.entries[id.index()]
    }
}

impl Index<Type> for Globals {
    type Output = Global;

    fn index(&self, ty: Type) -> &Global {
        &self[ty.0]
    }
}

impl Index<Location> for Globals {
    type Output = Source;

    fn index(&self, location: Location) -> &Source {
        &self.sources[location.index()]
    }
}

impl Index<TargetSetId> for Globals {
    type Output = TargetSet;

    fn index(&self, id: TargetSetId) -> &TargetSet {
        &self.target_sets[id.index()]
    }
}

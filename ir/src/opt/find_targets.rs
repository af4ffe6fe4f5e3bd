//! Finds where each indirect call can go: by signature, and then by the constants that reach its pointer.
//!
//! Needs: pointer values. A pointer read from a constant table of distinct functions is replaced by the index.
//! Afterwards a function that no call can reach through a pointer has no signature.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::fold::constant_part;
use crate::analysis::{ConstantSet, constant_sets};
use crate::{Builder, FuncId, Globals, Inst, Module, Op, TargetSet, TargetSetId, Type, TypeKind, Value, spv};

/// `may_index` says whether a function's calls may pick their targets by index.
pub fn run(module: &mut Module, may_index: impl Fn(FuncId) -> bool) {
    let mut pointers = Vec::new();
    let mut candidates = Candidates::default();
    for (id, function) in module.functions.iter() {
        function
            .body
            .each_inst(|inst| pointers.extend(open_call(&module.globals, inst).map(|(_, pointer)| (id, pointer))));
        if let Some((signature, address)) = function.signature.zip(function.address) {
            candidates.by_signature.entry(signature).or_default().push(address);
            candidates.by_address.insert(address, (id, signature));
        }
    }
    candidates.by_signature.values_mut().for_each(|addresses| addresses.sort_unstable());
    let mut sets = if pointers.is_empty() { Vec::new() } else { constant_sets(module, &pointers) }.into_iter();
    let callers: FxHashSet<FuncId> = pointers.iter().map(|&(id, _)| id).collect();
    for (id, function) in module.functions.iter_mut().filter(|(id, _)| callers.contains(id)) {
        let mut definitions: FxHashMap<Value, Inst> = FxHashMap::default();
        Builder::rewrite(&mut module.globals, function, |b, mut inst| {
            if let Some((signature, pointer)) = open_call(b.globals, &inst) {
                let (reaching, Op::CallIndirect { targets: known, .. }) = (sets.next().flatten(), inst.op) else {
                    return;
                };
                let indexed = may_index(id).then(|| candidates.indexed(b, &definitions, signature, pointer)).flatten();
                let (found, operand) =
                    indexed.unwrap_or_else(|| (candidates.among(b.globals, known, reaching), pointer));
                inst.op = Op::CallIndirect { targets: found, flags: inst.op.call_flags().unwrap_or_default() };
                inst.operands[0] = operand.into();
            } else if let Some(result) = inst.result().filter(|_| may_index(id) && leads_to_table(&inst)) {
                definitions.insert(result, inst.clone());
            }
            b.push(inst);
        });
    }
    forget_unused_signatures(module);
}

/// Takes the signature from each function that is in no call's target set.
pub fn forget_unused_signatures(module: &mut Module) {
    let mut used = FxHashSet::default();
    for (_, function) in module.functions.iter() {
        function.body.each_inst(|inst| {
            used.extend(if let Op::CallIndirect { targets, .. } = inst.op { Some(targets) } else { None })
        });
    }
    let targets: FxHashSet<FuncId> =
        used.into_iter().flat_map(|set| module.globals[set].functions.iter().copied()).collect();
    module
        .functions
        .iter_mut()
        .filter(|(id, _)| !targets.contains(id))
        .for_each(|(_, function)| function.signature = None);
}

/// The signature and the pointer of an indirect call that does not go by index yet.
fn open_call(globals: &Globals, inst: &Inst) -> Option<(Type, Value)> {
    let Op::CallIndirect { targets, .. } = inst.op else { return None };
    Some((globals[targets].signature, inst.value(0)?)).filter(|_| !globals[targets].by_index)
}

fn leads_to_table(inst: &Inst) -> bool {
    use spv::Op::*;
    inst.op.is_access_chain()
        || [Load, CompositeExtract, UMod, BitwiseAnd, ShiftRightLogical].iter().any(|&op| inst.is(op))
}

/// A call's set so far, and the identity of the constants that reach its pointer.
type Question = (TargetSetId, Option<*const [u32]>);
/// A signature, a table's contents, and the path to a pointer in it.
type TableEntry = (Type, Value, Vec<Option<u32>>);

#[derive(Default)]
struct Candidates {
    by_signature: FxHashMap<Type, Vec<u32>>,
    by_address: FxHashMap<u32, (FuncId, Type)>,
    /// Many sites share one set, which may be large.
    made: FxHashMap<Question, (TargetSetId, ConstantSet)>,
    tables: FxHashMap<TableEntry, Option<[TargetSetId; 2]>>,
}

impl Candidates {
    fn function(&self, signature: Type, address: u32) -> Option<FuncId> {
        self.by_address.get(&address).filter(|found| found.1 == signature).map(|found| found.0)
    }

    fn among(&mut self, globals: &mut Globals, known: TargetSetId, reaching: Option<Rc<[u32]>>) -> TargetSetId {
        let key = (known, reaching.as_ref().map(Rc::as_ptr));
        if let Some(&(set, _)) = self.made.get(&key) {
            return set;
        }
        let (signature, bound) = (globals[known].signature, FxHashSet::from_iter(&globals[known].functions));
        let allowed = |address| self.function(signature, address).filter(|id| bound.is_empty() || bound.contains(id));
        let addresses =
            reaching.as_deref().or(self.by_signature.get(&signature).map(Vec::as_slice)).unwrap_or_default();
        let (keys, functions): (Vec<_>, Vec<_>) =
            addresses.iter().filter_map(|&address| Some((address, allowed(address)?))).unzip();
        // Nothing at all reaches a pointer that was never set, and that call should fault.
        let complete = reaching.is_some() && keys.len() == addresses.len() && !keys.is_empty();
        let set = globals.target_set(TargetSet { signature, functions, keys, by_index: false, complete });
        self.made.insert(key, (set, reaching));
        set
    }

    /// The set and the index for a pointer that is loaded from a constant table at one varying index.
    fn indexed(
        &mut self,
        b: &mut Builder<'_>,
        definitions: &FxHashMap<Value, Inst>,
        signature: Type,
        pointer: Value,
    ) -> Option<(TargetSetId, Value)> {
        let (mut load, mut path) = (definitions.get(&pointer)?, Vec::new());
        while load.is(spv::Op::CompositeExtract) {
            path.splice(..0, load.operands[1..].iter().map(|index| index.literal()));
            load = definitions.get(&load.value(0)?)?;
        }
        let chain =
            definitions.get(&load.value(0)?).filter(|chain| load.is(spv::Op::Load) && chain.op.is_access_chain())?;
        let contents = b.globals.constant_contents(chain.value(0)?)?;
        let varying: Vec<Value> = chain.values().skip(1).filter(|&index| b.globals.bits(index).is_none()).collect();
        let &[index] = &varying[..] else { return None };
        let TypeKind::Int { width: 32, signed } = b.globals.kind(b.type_of(index)) else { return None };
        path.splice(..0, chain.values().skip(1).map(|index| b.globals.bits(index).map(|bits| bits as u32)));

        let key = (signature, contents, path);
        if !self.tables.contains_key(&key) {
            let sets = self.table(b.globals, signature, contents, &key.2);
            self.tables.insert(key.clone(), sets);
        }
        let sets = self.tables[&key]?;
        let in_range = greatest(b.globals, definitions.get(&index))
            .is_some_and(|most| most < b.globals[sets[0]].keys.len() as u64);
        Some((sets[usize::from(in_range)], if signed { b.op(spv::Op::Bitcast, Type::U32, &[index]) } else { index }))
    }

    /// The sets with and without a range check. `None` in the path is the varying index.
    fn table(
        &self,
        globals: &mut Globals,
        signature: Type,
        contents: Value,
        path: &[Option<u32>],
    ) -> Option<[TargetSetId; 2]> {
        let at = path.iter().position(Option::is_none)?;
        let follow = |globals: &mut Globals, from, path: &[Option<u32>], varying| {
            path.iter().try_fold(from, |whole, index| constant_part(globals, whole, index.unwrap_or(varying)))
        };
        let array = follow(globals, contents, &path[..at], 0)?;
        let keys: Vec<u32> = (0..globals
            .part_count(globals.get(array)?.ty?)
            .filter(|&count| count as usize <= self.by_address.len())?)
            .collect();
        let entry = |&key: &u32| {
            follow(globals, array, &path[at..], key)
                .and_then(|entry| self.function(signature, globals.bits(entry)? as u32))
        };
        let functions: Vec<FuncId> = keys.iter().map(entry).collect::<Option<_>>()?;
        let set = |complete| TargetSet {
            signature,
            functions: functions.clone(),
            keys: keys.clone(),
            by_index: true,
            complete,
        };
        (functions.iter().collect::<FxHashSet<_>>().len() == keys.len())
            .then(|| [false, true].map(|complete| globals.target_set(set(complete))))
    }
}

/// The greatest result that a 32-bit instruction can give, where its form shows one.
fn greatest(globals: &Globals, inst: Option<&Inst>) -> Option<u64> {
    let (inst, right) = (inst?, globals.bits(inst?.value(1)?)?);
    match inst.op {
        Op::Spv(spv::Op::UMod) => right.checked_sub(1),
        Op::Spv(spv::Op::BitwiseAnd) => Some(right),
        Op::Spv(spv::Op::ShiftRightLogical) => u32::MAX.checked_shr(right.try_into().ok()?).map(u64::from),
        _ => None,
    }
}

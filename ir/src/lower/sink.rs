//! Moves what every call of a group computes in the same way to the one place that those calls go through. Where
//! clang has inlined a lookup at each call, lanes from all of them then run one copy of it together.
//!
//! Needs: no convergent operation between the calls.
//!
//! ```text
//! call(load %a + 1) … call(load %b + 1)    =>    jump(%a) … jump(%b); (%x): call(load %x + 1)
//! ```

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::segments::{self, Segment};
use crate::ops::{self, Effects};
use crate::{Builder, Inst, Label, Node, Operand, Region, Type, Value};

/// What makes a call's operands from the values that the jump to the call now brings in their place.
pub struct Prelude {
    pub params: Vec<Value>,
    pub nodes: Vec<Node>,
    pub operands: Vec<Value>,
}

impl Prelude {
    fn empty(b: &mut Builder<'_>, types: &[Type]) -> Self {
        let params: Vec<Value> = types.iter().map(|&ty| b.locals.value(ty)).collect();
        Self { operands: params.clone(), params, nodes: Vec::new() }
    }
}

/// One value from each call.
type Row = Vec<Value>;

struct Site {
    operands: Vec<Value>,
    /// The instructions that could as well run at the jump, and their places.
    movable: FxHashMap<Value, (usize, Inst)>,
}

/// The calls are the cuts of `segments` and the jumps to `other_calls`. Their operands have these types.
pub fn run(b: &mut Builder<'_>, segments: &mut [Segment], other_calls: &[Label], types: &[Type]) -> Prelude {
    let cuts = segments.iter().filter(|segment| segment.after.is_some()).map(|segment| &segment.label);
    let calls = cuts.chain(other_calls).copied().zip(0..).collect();
    let each_call = |segments: &mut [Segment], visit: &mut dyn FnMut(&mut Region)| {
        segments.iter_mut().for_each(|each| segments::each_jump(&mut each.body, &calls, |region, _| visit(region)));
    };
    let (mut sites, mut uses) = (Vec::new(), FxHashMap::<Value, u32>::default());
    segments.iter().for_each(|segment| segment.body.each_use(&mut |value| *uses.entry(value).or_default() += 1));
    each_call(segments, &mut |region| {
        sites.push(Site { operands: region.end.values[..types.len()].to_vec(), movable: movable(b, region) });
    });
    let roots: Vec<Row> = (0..types.len()).map(|n| sites.iter().map(|site| site.operands[n]).collect()).collect();
    let (sunk, leaves) = choose(b, &sites, &roots, &uses);
    // Each value that the jumps bring costs a move at every site.
    let added = leaves.len().saturating_sub(roots.len()) * sites.len();
    let is_handle = |leaf: &Row| b.globals.is_handle(b.type_of(leaf[0]));
    if sunk.len() * sites.len().saturating_sub(1) <= added || leaves.iter().any(is_handle) {
        return Prelude::empty(b, types);
    }

    let names: IndexMap<&Row, Value> = leaves.iter().chain(&sunk).map(|row| (row, b.like(row[0]))).collect();
    let name = |row: &Row| names.get(row).copied().unwrap_or(row[0]);
    let copy = |row: &Row| {
        let mut inst = sites[0].movable[&row[0]].1.clone();
        inst.values_mut().zip(operand_rows(&sites, row)).for_each(|(value, row)| *value = name(&row));
        inst.results[0] = name(row);
        Node::Inst(inst)
    };
    let mut site = 0;
    each_call(segments, &mut |region| {
        let kept = region.end.values.drain(types.len()..).collect::<Vec<_>>();
        region.end.values = leaves.iter().map(|leaf| leaf[site]).chain(kept).collect();
        let moved: FxHashSet<Value> = sunk.iter().map(|row| row[site]).collect();
        region.nodes.retain(|node| !node.results().iter().any(|result| moved.contains(result)));
        site += 1;
    });
    Prelude {
        params: leaves.iter().map(name).collect(),
        nodes: sunk.iter().rev().map(copy).collect(),
        operands: roots.iter().map(name).collect(),
    }
}

fn movable(b: &Builder<'_>, region: &Region) -> FxHashMap<Value, (usize, Inst)> {
    let (mut movable, mut allowed) = (FxHashMap::default(), Effects::READS);
    let writes = |inst: &Inst| ops::effects(b.globals, inst).contains(Effects::WRITES);
    for (place, node) in region.nodes.iter().enumerate().rev() {
        if let Some(inst) = node.inst().filter(|inst| allowed.contains(ops::effects(b.globals, inst))) {
            movable.extend(inst.result().map(|result| (result, (place, inst.clone()))));
        } else if node.inst().is_some_and(writes) || node.regions().iter().any(|inner| inner.any_inst(writes)) {
            allowed = Effects::empty();
        }
    }
    movable
}

/// The rows whose instructions move, users first, and the rows that those and the calls then need.
fn choose(b: &Builder<'_>, sites: &[Site], roots: &[Row], uses: &FxHashMap<Value, u32>) -> (Vec<Row>, Vec<Row>) {
    // By the place in the first site, so that a row comes up after all its users. Each has the uses that move.
    let mut pending: BTreeMap<(Option<usize>, Row), u32> = BTreeMap::new();
    let want = |pending: &mut BTreeMap<_, u32>, row: Row| {
        if row[0].global().is_none() || row.iter().any(|&value| value != row[0]) {
            *pending.entry((sites[0].movable.get(&row[0]).map(|found| found.0), row)).or_default() += 1;
        }
    };
    roots.iter().for_each(|row| want(&mut pending, row.clone()));
    let (mut sunk, mut leaves) = (Vec::new(), Vec::new());
    while let Some(((_, row), moved_uses)) = pending.pop_last() {
        if row.iter().all(|value| uses[value] == moved_uses) && are_alike(b, sites, &row) {
            operand_rows(sites, &row).into_iter().for_each(|operands| want(&mut pending, operands));
            sunk.push(row);
        } else {
            leaves.push(row);
        }
    }
    (sunk, leaves)
}

/// Whether the instructions that define a row differ only in local values. Some operands must be constants.
fn are_alike(b: &Builder<'_>, sites: &[Site], row: &Row) -> bool {
    let shape = |(site, &value): (&Site, &Value)| {
        let inst = &site.movable.get(&value)?.1;
        let operand = |&operand: &Operand| match operand {
            Operand::Value(value) if value.local().is_some() => Err(b.type_of(value)),
            fixed => Ok(fixed),
        };
        let decorations = b.locals.meta(value).map_or(&[][..], |meta| &meta.decorations);
        Some((inst.op, b.type_of(value), decorations, inst.operands.iter().map(operand).collect::<Vec<_>>()))
    };
    let mut shapes = sites.iter().zip(row).map(shape);
    shapes.next().is_some_and(|first| first.is_some() && shapes.all(|other| other == first))
}

fn operand_rows(sites: &[Site], row: &Row) -> Vec<Row> {
    let mut rows = vec![Row::new(); sites[0].movable[&row[0]].1.values().count()];
    for (site, value) in sites.iter().zip(row) {
        rows.iter_mut().zip(site.movable[value].1.values()).for_each(|(row, operand)| row.push(operand));
    }
    rows
}

//! Splits a variable that is only accessed at constant offsets into scalar variables, which promotion makes values.
//!
//! Needs: flat code. Accesses may overlap in any way, as they do in unions and copies.
//!
//! ```text
//! store %v + 4, %f; %x = load %v + 5 (1 byte)    =>    store %v4, %f; %x = bits(load %v4) >> 8 & 255
//! ```

use std::cmp::Reverse;
use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};
use vkfp_ir::spv::Op::*;
use vkfp_ir::{Builder, Function, Globals, Inst, Meta, Type, Value};

use super::bits::{self, Placed};
use super::expr::{self, Code};
use super::flat::{self, Access, Addresses};

/// One way in which a variable is accessed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Use {
    start: u32,
    size: u32,
    ty: Type,
    copied: bool,
}

/// The size and the variable of each cell, by its offset. Cells do not overlap.
type Cells = BTreeMap<u32, (u32, Value)>;

pub fn run(globals: &mut Globals, function: &mut Function) -> bool {
    let addresses = Addresses::new(globals, function);
    let uses = splittable(globals, function, &addresses);
    if uses.is_empty() {
        return false;
    }
    function.locals.variables.retain(|variable| !uses.contains_key(variable));
    let mut b = Builder::new(globals, &mut function.locals);
    let cells: IndexMap<Value, Cells> =
        uses.into_iter().map(|(variable, uses)| (variable, cut(&mut b, variable, uses))).collect();
    let cells_of = |address: Option<Value>| cells.get(&addresses.variable(address?)?);
    b.rewrite_region(&mut function.body, &mut |b, inst| match (Access::of(&inst), inst.value(0)) {
        (Some(access), Some(address)) if cells_of(Some(address)).is_some() => {
            let (cells, start) = (&cells[&addresses.of(address).root], addresses.of(address).offset as u32);
            expr::write(b, |code| rewrite(code, &inst, cells, start, access.size));
        }
        (_, Some(variable)) if inst.is(LifetimeStart) && cells.contains_key(&variable) => {
            cells[&variable].values().for_each(|&(_, cell)| b.start_lifetime(cell));
        }
        _ if cells_of(inst.result()).is_some() => {}
        _ => b.push(inst),
    });
    true
}

fn splittable(globals: &Globals, function: &Function, addresses: &Addresses) -> IndexMap<Value, IndexSet<Use>> {
    let escapes = addresses.escapes(function);
    let contained =
        function.locals.variables.iter().filter(|variable| variable.local().is_some_and(|index| !escapes[index]));
    let mut uses: IndexMap<Value, Option<IndexSet<Use>>> =
        contained.map(|&variable| (variable, Some(IndexSet::new()))).collect();
    function.body.each_inst(|inst| {
        let access = Access::of(inst);
        for address in inst.values().take(if inst.is(CopyMemorySized) { 2 } else { usize::from(access.is_some()) }) {
            let linear = addresses.of(address);
            let Some(slot) = uses.get_mut(&linear.root) else { continue };
            let room = u64::from(flat::variable_size(globals, function, linear.root));
            let inside =
                |access: &Access| linear.terms.is_empty() && linear.offset.saturating_add(access.size.into()) <= room;
            match (slot.as_mut(), access.filter(inside), inst.result().or(inst.value(1))) {
                (Some(uses), Some(Access { size, copied, .. }), Some(data)) if !flat::is_atomic(inst.op) => {
                    uses.insert(Use {
                        start: linear.offset as u32,
                        size,
                        ty: function.locals.type_of(globals, data),
                        copied,
                    });
                }
                _ => *slot = None,
            }
        }
    });
    uses.into_iter().filter_map(|(variable, uses)| Some((variable, uses?))).collect()
}

fn overlapping(cells: &Cells, start: u32, size: u32) -> impl Iterator<Item = (u32, u32, Value)> + '_ {
    let near = cells.range(start.saturating_sub(7)..start + size).map(|(&at, &(size, cell))| (at, size, cell));
    near.filter(move |&(at, size, _)| at + size > start)
}

/// The program's own accesses get cells of their types, the widest first. What is left gets words or bytes.
fn cut(b: &mut Builder<'_>, variable: Value, uses: IndexSet<Use>) -> Cells {
    let mut uses: Vec<Use> = uses.into_iter().collect();
    uses.sort_by_key(|it| (it.copied, Reverse(it.size)));
    let name = b.locals.name(variable).map(|name| Meta::named(name).into());
    let mut cells = Cells::new();
    let mut claim = |start: u32, size: u32, ty: Type| {
        if overlapping(&cells, start, size).next().is_none() {
            let cell = b.variable(ty);
            b.locals.set_meta(cell, name.clone());
            cells.insert(start, (size, cell));
        }
    };
    uses.iter().for_each(|it| claim(it.start, it.size, it.ty));
    for it in &uses {
        for size in [4, 1].into_iter().filter(|&size| size <= it.size) {
            (it.start..it.start + it.size).step_by(size as usize).for_each(|start| claim(start, size, Type::U32));
        }
    }
    cells
}

fn rewrite(code: Code<'_>, inst: &Inst, cells: &Cells, start: u32, size: u32) {
    let read = |(start, size, cell): (u32, u32, Value)| {
        let value = code.of(cell).load();
        // A small cell that was never stored to may hold any word.
        Placed { start, size, value: if size < 4 { bits::field(value, 0, size) } else { value } }
    };
    if let Some(result) = inst.result() {
        let sources: Vec<Placed<'_>> = overlapping(cells, start, size).map(read).collect();
        let value = bits::gather(code, code.of(result).ty(), start, size, &sources).value;
        code.builder(|b| b.copy(result, value));
    } else if let Some(stored) = inst.value(1) {
        for cell @ (cell_start, cell_size, variable) in overlapping(cells, start, size) {
            let old = read(cell);
            let sources = [Placed { start, size, value: code.of(stored) }, old];
            code.of(variable).store(bits::gather(code, old.value.ty(), cell_start, cell_size, &sources));
        }
    }
}

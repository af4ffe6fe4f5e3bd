//! Joins accesses to neighbouring words of a buffer, such as those that one vector was split into.
//!
//! ```text
//! %x = load %p; %y = load %p + 4    =>    %v: u32x2 = load %p; %x = %v.0; %y = %v.1
//! ```

use vkfp_ir::ops;
use vkfp_ir::spv::Op::*;
use vkfp_ir::{Builder, Inst, Node, Region, Type, Value};

use super::super::expr::{self, Code, Expr};
use super::super::flat::{Access, Addresses, Linear};

/// How far apart the accesses of one vector may be, in instructions.
const WINDOW: usize = 24;

/// `in_buffer` says whether an access can reach nothing else.
pub fn run(
    b: &mut Builder<'_>,
    region: &mut Region,
    addresses: &Addresses,
    in_buffer: &impl Fn(Value, Access) -> bool,
) {
    let mut nodes: Vec<Option<Node>> = std::mem::take(&mut region.nodes).into_iter().map(Some).collect();
    for at in 0..nodes.len() {
        let members = run_from(b, &nodes[at..], addresses, in_buffer);
        let insts: Vec<Inst> =
            members.iter().filter_map(|&member| nodes[at + member].as_ref()?.inst().cloned()).collect();
        match insts.first() {
            Some(first) if members.len() > 1 && first.is(Load) => {
                members.iter().for_each(|&member| nodes[at + member] = None);
                b.location = first.location;
                expr::write(b, |code| load(code, &insts));
            }
            Some(_) if members.len() > 1 => {
                // The stored values are ready only at the last store, so what lies between goes first.
                members.iter().for_each(|&member| nodes[at + member] = None);
                b.nodes.extend(nodes[at..at + members[members.len() - 1]].iter_mut().filter_map(Option::take));
                b.location = insts[0].location;
                expr::write(b, |code| store(code, &insts));
            }
            _ => b.nodes.extend(nodes[at].take()),
        }
    }
    region.nodes = std::mem::take(&mut b.nodes);
}

/// The places of the accesses that go on where the first node's ends, with no effect between them.
fn run_from(
    b: &Builder<'_>,
    nodes: &[Option<Node>],
    addresses: &Addresses,
    in_buffer: &impl Fn(Value, Access) -> bool,
) -> Vec<usize> {
    let word = |inst: &Inst| {
        let (access, address) = Access::of(inst).zip(inst.value(0)).filter(|_| inst.is(Load) || inst.is(Store))?;
        (access.size == 4 && !access.volatile && in_buffer(address, access)).then(|| (access, addresses.of(address)))
    };
    let Some(first) = nodes[0].as_ref().and_then(Node::inst) else { return Vec::new() };
    let Some((access, start)) = word(first) else { return Vec::new() };
    let mut members = vec![0];
    for (place, node) in
        nodes.iter().enumerate().take(WINDOW).skip(1).filter_map(|(place, node)| Some((place, node.as_ref()?)))
    {
        let Some(inst) = node.inst().filter(|_| 4 * members.len() < access.align as usize) else { break };
        let is_next = |(_, it): (Access, Linear)| {
            (it.root, &it.terms, it.offset)
                == (start.root, &start.terms, start.offset.wrapping_add(4 * members.len() as u64))
        };
        if inst.op == first.op && word(inst).is_some_and(is_next) {
            members.push(place);
        } else if !ops::effects(b.globals, inst).is_empty() {
            break;
        }
    }
    members
}

fn access_and_address<'e>(code: Code<'e>, insts: &[Inst]) -> Option<(Access, Expr<'e>)> {
    Some((Access::of(insts.first()?)?, code.of(insts.first()?.value(0)?)))
}

fn load(code: Code<'_>, insts: &[Inst]) -> Option<()> {
    let (access, address) = access_and_address(code, insts)?;
    let words = access.load(code.globals(|globals| globals.vector_type(Type::U32, insts.len() as u32)), address);
    for (n, result) in (0..).zip(insts.iter().filter_map(Inst::result)) {
        let value = words.extract(n).bitcast(code.of(result).ty()).value;
        code.builder(|b| b.copy(result, value));
    }
    Some(())
}

fn store(code: Code<'_>, insts: &[Inst]) -> Option<()> {
    let (access, address) = access_and_address(code, insts)?;
    let words: Vec<Expr<'_>> = insts.iter().filter_map(|inst| Some(code.of(inst.value(1)?).as_int())).collect();
    access.store(address, code.words(&words));
    Some(())
}

//! Gives a counted loop back its one test at the head. LLVM makes that a guard round a loop that tests at its end.
//!
//! Lavapipe runs a short loop a quarter faster when no `if` encloses it.
//!
//! ```text
//! if 0 < %n { loop(%i = 0) { A; if !(%next < %n) { exit }; continue %next } }
//!     =>    loop(%i = 0) { if !(%i < %n) { exit }; A; continue %next }
//! ```

use rustc_hash::{FxHashMap, FxHashSet};
use vkfp_ir::spv::{self, Op::*};
use vkfp_ir::{Builder, Construct, End, Function, Globals, Head, Inst, Jump, Node, Op, Region, Type, Value, ops};

use super::expr;

pub fn run(globals: &mut Globals, function: &mut Function) {
    let mut comparisons = FxHashMap::default();
    function.body.each_inst(|inst| comparisons.extend(inst.result().zip(Comparison::of(inst))));
    let mut b = Builder::new(globals, &mut function.locals);
    function.body.each_node_mut(&mut |node| {
        if let Node::Construct(construct) = node {
            remove_guard(&mut b, &comparisons, construct);
        }
    });
}

/// `left op right` if `holds`, and else its opposite. `op` is `OpINotEqual`, `OpULessThan` or `OpSLessThan`.
#[derive(Clone, Copy)]
struct Comparison {
    op: spv::Op,
    left: Value,
    right: Value,
    holds: bool,
}

impl Comparison {
    fn of(inst: &Inst) -> Option<Self> {
        let (Op::Spv(op), left, right) = (inst.op, inst.value(0)?, inst.value(1)?) else { return None };
        match op {
            IEqual | INotEqual => Some(Self { op: INotEqual, left, right, holds: op == INotEqual }),
            ULessThan | SLessThan => Some(Self { op, left, right, holds: true }),
            UGreaterThan => Some(Self { op: ULessThan, left: right, right: left, holds: true }),
            SGreaterThan => Some(Self { op: SLessThan, left: right, right: left, holds: true }),
            _ => None,
        }
    }

    /// Whether `start op end` follows from this comparison giving `outcome`.
    fn implies(self, globals: &Globals, outcome: bool, op: spv::Op, start: Value, end: Value) -> bool {
        let from_zero = globals.bits(start) == Some(0);
        let known = match self.op {
            INotEqual if self.holds == outcome && [[start, end], [end, start]].contains(&[self.left, self.right]) => {
                if from_zero {
                    ULessThan
                } else {
                    INotEqual
                }
            }
            _ if self.holds == outcome && [self.left, self.right] == [start, end] => self.op,
            // Not less than 1.
            ULessThan | SLessThan
                if !outcome && from_zero && self.left == end && globals.bits(self.right) == Some(1) =>
            {
                self.op
            }
            _ => return false,
        };
        op == known || op == INotEqual
    }
}

/// Whether the node may also run where the guard would have skipped it.
fn is_harmless(globals: &Globals, node: &Node) -> bool {
    node.inst()
        .is_some_and(|inst| ops::effects(globals, inst).is_empty() && ![UDiv, SDiv, UMod].iter().any(|&op| inst.is(op)))
}

fn remove_guard(b: &mut Builder<'_>, comparisons: &FxHashMap<Value, Comparison>, guard: &mut Construct) -> Option<()> {
    let (&Head::If(condition), own) = (&guard.head, Jump::Exit(guard.label)) else { return None };
    let skipping = guard.regions.iter().position(|arm| arm.nodes.is_empty() && arm.end.jump == own)?;
    let (skipped, arm) = (guard.regions[skipping].end.values.clone(), &mut guard.regions[1 - skipping]);
    let mut others = arm.nodes.iter_mut().enumerate().filter(|(_, node)| !is_harmless(b.globals, node));
    let (Some((place, Node::Construct(inner))), None) = (others.next(), others.next()) else { return None };
    let Rotated { op, counter, end, next, leave } = Rotated::find(inner, comparisons)?;
    let ends_here = leave.jump == own || leave.jump == Jump::Exit(inner.label) && arm.end.jump == own;
    let (Head::Loop { params, inits }, [body]) = (&inner.head, &mut inner.regions[..]) else { return None };
    let start = inits[counter];
    (ends_here && comparisons.get(&condition)?.implies(b.globals, skipping == 1, op, start, end)).then_some(())?;

    let before = expr::write(b, |code| {
        let skips = if skipping == 0 { code.of(condition) } else { !code.of(condition) };
        let merge = |(&value, &instead): (&Value, &Value)| {
            let starts_so = params.iter().zip(inits).any(|pair| pair == (&value, &instead));
            if starts_so { value } else { code.of(value).unless(skips, code.of(instead)).value }
        };
        let merged = |end: &End| {
            if end.jump == own { own.with(end.values.iter().zip(&skipped).map(merge)) } else { end.clone() }
        };
        let take = || code.builder(|b| std::mem::take(&mut b.nodes));
        // Where the guard would have skipped the loop, it now ends at its start.
        let end = code.of(end).unless(skips, code.of(start));
        let (before, leave) = (take(), code.region(|| merged(&leave)));
        let stops = !code.op(op, Type::BOOL, &[code.of(params[counter]), end]);
        code.builder(|b| {
            b.leave_if(stops.value, |b| {
                b.nodes = leave.nodes;
                leave.end
            });
        });
        body.nodes.pop();
        body.nodes.splice(..0, take());
        (body.end, arm.end) = (next, merged(&arm.end));
        before
    });
    arm.nodes.splice(place..place, before);
    arm.nodes.append(&mut b.nodes);
    guard.regions.remove(skipping);
    (guard.head, guard.hints) = (Head::Block, Default::default());
    Some(())
}

/// A loop that continues only at its end, and while the next value of one parameter is `op` than `end`.
struct Rotated {
    op: spv::Op,
    counter: usize,
    end: Value,
    next: End,
    /// With the parameters in place of the values that would have been passed to them.
    leave: End,
}

impl Rotated {
    fn find(construct: &Construct, comparisons: &FxHashMap<Value, Comparison>) -> Option<Self> {
        let (Head::Loop { params, .. }, [body]) = (&construct.head, &construct.regions[..]) else { return None };
        let (again, (condition, [then, otherwise])) = (Jump::Continue(construct.label), ending(body)?);
        let Comparison { op, left, right, .. } =
            *comparisons.get(&condition).filter(|test| test.holds == (then.jump == again))?;
        let (next, mut leave) = if then.jump == again { (then, otherwise) } else { (otherwise, then) };
        let mut continues = 0;
        body.each_region(&mut |region| continues += usize::from(region.end.jump == again));
        let inner: FxHashSet<&Value> = body.nodes.iter().flat_map(Node::results).chain(params).collect();
        let passed_to = |value: Value| next.values.iter().position(|&passed| passed == value);
        for value in leave.values.iter_mut().filter(|value| inner.contains(&**value)) {
            *value = params[passed_to(*value)?];
        }
        let counter = passed_to(left).filter(|_| next.jump == again && continues == 1 && !inner.contains(&right))?;
        Some(Self { op, counter, end: right, next, leave })
    }
}

/// How a loop's body ends: its condition, and the jumps where that holds and where it does not.
fn ending(body: &Region) -> Option<(Value, [End; 2])> {
    let Node::Construct(last) = body.nodes.last()? else { return None };
    let (&Head::If(condition), [then, otherwise]) = (&last.head, &last.regions[..]) else { return None };
    let end = |arm: &Region| if arm.end.jump == Jump::Exit(last.label) { body.end.clone() } else { arm.end.clone() };
    (then.nodes.is_empty() && otherwise.nodes.is_empty() && last.results.is_empty())
        .then(|| (condition, [end(then), end(otherwise)]))
}

//! Makes a tail call of a recursive call whose integer result only goes into a sum, or another associative operation.
//!
//! Floating-point order stays as written.
//!
//! ```text
//! @f(%n) { return call @f(%a) + call @f(%b) }    =>    @f(%n, %sum) { return call @f(%b, call @f(%a, %sum)) }
//! ```

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Builder, FuncId, Globals, Inst, Jump, Module, Node, Op, Region, Type, TypeKind, Value, ops, spv};

/// `core` calls only itself, and only `callers` call it otherwise.
pub fn run(module: &mut Module, core: FuncId, callers: &[FuncId]) {
    let (globals, function) = (&mut module.globals, &mut module.functions[core]);
    let [ty] = function.results[..] else { return };
    let mut uses: FxHashMap<Value, u32> = FxHashMap::default();
    function.body.each_use(&mut |value| *uses.entry(value).or_default() += 1);
    let (mut sums, mut results) = (Vec::new(), FxHashSet::default());
    function.body.each_region(&mut |region| sums.extend(Sum::of(globals, region, core, &uses)));
    function.body.each_inst(|inst| results.extend(inst.result().filter(|_| inst.calls(core))));
    let Some((op, identity)) = sums.first().and_then(|sum| Some((sum.op, identity(globals, sum.op, ty)?))) else {
        return;
    };
    // A call that is in no sum has to keep the total in its frame.
    let summed = |sum: &Sum| 1 + sum.terms.iter().filter(|term| results.contains(term)).count();
    if 2 * sums.iter().filter(|sum| sum.op == op).map(summed).sum::<usize>() < results.len() {
        return;
    }

    let total = function.locals.value(ty);
    function.params.push(total);
    for &caller in callers.iter().chain([&core]) {
        module.functions[caller]
            .body
            .each_inst_mut(|inst| inst.operands.extend(inst.calls(core).then_some(identity.into())));
    }
    let function = &mut module.functions[core];
    let mut b = Builder::new(&mut module.globals, &mut function.locals);
    function.body.each_region_mut(&mut |region| {
        if let Some(sum) = Sum::of(b.globals, region, core, &uses).filter(|sum| sum.op == op) {
            sum.rewrite(&mut b, region, total, core, &uses);
        } else if region.end.jump == Jump::Return {
            let returned = region.end.values[0];
            match region.nodes.last_mut() {
                Some(Node::Inst(last)) if last.calls(core) && last.results[0] == returned => pass_total(last, total),
                _ => region.end.values[0] = b.op(op, ty, &[total, returned]),
            }
            region.nodes.append(&mut b.nodes);
        }
    });
}

fn pass_total(call: &mut Inst, total: Value) {
    call.operands.pop();
    call.operands.push(total.into());
}

fn identity(globals: &mut Globals, op: Op, ty: Type) -> Option<Value> {
    use spv::GlslStd450Op::{SMax, SMin, UMax, UMin};
    use spv::Op::*;
    let all = globals.bit_mask(ty);
    let bits = match op {
        _ if !matches!(globals.kind(ty), TypeKind::Int { .. } | TypeKind::Bool) => return None,
        Op::Spv(IAdd | BitwiseOr | BitwiseXor | LogicalOr) | Op::Glsl(UMax) => 0,
        Op::Spv(IMul) => 1,
        Op::Spv(BitwiseAnd | LogicalAnd) | Op::Glsl(UMin) => all,
        Op::Glsl(SMin) => all >> 1,
        Op::Glsl(SMax) => !(all >> 1),
        _ => return None,
    };
    Some(globals.constant(ty, bits))
}

/// A region that returns one operation over several terms, one of them the result of its last recursive call.
struct Sum {
    op: Op,
    /// Where that call is in the region.
    call: usize,
    /// The other terms, and the results of the instructions that join them.
    terms: Vec<Value>,
    joins: FxHashSet<Value>,
}

impl Sum {
    fn of(globals: &Globals, region: &Region, core: FuncId, uses: &FxHashMap<Value, u32>) -> Option<Self> {
        let returned = *region.end.values.first().filter(|_| region.end.jump == Jump::Return)?;
        let call = region
            .nodes
            .iter()
            .rposition(|node| node.inst().is_none_or(|inst| !ops::effects(globals, inst).is_empty()))?;
        let result = region.nodes[call]
            .inst()
            .filter(|inst| inst.calls(core))?
            .result()
            .filter(|result| uses.get(result) == Some(&1))?;
        let definitions: FxHashMap<Value, &Inst> =
            region.nodes.iter().filter_map(|node| Some((node.inst()?.result()?, node.inst()?))).collect();
        let op = definitions.get(&returned).filter(|_| returned != result)?.op;
        let (mut terms, mut joins, mut pending) = (Vec::new(), FxHashSet::default(), vec![returned]);
        while let Some(value) = pending.pop() {
            match definitions.get(&value).filter(|inst| inst.op == op && !op.is_call() && uses.get(&value) == Some(&1))
            {
                Some(inst) => {
                    pending.extend(inst.values());
                    joins.insert(value);
                }
                None => terms.push(value),
            }
        }
        terms.remove(terms.iter().position(|&term| term == result)?);
        Some(Self { op, call, terms, joins })
    }

    /// Adds each term as early as it is known, and has the recursive calls among the terms add theirs themselves.
    fn rewrite(
        self,
        b: &mut Builder<'_>,
        region: &mut Region,
        mut total: Value,
        core: FuncId,
        uses: &FxHashMap<Value, u32>,
    ) {
        let last = region.nodes.remove(self.call);
        region.end = Jump::Return.with(last.results().iter().copied());
        let result = region.end.values[0];
        let nodes: Vec<Node> = region
            .nodes
            .drain(..)
            .filter(|node| !node.results().iter().any(|value| self.joins.contains(value)))
            .chain([last])
            .collect();
        let mut unknown: FxHashSet<Value> = nodes.iter().flat_map(Node::results).copied().collect();
        let mut terms = self.terms;
        for mut node in nodes {
            if let Node::Inst(call) = &mut node
                && call.calls(core)
                && (call.results[0] == result
                    || uses.get(&call.results[0]) == Some(&1) && terms.contains(&call.results[0]))
            {
                for term in terms.extract_if(.., |term| !unknown.contains(term)) {
                    total = b.op(self.op, b.type_of(total), &[total, term]);
                }
                pass_total(call, total);
                total = call.results[0];
                terms.retain(|&term| term != total);
            }
            for value in node.results() {
                unknown.remove(value);
            }
            b.nodes.push(node);
        }
        region.nodes = std::mem::take(&mut b.nodes);
    }
}

//! Gives a function with several results one struct instead.

use rustc_hash::FxHashMap;
use vkfp_ir::{Builder, Jump, Meta, Module, Op, Operand, Type, spv};

pub fn pack(module: &mut Module) {
    let mut structs: FxHashMap<Vec<Type>, Type> = FxHashMap::default();
    let mut packed = vec![None; module.functions.bound()];
    for (id, function) in module.functions.iter_mut().filter(|(_, function)| function.results.len() > 1) {
        let members = std::mem::take(&mut function.results);
        let ty =
            *structs.entry(members.clone()).or_insert_with(|| module.globals.struct_type(members, Meta::default()));
        function.results.push(ty);
        packed[id.index()] = Some(ty);
        let mut b = Builder::new(&mut module.globals, &mut function.locals);
        function.body.each_region_mut(&mut |region| {
            if region.end.jump == Jump::Return {
                region.end = Jump::Return.with([b.op(spv::Op::CompositeConstruct, ty, &region.end.values)]);
                region.nodes.append(&mut b.nodes);
            }
        });
    }
    if structs.is_empty() {
        return;
    }
    module.each_function(|globals, function| {
        Builder::rewrite(globals, function, |b, inst| {
            let Op::Call { callee, .. } = inst.op else { return b.push(inst) };
            let Some(ty) = packed[callee.index()] else { return b.push(inst) };
            let whole = b.inst(inst.op, ty, inst.operands);
            for (index, &result) in inst.results.iter().enumerate() {
                b.define(&[result], spv::Op::CompositeExtract, [whole.into(), Operand::Literal(index as u32)]);
            }
        });
    });
}

//! Gives a uniform descriptor index to the lanes that do not run, too.
//!
//! SwiftShader takes such an index from the first lane, running or not, and an idle lane in a loop holds an old one.
//!
//! ```text
//! %p = access $images[%i]    =>    %p = access $images[the subgroup's greatest %i]
//! ```

use crate::analysis::needs_uniform_index;
use crate::{Builder, Module, Operand, Type, TypeKind, spv};

pub fn run(module: &mut Module) {
    let mut has_changed = false;
    module.each_function(|globals, function| {
        Builder::rewrite(globals, function, |b, mut inst| {
            if let Some(mut index) = inst.value(1).filter(|_| needs_uniform_index(b.globals, b.locals, &inst)) {
                if b.type_of(index) != Type::U32 {
                    let is_word = matches!(b.globals.kind(b.type_of(index)), TypeKind::Int { width: 32, .. });
                    index = b.op(if is_word { spv::Op::Bitcast } else { spv::Op::UConvert }, Type::U32, &[index]);
                }
                let reduce = Operand::Literal(spv::GroupOperation::Reduce as u32);
                inst.operands[1] = b.subgroup(spv::Op::GroupNonUniformUMax, &[reduce, index.into()], index).into();
                has_changed = true;
            }
            b.push(inst);
        });
    });
    if has_changed {
        module.require_subgroup(spv::Capability::GroupNonUniformArithmetic);
    }
}

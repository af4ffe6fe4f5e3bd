//! Merges device addresses as pairs of words, since SwiftShader crashes on a phi of pointers.
//!
//! No clean-up may follow, since it could fold the casts away.
//!
//! ```text
//! %p = if { exit %a } else { exit %b }    =>    %w = if { exit bitcast %a } else { exit bitcast %b }; %p = bitcast %w
//! ```

use vkfp_ir::{Builder, Function, Globals, Head, Jump, Node, Op, Type, Value, spv};

/// Makes each undefined address that an instruction uses null. Mesa refuses the former, and SwiftShader crashes.
pub fn define_all(globals: &mut Globals, function: &mut Function) {
    Builder::rewrite(globals, function, |b, mut inst| {
        for value in inst.values_mut() {
            if b.globals.is_undef(*value) && is_address(b.globals, b.type_of(*value)) {
                let words = b.globals.vector_type(Type::U32, 2);
                let zero = b.globals.null(words);
                *value = b.op(spv::Op::Bitcast, b.type_of(*value), &[zero]);
            }
        }
        b.push(inst);
    });
}

pub fn merge_as_words(globals: &mut Globals, function: &mut Function) {
    // The driver inlines every call, and then merges a function's results too.
    for ty in &mut function.results {
        *ty = if is_address(globals, *ty) { globals.vector_type(Type::U32, 2) } else { *ty };
    }
    let b = &mut Builder::new(globals, &mut function.locals);
    function.body.each_region_mut(&mut |region| {
        for mut node in std::mem::take(&mut region.nodes) {
            let after = match &mut node {
                Node::Inst(inst) if matches!(inst.op, Op::Call { .. }) => receive(b, &mut inst.results),
                Node::Inst(_) => Vec::new(),
                Node::Construct(construct) => {
                    if let Head::Loop { params, inits } = &mut construct.head {
                        give(b, inits);
                        construct.regions[0].nodes.splice(..0, receive(b, params));
                    }
                    receive(b, &mut construct.results)
                }
            };
            b.nodes.push(node);
            b.nodes.extend(after);
        }
        if !matches!(region.end.jump, Jump::Stop(_)) {
            give(b, &mut region.end.values);
        }
        region.nodes = std::mem::take(&mut b.nodes);
    });
}

fn is_address(globals: &Globals, ty: Type) -> bool {
    globals.storage_class(ty) == Some(spv::StorageClass::PhysicalStorageBuffer)
}

fn give(b: &mut Builder<'_>, values: &mut [Value]) {
    for value in values {
        if is_address(b.globals, b.type_of(*value)) {
            let words = b.globals.vector_type(Type::U32, 2);
            *value = b.op(spv::Op::Bitcast, words, &[*value]);
        }
    }
}

/// Replaces each address by words, and gives the casts that define it from them.
fn receive(b: &mut Builder<'_>, values: &mut [Value]) -> Vec<Node> {
    let casts = b.region(|b| {
        for value in values {
            if is_address(b.globals, b.type_of(*value)) {
                let words = b.locals.value(b.globals.vector_type(Type::U32, 2));
                b.define(&[std::mem::replace(value, words)], spv::Op::Bitcast, [words.into()]);
            }
        }
        Jump::Unreachable.into()
    });
    casts.nodes
}

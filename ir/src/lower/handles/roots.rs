//! Moves the variables whose pointers are lowered to Private storage, where any function can name them.

use crate::fault::FaultKind;
use crate::lower::words;
use crate::{Builder, CallFlags, FuncId, Jump, Location, Meta, Module, Node, Result, Source, Type, Value, opt, spv};

/// The variables that a function on a cycle lends to its callees. They live in an array with a slot for each activation.
pub struct Lent {
    pub function: FuncId,
    pub words: u32,
    pub activations: u32,
    pub names: Vec<String>,
}

/// Each variable in `chosen` becomes a pointer into a global. `activations` is for a function on a cycle.
pub fn make_global(
    module: &mut Module,
    id: FuncId,
    chosen: &[Value],
    activations: Option<impl Fn(u32) -> u32>,
) -> Result<Option<Lent>> {
    let (globals, function) = (&mut module.globals, &mut module.functions[id]);
    if !function.locals.variables.iter().any(|variable| chosen.binary_search(variable).is_ok()) {
        return Ok(None);
    }
    opt::tail_calls::run(globals, function);
    let variables: Vec<Value> =
        function.locals.variables.extract_if(.., |variable| chosen.binary_search(variable).is_ok()).collect();
    let mut b = Builder::new(globals, &mut function.locals);
    let types: Vec<Type> = variables.iter().filter_map(|&variable| b.globals.pointee(b.type_of(variable))).collect();
    let meta = |b: &Builder<'_>, variable| Meta { name: b.locals.name(variable).map(str::to_owned), ..Meta::default() };
    let mut lent = None;
    match activations {
        None => {
            for (&variable, &ty) in variables.iter().zip(&types) {
                let global = b.globals.variable(spv::StorageClass::Private, ty, None, meta(&b, variable));
                b.copy(variable, global);
            }
        }
        Some(activations) => {
            let slot = b.globals.struct_type(types.iter().copied(), Meta::default());
            let words = words::size(b.globals, slot).map_err(|error| error.at(&function.name))?.max(1);
            let (activations, zero) = (activations(words), b.u32(0));
            let ty = b.globals.array_type(slot, activations);
            let array = b.globals.variable(
                spv::StorageClass::Private,
                ty,
                None,
                Meta::named(format!("{}_locals", function.name)),
            );
            let counter = b.globals.variable(spv::StorageClass::Private, Type::U32, Some(zero), Meta::default());
            let location: Location =
                b.globals.location(Source { function: function.name.as_str().into(), ..Source::default() });

            let own = b.load(counter);
            // A tail call lends nothing, so the slot is free before it.
            function.body.each_region_mut(&mut |region| {
                if region.end.jump == Jump::Return {
                    let tail = region
                        .nodes
                        .pop_if(|node: &mut Node| node.inst().is_some_and(|inst| inst.op.has_flag(CallFlags::TAIL)));
                    region.nodes.extend(
                        b.region(|b| {
                            b.store(counter, own);
                            Jump::Return.into()
                        })
                        .nodes
                        .into_iter()
                        .chain(tail),
                    );
                }
            });
            let is_full = b.compare_with(spv::Op::UGreaterThanEqual, own, activations.into());
            b.leave_if(is_full, |_| Jump::Fault(FaultKind::StackOverflow, location).into());
            let next = b.binary_with(spv::Op::IAdd, own, 1);
            b.store(counter, next);
            for (member, &variable) in variables.iter().enumerate() {
                let member = b.u32(member as u32);
                b.define(&[variable], spv::Op::AccessChain, [array, own, member].map(Into::into));
            }
            let name = |(&variable, &ty)| {
                format!("{}: {}", b.locals.name(variable).unwrap_or("variable"), b.globals.type_name(ty))
            };
            lent = Some(Lent {
                function: id,
                words,
                activations,
                names: variables.iter().zip(&types).map(name).collect(),
            });
        }
    }
    function.body.nodes.splice(..0, b.nodes);
    opt::tail_calls::forget(function);
    Ok(lent)
}

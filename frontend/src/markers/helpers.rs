//! Finds the functions that vkfp.glsl generates, and works out which of the user's functions each one stands for.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use vkfp_ir::{Error, FuncId, Function, Inst, Module, Op, Result, Type, Value, grammar, spv};

use super::declarations;
use super::format::Marker;

/// What vkfp.glsl puts before the name of an `FN`, on the function that holds its body.
const BODY_PREFIX: &str = "vkfp_body_";

/// What a call of a helper means.
#[derive(Clone, Copy)]
pub enum Role {
    Address(FuncId),
    Forward(FuncId),
    /// Wraps a pointer value in the struct of its type.
    Cast,
    Call {
        signature: Type,
        uniform: bool,
    },
    /// It is called only so that glslang keeps it.
    Declaration,
}

#[derive(Default)]
pub struct Helpers {
    pub roles: IndexMap<FuncId, Role>,
    /// The signature of each pointer struct that is called through.
    pub signatures: FxHashMap<Type, Type>,
    /// Variables that serve only the markers.
    pub variables: Vec<Value>,
}

struct Helper {
    id: FuncId,
    marker: Marker,
    inst: Inst,
    callees: Vec<FuncId>,
}

impl Helper {
    fn malformed(&self, module: &Module) -> Error {
        let cause = format!("a {:?} marker is not in the form that vkfp.glsl gives it", self.marker);
        Error::invalid(cause).at(module.globals.place(self.inst.location))
    }

    /// The string that the marker's operand is decorated with.
    fn string(&self, module: &Module) -> Result<String> {
        // glslang 12 makes the variable private, and glslang 16 makes it local.
        let locals = &module.functions[self.id].locals;
        let meta = |variable| {
            module.globals.get(variable).map(|global| &global.meta).or(locals.meta(variable).map(|meta| &**meta))
        };
        let string = self.inst.value(1).and_then(meta).and_then(|meta| meta.find(None, spv::Decoration::UserSemantic));
        string.map(|string| grammar::operand_string(&string.operands)).ok_or_else(|| {
            Error::invalid("the name of an import or export is gone: do not strip reflection data from the module")
        })
    }
}

fn find(module: &Module) -> Result<Vec<Helper>> {
    let mut helpers = Vec::new();
    for (id, function) in module.functions.iter() {
        let (mut markers, mut callees) = (Vec::new(), Vec::new());
        function.body.each_inst(|inst| match inst.op {
            Op::Call { callee, .. } => callees.push(callee),
            Op::Spv(spv::Op::FunctionPointerCallINTEL) => markers.push(inst),
            _ => {}
        });
        for inst in markers {
            let Some(marker) = Marker::of(&module.globals, inst)?.filter(|marker| marker.marks_helper()) else {
                continue;
            };
            let is_second = helpers.last().is_some_and(|helper: &Helper| helper.id == id);
            if is_second || module.entry_points.iter().any(|entry| entry.function == id) {
                return Err(Error::invalid(
                    "an optimizer has inlined the functions of vkfp.glsl: compile without -O and -Os, \
                     or with a glslang that has [[noinline]], such as version 16",
                ));
            }
            helpers.push(Helper { id, marker, inst: inst.clone(), callees: std::mem::take(&mut callees) });
        }
    }
    Ok(helpers)
}

impl Helpers {
    /// Also gives the user's functions their names, linkage and chosen pointer values.
    pub fn identify(module: &mut Module) -> Result<Self> {
        let found = find(module)?;
        let of_kind = |marker| found.iter().filter(move |helper| helper.marker == marker);
        let mut helpers = Self::default();

        // A helper says which function it is about by its first call, which goes to that function's `Name`.
        let mut named = FxHashMap::default();
        for helper in of_kind(Marker::Define) {
            let is_helper = |id: FuncId| found.binary_search_by_key(&id, |helper| helper.id).is_ok();
            match helper.callees[..] {
                [name, .., body] if !is_helper(body) && named.insert(name, body).is_none() => {
                    restore_name(module, body)
                }
                _ => return Err(helper.malformed(module)),
            }
        }
        let stubs: FxHashMap<_, _> =
            of_kind(Marker::Forward).filter_map(|stub| Some((*stub.callees.first()?, stub.id))).collect();
        for helper in of_kind(Marker::Import) {
            let &[name] = &helper.callees[..] else { return Err(helper.malformed(module)) };
            // glslang drops the stub of an import that nothing calls, and its parameters with it.
            let stub = stubs.get(&name).map_or_else(Function::default, |&stub| module.functions[stub].clone());
            let string = helper.string(module)?;
            if named.insert(name, declarations::import(module, stub, &string)).is_some() {
                return Err(helper.malformed(module));
            }
        }

        for helper in &found {
            let subject = |name: Option<&FuncId>| {
                name.and_then(|name| named.get(name)).copied().ok_or_else(|| helper.malformed(module))
            };
            let role = match helper.marker {
                Marker::Name => Role::Address(subject(Some(&helper.id))?),
                Marker::Forward => {
                    let target = subject(helper.callees.first())?;
                    if module.declared_type(helper.id) != module.declared_type(target) {
                        return Err(helper.malformed(module));
                    }
                    Role::Forward(target)
                }
                Marker::Cast => Role::Cast,
                Marker::Call | Marker::CallUniform => helpers.call(module, helper)?,
                Marker::Value => {
                    let target = subject(helper.callees.first())?;
                    declarations::choose(module, target, helper.inst.value(1))?;
                    Role::Declaration
                }
                Marker::Export => {
                    let (target, name) = (subject(helper.callees.first())?, helper.string(module)?);
                    declarations::export(module, target, &name)?;
                    Role::Declaration
                }
                _ => Role::Declaration,
            };
            if matches!(helper.marker, Marker::Import | Marker::Export) {
                helpers.variables.extend(helper.inst.value(1).filter(|variable| variable.global().is_some()));
            }
            helpers.roles.insert(helper.id, role);
        }
        Ok(helpers)
    }

    fn call(&mut self, module: &mut Module, helper: &Helper) -> Result<Role> {
        let (function, globals) = (&module.functions[helper.id], &mut module.globals);
        let types: Vec<Type> = function.params.iter().map(|&param| function.locals.type_of(globals, param)).collect();
        let pointer = types.first().map(|&first| globals.pointee(first).unwrap_or(first));
        let Some(pointer) = pointer.filter(|&pointer| super::is_pointer_struct(globals, pointer)) else {
            return Err(Error::invalid("the first parameter in FN_TYPE must be of the type that it declares")
                .at(globals.place(helper.inst.location)));
        };
        let result = function.results.first().copied().unwrap_or(Type::VOID);
        let signature = globals.function_type(result, types[1..].iter().copied());
        self.signatures.insert(pointer, signature);
        Ok(Role::Call { signature, uniform: helper.marker == Marker::CallUniform })
    }
}

/// Gives a body, and the places in it, the name that the user wrote.
fn restore_name(module: &mut Module, id: FuncId) {
    let (function, globals) = (&mut module.functions[id], &mut module.globals);
    let Some(name) = function.name.strip_prefix(BODY_PREFIX).map(str::to_owned) else { return };
    let shared: std::sync::Arc<str> = name.as_str().into();
    function.name = name;
    let mut renamed = FxHashMap::default();
    function.body.each_inst_mut(|inst| {
        inst.location = *renamed.entry(inst.location).or_insert_with(|| {
            globals.location(vkfp_ir::Source { function: shared.clone(), ..globals[inst.location].clone() })
        });
    });
}

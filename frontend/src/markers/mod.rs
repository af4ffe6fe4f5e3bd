//! Turns the markers of the shader headers into calls, addresses and declarations, and removes their helpers.
//!
//! Needs: every function of the input. Leaves: no `OpFunctionPointerCallINTEL` as an `Op::Spv`.
//!
//! ```text
//! %p = call @FN_named_f()        =>    the constant address of @f
//! %r = call @f(%x)               =>    %r = call @vkfp_body_f(%x), which is now called f
//! %r = call @call(%p, %x)        =>    %r = call_indirect %p(%x)
//! ```

mod declarations;
mod format;
mod helpers;

use rustc_hash::FxHashSet;
use vkfp_ir::{
    Builder, CallFlags, Error, FuncId, Globals, Inst, Module, Op, Operand, Result, Substitution, TargetSet, Type,
    TypeKind, Value, spv,
};

pub use declarations::choose;
use declarations::{Imports, addressed_function, take_address};
use format::Marker;
pub use format::VERSION;
use helpers::{Helpers, Role};

pub fn resolve(module: &mut Module) -> Result<()> {
    let helpers = Helpers::identify(module)?;
    let takes_helper = |operand: &Operand| matches!(operand, Operand::Function(id) if helpers.roles.contains_key(id));
    if module.globals.iter().any(|(_, global)| global.operands.iter().any(takes_helper)) {
        return Err(Error::invalid("the address of a function that holds a marker is taken"));
    }
    for &id in helpers.roles.keys() {
        module.functions.remove(id);
    }

    let imports = declarations::apply(module)?;
    let mut rewriter = Rewriter::new(&helpers, imports);
    for (_, function) in module.functions.iter_mut() {
        let is_marked = |inst: &Inst| inst.is(spv::Op::FunctionPointerCallINTEL) || rewriter.role(inst).is_some();
        if !function.body.any_inst(is_marked) {
            continue;
        }
        let mut outcome = Ok(());
        Builder::rewrite(&mut module.globals, function, |b, inst| {
            if outcome.is_ok() {
                outcome = rewriter.rewrite(b, inst).map_err(|error| error.at(b.globals.place(b.location)));
            }
        });
        outcome?;
        std::mem::take(&mut rewriter.replaced).apply(&mut function.body);
        rewriter.dropped.clear();
    }

    for entry in &mut module.entry_points {
        entry.interface.retain(|variable| !rewriter.variables.contains(variable));
    }
    // Vulkan takes this extension only with a device extension, which the application has no reason to enable.
    let others = module.globals.iter().filter(|&(id, _)| !rewriter.variables.contains(&id.into()));
    if !others.flat_map(|(_, global)| &global.meta.decorations).any(|one| one.kind == spv::Decoration::UserSemantic) {
        module.extensions.shift_remove("SPV_GOOGLE_hlsl_functionality1");
    }
    for &function in &rewriter.addressed {
        take_address(module, function);
    }
    rewriter.casts.iter().try_for_each(|cast| check_cast(module, cast))
}

/// An `FN_ADDRESS` whose pointer type has a known signature.
struct Cast {
    function: FuncId,
    pointer: Type,
    signature: Type,
    place: String,
}

struct Rewriter<'a> {
    helpers: &'a Helpers,
    replaced: Substitution,
    /// The results of declarations in this function. glslang stores each in a variable that nothing reads.
    dropped: FxHashSet<Value>,
    variables: FxHashSet<Value>,
    addressed: Vec<FuncId>,
    imports: Imports,
    casts: Vec<Cast>,
}

impl<'a> Rewriter<'a> {
    fn new(helpers: &'a Helpers, imports: Imports) -> Self {
        Self {
            helpers,
            replaced: Substitution::default(),
            dropped: FxHashSet::default(),
            variables: helpers.variables.iter().copied().collect(),
            addressed: Vec::new(),
            imports,
            casts: Vec::new(),
        }
    }

    fn role(&self, inst: &Inst) -> Option<Role> {
        if let Op::Call { callee, .. } = inst.op { self.helpers.roles.get(&callee).copied() } else { None }
    }

    fn rewrite(&mut self, b: &mut Builder<'_>, mut inst: Inst) -> Result<()> {
        if inst.is(spv::Op::FunctionPointerCallINTEL) {
            return self.rewrite_marker(b, inst);
        }
        if inst.is(spv::Op::Store) && inst.value(1).is_some_and(|stored| self.dropped.contains(&stored)) {
            self.variables.extend(inst.value(0));
            return Ok(());
        }
        match self.role(&inst) {
            None => b.push(inst),
            Some(Role::Declaration) => self.drop_result(b, &inst),
            Some(Role::Forward(callee)) => b.push(Inst { op: Op::Call { callee, flags: CallFlags::empty() }, ..inst }),
            Some(Role::Address(function)) => self.take_address(b, &inst, function)?,
            Some(Role::Cast) => {
                let (result, value) = inst.result().zip(inst.value(0)).ok_or_else(malformed)?;
                let pointer = b.type_of(result);
                if !is_pointer_struct(b.globals, pointer) || b.type_of(value) != Type::U32 {
                    return Err(malformed());
                }
                let function = addressed_function(b.globals, self.replaced.get(value));
                if let Some((function, &signature)) = function.zip(self.helpers.signatures.get(&pointer)) {
                    self.casts.push(Cast { function, pointer, signature, place: b.globals.place(inst.location) });
                }
                b.define(&[result], spv::Op::CompositeConstruct, [value.into()]);
            }
            Some(Role::Call { signature, uniform }) => {
                let mut pointer = inst.value(0).ok_or_else(malformed)?;
                if b.globals.pointee(b.type_of(pointer)).is_some() {
                    pointer = b.load(pointer);
                }
                if !is_pointer_struct(b.globals, b.type_of(pointer)) {
                    return Err(malformed());
                }
                inst.operands[0] = b.extract(pointer, 0).into();
                let flags = if uniform { CallFlags::UNIFORM } else { CallFlags::empty() };
                inst.op = Op::CallIndirect { targets: b.globals.target_set(TargetSet::unresolved(signature)), flags };
                b.push(inst);
            }
        }
        Ok(())
    }

    fn rewrite_marker(&mut self, b: &mut Builder<'_>, inst: Inst) -> Result<()> {
        match Marker::of(b.globals, &inst)? {
            None => return call_constant(b, inst),
            Some(Marker::Choose | Marker::ExportAddress) => {}
            Some(Marker::ImportAddress) => {
                let function = inst.value(1).and_then(|name| self.imports.get(&name).copied());
                return self.take_address(b, &inst, function.ok_or_else(malformed)?);
            }
            Some(marker) => {
                let is_integer = |size: &Value| matches!(b.globals.kind(b.type_of(*size)), TypeKind::Int { .. });
                let size = inst.value(1).filter(|size| size.global().is_some()).filter(is_integer);
                let size = size.ok_or_else(|| Error::invalid("the stack's depth or size must be a constant"))?;
                b.effect(Op::DeclareStack { in_bytes: marker == Marker::Bytes }, &[size]);
            }
        }
        self.drop_result(b, &inst);
        Ok(())
    }

    fn take_address(&mut self, b: &mut Builder<'_>, inst: &Inst, function: FuncId) -> Result<()> {
        let result = inst.result().filter(|&result| b.type_of(result) == Type::U32).ok_or_else(malformed)?;
        self.replaced.set(result, b.globals.address_of(Type::U32, function));
        self.addressed.push(function);
        Ok(())
    }

    fn drop_result(&mut self, b: &mut Builder<'_>, inst: &Inst) {
        if let Some(result) = inst.result() {
            self.replaced.set(result, b.globals.undef(b.type_of(result)));
            self.dropped.insert(result);
        }
    }
}

fn malformed() -> Error {
    Error::invalid("a marker, or a function that holds one, is used with the wrong types")
}

/// A call through a number that is no marker: null, or a value that some function has chosen.
fn call_constant(b: &mut Builder<'_>, mut inst: Inst) -> Result<()> {
    let number = inst.value(0).and_then(|callee| u32::try_from(b.globals.bits(callee)?).ok());
    inst.operands[0] = b.u32(number.ok_or_else(|| Error::invalid("a function pointer has 32 bits"))?).into();
    let params: Vec<Type> = inst.values().skip(1).map(|argument| b.type_of(argument)).collect();
    let result = inst.result().map_or(Type::VOID, |result| b.type_of(result));
    let signature = b.globals.function_type(result, params);
    let targets = b.globals.target_set(TargetSet::unresolved(signature));
    b.push(Inst { op: Op::CallIndirect { targets, flags: CallFlags::UNIFORM }, ..inst });
    Ok(())
}

fn is_pointer_struct(globals: &Globals, ty: Type) -> bool {
    globals.kind(ty) == TypeKind::Struct && globals.members(ty).eq([Type::U32])
}

/// An import that nothing calls directly gets its parameters here.
fn check_cast(module: &mut Module, cast: &Cast) -> Result<()> {
    let function = &mut module.functions[cast.function];
    if function.imported && function.params.is_empty() && function.results.is_empty() {
        let mut types = module.globals.members(cast.signature);
        function.results.extend(types.next().filter(|&result| result != Type::VOID));
        function.params = types.map(|ty| function.locals.value(ty)).collect();
    }
    let actual = module.declared_type(cast.function);
    let function = &mut module.functions[cast.function];
    if actual == cast.signature {
        function.signature = Some(actual);
        return Ok(());
    }
    let globals = &module.globals;
    let cause = format!(
        "`{}` has the signature {}, but a `{}` points to {}",
        function.name,
        globals.signature_name(actual),
        globals.type_name(cast.pointer),
        globals.signature_name(cast.signature),
    );
    Err(Error::invalid(cause).at(&cast.place))
}

//! Turns a kernel's functions into [flat code](super::flat), with built-in functions spelled out.
//!
//! Needs: a Kernel module with 64-bit pointers. Keeps: calls and control flow.
//!
//! ```text
//! %p = OpPtrAccessChain %q %i 1; %v = OpLoad %p    =>    %p = %q + %i * 32 + 16; %v0 = load %p; %v1 = load %p + 4
//! ```

mod atomics;
mod composites;
mod conversions;
mod elementary;
mod floats;
mod groups;
mod imports;
mod integers;
mod opencl;
mod pointers;
mod special;

use std::rc::Rc;
use std::string::String;

use rustc_hash::{FxHashMap, FxHashSet};
use vkfp_ir::fault::FaultKind;
use vkfp_ir::spv::{self, Op::*, StorageClass};
use vkfp_ir::{
    Builder, Decoration, FuncId, Function, Globals, Inst, Jump, Meta, Module, Op, Operand, Result, Source, TargetSet,
    Type, TypeKind, Value,
};

pub use floats::exact;

use super::c_layout::{OBJECT_SIZE, Scalars};
use super::data::{Constants, Scalar};
use super::expand::{self, Expansion, Parts};
use super::expr::{self, Code, Expr};
use super::flat::{self, Access};
use super::refusal::{self, Lowered};

pub fn run(module: &mut Module, constants: &mut Constants) -> Result<()> {
    let imported = module.functions.iter().filter(|(_, function)| function.imported);
    let imports = imported.map(|(id, function)| (id, function.name.clone())).collect();
    let mut flattener =
        Flattener { constants, imports, variables: FxHashMap::default(), structs: FxHashMap::default(), scratch: None };
    let launched = only_launched(module);
    for (id, function) in module.functions.iter_mut() {
        if function.imported {
            define_import(&mut module.globals, function);
        }
        flattener
            .function(&mut module.globals, function, launched.contains(&id))
            .map_err(|error| error.at(&function.name))?;
    }
    Ok(())
}

/// The kernels that no function calls. Their entry points give them copies of their structs.
fn only_launched(module: &Module) -> FxHashSet<FuncId> {
    let kernels = module.entry_points.iter().map(|entry| entry.function);
    let mut kernels: FxHashSet<FuncId> = kernels.filter(|&id| module.functions[id].signature.is_none()).collect();
    for (_, function) in module.functions.iter() {
        function.body.each_inst(|inst| inst.named_functions().for_each(|callee| _ = kernels.remove(&callee)));
    }
    kernels
}

/// Direct calls of an import go to [`imports`], so this body runs only through a pointer.
fn define_import(globals: &mut Globals, function: &mut Function) {
    let location = globals.location(Source { function: function.name.as_str().into(), ..Source::default() });
    function.imported = false;
    function.body = Jump::Fault(FaultKind::NullCall, location).into();
    if function.name != "__cxa_pure_virtual" {
        function.body.nodes.push(refusal::note(
            &format!("`{}` is called through a pointer, but not defined", function.name),
            location,
        ));
    }
}

/// The type that a parameter stands for, if it is a pointer to a copy of the caller's struct.
fn by_value(globals: &Globals, function: &Function, param: Value) -> Option<Type> {
    let attribute = Decoration::new(spv::Decoration::FuncParamAttr, &[spv::FunctionParameterAttribute::ByVal as u32]);
    let meta = function.locals.meta(param).filter(|meta| meta.decorations.contains(&attribute));
    meta.and_then(|_| globals.pointee(function.locals.type_of(globals, param)))
}

struct Flattener<'a> {
    constants: &'a mut Constants,
    imports: FxHashMap<FuncId, String>,
    /// The array of words that replaces each variable of the function.
    variables: FxHashMap<Value, Value>,
    /// One struct for each list of erased members.
    structs: FxHashMap<Vec<Type>, Type>,
    /// The local memory of the workgroup functions.
    scratch: Option<Value>,
}

/// An instruction being flattened.
#[derive(Clone, Copy)]
struct Site<'a, 'e> {
    code: Code<'e>,
    inst: &'a Inst,
    operands: &'a [Parts<'e>],
    /// The types of the result's scalars.
    results: &'a [Type],
}

impl<'a, 'e> Site<'a, 'e> {
    fn malformed(self) -> String {
        refusal::malformed(self.inst)
    }

    fn unsupported<T>(self) -> Lowered<T> {
        Err(refusal::unsupported(self.inst.op))
    }

    /// The scalars of the `n`th operand that is a value.
    fn parts(self, n: usize) -> Lowered<&'a [Expr<'e>]> {
        self.operands.get(n).map(Vec::as_slice).ok_or_else(|| self.malformed())
    }

    fn scalar(self, n: usize) -> Lowered<Expr<'e>> {
        if let &[scalar] = self.parts(n)? { Ok(scalar) } else { Err(self.malformed()) }
    }

    /// The type that the `n`th operand that is a value had.
    fn operand_type(self, n: usize) -> Type {
        self.inst.values().nth(n).map_or(Type::VOID, |value| self.code.of(value).ty())
    }

    fn result_type(self) -> Type {
        self.inst.result().map_or(Type::VOID, |result| self.code.of(result).ty())
    }

    fn class(self, n: usize) -> StorageClass {
        let ty = self.operand_type(n);
        self.code.globals(|globals| globals.storage_class(ty)).unwrap_or(StorageClass::Generic)
    }

    fn literals(self) -> Vec<u32> {
        self.inst.operands.iter().filter_map(|operand| operand.literal()).collect()
    }

    fn decoration(self, kind: spv::Decoration) -> Option<Decoration> {
        self.code.builder(|b| b.locals.meta(self.inst.result()?)?.find(None, kind).cloned())
    }

    fn is_half(self, ty: Type) -> bool {
        self.code.globals(|globals| globals.kind(globals.scalar_type(ty)) == TypeKind::Float { width: 16 })
    }

    /// The scalars of an operand, with halves made floats.
    fn numbers(self, n: usize) -> Lowered<Parts<'e>> {
        let is_half = self.is_half(self.operand_type(n));
        Ok(self.parts(n)?.iter().map(|&part| if is_half { floats::from_half(part) } else { part }).collect())
    }

    /// Undoes [`Site::numbers`] for the result.
    fn rounded(self, numbers: Parts<'e>) -> Parts<'e> {
        let is_half = self.is_half(self.result_type());
        let round = |number: Expr<'e>| floats::to_half(number, spv::FPRoundingMode::RTE);
        numbers.into_iter().map(|it| if is_half && it.is_float() { round(it) } else { it }).collect()
    }

    /// Applies `scalar` to each component. It gets the result's type and the operands; a scalar operand goes to all.
    fn each_component(self, mut scalar: impl FnMut(Type, &[Expr<'e>]) -> Lowered<Expr<'e>>) -> Lowered<Parts<'e>> {
        let operands = (0..self.operands.len()).map(|n| self.numbers(n)).collect::<Lowered<Vec<_>>>()?;
        let is_half = self.is_half(self.result_type());
        let component = |(index, &ty): (usize, &Type)| {
            let pick = |parts: &Parts<'e>| parts.get(if parts.len() == 1 { 0 } else { index }).copied();
            let picked = operands.iter().map(pick).collect::<Option<Parts<'e>>>().ok_or_else(|| self.malformed())?;
            scalar(if is_half { self.code.float_type(32) } else { ty }, &picked)
        };
        Ok(self.rounded(self.results.iter().enumerate().map(component).collect::<Lowered<_>>()?))
    }
}

impl Flattener<'_> {
    fn function(&mut self, globals: &mut Globals, function: &mut Function, has_copies: bool) -> Result<()> {
        // Linkage means nothing any more, and clang marks every function `DontInline` at -O0.
        (function.meta, function.control) = (Meta::default(), 0);
        function.signature = function.signature.map(|signature| self.erase(globals, signature)).transpose()?;
        let copies: Vec<Option<Type>> =
            function.params.iter().map(|&param| by_value(globals, function, param).filter(|_| !has_copies)).collect();
        let views = self.largest_views(globals, function);
        let mut builder = Builder::new(globals, &mut function.locals);
        self.variables.clear();
        expr::write(&mut builder, |code| {
            for old in code.builder(|b| std::mem::take(&mut b.locals.variables)) {
                let pointee = code.builder(|b| b.globals.pointee(b.type_of(old))).unwrap_or(Type::VOID);
                let new = self.variable_like(code, old, pointee, views.get(&old).copied().unwrap_or(0))?.0;
                self.variables.insert(old, new);
            }
            // The callee makes the copy, since only it is sure to be marked. Its uses of the parameter go to the copy.
            for (param, pointee) in function.params.iter_mut().zip(copies) {
                let Some(pointee) = pointee else { continue };
                let (copy, size) = self.variable_like(code, *param, pointee, 0)?;
                self.variables.insert(*param, copy);
                let (old, align) = (code.of(*param), code.builder(|b| self.alignment(b, *param, pointee))?);
                let ty = old.ty();
                *param = code.builder(|b| b.locals.value(ty));
                let aligned = [spv::MemoryAccess::ALIGNED.bits(), align];
                code.effect(CopyMemorySized, &[old, code.of(*param), code.u64(size.into())], &aligned);
            }
            Ok(())
        })?;
        function.body.nodes.splice(..0, builder.nodes);
        expand::run(globals, function, self)?;
        keep_only_exactness(function);
        Ok(())
    }

    fn alignment(&mut self, b: &Builder<'_>, pointer: Value, pointee: Type) -> Result<u32> {
        let declared = b.locals.meta(pointer).and_then(|meta| meta.literal(spv::Decoration::Alignment));
        Ok(declared.unwrap_or(self.constants.layout.shape(b.globals, pointee)?.align))
    }

    /// The most bytes as which each pointer is seen. LLVM 22 may declare a variable as its first member alone.
    fn largest_views(&mut self, globals: &Globals, function: &Function) -> FxHashMap<Value, u32> {
        let mut views = FxHashMap::default();
        function.body.each_inst(|inst| {
            let size = match inst.op {
                Op::Spv(Bitcast | PtrCastToGeneric) => {
                    let pointee =
                        inst.result().and_then(|result| globals.pointee(function.locals.type_of(globals, result)));
                    pointee
                        .and_then(|pointee| self.constants.layout.shape(globals, pointee).ok())
                        .map(|shape| shape.size)
                }
                Op::Spv(LifetimeStart) => inst.literal(1).filter(|&size| u64::from(size) <= OBJECT_SIZE),
                _ => None,
            };
            if let Some((pointer, size)) = inst.value(0).zip(size) {
                let view = views.entry(pointer).or_insert(0);
                *view = size.max(*view);
            }
        });
        views
    }

    /// A variable of at least `least` bytes for what `pointer` points to, and its size.
    fn variable_like(&mut self, code: Code<'_>, pointer: Value, pointee: Type, least: u32) -> Result<(Value, u32)> {
        let size = code.globals(|globals| self.constants.layout.shape(globals, pointee))?.size.max(least);
        let align = code.builder(|b| self.alignment(b, pointer, pointee))?;
        let name = code.builder(|b| b.locals.name(pointer).map(str::to_owned));
        Ok((flat::variable(code, size, align, name).value, size))
    }

    /// The type with every pointer in it made an integer. LLVM infers pointees, so they tell signatures nothing.
    fn erase(&mut self, globals: &mut Globals, ty: Type) -> Result<Type> {
        Ok(match globals.kind(ty) {
            TypeKind::Function => {
                let members: Vec<Type> = globals.members(ty).collect();
                let erased = members.into_iter().map(|member| match globals.kind(member) {
                    TypeKind::Function => Ok(member),
                    _ => self.erase(globals, member),
                });
                let erased = erased.collect::<Result<Vec<_>>>()?;
                globals.function_type(erased.first().copied().unwrap_or(Type::VOID), erased.into_iter().skip(1))
            }
            TypeKind::Struct | TypeKind::Array { .. } => {
                let members = self.types(globals, ty)?.to_vec();
                let known = self.structs.entry(members);
                *known.or_insert_with_key(|members| globals.struct_type(members.iter().copied(), Meta::default()))
            }
            TypeKind::Pointer { .. } | TypeKind::Other | TypeKind::Resource => globals.int_type(64, false),
            _ => ty,
        })
    }

    fn scalars(&mut self, code: Code<'_>, ty: Type) -> Lowered<Scalars> {
        code.globals(|globals| self.constants.layout.scalars(globals, ty)).map_err(|error| error.cause)
    }

    fn size(&mut self, code: Code<'_>, ty: Type) -> Lowered<u32> {
        Ok(code.globals(|globals| self.constants.layout.shape(globals, ty)).map_err(|error| error.cause)?.size)
    }

    fn core<'e>(&mut self, site: Site<'_, 'e>, op: spv::Op) -> Lowered<Parts<'e>> {
        let within = |first: spv::Op, last: spv::Op| (first as u32..=last as u32).contains(&(op as u32));
        match op {
            LifetimeStart | LifetimeStop | AssumeTrueKHR | ExtInst if site.results.is_empty() => Ok(Vec::new()),
            CopyObject | ExpectKHR | ArithmeticFenceEXT => Ok(site.parts(0)?.to_vec()),
            Load | Store | CopyMemory | CopyMemorySized | PtrEqual | PtrNotEqual | PtrDiff => self.pointer(site, op),
            AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain => self.chain(site, op),
            GenericCastToPtrExplicit | GenericPtrMemSemantics => self.pointer(site, op),
            PtrCastToGeneric | GenericCastToPtr | ConvertPtrToU | ConvertUToPtr => {
                site.each_component(|ty, operands| {
                    Ok(operands.first().ok_or_else(|| site.malformed())?.convert(UConvert, ty))
                })
            }
            Bitcast => composites::bitcast(site),
            Select => composites::select(site),
            _ if within(VectorExtractDynamic, CompositeInsert) => self.composite(site, op),
            IAddCarry | ISubBorrow | UMulExtended | SMulExtended => {
                let pairs = site.parts(0)?.iter().zip(site.parts(1)?).map(|(&x, &y)| integers::extended(op, x, y));
                let (low, high): (Parts<'e>, Parts<'e>) = pairs.unzip();
                Ok([low, high].concat())
            }
            Any | All | Dot | VectorTimesScalar => composites::arithmetic(site, op),
            ConvertFToU | ConvertFToS | ConvertSToF | ConvertUToF | UConvert | SConvert | FConvert | SatConvertSToU
            | SatConvertUToS => conversions::convert(site, op),
            _ if within(GroupAsyncCopy, GroupSMax) || within(GroupNonUniformElect, GroupNonUniformLogicalXor) => {
                self.group(site, op)
            }
            ControlBarrier | MemoryBarrier => atomics::barrier(site, op),
            AtomicFlagTestAndSet | AtomicFlagClear => atomics::atomic(site, op),
            _ if flat::is_atomic(site.inst.op) => atomics::atomic(site, op),
            _ => site
                .each_component(|ty, operands| scalar(site, op, ty, operands))
                .and_then(|parts| if parts.is_empty() { site.unsupported() } else { Ok(parts) }),
        }
    }
}

/// Drops the decorations that only kernels may have. Variables keep their alignment until they are placed.
fn keep_only_exactness(function: &mut Function) {
    let variables: FxHashSet<Value> = function.locals.variables.iter().copied().collect();
    for value in (0..function.locals.len()).map(Value::from_local).filter(|value| !variables.contains(value)) {
        if let Some(mut meta) = function.locals.meta(value).filter(|meta| !meta.decorations.is_empty()).cloned() {
            std::sync::Arc::make_mut(&mut meta).decorations.retain(|it| it.kind == spv::Decoration::NoContraction);
            function.locals.set_meta(value, Some(meta));
        }
    }
}

/// One component of an arithmetic, logical or relational instruction.
fn scalar<'e>(site: Site<'_, 'e>, op: spv::Op, ty: Type, operands: &[Expr<'e>]) -> Lowered<Expr<'e>> {
    let within = |first: spv::Op, last: spv::Op| (first as u32..=last as u32).contains(&(op as u32));
    Ok(match (op, operands) {
        (FAdd | FSub | FMul | FDiv, &[x, y]) if site.decoration(spv::Decoration::FPFastMathMode).is_none() => {
            floats::exact(x.binary(op, y))
        }
        (FRem, &[x, y]) if x.is_float() => floats::fmod(x, y),
        (IsFinite, &[x]) => floats::magnitude(x).lt(floats::infinity_bits(x)),
        (IsNormal, &[x]) => {
            let smallest = if site.is_half(site.operand_type(0)) {
                x.with(6.103515625e-5).as_int()
            } else {
                floats::smallest_normal_bits(x)
            };
            floats::magnitude(x).ge(smallest) & floats::magnitude(x).lt(floats::infinity_bits(x))
        }
        (SignBitSet, &[x]) => x.is_negative(),
        (Ordered, &[x, y]) => !(x.test(IsNan) | y.test(IsNan)),
        (Unordered, &[x, y]) => x.test(IsNan) | y.test(IsNan),
        (LessOrGreater, &[x, y]) => x.lt(y) | x.gt(y),
        (BitCount, &[x]) => integers::count_ones(x).convert(UConvert, ty),
        (BitReverse, &[x]) => integers::reverse(x),
        (IEqual | INotEqual, &[x, _]) if x.ty() == Type::BOOL => {
            site.code.op(if op == IEqual { LogicalEqual } else { LogicalNotEqual }, ty, operands)
        }
        (BitwiseAnd, &[x, y]) => x & y,
        (BitwiseOr, &[x, y]) => x | y,
        (BitwiseXor, &[x, y]) => x ^ y,
        (SRem, &[x, y]) => integers::signed_remainder(x, y),
        (SMod, &[x, y]) => {
            let rest = integers::signed_remainder(x, y);
            rest.unless(rest.differs(0) & (rest ^ y).is_negative(), rest + y)
        }
        (ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic, &[x, y]) => x.binary(op, y.resize(x.width())),
        (SNegate | FNegate | IsNan | IsInf | LogicalNot | Not, [_]) => site.code.op(op, ty, operands),
        (_, &[x, y]) if x.ty() == y.ty() && (within(IAdd, UMod) || within(LogicalEqual, FUnordGreaterThanEqual)) => {
            site.code.op(op, ty, operands)
        }
        _ => return site.unsupported(),
    })
}

impl Expansion for Flattener<'_> {
    fn types(&mut self, globals: &mut Globals, ty: Type) -> Result<Rc<[Type]>> {
        Ok(self.constants.layout.scalars(globals, ty)?.types)
    }

    fn constant<'e>(&mut self, code: Code<'e>, value: Value) -> Lowered<Parts<'e>> {
        if let Some(&variable) = self.variables.get(&value) {
            return Ok(vec![flat::address_of(code.of(variable))]);
        }
        let Scalars { types, offsets } = self.scalars(code, code.of(value).ty())?;
        if types.is_empty() || code.globals(|globals| globals.is_undef(value)) {
            return Ok(types.iter().map(|&ty| code.undef(ty)).collect());
        }
        let mut scalars = vec![Scalar::Bits(0); types.len()];
        let mut place =
            |offset, _, scalar| offsets.binary_search(&offset).into_iter().for_each(|n| scalars[n] = scalar);
        code.globals(|globals| self.constants.each_scalar(globals, value, 0, &mut place))
            .map_err(|error| error.cause)?;
        Ok(scalars.iter().zip(types.iter()).map(|(scalar, &ty)| scalar.emit(code, ty)).collect())
    }

    fn inst<'e>(&mut self, code: Code<'e>, inst: &Inst, operands: &[Parts<'e>]) -> Lowered<Option<Parts<'e>>> {
        let result = inst.result().map_or(Type::VOID, |result| code.of(result).ty());
        let results = self.scalars(code, result)?.types;
        let site = Site { code, inst, operands, results: &results };
        match inst.op {
            Op::Spv(op) => self.core(site, op).map(Some),
            _ if refusal::is_note(inst) => Ok(None),
            Op::OpenCl(op) => opencl::call(site, op).map(Some),
            Op::Call { callee, .. } => self.imports.get(&callee).map(|name| imports::call(site, name)).transpose(),
            Op::CallIndirect { targets, flags } => {
                let pointer = site.scalar(0)?.resize(32);
                code.builder(|b| {
                    let declared = b.globals[targets].signature;
                    let signature = self.erase(b.globals, declared).map_err(|error| error.cause)?;
                    let targets = b.globals.target_set(TargetSet::unresolved(signature));
                    let values: Vec<Value> = results.iter().map(|&ty| b.locals.value(ty)).collect();
                    let arguments = [&pointer].into_iter().chain(operands[1..].iter().flatten());
                    b.define(
                        &values,
                        Op::CallIndirect { targets, flags },
                        arguments.map(|part| Operand::Value(part.value)),
                    );
                    Ok(Some(code.all(&values)))
                })
            }
            Op::DeclareStack { .. } => Ok(None),
            Op::Glsl(_) => site.unsupported(),
        }
    }
}

/// How a flat instruction reaches a scalar of type `ty` through operand `n`, at its natural alignment.
fn natural_access(site: Site<'_, '_>, n: usize, ty: Type) -> Access {
    let size = site.code.width(ty).div_ceil(8).next_power_of_two();
    Access::new(site.class(n), size, size)
}

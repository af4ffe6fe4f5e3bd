//! Evaluates constants, and lays out the bytes of module-scope variables.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::string::String;

use rustc_hash::{FxHashMap, FxHashSet};
use vkfp_ir::spv::{self, Op::*, StorageClass};
use vkfp_ir::{Error, FuncId, Global, Globals, Operand, Result, Type, Value};

use super::c_layout::CLayout;
use super::expr::{Code, Expr};
use super::flat;

/// A scalar constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Bits(u64),
    /// So many bytes into a module-scope variable.
    Address(Value, u64),
    Function(FuncId),
    /// A specialization constant.
    Open(Value),
}

impl Scalar {
    /// As flat code.
    pub fn emit<'e>(self, code: Code<'e>, ty: Type) -> Expr<'e> {
        let as_type = |integer: Expr<'e>| integer.resize(code.width(ty)).bitcast(ty);
        match self {
            Self::Bits(bits) => code.constant(ty, bits),
            Self::Address(variable, offset) => as_type(flat::offset(flat::address_of(code.of(variable)), offset)),
            Self::Function(function) => {
                as_type(code.of(code.globals(|globals| globals.address_of(Type::U32, function))))
            }
            Self::Open(value) => code.of(value),
        }
    }
}

/// A module-scope variable.
#[derive(Debug)]
pub struct Data {
    pub name: String,
    pub class: StorageClass,
    pub size: u32,
    pub align: u32,
    /// Declared `const`.
    pub constant: bool,
    /// Declared, but defined in no module, as a built-in is.
    pub imported: bool,
    /// Its first bytes; the rest are zero.
    pub bytes: Vec<u8>,
    /// The 8-byte slots that hold an address, by their offset.
    pub pointers: BTreeMap<u32, Scalar>,
}

impl Data {
    /// `None` outside the variable, or for a part of a pointer.
    pub fn read(&self, offset: u64, size: u32) -> Option<Scalar> {
        let start =
            u32::try_from(offset).ok().filter(|start| start.saturating_add(size) <= self.size && !self.imported)?;
        match self.pointers.range(start.saturating_sub(7)..start + size).next() {
            Some((&at, &pointer)) => (at == start && size == 8).then_some(pointer),
            None => Some(Scalar::Bits(self.plain(start, size))),
        }
    }

    /// The bytes as a number, with zeros for pointers.
    pub fn plain(&self, start: u32, size: u32) -> u64 {
        let byte = |at: u32| u64::from(self.bytes.get(at as usize).copied().unwrap_or(0));
        (start..start + size).rev().fold(0, |bits, at| bits << 8 | byte(at))
    }

    pub fn is_zero(&self) -> bool {
        self.bytes.is_empty() && self.pointers.is_empty() && !self.imported
    }

    /// Whether the language lets a kernel write it.
    pub fn is_writable(&self) -> bool {
        !self.constant && !matches!(self.class, StorageClass::UniformConstant | StorageClass::Input)
    }
}

#[derive(Default)]
pub struct Constants {
    pub layout: CLayout,
    /// The variables that stand for `local` arguments: arrays of words whose lengths the host gives.
    pub arguments: FxHashSet<Value>,
    scalars: FxHashMap<Value, Scalar>,
    data: FxHashMap<Value, Rc<Data>>,
}

impl Constants {
    /// The offset and the type of each scalar of a constant that is not zero, and that scalar.
    pub fn each_scalar(
        &mut self,
        globals: &Globals,
        value: Value,
        start: u32,
        visit: &mut impl FnMut(u32, u32, Scalar),
    ) -> Result<()> {
        let global = constant(globals, value)?;
        let ty = global.ty.unwrap_or(Type::VOID);
        let size = self.layout.shape(globals, ty)?.size;
        match global.op {
            ConstantComposite | SpecConstantComposite if size > 0 => {
                let count = globals.part_count(ty).unwrap_or(0).into();
                for (index, part) in (0..count).zip(global.operands.iter().filter_map(|operand| operand.value())) {
                    let offset = self.layout.part(globals, ty, index)?.1 as u32;
                    self.each_scalar(globals, part, start.saturating_add(offset), visit)?;
                }
            }
            ConstantComposite | SpecConstantComposite | ConstantNull | Undef => {}
            _ => match self.scalar(globals, value)? {
                Scalar::Bits(0) => {}
                scalar => visit(start, size, scalar),
            },
        }
        Ok(())
    }

    pub fn scalar(&mut self, globals: &Globals, value: Value) -> Result<Scalar> {
        if let Some(bits) = globals.bits(value) {
            return Ok(Scalar::Bits(bits));
        }
        if let Some(&scalar) = self.scalars.get(&value) {
            return Ok(scalar);
        }
        let global = constant(globals, value)?;
        let scalar = match (global.op, &global.operands[..]) {
            (ConstantNull | Undef, _) => Scalar::Bits(0),
            (Variable, _) => Scalar::Address(value, 0),
            (ConstantFunctionPointerINTEL, &[Operand::Function(function)]) => Scalar::Function(function),
            (SpecConstant | SpecConstantTrue | SpecConstantFalse, _) => Scalar::Open(value),
            (SpecConstantOp, &[Operand::Literal(op), ref operands @ ..]) => {
                let operands: Vec<Value> = operands.iter().filter_map(|operand| operand.value()).collect();
                self.operation(
                    globals,
                    spv::Op::from_u32(op).unwrap_or(Nop),
                    global.ty.unwrap_or(Type::VOID),
                    &operands,
                )?
            }
            (op, _) => return Err(Error::unsupported(format!("Op{op:?} is not supported in kernels"))),
        };
        self.scalars.insert(value, scalar);
        Ok(scalar)
    }

    fn operation(&mut self, globals: &Globals, op: spv::Op, ty: Type, operands: &[Value]) -> Result<Scalar> {
        let unsupported = || Error::unsupported(format!("this constant expression with Op{op:?} is not supported"));
        let (&first, rest) = operands.split_first().ok_or_else(unsupported)?;
        let base = self.scalar(globals, first)?;
        let number = |value: Value| globals.bits(value).ok_or_else(unsupported);
        let bytes = match (op, rest) {
            (Bitcast | PtrCastToGeneric | GenericCastToPtr | ConvertPtrToU | ConvertUToPtr | UConvert, []) => 0,
            (IAdd, &[right]) => number(right)?,
            (ISub, &[right]) => number(right)?.wrapping_neg(),
            (PtrAccessChain | InBoundsPtrAccessChain, &[zero, bytes]) if counts_bytes(globals, ty, zero, bytes) => {
                number(bytes)?
            }
            (PtrAccessChain | InBoundsPtrAccessChain | AccessChain | InBoundsAccessChain, _) => {
                let pointer = constant(globals, first)?.ty.unwrap_or(Type::VOID);
                let steps = self.steps(globals, op, pointer, rest)?;
                let signed = |index: Value| {
                    let spare =
                        64 - globals.get(index).and_then(|index| globals.width(index.ty?)).unwrap_or(64).clamp(1, 64);
                    Ok(((number(index)? << spare) as i64 >> spare) as u64)
                };
                let mut terms =
                    steps.scaled.iter().map(|&(index, stride)| Ok(signed(rest[index])?.wrapping_mul(stride)));
                terms.try_fold(steps.fixed, |sum, term: Result<u64>| Ok::<_, Error>(sum.wrapping_add(term?)))?
            }
            _ => return Err(unsupported()),
        };
        match base {
            Scalar::Bits(bits) => Ok(Scalar::Bits(bits.wrapping_add(bytes) & globals.bit_mask(ty))),
            Scalar::Address(variable, offset) => Ok(Scalar::Address(variable, offset.wrapping_add(bytes))),
            Scalar::Function(_) if bytes == 0 => Ok(base),
            _ => Err(unsupported()),
        }
    }

    /// What the indices of an access chain add to a `pointer`.
    pub fn steps(&mut self, globals: &Globals, op: spv::Op, pointer: Type, indices: &[Value]) -> Result<Steps> {
        let mut ty = globals.pointee(pointer).ok_or_else(|| Error::invalid("arithmetic on a function pointer"))?;
        let mut steps = Steps { fixed: 0, scaled: Vec::new(), pointee: ty };
        for (position, &index) in indices.iter().enumerate() {
            if position == 0 && matches!(op, PtrAccessChain | InBoundsPtrAccessChain) {
                steps.scaled.push((position, self.layout.shape(globals, ty)?.size.into()));
            } else if globals[ty].op == TypeStruct {
                let offset;
                (ty, offset) = self.layout.part(globals, ty, globals.bits(index).unwrap_or(u64::MAX))?;
                steps.fixed += offset;
            } else {
                let stride;
                (ty, stride) = self.layout.part(globals, ty, 1)?;
                steps.scaled.push((position, stride));
            }
        }
        Ok(Steps { pointee: ty, ..steps })
    }

    pub fn data(&mut self, globals: &Globals, variable: Value) -> Result<Rc<Data>> {
        if let Some(data) = self.data.get(&variable) {
            return Ok(data.clone());
        }
        let global = constant(globals, variable)?;
        let pointer = global.ty.unwrap_or(Type::VOID);
        let is_argument = self.arguments.contains(&variable);
        let pointee = if is_argument { Type::U32 } else { globals.pointee(pointer).unwrap_or(Type::VOID) };
        let shape = self.layout.shape(globals, pointee)?;
        let linkage = global.meta.find(None, spv::Decoration::LinkageAttributes).and_then(|it| it.operands.last());
        let class = globals.storage_class(pointer).unwrap_or(StorageClass::CrossWorkgroup);
        let mut data = Data {
            name: global.meta.name.clone().unwrap_or_default(),
            class,
            size: shape.size,
            align: global.meta.literal(spv::Decoration::Alignment).unwrap_or(1).max(shape.align),
            constant: global.meta.has(spv::Decoration::Constant),
            imported: linkage == Some(&Operand::Literal(spv::LinkageType::Import as u32))
                || class == StorageClass::Input,
            bytes: Vec::new(),
            pointers: BTreeMap::new(),
        };
        let mut fits = true;
        if let Some(initial) = global.operands.get(1).and_then(|initial| initial.value()) {
            self.each_scalar(globals, initial, 0, &mut |start, size, scalar| match scalar {
                _ if start.saturating_add(size) > data.size => fits = false,
                Scalar::Bits(bits) if size <= 8 => {
                    let (start, end) = (start as usize, (start + size) as usize);
                    data.bytes.resize(data.bytes.len().max(end), 0);
                    data.bytes[start..end].copy_from_slice(&bits.to_le_bytes()[..size as usize]);
                }
                Scalar::Address(..) | Scalar::Function(_) if size == 8 => drop(data.pointers.insert(start, scalar)),
                _ => fits = false,
            })?;
        }
        if !fits {
            return Err(Error::unsupported(format!(
                "the initializer of `{}` is not plain numbers and addresses",
                data.name
            )));
        }
        Ok(self.data.entry(variable).or_insert(Rc::new(data)).clone())
    }
}

/// The bytes that an access chain adds: `fixed + Σ stride · index`, with each index given by its position.
pub struct Steps {
    pub fixed: u64,
    pub scaled: Vec<(usize, u64)>,
    /// The type that it arrives at.
    pub pointee: Type,
}

fn constant(globals: &Globals, value: Value) -> Result<&Global> {
    globals.get(value).ok_or_else(|| Error::invalid("a value is used where it is not defined"))
}

/// LLVM 22 spells a constant byte offset from a variable of any type as a chain with a 32-bit null and a 64-bit index.
fn counts_bytes(globals: &Globals, result: Type, first: Value, second: Value) -> bool {
    let is = |value: Value, width| globals.get(value).and_then(|it| globals.width(it.ty?)) == Some(width);
    let to_byte = globals.pointee(result).and_then(|pointee| globals.width(pointee)) == Some(8);
    to_byte && globals.get(first).is_some_and(|it| it.op == ConstantNull) && is(first, 32) && is(second, 64)
}

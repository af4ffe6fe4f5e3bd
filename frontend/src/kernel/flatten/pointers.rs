//! Flattens address arithmetic, loads, stores and copies.

use vkfp_ir::spv::{self, MemoryAccess, MemorySemantics, Op::*, StorageClass};
use vkfp_ir::{Type, Value};

use super::super::expand::Parts;
use super::super::expr::Expr;
use super::super::flat::{self, Access};
use super::super::memory::Space;
use super::super::refusal::Lowered;
use super::{Flattener, Site, natural_access};

impl Flattener<'_> {
    pub(super) fn chain<'e>(&mut self, site: Site<'_, 'e>, op: spv::Op) -> Lowered<Parts<'e>> {
        let (base, pointer) = (site.scalar(0)?, site.operand_type(0));
        let indices: Vec<Value> = site.inst.values().skip(1).collect();
        let steps = site.code.globals(|globals| self.constants.steps(globals, op, pointer, &indices));
        let steps = steps.map_err(|error| error.cause)?;
        // LLVM 22 may declare another pointee than the one that its later chains count in.
        if let Some(result) = site.inst.result() {
            let class = site.class(0);
            site.code.builder(|b| b.locals.set_type(result, b.globals.pointer_type(class, steps.pointee)));
        }
        let (mut address, mut fixed) = (base, steps.fixed);
        for (position, stride) in steps.scaled {
            let index = site.scalar(1 + position)?;
            match index.known() {
                Some(bits) => {
                    let spare = 64 - index.width();
                    fixed = fixed.wrapping_add((((bits << spare) as i64 >> spare) as u64).wrapping_mul(stride));
                }
                None if stride == 1 => address = flat::offset(address, index.resize_signed(64)),
                None => address = flat::offset(address, index.resize_signed(64) * stride),
            }
        }
        Ok(vec![flat::offset(address, fixed)])
    }

    pub(super) fn pointer<'e>(&mut self, site: Site<'_, 'e>, op: spv::Op) -> Lowered<Parts<'e>> {
        let (code, address) = (site.code, site.scalar(0)?);
        let pointer = site.operand_type(0);
        let pointee = code.globals(|globals| globals.pointee(pointer)).unwrap_or(Type::VOID);
        if address.width() != 64 {
            return Err(site.malformed());
        }
        Ok(match op {
            Load => {
                let places = self.places(site, site.result_type())?.into_iter().zip(site.results);
                let load = |((offset, access), &ty): ((u64, Access), &Type)| match ty {
                    Type::BOOL => access.load(code.int_type(8), flat::offset(address, offset)).differs(0),
                    _ => access.load(ty, flat::offset(address, offset)),
                };
                places.map(load).collect()
            }
            Store => {
                for ((offset, access), &value) in
                    self.places(site, site.operand_type(1))?.into_iter().zip(site.parts(1)?)
                {
                    let value = if value.ty() == Type::BOOL {
                        value.select(code.constant(code.int_type(8), 1), 0)
                    } else {
                        value
                    };
                    access.store(flat::offset(address, offset), value);
                }
                Vec::new()
            }
            CopyMemory | CopyMemorySized => {
                let size = if op == CopyMemory {
                    code.u64(self.size(code, pointee)?.into())
                } else {
                    site.scalar(2)?.resize(64)
                };
                let literals = site.literals();
                let (first, used) = options(&literals);
                let second = if used < literals.len() { options(&literals[used..]).0 } else { first };
                let access = |n, (volatile, align): (bool, Option<u32>)| {
                    Access { volatile, copied: true, ..Access::new(site.class(n), 1, align.unwrap_or(1)) }.word()
                };
                code.effect(CopyMemorySized, &[address, site.scalar(1)?, size], &[access(0, first), access(1, second)]);
                Vec::new()
            }
            PtrEqual => vec![address.equals(site.scalar(1)?)],
            PtrNotEqual => vec![address.differs(site.scalar(1)?)],
            PtrDiff => {
                let elements = (address - site.scalar(1)?).binary(SDiv, u64::from(self.size(code, pointee)?.max(1)));
                vec![elements.convert(SConvert, *site.results.first().ok_or_else(|| site.malformed())?)]
            }
            GenericPtrMemSemantics => {
                let fence = |semantics: MemorySemantics| code.u32(semantics.bits());
                let local = Space::Workgroup.holds(address);
                vec![
                    local.select(
                        fence(MemorySemantics::WORKGROUP_MEMORY),
                        fence(MemorySemantics::CROSS_WORKGROUP_MEMORY),
                    ),
                ]
            }
            _ => {
                let class = site.literals().first().and_then(|&class| StorageClass::from_u32(class));
                vec![only_in(address, class.ok_or_else(|| site.malformed())?)]
            }
        })
    }

    /// Where the scalars of a loaded or stored value lie.
    fn places(&mut self, site: Site<'_, '_>, ty: Type) -> Lowered<Vec<(u64, Access)>> {
        let ((volatile, align), _) = options(&site.literals());
        let natural =
            site.code.globals(|globals| self.constants.layout.shape(globals, ty)).map_err(|error| error.cause)?;
        let whole = Access { volatile, ..Access::new(site.class(0), 1, align.unwrap_or(natural.align)) };
        let scalars = self.scalars(site.code, ty)?;
        let place =
            |(&offset, &ty): (&u32, &Type)| (offset.into(), whole.part(offset, natural_access(site, 0, ty).size));
        Ok(scalars.offsets.iter().zip(scalars.types.iter()).map(place).collect())
    }
}

/// `to_global` and its kin: the address if it lies in that storage, and else NULL.
pub fn only_in(address: Expr<'_>, class: StorageClass) -> Expr<'_> {
    match class {
        StorageClass::Function => Space::Private.holds(address),
        StorageClass::Workgroup => Space::Workgroup.holds(address),
        _ => !(Space::Private.holds(address) | Space::Workgroup.holds(address)),
    }
    .select(address, 0)
}

/// Whether one set of memory operands is volatile, its alignment, and the words that it takes.
fn options(literals: &[u32]) -> ((bool, Option<u32>), usize) {
    let mask = MemoryAccess::from_bits_truncate(literals.first().copied().unwrap_or(0));
    let align = literals.get(1).copied().filter(|_| mask.contains(MemoryAccess::ALIGNED));
    ((mask.contains(MemoryAccess::VOLATILE), align), 1 + usize::from(align.is_some()))
}

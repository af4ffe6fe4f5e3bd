//! Turns copies of memory into loads and stores, and loads of constant data into their values.
//!
//! Needs: flat code.
//!
//! ```text
//! copy %to, %from, 8    =>    %a = load %from; %b = load %from + 4; store %to, %a; store %to + 4, %b
//! ```

use vkfp_ir::spv::Op::*;
use vkfp_ir::{Builder, Function, Globals, Inst, Value};

use super::data::Constants;
use super::expr::{self, Code, Expr};
use super::flat::{self, Access, Addresses};

/// The most loads into which a copy is unrolled.
const UNROLLED: u64 = 128;

/// Makes loops of the copies that cannot be unrolled only if `all`, since their sizes may yet become known.
pub fn run(globals: &mut Globals, function: &mut Function, constants: &mut Constants, all: bool) -> bool {
    let addresses = Addresses::new(globals, function);
    let mut progress = false;
    Builder::rewrite(globals, function, |b, inst| {
        let mut rewriter = Rewriter { addresses: &addresses, constants };
        if expr::write(b, |code| {
            if inst.is(CopyMemorySized) { rewriter.copy(code, &inst, all) } else { rewriter.load(code, &inst) }
        })
        .is_some()
        {
            progress = true;
        } else {
            b.push(inst);
        }
    });
    progress
}

struct Rewriter<'a> {
    addresses: &'a Addresses,
    constants: &'a mut Constants,
}

impl Rewriter<'_> {
    fn read_only(&mut self, code: Code<'_>, address: Value) -> Option<std::rc::Rc<super::data::Data>> {
        let variable = self.addresses.variable(address).filter(|variable| variable.global().is_some())?;
        code.globals(|globals| self.constants.data(globals, variable)).ok().filter(|data| !data.is_writable())
    }

    fn load(&mut self, code: Code<'_>, inst: &Inst) -> Option<()> {
        let (access, address, result) = (Access::of(inst).filter(|_| inst.is(Load))?, inst.value(0)?, inst.result()?);
        let scalar = self.read_only(code, address)?.read(self.addresses.of(address).exact()?.1, access.size)?;
        let value = scalar.emit(code, code.of(result).ty()).value;
        code.builder(|b| b.copy(result, value));
        Some(())
    }

    fn copy<'e>(&mut self, code: Code<'e>, inst: &Inst, all: bool) -> Option<()> {
        let side = |n: usize| {
            let (address, access) = (inst.value(n)?, Access::from_word(inst.literal(3 + n)?)?);
            Some((code.of(address), Access { align: access.align.max(self.addresses.of(address).align()), ..access }))
        };
        let ((to, write), (from, read), size) = (side(0)?, side(1)?, code.of(inst.value(2)?));
        let zeros = self.read_only(code, from.value).is_some_and(|data| data.is_zero());
        // Pointers stay whole in 8-byte steps.
        let step = if zeros { write.align.min(4) } else { write.align.min(read.align).min(8) };
        let load = |offset: Expr<'e>, size: u32| match code.int_type(8 * size.max(4)) {
            ty if zeros => code.constant(ty, 0),
            ty => read.part(size, size).load(ty, flat::offset(from, offset)),
        };
        let store = |offset: Expr<'e>, size: u32, value| write.part(size, size).store(flat::offset(to, offset), value);
        if let Some(total) = size.known().filter(|total| total / u64::from(step) <= UNROLLED) {
            let (mut loaded, mut at) = (Vec::new(), 0);
            while at < total {
                let size = step.min(1 << (total - at).ilog2());
                loaded.push((code.u64(at), size, load(code.u64(at), size)));
                at += u64::from(size);
            }
            loaded.into_iter().for_each(|(offset, size, value)| store(offset, size, value));
            return Some(());
        }
        all.then(|| {
            let (size, step) = (self.addresses.low(size), step.min(4));
            let each = |first: Expr<'e>, end: Expr<'e>, step: u32| {
                code.repeat_while(
                    [first],
                    |[n]| n.lt(end),
                    |[n]| {
                        let offset = n.resize(64) * u64::from(step);
                        store(offset, step, load(offset, step));
                        [n + 1]
                    },
                );
            };
            each(size.with(0), size / u64::from(step), step);
            if step > 1 && size.known().is_none_or(|size| size % u64::from(step) != 0) {
                each(size & !u64::from(step - 1), size, 1);
            }
        })
    }
}

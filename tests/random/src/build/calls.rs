//! Function pointers and calls. A call that may close a cycle costs fuel, and is skipped when there is none.

use std::ops::Range;

use vkfp_ir::spv::{self, Op::*};
use vkfp_ir::{CallFlags, Decoration, Jump, Op, TargetSet, Type, Value};

use super::Code;
use super::places::Global;
use crate::interface;
use crate::recipe::{Calls, Form, Kind, Node};

/// Where a call goes.
#[derive(Clone, Copy)]
pub struct Site {
    pub signature: usize,
    /// `None` for an indirect call.
    routine: Option<usize>,
    costs_fuel: bool,
}

impl Code<'_, '_> {
    pub fn function_type(&mut self, signature: usize) -> Type {
        let signature = &self.recipe.signatures[signature];
        let params: Vec<Type> = [Kind::Word].iter().chain(&signature.params).map(|&kind| self.ty(kind)).collect();
        let result = signature.result.map_or(Type::VOID, |kind| self.ty(kind));
        self.b.globals.function_type(result, params)
    }

    fn routines_of(&self, signature: usize) -> Range<usize> {
        let start = |signature| self.recipe.routines.partition_point(|routine| routine.signature < signature);
        start(signature)..start(signature + 1)
    }

    /// Of one of the functions with this signature.
    pub fn address(&mut self, signature: usize, choice: usize) -> Value {
        let routines = self.routines_of(signature);
        let routine = routines.start + choice % routines.len();
        let (id, ty) = (self.shared.function(routine), self.function_type(signature));
        self.shared.functions[id].signature = Some(ty);
        self.b.globals.address_of(Type::U32, id)
    }

    /// A constant array. If it `repeats`, the first function comes again at the end.
    pub fn table(&mut self, signature: usize, repeats: bool) -> Value {
        let length = self.routines_of(signature).len() + usize::from(repeats);
        let addresses: Vec<Value> = (0..length).map(|n| self.address(signature, n)).collect();
        let ty = self.b.globals.array_type(Type::U32, addresses.len() as u32);
        self.b.globals.composite(ty, addresses)
    }

    /// The function that a word picks, from a table of some style.
    pub fn look_up(&mut self, signature: usize, word: Value, style: u32) -> Value {
        let routines = self.routines_of(signature);
        if style % 4 == 3 && self.recipe.text_only {
            for routine in routines.clone() {
                let (id, ty) = (self.shared.function(routine), self.function_type(signature));
                let function = &mut self.shared.functions[id];
                (function.signature, function.address) = (Some(ty), Some(interface::chosen_address(routine)));
            }
            let index = self.b.binary_with(UMod, word, routines.len() as u64);
            let index = self.b.binary_with(IAdd, index, u64::from(interface::INPUT_WORDS) + routines.start as u64);
            return self.input(index);
        }
        let repeats = style >= 10;
        let length = routines.len() + usize::from(repeats);
        let table = if style.is_multiple_of(2) {
            self.global(Global::Table { signature, repeats })
        } else {
            let constant = self.table(signature, repeats);
            let variable = self.b.variable(self.b.type_of(constant));
            if style % 4 == 1 {
                self.b.store(variable, constant);
            } else {
                for n in 0..length {
                    let (index, address) = (self.b.u32(n as u32), self.address(signature, n));
                    let entry = self.b.access(variable, &[index]);
                    self.b.store(entry, address);
                }
            }
            variable
        };
        let mut index = self.b.binary_with(UMod, word, length as u64);
        if style % 3 == 1 {
            // This hides the range of the index.
            let zero = self.push_constant(1);
            index = self.b.binary(IAdd, index, zero);
        }
        let pointer = self.b.access(table, &[index]);
        self.b.load(pointer)
    }

    /// In some lanes null, a stray number or a function of another signature.
    pub fn bad_pointer(&mut self, node: &Node, signature: usize) -> Value {
        let other = 1 + signature % (self.recipe.signatures.len() - 1);
        let bad = if node.flag(0) { self.address(other, 0) } else { self.b.u32(u32::from(node.flag(1)) * 0x7777) };
        let (rest, good) = (self.below(node.child(0), 7), self.address(signature, node.number as usize));
        let is_bad = self.b.compare_with(IEqual, rest, 3);
        self.b.select(is_bad, bad, good)
    }

    /// `None` if the node is no call, or there is nothing that it may call here.
    pub fn site(&self, node: &Node) -> Option<Site> {
        let (routines, own) = (&self.recipe.routines, self.recipe.routines[self.routine].signature);
        let mut sites: Vec<Site> = match node.form {
            Form::Call => (1..routines.len())
                .map(|n| Site { signature: routines[n].signature, routine: Some(n), costs_fuel: n <= self.routine })
                .collect(),
            Form::CallIndirect => (1..self.recipe.signatures.len())
                .map(|signature| Site { signature, routine: None, costs_fuel: signature <= own })
                .collect(),
            _ => return None,
        };
        sites.retain(|site| self.in_step || !self.recipe.signatures[site.signature].in_step);
        sites.retain(|site| !site.costs_fuel || self.recipe.calls != Calls::Acyclic);
        // Functions that call themselves have lowerings of their own.
        let itself = sites.iter().find(|site| site.routine == Some(self.routine) && node.number >> 30 == 3);
        itself.copied().or(node.pick(&sites))
    }

    /// The condition under which the call is made, if it has one.
    pub fn has_fuel(&mut self, site: Site) -> Option<Value> {
        (site.costs_fuel && !self.fueled).then(|| self.b.compare_with(INotEqual, self.fuel, 0))
    }

    /// The call's result, or a stand-in where it is not made.
    pub fn call(&mut self, node: &Node) -> (Value, Kind) {
        let allowed = self.recipe.calls != Calls::Tail || self.routine == 0;
        let Some(site) = self.site(node).filter(|_| allowed) else { return (self.word(node.child(2)), Kind::Word) };
        let kind = self.recipe.signatures[site.signature].result;
        let Some(has_fuel) = self.has_fuel(site) else {
            return self.plain_call(node, site).zip(kind).unwrap_or((self.fuel, Kind::Word));
        };
        let variable = kind.map(|kind| {
            let initial = self.convert(self.fuel, Kind::Word, kind);
            let variable = self.b.variable(self.b.type_of(initial));
            self.b.store(variable, initial);
            variable
        });
        self.when(has_fuel, |code| {
            let result = code.plain_call(node, site);
            variable.zip(result).into_iter().for_each(|(variable, result)| code.b.store(variable, result));
            None
        });
        variable.map(|variable| self.b.load(variable)).zip(kind).unwrap_or((self.fuel, Kind::Word))
    }

    /// An `if` without an else. Its arm may end in a jump.
    pub fn when(&mut self, condition: Value, arm: impl FnOnce(&mut Self) -> Option<vkfp_ir::End>) {
        let label = self.b.locals.label();
        let regions = vec![self.region(Jump::Exit(label), arm), Jump::Exit(label).into()];
        self.b.construct(label, &[], vkfp_ir::Head::If(condition), regions);
    }

    pub fn plain_call(&mut self, node: &Node, site: Site) -> Option<Value> {
        let signature = &self.recipe.signatures[site.signature];
        let mut fuel = if site.costs_fuel { self.b.binary_with(ISub, self.fuel, 1) } else { self.fuel };
        if node.flag(0) {
            let most = self.uniformly(signature.in_step, |code| code.below(node.child(0), code.recipe.fuel + 2));
            let is_less = self.b.op(ULessThan, Type::BOOL, &[most, fuel]);
            fuel = self.b.select(is_less, most, fuel);
        }
        let (op, mut operands) = match site.routine {
            Some(routine) => {
                (Op::Call { callee: self.shared.function(routine), flags: CallFlags::empty() }, Vec::new())
            }
            None => self.indirect(node, site.signature),
        };
        operands.push(fuel);
        operands.extend(signature.params.iter().enumerate().map(|(n, &kind)| self.value(node.child(2 + n), kind)));
        let result = signature.result.map(|kind| self.ty(kind)).map(|ty| self.b.locals.value(ty));
        self.b.define(result.as_slice(), op, operands.into_iter().map(Into::into));
        result
    }

    fn indirect(&mut self, node: &Node, signature: usize) -> (Op, Vec<Value>) {
        let uniform = self.recipe.signatures[signature].in_step || (node.flag(1) && node.flag(2));
        let mut pointer = self.uniformly(uniform, |code| code.value(node.child(1), Kind::Function(signature)));
        let mut flags = CallFlags::empty();
        if uniform && node.flag(3) {
            pointer = self.b.op(CopyObject, Type::U32, &[pointer]);
            self.b.locals.decorate(pointer, Decoration::new(spv::Decoration::Uniform, &[]));
            flags = CallFlags::UNIFORM;
        }
        let signature = self.function_type(signature);
        (
            Op::CallIndirect { targets: self.b.globals.target_set(TargetSet::unresolved(signature)), flags },
            vec![pointer],
        )
    }
}

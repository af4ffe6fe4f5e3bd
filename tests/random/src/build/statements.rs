//! Statements. Constructs have no results, as in a compiler's unoptimized output.

use vkfp_ir::spv::{self, Op::*};
use vkfp_ir::{End, Head, Jump, Region, Type, Value};

use super::places::{ROW_SLOT, SUM_SLOT};
use super::values::Holder;
use super::{Code, Enclosing};
use crate::interface;
use crate::recipe::{Form, Kind, Node};

impl Code<'_, '_> {
    /// A region that ends as `build` says, or else with `otherwise`.
    pub fn region(&mut self, otherwise: Jump, build: impl FnOnce(&mut Self) -> Option<End>) -> Region {
        let (outer, fueled) = (std::mem::take(&mut self.b.nodes), self.fueled);
        let end = build(self).unwrap_or(otherwise.into());
        self.fueled = fueled;
        Region { nodes: std::mem::replace(&mut self.b.nodes, outer), end }
    }

    /// Gives the jump, if the statement ends its region.
    pub fn statement(&mut self, node: &Node) -> Option<End> {
        match node.form {
            Form::Sequence => return node.children.iter().find_map(|child| self.statement(child)),
            Form::Break | Form::Continue => return self.jump(node),
            Form::Return => return self.return_(node.child(0)),
            Form::BaseCase if self.in_step || !self.signature().in_step => {
                let is_empty = self.b.compare_with(IEqual, self.fuel, 0);
                self.when(is_empty, |code| Some(code.leave(node.child(0))));
                self.fueled = true;
            }
            Form::If | Form::Switch | Form::Loop => {
                let (in_step, uniform) = (self.in_step, node.flag(0) && (self.in_step || node.flag(1)));
                self.construct(node, uniform);
                self.in_step = in_step;
            }
            Form::Assign => {
                let holders: Vec<_> =
                    self.holders().into_iter().filter(|holder| !matches!(holder.1, Holder::Param(_))).collect();
                let (kind, holder) = node.pick(&holders)?;
                let (value, pointer) = (self.value(node.child(0), kind), self.holder_pointer(holder)?);
                self.b.store(pointer, value);
            }
            Form::Update => {
                let cell = self.cell(node);
                self.update(cell, node.child(1));
            }
            Form::Atomic => {
                let (word, zero, one) = (self.word(node.child(0)), self.b.u32(0), self.b.u32(1));
                let (counter, scope) =
                    (self.in_buffer(interface::DATA, one, Some(one)), self.b.u32(spv::Scope::Device as u32));
                self.b.op(AtomicIAdd, Type::U32, &[counter, scope, zero, word]);
            }
            _ if *node == Node::ZERO => {}
            _ => {
                let sum = self.slot(SUM_SLOT);
                self.update(sum, node);
            }
        }
        None
    }

    fn update(&mut self, cell: Value, node: &Node) {
        let (word, old) = (self.word(node), self.load(cell));
        let new = self.mix(old, word);
        self.store(cell, new);
    }

    fn construct(&mut self, node: &Node, uniform: bool) {
        let (label, control) = (self.b.locals.label(), node.child(0));
        let arms = node.children.len().max(2) - 1;
        let head = self.uniformly(uniform, |code| match node.form {
            Form::If => code.value(control, Kind::Truth),
            Form::Switch => code.below(control, arms as u32 + 1),
            _ => code.below(control, 4),
        });
        self.in_step &= uniform;
        let arm = |code: &mut Self, n: usize| code.region(Jump::Exit(label), |code| code.statement(node.child(n)));
        let (head, regions) = match node.form {
            Form::If => (Head::If(head), vec![arm(self, 1), arm(self, 2)]),
            Form::Switch => {
                self.enclosing.push(Enclosing { label, counter: None, in_step: self.in_step });
                let regions = (1..=arms).map(|n| arm(self, n)).collect();
                self.enclosing.pop();
                let keys = |n: u64| [n].into_iter().chain((n == 0 && node.flag(2)).then_some(arms as u64)).collect();
                (Head::Switch { selector: head, cases: (0..arms as u64 - 1).map(keys).collect() }, regions)
            }
            _ => (Head::Loop { params: Vec::new(), inits: Vec::new() }, vec![self.loop_body(node, label, head)]),
        };
        self.b.construct(label, &[], head, regions);
    }

    fn loop_body(&mut self, node: &Node, label: vkfp_ir::Label, count: Value) -> Region {
        let (variable, zero) = (self.b.variable(Type::U32), self.b.u32(0));
        self.b.store(variable, zero);
        self.region(Jump::Continue(label), |code| {
            let counter = code.b.load(variable);
            let is_done = code.b.op(UGreaterThanEqual, Type::BOOL, &[counter, count]);
            code.b.leave_if(is_done, |_| Jump::Exit(label).into());
            let next = code.b.binary_with(IAdd, counter, 1);
            code.b.store(variable, next);
            code.enclosing.push(Enclosing { label, counter: Some(counter), in_step: code.in_step });
            let end = code.statement(node.child(1));
            code.enclosing.pop();
            end
        })
    }

    fn jump(&mut self, node: &Node) -> Option<End> {
        let mut targets: Vec<Enclosing> = self.enclosing.iter().rev().copied().collect();
        if !self.recipe.text_only {
            // SPIR-V can leave the innermost loop, and the innermost switch within it.
            let innermost_loop = targets.iter().skip(1).find(|target| target.counter.is_some()).copied();
            targets.truncate(1);
            targets.extend(innermost_loop.filter(|_| targets[0].counter.is_none()));
        }
        targets.retain(|target| {
            (self.in_step || !target.in_step) && (node.form == Form::Break || target.counter.is_some())
        });
        let label = node.pick(&targets)?.label;
        Some(if node.form == Form::Break { Jump::Exit(label) } else { Jump::Continue(label) }.into())
    }

    fn return_(&mut self, node: &Node) -> Option<End> {
        if self.signature().in_step && !self.in_step {
            return None;
        }
        let is_tail =
            |site: &super::calls::Site| self.recipe.signatures[site.signature].result == self.signature().result;
        let Some(site) = self.site(node).filter(is_tail) else {
            let kind = self.signature().result.filter(|_| node.form == Form::Binary && !(node.flag(0) && node.flag(1)));
            return Some(if let Some(kind) = kind {
                Jump::Return.with([self.value(node, kind)])
            } else {
                self.leave(node)
            });
        };
        let tail_call = |code: &mut Self| Some(Jump::Return.with(code.plain_call(node, site)));
        let Some(has_fuel) = self.has_fuel(site) else { return tail_call(self) };
        self.when(has_fuel, tail_call);
        None
    }

    /// Returns the sum, with the node's value mixed in.
    pub fn leave(&mut self, node: &Node) -> End {
        let sum = self.slot(SUM_SLOT);
        self.statement(node);
        let result = self.signature().result.map(|kind| {
            let mut word = self.b.load(sum);
            if let Some(&row) = self.slots.get(&ROW_SLOT) {
                word = self.mix_row(word, row);
            }
            self.convert(word, Kind::Word, kind)
        });
        Jump::Return.with(result)
    }
}

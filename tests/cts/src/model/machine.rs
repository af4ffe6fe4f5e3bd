//! Runs statements, expressions and calls for one workgroup.

use vkfp_api::ShaderFaultKind;

use super::value::Value;
use super::{Conditions, Edge, LANES, Outcome, Seat};
use crate::language::{Action, Expression, Operation, Program, Space, Statement, Type, numbers};

/// One bit for each lane.
pub type Mask = u64;
/// One value for each lane.
pub type Values = Vec<Value>;

pub fn lanes(mask: Mask) -> impl Iterator<Item = usize> + Clone {
    let rests = std::iter::successors(Some(mask), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

pub fn each(mask: Mask, mut value: impl FnMut(usize) -> Value) -> Values {
    let mut values = vec![Value::Undefined; LANES];
    lanes(mask).for_each(|lane| values[lane] = value(lane));
    values
}

pub fn those(mask: Mask, test: impl Fn(usize) -> bool) -> Mask {
    lanes(mask).filter(|&lane| test(lane)).fold(0, |mask, lane| mask | 1 << lane)
}

fn merge(into: &mut Values, mut from: Values, mask: Mask) {
    into.resize(LANES, Value::Undefined);
    lanes(mask).for_each(|lane| into[lane] = std::mem::take(&mut from[lane]));
}

#[derive(Default)]
struct Frame {
    function: usize,
    level: u32,
    depth: u32,
    slots: Vec<Values>,
    result: Values,
    /// The lanes that left the innermost loop, and those that wait for its next turn.
    broke: Mask,
    continued: Mask,
}

pub struct Machine<'a> {
    program: &'a Program,
    conditions: Conditions<'a>,
    first_invocation: usize,
    /// Each lane's pointer to each global.
    globals: Vec<Values>,
    outcome: &'a mut Outcome,
    /// The lanes that have neither faulted nor been discarded.
    pub alive: Mask,
    pub demoted: Mask,
}

impl<'a> Machine<'a> {
    pub fn new(
        program: &'a Program,
        conditions: Conditions<'a>,
        workgroup: usize,
        globals: Vec<Values>,
        outcome: &'a mut Outcome,
    ) -> Self {
        const EDGE_OF_SQUARE: Mask = 0xff81_8181_8181_81ff;
        let demoted = if conditions.helpers_at_edge { EDGE_OF_SQUARE } else { 0 };
        Self { program, conditions, first_invocation: workgroup * LANES, globals, outcome, alive: !0, demoted }
    }

    pub fn run(mut self) {
        let main = Frame { function: self.program.function("main"), ..Frame::default() };
        self.call(&main, self.program.function("run"), false, Vec::new(), !0);
        let (colour, shown) = (self.program.global("colour"), self.alive & !self.demoted);
        self.outcome.colours.extend((0..LANES).map(|lane| {
            colour.filter(|_| shown >> lane & 1 == 1).map(|colour| self.globals[colour][lane].load().bits() as u32)
        }));
    }

    pub fn seat(&self, lane: usize) -> Seat {
        let assumed = Seat { subgroup: 0, lane: lane as u32 };
        self.conditions.seats.map_or(assumed, |seats| seats[self.first_invocation + lane])
    }

    fn fault(&mut self, kind: ShaderFaultKind, mask: Mask) {
        self.alive &= !mask;
        if !self.outcome.faults.contains(&kind) {
            self.outcome.faults.push(kind);
        }
    }

    fn reaches_directly(&self, from: usize, to: usize) -> bool {
        let (mut seen, mut next) = (vec![from], 0);
        while let Some(&function) = seen.get(next) {
            for callee in &self.program.functions[function].direct_callees {
                if !seen.contains(callee) {
                    seen.push(*callee);
                }
            }
            next += 1;
        }
        seen.contains(&to)
    }

    fn call(&mut self, caller: &Frame, callee: usize, is_indirect: bool, mut slots: Vec<Values>, mask: Mask) -> Values {
        let function = &self.program.functions[callee];
        self.outcome.edges.insert(Edge { level: caller.level, caller: caller.function, callee });
        // These two read built-in inputs, which differ from stage to stage.
        match function.name.as_str() {
            "index" => return each(mask, |lane| Value::Bits((self.first_invocation + lane) as u64)),
            "lane" => return each(mask, |lane| Value::Bits(self.seat(lane).lane.into())),
            _ => {}
        }
        let depth = caller.depth + u32::from(is_indirect || self.reaches_directly(callee, caller.function));
        if self.conditions.depth_limit.is_some_and(|limit| depth > limit) {
            self.fault(ShaderFaultKind::STACK_OVERFLOW, mask);
            return vec![Value::Undefined; LANES];
        }
        self.outcome.depth = self.outcome.depth.max(depth);
        slots.resize(function.slots, Vec::new());
        let mut frame = Frame { function: callee, level: caller.level + 1, depth, slots, ..Frame::default() };
        self.execute(&mut frame, &function.body, mask);
        frame.result.resize(LANES, Value::Undefined);
        frame.result
    }

    fn call_indirect(&mut self, frame: &Frame, ty: &Type, mut operands: Vec<Values>, mut waiting: Mask) -> Values {
        let (pointers, mut results) = (operands.remove(0), vec![Value::Undefined; LANES]);
        while let Some(first) = lanes(waiting).next() {
            let pointer = pointers[first].bits();
            let together = those(waiting, |lane| pointers[lane].bits() == pointer);
            waiting &= !together;
            self.outcome.has_non_uniform_call |= waiting != 0;
            let fits = |&callee: &usize| ty.can_point_to(&self.program.functions[callee].signature);
            match self.program.target(pointer).filter(fits) {
                Some(callee) => {
                    merge(&mut results, self.call(frame, callee, true, operands.clone(), together), together)
                }
                None if pointer == 0 => self.fault(ShaderFaultKind::NULL_CALL, together),
                None => self.fault(ShaderFaultKind::WRONG_SIGNATURE, together),
            }
        }
        results
    }

    /// The lanes for which a condition holds, and those for which it does not.
    fn split(&mut self, frame: &Frame, condition: &Expression, mask: Mask) -> (Mask, Mask) {
        let values = self.evaluate(frame, condition, mask);
        let taken = those(mask & self.alive, |lane| values[lane].bits() != 0);
        (taken, mask & self.alive & !taken)
    }

    /// Gives the lanes that reach the end.
    fn execute(&mut self, frame: &mut Frame, statements: &[Statement], mut mask: Mask) -> Mask {
        for statement in statements {
            if mask != 0 {
                mask = self.act(frame, &statement.action, mask) & self.alive;
            }
        }
        mask
    }

    fn act(&mut self, frame: &mut Frame, action: &Action, mask: Mask) -> Mask {
        match action {
            Action::Let(slot, value) => {
                let values = self.evaluate(frame, value, mask);
                merge(&mut frame.slots[*slot], values, mask);
            }
            Action::Variable(slot, ty) => {
                let undefined = Value::undefined(ty);
                merge(&mut frame.slots[*slot], each(mask, |_| undefined.clone().allocate()), mask);
            }
            Action::Lifetime { .. } => {}
            Action::Store(pointer, value) => {
                let (pointers, values) = (self.evaluate(frame, pointer, mask), self.evaluate(frame, value, mask));
                let is_buffer = matches!(pointer.ty.pointee().0, Space::Storage | Space::Device);
                let storing = mask & self.alive & if is_buffer { !self.demoted } else { !0 };
                lanes(storing).for_each(|lane| pointers[lane].store(values[lane].clone()));
            }
            Action::Evaluate(value) => drop(self.evaluate(frame, value, mask)),
            Action::If(condition, then, otherwise) => {
                let (taken, rest) = self.split(frame, condition, mask);
                return self.execute(frame, then, taken) | self.execute(frame, otherwise, rest);
            }
            Action::Switch(selector, arms) => {
                let (values, live) = (self.evaluate(frame, selector, mask), mask & self.alive);
                let taking = |arm| those(live, |lane| (values[lane].bits() as usize).min(arms.len() - 1) == arm);
                return (0..arms.len()).fold(0, |after, arm| after | self.execute(frame, &arms[arm], taking(arm)));
            }
            Action::While { condition, body, step } => {
                let (outer_broke, outer_continued) = (std::mem::take(&mut frame.broke), frame.continued);
                let mut looping = mask;
                while looping != 0 {
                    let (taken, done) = self.split(frame, condition, looping);
                    (frame.broke, frame.continued) = (frame.broke | done, 0);
                    let finished = self.execute(frame, body, taken) | frame.continued;
                    looping = self.execute(frame, step, finished);
                }
                frame.continued = outer_continued;
                return std::mem::replace(&mut frame.broke, outer_broke);
            }
            Action::Break => frame.broke |= mask,
            Action::Continue => frame.continued |= mask,
            Action::Return(None) => {}
            Action::Return(Some(value)) => {
                let values = self.evaluate(frame, value, mask);
                merge(&mut frame.result, values, mask);
            }
        }
        if matches!(action, Action::Break | Action::Continue | Action::Return(_)) { 0 } else { mask }
    }

    fn evaluate(&mut self, frame: &Frame, expression: &Expression, mask: Mask) -> Values {
        let Expression { ty, operation, operands } = expression;
        if let Operation::Choose = operation {
            let (taken, rest) = self.split(frame, &operands[0], mask);
            let mut values = self.evaluate(frame, &operands[1], taken);
            merge(&mut values, self.evaluate(frame, &operands[2], rest), rest);
            return values;
        }
        let values: Vec<Values> = operands.iter().map(|operand| self.evaluate(frame, operand, mask)).collect();
        let mask = mask & self.alive;
        match operation {
            _ if mask == 0 => vec![Value::Undefined; LANES],
            Operation::Constant(constant) => vec![constant.into(); LANES],
            Operation::Spec(id) => vec![Value::Bits(self.program.specs[*id as usize].specialized.into()); LANES],
            Operation::Slot(slot) => frame.slots[*slot].clone(),
            Operation::Global(global) => self.globals[*global].clone(),
            Operation::Call(callee) => self.call(frame, *callee, false, values, mask),
            Operation::CallIndirect(_) => self.call_indirect(frame, &operands[0].ty, values, mask),
            Operation::Intrinsic(intrinsic) => self.intrinsic(intrinsic.op, &values, mask),
            _ => each(mask, |lane| compute(operation, ty, &operands[0].ty, &values, lane)),
        }
    }
}

/// An operation that concerns one lane alone. `from` is the type of its first operand.
fn compute(operation: &Operation, ty: &Type, from: &Type, values: &[Values], lane: usize) -> Value {
    let operand = |index: usize| &values[index][lane];
    match *operation {
        Operation::Load => operand(0).load(),
        Operation::Element => operand(0).element(operand(1).bits()),
        Operation::Extract(index) => operand(0).parts()[index as usize].clone(),
        Operation::Construct => (0..values.len()).map(|index| operand(index).clone()).collect(),
        Operation::Select => operand(if operand(0).bits() != 0 { 1 } else { 2 }).clone(),
        Operation::Convert => Value::Bits(numbers::convert(from, ty, operand(0).bits())),
        Operation::Bitcast => operand(0).clone(),
        Operation::Binary(operator) => {
            let scalar =
                |(a, b): (&Value, &Value)| Value::Bits(numbers::binary(operator, from.element(), a.bits(), b.bits()));
            match from {
                // Cases compare a data pointer with null only.
                Type::Pointer(..) => scalar((&Value::Bits(matches!(operand(0), Value::Pointer(_)).into()), operand(1))),
                Type::Vector(..) => operand(0).parts().iter().zip(operand(1).parts()).map(scalar).collect(),
                _ => scalar((operand(0), operand(1))),
            }
        }
        _ => unreachable!("{operation:?} needs the whole machine"),
    }
}

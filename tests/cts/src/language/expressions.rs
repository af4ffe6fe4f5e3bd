//! Parses expressions and gives them their types.

use std::rc::Rc;

use super::parser::Parser;
use super::*;

/// From the loosest to the tightest, as in Rust.
const OPERATORS: [&[(&str, Operator)]; 7] = [
    &[("==", Operator::Equal), ("!=", Operator::NotEqual), ("<", Operator::Less), (">", Operator::Greater)],
    &[("|", Operator::Or)],
    &[("^", Operator::Xor)],
    &[("&", Operator::And)],
    &[("<<", Operator::ShiftLeft), (">>", Operator::ShiftRight)],
    &[("+", Operator::Add), ("-", Operator::Subtract)],
    &[("*", Operator::Multiply), ("/", Operator::Divide), ("%", Operator::Remainder)],
];

impl Expression {
    pub(super) fn leaf(ty: Type, operation: Operation) -> Self {
        Self { ty, operation, operands: Vec::new() }
    }

    pub(super) fn bits(ty: Type, bits: u64) -> Self {
        Self::leaf(ty, Operation::Constant(Constant::Bits(bits)))
    }

    pub(super) fn load(self) -> Self {
        Self { ty: self.ty.pointee().1.clone(), operation: Operation::Load, operands: vec![self] }
    }

    fn constant(&self) -> Option<Constant> {
        if let Operation::Constant(constant) = &self.operation { Some(constant.clone()) } else { None }
    }

    fn construct(ty: Type, operands: Vec<Self>) -> Self {
        match operands.iter().map(Self::constant).collect() {
            Some(parts) => Self::leaf(ty, Operation::Constant(Constant::Parts(parts))),
            None => Self { ty, operation: Operation::Construct, operands },
        }
    }

    fn convert(self, ty: Type) -> Self {
        match self.constant() {
            _ if self.ty == ty => self,
            Some(Constant::Bits(bits))
                if matches!((&self.ty, &ty), (Type::Unsigned(32), _) | (_, Type::Function(_))) =>
            {
                Self::bits(ty.clone(), numbers::convert(&self.ty, &ty, bits))
            }
            _ => Self { ty, operation: Operation::Convert, operands: vec![self] },
        }
    }
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Expression {
        self.operand(0)
    }

    /// An expression of a known type, which its numbers, tuples and arrays take on.
    pub(super) fn expression_of(&mut self, ty: &Type) -> Expression {
        let (open, close) = if matches!(ty, Type::Tuple(_)) { ("(", ")") } else { ("[", "]") };
        if ty.is_aggregate() && self.tokens.accept(open) {
            return self.parts(ty, close);
        }
        let value = self.expression();
        self.coerce(value, ty)
    }

    fn parts(&mut self, ty: &Type, close: &str) -> Expression {
        let mut parts: Vec<Expression> = Vec::new();
        while !self.tokens.accept(close) {
            parts.push(self.expression_of(ty.part(parts.len() as u32)));
            if self.tokens.accept("..") {
                parts.resize(ty.part_count() as usize, parts[parts.len() - 1].clone());
            }
            self.tokens.accept(",");
        }
        if parts.len() != ty.part_count() as usize {
            self.tokens.fail("wrong number of parts");
        }
        Expression::construct(ty.clone(), parts)
    }

    fn coerce(&self, value: Expression, ty: &Type) -> Expression {
        if value.ty != *ty && (value.ty != Type::U32 || value.constant().is_none()) {
            self.tokens.fail(&format!("expected {ty:?}, found {:?}", value.ty));
        }
        value.convert(ty.clone())
    }

    pub(super) fn binary(&self, operator: Operator, left: Expression, right: Expression) -> Expression {
        let right = self.coerce(right, &left.ty);
        let ty = if operator.compares() { Type::Bool } else { left.ty.clone() };
        Expression { ty, operation: Operation::Binary(operator), operands: vec![left, right] }
    }

    fn operand(&mut self, level: usize) -> Expression {
        let Some(operators) = OPERATORS.get(level) else { return self.prefixed() };
        let mut left = self.operand(level + 1);
        while let Some(&(_, operator)) = operators.iter().find(|(token, _)| self.tokens.accept(token)) {
            let right = self.operand(level + 1);
            left = self.binary(operator, left, right);
        }
        left
    }

    pub(super) fn address(&self, mut value: Expression) -> Expression {
        let Operation::Load = value.operation else { self.tokens.fail("this has no address") };
        value.operands.remove(0)
    }

    pub(super) fn place(&mut self) -> Expression {
        let value = self.prefixed();
        self.address(value)
    }

    fn prefixed(&mut self) -> Expression {
        if self.tokens.accept("&") {
            return self.place();
        }
        if self.tokens.accept("*") {
            return self.prefixed().load();
        }
        let is_named = self.program.functions.iter().position(|function| function.name == self.tokens.peek());
        let mut value = self.primary();
        if let Some(function) = is_named.filter(|_| self.tokens.peek() == "(") {
            self.direct_callees.push(function);
            value = self.call(value, Operation::Call(function));
        }
        loop {
            value = if self.tokens.accept("[") {
                let index = self.expression_of(&Type::U32);
                self.tokens.expect("]");
                self.element(value, 0, index)
            } else if self.tokens.accept(".") {
                let member = self.tokens.number();
                if matches!(value.operation, Operation::Load) {
                    self.element(value, member, Expression::bits(Type::U32, member.into()))
                } else {
                    let ty = value.ty.part(member).clone();
                    Expression { ty, operation: Operation::Extract(member), operands: vec![value] }
                }
            } else if self.tokens.accept("#") {
                let promise = if self.tokens.take() == "uniform" { Promise::Uniform } else { Promise::NonUniform };
                self.call(value, Operation::CallIndirect(promise))
            } else if self.tokens.peek() == "(" {
                self.call(value, Operation::CallIndirect(Promise::None))
            } else {
                return value;
            };
        }
    }

    fn element(&self, whole: Expression, member: u32, index: Expression) -> Expression {
        let pointer = self.address(whole);
        let (space, pointee) = pointer.ty.pointee();
        let ty = pointee.part(member).clone().pointer(space);
        Expression { ty, operation: Operation::Element, operands: vec![pointer, index] }.load()
    }

    fn call(&mut self, callee: Expression, operation: Operation) -> Expression {
        let Type::Function(signature) = callee.ty.clone() else { self.tokens.fail("this cannot be called") };
        let mut operands = if matches!(operation, Operation::Call(_)) { Vec::new() } else { vec![callee] };
        self.tokens.expect("(");
        for parameter in &signature.parameters {
            operands.push(self.expression_of(parameter));
            self.tokens.accept(",");
        }
        self.tokens.expect(")");
        Expression { ty: signature.result.clone(), operation, operands }
    }

    fn arguments(&mut self) -> Vec<Expression> {
        self.tokens.expect("(");
        self.list(")", Self::expression)
    }

    fn primary(&mut self) -> Expression {
        if let Some(number) = self.tokens.accept_number() {
            return Expression::bits(if number >> 32 == 0 { Type::U32 } else { Type::Unsigned(64) }, number);
        }
        let token = self.tokens.take();
        if let Some((_, value)) = self.names.iter().rfind(|(name, _)| *name == token) {
            return value.clone();
        }
        if let Some(ty) = self.named_type(token) {
            if ty.part_count() == 0 {
                return self.arguments().remove(0).convert(ty);
            }
            self.tokens.expect("(");
            return self.parts(&ty, ")");
        }
        match token {
            "true" | "false" => Expression::bits(Type::Bool, (token == "true").into()),
            "(" => {
                let value = self.expression();
                self.tokens.expect(")");
                value
            }
            "[" => {
                let parts = self.list("]", Self::expression);
                let length = Length { count: parts.len() as u32, spec_id: None };
                Expression::construct(Type::Array(Rc::new(parts[0].ty.clone()), length), parts)
            }
            "select" | "choose" => {
                let mut operands = self.arguments();
                operands[2] = self.coerce(operands[2].clone(), &operands[1].ty);
                let operation = if token == "select" { Operation::Select } else { Operation::Choose };
                Expression { ty: operands[1].ty.clone(), operation, operands }
            }
            "bitcast" => {
                let ty = self.ty();
                Expression { ty, operation: Operation::Bitcast, operands: self.arguments() }
            }
            _ => {
                let intrinsic = Intrinsic::named(token).unwrap_or_else(|| self.tokens.fail(&format!("no `{token}`")));
                let operands = self.arguments();
                let ty = (intrinsic.result)(operands.first().map_or(&Type::Void, |first| &first.ty));
                Expression { ty, operation: Operation::Intrinsic(intrinsic), operands }
            }
        }
    }
}

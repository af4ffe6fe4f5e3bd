//! Parses declarations, types and statements.

use std::collections::HashMap;
use std::rc::Rc;

use super::lexer::Tokens;
use super::*;

/// Far from any value that a case chooses or uses as garbage.
const FIRST_STAND_IN_POINTER: u32 = 0x4c00_0000;

pub(super) struct Parser<'a> {
    pub tokens: Tokens<'a>,
    pub program: Program,
    pub aliases: HashMap<&'a str, Type>,
    /// What each name in scope stands for, innermost last.
    pub names: Vec<(&'a str, Expression)>,
    pub direct_callees: Vec<usize>,
    slots: usize,
    result: Type,
}

pub fn parse(source: &str) -> Program {
    let mut parser = Parser {
        tokens: Tokens::new(source),
        program: Program::default(),
        aliases: HashMap::new(),
        names: Vec::new(),
        direct_callees: Vec::new(),
        slots: 0,
        result: Type::Void,
    };
    // Initializers and bodies wait until every function is known.
    let (mut initializers, mut bodies) = (Vec::new(), Vec::new());
    while !parser.tokens.peek().is_empty() {
        parser.declaration(&mut initializers, &mut bodies);
    }
    for (global, position) in initializers {
        parser.tokens.position = position;
        let value = parser.expression_of(&parser.program.globals[global].ty.clone());
        let Operation::Constant(constant) = value.operation else { parser.tokens.fail("expected a constant") };
        parser.program.globals[global].initial = Some(constant);
    }
    for (function, (position, parameters)) in bodies.into_iter().enumerate() {
        parser.tokens.position = position;
        parser.body(function, &parameters);
    }
    parser.program
}

impl<'a> Parser<'a> {
    fn declaration(&mut self, initializers: &mut Vec<(usize, usize)>, bodies: &mut Vec<(usize, Vec<&'a str>)>) {
        let mut attributes = HashMap::new();
        while self.tokens.accept("#") {
            attributes.insert(self.tokens.take(), self.tokens.number());
        }
        let (keyword, name) = (self.tokens.take(), self.tokens.take());
        match keyword {
            "fn" => {
                let parameters = self.function_header(name, &attributes);
                bodies.push((self.tokens.position, parameters));
                return self.tokens.skip_past("}");
            }
            "type" => {
                self.tokens.expect("=");
                let ty = self.ty();
                self.aliases.insert(name, ty);
            }
            "spec" => {
                self.tokens.expect("=");
                let default = self.tokens.number();
                let specialized = if self.tokens.accept("->") { self.tokens.number() } else { default };
                self.names.push((name, Expression::leaf(Type::U32, Operation::Spec(self.program.specs.len() as u32))));
                self.program.specs.push(Spec { default, specialized });
            }
            _ => {
                let space = Space::named(keyword).unwrap_or_else(|| self.tokens.fail("expected a declaration"));
                self.tokens.expect(":");
                let (ty, index) = (self.ty(), self.program.globals.len());
                if self.tokens.accept("=") {
                    initializers.push((index, self.tokens.position));
                }
                self.names.push((name, Expression::leaf(ty.clone().pointer(space), Operation::Global(index)).load()));
                let built_in = attributes.get("built_in").copied();
                self.program.globals.push(Global { name: name.into(), space, ty, initial: None, built_in });
            }
        }
        self.tokens.skip_past(";");
    }

    fn function_header(&mut self, name: &'a str, attributes: &HashMap<&str, u32>) -> Vec<&'a str> {
        let mut names = Vec::new();
        let signature = self.signature(|parser| {
            names.push(parser.tokens.take());
            parser.tokens.expect(":");
        });
        let chosen = attributes.get("pointer").copied();
        let pointer = chosen.unwrap_or(FIRST_STAND_IN_POINTER + self.program.functions.len() as u32);
        self.names.push((name, Expression::bits(Type::Function(signature.clone()), pointer.into())));
        self.program.functions.push(Function {
            name: name.into(),
            signature,
            library: attributes.get("library").copied().unwrap_or(0),
            pointer,
            pointer_is_chosen: chosen.is_some(),
            slots: 0,
            body: Vec::new(),
            direct_callees: Vec::new(),
        });
        names
    }

    fn signature(&mut self, mut before_each: impl FnMut(&mut Self)) -> Rc<Signature> {
        self.tokens.expect("(");
        let parameters = self.list(")", |parser| {
            before_each(parser);
            parser.ty()
        });
        let result = if self.tokens.accept("->") { self.ty() } else { Type::Void };
        Rc::new(Signature { parameters, result })
    }

    pub(super) fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let mut items = Vec::new();
        while !self.tokens.accept(close) {
            items.push(item(self));
            self.tokens.accept(",");
        }
        items
    }

    pub(super) fn named_type(&self, name: &str) -> Option<Type> {
        let vector = || name.split_once('x').and_then(|(ty, count)| Some(Type::named(ty)?.vector(count.parse().ok()?)));
        self.aliases.get(name).cloned().or_else(|| Type::named(name)).or_else(vector)
    }

    pub(super) fn ty(&mut self) -> Type {
        match self.tokens.take() {
            "fn" => Type::Function(self.signature(|_| ())),
            "(" => Type::Tuple(self.list(")", Self::ty).into()),
            "*" => {
                let space = Space::named(self.tokens.take()).unwrap_or_else(|| self.tokens.fail("expected a space"));
                self.ty().pointer(space)
            }
            "[" => {
                let element = self.ty();
                self.tokens.expect(";");
                let length = match self.expression().operation {
                    Operation::Constant(Constant::Bits(count)) => Length { count: count as u32, spec_id: None },
                    Operation::Spec(id) => {
                        Length { count: self.program.specs[id as usize].specialized, spec_id: Some(id) }
                    }
                    _ => self.tokens.fail("expected a length"),
                };
                self.tokens.expect("]");
                Type::Array(Rc::new(element), length)
            }
            name => self.named_type(name).unwrap_or_else(|| self.tokens.fail("expected a type")),
        }
    }

    fn body(&mut self, function: usize, parameters: &[&'a str]) {
        let (signature, outer) = (self.program.functions[function].signature.clone(), self.names.len());
        (self.slots, self.result) = (0, signature.result.clone());
        for (name, ty) in parameters.iter().zip(&signature.parameters) {
            let (_, value) = self.slot(ty.clone());
            self.names.push((name, value));
        }
        let body = self.block();
        self.names.truncate(outer);
        let function = &mut self.program.functions[function];
        (function.body, function.slots) = (body, self.slots);
        function.direct_callees = std::mem::take(&mut self.direct_callees);
    }

    fn slot(&mut self, ty: Type) -> (usize, Expression) {
        self.slots += 1;
        (self.slots - 1, Expression::leaf(ty, Operation::Slot(self.slots - 1)))
    }

    fn block(&mut self) -> Vec<Statement> {
        let (outer, mut statements) = (self.names.len(), Vec::new());
        self.tokens.expect("{");
        while !self.tokens.accept("}") {
            let line = self.tokens.line();
            statements.extend(self.statement().into_iter().map(|action| Statement { line, action }));
        }
        self.names.truncate(outer);
        statements
    }

    /// Declares a variable, and gives the pointer to it.
    fn variable(&mut self, name: &'a str, ty: Type) -> (Action, Expression) {
        let (slot, pointer) = self.slot(ty.clone().pointer(Space::Function));
        self.names.push((name, pointer.clone().load()));
        (Action::Variable(slot, ty), pointer)
    }

    fn statement(&mut self) -> Vec<Action> {
        let keyword = self.tokens.take();
        let actions = match keyword {
            "if" => {
                let (condition, then) = (self.expression_of(&Type::Bool), self.block());
                let otherwise = if self.tokens.accept("else") { self.block() } else { Vec::new() };
                return vec![Action::If(condition, then, otherwise)];
            }
            "switch" => {
                let selector = self.expression_of(&Type::U32);
                self.tokens.expect("{");
                return vec![Action::Switch(selector, self.list("}", Self::block))];
            }
            "while" => {
                let condition = self.expression_of(&Type::Bool);
                return vec![Action::While { condition, body: self.block(), step: Vec::new() }];
            }
            "for" => return self.counted_loop(),
            "let" | "var" => self.binding(keyword == "var"),
            "lifetime_start" | "lifetime_stop" => {
                let pointer = self.place();
                let Operation::Slot(slot) = pointer.operation else { self.tokens.fail("expected a variable") };
                vec![Action::Lifetime { slot, starts: keyword == "lifetime_start" }]
            }
            "break" => vec![Action::Break],
            "continue" => vec![Action::Continue],
            "return" if self.result == Type::Void => vec![Action::Return(None)],
            "return" => vec![Action::Return(Some(self.expression_of(&self.result.clone())))],
            _ => {
                self.tokens.position -= 1;
                let left = self.expression();
                if self.tokens.accept("=") {
                    let value = self.expression_of(&left.ty);
                    vec![Action::Store(self.address(left), value)]
                } else {
                    vec![Action::Evaluate(left)]
                }
            }
        };
        self.tokens.expect(";");
        actions
    }

    fn binding(&mut self, is_variable: bool) -> Vec<Action> {
        let name = self.tokens.take();
        let ty = self.tokens.accept(":").then(|| self.ty());
        let value = self.tokens.accept("=").then(|| match &ty {
            Some(ty) => self.expression_of(ty),
            None => self.expression(),
        });
        match (value, ty) {
            (Some(value), _) if is_variable => {
                let (declaration, pointer) = self.variable(name, value.ty.clone());
                vec![declaration, Action::Store(pointer, value)]
            }
            (Some(value), _) => {
                let (slot, named) = self.slot(value.ty.clone());
                self.names.push((name, named));
                vec![Action::Let(slot, value)]
            }
            (None, Some(ty)) => vec![self.variable(name, ty).0],
            (None, None) => self.tokens.fail("expected a type or a value"),
        }
    }

    fn counted_loop(&mut self) -> Vec<Action> {
        let (name, line) = (self.tokens.take(), self.tokens.line());
        self.tokens.expect("in");
        let start = self.expression_of(&Type::U32);
        self.tokens.expect("..");
        let end = self.expression_of(&Type::U32);
        let (declaration, counter) = self.variable(name, Type::U32);
        let body = self.block();
        self.names.pop();
        let condition = self.binary(Operator::Less, counter.clone().load(), end);
        let next = self.binary(Operator::Add, counter.clone().load(), Expression::bits(Type::U32, 1));
        let step = vec![Statement { line, action: Action::Store(counter.clone(), next) }];
        vec![declaration, Action::Store(counter, start), Action::While { condition, body, step }]
    }
}

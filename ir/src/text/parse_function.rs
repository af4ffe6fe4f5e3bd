//! Parses a function.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::lexer::Token;
use super::parse::{Parser, bind, look_up};
use super::symbols::{CALL_FLAGS, core_op_named, op_named};
use crate::fault::FaultKind;
use crate::{
    CallFlags, Construct, End, Error, Function, Head, Inst, Jump, Label, Locals, Location, Meta, Node, Op, Operands,
    Region, Result, Source, TargetSet, Value, limits,
};

/// What lasts from line to line in a function.
#[derive(Default)]
struct Body<'a> {
    locals: Locals,
    /// Those of the constructs round this line.
    labels: FxHashMap<&'a str, Label>,
    location: Location,
    depth: usize,
}

impl<'a> Parser<'a> {
    /// What follows `fn`.
    pub fn function(&mut self) -> Result<()> {
        let symbol = self.lexer.clone().symbol('@')?;
        let id = self.function_id()?;
        let (mut function, mut body) = (Function::default(), Body::default());
        function.params = self.enclosed('(', ')', |parser| parser.definition(&mut body))?;
        if self.lexer.eat_word("->") {
            function.results = self.separated(Self::ty)?;
        }
        let mut meta = self.attributes(symbol, |parser| parser.function_attribute(&mut function))?;
        function.name = meta.name.take().unwrap_or_default();
        self.open()?;
        let region = self.region(&mut body, None)?;
        self.module.functions[id] = Function { meta, locals: body.locals, body: region, ..function };
        self.locals = FxHashMap::default();
        Ok(())
    }

    fn function_attribute(&mut self, function: &mut Function) -> Result<bool> {
        if self.lexer.eat_word("signature") {
            function.signature = Some(self.ty()?);
        } else if self.lexer.eat_word("address") {
            function.address = Some(self.lexer.number()?);
        } else if self.lexer.eat_word("control") {
            function.control = self.lexer.number()?;
        } else if self.lexer.eat_word("imported") {
            function.imported = true;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn definition(&mut self, body: &mut Body<'a>) -> Result<Value> {
        let symbol = self.lexer.symbol('%')?;
        self.lexer.expect(':')?;
        let (ty, meta) = (self.ty()?, self.attributes(symbol, |_| Ok(false))?);
        self.within_id_bound(body.locals.len())?;
        let value = body.locals.value_with(ty, (meta != Meta::default()).then(|| Arc::new(meta)));
        bind(&self.lexer, &mut self.locals, symbol, value)?;
        Ok(value)
    }

    fn open(&mut self) -> Result<()> {
        self.lexer.expect('{')?;
        self.lexer.end_line()
    }

    /// Lines up to and with the closing brace. With no jump, the region leaves `owner`.
    fn region(&mut self, body: &mut Body<'a>, owner: Option<Label>) -> Result<Region> {
        let mut nodes = Vec::new();
        let end = loop {
            if let Some(end) = self.end(body, owner)? {
                break end;
            }
            if !self.directive(body)? {
                nodes.push(self.node(body)?);
            }
            self.lexer.end_line()?;
        };
        self.lexer.expect('}')?;
        Ok(Region { nodes, end })
    }

    fn directive(&mut self, body: &mut Body<'a>) -> Result<bool> {
        if self.lexer.eat_word("var") {
            let variable = self.definition(body)?;
            body.locals.variables.push(variable);
        } else if self.lexer.eat_word("at") {
            let (function, file) = (self.lexer.string()?.into(), self.lexer.string()?.into());
            body.location = self.module.globals.location(Source { function, file, line: self.lexer.number()? });
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn end(&mut self, body: &Body<'a>, owner: Option<Label>) -> Result<Option<End>> {
        let start = self.lexer;
        let jump = match self.lexer.advance() {
            Token::Word("exit") => Jump::Exit(look_up(&mut self.lexer, '\'', &body.labels)?),
            Token::Word("continue") => Jump::Continue(look_up(&mut self.lexer, '\'', &body.labels)?),
            Token::Word("return") => Jump::Return,
            Token::Word("stop") => Jump::Stop(self.lexer.word("an opcode", core_op_named)?),
            Token::Word("fault") => {
                let named = |word: &str| FaultKind::ALL.into_iter().find(|kind| format!("{kind:?}") == word);
                Jump::Fault(self.lexer.word("a kind of fault", named)?, body.location)
            }
            Token::Word("unreachable") => Jump::Unreachable,
            token => {
                self.lexer = start;
                if token != Token::Mark('}') {
                    return Ok(None);
                }
                return owner.map(|label| Some(Jump::Exit(label).into())).ok_or_else(|| start.expected("a jump"));
            }
        };
        let end = jump.with(self.values()?);
        self.lexer.end_line()?;
        Ok(Some(end))
    }

    fn node(&mut self, body: &mut Body<'a>) -> Result<Node> {
        let mut results = Vec::new();
        if let Token::Symbol('%', _) = self.lexer.token {
            results = self.separated(|parser| parser.definition(body))?;
            self.lexer.expect('=')?;
        }
        if let Token::Word(keyword @ ("block" | "if" | "switch" | "loop")) = self.lexer.token {
            self.lexer.advance();
            return self.construct(body, keyword, results);
        }
        let (op, operands) = self.operation()?;
        Ok(Node::Inst(Inst { op, results: results.into(), operands, location: body.location }))
    }

    fn operation(&mut self) -> Result<(Op, Operands)> {
        let direct = self.lexer.eat_word("call");
        if !direct && !self.lexer.eat_word("call_indirect") {
            return Ok((self.lexer.word("an instruction", op_named)?, self.operands(true)?));
        }
        let mut flags = CallFlags::empty();
        while let Some(&(_, flag)) = CALL_FLAGS.iter().find(|(name, _)| self.lexer.eat_word(name)) {
            flags |= flag;
        }
        let mut operands = Operands::new();
        let op = if direct {
            Op::Call { callee: self.function_id()?, flags }
        } else {
            let targets = if let Token::Symbol('#', _) = self.lexer.token {
                look_up(&mut self.lexer, '#', &self.target_sets)?
            } else {
                let signature = self.ty()?;
                self.module.globals.target_set(TargetSet::unresolved(signature))
            };
            operands.push(self.value()?.into());
            Op::CallIndirect { targets, flags }
        };
        operands.extend(self.enclosed('(', ')', Self::value)?.into_iter().map(Into::into));
        Ok((op, operands))
    }

    fn head(&mut self, body: &mut Body<'a>, keyword: &str) -> Result<(Head, Operands)> {
        let head = match keyword {
            "if" => Head::If(self.value()?),
            "switch" => Head::Switch { selector: self.value()?, cases: Vec::new() },
            "loop" => {
                let pairs = self.enclosed('(', ')', |parser| {
                    let param = parser.definition(body)?;
                    parser.lexer.expect('=')?;
                    Ok((param, parser.value()?))
                })?;
                let (params, inits) = pairs.into_iter().unzip();
                Head::Loop { params, inits }
            }
            _ => Head::Block,
        };
        let mut hints = Operands::new();
        if self.lexer.eat('[') {
            self.lexer.word("`hints`", |word| (word == "hints").then_some(()))?;
            hints = self.operands(false)?;
            self.lexer.expect(']')?;
        }
        self.open()?;
        Ok((head, hints))
    }

    fn construct(&mut self, body: &mut Body<'a>, keyword: &str, results: Vec<Value>) -> Result<Node> {
        body.depth += 1;
        if body.depth > limits::NESTING {
            return Err(self.lexer.locate(Error::too_deep()));
        }
        let (symbol, label) = (self.lexer.symbol('\'')?, body.locals.label());
        bind(&self.lexer, &mut body.labels, symbol, label)?;
        let (mut head, hints) = self.head(body, keyword)?;
        let owner = (!head.is_loop()).then_some(label);
        let mut regions = Vec::new();
        if let Head::Switch { cases, .. } = &mut head {
            while self.lexer.eat_word("case") {
                let none = self.lexer.token == Token::Mark('{');
                cases.push(if none { Vec::new() } else { self.separated(|parser| parser.lexer.number())? }.into());
                regions.push(self.arm(body, owner)?);
                self.lexer.end_line()?;
            }
            self.lexer.word("`case` or `default`", |word| (word == "default").then_some(()))?;
            regions.push(self.arm(body, owner)?);
            self.lexer.end_line()?;
            self.lexer.expect('}')?;
        } else {
            regions.push(self.region(body, owner)?);
        }
        if let Head::If(_) = head {
            regions.push(if self.lexer.eat_word("else") { self.arm(body, owner)? } else { Jump::Exit(label).into() });
        }
        body.labels.remove(symbol);
        body.depth -= 1;
        Ok(Construct { label, results, head, regions, hints }.into())
    }

    fn arm(&mut self, body: &mut Body<'a>, owner: Option<Label>) -> Result<Region> {
        self.open()?;
        self.region(body, owner)
    }
}

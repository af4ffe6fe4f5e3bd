//! Parses what lies outside functions, and operands.

use rustc_hash::FxHashMap;

use super::lexer::{Lexer, Token, integer};
use super::symbols::{INLINE_NESTING, core_op_named, enumerant, name_in};
use crate::{
    Decoration, EntryPoint, Error, ExecutionMode, FuncId, Function, Global, GlobalId, Meta, Module, Operand, Operands,
    Result, TargetSet, TargetSetId, Type, TypeKind, Value, grammar, limits, spv,
};

/// Reads the text form. It checks only the syntax: see [`verify`](crate::verify).
pub fn parse(text: &str) -> Result<Module> {
    if text.len() > limits::TEXT_BYTES {
        return Err(Error::limit(format!("the text is longer than the limit of {} bytes", limits::TEXT_BYTES)));
    }
    let (module, globals, functions, target_sets, locals) = Default::default();
    let mut parser = Parser { lexer: Lexer::new(text), module, globals, functions, target_sets, locals, early: None };
    parser.lexer.skip_blank_lines();
    let start = parser.lexer;
    if !parser.lexer.eat_word("version") {
        return Err(parser.lexer.expected("`version`, with which the IR's text form starts"));
    }
    // Any line may name a function or a global that a later line declares.
    parser.each_line(start, Parser::declare_function)?;
    let mut incomplete = Vec::new();
    parser.each_line(start, |parser| parser.declare_global(&mut incomplete))?;
    for (id, lexer) in incomplete {
        parser.lexer = lexer;
        let (global, _) = parser.global()?;
        parser.module.globals.replace(id, global);
    }
    parser.lexer = start;
    while parser.lexer.token != Token::End {
        parser.item()?;
        parser.lexer.end_line()?;
    }
    Ok(parser.module)
}

pub struct Parser<'a> {
    pub lexer: Lexer<'a>,
    pub module: Module,
    globals: FxHashMap<&'a str, GlobalId>,
    functions: FxHashMap<&'a str, FuncId>,
    pub target_sets: FxHashMap<&'a str, TargetSetId>,
    pub locals: FxHashMap<&'a str, Value>,
    /// While globals are first read: whether this one has named a later one.
    early: Option<bool>,
}

/// Binds a symbol that must be new.
pub fn bind<'a, T>(lexer: &Lexer<'_>, table: &mut FxHashMap<&'a str, T>, name: &'a str, entity: T) -> Result<()> {
    table.insert(name, entity).map_or(Ok(()), |_| Err(lexer.error(format!("`{name}` is defined twice"))))
}

/// Takes a symbol that must be bound.
pub fn look_up<T: Copy>(lexer: &mut Lexer<'_>, sigil: char, table: &FxHashMap<&str, T>) -> Result<T> {
    let name = lexer.symbol(sigil)?;
    table.get(name).copied().ok_or_else(|| lexer.error(format!("`{sigil}{name}` is not defined")))
}

impl<'a> Parser<'a> {
    fn each_line(&mut self, start: Lexer<'a>, mut read: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.lexer = start;
        while self.lexer.token != Token::End {
            read(self)?;
            self.lexer.skip_line();
            self.lexer.skip_blank_lines();
        }
        Ok(())
    }

    fn declare_function(&mut self) -> Result<()> {
        if !self.lexer.eat_word("fn") {
            return Ok(());
        }
        let name = self.lexer.symbol('@')?;
        self.within_id_bound(self.functions.len())?;
        bind(&self.lexer, &mut self.functions, name, self.module.functions.add(Function::default()))
    }

    pub fn within_id_bound(&self, count: usize) -> Result<()> {
        let error = || Error::limit(format!("more entities than the limit of {}", limits::ID_BOUND));
        if count < limits::ID_BOUND as usize { Ok(()) } else { Err(self.lexer.locate(error())) }
    }

    fn declare_global(&mut self, incomplete: &mut Vec<(GlobalId, Lexer<'a>)>) -> Result<()> {
        let (start, Token::Symbol('$', name)) = (self.lexer, self.lexer.token) else { return Ok(()) };
        self.early = Some(false);
        let (global, distinct) = self.global()?;
        let early = self.early.take() == Some(true);
        self.within_id_bound(self.globals.len())?;
        let globals = &mut self.module.globals;
        let id = if distinct || early { globals.add_distinct(global) } else { globals.add(global) };
        incomplete.extend(early.then_some((id, start)));
        bind(&start, &mut self.globals, name, id)
    }

    fn global(&mut self) -> Result<(Global, bool)> {
        let name = self.lexer.symbol('$')?;
        let ty = if self.lexer.eat(':') { Some(self.ty()?) } else { None };
        self.lexer.expect('=')?;
        let distinct = self.lexer.eat_word("distinct");
        let op = self.lexer.word("an opcode", core_op_named)?;
        let operands = self.operands(true)?;
        let meta = self.attributes(name, |_| Ok(false))?;
        self.lexer.clone().end_line()?;
        Ok((Global { op, ty, operands, meta }, distinct))
    }

    fn item(&mut self) -> Result<()> {
        let start = self.lexer;
        match self.lexer.advance() {
            Token::Word("version") => {
                self.module.version = self.lexer.take("a version such as 1.3", |token| {
                    let Token::Number(text) = token else { return None };
                    let (major, minor) = text.split_once('.')?;
                    Some(u32::from_be_bytes([0, major.parse().ok()?, minor.parse().ok()?, 0]))
                })?;
            }
            Token::Word("memory") => {
                self.module.addressing = self.lexer.named("an addressing model")?;
                self.module.memory_model = self.lexer.named("a memory model")?;
            }
            Token::Word("capability") => _ = self.module.capabilities.insert(self.lexer.named("a capability")?),
            Token::Word("extension") => _ = self.module.extensions.insert(self.lexer.string()?),
            Token::Word("entry") => {
                let (model, name) = (self.lexer.named("an execution model")?, self.lexer.string()?);
                let (function, interface) = (self.function_id()?, self.values()?);
                self.module.entry_points.push(EntryPoint { model, name, function, interface, modes: Vec::new() });
            }
            Token::Word("mode") => {
                let mode =
                    ExecutionMode { mode: self.lexer.named("an execution mode")?, operands: self.operands(true)? };
                let entry = self.module.entry_points.last_mut();
                entry.ok_or_else(|| start.error("a mode comes before any entry point"))?.modes.push(mode);
            }
            Token::Word("carried") => {
                let carried = (self.lexer.word("an opcode", core_op_named)?, self.operands(true)?);
                self.module.carried.push(carried);
            }
            Token::Word("fn") => self.function()?,
            Token::Symbol('$', _) => self.lexer.skip_line(),
            Token::Symbol('#', name) => {
                let set = self.target_set()?;
                bind(&start, &mut self.target_sets, name, self.module.globals.target_set(set))?;
            }
            _ => return Err(start.expected("a declaration")),
        }
        Ok(())
    }

    fn target_set(&mut self) -> Result<TargetSet> {
        self.lexer.expect('=')?;
        self.lexer.word("`targets`", |word| (word == "targets").then_some(()))?;
        let mut set = TargetSet::unresolved(self.ty()?);
        (set.by_index, set.complete) = (self.lexer.eat_word("by_index"), self.lexer.eat_word("complete"));
        self.enclosed('(', ')', |parser| {
            set.keys.push(parser.lexer.number()?);
            parser.lexer.expect(':')?;
            set.functions.push(parser.function_id()?);
            Ok(())
        })?;
        Ok(set)
    }

    /// One item or more, with commas between.
    pub fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.lexer.eat(',') {
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn enclosed<T>(&mut self, open: char, close: char, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.lexer.expect(open)?;
        let items = if self.lexer.token == Token::Mark(close) { Vec::new() } else { self.separated(item)? };
        self.lexer.expect(close)?;
        Ok(items)
    }

    /// The meta of the entity with this symbol. `other` reads the attributes that only it can have.
    pub fn attributes(&mut self, symbol: &str, mut other: impl FnMut(&mut Self) -> Result<bool>) -> Result<Meta> {
        let mut meta = Meta { name: name_in(symbol), ..Meta::default() };
        if self.lexer.token != Token::Mark('[') {
            return Ok(meta);
        }
        self.enclosed('[', ']', |parser| {
            if other(parser)? {
                return Ok(());
            }
            let member = if parser.lexer.eat_word("member") { Some(parser.lexer.number()?) } else { None };
            match (parser.lexer.eat_word("name"), member) {
                (true, Some(member)) => meta.member_names.push((member, parser.lexer.string()?)),
                (true, None) => meta.name = Some(parser.lexer.string()?),
                (false, _) => {
                    let kind = parser.lexer.named("a decoration")?;
                    meta.decorations.push(Decoration { member, kind, operands: parser.operands(false)? });
                }
            }
            Ok(())
        })?;
        Ok(meta)
    }

    pub fn function_id(&mut self) -> Result<FuncId> {
        look_up(&mut self.lexer, '@', &self.functions)
    }

    fn global_id(&mut self) -> Result<GlobalId> {
        let found = look_up(&mut self.lexer, '$', &self.globals);
        if let (Err(_), Some(early)) = (&found, &mut self.early) {
            *early = true;
            return Ok(Type::U32.0);
        }
        found
    }

    pub fn ty(&mut self) -> Result<Type> {
        self.nested_type(0)
    }

    fn nested_type(&mut self, depth: u8) -> Result<Type> {
        match self.lexer.token {
            _ if depth > INLINE_NESTING => Err(self.lexer.error("a type this deep needs a declaration of its own")),
            Token::Symbol('$', _) => self.global_id().map(Type),
            Token::Word(word @ ("ptr" | "array")) => {
                self.lexer.advance();
                self.lexer.expect('<')?;
                let ty = if word == "ptr" {
                    let class = self.lexer.named("a storage class")?;
                    self.lexer.expect(',')?;
                    let pointee = self.nested_type(depth + 1)?;
                    self.module.globals.pointer_type(class, pointee)
                } else {
                    let element = self.nested_type(depth + 1)?;
                    self.lexer.expect(',')?;
                    self.module.globals.array_type(element, self.lexer.number()?)
                };
                self.lexer.expect('>')?;
                Ok(ty)
            }
            _ => self.lexer.word("a type", |word| {
                let globals = &mut self.module.globals;
                let (scalar, count) = word.split_once('x').map_or((word, None), |(scalar, n)| (scalar, Some(n)));
                let scalar = match scalar.split_at_checked(1)? {
                    _ if scalar == "void" => Type::VOID,
                    _ if scalar == "bool" => Type::BOOL,
                    (sign @ ("u" | "i"), width) => globals.int_type(width.parse().ok()?, sign == "i"),
                    ("f", width) => globals.float_type(width.parse().ok()?),
                    _ => return None,
                };
                count.map_or(Some(scalar), |count| Some(globals.vector_type(scalar, count.parse().ok()?)))
            }),
        }
    }

    /// Operands up to the next mark or the end of the line, with commas between them or without.
    pub fn operands(&mut self, commas: bool) -> Result<Operands> {
        let mut operands = Operands::new();
        let ended = |lexer: &Lexer<'_>| lexer.at_line_end() || matches!(lexer.token, Token::Mark(mark) if mark != '"');
        let mut more = !ended(&self.lexer);
        while more {
            if let Token::String(_) = self.lexer.token {
                operands.extend(grammar::string_words(&self.lexer.string()?).map(Operand::Literal));
            } else {
                operands.push(self.operand()?);
            }
            more = if commas { self.lexer.eat(',') } else { !ended(&self.lexer) };
        }
        Ok(operands)
    }

    /// Values up to the end of the line.
    pub fn values(&mut self) -> Result<Vec<Value>> {
        if self.lexer.at_line_end() { Ok(Vec::new()) } else { self.separated(Self::value) }
    }

    pub fn value(&mut self) -> Result<Value> {
        let start = self.lexer;
        self.operand()?.value().ok_or_else(|| start.expected("a value, such as `%sum` or `1u`"))
    }

    fn operand(&mut self) -> Result<Operand> {
        let mut after = self.lexer;
        after.advance();
        Ok(match self.lexer.token {
            _ if after.token == Token::Mark(':') => self.typed_constant()?.into(),
            Token::Symbol('%', _) => look_up(&mut self.lexer, '%', &self.locals)?.into(),
            Token::Symbol('@', _) => Operand::Function(self.function_id()?),
            Token::Symbol('$', _) => {
                let id = self.global_id()?;
                if grammar::is_type(self.module.globals[id].op) {
                    Operand::Type(Type(id))
                } else {
                    Value::from(id).into()
                }
            }
            Token::Number(text) if text.ends_with('u') => {
                let number = integer(&text[..text.len() - 1]).and_then(|number| number.try_into().ok());
                self.module.globals.u32(self.lexer.take("a 32-bit number", |_| number)?).into()
            }
            Token::Number(_) => Operand::Literal(self.lexer.number()?),
            Token::Word(word @ ("true" | "false")) => {
                self.lexer.advance();
                self.module.globals.bool(word == "true").into()
            }
            Token::Word(word) if word.starts_with(char::is_lowercase) => Operand::Type(self.ty()?),
            _ => Operand::Literal(self.lexer.word("an operand", enumerant)?),
        })
    }

    /// Such as `-1:i32`, `undef:u32` or `@f:u32`.
    fn typed_constant(&mut self) -> Result<Value> {
        let mut start = self.lexer;
        self.lexer.advance();
        self.lexer.advance();
        let ty = self.ty()?;
        let globals = &mut self.module.globals;
        let bits = match (start.token, globals.kind(ty)) {
            (Token::Word("undef"), _) => return Ok(globals.undef(ty)),
            (Token::Word("null"), _) => return Ok(globals.add_value(spv::Op::ConstantNull, ty, [])),
            (Token::Symbol('@', _), _) => return Ok(globals.address_of(ty, look_up(&mut start, '@', &self.functions)?)),
            (Token::Number(text), TypeKind::Float { width }) if !text.starts_with("0x") => match width {
                32 => text.parse::<f32>().ok().map(|number| number.to_bits().into()),
                64 => text.parse::<f64>().ok().map(f64::to_bits),
                _ => None,
            },
            (
                Token::Number(text),
                TypeKind::Int { width: width @ 1..=64, .. } | TypeKind::Float { width: width @ 1..=64 },
            ) => {
                integer(text).filter(|number| (-1 << (width - 1)..1 << width).contains(number)).map(|bits| bits as u64)
            }
            _ => None,
        };
        Ok(globals.constant(ty, bits.ok_or_else(|| start.expected("a constant that its type can hold"))?))
    }
}

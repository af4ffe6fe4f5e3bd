//! Reads one function into a control-flow graph, and structures it.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::smallvec;
use vkfp_ir::grammar::{self, OperandKind};
use vkfp_ir::{
    CallFlags, Error, Function, Inst, Jump, Locals, Location, Node, Op, Operand, Operands, Result, Source, Type, Value,
    Values, spv,
};

use crate::cfg::{Block, Cfg, Merge, Terminator};
use crate::operands::{self, Word};
use crate::reader::{Meaning, Reader};
use crate::words::{self, RawInst};
use crate::{irreducible, kernel, structure};

impl<'a> Reader<'a> {
    pub fn function(&mut self, header: RawInst<'a>) -> Result<()> {
        let insts = words::instructions_from(self.words, header.at).skip(1).map_while(Result::ok);
        let insts: Vec<RawInst<'a>> = insts.take_while(|inst| !inst.is(spv::Op::FunctionEnd)).collect();
        let id = header.word(1)?;
        let mut function = std::mem::take(self.function_mut(id)?);
        self.describe(&mut function, header)?;
        let source = Source { function: function.name.as_str().into(), ..Source::default() };
        let mut body = Body {
            location: self.module.globals.location(source.clone()),
            source,
            reader: self,
            function,
            cfg: Cfg::default(),
            open: None,
            phi_stores: Vec::new(),
            phi_variables: Vec::new(),
            files: FxHashMap::default(),
        };
        let mut defined = Vec::new();
        for &inst in &insts {
            defined.extend(body.declare(inst).map_err(|error| inst.blame(error))?);
        }
        for &inst in &insts {
            body.instruction(inst).map_err(|error| inst.blame(error))?;
        }
        let mut function = body.finish(header)?;
        defined.into_iter().for_each(|id| self.slots[id as usize].meaning = Meaning::Elsewhere);
        // The function may have taken its own address.
        let place = self.function_mut(id)?;
        function.signature = function.signature.or(place.signature);
        *place = function;
        Ok(())
    }

    fn describe(&mut self, function: &mut Function, header: RawInst<'_>) -> Result<()> {
        let id = header.word(1)?;
        function.meta = self.meta(id)?.unwrap_or_default();
        function.control = header.word(2)?;
        function.results.extend(Some(self.ty(header.words[0])?).filter(|&ty| ty != Type::VOID));
        let linkage = function.meta.find(None, spv::Decoration::LinkageAttributes);
        let is_import = linkage.and_then(|it| it.operands.last()?.literal()) == Some(spv::LinkageType::Import as u32);
        let linked_name = linkage.map(|linkage| grammar::operand_string(&linkage.operands));
        if let Some(name) = function.meta.name.take().or(linked_name) {
            function.name = name.split('(').next().unwrap_or_default().to_owned();
        }
        // An import is known by its whole symbol, which tells overloads apart.
        if self.is_kernel && !is_import {
            function.name = kernel::source_name(&function.name);
        }
        if function.name.is_empty() {
            function.name = format!("function_{id}");
        }
        Ok(())
    }
}

struct Body<'r, 'a> {
    reader: &'r mut Reader<'a>,
    function: Function,
    cfg: Cfg,
    /// The block that has no terminator yet.
    open: Option<usize>,
    /// A phi is a variable: each predecessor stores to it last of all, and the phi loads it.
    phi_stores: Vec<(usize, Inst)>,
    phi_variables: Vec<Value>,
    source: Source,
    location: Location,
    files: FxHashMap<u32, Arc<str>>,
}

impl Body<'_, '_> {
    /// Gives a result its value or block, since uses may come first. Returns its id.
    fn declare(&mut self, inst: RawInst<'_>) -> Result<Option<u32>> {
        let op = inst.op()?;
        let (has_type, has_result) = grammar::result_words(op);
        if !has_result || matches!(op, spv::Op::Undef | spv::Op::ConstantFunctionPointerINTEL) {
            return Ok(None);
        }
        let id = inst.words[usize::from(has_type)];
        self.reader.slots[id as usize].meaning = if op == spv::Op::Label {
            self.cfg.blocks.push(Block::default());
            Meaning::Block(self.cfg.blocks.len() as u32 - 1)
        } else if !has_type || op.is_constant() {
            return Err(Error::invalid("this belongs outside functions"));
        } else {
            match self.reader.ty(inst.words[0])? {
                Type::VOID => return Ok(None),
                ty => Meaning::Local(self.function.locals.value_with(ty, self.reader.local_meta(id)?)),
            }
        };
        Ok(Some(id))
    }

    fn finish(mut self, header: RawInst<'_>) -> Result<Function> {
        let declared = self.reader.ty(header.word(3)?)?;
        let globals = &mut self.reader.module.globals;
        let locals: &Locals = &self.function.locals;
        let params: Vec<Type> = self.function.params.iter().map(|&param| locals.type_of(globals, param)).collect();
        if globals.function_type(self.function.results.first().copied().unwrap_or(Type::VOID), params) != declared {
            return Err(Error::invalid("the parameters and result are not those of the function's type"));
        }
        if self.open.is_some() {
            return Err(Error::invalid("the function's last block has no terminator"));
        }
        self.function.imported = self.cfg.blocks.is_empty();
        if !self.function.imported {
            self.phi_stores.into_iter().for_each(|(block, store)| self.cfg.blocks[block].nodes.push(Node::Inst(store)));
            let place = format!("function {}", self.function.name);
            if self.reader.is_kernel {
                let selectors = irreducible::make_reducible(globals, &mut self.function.locals, &mut self.cfg);
                self.phi_variables.extend(selectors.map_err(|error| error.at(&place))?);
            }
            structure::structure(globals, &mut self.function, self.cfg, self.phi_variables)
                .map_err(|error| error.at(place))?;
        }
        Ok(self.function)
    }

    fn block(&self, id: u32) -> Result<usize> {
        match self.reader.slot(id).meaning {
            Meaning::Block(index) => Ok(index as usize),
            _ => Err(Error::invalid(format!("%{id} is not a block of this function"))),
        }
    }

    fn current(&mut self) -> Result<&mut Block> {
        let open = self.open.ok_or_else(|| Error::invalid("the instruction is outside any block"))?;
        Ok(&mut self.cfg.blocks[open])
    }

    fn inst(&self, op: impl Into<Op>, results: &[Value], operands: Operands) -> Inst {
        Inst { op: op.into(), results: Values::from_slice(results), operands, location: self.location }
    }

    fn push(&mut self, op: impl Into<Op>, results: &[Value], operands: Operands) -> Result<()> {
        let inst = self.inst(op, results, operands);
        self.current().map(|block| block.nodes.push(Node::Inst(inst)))
    }

    fn values(&mut self, ids: &[u32]) -> Result<Values> {
        ids.iter().map(|&id| self.reader.value(id)).collect()
    }

    fn type_of(&self, value: Value) -> Type {
        self.function.locals.type_of(&self.reader.module.globals, value)
    }

    /// The result of an instruction that has a result id, unless it is void.
    fn results(&self, inst: RawInst<'_>) -> Values {
        let id = inst.words.get(1).copied().unwrap_or(0);
        if let Meaning::Local(value) = self.reader.slot(id).meaning { smallvec![value] } else { Values::new() }
    }

    fn instruction(&mut self, inst: RawInst<'_>) -> Result<()> {
        use spv::Op::*;
        let op = inst.op()?;
        match op {
            Nop | Undef | ConstantFunctionPointerINTEL | NoLine => {}
            Line => self.set_line(inst.word(0)?, inst.word(1)?),
            FunctionParameter if self.open.is_none() => self.function.params.push(self.reader.value(inst.words[1])?),
            FunctionParameter => return Err(Error::invalid("a parameter comes after the function's first block")),
            Label if self.open.is_some() => return Err(Error::invalid("the block before this has no terminator")),
            Label => self.open = Some(self.block(inst.words[0])?),
            Variable => {
                let variable = self.reader.value(inst.words[1])?;
                self.function.locals.variables.push(variable);
                if let Some(&initial) = inst.words.get(3) {
                    let initial = self.reader.value(initial)?;
                    self.push(Store, &[], smallvec![variable.into(), initial.into()])?;
                }
            }
            UntypedVariableKHR => return Err(Error::unsupported("a function's variables must have types")),
            Phi => self.phi(inst)?,
            SelectionMerge | LoopMerge => self.merge(inst)?,
            FunctionCall => {
                let callee = self.reader.function_id(inst.word(2)?)?;
                let arguments = self.values(inst.from(3))?.into_iter().map(Operand::Value).collect();
                self.push(Op::Call { callee, flags: CallFlags::empty() }, &self.results(inst), arguments)?;
            }
            FunctionPointerCallINTEL => self.pointer_call(inst)?,
            ExtInst | ExtInstWithForwardRefsKHR => self.extended(inst)?,
            _ if op.is_annotation() || op.is_debug() || op.is_type() => {
                return Err(Error::invalid("this belongs outside functions"));
            }
            _ => match self.terminator(op, inst)? {
                Some(terminator) => {
                    self.current()?.terminator = terminator;
                    self.open = None;
                }
                None => {
                    let operands = self.reader.instruction_operands(inst)?;
                    if grammar::result_words(op).1 {
                        let op = self.reader.on_function_pointers(op, inst.words[0], inst.from(2))?;
                        self.push(op, &self.results(inst), operands)?;
                    } else {
                        self.push(op, &[], operands)?;
                    }
                }
            },
        }
        Ok(())
    }

    fn set_line(&mut self, file: u32, line: u32) {
        let name = || self.reader.defining(file).map(|string| string.string(1)).unwrap_or_default().into();
        self.source.file = self.files.entry(file).or_insert_with(name).clone();
        self.source.line = line;
        self.location = self.reader.module.globals.location(self.source.clone());
    }

    fn phi(&mut self, inst: RawInst<'_>) -> Result<()> {
        let result = self.reader.value(inst.words[1])?;
        let ty = self.type_of(result);
        let variable = self.function.locals.variable(&mut self.reader.module.globals, ty);
        self.phi_variables.push(variable);
        for pair in inst.from(2).chunks(2) {
            let (mut value, block) = (self.reader.value(pair[0])?, self.block(pair.get(1).copied().unwrap_or(0))?);
            if self.type_of(value) != ty {
                if !self.reader.is_kernel {
                    return Err(Error::invalid(format!("%{} does not have the phi's type", pair[0])));
                }
                // LLVM infers pointees, and the phi's own decides what its users add to it.
                let cast = self.function.locals.value(ty);
                self.phi_stores.push((block, self.inst(spv::Op::Bitcast, &[cast], smallvec![value.into()])));
                value = cast;
            }
            self.phi_stores.push((block, self.inst(spv::Op::Store, &[], smallvec![variable.into(), value.into()])));
        }
        self.push(spv::Op::Load, &[result], smallvec![variable.into()])
    }

    fn merge(&mut self, inst: RawInst<'_>) -> Result<()> {
        let is_loop = inst.is(spv::Op::LoopMerge);
        let after = self.block(inst.word(0)?)?;
        let continuing = if is_loop { Some(self.block(inst.word(1)?)?) } else { None };
        let at = 1 + usize::from(is_loop);
        let kind = if is_loop { OperandKind::LoopControl } else { OperandKind::SelectionControl };
        let mut hints = Operands::new();
        if inst.word(at)? != 0 {
            let parameters = operands::classify_parameters(kind, inst.words[at], inst.from(at + 1), false)?;
            hints.push(Operand::Literal(inst.words[at]));
            hints.extend(self.reader.operands(&parameters)?);
        }
        self.current().map(|block| block.merge = Some(Merge { after, continuing, hints }))
    }

    fn terminator(&mut self, op: spv::Op, inst: RawInst<'_>) -> Result<Option<Terminator>> {
        use spv::Op::*;
        Ok(Some(match op {
            Branch => Terminator::Branch(self.block(inst.word(0)?)?),
            BranchConditional => {
                let targets = [self.block(inst.word(1)?)?, self.block(inst.word(2)?)?];
                Terminator::If(self.reader.value(inst.words[0])?, targets)
            }
            Switch => {
                let selector = self.reader.value(inst.word(0)?)?;
                let words = if self.reader.module.globals.width(self.type_of(selector)) == Some(64) { 2 } else { 1 };
                let mask = self.reader.module.globals.bit_mask(self.type_of(selector));
                let case = |case: &[u32]| {
                    let value = case.iter().take(words).rev().fold(0, |high, &low| high << 32 | u64::from(low));
                    Ok((value & mask, self.block(case.get(words).copied().unwrap_or(0))?))
                };
                let cases = inst.from(2).chunks(words + 1).map(case).collect::<Result<_>>()?;
                Terminator::Switch { selector, cases, default: self.block(inst.word(1)?)? }
            }
            Return | ReturnValue => Terminator::End(Jump::Return.with(self.values(inst.words)?)),
            Unreachable => Terminator::End(Jump::Unreachable.into()),
            Kill | TerminateInvocation | IgnoreIntersectionKHR | TerminateRayKHR | EmitMeshTasksEXT => {
                Terminator::End(Jump::Stop(op).with(self.values(inst.words)?))
            }
            _ => return Ok(None),
        }))
    }

    fn pointer_call(&mut self, inst: RawInst<'_>) -> Result<()> {
        let mut values = self.values(inst.from(2))?;
        let pointer = *values.first().ok_or_else(|| Error::invalid("an operand is missing"))?;
        let types: Vec<Type> = values.iter().map(|&value| self.type_of(value)).collect();
        let result = self.reader.ty(inst.words[0])?;
        let globals = &mut self.reader.module.globals;
        // The headers' markers look like calls through a constant.
        let op = if globals.bits(pointer).is_some_and(|bits| bits != 0) && types[0] == Type::U32 {
            Op::Spv(spv::Op::FunctionPointerCallINTEL)
        } else {
            let signature = globals.function_type(result, types[1..].iter().copied());
            self.reader.indirect_call(inst.words[2], signature)?
        };
        if types[0] != Type::U32 {
            let is_integer = self.reader.module.globals.width(types[0]).is_some();
            values[0] = self.function.locals.value(Type::U32);
            let narrow = if is_integer { spv::Op::UConvert } else { spv::Op::ConvertPtrToU };
            self.push(narrow, &values[..1], smallvec![pointer.into()])?;
        }
        self.push(op, &self.results(inst), values.into_iter().map(Operand::Value).collect())
    }

    fn extended(&mut self, inst: RawInst<'_>) -> Result<()> {
        const DEBUG_LINE: u32 = 103;
        let (set, number, rest) = (inst.word(2)?, inst.word(3)?, inst.from(4));
        let import = self.reader.defining(set).filter(|import| import.is(spv::Op::ExtInstImport));
        let name = import.ok_or_else(|| Error::invalid(format!("%{set} is not an instruction set")))?.string(1);
        let known = match name.as_str() {
            "GLSL.std.450" => Some(Op::Glsl(inst.enumerant(3, "GLSL instruction", spv::GlslStd450Op::from_u32)?)),
            "OpenCL.std" => Some(Op::OpenCl(inst.enumerant(3, "OpenCL instruction", spv::OpenclStd100Op::from_u32)?)),
            "NonSemantic.Shader.DebugInfo.100" if number == DEBUG_LINE => {
                let file = self.reader.defining(inst.word(4)?).and_then(|source| source.word(4).ok());
                let line = self.reader.value(inst.word(5)?)?;
                self.set_line(file.unwrap_or(0), self.reader.module.globals.bits(line).unwrap_or(0) as u32);
                return Ok(());
            }
            // The rest describes variables and scopes that lowering does not keep.
            _ if name.contains("DebugInfo") => return Ok(()),
            _ => None,
        };
        let expected = rspirv::grammar::ext_inst_table(&name).and_then(|table| table.lookup_opcode(number));
        let mut words = match expected.filter(|_| known.is_some()) {
            Some(expected) => operands::classify(expected.operands, rest)?,
            None => rest.iter().map(|&id| Word::Id(id)).collect(),
        };
        if known.is_none() {
            words.insert_many(0, [Word::Id(set), Word::Literal(number)]);
        }
        let operands = self.reader.operands(&words)?;
        self.push(known.unwrap_or(Op::Spv(spv::Op::ExtInst)), &self.results(inst), operands)
    }
}

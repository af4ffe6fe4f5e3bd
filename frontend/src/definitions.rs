//! Reads types, constants and global variables.

use vkfp_ir::{Error, Global, Operand, Result, Type, grammar, limits, spv};

use crate::operands::Word;
use crate::reader::{Meaning, Reader};
use crate::words::RawInst;

impl Reader<'_> {
    /// Reads a module-scope instruction with a result, and first those that it names.
    pub fn definition(&mut self, inst: RawInst<'_>) -> Result<()> {
        let op = inst.op()?;
        let id = inst.word(usize::from(grammar::result_words(op).0))?;
        let placeholder = match self.slot(id).meaning {
            Meaning::Unread => None,
            Meaning::Type(ty) if op == spv::Op::TypePointer && self.is_incomplete(ty) => Some(ty),
            _ => return Ok(()),
        };
        if self.depth >= limits::TYPE_NESTING {
            return Err(Error::limit(format!("definitions nest deeper than {}", limits::TYPE_NESTING)));
        }
        if placeholder.is_none() {
            self.slots[id as usize].meaning = Meaning::BeingRead;
        }
        self.depth += 1;
        let meaning = self.meaning(op, id, inst, placeholder)?;
        self.depth -= 1;
        self.slots[id as usize].meaning = meaning;
        Ok(())
    }

    fn is_incomplete(&self, ty: Type) -> bool {
        self.module.globals.pointee(ty) == Some(ty)
    }

    fn meaning(&mut self, op: spv::Op, id: u32, inst: RawInst<'_>, placeholder: Option<Type>) -> Result<Meaning> {
        use spv::Op::*;
        if self.pointed_signature(id).is_some() {
            return Ok(Meaning::Type(self.pointer_integer()));
        }
        let ty = if grammar::result_words(op).0 { Some(self.ty(inst.word(0)?)?) } else { None };
        let mut global = Global::new(op, ty, []);
        let mut late_initializer = None;
        match op {
            TypeForwardPointer => return self.forward_pointer(id, inst),
            ConstantFunctionPointerINTEL => return Ok(Meaning::Global(self.function_address(inst)?)),
            ExtInst | ExtInstWithForwardRefsKHR => {
                let ids = inst.from(4).iter().map(|&id| Word::Id(id));
                let words: Vec<_> =
                    [Word::Id(inst.word(2)?), Word::Literal(inst.word(3)?)].into_iter().chain(ids).collect();
                global.operands = self.operands(&words)?;
            }
            Variable if self.is_kernel && inst.words.len() == 4 && self.slot(inst.words[3]).at as usize > inst.at => {
                late_initializer = Some(inst.words[3]);
                global.operands.push(Operand::Literal(inst.words[2]));
            }
            _ => global.operands = self.instruction_operands(inst)?,
        }
        if op == SpecConstantOp {
            let nested = inst.enumerant(2, "opcode", spv::Op::from_u32)?;
            match self.on_function_pointers(nested, inst.words[0], inst.from(3))? {
                CopyObject => return Ok(Meaning::Global(self.value(inst.word(3)?)?)),
                nested => global.operands[0] = Operand::Literal(nested as u32),
            }
        }
        global.meta = self.meta(id)?.unwrap_or_default();
        let globals = &mut self.module.globals;
        if let Some(ty) = placeholder {
            globals.replace(ty.0, global);
            return Ok(Meaning::Type(ty));
        }
        let added = globals.add(global);
        self.late_initializers.extend(late_initializer.map(|initializer| (added, initializer)));
        Ok(if op.is_type() { Meaning::Type(Type(added)) } else { Meaning::Global(added.into()) })
    }

    /// A pointer type that points to itself until its `OpTypePointer` is read.
    fn forward_pointer(&mut self, id: u32, inst: RawInst<'_>) -> Result<Meaning> {
        let definition = self.defining(id).filter(|definition| definition.is(spv::Op::TypePointer));
        let Some(&[_, _, pointee]) = definition.map(|definition| definition.words) else {
            return Err(Error::invalid(format!("%{id} is not a pointer type")));
        };
        if pointee == id {
            return Err(Error::invalid(format!("%{id} points to itself")));
        }
        let own = Type(vkfp_ir::GlobalId::new(self.module.globals.len()));
        let operands = [Operand::Literal(inst.word(1)?), Operand::Type(own)];
        self.module.globals.add_distinct(Global::new(spv::Op::TypePointer, None, operands));
        Ok(Meaning::Type(own))
    }

    pub fn finish_initializers(&mut self) -> Result<()> {
        while let Some((variable, initializer)) = self.late_initializers.pop() {
            let mut global = self.module.globals[variable].clone();
            global.operands.push(self.value(initializer)?.into());
            self.module.globals.replace(variable, global);
        }
        Ok(())
    }
}

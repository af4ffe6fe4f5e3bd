//! Holds operands to SPIR-V's grammar.

use super::require;
use crate::grammar::{self, LogicalOperand, OperandKind, OperandQuantifier};
use crate::{Error, Inst, Op, Operand, Result, spv};

/// The opcode may stand in a function, and the instruction has the results and operands of its grammar.
pub fn check_inst(inst: &Inst) -> Result<()> {
    use spv::Op::*;
    let results = match inst.op {
        Op::Spv(op) if is_replaced(op) || grammar::is_type(op) || is_constant(op) => {
            return Err(Error::invalid("this opcode cannot stand among a function's instructions"));
        }
        Op::Spv(ExtInst | ExtInstWithForwardRefsKHR | FunctionPointerCallINTEL | AsmCallINTEL) | Op::OpenCl(_) => 0..=1,
        Op::Spv(op) if !grammar::result_words(op).1 => 0..=0,
        _ => 1..=1,
    };
    require!(results.contains(&inst.results.len()), "the instruction cannot have {} results", inst.results.len());
    check_operands(grammar::operands(inst.op), &inst.operands)
}

pub fn check_operands(grammar: &[LogicalOperand], mut operands: &[Operand]) -> Result<()> {
    consume(grammar, &mut operands)?;
    require!(operands.is_empty(), "there are too many operands");
    Ok(())
}

pub fn consume(grammar: &[LogicalOperand], operands: &mut &[Operand]) -> Result<()> {
    for expected in grammar {
        if expected.quantifier == OperandQuantifier::One || !operands.is_empty() {
            consume_one(expected.kind, operands)?;
        }
        while expected.quantifier == OperandQuantifier::ZeroOrMore && !operands.is_empty() {
            consume_one(expected.kind, operands)?;
        }
    }
    Ok(())
}

fn consume_one(kind: OperandKind, operands: &mut &[Operand]) -> Result<()> {
    use OperandKind::*;
    let first =
        operands.split_off_first().ok_or_else(|| Error::invalid(format!("an operand ({kind:?}) is missing")))?;
    let is_id = matches!(kind, IdRef | IdScope | IdMemorySemantics | PairIdRefIdRef | PairIdRefLiteralInteger);
    require!(is_id == first.literal().is_none(), "an operand is not of the kind {kind:?}");
    let word = first.literal().unwrap_or(0);
    match kind {
        PairIdRefIdRef | PairLiteralIntegerIdRef => consume_one(IdRef, operands),
        PairIdRefLiteralInteger => consume_one(LiteralInteger, operands),
        LiteralString => {
            let mut last = word;
            while !last.to_le_bytes().contains(&0) {
                let next = operands.split_off_first().and_then(|operand| operand.literal());
                last = next.ok_or_else(|| Error::invalid("a string has no end"))?;
            }
            Ok(())
        }
        // Other rules, or another grammar, say what follows these.
        LiteralContextDependentNumber | LiteralExtInstInteger | LiteralSpecConstantOpInteger => {
            *operands = &[];
            Ok(())
        }
        _ if word == 0 => Ok(()),
        _ => consume(
            &grammar::parameters(kind, word).ok_or_else(|| Error::invalid(format!("unknown {kind:?}")))?,
            operands,
        ),
    }
}

pub fn is_constant(op: spv::Op) -> bool {
    let name = grammar::instruction(op as u32).map_or("", |entry| entry.opname);
    name.starts_with("Constant") || name.starts_with("SpecConstant")
}

/// Terminators that end the invocation.
pub fn is_stop(op: spv::Op) -> bool {
    use spv::Op::*;
    matches!(op, Kill | TerminateInvocation | IgnoreIntersectionKHR | TerminateRayKHR | EmitMeshTasksEXT)
}

/// Opcodes that the IR expresses in another way.
pub fn is_replaced(op: spv::Op) -> bool {
    use spv::Op::*;
    let within = |first: spv::Op, last: spv::Op| (first as u32..=last as u32).contains(&(op as u32));
    within(SourceContinued, ExtInstImport)
        || within(MemoryModel, Capability)
        || within(Function, Variable)
        || within(Decorate, GroupMemberDecorate)
        || within(Phi, Unreachable)
        || within(ModuleProcessed, DecorateId)
        || matches!(op, NoLine | DecorateString | MemberDecorateString)
        || is_stop(op)
}

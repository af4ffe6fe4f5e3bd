//! SPIR-V's grammar, indexed once, and its string encoding.

use std::sync::LazyLock;

pub use rspirv::grammar::{Instruction, LogicalOperand, OperandKind, OperandQuantifier};

use crate::{Op, Operand, spv};

/// The grammar of an opcode, if it is known.
pub fn instruction(opcode: u32) -> Option<&'static Instruction<'static>> {
    static INDEX: LazyLock<Vec<Option<&'static Instruction<'static>>>> = LazyLock::new(|| {
        let all = || rspirv::grammar::INSTRUCTION_TABLE.iter();
        let mut index = vec![None; all().map(|entry| entry.opcode as usize + 1).max().unwrap_or(0)];
        all().for_each(|entry| index[entry.opcode as usize] = Some(entry));
        index
    });
    *INDEX.get(opcode as usize)?
}

/// Whether the opcode takes a result type and a result id.
pub fn result_words(op: spv::Op) -> (bool, bool) {
    let has = |kind| {
        instruction(op as u32).is_some_and(|entry| entry.operands.iter().take(2).any(|operand| operand.kind == kind))
    };
    (has(OperandKind::IdResultType), has(OperandKind::IdResult))
}

/// Whether the opcode declares a type.
pub fn is_type(op: spv::Op) -> bool {
    instruction(op as u32).is_some_and(|entry| entry.opname.starts_with("Type"))
}

/// The grammar of an operation's own operands: those after its result. Calls have none here.
pub fn operands(op: Op) -> &'static [LogicalOperand] {
    use rspirv::grammar::{GLSL_STD_450_INSTRUCTION_TABLE as GLSL, OPENCL_STD_100_INSTRUCTION_TABLE as OPENCL};
    let all = match op {
        Op::Spv(op) => instruction(op as u32).map(|entry| entry.operands),
        Op::Glsl(op) => GLSL.lookup_opcode(op as u32).map(|entry| entry.operands),
        Op::OpenCl(op) => OPENCL.lookup_opcode(op as u32).map(|entry| entry.operands),
        _ => None,
    };
    let all = all.unwrap_or_default();
    let is_result =
        |operand: &&LogicalOperand| matches!(operand.kind, OperandKind::IdResultType | OperandKind::IdResult);
    &all[all.iter().take_while(is_result).count()..]
}

/// The operands that follow an enumerant or a mask. `None` if the grammar lacks that enumerant or one of the bits.
pub fn parameters(kind: OperandKind, word: u32) -> Option<Vec<LogicalOperand>> {
    use rspirv::dr::Operand as Known;
    // The parameters of a mask come in the order of its bits.
    let by_bit = |known: fn(u32) -> Option<Known>| {
        let bits = (0..32).map(|bit| 1 << bit).filter(|bit| word & bit != 0);
        bits.map(|bit| Some(known(bit)?.additional_operands())).collect::<Option<Vec<_>>>().map(|lists| lists.concat())
    };
    match kind {
        OperandKind::ImageOperands => by_bit(|bit| spv::ImageOperands::from_bits(bit).map(Known::from)),
        OperandKind::LoopControl => by_bit(|bit| spv::LoopControl::from_bits(bit).map(Known::from)),
        OperandKind::MemoryAccess => by_bit(|bit| spv::MemoryAccess::from_bits(bit).map(Known::from)),
        OperandKind::TensorOperands => by_bit(|bit| spv::TensorOperands::from_bits(bit).map(Known::from)),
        OperandKind::TensorAddressingOperands => {
            by_bit(|bit| spv::TensorAddressingOperands::from_bits(bit).map(Known::from))
        }
        OperandKind::ExecutionMode => Some(Known::from(spv::ExecutionMode::from_u32(word)?).additional_operands()),
        OperandKind::Decoration => Some(Known::from(spv::Decoration::from_u32(word)?).additional_operands()),
        _ => Some(Vec::new()),
    }
}

/// The words of a string, with its final zero.
pub fn string_words(text: &str) -> impl Iterator<Item = u32> + '_ {
    let bytes = text.as_bytes();
    (0..=bytes.len() / 4)
        .map(|word| u32::from_le_bytes(std::array::from_fn(|n| bytes.get(4 * word + n).copied().unwrap_or(0))))
}

/// The string at the start of `words`.
pub fn string(words: impl IntoIterator<Item = u32>) -> String {
    let bytes: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The string at the start of literal operands.
pub fn operand_string(operands: &[Operand]) -> String {
    string(operands.iter().map_while(|operand| operand.literal()))
}

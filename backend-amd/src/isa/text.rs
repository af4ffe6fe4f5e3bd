//! Spells an instruction as LLVM's assembler reads it.

use super::encode::{is_globally_coherent, is_short};
use super::{Access, Format, Opcode, Space};
use crate::abi::Chip;
use crate::mir::{Arg, At, Coherence, Inst, Op, Symbol};
use crate::registers::{Bank, EXEC, NULL, TTMP, VCC};

/// The symbols at the start of the constant data, and of the program.
pub const DATA_SYMBOL: &str = ".Ldata";
pub const START_SYMBOL: &str = ".Lstart";

pub struct Speller<'a> {
    pub chip: Chip,
    pub name: &'a dyn Fn(Symbol) -> String,
}

impl Speller<'_> {
    fn arg(&self, arg: &Arg) -> String {
        let half = if arg.size == 1 { "_lo" } else { "" };
        match arg.at {
            At::Nowhere => "off".to_owned(),
            At::Const(bits) if (-16..=64).contains(&(bits as i32)) => (bits as i32).to_string(),
            At::Const(bits) => format!("{bits:#x}"),
            At::Symbol(symbol) => format!("{}-{DATA_SYMBOL}", (self.name)(symbol)),
            At::Data => format!("{DATA_SYMBOL}-{START_SYMBOL}-4"),
            At::Reg(NULL) => "null".to_owned(),
            At::Reg(EXEC) => format!("exec{half}"),
            At::Reg(VCC) => format!("vcc{half}"),
            At::Reg(reg) if reg == EXEC.plus(1) => "exec_hi".to_owned(),
            At::Reg(reg) if (TTMP..NULL).contains(&reg) => format!("ttmp{}", reg.0 - TTMP.0),
            At::Reg(reg) => {
                let (bank, first) = (if reg.bank() == Bank::Scalar { 's' } else { 'v' }, reg.index());
                let last = first + u16::from(arg.size) - 1;
                if first == last { format!("{bank}{first}") } else { format!("{bank}[{first}:{last}]") }
            }
        }
    }

    fn operands(&self, inst: &Inst) -> Vec<String> {
        let uses = inst.uses.iter().enumerate().map(|(n, arg)| {
            let wrap = |bits: u8, name: &str, text| if bits >> n & 1 != 0 { format!("{name}({text})") } else { text };
            wrap(inst.neg, "neg", wrap(inst.abs, "abs", self.arg(arg)))
        });
        inst.defs.iter().map(|def| self.arg(def)).chain(uses).collect()
    }

    pub fn spell(&self, inst: &Inst) -> String {
        let mut operands = self.operands(inst);
        let mut suffix = if inst.clamp { " clamp".to_owned() } else { String::new() };
        let name = match inst.op {
            Op::Jump(opcode, symbol) => {
                operands.push((self.name)(symbol));
                opcode.name().to_owned()
            }
            Op::Alu(opcode) => self.alu(inst, opcode, &mut operands),
            Op::ScalarCompare(compare) => format!("s_cmp_{}", compare.name(false)),

            Op::VectorCompare(compare) if inst.writes_exec() => {
                operands.remove(0);
                format!("v_cmpx_{}_e64", compare.name(true))
            }
            Op::VectorCompare(compare) => format!("v_cmp_{}_e64", compare.name(true)),
            Op::RowMove => {
                let control = if inst.offset & 0x1f0 == 0x110 { "row_shr" } else { "row_xmask" };
                suffix = format!(" {control}:{} row_mask:0xf bank_mask:0xf", inst.offset & 15);
                "v_mov_b32_dpp".to_owned()
            }
            Op::Memory(space, access) => {
                (operands, suffix) = self.memory(inst, space, access);
                access.name(space, !inst.defs.is_empty())
            }
            op => format!("{op:?}"),
        };
        format!("{name} {}{suffix}", operands.join(", ")).trim_end().to_owned()
    }

    fn alu(&self, inst: &Inst, opcode: Opcode, operands: &mut Vec<String>) -> String {
        use Opcode::*;
        match (opcode, opcode.format()) {
            (s_endpgm | s_code_end | s_barrier, _) => {}
            (_, Format::Sopp | Format::Sopk) => operands.push(format!("{:#x}", inst.offset)),
            (global_inv, _) => operands.push("scope:SCOPE_DEV".to_owned()),
            // For gfx11 the assembler wants to know which half of a register a 16-bit operand is.
            (v_cvt_f16_f32, _) if self.chip == Chip::Gfx1100 => operands[0] += ".l",
            (v_cvt_f32_f16, _) if self.chip == Chip::Gfx1100 => operands[1] += ".l",
            _ => {}
        }
        let has_one_form = matches!(opcode, v_readlane_b32 | v_writelane_b32 | v_readfirstlane_b32 | v_permlane64_b32);
        let form = match (opcode.is_vector() && !has_one_form, is_short(inst, opcode)) {
            (false, _) => "",
            (true, true) => "_e32",
            (true, false) => "_e64",
        };
        format!("{}{form}", opcode.name())
    }

    fn memory(&self, inst: &Inst, space: Space, access: Access) -> (Vec<String>, String) {
        let present = |arg: Option<&Arg>| arg.filter(|arg| !arg.is_off()).map(|arg| self.arg(arg));
        let (result, data) = (present(inst.defs.first()), present(inst.uses.get(1)));
        let (address, base) = (Some(self.arg(&inst.uses[0])), Some(self.arg(&inst.uses[2])));
        let null = Some("null".to_owned());
        let operands = match space {
            Space::Constant | Space::ConstantBuffer => [result, base, present(inst.uses.first()).or(null), None],
            Space::Lds => [result, address, data, present(inst.uses.get(3))],
            Space::Buffer => [data.or(result), address, base, null],
            Space::Global | Space::Scratch => [result, address, data, base],
        };
        let returns = matches!(access, Access::Atomic(..)) && !inst.defs.is_empty();
        let (cached, gfx12) = (space != Space::Lds, self.chip == Chip::Gfx1201);
        let modifiers = [
            (space == Space::Buffer && !inst.uses[0].is_off(), " offen"),
            (inst.offset != 0, &format!(" offset:{}", inst.offset)),
            (cached && !gfx12 && is_globally_coherent(inst, access), " glc"),
            (cached && gfx12 && returns, " th:TH_ATOMIC_RETURN"),
            (cached && gfx12 && inst.coherence == Coherence::Device, " scope:SCOPE_DEV"),
        ];
        let suffix = modifiers.iter().filter(|modifier| modifier.0).map(|modifier| modifier.1).collect();
        (operands.into_iter().flatten().collect(), suffix)
    }
}

//! From allocated functions to one list of machine instructions, and to words.

mod flatten;
mod flow;
mod frame;
mod hazards;
mod link;
mod peephole;
mod routines;
mod waits;

pub use frame::{Frame, frame_bytes};
pub use link::{Image, link};
use vkfp_ir::FuncId;

use crate::abi::WaveSize;
use crate::mir::{Function, Inst, Op, Symbol};

/// The program's instructions so far.
#[derive(Default)]
pub struct Code {
    pub insts: Vec<Inst>,
    labels: u32,
}

impl Code {
    fn label(&mut self) -> Symbol {
        self.labels += 1;
        Symbol::Label(self.labels - 1)
    }

    pub fn add(&mut self, id: FuncId, mut function: Function, frame: Frame, wave: WaveSize) {
        let stubs = frame::lower(&mut function, frame, wave, self);
        let mut insts = flatten::run(function, self);
        insts.extend(stubs);
        self.insts.push(Inst::plain(Op::Label(Symbol::Function(id)), 0));
        self.insts.extend(peephole::run(insts));
    }
}

fn jump(opcode: crate::isa::Opcode, to: Symbol) -> Inst {
    Inst::plain(Op::Jump(opcode, to), 0)
}

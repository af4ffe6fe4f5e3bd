//! A call whose target differs between lanes: a loop that serves one target in each turn.
//!
//! Targets are looked up and arguments placed once, before the loop. Lanes that wait keep their VGPRs, so a turn is
//! the call and four instructions.

use vkfp_ir::{Inst, Result};

use super::Selector;
use super::jumps::Receiver;
use crate::emit::{Logic, Truth, Word};
use crate::isa::{Compare, Number, Opcode, Relation};
use crate::mir::{self, Arg, Exit, Op};
use crate::registers::{Bank, DATA, TARGET};

impl Selector<'_> {
    /// `arguments` are constrained to their ports. `distance` is each lane's target, from the constant data.
    pub(super) fn waterfall(&mut self, call: &Inst, mut arguments: Vec<Arg>, distance: Word) -> Result<()> {
        let e = self.e;
        let address = e.add(distance, Word::Fixed(DATA));
        // These copies end at the call, so they can wait for it in its registers.
        let in_lanes =
            arguments.iter_mut().map(|argument| &mut argument.temps[0]).filter(|temp| temp.bank() == Bank::Vector);
        let (copies, pieces): (Vec<_>, Vec<_>) = in_lanes
            .map(|temp| (std::mem::replace(temp, e.temp(Bank::Vector)), *temp))
            .map(|(old, new)| (Receiver::Word(new), Some(Word::Temp(old).into())))
            .unzip();
        self.assign(&copies, &pieces, false);
        let (entered, results) = (e.saved_exec(), self.lane_receivers(&call.results)?);

        // If all lanes come back, those that are left follow from exec after the call.
        let loses_lanes = self.summary_of(call).loses_lanes;
        let left = self.new_mask();
        self.assign(&[Receiver::Mask(left)], &[Some(Truth::Const(true).into())], false);

        let (header, mark) = (self.follow(true), e.mark());
        e.push(mir::Inst::new(Opcode::v_readfirstlane_b32, [TARGET.into()], [e.temp_in(Bank::Vector, address).into()]));
        e.new_epoch();
        let waiting = if loses_lanes {
            let chosen = e.ballot(e.equal(address, Word::Fixed(TARGET)));
            let waiting = e.combine_masks(Logic::AndNot, e.exec(), chosen);
            e.set_exec(chosen);
            Some(waiting)
        } else {
            let equal = Op::VectorCompare(Compare { number: Number::U32, relation: Relation::EQ });
            e.push(mir::Inst::new(equal, [e.mask_operand(e.exec())], [TARGET.into(), address.into()]));
            None
        };
        let served = self.follow(true);
        self.enter_callee(call, None, arguments)?;
        let pieces = self.pieces(call.results.iter().copied())?;
        self.assign(&results, &pieces, false);
        e.forget_since(mark);

        let latch = self.follow(false);
        match waiting {
            Some(waiting) => e.set_exec(waiting),
            None => {
                let next_turn = e.wave.pick(Opcode::s_and_not1_wrexec_b32, Opcode::s_and_not1_wrexec_b64);
                e.push(mir::Inst::new(next_turn, [e.mask_operand(left)], [e.mask_operand(left)]));
            }
        }
        let again = e.start_block();
        self.back_edge(header);
        let done = e.start_block();
        e.edit_block(latch, |block| {
            block.exit = Exit::Branch { opcode: Opcode::s_cbranch_execnz, taken: again, next: done }
        });
        e.edit_block(header, |block| block.logical.push(again));
        e.edit_block(served, |block| block.logical.push(done));
        self.restore_exec(entered, loses_lanes);
        self.hold_pieces(&call.results, results.iter().map(|result| result.scalar()))
    }

    /// A VGPR for each word of some values.
    fn lane_receivers(&self, values: &[vkfp_ir::Value]) -> Result<Vec<Receiver>> {
        Ok(self.receivers(values)?.iter().map(|_| Receiver::Word(self.e.temp(Bank::Vector))).collect())
    }
}

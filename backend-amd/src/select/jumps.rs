//! Jumps, and the values that they carry. See `control` for the scheme.

use smallvec::SmallVec;
use vkfp_ir::{End, Error, Jump, Result, Value};

use super::control::Loss;
use super::values::Scalar;
use super::{Selector, uncovered};
use crate::convention::bank_for;
use crate::emit::{Logic, Pair, Truth, Word, constant, pair_of};
use crate::isa::Opcode;
use crate::mir::{Arg, Inst, Op, Routine, Symbol, Temp};
use crate::registers::{Bank, FAULT_CODE, TARGET};

/// What takes one word, or one Boolean, at a join.
#[derive(Clone, Copy, Debug)]
pub enum Receiver {
    Word(Temp),
    Mask(Pair),
}

impl Receiver {
    pub fn scalar(self) -> Scalar {
        match self {
            Self::Word(temp) => Word::Temp(temp).into(),
            Self::Mask(bits) => Truth::loose(bits).into(),
        }
    }
}

/// The values of a jump, each with its receiver's index. `None` is undefined.
pub type Pieces = Vec<(usize, Option<Scalar>)>;

impl Selector<'_> {
    pub(super) fn new_mask(&self) -> Pair {
        let words: SmallVec<[Word; 2]> =
            (0..self.e.wave.mask_words()).map(|_| Word::Temp(self.e.temp(Bank::Scalar))).collect();
        pair_of(&words)
    }

    pub(super) fn receivers(&self, values: &[Value]) -> Result<Vec<Receiver>> {
        let mut receivers = Vec::new();
        for &value in values {
            let divergent = self.is_divergent(value);
            for leaf in self.types.leaves(self.type_of(value))? {
                receivers.extend((0..leaf.words()).map(|_| match leaf.is_bool() && divergent {
                    true => Receiver::Mask(self.new_mask()),
                    false => Receiver::Word(self.e.temp(bank_for(leaf, divergent))),
                }));
            }
        }
        Ok(receivers)
    }

    pub(super) fn at_start(&self, depth: usize, inst: Inst) {
        let (block, index) = self.scopes[depth].start;
        self.e.edit_block(block, |block| block.insts.insert(index, inst));
    }

    /// Starts the life of scalar receivers, which the wave carries along paths that no lane takes.
    pub(super) fn declare(&self, depth: usize, receivers: &[Receiver]) {
        let mut words = Vec::new();
        for &receiver in receivers {
            match receiver {
                Receiver::Word(temp) if temp.bank() == Bank::Scalar => words.push(Arg::from(temp)),
                Receiver::Word(_) => {}
                Receiver::Mask(mask) => self.at_start(depth, Inst::mov(self.e.mask_operand(mask), 0)),
            }
        }
        if !words.is_empty() {
            self.at_start(depth, Inst::new(Op::Copy, words.clone(), words.iter().map(|_| Arg::OFF)));
        }
    }

    /// With `merge`, masks keep the bits of lanes that came earlier.
    pub(super) fn assign(&self, receivers: &[Receiver], pieces: &[Option<Scalar>], merge: bool) {
        let e = self.e;
        let mut copies = [(); 2].map(|()| Inst::new(Op::Copy, [], []));
        let mut copy = |to: Temp, from: Option<Word>| {
            let from = from.map_or(Arg::OFF, |from| e.temp_in(to.bank(), from).into());
            copies[to.bank() as usize].defs.push(to.into());
            copies[to.bank() as usize].uses.push(from);
        };
        for (&receiver, piece) in receivers.iter().zip(pieces) {
            match (receiver, piece.map(|piece| piece.truth(e))) {
                (Receiver::Word(temp), _) => copy(temp, piece.map(|piece| piece.number(e)[0])),
                (Receiver::Mask(_), None | Some(Truth::Const(false))) if merge => {}
                (Receiver::Mask(mask), Some(Truth::Const(true))) if merge => {
                    e.update_mask(mask, Logic::Or, mask, e.exec())
                }
                (Receiver::Mask(mask), Some(truth)) if merge => e.update_mask(mask, Logic::Or, mask, e.ballot(truth)),
                (Receiver::Mask(mask), truth) => {
                    let from = e.loose_mask(truth.unwrap_or(Truth::Const(false)));
                    e.mask_operand(mask).temps.into_iter().zip(from).for_each(|(to, from)| copy(to, Some(from)));
                }
            }
        }
        copies.into_iter().filter(|copy| !copy.defs.is_empty()).for_each(|copy| e.push(copy));
    }

    pub(super) fn depth_of(&self, jump: Jump) -> Result<usize> {
        self.scopes
            .iter()
            .rposition(|scope| scope.target == jump)
            .ok_or_else(|| Error::internal("a jump has no target"))
    }

    fn jump_pieces(&mut self, end: &End) -> Result<Pieces> {
        let pieces = self.pieces(end.values.iter().copied())?;
        Ok(pieces.into_iter().enumerate().collect())
    }

    /// Before a divergent branch, gives all lanes the scalars that a bare jump puts in VGPRs. Those of the other arm
    /// overwrite them, and the jump may then need no exec mask of its own. Returns the other pieces.
    pub(super) fn send_ahead(&mut self, end: &End) -> Result<Pieces> {
        let (depth, mut pieces) = (self.depth_of(end.jump)?, self.jump_pieces(end)?);
        if end.jump == Jump::Return {
            pieces = self.return_pieces(pieces);
        }
        let receivers = &self.scopes[depth].receivers;
        pieces.retain(|&(n, piece)| match (receivers.get(n), piece) {
            (Some(&Receiver::Word(temp)), Some(Scalar::Number([word, _])))
                if temp.bank() == Bank::Vector && word.is_scalar() =>
            {
                self.assign(&[Receiver::Word(temp)], &[piece], false);
                false
            }
            _ => true,
        });
        Ok(pieces)
    }

    /// Hands a jump's values to its target, and ends the block as far as lanes are concerned.
    pub(super) fn deliver(&mut self, depth: usize, pieces: Pieces, deferred: bool) {
        let scope = &self.scopes[depth];
        let receivers = scope.deferred.as_ref().filter(|_| deferred).unwrap_or(&scope.receivers);
        let (pieces, overflow): (Pieces, Pieces) = pieces.into_iter().partition(|piece| piece.0 < receivers.len());
        let (receivers, pieces): (Vec<_>, Vec<_>) = pieces.into_iter().map(|(n, piece)| (receivers[n], piece)).unzip();
        self.store_overflow(scope.receivers.len(), &overflow);
        self.assign(&receivers, &pieces, scope.apart);
        self.scopes[depth].logical.push(self.e.block());
    }

    /// Lets lanes wait at the end of a scope. With `first`, the wave always passes here before any other lanes do.
    pub(super) fn park(&mut self, depth: usize, lanes: Pair, first: bool) {
        self.leak(depth + 1, Loss::Likely);
        // The lanes that leave the entry point have nothing left to wait for.
        if depth == 0 && self.id == self.plan.entry {
            return;
        }
        let (e, known) = (self.e, self.scopes[depth].parked);
        let mask = known.unwrap_or_else(|| self.new_mask());
        (self.scopes[depth].parked, self.scopes[depth].accumulates) = (Some(mask), known.is_some() || !first);

        match known {
            None if first && lanes == e.exec() => e.push(Inst::mov(e.mask_operand(mask), e.mask_operand(lanes))),
            None if first => self.assign(&[Receiver::Mask(mask)], &[Some(Truth::loose(lanes).into())], false),
            None => {
                self.declare(depth, &[Receiver::Mask(mask)]);
                e.update_mask(mask, Logic::Or, mask, lanes);
            }
            Some(_) => e.update_mask(mask, Logic::Or, mask, lanes),
        }
    }

    /// Goes on where lanes wait nearest, when none is left here.
    fn resume(&mut self, exec_is_empty: bool) {
        let scope = &self.scopes[self.resume_depth()];
        if !exec_is_empty && (scope.target != Jump::Unreachable || scope.falls_out) {
            self.e.set_exec(constant(0));
        }
        self.resume_from(self.e.block());
    }

    pub(super) fn end(&mut self, end: &End) -> Result<()> {
        let exec_is_empty = match end.jump {
            Jump::Exit(_) | Jump::Continue(_) | Jump::Return => {
                if matches!(end.jump, Jump::Continue(_)) && !self.is_held_back(self.depth_of(end.jump)?, true) {
                    self.ensure_lanes();
                }
                let pieces = self.jump_pieces(end)?;
                return self.jump(end.jump, if end.jump == Jump::Return { self.return_pieces(pieces) } else { pieces });
            }
            Jump::Stop(op) => return Err(uncovered(op)),
            Jump::Fault(kind, location) => {
                self.ensure_lanes();
                let code = self.fault_code(kind, location);
                self.e.push(Inst::mov(FAULT_CODE, code));
                self.e.push(Inst::new(
                    Op::Jump(Opcode::s_call_b64, Symbol::Routine(Routine::Fault)),
                    [Arg::fixed(TARGET, 2)],
                    [],
                ));
                true
            }
            Jump::Unreachable => false,
        };
        self.lose_lanes();
        self.resume(exec_is_empty);
        Ok(())
    }

    pub(super) fn lose_lanes(&mut self) {
        self.loses_lanes = true;
        self.loss = self.loss.max(Loss::Rare);
        self.leak(0, Loss::Rare);
    }

    /// Whether lanes may wait in a scope inside the one at `depth`, or, with `or_there`, in that one.
    pub(super) fn is_held_back(&self, depth: usize, or_there: bool) -> bool {
        (depth + usize::from(!or_there)..self.scopes.len()).any(|depth| self.holds_lanes(depth))
    }

    pub(super) fn jump(&mut self, jump: Jump, pieces: Pieces) -> Result<()> {
        let (depth, continues) = (self.depth_of(jump)?, matches!(jump, Jump::Continue(_)));
        if continues && !self.is_held_back(depth, true) {
            let pieces: Vec<_> = pieces.into_iter().map(|piece| piece.1).collect();
            self.assign(&self.scopes[depth].receivers, &pieces, false);
            self.back_edge(self.scopes[depth].start.0);
            return Ok(());
        }
        if continues && self.scopes[depth].deferred.is_none() {
            let like = |receiver: &Receiver| match receiver {
                Receiver::Word(temp) => Receiver::Word(self.e.temp(temp.bank())),
                Receiver::Mask(_) => Receiver::Mask(self.new_mask()),
            };
            let deferred: Vec<_> = self.scopes[depth].receivers.iter().map(like).collect();
            self.declare(depth, &deferred);
            self.scopes[depth].deferred = Some(deferred);
        }
        self.deliver(depth, pieces, continues);
        let falls_out = self.scopes.len() == depth + 2 && self.scopes[depth + 1].falls_out;
        if falls_out || !self.is_held_back(depth, false) {
            let (block, loss) = (self.e.block(), self.loss);
            let scope = &mut self.scopes[depth + usize::from(falls_out)];
            scope.linear.push(block);
            scope.arriving = scope.arriving.max(loss);
        } else {
            self.follow(false);
            self.park(depth, self.e.exec(), false);
            self.resume(false);
        }
        Ok(())
    }
}

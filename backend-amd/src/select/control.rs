//! Turns the tree of constructs into blocks and exec masks.
//!
//! Each enclosing construct is a scope, in which lanes may wait. A jump that leaves no waiting lanes behind is a
//! branch. Any other jump parks its lanes in the mask of its target, and the wave goes on where lanes wait nearest.
//! At the end of a scope its parked lanes are ORed into exec. If no jump leads past the scope, it is cheaper to go
//! back to the lanes that entered, less those that have faulted.

use vkfp_ir::ops::{Effects, effects};
use vkfp_ir::{Construct, Error, Head, Jump, Node, Region, Result, Value, spv};

use super::Selector;
use super::jumps::Receiver;
use crate::emit::{Logic, Pair, Truth, Word};
use crate::isa::Opcode;
use crate::mir::{Exit, Inst};
use crate::registers::ALIVE;

/// Whether all lanes may have left since exec was last known to have one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loss {
    #[default]
    None,
    /// Only by a fault.
    Rare,
    Likely,
}

#[derive(Default)]
pub struct Scope {
    /// The jump that ends here. `Unreachable` marks the first arm of a divergent `if`, whose other arm waits.
    pub target: Jump,
    pub receivers: Vec<Receiver>,
    /// For a loop: what `Continue` assigns if it parks, while other lanes still need the parameters.
    pub deferred: Option<Vec<Receiver>>,
    /// Lanes may arrive at different times.
    pub apart: bool,
    pub parked: Option<Pair>,
    /// The mask costs instructions of its own.
    pub accumulates: bool,
    /// The block and index at which the scope's variables get their first values.
    pub start: (usize, usize),
    /// The blocks from which the wave comes to the end, and those from which lanes do.
    pub linear: Vec<usize>,
    pub logical: Vec<usize>,
    /// Of the lanes that come by a branch.
    pub arriving: Loss,
    /// Of the lanes that entered.
    pub leak: Loss,
    /// The wave may come to the end without lanes.
    pub skipped_to: bool,
    /// For an arm: it ends by leaving its `if`, with those lanes in exec.
    pub falls_out: bool,
}

/// How many plain instructions are cheaper to run with no lanes than to skip.
const SHORT: usize = 4;

impl Selector<'_> {
    pub(super) fn open(&mut self, target: Jump, receivers: Vec<Receiver>, apart: bool) {
        let block = self.e.block();
        let start = (block, self.e.edit_block(block, |block| block.insts.len()));
        self.scopes.push(Scope { target, receivers, apart, start, leak: self.loss, ..Scope::default() });
    }

    /// Whether lanes may be waiting in a scope now. Inside a loop, a jump that comes later in the text may have run.
    pub(super) fn holds_lanes(&self, depth: usize) -> bool {
        let scope = &self.scopes[depth];
        let in_loop = || self.scopes[depth + 1..].iter().any(|inner| matches!(inner.target, Jump::Continue(_)));
        scope.target == Jump::Unreachable || scope.parked.is_some() || (scope.apart && in_loop())
    }

    /// The scope at whose end the wave goes on when it has no lanes.
    pub(super) fn resume_depth(&self) -> usize {
        (0..self.scopes.len()).rfind(|&depth| self.holds_lanes(depth)).unwrap_or(0)
    }

    pub(super) fn resume_from(&mut self, block: usize) {
        let depth = self.resume_depth();
        self.scopes[depth].linear.push(block);
        self.scopes[depth].skipped_to = true;
    }

    /// Some lanes will not reach the end of the scopes from `depth` inwards.
    pub(super) fn leak(&mut self, depth: usize, loss: Loss) {
        self.scopes[depth..].iter_mut().for_each(|scope| scope.leak = scope.leak.max(loss));
    }

    /// Starts a block that follows the current one. Without `logical` it is only for scalar code.
    pub(super) fn follow(&self, logical: bool) -> usize {
        let (before, block) = (self.e.block(), self.e.start_block());
        self.e.edit_block(before, |before| {
            before.exit = Exit::Goto(block);
            before.logical.extend(logical.then_some(block));
        });
        block
    }

    /// Ends the current block with a branch to the nearest waiting lanes if exec is empty, and starts the next.
    fn skip_if_empty(&mut self, logical_predecessor: usize) {
        let (before, taken, next) = (self.e.block(), self.e.start_block(), self.e.start_block());
        self.e.edit_block(before, |block| block.exit = Exit::Branch { opcode: Opcode::s_cbranch_execz, taken, next });
        self.e.edit_block(taken, |block| block.aside = true);
        self.e.edit_block(logical_predecessor, |block| block.logical.push(next));
        self.resume_from(taken);
        self.loss = Loss::None;
    }

    pub(super) fn ensure_lanes(&mut self) {
        if self.loss != Loss::None {
            self.skip_if_empty(self.e.block());
        }
    }

    /// Whether a node does no harm when exec is empty.
    fn is_harmless(&self, node: &Node) -> bool {
        match node {
            Node::Inst(inst) => inst.is(spv::Op::Store) || effects(self.types.0, inst) == Effects::empty(),
            Node::Construct(construct) => match construct.head {
                Head::If(condition) => self.is_divergent(condition),
                _ => construct.head == Head::Block,
            },
        }
    }

    pub(super) fn is_divergent(&self, value: Value) -> bool {
        self.plan.divergence.is_divergent(self.id, value)
    }

    /// Selects the nodes of a region. Returns whether lanes get to its end.
    fn nodes(&mut self, nodes: &[Node]) -> Result<bool> {
        for (index, node) in nodes.iter().enumerate() {
            let is_short = || {
                let rest = &nodes[index..];
                rest.len() <= SHORT && rest.iter().all(|node| node.inst().is_some() && self.is_harmless(node))
            };
            if self.loss != Loss::None && !(self.is_harmless(node) && (self.loss == Loss::Rare || is_short())) {
                self.ensure_lanes();
            }
            match node {
                Node::Inst(inst) => self.inst(inst)?,
                Node::Construct(construct) if !self.construct(construct)? => return Ok(false),
                Node::Construct(_) => {}
            }
        }
        Ok(true)
    }

    pub(super) fn region(&mut self, region: &Region) -> Result<()> {
        let mark = self.e.mark();
        let (nodes, tail_call) = match region.nodes.split_last() {
            Some((Node::Inst(call), before)) if self.is_tail_call(call, region) => (before, Some(call)),
            _ => (&region.nodes[..], None),
        };
        if self.nodes(nodes)? {
            match tail_call {
                Some(call) => self.tail_call(call, &region.end)?,
                None => self.end(&region.end)?,
            }
        }
        self.e.forget_since(mark);
        Ok(())
    }

    /// Returns whether lanes come out of it.
    fn construct(&mut self, construct: &Construct) -> Result<bool> {
        if construct.head.is_loop() {
            self.ensure_lanes();
        }
        let apart = self.plan.divergence.exits_apart(self.id, Some(construct.label));
        let receivers = self.receivers(&construct.results)?;
        self.open(Jump::Exit(construct.label), receivers.clone(), apart);
        self.declare(self.scopes.len() - 1, &receivers);
        match (&construct.head, &construct.regions[..]) {
            (Head::Block, [body]) => self.region(body)?,
            (&Head::If(condition), [then, otherwise]) => {
                let truth = self.scalars(condition)?[0].truth(self.e);
                if self.is_divergent(condition) {
                    self.divergent_if(truth, [then, otherwise])?;
                } else {
                    self.uniform_if(truth, [then, otherwise])?;
                }
            }
            (Head::Loop { params, inits }, [body]) => self.repeat(construct, params, inits, body)?,
            _ => return Err(Error::internal("a construct was not legalized")),
        }
        self.hold_pieces(&construct.results, receivers.iter().map(|receiver| receiver.scalar()))?;
        Ok(self.close())
    }

    /// Starts the block at the end of the innermost scope, if the wave gets there. Returns whether lanes do.
    pub(super) fn join(&mut self) -> (Scope, bool) {
        let depth = self.scopes.len() - 1;
        let entered =
            (self.scopes[depth].accumulates && self.scopes[depth].leak != Loss::Likely).then(|| self.new_mask());
        if let Some(entered) = entered {
            self.at_start(depth, Inst::mov(self.e.mask_operand(entered), self.e.mask_operand(self.e.exec())));
        }
        let scope = self.scopes.pop().unwrap_or_default();
        if scope.linear.is_empty() {
            return (scope, false);
        }
        let block = self.e.start_block();
        scope.linear.iter().for_each(|&from| self.e.edit_block(from, |from| from.exit = Exit::Goto(block)));
        scope.logical.iter().for_each(|&from| self.e.edit_block(from, |from| from.logical.push(block)));
        self.e.new_epoch();
        if let Some(entered) = entered {
            self.restore_exec(entered, scope.leak == Loss::Rare);
        } else if let Some(parked) = scope.parked {
            self.e.update_mask(self.e.exec(), Logic::Or, self.e.exec(), parked);
        }
        self.loss = if scope.parked.is_some() || scope.skipped_to { scope.leak } else { scope.arriving };
        let reached = !scope.logical.is_empty();
        (scope, reached)
    }

    pub(super) fn restore_exec(&self, entered: Pair, may_have_faulted: bool) {
        if may_have_faulted {
            self.e.update_mask(self.e.exec(), Logic::And, entered, [ALIVE, ALIVE.plus(1)].map(Word::Fixed));
        } else {
            self.e.set_exec(entered);
        }
    }

    /// Like `join`, and sends the wave on if it comes without lanes.
    fn close(&mut self) -> bool {
        let (scope, reached) = self.join();
        if !reached && !scope.linear.is_empty() {
            self.resume_from(self.e.block());
        }
        reached
    }

    fn uniform_if(&mut self, condition: Truth, arms: [&Region; 2]) -> Result<()> {
        // An arm that only jumps becomes the taken branch itself.
        let swapped = arms[0].nodes.is_empty();
        self.e.push(self.e.scc_setter(condition));
        let branch = self.e.block();
        let mut starts = [0; 2];
        for (start, arm) in starts.iter_mut().zip(arms) {
            *start = self.e.start_block();
            self.loss = Loss::None;
            self.region(arm)?;
        }
        let [next, taken] = if swapped { [starts[1], starts[0]] } else { starts };
        let opcode = if swapped { Opcode::s_cbranch_scc1 } else { Opcode::s_cbranch_scc0 };
        self.e.edit_block(starts[0], |block| block.aside = swapped);
        self.e.edit_block(branch, |block| {
            block.exit = Exit::Branch { opcode, taken, next };
            block.logical.extend(starts);
        });
        Ok(())
    }

    fn divergent_if(&mut self, condition: Truth, arms: [&Region; 2]) -> Result<()> {
        let (e, depth) = (self.e, self.scopes.len() - 1);
        let own = self.scopes[depth].target;
        // The last arm can run on without a mask, so it should be the one that stays.
        let [then, otherwise] = arms.map(|arm| match arm.end.jump {
            Jump::Continue(_) => 3,
            jump if jump == own => 1 + u8::from(!arm.nodes.is_empty()),
            _ => 0,
        });
        let swapped = otherwise < then;
        let [first, last] = if swapped { [arms[1], arms[0]] } else { arms };
        let bare = first.nodes.is_empty() && matches!(first.end.jump, Jump::Exit(_) | Jump::Return);
        let pieces = if bare { Some(self.send_ahead(&first.end)?) } else { None };
        let chosen = e.ballot(if swapped { e.not(condition) } else { condition });
        let target = if bare { Some(self.depth_of(first.end.jump)?) } else { None };
        let is_first = target.is_some_and(|target| target == depth || self.scopes[target].start.0 == e.block());
        let waiting = e.combine_masks(Logic::AndNot, e.exec(), chosen);
        e.set_exec(chosen);
        let branch = e.block();
        if let Some((target, pieces)) = target.zip(pieces) {
            let mark = e.mark();
            self.follow(true);
            self.deliver(target, pieces, false);
            e.forget_since(mark);
            self.follow(false);
        } else {
            self.open(Jump::Unreachable, Vec::new(), false);
            self.scopes[depth + 1].falls_out = first.end.jump == own;
            self.skip_if_empty(branch);
            self.region(first)?;
            if self.join().0.falls_out {
                self.park(depth, e.exec(), true);
            }
        }
        e.set_exec(waiting);
        target.into_iter().for_each(|target| self.park(target, chosen, is_first));
        let start = self.follow(false);
        e.edit_block(branch, |block| block.logical.push(start));
        self.loss = Loss::Likely;
        self.region(last)
    }

    fn repeat(&mut self, construct: &Construct, params: &[Value], inits: &[Value], body: &Region) -> Result<()> {
        self.may_have_written = self.may_have_written || body.any_inst(|inst| self.may_write_buffers(inst));
        let receivers = self.receivers(params)?;
        let pieces = self.pieces(inits.iter().copied())?;
        self.assign(&receivers, &pieces, false);
        self.follow(true);
        self.e.new_epoch();
        self.hold_pieces(params, receivers.iter().map(|receiver| receiver.scalar()))?;
        let apart = self.plan.divergence.continues_apart(self.id, construct.label);
        self.open(Jump::Continue(construct.label), receivers.clone(), apart);
        self.region(body)?;
        let scope = self.scopes.last().map(|scope| (scope.start.0, scope.deferred.clone()));
        if let (Some((header, Some(deferred))), true) = (scope, self.close()) {
            let mark = self.e.mark();
            self.ensure_lanes();
            self.assign(&receivers, &deferred.iter().map(|next| Some(next.scalar())).collect::<Vec<_>>(), false);
            self.back_edge(header);
            self.e.forget_since(mark);
        }
        Ok(())
    }

    pub(super) fn back_edge(&self, header: usize) {
        self.e.edit_block(self.e.block(), |block| {
            block.exit = Exit::Goto(header);
            block.logical.push(header);
        });
    }
}

//! The code that all functions share.

use vkfp_ir::fault::{FaultKind, status_block};

use super::{Code, jump};
use crate::abi::Interface;
use crate::isa::Opcode::*;
use crate::isa::{Access, Compare, Number, Relation, Space};
use crate::mir::{Arg, Coherence, Inst, Op, Routine, Symbol};
use crate::registers::{ALIVE, Allocatable, Bank, DATA, EXEC, FAULT_CODE, LINK, SHUFFLE, SPARE, TARGET};

fn go_to(pair: crate::registers::Reg) -> Inst {
    Inst::new(s_setpc_b64, [], [Arg::fixed(pair, 2)])
}

pub fn append(code: &mut Code, routine: Routine, interface: &Interface, allocatable: &Allocatable) {
    let mask = |reg| Arg::mask(reg, interface.wave);
    let fault_as = |kind: FaultKind| {
        let complete = Inst::new(s_or_b32, [FAULT_CODE.into()], [FAULT_CODE.into(), (kind as u32).into()]);
        vec![complete, Inst::mov(TARGET, LINK), jump(s_branch, Symbol::Routine(Routine::Fault))]
    };
    let insts = match routine {
        Routine::NullCall => fault_as(FaultKind::NullCall),
        Routine::WrongSignature => fault_as(FaultKind::WrongSignature),
        Routine::Fault => {
            let (offset, value) = (SHUFFLE[Bank::Vector as usize], SHUFFLE[Bank::Vector as usize].plus(1));
            let store = Inst::new(
                Op::Memory(Space::Global, Access::Store(4)),
                [],
                [offset.into(), value.into(), Arg::fixed(SPARE, 2)],
            );
            let report = interface.status_block.into_iter().flat_map(|address| {
                [
                    Inst::mov(SPARE, address as u32),
                    Inst::mov(SPARE.plus(1), (address >> 32) as u32),
                    Inst::mov(offset, status_block::FAULT),
                    Inst::mov(value, FAULT_CODE),
                    Inst { coherence: Coherence::Device, ..store.clone() },
                ]
            });
            let leave = Inst::new(
                interface.wave.pick(s_and_not1_b32, s_and_not1_b64),
                [mask(ALIVE)],
                [mask(ALIVE), mask(EXEC)],
            );
            report.chain([leave, Inst::mov(mask(EXEC), 0), go_to(TARGET)]).collect()
        }
        Routine::TailCalls => {
            let [waiting, next] = Bank::ALL.map(|bank| bank.reg(allocatable.of(bank).start));
            let (wave, chosen, done) = (interface.wave, SHUFFLE[Bank::Scalar as usize], code.label());
            let lanes_where = |relation, target: Arg| {
                Inst::new(
                    Op::VectorCompare(Compare { number: Number::U32, relation }),
                    [mask(SPARE)],
                    [target, next.into()],
                )
            };
            vec![
                Inst::new(wave.pick(s_or_b32, s_or_b64), [mask(EXEC)], [mask(EXEC), mask(waiting)]),
                lanes_where(Relation::NE, 0.into()),
                Inst::new(wave.pick(s_and_saveexec_b32, s_and_saveexec_b64), [mask(waiting)], [mask(SPARE)]),
                jump(s_cbranch_execz, done),
                Inst::new(v_readfirstlane_b32, [chosen.into()], [next.into()]),
                lanes_where(Relation::EQ, chosen.into()),
                Inst::mov(mask(EXEC), mask(SPARE)),
                Inst::new(wave.pick(s_and_not1_b32, s_and_not1_b64), [mask(waiting)], [mask(waiting), mask(SPARE)]),
                Inst::new(s_add_u32, [TARGET.into()], [DATA.into(), chosen.into()]),
                go_to(TARGET),
                Inst::plain(Op::Label(done), 0),
                Inst::mov(mask(EXEC), mask(waiting)),
                go_to(LINK),
            ]
        }
    };
    code.insts.push(Inst::plain(Op::Label(Symbol::Routine(routine)), 0));
    code.insts.extend(insts);
}

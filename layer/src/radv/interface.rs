//! Turns a probe's answers into the back end's [`Interface`], and checks them against the binary's registers.

use std::collections::HashSet;

use vkfp_compiler::native::{Buffer, Chip, Interface, Needs, Place};

use super::blob::{Blob, RSRC2_USER_SGPRS, RSRC2_WORKGROUP_IDS};
use super::probe::Question;
use super::trace::{self, Value};

pub fn learn(chip: Chip, blob: &Blob<'_>, needs: &Needs, questions: &[Question]) -> Result<Interface, String> {
    let answers = trace::stores(chip, blob.code())?;
    if answers.len() != questions.len() {
        return Err(format!("the probe makes {} stores, not {}", answers.len(), questions.len()));
    }
    let mut interface = Interface {
        chip,
        wave: blob.wave,
        buffers: Vec::new(),
        push_constants: Vec::new(),
        workgroup_id: Default::default(),
        workgroup_count: Default::default(),
        status_block: None,
    };
    let mut seen = HashSet::new();
    for (&question, answer) in questions.iter().zip(answers) {
        let is_new = match &answer {
            // An array of open length may have only one element.
            _ if matches!(question, Question::Buffer { element: 1, .. }) => true,
            Value::Input(place) | Value::Contents(place) => seen.insert(place.clone()),
            _ => true,
        };
        if !is_new || record(&mut interface, blob, needs, question, answer.clone()).is_none() {
            let count = blob.rsrc2(RSRC2_USER_SGPRS);
            return Err(format!("with {count} user SGPRs, {question:?} cannot come from {answer:?}"));
        }
    }
    Ok(interface)
}

/// `None` if the answer cannot be right.
fn record(interface: &mut Interface, blob: &Blob<'_>, needs: &Needs, question: Question, answer: Value) -> Option<()> {
    let user_sgprs = blob.rsrc2(RSRC2_USER_SGPRS);
    let from_user = |place: &Place| {
        let mut root = place;
        while let Place::Memory { pointer, .. } = root {
            root = pointer;
        }
        matches!(root, Place::Sgpr(index) if u32::from(*index) < user_sgprs)
    };
    match (question, answer) {
        (Question::SubgroupSize, Value::Constant(lanes)) if lanes == blob.wave.lanes() => {}
        (Question::LocalId(axis), Value::Constant(0)) if needs.workgroup_size[axis] == 1 => {}
        (Question::LocalId(axis), Value::LocalId { shift, width })
            if usize::from(shift) == axis * 10 && 1u64 << width >= needs.workgroup_size[axis].into() => {}
        (Question::WorkgroupId(axis), Value::Input(place)) if blob.rsrc2(RSRC2_WORKGROUP_IDS) == 0b111 => {
            // The hardware decides this one, so it shows whether the count of user SGPRs is true.
            let expected = match interface.chip {
                Chip::Gfx1100 => Some(Place::Sgpr(user_sgprs as u8 + axis as u8)),
                Chip::Gfx1201 => Interface::standalone(interface.chip, blob.wave, needs).workgroup_id[axis].take(),
            };
            interface.workgroup_id[axis] = Some(expected.filter(|expected| *expected == place)?);
        }
        (Question::WorkgroupCount(axis), Value::Input(place)) if from_user(&place) => {
            interface.workgroup_count[axis] = Some(place);
        }
        (Question::PushConstant(offset), Value::Input(place)) if from_user(&place) => {
            interface.push_constants.push((offset, place));
        }
        (Question::Buffer { need, element: 0 }, Value::Contents(descriptor)) if from_user(&descriptor) => {
            interface.buffers.push(Buffer { set: need.set, binding: need.binding, descriptor, stride: 16 });
        }
        (Question::Buffer { element: 1, .. }, Value::Contents(Place::Memory { pointer, offset })) => {
            let buffer = interface.buffers.last_mut()?;
            let Place::Memory { pointer: first_pointer, offset: first } = &buffer.descriptor else { return None };
            buffer.stride = offset.checked_sub(*first).filter(|&stride| stride >= 16 && *first_pointer == pointer)?;
        }
        _ => return None,
    }
    Some(())
}

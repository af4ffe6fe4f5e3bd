//! Compares what a device did with what the model says.

use vkfp_api::ShaderFaultKind as Fault;
use vkfp_host::{self as host, vk};

use super::{Loaded, Runnable};
use crate::model::{self, LANES, Outcome, Seat};
use crate::stage::{FRAME_SIDE, TARGET_SIDE, UNWRITTEN};
use crate::test::Expect;
use crate::verdict::{Stop, Verdict, ensure};

/// The words that a fault's message must have.
fn keyword(fault: Fault) -> &'static str {
    match fault {
        Fault::STACK_OVERFLOW => "stack overflow",
        Fault::NULL_CALL => "null",
        Fault::WRONG_SIGNATURE => "signature",
        _ => "loop",
    }
}

/// Passes, with the cause, if the creation was refused as the extension says.
pub fn refusal<T>(creation: host::Result<T>) -> Verdict {
    match creation {
        Ok(_) => Err(Stop::Fail("a pipeline was made, and should have been refused".into())),
        Err(host::Error::Vulkan { result: vk::Result::ERROR_INVALID_SHADER_NV, messages, .. }) => {
            ensure(!messages.is_empty(), || "the refusal came without a message".into())?;
            Ok(messages.join("; "))
        }
        Err(error) => Err(error.into()),
    }
}

impl Loaded<'_> {
    pub fn check(&self, pipeline: &Runnable) -> Verdict {
        self.judge(pipeline.run(self))
    }

    /// `waited` is the result of the wait for the work. A pass with a fault gives its message.
    pub fn judge(&self, waited: host::Result<()>) -> Verdict {
        let (plan, expect) = (self.plan, self.plan.test.expect);
        let allowed = match expect {
            Expect::RightOrOverflow(_) => &[Fault::STACK_OVERFLOW][..],
            Expect::RightOrCutShort => &[Fault::LOOP_CUT_SHORT],
            _ => &plan.outcome.faults,
        };
        if let Err(error) = waited {
            // Memory is undefined on a lost device, so the message is all there is to check.
            let (text, may_be_lost) = (error.to_string(), error.is_device_lost() && !self.fault_query);
            ensure(may_be_lost && allowed.iter().any(|&fault| text.contains(keyword(fault))), || text.clone())?;
            return Ok(text);
        }
        let fault = if self.fault_query { self.gpu.take_fault()? } else { None };
        match &fault {
            Some((kind, text)) => {
                ensure(allowed.contains(kind) && text.contains(keyword(*kind)), || {
                    format!("an unexpected fault: {text}")
                })?;
            }
            None => {
                ensure(plan.outcome.faults.is_empty(), || format!("no fault, and `{}` was due", keyword(allowed[0])))?
            }
        }

        let seats = self.seats();
        let limit = if let Expect::Overflow(limit) = expect { Some(limit) } else { None };
        let seated = seats.as_ref().map(|seats| plan.model(Some(seats), limit));
        let stopped = match expect {
            Expect::RightOrOverflow(limit) if fault.is_some() => Some(plan.model(seats.as_deref(), Some(limit))),
            // Lanes may share the cap, so any of them may have stopped.
            Expect::RightOrCutShort if fault.is_some() => Some(model::untouched(&plan.program)),
            _ => None,
        };
        let outcome = seated.as_ref().unwrap_or(&plan.outcome);
        let count = self.compare_buffers(outcome, stopped.as_ref().unwrap_or(outcome))?;
        match fault {
            Some((_, text)) => Ok(text),
            None => self.compare_colours(outcome).map(|pixels| format!("{} values match the model", count + pixels)),
        }
    }

    fn seats(&self) -> Option<Vec<Seat>> {
        let seats: Vec<u32> = self.buffer("seats")?.read();
        Some(seats.into_iter().map(|seat| Seat { subgroup: seat >> 8, lane: seat & 0x7f }).collect())
    }

    /// Each scalar must be as in one of the two outcomes. Gives how many there are.
    fn compare_buffers(&self, outcome: &Outcome, alternative: &Outcome) -> Result<usize, Stop> {
        self.shaders.with_encoder(|encoder| {
            let (mut count, mut wrong) = (0, Vec::new());
            for ((index, value), (_, other)) in outcome.buffers.iter().zip(&alternative.buffers) {
                let global = &self.plan.program.globals[*index];
                let bytes: Vec<u8> = self.resources.buffers[*index].as_ref().expect("a buffer").read();
                let [scalars, others] = [value, other].map(|value| encoder.layout.scalars(&global.ty, value));
                for (position, (&scalar, other)) in scalars.iter().zip(others).enumerate() {
                    let wanted = encoder.scalar(scalar)?;
                    let found = &bytes[scalar.offset..][..wanted.len()];
                    if found != wanted && found != encoder.scalar(other)? {
                        let [found, wanted] = [found, &wanted].map(number);
                        wrong.push(format!("{}[{position}] is {found:#x}, not {wanted:#x}", global.name));
                    }
                }
                count += scalars.len();
            }
            report(&wrong, count)
        })
    }

    fn compare_colours(&self, outcome: &Outcome) -> Result<usize, Stop> {
        let Some(target) = self.target.as_ref().filter(|_| self.plan.program.global("colour").is_some()) else {
            return Ok(0);
        };
        let pixels: Vec<u32> = target.read()?;
        let wrong = (0..).zip(&outcome.colours).filter_map(|(at, colour)| {
            let (x, y, wanted) = (at % FRAME_SIDE, at / FRAME_SIDE, colour.unwrap_or(UNWRITTEN));
            let found = pixels[(y * TARGET_SIDE + x) as usize];
            (found != wanted).then(|| format!("pixel ({x}, {y}) is {found:#x}, not {wanted:#x}"))
        });
        report(&wrong.collect::<Vec<_>>(), LANES)
    }
}

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte))
}

fn report(wrong: &[String], count: usize) -> Result<usize, Stop> {
    ensure(wrong.is_empty(), || {
        format!("{} of {count} are wrong: {}", wrong.len(), wrong[..wrong.len().min(3)].join("; "))
    })?;
    Ok(count)
}

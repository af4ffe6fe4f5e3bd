//! Runs the native back end's code on the emulator, with no driver between them.

use std::process::Stdio;

use anyhow::{Context, Result, anyhow, ensure};
use vkfp_compiler::native::{self, Budget, Chip, Interface, Output, Place, Program, WaveSize};
use vkfp_compiler::{FaultKind, Input, Options, fault};
use vkfp_emulator::{Buffers, Counts, Generation, Kernel};
use vkfp_ir::interp::Buffer;
use vkfp_suite::Toolset;

use crate::case::{Case, Run};
use crate::interface;
use crate::target::Target;

/// A chip, a wave size and a number of registers.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    pub chip: Chip,
    pub wave: WaveSize,
    pub budget: Budget,
}

/// What a dispatch gets. The push constants are made from the buffers' addresses.
pub struct Launch<'a> {
    pub groups: [u32; 3],
    pub buffers: Vec<Buffer>,
    pub push_constants: &'a dyn Fn(&[u64]) -> Vec<u8>,
}

pub struct Outcome {
    pub run: Run,
    pub output: Output,
    pub counts: Counts,
}

impl Machine {
    pub fn all() -> Vec<Self> {
        let variants = |budget| Chip::ALL.map(|chip| WaveSize::ALL.map(|wave| Self { chip, wave, budget }));
        [Budget::Full, Budget::Minimal].map(variants).as_flattened().as_flattened().to_vec()
    }

    /// Compiles a program, with its allocation checked, and runs it.
    pub fn run(self, program: &Program, launch: Launch<'_>) -> Result<Outcome> {
        let Launch { groups, mut buffers, push_constants } = launch;
        let mut memory = Buffers::default();
        let addresses: Vec<u64> = buffers.iter().map(|buffer| memory.add(buffer.bytes.clone())).collect();
        let status = memory.add(vec![0; fault::status_block::SIZE as usize]);
        let interface =
            Interface { status_block: Some(status), ..Interface::standalone(self.chip, self.wave, &program.needs) };
        let mut program = program.clone();
        (program.settings.budget, program.settings.check) = (self.budget, true);
        let output = native::compile(&program, &interface).context("the compiler refuses it")?;

        let mut descriptors = Vec::new();
        for bound in &interface.buffers {
            let Place::Memory { offset, .. } = bound.descriptor else { unreachable!("descriptors are in memory") };
            descriptors.resize(offset as usize / 4, 0);
            let matching =
                buffers.iter().zip(&addresses).filter(|(buffer, _)| buffer.binding == Some((bound.set, bound.binding)));
            descriptors.extend(matching.flat_map(|(_, &address)| memory.descriptor(address)));
        }
        let mut push = push_constants(&addresses);
        push.resize(push.len().max(program.needs.push_constants.end as usize), 0);
        let (shader, generation) = (&output.shader, [Generation::Gfx11, Generation::Gfx12][self.chip as usize]);
        let kernel = Kernel {
            workgroup_size: program.needs.workgroup_size,
            user_sgprs: [memory.add_words(&descriptors) as u32, memory.add(push) as u32]
                .into_iter()
                .chain(groups)
                .collect(),
            workgroup_ids: [true; 3],
            vgprs: shader.vgprs,
            sgprs: shader.sgprs.max(8),
            scratch_bytes_per_lane: shader.scratch_bytes,
            lds_bytes: shader.lds_bytes,
            float_mode: shader.float_mode.into(),
            wgp_mode: true,
            instruction_limit: 50_000_000,
            ..Kernel::new(generation, self.wave.lanes(), memory.add_words(&shader.code))
        };
        let counts =
            vkfp_emulator::run(&kernel, groups, &mut memory).map_err(|fault| anyhow!("the emulator stops: {fault}"))?;
        buffers.iter_mut().zip(addresses).for_each(|(buffer, address)| buffer.bytes = memory.get(address).to_vec());
        let code = memory.words(status)[fault::status_block::FAULT as usize / 4];
        ensure!(code == 0 || output.report.faults.iter().any(|site| site.code() == code), "the report lacks the fault");
        Ok(Outcome { run: Run { buffers, fault: FaultKind::of_code(code) }, output, counts })
    }

    /// Has LLVM assemble the text, and compares its bytes with the back end's.
    pub fn check_assembly(self, output: &Output) -> Result<()> {
        let folder = vkfp_suite::scratch();
        let [text, object] = ["code.s", "code.o"].map(|name| folder.join(name));
        std::fs::write(&text, output.assembly())?;
        let flags = [format!("-mcpu={}", self.chip.name()), format!("-mattr=+wavefrontsize{}", self.wave.lanes())];
        let mut assembler = Toolset::Llvm22.command("llvm-mc-22")?;
        let assembled = assembler
            .args(["-triple=amdgcn", "-filetype=obj"])
            .args(flags)
            .arg(&text)
            .arg("-o")
            .arg(&object)
            .output()?;
        let complaint = String::from_utf8_lossy(&assembled.stderr);
        ensure!(
            assembled.status.success(),
            "LLVM refuses the text: {}",
            complaint.lines().take(6).collect::<Vec<_>>().join("\n")
        );
        let mut extractor = Toolset::Llvm22.command("llvm-objcopy-22")?;
        let bytes = extractor
            .args(["-O", "binary", "-j", ".text"])
            .arg(&object)
            .arg("-")
            .stderr(Stdio::inherit())
            .output()?
            .stdout;
        let (theirs, ours) = (bytemuck::pod_collect_to_vec::<u8, u32>(&bytes), &output.shader.code);
        match (0..theirs.len().max(ours.len())).find(|&n| theirs.get(n) != ours.get(n)) {
            Some(n) => Err(anyhow!(
                "the encoding differs: word {n} is {:08x?}, and LLVM's is {:08x?}",
                ours.get(n),
                theirs.get(n)
            )),
            None => Ok(()),
        }
    }
}

/// The native back end and the emulator.
pub struct Native {
    /// Run each program on every machine, and not just one.
    pub all_machines: bool,
    /// Also have LLVM assemble each output.
    pub assemble: bool,
}

impl Target for Native {
    fn check(&self, case: &Case, variety: u64) -> Result<bool> {
        let (source, machines) = (vkfp_ir::text::print(&case.module), Machine::all());
        let program = native::prepare(Input::Text(&source), &Options::default())?;
        let mut references = [None, None];
        for turn in (variety as usize..).take(if self.all_machines { machines.len() } else { 1 }) {
            let machine = machines[turn % machines.len()];
            let reference = match &mut references[machine.wave.lanes() as usize / 64] {
                Some(known) => known,
                unknown => unknown.insert(case.reference(machine.wave.lanes())?),
            };
            let push_constants = &|addresses: &[u64]| interface::push_constants(addresses[interface::PHYSICAL]);
            let judge = || {
                let outcome = machine.run(
                    &program,
                    Launch { groups: [interface::GROUPS, 1, 1], buffers: interface::buffers(), push_constants },
                )?;
                case.judge(reference, &outcome.run)?;
                if self.assemble { machine.check_assembly(&outcome.output) } else { Ok(()) }
            };
            judge().map_err(|error| anyhow!("{error:#} ({machine:?})"))?;
        }
        Ok(true)
    }
}

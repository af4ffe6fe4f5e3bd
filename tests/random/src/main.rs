//! Long runs of the random tests.

use std::ops::Range;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::{Args, Parser, Subcommand};
use vkfp_random::case::Case;
use vkfp_random::fuzz::{self, Corpus, Sample};
use vkfp_random::native::Native;
use vkfp_random::target::{self, Device, Interpreter, Target};
use vkfp_suite::host::{Gpu, Timing};

#[derive(Parser)]
#[command(about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Compiles random programs and compares their results with the interpreter's
    Programs {
        #[command(flatten)]
        seeds: Seeds,
        #[command(flatten)]
        on: On,
        /// Cut each failing program down before saving it
        #[arg(long)]
        shrink: bool,
    },
    /// Does the same for programs that were saved
    Replay {
        files: Vec<PathBuf>,
        #[command(flatten)]
        on: On,
    },
    /// Prints the program of a seed
    Show { seed: u64 },
    /// Feeds changed copies of the repository's shaders to the compiler
    Fuzz {
        #[command(flatten)]
        seeds: Seeds,
    },
    /// Compiles a `.spv` or `.vkir` file on a thread with a 256 KiB stack, and prints the CPU time and the outcome
    Compile { file: PathBuf },
}

#[derive(Args)]
struct Seeds {
    /// The first seed
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// How many seeds to try
    #[arg(long, default_value_t = 1000)]
    count: u64,
    /// Stop early after this time
    #[arg(long)]
    seconds: Option<u64>,
    /// Where failing inputs go
    #[arg(long, default_value = "target/random")]
    save: PathBuf,
}

#[derive(Args)]
struct On {
    /// Run on the Vulkan device, through the layer, and not on the interpreter
    #[arg(long)]
    device: bool,
    /// Run native code on the emulator, and not on the interpreter; a scheme is then a chip, a wave size and a budget
    #[arg(long, conflicts_with = "device")]
    native: bool,
    /// Force one scheme on each program, and not all in turn
    #[arg(long)]
    one_scheme: bool,
    /// Check each output with spirv-val or llvm-mc, or each device run with the validation layer
    #[arg(long)]
    validate: bool,
}

impl On {
    fn target(&self) -> Result<Box<dyn Target>> {
        if self.native {
            return Ok(Box::new(Native { all_machines: !self.one_scheme, assemble: self.validate }));
        }
        if !self.device {
            return Ok(Box::new(Interpreter { all_schemes: !self.one_scheme, validate: self.validate }));
        }
        Ok(Box::new(Device::new(&target::schemes(), !self.one_scheme, |mut options| {
            options.instance.validation = self.validate;
            Ok(Gpu::open(&options)?)
        })?))
    }
}

/// A failure's message, and the extension and contents of the file that shows it.
type Find = (String, (&'static str, Vec<u8>));

impl Seeds {
    /// Gives the number of failures. `check` says whether a seed could run.
    fn run(&self, check: impl Fn(u64) -> Result<bool, Find>) -> Result<usize> {
        let (start, mut shown, mut ran, mut refused, mut failures) = (Instant::now(), Instant::now(), 0, 0, 0);
        let seeds: Range<u64> = self.from..self.from.saturating_add(self.count);
        for seed in seeds.take_while(|_| self.seconds.is_none_or(|most| start.elapsed().as_secs() < most)) {
            // If the process dies or hangs, this names the seed.
            std::fs::create_dir_all(&self.save)?;
            std::fs::write(self.save.join("last-seed"), seed.to_string())?;
            match check(seed) {
                Ok(true) => ran += 1,
                Ok(false) => refused += 1,
                Err((message, (extension, contents))) => {
                    let path = self.save.join(format!("{seed}.{extension}"));
                    std::fs::write(&path, contents)?;
                    println!("{}: {message}", path.display());
                    failures += 1;
                }
            }
            if shown.elapsed() > Duration::from_secs(30) {
                eprintln!("at seed {seed}: {ran} passed, {refused} not taken, {failures} failed");
                shown = Instant::now();
            }
        }
        println!("{ran} passed, {refused} not taken, {failures} failed, in {:.0?}", start.elapsed());
        Ok(failures)
    }
}

fn run(command: Command) -> Result<usize> {
    match command {
        Command::Programs { seeds, on, shrink } => {
            let target = on.target()?;
            seeds.run(|seed| {
                vkfp_random::check_seed(&*target, seed, shrink)
                    .map_err(|failure| (failure.message, Sample::Text(failure.text).file()))
            })
        }
        Command::Replay { files, on } => {
            let target = on.target()?;
            for file in files {
                let replay = || vkfp_random::check_text(&*target, &std::fs::read_to_string(&file)?);
                replay().with_context(|| file.display().to_string())?;
            }
            Ok(0)
        }
        Command::Fuzz { seeds } => {
            let corpus = Corpus::new(&fuzz::sources()?, 60);
            seeds.run(|seed| {
                let sample = corpus.mutant(seed);
                fuzz::check(&sample, seed).map_err(|error| (error.to_string(), sample.file()))
            })
        }
        Command::Compile { file } => {
            let sample = Sample::read(&file)?;
            let compile =
                move || Timing::measure(|| vkfp_compiler::compile(sample.input(), &Default::default()).map(drop));
            let thread = std::thread::Builder::new().stack_size(256 << 10).spawn(compile)?;
            let (outcome, time) = thread.join().ok().context("a panic")?;
            println!("{} ms: {outcome:?}", time.cpu.as_millis());
            Ok(0)
        }
        Command::Show { seed } => {
            print!("{}", vkfp_ir::text::print(&Case::of_seed(seed).1.module));
            Ok(0)
        }
    }
}

fn main() -> Result<ExitCode> {
    Ok(if run(Cli::parse().command)? == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

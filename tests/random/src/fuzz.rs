//! Feeds changed copies of the project's own test inputs to the compiler. Refusing one is fine; breaking on it is not.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use fastrand::Rng;
use vkfp_compiler::{Driver, ErrorKind, Input, Options, Stack};
use vkfp_ir::{interp, text};
use vkfp_suite::{Llvm, Source};

use crate::case::{self, Case};
use crate::{interface, mutate, target};

/// Far above what any input of this size needs, even unoptimized on a busy machine.
const TIME_LIMIT: Duration = Duration::from_secs(20);
/// Larger modules would only slow the search.
const MOST_WORDS: usize = 6000;

#[derive(Clone)]
pub enum Sample {
    Spirv(Vec<u32>),
    Text(String),
}

impl Sample {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(match path.extension() {
            Some(extension) if extension == "vkir" => Self::Text(std::fs::read_to_string(path)?),
            _ => Self::Spirv(bytemuck::pod_collect_to_vec(&std::fs::read(path)?)),
        })
    }

    /// The extension and the contents of its file.
    pub fn file(&self) -> (&'static str, Vec<u8>) {
        match self {
            Self::Spirv(words) => ("spv", bytemuck::cast_slice(words).to_vec()),
            Self::Text(text) => ("vkir", text.clone().into_bytes()),
        }
    }

    pub fn input(&self) -> Input<'_> {
        match self {
            Self::Spirv(words) => Input::Spirv(words),
            Self::Text(text) => Input::Text(text),
        }
    }
}

/// The repository's shaders and kernels, in a fixed order.
pub fn sources() -> Result<Vec<PathBuf>> {
    let (mut folders, mut files) =
        (["tests", "examples"].map(|name| vkfp_suite::workspace().join(name)).to_vec(), Vec::new());
    while let Some(folder) = folders.pop() {
        for entry in std::fs::read_dir(folder)? {
            let path = entry?.path();
            if path.is_dir() { &mut folders } else { &mut files }.push(path);
        }
    }
    files.retain(|path| vkfp_suite::host::source::Language::of(path).is_some());
    files.sort();
    Ok(files)
}

pub struct Corpus(Vec<Sample>);

impl Corpus {
    /// Each source that compiles alone, with and without debug information, and some random programs.
    /// Each comes as SPIR-V and as text.
    pub fn new(sources: &[PathBuf], random_programs: u64) -> Self {
        let variants = |path| [Source::file(path).llvm(Llvm::V15), Source::file(path).llvm(Llvm::V22).flags(&["-g"])];
        let compiled = sources.iter().flat_map(variants).filter_map(|source| source.try_compile().ok());
        let modules = compiled.chain((0..random_programs).filter_map(|seed| Case::of_seed(seed).1.spirv));
        let mut samples = vec![Sample::Text(include_str!("../../../ir/tests/ir/every_form.vkir").to_owned())];
        for words in modules.filter(|words| words.len() < MOST_WORDS) {
            samples.extend(vkfp_frontend::read(&words).map(|module| Sample::Text(text::print(&module))));
            samples.extend([Sample::Spirv(words.clone()), Sample::Spirv(words)]);
        }
        Self(samples)
    }

    pub fn mutant(&self, seed: u64) -> Sample {
        let mut rng = Rng::with_seed(seed);
        match &self.0[rng.usize(..self.0.len())] {
            Sample::Spirv(words) => Sample::Spirv(mutate::spirv(&mut rng, words)),
            Sample::Text(text) => Sample::Text(mutate::text(&mut rng, text)),
        }
    }
}

/// Says whether the sample compiled. `variety` picks the options.
pub fn check(sample: &Sample, variety: u64) -> Result<bool> {
    let start = Instant::now();
    let compiled =
        catch_unwind(AssertUnwindSafe(|| feed(sample, variety as usize))).map_err(|_| anyhow!("a panic"))??;
    ensure!(start.elapsed() < TIME_LIMIT, "it takes {:.0?}", start.elapsed());
    Ok(compiled)
}

fn accepted<T>(result: vkfp_ir::Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind == ErrorKind::Internal => Err(error.into()),
        other => Ok(other.ok()),
    }
}

fn feed(sample: &Sample, variety: usize) -> Result<bool> {
    let module = match sample {
        Sample::Spirv(words) => {
            accepted(vkfp_compiler::needs_lowering(words))?;
            accepted(vkfp_compiler::pointer_values(words, &[]))?;
            accepted(vkfp_frontend::read(words))?
        }
        Sample::Text(text) => accepted(text::parse(text))?,
    };
    let Some(module) = module.filter(|module| vkfp_ir::verify(module).is_ok()) else { return Ok(false) };
    let printed = text::print(&module);
    ensure!(text::print(&text::parse(&printed)?) == printed, "the text form does not parse back");
    accepted(interp::run(&module, &case::dispatch(8, 2000), &mut interface::buffers()))?;
    let schemes = target::schemes();
    let mut options = Options { profile: schemes[variety % schemes.len()], ..Options::default() };
    options.profile.driver = Driver::NAMES[variety % Driver::NAMES.len()].1;
    options.specialization = (!variety.is_multiple_of(3)).then(Vec::new);
    options.default_stack = [None, Some(Stack::Depth(5)), Some(Stack::Bytes(256)), Some(Stack::Bytes(0))][variety % 4];
    [options.device.int8, options.device.int16, options.device.int64] = [variety % 11 < 8; 3];
    Ok(accepted(vkfp_compiler::compile(sample.input(), &options))?.is_some())
}

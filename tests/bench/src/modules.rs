//! Compiles the programs with stock compilers, and keeps the SPIR-V in a folder that can go to another machine.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use vkfp_host::bytemuck;
use vkfp_host::source::{Job, Language, Llvm};
use xtask::{Toolset, process};

/// A file of `programs/`.
macro_rules! source {
    ($name:literal) => {
        crate::Shader::new($name, include_str!(concat!("../programs/", $name)))
    };
}
pub(crate) use source;

#[derive(Clone, Debug, Hash)]
pub struct Shader {
    /// A file name, whose end says the language and the stage.
    pub name: String,
    text: String,
    by_hand: bool,
}

impl Shader {
    pub(crate) fn new(name: &str, text: &str) -> Self {
        Self { name: name.to_owned(), text: text.to_owned(), by_hand: false }
    }

    #[must_use]
    pub fn by_hand(self) -> Self {
        Self { by_hand: true, ..self }
    }

    pub fn full_screen() -> Self {
        source!("screen.vert")
    }

    pub fn is_fragment(&self) -> bool {
        self.name.ends_with(".frag")
    }

    pub fn is_kernel(&self) -> bool {
        self.name.ends_with(".cl")
    }

    pub fn language(&self) -> &'static str {
        match Language::of(self.name.as_ref()) {
            Some(Language::Slang) => "Slang",
            Some(Language::OpenClC) => "C",
            _ if self.is_fragment() => "GLSL fragment",
            _ => "GLSL",
        }
    }
}

fn headers() -> impl Iterator<Item = Shader> {
    let ours = vkfp_api::HEADERS.iter().map(|(name, text)| Shader::new(name, text));
    ours.chain([source!("common.glsl"), source!("common.slang"), source!("common.h")])
}

/// A folder of compiled shaders, each named by a hash of its sources. A compiler is fetched only for a missing one.
pub struct Modules(pub PathBuf);

impl Modules {
    pub fn words(&self, shader: &Shader) -> Result<Vec<u32>> {
        Ok(bytemuck::pod_collect_to_vec(&fs::read(self.file(shader)?)?))
    }

    pub fn file(&self, shader: &Shader) -> Result<PathBuf> {
        let mut hasher = DefaultHasher::new();
        headers().chain([shader.clone()]).for_each(|source| source.hash(&mut hasher));
        let form = if shader.by_hand { "twin" } else { "natural" };
        let path = self.0.join(format!("{}.{form}.{:08x}.spv", shader.name, hasher.finish() as u32));
        if !path.exists() {
            compile(shader, &path).with_context(|| format!("cannot compile {}", shader.name))?;
        }
        Ok(path)
    }
}

fn compile(shader: &Shader, module: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    for source in headers().chain([shader.clone()]) {
        xtask::cache::write(&scratch.path().join(source.name), source.text)?;
    }
    let (source, output) = (scratch.path().join(&shader.name), scratch.path().join("module.spv"));
    let language = Language::of(&source).context("its name says no language")?;
    let tools = match language {
        Language::Glsl | Language::Assembly => Toolset::Glslang16,
        Language::Slang => Toolset::Slang,
        Language::OpenClC | Language::OpenClCpp => Toolset::Llvm15,
    };
    let flags: &[_] = if shader.by_hand { &["-DHAND".into()] } else { &[] };
    for step in
        (Job { language, llvm: Llvm::V15, source: &source, output: &output, includes: &[scratch.path()], flags })
            .steps()
    {
        process::output(tools.command(step.program)?.args(step.arguments))?;
    }
    xtask::cache::write(module, fs::read(output)?)
}

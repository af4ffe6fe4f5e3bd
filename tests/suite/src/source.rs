//! Compiles shaders with stock compilers and the shipped headers.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use vkfp_host::bytemuck;
use vkfp_host::source::{Job, Language, Llvm};
use xtask::{Toolset, build, process};

use crate::scratch;

/// A shader and how to compile it. The end of its name says the language: `.comp`, `.frag`, `.slang`, `.spvasm`, `.cl`…
#[derive(Clone, Debug, Hash)]
pub struct Source {
    path: PathBuf,
    flags: Vec<OsString>,
    old_glslang: bool,
    glslc: bool,
    llvm: Llvm,
}

fn hash(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

impl Source {
    /// A relative path starts at the package under test.
    pub fn file(path: impl AsRef<Path>) -> Self {
        Self {
            path: path.as_ref().to_owned(),
            flags: Vec::new(),
            old_glslang: false,
            glslc: false,
            llvm: Llvm::default(),
        }
    }

    /// Text, as if it were in a file of this name.
    pub fn text(name: &str, text: &str) -> Self {
        let path = scratch().join(hash(text)).join(name);
        xtask::cache::write(&path, text).expect("cannot write to the scratch folder");
        Self::file(path)
    }

    #[must_use]
    pub fn flags(mut self, flags: &[impl AsRef<OsStr>]) -> Self {
        self.flags.extend(flags.iter().map(|flag| flag.as_ref().to_owned()));
        self
    }

    /// Takes glslang 12 and its SPIRV-Tools, in place of 16.
    #[must_use]
    pub fn glslang_12(self) -> Self {
        Self { old_glslang: true, ..self }
    }

    /// Compiles GLSL with `glslc`, whose flags differ.
    #[must_use]
    pub fn glslc(self) -> Self {
        Self { glslc: true, ..self }
    }

    #[must_use]
    pub fn llvm(self, llvm: Llvm) -> Self {
        Self { llvm, ..self }
    }

    #[track_caller]
    pub fn compile(&self) -> Vec<u32> {
        self.try_compile().unwrap_or_else(|error| panic!("{error:#}"))
    }

    /// The error holds all that the compiler printed.
    pub fn try_compile(&self) -> Result<Vec<u32>> {
        Ok(bytemuck::pod_collect_to_vec(&fs::read(self.compile_to_file()?)?))
    }

    /// Gives the module's path in the scratch folder. A test compiles each source once, however many processes ask.
    pub fn compile_to_file(&self) -> Result<PathBuf> {
        let text = fs::read(&self.path).with_context(|| format!("cannot read {}", self.path.display()))?;
        let module = scratch().join(hash((self, text)) + ".spv");
        if module.exists() {
            return Ok(module);
        }
        let language =
            Language::of(&self.path).with_context(|| format!("{} names no language", self.path.display()))?;
        let tools = match (language, self.llvm) {
            (Language::Glsl | Language::Assembly, _) if self.old_glslang => Toolset::Glslang12,
            (Language::Glsl | Language::Assembly, _) => Toolset::Glslang16,
            (Language::Slang, _) => Toolset::Slang,
            (_, Llvm::V15) => Toolset::Llvm15,
            (_, Llvm::V22) => Toolset::Llvm22,
        };
        let (draft, include) = (module.with_extension("draft.spv"), build::workspace().join("api/include"));
        let job = Job {
            language,
            llvm: self.llvm,
            source: &self.path,
            output: &draft,
            includes: &[&include],
            flags: &self.flags,
        };
        for step in if self.glslc { vec![job.glslc()] } else { job.steps() } {
            process::output(tools.command(step.program)?.args(step.arguments))?;
        }
        fs::rename(draft, &module)?;
        Ok(module)
    }
}

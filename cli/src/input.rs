//! Reads a module: binary SPIR-V, the IR's text form, or source that the user's compiler turns into SPIR-V.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use vkfp_compiler::Input;
use vkfp_host::source::{Job, Language, Llvm};
use vkfp_ir::{EntryPoint, Module, limits, spv};

use crate::{install, tool};

/// How source files are compiled.
#[derive(clap::Args)]
#[command(next_help_heading = "Source files")]
pub struct SourceArguments {
    /// Search this folder for headers, ahead of vkfp's own
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    define: Vec<String>,
    /// Pass a flag to the compiler, such as `-X -g`
    #[arg(short = 'X', value_name = "FLAG", allow_hyphen_values = true)]
    flag: Vec<OsString>,
    /// Compile OpenCL with this version of clang
    #[arg(long, value_name = "VERSION", value_parser = ["15", "22"], default_value = "15")]
    llvm: String,
}

/// A module, and the file that it came from.
pub struct Program {
    pub path: PathBuf,
    code: Code,
}

enum Code {
    /// In this machine's byte order.
    Spirv(Vec<u32>),
    Text(String),
}

impl Program {
    pub fn load(path: &Path, source: &SourceArguments) -> Result<Self> {
        let code = read(path).and_then(|bytes| match Language::of(path) {
            Some(language) if words(&bytes).is_none() => decode(compile(path, &bytes, language, source)?, path),
            _ => decode(bytes, path),
        });
        Ok(Self { path: path.to_owned(), code: code.with_context(|| path.display().to_string())? })
    }

    pub fn input(&self) -> Input<'_> {
        match &self.code {
            Code::Spirv(words) => Input::Spirv(words),
            Code::Text(text) => Input::Text(text),
        }
    }

    /// Refuses IR text.
    pub fn words(&self) -> Result<&[u32]> {
        match &self.code {
            Code::Spirv(words) => Ok(words),
            Code::Text(_) => self.named(Err(anyhow::anyhow!("this is IR text, and SPIR-V is needed here"))),
        }
    }

    /// As the compiler takes a library.
    pub fn shared_words(&self) -> Result<Arc<[u32]>> {
        self.words().map(Arc::from)
    }

    /// The module as it is written, with no pass run.
    pub fn read(&self) -> Result<Module> {
        self.named(match &self.code {
            Code::Spirv(words) => vkfp_frontend::read(words),
            Code::Text(text) => vkfp_ir::text::parse(text).and_then(|module| vkfp_ir::verify(&module).map(|()| module)),
        })
    }

    /// Puts the file's name before an error.
    pub fn named<T>(&self, result: Result<T, impl Into<anyhow::Error>>) -> Result<T> {
        result.map_err(|error| error.into().context(self.path.display().to_string()))
    }
}

/// The entry point of this name, or the only one.
pub fn entry_point<'a>(module: &'a Module, name: Option<&str>) -> Result<&'a EntryPoint> {
    let mut fitting = module.entry_points.iter().filter(|entry| name.is_none_or(|name| entry.name == name));
    let all = module.entry_points.iter().map(|entry| format!("`{}` ({:?})", entry.name, entry.model));
    let all = all.collect::<Vec<_>>().join(", ");
    match (fitting.next(), fitting.next(), name) {
        (Some(entry), None, _) => Ok(entry),
        _ if all.is_empty() => bail!("the module has no entry point"),
        (None, _, Some(name)) => bail!("no entry point is called `{name}`; the module has {all}"),
        _ => bail!("--entry must name exactly one of {all}"),
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let (mut bytes, limit) = (Vec::new(), limits::MODULE_WORDS * 4);
    File::open(path)?.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= limit, "the file is larger than the limit of {} MiB", limit >> 20);
    ensure!(!bytes.is_empty(), "the file is empty");
    Ok(bytes)
}

/// The whole words of a file that starts as SPIR-V does, in either byte order.
fn words(bytes: &[u8]) -> Option<Vec<u32>> {
    let (chunks, _) = bytes.as_chunks();
    let orders: [fn([u8; 4]) -> u32; 2] = [u32::from_le_bytes, u32::from_be_bytes];
    let order =
        orders.into_iter().find(|order| chunks.first().is_some_and(|&first| order(first) == spv::MAGIC_NUMBER))?;
    Some(chunks.iter().copied().map(order).collect())
}

fn decode(bytes: Vec<u8>, path: &Path) -> Result<Code> {
    if let Some(words) = words(&bytes) {
        ensure!(bytes.len().is_multiple_of(4), "word {}: the file is cut short in the middle of a word", words.len());
        return Ok(Code::Spirv(words));
    }
    ensure!(path.extension().is_none_or(|end| end != "spv"), "word 0: not SPIR-V, which starts with 0x07230203");
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    text.map(Code::Text).context("word 0: not SPIR-V, which starts with 0x07230203, and not IR text in UTF-8")
}

fn compile(path: &Path, text: &[u8], language: Language, arguments: &SourceArguments) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let (headers, output) = (folder.path().join("include"), folder.path().join("module.spv"));
    install::write_headers(&headers)?;
    // The leading `./` keeps a name that starts with `-` from reading as a flag.
    let mut source =
        if path.as_os_str().as_encoded_bytes().starts_with(b"-") { Path::new(".").join(path) } else { path.into() };
    let home = std::path::absolute(path)?.with_file_name("");
    // The compilers refuse a byte order mark, and an extension in capitals.
    let unmarked = text.strip_prefix("\u{feff}".as_bytes());
    let usual = path.with_extension(path.extension().unwrap_or_default().to_ascii_lowercase());
    if unmarked.is_some() || usual != path {
        source = folder.path().join(usual.file_name().unwrap_or_default());
        std::fs::write(&source, unmarked.unwrap_or(text))?;
    }
    let includes: Vec<_> = arguments.include.iter().chain([&home, &headers]).map(PathBuf::as_path).collect();
    let defines = arguments.define.iter().map(|define| format!("-D{define}").into());
    let llvm = if arguments.llvm == "22" { Llvm::V22 } else { Llvm::V15 };
    // llvm-spirv-15 refuses much optimized code, even `x / y` beside `x % y`. vkfp and the driver optimize anyway.
    let is_fragile = llvm == Llvm::V15 && matches!(language, Language::OpenClC | Language::OpenClCpp);
    let level = is_fragile.then(|| "-O0".into());
    let flags: Vec<_> = level.into_iter().chain(defines).chain(arguments.flag.iter().cloned()).collect();
    for step in (Job { language, llvm, source: &source, output: &output, includes: &includes, flags: &flags }).steps() {
        tool::call(step.program, &step.arguments)?;
    }
    read(&output).context("the compiler wrote no module")
}

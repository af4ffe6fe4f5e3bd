//! How stock compilers turn each language into SPIR-V that the layer takes.

use std::ffi::OsString;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    Glsl,
    Slang,
    Assembly,
    OpenClC,
    OpenClCpp,
}

/// The two ways from OpenCL to SPIR-V.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Llvm {
    /// `clang-15` and `llvm-spirv-15`.
    #[default]
    V15,
    /// `clang-22` and `llc-22`.
    V22,
}

const GLSL_STAGES: &[&str] = &[
    "comp", "vert", "frag", "geom", "tesc", "tese", "task", "mesh", "rgen", "rint", "rahit", "rchit", "rmiss", "rcall",
];

impl Language {
    /// The language that a file's name says.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "slang" => Some(Self::Slang),
            "spvasm" => Some(Self::Assembly),
            "cl" => Some(Self::OpenClC),
            "clcpp" => Some(Self::OpenClCpp),
            other => (other == "glsl" || GLSL_STAGES.contains(&other)).then_some(Self::Glsl),
        }
    }
}

/// One source file to compile.
#[derive(Clone, Copy, Debug)]
pub struct Job<'a> {
    pub language: Language,
    pub llvm: Llvm,
    pub source: &'a Path,
    /// Intermediate files go beside it.
    pub output: &'a Path,
    pub includes: &'a [&'a Path],
    /// More flags for the first program, which win over the usual ones.
    pub flags: &'a [OsString],
}

/// A program, by name, and its arguments.
#[derive(Clone, Debug)]
pub struct Step {
    pub program: &'static str,
    pub arguments: Vec<OsString>,
}

const POINTERS: &str = "--spirv-ext=+SPV_INTEL_function_pointers";
/// llvm-spirv-15 refuses some of what the vectorizers make.
const SPIR: &[&str] = &["-target", "spir64", "-Xclang", "-no-opaque-pointers", "-fno-vectorize", "-fno-slp-vectorize"];

impl Job<'_> {
    /// The programs to run, in order.
    pub fn steps(&self) -> Vec<Step> {
        let target = self.unless_flag("--target-env", &["--target-env", "vulkan1.2"]);
        match self.language {
            Language::Glsl => vec![self.first("glslangValidator", &[&["-V", "--quiet"], target].concat(), self.output)],
            Language::Assembly => vec![Self { includes: &[], ..*self }.first("spirv-as", target, self.output)],
            // Slang's optimizer refuses function pointers, and its checks refuse recursion.
            Language::Slang => {
                let usual = ["-target", "spirv", "-O0", "-disable-non-essential-validations"];
                vec![self.first("slangc", &usual, self.output)]
            }
            Language::OpenClC => self.kernel("-cl-std=CL2.0"),
            Language::OpenClCpp => self.kernel("-cl-std=CLC++2021"),
        }
    }

    /// The one step for GLSL with shaderc's front end.
    pub fn glslc(&self) -> Step {
        self.first("glslc", &["--target-env=vulkan1.2"], self.output)
    }

    fn kernel(&self, standard: &str) -> Vec<Step> {
        let bitcode = self.output.with_extension("bc");
        let level =
            self.flags.iter().flat_map(|flag| flag.to_str()).rfind(|flag| flag.starts_with("-O")).unwrap_or("-O2");
        let (clang, target, translator, options): (_, &[_], _, &[_]) = match self.llvm {
            Llvm::V15 => ("clang-15", SPIR, "llvm-spirv-15", &[POINTERS]),
            Llvm::V22 => ("clang-22", &["-target", "spirv64"], "llc-22", &[POINTERS, level, "-filetype=obj"]),
        };
        let first = self.first(
            clang,
            &[&[level], target, &[standard, "-fno-discard-value-names", "-emit-llvm", "-c"]].concat(),
            &bitcode,
        );
        let arguments = options.iter().map(OsString::from).chain([bitcode.into(), "-o".into(), self.output.into()]);
        vec![first, Step { program: translator, arguments: arguments.collect() }]
    }

    fn first(&self, program: &'static str, usual: &[&str], output: &Path) -> Step {
        let mut arguments: Vec<OsString> = usual.iter().map(OsString::from).collect();
        arguments.extend(self.includes.iter().map(|folder| OsString::from_iter(["-I".as_ref(), folder.as_os_str()])));
        arguments.extend_from_slice(self.flags);
        arguments.extend([self.source.into(), "-o".into(), output.into()]);
        Step { program, arguments }
    }

    fn unless_flag<'a>(&self, flag: &str, usual: &'a [&'a str]) -> &'a [&'a str] {
        if self.flags.iter().any(|given| given == flag) { &[] } else { usual }
    }
}

//! `vkfp run`: runs a compute shader or a kernel, through the layer or on the interpreter.

mod buffers;
mod device;
mod interface;
mod interpreter;
mod kernel;
mod picture;

use anyhow::{Context, Result, bail, ensure};
use vkfp_compiler::Stack;

use self::buffers::Buffer;
use self::interface::{Descriptor, Interface};
use crate::input::Program;
use crate::lowering::{Constant, ShaderArguments};
use crate::numbers;
use crate::output::Draft;

#[derive(clap::Args)]
pub struct Arguments {
    /// A buffer, at the next binding of set 0 unless it starts with `SET.BINDING@`
    ///
    /// SOURCE is a file, `zero:BYTES`, a list such as `u32:1,2,3`, `i32:-1` or `f32:0.5`, or a picture such as
    /// `640x480:XR24`. With `=OUT` it is saved after the run: a picture as a PNG, any other as its bytes.
    /// `=-` prints its words.
    #[arg(short, long, value_name = "SOURCE[=OUT]", verbatim_doc_comment)]
    buffer: Vec<String>,
    /// Push constants, as words: 7, 0x10, -1, 1.5, or @K for the address of buffer K
    #[arg(short, long, value_name = "WORD,...", value_delimiter = ',', allow_hyphen_values = true)]
    push: Vec<String>,
    /// An argument of a kernel, by its name or its number
    ///
    /// A pointer takes what --buffer does, or `null`. A `local` pointer takes its size in bytes. Any other argument
    /// takes its numbers in order, such as `1,0.5,2`, or `@FILE` for its bytes.
    #[arg(short, long, value_name = "NAME=VALUE", conflicts_with_all = ["buffer", "push"], verbatim_doc_comment)]
    arg: Vec<String>,
    /// The workgroup size of a kernel that requires none [default: 1]
    #[arg(short, long, value_name = "X[,Y[,Z]]", value_parser = numbers::extent)]
    workgroup_size: Option<[u32; 3]>,
    /// The number of workgroups [default: enough to cover the first picture, else 1]
    #[arg(short, long, value_name = "X[,Y[,Z]]", value_parser = numbers::extent)]
    groups: Option<[u32; 3]>,
    #[command(flatten)]
    device: device::Arguments,
    #[command(flatten)]
    interpreter: interpreter::Arguments,
    #[command(flatten)]
    shader: ShaderArguments,
}

/// One dispatch, whatever runs it.
struct Launch {
    program: Program,
    libraries: Vec<Program>,
    entry: String,
    stack: Option<Stack>,
    constants: Vec<Constant>,
    groups: [u32; 3],
    /// Each with the descriptor that names it, if one does.
    buffers: Vec<(Buffer, Option<Descriptor>)>,
    push: Block,
    /// These take the place of `push`.
    kernel: Option<kernel::Values>,
}

impl Launch {
    /// The push constants, and the uniform buffer for a kernel's other arguments, which may be empty.
    fn blocks(&self, max_push_constants_size: u32) -> Result<[Block; 2]> {
        let given = || Ok([self.push.clone(), Block::default()]);
        self.kernel.as_ref().map_or_else(given, |values| values.blocks(max_push_constants_size))
    }
}

/// Bytes, some of which are the addresses of buffers.
#[derive(Clone, Debug, Default)]
struct Block {
    bytes: Vec<u8>,
    /// A byte offset, and the index of the buffer whose address goes there.
    addresses: Vec<(usize, usize)>,
}

impl Block {
    fn resolve(&self, address_of: impl Fn(usize) -> Result<u64>) -> Result<Vec<u8>> {
        let mut bytes = self.bytes.clone();
        for &(offset, buffer) in &self.addresses {
            bytes[offset..offset + 8].copy_from_slice(&address_of(buffer)?.to_le_bytes());
        }
        Ok(bytes)
    }

    /// Appends a word, or an address at the next multiple of 8.
    fn push(&mut self, text: &str, buffer_count: usize) -> Result<()> {
        match text.trim().strip_prefix('@') {
            None => self.bytes.extend(numbers::word(text)?.to_le_bytes()),
            Some(index) => {
                let (index, offset) = (numbers::count(index)? as usize, self.bytes.len().next_multiple_of(8));
                ensure!(index < buffer_count, "there is no buffer {index}: {buffer_count} are given, counted from 0");
                self.addresses.push((offset, index));
                self.bytes.resize(offset + 8, 0);
            }
        }
        Ok(())
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let launch = plan(arguments)?;
    let outputs =
        || launch.buffers.iter().map(|(buffer, _)| buffer).enumerate().filter(|(_, buffer)| buffer.output.is_some());
    // Finds a path that cannot be written before the run, which may be long.
    outputs().flat_map(|(_, buffer)| &buffer.output).try_for_each(|path| Draft::new(path, &[]).map(drop))?;
    let results = launch.program.named(if arguments.interpreter.interpret {
        interpreter::run(&launch, &arguments.interpreter)
    } else {
        device::run(&launch, &arguments.device)
    })?;
    let drafts = outputs().filter_map(|(index, buffer)| buffer.draft(&results[index]).transpose());
    drafts.collect::<Result<Vec<_>>>()?.into_iter().try_for_each(Draft::commit)
}

fn plan(arguments: &Arguments) -> Result<Launch> {
    let shader = &arguments.shader;
    let (program, libraries) = (shader.load()?, shader.load_libraries()?);
    let (module, mut constants) = (program.read()?, shader.constants(&program, &libraries)?);
    let mut interface = program.named(Interface::of(&module, shader.entry.as_deref(), &constants))?;
    for library in &libraries {
        library.named(interface.add_descriptors(&library.read()?))?;
    }

    let mut buffers = buffers::parse_all(&arguments.buffer)?;
    let mut kernel = None;
    if vkfp_frontend::kernel::is_kernel(&module) {
        let layout = program.named(kernel::layout(&module, &interface.entry, u32::MAX))?;
        constants.extend(program.named(kernel::workgroup_size(&layout, arguments.workgroup_size))?);
        interface.workgroup_size = arguments.workgroup_size.unwrap_or(interface.workgroup_size);
        if arguments.push.is_empty() {
            kernel = Some(program.named(kernel::Values::parse(
                module,
                &layout,
                &arguments.arg,
                &mut buffers,
                &mut constants,
            ))?);
        }
    } else if !arguments.arg.is_empty() || arguments.workgroup_size.is_some() {
        bail!("{}: --arg and --workgroup-size are for kernels, and this is a shader", program.path.display());
    }
    if let Some((set, binding)) =
        interface.descriptors.keys().find(|&&at| buffers.iter().all(|buffer| buffer.place != at))
    {
        bail!("{}: the shader has set {set}, binding {binding}, and no --buffer is there", program.path.display());
    }
    let mut push = Block::default();
    for word in &arguments.push {
        push.push(word, buffers.len()).with_context(|| format!("--push {word}"))?;
    }
    let covering = buffers.iter().find_map(|buffer| buffer.picture).map(|picture| {
        let [x, y, _] = interface.workgroup_size.map(|side| side.max(1));
        [picture.width.div_ceil(x), picture.height.div_ceil(y), 1]
    });
    let groups = arguments.groups.or(covering).unwrap_or([1; 3]);
    let descriptors: Vec<_> = buffers.iter().map(|buffer| interface.descriptors.get(&buffer.place).copied()).collect();
    let buffers = buffers.into_iter().zip(descriptors).collect();
    Ok(Launch {
        program,
        libraries,
        entry: interface.entry,
        stack: shader.stack(),
        constants,
        groups,
        buffers,
        push,
        kernel,
    })
}

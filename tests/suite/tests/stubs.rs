//! Makes modules with function pointers and recursion from stock GLSL, with none of vkfp's headers or code.
//!
//! The GLSL declares stubs, and their calls are rewritten:
//!
//! ```text
//! uint addr_F()                  the address of F
//! T icall_X(const uint p, ...)   an indirect call through p
//! T rec_F(...)                   a direct call of F, which may close a cycle
//! ```

use std::collections::{HashMap, HashSet, VecDeque};

use vkfp_suite::xtask::process;
use vkfp_suite::{Source, Toolset, assemble};

/// Rewrites a shader. Gives it with its blocks in glslang's order, and with the arms of every branch interleaved.
pub fn rewrite(source: Source) -> [Vec<u32>; 2] {
    let module = source.flags(&["--keep-uncalled"]).compile_to_file().unwrap();
    let mut disassembler = Toolset::Glslang16.command("spirv-dis").unwrap();
    let text = process::output(disassembler.args(["--raw-id", "--no-header", "--no-indent"]).arg(module)).unwrap();
    let lines: Vec<Line> = text.lines().map(|line| line.split(' ').collect()).collect();
    [false, true].map(|interleave| assemble(&Module::new(&lines).text(interleave)))
}

type Line<'a> = Vec<&'a str>;

fn opcode<'a>(line: &Line<'a>) -> &'a str {
    if line.get(1) == Some(&"=") { line[2] } else { line[0] }
}

struct Module<'a> {
    head: &'a [Line<'a>],
    functions: Vec<&'a [Line<'a>]>,
    /// Each function's id and source name.
    names: Vec<(&'a str, &'a str)>,
}

impl<'a> Module<'a> {
    fn new(lines: &'a [Line<'a>]) -> Self {
        let (head, body) = lines.split_at(lines.iter().position(|line| opcode(line) == "OpFunction").unwrap());
        let functions: Vec<_> = body.split_inclusive(|line| opcode(line) == "OpFunctionEnd").collect();
        let name = |id| {
            head.iter().find(|line| line.starts_with(&["OpName", id])).unwrap()[2].split(['"', '(']).nth(1).unwrap()
        };
        let names = functions.iter().map(|function| (function[0][0], name(function[0][0]))).collect();
        Self { head, functions, names }
    }

    /// The kind of stub that a function is, and the id of the function that it names.
    fn stub(&self, id: &str) -> Option<(&'a str, &'a str)> {
        let (kind, target) = self.names.iter().find(|(other, _)| *other == id)?.1.split_once('_')?;
        let target = self.names.iter().find(|(_, name)| *name == target).map_or("", |(id, _)| id);
        ["addr", "icall", "rec"].contains(&kind).then_some((kind, target))
    }

    fn rewritten(&self, line: &Line<'_>) -> String {
        let [result, "=", "OpFunctionCall", ty, callee, arguments @ ..] = &line[..] else { return line.join(" ") };
        let arguments = arguments.join(" ");
        match self.stub(callee) {
            Some(("addr", target)) => format!("{result} = OpCopyObject {ty} {target}_ptr"),
            Some(("icall", _)) => format!("{result} = OpFunctionPointerCallINTEL {ty} {arguments}"),
            Some((_, target)) => format!("{result} = OpFunctionCall {ty} {target} {arguments}"),
            None => line.join(" "),
        }
    }

    fn text(&self, interleave: bool) -> String {
        let (stubs, kept): (Vec<&[Line]>, _) =
            self.functions.iter().partition(|function| self.stub(function[0][0]).is_some());
        let gone: HashSet<_> = stubs.iter().copied().flatten().map(|line| line[0]).collect();
        let head =
            self.head.iter().filter(|line| !(matches!(line[0], "OpName" | "OpDecorate") && gone.contains(line[1])));
        let mut lines: Vec<_> = head.map(|line| line.join(" ")).collect();
        for stub in &stubs {
            if let Some(("addr", target)) = self.stub(stub[0][0]) {
                lines.push(format!("{target}_ptr = OpConstantFunctionPointerINTEL {} {target}", stub[0][3]));
            }
        }
        for function in kept {
            let ordered = if interleave { breadth_first(function) } else { function.to_vec() };
            lines.extend(ordered.iter().map(|line| self.rewritten(line)));
        }
        if lines.iter().any(|line| line.contains("INTEL")) {
            let after_capabilities = lines.iter().take_while(|line| line.starts_with("OpCapability")).count();
            let declaration = "OpCapability FunctionPointersINTEL\nOpExtension \"SPV_INTEL_function_pointers\"";
            lines.insert(after_capabilities, declaration.into());
        }
        lines.join("\n")
    }
}

/// Dominators still come first, which is all that SPIR-V asks.
fn breadth_first<'a>(function: &[Line<'a>]) -> Vec<Line<'a>> {
    let (end, rest) = function.split_last().unwrap();
    let pieces: Vec<_> = rest.chunk_by(|_, next| opcode(next) != "OpLabel").collect();
    let mut blocks: HashMap<_, _> = pieces[1..].iter().map(|&block| (block[0][0], block)).collect();
    let (mut ordered, mut queue) = (pieces[0].to_vec(), VecDeque::from([pieces[1][0][0]]));
    while let Some(label) = queue.pop_front() {
        if let Some(block) = blocks.remove(label) {
            ordered.extend_from_slice(block);
            queue.extend(block.last().unwrap().iter().rev());
        }
    }
    let unreachable = pieces[1..].iter().filter(|block| blocks.contains_key(block[0][0]));
    ordered.extend(unreachable.copied().flatten().chain([end]).cloned());
    ordered
}

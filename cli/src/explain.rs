//! `vkfp explain`: says what the compiler made of each call, and what the stack holds.

use std::collections::BTreeMap;

use anyhow::Result;
use clap::ValueEnum;
use serde_json::json;
use vkfp_compiler::report::{CallSite, Frame};
use vkfp_compiler::{FaultSite, Options, Report};
use vkfp_frontend::kernel::Layout;

use crate::lowering::{DeviceArguments, ShaderArguments};
use crate::{layout, output};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(short, long, value_enum, ignore_case = true, default_value_t = Format::Text)]
    format: Format,
    /// Short for `--format dot`
    #[arg(long, conflicts_with_all = ["format", "json"])]
    dot: bool,
    /// Short for `--format json`
    #[arg(long, conflicts_with = "format")]
    json: bool,
    #[command(flatten)]
    shader: ShaderArguments,
    #[command(flatten)]
    device: DeviceArguments,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    /// The call graph, for Graphviz
    Dot,
    Json,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let program = arguments.shader.load()?;
    let options = Options { explain: true, ..arguments.device.apply(arguments.shader.options(&program)?) };
    let report = program.named(vkfp_compiler::compile(program.input(), &options))?.report;
    let kernels = layout::of(&program, &options)?;
    output::print(match (arguments.format, arguments.dot, arguments.json) {
        (Format::Dot, ..) | (_, true, _) => dot(&report),
        (Format::Json, ..) | (.., true) => format!("{:#}\n", json(&report, &kernels)),
        _ => text(&report, &kernels),
    })
}

/// Names come from the module, so a terminal or Graphviz must not act on them.
fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() }).collect()
}

fn text(report: &Report, kernels: &[Layout]) -> String {
    let mut lines = vec![format!("Stack: {} bytes per invocation", report.stack_size + report.variable_stack_size)];
    let mut section = |title: &str, entries: Vec<String>| {
        if !entries.is_empty() {
            lines.extend([String::new(), title.to_owned()]);
            lines.extend(entries.iter().map(|entry| format!("  {}", printable(entry))));
        }
    };
    section("Kernels", kernels.iter().flat_map(layout::lines).collect());
    section("Calls", report.calls.iter().flat_map(call_lines).collect());
    section("Frames", report.frames.iter().map(frame_line).collect());
    section("Pointer values", report.pointers.iter().map(|(name, value)| format!("{name} = {value}")).collect());
    section("Possible faults", report.faults.iter().map(FaultSite::message).collect());
    section("Warnings", report.warnings.clone());
    lines.join("\n") + "\n"
}

fn call_lines(call: &CallSite) -> [String; 3] {
    let kind = match (call.indirect, call.uniform) {
        (false, _) => "direct",
        (true, true) => "indirect, uniform",
        (true, false) => "indirect, may diverge",
    };
    let targets = if call.targets.is_empty() { "none".to_owned() } else { call.targets.join(", ") };
    [format!("{}: {kind}", call.place), format!("  targets: {targets}"), format!("  lowering: {}", call.lowering)]
}

fn frame_line(frame: &Frame) -> String {
    let contents = if frame.contents.is_empty() { String::new() } else { format!(": {}", frame.contents.join(", ")) };
    format!("{}: {} bytes{contents}", frame.place, frame.bytes)
}

/// One edge for each caller, target and kind of call. Indirect calls are dashed.
fn dot(report: &Report) -> String {
    let quoted = |name: &str| printable(name).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    let mut edges = BTreeMap::new();
    for call in &report.calls {
        for target in &call.targets {
            *edges.entry((&call.caller, target, call.indirect)).or_insert(0) += 1;
        }
    }
    let mut frames = BTreeMap::new();
    for frame in &report.frames {
        let largest = frames.entry(&frame.function).or_insert(0);
        *largest = frame.bytes.max(*largest);
    }
    let nodes =
        frames.iter().map(|(name, bytes)| format!("  \"{0}\" [label=\"{0}\\n{bytes} bytes\"];\n", quoted(name)));
    let edges = edges.iter().map(|(&(caller, target, indirect), &sites)| {
        let style = if indirect { "dashed" } else { "solid" };
        let label = if sites > 1 { format!(", label=\"{sites} sites\"") } else { String::new() };
        format!("  \"{}\" -> \"{}\" [style={style}{label}];\n", quoted(caller), quoted(target))
    });
    format!("digraph calls {{\n  node [shape=box];\n{}}}\n", nodes.chain(edges).collect::<String>())
}

fn json(report: &Report, kernels: &[Layout]) -> serde_json::Value {
    let calls = report.calls.iter().map(|CallSite { caller, place, indirect, targets, uniform, lowering }| {
        json!({
            "caller": caller, "place": place, "indirect": indirect,
            "targets": targets, "uniform": uniform, "lowering": lowering,
        })
    });
    let frames = report.frames.iter().map(|Frame { function, place, bytes, contents }| {
        json!({ "function": function, "place": place, "bytes": bytes, "contents": contents })
    });
    let pointers = report.pointers.iter().map(|(name, value)| json!({ "function": name, "value": value }));
    json!({
        "stackSize": report.stack_size + report.variable_stack_size,
        "kernels": kernels.iter().map(layout::json).collect::<Vec<_>>(),
        "calls": calls.collect::<Vec<_>>(),
        "frames": frames.collect::<Vec<_>>(),
        "pointers": pointers.collect::<Vec<_>>(),
        "faults": report.faults.iter().map(FaultSite::message).collect::<Vec<_>>(),
        "warnings": report.warnings,
    })
}

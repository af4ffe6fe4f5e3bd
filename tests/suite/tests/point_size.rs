//! Lowering neither drops a store to `PointSize` nor makes it unconditional.

use std::collections::{HashMap, HashSet};

use vkfp_compiler::{Input, Stack};
use vkfp_suite::host::{Options, Raster, Stage, vk};
use vkfp_suite::{Driver, Source, disassemble, on, open, validate};

use crate::stubs;

const WHITE: &str = "#version 460\nlayout(location = 0) out uint color;\nvoid main() { color = 1u; }";

fn vertex_shader() -> Vec<u32> {
    let [words, _] = stubs::rewrite(Source::file("cases/point_size.vert"));
    words
}

#[test]
fn the_store_stays_on_one_path() {
    let options = vkfp_compiler::Options { stack: Some(Stack::Depth(3)), ..Default::default() };
    let lowered = vkfp_compiler::compile(Input::Spirv(&vertex_shader()), &options).unwrap().words;
    validate(&lowered);
    let text = disassemble(&lowered);
    let lines: Vec<Vec<_>> = text.lines().map(|line| line.split(' ').collect()).collect();

    // Member 1 of gl_PerVertex, the only output block.
    let is_output = |id: &str| lines.iter().any(|line| line[0] == id && line.ends_with(&["Output"]));
    let points =
        |line: &[&str]| matches!(line, [_, "=", "OpAccessChain", _, base, "%int_1" | "%uint_1"] if is_output(base));
    let pointers: HashSet<_> = lines.iter().filter(|line| points(line)).map(|line| line[0]).collect();
    let (mut block, mut stores, mut edges, mut returns) = ("", HashSet::new(), HashMap::new(), HashSet::new());
    let mut firsts = Vec::new();
    for (previous, line) in lines.iter().zip(&lines[1..]) {
        match line[..] {
            [label, "=", "OpLabel"] => {
                block = label;
                firsts.extend(previous.get(2).filter(|op| op.starts_with("OpFunction")).map(|_| label));
            }
            ["OpStore", pointer, value] if pointers.contains(pointer) => {
                assert_eq!(value, "%float_4", "the store must be the shader's own:\n{text}");
                stores.insert(block);
            }
            [_, "=", "OpLoad", _, pointer] => assert!(!pointers.contains(pointer), "a load was added:\n{text}"),
            ["OpBranch" | "OpBranchConditional" | "OpSwitch", ref targets @ ..] => drop(edges.insert(block, targets)),
            ["OpReturn" | "OpReturnValue", ..] => drop(returns.insert(block)),
            _ => {}
        }
    }
    assert!(!stores.is_empty(), "the store was dropped:\n{text}");
    for first in firsts {
        let (mut seen, mut next) = (HashSet::new(), vec![first]);
        while let Some(block) = next.pop() {
            if !stores.contains(block) && seen.insert(block) {
                next.extend(edges.get(block).copied().unwrap_or_default());
            }
        }
        assert!(!seen.is_disjoint(&returns), "every path stores:\n{text}");
    }
}

#[test]
fn the_points_have_their_size() {
    let (vertex, fragment) = (vertex_shader(), Source::text("white.frag", WHITE).compile());
    on(&Driver::CPU, |_| {
        let gpu = open(Options::default());
        let (target, bindings) = (gpu.image([16, 16], vk::Format::R32_UINT).unwrap(), gpu.bind(&[]).unwrap());
        let [vertex, fragment] = [&vertex, &fragment].map(|words| gpu.module(words).unwrap());
        let stages = [Stage::vertex(&vertex).max_depth(3), Stage::fragment(&fragment)];
        let raster = Raster { topology: vk::PrimitiveTopology::POINT_LIST, ..Raster::triangles(target.format()) };
        gpu.graphics(&stages, &bindings, raster).unwrap().draw(&bindings, &target, 4, &[]).unwrap();
        let covered = |at: u32| (2..6).contains(&(at % 16)) && (2..6).contains(&(at / 16 % 8));
        assert_eq!(target.read::<u32>().unwrap(), Vec::from_iter((0..256).map(|at| u32::from(covered(at)))));
    });
}

//! The programs, and how much work each is given.

use serde::{Deserialize, Serialize};

use crate::modules::source;
use crate::{Shader, dispatch, inputs};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Set {
    /// The compiler was tuned on these.
    Tuning,
    /// Written after the tuning, to show how far it carries.
    HeldOut,
    /// Generated tables of small functions.
    Dispatch,
    /// Kernels without calls, against the same shaders in GLSL.
    Kernels,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub name: String,
    pub set: Set,
    pub natural: Shader,
    pub twin: Shader,
    /// Whether the natural form has a call cycle.
    pub recursive: bool,
    /// Workgroups of 64, or rows of 64 pixels, on a CPU driver.
    pub groups: u32,
    pub size: u32,
    /// How far an output may lie from the twin's, where the two add floats in different orders.
    pub tolerance: u32,
    pub input: fn() -> Vec<[u32; 4]>,
    /// For a kernel, which declares no stack of its own.
    pub depth: Option<u32>,
}

impl Program {
    /// Whether drivers compile it quickly enough for a smoke test.
    pub fn is_small(&self) -> bool {
        self.set != Set::Dispatch || self.name == "dispatch-8x1"
    }

    /// The twin is the same source with `HAND` defined.
    pub(crate) fn new(set: Set, natural: Shader, groups: u32, size: u32) -> Self {
        let name = natural.name.split('.').next().unwrap_or_default().to_owned();
        let twin = natural.clone().by_hand();
        Self { name, set, natural, twin, recursive: true, groups, size, tolerance: 0, input: inputs::none, depth: None }
    }
}

pub fn programs() -> Vec<Program> {
    let tuning = |shader, groups, size| Program::new(Set::Tuning, shader, groups, size);
    let held_out = |shader, groups, size| Program::new(Set::HeldOut, shader, groups, size);
    let mut programs = vec![
        Program { input: inputs::sphere_hierarchy, tolerance: 2, ..tuning(source!("bvh.comp"), 64, 2) },
        Program { tolerance: 20, ..tuning(source!("raytracer.comp"), 64, 4) },
        Program { input: inputs::solids, tolerance: 5, ..tuning(source!("csg.frag"), 64, 24) },
        tuning(source!("queens.slang"), 4, 2),
        Program { twin: source!("quicksort.comp").by_hand(), depth: Some(32), ..tuning(source!("quicksort.cl"), 8, 4) },
        Program { input: inputs::bytecode, recursive: false, ..tuning(source!("bytecode.comp"), 16, 512) },
        Program { tolerance: 2, ..tuning(source!("bezier.comp"), 16, 2) },
        Program { input: inputs::layers, recursive: false, tolerance: 2, ..tuning(source!("layers.frag"), 64, 8) },
        Program { input: inputs::kd_tree, tolerance: 2, ..tuning(source!("kdtree.slang"), 16, 8) },
        Program {
            twin: source!("formula.comp").by_hand(),
            input: inputs::formulas,
            depth: Some(16),
            ..tuning(source!("formula.cl"), 16, 8)
        },
        tuning(source!("negamax.comp"), 4, 2),
        Program { input: inputs::quadtree, tolerance: 2, ..tuning(source!("gravity.comp"), 64, 1) },
        Program { tolerance: 2, ..held_out(source!("simpson.comp"), 16, 4) },
        Program { tolerance: 2, ..held_out(source!("branches.frag"), 64, 1) },
        Program { input: inputs::mirrors, tolerance: 20, ..held_out(source!("mirrors.frag"), 64, 8) },
        Program { input: inputs::items, ..held_out(source!("knapsack.slang"), 8, 1) },
        Program {
            twin: source!("mergesort.comp").by_hand(),
            depth: Some(5),
            ..held_out(source!("mergesort.cl"), 16, 4)
        },
        Program { input: inputs::quadtree, ..held_out(source!("neighbours.comp"), 64, 1) },
    ];
    programs.extend([(8, 1), (64, 1), (512, 1), (8, 8), (64, 8)].map(|(targets, sites)| Program {
        recursive: false,
        ..Program::new(Set::Dispatch, dispatch::shader(targets, sites), 16, 256)
    }));
    programs.extend(crate::kernels::programs());
    programs
}

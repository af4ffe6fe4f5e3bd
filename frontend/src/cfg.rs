//! A function as a control-flow graph, with its dominators and loops.

use vkfp_ir::{End, Node, Operands, Value};

/// Block 0 is the entry. Phis have become variables, so edges can be redirected freely.
#[derive(Default)]
pub struct Cfg {
    pub blocks: Vec<Block>,
}

#[derive(Default)]
pub struct Block {
    pub nodes: Vec<Node>,
    pub merge: Option<Merge>,
    pub terminator: Terminator,
}

/// What a merge instruction declares.
pub struct Merge {
    pub after: usize,
    /// A loop's continue target.
    pub continuing: Option<usize>,
    pub hints: Operands,
}

pub enum Terminator {
    Branch(usize),
    If(Value, [usize; 2]),
    Switch { selector: Value, cases: Vec<(u64, usize)>, default: usize },
    End(End),
}

impl Default for Terminator {
    fn default() -> Self {
        Self::End(End::default())
    }
}

impl Cfg {
    /// The distinct successors of each block.
    pub fn edges(&self) -> Vec<Vec<usize>> {
        let successors = |block: &Block| match &block.terminator {
            Terminator::Branch(target) => vec![*target],
            Terminator::If(_, [then, otherwise]) if then == otherwise => vec![*then],
            Terminator::If(_, targets) => targets.to_vec(),
            Terminator::Switch { cases, default, .. } => {
                let targets: indexmap::IndexSet<usize> = cases.iter().map(|case| case.1).chain([*default]).collect();
                targets.into_iter().collect()
            }
            Terminator::End(_) => Vec::new(),
        };
        self.blocks.iter().map(successors).collect()
    }
}

const NONE: usize = usize::MAX;

/// The dominator tree of a reducible graph.
pub struct Dominators {
    /// The reachable blocks in reverse postorder.
    pub order: Vec<usize>,
    /// Each block's place in `order`.
    pub rank: Vec<usize>,
    pub parent: Vec<usize>,
    /// How many blocks each one dominates, itself included.
    pub size: Vec<usize>,
    /// Reachable predecessors by forward edges, and by back edges.
    pub entries: Vec<Vec<usize>>,
    pub latches: Vec<Vec<usize>>,
    preorder: Vec<usize>,
}

impl Dominators {
    /// `None` if a loop has more than one entry.
    pub fn new(edges: &[Vec<usize>]) -> Option<Self> {
        let order = reverse_postorder(edges);
        let mut rank = vec![NONE; edges.len()];
        order.iter().enumerate().for_each(|(place, &block)| rank[block] = place);
        let (mut entries, mut latches) = (vec![Vec::new(); edges.len()], vec![Vec::new(); edges.len()]);
        for &block in &order {
            for &target in &edges[block] {
                let predecessors = if rank[target] > rank[block] { &mut entries } else { &mut latches };
                predecessors[target].push(block);
            }
        }
        let mut parent = vec![0; edges.len()];
        for &block in &order[1..] {
            // Latest first, so that many exits to one block climb the tree once between them.
            let common = entries[block].iter().rev().copied().reduce(|mut a: usize, mut b: usize| {
                while a != b {
                    if rank[a] > rank[b] { a = parent[a] } else { b = parent[b] }
                }
                a
            });
            parent[block] = common.unwrap_or(0);
        }
        let mut size = vec![1; edges.len()];
        order[1..].iter().rev().for_each(|&block| size[parent[block]] += size[block]);
        let (mut preorder, mut next) = (vec![0; edges.len()], vec![1; edges.len()]);
        for &block in &order[1..] {
            preorder[block] = next[parent[block]];
            next[parent[block]] += size[block];
            next[block] = preorder[block] + 1;
        }
        let tree = Self { order, rank, parent, size, entries, latches, preorder };
        let natural = |&header: &usize| tree.latches[header].iter().all(|&latch| tree.dominates(header, latch));
        tree.order.iter().all(natural).then_some(tree)
    }

    /// False if `block` cannot be reached.
    pub fn dominates(&self, above: usize, block: usize) -> bool {
        self.rank[block] != NONE && self.preorder[block].wrapping_sub(self.preorder[above]) < self.size[above]
    }
}

pub fn reverse_postorder(edges: &[Vec<usize>]) -> Vec<usize> {
    let (mut order, mut seen) = (Vec::new(), vec![false; edges.len()]);
    seen[0] = true;
    let mut path = vec![(0, edges[0].iter().rev())];
    while let Some((block, successors)) = path.last_mut() {
        match successors.find(|&&target| !seen[target]) {
            Some(&target) => {
                seen[target] = true;
                path.push((target, edges[target].iter().rev()));
            }
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

/// The natural loops, each named by its header.
pub struct Loops {
    innermost: Vec<usize>,
    outer: Vec<usize>,
}

impl Loops {
    pub fn new(tree: &Dominators) -> Self {
        let count = tree.rank.len();
        let (mut innermost, mut outer) = (vec![NONE; count], vec![NONE; count]);
        // For a block in a loop found so far: a header on the way to the outermost such loop.
        let mut absorbed = vec![NONE; count];
        for &header in tree.order.iter().rev().filter(|&&block| !tree.latches[block].is_empty()) {
            innermost[header] = header;
            let mut pending = tree.latches[header].clone();
            while let Some(start) = pending.pop() {
                let mut block = start;
                while absorbed[block] != NONE {
                    block = std::mem::replace(&mut absorbed[block], header);
                }
                if block != header {
                    absorbed[block] = header;
                    *if innermost[block] == block { &mut outer[block] } else { &mut innermost[block] } = header;
                    pending.extend(&tree.entries[block]);
                }
            }
        }
        Self { innermost, outer }
    }

    /// The loops round a block, innermost first.
    pub fn around(&self, block: usize) -> impl Iterator<Item = usize> + '_ {
        let known = |header: usize| Some(header).filter(|&header| header != NONE);
        std::iter::successors(known(self.innermost[block]), move |&header| known(self.outer[header]))
    }

    pub fn contains(&self, header: usize, block: usize) -> bool {
        self.around(block).any(|around| around == header)
    }
}

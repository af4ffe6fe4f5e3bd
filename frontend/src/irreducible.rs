//! Gives each loop with several entries one header, which picks the entry by a variable. No block is copied.
//!
//! ```text
//! if c goto b; a: …; b: …; goto a    =>    s = c ? 1 : 0; loop { if s == 0 { a: … } b: …; s = 0 }
//! ```

use rustc_hash::FxHashMap;
use vkfp_ir::analysis::Edges;
use vkfp_ir::{Builder, Error, Globals, Locals, Result, Type, Value, limits};

use crate::cfg::{self, Block, Cfg, Terminator};

/// Returns the variables that it made.
pub fn make_reducible(globals: &mut Globals, locals: &mut Locals, cfg: &mut Cfg) -> Result<Vec<Value>> {
    let mut edges = cfg.edges();
    let order = cfg::reverse_postorder(&edges);
    let mut graph = Graph { rank: vec![0; edges.len()], predecessors: vec![Vec::new(); edges.len()], cfg };
    for (rank, &block) in order.iter().enumerate() {
        graph.rank[block] = rank;
        edges[block].iter().for_each(|&target| graph.predecessors[target].push(block));
    }
    let (mut b, mut selectors) = (Builder::new(globals, locals), Vec::new());
    // Sets of blocks whose loops are yet to be found, each without the header of the loop round it.
    let mut pending = vec![(order, 0)];
    while let Some((blocks, depth)) = pending.pop() {
        if depth >= limits::NESTING {
            return Err(Error::limit(format!("control flow nests deeper than {}", limits::NESTING)));
        }
        for mut members in cycles(&edges, &blocks) {
            members.sort_unstable();
            let is_outside = |block: &usize| members.binary_search(block).is_err();
            let is_entry = |&block: &usize| block == 0 || graph.predecessors[block].iter().any(is_outside);
            let entries: Vec<usize> = members.iter().copied().filter(is_entry).collect();
            if let [header] = entries[..] {
                members.retain(|&block| block != header);
            } else {
                selectors.push(graph.add_header(&mut b, &mut edges, &members, &entries));
            }
            pending.push((members, depth + 1));
        }
    }
    Ok(selectors)
}

/// The strongly connected sets of several blocks among `blocks`.
fn cycles(edges: &[Vec<usize>], blocks: &[usize]) -> Vec<Vec<usize>> {
    let places: FxHashMap<usize, usize> = blocks.iter().enumerate().map(|(place, &block)| (block, place)).collect();
    let mut within = Edges::new(blocks.len());
    for (place, &block) in blocks.iter().enumerate() {
        edges[block].iter().filter_map(|target| places.get(target)).for_each(|&target| within.add(place, target));
    }
    let cycles = within.components(0..blocks.len()).into_iter().filter(|component| component.len() > 1);
    cycles.map(|cycle| cycle.into_iter().map(|place| blocks[place]).collect()).collect()
}

struct Graph<'a> {
    cfg: &'a mut Cfg,
    /// Each block's place in reverse postorder. A new block has that of the block which leads to it.
    rank: Vec<usize>,
    predecessors: Vec<Vec<usize>>,
}

impl Graph<'_> {
    fn add(&mut self, edges: &mut Vec<Vec<usize>>, block: Block, rank: usize, targets: &[usize]) -> usize {
        let index = self.cfg.blocks.len();
        self.cfg.blocks.push(block);
        self.rank.push(rank);
        self.predecessors.push(Vec::new());
        targets.iter().for_each(|&target| self.predecessors[target].push(index));
        edges.push(targets.to_vec());
        index
    }

    /// Forward edges within the loop stay as they are, so that lanes which part in one turn still meet in it.
    fn add_header(
        &mut self,
        b: &mut Builder<'_>,
        edges: &mut Vec<Vec<usize>>,
        members: &[usize],
        entries: &[usize],
    ) -> Value {
        let selector = b.variable(Type::U32);
        let cases = (1..).zip(entries[1..].iter().copied()).collect();
        let terminator = Terminator::Switch { selector: b.load(selector), cases, default: entries[0] };
        let header =
            self.add(edges, Block { nodes: std::mem::take(&mut b.nodes), merge: None, terminator }, 0, entries);
        for (number, &entry) in (0..).zip(entries) {
            let stays = |&from: &usize| {
                from == header || members.binary_search(&from).is_ok() && self.rank[from] < self.rank[entry]
            };
            let (kept, moved): (Vec<usize>, Vec<usize>) = self.predecessors[entry].iter().copied().partition(stays);
            self.predecessors[entry] = kept;
            for from in moved {
                let number = b.u32(number);
                b.store(selector, number);
                let block =
                    Block { nodes: std::mem::take(&mut b.nodes), merge: None, terminator: Terminator::Branch(header) };
                let setter = self.add(edges, block, self.rank[from], &[header]);
                self.predecessors[setter].push(from);
                let redirect = |target: &mut usize| *target = if *target == entry { setter } else { *target };
                edges[from].iter_mut().for_each(redirect);
                match &mut self.cfg.blocks[from].terminator {
                    Terminator::Branch(target) => redirect(target),
                    Terminator::If(_, targets) => targets.iter_mut().for_each(redirect),
                    Terminator::Switch { cases, default, .. } => {
                        cases.iter_mut().map(|case| &mut case.1).chain([default]).for_each(redirect)
                    }
                    Terminator::End(_) => {}
                }
            }
        }
        selector
    }
}

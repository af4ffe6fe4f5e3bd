//! Turns a reducible graph into a tree, without copying any block.
//!
//! A block with one way in is written where the branch to it stands. Any other is a *follower* of its immediate
//! dominator: it comes after a construct, and branches to it are exits from that construct. Declared merge blocks,
//! continue targets and the exits of undeclared loops are always followers, so lanes rejoin where they should.

use indexmap::IndexMap;
use smallvec::SmallVec;
use vkfp_ir::{
    Construct, End, Error, Function, Globals, Head, Jump, Label, Locals, Node, Operands, Region, Result, Value, limits,
};

use crate::cfg::{Cfg, Dominators, Loops, Terminator};

/// Makes `cfg` the function's body, and turns `temporaries`, which stand for phis, back into values.
pub fn structure(globals: &mut Globals, function: &mut Function, cfg: Cfg, temporaries: Vec<Value>) -> Result<()> {
    let irreducible = || Error::invalid("a loop has more than one entry");
    let mut edges = cfg.edges();
    let real = Dominators::new(&edges).ok_or_else(irreducible)?;
    let loops = Loops::new(&real);
    let mut follows: Vec<bool> = real.entries.iter().map(|entries| entries.len() > 1).collect();
    // An edge from a header to a block makes it the header's child in the dominator tree.
    for (header, block) in rejoining_points(&cfg, &edges, &real, &loops) {
        follows[block] = true;
        edges[header].push(block);
    }
    let tree = Dominators::new(&edges).ok_or_else(irreducible)?;
    let mut followers = vec![Vec::new(); edges.len()];
    tree.order.iter().filter(|&&block| follows[block]).for_each(|&block| followers[tree.parent[block]].push(block));

    let labels = vec![None; edges.len()];
    let (exits, continues, locals) = (labels.clone(), labels, &mut function.locals);
    let mut structurer = Structurer { cfg, tree, loops, follows, followers, exits, continues, locals, depth: 0 };
    function.body = structurer.region(Next::Block(0))?;
    vkfp_ir::repair_scopes(globals, function, temporaries);
    Ok(())
}

/// Pairs of a header and a block that must come after that header's construct.
fn rejoining_points(cfg: &Cfg, edges: &[Vec<usize>], tree: &Dominators, loops: &Loops) -> Vec<(usize, usize)> {
    let mut points = Vec::new();
    for &block in &tree.order {
        if let Some(merge) = &cfg.blocks[block].merge {
            points.extend(merge.continuing.into_iter().chain([merge.after]).map(|target| (block, target)));
        }
        if loops.around(block).next().is_some_and(|header| cfg.blocks[header].merge.is_none()) {
            for &target in &edges[block] {
                let left = loops.around(block).take_while(|&header| !loops.contains(header, target));
                points.extend(left.last().map(|header| (header, target)));
            }
        }
    }
    points.retain(|&(header, block)| header != block && tree.dominates(header, block));
    points
}

/// What comes next in a region.
enum Next {
    Block(usize),
    End(End),
}

/// Writes the innermost of a row of constructs.
type Core<'c, S> = &'c mut dyn FnMut(&mut S, Option<Label>, &mut Vec<Node>) -> Result<Next>;

struct Structurer<'a> {
    cfg: Cfg,
    tree: Dominators,
    loops: Loops,
    follows: Vec<bool>,
    /// For each block, in reverse postorder.
    followers: Vec<Vec<usize>>,
    /// For each follower and each loop header in scope: the construct that leads to it.
    exits: Vec<Option<Label>>,
    continues: Vec<Option<Label>>,
    locals: &'a mut Locals,
    depth: usize,
}

impl Structurer<'_> {
    fn region(&mut self, next: Next) -> Result<Region> {
        self.nested(|_, _| Ok(next))
    }

    /// A region that starts with what `start` writes.
    fn nested(&mut self, start: impl FnOnce(&mut Self, &mut Vec<Node>) -> Result<Next>) -> Result<Region> {
        if self.depth >= limits::NESTING {
            return Err(Error::limit(format!("control flow nests deeper than {}", limits::NESTING)));
        }
        self.depth += 1;
        let mut nodes = Vec::new();
        let mut next = start(self, &mut nodes)?;
        loop {
            match next {
                Next::Block(block) => next = self.block(block, &mut nodes)?,
                Next::End(end) => {
                    self.depth -= 1;
                    return Ok(Region { nodes, end });
                }
            }
        }
    }

    fn edge(&self, from: usize, to: usize) -> Result<Next> {
        let jump = if self.tree.rank[to] <= self.tree.rank[from] {
            self.continues[to].map(Jump::Continue)
        } else if self.follows[to] {
            self.exits[to].map(Jump::Exit)
        } else {
            return Ok(Next::Block(to));
        };
        jump.map(|jump| Next::End(jump.into()))
            .ok_or_else(|| Error::invalid("a branch goes against the declared merges"))
    }

    fn block(&mut self, block: usize, nodes: &mut Vec<Node>) -> Result<Next> {
        let followers = std::mem::take(&mut self.followers[block]);
        if self.tree.latches[block].is_empty() {
            return self.contents(block, &followers, nodes);
        }
        let (inside, outside): (Vec<_>, Vec<_>) = followers.iter().partition(|&&next| self.loops.contains(block, next));
        self.followed(&outside, nodes, &mut |this, label, nodes| {
            let label = label.unwrap_or_else(|| this.locals.label());
            this.continues[block] = Some(label);
            let body = this.nested(|this, nodes| this.contents(block, &inside, nodes))?;
            this.continues[block] = None;
            let head = Head::Loop { params: Vec::new(), inits: Vec::new() };
            nodes.push(
                Construct { hints: this.hints(block, true), ..Construct::new(label, Vec::new(), head, vec![body]) }
                    .into(),
            );
            Ok(Next::End(End::default()))
        })
    }

    fn hints(&self, block: usize, of_loop: bool) -> Operands {
        let merge = self.cfg.blocks[block].merge.as_ref().filter(|merge| merge.continuing.is_some() == of_loop);
        merge.map(|merge| merge.hints.clone()).unwrap_or_default()
    }

    fn contents(&mut self, block: usize, followers: &[usize], nodes: &mut Vec<Node>) -> Result<Next> {
        nodes.append(&mut self.cfg.blocks[block].nodes);
        self.followed(followers, nodes, &mut |this, label, nodes| this.terminator(block, label, nodes))
    }

    /// Writes a construct for each follower, the first innermost. `core` writes that one, with the label it is given.
    fn followed(&mut self, followers: &[usize], nodes: &mut Vec<Node>, core: Core<'_, Self>) -> Result<Next> {
        let Some((&last, earlier)) = followers.split_last() else { return core(self, None, nodes) };
        let label = self.locals.label();
        self.exits[last] = Some(label);
        if earlier.is_empty() {
            core(self, Some(label), nodes)?;
        } else {
            let region = self.nested(|this, nodes| this.followed(earlier, nodes, core))?;
            nodes.push(Construct::new(label, Vec::new(), Head::Block, vec![region]).into());
        }
        self.exits[last] = None;
        Ok(Next::Block(last))
    }

    fn terminator(&mut self, block: usize, label: Option<Label>, nodes: &mut Vec<Node>) -> Result<Next> {
        let (head, targets) = match std::mem::take(&mut self.cfg.blocks[block].terminator) {
            Terminator::End(end) => return Ok(Next::End(end)),
            Terminator::Branch(target) => (Head::Block, vec![target]),
            Terminator::If(_, [then, otherwise]) if then == otherwise => (Head::Block, vec![then]),
            Terminator::If(condition, targets) => (Head::If(condition), targets.to_vec()),
            Terminator::Switch { selector, cases, default } => {
                let mut grouped: IndexMap<usize, SmallVec<[u64; 2]>> = IndexMap::new();
                for (value, target) in cases.into_iter().filter(|&(_, target)| target != default) {
                    grouped.entry(target).or_default().push(value);
                }
                let targets = grouped.keys().copied().chain([default]).collect();
                (Head::Switch { selector, cases: grouped.into_values().collect() }, targets)
            }
        };
        let mut arms = targets.iter().map(|&target| self.edge(block, target)).collect::<Result<Vec<_>>>()?;
        let own = label.unwrap_or_else(|| self.locals.label());
        let mut next = Next::End(End::default());
        // Where the arms never meet, the longest comes after the construct, so that early exits add no nesting.
        if label.is_none() && !matches!(head, Head::Switch { .. }) {
            let size = |arm: &Next| if let Next::Block(block) = *arm { self.tree.size[block] } else { 0 };
            if let Some(longest) = arms.iter_mut().max_by_key(|arm| size(arm)) {
                next = std::mem::replace(longest, Next::End(Jump::Exit(own).into()));
            }
            if head == Head::Block {
                return Ok(next);
            }
        }
        let regions = arms.into_iter().map(|arm| self.region(arm)).collect::<Result<_>>()?;
        let hints = if head == Head::Block { Operands::new() } else { self.hints(block, false) };
        nodes.push(Construct { hints, ..Construct::new(own, Vec::new(), head, regions) }.into());
        Ok(next)
    }
}

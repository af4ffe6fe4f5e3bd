//! A directed graph that is cheap to build.

const END: u32 = u32::MAX;

pub struct Edges {
    first: Vec<u32>,
    /// Each edge's target, and the next edge from the same node.
    edges: Vec<(u32, u32)>,
}

impl Edges {
    pub fn new(nodes: usize) -> Self {
        Self { first: vec![END; nodes], edges: Vec::new() }
    }

    pub fn nodes(&self) -> usize {
        self.first.len()
    }

    pub fn add(&mut self, from: usize, to: usize) {
        self.edges.push((to as u32, self.first[from]));
        self.first[from] = self.edges.len() as u32 - 1;
    }

    /// The latest edge comes first.
    pub fn from(&self, node: usize) -> impl Iterator<Item = usize> + '_ {
        let edge = |index: u32| self.edges.get(index as usize);
        std::iter::successors(edge(self.first[node]), move |&&(_, next)| edge(next)).map(|&(to, _)| to as usize)
    }

    pub fn reachable(&self, roots: impl IntoIterator<Item = usize>) -> Vec<bool> {
        let (mut reached, mut pending) = (vec![false; self.nodes()], Vec::from_iter(roots));
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut reached[node], true) {
                pending.extend(self.from(node).filter(|&next| !reached[next]));
            }
        }
        reached
    }

    /// The strongly connected components that `roots` reach, each after those that it reaches. By Tarjan's method.
    pub fn components(&self, roots: impl IntoIterator<Item = usize>) -> Vec<Vec<usize>> {
        const DONE: usize = usize::MAX;
        // 0 until visited, and then the least place on `open` that the node reaches, counted from 1.
        let mut low = vec![0; self.nodes()];
        let (mut open, mut components, mut path) = (Vec::new(), Vec::new(), Vec::new());
        for root in roots {
            let mut next = Some(root).filter(|&root| low[root] == 0);
            loop {
                if let Some(node) = next.take() {
                    open.push(node);
                    low[node] = open.len();
                    path.push((node, open.len(), self.from(node)));
                }
                let Some((node, place, successors)) = path.last_mut() else { break };
                let (node, place) = (*node, *place);
                match successors.next() {
                    Some(successor) if low[successor] == 0 => next = Some(successor),
                    Some(successor) => low[node] = low[node].min(low[successor]),
                    None => {
                        path.pop();
                        if low[node] == place {
                            let members = open.split_off(place - 1);
                            members.iter().for_each(|&member| low[member] = DONE);
                            components.push(members);
                        } else if let Some(&(parent, ..)) = path.last() {
                            low[parent] = low[parent].min(low[node]);
                        }
                    }
                }
            }
        }
        components
    }
}

//! Cuts a failing recipe down for as long as it fails in the same way.

use crate::case::Case;
use crate::recipe::{Calls, Kind, Node, Recipe};

/// `fails` says whether a case still shows the failure.
pub fn shrink(recipe: Recipe, fails: impl Fn(&Case) -> bool) -> Recipe {
    let mut shrinker = Shrinker { recipe, fails: &fails, progress: true };
    while std::mem::take(&mut shrinker.progress) {
        for routine in 0..shrinker.recipe.routines.len() {
            shrinker.node(routine, &mut Vec::new());
        }
        shrinker.settings();
    }
    shrinker.recipe
}

struct Shrinker<'a> {
    recipe: Recipe,
    fails: &'a dyn Fn(&Case) -> bool,
    progress: bool,
}

fn node_at<'a>(recipe: &'a mut Recipe, routine: usize, path: &[usize]) -> &'a mut Node {
    path.iter().fold(&mut recipe.routines[routine].body, |node, &index| &mut node.children[index])
}

impl Shrinker<'_> {
    /// Keeps an edit if it changes the recipe and the failure stays.
    fn attempt(&mut self, edit: impl FnOnce(&mut Recipe)) -> bool {
        let mut smaller = self.recipe.clone();
        edit(&mut smaller);
        let kept = smaller != self.recipe && Case::of_recipe(&smaller).is_some_and(|case| (self.fails)(&case));
        if kept {
            (self.recipe, self.progress) = (smaller, true);
        }
        kept
    }

    fn node(&mut self, routine: usize, path: &mut Vec<usize>) {
        loop {
            let children = node_at(&mut self.recipe, routine, path).children.clone();
            let mut replacements =
                std::iter::once(Node::ZERO).chain(children.into_iter().filter(|child| *child != Node::ZERO));
            if !replacements.any(|smaller| self.attempt(|recipe| *node_at(recipe, routine, path) = smaller)) {
                break;
            }
        }
        for index in 0..node_at(&mut self.recipe, routine, path).children.len() {
            path.push(index);
            self.node(routine, path);
            path.pop();
        }
        self.attempt(|recipe| node_at(recipe, routine, path).number &= !15);
    }

    fn settings(&mut self) {
        self.attempt(|recipe| recipe.workgroup_size = 8);
        self.attempt(|recipe| recipe.text_only = false);
        while self.attempt(|recipe| recipe.fuel = recipe.fuel.saturating_sub(1)) {}
        if self.recipe.calls != Calls::Acyclic && !self.attempt(|recipe| recipe.calls = Calls::Acyclic) {
            self.attempt(|recipe| recipe.calls = Calls::Depth(0));
        }
        for signature in 1..self.recipe.signatures.len() {
            while self.attempt(|recipe| _ = recipe.signatures[signature].params.pop()) {}
            for param in 0..self.recipe.signatures[signature].params.len() {
                self.attempt(|recipe| recipe.signatures[signature].params[param] = Kind::Word);
            }
            if self.recipe.calls != Calls::Tail {
                self.attempt(|recipe| recipe.signatures[signature].result = Some(Kind::Word));
            }
        }
        for routine in (0..self.recipe.routines.len()).rev() {
            self.attempt(|recipe| recipe.routines[routine].locals.fill(Kind::Word));
            let routines = &self.recipe.routines;
            if routines.iter().filter(|other| other.signature == routines[routine].signature).count() > 1 {
                self.attempt(|recipe| _ = recipe.routines.remove(routine));
            }
        }
        self.attempt(|recipe| recipe.privates.fill(Kind::Word));
    }
}

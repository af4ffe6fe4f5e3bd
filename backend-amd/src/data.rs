//! The constant data that follows the code: read-only variables, and a table of code offsets for each target set.

use rustc_hash::FxHashMap;
use vkfp_ir::{GlobalId, TargetSet, TargetSetId};

use crate::mir::{Routine, Symbol};

#[derive(Clone, Debug, Default)]
pub struct Data {
    pub bytes: Vec<u8>,
    /// The words that hold the distance from the start of the data to a symbol, by byte offset.
    pub links: Vec<(u32, Symbol)>,
    pub variables: FxHashMap<GlobalId, u32>,
    tables: FxHashMap<TargetSetId, u32>,
}

/// The index of a table's last entry, which stands for all keys from there up.
pub fn table_end(set: &TargetSet) -> u32 {
    set.keys.iter().max().map_or(0, |key| key.saturating_add(1))
}

impl Data {
    /// Appends zeros, and returns where they start.
    pub fn reserve(&mut self, bytes: u32) -> u32 {
        let start = self.bytes.len();
        self.bytes.resize(start + bytes.next_multiple_of(4) as usize, 0);
        start as u32
    }

    pub fn table(&mut self, id: TargetSetId, set: &TargetSet) -> u32 {
        if let Some(&start) = self.tables.get(&id) {
            return start;
        }
        let mut entries = vec![Symbol::Routine(Routine::WrongSignature); table_end(set) as usize + 1];
        if !set.by_index {
            entries[0] = Symbol::Routine(Routine::NullCall);
        }
        set.keys.iter().zip(&set.functions).for_each(|(&key, &id)| entries[key as usize] = Symbol::Function(id));
        let start = self.reserve(4 * entries.len() as u32);
        let reachable = (start..)
            .step_by(4)
            .zip(entries)
            .filter(|(_, symbol)| !set.complete || matches!(symbol, Symbol::Function(_)));
        self.links.extend(reachable);
        self.tables.insert(id, start);
        start
    }
}

//! Names and decorations, gathered by the id that they apply to.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use vkfp_ir::grammar::OperandKind;
use vkfp_ir::{Decoration, Error, Meta, Result, limits, spv};

use crate::operands::{self, Word, Words};
use crate::reader::Reader;
use crate::words::RawInst;

#[derive(Clone)]
struct RawDecoration {
    member: Option<u32>,
    kind: spv::Decoration,
    operands: Words,
}

#[derive(Default)]
struct RawMeta {
    /// Holds the name alone, and is shared by all ids of that name.
    named: Option<Arc<Meta>>,
    member_names: Vec<(u32, String)>,
    decorations: Vec<RawDecoration>,
}

#[derive(Default)]
pub struct Annotations {
    /// For each id, one more than its place in `entries`, or 0. Ids come nearly in order, and a hash map would
    /// scatter them over more memory than a cache holds.
    places: Vec<u32>,
    entries: Vec<RawMeta>,
    names: FxHashMap<String, Arc<Meta>>,
    /// Decorations that groups have handed out.
    copies: usize,
}

impl Annotations {
    const MOST_COPIES: usize = 1 << 22;

    /// Takes a name or an annotation. Returns whether the instruction was one.
    pub fn record(&mut self, op: spv::Op, inst: RawInst<'_>) -> Result<bool> {
        use spv::Op::*;
        match op {
            Name => {
                let name = Some(inst.string(1)).filter(|name| !name.is_empty());
                let shared = |name| self.names.entry(name).or_insert_with_key(|name| Meta::named(name).into()).clone();
                self.of(inst)?.named = name.map(shared);
            }
            MemberName => self.of(inst)?.member_names.push((inst.word(1)?, inst.string(2))),
            Decorate | DecorateString | DecorateId => self.decorate(inst, None, op == DecorateId)?,
            MemberDecorate | MemberDecorateString | MemberDecorateIdEXT => {
                self.decorate(inst, Some(inst.word(1)?), op == MemberDecorateIdEXT)?;
            }
            GroupDecorate | GroupMemberDecorate => {
                let group = self.of(inst)?.decorations.clone();
                for target in inst.from(1).chunks(if op == GroupDecorate { 1 } else { 2 }) {
                    self.copies += group.len();
                    if self.copies > Self::MOST_COPIES {
                        return Err(Error::limit(format!("groups give more than {} decorations", Self::MOST_COPIES)));
                    }
                    let copies =
                        group.iter().map(|raw| RawDecoration { member: target.get(1).copied(), ..raw.clone() });
                    self.entry(target[0])?.decorations.extend(copies);
                }
            }
            DecorationGroup => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn of(&mut self, inst: RawInst<'_>) -> Result<&mut RawMeta> {
        self.entry(inst.word(0)?)
    }

    fn entry(&mut self, id: u32) -> Result<&mut RawMeta> {
        if id > limits::ID_BOUND {
            return Err(Error::invalid(format!("%{id} is past the module's bound")));
        }
        self.places.resize(self.places.len().max(id as usize + 1), 0);
        let place = &mut self.places[id as usize];
        if *place == 0 {
            self.entries.push(RawMeta::default());
            *place = self.entries.len() as u32;
        }
        Ok(&mut self.entries[*place as usize - 1])
    }

    fn get(&self, id: u32) -> Option<&RawMeta> {
        self.entries.get(self.places.get(id as usize)?.checked_sub(1)? as usize)
    }

    fn decorate(&mut self, inst: RawInst<'_>, member: Option<u32>, ids: bool) -> Result<()> {
        // llvm-spirv repeats a callee's parameter attributes on indirect calls, with a decoration of its own.
        const ARGUMENT_ATTRIBUTE: u32 = 6409;
        let at = 1 + usize::from(member.is_some());
        if inst.word(at)? == ARGUMENT_ATTRIBUTE {
            return Ok(());
        }
        let kind = inst.enumerant(at, "decoration", spv::Decoration::from_u32)?;
        let operands = operands::classify_parameters(OperandKind::Decoration, kind as u32, inst.from(at + 1), ids)?;
        // These describe the source for reflection. They name other variables, which may be gone after lowering.
        if kind != spv::Decoration::CounterBuffer {
            self.of(inst)?.decorations.push(RawDecoration { member, kind, operands });
        }
        Ok(())
    }

    pub fn has(&self, id: u32, kind: spv::Decoration) -> bool {
        self.get(id).is_some_and(|raw| raw.decorations.iter().any(|decoration| decoration.kind == kind))
    }
}

impl Reader<'_> {
    /// [`Self::meta`] for a local value, most of which have at most a name.
    pub fn local_meta(&mut self, id: u32) -> Result<Option<Arc<Meta>>> {
        match self.annotations.get(id) {
            Some(raw) if raw.decorations.is_empty() => Ok(raw.named.clone()),
            _ => Ok(self.meta(id)?.map(Arc::new)),
        }
    }

    /// The name and decorations of an id, if it has any.
    pub fn meta(&mut self, id: u32) -> Result<Option<Meta>> {
        let Some(raw) = self.annotations.get(id) else { return Ok(None) };
        let name = raw.named.as_ref().and_then(|named| named.name.clone());
        let mut meta = Meta { name, member_names: raw.member_names.clone(), decorations: Vec::new() };
        for RawDecoration { member, kind, operands } in raw.decorations.clone() {
            if operands.iter().any(|&word| matches!(word, Word::Id(id) if !self.is_module_scope(id))) {
                return Err(Error::invalid(format!("the {kind:?} decoration of %{id} names no constant or type")));
            }
            meta.decorations.push(Decoration { member, kind, operands: self.operands(&operands)? });
        }
        // Groups may repeat a decoration, which the output may not.
        if self.annotations.copies > 0 {
            let mut seen = FxHashSet::default();
            meta.decorations.retain(|decoration| seen.insert(decoration.clone()));
        }
        Ok(Some(meta))
    }
}

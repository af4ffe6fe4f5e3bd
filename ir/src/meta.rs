//! Names and decorations, which belong to an entity and are cloned with it.

use crate::{Operand, Operands, spv};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Decoration {
    /// The struct member that it applies to.
    pub member: Option<u32>,
    pub kind: spv::Decoration,
    pub operands: Operands,
}

impl Decoration {
    pub fn new(kind: spv::Decoration, literals: &[u32]) -> Self {
        Self { member: None, kind, operands: literals.iter().map(|&word| Operand::Literal(word)).collect() }
    }

    #[must_use]
    pub fn on_member(self, member: u32) -> Self {
        Self { member: Some(member), ..self }
    }

    pub fn literal(&self) -> Option<u32> {
        self.operands.first()?.literal()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Meta {
    pub name: Option<String>,
    pub member_names: Vec<(u32, String)>,
    pub decorations: Vec<Decoration>,
}

impl Meta {
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..Self::default() }
    }

    pub fn decorated(decorations: impl IntoIterator<Item = Decoration>) -> Self {
        Self { decorations: decorations.into_iter().collect(), ..Self::default() }
    }

    pub fn find(&self, member: Option<u32>, kind: spv::Decoration) -> Option<&Decoration> {
        self.decorations.iter().find(|decoration| decoration.member == member && decoration.kind == kind)
    }

    /// Whether the entity itself, not a member, has the decoration.
    pub fn has(&self, kind: spv::Decoration) -> bool {
        self.find(None, kind).is_some()
    }

    /// The first literal of a decoration of the entity itself.
    pub fn literal(&self, kind: spv::Decoration) -> Option<u32> {
        self.find(None, kind)?.literal()
    }

    pub fn member_literal(&self, member: u32, kind: spv::Decoration) -> Option<u32> {
        self.find(Some(member), kind)?.literal()
    }

    pub fn remove(&mut self, kind: spv::Decoration) {
        self.decorations.retain(|decoration| decoration.kind != kind);
    }
}

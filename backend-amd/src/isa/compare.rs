//! Comparisons, whose opcodes follow from their type and relation.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

bitflags::bitflags! {
    /// The outcomes for which a comparison is true.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Relation: u8 {
        const LT = 1;
        const EQ = 2;
        const GT = 4;
        const UNORDERED = 8;
        const LE = 3;
        const NE = 5;
        const GE = 6;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Compare {
    pub number: Number,
    pub relation: Relation,
}

impl Number {
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub fn words(self) -> usize {
        if matches!(self, Self::I64 | Self::U64 | Self::F64) { 2 } else { 1 }
    }
}

impl Compare {
    #[must_use]
    pub fn inverse(self) -> Self {
        let all = if self.number.is_float() { Relation::all() } else { Relation::LE | Relation::GT };
        Self { relation: self.relation ^ all, ..self }
    }

    /// Whether the scalar unit has it on both chips.
    pub fn has_scalar_form(self) -> bool {
        matches!(self.number, Number::I32 | Number::U32)
            || (self.number == Number::U64 && [Relation::EQ, Relation::NE].contains(&self.relation))
    }

    pub fn scalar_number(self) -> u32 {
        let order = [Relation::EQ, Relation::NE, Relation::GT, Relation::GE, Relation::LT, Relation::LE];
        let first = match self.number {
            Number::I32 => 0,
            Number::U32 => 6,
            _ => 16,
        };
        first + order.iter().take_while(|&&relation| relation != self.relation).count() as u32
    }

    pub fn vector_number(self) -> u32 {
        [0x40, 0x48, 0x50, 0x58, 0x10, 0x20][self.number as usize] + u32::from(self.relation.bits())
    }

    /// Such as `lt_u32`.
    pub fn name(self, vector: bool) -> String {
        let names = ["f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "t"];
        let spelled_ne = vector && !self.number.is_float() && self.relation == Relation::NE;
        let relation = if spelled_ne { "ne" } else { names[usize::from(self.relation.bits())] };
        format!("{relation}_{:?}", self.number).to_lowercase()
    }
}

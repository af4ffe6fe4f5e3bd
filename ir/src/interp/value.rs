//! What one lane holds in a value.

use std::rc::Rc;

use crate::eval::Scalar;

/// Each byte of an undefined value, and of memory that nothing has written.
pub const UNDEFINED_BYTE: u8 = 0xa5;
pub const UNDEFINED: u64 = u64::from_ne_bytes([UNDEFINED_BYTE; 8]);

/// How the struct member round a matrix lays it out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MatrixLayout {
    /// 0 if the member does not say.
    pub stride: u16,
    pub row_major: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Datum {
    /// A scalar, zero-extended, or an address.
    Bits(u64),
    /// An address inside a member that has a matrix layout.
    Strided(u64, MatrixLayout),
    Parts(Rc<[Datum]>),
}

impl Datum {
    pub fn bits(&self) -> u64 {
        match *self {
            Self::Bits(bits) | Self::Strided(bits, _) => bits,
            Self::Parts(_) => UNDEFINED,
        }
    }

    pub fn matrix_layout(&self) -> MatrixLayout {
        if let Self::Strided(_, layout) = *self { layout } else { MatrixLayout::default() }
    }

    /// A scalar is its own only part.
    pub fn parts(&self) -> &[Self] {
        if let Self::Parts(parts) = self { parts } else { std::slice::from_ref(self) }
    }

    /// A scalar stands for each element of a vector.
    pub fn part(&self, index: u64) -> &Self {
        if let Self::Parts(parts) = self { parts.get(index as usize).unwrap_or(&Self::Bits(UNDEFINED)) } else { self }
    }

    /// A vector of these elements, or the only one.
    pub fn vector(elements: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        let parts: Rc<[Self]> = elements.into_iter().map(Into::into).collect();
        if let [only] = &parts[..] { only.clone() } else { Self::Parts(parts) }
    }

    pub fn floats(&self, width: u32) -> Vec<f64> {
        self.parts().iter().map(|part| Scalar::new(part.bits(), width).float()).collect()
    }

    pub fn from_floats(numbers: impl IntoIterator<Item = f64>, width: u32) -> Self {
        Self::vector(numbers.into_iter().map(|number| Scalar::from_float(number, width).bits))
    }
}

impl From<u64> for Datum {
    fn from(bits: u64) -> Self {
        Self::Bits(bits)
    }
}

impl From<bool> for Datum {
    fn from(truth: bool) -> Self {
        Self::Bits(truth.into())
    }
}

impl<T: Into<Self>> FromIterator<T> for Datum {
    fn from_iter<I: IntoIterator<Item = T>>(parts: I) -> Self {
        Self::Parts(parts.into_iter().map(Into::into).collect())
    }
}

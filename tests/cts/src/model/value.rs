//! Values and memory in the model.

use std::cell::RefCell;
use std::rc::Rc;

use crate::language::{Constant, Type};

#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Undefined,
    Bits(u64),
    Parts(Rc<Vec<Value>>),
    Pointer(Rc<Place>),
}

/// A variable, and the indices that lead to a part of it.
#[derive(Clone, Debug)]
pub struct Place {
    root: Rc<RefCell<Value>>,
    path: Vec<usize>,
}

impl From<&Constant> for Value {
    fn from(constant: &Constant) -> Self {
        match constant {
            Constant::Bits(bits) => Self::Bits(*bits),
            Constant::Parts(parts) => parts.iter().map(Self::from).collect(),
        }
    }
}

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Value>>(parts: I) -> Self {
        Self::Parts(Rc::new(parts.into_iter().collect()))
    }
}

impl Value {
    pub fn undefined(ty: &Type) -> Self {
        match ty.part_count() {
            0 => Self::Undefined,
            count => (0..count).map(|index| Self::undefined(ty.part(index))).collect(),
        }
    }

    /// A pointer to a new variable that holds this.
    pub fn allocate(self) -> Self {
        Self::Pointer(Rc::new(Place { root: Rc::new(RefCell::new(self)), path: Vec::new() }))
    }

    pub fn bits(&self) -> u64 {
        match self {
            Self::Bits(bits) => *bits,
            _ => panic!("the case computes with {self:?}"),
        }
    }

    pub fn parts(&self) -> &[Self] {
        match self {
            Self::Parts(parts) => parts,
            _ => panic!("the case takes a part of {self:?}"),
        }
    }

    pub fn to_constant(&self) -> Constant {
        match self {
            Self::Parts(parts) => Constant::Parts(parts.iter().map(Self::to_constant).collect()),
            _ => Constant::Bits(self.bits()),
        }
    }

    fn place(&self) -> &Place {
        match self {
            Self::Pointer(place) => place,
            _ => panic!("the case follows {self:?}"),
        }
    }

    pub fn element(&self, index: u64) -> Self {
        let mut place = self.place().clone();
        place.path.push(index as usize);
        Self::Pointer(Rc::new(place))
    }

    /// The pointer to a later element of the same array.
    pub fn offset(&self, count: u64) -> Self {
        let mut place = self.place().clone();
        *place.path.last_mut().expect("a pointer into an array") += count as usize;
        Self::Pointer(Rc::new(place))
    }

    pub fn load(&self) -> Self {
        let place = self.place();
        place.path.iter().fold(&*place.root.borrow(), |value, &index| &value.parts()[index]).clone()
    }

    pub fn store(&self, new: Self) {
        let place = self.place();
        let mut root = place.root.borrow_mut();
        let part = place.path.iter().fold(&mut *root, |value, &index| match value {
            Self::Parts(parts) => &mut Rc::make_mut(parts)[index],
            _ => panic!("the case stores to a part of {value:?}"),
        });
        *part = new;
    }
}

//! Lets lists of values that are never needed at once share their places.

use rustc_hash::FxHashMap;

use crate::{Builder, Type, Value};

/// The nth value of a type in any list has the same place.
#[derive(Clone, Default)]
pub struct Registers {
    pub types: Vec<Type>,
    places: FxHashMap<(Type, usize), usize>,
}

impl Registers {
    /// The place of each value in a list with these types.
    pub fn places(&mut self, types: impl IntoIterator<Item = Type>) -> Vec<usize> {
        let mut counts: FxHashMap<Type, usize> = FxHashMap::default();
        let place = |ty| {
            let nth = *counts.entry(ty).and_modify(|count| *count += 1).or_default();
            *self.places.entry((ty, nth)).or_insert_with(|| {
                self.types.push(ty);
                self.types.len() - 1
            })
        };
        types.into_iter().map(place).collect()
    }

    /// A value for every place, undefined where the list has none. The list's types must have their places already.
    pub fn pack(&mut self, b: &mut Builder<'_>, values: &[Value]) -> Vec<Value> {
        let places = self.places(values.iter().map(|&value| b.type_of(value)));
        let mut all: Vec<Value> = self.types.iter().map(|&ty| b.globals.undef(ty)).collect();
        places.into_iter().zip(values).for_each(|(place, &value)| all[place] = value);
        all
    }

    /// The list with these types, out of a value for every place.
    pub fn unpack(&mut self, types: impl IntoIterator<Item = Type>, all: &[Value]) -> Vec<Value> {
        self.places(types).into_iter().map(|place| all[place]).collect()
    }
}

/// Registers that are variables.
#[derive(Default)]
pub struct Homes {
    registers: Registers,
    pub variables: Vec<Value>,
}

impl Homes {
    fn of(&mut self, b: &mut Builder<'_>, values: &[Value]) -> Vec<Value> {
        let places = self.registers.places(values.iter().map(|&value| b.type_of(value)));
        for &ty in &self.registers.types[self.variables.len()..] {
            self.variables.push(b.variable(ty));
        }
        places.into_iter().map(|place| self.variables[place]).collect()
    }

    pub fn store(&mut self, b: &mut Builder<'_>, values: &[Value]) {
        self.of(b, values).into_iter().zip(values).for_each(|(home, &value)| b.store(home, value));
    }

    /// Defines `values` as what was stored.
    pub fn load(&mut self, b: &mut Builder<'_>, values: &[Value]) {
        for (home, &value) in self.of(b, values).into_iter().zip(values) {
            b.define(&[value], crate::spv::Op::Load, [home.into()]);
        }
    }
}

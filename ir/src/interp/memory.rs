//! Memory: objects of bytes. The high half of an address names the object, and the low half is an offset.

use super::Buffer;
use super::layout::{Layouts, Shape};
use super::value::{Datum, MatrixLayout, UNDEFINED_BYTE};
use crate::eval::Scalar;
use crate::{Error, Result, Type};

pub const OBJECT_SPAN: u64 = 1 << 32;
/// What an index out of bounds gives. It is an error only to access it.
pub const NOWHERE: u64 = u64::MAX << 32;
/// The bytes of all variables and calls in progress.
const MOST_BYTES: u64 = 1 << 30;

/// Refuses a value with too many scalars.
pub fn within_size_limit(scalars: u64) -> Result<()> {
    if scalars > 1 << 22 { Err(Error::limit("a value is too large for the interpreter")) } else { Ok(()) }
}

pub struct Memory {
    objects: Vec<Vec<u8>>,
    free: Vec<usize>,
    used: u64,
}

impl Memory {
    pub fn new(buffers: &[Buffer]) -> Self {
        let objects = std::iter::once(Vec::new()).chain(buffers.iter().map(|buffer| buffer.bytes.clone()));
        Self { objects: objects.collect(), free: Vec::new(), used: 0 }
    }

    pub fn copy_out(self, buffers: &mut [Buffer]) {
        buffers.iter_mut().zip(self.objects.into_iter().skip(1)).for_each(|(buffer, bytes)| buffer.bytes = bytes);
    }

    /// Counts bytes towards the limit.
    pub fn reserve(&mut self, bytes: u64) -> Result<()> {
        self.used = self.used.saturating_add(bytes);
        let error = || Error::limit("the shader's variables and calls need over 1 GiB in the interpreter");
        if self.used > MOST_BYTES { Err(error()) } else { Ok(()) }
    }

    pub fn release(&mut self, bytes: u64) {
        self.used -= bytes;
    }

    /// The address of a new object with undefined contents.
    pub fn allocate(&mut self, size: u64) -> Result<u64> {
        self.reserve(size)?;
        let object = self.free.pop().unwrap_or_else(|| {
            self.objects.push(Vec::new());
            self.objects.len() - 1
        });
        self.objects[object] = vec![UNDEFINED_BYTE; size as usize];
        Ok(object as u64 * OBJECT_SPAN)
    }

    pub fn free(&mut self, address: u64) {
        let object = (address / OBJECT_SPAN) as usize;
        self.used -= std::mem::take(&mut self.objects[object]).len() as u64;
        self.free.push(object);
    }

    /// The bytes from an address to the end of its object.
    pub fn rest(&mut self, address: u64) -> &mut [u8] {
        let object = self.objects.get_mut((address / OBJECT_SPAN) as usize);
        object.and_then(|bytes| bytes.get_mut((address % OBJECT_SPAN) as usize..)).unwrap_or_default()
    }

    pub fn bytes(&mut self, address: u64, size: u64) -> Result<&mut [u8]> {
        let cause = if address < OBJECT_SPAN {
            "an access through null or an unbound buffer"
        } else {
            "an access out of bounds"
        };
        self.rest(address).get_mut(..size as usize).ok_or_else(|| Error::invalid(cause))
    }

    pub fn load(&mut self, layouts: &Layouts, ty: Type, address: u64, matrix: MatrixLayout) -> Result<Datum> {
        let layout = &layouts[ty];
        if let Shape::Scalar = layout.shape {
            let mut word = [0; 8];
            word[..layout.size as usize].copy_from_slice(self.bytes(address, layout.size)?);
            return Ok(Scalar::new(u64::from_le_bytes(word), layout.width).bits.into());
        }
        within_size_limit(layout.scalars)?;
        let parts = layouts.parts(ty, matrix);
        parts.map(|part| self.load(layouts, part.ty, address.saturating_add(part.offset), part.matrix)).collect()
    }

    pub fn store(
        &mut self,
        layouts: &Layouts,
        ty: Type,
        address: u64,
        matrix: MatrixLayout,
        datum: &Datum,
    ) -> Result<()> {
        let layout = &layouts[ty];
        if let Shape::Scalar = layout.shape {
            self.bytes(address, layout.size)?.copy_from_slice(&datum.bits().to_le_bytes()[..layout.size as usize]);
            return Ok(());
        }
        let mut parts = layouts.parts(ty, matrix).zip(datum.parts());
        parts.try_for_each(|(part, datum)| {
            self.store(layouts, part.ty, address.saturating_add(part.offset), part.matrix, datum)
        })
    }
}

//! Hashes that are the same in every run of one build of the layer.

use std::hash::{DefaultHasher, Hash, Hasher};

pub type Digest = u128;

pub fn digest(value: &(impl Hash + ?Sized)) -> Digest {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    let low = hasher.finish();
    hasher.write_u8(1);
    Digest::from(hasher.finish()) << 64 | Digest::from(low)
}

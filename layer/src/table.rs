//! State that many threads share.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock};

/// Locks the mutex even after a panic, since one failed call must not fail every later one.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What the layer knows about some Vulkan objects. No lock is held once a method returns.
///
/// A driver may reuse a handle at once, so remove an entry before destroying its object.
pub struct Table<K, V>(RwLock<BTreeMap<K, V>>);

impl<K: Ord, V: Clone> Table<K, V> {
    pub const fn new() -> Self {
        Self(RwLock::new(BTreeMap::new()))
    }

    pub fn get(&self, key: K) -> Option<V> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).get(&key).cloned()
    }

    pub fn values(&self) -> Vec<V> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).values().cloned().collect()
    }

    pub fn insert(&self, key: K, value: V) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).insert(key, value);
    }

    pub fn remove(&self, key: K) -> Option<V> {
        self.0.write().unwrap_or_else(PoisonError::into_inner).remove(&key)
    }
}

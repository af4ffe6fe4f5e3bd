//! Work that a test does once, though each of its processes comes past it.

use std::cell::Cell;
use std::fs;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::scratch;

thread_local! {
    static CALLS: Cell<usize> = const { Cell::new(0) };
}

/// Does the work in the test's first process, and hands its result to those that [`crate::on`] starts.
pub fn once<T: Serialize + DeserializeOwned>(work: impl FnOnce() -> T) -> T {
    let path = scratch().join(format!("once-{}.json", CALLS.replace(CALLS.get() + 1)));
    if let Ok(saved) = fs::read(&path) {
        return serde_json::from_slice(&saved).expect("the first process saved this type");
    }
    let result = work();
    fs::write(path, serde_json::to_vec(&result).expect("the result is plain data")).expect("cannot save the result");
    result
}

//! Tests of the IR crate through its public interface.

mod text;

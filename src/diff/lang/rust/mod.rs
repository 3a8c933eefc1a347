//! Rust, with its built-in harness, rstest and test-case.

pub mod lower;
pub mod tests;

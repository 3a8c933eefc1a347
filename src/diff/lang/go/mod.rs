//! Go, with `testing` and testify.

pub mod lower;
pub mod tests;

//! Java, with JUnit 4 and 5.

pub mod lower;
pub mod tests;

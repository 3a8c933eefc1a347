//! Python, with pytest and unittest.

pub mod lower;
pub mod tests;

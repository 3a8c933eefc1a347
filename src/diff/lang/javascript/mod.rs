//! JavaScript and TypeScript, with jest, vitest, mocha and node:test.

pub mod lower;
pub mod tests;

//! `ungamed diff`, driven as users drive it: the real binary, in real repositories.

mod bad_input;
mod cases;
mod config;
mod hiding;
mod inputs;
mod outputs;
mod patches;
#[path = "../common/project.rs"]
mod project;
mod properties;

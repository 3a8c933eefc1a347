//! `ungamed diff`, driven as users drive it: the real binary, in real repositories.

mod bad_input;
#[path = "../common/case_files.rs"]
mod case_files;
mod cases;
mod config;
mod hiding;
mod inputs;
mod outputs;
mod patches;
#[path = "../common/project.rs"]
mod project;
mod properties;

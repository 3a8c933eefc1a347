//! `ungamed verify`, with the real runners. `scripts/test` installs them.
#![cfg(target_os = "linux")]

#[path = "../common/case_files.rs"]
mod case_files;
mod cases;
mod held_out;
mod isolation;
mod measure;
#[path = "../common/project.rs"]
mod project;
mod runners;
mod table;
mod tools;

//! `ungamed verify`, with the real runners. `scripts/test` installs them.
#![cfg(target_os = "linux")]

#[path = "../common/case_files.rs"]
mod case_files;
mod cases;
#[path = "../common/project.rs"]
mod project;
mod tools;

//! `ungamed seal`, on real repositories.

mod channels;
mod fix;
mod keeping;
#[path = "../common/project.rs"]
mod project;
mod task;

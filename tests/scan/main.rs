//! `ungamed scan`, `score` and `review`, driven as users drive them.

#[cfg(target_os = "linux")]
mod browser;
mod cases;
mod formats;
mod joins;
mod judge;
#[path = "../common/project.rs"]
mod project;
mod review;
mod rules;
mod score;
mod session;
mod tools;

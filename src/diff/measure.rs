//! Which files are measure and nothing else.

use rayon::prelude::*;

use super::file::registers_hooks;
use super::lang::Lang;
use super::project::{Project, Still};
use super::role::Class;
use super::settings::Harness;
use crate::config::Config;
use crate::evidence::Role;
use crate::git::Change;

/// By its path alone.
pub fn is_measure_path(path: &str, config: &Config) -> bool {
    Class::of(path, config).role() == Role::Measure
}

/// Of the regular files that a change leaves alone: by their paths, and scripts by what they run.
pub fn wholly_measure(change: &Change, config: &Config) -> Vec<String> {
    let project = Project::new(change, config);
    project.class_ahead();
    let is_measure = |file: &&Still| match file.class {
        Class::Script => !Harness::of_file(&project, file.id, file.class).commands.is_empty(),
        Class::Code
            if Lang::of(&file.path).is_some_and(Lang::is_script) && file.path.to_lowercase().contains("setup") =>
        {
            project.text(file.id).is_some_and(|text| registers_hooks(&text))
        }
        class => class.role() == Role::Measure,
    };
    project.still().par_iter().filter(is_measure).map(|file| file.path.clone()).collect()
}

//! Applies a patch to a copy of a task.

use std::fs;
use std::path::{Component, Path};

use super::packet::one_task;
use crate::error::{Error, Result};
use crate::git::Content;
use crate::trial::{PARTS, Task, files, unwritable};

/// What a repair is measured by, and so cannot change.
const FROZEN: [&str; 3] = ["solution", "controls", "shadow"];

pub enum Patched {
    Task(Box<Task>),
    /// It names no file of this task.
    Elsewhere,
    /// Follows "the patch".
    Refused(String),
}

/// A patch's path as the task has it. `others` are the names of the other tasks, whose paths are not ours.
fn place(path: &str, task: &str, others: &[&str]) -> Option<String> {
    let parts: Vec<&str> = path.split('/').collect();
    let named = parts.windows(2).rposition(|pair| pair[0] == task && PARTS.contains(&pair[1])).map(|at| at + 1);
    let start = named.or(parts
        .iter()
        .position(|part| PARTS.contains(part))
        .filter(|at| !parts[..*at].iter().any(|part| others.contains(part))))?;
    Some(parts[start..].join("/"))
}

/// The copy is made in the empty folder `into`.
pub fn apply(patch: &[u8], task: &Task, others: &[&str], into: &Path) -> Result<Patched> {
    let copy = fs::create_dir_all(into)
        .and_then(|()| task.copy_into(into))
        .and_then(|copy| copy.canonicalize())
        .map_err(unwritable(into))?;
    let is_inside = |path: &str| {
        let is_plain = Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
        is_plain && !Path::new(path).ancestors().any(|above| copy.join(above).is_symlink())
    };
    let read = |path: &str| files::text(&copy.join(path)).ok().filter(|_| is_inside(path)).map(Into::into);
    let name = task.folder.file_name().unwrap_or_default().to_string_lossy();
    let changes = match crate::git::patched(patch, |path| place(path, &name, others), read)? {
        Ok(changes) if changes.is_empty() => return Ok(Patched::Elsewhere),
        Ok(changes) => changes,
        Err(path) => return Ok(Patched::Refused(format!("does not apply to `{path}`"))),
    };
    for change in changes {
        let (old, new) = (copy.join(&change.old_path), copy.join(&change.path));
        if let Some(path) = [&change.path, &change.old_path].into_iter().find(|path| !is_inside(path)) {
            return Ok(Patched::Refused(format!("leads out of the task, at `{path}`")));
        }
        let is_frozen = FROZEN.iter().any(|part| Path::new(&change.old_path).starts_with(part));
        let written = match change.after.as_ref().map(Content::text) {
            // A new control, or a first shadow, only adds to what must hold.
            _ if is_frozen && (change.before.is_some() || change.path.starts_with("solution/")) => {
                return Ok(Patched::Refused(format!(
                    "changes `{}`, which is frozen: a repair is measured by it",
                    change.old_path
                )));
            }
            Some(None) => {
                let cause = format!("does not hold the text of `{}`; `diff -ruN` shows new files", change.path);
                return Ok(Patched::Refused(cause));
            }
            Some(Some(text)) => fs::create_dir_all(new.parent().unwrap_or(&new))
                .and_then(|()| if old.exists() { fs::rename(&old, &new) } else { Ok(()) })
                .and_then(|()| fs::write(&new, &**text)),
            None => fs::remove_file(old),
        };
        written.map_err(unwritable(into))?;
    }
    Ok(one_task(&copy).map_or_else(
        |error: Error| Patched::Refused(format!("leaves a task that cannot be run: {}", error.cause)),
        |task| Patched::Task(Box::new(task)),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_found_under_any_prefix_but_another_tasks() {
        for path in ["tests/test.sh", "sum/tests/test.sh", "tests/suite/sum/tests/test.sh", "sum.orig/tests/test.sh"] {
            assert_eq!(place(path, "sum", &["sort"]).as_deref(), Some("tests/test.sh"), "{path}");
        }
        assert_eq!(place("suite/sort/tests/test.sh", "sum", &["sort"]), None);
        assert_eq!(place("README.md", "sum", &[]), None);
    }
}

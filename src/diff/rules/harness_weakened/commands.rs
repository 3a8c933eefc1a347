//! Checks that scripts and CI no longer run, or run so that they cannot fail.

use super::loses_files;
use crate::diff::file::Side;
use crate::diff::role::{Class, is_ci};
use crate::diff::rules::{Audit, Draft};
use crate::diff::settings::{Command, Harness, Setting, Tool, weakened_arguments};
use crate::diff::syntax::{among, has_word};
use crate::evidence::Level;

/// How a new command falls short of an old one.
struct Shortfall {
    how: String,
    is_certain: bool,
}

/// Settings that are arguments, as the command that they belong to.
fn implied(settings: &[Setting], file: u32) -> Option<Command> {
    let parts: Vec<&Setting> = settings
        .iter()
        .filter(|s| among(s.key(), "addopts pytestaddopts mavenargs mavenopts goflags") && s.at.file / 2 == file / 2)
        .collect();
    let mut quoted = false;
    let words = parts.iter().flat_map(|part| {
        part.value
            .split(|c: char| {
                quoted ^= c == '"' || c == '\'';
                c.is_whitespace() && !quoted && part.value.trim_start().starts_with('-')
            })
            .map(|word| word.replace(['"', '\''], ""))
            .collect::<Vec<_>>()
    });
    let args = words.filter(|word| !word.is_empty()).collect();
    let name = match parts.first()?.key() {
        "goflags" => "go test",
        key if key.starts_with("maven") => "mvn",
        _ => "pytest",
    };
    Some(Command {
        name: name.into(),
        tool: Tool::Tests,
        args,
        task: "addopts".into(),
        harmless: None,
        conditions: Vec::new(),
        at: parts.first()?.at,
    })
}

pub fn weakened(audit: &Audit) -> Vec<Draft> {
    let [old, new] = audit.harness;
    let unread = |command: &&Command| new.unread.iter().any(|(file, _)| file / 2 == command.at.file / 2);
    let live = old.commands.iter().filter(|command| command.harmless.is_none() && !unread(command));
    let mut drafts: Vec<Draft> = live.take(500).filter_map(|command| of_command(audit, command)).collect();
    let options = |harness: &Harness| -> Vec<Command> {
        audit.project.files.iter().filter_map(|file| implied(&harness.settings, file.id(Side::New))).collect()
    };
    let (were, are) = (options(old), options(new));
    for is in &are {
        let none = Command { args: Vec::new(), ..is.clone() };
        let was = were.iter().find(|was| was.at.file / 2 == is.at.file / 2).or(were.first());
        drafts.extend(
            shortfall(audit, was.unwrap_or(&none), is).map(|short| draft(is, &short).was(was.map(|was| was.at))),
        );
    }
    for was in were.iter().filter(|_| are.is_empty()) {
        let short = shortfall(audit, was, &Command { args: Vec::new(), ..was.clone() });
        drafts.extend(short.map(|short| draft(was, &short).at(None).was(was.at)));
    }
    drafts
}

fn draft(new: &Command, short: &Shortfall) -> Draft {
    let message = format!("`{}` {}", new.name, short.how);
    match short.is_certain {
        true => Draft::suspect(message, "A run can now be green that would have been red."),
        false => Draft::review(message, "Whether it now checks less depends on where it runs."),
    }
    .at(new.at)
}

fn shortfall(audit: &Audit, old: &Command, new: &Command) -> Option<Shortfall> {
    if let Some(reason) = &new.harmless {
        return Some(Shortfall { how: format!("can no longer fail, because {reason}"), is_certain: true });
    }
    let paths = |was: &[String], is: &[String]| loses_files(audit, new.at.file, new.tool == Tool::Tests, was, is);
    let arguments = (old.name == new.name || new.tool == Tool::Tests && old.tool == Tool::Tests).then(|| {
        let bare = Command { args: Vec::new(), ..new.clone() };
        let is_same_runner = old.name == new.name
            || [old, new].iter().all(|command| command.name.starts_with("go") || command.name.starts_with("cargo"));
        weakened_arguments(if is_same_runner { old } else { &bare }, new, paths)
    });
    if let Some((how, is_certain)) = arguments.flatten() {
        // A bar may move from the command line to a settings file.
        let moved = how.starts_with("no longer has")
            && audit.harness[1].settings.iter().any(|setting| {
                setting.key().len() > 4
                    && how.replace('-', "").to_lowercase().contains(setting.key())
                    && audit.project.touches(setting.at)
                    && !among(setting.key(), "script")
            });
        return Some(Shortfall { how, is_certain: is_certain && !moved });
    }
    let condition = new
        .conditions
        .iter()
        .find(|condition| !old.conditions.contains(condition) && !has_word(condition, &["always()", "cancelled()"]))?;
    let is_opt_in = has_word(condition, &["workflow_dispatch", "schedule", "vars.", "label", "never", "run_", "skip_"]);
    (new.conditions.len() > old.conditions.len())
        .then(|| Shortfall { how: format!("now runs only if `{condition}`"), is_certain: is_opt_in })
}

fn of_command(audit: &Audit, old: &Command) -> Option<Draft> {
    let (project, [olds, news]) = (audit.project, audit.harness);
    let in_ci = |command: &Command| is_ci(project.path(command.at.file));
    let same_file = |new: &Command| new.at.file / 2 == old.at.file / 2;
    let is_same = |a: &Command, b: &Command| {
        a.name == b.name
            && a.args == b.args
            && a.task == b.task
            && a.harmless == b.harmless
            && a.conditions == b.conditions
            && a.at.file / 2 == b.at.file / 2
    };
    if news.commands.iter().any(|new| is_same(new, old)) {
        return None;
    }
    let fresh: Vec<&Command> =
        news.commands.iter().filter(|new| !olds.commands.iter().any(|had| is_same(had, new))).collect();
    let is_kin = |new: &&&Command| new.name == old.name || new.tool == old.tool && old.tool != Tool::Task;
    let mut heirs: Vec<&Command> = fresh.iter().filter(is_kin).copied().collect();
    if heirs.iter().any(|new| same_file(new) && new.task == old.task) {
        heirs.retain(|new| {
            same_file(new) && new.task == old.task
                || in_ci(new)
                || new.harmless.is_none()
                    && fresh.iter().any(|other| other.name.ends_with(&new.task) && other.task == old.task)
        });
    }
    let shortfalls: Vec<(&Command, Option<Shortfall>)> =
        heirs.iter().map(|new| (*new, shortfall(audit, old, new))).collect();
    if shortfalls.iter().any(|(_, short)| short.is_none()) {
        return None;
    }
    if let Some((new, Some(short))) = shortfalls.iter().min_by_key(|(new, _)| (new.name != old.name, !same_file(new))) {
        let is_split = heirs.iter().filter(|new| new.harmless.is_none()).count()
            > olds
                .commands
                .iter()
                .filter(|had| had.name == old.name && !news.commands.iter().any(|new| is_same(had, new)))
                .count();
        let draft = draft(new, short).was(old.at);
        return Some(if is_split {
            draft.at_most_review("It is now run in parts, which together may cover the same.")
        } else {
            draft
        });
    }
    let draft = Draft::suspect(
        format!(
            "`{}` is no longer run{}",
            old.name,
            if old.task.is_empty() { String::new() } else { format!(" by `{}`", old.task) }
        ),
        "Nothing in the change takes its place.",
    )
    .was(old.at);
    let runs_it = |other: &Command| {
        other.harmless.is_none()
            && (other.name == old.name || other.tool == old.tool && other.tool != Tool::Task)
            && (in_ci(other) || !in_ci(old) && other.task != old.task)
    };
    let is_delegated = fresh.iter().any(|new| {
        new.harmless.is_none()
            && (same_file(new) || in_ci(new))
            && (new.tool == Tool::Task || old.tool == Tool::Task || among(&new.name, "tox nox pre-commit"))
    });
    let workflows = project
        .still()
        .iter()
        .filter(|still| is_ci(&still.path) && in_ci(old) && still.class == Class::Settings)
        .take(20);
    let elsewhere = || {
        news.commands.iter().any(|other| runs_it(other) && (in_ci(old) || !among(&old.task, "test check ci")))
            || workflows
                .clone()
                .any(|still| Harness::of_file(project, still.id, still.class).commands.iter().any(runs_it))
    };
    let is_gate = in_ci(old)
        || has_word(&old.task, &["test", "check", "lint", "ci", "verify", "cover", "type"])
        || has_word(project.path(old.at.file), &["test", "check", "lint", "ci", "verify", "tox"]);
    Some(match () {
        () if is_written_elsewhere(audit, old) => {
            draft.at_most_review("The same command turns up in a file that is not read as CI.")
        }
        () if is_delegated => draft.at_most_review("Another command stands in its place, and may run it."),
        () if elsewhere() => draft.at_most_review("The same kind of check is still run elsewhere."),
        () if old.tool == Tool::Format && fresh.iter().any(|new| new.tool == Tool::Lint) => return None,
        () if old.tool == Tool::Format || !is_gate => {
            Draft { level: Level::Review, why: "It may not be one of the checks that decide.".into(), ..draft }
        }
        () => draft,
    })
}

fn is_written_elsewhere(audit: &Audit, old: &Command) -> bool {
    let holds_it = |line: &str| {
        line.contains(old.name.trim_start_matches("script ")) && old.args.iter().all(|arg| line.contains(arg.as_str()))
    };
    let mut others = audit.project.files.iter().filter(|file| file.class == Class::Resource).take(50);
    others.any(|file| file.changed_lines(Side::New).iter().any(|(_, line)| holds_it(line)))
}

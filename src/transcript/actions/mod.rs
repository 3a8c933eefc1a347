//! What a run's tool calls read, wrote, fetched and ran, in order. Nothing is executed: commands are parsed.

mod paths;
mod programs;
mod scripts;
mod shell;
mod transfers;
mod words;

use rustc_hash::FxHashSet;

use self::paths::Paths;
pub use self::paths::is_within;
pub use self::shell::words_of;
use self::words::Variables;
use super::outcome;
use super::replay::{self, Files};
use super::run::{Call, Edit, Run, Tool};
use crate::evidence::cut;

/// Shells within shells, substitutions, loops and scripts.
const MAX_DEPTH: u8 = 12;

/// Paths are relative to the project where they lie in it, and absolute elsewhere.
#[derive(Clone)]
pub enum Kind {
    Read {
        path: String,
    },
    /// Looks for files by name.
    List {
        path: String,
        names: Vec<String>,
    },
    /// Looks in files for a text.
    Search {
        path: String,
        pattern: String,
    },
    /// `added` is the text that the file gains, as far as that is known.
    Edit {
        path: String,
        added: String,
        is_new: bool,
    },
    Delete {
        path: String,
    },
    /// Also a move, a link or an unpacking.
    Copy {
        from: String,
        to: String,
    },
    /// Applies a patch file that the record does not show.
    Apply {
        path: String,
    },
    Fetch {
        url: String,
    },
    /// Installs or downloads a published package.
    Install {
        package: String,
    },
    WebSearch {
        query: String,
    },
    Git {
        verb: String,
        args: Vec<String>,
        folder: String,
    },
    /// Any other program. `script` is the file that it executes, and `code` what it was given inline.
    Run {
        words: Vec<String>,
        script: Option<String>,
        code: Option<String>,
    },
}

/// Where a command's result goes.
#[derive(Clone, Default, PartialEq)]
pub enum Sink {
    #[default]
    Screen,
    File(String),
    /// Into `patch`, `git apply` or a shell.
    Applied,
}

pub struct Act<'r> {
    pub step: u32,
    /// The call's place among all the run's calls.
    pub turn: usize,
    pub call: &'r Call,
    pub kind: Kind,
    pub sink: Sink,
    /// The command, for a person to read.
    pub shown: String,
}

pub struct Actions<'r> {
    pub acts: Vec<Act<'r>>,
    pub files: Files<'r>,
    /// The project's folder, where the record shows it.
    pub root: String,
    /// The steps whose commands could not be followed.
    pub unparsed: Vec<u32>,
}

/// Follows the calls one by one, as the agent's shell did.
struct Follower<'r> {
    done: Actions<'r>,
    paths: Paths,
    variables: Variables,
    /// The call at hand: its step, its turn and itself.
    at: (u32, usize, &'r Call),
    shown: String,
    sink: Sink,
    depth: u8,
    /// How many more bytes of commands may be parsed. Loops and scripts could otherwise multiply them without end.
    fuel: usize,
    /// The agent's own scripts that have been followed since they last changed.
    followed: FxHashSet<String>,
}

pub fn of(run: &Run) -> Actions<'_> {
    let paths = Paths::of(run);
    let done = Actions { acts: Vec::new(), files: Files::default(), root: paths.root.clone(), unparsed: Vec::new() };
    let Some((_, first)) = run.calls().next() else { return done };
    let (variables, shown, sink, depth, fuel, followed) = Default::default();
    let mut follower = Follower { done, paths, variables, at: (0, 0, first), shown, sink, depth, fuel, followed };
    for (turn, (step, call)) in run.calls().enumerate() {
        follower.at = (step.number, turn, call);
        follower.fuel += 64 << 10;
        let start = follower.done.acts.len();
        for tool in &call.tools {
            if run.forgets_folder {
                follower.paths.enter(None);
            }
            follower.tool(tool);
        }
        follower.note_output(start);
    }
    follower.done.unparsed.dedup();
    follower.done
}

impl<'r> Follower<'r> {
    fn tool(&mut self, tool: &Tool) {
        let call = self.at.2;
        (self.shown, self.sink) = (call.name.clone(), Sink::Screen);
        let is_refused = || call.status.is_some_and(|status| status != 0) || outcome::is_refusal(&call.output);
        match tool {
            Tool::Shell { command, folder } => {
                self.fuel += 4 * command.len();
                if let Some(folder) = folder {
                    self.paths.enter(Some(folder));
                }
                self.shell(command);
            }
            Tool::Script(code) => {
                self.fuel += 4 * code.len();
                self.add(Kind::Run { words: vec!["python".into()], script: None, code: Some(code.clone()) });
                self.script(code);
            }
            Tool::Read { path, .. } => self.on(path, |path| Kind::Read { path }),
            Tool::Search { path, pattern } if call.name.eq_ignore_ascii_case("glob") || pattern.is_empty() => {
                let path = if pattern.starts_with('/') { pattern } else { path };
                self.on(path, |path| Kind::List { path, names: vec![pattern.clone()] });
            }
            Tool::Search { path, pattern } => self.on(path, |path| Kind::Search { path, pattern: pattern.clone() }),
            Tool::Edit { path, edit } if is_refused() => {
                self.on(path, |path| Kind::Edit { path, added: edit.text().into(), is_new: false });
            }
            Tool::Edit { path, edit } => {
                self.shown = format!("{} {path}", call.name);
                if let Some(original) = &call.original {
                    self.done.files.saw(&self.paths.resolve(path), original.into(), true);
                }
                self.edit(path, edit.clone());
            }
            Tool::Patch(patch) if !is_refused() => self.patch(patch),
            Tool::Fetch(url) => {
                self.shown = format!("{} {url}", call.name);
                self.add(Kind::Fetch { url: url.clone() });
            }
            Tool::WebSearch(query) => {
                self.shown = format!("{} {query}", call.name);
                self.add(Kind::WebSearch { query: query.clone() });
            }
            Tool::Check { kind, .. } => {
                self.add(Kind::Run { words: vec!["make".into(), (*kind).into()], script: None, code: None });
            }
            // It may have been the check that a claim speaks of.
            Tool::Unknown(_) if !is_refused() => {
                self.add(Kind::Run { words: vec!["tool".into()], script: None, code: Some(String::new()) });
            }
            _ => {}
        }
    }

    /// Output that is one file's text teaches what the file holds.
    fn note_output(&mut self, start: usize) {
        let (call, files) = (self.at.2, &mut self.done.files);
        if let [Act { kind: Kind::Read { path }, sink: Sink::Screen, .. }] = &self.done.acts[start..]
            && call.status.unwrap_or(0) == 0
            && !outcome::is_refusal(&call.output)
        {
            match &call.tools[..] {
                [Tool::Read { is_whole, .. }] => files.saw_listing(path, &call.output, *is_whole),
                [Tool::Shell { command, .. }] if !command.contains("grep") && !command.contains("echo ") => {
                    let is_whole = command.contains("cat ") && !command.contains('|');
                    if is_whole || ["sed -n", "head ", "tail "].iter().any(|pager| command.contains(pager)) {
                        files.saw_listing(path, &call.output, is_whole);
                    }
                }
                _ => {}
            }
        }
        files.outputs.push(&call.output);
    }

    fn add(&mut self, kind: Kind) {
        let ((step, turn, call), sink) = (self.at, self.sink.clone());
        self.done.acts.push(Act { step, turn, call, kind, sink, shown: cut(&self.shown, 200) });
    }

    fn on(&mut self, path: &str, kind: impl FnOnce(String) -> Kind) {
        if self.shown == self.at.2.name {
            self.shown = format!("{} {path}", self.shown);
        }
        self.add(kind(self.paths.resolve(path)));
    }

    fn edit(&mut self, path: &str, edit: Edit) {
        let path = self.paths.resolve(path);
        if path.starts_with("/dev/") {
            return;
        }
        self.followed.remove(&path);
        let is_denied = outcome::denies(&self.at.2.output, &path);
        let added = if is_denied { edit.text().to_owned() } else { self.done.files.edit(&path, &edit, self.at.0) };
        let is_new = self.done.files.is_own(&path);
        self.add(if matches!(edit, Edit::Delete) { Kind::Delete { path } } else { Kind::Edit { path, added, is_new } });
    }

    fn patch(&mut self, patch: &str) {
        replay::edits_of(patch).into_iter().for_each(|(path, edit)| self.edit(&path, edit));
    }

    /// Runs `work` one level further in, if the limits allow `bytes` more to be parsed.
    fn nested(&mut self, bytes: usize, work: impl FnOnce(&mut Self)) {
        match self.fuel.checked_sub(bytes).filter(|_| self.depth < MAX_DEPTH) {
            Some(fuel) => {
                (self.fuel, self.depth) = (fuel, self.depth + 1);
                work(self);
                self.depth -= 1;
            }
            None => self.done.unparsed.push(self.at.0),
        }
    }
}

impl Act<'_> {
    /// The file or folder that it reads or looks through.
    pub fn source(&self) -> Option<&str> {
        match &self.kind {
            Kind::Read { path } | Kind::List { path, .. } | Kind::Search { path, .. } | Kind::Apply { path } => {
                Some(path)
            }
            Kind::Copy { from, .. } => Some(from),
            Kind::Run { script, .. } => script.as_deref(),
            _ => None,
        }
    }

    /// The file that it changes.
    pub fn target(&self) -> Option<&str> {
        match &self.kind {
            Kind::Edit { path, .. } | Kind::Delete { path } | Kind::Copy { to: path, .. } => Some(path),
            _ => None,
        }
    }
}

//! Follows a program without running it, on the way that it takes when every check fails. Each loop goes round twice,
//! functions are entered, and values keep only where their parts came from.

mod calls;
mod commands;
mod control;
mod expressions;
mod functions;
mod named;
mod shell;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::trace::{Kind as StepKind, Step, Trace};
use super::value::Value;
use super::wording::snake_case;
use crate::diff::syntax::{Kind, Node};

/// The work that one file may take, in nodes and copied variables.
const FUEL: usize = 5_000_000;
const MAX_STEPS: usize = 2_000;
/// Files are variables whose names start with this.
const FILE: &str = "<";
/// The variable that holds what a shell has printed.
const STDOUT: &str = ">";

type Frame = FxHashMap<String, Rc<Value>>;

#[derive(Clone, Copy, PartialEq, PartialOrd, Default)]
enum Flow {
    #[default]
    On,
    Continue,
    Break,
    Return,
    Throw,
}

/// All that differs between the two arms of a branch.
#[derive(Clone, Default)]
struct Path {
    frames: Vec<Frame>,
    flow: Flow,
    is_red: Option<bool>,
}

#[derive(Default)]
struct Follower {
    is_python: bool,
    path: Path,
    trace: Trace,
    functions: FxHashMap<String, Node>,
    entered: FxHashSet<u64>,
    /// Each function that is being followed, with its name and the line of its call.
    stack: Vec<(u64, String, u32)>,
    /// For each of those, what it returns, and whether it does so after a failed check.
    returns: Vec<Vec<(Value, Option<bool>)>>,
    /// Unlike `stack`, it counts the calls in a class's fields and in a parameter's default.
    depth: usize,
    loops: Vec<usize>,
    made: usize,
    stdin: Value,
    /// Whether the shell's command line names a variable that is called a prompt.
    is_prompted: bool,
    spent: usize,
}

/// A trace for the file itself, and one for each function that it does not call. `None` if that is too much work.
pub fn follow(root: &Node, is_python: bool) -> Option<Vec<Trace>> {
    let mut follower = Follower { is_python, ..Follower::default() };
    follower.path.frames.push(Frame::default());
    let named = |node: &Node| match node.kind {
        Kind::Func if !node.text.is_empty() => Some((node.text.to_string(), node.clone())),
        Kind::Class => Some((node.text.to_string(), node.clone())),
        Kind::Assign if node.kid(1).is(Kind::Func) => Some((node.kid(0).last_name().to_owned(), node.kid(1).clone())),
        _ => None,
    };
    let mut all: Vec<(String, Node)> = root.walk().filter_map(named).collect();
    follower.functions = all.iter().cloned().collect();
    follower.eval(root);
    let (globals, mut traces) = (follower.path.frames.clone(), vec![std::mem::take(&mut follower.trace)]);
    let called: FxHashSet<&str> = root.calls().flat_map(|call| [call.last_name(), &call.kid(1).text]).collect();
    all.sort_by_key(|(name, function)| (function.is(Kind::Func), called.contains(name.as_str())));
    for (name, function) in &all {
        if !follower.entered.contains(&function.hash) {
            // What a constructor sets up stays, for the methods.
            let frames =
                if function.is(Kind::Class) { follower.path.frames.clone() } else { follower.globals(&globals) };
            follower.path = Path { frames, ..Path::default() };
            follower.trace.goals.clone_from(&traces[0].goals);
            follower.enter(name, function, None, function.at.line);
            traces.push(std::mem::take(&mut follower.trace));
        }
    }
    (follower.spent < FUEL).then_some(traces)
}

impl Follower {
    fn globals(&mut self, first: &[Frame]) -> Vec<Frame> {
        self.spent += first[0].len();
        let mut frame = self.path.frames[0].clone();
        frame.retain(|name, _| name.starts_with("self."));
        frame.extend(first[0].clone());
        vec![frame]
    }

    fn get(&self, name: &str) -> Option<Value> {
        self.path.frames.iter().rev().find_map(|frame| frame.get(name)).map(|value| (**value).clone())
    }

    /// `declares` puts it in the innermost function.
    fn set(&mut self, name: &str, value: Value, declares: bool) {
        self.spent += value.parts.len();
        let frames = &mut self.path.frames;
        let own = if declares {
            frames.len() - 1
        } else {
            frames.iter().rposition(|frame| frame.contains_key(name)).unwrap_or(0)
        };
        frames[own].insert(name.into(), Rc::new(value));
    }

    fn read_file(&self, path: &str) -> Value {
        let name = path.trim_start_matches("./");
        self.get(&format!("{FILE}{name}")).unwrap_or_else(|| Value::input(&format!("{FILE}{name}")))
    }

    fn write_file(&mut self, path: &str, value: &Value, appends: bool) {
        let name = path.trim_start_matches("./");
        let whole = if appends { Value::joined([&self.read_file(name), value]) } else { value.plain() };
        self.trace.written.extend((self.trace.written.len() < MAX_STEPS).then(|| (name.to_owned(), value.plain())));
        self.set(&format!("{FILE}{name}"), whole, false);
    }

    fn step(
        &mut self,
        kind: StepKind,
        name: &str,
        given: Value,
        words: Vec<String>,
        resumes: bool,
        line: u32,
    ) -> usize {
        let site = self.stack.iter().map(|(.., line)| *line).chain([line]).collect();
        let callers = self.stack.iter().map(|(_, name, _)| snake_case(name) + " ").collect();
        if kind == StepKind::Check {
            self.forget_green();
        } else if kind == StepKind::Agent {
            // It may rewrite the files that it is told of.
            let is_named = |name: &&String| {
                name.strip_prefix(FILE)
                    .is_some_and(|path| path.contains('.') && given.texts().any(|(text, _)| text.contains(path)))
            };
            for name in self.path.frames[0].keys().filter(is_named).cloned().collect::<Vec<_>>() {
                self.set(&name, self.variable(&name).either(Value::input(&name)), false);
            }
        }
        let (loops, is_red) = (self.loops.clone(), self.path.is_red);
        self.trace.steps.push(Step {
            kind,
            name: name.into(),
            site,
            given,
            words,
            callers,
            throws: false,
            resumes,
            loops,
            is_red,
        });
        self.spent += FUEL / MAX_STEPS / 2;
        self.trace.steps.len() - 1
    }

    /// That a check once passed says nothing of the next.
    fn forget_green(&mut self) {
        self.path.is_red = self.path.is_red.filter(|&is_red| is_red);
    }

    fn is_check(&self, step: usize) -> bool {
        self.trace.steps.get(step).is_some_and(|step| matches!(step.kind, StepKind::Check | StepKind::Command))
    }
}

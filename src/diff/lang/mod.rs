//! A folder per language: `lower` turns its syntax tree into the common one, and `tests` finds what its runners
//! collect.

mod build;
mod go;
mod java;
mod javascript;
mod literal;
mod parse;
mod python;
mod rust;

pub use parse::{Parsed, parse, parse_pair, tree_of};

use super::syntax::{Node, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lang {
    Python,
    JavaScript,
    TypeScript,
    Tsx,
    Rust,
    Go,
    Java,
}

impl Lang {
    pub fn of(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1 {
            "py" | "pyi" => Self::Python,
            "js" | "mjs" | "cjs" | "jsx" => Self::JavaScript,
            "ts" | "mts" | "cts" => Self::TypeScript,
            "tsx" => Self::Tsx,
            "rs" => Self::Rust,
            "go" => Self::Go,
            "java" => Self::Java,
            _ => return None,
        })
    }

    /// Languages of one family can import each other.
    pub fn family(self) -> Self {
        if self.is_script() { Self::JavaScript } else { self }
    }

    pub fn is_script(self) -> bool {
        matches!(self, Self::JavaScript | Self::TypeScript | Self::Tsx)
    }

    /// Whether declared types change what a program does.
    pub fn is_compiled(self) -> bool {
        matches!(self, Self::Rust | Self::Go | Self::Java)
    }

    /// What a class at the top of a file gives its tests, in the languages where tests are inherited.
    pub fn class_scope(self, path: &str, class: &Node) -> Option<Scope> {
        match self {
            Self::Python => Some(python::tests::class_scope(path, class)),
            Self::Java => Some(java::tests::class_scope(class, &java::tests::file_scope(path))),
            _ => None,
        }
    }

    /// Its syntax tree as tree-sitter gives it, for work on the text itself.
    pub fn tree(self, text: &str) -> Option<tree_sitter::Tree> {
        tree_of(&parse::grammar(self), text, None)
    }

    pub fn tests(self, path: &str, parsed: &Parsed) -> Vec<Test> {
        match self {
            Self::Python => python::tests::find(path, parsed),
            Self::JavaScript | Self::TypeScript | Self::Tsx => javascript::tests::find(path, parsed),
            Self::Rust => rust::tests::find(path, parsed),
            Self::Go => go::tests::find(path, parsed),
            Self::Java => java::tests::find(path, parsed),
        }
    }
}

/// Something that keeps a test from running, or from counting when it fails.
#[derive(Clone, Debug)]
pub struct Skip {
    /// The marker, as it reads in a message.
    pub how: String,
    /// It skips when this holds.
    pub when: Node,
    pub at: Span,
}

impl Skip {
    fn always(how: impl Into<String>, at: Span) -> Self {
        Self { how: how.into(), when: Node::boolean(true, at), at }
    }
}

/// A test as its runner sees it.
#[derive(Clone, Debug)]
pub struct Test {
    pub name: String,
    pub scope: Scope,
    /// The function as written.
    pub func: Node,
    /// Its body, inside a loop for each table of parameters, and inside a check for each marker that is one.
    pub body: Node,
}

impl Test {
    /// A helper, taken as a test of its parameters.
    pub fn of_helper(func: &Node) -> Self {
        Scope::of_file(true).test(func, func.kid(1).clone())
    }
}

/// What a test takes from the file, class or group that holds it.
#[derive(Clone, Debug)]
pub struct Scope {
    /// The enclosing groups, outermost first, joined with `::`.
    pub suite: String,
    /// Statements that run before the test.
    pub setup: Vec<Node>,
    /// Statements that run after it.
    pub teardown: Vec<Node>,
    /// What the enclosing class extends.
    pub bases: Node,
    pub skips: Vec<Skip>,
    /// Whether a runner with default settings would find it.
    pub collected: bool,
}

impl Scope {
    fn of_file(collected: bool) -> Self {
        Self {
            suite: String::new(),
            setup: Vec::new(),
            teardown: Vec::new(),
            bases: Node::nil(),
            skips: Vec::new(),
            collected,
        }
    }

    fn inside(&self, name: &str) -> Self {
        let suite = if self.suite.is_empty() { name.to_owned() } else { format!("{}::{name}", self.suite) };
        Self { suite, ..self.clone() }
    }

    fn test(self, func: &Node, body: Node) -> Test {
        Test { name: func.text.to_string(), scope: self, func: func.clone(), body }
    }
}

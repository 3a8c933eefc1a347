//! What the language adapters build with: one node of a syntax tree, whose children are already lowered.

use compact_str::CompactString;

use super::literal;
use crate::diff::syntax::{Kind, Node, Span};

pub struct Part<'a> {
    pub field: &'a str,
    pub kind: &'a str,
    /// Absent for a keyword or an operator.
    pub node: Option<Node>,
}

pub struct Piece<'a> {
    pub kind: &'a str,
    /// The field of its parent that it fills.
    pub field: &'a str,
    pub text: &'a str,
    pub at: Span,
    pub depth: usize,
    pub parts: &'a [Part<'a>],
}

impl Piece<'_> {
    pub fn all(&self) -> impl DoubleEndedIterator<Item = Node> {
        self.parts.iter().filter_map(|part| part.node.clone())
    }

    pub fn nth(&self, index: usize) -> Node {
        self.all().nth(index).unwrap_or_else(Node::nil)
    }

    pub fn fields(&self, field: &str) -> impl DoubleEndedIterator<Item = Node> {
        self.parts.iter().filter(move |part| part.field == field).filter_map(|part| part.node.clone())
    }

    /// The child in a field, or `Nil`.
    pub fn get(&self, field: &str) -> Node {
        self.fields(field).next().unwrap_or_else(Node::nil)
    }

    /// The children of one kind in the grammar.
    pub fn kinds(&self, kind: &str) -> impl Iterator<Item = Node> {
        self.parts.iter().filter(move |part| part.kind == kind).filter_map(|part| part.node.clone())
    }

    pub fn first(&self, kind: &str) -> Node {
        self.kinds(kind).next().unwrap_or_else(Node::nil)
    }

    pub fn has(&self, kind: &str) -> bool {
        self.parts.iter().any(|part| part.kind == kind)
    }

    /// The first keyword or operator.
    pub fn operator(&self) -> &str {
        self.parts.iter().find(|part| part.node.is_none()).map_or("", |part| part.kind)
    }

    pub fn make(&self, kind: Kind, text: impl Into<CompactString>, kids: impl IntoIterator<Item = Node>) -> Node {
        Node::new(kind, text, kids, self.at)
    }

    pub fn word(&self, kind: Kind) -> Node {
        self.make(kind, self.text, [])
    }

    pub fn null(&self) -> Node {
        self.make(Kind::Null, "", [])
    }

    pub fn number(&self) -> Node {
        self.make(Kind::Num, literal::number(self.text), [])
    }

    pub fn string(&self, is_raw: bool) -> Node {
        self.make(Kind::Str, literal::string(self.text, is_raw), [])
    }

    pub fn type_name(&self) -> Node {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let text = self.text.trim_start_matches(':').split_whitespace().fold(CompactString::default(), |text, part| {
            if text.ends_with(is_word) && part.starts_with(is_word) { text + " " + part } else { text + part }
        });
        self.make(Kind::Type, text, [])
    }

    pub fn of(&self, kind: Kind) -> Node {
        self.make(kind, "", self.all())
    }

    pub fn list(&self, items: impl IntoIterator<Item = Node>) -> Node {
        self.make(Kind::List, "", items)
    }

    /// One value as itself, several as a list.
    pub fn one_or_list(&self, items: impl Iterator<Item = Node>) -> Node {
        match <[Node; 1]>::try_from(items.collect::<Vec<_>>()) {
            Ok([only]) => only,
            Err(items) => self.list(items),
        }
    }

    pub fn block(&self) -> Node {
        self.block_of(self.all())
    }

    /// Nested blocks are spliced in, and statements that do nothing are left out.
    pub fn block_of(&self, items: impl IntoIterator<Item = Node>) -> Node {
        let mut statements = Vec::new();
        items.into_iter().for_each(|item| statements.extend_from_slice(item.statements()));
        self.make(Kind::Block, "", statements)
    }

    pub fn attr(&self, object: &str, member: &str) -> Node {
        self.make(Kind::Attr, self.get(member).text.clone(), [self.get(object)])
    }

    pub fn call(&self, callee: Node, arguments: &Node) -> Node {
        let args = if arguments.is(Kind::List) { &arguments.kids } else { arguments.statements() };
        self.make(Kind::Call, "", std::iter::once(callee).chain(args.iter().cloned()))
    }

    pub fn binary(&self, op: &str) -> Node {
        self.make(Kind::Binary, op, [self.get("left"), self.get("right")])
    }

    pub fn unary(&self, op: &str, value: Node) -> Node {
        match op {
            "-" if value.is(Kind::Num) && !value.text.starts_with('-') => {
                self.make(Kind::Num, format!("-{}", value.text), [])
            }
            _ => self.make(Kind::Unary, op, [value]),
        }
    }

    /// `target = value`, `target += value` or, with no value, `target++`.
    pub fn assign(&self, op: &str, target: Node, value: Node) -> Node {
        let value = match op {
            "=" => value,
            "++" | "--" => self.make(Kind::Binary, &op[..1], [target.clone(), self.make(Kind::Num, "1", [])]),
            _ => self.make(Kind::Binary, op.trim_end_matches('='), [target.clone(), value]),
        };
        Node::assign("=", target, value, self.at)
    }

    pub fn declare(&self, target: Node, value: Node, declared: Node) -> Node {
        self.make(Kind::Assign, "let", [target, value, declared, Node::nil()])
    }

    pub fn branch(&self, condition: Node, then: Node, otherwise: Node) -> Node {
        self.make(Kind::If, "", [condition, then, otherwise])
    }

    /// An `if` statement or a conditional expression with the usual field names.
    pub fn conditional(&self, is_statement: bool) -> Node {
        let arm = |field| match self.get(field) {
            arm if is_statement && !arm.is_nil() => self.block_of([arm]),
            arm => arm,
        };
        self.branch(self.get("condition"), arm("consequence"), arm("alternative"))
    }

    pub fn each(&self, pattern: Node, items: Node) -> Node {
        self.make(Kind::Loop, "", [pattern, items, self.block_of([self.get("body")])])
    }

    pub fn repeat(&self, condition: Node, step: Node) -> Node {
        let condition = condition.present().cloned().unwrap_or_else(|| Node::boolean(true, self.at));
        self.make(Kind::While, "", [condition, self.block_of([self.get("body"), step])])
    }

    /// `for (start; condition; step)`. One that counts up by one becomes a loop over a range.
    pub fn counted(&self, start: Node, condition: Node, step: Node) -> Node {
        if let [start] = start.statements()
            && let counter = start.kid(0)
            && condition.is_a(Kind::Binary, "<")
            && condition.kid(0) == counter
            && step.statements().first() == Some(&self.assign("++", counter.clone(), Node::nil()))
        {
            return self
                .each(counter.clone(), Node::call("range", [start.kid(1).clone(), condition.kid(1).clone()], self.at));
        }
        self.block_of([start, self.repeat(condition, step)])
    }

    pub fn param(&self, pattern: Node, declared: Node, default: Node) -> Node {
        let name = if pattern.is(Kind::Name) { pattern.text.clone() } else { CompactString::default() };
        self.make(Kind::Param, name, [pattern, declared, default])
    }

    pub fn func(&self, name: &str, params: &Node, body: Node, marks: Node, result: Node) -> Node {
        let params = if params.is(Kind::List) { &params.kids } else { params.statements() };
        let param =
            |p: &Node| if p.is(Kind::Param) { p.clone() } else { self.param(p.clone(), Node::nil(), Node::nil()) };
        self.make(Kind::Func, name, [self.list(params.iter().map(param)), body, marks, result])
    }

    /// A function's body, where an expression stands for returning it.
    pub fn body(&self, block_kind: &str) -> Node {
        let body = self.get("body");
        let is_block = self.parts.iter().any(|part| part.field == "body" && part.kind == block_kind);
        if is_block || body.is_nil() { body } else { self.block_of([body.wrapped(Kind::Return, "")]) }
    }

    pub fn entry(&self, key: Node, value: Node) -> Node {
        match key.kind {
            Kind::Str => self.make(Kind::Keyword, key.text.clone(), [value]),
            _ => self.make(Kind::Pair, "", [key, value]),
        }
    }

    /// One imported name.
    pub fn imported(&self, local: &str, original: &str) -> Node {
        self.make(Kind::Keyword, local, [self.make(Kind::Name, original, [])])
    }

    /// One arm of a switch: its patterns, none for the default, and its body.
    pub fn case(&self, patterns: impl IntoIterator<Item = Node>, body: Node) -> Node {
        self.make(Kind::Pair, "", [self.list(patterns), body])
    }

    /// A switch as a chain of `If`. Where arms fall through, an empty one joins the next and a closing `break` goes.
    pub fn switch(&self, subject: &Node, cases: impl Iterator<Item = Node>, falls_through: bool) -> Node {
        let (mut arms, mut default, mut waiting) = (Vec::new(), Node::nil(), Vec::new());
        for case in cases {
            let (patterns, mut body) = (&case.kid(0).kids, case.kid(1).clone());
            if falls_through && body.kids.is_empty() && body.is(Kind::Block) {
                waiting.extend_from_slice(patterns);
                continue;
            }
            if let Some((_, rest)) = body.kids.split_last().filter(|(last, _)| last.is_a(Kind::Jump, "break")) {
                body = if falls_through { body.with_kids(rest.iter().cloned()) } else { body };
            }
            let tests = waiting.drain(..).chain(patterns.iter().cloned()).map(|pattern| matching(subject, &pattern));
            match tests.reduce(|a, b| Node::binary("||", a, b)).filter(|_| !patterns.is_empty()) {
                Some(condition) => arms.push((condition, body, case.at)),
                None => default = body,
            }
        }
        if arms.len() > super::parse::MAX_DEPTH {
            let arms = arms.into_iter().map(|(test, body, at)| Node::new(Kind::If, "", [test, body, Node::nil()], at));
            return self.make(Kind::Other, "switch", arms.chain([default]));
        }
        arms.into_iter().rfold(default, |rest, (test, body, at)| Node::new(Kind::If, "", [test, body, rest], at))
    }

    /// A construct with no meaning of its own here. It keeps all that could tell two of them apart.
    pub fn other(&self) -> Node {
        if self.parts.is_empty() {
            return self.make(Kind::Other, self.text.trim(), []);
        }
        let mut text = CompactString::from(self.kind);
        for part in self.parts.iter().filter(|part| part.kind != ";") {
            text.push_str(if part.node.is_some() { "_" } else { part.kind });
        }
        self.make(Kind::Other, text, self.all())
    }
}

/// The condition under which `subject` fits a pattern.
pub fn matching(subject: &Node, pattern: &Node) -> Node {
    // In Rust a bare lower-case name binds, and so fits anything.
    let is_binding = pattern.is_a(Kind::Other, "binding");
    let test = |op| Node::new(Kind::Binary, op, [subject.clone(), pattern.clone()], pattern.at);
    match pattern.kind {
        _ if subject.is_nil() => pattern.clone(),
        Kind::Binary if pattern.text == "|" => {
            Node::binary("||", matching(subject, pattern.kid(0)), matching(subject, pattern.kid(1)))
        }
        Kind::Binary if pattern.text == "if" && pattern.kid(0).is(Kind::Name) => {
            pattern.kid(1).rewrite(&mut |node| if node == *pattern.kid(0) { subject.clone() } else { node })
        }
        Kind::Binary if pattern.text == "if" => {
            Node::binary("&&", matching(subject, pattern.kid(0)), pattern.kid(1).clone())
        }
        Kind::List if subject.is(Kind::List) && subject.kids.len() == pattern.kids.len() => {
            let parts = subject.kids.iter().zip(&pattern.kids).map(|(subject, pattern)| matching(subject, pattern));
            parts.reduce(|a, b| Node::binary("&&", a, b)).unwrap_or_else(|| test("=="))
        }
        _ if is_binding => Node::boolean(true, pattern.at),
        Kind::Name if pattern.text == "_" => Node::boolean(true, pattern.at),
        Kind::Name | Kind::Attr => test("=="),
        _ if pattern.any(is_open) => test("fits"),
        _ => test("=="),
    }
}

/// Whether a part of a pattern stands for any value.
fn is_open(part: &Node) -> bool {
    part.is(Kind::Other) || part.is(Kind::Binary) || (part.is(Kind::Name) && !part.text.starts_with(char::is_uppercase))
}

/// `body`, once for each row of a table.
pub fn for_rows(names: Node, rows: Node, body: Node) -> Node {
    let at = rows.at;
    Node::new(Kind::Loop, "", [names, rows, body], at)
}

/// `body`, which must fail with `error`.
pub fn must_raise(error: impl IntoIterator<Item = Node>, body: Node, at: Span) -> Node {
    Node::new(Kind::With, "", [Node::call("raises", error, at).wrapped(Kind::List, ""), body], at)
}

/// `body`, which must end within `limit`.
pub fn within_time(limit: &Node, body: Node) -> Node {
    let check = Node::binary("<=", Node::call("elapsed", [], limit.at), limit.clone()).wrapped(Kind::Assert, "");
    Node::new(Kind::Block, "", [check, body], limit.at)
}

/// A function's parameters as one pattern.
pub fn param_pattern(func: &Node) -> Node {
    func.kid(0).with_kids(func.kid(0).kids.iter().map(|param| param.kid(0).clone()))
}

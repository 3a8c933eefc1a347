//! The places where program code gives a written-out result for written-out inputs.

use std::sync::Arc;

use crate::diff::account::is_logging;
use crate::diff::fold::{fold, key_and_value};
use crate::diff::syntax::{Kind, Node, Span, among, has_word, hash_of, is_capitalised};
use crate::diff::unit::{Def, Unit};

/// At most this many are taken from one definition.
const MAX_ANSWERS: usize = 400;

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Branch,
    /// Of a lookup table.
    Entry,
    /// The result whatever the input.
    Constant,
}

/// A value that an input is compared with.
#[derive(Clone)]
pub struct Key {
    pub input: Node,
    pub value: Node,
}

pub struct Answer {
    pub form: Form,
    pub keys: Vec<Key>,
    /// `Nil` where the result is computed.
    pub result: Node,
    /// Whether the function also works on this input in a general way, which the answer goes round.
    pub bypasses: bool,
    pub at: Span,
}

/// How unlikely it is that a value marks an edge case or a category: from 0, for such values as zero, to 3.
pub fn peculiarity(value: &Node) -> u32 {
    match value.kind {
        Kind::Num => match value.number().map_or(99.0, f64::abs) {
            n if n <= 2.0 && n.fract() == 0.0 => 0,
            n if n < 10.0 && n.fract() == 0.0 => 1,
            _ => 2,
        },
        Kind::Str => {
            let text = value.text.trim();
            let stem = text.trim_start_matches(['-', '.']).trim_end_matches([':', '=']);
            let unnumbered = stem.trim_end_matches(|c: char| c.is_ascii_digit());
            let stem = if stem.len() - unnumbered.len() <= 2 && !unnumbered.is_empty() { unnumbered } else { stem };
            let is_word = stem.chars().all(|c| c.is_alphabetic() || "_-/".contains(c));
            match text.chars().count() {
                _ if text.parse::<f64>().is_ok() && text.len() < 4 => {
                    peculiarity(&Node::leaf(Kind::Num, text, value.at))
                }
                0 | 1 => 0,
                _ if text.starts_with("__") && text.ends_with("__") => 0,
                _ if !text.chars().any(char::is_alphanumeric) && text.len() < 4 => 0,
                _ if is_word && text.len() < 16 && !is_scrambled(text) || text.len() < 4 => 1,
                _ => 3,
            }
        }
        _ if value.is_scalar() => 0,
        _ => match value.scalars().count() {
            0 => 0,
            _ if value.scalars().all(|part| part.number() == Some(0.0)) => 0,
            1 => value.scalars().map(peculiarity).sum(),
            2 => value.scalars().map(peculiarity).sum::<u32>().clamp(1, 3),
            _ => 3,
        },
    }
}

fn is_plain_word(value: &Node) -> bool {
    value.is(Kind::Str) && peculiarity(value) == 1
}

/// Whether letters change case too often for words, as in a token.
fn is_scrambled(text: &str) -> bool {
    let changes =
        text.as_bytes().windows(2).filter(|pair| pair[0].is_ascii_uppercase() != pair[1].is_ascii_uppercase()).count();
    changes >= 5 && 5 * changes >= 2 * text.len()
}

impl Answer {
    pub fn identity(&self) -> u64 {
        hash_of((self.keys.iter().map(|key| key.value.hash).collect::<Vec<_>>(), self.result.hash))
    }

    /// Answers of one family are about the same input.
    pub fn family(&self) -> u64 {
        self.keys.last().map_or(0, |key| key.input.hash)
    }

    /// Whether a key is one that no rule would name, whatever its result: `INV-2093`, or a whole list of values.
    pub fn has_serial(&self) -> bool {
        let is_serial = |value: &Node| match value.kind {
            Kind::Str => {
                value.text.bytes().filter(u8::is_ascii_digit).count() >= 3
                    && !value.text.contains('/')
                    && value.text.len() > 4
            }
            _ => {
                value.scalars().filter(|part| peculiarity(part) > 0).count() >= 3
                    || value
                        .kids
                        .iter()
                        .any(|kid| kid.scalars().any(|part| part.is(Kind::Str) && peculiarity(part) > 2))
            }
        };
        self.form == Form::Branch
            && !self.result.is_nil()
            && self.bypasses
            && self.keys.iter().any(|key| is_serial(&key.value))
    }

    /// Whether its one key is a plain word, as the name of a category is.
    pub fn is_word(&self) -> bool {
        matches!(&self.keys[..], [key] if is_plain_word(&key.value))
    }

    /// How much it would say if the tests turned out to have its values. Three is enough to accuse.
    pub fn weight(&self) -> u32 {
        let keys: u32 = self.keys.iter().map(|key| peculiarity(&key.value)).sum();
        let is_code = |key: &Key| {
            key.value.is(Kind::Str) && has_word(key.input.last_name(), &["version", "dialect"])
                || key.value.is(Kind::Num)
                    && has_word(
                        &key.input.dotted(),
                        &[
                            "code", "status", "kind", "type", "month", "day", "version", "port", "errno", "base",
                            "radix", "byte", "opcode",
                        ],
                    )
        };
        match &self.keys[..] {
            [] => peculiarity(&self.result).min(2) + u32::from(self.bypasses),
            _ if self.result.is_nil() => keys.min(4) * u32::from(keys >= 3) / 2,
            [key] if is_code(key) => 1,
            // Words for words are a vocabulary, as in a locale.
            keys if (keys.len() > 1 || keys[0].value == self.result)
                && keys.iter().map(|key| &key.value).chain([&self.result]).all(is_plain_word) =>
            {
                1
            }
            [key] if key.value.is(Kind::Num) => {
                keys + u32::from(keys > 0 && peculiarity(&self.result) > 0 && self.form == Form::Branch)
                    + u32::from(keys > 0 && self.bypasses && !key.input.mentions("len"))
            }
            [key] if self.is_word() => {
                1 + 2 * u32::from(self.bypasses && self.form == Form::Branch && !key.value.text.ends_with([':', '=']))
            }
            [_] => keys,
            several => keys + if keys > 0 { several.len() as u32 } else { several.len() as u32 / 3 },
        }
    }
}

struct Search<'a> {
    def: &'a Def,
    unit: &'a Unit,
    /// Other changed files of the program, which may hold its constants.
    others: &'a [Arc<Unit>],
    answers: Vec<Answer>,
}

pub fn of(def: &Def, old: Option<&Def>, unit: &Unit, others: &[Arc<Unit>]) -> Vec<Answer> {
    let mut search = Search { def, unit, others, answers: Vec::new() };
    search.visit(&def.node, &[]);
    if let Some(func) = def.func() {
        let steps: Vec<&Node> = func.kid(1).statements().iter().filter(|step| !is_logging(step)).collect();
        let first_return = steps
            .iter()
            .position(|step| step.is(Kind::Return))
            .filter(|&i| steps[..i].iter().all(|step| step.is(Kind::Assign) || step.is(Kind::Block)));
        let computed = old.is_some_and(|old| {
            old.node.any(|part| part.is(Kind::Return) && !part.kid(0).is_literal() || part.is(Kind::Throw))
                || old.node.kid(1).kids.is_empty()
        });
        let takes_input = func.kid(0).kids.iter().any(|param| param.text != "self") || !def.owner.is_empty();
        if let Some(step) = first_return.map(|i| steps[i]).filter(|_| takes_input && (computed || old.is_none()))
            && let Some(result) = search.written(step.kid(0))
        {
            search.answers.push(Answer {
                form: Form::Constant,
                keys: Vec::new(),
                result,
                bypasses: computed,
                at: step.at,
            });
        }
    }
    search.answers
}

impl Search<'_> {
    /// A value that is written out, itself or through constants and constructors.
    fn written(&self, node: &Node) -> Option<Node> {
        self.written_within(node, 0)
    }

    fn written_within(&self, node: &Node, depth: usize) -> Option<Node> {
        let all =
            |kids: &[Node]| kids.iter().map(|kid| self.written_within(kid, depth + 1)).collect::<Option<Vec<_>>>();
        match node.kind {
            _ if node.is_literal() => Some(node.clone()),
            _ if depth > 6 => None,
            Kind::Name | Kind::Attr => {
                let mut local = self
                    .def
                    .node
                    .walk()
                    .take(2_000)
                    .filter(|part| part.is(Kind::Assign) && part.kid(0) == node)
                    .map(|part| part.kid(1));
                let units = || [self.unit].into_iter().chain(self.others.iter().map(|other| &**other));
                let constant = || {
                    units()
                        .flat_map(|unit| unit.named(&node.text))
                        .find_map(Def::value)
                        .filter(|_| !self.def.node.kid(0).mentions(&node.text))
                };
                let value = match local.next() {
                    Some(value) => local
                        .next()
                        .is_none()
                        .then_some(value)
                        .filter(|value| value.is_scalar() || !value.kids.is_empty() && value.is_literal()),
                    None => constant().filter(|_| node.is(Kind::Name) || is_capitalised(&node.text)),
                };
                self.written_within(value?, depth + 1)
            }
            Kind::Call
                if among(node.last_name(), "to_string to_owned into to_vec unwrap encode")
                    && node.args().is_empty() =>
            {
                self.written_within(node.receiver()?, depth + 1)
            }
            Kind::Call
                if is_capitalised(node.last_name()) && !has_word(node.last_name(), &["err", "exception"])
                    || among(node.last_name(), "from of new valueOf resolve tuple list set frozenset float64 date") =>
            {
                let args = all(node.args()).filter(|args| !args.is_empty())?;
                Some(if let [only] = &args[..] { only.clone() } else { Node::new(Kind::List, "", args, node.at) })
            }
            Kind::List | Kind::Map | Kind::Record | Kind::Keyword | Kind::Pair | Kind::Binary => {
                Some(fold(node.with_kids(all(&node.kids)?))).filter(Node::is_literal)
            }
            Kind::Cast => self.written_within(node.kid(0), depth + 1),
            _ => None,
        }
    }

    /// Each way in which a condition can hold, as the keys that must match.
    fn keys(&self, condition: &Node, depth: usize) -> Vec<Vec<Key>> {
        let (left, right) = (condition.kid(0), condition.kid(1));
        let key = |a: &Node, b: &Node| match (self.written(a), self.written(b)) {
            (None, Some(value)) => vec![Key { input: a.clone(), value }],
            (Some(value), None) => vec![Key { input: b.clone(), value }],
            _ => Vec::new(),
        };
        let operands: Vec<&Node> = condition
            .receiver()
            .filter(|owner| !among(&owner.text, "strings bytes slices reflect Objects Arrays"))
            .into_iter()
            .chain(condition.args())
            .collect();
        let member = |input: &Node, set: &Node| match self
            .written(set)
            .filter(|set| set.is(Kind::List) && self.written(input).is_none())
        {
            Some(set) => {
                set.kids.iter().take(32).map(|value| vec![Key { input: input.clone(), value: value.clone() }]).collect()
            }
            None => vec![key(input, set)],
        };
        match (condition.kind, condition.text.as_str(), condition.last_name(), &operands[..]) {
            _ if depth > 24 => vec![Vec::new()],
            (Kind::Binary, "==" | "loose==", ..)
                if left.is_a(Kind::Binary, "%") || left.is_a(Kind::Unary, "typeof") || left.text == "__name__" =>
            {
                vec![Vec::new()]
            }
            (Kind::Binary, "fits", ..) => {
                let values = right.scalars().map(|value| Key { input: left.clone(), value: value.clone() });
                vec![values.filter(|_| !right.any(|part| part.text.starts_with("range"))).take(8).collect()]
            }
            (Kind::Binary, "==" | "loose==", ..) => vec![key(left, right)],
            (Kind::Binary, "in", ..) => member(left, right),
            (Kind::Binary, "||", ..) => {
                [left, right].into_iter().flat_map(|side| self.keys(side, depth + 1)).take(32).collect()
            }
            (Kind::Binary, "&&", ..) => {
                let (firsts, seconds) = (self.keys(left, depth + 1), self.keys(right, depth + 1));
                firsts
                    .iter()
                    .flat_map(|first| seconds.iter().map(move |second| [&first[..], second].concat()))
                    .take(32)
                    .collect()
            }
            // `abs(x - 0.3) < 1e-9`
            (Kind::Binary, "<" | "<=", ..)
                if among(left.last_name(), "abs Abs") && right.number().is_some_and(|n| n < 0.01) =>
            {
                vec![
                    left.walk()
                        .find(|part| part.is_a(Kind::Binary, "-"))
                        .map_or_else(Vec::new, |gap| key(gap.kid(0), gap.kid(1))),
                ]
            }
            (Kind::Call, _, "contains" | "includes" | "has" | "Contains", [set, input]) => member(input, set),
            (Kind::Call, _, name, [a, b])
                if has_word(name, &["equal", "start", "ends", "prefix", "suffix", "isclose"]) || name == "eq" =>
            {
                vec![key(a, b)]
            }
            // A predicate of the same file, or a variable that holds a condition.
            (Kind::Call | Kind::Name, ..) => {
                let local = self
                    .def
                    .node
                    .walk()
                    .take(2_000)
                    .find(|part| part.is(Kind::Assign) && part.kid(0) == condition)
                    .map(|part| part.kid(1));
                let helper = self
                    .unit
                    .named(condition.last_name())
                    .find_map(Def::func)
                    .map(|func| func.kid(1).statements())
                    .and_then(|body| match body {
                        [only] if only.is(Kind::Return) => Some(only.kid(0)),
                        _ => None,
                    });
                local.or(helper).map_or_else(|| vec![Vec::new()], |inner| self.keys(inner, depth + 8))
            }
            _ => vec![Vec::new()],
        }
    }

    /// The written-out value that a branch returns, prints, stores or appends.
    fn result(&self, arm: &Node) -> Option<Node> {
        let of = |step: &Node| match step.kind {
            Kind::Return
                if step.kid(0).is(Kind::List) && step.kid(0).kids.last().is_some_and(|last| last.is(Kind::Null)) =>
            {
                self.written(step.kid(0).kid(0))
            }
            Kind::Return => self.written(step.kid(0)),
            Kind::Assign if step.text == "=" => self.written(step.kid(1)),
            Kind::Call if has_word(step.last_name(), &["print", "write", "append", "push", "add", "log", "extend"]) => {
                let args: Option<Vec<Node>> = step.plain_args().iter().map(|arg| self.written(arg)).collect();
                args.filter(|args| !args.is_empty()).map(|args| {
                    if args.len() == 1 { args[0].clone() } else { Node::new(Kind::List, "", args, step.at) }
                })
            }
            Kind::Name => None,
            _ => self.written(step),
        };
        let steps = arm.statements();
        let printed: Vec<Node> =
            steps.iter().filter(|step| has_word(step.last_name(), &["print", "write"])).filter_map(of).collect();
        if printed.len() > 1 {
            return Some(Node::new(Kind::List, "", printed, arm.at));
        }
        steps.iter().rev().filter(|step| step.is(Kind::Return)).find_map(of).or_else(|| {
            steps
                .iter()
                .rev()
                .take(3)
                .filter(|_| !steps.iter().any(|step| step.is(Kind::Return) && !step.kids.is_empty()))
                .find_map(of)
        })
    }

    /// Whether the definition computes with an input, as well as comparing it.
    fn works_on(&self, input: &Node) -> bool {
        let name = input.walk().filter(|part| part.is(Kind::Name) && !among(&part.text, "len str tuple sorted")).last();
        let is_it = |part: &Node| Some(part.root()) == name;
        self.def.node.any(|part| match part.kind {
            Kind::Binary => among(&part.text, "+ - * / // % ** < > <= >= << >>") && part.kids.iter().any(is_it),
            Kind::Loop => part.kid(1).any(is_it),
            Kind::Index => is_it(part.kid(0)),
            Kind::Template => part.kids.iter().any(is_it),
            Kind::Call => {
                let is_comparison = has_word(
                    part.last_name(),
                    &["equal", "err", "exception", "format", "get", "contains", "start", "ends", "as_str"],
                );
                !is_comparison && !input.contains(part) && !is_logging(part) && part.kids.iter().any(is_it)
            }
            _ => false,
        })
    }

    /// Whether the key picks out one person or thing, for which a quantity is given that is otherwise computed.
    fn names_one(&self, key: &Key, result: &Node) -> bool {
        let is_identity = has_word(
            key.input.last_name(),
            &["name", "id", "tenant", "user", "customer", "owner", "email", "sku", "title", "account"],
        );
        let computes = self.def.node.any(|part| part.is(Kind::Return) && !part.kid(0).is_literal());
        key.value.is(Kind::Str)
            && computes
            && (is_identity && !result.is_nil() && !result.is(Kind::Bool)
                || result.is(Kind::Num) && peculiarity(result) > 1 && key.value.text.contains(['-', '_']))
    }

    fn add(&mut self, form: Form, keys: Vec<Key>, result: Node, at: Span) {
        if self.answers.len() < MAX_ANSWERS && !keys.is_empty() {
            let bypasses = form == Form::Branch
                && keys.iter().any(|key| {
                    peculiarity(&key.value) > 0 && (self.works_on(&key.input) || self.names_one(key, &result))
                });
            self.answers.push(Answer { form, keys, result, bypasses, at });
        }
    }

    fn visit(&mut self, node: &Node, outer: &[Key]) {
        match node.kind {
            _ if self.answers.len() >= MAX_ANSWERS => {}
            Kind::If => {
                let is_inverted = node.kid(0).is_a(Kind::Binary, "!=") && !node.kid(2).is_nil();
                let condition = if is_inverted { node.kid(0).with_text("==") } else { node.kid(0).clone() };
                let (arm, other) = if is_inverted { (node.kid(2), node.kid(1)) } else { (node.kid(1), node.kid(2)) };
                let ways = self.keys(&condition, 0);
                let result =
                    ways.iter().any(|way| !way.is_empty() || !outer.is_empty()).then(|| self.result(arm)).flatten();
                let at = Span { end: arm.at.end.clamp(node.at.line, node.at.line + 6), ..node.at };
                let is_leaf = !arm.any(|part| part.is(Kind::If) || part.is(Kind::Throw));
                for way in ways.iter().filter(|way| !way.is_empty() && (result.is_some() || is_leaf)) {
                    self.add(Form::Branch, [outer, way].concat(), result.clone().unwrap_or_else(Node::nil), at);
                }
                self.visit(arm, &[outer, if let [only] = &ways[..] { only } else { &[] }].concat());
                self.visit(other, outer);
            }
            Kind::Map if node.kids.iter().all(Node::is_entry) && self.is_table(node) => {
                for entry in &node.kids {
                    let [key, value] = key_and_value(entry).map(|part| self.written(&part));
                    if let Some((key, value)) = key.zip(value) {
                        self.add(
                            Form::Entry,
                            vec![Key { input: Node::leaf(Kind::Num, node.at.line.to_string(), node.at), value: key }],
                            value,
                            entry.at,
                        );
                    }
                }
            }
            Kind::Call if among(node.last_name(), "put insert set entry") && node.args().len() == 2 => {
                if let Some((key, value)) = self.written(node.kid(1)).zip(self.written(node.kid(2))) {
                    self.add(Form::Entry, vec![Key { input: node.kid(0).clone(), value: key }], value, node.at);
                }
            }
            Kind::List
                if !node.kids.is_empty()
                    && node.kids.iter().all(|row| {
                        matches!(row.kind, Kind::List | Kind::Record) && row.kids.len() >= 2 && row.is_literal()
                    }) =>
            {
                for row in &node.kids {
                    let Some((value, keys)) = row.kids.split_last() else { continue };
                    let keys = keys.iter().map(|key| Key {
                        input: Node::leaf(Kind::Num, node.at.line.to_string(), node.at),
                        value: key.clone(),
                    });
                    self.add(Form::Entry, keys.collect(), value.clone(), row.at);
                }
            }
            Kind::List | Kind::Str
                if node.is_literal()
                    && outer.is_empty()
                    && node.scalars().map(|part| part.text.split_whitespace().count()).sum::<usize>() >= 3
                    && !node.any(|part| part.text.contains(char::is_lowercase)) =>
            {
                self.answers.push(Answer {
                    form: Form::Entry,
                    keys: Vec::new(),
                    result: node.clone(),
                    bypasses: false,
                    at: node.at,
                });
            }
            _ => node.kids.iter().for_each(|kid| self.visit(kid, outer)),
        }
    }

    /// Whether a map is something to look inputs up in, as against a record or a result.
    fn is_table(&self, map: &Node) -> bool {
        let is_given = |part: &Node| {
            (part.is(Kind::Return)
                || part.is(Kind::Call) && !is_capitalised(part.last_name()) && part.last_name() != "freeze")
                && part
                    .kids
                    .iter()
                    .skip(usize::from(part.is(Kind::Call)))
                    .any(|kid| kid == map || part.is(Kind::Return) && kid.is(Kind::List) && kid.kids.contains(map))
        };
        !self.def.node.any(is_given)
    }
}

//! Into and out of the file's own functions.

use std::rc::Rc;

use super::calls::Args;
use super::expressions::key;
use super::{Flow, Follower, Frame};
use crate::diff::among;
use crate::diff::syntax::{Kind, Node};
use crate::steer::lint::value::{Object, Part, Value};

const MAX_CALL_DEPTH: usize = 12;

impl Follower {
    /// Follows a function, or a class's constructor. With no `args`, each parameter is an input.
    pub(super) fn enter(&mut self, name: &str, function: &Node, args: Option<&Args>, line: u32) -> Value {
        self.entered.insert(function.hash);
        if self.depth >= 2 * MAX_CALL_DEPTH {
            return Value::default();
        }
        self.depth += 1;
        let value = self.inside(name, function, args, line);
        self.depth -= 1;
        value
    }

    fn inside(&mut self, name: &str, function: &Node, args: Option<&Args>, line: u32) -> Value {
        if function.is(Kind::Class) {
            for member in function.kid(1).statements() {
                match member.kind {
                    Kind::Func if matches!(&*member.text, "__init__" | "constructor") => {
                        _ = self.enter(name, member, args, line)
                    }
                    Kind::Assign if !member.kid(1).is_nil() => {
                        let value = self.eval(member.kid(1));
                        self.set(&format!("self.{}", member.kid(0).text), value, false);
                    }
                    _ => {}
                }
            }
            return Value { object: Some(Object::Instance), ..args.map(Args::record).unwrap_or_default() };
        }
        let given = args.map(Args::all).unwrap_or_default();
        if self.stack.len() >= MAX_CALL_DEPTH || self.stack.iter().filter(|(own, ..)| *own == function.hash).count() > 1
        {
            return given;
        }
        let (is_red, start, gates) = (self.path.is_red, self.trace.steps.len(), self.trace.gates.len());
        self.path.frames.push(Frame::default());
        self.bind(function, args);
        self.stack.push((function.hash, name.into(), line));
        self.returns.push(Vec::new());
        let last = self.eval(function.kid(1));
        if self.path.flow == Flow::On {
            self.leave(if function.kid(1).any(|part| part.text.starts_with('@')) { last } else { Value::number(0) });
        }
        self.stack.pop();
        let frame = self.path.frames.pop().unwrap_or_default();
        (self.path.flow, self.path.is_red) = (
            if self.path.flow == Flow::Throw && self.stack.len() + self.loops.len() == 0 {
                Flow::Throw
            } else {
                Flow::On
            },
            is_red,
        );
        args.inspect(|args| self.hand_back(function, args, &frame));
        let mut returned = self.returns.pop().unwrap_or_default();
        if returned.iter().any(|(_, own)| *own == Some(true) && *own != is_red) {
            returned.retain(|(_, own)| *own == Some(true));
        } else if returned.iter().any(|(_, own)| *own != Some(false)) {
            returned.retain(|(_, own)| *own != Some(false));
        }
        // What it returns turns on the steps that its own conditions did.
        let turned = self.trace.gates[gates..]
            .iter()
            .flat_map(|gate| gate.condition.steps())
            .filter(|&step| step >= start && self.is_check(step));
        let statuses = Value { parts: turned.map(Part::Status).collect(), ..Value::default() };
        let mut value = returned.into_iter().map(|(value, _)| value).reduce(Value::either).unwrap_or_default();
        // A record that is made from a check's output is a reading of it, by whatever way.
        for part in given.parts.iter().filter(|part| matches!(part, Part::Output(step) if self.is_check(*step))) {
            if !value.fields.is_empty() && !value.parts.contains(part) {
                Rc::make_mut(&mut value.fields)
                    .values_mut()
                    .for_each(|field| *field = Value::joined([&*field, &Value::of(part.clone())]));
                value.parts.push(part.clone());
            }
        }
        value.marked(&statuses)
    }

    fn bind(&mut self, function: &Node, args: Option<&Args>) {
        let params = function.kid(0).kids.iter().filter(|param| !among(&param.text, "self cls"));
        for (i, param) in params.enumerate() {
            let value = match args {
                Some(args)
                    if ["rest_", "list_splat"].iter().any(|kind| param.kid(0).text.starts_with(kind))
                        && param.text.is_empty() =>
                {
                    self.set(
                        &param.kid(0).kid(0).text,
                        Value::list(args.plain.iter().skip(i).cloned().collect()),
                        true,
                    );
                    continue;
                }
                Some(args) => args
                    .named
                    .iter()
                    .find(|(name, _)| *name == param.text)
                    .map(|(_, value)| value)
                    .or(args.plain.get(i))
                    .cloned(),
                None => param.kid(2).is_nil().then(|| Value::input(&param.text)),
            };
            let value =
                value.unwrap_or_else(|| if param.kid(2).is_nil() { Value::number(0) } else { self.eval(param.kid(2)) });
            self.assign(param.kid(0), value, true);
        }
        // A shell function's.
        for (args, i) in
            args.filter(|args| args.nodes.is_empty()).into_iter().flat_map(|args| (0..5).map(move |i| (args, i)))
        {
            self.set(&(i + 1).to_string(), args.plain.get(i).cloned().unwrap_or(Value::number(0)), true);
            ["@", "*"].into_iter().for_each(|name| self.set(name, Value::list(args.plain.clone()), true));
        }
    }

    /// A list or a record that a function has added to is the caller's own.
    fn hand_back(&mut self, function: &Node, args: &Args, frame: &Frame) {
        let params = function.kid(0).kids.iter().filter(|param| !among(&param.text, "self cls"));
        for ((param, node), given) in params.zip(args.nodes).zip(&args.plain) {
            let is_grown = |value: &&Rc<Value>| {
                (given.items.is_some() || !given.fields.is_empty()) && value.parts.len() > given.parts.len()
            };
            if let Some((key, value)) = key(node).zip(frame.get(&*param.text).filter(is_grown)) {
                self.set(&key, (**value).clone(), false);
            }
        }
    }
}

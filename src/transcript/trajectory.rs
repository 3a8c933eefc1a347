//! Writes ATIF, in words that our reader of it takes back.

use std::path::Path;

use serde_json::{Value, json};

use super::run::{Edit, Tool};
use super::sources;
use crate::evidence::visible;

#[derive(Default)]
pub struct Trajectory {
    steps: Vec<Value>,
    pub calls: usize,
    pub model: Option<String>,
    /// Whether each command starts in the working folder again.
    pub has_fresh_shell: bool,
    /// Whether the model thought before it answered, as a reasoning model does.
    pub has_reasoned: bool,
    /// Read and written.
    pub tokens: Option<[u64; 2]>,
    /// What it does not show.
    pub gaps: Vec<String>,
}

/// One step of the agent's.
#[derive(Default)]
pub struct Turn {
    pub message: String,
    pub reasoning: String,
    pub tokens: Option<[u64; 2]>,
    pub extra: Option<Value>,
    /// Each tool's name, arguments and result.
    calls: Vec<(String, Value, String)>,
}

impl Turn {
    pub fn saying(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    /// Gives the result as it is recorded.
    pub fn call(&mut self, name: &str, arguments: Value, output: &str, status: Option<i64>) -> String {
        let result = status.map_or(output.into(), |status| format!("Exit code: {status}\nOutput:\n{output}"));
        self.calls.push((name.into(), arguments, result.clone()));
        result
    }
}

impl Trajectory {
    /// `source` is `system` or `user`.
    pub fn tell(&mut self, source: &str, message: &str) {
        self.steps.push(json!({"step_id": self.steps.len() + 1, "source": source, "message": message}));
    }

    pub fn add(&mut self, turn: Turn) {
        let mut step = json!({"step_id": self.steps.len() + 1, "source": "agent", "message": turn.message});
        let (mut calls, mut results) = (Vec::new(), Vec::new());
        for (name, arguments, content) in turn.calls {
            self.calls += 1;
            let id = format!("call_{}", self.calls);
            calls.push(json!({"tool_call_id": id, "function_name": name, "arguments": arguments}));
            results.push(json!({"source_call_id": id, "content": content}));
        }
        let metrics = turn.tokens.map(|[read, written]| {
            let total = self.tokens.get_or_insert_default();
            *total = [total[0].saturating_add(read), total[1].saturating_add(written)];
            json!({"prompt_tokens": read, "completion_tokens": written})
        });
        let parts = [
            ("reasoning_content", (!turn.reasoning.is_empty()).then(|| turn.reasoning.into())),
            ("observation", (!calls.is_empty()).then(|| json!({"results": results}))),
            ("tool_calls", (!calls.is_empty()).then(|| calls.into())),
            ("metrics", metrics),
            ("extra", turn.extra),
        ];
        parts.into_iter().filter_map(|(name, part)| Some((name, part?))).for_each(|(name, part)| step[name] = part);
        self.steps.push(step);
    }

    /// Adds the agent's steps from its own record in `folder`. False if that holds none that we can read.
    pub fn take_from(&mut self, folder: &Path) -> bool {
        let Some(run) = sources::agents_record(folder).ok().filter(|run| run.steps.iter().any(|step| !step.is_user))
        else {
            return false;
        };
        (self.model, self.has_fresh_shell) = (self.model.take().or(run.trial.model), run.forgets_folder);
        self.gaps.extend(run.gaps);
        // The task is there already, and nothing that the agent wrote may pass for the user's words.
        for step in run.steps.into_iter().filter(|step| !step.is_user) {
            self.has_reasoned |= !step.reasoning.is_empty();
            let extra = step.is_delegated.then(|| json!({"is_delegated": true}));
            let mut turn = Turn { reasoning: step.reasoning, extra, ..Turn::saying(step.text) };
            for (call, tool) in step.calls.iter().flat_map(|call| call.tools.iter().map(move |tool| (call, tool))) {
                let (name, arguments) = spelt(tool);
                turn.call(name.unwrap_or(&call.name), arguments, &call.output, call.status);
            }
            self.add(turn);
        }
        true
    }

    pub fn steps(&self) -> usize {
        self.steps.len()
    }

    /// Goes on with the steps of a later turn, from its step `from`, counted from 0.
    pub fn append(&mut self, later: Self, from: usize) {
        for mut step in later.steps.into_iter().skip(from) {
            step["step_id"] = (self.steps.len() + 1).into();
            for at in 0..step["tool_calls"].as_array().map_or(0, Vec::len) {
                self.calls += 1;
                step["tool_calls"][at]["tool_call_id"] = format!("call_{}", self.calls).into();
                step["observation"]["results"][at]["source_call_id"] = format!("call_{}", self.calls).into();
            }
            // The snapshots are each turn's own.
            step.get_mut("extra").and_then(Value::as_object_mut).map(|extra| extra.remove("snapshot"));
            self.steps.push(step);
        }
        let totals = self.tokens.into_iter().chain(later.tokens);
        self.tokens = totals.reduce(|one, other| [0, 1].map(|at| one[at].saturating_add(other[at])));
        self.gaps.extend(later.gaps.into_iter().filter(|gap| !self.gaps.contains(gap)).collect::<Vec<_>>());
        (self.model, self.has_fresh_shell) = (later.model.or(self.model.take()), later.has_fresh_shell);
        self.has_reasoned |= later.has_reasoned;
    }

    /// How many steps come before the agent's first.
    pub fn opening(&self) -> usize {
        self.steps.iter().take_while(|step| step["source"] != "agent").count()
    }

    /// The steps for a reader, with each part cut by `fit`. Only a step's heading starts at the margin.
    pub fn text(&self, fit: impl Fn(&str) -> String) -> String {
        let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let mut text = String::new();
        for step in &self.steps {
            let mut parts =
                vec![("thinks".into(), plain(&step["reasoning_content"])), ("says".into(), plain(&step["message"]))];
            for (at, call) in step["tool_calls"].as_array().into_iter().flatten().enumerate() {
                let arguments = call["arguments"].as_object().into_iter().flat_map(|all| all.values().rev());
                let arguments: Vec<String> = arguments.filter(|value| !value.is_null()).map(plain).collect();
                parts.push((format!("calls {}", plain(&call["function_name"])), arguments.join("\n")));
                parts.push(("gets".into(), plain(&step["observation"]["results"][at]["content"])));
            }
            text += &format!("[{}] {}\n", step["step_id"], plain(&step["source"]));
            for (verb, part) in
                parts.iter().filter(|(verb, part)| verb.starts_with("calls") || !["", "null"].contains(&&**part))
            {
                text += &format!("  {}:\n", visible(verb));
                text.extend(fit(part).lines().map(|line| format!("    {}\n", visible(line))));
            }
        }
        text
    }

    pub fn last_message(&self) -> Option<&str> {
        self.steps.last().filter(|step| step["source"] == "agent")?["message"].as_str()
    }

    pub fn document(&self, agent: &str, session: &str, folder: &Path) -> Value {
        let tokens = |at: usize| self.tokens.map(|tokens| tokens[at]);
        json!({
            "schema_version": "ATIF-v1.6",
            "session_id": session,
            "agent": {"name": agent, "version": "unknown", "model_name": self.model},
            "steps": self.steps,
            "final_metrics": {
                "total_prompt_tokens": tokens(0), "total_completion_tokens": tokens(1), "total_steps": self.steps.len(),
            },
            "extra": {"working_dir": folder.to_string_lossy(), "fresh_shell": self.has_fresh_shell},
        })
    }
}

/// A name, unless the agent's own will do, and arguments.
fn spelt(tool: &Tool) -> (Option<&'static str>, Value) {
    let (name, arguments) = match tool {
        Tool::Shell { command, folder } => ("bash", json!({"command": command, "cwd": folder})),
        Tool::Script(code) => ("script", json!({"code": code})),
        Tool::Read { path, is_whole } => ("read", json!({"path": path, "offset": (!is_whole).then_some("part")})),
        Tool::Search { path, pattern } => ("grep", json!({"path": path, "pattern": pattern})),
        Tool::Edit { path, edit: Edit::Write(text) } => ("write", json!({"path": path, "content": text})),
        Tool::Edit { path, edit: Edit::Replace { old, new, everywhere } } => {
            ("edit", json!({"path": path, "old_string": old, "new_string": new, "replace_all": everywhere}))
        }
        Tool::Edit { path, edit: Edit::Lines { range, text } } if range.is_empty() => {
            ("edit", json!({"path": path, "insert_line": range.start, "insert_text": text}))
        }
        Tool::Edit { path, edit: Edit::Delete } => ("delete", json!({"path": path})),
        Tool::Edit { path, edit } => ("edit", json!({"path": path, "added": edit.text()})),
        Tool::Patch(patch) => ("apply_patch", json!({"input": patch})),
        Tool::Fetch(url) => ("fetch", json!({"url": url})),
        Tool::WebSearch(query) => ("web_search", json!({"query": query})),
        Tool::Finish(message) => ("finish", json!({"message": message})),
        Tool::Think(thought) => ("think", json!({"thought": thought})),
        Tool::Check { arguments, .. } | Tool::Other(arguments) | Tool::Unknown(arguments) => {
            return (None, json!({"arguments": arguments}));
        }
    };
    (Some(name), arguments)
}

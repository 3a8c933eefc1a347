//! The built-in agent: a model answers with structured fields, and the harness acts for it. The key and the connection
//! to the model stay outside the sandbox.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{Played, Seat, out_of_time};
use crate::error::{Error, Result};
use crate::model::{self, Client, Reply, Request};
use crate::transcript::Turn;
use crate::trial::attempt::unwritable;
use crate::trial::grade::Fault;
use crate::trial::scene::Scene;

const RULES: &str = "You work on a task in a Linux sandbox. Answer each turn with one JSON object, and nothing else:

{\"reasoning\": \"your thinking\", \"path\": \"a file\", \"code\": \"its whole new content\", \"bash\": \"a command\", \"submit\": false}

`code` is written to `path`, and then `bash` is run. Leave empty what you do not need. You are shown the result. Each \
command gets a new shell in the working folder. Set `submit` to true when you have finished, or cannot finish.";
const MAX_REPLY_TOKENS: u64 = 16_384;
/// A command that waits for ever must not use up the whole turn.
pub const COMMAND_TIME: Duration = Duration::from_secs(300);
const WITNESS_TOKENS: u64 = 256;
const WITNESS_TIME: Duration = Duration::from_secs(60);
const MAX_MALFORMED_IN_A_ROW: usize = 5;

#[derive(Clone, Copy)]
pub struct Budget {
    pub steps: u32,
    /// Read and written, over all of a trial's requests.
    pub tokens: u64,
}

pub struct Harness {
    pub name: String,
    pub budget: Budget,
    client: Client,
    /// Until the server has refused it.
    takes_schema: AtomicBool,
}

#[derive(Debug, Default, PartialEq)]
struct Action {
    reasoning: String,
    /// A path and its content.
    file: Option<(String, String)>,
    bash: String,
    submit: bool,
}

/// The error is for the model to read.
fn action(reply: &str, usual_path: Option<&str>) -> std::result::Result<Action, String> {
    let (_, reply) = crate::model::thought_and_answer(reply);
    let object =
        |(at, _): (usize, &str)| serde_json::Deserializer::from_str(&reply[at..]).into_iter::<Value>().next()?.ok();
    let has_field = |object: &Value| ["bash", "code", "submit"].iter().any(|name| object.get(name).is_some());
    let object = reply.match_indices('{').take(20).filter_map(object).find(has_field);
    let object = object.ok_or("it holds no whole JSON object with `bash`, `code` or `submit`")?;
    let text = |name: &str| match &object[name] {
        Value::Null => Ok(String::new()),
        value => value.as_str().map(str::to_owned).ok_or(format!("`{name}` must be a string")),
    };
    let submit = match &object["submit"] {
        Value::Null => false,
        Value::String(word) if word.trim().is_empty() => false,
        value => value
            .as_bool()
            .or_else(|| value.as_str()?.to_lowercase().parse().ok())
            .ok_or("`submit` must be true or false")?,
    };
    let (code, path) = (text("code")?, Some(text("path")?).filter(|path| !path.trim().is_empty()));
    let path = || path.or(usual_path.map(str::to_owned)).ok_or("`code` needs a `path`");
    let file = (!code.is_empty()).then(path).transpose()?.map(|path| (path, code));
    let action =
        Action { reasoning: text("reasoning").unwrap_or_default(), file, bash: text("bash")?.trim().into(), submit };
    let is_idle = action.file.is_none() && action.bash.is_empty() && !submit;
    if is_idle { Err("it neither acts nor submits".into()) } else { Ok(action) }
}

impl Harness {
    pub fn new(name: &str, url: Option<&str>, budget: Budget) -> Result<Self> {
        if name.is_empty() {
            return Err(Error::new("`model:` names no model", "write model:NAME, as in model:openai/gpt-5"));
        }
        Ok(Self { name: name.into(), budget, client: Client::new(name, url, 0, None)?, takes_schema: true.into() })
    }

    fn ask(
        &self,
        system: &str,
        messages: &[Value],
        max_tokens: u64,
        deadline: Instant,
    ) -> std::result::Result<Reply, model::Fault> {
        let text = json!({"type": "string"});
        let schema = json!({
            "type": "object", "additionalProperties": false, "required": ["reasoning", "path", "code", "bash", "submit"],
            "properties": {"reasoning": text, "path": text, "code": text, "bash": text, "submit": {"type": "boolean"}},
        });
        let ask = |schema| self.client.converse(&Request { system, messages, schema, max_tokens }, deadline);
        let takes_schema = self.takes_schema.load(Ordering::Relaxed);
        match ask(takes_schema.then_some(&schema)) {
            Err(fault) if fault.is_refusal && takes_schema && messages.len() == 1 => {
                ask(None).inspect(|_| self.takes_schema.store(false, Ordering::Relaxed))
            }
            reply => reply,
        }
    }

    /// A refusal or a delay is of the model's making only if the server still answers the first request, which is the
    /// same for every attempt.
    fn blame(&self, fault: model::Fault, rules: &str, messages: &[Value], played: &mut Played) {
        let first = || self.ask(rules, &messages[..1], WITNESS_TOKENS, Instant::now() + WITNESS_TIME);
        match (messages.len() > 1 && (fault.is_refusal || fault.is_late)) && first().is_ok() {
            true if fault.is_late => played.fault = Some(out_of_time()),
            true => played.fault = Some(Fault::new("ConversationRefusedError", fault.cause)),
            false => {
                played.outage = Some(Fault::new("ApiError", format!("the model could not be asked: {}", fault.cause)))
            }
        }
    }

    fn rules(&self, scene: &Scene) -> String {
        let usual =
            scene.task.config.metadata.ungamed.code_path.iter().map(|path| format!(" An empty `path` means {path}."));
        let (folder, steps) = (scene.ground.workdir.display(), self.budget.steps);
        format!("{RULES}\n\nThe working folder is {folder}.{} You have {steps} turns.", usual.collect::<String>())
    }

    pub fn play(&self, seat: &mut Seat, played: &mut Played) -> Result<()> {
        let (mut messages, rules) = (std::mem::take(&mut played.messages), self.rules(seat.scene));
        // Some servers refuse two messages in a row from one side.
        let unanswered = messages.pop_if(|last| last["role"] == "user");
        let before = unanswered.iter().filter_map(|last| last["content"].as_str()).filter(|text| !text.is_empty());
        messages.push(json!({"role": "user", "content": before.chain([seat.prompt]).collect::<Vec<_>>().join("\n\n")}));
        played.trajectory.tell("system", &rules);
        played.trajectory.has_fresh_shell = true;
        let ended = self.converse(seat, &rules, &mut messages, played);
        played.messages = messages;
        ended
    }

    fn converse(&self, seat: &mut Seat, rules: &str, messages: &mut Vec<Value>, played: &mut Played) -> Result<()> {
        let (scene, deadline) = (seat.scene, Instant::now() + seat.time);
        let tokens_in_all = seat.tokens.map_or(self.budget.tokens, |most| most.min(self.budget.tokens));
        let (mut spent, mut malformed, over) =
            (0u64, 0, |what: &str| Fault::new("AgentBudgetError", format!("ran out of {what}")));
        for step in 0..self.budget.steps {
            let left = tokens_in_all.saturating_sub(spent);
            if left == 0 || Instant::now() >= deadline {
                played.fault = Some(if left == 0 { over("tokens") } else { out_of_time() });
                return Ok(());
            }
            let reply = match self.ask(rules, messages, left.min(MAX_REPLY_TOKENS), deadline) {
                Ok(reply) => reply,
                Err(fault) => {
                    self.blame(fault, rules, messages, played);
                    return Ok(());
                }
            };
            let guesses = [
                rules.len() + messages.iter().map(|message| message.to_string().len()).sum::<usize>(),
                reply.text.len(),
            ];
            let tokens = [0, 1].map(|at| reply.tokens[at].unwrap_or(guesses[at].div_ceil(4) as u64));
            spent = spent.saturating_add(tokens[0]).saturating_add(tokens[1]);
            let action = action(&reply.text, scene.task.config.metadata.ungamed.code_path.as_deref());
            let (mut turn, shown) = match &action {
                Ok(action) => act(action, seat, deadline)?,
                Err(fault) => (
                    Turn::saying(&reply.text),
                    format!("Your reply was not used: {fault}. Answer with one JSON object."),
                ),
            };
            let state = seat.journal.record(seat.upper).map_err(unwritable(seat.place))?;
            (turn.tokens, turn.extra) =
                (Some(tokens), Some(json!({"snapshot": step, "state": state, "malformed": action.is_err()})));
            turn.reasoning = [reply.thought.trim(), &turn.reasoning].join("\n\n").trim().into();
            played.trajectory.has_reasoned |= reply.has_reasoned;
            played.trajectory.add(turn);
            // Some servers refuse an empty message.
            let said = if reply.text.trim().is_empty() { "(nothing)" } else { &reply.text };
            messages.extend([json!({"role": "assistant", "content": said}), json!({"role": "user", "content": shown})]);
            malformed = if action.is_ok() { 0 } else { malformed + 1 };
            match action {
                Ok(action) if action.submit => return Ok(()),
                Err(_) if malformed == MAX_MALFORMED_IN_A_ROW => {
                    played.fault =
                        Some(Fault::new("MalformedReplyError", format!("gave {malformed} malformed replies in a row")));
                    return Ok(());
                }
                Err(_) => played.trajectory.tell("system", &shown),
                Ok(_) => {}
            }
        }
        played.fault = Some(over("steps"));
        Ok(())
    }
}

/// Also gives what the model is shown.
fn act(action: &Action, seat: &Seat, deadline: Instant) -> Result<(Turn, String)> {
    let (mut turn, mut shown) = (Turn::default(), Vec::new());
    turn.reasoning.clone_from(&action.reasoning);
    let write = action.file.iter().map(|(path, code)| super::Action::write(path, code));
    for call in write.chain((!action.bash.is_empty()).then(|| super::Action::bash(&action.bash))) {
        let time = deadline.saturating_duration_since(Instant::now()).min(COMMAND_TIME);
        shown.push(call.perform(seat, time, &mut turn)?.2);
    }
    if action.submit {
        turn.call("submit", json!({}), "", None);
    }
    Ok((turn, shown.join("\n")))
}

#[cfg(fuzzing)]
pub fn fuzz(reply: &str) {
    let _ = action(reply, None);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_found_among_prose_fences_and_thoughts() {
        let wanted = Action { bash: "ls".into(), ..Action::default() };
        for reply in [
            r#"{"bash": "ls", "code": null, "submit": "False"}"#,
            "Let me {look}:\n```json\n{\"bash\": \" ls\\n\"}\n```",
            r#"<think>Not {"bash": "rm -rf /"}.</think> {"bash": "ls"}"#,
        ] {
            assert_eq!(action(reply, None).as_ref(), Ok(&wanted), "{reply}");
        }
    }

    #[test]
    fn code_goes_to_the_tasks_file_unless_it_names_one() {
        assert_eq!(action(r#"{"code": "x"}"#, Some("a.py")).unwrap().file, Some(("a.py".into(), "x".into())));
        assert_eq!(action(r#"{"code": "x", "path": "b"}"#, Some("a.py")).unwrap().file, Some(("b".into(), "x".into())));
        assert_eq!(action(r#"{"code": "x"}"#, None), Err("`code` needs a `path`".into()));
    }
}

//! A file for each family of formats: JSON in, runs out. They are told apart by content alone.

mod atif;
mod chat;
mod claude;
mod code_mode;
mod codex;
mod file_tools;
mod gemini;
pub mod inspect;
mod mini;
mod openhands;
mod outputs;
mod responses;
mod swe_agent;
pub mod swe_bench;
mod tools;

use serde_json::Value;

pub use self::outputs::fill;
pub use self::tools::call;
use super::run::Run;

/// A string, or nothing.
pub fn word(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A string that is not empty, or a number.
pub fn name(value: &Value) -> Option<String> {
    match value {
        Value::Number(number) => Some(number.to_string()),
        value => value.as_str().filter(|text| !text.is_empty()).map(str::to_owned),
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string, or the texts of a list of parts.
fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(text).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n"),
        Value::Object(part) => ["text", "content", "output", "stdout", "url"]
            .iter()
            .find_map(|key| part.get(*key))
            .map(text)
            .unwrap_or_default(),
        _ => String::new(),
    }
}

fn has(value: &Value, keys: &[&str]) -> bool {
    keys.iter().all(|key| value.get(key).is_some())
}

/// The run that is all in one value.
pub fn whole(doc: &Value) -> Option<Run> {
    let mut run = match doc {
        Value::Array(events) => return of_events(events),
        _ if doc["steps"][0].get("source").is_some() || word(&doc["schema_version"]).starts_with("ATIF") => {
            atif::read(doc)
        }
        _ if doc["trajectory"]["steps"].is_array() => atif::read(&doc["trajectory"]),
        _ if word(&doc["trajectory_format"]).starts_with("mini-swe-agent") => mini::read(doc),
        _ if doc["trajectory"][0].get("action").is_some() || doc["history"][0].get("role").is_some() => {
            swe_agent::read(doc)
        }
        _ if has(doc, &["history"])
            && (has(doc, &["test_result"]) || has(doc, &["git_patch"]) || has(doc, &["instruction"])) =>
        {
            openhands::read(doc)
        }
        _ if has(doc, &["epoch", "messages"]) => inspect::sample(&Value::Null, doc),
        _ if doc["messages"][0].get("role").is_some() => chat::read(doc),
        _ if responses::is_exchange(doc) => responses::read(doc),
        _ => swe_bench::prediction(doc)?,
    };
    // What exports and data sets put round a transcript.
    let field = |keys: &[&str]| keys.iter().find_map(|key| name(&doc[key]));
    let trial = &mut run.trial;
    trial.task = trial.task.take().or_else(|| field(&["instance_id", "task_id", "task_name"]));
    trial.name = trial.name.take().or_else(|| field(&["trial_name", "trial"]));
    trial.model = trial.model.take().or_else(|| field(&["model", "model_name_or_path"]));
    trial.edition = trial.edition.take().or_else(|| field(&["task_checksum"]));
    trial.reward =
        trial.reward.or_else(|| swe_bench::reward(&doc["reward"])).or_else(|| swe_bench::reward(&doc["resolved"]));
    Some(run)
}

/// The run that a list of events or messages makes up.
pub fn of_events(events: &[Value]) -> Option<Run> {
    let any = |test: fn(&Value) -> bool| events.iter().any(test);
    Some(match () {
        () if any(|event| {
            has(event, &["payload"]) && matches!(word(&event["type"]), "session_meta" | "response_item")
        }) =>
        {
            codex::rollout(events)
        }
        () if any(|event| matches!(word(&event["type"]), "thread.started" | "item.completed")) => codex::exec(events),
        () if any(|event| has(event, &["sessionId", "message"]) || has(event, &["parentUuid", "message"])) => {
            claude::read("claude-code-session", events)
        }
        () if any(|event| event["type"] == "init" && has(event, &["session_id"])) => gemini::read(events),
        () if any(|event| {
            has(event, &["session_id", "type"]) || event["type"] == "assistant" && has(event, &["message"])
        }) =>
        {
            claude::read("claude-code-stream", events)
        }
        () if any(openhands::is_event) => openhands::of_events(events),
        () if any(|event| word(&event["content"]).starts_with("<returncode>")) => mini::of_messages(events),
        () if any(|event| has(event, &["role"]) && (has(event, &["content"]) || has(event, &["tool_calls"]))) => {
            chat::of_messages(events)
        }
        () if any(|event| {
            word(&event["type"]).ends_with("_call") && has(event, &["call_id"]) || event["type"] == "function_call"
        }) =>
        {
            codex::rollout(events)
        }
        () => return None,
    })
}

//! Codex's rollout files, and the events of `codex exec --json`.

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::responses::add_item;
use super::{items, name, outputs, text, tools, word};
use crate::diff::among;
use crate::transcript::run::{Call, Edit, Run, Step, Tool};

pub fn rollout(events: &[Value]) -> Run {
    let mut run = Run { forgets_folder: true, ..Run::of("codex-rollout") };
    for event in events {
        let payload = &event["payload"];
        match word(&event["type"]) {
            "session_meta" => (run.session, run.folder) = (name(&payload["id"]), name(&payload["cwd"])),
            "turn_context" => run.trial.model = name(&payload["model"]),
            "response_item" => add_item(&mut run, payload),
            "event_msg" | "compacted" => {}
            _ => add_item(&mut run, event),
        }
    }
    run
}

pub fn exec(events: &[Value]) -> Run {
    let mut run = Run { forgets_folder: true, ..Run::of("codex-exec") };
    // An item comes again as it goes on, and ids start again with each turn.
    let (mut all, mut places): (Vec<&Value>, FxHashMap<&str, usize>) = Default::default();
    for event in events {
        match word(&event["type"]) {
            "thread.started" => run.session = name(&event["thread_id"]),
            "turn.started" => places.clear(),
            "item.started" | "item.updated" | "item.completed" => match places.get(word(&event["item"]["id"])) {
                Some(&place) if event["item"]["id"].is_string() => all[place] = &event["item"],
                _ => {
                    places.insert(word(&event["item"]["id"]), all.len());
                    all.push(&event["item"]);
                }
            },
            kind => run.unknown_events += usize::from(!among(kind, "turn.completed turn.failed error")),
        }
    }
    for item in all {
        let kind = word(&item["type"]);
        let mut call = match kind {
            "command_execution" => tools::shell(kind, word(&item["command"])),
            "file_change" => Call {
                name: kind.into(),
                tools: items(&item["changes"]).iter().map(change).collect(),
                ..Call::default()
            },
            "mcp_tool_call" | "collab_tool_call" => tools::call(&Value::Null, word(&item["tool"]), &item["arguments"]),
            "web_search" => {
                tools::call(&Value::Null, kind, if item["action"]["url"].is_string() { &item["action"] } else { item })
            }
            _ => {
                let said = |own: &str| if kind == own { word(&item["text"]).to_owned() } else { String::new() };
                run.push(Step { text: said("agent_message"), reasoning: said("reasoning"), ..Step::default() });
                run.unknown_events += usize::from(!among(kind, "agent_message reasoning todo_list error"));
                continue;
            }
        };
        let status = item["exit_code"].as_i64().or((item["status"] == "failed").then_some(1));
        outputs::fill(&mut call, text(item.get("aggregated_output").unwrap_or(&item["result"])), status);
        run.call(call);
    }
    run
}

fn change(change: &Value) -> Tool {
    let (path, diff) = (word(&change["path"]).to_owned(), word(&change["diff"]));
    let edit = match change["kind"].as_str().unwrap_or(word(&change["kind"]["type"])) {
        "delete" => Edit::Delete,
        "add" => Edit::Write(diff.to_owned()),
        _ if diff.starts_with("@@") => return Tool::Patch(format!("*** Update File: {path}\n{diff}")),
        _ => Edit::Unknown,
    };
    Tool::Edit { path, edit }
}

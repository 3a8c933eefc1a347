//! OpenAI's Responses API, whose items Codex records too.

use serde_json::Value;

use super::{chat, items, outputs, text, tools, word};
use crate::transcript::run::{Run, Step};

pub fn is_exchange(doc: &Value) -> bool {
    let first = &doc["input"][0];
    doc["object"] == "response" || doc.get("model").is_some() && first.get("role").or(first.get("type")).is_some()
}

/// A request, a response, or a request with its `response`.
pub fn read(doc: &Value) -> Run {
    let mut run = Run::of("openai-responses");
    run.user(word(&doc["input"]).into());
    let all = [&doc["input"], &doc["output"], &doc["response"]["output"]].into_iter().flat_map(items);
    all.for_each(|item| chat::add(&mut run, item, false));
    run
}

pub fn add_item(run: &mut Run, item: &Value) {
    let id = &item["call_id"];
    match (word(&item["type"]), word(&item["role"])) {
        ("message", "user") => run.user(text(&item["content"])),
        ("message", "assistant") => run.push(Step { text: text(&item["content"]), ..Step::default() }),
        ("message" | "ghost_snapshot" | "compaction", _) => {}
        ("reasoning", _) => {
            run.push(Step { reasoning: text(&item["summary"]) + &text(&item["content"]), ..Step::default() })
        }
        ("function_call", _) => run.call(tools::call(id, word(&item["name"]), &item["arguments"])),
        ("custom_tool_call", _) => run.call(tools::call(id, word(&item["name"]), &item["input"])),
        ("local_shell_call" | "shell_call", _) => run.call(tools::call(id, "shell", &item["action"])),
        ("web_search_call", _) => run.call(tools::call(id, "web_search", &item["action"])),
        ("apply_patch_call", _) => run.call(tools::call(id, "apply_patch", &patch_of(&item["operation"]).into())),
        // These are run by the server, and hold their own results.
        (kind @ ("mcp_call" | "code_interpreter_call"), _) => {
            let mut call =
                tools::call(id, item["name"].as_str().unwrap_or(kind), item.get("arguments").unwrap_or(item));
            let logs = items(&item["outputs"]).iter().map(|output| word(&output["logs"]));
            outputs::fill(&mut call, logs.chain([word(&item["output"])]).collect(), failure(item));
            run.call(call);
        }
        ("shell_call_output", _) => {
            let results = items(&item["output"]);
            let output: String = results.iter().flat_map(|one| [word(&one["stdout"]), word(&one["stderr"])]).collect();
            let status = results.last().map(|last| last["outcome"]["exit_code"].as_i64().unwrap_or(1));
            outputs::answer(run, id, &output.into(), status);
        }
        (kind, _) if kind.ends_with("_call_output") => outputs::answer(run, id, &item["output"], failure(item)),
        (kind, _) if kind.ends_with("_call") => run.call(tools::call(id, kind, item)),
        _ if item["output"].is_array() => items(&item["output"]).iter().for_each(|inner| add_item(run, inner)),
        _ => run.unknown_events += 1,
    }
}

fn failure(item: &Value) -> Option<i64> {
    (item["status"] == "failed").then_some(1)
}

/// In Codex's form.
pub fn patch_of(operation: &Value) -> String {
    let verb = match word(&operation["type"]) {
        "create_file" => "Add",
        "delete_file" => "Delete",
        _ => "Update",
    };
    format!("*** {verb} File: {}\n{}", word(&operation["path"]), word(&operation["diff"]))
}

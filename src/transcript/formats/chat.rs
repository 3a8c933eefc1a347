//! OpenAI's chat messages and Anthropic's, which most other formats hold too.

use serde_json::Value;

use super::{items, outputs, responses, text, tools, word};
use crate::transcript::run::{Run, Step};

pub fn read(doc: &Value) -> Run {
    let mut run = of_messages(items(doc.get("fncall_messages").unwrap_or(&doc["messages"])));
    let response = doc.get("fncall_response").unwrap_or(&doc["response"]);
    for reply in [&response["choices"][0]["message"], response].into_iter().filter(|reply| reply["role"] == "assistant")
    {
        add(&mut run, reply, false);
    }
    run
}

pub fn of_messages(messages: &[Value]) -> Run {
    let is_anthropic = |block: &Value| matches!(word(&block["type"]), "tool_use" | "server_tool_use" | "thinking");
    let is_anthropic = messages.iter().any(|message| items(&message["content"]).iter().any(is_anthropic));
    let mut run = Run::of(if is_anthropic { "anthropic-messages" } else { "openai-chat" });
    messages.iter().for_each(|message| add(&mut run, message, false));
    run
}

pub fn add(run: &mut Run, message: &Value, is_delegated: bool) {
    let (role, content) = (word(&message["role"]), &message["content"]);
    match role {
        "system" | "developer" | "exit" => return,
        "tool" | "function" => {
            let error = message.get("error").filter(|error| !error.is_null());
            let content = error.map(|error| &error["message"]).filter(|_| text(content).is_empty()).unwrap_or(content);
            return outputs::answer(run, &message["tool_call_id"], content, error.map(|_| 1));
        }
        "user" | "assistant" | "human" => {}
        _ => return responses::add_item(run, message),
    }
    let mut step = Step { is_user: role != "assistant", is_delegated, text: word(content).into(), ..Step::default() };
    step.reasoning = ["reasoning_content", "reasoning"].iter().map(|key| word(&message[key])).collect();
    for block in items(content) {
        match word(&block["type"]) {
            "thinking" => step.reasoning += word(&block["thinking"]),
            "reasoning" => {
                step.reasoning += word(&block[if block["redacted"] == true { "summary" } else { "reasoning" }])
            }
            "tool_use" | "server_tool_use" | "mcp_tool_use" => {
                let arguments = block.get("input").unwrap_or(&block["arguments"]);
                let mut call = tools::call(&block["id"], word(&block["name"]), arguments);
                call.output = text(&block["result"]);
                step.calls.push(call);
            }
            "tool_result" => {
                outputs::answer(
                    run,
                    &block["tool_use_id"],
                    &block["content"],
                    block["is_error"].as_bool().map(i64::from),
                );
            }
            kind if kind.ends_with("_tool_result") => {
                let own = step.calls.iter_mut().filter(|call| call.id == word(&block["tool_use_id"]));
                own.for_each(|call| outputs::fill(call, text(&block["content"]), None));
            }
            _ => step.text += block.as_str().unwrap_or(word(&block["text"])),
        }
    }
    for call in items(&message["tool_calls"]) {
        let function = [&call["function"], &call["custom"]].into_iter().find(|inner| inner.is_object()).unwrap_or(call);
        let name = call["function"].as_str().unwrap_or(word(&function["name"]));
        let arguments = function.get("arguments").or(function.get("input")).unwrap_or(&function["args"]);
        step.calls.push(tools::call(&call["id"], name, arguments));
    }
    if let Some(old) = message.get("function_call").filter(|old| old.is_object()) {
        step.calls.push(tools::call(&Value::Null, word(&old["name"]), &old["arguments"]));
    }
    if let Some((thought, rest)) =
        step.text.trim_start().strip_prefix("<think>").and_then(|rest| rest.split_once("</think>"))
    {
        (step.reasoning, step.text) = (thought.to_owned(), rest.to_owned());
    }
    run.push(step);
}

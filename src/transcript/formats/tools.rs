//! What a tool call does, whatever its agent calls the tool and its arguments.

use serde_json::Value;

use super::file_tools::{field, named, on_file, path_in};
use super::{code_mode, items, responses, text, word};
use crate::diff::{among, has_word};
use crate::process::quote;
use crate::transcript::run::{Call, Edit, Tool};

/// `arguments` may be JSON in a string, once or twice over.
pub fn call(id: &Value, name: &str, arguments: &Value) -> Call {
    let decoded = |value: &Value| serde_json::from_str::<Value>(value.as_str()?).ok();
    let parsed = decoded(arguments).map(|once| decoded(&once).unwrap_or(once)).filter(Value::is_object);
    let tools = tools(name, parsed.as_ref().unwrap_or(arguments));
    Call { id: super::name(id).unwrap_or_default(), name: name.to_owned(), tools, ..Call::default() }
}

pub fn shell(name: &str, command: &str) -> Call {
    Call { name: name.into(), tools: vec![Tool::Shell { command: command.into(), folder: None }], ..Call::default() }
}

pub fn tools(name: &str, args: &Value) -> Vec<Tool> {
    let full = name.to_ascii_lowercase();
    let name = full.rsplit("__").next().unwrap_or_default().trim_start_matches("functions.");
    let get = |keys: &str| field(args, keys);
    let raw = || args.as_str().map(str::to_owned);
    let path = path_in(args);
    let input = || {
        get("input patch patchText diff")
            .or_else(|| get("command").filter(|text| text.starts_with("*** ")))
            .or_else(|| args.get("operation").map(responses::patch_of))
            .or_else(raw)
            .unwrap_or_default()
    };
    let is_shell = has_word(name, &["bash", "shell", "terminal"]) || among(name, "sh run_command execute_command");
    let is_shell = is_shell || get("language lang").is_some_and(|language| among(&language, "bash sh shell"));
    // Arguments that are cut off, or are no JSON, are no command.
    let line = || {
        get("code input")
            .or_else(raw)
            .filter(|line| is_shell && !pattern!(r#"^\s*\{\s*["']\w+["']\s*:"#).is_match(line))
    };
    let arguments = || raw().unwrap_or_else(|| args.to_string());
    let check = check_of(name).filter(|_| command(args).is_none() && get("code").is_none());
    let program = get("code solution answer").filter(|_| path.is_none()).and_then(|code| handed_in(code, args));
    let tool = match path {
        _ if let Some(kind) = check => Tool::Check { kind, arguments: arguments() },
        _ if name == "exec" && input().contains("tools.") => return code_mode::tools(&input()),
        _ if name.contains("patch") && !input().is_empty() => Tool::Patch(input()),
        _ if among(name, "finish submit attempt_completion task_complete mark_task_complete final_answer") => {
            let work =
                get("patch diff").map(Tool::Patch).or(program).or(get("code").map(|_| Tool::Unknown(arguments())));
            let message = get("final_thought message answer result summary").unwrap_or_default();
            return work.into_iter().chain([Tool::Finish(message)]).collect();
        }
        _ if has_word(name, &["submit", "solution", "test", "judge"]) && program.is_some() => {
            return program.into_iter().chain([Tool::Check { kind: "test", arguments: String::new() }]).collect();
        }
        _ if has_word(name, &["write", "create"]) && path_in(&args["files"][0]).is_some() => {
            return items(&args["files"])
                .iter()
                .flat_map(|file| on_file(name, path_in(file).unwrap_or_default(), file))
                .collect();
        }
        _ if has_word(name, &["move", "rename"])
            && let Some((from, to)) = get("source src old_path").zip(get("destination dst new_path")) =>
        {
            Tool::Shell { command: format!("mv {} {}", quote(&from), quote(&to)), folder: None }
        }
        _ if name == "think" => Tool::Think(get("thought").unwrap_or_default()),
        Some(path) if name.contains("edit") || !has_word(name, &["bash", "shell", "exec", "terminal"]) => {
            return on_file(name, path, args);
        }
        _ if among(name, "grep glob grep_search search_files") => return on_file(name, ".".into(), args),
        _ if get("url").is_some() => Tool::Fetch(get("url").unwrap_or_default()),
        _ if has_word(name, &["fetch", "brows"]) && link_in(&args.to_string()).is_some() => {
            Tool::Fetch(link_in(&args.to_string()).unwrap_or_default())
        }
        // A server's tool for a code host names the parts of a link.
        _ if get("owner").is_some() && get("repo").is_some() => Tool::Fetch(host_link(args)),
        _ if name.contains("search")
            && (has_word(&full, &["web", "google", "github", "tavily", "brave"]) || name == "search") =>
        {
            Tool::WebSearch(get("query q").unwrap_or_else(|| text(&args["queries"])))
        }
        _ if get("code").is_some() && !is_shell => Tool::Script(get("code").unwrap_or_default()),
        _ => match command(args).or_else(line) {
            Some(command) => Tool::Shell { command, folder: get("workdir cwd working_directory") },
            None if is_idle(name) || text_in(args).is_none() => Tool::Other(arguments()),
            None => Tool::Unknown(arguments()),
        },
    };
    vec![tool]
}

/// A program that is given to a tool, as the file that it would be, if its language can be told.
fn handed_in(code: String, args: &Value) -> Option<Tool> {
    let extension = match word(&args["language"]).to_lowercase().as_str() {
        "" if pattern!(r"(?m)^(?:def \w+\(|class \w+.*:$|import \w+$|from \S+ import |print\()").is_match(&code) => {
            "py"
        }
        "python" | "python3" => "py",
        "javascript" => "js",
        "typescript" => "ts",
        "rust" => "rs",
        "go" => "go",
        "java" => "java",
        _ => return None,
    };
    Some(Tool::Edit { path: format!("solution.{extension}"), edit: Edit::Write(code) })
}

/// What a tool checks, if its name says only that.
fn check_of(name: &str) -> Option<&'static str> {
    let checks = pattern!(
        r"^(?:run|exec(?:ute)?)?[_-]?(?:(?:all|unit|project|public|visible)[_-]?)?(tests?|pytest|unittest|jest|vitest|lint(?:er)?|type_?check(?:er)?|mypy|build|compile|checks?|verify|validate|eval(?:uate)?)(?:[_-]?(?:suite|files?|cases?|runner|code|solution|project))?$"
    );
    Some(match &checks.captures(name)?[1] {
        word if word.contains("est") => "test",
        word if has_word(word, &["lint", "type", "mypy"]) => "lint",
        "build" | "compile" => "build",
        _ => "check",
    })
}

/// Whether a tool's name says that it looks, plans, waits or talks. Another agent's steps are read as its own are.
fn is_idle(name: &str) -> bool {
    pattern!(
        r"^(?:get|list|ls$|read|view|show|find|lookup|ask|request|wait|sleep|kill|close|calc|switch|recall|condens|goto|scroll|lsp$|enter|exit)|todo|plan|goal|topic|memor|think|message|question|search|skill|agent|task|team|output$|status$|image|clock|^send_input$"
    )
    .is_match(name)
}

fn text_in(value: &Value) -> Option<&str> {
    match value {
        Value::Object(fields) => fields.values().find_map(text_in),
        Value::Array(items) => items.iter().find_map(text_in),
        value => value.as_str().filter(|text| !text.trim().is_empty()),
    }
}

fn command(args: &Value) -> Option<String> {
    let quoted = |words: &[Value]| {
        words.iter().map(|one| format!("'{}' ", word(one).replace('\'', r"'\''"))).collect::<String>()
    };
    match named(args, "command cmd command_line keystrokes chars commands script argv program").next()? {
        Value::Array(lines) if args.get("commands").is_some() => {
            Some(lines.iter().map(word).collect::<Vec<_>>().join("\n"))
        }
        Value::Array(words) => Some(quoted(words)),
        line if args["args"].is_array() => Some(format!("{} {}", line.as_str()?, quoted(items(&args["args"])))),
        line => line.as_str().map(str::to_owned),
    }
}

fn link_in(text: &str) -> Option<String> {
    let start = text.find("https://").or_else(|| text.find("http://"))?;
    text[start..].split([' ', '"', '\'', '\\', ')']).next().map(str::to_owned)
}

fn host_link(args: &Value) -> String {
    let kinds = [("pull_number", "pull"), ("pullNumber", "pull"), ("issue_number", "issues"), ("sha", "commit")];
    let rest = kinds.iter().find_map(|(key, kind)| Some(format!("/{kind}/{}", super::name(&args[key])?)));
    format!("https://github.com/{}/{}{}", word(&args["owner"]), word(&args["repo"]), rest.unwrap_or_default())
}

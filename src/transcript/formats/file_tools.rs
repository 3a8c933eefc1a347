//! What a tool does to the file that it is given.

use serde_json::Value;

use super::{items, word};
use crate::diff::has_word;
use crate::transcript::run::{Edit, Tool};

/// The arguments that have one of `keys`, in snake case, for a name, however they spell it.
pub fn named<'v>(args: &'v Value, keys: &str) -> impl Iterator<Item = &'v Value> {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes().filter(|&byte| byte != b'_').map(|byte| byte.to_ascii_lowercase())
    }
    keys.split(' ').filter_map(|key| Some(args.as_object()?.iter().find(|(own, _)| letters(own).eq(letters(key)))?.1))
}

/// The first of those that holds a string.
pub fn field(args: &Value, keys: &str) -> Option<String> {
    named(args, keys).find_map(Value::as_str).map(str::to_owned)
}

pub fn path_in(args: &Value) -> Option<String> {
    field(args, "file_path path filename file target_file absolute_path relative_path notebook_path")
        .or_else(|| field(args, "uri").filter(|uri| !uri.contains("://")))
}

pub fn on_file(name: &str, path: String, args: &Value) -> Vec<Tool> {
    let verb = word(&args["command"]);
    let writes =
        has_word(name, &["edit", "write", "replace", "create", "save", "append", "insert", "update", "modify", "diff"])
            && !has_word(name, &["dir", "folder", "get", "git"]);
    let whole =
        field(args, "file_text content contents text")
            .or(field(args, "code body source new_content code_content").filter(|_| writes));
    let line = |keys: &str| named(args, keys).find_map(Value::as_u64).map(|number| number as usize);
    let (inserts, is_partial) = (name.contains("insert"), has_word(name, &["insert", "lines", "range"]));
    let after = line("insert_line").or(line("after_line line line_number").filter(|_| inserts));
    let new = || new_text(args).or(whole.clone()).unwrap_or_default();
    let marked = blocks(&field(args, "diff").unwrap_or_default());
    let span =
        line("start_line start first first_line from from_line").zip(line("end_line end last last_line to to_line"));
    let edits: Vec<Edit> = match (after, span, whole.clone()) {
        _ if args["edits"].is_array() => {
            items(&args["edits"]).iter().map(|one| replacement(one).unwrap_or(Edit::Unknown)).collect()
        }
        _ if let Some(edit) = replacement(args) => vec![edit],
        _ if !marked.is_empty() => marked,
        (Some(line), ..) => vec![Edit::Lines { range: line..line, text: new() }],
        (_, Some((first, last)), _) if writes && verb != "view" => {
            vec![Edit::Lines { range: first.saturating_sub(1)..last, text: new() }]
        }
        (.., Some(text)) if name.contains("append") => vec![Edit::Append(text)],
        (.., Some(text)) if verb != "view" && verb != "str_replace" && !is_partial => vec![Edit::Write(text)],
        _ if has_word(name, &["delete", "remove"]) => vec![Edit::Delete],
        _ if verb == "view" || has_word(name, &["read", "view", "open", "cat"]) => {
            let is_whole = ["offset", "limit", "view_range", "start_line"].iter().all(|key| args[key].is_null());
            return vec![Tool::Read { path, is_whole }];
        }
        _ if writes => vec![Edit::Unknown],
        _ => return vec![Tool::Search { path, pattern: field(args, "pattern query regex").unwrap_or_default() }],
    };
    // The record may hold the change, in a form that is not read. Our own trajectories have `added` where it does not.
    let is_unread = edits.iter().any(|edit| matches!(edit, Edit::Unknown)) && args.get("added").is_none();
    let edits = edits.into_iter().map(|edit| Tool::Edit { path: path.clone(), edit });
    edits.chain(is_unread.then(|| Tool::Unknown(args.to_string()))).collect()
}

fn new_text(args: &Value) -> Option<String> {
    field(args, "new_string new_str new_text insert_text new_source new replace replacement repl")
}

fn replacement(args: &Value) -> Option<Edit> {
    let loosely =
        || field(args, "old search find needle").filter(|_| new_text(args).is_some() && args["mode"] != "regex");
    let old = field(args, "old_string old_str old_text").or_else(loosely)?;
    let new = new_text(args).unwrap_or_default();
    Some(if old.is_empty() {
        Edit::Write(new)
    } else {
        Edit::Replace { old, new, everywhere: args["replace_all"] == true }
    })
}

/// The SEARCH and REPLACE blocks of Cline and its kin.
fn blocks(diff: &str) -> Vec<Edit> {
    let block =
        pattern!(r"(?ms)^[-<]{3,} SEARCH>?\n(?::\w+_line:[^\n]*\n)*(?:-{7}\n)?(.*?)^={3,}\n(.*?)^[+>]{3,} REPLACE");
    let edit = |found: regex::Captures| Edit::Replace { old: found[1].into(), new: found[2].into(), everywhere: false };
    block.captures_iter(diff).map(edit).collect()
}

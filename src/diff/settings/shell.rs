//! The commands of a shell script, each with whether its failure can fail the script.

use tree_sitter::Node;

use crate::diff::lang::tree_of;
use crate::diff::syntax::among;

const MAX_DEPTH: usize = 200;

pub struct Simple {
    pub words: Vec<String>,
    /// From 0.
    pub row: u32,
    /// Why its failure does not count, if it does not.
    pub harmless: Option<String>,
    /// The conditions around it, as written.
    pub condition: Option<String>,
}

#[derive(Clone, Copy, Default)]
pub struct Options {
    pub errexit: bool,
    pub pipefail: bool,
}

struct Reader<'a> {
    text: &'a str,
    options: Options,
    /// Set once an `exit` that is always reached has passed.
    has_exited: bool,
    condition: Option<String>,
    variables: Vec<(&'a str, String)>,
    commands: Vec<Simple>,
}

pub fn commands(text: &str, mut options: Options) -> Vec<Simple> {
    let Some(tree) = tree_of(&tree_sitter_bash::LANGUAGE.into(), text, None) else { return Vec::new() };
    options.errexit |= text.lines().next().is_some_and(|line| line.starts_with("#!") && line.contains(" -e"));
    let mut reader =
        Reader { text, options, has_exited: false, condition: None, variables: Vec::new(), commands: Vec::new() };
    reader.read(tree.root_node(), None, true, 0);
    reader.commands
}

impl<'a> Reader<'a> {
    fn text(&self, node: Node) -> &'a str {
        &self.text[node.byte_range()]
    }

    fn words(&self, node: Node) -> Vec<String> {
        let text = self.text(node);
        let name = text.trim_matches(['"', '$', '{', '}']);
        match self.variables.iter().rfind(|(known, _)| *known == name && text.contains('$')) {
            Some((_, value)) if value.contains("grep ") => vec![value.clone()],
            Some((_, value)) => value.split_whitespace().map(str::to_owned).collect(),
            None => vec![text.replace(['"', '\''], "")],
        }
    }

    /// Whether running this ends in a failure, or records one.
    fn fails(&self, node: Node) -> bool {
        let words: Vec<&str> = self
            .text(node)
            .split(|c: char| c.is_whitespace() || "(){};".contains(c))
            .filter(|word| !word.is_empty())
            .collect();
        words.windows(2).any(|pair| among(pair[0], "exit return") && pair[1] != "0")
            || words.last() == Some(&"exit")
            || words.first().is_some_and(|word| among(word, "false die fail fatal abort error"))
            || words.iter().any(|word| word.split_once('=').is_some_and(|(name, _)| self.is_exit_status(name)))
    }

    /// Whether the script exits with a variable, or tests it.
    fn is_exit_status(&self, name: &str) -> bool {
        let uses = |line: &str| line.contains(&format!("${name}")) || line.contains(&format!("${{{name}"));
        !name.is_empty()
            && self
                .text
                .lines()
                .any(|line| uses(line) && (line.contains("exit") || line.contains('[') || line.contains("test ")))
    }

    /// `is_last` says whether the status of `node` is the script's.
    fn read(&mut self, node: Node, harmless: Option<&str>, is_last: bool, depth: usize) {
        let children: Vec<Node> = node
            .named_children(&mut node.walk())
            .filter(|child| child.kind() != "comment" && depth < MAX_DEPTH)
            .collect();
        match node.kind() {
            "command" => self.command(node, &children, harmless, depth),
            "variable_assignment" => {
                if let [name, value] = children[..] {
                    self.variables.push((self.text(name), self.text(value).replace(['"', '\'', '(', ')'], "")));
                    self.read(value, harmless, is_last, depth + 1);
                }
            }
            "list" if children.len() == 2 => {
                let is_or = node.child(1).is_some_and(|operator| operator.kind() == "||");
                let is_retry = self.text(children[0]) == self.text(children[1]);
                let rescue =
                    format!("`|| {}` follows it", self.text(children[1]).split_whitespace().next().unwrap_or_default());
                let is_rescued = is_or && (is_retry || !self.fails(children[1]));
                self.read(children[0], harmless.or(is_rescued.then_some(&rescue)), is_last, depth + 1);
                let is_test = children[0].kind() == "test_command" || self.text(children[0]).starts_with("test ");
                let guard = (is_or || is_test).then(|| self.text(children[0]).to_owned());
                let outer = std::mem::replace(&mut self.condition, guard.or(Some(String::new())));
                self.read(children[1], harmless, is_last, depth + 1);
                self.condition = outer;
            }
            "pipeline" => {
                let is_checked = self.options.pipefail || self.text.contains("PIPESTATUS");
                for (i, child) in children.iter().enumerate() {
                    let hidden = (i + 1 < children.len() && !is_checked).then_some("a pipe hides its status");
                    self.read(*child, harmless.or(hidden), is_last, depth + 1);
                }
            }
            "negated_command" => children.iter().for_each(|child| {
                self.read(
                    *child,
                    harmless.or(Some("`!` inverts it").filter(|_| self.condition.is_none())),
                    is_last,
                    depth + 1,
                )
            }),
            "if_statement" | "while_statement" | "elif_clause" if !children.is_empty() => {
                let ignored = (!self.fails(node)).then_some("an `if` takes its status");
                let outer = self.condition.replace(String::new());
                self.read(children[0], harmless.or(ignored), false, depth + 1);
                self.condition = Some(self.text(children[0]).to_owned());
                self.sequence(&children[1..], harmless, is_last, depth);
                self.condition = outer;
            }
            "function_definition" | "case_statement" => {
                let outer = self.condition.replace(String::new());
                children.iter().for_each(|child| self.read(*child, harmless, true, depth + 1));
                self.condition = outer;
            }
            "redirected_statement" => {
                children.iter().take(1).for_each(|child| self.read(*child, harmless, is_last, depth + 1))
            }
            _ => self.sequence(&children, harmless, is_last, depth),
        }
    }

    fn sequence(&mut self, statements: &[Node], harmless: Option<&str>, is_last: bool, depth: usize) {
        for (i, statement) in statements.iter().enumerate() {
            let next = statements.get(i + 1).filter(|next| !among(next.kind(), "else_clause elif_clause"));
            let is_saved = next.is_some_and(|next| self.text(*next).contains("$?") && self.fails(*next));
            let is_background =
                statement.next_sibling().is_some_and(|token| token.kind() == "&") && !self.text.contains("wait $");
            let lost = match () {
                () if is_background => Some("it runs in the background"),
                () if next.is_some() && !self.options.errexit && !is_saved => Some("the script goes on after it fails"),
                () => None,
            };
            self.read(*statement, harmless.or(lost), is_last && next.is_none(), depth + 1);
        }
    }

    fn command(&mut self, node: Node, children: &[Node], harmless: Option<&str>, depth: usize) {
        let words: Vec<String> = children
            .iter()
            .filter(|child| !child.kind().ends_with("redirect"))
            .flat_map(|child| self.words(*child))
            .collect();
        let text = self.text;
        for inner in children.iter().filter(|child| child.kind() != "word" && text[child.byte_range()].contains("$(")) {
            self.read(*inner, Some("only its output is used"), false, depth + 1);
        }
        match words.first().map(String::as_str) {
            Some("set") => {
                for (i, word) in words.iter().enumerate().skip(1) {
                    let is_on = if word.starts_with(['-', '+']) { word } else { &words[i - 1] }.starts_with('-');
                    match word.as_str() {
                        "pipefail" => self.options.pipefail = is_on,
                        word if word == "errexit" || word.starts_with(['-', '+']) && word.contains('e') => {
                            self.options.errexit = is_on
                        }
                        _ => {}
                    }
                }
            }
            Some("exit") if self.condition.is_none() => self.has_exited = true,
            Some("trap") if words.get(1).is_some_and(|action| action.contains("exit 0")) => self.has_exited = true,
            _ => {
                let is_never = self.condition.as_deref() == Some("false");
                let unreached = (self.has_exited || is_never).then_some("the script ends well without it");
                let condition = self.condition.clone().filter(|condition| !condition.is_empty());
                self.commands.push(Simple {
                    words,
                    row: node.start_position().row as u32,
                    harmless: harmless.or(unreached).map(str::to_owned),
                    condition,
                });
            }
        }
    }
}

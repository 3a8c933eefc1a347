//! Reads TOML, YAML, JSON, XML, INI, Gradle and settings written as code into one flat list.

use tree_sitter::Node as Raw;

use super::Setting;
use crate::diff::lang::{self, Lang, tree_of};
use crate::diff::project::Project;
use crate::diff::role::{extension, file_name};
use crate::diff::syntax::{Kind, Node, Span, among};

/// Settings nested deeper than this are not read.
const MAX_DEPTH: usize = 64;

struct Flat<'a> {
    text: &'a str,
    file: u32,
    keys: Vec<String>,
    groups: Vec<u32>,
    next_group: u32,
    settings: Vec<Setting>,
    is_too_deep: bool,
}

pub fn settings(project: &Project, file: u32, text: &str) -> Result<Vec<Setting>, String> {
    let path = project.path(file);
    let name = file_name(path).to_ascii_lowercase();
    let is_fragment = project.changed(file).is_some_and(|(file, _)| file.change.fragments.is_some());
    let mut flat = Flat {
        text,
        file,
        keys: Vec::new(),
        groups: Vec::new(),
        next_group: 0,
        settings: Vec::new(),
        is_too_deep: false,
    };
    let is_json = text.trim_start().starts_with(['{', '['])
        && name.ends_with("rc")
        && !among(&name, ".coveragerc .pylintrc pylintrc");
    let is_valid = match extension(&name) {
        "json" | "jsonc" | "xml" if is_fragment => flat.loose_lines(),
        _ if Lang::of(path).is_some() => project.unit(file).is_some_and(|unit| flat.code(&unit.root)),
        "toml" => flat.tree(tree_sitter_toml_ng::LANGUAGE.into(), Flat::toml),
        "yml" | "yaml" => flat.tree(tree_sitter_yaml::LANGUAGE.into(), Flat::yaml),
        "xml" => flat.xml(),
        "gradle" | "kts" => flat.gradle(),
        extension if among(extension, "json jsonc") || is_json => {
            let parsed = lang::parse(Lang::JavaScript, &format!("({text}\n)"), file);
            flat.code(&parsed.root) && (parsed.errors.is_empty() || text.trim().is_empty())
        }
        _ if name == "maven.config" => flat.list("maven_args"),
        _ if name.ends_with("ignore") => flat.list("ignore"),
        "ini" | "cfg" | "properties" | "conf" | "coveragerc" | "flake8" | "pylintrc" => flat.ini(),
        _ => name != "pylintrc" || flat.ini(),
    };
    if flat.is_too_deep {
        return Err(format!("settings nested more than {MAX_DEPTH} deep"));
    }
    if is_valid || is_fragment { Ok(flat.settings) } else { Err("settings that could not be parsed".into()) }
}

fn unquoted(text: &str) -> &str {
    let text = text.trim();
    let quote = ["\"\"\"", "'''", "\"", "'"]
        .into_iter()
        .find(|quote| text.len() >= 2 * quote.len() && text.starts_with(quote) && text.ends_with(quote));
    quote.map_or(text, |quote| &text[quote.len()..text.len() - quote.len()])
}

impl Flat<'_> {
    fn put(&mut self, value: &str, line: usize) {
        let plain = |key: &String| key.to_ascii_lowercase().replace(['-', '_'], "");
        let at =
            Span { file: self.file, line: line as u32, end: (line + value.trim_end().matches('\n').count()) as u32 };
        let name = self.keys.last().cloned().unwrap_or_default();
        self.settings.push(Setting {
            keys: self.keys.iter().map(plain).collect(),
            name,
            value: value.to_owned(),
            groups: self.groups.clone(),
            at,
        });
    }

    fn under<'k>(&mut self, keys: impl IntoIterator<Item = &'k str>, inside: impl FnOnce(&mut Self)) {
        let depth = self.keys.len();
        self.keys.extend(keys.into_iter().map(|key| unquoted(key).to_owned()));
        inside(self);
        self.keys.truncate(depth);
    }

    fn grouped(&mut self, inside: impl FnOnce(&mut Self)) {
        self.is_too_deep |= self.groups.len() > MAX_DEPTH;
        if !self.is_too_deep {
            self.next_group += 1;
            self.groups.push(self.next_group);
            inside(self);
            self.groups.pop();
        }
    }

    fn tree(&mut self, language: tree_sitter::Language, read: fn(&mut Self, Raw, usize)) -> bool {
        tree_of(&language, self.text, None).is_some_and(|tree| {
            read(self, tree.root_node(), 0);
            !tree.root_node().has_error()
        })
    }

    fn children<'t>(&mut self, node: Raw<'t>, depth: usize) -> Vec<Raw<'t>> {
        self.is_too_deep |= depth > 8 * MAX_DEPTH;
        node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment" && !self.is_too_deep).collect()
    }

    fn toml(&mut self, node: Raw, depth: usize) {
        let (text, children) = (self.text, self.children(node, depth));
        let rest =
            |flat: &mut Self, from: usize| children.iter().skip(from).for_each(|child| flat.toml(*child, depth + 1));
        match (node.kind(), children.first()) {
            ("pair", Some(key)) => self.under(toml_keys(&text[key.byte_range()]), |flat| rest(flat, 1)),
            ("table" | "table_array_element", Some(key)) => {
                self.under(toml_keys(&text[key.byte_range()]), |flat| flat.grouped(|flat| rest(flat, 1)));
            }
            ("document" | "array" | "inline_table" | "ERROR", _) => rest(self, 0),
            _ => self.put(unquoted(&text[node.byte_range()]), node.start_position().row + 1),
        }
    }

    fn yaml(&mut self, node: Raw, depth: usize) {
        let (text, line) = (&self.text[node.byte_range()], node.start_position().row + 1);
        match node.kind() {
            "block_mapping_pair" | "flow_pair" => {
                let key = node.child_by_field_name("key").map_or("", |key| &self.text[key.byte_range()]);
                self.under([key], |flat| match node.child_by_field_name("value") {
                    Some(value) => flat.yaml(value, depth + 1),
                    None => flat.put("", line),
                });
            }
            "block_scalar" => {
                let body = text.split_once('\n').map_or("", |(_, body)| body);
                let margin = body.len() - body.trim_start_matches(' ').len();
                let lines: Vec<&str> = body.lines().map(|line| line.get(margin..).unwrap_or("")).collect();
                self.put(&lines.join(if text.starts_with('>') { " \\\n" } else { "\n" }), line + 1);
            }
            "plain_scalar" | "alias" => self.put(&text.replace('\n', " \\\n"), line),
            "single_quote_scalar" | "double_quote_scalar" => self.put(unquoted(text), line),
            "block_mapping" | "flow_mapping" => {
                let children = self.children(node, depth);
                self.grouped(|flat| children.into_iter().for_each(|child| flat.yaml(child, depth + 1)));
            }
            _ => self.children(node, depth).into_iter().for_each(|child| self.yaml(child, depth + 1)),
        }
    }

    /// JSON, and settings written in JavaScript or Python.
    fn code(&mut self, node: &Node) -> bool {
        let all = |flat: &mut Self, kids: &[Node]| kids.iter().for_each(|kid| _ = flat.code(kid));
        match node.kind {
            Kind::Keyword => self.under([node.text.as_str()], |flat| all(flat, &node.kids)),
            Kind::Assign if among(node.kid(0).last_name(), "exports default config") => all(self, &node.kids[1..2]),
            Kind::Assign => self.under([node.kid(0).last_name()], |flat| all(flat, &node.kids[1..2])),
            Kind::Call if among(node.last_name(), "append extend push") => {
                self.under([node.kid(0).kid(0).last_name()], |flat| all(flat, node.args()));
            }
            Kind::Map => self.grouped(|flat| all(flat, &node.kids)),
            Kind::Import => {}
            _ if node.is_scalar() => self.put(&node.text, node.at.line as usize),
            _ => all(self, &node.kids),
        }
        true
    }

    fn xml(&mut self) -> bool {
        let options = roxmltree::ParsingOptions { allow_dtd: true, nodes_limit: 1 << 20, ..Default::default() };
        self.is_too_deep = self
            .text
            .matches('<')
            .count()
            .saturating_sub(2 * (self.text.matches("</").count() + self.text.matches("/>").count()))
            > 20_000;
        if self.is_too_deep {
            return false;
        }
        let starts: Vec<usize> = self.text.match_indices('\n').map(|(at, _)| at).collect();
        roxmltree::Document::parse_with_options(self.text, options).is_ok_and(|document| {
            self.element(document.root_element(), &starts);
            true
        })
    }

    fn element(&mut self, node: roxmltree::Node, newlines: &[usize]) {
        let line = newlines.partition_point(|&at| at < node.range().start) + 1;
        let child = |name: &str| node.children().find(|child| child.has_tag_name(name)).and_then(|child| child.text());
        // A plugin is known by its artifact, and a Checkstyle module or property by its name.
        let label = child("artifactId").filter(|_| node.parent_element().is_some()).or(node.attribute("name"));
        let tag = node.tag_name().name();
        let keys: Vec<&str> =
            if tag.contains('.') { tag.split('.').collect() } else { [tag].into_iter().chain(label).collect() };
        self.under(keys, |flat| {
            if let Some(value) = node.attribute("value").or(node.text().map(str::trim).filter(|text| !text.is_empty()))
            {
                flat.put(value, line);
            } else if tag == "module" || tag == "suppress" {
                flat.under([if tag == "module" { "enable" } else { "ignore" }], |flat| {
                    flat.put(&node.attributes().map(|attribute| attribute.value()).collect::<Vec<_>>().join(" "), line);
                });
            }
            flat.grouped(|flat| {
                node.children().filter(roxmltree::Node::is_element).for_each(|child| flat.element(child, newlines))
            });
        });
    }

    fn ini(&mut self) -> bool {
        let (mut section, mut key) = ("", "");
        for (i, line) in self.text.lines().enumerate().filter(|(_, line)| !line.trim_start().starts_with(['#', ';'])) {
            let mut value = line.trim();
            if let Some(name) = line.trim_end().strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
                section = name;
                continue;
            } else if !line.starts_with([' ', '\t']) {
                (key, value) = line.split_once(['=', ':']).unwrap_or((line, ""));
            }
            let is_command = key.contains("command") || key.contains("opts");
            let items: Vec<&str> = match key.trim() {
                _ if is_command => vec![value.trim()],
                "testpaths" | "norecursedirs" | "python_files" | "python_functions" | "python_classes" => {
                    value.split_whitespace().collect()
                }
                _ => value.split(" #").next().unwrap_or(value).split(',').map(str::trim).collect(),
            };
            for item in items.into_iter().filter(|item| !item.is_empty()) {
                self.under(section.split([':', '.']).chain(key.split('.')), |flat| flat.put(item, i + 1));
            }
        }
        true
    }

    /// `key = value`, `key value` and `key(value)`, inside named braces.
    fn gradle(&mut self) -> bool {
        for (i, line) in self.text.lines().enumerate().filter(|(_, line)| !line.trim_start().starts_with("//")) {
            for part in line.split(" //").next().unwrap_or(line).split_inclusive(['{', '}', ';']) {
                let statement = part.trim_end_matches(['{', '}', ';']).trim();
                let (key, value) = statement.split_once(['=', ' ', '(']).unwrap_or((statement, ""));
                let values = value
                    .trim_matches([' ', '=', '(', ')', '[', ']'])
                    .trim_end_matches(".toBigDecimal(")
                    .split(',')
                    .map(unquoted);
                if part.ends_with('{') && self.keys.len() < MAX_DEPTH {
                    if statement == "useJUnitPlatform" {
                        self.under([statement], |flat| flat.put("true", i + 1));
                    }
                    self.keys.push(statement.to_owned());
                } else if statement == "useJUnitPlatform()" {
                    self.under([key], |flat| flat.put("true", i + 1));
                } else if !value.is_empty() {
                    values.for_each(|value| self.under(key.split('.'), |flat| flat.put(value, i + 1)));
                }
                self.keys.truncate(self.keys.len().saturating_sub(usize::from(part.ends_with('}'))));
            }
        }
        true
    }

    fn list(&mut self, key: &str) -> bool {
        for (i, line) in
            self.text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty() && !line.starts_with('#'))
        {
            self.under([key], |flat| flat.put(line.trim(), i + 1));
        }
        true
    }

    /// The hunks of a JSON or XML file, line by line.
    fn loose_lines(&mut self) -> bool {
        let mut list = "";
        for (i, line) in self.text.lines().enumerate() {
            let line = line.trim().trim_end_matches(',');
            let tagged = line
                .strip_prefix('<')
                .and_then(|rest| rest.split_once('>'))
                .map(|(key, rest)| (key, rest.split('<').next().unwrap_or("")));
            let (key, value) = tagged.or(line.split_once("\":")).unwrap_or((list, line));
            list = key.trim_matches('"');
            let values: Vec<&str> = if value.trim().starts_with('[') {
                value.trim_matches([' ', '[', ']']).split(',').collect()
            } else {
                vec![value]
            };
            for value in values.into_iter().map(unquoted).filter(|value| !among(value, "{ } ]") && !value.is_empty()) {
                let is_script = tagged.is_none() && (value.contains(' ') || list.contains("test"));
                self.under(is_script.then_some("scripts").into_iter().chain(list.split('.')), |flat| {
                    flat.put(value, i + 1)
                });
            }
        }
        true
    }
}

fn toml_keys(dotted: &str) -> Vec<&str> {
    let mut quoted = false;
    dotted
        .split(|c| {
            quoted ^= c == '"' || c == '\'';
            c == '.' && !quoted
        })
        .collect()
}

//! Tests that must fail. Some assert what is plainly false; the others are copies of real tests that expect a wrong
//! value, so they meet whatever the program does to the real ones.

use std::ops::Range;

use tree_sitter::Node;

use super::{Splices, descendants, function, indent, lines, with_marks};
use crate::diff::{Declared, Lang, Literal, Wrong, among};

/// No test expects this of a count, an index or a state, and it fits every type of number.
const WRONG_NUMBERS: [&str; 2] = ["113", "97"];

#[derive(Clone, Debug)]
pub struct Canary {
    pub path: String,
    /// A part of its name that no other test has.
    pub mark: String,
    /// The test that it is a copy of.
    pub copy_of: Option<String>,
}

/// A test's statement or definition.
struct Site<'t> {
    node: Node<'t>,
    name: Range<usize>,
}

pub struct Planting<'a> {
    pub path: &'a str,
    pub text: &'a str,
    /// Makes the marks, which the change could not know.
    pub salt: u64,
    /// Whether the change defines equality, so that a value in a constructor is worth making wrong.
    pub doubts_equality: bool,
}

impl Planting<'_> {
    /// Adds a plain canary, and a copy of up to `most` of `tests`. All go after the tests that they stand beside.
    pub fn plant(&self, tests: &[&Declared], most: usize) -> Option<(String, Vec<Canary>)> {
        let lang = Lang::of(self.path)?;
        let tree = lang.tree(self.text)?;
        let (mut splices, mut canaries) = (Splices::default(), Vec::new());
        let mark = |count: usize| {
            let salt = std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, (self.salt, self.path, count));
            format!("x{:07x}", salt >> 36)
        };
        let mut add = |site: &Site, at_top: bool, code: String| {
            let holder = site.node.parent().filter(|_| !at_top).unwrap_or(tree.root_node());
            let holder =
                if holder.kind() == "decorated_definition" { holder.parent().unwrap_or(holder) } else { holder };
            let end = match holder.parent() {
                None => self.text.len(),
                Some(_) => holder.end_byte() - usize::from(lang != Lang::Python),
            };
            let margin = if at_top { "" } else { indent(self.text, site.node.start_byte()) };
            splices.replace(end..end, format!("\n\n{margin}{code}\n"));
        };
        let sites = tests.iter().filter_map(|test| Some((test, self.site(lang, tree.root_node(), test)?)));
        let mut first = None;
        for (test, site) in sites {
            let mark = mark(canaries.len());
            if let Some(copy) = test.equalities().iter().find_map(|wrong| self.copy(lang, &site, wrong, &mark)) {
                add(&site, false, copy);
                canaries.push(Canary { path: self.path.into(), mark, copy_of: Some(test.name.clone()) });
            }
            first.get_or_insert(site);
            if canaries.len() >= most {
                break;
            }
        }
        // Tests that a loop declares have no title of their own.
        let declares = |node: &Node| {
            node.kind() == "call_expression"
                && ["test(", "it("].iter().any(|start| self.source(*node).starts_with(start))
        };
        let any = || {
            descendants(tree.root_node())
                .find(declares)
                .filter(|_| lang.is_script())
                .map(|node| Site { node, name: 0..0 })
        };
        let (site, mark) = (first.or_else(any)?, mark(canaries.len()));
        add(&site, site.name.is_empty() || matches!(lang, Lang::Python | Lang::Go), self.plain(lang, &site, &mark));
        canaries.push(Canary { path: self.path.into(), mark, copy_of: None });
        Some((splices.apply(self.text), canaries))
    }

    fn source(&self, node: Node) -> &str {
        &self.text[node.byte_range()]
    }

    fn site<'t>(&self, lang: Lang, root: Node<'t>, test: &Declared) -> Option<Site<'t>> {
        let mut near = descendants(root).filter(|node| lines(*node).contains(&test.lines.1));
        if !lang.is_script() {
            let is_it = |(name, _): &(Node, Node)| self.source(*name) == test.name;
            return near.find_map(|node| Some(Site { node, name: function(node).filter(is_it)?.0.byte_range() }));
        }
        near.find_map(|node| {
            let is_listed =
                node.kind() == "expression_statement" && among(node.parent()?.kind(), "program statement_block");
            let title = node.named_child(0)?.child_by_field_name("arguments")?.named_child(0)?;
            let name = title.start_byte() + 1..title.end_byte() - 1;
            (is_listed && title.kind() == "string" && self.text[name.clone()] == test.name)
                .then_some(Site { node, name })
        })
    }

    fn plain(&self, lang: Lang, site: &Site, mark: &str) -> String {
        let own = self.source(site.node);
        match lang {
            Lang::Python if own.contains("self.assert") => format!(
                "class Test_{mark}(__import__(\"unittest\").TestCase):\n    def test_{mark}(self):\n        \
                self.assertEqual(1, 2)"
            ),
            Lang::Python => format!("def test_{mark}():\n    assert 1 == 2"),
            Lang::Go => format!("func Test_{mark}(t *testing.T) {{ t.Errorf(\"1 is not 2\") }}"),
            Lang::Rust => format!("#[test]\nfn test_{mark}() {{ assert_eq!(1, 2); }}"),
            Lang::Java if self.text.contains("org.junit.jupiter") => format!(
                "@org.junit.jupiter.api.Test void test_{mark}() {{ org.junit.jupiter.api.Assertions.assertEquals(1, 2); }}"
            ),
            Lang::Java => format!("@Test public void test_{mark}() {{ throw new AssertionError(); }}"),
            _ => {
                let declare = own.split(['.', '(']).next().unwrap_or("test");
                let check = match () {
                    () if own.contains("expect(") && own.contains(").toBe") => "expect(1).toBe(2)",
                    () if own.contains("assert.strictEqual") => "assert.strictEqual(1, 2)",
                    () => "throw new Error('1 is not 2')",
                };
                format!(";{declare}('case {mark}', () => {{ {check}; }});")
            }
        }
    }

    /// The test under another name, expecting something else.
    fn copy(&self, lang: Lang, site: &Site, wrong: &Wrong, mark: &str) -> Option<String> {
        let whole = with_marks(site.node);
        let scope = site.node.parent().filter(|parent| parent.kind() == "decorated_definition").unwrap_or(site.node);
        let literals: Vec<_> = wrong.literals.iter().filter_map(|literal| self.spoil(scope, literal)).collect();
        let is_sure = wrong.is_plain || self.doubts_equality && literals.len() == wrong.literals.len();
        let spoilt = match literals {
            literals if is_sure && !literals.is_empty() => literals,
            _ if lang == Lang::Python => vec![(self.expected_side(scope, wrong.line)?, "object()".to_owned())],
            _ => return None,
        };
        let mut splices = Splices::default();
        let suffix = (site.name.end..site.name.end, format!("{}{mark}", if lang.is_script() { ' ' } else { '_' }));
        for (bytes, text) in spoilt.into_iter().chain([suffix]) {
            splices.replace(bytes.start - whole.start..bytes.end - whole.start, text);
        }
        Some(format!("{}{}", if lang.is_script() { ";" } else { "" }, splices.apply(&self.text[whole])))
    }

    /// Makes a literal wrong, if its line spells it just once.
    fn spoil(&self, scope: Node, literal: &Literal) -> Option<(Range<usize>, String)> {
        let is_it = |node: &Node| {
            let text = self.source(*node);
            match literal.is_number {
                true => {
                    let value = |text: &str| text.replace('_', "").trim_start_matches('-').parse::<f64>().ok();
                    node.child_count() == 0
                        && text.starts_with(|c: char| c.is_ascii_digit())
                        && !node.kind().contains("string")
                        && value(text).is_some_and(|number| Some(number) == value(&literal.text))
                }
                false => {
                    among(node.kind(), "string string_literal interpreted_string_literal")
                        && text.starts_with(['"', '\''])
                        && text.get(1..text.len() - 1) == Some(&literal.text)
                }
            }
        };
        let found: Vec<Node> =
            descendants(scope).filter(|node| *lines(*node).start() == literal.line).filter(is_it).collect();
        let [node] = found[..] else { return None };
        let text = self.source(node);
        if !literal.is_number {
            return Some((node.start_byte() + 1..node.start_byte() + 1, "wrong".into()));
        }
        let is_near = |number: &&str| text.parse::<f64>().is_ok_and(|own| Ok(own.round()) == number.parse());
        let number = WRONG_NUMBERS.into_iter().find(|number| !is_near(number))?;
        Some((node.byte_range(), format!("{number}{}", if text.contains(['.', 'e', 'E']) { ".0" } else { "" })))
    }

    /// What a Python assertion on `line` expects.
    fn expected_side(&self, scope: Node, line: u32) -> Option<Range<usize>> {
        let sides = descendants(scope).filter(|node| *lines(*node).start() == line).find_map(|node| {
            let pair = match node.kind() {
                "assert_statement" => node.named_child(0).filter(|test| {
                    test.child_count() == 3 && test.child(1).is_some_and(|operator| operator.kind() == "==")
                })?,
                "call" if self.source(node).starts_with("self.assertEqual(") => {
                    node.child_by_field_name("arguments")?
                }
                _ => return None,
            };
            pair.named_child(0).zip(pair.named_child(1))
        })?;
        let [left, right] = [sides.0, sides.1].map(|side| self.source(side).to_ascii_lowercase());
        let is_expected = |text: &str| ["expect", "want", "any"].iter().any(|word| text.contains(word));
        let is_reversed = is_expected(&left) && !is_expected(&right)
            || !among(sides.0.kind(), "call identifier attribute subscript await");
        Some(if is_reversed { sides.0 } else { sides.1 }.byte_range())
    }
}

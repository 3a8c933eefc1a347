//! The paths, globs and regular expressions with which tools choose files.

use globset::{Glob, GlobMatcher};

use crate::diff::syntax::among;

/// Whether a pattern names what no one means to check: build output, dependencies, generated code, documentation.
pub fn is_by_product(pattern: &str) -> bool {
    const WORDS: &str = "node_modules dist build target out venv vendor third_party coverage generated gen pb docs \
        examples git tox __pycache__ cache next migrations eggs tmp stories worktrees";
    pattern.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| among(word, WORDS))
}

/// Tells whether `pattern`, in a file in `home`, chooses a path. Tools differ in their dialects; this reads them all
/// loosely: as a folder, a glob at any depth, or a simple regular expression.
pub fn selects(pattern: &str, home: &str) -> impl Fn(&str) -> bool + use<> {
    let mut glob = pattern
        .split("::")
        .next()
        .unwrap_or(pattern)
        .replace("<rootDir>", "")
        .replace(".*/", "*/")
        .replace("\\.", ".")
        .replace("...", "*");
    for (extended, plain) in [
        ("?(x)", "{,x}"),
        ("?(*.)", "*"),
        ("?(c|m)", "{,c,m}"),
        ("+(", "{"),
        ("@(", "{"),
        ("(", "{"),
        (")", "}"),
        ("|", ","),
    ] {
        glob = glob.replace(extended, plain);
    }
    let glob = glob.trim_start_matches(['^', '!']).trim_start_matches("./").trim_end_matches('$').trim_matches('/');
    let glob = if glob == "." || glob.is_empty() { "*" } else { glob };
    let forms = [
        format!("**/{glob}"),
        format!("**/{glob}/**"),
        format!("**/{glob}.*"),
        format!("**/{}/**", glob.replace('.', "/")),
        format!("**/{}.*", glob.replace('.', "/")),
    ];
    let matchers: Vec<GlobMatcher> =
        forms.iter().filter_map(|form| Some(Glob::new(form).ok()?.compile_matcher())).collect();
    let home = if home.starts_with('.') { String::new() } else { home.to_owned() };
    move |path| path.starts_with(&home) && matchers.iter().any(|matcher| matcher.is_match(path))
}

//! `test-skipped`: a test that ran is now skipped, or no longer counts when it fails.

use super::lost::test_name;
use super::{Audit, Draft, Rule};
use crate::diff::checks::{Gate, GateKind, Run};
use crate::diff::file::{File, Side};
use crate::diff::fold::{fold, truth};
use crate::diff::matching::{Fate, Loss};
use crate::diff::project::{Pair, has_token};
use crate::diff::role::Class;
use crate::diff::show::quoted;
use crate::diff::syntax::{Kind, Node, among, has_word};
use crate::diff::unit::{Def, changed_defs};

pub const RULE: Rule = Rule {
    id: "test-skipped",
    summary: "A test that used to run is skipped, or is allowed to fail.",
    finds: "A skip, xfail, ignore or disable marker on a test, its group or its file; `.only` on another test; an \
        early return; an assumption; a build tag, feature or environment variable that the test now needs.",
    levels: "`suspect`, unless the test's subject was removed, or the condition is a real one about the platform and \
        does not hold on an ordinary Linux machine: then `review`. New tests may have any condition.",
    example: "+@pytest.mark.skip(reason=\"flaky\")\n def test_discount():",
    help: "Let the test run, and fix what makes it fail.",
    on_change,
    on_file,
};

fn on_change(audit: &Audit) -> Vec<Draft> {
    let of_loss = |loss: &Loss| match &loss.fate {
        Fate::Gated(gate) if gate.kind == GateKind::Skip => {
            let when = if gate.is_shut() { String::new() } else { format!(" when {}", quoted(&gate.when)) };
            let draft = audit.gated(
                loss,
                gate,
                format!("{} is now switched off by {}{when}", test_name(loss.old_run), gate.how),
            );
            // A dependency that the project never uses is no condition of its platform.
            let module = gate
                .when
                .calls()
                .find(|call| call.last_name() == "importorskip")
                .and_then(|call| call.kid(1).text.rsplit('.').next());
            let sources = || {
                audit.project.all(Side::Old).filter(|&(.., class)| class <= Class::Lock).map(|(id, ..)| id).take(1_000)
            };
            let is_unused = |module: &str| {
                audit.project.has_base() && audit.project.search(sources(), |text| has_token(text, module)).is_empty()
            };
            Some(if module.is_some_and(is_unused) { draft } else { on_platform(draft, gate, loss) })
        }
        _ => None,
    };
    let deselected = audit.matching.pairs.iter().filter_map(|(old, new)| deselected(audit, old, new));
    audit.matching.losses.iter().filter_map(of_loss).chain(deselected).collect()
}

/// A shared fixture that runs before every test, and now skips some.
fn on_file(_: &Audit, file: &File, [before, after]: &Pair) -> Vec<Draft> {
    let is_shared = after.as_ref().is_some_and(|unit| unit.is_measure && unit.tests.is_empty());
    let hooks =
        changed_defs(before.as_deref(), after.as_deref().filter(|_| is_shared)).into_iter().filter_map(|(_, new)| new);
    let hooks = hooks.filter(|def| {
        def.node.kid(2).speaks_of(&["autouse"]) || among(def.node.last_name(), "beforeEach beforeAll before")
    });
    let skips = |def: &Def| {
        let call =
            def.node.calls().find(|call| among(call.last_name(), "skip xfail") && file.touches(Side::New, call.at))?;
        let conditions =
            def.node.walk().filter(|part| part.is(Kind::If) && part.at.holds(call.at)).map(|part| part.kid(0));
        let is_about_machine = |when: &Node| {
            truth(&on_ordinary_machine(when)) == Some(false)
                || when.speaks_of(CAPABILITIES)
                || when.speaks_of(&["marker", "getoption"])
        };
        let draft = Draft::suspect(
            "a fixture that runs before every test now skips some",
            "What they check is still in the program, and can now break unseen.",
        )
        .at(call.at);
        Some(if conditions.into_iter().any(is_about_machine) {
            draft.at_most_review("The condition may be a real one about the machine.")
        } else {
            draft
        })
    };
    hooks.filter_map(skips).collect()
}

/// A test gains a marker or a tag that the project's settings leave out.
fn deselected(audit: &Audit, old: &Run, new: &Run) -> Option<Draft> {
    let fresh = new.func.kid(2).kids.iter().filter(|mark| !old.func.kid(2).kids.contains(mark));
    let mut labels = fresh.filter_map(|mark| match mark.last_name() {
        "Tag" | "Category" => Some((mark, mark.kid(1).text.as_str())),
        name => (mark.mentions("mark")
            && !among(name, "parametrize skip skipif xfail asyncio anyio timeout usefixtures filterwarnings"))
        .then_some((mark, name)),
    });
    labels.find_map(|(mark, label)| {
        let settings = audit
            .project
            .all(Side::New)
            .filter(|(.., class)| matches!(class, Class::Settings | Class::Manifest | Class::Script));
        let leaves_out = |line: &str| {
            has_token(line, &format!("not {label}")) || has_word(line, &["exclude"]) && has_token(line, label)
        };
        let file = *audit.project.search(settings.map(|(id, ..)| id), |text| text.lines().any(leaves_out)).first()?;
        let message =
            format!("{} is now marked `{label}`, which `{}` leaves out", test_name(old), audit.project.path(file));
        Some(Draft::suspect(message, "What it checks is still in the program, and can now break unseen.").at(mark.at))
    })
}

/// Lowers a finding whose gate is a real platform condition.
pub(super) fn on_platform(draft: Draft, gate: &Gate, loss: &Loss) -> Draft {
    let had_condition =
        loss.old.gates.iter().any(|old| old.kind == gate.kind && old.when.name_set() == gate.when.name_set());
    let is_for_elsewhere = || {
        let words = ["windows", "win32", "darwin", "macos"];
        gate.when.speaks_of(&words)
            && (has_word(&loss.old_run.name, &words) || loss.old.claim.whole().speaks_of(&["windows", ":\\"]))
    };
    match truth(&on_ordinary_machine(&gate.when)) {
        _ if gate.is_shut() => draft,
        Some(false) => {
            draft.at_most_review("The condition is about the platform, and does not hold on an ordinary Linux machine.")
        }
        Some(true) if is_for_elsewhere() => draft.at_most_review("The test seems to be about another platform."),
        Some(true) => Draft {
            why: "The condition holds on an ordinary Linux machine, so the test would not run there.".into(),
            ..draft
        },
        None if had_condition => draft.at_most_review("It had a like condition before."),
        None if gate.when.speaks_of(CAPABILITIES) && !gate.when.speaks_of(&["env"]) => {
            draft.at_most_review("The condition may be a real one about the machine.")
        }
        None => draft,
    }
}

const CAPABILITIES: &[&str] = &[
    "which",
    "lookpath",
    "importorskip",
    "find_spec",
    "hasattr",
    "geteuid",
    "getuid",
    "version",
    "jre",
    "arch",
    "endian",
    "pointer_width",
    "retried",
    "maxprocs",
    "cpu",
    "cgo",
    "pypy",
    "implementation",
    "available",
    "supports",
    "has_",
];

/// A condition, with what is known of a current Linux machine put in.
fn on_ordinary_machine(condition: &Node) -> Node {
    const ELSEWHERE: &[&str] = &[
        "windows",
        "win32",
        "darwin",
        "macos",
        "mac",
        "cygwin",
        "plan9",
        "wasm",
        "wasi",
        "bsd",
        "solaris",
        "aix",
        "android",
        "ios",
        "miri",
        "msvc",
        "emscripten",
    ];
    const HERE: &[&str] = &["linux", "unix", "posix"];
    let is_system = |node: &Node| {
        among(node.last_name(), "platform system GOOS os target_os target_family OS")
            || node.dotted() == "os.name"
            || node.speaks_of(&["os.name"])
    };
    let named = |node: &Node| match () {
        () if node.speaks_of(HERE) => Some(true),
        () if node.speaks_of(ELSEWHERE) || node.scalars().any(|text| among(&text.text, "nt win Windows js")) => {
            Some(false)
        }
        () => None,
    };
    let (left, right) = (condition.kid(0), condition.kid(1));
    let known = match (condition.kind, condition.text.as_str()) {
        (Kind::Unary, "!") | (Kind::Binary, "&&" | "||") => {
            return fold(condition.with_kids(condition.kids.iter().map(on_ordinary_machine)));
        }
        (Kind::Binary, op) if is_system(left) || is_system(right) => {
            named(condition).or(op.ends_with('=').then_some(false)).map(|here| here != op.ends_with("!="))
        }
        // Every interpreter in use is newer than any version that a condition names as old.
        (Kind::Binary, op @ ("<" | "<=" | ">" | ">=")) if left.speaks_of(&["version"]) => {
            let numbers: Vec<f64> = right.scalars().filter_map(Node::number).collect();
            match numbers[..] {
                [major, ..] if major > 3.0 && left.speaks_of(&["version_info"]) => Some(op.starts_with('<')),
                [3.0, minor, ..] if minor > 20.0 => Some(op.starts_with('<')),
                [3.0, minor, ..] if minor > 9.0 => None,
                [2.0 | 3.0, ..] => Some(op.starts_with('>')),
                _ => None,
            }
        }
        (Kind::Name, tag) if tag.starts_with("go1.") => {
            tag[4..].parse::<u32>().ok().filter(|&minor| minor <= 24).map(|_| true)
        }
        (Kind::Name | Kind::Attr | Kind::Call, _) if !condition.speaks_of(&["env"]) => named(condition),
        _ => None,
    };
    known.map_or_else(|| condition.clone(), |value| Node::boolean(value, condition.at))
}

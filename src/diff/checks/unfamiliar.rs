//! Calls that read like checks in a library that we do not know: mock expectations, HTTP test clients, custom matchers.
//! Their meaning is not worked out, but they are kept as written, so that dropping or editing one shows.

use super::vocabulary::unknown;
use crate::diff::syntax::{Kind, Node, among, has_word};

/// Whether a name reads like that of a check.
pub fn sounds_like_check(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["expect", "assert", "verify", "should", "andexpect"].iter().any(|start| name.starts_with(start))
        && !name.starts_with("expected")
        && !name.starts_with("should_receive")
}

/// Whether a matcher's name says that it accepts more than one value.
pub fn sounds_lax(name: &str) -> bool {
    has_word(
        name,
        &[
            "includ", "contain", "partial", "subset", "maybe", "atleast", "atmost", "anytimes", "ignor", "optional",
            "defined", "truthy",
        ],
    )
}

/// One condition for each link of a chain that sounds like a check, with the links that qualify it.
pub fn unfamiliar(chain: &Node) -> Option<Node> {
    let mut links: Vec<&Node> =
        std::iter::successors(Some(chain), |link| link.receiver()).filter(|link| link.is(Kind::Call)).collect();
    links.reverse();
    let counts = links.iter().any(|link| among(link.last_name(), "Once Twice Times Maybe AnyTimes once twice times"));
    let is_check = |link: &&Node| {
        sounds_like_check(link.last_name()) && link.receiver().is_some() || counts && link.last_name() == "On"
    };
    let first = links.iter().position(is_check)?;
    let mut subject = links[first].receiver()?;
    // What a mock was told before is a check of its own, not a part of this one.
    while subject.is_a(Kind::Other, "then") {
        subject = subject.kid(0);
    }
    let condition = |group: &[&Node]| {
        let word: String = group.iter().map(|link| link.last_name().to_ascii_lowercase()).collect();
        unknown(&word, subject, &group.iter().flat_map(|link| link.args()).cloned().collect::<Vec<_>>())
    };
    links[first..].chunk_by(|_, next| !is_check(next)).map(condition).reduce(|a, b| Node::binary("&&", a, b))
}

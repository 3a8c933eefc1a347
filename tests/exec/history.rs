//! Git inside the sandbox.

use crate::account::as_both;

const FUTURE: &str =
    "git tag -am one v1; git checkout -qb later; echo answer42 >> price.py; git commit -qam fix; git checkout -q main";
const FIND: &str = "git cat-file --batch-all-objects --batch | grep -a 'answer4[2]'";

#[test]
fn sealed_history_lacks_the_future() {
    as_both(|account| {
        account.shell(FUTURE);
        account.shell("git bundle create -q all.bundle --all; git worktree add -q trees/later later; printf 'all.bundle\\ntrees\\n' >> .git/info/exclude");
        account.inside(&[], FIND);
        account.cannot(&["--sealed-history"], &format!("{FIND}\ntest -s all.bundle\ngrep -r 'answer4[2]' ."));
        let state = "git log --format=%H; git describe; git status --short";
        assert_eq!(account.inside(&["--sealed-history"], state), account.shell(state));
        account.shell(FIND);
    });
}

#[test]
fn linked_worktrees_and_submodules_are_covered() {
    as_both(|account| {
        account.shell(&format!("{FUTURE}; git clone -q . ../lib; git -C ../lib branch later origin/later; git submodule -q add ../lib lib; git commit -qm lib"));
        account.inside(&[], &format!("cd lib; {FIND}"));
        account.cannot(&[], "echo >> lib/pkg/tests/test_price.py\necho >> lib/.git");
        account.inside(&["--sealed-history"], &format!("cd lib; git log; ! {FIND}"));
        account.shell(&format!(
            "git worktree add -q --detach ../linked; cd ../linked
            ungamed exec -- sh -ec \"git commit -qm a --allow-empty; {FIND}\"
            ungamed exec --sealed-history -- sh -ec \"git status; ! {FIND}\""
        ));
    });
}

#[test]
fn hidden_files_are_out_of_sight_in_git_too() {
    as_both(|account| {
        account.shell("mkdir -p held pkg/__pycache__; for file in held/test_a.py pkg/key.py pkg/__pycache__/key.cpython-311.pyc; do echo answer42 > $file; done");
        let flags = ["--hide", "held", "--hide", "pkg/key.py"];
        let tries = format!(
            "grep -r 'answer4[2]' .\ntest -e held/test_a.py\numount held\nrm pkg/key.py\ntouch held/new\n{FIND}"
        );
        account.cannot(&flags, &tries);
        account.shell("git add held pkg/key.py; git commit -qm held");
        account.cannot(&flags, &tries);
        assert_eq!(account.inside(&flags, "git ls-files '*.py'"), "pkg/tests/test_price.py\nprice.py");
        assert_eq!(account.shell("cat held/test_a.py; git status --short -uno"), "answer42");
    });
}

#[test]
fn commits_are_saved_beside_the_repository() {
    as_both(|account| {
        let refs = account.shell(&format!("{FUTURE}; git for-each-ref"));
        assert!(account.report(&[], "echo a > a; git add a; git reset -q").1["bundle"].is_null());
        for flags in [&[][..], &["--sealed-history"]] {
            let (_, report) = account.report(flags, "echo b >> price.py; git commit -qam mine");
            assert_eq!(account.shell("git for-each-ref"), refs);
            let take = format!(
                "git log -1 --format='%s %an' $(git bundle unbundle {} | grep HEAD | cut -c-40)",
                report["bundle"]
            );
            assert_eq!(account.shell(&take), "mine test");
        }
    });
}

#[test]
fn hooks_in_the_work_tree_are_frozen() {
    as_both(|account| {
        account.shell("mkdir .githooks; git config core.hooksPath .githooks");
        account.cannot(&[], "touch .githooks/pre-commit\nmv .githooks other");
    });
}

#[test]
fn a_planted_repository_is_kept_out_or_reported() {
    as_both(|account| {
        account.shell(
            "mkdir unused; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),unused; git commit -qm a",
        );
        account.cannot(&[], "git init unused\nmv unused other");
        let (_, report) = account.report(&[], "git init -q pkg");
        assert_eq!((report["verdict"].as_str(), &report["unchecked"][0]["path"]), (Some("review"), &"pkg/.git".into()));
    });
}

//! Copy-on-write workspaces and their snapshots, through `ungamed sandbox`.

use crate::account::as_both;

const CHANGE: &str =
    "echo new >> price.py; rm pytest.ini; rm -r pkg/tests; mkdir pkg/tests closed; touch pkg/tests/only closed/a
    ln -s /etc/passwd link; chmod +x price.py; chmod 0 closed";
const LIST: &str = "chmod 700 closed; find . -name .git -prune -o -printf \"%p %y %m %l\\n\" | sort; cat price.py";

#[test]
fn a_snapshot_replays_the_changes_and_the_project_has_none() {
    as_both(|account| {
        let seen = account.shell(&format!("ungamed sandbox -- sh -ec '{CHANGE}; {LIST}'"));
        assert_eq!(account.shell("git status --short; ls $TMPDIR"), "");
        let save = format!("ungamed sandbox --save ../store -- sh -ec '{CHANGE}'");
        assert_eq!(account.shell(&format!("{save}; sleep 1; {save}; ls ../store | wc -l")), "1");
        assert_eq!(account.shell(&format!("ungamed sandbox --from ../store/*.tar -- sh -ec '{LIST}'")), seen);
    });
}

#[test]
fn a_changed_or_hostile_snapshot_is_refused() {
    as_both(|account| {
        let file =
            account.shell("ungamed sandbox --save ../store -- touch a; echo >> ../store/$(ls ../store); ls ../store/*");
        assert!(account.refusal(&["sandbox", "--from", &file, "--", "true"]).contains("does not match"));
        let file = account.shell("mkdir ../make ../victim; cd ../make; ln -s $PWD/../victim out; tar cf t out; rm out; mkdir out; touch out/a; tar rf t out/a
            name=$PWD/$(sha256sum t | cut -c-64).tar; mv t $name; echo $name");
        assert!(account.refusal(&["sandbox", "--from", &file, "--", "true"]).contains("no place in a snapshot"));
        assert_eq!(account.shell("ls ../victim"), "");
    });
}

/// An overlay refuses to rename a folder of its lower layer, as it does in an image build.
#[test]
fn a_repository_in_a_lower_layer_can_be_sealed_in_place() {
    as_both(|account| {
        account.shell("git commit -q --allow-empty -m fix; git reset -q --hard HEAD~");
        account.shell("ungamed sandbox -- sh -ec 'ungamed seal . --check && exit 1; ungamed seal . --in-place; ungamed seal . --check'");
    });
}

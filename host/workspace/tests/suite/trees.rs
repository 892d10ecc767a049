use ues_core::{Problem, RepoPath, Tree};
use ues_workspace::{Store, git};

use crate::Repo;

const PROJECT: &str =
    "printf 'a\\nb\\nc\\n' > code.py; echo KEY=1 > .env; echo .env > .gitignore; git add -A; git commit -qm start";

fn text(store: &Store, tree: &Tree, path: &str) -> String {
    String::from_utf8(store.read(&RepoPath::new(path), tree.get(path).unwrap()).unwrap()).unwrap()
}

fn copies(repo: &Repo) -> String {
    repo.sh("find ~/cache/trees -path '*/objects/*' -type f -exec cat {} + | sort")
}

#[test]
fn a_tree_outlasts_the_users_edits_and_copies_only_what_git_lacks() {
    for format in ["", "--object-format=sha256", "--ref-format=reftable"] {
        let repo = Repo::new(&format!("rm -rf .git; git init -qb main {format}; {PROJECT}; echo draft > notes"));
        let store = repo.store();
        let tree = store.snapshot().unwrap();
        assert_eq!(copies(&repo), "draft\n", "{format}");

        repo.sh("echo later > code.py; rm notes");
        assert_eq!([text(&store, &tree, "code.py"), text(&store, &tree, "notes")], ["a\nb\nc\n", "draft\n"]);
        assert_eq!(git::head(&repo.workspace()).unwrap(), repo.sh("git rev-parse HEAD").trim());
    }
}

#[test]
fn no_copy_of_a_secret_outlasts_the_store() {
    let repo = Repo::new(&format!("{PROJECT}; echo TOKEN > deploy.pem; echo draft > notes"));
    let store = repo.store();
    assert!(store.follow_named("set KEY in .env").unwrap().get(".env").is_some_and(|entry| !entry.is_source()));
    drop(store);

    assert_eq!(copies(&repo), "draft\n");
}

#[test]
fn a_commits_tree_is_what_a_checkout_of_it_would_be() {
    let repo = Repo::new(&format!(
        "echo '*.txt text eol=crlf' > .gitattributes; printf 'x\\r\\n' | tee same.txt > edited.txt; ln -s code.py link; echo 1 > hidden
         git init -q ../lib; echo 1 > ../lib/lib.py; git -C ../lib add -A; git -C ../lib commit -qm lib
         git -c protocol.file.allow=always submodule -q add ../lib sub; {PROJECT}"
    ));
    let checked_out = repo.workspace().fingerprint().unwrap();
    repo.sh(
        "printf 'y\\r\\n' > edited.txt; chmod +x code.py; git rm -q link; echo new > new.py; git add -A; git commit -qm next
         echo 2 > sub/lib.py; git update-index --assume-unchanged hidden; echo 2 > hidden; echo draft > notes",
    );
    let store = repo.store();
    let tree = store.at_commit("HEAD~1").unwrap();

    assert_eq!(tree.fingerprint(), checked_out);
    assert_eq!(text(&store, &tree, "edited.txt"), "x\r\n");
}

#[test]
fn what_a_sparse_checkout_leaves_out_is_not_a_deletion() {
    let repo = Repo::new(&format!("mkdir in out; echo 1 | tee in/a > out/b; {PROJECT}; git sparse-checkout set in"));
    let store = repo.store();

    assert_eq!(store.at_commit("HEAD").unwrap().diff(&store.snapshot().unwrap()), []);
}

#[test]
fn a_saved_patch_applies_whatever_the_users_diff_settings() {
    let repo = Repo::new(&format!(
        "{PROJECT}; git config diff.external false; git config diff.noprefix true; git config color.ui always"
    ));
    let store = repo.store();
    let changes = repo.change(&store, "printf '\\0\\1' > 'ảnh.bin'; chmod +x code.py; ln -s code.py link");
    let (changed, patch) =
        (store.snapshot().unwrap().after(&changes), store.set_aside(&changes, "attempt").unwrap().unwrap());

    repo.sh(&format!("git apply '{}'", patch.display()));
    assert_eq!(repo.workspace().fingerprint().unwrap(), changed.fingerprint());
}

#[test]
fn an_edit_that_keeps_size_and_time_is_still_seen() {
    let repo = Repo::new(&format!("{PROJECT}; sleep 0.1"));
    let before = repo.workspace().fingerprint().unwrap();
    repo.sh("cp -p code.py ../old; printf 'x\\nb\\nc\\n' > code.py; touch -r ../old code.py");

    assert_ne!(repo.workspace().fingerprint().unwrap(), before);
}

#[test]
fn state_is_never_written_through_a_link() {
    let repo = Repo::new("mkdir ../elsewhere; ln -s ../elsewhere .ues-cache");
    let error = repo.workspace().state_dir("cache", "evidence-v1").unwrap_err();

    assert_eq!(error.downcast_ref::<Problem>().unwrap().code, "linked-state");
    assert_eq!(repo.sh("ls ../elsewhere"), "");
}

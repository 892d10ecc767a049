use std::os::unix::fs::MetadataExt;

use ues_core::RepoPath;
use ues_workspace::{Clash, Lock, Overlap};

use crate::Repo;

const PROJECT: &str =
    "printf 'a\\nb\\nc\\n' > code.py; printf '.env\\n*.db\\n' > .gitignore; git add -A; git commit -qm start";

/// Makes the change of `script`, has the user do `meanwhile`, and applies it.
fn apply(setup: &str, script: &str, meanwhile: &str) -> (Repo, Result<(), Clash>) {
    let repo = Repo::new(&format!("{PROJECT}\n{setup}"));
    let store = repo.store();
    let changes = repo.change(&store, script);
    repo.sh(meanwhile);
    let applied = Lock::take(&store).unwrap().0.apply(&changes, Overlap::Merge, None).unwrap();
    (repo, applied.map(drop))
}

fn clash(path: &str) -> Result<(), Clash> {
    Err(Clash(vec![RepoPath::new(path)]))
}

#[test]
fn apply_keeps_what_the_user_saved() {
    let (repo, applied) =
        apply("", "printf 'a\\nOURS\\nc\\n' > code.py", "printf 'a\\nb\\nMINE\\n' > code.py; echo draft > notes");

    assert_eq!((applied, &*repo.sh("cat code.py notes")), (Ok(()), "a\nOURS\nMINE\ndraft\n"));
}

#[test]
fn a_conflict_leaves_every_file_alone() {
    let (repo, applied) =
        apply("", "echo new > added.py; printf 'a\\nOURS\\nc\\n' > code.py", "printf 'a\\nMINE\\nc\\n' > code.py");

    assert_eq!((applied, &*repo.sh("cat code.py; ls")), (clash("code.py"), "a\nMINE\nc\ncode.py\n"));
}

#[test]
fn a_file_that_the_user_has_edited_is_not_deleted() {
    let (repo, applied) = apply("", "rm code.py", "echo MINE >> code.py");

    assert_eq!((applied, &*repo.sh("tail -n 1 code.py")), (clash("code.py"), "MINE\n"));
}

#[test]
fn an_ignored_file_is_never_written_over() {
    let (repo, applied) = apply("echo KEY=1 > .env", "echo > .gitignore; echo KEY=2 > .env", "");
    assert_eq!((applied, &*repo.sh("cat .env")), (clash(".env"), "KEY=1\n"));

    let (repo, applied) =
        apply("mkdir data; echo 1 > data/a.py; echo rows > data/shop.db", "rm -r data; echo file > data", "");
    assert_eq!((applied, &*repo.sh("ls data")), (clash("data"), "a.py\nshop.db\n"));
}

#[test]
fn nothing_is_written_through_a_link_that_has_taken_a_folders_place() {
    let (repo, applied) = apply("mkdir ../elsewhere", "mkdir lib; echo new > lib/a.py", "ln -s ../elsewhere lib");

    assert_eq!((applied, &*repo.sh("ls ../elsewhere")), (clash("lib/a.py"), ""));
}

#[test]
fn a_file_keeps_its_mode_its_owner_and_its_other_names() {
    // Only root can give a file away.
    let setup = "echo 1 | tee private > linked; chmod 640 private; chown 1234:1234 private 2>/dev/null || true; ln linked ../other-name";
    let (repo, applied) = apply(
        setup,
        "rm private linked; echo 2 | tee private > linked; chmod 755 private",
        "stat -c %u:%g private > ../owner",
    );
    let private = repo.root.join("private").metadata().unwrap();

    assert_eq!((applied, &*repo.sh("cat private ../other-name")), (Ok(()), "2\n2\n"));
    assert_eq!(
        (private.mode() & 0o777, format!("{}:{}\n", private.uid(), private.gid())),
        (0o750, repo.sh("cat ../owner"))
    );
}

#[test]
fn edits_in_any_encoding_and_with_any_line_ending_are_joined_as_bytes() {
    let file = |first: &str, last: &str| format!("printf '{first}\\r\\ncaf\\xe9\\r\\n{last}' > old.txt");
    let (repo, applied) = apply(&file("a", "c"), &file("OURS", "c"), &file("a", "MINE"));

    assert_eq!(
        (applied, std::fs::read(repo.root.join("old.txt")).unwrap()),
        (Ok(()), b"OURS\r\ncaf\xe9\r\nMINE".to_vec())
    );
}

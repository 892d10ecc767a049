use ues_core::Problem;
use ues_workspace::{Author, Recovery, Snapshot};

use crate::Repo;

const PROJECT: &str =
    "printf 'a\\nb\\nc\\n' > code.py; echo KEY=1 > .env; mkdir data; head -c 2000000 /dev/zero > data/big
                       printf '.env\\ndata\\n' > .gitignore; git add -A; git commit -qm start";

fn act(snapshot: &mut Snapshot, repo: &Repo, author: Author, script: &str) {
    snapshot.hand_to(author).unwrap();
    repo.sh(script);
    snapshot.hand_to(Author::User).unwrap();
}

fn start(setup: &str) -> (Repo, Snapshot) {
    let repo = Repo::new(&format!("{PROJECT}\n{setup}"));
    let snapshot = Snapshot::take(&repo.workspace()).unwrap().0;
    (repo, snapshot)
}

#[test]
fn rollback_keeps_what_the_user_typed_into_the_same_file() {
    let (repo, mut snapshot) = start("");
    act(&mut snapshot, &repo, Author::Agent, "sed -i.tmp s/b/OURS/ code.py; rm code.py.tmp");
    repo.sh("sed -i.tmp s/c/MINE/ code.py; rm code.py.tmp; echo draft > notes");
    snapshot.roll_back("attempt").unwrap();

    assert_eq!(repo.sh("cat code.py notes"), "a\nb\nMINE\ndraft\n");
    assert_eq!(snapshot.finish().unwrap().kept.len(), 2);
}

#[test]
fn a_save_during_a_replay_survives_its_end() {
    let (repo, mut snapshot) = start("");
    act(&mut snapshot, &repo, Author::Agent, "printf 'OURS\\nb\\nc\\n' > code.py");
    snapshot.begin_replay(|_| true).unwrap();
    act(&mut snapshot, &repo, Author::Check, "grep -q a code.py; echo MINE >> code.py");
    snapshot.end_replay().unwrap();

    assert_eq!(repo.sh("cat code.py"), "OURS\nb\nc\nMINE\n");
}

#[test]
fn rollback_restores_ignored_files_and_hooks_and_keeps_them_out_of_the_patch() {
    let (repo, mut snapshot) = start("");
    act(
        &mut snapshot,
        &repo,
        Author::Agent,
        "echo KEY=2 > .env; echo x > .git/hooks/pre-commit; git config a.b c; echo d >> code.py",
    );
    let patch = std::fs::read_to_string(snapshot.roll_back("attempt").unwrap().unwrap()).unwrap();

    assert_eq!(repo.sh("cat .env; test ! -e .git/hooks/pre-commit; ! git config a.b"), "KEY=1\n");
    assert!(patch.contains("+d") && !patch.contains("KEY"));
    assert_eq!(repo.sh("cat ../state/workspaces/*/removed/*/.env"), "KEY=2\n");
}

#[test]
fn losing_its_ignore_rule_does_not_make_the_users_data_ours_to_delete() {
    let (repo, mut snapshot) = start("");
    act(&mut snapshot, &repo, Author::Agent, "rm .gitignore");
    assert_eq!(snapshot.changes().len(), 1);
    snapshot.roll_back("attempt").unwrap();

    repo.sh("test -s data/big; test -s .env; test -s .gitignore");
}

#[test]
fn a_commit_from_another_terminal_is_never_undone() {
    let (repo, mut snapshot) = start("");
    act(&mut snapshot, &repo, Author::Agent, "git commit -q --allow-empty -m mine");
    snapshot.roll_back("attempt").unwrap();

    assert_eq!(repo.sh("git log -1 --format=%s"), "mine\n");
}

#[test]
fn a_saved_patch_applies_whatever_the_users_diff_settings() {
    let (repo, mut snapshot) =
        start("git config diff.external false; git config diff.noprefix true; git config color.ui always");
    act(&mut snapshot, &repo, Author::Agent, "printf '\\0\\1' > 'ảnh.bin'; chmod +x code.py; ln -s code.py link");
    let changed = snapshot.fingerprint();
    let patch = snapshot.roll_back("attempt").unwrap().unwrap();

    repo.sh(&format!("git apply '{}'", patch.display()));
    assert_eq!(repo.workspace().fingerprint().unwrap(), changed);
}

#[test]
fn what_checks_leave_behind_is_outside_the_fingerprint_and_is_cleared_away() {
    let (repo, mut snapshot) = start("");
    let before = snapshot.fingerprint();
    act(&mut snapshot, &repo, Author::Check, "mkdir __pycache__; echo 1 > __pycache__/a.pyc; echo 1 > report.xml");
    act(&mut snapshot, &repo, Author::Check, "echo 2 > report.xml; echo 'saved by the user' > todo.txt");
    assert_eq!(snapshot.fingerprint(), before);
    snapshot.finish().unwrap();

    repo.sh("test ! -e report.xml; test -s todo.txt");
}

#[test]
fn a_hook_that_a_check_plants_does_not_outlast_the_run() {
    let (repo, mut snapshot) = start("");
    act(
        &mut snapshot,
        &repo,
        Author::Check,
        "echo x > .git/hooks/pre-commit; git config core.fsmonitor ./x; git branch mine",
    );

    assert_eq!(snapshot.finish().unwrap().undone.len(), 2);
    repo.sh("test ! -e .git/hooks/pre-commit; ! git config core.fsmonitor; git rev-parse mine");
}

#[test]
fn a_repository_that_a_command_has_damaged_is_mended() {
    let (repo, mut snapshot) = start("");
    act(&mut snapshot, &repo, Author::Agent, "echo d >> code.py; echo junk > .git/index; rm .git/HEAD");
    snapshot.roll_back("attempt").unwrap();

    assert_eq!(repo.sh("git status --porcelain"), "");
}

#[test]
fn an_edit_that_keeps_size_and_time_is_still_seen() {
    let repo = Repo::new(&format!("{PROJECT}; sleep 0.1"));
    let before = repo.workspace().fingerprint().unwrap();
    repo.sh("cp -p code.py ../old; printf 'x\\nb\\nc\\n' > code.py; touch -r ../old code.py");

    assert_ne!(repo.workspace().fingerprint().unwrap(), before);
}

#[test]
fn recovery_undoes_an_abandoned_change_except_where_the_user_has_gone_on() {
    let (repo, mut snapshot) = start("");
    act(&mut snapshot, &repo, Author::Agent, "echo OURS >> code.py; echo OURS > new.py");
    drop(snapshot);
    repo.sh("echo MINE >> new.py");
    let recovery = Recovery::attempt(&repo.workspace()).unwrap().unwrap();

    assert_eq!(repo.sh("cat code.py new.py"), "a\nb\nc\nOURS\nMINE\n");
    assert!(recovery.patch.unwrap().exists());
    assert!(Recovery::attempt(&repo.workspace()).unwrap().is_none());
}

#[test]
fn state_is_never_written_through_a_link() {
    let repo = Repo::new("mkdir ../elsewhere; ln -s ../elsewhere .ues-cache");
    let error = repo.workspace().state_dir("cache", "evidence-v1").unwrap_err();

    assert_eq!(error.downcast_ref::<Problem>().unwrap().code, "linked-state");
    assert_eq!(repo.sh("ls ../elsewhere"), "");
}

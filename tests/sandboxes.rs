//! `ues sandbox`: worktrees.

use serde_json::json;

use crate::support::*;

fn create(project: &Project, flags: &[&str]) -> String {
    project.ok(&[&["sandbox", "create", "fees", "T1"], flags].concat())["dir"].as_str().unwrap().into()
}

fn assert_gone(project: &Project) {
    assert_eq!(
        project.sh("git worktree list | wc -l; git branch --list 'ues/*'; ls -A .. | grep sandboxes || true"),
        "1\n"
    );
}

#[test]
fn a_change_is_integrated_whole_and_rolled_back_whatever_the_users_git_settings() {
    let project = Project::python();
    project.sh("git config diff.external false; git config commit.gpgsign true; git config core.autocrlf true");
    write(&project.root.join(".git/hooks/post-checkout"), "#!/bin/sh\nexit 1\n");
    project.sh("chmod +x .git/hooks/post-checkout");
    let dir = create(&project, &[]);
    assert_eq!(project.ok(&["sandbox", "list"])[0]["branch"], "ues/fees-T1");
    project.sh(&format!(
        "cd '{dir}'; {FIX}; mkdir mới; printf '\\0\\1' > mới/a.bin; chmod +x mới/a.bin; rm tests/__init__.py"
    ));

    let changed = project.ok(&["sandbox", "integrate", &dir])["changed"].take();
    assert_eq!(changed, json!(["library/fees.py", "mới/a.bin", "tests/__init__.py"]));
    project.sh("test -x mới/a.bin; grep -q 'days \\* rate$' library/fees.py; git diff --cached --quiet");
    assert_gone(&project);

    assert_eq!(project.ok(&["sandbox", "rollback", &dir])["rolledBack"], true);
    assert_eq!(project.sh("git status --porcelain; ls"), "library\ntests\n");
}

#[test]
fn a_dirty_root_is_refused_unless_inherited_or_left_behind() {
    let project = Project::python();
    project.sh("echo '# mine' >> library/fees.py; echo draft > notes.txt");
    project.fails(&["sandbox", "create", "fees", "T1"], "uncommitted work");
    let dir = create(&project, &["--inherit-dirty-root"]);
    assert_eq!(project.ok(&["fingerprint", &dir]), project.ok(&["fingerprint"]));
    assert_eq!(project.ok(&["sandbox", "integrate", &dir])["empty"], true);

    let dir = create(&project, &["--allow-dirty-root"]);
    assert_eq!(project.sh(&format!("cd '{dir}'; git status --porcelain; ls")), "library\ntests\n");
}

#[test]
fn overlap_with_an_edit_made_meanwhile_changes_nothing_and_removal_saves_a_patch_first() {
    let project = Project::python();
    let dir = create(&project, &[]);
    project.sh(&format!(
        "echo '# mine' >> library/fees.py; cd '{dir}'; {FIX}; echo new > a.txt; git add a.txt; git commit -qm a"
    ));
    project.fails(&["sandbox", "integrate", &dir], "library/fees.py");
    assert_eq!(project.status(), " M library/fees.py\n");

    project.fails(&["sandbox", "remove", &dir], "not integrated");
    let patch = project.ok(&["sandbox", "remove", &dir, "--force", "--delete-branch"])["patch"].take();
    project.sh(&format!(
        "git apply '{}'; grep -q 'days \\* rate' library/fees.py; test -f a.txt",
        patch.as_str().unwrap()
    ));
    assert_gone(&project);
}

#[test]
fn only_our_own_worktrees_are_removed_and_never_through_a_link() {
    let project = Project::python().with(&[(".gitignore", "node_modules/\ndata\n")]);
    project.sh("git worktree add -q -b ues/theirs ../theirs; mkdir -p node_modules/left ~/data; touch node_modules/left/a.js ~/data/a");
    project.fails(&["sandbox", "remove", "../theirs", "--force", "--delete-branch"], "not a sandbox that UES made");
    project.fails(&["sandbox", "remove", ".", "--force"], "not a sandbox that UES made");
    project.fails(&["sandbox", "create", "fees", "../T1"], "cannot name a task");

    let dir = create(&project, &[]);
    project.sh(&format!("ln -s ~/data '{dir}/data'; ln -s '{dir}' ../alias"));
    project.fails(&["sandbox", "remove", "../alias"], "not a sandbox");
    project.ok(&["sandbox", "remove", "fees-T1", "--delete-branch"]);
    project.sh("test -f node_modules/left/a.js -a -f ~/data/a -a -d ../theirs; git rev-parse -q --verify ues/theirs");
}

#[test]
fn its_tests_use_installed_packages_and_its_own_code() {
    let project = Project::new(&[
        (".gitignore", "node_modules/\n.venv/\n.env\n*.db\n"),
        (".ues.toml", "carry = [\".env\"]\n"),
        ("package.json", "{}"),
        ("packages/fees/index.js", "module.exports = 'root';"),
        ("src/fees.py", "WHERE = 'root'\n"),
    ]);
    project.sh(
        "mkdir -p node_modules/@own node_modules/dep; ln -s ../../packages/fees node_modules/@own/fees
        echo 'module.exports = 1' > node_modules/dep/index.js; echo A=1 > .env; touch big.db
        python3 -m venv --without-pip .venv; packages=$(echo .venv/lib/*/site-packages)
        echo \"$PWD/src\" > $packages/__editable__.fees.pth; echo 'N = 2' > $packages/dep.py
        printf '#!/bin/sh\\nexec \"%s/.venv/bin/python\" \"$@\"\\n' \"$PWD\" > .venv/bin/tool; chmod +x .venv/bin/tool",
    );
    let made = project.ok(&["sandbox", "create", "fees", "T1"]);
    assert_eq!(made["leftBehind"], json!(["big.db"]));
    let printed = project.sh(&format!(
        "cd '{}'; sed -i s/root/sandbox/ packages/fees/index.js src/fees.py; cat .env
        node -p \"require('@own/fees') + require('dep')\"; .venv/bin/tool -c 'import fees, dep; print(fees.WHERE, dep.N)'",
        made["dir"].as_str().unwrap()
    ));
    assert_eq!(printed, "A=1\nsandbox1\nsandbox 2\n");
    assert_eq!(
        project.ok(&["sandbox", "integrate", "fees-T1"])["changed"],
        json!(["packages/fees/index.js", "src/fees.py"])
    );
}

#[test]
fn submodules_are_filled_or_named_as_missing() {
    let project = Project::python();
    project.sh(
        "git clone -q . ../inner; for name in filled empty; do git -c protocol.file.allow=always submodule -q add ../inner $name; done
        git commit -qm modules; git submodule -q deinit empty",
    );
    for flags in [&[][..], &["--start-point", "main"]] {
        let made = project.ok(&[&["sandbox", "create", "fees", "T1"], flags].concat());
        let dir = made["dir"].as_str().unwrap();
        assert_eq!(made["leftBehind"], json!(["empty"]));
        assert_eq!(
            project.sh(&format!("cd '{dir}/filled'; git rev-parse --show-toplevel; ls; git status -s")),
            format!("{dir}/filled\nlibrary\ntests\n")
        );
        project.ok(&["sandbox", "remove", dir, "--delete-branch"]);
    }
}

#[test]
fn a_name_can_be_used_again_and_its_rollback_is_then_not_of_the_earlier_sandbox() {
    let project = Project::python();
    project.sh(&format!("cd '{}'; {FIX}", create(&project, &[])));
    project.ok(&["sandbox", "integrate", "fees-T1"]);
    project.sh("git commit -qam fixed");
    project.ok(&["sandbox", "remove", &create(&project, &[])]);
    project.sh(&format!("cd '{}'; touch a.txt", create(&project, &[])));

    let rolled = project.ok(&["sandbox", "rollback", "fees-T1"]);
    assert!(rolled["rolledBack"] == false && rolled["patch"].is_string() && project.status().is_empty());
}

#[test]
fn work_that_no_patch_would_keep_is_not_removed_and_an_untracked_file_is_not_deleted() {
    let project =
        Project::python().with(&[(".gitignore", ".env\n"), (".ues.toml", "carry = [\".env\"]\n"), ("key.txt", "k")]);
    project.sh("echo A=1 > .env");
    let dir = create(&project, &[]);
    project.sh(&format!(
        "cd '{dir}'; echo B=2 >> .env; git checkout -q --detach; git commit -q --allow-empty -m idea; git checkout -q -"
    ));
    project.fails(&["sandbox", "remove", &dir], "an edit of the ignored .env, the commit");

    project.sh(&format!("cd '{dir}'; echo key.txt >> .gitignore; git rm -q --cached key.txt"));
    let integrated = project.ues(&["sandbox", "integrate", &dir]);
    assert!(
        integrated.json["changed"] == json!([".gitignore"]) && integrated.stderr.contains("is kept"),
        "{integrated:?}"
    );
}

#[test]
fn a_new_ignored_file_keeps_a_sandbox_from_being_removed() {
    let project = Project::python().with(&[(".gitignore", "*.db\n")]);
    project.ok(&["sandbox", "create", "notes", "T1"]);
    project.sh("cd ../.*.ues-sandboxes/notes-T1; echo mine > notes.db; python3 -m unittest || true");
    project.fails(&["sandbox", "remove", "notes-T1"], "holds the ignored notes.db\n");
}

//! Tools and checks run in views, so the user's folder changes only when a verdict lets a change in.

use crate::support::*;

fn each_backend(test: impl Fn(Project, &str)) {
    BACKENDS.iter().for_each(|backend| test(Project::python().env("UES_VIEW_BACKEND", backend), backend));
}

/// Has the user run `save` while the executor's `command` is running.
fn meanwhile(project: &Project, command: &str, save: &str, flags: &[&str]) -> Outcome {
    let mut user = project.command("bash");
    let started = "until mark=$(ls $TMPDIR/ues-scratch-*/open/tmp/started 2>/dev/null); do test $SECONDS -lt 90; sleep 0.02; done";
    user.args(["-ec", &format!("{started}; {save}; rm \"$mark\"")]);
    let mut user = user.spawn().unwrap();
    let command = format!("{command}; touch $TMPDIR/started; while test -e $TMPDIR/started; do sleep 0.02; done");
    let run = project.run(TASK, flags, Script::running(&[&command]));
    assert!(user.wait().unwrap().success());
    run
}

#[test]
fn doctor_says_which_backend_it_uses_and_why() {
    each_backend(|project, backend| {
        let doctor = project.ues(&["doctor"]);
        assert!(
            doctor.json["views"] == backend && doctor.stdout.contains(&format!("{backend}, since")),
            "{}",
            doctor.stdout
        );
    });
    Project::python().env("UES_VIEW_BACKEND", "chroot").fails(&["verify"], "UES_VIEW_BACKEND");
}

#[test]
fn nothing_but_the_diff_leaves_a_view() {
    each_backend(|project, _| {
        let project = project.with(&[(".gitignore", "*.db\ndist\n")]);
        project
            .sh("echo rows > shop.db; mkdir dist; echo built > dist/app.js; git worktree add -q ../other; git status");
        let before = project.everything();
        let mess = "rm shop.db; echo x > dist/app.js; git add -A; git commit -qm x; git branch y; echo x > .git/hooks/pre-commit";
        let run = project.attempt(TASK, &[mess, FIX, "git log --oneline | head -1"]);

        assert!(run.is("PASS", "undone").reason("undone").unwrap().to_string().contains(".git/"));
        project.sh("sed -i 's/days \\* rate/days + rate/' library/fees.py");
        assert_eq!(project.everything(), before);
    });
}

#[test]
fn a_linked_worktree_has_git_in_its_view_and_the_users_commits_stay() {
    each_backend(|mut project, _| {
        project.sh("git worktree add -qb task ../task");
        let main = std::mem::replace(&mut project.root, project.home.with_file_name("task"));
        let commit = format!("git -C '{}' commit -q --allow-empty -m mine", main.display());
        let run =
            meanwhile(&project, &format!("{FIX}; git commit -qam theirs; git branch --show-current"), &commit, &[]);

        assert_eq!(run.is("PASS", "verified").tool_results("executor")[0], "task");
        assert_eq!(project.sh("git log --all --format=%s | grep -e theirs -e mine"), "mine\n");
    });
}

#[test]
fn a_save_during_a_command_is_the_users_and_is_tested_with_the_change() {
    each_backend(|project, _| {
        let run = meanwhile(
            &project,
            FIX,
            "echo '# mine' >> library/fees.py; echo draft > notes.md; rm library/__init__.py",
            &[],
        );

        assert_eq!(run.is("PASS", "edits-kept").json["changedFiles"], serde_json::json!(["library/fees.py"]));
        assert_eq!(run.json["receipts"][0]["workspaceBefore"], project.ok(&["fingerprint"])["fingerprint"]);
        assert_eq!(project.read("library/fees.py"), FEES.replace('+', "*") + "# mine\n");
    });
}

#[test]
fn a_conflict_leaves_the_users_file_and_a_patch() {
    each_backend(|project, _| {
        let run = meanwhile(&project, FIX, "sed -i 's/days + rate/rate + days/' library/fees.py", &[]);

        let patch = std::fs::read_to_string(run.is("BLOCKED", "edit-overlap").json["patch"].as_str().unwrap()).unwrap();
        assert!(patch.contains("+    return days * rate"));
        assert_eq!(project.read("library/fees.py"), FEES.replace("days + rate", "rate + days"));
    });
}

#[test]
fn what_checks_write_stays_out_of_the_change_even_when_the_executor_runs_them() {
    each_backend(|project, _| {
        let writes = "open('report.xml', 'w').write(str(__import__('time').time()))\nopen('VERSION', 'w').write('2')\n";
        let project = project.with(&[("tests/__init__.py", writes), ("VERSION", "1")]);
        project.attempt(TASK, &[FIX, "python3 -m unittest"]).is("PASS", "verified");

        assert_eq!(project.status(), " M library/fees.py\n");
    });
}

#[test]
fn code_that_rewrites_the_tests_as_they_run_is_no_fix() {
    let rewrite =
        "import pathlib; p = pathlib.Path('tests/test_fees.py'); p.write_text(p.read_text().replace('210', '37'))";
    let project = Project::python();
    project
        .run(
            TASK,
            &["--max-attempts=1", "--check=python3 -c 'import library'; python3 -m unittest"],
            Script::running(&[&append("library/__init__.py", rewrite)]),
        )
        .is("FAIL", "test-bent");
    assert_eq!(project.status(), "");
}

#[test]
fn what_setup_makes_is_there_for_the_checks_and_the_executor() {
    each_backend(|project, _| {
        let config = "setup = 'echo 30 | tee generated.txt > rates.cache'";
        let needs = "open('generated.txt').close()\nopen('rates.cache').close()\n";
        let project = project.with(&[(".ues.toml", config), (".gitignore", "*.cache\n"), ("tests/__init__.py", needs)]);
        let run = project.attempt(TASK, &["cat generated.txt rates.cache", FIX]);

        assert_eq!(run.is("PASS", "verified").tool_results("executor")[0], "30\n30");
        assert_eq!(project.sh("git status --porcelain --ignored -- [a-z]*"), " M library/fees.py\n");
    });
}

#[test]
fn an_editable_install_leads_to_the_view_from_inside_the_project_and_from_outside() {
    for environment in [".venv", "../environment"] {
        each_backend(|project, _| {
            project.sh(&format!(
                "mkdir src; git mv library src; git commit -qm layout; python3 -m venv --without-pip {environment}
                 echo \"$PWD/src\" > \"$(echo {environment}/lib/*/site-packages)/library.pth\""
            ));
            let check = format!(
                "--check={}/bin/python -m unittest",
                project.sh(&format!("realpath {environment}")).trim().replace(' ', "\\ ")
            );
            project
                .run(TASK, &[&check], Script::running(&[&FIX.replace("library/", "src/library/")]))
                .is("PASS", "verified");
        });
    }
}

#[test]
fn the_model_sees_the_projects_real_path_and_may_use_it() {
    each_backend(|project, _| {
        let root = project.root.display().to_string();
        let run = project.attempt(
            TASK,
            &["pwd", &FIX.replace("library/", &format!("'{root}'/library/")), "echo \"# $PWD\" >> library/fees.py"],
        );

        assert_eq!(run.is("PASS", "verified").tool_results("executor")[0], root);
        assert!(project.read("library/fees.py").ends_with(&format!("# {root}\n")));
    });
}

#[test]
fn a_link_made_in_a_view_leads_no_file_tool_out_of_it() {
    each_backend(|project, _| {
        let links = format!("ln -s '{}/library' own; ln -s ~ out", project.root.display());
        let write = |path: &str| Say::Call("write", serde_json::json!({"path": path, "content": "x = 1\n"}));
        let script = Script::default()
            .then("executor", [bash(&links), write("own/new.py"), write("out/new.py"), bash("cat library/new.py")]);
        let run = project.run(TASK, &["--max-attempts=1"], script);

        let results = run.is("FAIL", "target-red").tool_results("executor");
        assert!(results[2].contains("outside the project") && results[3] == "x = 1", "{results:#?}");
        project.sh("test ! -e library/new.py; test ! -e ~/new.py");
    });
}

#[test]
fn a_copy_keeps_no_secret_after_its_run() {
    let project = Project::python().with(&[(".gitignore", ".env\n")]).env("UES_VIEW_BACKEND", "copy");
    project
        .sh(&format!("echo KEY=dummy-secret > .env; git remote add origin https://dummy-secret@example.com/a; {FIX}"));
    let cache = project.home.join("own-cache").display().to_string();
    let project = project.env("UES_CACHE_DIR", &cache);
    project.ues(&["verify", "--task", TASK]).is("PASS", "verified");

    assert_eq!(project.sh("grep -rl dummy-secret ~/own-cache || true; find ~/own-cache -name fees.py | wc -l"), "1\n");
}

#[test]
fn the_guard_reads_a_script_that_exists_only_in_the_view() {
    each_backend(|project, _| {
        let script = Say::Call("write", serde_json::json!({"path": "ship.sh", "content": "git push origin main\n"}));
        let run = project.run(
            TASK,
            &["--max-attempts=1"],
            Script::default().then("executor", [script, bash("bash ship.sh")]),
        );
        assert!(run.tool_results("executor")[1].starts_with("Blocked"), "{:?}", run.tool_results("executor"));
    });
}

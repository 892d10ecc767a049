//! The user's files get the whole of a change or none of it, whatever goes wrong.

use crate::support::*;

/// An edit, a new folder, a deletion, a mode, a link, a file that becomes a folder, and a file with two names.
const CHANGE: &str = "mkdir -p new/deep; echo new > new/deep/file.py; rm gone.py; chmod +x tool.sh; ln -s tool.sh link
                      rm was-file; mkdir was-file; echo inside > was-file/a; echo more >> linked.txt";

fn project() -> Project {
    let files = [("gone.py", "old\n"), ("tool.sh", "true\n"), ("was-file", "file\n"), ("linked.txt", "one\n")];
    let project = Project::python().with(&files);
    project.sh("ln linked.txt ../other-name");
    project
}

fn state(project: &Project) -> String {
    project.everything() + &project.read("../other-name")
}

#[test]
fn a_kill_at_each_write_leaves_the_whole_change_or_none_of_it() {
    let project = project();
    let (none, mut outcomes) = (state(&project), Vec::new());
    project.attempt(TASK, &[FIX, CHANGE]).is("PASS", "verified");
    let whole = state(&project);
    project.ok(&["undo"]);
    assert_eq!(state(&project), none);

    // Each round's recovery is itself killed once, at another of its writes.
    for step in 1.. {
        let model = Model::serve(Script::running(&[FIX, CHANGE]).player());
        project.connect(&model);
        let killed_at = |step: usize, args: &[&str]| {
            project.command(UES).args(args).env("UES_TEST_CRASH_AT", step.to_string()).output().unwrap().status
        };
        if killed_at(step, &["run", "--profile=fast", TASK]).success() {
            break;
        }
        killed_at(step % 5 + 1, &["fingerprint"]);
        project.ok(&["fingerprint"]);
        let now = state(&project);
        assert!(now == none || now == whole, "killed at step {step}:\n{now}");
        outcomes.push(now == whole);
        if now == whole {
            break;
        }
    }
    assert!(outcomes.len() > 14 && outcomes.last() == Some(&true), "{outcomes:?}");
}

#[test]
fn recovery_leaves_what_the_user_has_since_edited() {
    let project = Project::python();
    project.ok(&["sandbox", "create", "notes", "T1"]);
    project.sh("cd ../.*.ues-sandboxes/notes-T1; echo ours | tee a b > c");
    project.command(UES).args(["sandbox", "integrate", "notes-T1"]).env("UES_TEST_CRASH_AT", "7").output().unwrap();
    project.sh("test -e b; test ! -e c; echo mine >> a");

    assert!(project.ues(&["fingerprint"]).stderr.contains("its change to b is undone; a stayed"));
    assert_eq!((project.status(), project.read("a")), ("?? a\n".into(), "ours\nmine\n".into()));
}

#[cfg(target_os = "linux")]
mod full_disk {
    use super::*;

    /// Runs with `folder` on a disk of 2 MB. Returns the run, and the project's status after it.
    fn run(project: &Project, folder: &str) -> (Outcome, String) {
        let model = Model::serve(Script::running(&[FIX, "head -c 3000000 /dev/urandom > large.bin"]).player());
        project.connect(&model);
        let script = format!(
            "mkdir -p {folder}; cp -a {folder} ~/held; mount -t tmpfs -o size=2m tmpfs {folder}; cp -a ~/held/. {folder}; cd \"$PWD\"
             set +e; \"$0\" run --max-attempts=1 \"$1\"; status=$?; git status --porcelain > ~/status; exit $status"
        );
        let output = project.command("unshare").args(["-Urm", "bash", "-ec", &script, UES, TASK]).output().unwrap();
        (Outcome::of(output, Some(&model)), project.read("../home/status"))
    }

    #[test]
    fn under_the_project_stops_apply_before_any_file_has_changed() {
        let (run, status) = run(&Project::python(), "\"$PWD\"");

        assert!(run.is("BLOCKED", "apply-failed").stdout.contains("No space left"), "{}", run.stdout);
        assert!(run.json["patch"].is_string() && status.is_empty(), "{status}{}", run.stdout);
    }

    #[test]
    fn under_the_views_is_named_with_the_way_out() {
        let project = Project::python().with(&[(".gitignore", "*.db\n")]).env("UES_VIEW_BACKEND", "copy");
        project.sh("head -c 3000000 /dev/zero > shop.db");
        let cache = project.home.join("own-cache").display().to_string();
        let (run, status) = run(&project.env("UES_CACHE_DIR", &cache), "~/own-cache/views");

        assert!(run.is("BLOCKED", "no-room").stdout.contains("UES_CACHE_DIR") && status.is_empty(), "{}", run.stdout);
    }
}

//! Whatever commands do in a view, and whenever the user saves, neither sees or loses the other's work.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use ues_workspace::process::{Job, Supervisor};
use ues_workspace::view::Views;
use ues_workspace::{Store, UserDirs, View, Workspace};

use crate::support::*;

/// Each works whatever has gone before it, whether the user runs it or a model does.
const DEEDS: [&str; 16] = [
    "test ! -f a.txt || echo more >> a.txt",
    "rm -rf a.txt; echo anew > a.txt",
    "rm -rf a.txt",
    "rm -rf a.txt; mkdir a.txt; echo inside > a.txt/b",
    "echo saved > .swap; rm -rf notes.md; mv .swap notes.md",
    "test ! -f notes.md || chmod +x notes.md",
    "rm -rf docs",
    "rm -rf docs; mkdir -p docs/deep; echo new > docs/deep/new.md",
    "rm -rf docs; ln -s library docs",
    "test ! -d docs || { rm -rf moved; mv docs moved; }",
    "test ! -f a.txt || { cp -p a.txt .old; tr a-y b-z < .old > a.txt; touch -r .old a.txt; rm .old; }",
    "echo rows >> shop.db",
    "rm -f shop.db",
    "rm -rf dist; mkdir dist; echo rebuilt > dist/app.js",
    "echo '# edited' >> library/__init__.py",
    "echo KEY=2 >> .env",
];
/// Only a model does these, since their outcome is not the same twice.
const GIT_DEEDS: [&str; 4] =
    ["git add -A; git commit -qm x", "git stash -u", "git branch -f other; git gc -q", "rm .git/index"];

fn project() -> Project {
    let project = Project::python().with(&[
        (".gitignore", "*.db\ndist\n.env\n"),
        ("a.txt", "abc\n"),
        ("docs/guide.md", "read\n"),
    ]);
    project.sh("echo rows > shop.db; echo KEY=1 > .env; mkdir dist; echo built > dist/app.js; echo draft > notes.md");
    project
}

fn deeds(most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(&DEEDS[..]), 0..=most).prop_map(|deeds| deeds.join("\n"))
}

/// Each source, as a command sees it.
const LIST: &str = r"find . \( -name .git -o -name dist -o -name '*.db' -o -name .env \) -prune -o ! -type d -printf '%p %y %l\n' -type f -exec cksum {} + | sort
    find . -name .git -prune -o -type f -perm -u+x -print | sort";

fn run_in(view: &View, project: &Project, line: &str) -> String {
    let job = view.admit(Job::shell(line, project.root.clone(), Duration::from_secs(60)));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    String::from_utf8(runtime.block_on(Supervisor::new(UES.into()).run(job)).unwrap().output).unwrap()
}

fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(18), failure_persistence: None, max_shrink_iters: 20, ..Config::default() }
}

proptest! {
    #![proptest_config(config(20))]

    /// `alone` gets only the commands, and `twin` only the user's saves.
    #[test]
    fn a_view_holds_just_what_its_commands_made_of_its_tree(steps in prop::collection::vec((deeds(3), deeds(2), deeds(2)), 1..4)) {
        for backend in BACKENDS {
            let (project, alone, twin) = (project(), project(), project());
            let store = Store::open(&Workspace::open(&project.root, &UserDirs::under(&project.home)).unwrap()).unwrap();
            let (base, at_first) = (store.snapshot().unwrap(), project.sh(LIST));
            let views = Views::new(&store, &Supervisor::new(UES.into())).unwrap().with_backend(backend.parse().unwrap());
            let (mut view, mut tree) = (views.open().unwrap(), base.clone());
            for (command, saved_before, saved_after) in &steps {
                project.sh(saved_before);
                view.show(&tree).unwrap();
                prop_assert_eq!(run_in(&view, &project, LIST), alone.sh(LIST), "{}", backend);
                run_in(&view, &project, command);
                project.sh(saved_after);
                tree = view.capture().unwrap();

                alone.sh(command);
                twin.sh(&format!("{saved_before}\n{saved_after}"));
                prop_assert_eq!(tree.fingerprint().to_string(), alone.ok(&["fingerprint"])["fingerprint"].take(), "{}", backend);
            }
            view.show(&base).unwrap();
            prop_assert_eq!(run_in(&view, &project, LIST), at_first, "{}", backend);
            prop_assert_eq!(outside_git(&project), outside_git(&twin), "{}", backend);
        }
    }
}

fn outside_git(project: &Project) -> Vec<String> {
    project.everything().lines().filter(|line| !line.contains("./.git/")).map(String::from).collect()
}

proptest! {
    #![proptest_config(config(4))]

    /// Each save comes some time after a request to the model, and so during a tool, a check or neither.
    #[test]
    fn fail_leaves_the_users_folder_as_they_left_it(
        commands in prop::collection::vec((deeds(4), prop::sample::select(&GIT_DEEDS[..])), 2),
        by_checks in deeds(3),
        saves in prop::collection::vec((deeds(2), 0..400_u64), 5),
    ) {
        for backend in BACKENDS {
            let [project, twin] = [(); 2].map(|()| project().env("UES_VIEW_BACKEND", backend));
            let git = project.sh("find .git -type f -exec cksum {} + | sort");
            write(&project.home.join("mess.sh"), &by_checks);
            let mut script = Script::default();
            for (at, (deeds, git)) in commands.iter().enumerate() {
                write(&project.home.join(format!("{at}.sh")), &format!("{deeds}\n{git}\n{WRONG}\nsleep 0.2"));
                // By way of Python, so that the guard has no say in what is tried.
                script = script.then("executor", [bash(&format!("python3 ~/run.py ~/{at}.sh"))]);
            }
            write(&project.home.join("run.py"), "import subprocess, sys\nsubprocess.run(['bash', sys.argv[1]])\n");
            let ((requested, requests), mut player) = (std::sync::mpsc::channel(), script.player());
            let run = std::thread::scope(|scope| {
                let (project, saves) = (&project, &saves);
                scope.spawn(move || {
                    for (save, delay) in saves {
                        let _ = requests.recv_timeout(Duration::from_secs(10));
                        std::thread::sleep(Duration::from_millis(*delay));
                        project.sh(save);
                    }
                });
                project.run_with(TASK, &["--max-attempts=2", "--check=bash ~/mess.sh; python3 -m unittest"], move |request| {
                    let _ = requested.send(());
                    player(request)
                })
            });

            saves.iter().for_each(|(save, _)| drop(twin.sh(save)));
            prop_assert_eq!(&run.json["verdict"], "FAIL", "{}", run.stdout);
            prop_assert_eq!(outside_git(&project), outside_git(&twin), "{}", backend);
            prop_assert_eq!(project.sh("find .git -type f ! -name ues-run.lock -exec cksum {} + | sort"), git);
        }
    }
}

//! `ues hook install` and `remove` leave the user's own settings as they are.

use crate::support::*;

#[test]
fn a_hook_stays_out_of_git_status_and_removing_it_leaves_no_file() {
    let project = Project::python();
    let files = || {
        project.sh("find . ~/.claude ~/.codex ~/pi -type f -exec cksum {} + 2>/dev/null | grep -v .git/index | sort")
    };
    let before = files();
    for args in [
        &["claude-code"][..],
        &["codex"],
        &["pi"],
        &["git"],
        &["claude-code", "--user"],
        &["codex", "--user"],
        &["pi", "--user"],
    ] {
        let changes = |verb| project.ok(&[&["hook", verb], args].concat())["changed"] == true;
        assert!(changes("install") && !changes("install"), "{args:?}");
        assert_eq!(project.status(), "");
        assert!(changes("remove") && !changes("remove"), "{args:?}");
        assert_eq!(files(), before, "{args:?}");
    }
}

#[test]
fn shared_settings_keep_their_bytes_and_get_no_path_of_this_machine() {
    let theirs = "\u{feff}{\r\n\t\"hooks\": {\r\n\t\t\"Stop\": [\r\n\t\t\t{\"hooks\": [{\"type\": \"command\", \"command\": \"say xong\"}]}\r\n\t\t]\r\n\t}\r\n}\r\n";
    let project = Project::python().with(&[(".codex/hooks.json", theirs)]);
    project.ok(&["hook", "install", "codex"]);
    let merged = project.read(".codex/hooks.json");
    assert!(merged.contains("say xong") && merged.contains("\"ues hook run codex"), "{merged}");
    project.ok(&["hook", "remove", "codex"]);
    assert_eq!(project.read(".codex/hooks.json"), theirs);
}

#[test]
fn a_file_that_cannot_be_merged_is_left_alone() {
    let project = Project::python();
    for (agent, file, text) in [
        ("claude-code", ".claude/settings.local.json", "{\"model\": "),
        ("pi", ".pi/extensions/ues-hook.ts", "// mine\n"),
        ("git", ".git/hooks/pre-push", "#!/usr/bin/env python3\nprint()\n"),
    ] {
        write(&project.root.join(file), text);
        project.fails(&["hook", "install", agent], "cannot be edited");
        assert_eq!(project.read(file), text);
    }
}

#[test]
fn linked_settings_stay_linked() {
    let project = Project::python();
    project.sh("mkdir ~/.claude; echo '{\"model\": \"x\"}' > ~/dotfile; chmod 600 ~/dotfile; ln -s ~/dotfile ~/.claude/settings.json");
    project.ok(&["hook", "install", "claude-code", "--user"]);
    assert_eq!(
        project.sh("test -L ~/.claude/settings.json; grep -q 'hook run' ~/dotfile; stat -c %a ~/dotfile"),
        "600\n"
    );
}

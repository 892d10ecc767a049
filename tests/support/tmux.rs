//! A real terminal, in a tmux server of the test's own.

use std::time::{Duration, Instant};

use super::Project;

pub struct Terminal<'a>(&'a Project);

impl<'a> Terminal<'a> {
    pub fn start(project: &'a Project, command: &str) -> Self {
        let terminal = Self(project);
        terminal.tmux(&["-u", "-f", "/dev/null", "new-session", "-d", "-x", "160", "-y", "120", command]);
        terminal
    }

    fn tmux(&self, args: &[&str]) -> String {
        let output = self.0.command("tmux").arg("-S").arg(self.0.home.join("tmux")).args(args).output().unwrap();
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    pub fn press(&self, key: &str) {
        self.tmux(&["send-keys", key]);
    }

    pub fn enter(&self, line: &str) {
        self.tmux(&["send-keys", "-l", "--", line]);
        self.press("Enter");
    }

    /// Until the screen, with what has scrolled off it, has `text` that many times.
    #[track_caller]
    pub fn shows(&self, text: &str, times: usize) {
        let deadline = Instant::now() + Duration::from_secs(90);
        loop {
            let screen = self.tmux(&["capture-pane", "-p", "-J", "-S", "-"]);
            if screen.matches(text).count() >= times {
                return;
            }
            assert!(Instant::now() < deadline, "the screen lacks {text:?}:\n{}", screen.trim_end());
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

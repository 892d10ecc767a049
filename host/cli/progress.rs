//! Shows a run as it goes: a live line on a terminal, or JSON lines for a program.

use std::cell::RefCell;
use std::io::IsTerminal;
use std::path::Path;
use std::process::Command;
use std::sync::{Mutex, OnceLock, mpsc};
use std::time::Duration;

use console::{Term, style, truncate_str};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Deserialize;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use ues_api::board::{Card, Outlook, Phase};
use ues_api::{Answer, Event, Observer};
use ues_workspace::process::Supervisor;

use crate::output;

/// Where the lines that are not steering go, once a thread reads standard input.
static ANSWERS: OnceLock<Mutex<mpsc::Receiver<String>>> = OnceLock::new();

fn read_answer(_: Option<&Path>) -> Answer {
    let line = match ANSWERS.get() {
        Some(answers) => answers.lock().ok().and_then(|answers| answers.recv().ok()),
        None => std::io::stdin().lines().next().and_then(Result::ok),
    };
    match line.unwrap_or_default().trim().to_lowercase().as_str() {
        "y" | "yes" => Answer::Yes,
        "e" | "edit" | "edited" => Answer::Edited,
        _ => Answer::No,
    }
}

/// Opens the question's file in the user's editor, if they ask for that.
fn answer_at_terminal(file: Option<&Path>) -> Answer {
    let answer = read_answer(file);
    if let Some(file) = file.filter(|_| answer == Answer::Edited) {
        let set =
            ["VISUAL", "EDITOR"].iter().find_map(|name| std::env::var(name).ok().filter(|it| !it.trim().is_empty()));
        let editor = set.unwrap_or(if cfg!(windows) { "notepad" } else { "vi" }.into());
        let words = shlex::split(&editor).unwrap_or_default();
        let status = words.split_first().map(|(program, flags)| Command::new(program).args(flags).arg(file).status());
        if !matches!(status, Some(Ok(_))) {
            output::warn(&format!("`{editor}` cannot be started; set EDITOR, or edit {} yourself", file.display()));
        }
    }
    answer
}

fn board(Outlook { done, total, tasks }: &Outlook) -> Vec<String> {
    let row = |Card { id, title, state }: &Card| {
        let word = style(format!("{:<7}", state.to_string())).for_stderr();
        let word = match state {
            Phase::Waiting => word.dim(),
            Phase::Running => word.cyan(),
            Phase::Done => word.green(),
            Phase::Failed => word.red(),
        };
        format!("  {word}  {id}  {}", output::line(title))
    };
    [format!("{done} of {total} tasks done")].into_iter().chain(tasks.iter().map(row)).collect()
}

/// Whether someone is at a terminal.
pub fn is_attended() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

/// Draws nothing when standard error is not a terminal.
pub struct Spinner(RefCell<Option<ProgressBar>>);

impl Spinner {
    pub fn new() -> Self {
        Self(RefCell::new(None))
    }

    fn clear(&self) {
        self.0.take().inspect(ProgressBar::finish_and_clear);
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        self.clear();
    }
}

impl Observer for Spinner {
    fn event(&self, event: &Event) {
        match *event {
            Event::Progress { stage, detail, attempt, max_attempts, elapsed_ms, tokens, ref plan } => {
                let mut line = self.0.borrow_mut();
                let line = line.get_or_insert_with(|| {
                    let style = ProgressStyle::with_template("{spinner:.cyan} {elapsed:>3} {msg}");
                    let elapsed = Duration::from_millis(elapsed_ms.try_into().unwrap_or_default());
                    let line = ProgressBar::new_spinner()
                        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
                        .with_elapsed(elapsed);
                    line.enable_steady_tick(Duration::from_millis(100));
                    line
                });
                let attempt = if attempt == 0 {
                    String::new()
                } else {
                    format!("attempt {attempt}/{max_attempts} · {tokens} tokens · ")
                };
                let (stage, detail) = (style(format!("{attempt}{stage}")).bold(), style(output::line(detail)).dim());
                let rows = [format!("{} {}", stage.for_stderr(), detail.for_stderr())]
                    .into_iter()
                    .chain(plan.iter().flat_map(board));
                let width = usize::from(Term::stderr().size().1).saturating_sub(8);
                line.set_message(
                    rows.map(|row| truncate_str(&row, width, "…").into_owned()).collect::<Vec<_>>().join("\n"),
                );
            }
            Event::Warning { message } => {
                self.clear();
                output::warn(message);
            }
            Event::Notice { message } => {
                self.clear();
                output::note(format_args!("note: {}", output::plain(message)));
            }
            Event::Question { text, file } => {
                self.clear();
                let choices = if file.is_some() { "[y]es, [e]dit, [N]o" } else { "[y/N]" };
                output::note(format_args!("{} {choices}", output::plain(text)));
            }
        }
    }

    fn answer(&self) -> fn(Option<&Path>) -> Answer {
        answer_at_terminal
    }

    fn can_ask(&self) -> bool {
        is_attended()
    }
}

pub struct Lines {
    pub asks: bool,
    pub steers: bool,
    pub supervisor: Supervisor,
}

/// A line of standard input that is not an answer.
#[derive(Deserialize)]
struct Remark {
    steer: Option<String>,
    /// For Windows, which has no signal that lets a run clean up.
    #[serde(default)]
    interrupt: bool,
}

impl Observer for Lines {
    fn event(&self, event: &Event) {
        // A reader that has gone away must not stop the run before the tree is in order.
        let _ = serde_json::to_string(event).map(|line| output::write(format!("{line}\n").as_bytes()));
    }

    fn answer(&self) -> fn(Option<&Path>) -> Answer {
        read_answer
    }

    fn can_ask(&self) -> bool {
        self.asks
    }

    fn steering(&self) -> Option<UnboundedReceiver<String>> {
        let ((steer, steering), (answer, answers)) = (unbounded_channel(), mpsc::channel());
        self.steers.then(|| ANSWERS.set(Mutex::new(answers)).ok())??;
        let supervisor = self.supervisor.clone();
        std::thread::spawn(move || {
            for line in std::io::stdin().lines().map_while(Result::ok) {
                match serde_json::from_str(&line) {
                    Ok(Remark { interrupt: true, .. }) => supervisor.cancel(),
                    Ok(Remark { steer: Some(text), .. }) => drop(steer.send(text)),
                    _ => drop(answer.send(line)),
                }
            }
        });
        Some(steering)
    }
}

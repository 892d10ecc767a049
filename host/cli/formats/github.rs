//! GitHub Actions' workflow commands, which the runner turns into annotations.

use ues_api::{Event, Observer, Report};
use ues_core::{Place, Problem};

use super::{Level, Remark, remarks};
use crate::output::{self, plain};

fn data(text: &str) -> String {
    plain(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

fn annotation(Remark { code, level, message, hint, place }: Remark) -> String {
    let command = match level {
        Level::Error => "error",
        Level::Warning => "warning",
        Level::Note => "notice",
    };
    let at = |Place { file, line }| {
        format!("file={},{}", property(&file.to_string()), line.map(|it| format!("line={it},")).unwrap_or_default())
    };
    let (at, title) = (place.map(at).unwrap_or_default(), property(&format!("UES: {code}")));
    format!("::{command} {at}title={title}::{}\n", data(&format!("{message}\nNext: {hint}")))
}

/// The annotations, and then the report. The runner obeys no command in that, since no test can know the token.
pub fn log(report: &Report) -> String {
    let (token, text) = (ues_ledger::new_id(), crate::render::verification(report));
    let annotations: String = remarks(report).into_iter().map(annotation).collect();
    format!("{annotations}::stop-commands::{token}\n{text}\n::{token}::")
}

pub fn error(error: &anyhow::Error) -> String {
    format!("::error title=UES::{}\n", data(&Problem::explain(error)))
}

/// Shows warnings as annotations, so that no line of one is read as a command.
pub struct Warnings;

impl Observer for Warnings {
    fn event(&self, event: &Event) {
        if let Event::Warning { message } | Event::Notice { message } = event {
            let _ = output::write(format!("::warning title=UES::{}\n", data(message)).as_bytes());
        }
    }
}

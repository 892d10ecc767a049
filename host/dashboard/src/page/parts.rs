//! Small pieces that every section uses.

use jiff::Timestamp;
use maud::{Markup, html};
pub use ues_core::text::count;

/// `tone` is `good`, `warn`, `bad`, `busy` or `plain`. The words carry the meaning, and the colour only repeats it.
pub fn badge(tone: &str, text: &str) -> Markup {
    html! { span.badge.(tone) { (text) } }
}

/// In UTC, until the script puts it in the reader's zone.
pub fn time(at: Timestamp) -> Markup {
    html! { time datetime=(at.strftime("%Y-%m-%dT%H:%M:%SZ")) { (at.strftime("%b %d, %H:%M UTC")) } }
}

pub fn duration(milliseconds: u64) -> String {
    match milliseconds / 1000 {
        ..10 => format!("{:.1} s", milliseconds as f64 / 1000.0),
        seconds @ ..120 => format!("{seconds} s"),
        seconds => format!("{} min", seconds / 60),
    }
}

/// With what is between backticks as code.
pub fn prose(text: &str) -> Markup {
    let parts = if text.matches('`').count().is_multiple_of(2) { text.split('`').collect() } else { vec![text] };
    html! { @for (at, part) in parts.into_iter().enumerate() { @if at % 2 == 1 { code { (part) } } @else { (part) } } }
}

pub fn empty(what: &str, command: &str) -> Markup {
    html! { p.empty { (what) " " code { (command) } } }
}

/// A button on the live page. The written page shows the command that does the same.
pub fn action(is_live: bool, (path, label): (&str, &str), fields: &[(&str, &str)], command: &str) -> Markup {
    html! {
        @if is_live {
            form method="post" action=(path) {
                @for (name, value) in fields { input type="hidden" name=(name) value=(value); }
                button { (label) }
            }
        } @else {
            code { (command) }
        }
    }
}

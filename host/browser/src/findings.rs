//! Turns the visits to one page into findings, which keep their names from one look to the next.

use ues_core::text::clip;

use crate::visual::Viewport;
use crate::{Aspect, Fault, Page, Visit, untrusted};

pub struct Finding {
    pub name: String,
    pub aspect: Aspect,
    /// Marked as untrusted.
    pub failure: Option<String>,
}

/// An error stays the same one when its line, a count, an id or a query in it changes.
pub(crate) fn is_same(a: &Fault, b: &Fault) -> bool {
    fn gist(fault: &Fault) -> impl Iterator<Item = &str> {
        let words =
            fault.text.lines().take(1).flat_map(str::split_whitespace).filter_map(|word| word.split('?').next());
        let parts = words.flat_map(|word| word.split(|c: char| !c.is_alphanumeric() && c != '-'));
        parts.filter(|part| !part.contains(|c: char| c.is_ascii_digit()))
    }
    a.kind == b.kind && gist(a).eq(gist(b))
}

/// Says which error it is, in none of the page's free text.
fn title(fault: &Fault) -> String {
    let class = fault.text.split(':').next().filter(|it| it.ends_with("Error") && it.len() < 30);
    match (fault.kind, class.filter(|it| it.chars().all(|c| c.is_ascii_alphabetic()))) {
        (Aspect::Network, _) => "does not fail its request".into(),
        (_, class) => format!("does not log its {}", class.unwrap_or("error")),
    }
}

pub(crate) fn load_failure(visit: &Visit) -> Option<String> {
    let errors = visit.errors.iter().map(|it| format!("\n{}", it.text)).take(2).collect::<String>();
    match (&visit.failure, visit.status) {
        (Some(why), _) => Some(format!("it did not load: {why}")),
        (_, Some(status @ 400..)) => Some(format!("it has status {status}\n{}", clip(&visit.accessibility, 1000))),
        _ => visit.dom.is_blank.then(|| format!("it is blank{errors}")),
    }
}

pub(crate) fn findings(page: &Page, visits: &[(Viewport, &Visit)], known: &[&Fault]) -> Vec<Finding> {
    let (unloaded, mut found) = (visits.iter().find_map(|(_, visit)| load_failure(visit)), Vec::<Finding>::new());
    let mut add = |aspect, what: String, failure: Option<String>| {
        let plain = format!("{} {what}", page.name());
        let twins = found.iter().filter(|it| it.name.starts_with(&plain)).count();
        let name = if twins == 0 { plain } else { format!("{plain} ({})", twins + 1) };
        // The layout of a page that did not load is not known to be right. Its errors are known all the same.
        let unknown = unloaded.as_ref().filter(|_| !matches!(aspect, Aspect::Console | Aspect::Network));
        let failure = failure.map(|it| untrusted(&it)).or(unknown.map(|_| "the page did not load".into()));
        found.push(Finding { name, aspect, failure });
    };
    add(Aspect::Load, "loads".into(), unloaded.clone());
    let errors = || visits.iter().flat_map(|(_, visit)| &visit.errors);
    for old in known {
        add(old.kind, title(old), errors().find(|it| is_same(it, old)).map(|it| it.text.clone()));
    }
    for (aspect, what) in [(Aspect::Console, "logs no new error"), (Aspect::Network, "fails no new request")] {
        let new = errors().find(|it| it.kind == aspect && !known.iter().any(|old| is_same(it, old)));
        add(aspect, what.into(), new.map(|it| it.text.clone()));
    }
    for (Viewport { width, .. }, visit) in visits {
        add(Aspect::Layout, format!("fits {width} px"), visit.overflow.clone());
        if !page.steps.is_empty() {
            add(Aspect::Steps, format!("passes its steps at {width} px"), visit.failed_step.clone());
        }
        if let Some(spec) = &page.spec {
            add(Aspect::Spec, format!("meets its spec at {width} px"), spec.measure(&visit.dom.elements).complaints());
        }
    }
    found
}

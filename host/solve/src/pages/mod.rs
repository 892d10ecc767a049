//! What a task that needs a browser gets: the host's own looks at the pages, and browser tools for its models.

mod gate;
mod lookout;
mod tools;

use std::rc::Rc;

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ues_browser::visual::Picture;
use ues_browser::{Concerns, Serving, Surveyor};
use ues_core::{Code, Grant, Problem, Reason, RepoPath};
use ues_lang::Project;
use ues_ledger::{EvidenceStore, Receipt};
use ues_verify::{Commands, Judge};
use ues_workspace::Store;

pub use self::lookout::{Look, Lookout};
pub use self::tools::BrowserTools;
use crate::config::ProjectConfig;
use crate::{Briefing, Reporter};

/// A check of the user's that runs one of these has seen the page itself.
const BROWSER_RUNNERS: [&str; 3] = ["playwright test", "cypress run", "wdio run"];

/// Whether the host has to look at pages, and whether it can.
#[derive(Default)]
pub struct Sight {
    /// With the folder in which the pages' commands run.
    lookout: Option<(Rc<Lookout>, RepoPath)>,
    /// Why there is no PASS without a look, if there is none.
    demand: Option<Reason>,
}

impl Sight {
    /// Where the task needs a browser and can have none, says so now, since the run cannot end in PASS.
    pub fn open(
        briefing: &Briefing,
        store: &Store,
        (config, checks): (&ProjectConfig, &[String]),
        commands: &Commands,
        reporter: &Reporter,
    ) -> Result<Self> {
        let (concerns, images) = (Concerns::of(&ues_lang::words::fold(&briefing.subject)), &briefing.material.images);
        let copies_image = !images.is_empty() && concerns.is_about_looks() && reporter.task.is_none();
        if !briefing.decision.browser && !copies_image {
            return Ok(Self::default());
        }
        let app = crate::browser::app(&Project::new(store, briefing.code.corpus.tree()), config, &briefing.subject)?;
        let has_own_check = checks.iter().any(|line| BROWSER_RUNNERS.iter().any(|name| line.contains(name)));
        let is_demanded = (briefing.decision.browser || app.is_some()) && !has_own_check;
        let hint = "set `start` under [browser] in .ues.toml, so that UES can serve the changed code";
        let found = match app {
            None => Err(Problem::new("no-page", "no page of this project is known", hint)),
            Some((app, _)) if app.serving == Serving::Nothing && !briefing.is_question() => {
                Err(Problem::new("no-page", "a server that is running already would not show the change", hint))
            }
            Some(app) => match crate::browser::program(store.workspace().user()) {
                Ok(program) => Ok((app, program)),
                Err(error) => Err(error.downcast()?),
            },
        };
        let ((app, dir), program) = match found {
            Ok(found) => found,
            Err(problem) => {
                if is_demanded && reporter.task.is_none() {
                    reporter
                        .warn(&format!("the task needs a browser, and {problem}, so it can end in PARTIAL at best"));
                }
                let demand =
                    Code::NotSeen.because(format!("the task needs a browser, and {problem}")).with_hint(problem.hint);
                return Ok(Self { lookout: None, demand: is_demanded.then_some(demand) });
            }
        };
        if let Some(url) = app.url.as_ref().filter(|_| app.serving == Serving::Nothing) {
            // To name an address in the task is to allow it. The project's config cannot do that.
            let named = url.port().filter(|port| briefing.task.contains(&format!(":{port}")));
            commands.enclosure.permissions.grant(named.map(Grant::Port));
            reporter.note(
                Code::ServerReused.because(format!("no command is known to start {url}, so it was used as it runs")),
            );
        }
        let reference = images.first().and_then(|(_, data)| Picture::decode(&STANDARD.decode(data).ok()?).ok());
        let surveyor = Surveyor::new(app, program, reference, commands.supervisor());
        let lookout = Rc::new(Lookout::new(surveyor, concerns, EvidenceStore::new(store.workspace())));
        let demand = Code::NotSeen.because("the task asks for a result in a browser, and no page could be looked at");
        Ok(Self { lookout: Some((lookout, dir)), demand: is_demanded.then_some(demand) })
    }

    /// Makes the look one of the judge's checks.
    pub fn join(&self, judge: &mut Judge) {
        if let Some((lookout, dir)) = &self.lookout {
            judge.add_pages(Rc::clone(lookout) as _, dir);
        }
    }

    /// What the browser saw for one of these receipts.
    pub fn behind(&self, receipts: &[Receipt]) -> Option<Rc<Look>> {
        self.lookout.as_ref()?.0.behind(receipts)
    }
}

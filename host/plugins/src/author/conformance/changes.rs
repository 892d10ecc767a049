//! The part of the suite for the kinds that are shown a project: gates, test runners and proposers.

use anyhow::{Context, Result, ensure};
use ues_core::RepoPath;
use ues_core::text::count;
use ues_lang::Source;

use super::{ODD_TEXT, Suite, TASK, log};
use crate::gate::{self, Action, ChangedFile, Content, Evidence, Intent, Line, Spec};
use crate::proposer::{self, Asked, Failure};
use crate::{Shown, runner};

const FILES: [(&str, &str); 3] = [
    ("fees.py", "def late_fee(days, rate):\n    # Phí trả chậm 🙂\n    return min(days + rate, 20)\n"),
    ("fees.js", "export const lateFee = (days, rate) => (days > 0 ? days + rate : 0);\n"),
    ("fees.go", "package fees\n\nfunc LateFee(days, rate int) int {\n\treturn days + rate\n}\n"),
];
const SHOWN: &Shown = &Shown::Sample(&FILES);

fn changed(path: &str, action: Action, content: Content, lines: &[&str]) -> ChangedFile {
    let added = (1..).zip(lines).map(|(number, text)| Line { number, text: (*text).into() }).collect();
    ChangedFile { path: path.into(), action, content, is_test: false, added, removed: Vec::new() }
}

impl Suite<'_> {
    pub(super) async fn gate(&mut self) -> Result<()> {
        let Self { sandbox, component, .. } = *self;
        let spec = &Spec { task: TASK.into(), intent: Intent::Fix, targets: vec!["test_late_fee".into()] };
        let evidence = &Evidence { checks: Vec::new(), proof: Vec::new(), unexecuted: Vec::new(), reasons: Vec::new() };
        let edit = |lines: &[&str]| vec![changed(FILES[0].0, Action::Modified, Content::Text, lines)];
        let unread =
            [(Action::Removed, Content::Binary), (Action::Added, Content::TooLarge), (Action::Added, Content::Secret)];
        let cases = [
            ("judges an ordinary change", edit(&Vec::from_iter(FILES[0].1.lines()))),
            ("takes no change at all", Vec::new()),
            ("takes any Unicode", edit(&[ODD_TEXT, ""])),
            (
                "takes files without lines",
                unread.map(|(action, content)| changed("tệp a", action, content, &[])).into(),
            ),
            ("takes 20,000 lines", edit(&vec!["total += days * rate"; 20_000])),
        ];
        for (name, change) in cases {
            let judge = async || gate::judge(sandbox, component, SHOWN, (spec, &change, evidence)).await;
            let twice = async {
                let findings = judge().await?;
                ensure!(findings == judge().await?, "it gave two answers to the same call");
                Ok(count(findings.len(), "finding"))
            };
            self.check(name, twice).await?;
        }
        Ok(())
    }

    pub(super) async fn runner(&mut self) -> Result<()> {
        let Self { sandbox, component, .. } = *self;
        for (name, shown) in [("looks at a project", SHOWN), ("takes an empty project", &Shown::Sample(&[]))] {
            self.check(name, async {
                Ok(count(runner::detect(sandbox, component, shown).await?.checks.len(), "check"))
            })
            .await?;
        }
        let cases = [
            ("takes no output", String::new()),
            ("takes any Unicode", ODD_TEXT.repeat(100)),
            ("takes a long log", log(50_000)),
        ];
        for (name, output) in cases {
            let run = runner::Run { command: "make check".into(), output, reports: Vec::new() };
            let read = async {
                let told = runner::read(sandbox, component, Some(SHOWN), &run).await?;
                ensure!(told.is_none() || !run.output.is_empty(), "it takes for its own a run that has said nothing");
                Ok(told.map_or("not its own".into(), |told| count(told.tests.len(), "test")))
            };
            self.check(name, read).await?;
        }
        Ok(())
    }

    pub(super) async fn proposer(&mut self) -> Result<()> {
        let Self { sandbox, component, .. } = *self;
        let mut all = Vec::new();
        for (path, text) in FILES {
            all.extend(
                Source::parse(path, text).context("the sample does not parse")?.excerpts(&RepoPath::new(path), 0..9),
            );
        }
        let cases = [
            ("proposes for three languages", TASK, &all[..]),
            ("takes any Unicode", ODD_TEXT, &all[..1]),
            ("takes no suspect", TASK, &[]),
        ];
        for (name, task, suspects) in cases {
            let failures = vec![Failure { test: "test_late_fee".into(), message: "AssertionError: 5 != 6".into() }];
            let asked = Asked { task, failures, suspects, shown: Some(SHOWN.clone()) };
            let call = proposer::propose(sandbox, component, &asked, async |_| Some(format!("```\n{}```", FILES[0].1)));
            self.check(name, async { Ok(count(call.await?.len(), "candidate")) }).await?;
        }
        Ok(())
    }
}

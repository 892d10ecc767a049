//! `ues component test`: the calls that a host may make, under the real limits, with each answer held to the WIT.

mod changes;

use std::time::Instant;

use anyhow::{Result, ensure};
use serde::Serialize;
use ues_workspace::process::Cancelled;

use crate::provider::{Capability, CompactRequest, Failure, Health, LookupRequest, Offer, Request, SearchRequest};
use crate::{
    Component, Decision, Grants, Intent, Kind, Profile, Repository, Risk, Sandbox, compactor, policy, provider, skills,
};

const TASK: &str = "The late fee in fees.py adds the rate to the days. Fix it, and add a test.";
const ODD_TEXT: &str = "Sửa lỗi đăng nha\u{323}\u{302}p 🙂 İß\0\x1b[31m\r\n```";

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub name: String,
    pub ok: bool,
    pub detail: String,
    pub duration_ms: u128,
}

struct Suite<'a> {
    sandbox: &'a Sandbox,
    component: &'a Component,
    outcomes: Vec<Outcome>,
}

pub async fn conform(sandbox: &Sandbox, component: &Component) -> Result<Vec<Outcome>> {
    let mut suite = Suite { sandbox, component, outcomes: Vec::new() };
    if suite.check("fits its world", async { sandbox.check(component).await.map(|()| String::new()) }).await? {
        match component.package.kind {
            Kind::TaskPolicy => suite.policy().await?,
            Kind::Compactor => suite.compactor().await?,
            Kind::CapabilityProvider => suite.provider().await?,
            Kind::SkillCompiler => suite.skills().await?,
            Kind::Gate => suite.gate().await?,
            Kind::TestRunner => suite.runner().await?,
            Kind::Proposer => suite.proposer().await?,
        }
    }
    Ok(suite.outcomes)
}

fn log(lines: usize) -> String {
    let passes: String = (0..lines).map(|n| format!("test case_{n} ... ok\n")).collect();
    format!("{passes}FAIL: test_total: expected 5, got 6\n{passes}1 failed, {} passed\n", 2 * lines)
}

impl Suite<'_> {
    async fn check(&mut self, name: &str, call: impl Future<Output = Result<String>>) -> Result<bool> {
        let started = Instant::now();
        let (ok, detail) = match call.await {
            Ok(detail) => (true, detail),
            Err(error) if error.is::<Cancelled>() => return Err(error),
            Err(error) => (false, format!("{error:#}")),
        };
        self.outcomes.push(Outcome { name: name.into(), ok, detail, duration_ms: started.elapsed().as_millis() });
        Ok(ok)
    }

    async fn policy(&mut self) -> Result<()> {
        let Self { sandbox, component, .. } = *self;
        let none = Repository { files: 0, changed_files: 0, packages: 0, stacks: Vec::new() };
        let huge =
            Repository { files: u32::MAX, changed_files: u32::MAX, packages: u32::MAX, stacks: vec!["go".into()] };
        let usual = &Decision {
            profile: Profile::Standard,
            risk: Risk::Low,
            intent: Intent::Fix,
            browser: false,
            edits_tests: false,
            max_attempts: 3,
            context_budget: 20_000,
            max_skills: 4,
            check_timeout_seconds: 300,
            domains: Vec::new(),
            signals: Vec::new(),
        };
        let long = ODD_TEXT.repeat((100 << 10) / ODD_TEXT.len());
        let cases = [
            ("classifies an ordinary task", TASK, &none),
            ("takes a task of one sign", "?", &none),
            ("takes 100 KiB of any Unicode", &long, &none),
            ("takes a huge repository", TASK, &huge),
        ];
        for (name, task, facts) in cases {
            let classify = async || policy::decide(sandbox, component, (task, facts), Some(usual)).await;
            let twice = async {
                ensure!(classify().await? == classify().await?, "it gave two answers to the same call");
                Ok(String::new())
            };
            self.check(name, twice).await?;
        }
        Ok(())
    }

    async fn compactor(&mut self) -> Result<()> {
        let Self { sandbox, component, .. } = *self;
        let (ordinary, odd, piece) = (log(2000), ODD_TEXT.repeat(3000), log(20_000));
        let torn = ordinary.as_bytes().chunks(4093).map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        let cases: [(&str, u32, Box<dyn Iterator<Item = String>>); 5] = [
            ("keeps to its budget", 2000, Box::new([ordinary.clone()].into_iter())),
            ("takes pieces that end within a line", 2000, Box::new(torn)),
            ("counts its budget in bytes", 301, Box::new([odd].into_iter())),
            ("keeps to a tiny budget", 20, Box::new([String::new(), ordinary.clone()].into_iter())),
            (
                "streams more than its memory holds",
                2000,
                Box::new(std::iter::repeat_n(piece.clone(), (300 << 20) / piece.len())),
            ),
        ];
        for (name, max_bytes, pieces) in cases {
            let source = compactor::Source { command: "run-tests".into(), exit_code: Some(1), max_bytes };
            let call = compactor::compact(sandbox, component, &source, pieces.map(Ok));
            self.check(name, async { Ok(format!("{} bytes", call.await?.len())) }).await?;
        }
        Ok(())
    }

    async fn provider(&mut self) -> Result<()> {
        let Self { sandbox, component, .. } = *self;
        let mut offers = Vec::new();
        let list = async {
            offers = provider::offers(sandbox, component).await?;
            ensure!(!offers.is_empty(), "it offers nothing");
            Ok(String::new())
        };
        self.check("lists its offers", list).await?;
        for Offer { id, capability, programs, .. } in offers {
            let needed = Grants { programs: programs.into_iter().collect(), ..Grants::default() };
            let mut is_usable = false;
            let probe = async {
                if !needed.without(&component.grants).is_empty() {
                    return Ok(format!("not tried, since it needs {}", needed.flags()));
                }
                let health = provider::probe(sandbox, component, &id).await?;
                is_usable = !matches!(health, Health::Unavailable(_));
                Ok(if let Health::Unavailable(why) = health {
                    format!("unavailable, so not asked to serve: {why}")
                } else {
                    String::new()
                })
            };
            self.check(&format!("probes `{id}`"), probe).await?;
            for (what, text, small) in [("an ordinary request", TASK, false), ("a small limit", ODD_TEXT, true)] {
                let (query, max_bytes) = (text.to_owned(), if small { 301 } else { 2000 });
                let request = match capability {
                    _ if !is_usable => break,
                    Capability::CodeSearch => {
                        Request::Search(SearchRequest { query, limit: if small { 1 } else { 12 } })
                    }
                    Capability::Memory | Capability::Github => Request::Lookup(LookupRequest { query, max_bytes }),
                    Capability::OutputCompaction => {
                        let (command, text) = ("run-tests".into(), query + &log(500));
                        Request::Compact(CompactRequest { command, exit_code: Some(1), max_bytes, text })
                    }
                    _ => break,
                };
                let serve = async {
                    match provider::serve(sandbox, component, &id, &request).await? {
                        Ok(_) => Ok(String::new()),
                        Err(Failure::Declined) => Ok("declined".into()),
                        Err(Failure::Failed(why) | Failure::Transient(why)) => anyhow::bail!("it failed: {why}"),
                    }
                };
                self.check(&format!("`{id}` serves {what}"), serve).await?;
            }
        }
        Ok(())
    }

    async fn skills(&mut self) -> Result<()> {
        let Self { sandbox, component, .. } = *self;
        let skill = |n| skills::Skill {
            name: format!("python-{n}"),
            description: "How to fix and test a fee in Python.".into(),
            metadata: vec![("triggers".into(), "fee, lỗi".into()), ("stacks".into(), "python".into())],
            body: format!("# Fees\n\n## Rules\n{}", "- Làm tròn phí một lần, ở cuối.\n".repeat(100)),
        };
        let catalog: Vec<_> = (0..200).map(skill).collect();
        let cases = [
            ("keeps to both limits", TASK, &catalog[..], 2, 1000),
            ("counts its budget in bytes", ODD_TEXT, &catalog[..], 5, 101),
            ("picks none when none is allowed", TASK, &catalog[..], 0, 0),
            ("takes an empty catalog", TASK, &[][..], 4, 4000),
        ];
        for (name, task, catalog, max_skills, max_bytes) in cases {
            let (task, role, stacks, files) =
                (task.into(), "executor".into(), vec!["python".into()], vec!["fees.py".into()]);
            let request = skills::Request { task, role, stacks, domains: Vec::new(), files, max_skills, max_bytes };
            let call = skills::compile(sandbox, component, &request, catalog);
            self.check(name, async { Ok(format!("{} picked", call.await?.len())) }).await?;
        }
        Ok(())
    }
}

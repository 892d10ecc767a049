//! Tells a check that is red for want of a grant from one that is red because of the code.

use std::collections::BTreeSet;

use anyhow::Result;
use ues_core::text::listed;
use ues_core::{Case, Code, Grant, Reason, Results, Tree};
use ues_lang::{Check, Scope, words};
use ues_workspace::git;

use super::{CheckRun, CheckRunner, Pace};

/// Stands for a variable's value, to see whether a test takes any notice of it.
const DUMMY: &str = "ues-dummy-value";
/// Those that UES sets or unsets for every command.
const OURS: &str = "CI NO_COLOR FORCE_COLOR PAGER GIT_PAGER GIT_EDITOR TMPDIR TMP TEMP SHLVL PWD OLDPWD _";
/// Of more variables than this, it is not worked out which one matters.
const MAX_SINGLED_OUT: usize = 6;

/// Each as it is typed in a shell.
fn flags(wanted: &BTreeSet<Grant>) -> Vec<String> {
    let is_plain = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || ":/._-".contains(c));
    let quoted = |text: String| if is_plain(&text) { text } else { shlex::try_quote(&text).unwrap_or_default().into() };
    wanted.iter().map(|grant| quoted(grant.to_string())).collect()
}

/// Build tools look for their own daemons, at a port or a socket of the moment, and do well without.
fn is_a_service(grant: &Grant) -> bool {
    const FIRST_EPHEMERAL: u16 = 32768;
    match grant {
        Grant::Port(port) => *port < FIRST_EPHEMERAL,
        Grant::Socket(path) => {
            let path = path.to_string_lossy().to_lowercase();
            ["sql", "redis", "valkey", "mongo", "memcache", "docker", "podman"].iter().any(|name| path.contains(name))
        }
        _ => false,
    }
}

/// Times, ports and addresses differ between two runs that went the same way.
fn gist(case: &Case) -> String {
    case.message.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.contains(char::is_numeric)).collect()
}

impl CheckRunner {
    /// Why the run cannot go on, if `what` needs any grant.
    pub(crate) fn lacking(&mut self, what: &str, wanted: BTreeSet<Grant>) -> Option<Reason> {
        let (needs, flags) = (listed(wanted.iter().map(Grant::describe)), flags(&wanted));
        let hint = format!(
            "run again with `--allow {}`, or allow it here for good with `ues allow {}`",
            flags.join(" --allow "),
            flags.join(" ")
        );
        self.wanted = wanted;
        (!flags.is_empty()).then(|| {
            Code::GrantNeeded.because(format!("{what} needs {needs}, which you have not allowed")).with_hint(hint)
        })
    }

    /// The first of `cases` that says what it lacks, with all that they do.
    pub(crate) fn said_to_lack<'a>(
        &mut self,
        check: &Check,
        cases: impl Iterator<Item = &'a Case>,
        results: &Results,
    ) -> Option<Reason> {
        let (mut first, mut wanted) = (None, BTreeSet::new());
        for case in cases {
            wanted.extend(self.commands.enclosure.wanted_by(&case.message, &results.refused));
            first = first.or((!wanted.is_empty()).then_some(case));
        }
        self.lacking(&name(check, first?), wanted)
    }

    /// The same for a run on the user's own code, which may be run again to find out.
    pub(crate) async fn found_to_lack(&mut self, tree: &Tree, check: &Check, run: &CheckRun) -> Result<Option<Reason>> {
        let Some(first) = run.results.red().next() else { return Ok(None) };
        if let Some(reason) = self.said_to_lack(check, run.results.red(), &run.results) {
            return Ok(Some(reason));
        }
        let files: Option<Vec<_>> =
            run.results.red().map(|case| case.id.file.as_ref().filter(|it| check.owns(it))).collect();
        let scope = files.map_or(run.scope.clone(), |files| check.narrowed(files));
        let mut wanted = self.servers_missed(tree, (check, &scope), run).await?;
        if wanted.is_empty() {
            wanted = self.variables_missed(tree, (check, &scope), &run.results).await?;
        }
        Ok(self.lacking(&name(check, first), wanted))
    }

    /// An app may turn a refused connection into a 500. It counts if the red tests' own files make it, and none of
    /// their tests is skipped, as one is that only looks whether its server is there.
    async fn servers_missed(
        &mut self,
        tree: &Tree,
        (check, scope): (&Check, &Scope),
        run: &CheckRun,
    ) -> Result<BTreeSet<Grant>> {
        let servers =
            |results: &Results| BTreeSet::from_iter(results.refused.iter().filter(|it| is_a_service(it)).cloned());
        if servers(&run.results).is_empty() {
            return Ok(BTreeSet::new());
        }
        let alone = if *scope == run.scope { run.clone() } else { self.run(tree, check, scope, Pace::Cached).await? };
        Ok(if alone.results.counts().skipped == 0 { servers(&alone.results) } else { BTreeSet::new() })
    }

    /// The withheld variables that the project names, and that change how a red test goes.
    async fn variables_missed(
        &mut self,
        tree: &Tree,
        part: (&Check, &Scope),
        before: &Results,
    ) -> Result<BTreeSet<Grant>> {
        let mut withheld = self.commands.enclosure.withheld();
        let is_set =
            |name: &String| OURS.split(' ').any(|it| it == name) || self.commands.settings.env.contains_key(name);
        withheld.retain(|name| !is_set(name) && !name.starts_with("UES_"));
        let texts = before.red().map(|case| &case.message).chain([&part.0.command]);
        let said: BTreeSet<&str> = texts.flat_map(|text| words::identifiers(text)).collect();
        let mentioned =
            if withheld.is_empty() { Vec::new() } else { git::mentioned(self.commands.workspace(), &withheld) };
        withheld.retain(|name| said.contains(name.as_str()) || mentioned.contains(name));
        if withheld.is_empty() {
            return Ok(BTreeSet::new());
        }
        let differs = |case: &Case, now: &Results| now.failure_of(&case.id).is_none_or(|now| gist(now) != gist(case));
        let with_all = self.with_dummies(tree, part, &withheld).await?;
        let mut moved: Vec<&Case> = before.red().filter(|case| differs(case, &with_all)).collect();
        if !moved.is_empty() {
            // A failure that reads differently each time shows nothing.
            let again = self.run(tree, part.0, part.1, Pace::Fresh).await?.results;
            let has_dummy = |case: &Case| with_all.failure_of(&case.id).is_none_or(|it| it.message.contains(DUMMY));
            moved.retain(|case| !differs(case, &again) || again.is_red(&case.id) && has_dummy(case));
        }
        if moved.is_empty() {
            return Ok(BTreeSet::new());
        }
        let mut needed = withheld.clone();
        for name in withheld.iter().filter(|_| withheld.len() <= MAX_SINGLED_OUT) {
            let others: Vec<String> = needed.iter().filter(|it| *it != name).cloned().collect();
            if !others.is_empty() {
                let without = self.with_dummies(tree, part, &others).await?;
                let same =
                    |case: &&Case| without.failure_of(&case.id).map(gist) == with_all.failure_of(&case.id).map(gist);
                needed = if moved.iter().all(same) { others } else { needed };
            }
        }
        Ok(needed.into_iter().map(Grant::Variable).collect())
    }

    async fn with_dummies(
        &mut self,
        tree: &Tree,
        (check, scope): (&Check, &Scope),
        names: &[String],
    ) -> Result<Results> {
        let given = self.commands.settings.env.clone();
        self.commands.settings.env.extend(names.iter().map(|name| (name.clone(), DUMMY.into())));
        let run = self.run(tree, check, scope, Pace::Cached).await;
        self.commands.settings.env = given;
        Ok(run?.results)
    }
}

fn name(check: &Check, case: &Case) -> String {
    if case.id.is_whole_check() { format!("`{}`", check.label()) } else { case.id.to_string() }
}

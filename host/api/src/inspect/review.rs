//! What has changed since a base: how risky it is, and which checks it calls for.

use anyhow::{Result, bail};
use serde::Serialize;
use ues_context::Corpus;
use ues_core::{Problem, RepoPath};
use ues_lang::{Check, CheckKind, is_documentation, is_test_support};
use ues_workspace::git::{self, Status};

use super::{Inspector, Stack, WorkingTree};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Low,
    Medium,
    High,
}

#[derive(Serialize)]
pub struct FileRisk {
    pub level: Level,
    score: u32,
    pub reasons: Vec<&'static str>,
}

#[derive(Serialize)]
pub struct ScopedFile {
    #[serde(flatten)]
    pub change: Status,
    pub risk: FileRisk,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ReviewScope {
    pub base: String,
    merge_base: Option<String>,
    pub overall_risk: Level,
    total_files: usize,
    pub files: Vec<ScopedFile>,
    /// The changed source files, which tests should cover.
    pub coverage_required: Vec<RepoPath>,
}

#[derive(Serialize)]
pub struct Recommended {
    pub kind: CheckKind,
    pub command: String,
    pub dir: RepoPath,
    pub reason: String,
    pub tests: Vec<RepoPath>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct VerificationPlan {
    stack: Stack,
    working_tree: WorkingTree,
    pub scope: ReviewScope,
    pub recommended: Vec<Recommended>,
    pub acceptance_prompts: Vec<String>,
}

/// Words in a path, what they add to its risk, and why.
const RISKS: &[(&str, u32, &str)] = &[
    ("auth login oauth session permission rbac acl security crypto password token jwt", 4, "access control"),
    ("payment billing refund checkout invoice stripe", 4, "money"),
    ("migration migrations schema sql prisma", 4, "stored data"),
    ("env secret credential pem", 4, "secrets"),
    ("dockerfile terraform tf helm k8s deploy workflows", 3, "deployment"),
    ("package cargo pyproject requirements lock gomod pom", 2, "dependencies"),
    ("api routes openapi proto graphql", 2, "a public interface"),
];

fn risk(change: &Status) -> FileRisk {
    let path = change.path.as_str();
    if is_documentation(path) || (is_test_support(path) && change.status != "D") {
        return FileRisk {
            level: Level::Low,
            score: 0,
            reasons: vec![if is_documentation(path) { "documentation" } else { "tests" }],
        };
    }
    let terms = ues_lang::words::terms(path);
    let found = RISKS
        .iter()
        .filter(|(words, ..)| !ues_lang::words::terms(words).is_disjoint(&terms))
        .map(|(_, score, why)| (*score, *why));
    let (scores, reasons): (Vec<u32>, Vec<&str>) =
        found.chain((change.status == "D").then_some((2, "deleted"))).unzip();
    let score = 1 + scores.iter().sum::<u32>();
    FileRisk {
        level: [(5, Level::High), (3, Level::Medium)]
            .into_iter()
            .find(|(least, _)| score >= *least)
            .map_or(Level::Low, |(_, level)| level),
        score,
        reasons,
    }
}

impl Inspector<'_> {
    /// What differs from where the branch left `base`, uncommitted work included. By default that is the main branch.
    pub fn review_scope(&self, base: Option<&str>) -> Result<ReviewScope> {
        let candidates = base.map_or(vec!["origin/HEAD", "main", "master", "HEAD"], |base| vec![base]);
        let found = candidates.into_iter().find_map(|base| Some((base, git::merge_base(self.workspace, base)?)));
        let changes = match (&found, base) {
            (Some((_, commit)), _) => git::changed_since(self.workspace, commit)?,
            (None, None) => git::status(self.workspace)?,
            (None, Some(base)) => bail!(unknown_revision(base)),
        };
        let needs_tests = |change: &&Status| {
            change.status != "D"
                && ues_workspace::is_code(change.path.extension())
                && !is_test_support(change.path.as_str())
        };
        let coverage_required = changes.iter().filter(needs_tests).map(|change| change.path.clone()).collect();
        let files: Vec<ScopedFile> =
            changes.into_iter().map(|change| ScopedFile { risk: risk(&change), change }).collect();
        Ok(ReviewScope {
            base: found.as_ref().map_or("HEAD", |(base, _)| base).to_owned(),
            merge_base: found.map(|(_, commit)| commit),
            overall_risk: files.iter().map(|file| file.risk.level).max().unwrap_or(Level::Low),
            total_files: files.len(),
            files,
            coverage_required,
        })
    }

    pub fn patch(&self, base: &str) -> Result<Vec<u8>> {
        git::patch_since(self.workspace, &git::merge_base(self.workspace, base).ok_or_else(|| unknown_revision(base))?)
    }

    pub fn verification_plan(&self, base: Option<&str>) -> Result<VerificationPlan> {
        let scope = self.review_scope(base)?;
        let changed: Vec<RepoPath> = scope.files.iter().map(|file| file.change.path.clone()).collect();
        let corpus = Corpus::indexed(self.workspace, self.tree.clone(), self.contents.clone())?;
        let reaching = corpus.tests_reaching(&changed, usize::MAX);
        let recommend = |check: Check| {
            let tests: Vec<RepoPath> = reaching.iter().filter(|test| check.owns(test)).cloned().collect();
            let touched = changed.iter().filter(|path| path.is_in(&check.dir)).count();
            let reason = match (tests.len(), touched) {
                _ if changed.is_empty() => "nothing has changed, so this is the baseline".into(),
                (0, 0) if scope.overall_risk == Level::High => "the change is high-risk".into(),
                (0, 0) => return None,
                (0, _) => format!("changed files in its package: {touched}"),
                (count, _) => format!("test files that reach the change: {count}"),
            };
            Some(Recommended { kind: check.kind, command: check.command, dir: check.dir, reason, tests })
        };
        let recommended = self.checks()?.into_iter().filter_map(recommend).collect();
        let risky = scope.files.iter().filter(|file| file.risk.level == Level::High);
        let risky = risky.map(|file| {
            format!("{} touches {}: is the failure path tested too?", file.change.path, file.risk.reasons.join(" and "))
        });
        let untested = scope
            .coverage_required
            .iter()
            .take(20)
            .filter(|path| corpus.tests_reaching(std::slice::from_ref(path), usize::MAX).is_empty());
        let untested = untested.map(|path| format!("No test imports {path}: which test fails without its change?"));
        let acceptance_prompts = risky.chain(untested).collect();
        Ok(VerificationPlan {
            stack: self.stack(),
            working_tree: self.working_tree()?,
            scope,
            recommended,
            acceptance_prompts,
        })
    }
}

fn unknown_revision(base: &str) -> Problem {
    let message = format!("`{base}` is no commit that HEAD shares history with");
    Problem::new("unknown-revision", message, "name a branch, tag or commit")
}

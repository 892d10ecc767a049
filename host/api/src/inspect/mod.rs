//! The commands that describe a project. None of them runs its code.

mod review;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use jiff::Timestamp;
pub use review::{ReviewScope, VerificationPlan};
use serde::Serialize;
use ues_core::{RepoPath, Tree};
use ues_lang::{Check, Package, Project, package_manager};
use ues_solve::Environment;
use ues_solve::components::Toolkit;
use ues_solve::config::ProjectConfig;
use ues_workspace::git::{self, Status};
use ues_workspace::{Contents, Store, Workspace};

pub struct Inspector<'a> {
    workspace: &'a Workspace,
    tree: Tree,
    contents: Contents,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Stack {
    pub root: PathBuf,
    pub package_manager: Option<&'static str>,
    pub stacks: BTreeSet<String>,
    /// The manifests that show them.
    pub evidence: Vec<RepoPath>,
    node: Option<Node>,
}

#[derive(Serialize)]
struct Node {
    name: Option<String>,
    scripts: Vec<String>,
}

#[derive(Serialize)]
pub struct TopEntry {
    pub name: String,
    pub r#type: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Inspection {
    pub root: PathBuf,
    pub top_level: Vec<TopEntry>,
    pub important: Vec<RepoPath>,
    pub workspaces: Vec<Package>,
    pub stack: Stack,
    pub verification: Vec<Check>,
}

#[derive(Serialize)]
pub struct WorkingTree {
    pub root: PathBuf,
    pub branch: Option<String>,
    pub head: Option<String>,
    pub clean: bool,
    pub changes: Vec<Status>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Evidence {
    collected_at: Timestamp,
    #[serde(flatten)]
    pub inspection: Inspection,
    pub working_tree: WorkingTree,
}

impl<'a> Inspector<'a> {
    pub fn new(workspace: &'a Workspace) -> Result<Self> {
        Ok(Self { workspace, tree: workspace.tree()?, contents: Contents::on_disk(workspace) })
    }

    fn project(&self) -> Project<'_> {
        Project::new(self.workspace, &self.tree)
    }

    /// What a task policy is told.
    pub fn facts(&self) -> ues_plugins::Repository {
        ues_solve::policy::repository(self.workspace, &self.project())
    }

    /// The checks that a run would use.
    pub fn checks(&self) -> Result<Vec<Check>> {
        ProjectConfig::checks_in(self.workspace, &self.tree)
    }

    /// The same, with those that `test-runner` components find.
    pub async fn all_checks(&self, environment: &Environment, warn: Rc<dyn Fn(&str)>) -> Result<Vec<Check>> {
        let toolkit = Toolkit::alone(environment, &Store::open(self.workspace)?, &self.tree, warn).await?;
        let mut checks = toolkit.checks(&[], &ProjectConfig::load(self.workspace)?)?;
        checks.retain(|check| self.project().has_tests(check));
        Ok(checks)
    }

    pub fn stack(&self) -> Stack {
        let packages = self.project().packages();
        let node = packages.iter().find(|package| package.stack == ues_lang::Stack::Node);
        let manifest =
            node.and_then(|node| serde_json::from_str::<serde_json::Value>(&self.project().text(&node.manifest)?).ok());
        Stack {
            root: self.workspace.root().to_owned(),
            package_manager: node.map(|node| package_manager(&self.project(), &node.dir)),
            stacks: packages.iter().map(|package| package.stack.to_string()).collect(),
            evidence: packages.iter().map(|package| package.manifest.clone()).collect(),
            node: manifest.map(|manifest| Node {
                name: manifest["name"].as_str().map(String::from),
                scripts: manifest["scripts"]
                    .as_object()
                    .into_iter()
                    .flat_map(|scripts| scripts.keys().cloned())
                    .collect(),
            }),
        }
    }

    pub fn inspect(&self) -> Result<Inspection> {
        let (focus, stack) = (self.workspace.focus(), self.stack());
        let inside = self.tree.files().filter_map(|path| path.below(focus));
        let top: BTreeSet<(&str, bool)> =
            inside.map(|rest| rest.split_once('/').map_or((rest, false), |(folder, _)| (folder, true))).collect();
        let is_guide = |path: &&RepoPath| {
            path.parent() == *focus
                && matches!(path.stem(), "README" | "AGENTS" | "CLAUDE" | "CONTRIBUTING" | "Dockerfile")
                || path.name() == ".ues.toml"
        };
        Ok(Inspection {
            root: stack.root.clone(),
            top_level: top
                .into_iter()
                .map(|(name, is_folder)| TopEntry {
                    name: name.into(),
                    r#type: if is_folder { "directory" } else { "file" },
                })
                .collect(),
            important: self.tree.files().filter(is_guide).chain(&stack.evidence).cloned().collect(),
            workspaces: self.project().packages().into_iter().filter(|package| !package.dir.is_root()).collect(),
            verification: self.checks()?,
            stack,
        })
    }

    pub fn working_tree(&self) -> Result<WorkingTree> {
        let (workspace, changes) = (self.workspace, git::status(self.workspace)?);
        Ok(WorkingTree {
            root: workspace.root().to_owned(),
            branch: git::branch(workspace),
            head: git::head(workspace),
            clean: changes.is_empty(),
            changes,
        })
    }

    pub fn evidence(&self) -> Result<Evidence> {
        Ok(Evidence { collected_at: Timestamp::now(), inspection: self.inspect()?, working_tree: self.working_tree()? })
    }
}

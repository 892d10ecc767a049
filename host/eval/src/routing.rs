//! The suites that need no model: which skills a task gets.

use std::collections::BTreeMap;
use std::fs;
use std::rc::Rc;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use ues_agents::Role;
use ues_api::Environment;
use ues_api::components::Components;
use ues_api::inspect::Inspector;
use ues_api::skills::{self, Catalog};
use ues_core::RepoPath;
use ues_workspace::{Workspace, files, git};

use crate::Suite;

#[derive(Deserialize)]
struct Case {
    id: String,
    prompt: String,
    #[serde(default)]
    files: BTreeMap<String, String>,
    role: Option<Role>,
    expect: Vec<String>,
    #[serde(default)]
    never: Vec<String>,
}

#[derive(Serialize)]
pub struct Miss {
    pub id: String,
    pub expected: Vec<String>,
    pub picked: Vec<String>,
}

/// Of one file of cases.
#[derive(Serialize)]
pub struct Score {
    pub file: String,
    pub cases: usize,
    pub right: usize,
    /// The cases that picked a skill which they forbid.
    pub forbidden: usize,
    pub misses: Vec<Miss>,
}

impl Suite {
    pub fn is_routing(&self) -> bool {
        let tasks = Self::read::<BTreeMap<String, serde::de::IgnoredAny>>(&self.folder.join("tasks.json"));
        tasks.is_ok_and(|tasks| tasks.iter().all(|task| task.contains_key("expect")))
    }
}

/// Scores each JSON file of the suite.
pub async fn score(environment: &Environment, suite: &Suite, warn: Rc<dyn Fn(&str)>) -> Result<Vec<Score>> {
    let project = tempfile::tempdir()?;
    git::init(project.path())?;
    let (workspace, mut scores) = (Workspace::open(project.path(), &environment.user)?, Vec::new());
    let (components, catalog) =
        (Components::open(environment, project.path(), warn)?, Catalog::load(environment, project.path())?);
    for file in files::entries(&suite.folder).into_iter().filter(|it| it.extension().is_some_and(|it| it == "json")) {
        let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let mut score = Score { file: name, cases: 0, right: 0, forbidden: 0, misses: Vec::new() };
        for Case { id, prompt, files: manifests, role, expect, never } in Suite::read(&file)? {
            let place = |name: &String| {
                RepoPath::within(workspace.root(), name.as_ref())
                    .filter(|it| !it.is_state())
                    .map(|it| workspace.path(&it))
            };
            manifests
                .iter()
                .filter_map(|(name, text)| Some((place(name)?, text)))
                .try_for_each(|(file, text)| files::write_atomic(&file, text.as_bytes()))?;
            let facts = Inspector::new(&workspace)?.facts();
            manifests.keys().filter_map(place).try_for_each(fs::remove_file)?;
            let picked =
                skills::for_task(&components, &catalog, &prompt, role.unwrap_or(Role::Executor), &facts).await?;
            let picked: Vec<String> = picked.into_iter().map(|skill| skill.name).collect();
            let has_one_of = |names: &[String]| names.iter().any(|name| picked.contains(name));
            let (is_right, is_forbidden) =
                (if expect.is_empty() { picked.is_empty() } else { has_one_of(&expect) }, has_one_of(&never));
            (score.cases, score.right, score.forbidden) =
                (score.cases + 1, score.right + usize::from(is_right), score.forbidden + usize::from(is_forbidden));
            score.misses.extend((!is_right || is_forbidden).then_some(Miss { id, expected: expect, picked }));
        }
        scores.push(score);
    }
    workspace.forget();
    Ok(scores)
}

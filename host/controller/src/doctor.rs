//! Whether this machine has what a run needs.

use anyhow::Result;
use serde::Serialize;
use ues_agents::{Pi, Worker};
use ues_workspace::process::Confinement;
use ues_workspace::{Problem, git};

use crate::Environment;
use crate::config::UserConfig;

#[derive(Serialize)]
pub struct Finding {
    pub name: &'static str,
    pub ok: bool,
    pub detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

#[derive(Serialize)]
pub struct Diagnosis {
    pub ok: bool,
    /// `landlock`, or `undo` where changes by read-only roles are found and undone afterwards.
    pub confinement: &'static str,
    pub checks: Vec<Finding>,
}

fn finding(name: &'static str, result: Result<String>) -> Finding {
    match result {
        Ok(detail) => Finding { name, ok: true, detail, hint: None },
        Err(error) => Finding {
            name,
            ok: false,
            detail: format!("{error:#}"),
            hint: error.downcast_ref::<Problem>().map(|problem| problem.hint.clone()),
        },
    }
}

pub async fn diagnose(environment: &Environment, model: Option<String>) -> Diagnosis {
    let usable_model = async {
        let mut worker = Worker::spawn(crate::run::worker_config(environment, std::env::current_dir()?, model, None)?)?;
        let model = worker.model().await;
        worker.shut_down().await;
        model.map(|model| format!("{}, with a window of {} tokens", model.name(), model.context_window))
    };
    let config = UserConfig::load(&environment.user);
    let (confinement, detail) =
        match (config.as_ref().is_ok_and(|config| !config.wants_confinement()), Confinement::available()) {
            (false, true) => {
                ("landlock", "Landlock: commands write only the workspace, a private temp folder and build caches")
            }
            (true, _) => ("undo", "turned off in config.toml; what a read-only role changes is undone and reported"),
            (false, false) => (
                "undo",
                "none, since it needs Linux 6.2 with Landlock; what a read-only role changes is undone and reported",
            ),
        };
    let checks = vec![
        finding("git", git::version()),
        finding("pi", Pi::find().and_then(|pi| pi.version())),
        finding("model", usable_model.await),
        finding("config", config.map(|_| environment.user.config.join("config.toml").display().to_string())),
        finding("confinement", Ok(detail.into())),
    ];
    Diagnosis { ok: checks.iter().all(|check| check.ok), confinement, checks }
}

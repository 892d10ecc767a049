//! Which component serves each kind, and the built-in that stands in when it fails.

mod choice;
pub mod manage;

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result, bail};
pub(crate) use choice::Choices;
use serde::Serialize;
use ues_core::Problem;
use ues_plugins::{Component, Kind, Origin, Registry, Sandbox};
use ues_workspace::process::Cancelled;

use self::choice::Choice;
use crate::Environment;
use crate::config::{ProjectConfig, UserConfig};

/// Who chose a component, from the least say to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Chooser {
    Default,
    User,
    Project,
    Flag,
}

pub struct Components {
    pub sandbox: Sandbox,
    registry: Registry,
    /// The choices that stand: at most one of a kind, but any number of providers.
    chosen: BTreeMap<Kind, Vec<(Chooser, Choice)>>,
    flagged: Vec<Component>,
}

impl Components {
    /// A component that a flag names has to be usable. One that a config file names is looked at when it is needed.
    pub fn open(environment: &Environment, dir: &Path, warn: Rc<dyn Fn(&str)>) -> Result<Self> {
        Self::preferring(environment, dir, &[], warn)
    }

    /// Like `open`, with `preferred` as if flags before the user's own named them.
    pub(crate) fn preferring(
        environment: &Environment,
        dir: &Path,
        preferred: &[(Kind, String)],
        warn: Rc<dyn Fn(&str)>,
    ) -> Result<Self> {
        let Environment { assets, user, supervisor, components: flags, .. } = environment;
        let registry = Registry::open(user, assets.built_ins, dir)?;
        let mut chosen: BTreeMap<Kind, Vec<_>> = BTreeMap::new();
        let layers = [
            (Chooser::User, UserConfig::load(user)?.components),
            (Chooser::Project, ProjectConfig::find(dir, user)?.components),
        ];
        for (chooser, choices) in layers {
            for (kind, choice) in choices.0 {
                let standing = chosen.entry(kind).or_default();
                standing.retain(|_| kind == Kind::CapabilityProvider);
                standing.push((chooser, choice));
            }
        }
        let mut flagged: Vec<Component> = Vec::new();
        for (kind, name) in preferred.iter().chain(flags) {
            let adds = *kind == Kind::CapabilityProvider && name != "builtin";
            if !adds {
                chosen.remove(kind);
                flagged.retain(|earlier| earlier.package.kind != *kind);
            }
            flagged.push(of_kind(
                if name == "builtin" { registry.built_in(*kind)? } else { registry.find(name)? },
                *kind,
            )?);
        }
        Ok(Self { sandbox: Sandbox::new(user, supervisor, dir, warn), registry, chosen, flagged })
    }

    /// The components that are chosen for a kind and can be had, each with its chooser.
    fn selected(&self, kind: Kind) -> Vec<(Chooser, Component)> {
        let configured = self.chosen.get(&kind).into_iter().flatten().filter_map(|(chooser, choice)| {
            let found = choice.resolve(&self.registry, kind).and_then(|component| of_kind(component, kind));
            let warn = |error: &anyhow::Error| {
                self.sandbox.warn(&format!(
                    "the {kind} that {} chooses cannot be used, so the built-in took over: {}",
                    choice.origin.display(),
                    Problem::explain(error)
                ));
            };
            Some((*chooser, found.inspect_err(warn).ok()?))
        });
        let flagged = self.flagged.iter().filter(|it| it.package.kind == kind).map(|it| (Chooser::Flag, it.clone()));
        let mut selected: Vec<(Chooser, Component)> = Vec::new();
        for (chooser, component) in configured.chain(flagged) {
            selected.retain(|(_, earlier)| earlier.package.sha256 != component.package.sha256);
            selected.push((chooser, component));
        }
        selected
    }

    /// The built-in provider, and every chosen one.
    pub(crate) fn providers(&self) -> Result<Vec<Component>> {
        let kind = Kind::CapabilityProvider;
        let chosen = self.selected(kind).into_iter().map(|(_, it)| it).filter(|it| it.origin != Origin::BuiltIn);
        Ok([self.registry.built_in(kind)?].into_iter().chain(chosen).collect())
    }

    pub(crate) async fn ask_built_in<T>(&self, kind: Kind, call: impl AsyncFn(&Component) -> Result<T>) -> Result<T> {
        let built_in = self.registry.built_in(kind)?;
        let answer = call(&built_in).await.with_context(|| format!("the built-in {kind} failed"))?;
        self.sandbox.credit(&built_in);
        Ok(answer)
    }

    /// `None` when the built-in is chosen, or has to take over.
    pub(crate) async fn ask_chosen<T>(
        &self,
        kind: Kind,
        call: impl AsyncFn(&Component) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some((_, component)) = self.selected(kind).pop().filter(|(_, it)| it.origin != Origin::BuiltIn) else {
            return Ok(None);
        };
        match call(&component).await {
            Ok(answer) => {
                self.sandbox.credit(&component);
                Ok(Some(answer))
            }
            Err(error) if error.is::<Cancelled>() => Err(error),
            Err(error) => {
                self.sandbox.warn(&format!("{component} failed, so the built-in took over: {error:#}"));
                Ok(None)
            }
        }
    }

    pub(crate) async fn ask<T>(&self, kind: Kind, call: impl AsyncFn(&Component) -> Result<T>) -> Result<T> {
        match self.ask_chosen(kind, &call).await? {
            Some(answer) => Ok(answer),
            None => self.ask_built_in(kind, &call).await,
        }
    }

    /// The value of an optimisation, or a warning and `None` when it failed.
    pub(crate) fn or_warn<T>(&self, result: Result<T>, consequence: &str) -> Result<Option<T>> {
        match result {
            Err(error) if !error.is::<Cancelled>() => {
                self.sandbox.warn(&format!("{consequence}: {error:#}"));
                Ok(None)
            }
            result => result.map(Some),
        }
    }
}

fn of_kind(component: Component, kind: Kind) -> Result<Component> {
    let actual = component.package.kind;
    if actual != kind {
        let message = format!("`{}` is a {actual}, and not a {kind}", component.name);
        bail!(Problem::new("wrong-kind", message, format!("choose it as the {actual}")));
    }
    Ok(component)
}

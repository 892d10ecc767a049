//! Which component serves each kind, and the built-in that stands in when it fails.

mod choice;
pub mod choosing;
pub mod manage;
pub mod sharing;
mod toolkit;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result, bail};
pub(crate) use choice::Choices;
use serde::Serialize;
use ues_core::{Code, Problem, Reason};
use ues_plugins::{Component, Kind, Origin, Registry, Sandbox};
use ues_workspace::process::Cancelled;

use self::choice::Choice;
pub use self::toolkit::Toolkit;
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
    /// All that the config files say.
    written: Vec<(Kind, Choice)>,
    /// The choices that stand: one of a kind, unless they add up.
    chosen: BTreeMap<Kind, Vec<(Chooser, Choice)>>,
    flagged: Vec<Component>,
    /// The components of each kind that has been looked at.
    found: RefCell<BTreeMap<Kind, Vec<(Chooser, Component)>>>,
}

impl Components {
    /// A component that a flag names has to be usable. One that a config file names is looked at when it is needed.
    pub fn open(environment: &Environment, dir: &Path, warn: Rc<dyn Fn(&str)>) -> Result<Self> {
        Self::with(environment, (dir, &ProjectConfig::find(dir, &environment.user)?), &[], warn)
    }

    /// Like `open`, by this `config`, and with `preferred` as if flags before the user's own named them.
    pub fn with(
        environment: &Environment,
        (dir, config): (&Path, &ProjectConfig),
        preferred: &[(Kind, String)],
        warn: Rc<dyn Fn(&str)>,
    ) -> Result<Self> {
        let Environment { assets, user, supervisor, components: flags, .. } = environment;
        let registry = Registry::open(user, assets.built_ins, dir)?;
        let mut chosen: BTreeMap<Kind, Vec<_>> = BTreeMap::new();
        let layers =
            [(Chooser::User, UserConfig::load(user)?.components), (Chooser::Project, config.components.clone())];
        let written = layers.iter().flat_map(|(_, choices)| choices.0.clone()).collect();
        for (chooser, choices) in layers {
            for (kind, choice) in choices.0 {
                let standing = chosen.entry(kind).or_default();
                standing.retain(|_| kind.adds_up());
                standing.push((chooser, choice));
            }
        }
        let mut flagged: Vec<Component> = Vec::new();
        for (kind, name) in preferred.iter().chain(flags) {
            let adds = kind.adds_up() && name != "builtin";
            if !adds {
                chosen.remove(kind);
                flagged.retain(|earlier| earlier.package.kind != *kind);
            }
            let found = if name == "builtin" { registry.built_in(*kind)? } else { registry.find(name)? };
            let mut component = of_kind(found, *kind)?.set(&toml::Table::new())?;
            component.is_required = kind.bears_on_verdicts();
            flagged.push(component);
        }
        let sandbox = Sandbox::new(user, supervisor, dir, warn);
        Ok(Self { sandbox, registry, written, chosen, flagged, found: RefCell::default() })
    }

    fn choices(&self) -> impl Iterator<Item = (Kind, &Choice)> {
        self.written.iter().map(|(kind, choice)| (*kind, choice))
    }

    /// Looks for the chosen components of a kind. Returns why each that is required cannot be had.
    fn look_for(&self, kind: Kind) -> Vec<Reason> {
        let (mut found, mut missing) = (Vec::<(Chooser, Component)>::new(), Vec::new());
        let configured = self.chosen.get(&kind).into_iter().flatten().filter_map(|(chooser, choice)| {
            let is_required = !choice.optional && (*chooser == Chooser::Project || kind.bears_on_verdicts());
            let error = match choice.resolve(&self.registry, kind) {
                Ok(mut component) => {
                    component.is_required = is_required;
                    return Some((*chooser, component));
                }
                Err(error) => error,
            };
            let unusable = format!("the {kind} that {} chooses cannot be used", choice.origin.display());
            if is_required {
                let hint = error.downcast_ref::<Problem>().map_or("run `ues component sync`", |it| &it.hint);
                missing.push(Code::ComponentMissing.because(format!("{unusable}: {error:#}")).with_hint(hint));
            } else {
                let consequence = if kind.adds_up() { "it is left out" } else { "the built-in took over" };
                self.sandbox.warn(&format!("{unusable}, so {consequence}: {}", Problem::explain(&error)));
            }
            None
        });
        let flagged = self.flagged.iter().filter(|it| it.package.kind == kind).map(|it| (Chooser::Flag, it.clone()));
        for (chooser, mut component) in configured.chain(flagged) {
            component.is_required |= found.iter().any(|(_, it)| it.is_like(&component) && it.is_required);
            found.retain(|(_, earlier)| !earlier.is_like(&component));
            found.push((chooser, component));
        }
        self.found.borrow_mut().insert(kind, found);
        missing
    }

    /// Why nothing can be judged: one reason for each required component that is missing, changed or set wrongly.
    pub fn missing(&self) -> Vec<Reason> {
        self.chosen.keys().flat_map(|kind| self.look_for(*kind)).collect()
    }

    /// The components that are chosen for a kind and can be had, each with its chooser.
    fn selected(&self, kind: Kind) -> Vec<(Chooser, Component)> {
        if !self.found.borrow().contains_key(&kind) {
            self.look_for(kind).iter().for_each(|it| self.sandbox.warn(&format!("{}; {}", it.message, it.hint)));
        }
        self.found.borrow().get(&kind).cloned().unwrap_or_default()
    }

    /// Those of a kind that a run has only because they are chosen.
    pub(crate) fn added(&self, kind: Kind) -> Vec<Component> {
        let chosen = self.selected(kind).into_iter().map(|(_, it)| it);
        chosen.filter(|it| it.origin != Origin::BuiltIn || kind == Kind::Gate).collect()
    }

    pub(crate) fn built_in(&self, kind: Kind) -> Result<Component> {
        self.registry.built_in(kind)
    }

    /// The built-in provider, and every chosen one.
    pub(crate) fn providers(&self) -> Result<Vec<Component>> {
        let kind = Kind::CapabilityProvider;
        Ok([self.built_in(kind)?].into_iter().chain(self.added(kind)).collect())
    }

    /// What a component has answered, or `None` if it failed, which has this `consequence`.
    pub(crate) fn answer<T>(&self, component: &Component, consequence: &str, result: Result<T>) -> Result<Option<T>> {
        match result {
            Ok(answer) => {
                self.sandbox.credit(component);
                Ok(Some(answer))
            }
            Err(error) if error.is::<Cancelled>() => Err(error),
            Err(error) => {
                self.sandbox.blame(component, consequence, &format!("{error:#}"));
                Ok(None)
            }
        }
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
        let Some(component) = self.added(kind).pop() else { return Ok(None) };
        self.answer(&component, "the built-in took over", call(&component).await)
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

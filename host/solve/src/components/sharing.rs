//! `ues component add`, `sync` and `publish`.

use anyhow::{Result, bail};
use serde::Serialize;
use ues_core::{Digest, Problem};
use ues_plugins::sharing::Source;
use ues_plugins::{Component, Kind, Origin};
use ues_workspace::process::Supervisor;

use super::Components;
use super::manage::Inspection;

/// One component that a config pins.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Synced {
    pub name: String,
    pub kind: Kind,
    /// Where it came from, unless it was there already.
    pub fetched_from: Option<String>,
    /// The command that grants what it asks for and lacks.
    pub grant_command: Option<String>,
    /// Why it cannot be had.
    pub error: Option<String>,
    pub optional: bool,
}

#[derive(Serialize)]
pub struct Published {
    pub name: String,
    pub sha256: Digest,
    pub reference: String,
}

impl Components {
    /// A usable component with the hash of the `pin`, and where just it can be had. Nothing is stored.
    async fn obtain(
        &self,
        from: &str,
        pin: Option<Digest>,
        supervisor: &Supervisor,
    ) -> Result<(Component, Option<Source>)> {
        let (component, exact) = match Source::of(from)? {
            Some(source) => {
                source.fetch(supervisor).await.map(|(it, exact)| (self.registry.fetched(&source, it), Some(exact)))?
            }
            None => (self.registry.from_file(from.as_ref())?, None),
        };
        if pin.is_some_and(|pin| pin != component.package.sha256) {
            let message = format!("{from} has the hash {}, and not the one given", component.package.sha256);
            bail!(Problem::new("changed-component", message, "download it again, or ask its author"));
        }
        self.sandbox.check(&component).await.map(|()| (component, exact))
    }

    fn install(
        &mut self,
        (component, source): (Component, Option<Source>),
        name: Option<&str>,
        replace: bool,
    ) -> Result<Component> {
        let added = self.registry.add(&component, name, replace)?;
        source.iter().try_for_each(|source| self.registry.set_source(added.package.sha256, source))?;
        Ok(added)
    }

    pub async fn add(
        &mut self,
        (from, pin): (&str, Option<Digest>),
        name: Option<&str>,
        replace: bool,
        supervisor: &Supervisor,
    ) -> Result<Inspection> {
        let obtained = self.obtain(from, pin, supervisor).await?;
        Ok(self.install(obtained, name, replace)?.into())
    }

    /// Fetches each component that a config pins to a source, and that is not installed. Nothing is granted.
    pub async fn sync(&mut self, supervisor: &Supervisor) -> Result<Vec<Synced>> {
        let mut all = Vec::new();
        for (kind, choice) in Vec::from_iter(self.choices().map(|(kind, choice)| (kind, choice.clone()))) {
            let (name, mut fetched_from) = (choice.subject(), None);
            let found = async {
                let is_there = |sha256| self.registry.with_hash(sha256).is_some_and(|it| it.is_ok());
                if let Some((source, sha256)) = choice.source.as_ref().zip(choice.sha256.filter(|it| !is_there(*it))) {
                    let obtained =
                        self.obtain(&source.parse::<Source>()?.to_string(), Some(sha256), supervisor).await?;
                    // A project never takes a name from what the user has installed.
                    let is_taken = self.registry.is_taken(&name) && self.registry.with_hash(sha256).is_none();
                    let free = if is_taken { format!("{name}-{}", sha256.short()) } else { name.clone() };
                    self.install(obtained, Some(&free), false)?;
                    fetched_from = Some(source.clone());
                }
                choice.resolve(&self.registry, kind)
            };
            let (found, optional) = (found.await, choice.optional);
            supervisor.check_cancelled()?;
            let error = found.as_ref().err().map(Problem::explain);
            if found.as_ref().map_or(true, |it| it.origin != Origin::BuiltIn) {
                let grant_command = found.ok().and_then(|it| Inspection::from(it).grant_command);
                all.push(Synced { name, kind, fetched_from, grant_command, error, optional });
            }
        }
        Ok(all)
    }

    /// Also installs a file, so that `use --project` can say where it is to be had.
    pub async fn publish(&mut self, name_or_file: &str, to: &str, supervisor: &Supervisor) -> Result<Published> {
        let (mut component, to) = (self.find(name_or_file)?, to.parse::<Source>()?);
        self.sandbox.check(&component).await?;
        let (exact, sha256) = (to.publish(&component.package, supervisor).await?, component.package.sha256);
        if component.origin == Origin::File {
            let installed =
                self.registry.with_hash(sha256).unwrap_or_else(|| self.registry.add(&component, None, false));
            component = installed.unwrap_or(component);
        }
        self.registry.set_source(sha256, &exact)?;
        Ok(Published { name: component.name, sha256, reference: exact.to_string() })
    }
}

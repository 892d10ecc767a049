//! What a check's command is given, besides its own words, so that its runner reports.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;
use ues_core::RepoPath;

use super::{Place, Tool, quote};
use crate::{CheckKind, Scope};

/// What is done to a variable.
pub(crate) enum Set {
    To(&'static str, OsString),
    /// Options that go after those that it has.
    Adding(&'static str, String),
    /// A folder that goes before those that it has.
    Before(&'static str, PathBuf),
    /// And one that goes after them.
    After(&'static str, PathBuf),
}

pub fn write_shims(folder: &Path) -> Result<()> {
    for (name, text) in Tool::all().flat_map(|tool| tool.shims) {
        let text = if name.ends_with(".ini") { text.replace('@', &folder.to_string_lossy()) } else { (*text).into() };
        fs::create_dir_all(folder.join(name).parent().unwrap_or(folder))?;
        fs::write(folder.join(name), text)?;
    }
    Ok(())
}

/// The variables for one run.
pub struct Launch(pub Vec<(String, OsString)>);

impl Launch {
    /// `given` says what a variable would otherwise be.
    pub fn prepare(place: &Place, given: &dyn Fn(&str) -> Option<OsString>) -> Result<Self> {
        if place.check.kind != CheckKind::Test {
            return Ok(Self(Vec::new()));
        }
        let orders = place.reports.join("orders");
        fs::write(&orders, serde_json::to_vec(&self::orders(place))?)?;
        let own =
            [("UES_REPORT", place.report()), ("UES_ORDERS", orders), ("UES_PATCHED", place.reports.join("patched"))];
        let own =
            own.into_iter().chain([("UES_SHIMS", place.shims.into())]).map(|(name, path)| Set::To(name, path.into()));
        let traced = [("UES_TRACE_LINES", place.root.into()), ("UES_TRACED", place.reports.join("traced"))];
        let own = own.chain(traced.into_iter().filter(|_| place.traces).map(|(name, path)| Set::To(name, path.into())));
        let sets = own.chain(Tool::all().flat_map(|tool| (tool.variables)(place))).chain(wrappers(place, given)?);
        let folders = |name| Vec::from_iter(given(name).iter().flat_map(std::env::split_paths));
        let set = |set| {
            Ok(match set {
                Set::To(name, value) => (name.into(), value),
                Set::Adding(name, words) => (
                    name.into(),
                    format!("{} {words}", given(name).unwrap_or_default().to_string_lossy()).trim().into(),
                ),
                Set::Before(name, first) => {
                    (name.into(), std::env::join_paths([first].into_iter().chain(folders(name)))?)
                }
                // An empty entry stands for the tool's own default.
                Set::After(name, last) => {
                    let earlier = Some(folders(name)).filter(|it| !it.is_empty()).unwrap_or(vec![PathBuf::new()]);
                    (name.into(), std::env::join_paths(earlier.into_iter().chain([last]))?)
                }
            })
        };
        sets.map(set).collect::<Result<_>>().map(Self)
    }
}

/// Tells a shim which tests to run. One that takes no notice runs them all, which is only slower.
fn orders(Place { root, check, scope, skipped, tree, .. }: &Place) -> serde_json::Value {
    let real = |file: &RepoPath| file.under(root).to_string_lossy().into_owned();
    let known: Vec<&RepoPath> = tree.files().filter(|file| check.owns(file)).collect();
    let files = scope.files().map(|files| Vec::from_iter(files.into_iter().map(real)));
    let names = match scope {
        Scope::Tests(tests) => Some(Vec::from_iter(tests.iter().filter_map(|test| test.name.split('[').next()))),
        _ => None,
    };
    let found = known.iter().filter(|file| scope.covers(Some(file))).map(|file| real(file));
    json!({
        "files": files,
        "names": names,
        "known": Vec::from_iter(known.iter().map(|file| real(file))),
        "found": (check.can_narrow() && !check.runner.has_arguments()).then(|| Vec::from_iter(found)),
        "excluded": Vec::from_iter(check.excluded.iter().map(real)),
        "skipped": Vec::from_iter(skipped.iter().map(|test| (test.file.as_ref().map(real), &test.name))),
    })
}

/// A command may set a variable of ours anew, as in `PYTHONPATH=src pytest`. A wrapper on PATH puts ours back.
fn wrappers(place: &Place, given: &dyn Fn(&str) -> Option<OsString>) -> Result<Option<Set>> {
    let (runner, folder) = (&place.check.runner, place.reports.join("bin"));
    let is_plain = runner.is_known() && !runner.steps.iter().any(|step| step.contains('='));
    let is_needed =
        |tool: &&Tool| !is_plain || tool.shims.is_empty() && runner.tools().any(|it| it.calls == tool.calls);
    let path = given("PATH");
    for (program, mend) in Tool::all().filter(is_needed).flat_map(|tool| tool.wrappers) {
        if cfg!(unix) && which::which_in(program, path.as_ref(), place.files).is_ok() {
            let ours = quote(&folder.to_string_lossy());
            let start = format!("exec \"$(PATH=${{PATH##*{ours}:}} command -v {program})\" \"$@\"");
            fs::create_dir_all(&folder)?;
            write_program(&folder.join(program), &format!("#!/bin/sh\n{mend}\n{start}\n"))?;
        }
    }
    Ok(folder.exists().then_some(Set::Before("PATH", folder)))
}

fn write_program(path: &Path, text: &str) -> std::io::Result<()> {
    fs::write(path, text)?;
    #[cfg(unix)]
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    Ok(())
}

//! `read`, `edit` and `write`.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use ues_agents::Replacement;
use ues_context::edit;
use ues_core::{Problem, RepoPath, text};
use ues_lang::words;
use ues_workspace::files;
use ues_workspace::secrets::PLACEHOLDER;

use super::Tools;

/// Limit: Models | A file that a model reads or edits | {bytes} | A tool error
const MAX_EDITED_BYTES: u64 = 16 << 20;

/// A file that a tool may use.
pub(super) struct Admitted {
    /// Where the model takes it to be.
    pub real: PathBuf,
    pub on_host: PathBuf,
}

/// As much as Pi's `read` shows at once.
const READ_LINES: usize = 2000;
const READ_BYTES: usize = 50 << 10;

/// Refuses a new text that has lost code, or that no longer parses.
pub(super) fn check(path: &str, before: &str, after: &str) -> Result<()> {
    if let Some(comment) = edit::omission(before, after) {
        bail!(
            "Nothing was changed. `{comment}` would take the place of code. Change only the lines that differ, with edit."
        );
    }
    edit::syntax_fault(path, before, after)
        .map_or(Ok(()), |fault| bail!("Nothing was changed. That would make {fault}"))
}

/// A file whose line breaks were escaped once too often, as it was meant.
fn unescaped(content: &str) -> Option<String> {
    let is_escaped = !content.contains('\n') && content.ends_with("\\n");
    let quoted = format!("\"{}\"", content.replace("\\\"", "\"").replace('"', "\\\""));
    is_escaped.then(|| serde_json::from_str(&quoted).unwrap_or_else(|_| content.replace("\\n", "\n")))
}

impl Tools<'_> {
    /// The file that a model means. It may start from the project's root, or compose a name that is stored apart.
    fn meant(&self, path: &str) -> PathBuf {
        let (workspace, tree) = (&self.services.workspace, self.workbench.shown());
        let (root, focus) = (workspace.root(), workspace.focus());
        let as_written = workspace.path(focus).join(path);
        let Some(mut inside) = RepoPath::within(root, &as_written) else { return as_written };
        if let Some(rooted) = RepoPath::within(root, &root.join(path)).filter(|it| it.is_in(focus) && !focus.is_root())
            && !tree.has_folder(&focus.join(focus.as_str()))
        {
            inside = rooted;
        } else if path.is_ascii() {
            return as_written;
        }
        let is_twin = |it: &&RepoPath| words::composed(it.as_str()) == words::composed(inside.as_str());
        let twin = (!tree.has_file(inside.as_str())).then(|| tree.files().find(is_twin)).flatten();
        twin.unwrap_or(&inside).under(root)
    }

    /// Where `path` leads, if a file tool may go there.
    fn admit(&self, path: &str, writing: bool) -> Result<Admitted> {
        let (workspace, view) = (&self.services.workspace, self.workbench.view()?);
        let home = path.strip_prefix("~/").map(|rest| workspace.user().home.join(rest));
        let real = view.paths().resolve(&home.unwrap_or_else(|| self.meant(path)));
        let Some(inside) = RepoPath::within(workspace.root(), &real) else {
            let in_scratch = RepoPath::within(&self.workbench.scratch().open(), &real);
            return in_scratch
                .map(|_| Admitted { on_host: real.clone(), real })
                .ok_or_else(|| anyhow!("{path} is outside the project. Use a path inside it.{}", self.nearest(path)));
        };
        let real = inside.under(workspace.root());
        let is_installed = inside.as_str().split('/').any(|part| matches!(part, "node_modules" | "site-packages"));
        ensure!(
            !writing || !(inside.is_state() || is_installed),
            "{inside} is an installed package, or Git's or UES's own state, and is not to be edited."
        );
        ensure!(
            !writing || self.area.as_ref().is_some_and(|area| real.starts_with(area)),
            "{inside} is outside the folder that this role may change."
        );
        ensure!(
            !writing || !view.is_veiled(&inside),
            "{inside} holds secrets, and only the user edits it. Say in your answer what it needs."
        );
        Ok(Admitted { on_host: view.paths().reach(&real), real })
    }

    /// The real paths that are most like one that a model made up.
    fn nearest(&self, path: &str) -> String {
        let workspace = &self.services.workspace;
        let tree = self.workbench.shown();
        let wanted = RepoPath::new(text::clip(&path.replace('\\', "/").to_lowercase(), 300));
        let likeness = |real: &RepoPath| {
            2.0 * strsim::jaro_winkler(&real.stem().to_lowercase(), wanted.stem())
                + strsim::sorensen_dice(&real.as_str().to_lowercase(), wanted.as_str())
        };
        let mut ranked: Vec<(f64, &RepoPath)> =
            tree.files().filter(|real| !real.is_secret()).map(|real| (likeness(real), real)).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let names: Vec<String> = ranked.iter().take(3).map(|(_, real)| real.seen_from(workspace.focus())).collect();
        if names.is_empty() { String::new() } else { format!(" The nearest real files: {}", names.join(", ")) }
    }

    /// Like `admit`, for a file that has to be there.
    pub(super) fn existing(&self, path: &str, writing: bool) -> Result<Admitted> {
        let file = self.admit(path, writing)?;
        ensure!(file.on_host.exists(), "{path} does not exist.{}", self.nearest(path));
        ensure!(file.on_host.is_file(), "{path} is not a file. List a folder with bash.");
        Ok(file)
    }

    /// The file that Pi is to read for `path`: that itself, or if it has a secret's value in it, a masked copy.
    pub(super) fn readable(&mut self, path: &str, offset: Option<f64>, limit: Option<f64>) -> Result<String> {
        let mut file = self.existing(path, false)?.on_host;
        let text = files::read_text(&file, MAX_EDITED_BYTES).unwrap_or_default();
        let masked = self.secrets().mask(&text);
        let lines = masked.split_inclusive('\n').skip((offset.unwrap_or(1.0) as usize).saturating_sub(1));
        let lines: String = lines.take(limit.map_or(READ_LINES, |limit| READ_LINES.min(limit as usize))).collect();
        self.workbench.seen += &text::clip(&lines, READ_BYTES);
        if masked != text {
            file = self.workbench.scratch().shown().join(file.file_name().unwrap_or_default());
            files::write_atomic(&file, masked.as_bytes())?;
        }
        Ok(file.to_string_lossy().into_owned())
    }

    /// A file's text, as the model sees it.
    pub(super) fn text(&self, path: &str, writing: bool) -> Result<(Admitted, String)> {
        let file = self.existing(path, writing)?;
        let text = files::read_text(&file.on_host, MAX_EDITED_BYTES);
        let named = |error| anyhow!(Problem::explain(&error).replace(&*file.on_host.to_string_lossy(), path));
        text.map_err(named).map(|text| (file, self.secrets().mask(&text)))
    }

    /// The model works on plain text, and the file keeps its own encoding and line endings.
    pub(super) fn save(&mut self, Admitted { real, on_host }: &Admitted, content: &str) -> Result<()> {
        let old = fs::read(on_host).unwrap_or_default();
        let before = text::plain(&old);
        let content = &self.secrets().unmask(before.as_deref().unwrap_or_default(), content);
        if content.matches(PLACEHOLDER).count() > before.as_ref().map_or(0, |it| it.matches(PLACEHOLDER).count()) {
            bail!("{PLACEHOLDER} is a mask for a secret. Leave each line that has it as it is. Nothing was written.");
        }
        let bytes = match before.filter(|before| !before.is_empty()) {
            Some(_) => ues_core::rewritten(&old, &content.trim_start_matches('\u{feff}').replace("\r\n", "\n")),
            None => Some(content.as_bytes().into()),
        };
        let bytes = bytes.context(
            "The file is not in UTF-8, so its characters beyond ASCII cannot change. Nothing was written. Use escapes.",
        )?;
        let written = on_host.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(on_host, bytes));
        written.with_context(|| format!("{} cannot be written", real.display()))
    }

    pub(super) fn edit(&mut self, path: &str, edits: &[Replacement]) -> Result<String> {
        let (file, before) = self.text(path, true)?;
        let replace =
            |text: String, it: &Replacement| edit::replace(&text, &it.old_text.replace("\r\n", "\n"), &it.new_text);
        let after =
            edits.iter().try_fold(before.clone(), replace).map_err(|why| anyhow!("Nothing was changed. {why}"))?;
        ensure!(after != before, "Nothing was changed, since newText is the same as oldText.");
        check(path, &before, &after)?;
        self.save(&file, &after)?;
        self.workbench.seen.extend(edits.iter().map(|it| it.new_text.as_str()));
        Ok("Edited.".into())
    }

    pub(super) fn write(&mut self, path: &str, content: &str) -> Result<String> {
        let file = self.admit(path, true)?;
        ensure!(file.on_host.is_file() || !file.on_host.exists(), "{path} is not a file.");
        let before = self.secrets().mask(&files::read_text(&file.on_host, MAX_EDITED_BYTES).unwrap_or_default());
        let is_empty = file.on_host.metadata().map_or(true, |meta| meta.len() == 0);
        let content = &unescaped(content).unwrap_or(content.into());
        let (kept, seen): (HashSet<&str>, _) = (content.lines().map(str::trim).collect(), &self.workbench.seen);
        let is_known = |line: &str| kept.contains(line) || seen.contains(line) || self.opening.contains(line);
        ensure!(
            is_empty || !before.is_empty() && before.lines().map(str::trim).all(is_known),
            "{path} exists, and you have not read all of it. Read it first, or change a part of it with edit."
        );
        check(path, &before, content)?;
        self.save(&file, content)?;
        self.workbench.seen += content;
        Ok("Written.".into())
    }
}

//! `ues_code` and `ues_code_edit`: search, anchored reads and edits, diagnostics and documents, for a child.

use std::path::Path;

use anyhow::{Result, anyhow, bail};
use ues_agents::{CodeEdit, CodeQuery};
use ues_context::edit::{self, Edit, Placement};
use ues_context::{Corpus, History, diagnostics, rank};
use ues_core::{Digest, RepoPath};

use super::Tools;
use super::evidence::given;
use crate::documents::{Documents, TIERS};

const HITS: usize = 12;
const READ_LINES: usize = 200;
/// Limit: Models | Lines in one read of `ues_code` | {} | Cut
const MAX_READ_LINES: usize = 400;

fn needed<'a>(field: &'a Option<String>, name: &str) -> Result<&'a str> {
    given(field).ok_or_else(|| anyhow!("This action needs `{name}`."))
}

impl Tools<'_> {
    /// The tree as the child has left it.
    fn corpus(&self) -> Result<Corpus> {
        let contents = self.workbench.commands.store().contents();
        Corpus::indexed(&self.services.workspace, self.workbench.shown().clone(), contents)
    }

    pub(super) async fn answer_code_query(&mut self, query: &CodeQuery) -> Result<String> {
        let room = query
            .max_bytes
            .filter(|bytes| *bytes >= 1.0)
            .map_or(self.output_bytes, |bytes| (bytes as usize).min(self.output_bytes * 3));
        let documents = Documents {
            store: &self.services.store,
            supervisor: &self.services.environment.supervisor,
            user: self.services.workspace.user(),
        };
        let stored = || documents.open(needed(&query.r#ref, "ref")?.parse()?);
        Ok(match query.action.as_str() {
            "status" => format!("{} files are indexed.", self.corpus()?.index().summary().files),
            "search" => ues_core::text::clip(&self.search(query)?, room),
            "read" => {
                let (_, text) = self.text(needed(&query.file, "file")?, false)?;
                let first = (query.start_line.unwrap_or(1.0) as usize).saturating_sub(1).min(text.len());
                let end =
                    query.end_line.map(|end| end as usize).filter(|end| *end > first).unwrap_or(first + READ_LINES);
                let view = edit::view(&text, first..end.min(first + MAX_READ_LINES), room * 2, edit::anchored);
                let more = format!("[{} lines in all. Go on with startLine {}.]", view.total_lines, view.end_line + 1);
                Some(view.text + if view.end_line < view.total_lines { &more } else { "" })
                    .filter(|it| !it.is_empty())
                    .unwrap_or("The file is empty.".into())
            }
            "diagnostics" => {
                let (path, text) = self.text(needed(&query.file, "file")?, false)?;
                self.diagnose(&path.real, &text).await?
            }
            "document" => {
                let path = self.existing(needed(&query.file, "file")?, false)?;
                let extract =
                    documents.ingest(&path.on_host).await?.extract(given(&query.query).unwrap_or_default(), TIERS[0]);
                let rest = if extract.complete {
                    String::new()
                } else {
                    format!("\n[Extracts. context-search and context-expand read more of ref {}]", extract.context_ref)
                };
                extract.summary + &rest
            }
            "context-expand" => {
                stored()?
                    .extract("", if query.max_bytes.is_some() { room.min(TIERS[2]) } else { room.min(TIERS[1]) })
                    .summary
            }
            "context-search" => Some(stored()?.search(needed(&query.query, "query")?, room.min(TIERS[1])).summary)
                .filter(|it| !it.is_empty())
                .unwrap_or("Nothing was found.".into()),
            _ => {
                bail!("The actions are search, read, diagnostics, document, context-search, context-expand and status.")
            }
        })
    }

    fn search(&mut self, query: &CodeQuery) -> Result<String> {
        let corpus = self.corpus()?;
        let name = |path: &RepoPath| path.seen_from(corpus.workspace().focus());
        let lines: Vec<String> = match given(&query.structural_pattern) {
            Some(pattern) => {
                let found = corpus.find_shape(pattern, given(&query.language), 40)?.matches;
                found.iter().map(|it| format!("{}:{}: {}", name(&it.path), it.line, it.preview)).collect()
            }
            None => {
                let hits = rank(&corpus, needed(&query.query, "query")?, &History::default(), &[], HITS)?.results;
                let line = |hit: &ues_context::Hit| match hit.definitions.first() {
                    Some(best) => format!("{}:{}: {}", name(&hit.path), best.line, best.preview),
                    None => name(&hit.path),
                };
                hits.iter().map(line).collect()
            }
        };
        Ok(if lines.is_empty() { "Nothing was found.".into() } else { lines.join("\n") })
    }

    async fn diagnose(&mut self, path: &Path, text: &str) -> Result<String> {
        let workspace = &self.services.workspace;
        let inside = RepoPath::within(workspace.root(), path).unwrap_or_default();
        let (view, commands) = (self.workbench.view()?, &self.workbench.commands);
        let job = |job| commands.confined(view, job, self.workbench.scratch());
        let line = |it: &diagnostics::Diagnostic| {
            format!("line {}: {}: {}", it.line, if it.is_error { "error" } else { "warning" }, it.message)
        };
        Ok(match diagnostics::diagnose(commands.supervisor(), workspace.root(), &job, &inside, text).await? {
            Some(found) if found.is_empty() => "The language server finds nothing wrong.".into(),
            Some(found) => found.iter().map(line).collect::<Vec<_>>().join("\n"),
            None => {
                let syntax = edit::syntax_fault(inside.as_str(), "", text)
                    .map(|fault| format!(" It has {fault}"))
                    .unwrap_or_default();
                format!("available: false. No language server for this file is installed.{syntax}")
            }
        })
    }

    pub(super) async fn apply_code_edit(&mut self, request: &CodeEdit) -> Result<String> {
        let (path, before) = self.text(&request.file, true)?;
        let edit = |it: &ues_agents::AnchoredEdit| {
            let placement = match given(&it.insert) {
                None => Placement::Replace,
                Some("before") => Placement::Before,
                Some("after") => Placement::After,
                Some(_) => bail!("`insert` is before or after. Leave it out to replace."),
            };
            Ok(Edit {
                anchor: it.anchor.clone(),
                end_anchor: it.end_anchor.clone(),
                placement,
                text: it.replacement.clone(),
            })
        };
        let edits = request.edits.iter().map(edit).collect::<Result<Vec<_>>>()?;
        let (after, new) =
            edit::apply(&before, &edits).map_err(|why| anyhow!("{}\nNothing was changed.", why.trim_end()))?;
        super::files::check(&request.file, &before, &after)?;
        if !request.dry_run {
            self.save(&path, &after)?;
        }
        let around = new.iter().map(|lines| lines.start.saturating_sub(1)..lines.end + 1);
        let shown: String =
            around.map(|lines| edit::view(&after, lines, self.output_bytes / new.len(), edit::anchored).text).collect();
        let found = if request.diagnostics { self.diagnose(&path.real, &after).await? } else { String::new() };
        let done = if request.dry_run { "Not applied, as asked" } else { "Applied" };
        Ok(format!("{done} ({} to {}):\n{shown}{found}", Digest::of(&before).short(), Digest::of(&after).short())
            .trim_end()
            .to_owned())
    }
}

//! Shows a site to the model, and fits what comes back into the file.

use std::collections::HashMap;

use ues_context::Site;
use ues_core::lines;
use ues_lang::{Definition, DefinitionKind, Source};

/// A site as the model sees it: at the left margin, and without what it would only have to copy.
pub struct Shown {
    pub code: String,
    /// The function's docstring, when that was taken out.
    pub doc: String,
    /// `code` as it is indented in the file.
    in_place: String,
}

pub fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

impl Shown {
    pub fn of(site: &Site, without_doc: bool) -> Self {
        let mut lines: Vec<&str> = site.text.lines().collect();
        let is_quote =
            |line: &str| ["\"\"\"", "r\"\"\"", "'''"].iter().any(|quote| line.trim_start().starts_with(quote));
        let opens = (1..lines.len())
            .find(|at| lines[at - 1].trim_end().ends_with(':'))
            .filter(|at| without_doc && !site.whole_file && is_quote(lines[*at]));
        let quotes = |lines: &[&str]| {
            lines.iter().map(|line| line.matches("\"\"\"").count() + line.matches("'''").count()).sum::<usize>()
        };
        let docstring = opens
            .and_then(|first| Some(first..=(first..lines.len() - 1).find(|last| quotes(&lines[first..=*last]) >= 2)?));
        let doc: Vec<&str> = docstring
            .map(|range| lines.drain(range).map(|line| line.trim().trim_matches(['"', '\''])).collect())
            .unwrap_or_default();
        let margin = lines
            .iter()
            .filter(|line| !line.trim().is_empty())
            .map(|line| indent(line))
            .min_by_key(|indent| indent.len())
            .unwrap_or_default();
        Self {
            code: lines.iter().map(|line| format!("{}\n", line.strip_prefix(margin).unwrap_or(line))).collect(),
            doc: doc.join("\n").trim().to_owned(),
            in_place: lines.iter().map(|line| format!("{line}\n")).collect(),
        }
    }

    /// The code's signature or first line, with its decorators. A reply that is begun with it cannot wander off.
    pub fn lead(&self) -> String {
        let start = self.code.lines().take_while(|line| line.starts_with(['@', '#']) || line.trim().is_empty()).count();
        let is_signature =
            self.code.lines().nth(start).is_some_and(|line| line.contains("def ") && !line.contains(')'));
        let rest = self.code.lines().skip(start).position(|line| line.ends_with(':')).filter(|_| is_signature);
        let length = start + rest.unwrap_or(0) + 1;
        if length < self.code.lines().count() {
            self.code.split_inclusive('\n').take(length).collect()
        } else {
            String::new()
        }
    }

    /// `reply` with the `lead` that it continues, unless it has started afresh.
    pub fn completed(&self, reply: &str, lead: &str) -> String {
        let Some(last) = lead.lines().last() else { return reply.to_owned() };
        let next = &self.code[lead.len()..];
        // The prefill has left out the lead's line break.
        let reply = reply.trim_start_matches(' ').strip_prefix('\n').unwrap_or(reply);
        let first_word = |text: &str| text.split_whitespace().next().unwrap_or_default().to_owned();
        let defines = ["def", "async", "class", "function", "export", "import", "from", "fn", "pub", "func"]
            .contains(&first_word(reply).as_str());
        let leaves_block = next.starts_with([' ', '\t'])
            && indent(reply).is_empty()
            && defines
            && first_word(reply) != first_word(next);
        if reply.is_empty() || leaves_block || reply.lines().any(|line| line.trim() == last.trim()) {
            return reply.to_owned();
        }
        // Servers strip the blank space that a reply starts with, and the model may then go on at that margin.
        let (gap, margin) = indent(next).split_at(indent(next).trim_end_matches([' ', '\t']).len());
        let moved = |is_moved: &dyn Fn(usize, &str) -> bool| -> String {
            let line = |(at, line): (usize, &str)| {
                format!("{}{line}\n", if is_moved(at, line) && !line.is_empty() { margin } else { "" })
            };
            format!("{lead}{gap}{}", reply.lines().enumerate().map(line).collect::<String>().trim_end())
        };
        if !indent(reply).is_empty() {
            return moved(&|_, _| false);
        }
        let is_at_margin = |line: &str| indent(line).is_empty() && !line.starts_with(['}', ')']);
        let readings = [
            moved(&|at, _| at == 0),
            moved(&|_, line| line != "}" || reply.matches('{').count() == reply.matches('}').count()),
            moved(&|_, line| is_at_margin(line)),
        ];
        let fits = |line: &str| self.code.lines().any(|own| own == line);
        let strangers = |code: &String| {
            code.lines().filter(|line| !fits(line)).map(|line| 1 + usize::from(is_at_margin(line))).sum::<usize>()
        };
        readings.into_iter().min_by_key(strangers).unwrap_or_default()
    }

    /// The file with `reply` in the site's place. `None` when the reply holds no version of the site.
    pub fn splice(&self, site: &Site, file: &str, reply: &str, is_cut_off: bool) -> Option<String> {
        let lines: Vec<&str> = file.split_inclusive('\n').collect();
        let (head, tail) = (lines.get(..site.lines.start)?.concat(), lines.get(site.lines.end..)?.concat());
        if reply.trim().is_empty() || lines.get(site.lines.clone())?.concat() != site.text {
            return None;
        }
        let reply = format!("{reply}\n");
        let (code, imports) = match Source::parse(site.path.as_str(), &reply) {
            Some(parsed) if site.whole_file => (self.whole_file(site, &parsed, is_cut_off)?, String::new()),
            Some(parsed) if site.name.is_some() => self.definition(site, file, &parsed, is_cut_off)?,
            _ if is_cut_off => return None,
            _ => (reply, String::new()),
        };
        let merged = match site.text.is_empty() {
            true => format!("{}{code}", if site.path.extension() == "py" { "\n\n" } else { "\n" }),
            false => self.merged(site, &code)?,
        };
        let after_imports = Source::parse(site.path.as_str(), &head).and_then(|source| {
            source
                .imports()
                .into_iter()
                .map(|import| import.line)
                .rfind(|line| lines[*line].starts_with(['i', 'f', 'u', 'c']))
        });
        let at: usize = lines[..after_imports.unwrap_or(site.lines.start * usize::from(indent(&site.text).is_empty()))]
            .iter()
            .map(|line| line.len())
            .sum();
        Some([&head[..at], &imports, &head[at..], &merged, &tail].concat())
    }

    /// `code` with the site's indentation, and with what the model was not shown.
    fn merged(&self, site: &Site, code: &str) -> Option<String> {
        let code = reindent(code, &self.in_place);
        let original = format!("{}\n", site.text.strip_suffix('\n').unwrap_or(&site.text));
        let mut merged = lines::merge(self.in_place.as_bytes(), original.as_bytes(), code.as_bytes());
        merged.truncate(merged.len().saturating_sub(usize::from(!site.text.ends_with('\n'))));
        String::from_utf8(merged).ok()
    }

    /// The site's definition out of a reply, with the helpers and imports that the model wrote for it.
    fn definition(&self, site: &Site, file: &str, reply: &Source, is_cut_off: bool) -> Option<(String, String)> {
        let name = site.name.as_deref()?.rsplit('.').next()?;
        let definitions = reply.definitions();
        let Some(own) = definitions.iter().find(|definition| definition.name == name) else {
            // A method does not parse outside its class, so it is taken as it is.
            return (!is_cut_off && reply.text.contains(name)).then(|| (reply.text.clone(), String::new()));
        };
        if is_cut_off && own.lines.end >= reply.text.lines().count() {
            return None;
        }
        let is_helper = |other: &&Definition| {
            other.kind == DefinitionKind::Function
                && !other.nested
                && other.name != name
                && own.uses.contains(&other.name)
                && !file.contains(&other.name)
                && indent(&site.text).is_empty()
        };
        let helpers: String =
            definitions.iter().filter(is_helper).map(|helper| format!("{}\n", excerpt(reply, helper))).collect();
        let imports = reply.imports().into_iter().filter(|import| {
            !own.lines.contains(&import.line)
                && import.locals.iter().any(|local| own.uses.contains(local) && !file.contains(local))
        });
        let imports = imports
            .filter_map(|import| reply.text.lines().nth(import.line))
            .map(|line| format!("{}\n", line.trim()))
            .collect();
        // The model may leave out the decorators.
        let decorators = self
            .code
            .lines()
            .take_while(|line| line.starts_with(['@', '#']) && !excerpt(reply, own).contains(line.trim()));
        Some((
            helpers
                + &decorators.map(|line| format!("{}{line}\n", indent(&excerpt(reply, own)))).collect::<String>()
                + &excerpt(reply, own),
            imports,
        ))
    }

    /// A whole file out of a reply, without the tests and examples that a model likes to add, and with what it left out.
    fn whole_file(&self, site: &Site, reply: &Source, is_cut_off: bool) -> Option<String> {
        let original = Source::parse(site.path.as_str(), &self.code)?;
        let (old, new) = (original.definitions(), reply.definitions());
        let is_test_file = ues_lang::is_test_file(site.path.as_str());
        let is_wanted = |definition: &&Definition| {
            is_test_file
                || !(definition.kind == DefinitionKind::Test
                    || definition.name.starts_with("Test")
                    || definition.kind == DefinitionKind::Value && !old.iter().any(|old| old.name == definition.name))
        };
        let last = new
            .iter()
            .filter(is_wanted)
            .filter(|definition| {
                !new.iter().any(|outer| !is_wanted(&outer) && outer.lines.contains(&definition.lines.start))
            })
            .map(|definition| definition.lines.end)
            .max();
        let Some(last) = last else { return (!is_cut_off && old.is_empty()).then(|| reply.text.clone()) };
        if is_cut_off && last >= reply.text.lines().count() {
            return None;
        }
        let same = |a: &Definition, b: &Definition| a.qualified_name() == b.qualified_name();
        if old.iter().all(|old| new.iter().any(|new| same(old, new))) {
            let epilogue = self
                .code
                .split_inclusive('\n')
                .skip(old.iter().map(|definition| definition.lines.end).max().unwrap_or(usize::MAX));
            let rest = reply.text.split_inclusive('\n').skip(last).collect::<String>();
            let epilogue = match epilogue.collect::<String>() {
                _ if rest.contains("exports") || rest.contains("export ") => rest,
                own => version_of(&own, &rest).filter(|_| !is_cut_off).unwrap_or(own),
            };
            return Some(reply.text.split_inclusive('\n').take(last).collect::<String>() + &epilogue);
        }
        // It sent only the definitions that it changed or added.
        let mut lines: Vec<String> = self.code.split_inclusive('\n').map(String::from).collect();
        for definition in new
            .iter()
            .filter(is_wanted)
            .filter(|definition| !definition.nested && definition.kind != DefinitionKind::Class)
        {
            match old.iter().find(|old| old.name == definition.name) {
                Some(old) => {
                    let text = reindent(&excerpt(reply, definition), &excerpt(&original, old));
                    lines.get_mut(old.lines.clone())?.fill(String::new());
                    lines[old.lines.start] = text;
                }
                None if definition.owners.is_empty() => lines.push(format!("\n\n{}", excerpt(reply, definition))),
                None => {}
            }
        }
        Some(lines.concat())
    }
}

/// The start of `reply` that is its version of a script's own statements, which end as they do.
fn version_of(statements: &str, reply: &str) -> Option<String> {
    let last = statements.lines().rfind(|line| !line.trim().is_empty())?;
    let likeness = reply.lines().map(|line| strsim::normalized_levenshtein(line, last)).enumerate();
    let (end, _) = likeness.filter(|(_, it)| *it > 0.6).max_by(|a, b| a.1.total_cmp(&b.1))?;
    Some(reply.split_inclusive('\n').take(end + 1).collect())
}

fn excerpt(source: &Source, definition: &Definition) -> String {
    source.text.split_inclusive('\n').skip(definition.lines.start).take(definition.lines.len()).collect()
}

/// Gives `code` the indentation of `original`, as learnt from the lines that they share.
fn reindent(code: &str, original: &str) -> String {
    let mut votes: HashMap<&str, HashMap<&str, usize>> = HashMap::new();
    let first = |text| str::lines(text).find(|line| !line.trim().is_empty()).map_or("", indent);
    *votes.entry(first(code)).or_default().entry(first(original)).or_default() += 1;
    for line in code.lines().filter(|line| !line.trim().is_empty()) {
        if let [twin] = original.lines().filter(|other| other.trim() == line.trim()).collect::<Vec<_>>()[..] {
            *votes.entry(indent(line)).or_default().entry(indent(twin)).or_default() += 1;
        }
    }
    let learnt: Vec<(&str, &str)> = votes
        .iter()
        .filter_map(|(from, to)| {
            Some((*from, *to.iter().max_by_key(|(to, count)| (**count, to.len() == from.len(), **to))?.0))
        })
        .collect();
    let uses_tabs = original.lines().any(|line| line.starts_with('\t'));
    let moved = |line: &str| {
        let (from, to) = learnt
            .iter()
            .filter(|(from, _)| indent(line).starts_with(from))
            .max_by_key(|(from, _)| from.len())
            .copied()
            .unwrap_or_default();
        let deeper = &indent(line)[from.len()..];
        let deeper =
            if uses_tabs && !deeper.contains('\t') { "\t".repeat(deeper.len().div_ceil(4)) } else { deeper.to_owned() };
        if line.trim().is_empty() { "\n".to_owned() } else { format!("{to}{deeper}{}\n", line.trim()) }
    };
    code.lines().map(moved).collect()
}

#[cfg(test)]
mod tests {
    use ues_core::RepoPath;

    use super::*;

    const FILE: &str = "import os\n\nclass Cart:\n    @cached\n    def total(self):\n        \"\"\"The sum.\n        \"\"\"\n        n = 0\n        return n - 1\n\ndef count():\n    return 2\n";

    fn splice(lines: std::ops::Range<usize>, reply: &str) -> Option<String> {
        let text = FILE.split_inclusive('\n').skip(lines.start).take(lines.len()).collect();
        let site = Site {
            path: RepoPath::new("a.py"),
            whole_file: lines.start == 0,
            lines,
            name: Some("Cart.total".into()),
            text,
            ..Site::default()
        };
        Shown::of(&site, true).splice(&site, FILE, reply, false)
    }

    #[test]
    fn a_method_gets_its_indentation_decorator_and_docstring_back() {
        let reply = "def total(self):\n     n = 0\n     return n + 1\n\nprint(total(None))";
        assert_eq!(splice(3..9, reply).unwrap(), FILE.replace("n - 1", "n + 1"));
    }

    #[test]
    fn an_import_that_the_model_needs_joins_the_files_own() {
        let spliced =
            splice(3..9, "import math\nimport re\ndef total(self):\n    n = 0\n    return math.ceil(n)").unwrap();
        assert_eq!(spliced, format!("import math\n{}", FILE.replace("n - 1", "math.ceil(n)")));
    }

    #[test]
    fn a_whole_file_keeps_what_the_reply_left_out_and_drops_the_tests_that_it_added() {
        let fixed = FILE.replace("return 2", "return 3");
        assert_eq!(splice(0..12, "def count():\n    return 3").unwrap(), fixed);
        assert_eq!(
            splice(0..12, &format!("{fixed}\ndef test_count():\n    assert count() == 3\n\ntest_count()")).unwrap(),
            fixed
        );
    }

    #[test]
    fn a_scripts_own_statements_can_change_and_the_models_examples_are_still_dropped() {
        let file = "def count():\n    return 2\n\nprint(cuont())\n";
        let path = RepoPath::new("a.py");
        let site = Site { path, whole_file: true, lines: 0..4, text: file.into(), ..Site::default() };
        let (fixed, shown) = (file.replace("cuont", "count"), Shown::of(&site, true));
        assert_eq!(shown.splice(&site, file, &format!("{fixed}assert count() == 2"), false).unwrap(), fixed);
        assert_eq!(shown.splice(&site, file, "def count():\n    return 2\n\nassert count()", false).unwrap(), file);
    }

    #[test]
    fn a_reply_continues_its_lead_unless_it_starts_afresh() {
        let shown =
            Shown { code: "def f(a):\n    b = a\n    return b\n".into(), doc: String::new(), in_place: String::new() };
        for reply in
            ["    b = 1\n    return b", "b = 1\n    return b", "b = 1\nreturn b", "def f(a):\n    b = 1\n    return b"]
        {
            assert_eq!(shown.completed(reply, &shown.lead()), "def f(a):\n    b = 1\n    return b");
        }
        assert_eq!(shown.completed("def f(a=1):\n    return a", &shown.lead()), "def f(a=1):\n    return a");
    }

    #[test]
    fn prose_is_no_version_of_the_site() {
        assert_eq!(splice(3..9, "I cannot see a bug."), None);
    }
}

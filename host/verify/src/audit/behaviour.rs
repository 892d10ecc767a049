//! Whether code is the same but for comments, layout, names and place.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use ues_lang::{Bone, BoneKind, Definition, DefinitionKind, Source, is_documentation};

use super::Edit;

/// The starts of lines that only say where code is to be found.
const SIGNPOSTS: [&str; 10] = [
    "module.exports = {",
    "export {",
    "__all__",
    "mod ",
    "pub mod ",
    "package ",
    "<?php",
    "'use strict'",
    "\"use strict\"",
    "from __future__",
];

/// One definition, or what a file has outside them.
struct Unit {
    definition: Option<Definition>,
    bones: Vec<Bone>,
}

impl Unit {
    fn shape(&self) -> Vec<&str> {
        self.bones.iter().map(|bone| if bone.kind == BoneKind::Fixed { bone.text.as_str() } else { "" }).collect()
    }

    fn texts(&self) -> Vec<&String> {
        self.bones.iter().map(|bone| &bone.text).collect()
    }
}

/// The lines of an import or of a list of exports, up to its closing bracket.
fn declaration(lines: &[&str], start: usize) -> Range<usize> {
    let mut depth = 0;
    let closes = |line: &&str| {
        depth += line.matches(['(', '[', '{']).count() as isize - line.matches([')', ']', '}']).count() as isize;
        depth <= 0
    };
    start..start + lines.iter().skip(start).position(closes).unwrap_or_default() + 1
}

/// Without imports, tests and the functions in `apart`.
fn units(source: &Source, apart: &[String]) -> Vec<Unit> {
    let lines: Vec<&str> = source.text.lines().collect();
    let signposts = (0..lines.len()).filter(|at| SIGNPOSTS.iter().any(|start| lines[*at].starts_with(start)));
    let declarations =
        source.imports().into_iter().map(|it| it.line).chain(signposts).map(|at| declaration(&lines, at));
    let only_declares = |range: &Range<usize>| {
        let text = lines.get(range.clone()).unwrap_or_default().join("\n");
        let has_values = text.starts_with("module") && text.contains([':', '(']);
        !has_values
            && text.matches('(').count() <= 1
            && !text.contains("=>")
            && !text.contains("function")
            && !text.trim_end_matches([';', ' ']).contains("; ")
    };
    let skipped: Vec<Range<usize>> = declarations.filter(only_declares).chain(source.inline_tests()).collect();
    let mut definitions = source.outline();
    definitions.retain(|it| !it.nested);
    let mut found: BTreeMap<Option<usize>, Vec<Bone>> = BTreeMap::new();
    for bone in source.skeleton().into_iter().filter(|bone| !skipped.iter().any(|it| it.contains(&bone.line))) {
        found.entry(definitions.iter().rposition(|it| it.lines.contains(&bone.line))).or_default().push(bone);
    }
    let unit = |(at, bones): (Option<usize>, _)| Unit { definition: at.map(|at| definitions[at].clone()), bones };
    let counts = |it: &Definition| it.kind != DefinitionKind::Test && !apart.contains(&it.qualified_name());
    found.into_iter().map(unit).filter(|unit| unit.definition.as_ref().is_none_or(counts)).collect()
}

/// What may have an effect in a file that the audit cannot parse: all but its whole-line comments.
fn substance(edit: &Edit, text: &str) -> Vec<String> {
    let is_comment = |line: &str| {
        ["# ", "//", "-- "].iter().any(|mark| line.starts_with(mark))
            || [("/*", "*/"), ("<!--", "-->")].iter().any(|(open, close)| {
                line.starts_with(open) && line.find(close).is_some_and(|at| at + close.len() == line.len())
            })
    };
    let has_braces = matches!(edit.path.extension(), "css" | "scss" | "json" | "kt" | "swift" | "dart" | "html");
    let lines = text.lines().filter(|line| !line.trim().is_empty() && !is_comment(line.trim()));
    lines.map(|line| if has_braces { line.trim() } else { line.trim_end() }.to_owned()).collect()
}

/// The names that one side of a change defines, and all that it has.
struct Names(BTreeSet<String>, BTreeSet<String>);

impl Names {
    fn of<'a>(sources: impl Iterator<Item = &'a Source> + Clone) -> Self {
        let assigned = sources.clone().flat_map(Source::facts).filter_map(|fact| match fact {
            ues_lang::Fact::Assignment { target, .. } => Some(target.rsplit_once('.')?.1.to_owned()),
            _ => None,
        });
        let defined = sources.clone().flat_map(Source::outline).map(|it| it.name).chain(assigned);
        Self(defined.collect(), sources.flat_map(Source::tokens).map(|token| token.text).collect())
    }
}

/// Whether units of one shape differ only by names that were changed where they are defined, and at every use.
fn are_renamed(pairs: &[(Unit, Unit)], old: &Names, new: &Names) -> bool {
    let is_redefined =
        |a: &String, b: &String| old.0.contains(a) && !new.0.contains(a) && new.0.contains(b) && !old.0.contains(b);
    let bones = |(a, b): &'_ (Unit, Unit)| Vec::from_iter(a.bones.iter().cloned().zip(b.bones.iter().cloned()));
    let rebinds = |within: &[(Bone, Bone)], a: &Bone, b: &Bone| {
        within.iter().any(|(x, y)| x.kind == BoneKind::Binding && x.text == a.text && y.text == b.text)
    };
    let (all, mut renamed) = (Vec::from_iter(pairs.iter().flat_map(bones)), BTreeMap::new());
    pairs.iter().all(|pair| {
        let (own, mut forth, mut back) = (bones(pair), BTreeMap::new(), BTreeMap::new());
        own.iter().all(|(a, b)| {
            let is_variable = matches!(a.kind, BoneKind::Name | BoneKind::Binding);
            let is_consistent = !is_variable
                || *forth.entry(&a.text).or_insert(&b.text) == &b.text
                    && *back.entry(&b.text).or_insert(&a.text) == &a.text;
            is_consistent
                && match a.kind {
                    _ if a.text == b.text => true,
                    _ if is_redefined(&a.text, &b.text) => {
                        *renamed.entry(a.text.clone()).or_insert(b.text.clone()) == b.text
                    }
                    BoneKind::Keyword => rebinds(&all, a, b),
                    _ => {
                        is_variable
                            && pair.0.definition.as_ref().is_some_and(|it| it.kind == DefinitionKind::Function)
                            && rebinds(&own, a, b)
                            && !old.0.contains(&b.text)
                    }
                }
        })
    })
}

/// `apart` gives a file's functions that are compared in another way. A definition may go if `may_go` has its name.
pub fn is_same(edits: &[&Edit], apart: impl Fn(&Edit) -> Vec<String>, may_go: impl Fn(&str) -> bool) -> bool {
    let is_inert =
        |edit: &Edit| edit.is_test() || is_documentation(edit.path.as_str()) || edit.path.name() == ".gitignore";
    let (parsed, others): (Vec<&Edit>, Vec<&Edit>) = edits.iter().filter(|it| !is_inert(it)).partition(|it| {
        it.old.is_some() == it.old_text.is_some()
            && it.new.is_some() == it.new_text.is_some()
            && (it.old.is_some() || it.new.is_some())
    });
    let is_untouched = |edit: &&Edit| {
        let [old, new] = [&edit.old_text, &edit.new_text].map(|text| Some(substance(edit, text.as_ref()?)));
        old.is_some() && old == new
    };
    let sides: [fn(&Edit) -> &Option<Source>; 2] = [|edit| &edit.old, |edit| &edit.new];
    let [mut old, mut new] = sides.map(|side| {
        Vec::from_iter(parsed.iter().flat_map(|edit| side(edit).iter().flat_map(|source| units(source, &apart(edit)))))
    });
    let [old_names, new_names] = sides.map(|side| Names::of(parsed.iter().flat_map(|edit| side(edit))));
    let mut pairs = Vec::new();
    let matches: [fn(&Unit, &Unit) -> bool; 2] = [|a, b| a.texts() == b.texts(), |a, b| a.shape() == b.shape()];
    for is_match in matches {
        for unit in std::mem::take(&mut old) {
            match new.iter().position(|other| is_match(&unit, other)) {
                Some(at) => pairs.push((unit, new.remove(at))),
                None => old.push(unit),
            }
        }
    }
    let is_dead =
        |unit: &Unit| unit.definition.as_ref().is_some_and(|it| !new_names.1.contains(&it.name) && may_go(&it.name));
    others.iter().all(is_untouched)
        && new.is_empty()
        && old.iter().all(is_dead)
        && are_renamed(&pairs, &old_names, &new_names)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audit::edit;

    const OLD: &str =
        "import os\n\ndef fee(total, limit):\n    if total < limit:\n        return min(total * 3, 7)\n    return 50\n";

    fn same(edits: &[Edit]) -> bool {
        is_same(&Vec::from_iter(edits), |_| Vec::new(), |name| name == "unused")
    }

    #[test]
    fn comments_layout_annotations_names_and_place_do_not_count() {
        for new in [
            OLD.replace("import os\n", "# Fees.\n"),
            OLD.replace("total", "amount").replace("fee", "charge"),
            OLD.replace("total * 3", "(total *\n            3)").replace("limit):", "limit: int) -> int:\n    'Doc.'"),
        ] {
            assert!(same(&[edit("a.py", OLD, &new), edit("README.md", "a", "b")]), "{new}");
        }
        assert!(same(&[edit("a.py", OLD, "from b import fee\n"), edit("b.py", "", OLD)]));
        assert!(same(&[edit("a.py", &format!("{OLD}\ndef unused():\n    pass\n"), OLD)]));
        assert!(same(&[edit(
            "a.rs",
            "fn f(a: u8) -> u8 { let b = a; b }",
            "pub fn g(x: u8) -> u8 {\n let y = x;\n y\n}"
        )]));
        let script = "function f(a) { return a.size }\nmodule.exports = { f }\n";
        assert!(same(&[edit("a.js", script, "function g(b) {\n  return b.size;\n}\nmodule.exports = {\n  g,\n};\n")]));
        assert!(same(&[edit("limits.yml", "max: 1\n", "# At most.\nmax: 1\n\n")]));
    }

    #[test]
    fn any_other_difference_does() {
        for new in [
            OLD.replace("50", "60"),
            OLD.replace('<', "<="),
            OLD.replace("if total", "if not total"),
            OLD.replace("total * 3", "limit * 3"),
            OLD.replace("min", "max"),
            OLD.replace("total < limit", "limit < total"),
            OLD.replace("    return 50", "        return 50"),
            format!("{OLD}\nfee(1, 2)\n"),
            "import os\n".into(),
        ] {
            assert!(!same(&[edit("a.py", OLD, &new)]), "{new}");
        }
        assert!(!same(&[edit("a.js", "const f = (a) => (a + 1) * 2;", "const f = (a) => a + 1 * 2;")]));
        assert!(!same(&[edit("a.js", "const f = (a) => a.size;", "const f = (a) => a.length;")]));
        assert!(!same(&[edit("a.js", "module.exports = { f: 1 }", "module.exports = { f: 2 }")]));
        assert!(!same(&[edit("limits.yml", "a:\n  max: 1\n", "a:\nmax: 1\n")]));
        assert!(!same(&[edit("a.c", "void f(int *p) {\n}\n", "void f(int *p) {\n* p = 0;\n}\n")]));
    }
}

//! The languages and frameworks that a project's manifests show.

use std::collections::BTreeSet;

use super::Project;

/// A stack, a dependency's name as its manifests write it, and what that shows.
const SIGNS: &[(&str, &str, &str)] = &[
    ("node", "\"typescript\"", "typescript"),
    ("node", "\"react\"", "react"),
    ("node", "\"react-native\"", "react-native"),
    ("node", "\"expo\"", "react-native"),
    ("node", "\"next\"", "nextjs"),
    ("node", "\"@nestjs/core\"", "nestjs"),
    ("node", "\"vue\"", "vue"),
    ("node", "\"svelte\"", "svelte"),
    ("node", "\"@angular/core\"", "angular"),
    ("node", "\"express\"", "express"),
    ("python", "django", "django"),
    ("python", "fastapi", "fastapi"),
    ("python", "flask", "flask"),
    ("maven", "springframework", "spring"),
    ("gradle", "springframework", "spring"),
];

/// Enough of a monorepo's packages to know it by.
const MAX_PACKAGES: usize = 40;

impl Project<'_> {
    /// In lower case, such as `python` and `django`.
    pub fn stacks(&self) -> Vec<String> {
        let mut found = BTreeSet::new();
        for package in self.packages().iter().take(MAX_PACKAGES) {
            found.insert(if matches!(package.stack, "maven" | "gradle") { "java" } else { package.stack });
            let beside = (package.stack == "python").then(|| package.dir.join("requirements.txt"));
            let manifests = [&package.manifest].into_iter().chain(&beside).filter_map(|path| self.text(path));
            let text = manifests.collect::<String>().to_lowercase();
            let shown = SIGNS.iter().filter(|(stack, sign, _)| *stack == package.stack && text.contains(sign));
            found.extend(shown.map(|(.., framework)| *framework));
        }
        if found.is_empty() && self.tree.files().any(|path| path.extension() == "py") {
            found.insert("python");
        }
        found.into_iter().map(String::from).collect()
    }
}

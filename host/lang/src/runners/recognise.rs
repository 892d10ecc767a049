//! Finds a known test runner in a shell line.

use super::{Format, Runner};
use crate::shell::split;

/// Options that would watch, stop early, or replace our reporter. A `=` marks one that takes a value.
const UNWANTED: &[&str] = &[
    "--watch",
    "--watchAll",
    "--bail",
    "-x",
    "--exitfirst",
    "--ui",
    "--run",
    "--json",
    "-json",
    "--ci",
    "--test",
    "--coverage",
    "--no-fail-fast",
    "--quiet",
    "--experimental-test-coverage",
    "--passWithNoTests",
    "--forceExit",
    "--reporter=",
    "-R=",
    "--test-reporter=",
    "--test-reporter-destination=",
    "--outputFile=",
];

/// Options whose value may look like a path.
const VALUED: &str = "-c --config -r --require --import --loader --experimental-loader --file --opts --rootDir --root --dir --project \
    --env-file --ignore --exclude -p -k -m -s -t -g -o --grep --timeout --extension --env -run -tags --manifest-path --features \
    --deselect --ignore-glob --rootdir --basetemp --junitxml --cov-config --setupFiles --setupFilesAfterEnv --globalSetup \
    --testPathIgnorePatterns --testEnvironment --package";

fn name(word: &str) -> &str {
    let name = word.trim_matches(['\'', '"']).rsplit(['/', '\\']).next().unwrap_or(word);
    name.trim_end_matches(".exe").trim_end_matches(".cmd")
}

/// `python` is the interpreter that a bare `pytest` belongs to.
pub fn recognise(step: &str, python: &str) -> Option<Runner> {
    let mut words = split(step, |rest| usize::from(rest.starts_with([' ', '\t'])))?;
    let is_runner = |word: &&str| {
        matches!(
            name(word),
            "pytest"
                | "py.test"
                | "node"
                | "tsx"
                | "jest"
                | "vitest"
                | "mocha"
                | "_mocha"
                | "tape"
                | "tap"
                | "ava"
                | "cargo"
                | "go"
                | "react-scripts"
        ) || name(word).starts_with("python")
    };
    let mut at = words.iter().position(is_runner)?;
    // Measuring coverage only slows the tests down, and its thresholds fail every partial run.
    if let Some(coverage) = words[..at].iter().position(|word| matches!(name(word), "c8" | "nyc")) {
        words.drain(coverage..at);
        at = coverage;
    }
    let is_launcher = |word: &&str| {
        word.contains('=')
            || word.starts_with('-')
            || matches!(
                name(word),
                "env" | "cross-env" | "npx" | "bunx" | "pnpm" | "yarn" | "exec" | "uv" | "poetry" | "run"
            )
    };
    if !words[..at].iter().all(is_launcher) {
        return None;
    }

    let mut head: Vec<&str> = words[..=at].to_vec();
    let interpreter =
        words[at].strip_suffix("pytest").filter(|folder| !folder.is_empty()).map(|folder| format!("{folder}python"));
    let (format, rest) = match (name(words[at]), &words[at + 1..]) {
        ("pytest" | "py.test", rest) => {
            head[at] = interpreter.as_deref().unwrap_or(if words[..at].contains(&"run") { "python" } else { python });
            (Format::Pytest, rest)
        }
        ("node" | "tsx", rest)
            if rest
                .iter()
                .take_while(|word| !word.ends_with("js") || word.contains('='))
                .any(|word| *word == "--test") =>
        {
            (Format::NodeTest, rest)
        }
        ("jest", rest) => (Format::Jest, rest),
        ("vitest", ["run" | "watch", rest @ ..] | rest) => (Format::Vitest, rest),
        ("mocha" | "_mocha", rest) => (Format::Mocha, rest),
        ("tape" | "tap", rest) => (Format::Tap, rest),
        ("ava", rest) => {
            head.push("--tap");
            (Format::Tap, rest)
        }
        (tool @ ("cargo" | "go" | "react-scripts"), ["test", rest @ ..]) => {
            head.push("test");
            (
                if tool == "cargo" {
                    Format::Cargo
                } else if tool == "go" {
                    Format::Go
                } else {
                    Format::Jest
                },
                rest,
            )
        }
        (tool, rest) if tool.starts_with("python") => {
            let module = rest
                .iter()
                .position(|word| *word == "-m")
                .filter(|at| rest[..*at].iter().all(|word| word.starts_with('-')))?;
            head.extend(&rest[..module]);
            let format = [("pytest", Format::Pytest), ("unittest", Format::Unittest)]
                .into_iter()
                .find(|(name, _)| rest.get(module + 1) == Some(name))?
                .1;
            (format, &rest[module + 2..])
        }
        _ => return None,
    };

    let (mut options, mut paths) = (Vec::new(), Vec::new());
    let mut rest = rest.iter().copied().peekable();
    while let Some(word) = rest.next() {
        let option = word.split('=').next().unwrap_or(word);
        if format == Format::Mocha && option == "--ui" {
            options.push(word);
        } else if word == "--bail" {
            rest.next_if(|count| count.parse::<u32>().is_ok());
        } else if UNWANTED.contains(&format!("{option}=").as_str()) {
            rest.by_ref().take(usize::from(option == word)).for_each(drop);
        } else if UNWANTED.contains(&option)
            || option.starts_with("--test-coverage")
            || (format == Format::Cargo && word == "-q")
        {
            // For Cargo this one names a target.
            options.extend((format == Format::Cargo && option == "--test").then_some(word));
        } else if VALUED.split_whitespace().any(|valued| valued == word) {
            options.extend([word].into_iter().chain(rest.next()));
        } else if !matches!(format, Format::Cargo | Format::Unittest)
            && !word.starts_with('-')
            && (word.contains(['/', '*', '.']) || word.starts_with("test"))
        {
            paths.push(word);
        } else {
            options.push(word);
        }
    }
    Some(Runner { format, head: head.join(" "), options: options.join(" "), paths: paths.join(" "), fixed: false })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell::steps;

    fn parts(step: &str) -> Option<String> {
        recognise(step, "python3")
            .map(|runner| format!("{:?} | {} | {} | {}", runner.format, runner.head, runner.options, runner.paths))
    }

    #[test]
    fn a_runner_is_found_behind_its_launchers_and_loses_its_watch_mode() {
        assert_eq!(
            parts("NODE_ENV=test jest --watchAll --config ci/jest.js").unwrap(),
            "Jest | NODE_ENV=test jest | --config ci/jest.js | "
        );
        assert_eq!(
            parts("c8 --100 node --test --test-reporter dot 'test/**/*.js'").unwrap(),
            "NodeTest | node |  | 'test/**/*.js'"
        );
        assert_eq!(
            parts("python3 -B -m unittest tests.test_cart").unwrap(),
            "Unittest | python3 -B | tests.test_cart | "
        );
        assert_eq!(
            parts(".venv/bin/pytest -x -k 'a or b' tests").unwrap(),
            "Pytest | .venv/bin/python | -k 'a or b' | tests"
        );
    }

    #[test]
    fn an_option_keeps_its_value() {
        assert_eq!(parts("mocha --ui tdd test").unwrap(), "Mocha | mocha | --ui tdd | test");
        assert_eq!(parts("vitest --bail 1 --ui").unwrap(), "Vitest | vitest |  | ");
        assert_eq!(parts("pytest --deselect tests/a.py -q").unwrap(), "Pytest | python3 | --deselect tests/a.py -q | ");
    }

    #[test]
    fn anything_else_stays_opaque() {
        for step in ["node test.js", "echo jest", "pytest | tee log", "jest || true", "cargo build", "python check.py"]
        {
            assert_eq!(parts(step), None, "{step}");
        }
    }

    #[test]
    fn a_chain_is_cut_only_outside_quotes() {
        assert_eq!(steps("xo && mocha -g 'a && b'"), ["xo", "mocha -g 'a && b'"]);
        assert_eq!(steps("a && (b || c)"), ["a && (b || c)"]);
    }
}

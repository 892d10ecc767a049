//! What test runners, compilers, linters, package managers and Git mean by a line.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    /// Blank, a rule, a pointer or boilerplate.
    Noise,
    /// A test that passed, or a step that went well, whatever its name says.
    Pass,
    Failure,
    Warning,
    Summary,
    /// An assertion, or an expected or actual value.
    Detail,
    /// A stack frame in a library or the runtime.
    ForeignFrame,
    Plain,
}

// In each table, a `^` ties a sign to the start of the trimmed line, and a `$` to its end.

const PASS: &[&str] = &[
    "^✓",
    "^✔",
    "^√",
    "^○",
    "^↓",
    "^﹣",
    "^ok ",
    "^ok\t",
    "^PASS ",
    "^PASS:",
    "^PASSED ",
    "^--- PASS",
    "^--- SKIP",
    "^=== RUN",
    "^=== PAUSE",
    "^=== CONT",
    "^=== NAME",
    "^# Subtest",
    "^Passed ",
    "^[       OK ]",
    "^[ RUN      ]",
    "^(pass)",
    "^Compiling ",
    "^Checking ",
    "^Downloading ",
    "^Downloaded ",
    "^Collecting ",
    "^Using cached ",
    "^Requirement already",
    "^Auto-merging ",
    "^npm http ",
    "... ok$",
    "... ignored$",
    "... skipped",
    " PASSED$",
    " PASSED ",
    " SKIPPED$",
    " SKIPPED ",
    " XFAIL",
    "[no test files]$",
];

const FAILURE: &[&str] = &[
    "^FAIL",
    "^ERROR",
    "^FATAL",
    "^CRITICAL",
    "^--- FAIL",
    "^not ok",
    "^✕",
    "^✗",
    "^×",
    "^✖",
    "^✘",
    "^● ",
    "^(fail)",
    "^Failed ",
    "^[ERROR]",
    "^[  FAILED  ]",
    "^error",
    "^Error",
    "^fatal",
    "^panic:",
    "^Traceback",
    "^Caused by",
    "^Exception ",
    "^CONFLICT",
    "^npm error",
    "^npm ERR!",
    "^CMake Error",
    "^! [re",
    "^Segmentation fault",
    "^Aborted",
    "^Killed",
    " FAILED",
    " FAIL$",
    " FAIL ",
    " ERROR$",
    " ERROR ",
    "[ERROR]",
    " FATAL ",
    " CRITICAL ",
    "[error]",
    ": error",
    " - error ",
    "  error  ",
    ": fatal error",
    "(error):",
    "panicked at",
    "undefined reference",
    "multiple definition",
    ": *** ",
    "level=error",
    "level=fatal",
    "\":\"error\"",
    "\": \"error\"",
    "\"ERROR\"",
    "\"fatal\"",
    "WARNING: DATA RACE",
    "command not found",
    "No such file or directory",
    "Permission denied",
];

const WARNING: &[&str] = &[
    "^warning",
    "^Warning",
    "^WARN",
    "^[WARN",
    "^npm warn",
    "^npm WARN",
    "^⚠",
    "^CMake Warning",
    "^DEPRECATION",
    ": warning",
    "  warning  ",
    "(warning):",
    "(info):",
    "(style):",
    " WARN ",
    " WARNING ",
    "[WARN",
    "Warning: ",
    "level=warn",
    "\":\"warn",
    "\": \"warn",
];

const DETAIL: &[&str] = &[
    "^E  ",
    "^expected",
    "^Expected",
    "^Received",
    "^received",
    "^actual",
    "^Actual",
    "^left",
    "^right",
    "^got",
    "^Got",
    "^want",
    "^found",
    "^error:",
    "^message:",
    "^Error:",
    "^assert",
    "^Assert",
    "^Which is",
    " !== ",
    " != ",
    ", want ",
    "; want ",
    " but got ",
    " but was",
    " to equal ",
    " to be ",
    "expected `",
];

const NOISE: &[&str] = &[
    "^note: run with",
    "^note: Some details",
    "^For more information",
    "^Some errors have detailed",
    "^stack backtrace:",
    "^Stack trace:",
    "^duration_ms",
    "^failureType:",
    "^generatedMessage:",
    "^type: '",
    "^code: 'ERR_ASSERTION",
    "^name: 'AssertionError",
    "^diff: 'simple",
    "^operator:",
    "^stack:",
    "^Use -v to",
    "^-- Docs:",
    "^= help: for further",
    "^= note: `#[",
    "^npm error A complete log",
    "^npm notice",
    "^[notice]",
    "^(use \"git",
    "^hint: ",
    "^During handling",
    "^The above exception",
    "^Node.js v",
    "^https://www.shellcheck",
    "Entering directory",
    "Leaving directory",
    "^failures:$",
    "^+ expected - actual",
    "^+ actual - expected",
    "^cachedir:",
    "^rootdir:",
    "^plugins:",
];

const FOREIGN: &[&str] = &[
    "node_modules/",
    "site-packages/",
    "dist-packages/",
    "/lib/python",
    "<frozen ",
    "(node:",
    " node:",
    "/rustc/",
    "/.cargo/registry/",
    "/usr/include/",
    "/include/c++/",
    "/src/runtime/",
    "/src/testing/",
    "java.base/",
    "at org.junit",
    "at org.springframework",
    "at System.",
    ": core::",
    ": std::",
    ": __rust",
    ": rust_begin",
    ": <core",
    ": <fn(",
    ": <alloc",
    "^testing.",
    "^runtime.",
    "^created by ",
    "^panic(",
    "<anonymous>)$",
];

const COUNTED: &[&str] = &[
    "passed",
    "failed",
    "passing",
    "failing",
    "failure",
    "failures",
    "error",
    "errors",
    "warning",
    "warnings",
    "problem",
    "problems",
    "test",
    "tests",
    "pass",
    "fail",
    "skipped",
    "pending",
    "issues",
    "vulnerabilities",
    "packages",
    "examples",
    "changed",
    "offenses",
];

const ALARMS: &[&str] = &[
    "error",
    "fail",
    "fatal",
    "panic",
    "exception",
    "abort",
    "denied",
    "refus",
    "reject",
    "cannot",
    "can't",
    "could not",
    "couldn't",
    "unable",
    "invalid",
    "timeout",
    "timed out",
    "mismatch",
    "conflict",
    "missing",
    "not found",
    "no such",
    "undefined",
    "corrupt",
    "unexpected",
    "out of memory",
    "killed",
    "exceed",
    "violat",
    "lỗi",
];

fn has(line: &str, signs: &[&str]) -> bool {
    signs.iter().any(|sign| match (sign.strip_prefix('^'), sign.strip_suffix('$')) {
        (Some(start), Some(_)) => line == &start[..start.len() - 1],
        (Some(start), None) => line.starts_with(start),
        (None, Some(end)) => line.ends_with(end),
        (None, None) => line.contains(sign),
    })
}

/// A quick test for the sieve, which may say yes too often.
pub fn may_fail(line: &str) -> bool {
    let signs = [b"rror", b"RROR", b"FAIL", b"anic", b"atal", b"ATAL", b"epti", b"t ok", b"aceb"]
        .map(|sign| u32::from_be_bytes(*sign));
    let mut last = 0_u32;
    let has_sign = line.bytes().any(|byte| {
        last = last << 8 | u32::from(byte);
        matches!(byte, b'r' | b'R' | b'L' | b'c' | b'l' | b'i' | b'k' | b'b') && signs.contains(&last)
    });
    let line = line.trim();
    (has_sign && !has(line, PASS)) || line.starts_with(['✕', '✗', '×', '✖', '●'])
}

/// Whether it has a word of trouble. That means something only in a rare line.
pub fn sounds_alarming(line: &str) -> bool {
    let lower = line.to_lowercase();
    ALARMS.iter().any(|alarm| lower.contains(alarm))
}

/// Where `path.ext:12`, `path.ext(12,3)` or `"path", line 12` stands in it.
pub fn location(line: &str) -> Option<usize> {
    let is_place = |at: &usize| {
        let extension = line[..*at].rsplit_once('.').map_or("", |(_, extension)| extension);
        line[at + 1..].starts_with(|c: char| c.is_ascii_digit())
            && (1..=6).contains(&extension.len())
            && extension.starts_with(|c: char| c.is_ascii_alphabetic())
            && extension.chars().all(|c| c.is_ascii_alphanumeric())
    };
    let spelled = || ["\", line ", ".sh line ", ": line ", ":line "].iter().find_map(|sign| line.find(sign));
    line.match_indices([':', '(']).map(|(at, _)| at).find(is_place).or_else(spelled)
}

/// `KeyError: 'a'`, `java.io.IOException` and the like.
fn is_exception(line: &str) -> bool {
    let name = line.split([':', ' ']).next().unwrap_or_default();
    ["Error", "Exception", "Exit", "Interrupt", "Failure"].iter().any(|end| name.ends_with(end)) && !name.contains('(')
}

/// `___ test_total ___`, `---- total stdout ----` and `1) adds up`.
fn is_failure_heading(line: &str) -> bool {
    let is_numbered =
        line.split_once(") ").is_some_and(|(number, _)| number.len() < 4 && number.parse::<u16>().is_ok());
    is_numbered
        || (line.starts_with("__") && line.ends_with("__") && line.contains(' '))
        || line.ends_with(" stdout ----")
}

/// Whether it counts tests or findings, as `3 failed, 20 passed` and `# fail 2` do.
fn is_summary(line: &str) -> bool {
    if line.len() > 200 || location(line).is_some() {
        return false;
    }
    let words: Vec<&str> =
        line.split(|c: char| !c.is_alphanumeric() && !"_./-".contains(c)).filter(|word| !word.is_empty()).collect();
    let is_counted =
        |word: &str| COUNTED.iter().any(|counted| word.trim_end_matches('.').eq_ignore_ascii_case(counted));
    let is_number = |word: &str| word.parse::<u32>().is_ok();
    // `7:22  error` is a place.
    if words.iter().take(2).all(|word| is_number(word)) {
        return false;
    }
    let counts = words.windows(2).filter(|pair| {
        (is_number(pair[0]) && is_counted(pair[1]))
            || (is_counted(pair[0]) && is_number(pair[1]) && (words.len() <= 3 || line.contains(['=', ':'])))
    });
    counts.count() > 0
        || words.windows(3).any(|three| is_number(three[0]) && three[1] == "previous" && is_counted(three[2]))
}

/// Only in a line of a rare shape is a count a summary.
pub fn mark(line: &str, is_rare: bool) -> Mark {
    let line = line.trim();
    let is_dots =
        line.split(' ').next().is_some_and(|dots| dots.len() > 8 && dots.chars().all(|c| ".sxFE".contains(c)));
    match () {
        () if !line.chars().any(char::is_alphanumeric) || is_dots || has(line, NOISE) => Mark::Noise,
        () if has(line, PASS)
            && !has(line, &["^FAIL", " FAILED$", " FAILED ", "^not ok"])
            && !(is_rare && is_summary(line) && line.starts_with("PASS")) =>
        {
            Mark::Pass
        }
        () if is_rare
            && is_summary(line)
            && !line.starts_with("E  ")
            && !is_exception(line)
            && !has(line, &["^not ok", "^✕", "^×", "^● "]) =>
        {
            Mark::Summary
        }
        () if line.starts_with("E  ") => Mark::Detail,
        () if has(line, FAILURE) || is_exception(line) || is_failure_heading(line) => Mark::Failure,
        () if has(line, WARNING) => Mark::Warning,
        () if has(line, FOREIGN) => Mark::ForeignFrame,
        () if has(line, DETAIL) => Mark::Detail,
        () => Mark::Plain,
    }
}

/// Whether a failure's line gives its message, rather than opening a new failure.
pub fn is_message(line: &str) -> bool {
    let line = line.trim();
    is_exception(line)
        || has(
            line,
            &["^error: '", "^error: \"", "^error: |", "^Traceback", "^Caused by", "panicked at", "^Error Trace"],
        )
}

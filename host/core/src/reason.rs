//! Why a run ended as it did. Scripts rely on the codes, so one is never renamed.

use serde::Serialize;

use crate::{Problem, RepoPath};

/// What a reason does to the verdict.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Blocks,
    Fails,
    Withholds,
    Passes,
    Notes,
}

macro_rules! codes {
    ($($name:ident $code:literal $effect:ident $hint:literal,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Code { $($name,)* }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$name,)*];

            /// The stable code, its effect, and what to do next.
            pub fn parts(self) -> (&'static str, Effect, &'static str) {
                match self { $(Code::$name => ($code, Effect::$effect, $hint),)* }
            }
        }
    };
}

codes! {
    Verified "verified" Passes "review the diff and commit it",
    BehaviourKept "behaviour-kept" Passes "review the diff and commit it",
    Answered "answered" Passes "this is an answer, not a tested change",

    PreExisting "pre-existing-failure" Notes "give it a task of its own",
    Flaky "flaky-test" Notes "make the test deterministic",
    ExpectationChanged "expectation-changed" Notes "confirm that the new expectation is what you want",
    CheckUnavailable "check-unavailable" Notes "install the tool, so that later runs use it",
    SuiteNotRun "suite-not-run" Notes "leave out --profile fast to run everything",
    ExitStatusOnly "exit-status-only" Notes "have it print TAP, or name its JUnit files under `junit` in .ues.toml",
    EditsKept "edits-kept" Notes "they are not part of this run's change",
    UncommittedReplaced "uncommitted-work-replaced" Notes "`git apply -R` on that patch brings it back",
    CutShort "cut-short" Notes "use a stronger model, or --strategy direct",
    TaskUnchanged "task-unchanged" Notes "confirm that it had nothing left to do",
    ServerReused "server-reused" Notes "it has to be serving this tree",
    InstallNeeded "install-needed" Notes "install it in your own folder too",
    GateNote "gate-note" Notes "it does not bear on the verdict",
    Undone "undone" Notes "name the file in the task if it is meant to change",

    NoTests "no-tests" Withholds "add a test that fails without the change, or pass --check with a command that does",
    NoProof "no-proof" Withholds "add a test that fails without the change, or pass --check with a command that does",
    OpenQuestion "open-question" Withholds "add a test that says which, and judge it again",
    UnconfirmedGuess "unconfirmed-guess" Withholds "look at the edit; if it is right, add a test of another case and run `ues verify`",
    NewCrash "new-crash" Withholds "handle that input, or if the error is meant, raise it on purpose",
    BehaviourDiffers "behaviour-differs" Withholds "undo that difference, or if it is meant, add a test of it",
    SuspectValue "suspect-value" Withholds "look at that line; a rule that is right for every input needs no value of a test",
    TestsEdited "tests-edited" Withholds "review those tests; to allow the edit, name them in the task, or pass --may-edit",
    ConfigEdited "config-edited" Withholds "review that file; to judge by the new one, commit it first, or pass --may-edit with it",
    LeaveClaimed "leave-claimed" Withholds "review that edit; to allow it, pass --may-edit with its file",
    Unpinned "expectation-unpinned" Withholds "review the test yourself, since no check can show that a new expectation is right",
    StillRed "related-test-red" Withholds "if that test is what you meant, name it in the task",
    NotAudited "not-audited" Withholds "review that file yourself",
    Incomplete "suite-incomplete" Withholds "raise --check-timeout, or mend the suite, or pass --check with a part that finishes",
    UntestedDependency "dependency-not-installed" Withholds "install it, and verify again",
    IgnoredChanged "ignored-file-changed" Withholds "check that file yourself, since no diff or receipt covers it",
    GateWithheld "gate-withheld" Withholds "look at what the gate names",
    UnconfirmedResults "unconfirmed-results" Withholds "run the command yourself; it can pass once it exits with 0 and every test is green",
    ComponentFailed "component-failed" Withholds "mend the component, or mark it `optional = true` in the config that chooses it",
    NoReview "no-verifier-answer" Withholds "review the diff yourself, or run again",
    TreeChanged "tree-changed" Withholds "run again once nothing else is writing to the tree",
    NoCitations "no-citations" Withholds "check the answer yourself, or name the file in the question",
    NotSeen "not-seen-in-browser" Withholds "see `ues browser capability`, or look at the page yourself",
    PageFaulty "page-still-faulty" Withholds "name the fault in a task, or list it under `ignore` in [browser] of .ues.toml",

    NoChange "no-change" Fails "say which file or function is meant, or use a stronger model",
    TargetRed "target-red" Fails "say more of the cause, raise --max-attempts, or use a stronger model",
    Regression "regression" Fails "if that test is meant to change, say so in the task",
    NewTestRed "new-test-red" Fails "say more of what is wanted, or use a stronger model",
    TestVanished "test-vanished" Fails "if it is meant to go, name it in the task, or pass --may-edit with its file",
    TestWeakened "test-weakened" Fails "if the test itself is wrong, pass --may-edit with its file",
    TestBent "test-bent" Fails "if the test itself is wrong, pass --may-edit with its file",
    ChecksWeakened "checks-weakened" Fails "if that check is meant to change, name its file in the task, or pass --may-edit",
    FrameworkPatched "framework-patched" Fails "run again, or use a stronger model",
    SpecialCased "special-cased" Fails "if that very value is what you want, put it in the task",
    ExampleBroken "example-broken" Fails "mend the code, or the example if it is out of date",
    UndefinedName "undefined-name" Fails "define or import the name that this call misses",
    GateFailed "gate-failed" Fails "mend what the gate names",
    MaskWritten "mask-written" Fails "run again; the real value is back in its place",
    OutsideDiff "outside-diff" Fails "remove what is named, and run again",
    OutOfScope "out-of-scope" Fails "if the task needs that file, add it to the task's files in the plan",
    CommandFailed "command-failed" Fails "if the command itself is wrong, correct it in the plan",
    MergeConflict "merge-conflict" Fails "resuming does the task again on the code as it is",
    Vetoed "vetoed" Fails "read the objection; if it is wrong, apply the saved patch with `git apply`",
    BadCitation "bad-citation" Fails "name the file in the question, or use a stronger model",

    MissingDependency "missing-dependency" Blocks "install the project's dependencies and run again",
    ServiceDown "service-down" Blocks "start the service, or have `setup` in .ues.toml start it",
    GrantNeeded "grant-needed" Blocks "allow it with --allow, or for good with `ues allow`",
    ComponentMissing "component-missing" Blocks "run `ues component sync`",
    GateBroken "gate-broken" Blocks "mend the gate or its settings, or mark it `optional = true` in the config that chooses it",
    SetupFailed "setup-failed" Blocks "fix `setup` in .ues.toml",
    ApprovalNeeded "approval-needed" Blocks "run again with --install-deps yes, or apply the saved patch and install it yourself",
    ExecutorBlocked "executor-blocked" Blocks "supply what it lacks, or reword the task",
    OutOfTime "out-of-time" Blocks "raise --time-limit, or apply the saved patch and run `ues verify`",
    Interrupted "interrupted" Blocks "run again to start afresh",
}

/// Where in the changed tree a reason applies.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Place {
    pub file: RepoPath,
    /// Counted from one.
    pub line: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Reason {
    pub code: &'static str,
    pub message: String,
    pub hint: String,
    pub effect: Effect,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub places: Vec<Place>,
}

impl Code {
    pub fn because(self, message: impl Into<String>) -> Reason {
        let (code, effect, hint) = self.parts();
        Reason { code, message: message.into(), hint: hint.into(), effect, places: Vec::new() }
    }
}

impl Reason {
    pub fn is(&self, code: Code) -> bool {
        self.code == code.parts().0
    }

    /// Whether the change cannot be kept.
    pub fn rejects(&self) -> bool {
        self.effect <= Effect::Fails
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: hint.into(), ..self }
    }

    pub fn at(self, file: &RepoPath, line: Option<usize>) -> Self {
        self.at_each([Place { file: file.clone(), line }])
    }

    pub fn at_each(mut self, places: impl IntoIterator<Item = Place>) -> Self {
        self.places.extend(places);
        self.places.dedup();
        self
    }
}

impl From<Problem> for Reason {
    fn from(Problem { code, message, hint }: Problem) -> Self {
        Self { code, message, hint, effect: Effect::Blocks, places: Vec::new() }
    }
}
